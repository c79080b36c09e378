//! The one way to write a file: a kill at any point leaves the old content or the new.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::Path;

use crate::Error;

/// Starts the name of a file that is being written. Six random letters and digits follow.
const TEMPORARY: &str = ".derot-";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Owner-only, and not synced: it can be made again.
    Cache,
    /// Owner-only when new.
    Private,
    /// With the usual permissions when new.
    Shared,
}

/// Writes through a symbolic link, and keeps an existing file's permissions.
pub fn replace(path: &Path, content: &[u8], keep: Keep) -> Result<(), Error> {
    stage(None, path, &|file| file.write_all(content), keep)
}

/// Adds to the end of a log, which is owner-only when new.
pub fn append(path: &Path, content: &[u8]) -> Result<(), Error> {
    let file = private_file().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(content)).map_err(Error::io("write", path))
}

/// Writes a file's content piece by piece.
pub type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// As `replace`, for content that is too large to hold in memory.
pub fn replace_with(path: &Path, content: Content<'_>, keep: Keep) -> Result<(), Error> {
    stage(None, path, content, keep)
}

/// The new file is made in `staging`, if there is one, so that a kill leaves no stray file beside
/// the old one.
pub(crate) fn stage(
    staging: Option<&Path>,
    path: &Path,
    content: Content<'_>,
    keep: Keep,
) -> Result<(), Error> {
    let attempt = || -> io::Result<()> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().unwrap_or(Path::new("."));
        let mut builder = tempfile::Builder::new();
        if keep == Keep::Shared {
            fs::create_dir_all(folder)?;
            // A temporary file is owner-only unless it is told otherwise.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        } else {
            private_folder(folder)?;
        }
        let mut file = builder.prefix(TEMPORARY).tempfile_in(staging.unwrap_or(folder))?;
        content(&mut file)?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        if keep != Keep::Cache {
            file.as_file().sync_all()?;
        }
        file.persist(&target).map(drop).map_err(|e| e.error)
    };
    match attempt() {
        // It may be gone, or on another file system.
        Err(_) if staging.is_some() => replace_with(path, content, keep),
        result => result.map_err(Error::io("write", path)),
    }
}

/// Whether a file is named like one that a kill in the middle of `replace` leaves behind.
pub fn is_temporary(path: &str) -> bool {
    let random = derot_text::paths::file_name(path).strip_prefix(TEMPORARY);
    random.is_some_and(|it| it.len() == 6 && it.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Options with which a new file is owner-only.
pub(crate) fn private_file() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}
