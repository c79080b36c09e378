//! The files that `init` edits, and what it remembers of each so that `uninstall` can restore it
//! byte for byte. derot recognises its own entries by their text, so `uninstall` still works
//! without a record.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::state::{self, State};
use crate::write::Keep;
use crate::{Error, project};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstallRecord {
    /// When `init` last changed the file.
    pub time: Millis,
    /// How many parts at the end of the path did not exist: the file, and folders above it.
    pub made: usize,
    /// The empty objects and lists that were filled, as they were written.
    pub undo: BTreeMap<String, String>,
}

impl InstallRecord {
    pub fn before_writing(path: &Path, time: Millis) -> Self {
        let made = path.ancestors().take_while(|part| !part.exists()).count();
        Self { time, made, undo: BTreeMap::new() }
    }
}

impl State {
    pub fn install_record(&self, path: &Path) -> Option<InstallRecord> {
        state::read(&self.record_file(path)).ok()?
    }

    pub fn record_install(&self, path: &Path, record: &InstallRecord) -> Result<(), Error> {
        state::save(&self.record_file(path), record, Keep::Private)
    }

    /// A record that stays behind does no harm: the next install starts a new one.
    pub fn forget_install(&self, path: &Path) {
        fs::remove_file(self.record_file(path)).ok();
    }

    fn record_file(&self, path: &Path) -> PathBuf {
        let key = hash::of(path.as_os_str().as_encoded_bytes());
        self.dir().join("installs").join(format!("{key:016x}.json"))
    }
}

/// Where a write to `path` lands, also through a link to something that does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    fn follow(path: &Path, links: usize) -> PathBuf {
        if let Ok(real) = fs::canonicalize(path) {
            return real;
        }
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return path.to_owned();
        };
        let folder = follow(folder, links);
        match fs::read_link(folder.join(name)) {
            Ok(target) if links > 0 => follow(&folder.join(target), links - 1),
            _ => folder.join(name),
        }
    }
    follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), MAX_LINKS)
}

/// Reads a host's settings file without decoding it: hosts read only UTF-8, and an uninstall must
/// restore every byte, a byte order mark included.
pub fn read(path: &Path) -> Result<Option<String>, Error> {
    if path.exists() && !path.is_file() {
        return Err(Error::content(path, "it is not a file"));
    }
    let Some(bytes) = project::read_bytes(path)? else { return Ok(None) };
    let is_bad = |line: &[u8]| line.contains(&0) || str::from_utf8(line).is_err();
    let line = bytes.split(|byte| *byte == b'\n').position(is_bad).map(|index| index + 1);
    let cause = project::NOT_UTF8.to_owned();
    let text = String::from_utf8(bytes).ok().filter(|_| line.is_none());
    text.map(Some).ok_or(Error::Content { path: path.to_owned(), line, cause })
}

/// Replacing a file would work even if it is read-only, so callers check first and respect that.
pub fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.permissions().readonly())
}

/// Removes a file and, while they are empty, up to `folders` above it.
pub fn remove(path: &Path, folders: usize) -> Result<(), Error> {
    fs::remove_file(path).map_err(Error::io("remove", path))?;
    let _ = path.ancestors().skip(1).take(folders).try_for_each(fs::remove_dir);
    Ok(())
}

/// Whether files can be made in a folder, or the folder itself can. Leaves nothing behind.
pub fn try_writing(folder: &Path) -> Result<(), Error> {
    let existing = folder.ancestors().find(|part| part.exists()).unwrap_or(folder);
    tempfile::tempfile_in(existing).map(drop).map_err(Error::io("write in", existing))
}
