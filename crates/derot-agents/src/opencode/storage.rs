//! The storage before 1.2, with one file for each object: `session/<project>/<id>.json`,
//! `message/<session>/<id>.json` and `part/<message>/<id>.json`. The session's file stands for all.

use std::io;
use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_text::hash;

use super::messages::{Reader, Row};
use super::wire::Session;
use super::{OpenCode, Wanted};
use crate::{Log, Tally, files, json};

pub fn logs(root: &Path, wanted: Wanted<'_>) -> Vec<Log> {
    logs_among(files::walk(&root.join("session"), 1), wanted)
}

/// The sessions of the same project as the one at `path`.
pub fn siblings(path: &Path, wanted: Wanted<'_>) -> Vec<Log> {
    let folder =
        Stored::open(path).and_then(|_| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    logs_among(folder.as_deref().map(files::entries).unwrap_or_default(), wanted)
}

pub fn recognise(path: &Path, head: &[u8]) -> Option<io::Result<Log>> {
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
        objects(&self.root.join("message").join(&self.session.id))
    }

    fn parts(&self, message: &Path) -> Vec<PathBuf> {
        objects(&self.root.join("part").join(message.file_stem().unwrap_or_default()))
    }

    fn log(&self, path: &Path) -> io::Result<Log> {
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

fn logs_among(paths: Vec<PathBuf>, wanted: Wanted<'_>) -> Vec<Log> {
    let log = |path: &PathBuf| Stored::open(path).filter(|s| wanted(&s.session))?.log(path).ok();
    paths.iter().filter(|path| is_object(path)).filter_map(log).collect()
}

fn objects(folder: &Path) -> Vec<PathBuf> {
    files::entries(folder).into_iter().filter(|path| is_object(path)).collect()
}

fn is_object(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json") && path.is_file()
}

fn row(path: &Path) -> Row<'static> {
    let json = json::document(path).unwrap_or_default().into();
    Row { id: None, json, line: Some(1), file: Some(path.display().to_string()) }
}
