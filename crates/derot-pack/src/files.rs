//! Which files a project has, and which of them may be shown.
//!
//! Invariant: nothing is read through a link, so nothing comes from outside the project or from an
//! ignored file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use derot_session::guard::Glob;
use derot_store::checkout;
use derot_store::disk;
use derot_store::git::Git;
use derot_store::notes::LOCAL;
use derot_text::paths;
use derot_text::text;
use derot_text::words::among;
use serde::Serialize;

use crate::{Error, Request};

pub const MAX_BYTES: usize = 4 << 20;
/// A long file whose lines are longer than this on average was not written by hand.
const MINIFIED_LINE: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// From the root, with `/`.
    pub path: String,
    /// The same, as the file system has it.
    pub real: PathBuf,
}

#[derive(Default)]
pub struct Content {
    pub text: String,
    /// Some bytes were not valid, as in a Shift-JIS or cp1252 file, and have become U+FFFD.
    pub is_damaged: bool,
}

/// Why a file is never shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    Secrets,
    TooLarge,
    Unreadable,
    Minified,
    Submodule,
    Link,
    Binary,
}

impl Skip {
    pub fn words(self) -> &'static str {
        match self {
            Self::Secrets => "secrets",
            Self::TooLarge => "too large",
            Self::Unreadable => "unreadable",
            Self::Minified => "minified",
            Self::Submodule => "submodule",
            Self::Link => "link",
            Self::Binary => "binary",
        }
    }
}

pub struct Filter<'a> {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
    omit: &'a [String],
}

impl<'a> Filter<'a> {
    pub fn new(request: &'a Request) -> Result<Self, Error> {
        let globs = |patterns: &[String]| -> Result<Vec<Glob>, Error> {
            patterns.iter().try_for_each(|it| Glob::check(it)).map_err(Error::Pattern)?;
            Ok(patterns.iter().map(|it| Glob::new(it)).collect())
        };
        let (include, exclude) = (globs(&request.include)?, globs(&request.exclude)?);
        Ok(Self { include, exclude, omit: &request.omit })
    }

    pub fn allows(&self, path: &str) -> bool {
        // A glob takes a name such as `$id.tsx` for a place outside the project.
        let dotted = paths::is_absolute(path).then(|| format!("./{path}"));
        let any =
            |globs: &[Glob]| globs.iter().any(|it| it.matches(dotted.as_deref().unwrap_or(path)));
        (self.include.is_empty() || any(&self.include))
            && !any(&self.exclude)
            && !self.omit.iter().any(|omitted| omitted == path)
            && paths::below(LOCAL, path).is_none()
    }
}

impl Entry {
    pub fn from_git(path: &[u8]) -> Self {
        let text = text::decode(path).trim_end_matches('/').to_owned();
        #[cfg(unix)]
        let real = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
        #[cfg(not(unix))]
        let real = PathBuf::from(&text);
        Self { path: text, real }
    }

    /// `None` for a tracked file that has been deleted.
    pub fn read(&self, root: &Path) -> Option<Result<Content, Skip>> {
        Some(self.bytes(root)?.and_then(|bytes| decode(&bytes)))
    }

    /// The same, before it is decoded.
    pub fn bytes(&self, root: &Path) -> Option<Result<Vec<u8>, Skip>> {
        let path = root.join(&self.real);
        let meta = match fs::symlink_metadata(&path) {
            Err(e) if e.kind() == std::io::ErrorKind::PermissionDenied => {
                return Some(Err(Skip::Unreadable));
            }
            other => other.ok()?,
        };
        let read = || {
            let mut bytes = Vec::with_capacity(meta.len() as usize + 1);
            File::open(&path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        Some(match meta.file_type() {
            kind if kind.is_symlink() => Err(Skip::Link),
            _ if disk::holds_secrets(root, &self.path) => Err(Skip::Secrets),
            kind if kind.is_dir() => Err(Skip::Submodule),
            kind if !kind.is_file() => Err(Skip::Unreadable),
            _ if meta.len() > MAX_BYTES as u64 => Err(Skip::TooLarge),
            _ => read().map_err(|_| Skip::Unreadable),
        })
    }
}

/// In the order of their paths. Git itself says what is ignored, wherever it can be asked.
pub fn list(root: &Path) -> Vec<Entry> {
    let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let mut entries = match Git(root).ask(&args) {
        Some(listed) => checkout::split(&listed).map(Entry::from_git).collect(),
        None => walk(root),
    };
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path).then_with(|| a.cmp(b)));
    entries.dedup();
    // The index still lists the files of a folder that a link has replaced.
    let mut linked = HashMap::new();
    entries.retain(|entry| {
        let folder = entry.real.parent().unwrap_or(Path::new(""));
        !*linked.entry(folder.to_owned()).or_insert_with(|| is_linked(root, folder))
    });
    entries
}

pub fn is_linked(root: &Path, path: &Path) -> bool {
    path.ancestors().any(|part| !part.as_os_str().is_empty() && root.join(part).is_symlink())
}

pub fn decode(bytes: &[u8]) -> Result<Content, Skip> {
    if bytes.len() > MAX_BYTES {
        return Err(Skip::TooLarge);
    }
    let (text, is_damaged) = derot_text::text::decode_checked(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(Skip::Binary);
    }
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    if text.len() > (lines + 10) * MINIFIED_LINE {
        return Err(Skip::Minified);
    }
    Ok(Content { text: text.into_owned(), is_damaged })
}

/// Outside git, `.gitignore` files are obeyed all the same.
fn walk(root: &Path) -> Vec<Entry> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).ignore(false).parents(false).require_git(false).filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !among(&name, ".git .hg .svn .jj node_modules __pycache__ .venv")
    });
    let entry = |found: ignore::DirEntry| {
        let real = found.path().strip_prefix(root).ok()?.to_owned();
        let path = real.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        (!found.file_type()?.is_dir()).then_some(Entry { path, real })
    };
    walk.build().flatten().filter_map(entry).collect()
}
