//! What can go wrong in the store. Each message names the file.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{}{}: {cause}", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    Content { path: PathBuf, line: Option<usize>, cause: String },
    #[error("{} leads outside the project, so derot will not use it", path.display())]
    Outside { path: PathBuf },
    #[error("`git {verb}` failed: {cause}")]
    Git { verb: String, cause: String },
    /// Lines after the first are hints.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |cause| Self::Io { action, path: path.clone(), cause }
    }

    pub fn content(path: &Path, cause: impl Into<String>) -> Self {
        Self::Content { path: path.to_owned(), line: None, cause: cause.into() }
    }

    /// A fault in a file's content, at the place that the text `before` leads up to.
    pub(crate) fn at(path: &Path, before: Option<&str>, cause: &str) -> Self {
        let line = before.map(|text| text.matches('\n').count() + 1);
        Self::Content { path: path.to_owned(), line, cause: cause.trim().replace('\n', "; ") }
    }
}
