//! A project's folder. A cloned project is not trusted, so its paths must resolve inside it.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use derot_text::text;
use derot_text::time::Millis;

use crate::Error;

/// Notes and config are a few pages at most; this only stops a mistake.
const MAX_TEXT: u64 = 8 << 20;
pub(crate) const NOT_UTF8: &str = "it is not UTF-8 text; save it as UTF-8";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Project {
    pub root: PathBuf,
}

impl Project {
    /// The nearest folder at or above `dir` with a `.git` (a file, in a worktree) or a
    /// `.derot/config.toml`; else `dir`.
    pub fn around(dir: &Path) -> Self {
        let is_root = |dir: &&Path| has_git(dir) || dir.join(".derot/config.toml").exists();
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

/// Whether `dir` is the top of a repository or of a worktree. An empty `.git` folder does not count:
/// a sandbox may leave one in any folder that it protects.
pub(crate) fn has_git(dir: &Path) -> bool {
    dir.join(".git/HEAD").exists() || dir.join(".git").is_file()
}

/// A text file's content, without its byte order mark; `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    match read_lossy(path)? {
        Some((_, Some(flaw))) => Err(flaw),
        read => Ok(read.map(|(text, _)| text)),
    }
}

/// Like `read_text`, but an invalid byte becomes U+FFFD, so that one bad byte does not disable a
/// whole file of rules. The error beside the text says where that byte is.
pub fn read_lossy(path: &Path) -> Result<Option<(String, Option<Error>)>, Error> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    let (text, is_damaged) = text::decode_checked(&bytes);
    let flaw = |at: usize| Error::at(path, text.get(..at), NOT_UTF8);
    if let Some(at) = text.find('\0') {
        return Err(flaw(at));
    }
    let flaw = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_damaged).map(flaw);
    Ok(Some((text.into_owned(), flaw)))
}

/// The bytes that put `text` in this file's place with its encoding and byte order mark.
pub(crate) fn encoded_like(path: &Path, text: &str) -> Vec<u8> {
    let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
    match read_bytes(path).ok().flatten().as_deref() {
        Some([0xff, 0xfe, ..]) => units().flat_map(u16::to_le_bytes).collect(),
        Some([0xfe, 0xff, ..]) => units().flat_map(u16::to_be_bytes).collect(),
        Some([0xef, 0xbb, 0xbf, ..]) => format!("\u{feff}{text}").into_bytes(),
        _ => text.as_bytes().to_vec(),
    }
}

pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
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
        Ok(_) => Ok(Some(bytes)),
    }
}

/// When a file was last written, renamed or linked. No program can set this back, as `cp -p` does
/// with the time of `modified`.
pub fn changed(path: &Path) -> Option<Millis> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let meta = fs::symlink_metadata(path).ok()?;
        Some(meta.ctime() * 1_000 + meta.ctime_nsec() / 1_000_000)
    }
    #[cfg(not(unix))]
    modified(path)
}

pub fn modified(path: &Path) -> Option<Millis> {
    let time = fs::symlink_metadata(path).ok()?.modified().ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis)
}
