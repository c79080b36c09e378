//! A project's folder. A cloned one is a stranger, so its paths must resolve inside it.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use derot_core::time::Millis;

use crate::Error;

/// Notes and config are a few pages at most; this only stops a mistake.
const MAX_TEXT: u64 = 8 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Project {
    pub root: PathBuf,
}

impl Project {
    /// The nearest folder at or above `dir` with a `.git` (a file, in a worktree) or a
    /// `.derot/config.toml`; else `dir`.
    pub fn around(dir: &Path) -> Self {
        // A sandbox may leave an empty `.git` in any folder that it protects.
        let is_root = |dir: &&Path| {
            dir.join(".git/HEAD").exists()
                || dir.join(".git").is_file()
                || dir.join(".derot/config.toml").exists()
        };
        Self { root: dir.ancestors().find(is_root).unwrap_or(dir).to_owned() }
    }

    /// The full path of a file that may not exist yet.
    pub fn inside(&self, relative: &str) -> Result<PathBuf, Error> {
        let path = self.root.join(relative);
        let plain = |part: Component<'_>| matches!(part, Component::Normal(_) | Component::CurDir);
        // With no link on the way, there is nothing to resolve.
        let parts = Path::new(relative).components();
        if parts.clone().all(|part| matches!(part, Component::Normal(name) if name != ".git"))
            && !path.ancestors().take(parts.count()).any(Path::is_symlink)
        {
            return Ok(path);
        }
        let root = fs::canonicalize(&self.root).map_err(Error::io("open", &self.root))?;
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok());
        let real = existing.and_then(|part| fs::canonicalize(part).ok());
        let in_git = |path: &Path| path.components().any(|part| part.as_os_str() == ".git");
        let within =
            real.is_some_and(|real| real.strip_prefix(&root).is_ok_and(|rest| !in_git(rest)));
        match within && Path::new(relative).components().all(plain) {
            true => Ok(path),
            false => Err(Error::Outside { path }),
        }
    }
}

/// A text file's content; `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let mut bytes = Vec::new();
    // Opening a named pipe would wait for a writer.
    let file = fs::metadata(path).and_then(|meta| match meta.is_file() || meta.is_dir() {
        true => {
            bytes.reserve(meta.len().min(MAX_TEXT) as usize + 1);
            fs::File::open(path)
        }
        false => Err(io::Error::other("it is not a regular file")),
    });
    match file.and_then(|file| file.take(MAX_TEXT + 1).read_to_end(&mut bytes)) {
        Err(e) if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(e) => Err(Error::io("read", path)(e)),
        Ok(size) if size as u64 > MAX_TEXT => Err(Error::content(path, "it is over 8 MiB")),
        Ok(_) => match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Ok(Some(text)),
            _ => Err(Error::content(path, "it is not UTF-8 text; save it as UTF-8")),
        },
    }
}

pub fn modified(path: &Path) -> Option<Millis> {
    let time = fs::symlink_metadata(path).ok()?.modified().ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis)
}
