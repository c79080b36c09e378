//! The storage before 1.2, with one file for each object: `session/<project>/<id>.json`,
//! `message/<session>/<id>.json` and `part/<message>/<id>.json`. The session's file stands for all.

use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_text::hash;

use super::messages::{Reader, Row};
use super::wire::Session;
use super::{OpenCode, Wanted};
use crate::{Error, Log, Tally, files, json};

pub fn logs(root: &Path, wanted: Wanted<'_>) -> Vec<Log> {
    logs_under(&root.join("session"), 1, wanted)
}

/// The sessions of the same project as the one at `path`.
pub fn siblings(path: &Path, wanted: Wanted<'_>) -> Vec<Log> {
    let folder =
        Stored::open(path).and_then(|_| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    folder.map(|folder| logs_under(&folder, 0, wanted)).unwrap_or_default()
}

pub fn recognise(path: &Path, head: &[u8]) -> Option<Result<Log, Error>> {
    head.trim_ascii_start().starts_with(b"{").then(|| Some(Stored::open(path)?.log(path)))?
}

/// `None` when `path` is no session of this storage.
pub fn read(path: &Path, sink: &mut dyn Sink) -> Option<Tally> {
    let stored = Stored::open(path)?;
    let mut reader = Reader::start(&stored.session, Some(1), sink);
    for message in stored.messages() {
        reader.message(row(&message), stored.parts(&message).iter().map(|part| row(part)));
    }
    Some(reader.state.tally)
}

struct Stored {
    root: PathBuf,
    session: Session,
}

impl Stored {
    fn open(path: &Path) -> Option<Self> {
        let real = path.canonicalize().ok()?;
        let sessions = real.parent()?.parent().filter(|folder| folder.ends_with("session"))?;
        let session = Session::parse(&json::document(path).ok()?)?;
        // The id names a folder, and must not lead out of the storage.
        let plain = session.id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        plain.then_some(Self { root: sessions.parent()?.to_owned(), session })
    }

    /// Ids rise with time, so name order is the order of events.
    fn messages(&self) -> Vec<PathBuf> {
        files::ending_in("json", &self.root.join("message").join(&self.session.id), 0)
    }

    fn parts(&self, message: &Path) -> Vec<PathBuf> {
        let id = message.file_stem().unwrap_or_default();
        files::ending_in("json", &self.root.join("part").join(id), 0)
    }

    fn log(&self, path: &Path) -> Result<Log, Error> {
        let mut log =
            Log::of_file(&OpenCode, path, self.session.id.clone(), self.session.parent.clone())?;
        for message in self.messages() {
            for path in self.parts(&message).iter().chain([&message]) {
                let Ok(file) = Log::of_file(&OpenCode, path, String::new(), None) else { continue };
                log.stamp = hash::chain(log.stamp, file.stamp.to_le_bytes());
                log.modified = log.modified.max(file.modified);
                log.bytes += file.bytes;
            }
        }
        Ok(log)
    }
}

fn logs_under(folder: &Path, depth: usize, wanted: Wanted<'_>) -> Vec<Log> {
    let log = |path: &PathBuf| Stored::open(path).filter(|s| wanted(&s.session))?.log(path).ok();
    files::ending_in("json", folder, depth).iter().filter_map(log).collect()
}

fn row(path: &Path) -> Row<'static> {
    let json = json::document(path).unwrap_or_default().into();
    Row { id: None, json, line: Some(1), file: Some(path.display().to_string()) }
}
