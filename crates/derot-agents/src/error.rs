//! Why a log could not be read at all. A bad line is no error: it is counted in the tally.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} is not a session log: {cause}", path.display())]
    NotALog { path: PathBuf, cause: String },
}

impl Error {
    pub(crate) fn unreadable(path: &Path, cause: impl ToString) -> Self {
        Self::Unreadable { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn not_a_log(path: &Path, cause: impl ToString) -> Self {
        Self::NotALog { path: path.to_owned(), cause: cause.to_string() }
    }
}
