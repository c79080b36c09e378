//! Finds a project's notes where they are, and replaces one without losing what it held.

use std::fs::{self, File};

use derot_notes::constraints;
use derot_text::hash;
pub use derot_text::paths::LOCAL;
use derot_text::time::{self, Millis};

use crate::Error;
use crate::config::Config;
use crate::git::Git;
use crate::project::{self, Project};
use crate::write::{self, Keep};

pub const TASKS: &str = ".derot/tasks.toml";
pub const LOCAL_HANDOFF: &str = ".derot/local/handoff.md";
/// The folders in which a note is looked for. Other tools keep the same notes in `.planning/`.
const FOLDERS: [&str; 2] = ["", ".planning/"];
/// A Ralph loop keeps its progress note as `progress.txt` in one of these.
const RALPH_FOLDERS: [&str; 2] = ["", "scripts/ralph/"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoteKind {
    Handoff,
    State,
    Progress,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// Relative to the project.
    pub path: String,
    pub text: String,
    pub modified: Option<Millis>,
}

#[derive(Clone, Copy)]
pub struct Notes<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
}

impl Notes<'_> {
    /// Where the note that the project shares is, or would be made.
    pub fn shared_path(&self, kind: NoteKind) -> String {
        let paths = &self.config.notes;
        let (configured, name) = match kind {
            NoteKind::Handoff => (&paths.handoff, "handoff.md"),
            NoteKind::State => (&paths.state, "STATE.md"),
            NoteKind::Progress => (&paths.progress, "progress.md"),
        };
        let existing = |folder: &str, name: &str| {
            let entries = fs::read_dir(self.project.root.join(folder)).ok()?.flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            Some(format!("{folder}{}", names.filter(|n| n.eq_ignore_ascii_case(name)).min()?))
        };
        let found = || FOLDERS.iter().find_map(|folder| existing(folder, name));
        let of_ralph = || {
            let mut folders = RALPH_FOLDERS.iter().filter(|_| kind == NoteKind::Progress);
            folders.find_map(|folder| existing(folder, "progress.txt"))
        };
        configured.clone().or_else(found).or_else(of_ralph).unwrap_or(name.to_owned())
    }

    /// The files that derot writes and a project commits.
    pub fn own_files(&self) -> Vec<String> {
        let notes = [NoteKind::Progress, NoteKind::State, NoteKind::Handoff]
            .map(|kind| self.shared_path(kind));
        let fixed = [crate::notes::TASKS, crate::config::PROJECT_CONFIG].map(str::to_owned);
        fixed
            .into_iter()
            .chain(notes)
            .map(|path| path.trim_start_matches("./").to_owned())
            .collect()
    }

    pub fn shared(&self, kind: NoteKind) -> Result<Option<Note>, Error> {
        self.read(&self.shared_path(kind))
    }

    /// The shared handoff or the private one, whichever is newer.
    pub fn handoff(&self) -> Result<Option<Note>, Error> {
        let both = [self.local_handoff()?, self.shared(NoteKind::Handoff)?];
        Ok(both.into_iter().flatten().max_by_key(|note| note.modified))
    }

    /// The private handoff. A tracked one came with the repository, and is not this user's.
    pub fn local_handoff(&self) -> Result<Option<Note>, Error> {
        Ok(self.read(LOCAL_HANDOFF)?.filter(|_| !self.local_is_tracked()))
    }

    pub fn local_is_tracked(&self) -> bool {
        Git(&self.project.root).tracks(LOCAL_HANDOFF) || self.is_tracked(LOCAL_HANDOFF)
    }

    /// Makes the local folder, and keeps other writers of notes out until the guard is dropped.
    pub fn lock(&self) -> Result<File, Error> {
        self.hide_local()?;
        let path = self.project.inside(&format!("{LOCAL}/lock"))?;
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|file| file.lock().map(|()| file)).map_err(Error::io("lock", &path))
    }

    /// Writes a file that an agent must be able to reach, and returns its path. It takes no lock.
    pub fn keep_local(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String, Error> {
        self.hide_local()?;
        let path = format!("{LOCAL}/{name}");
        write::replace(&self.project.inside(&path)?, content.as_ref(), Keep::Private).map(|()| path)
    }

    pub(crate) fn hide_local(&self) -> Result<(), Error> {
        // A cloned repository could put a link or its own `.gitignore` here, and so expose private
        // files to git.
        let folder = self.project.inside(LOCAL)?;
        if folder.is_symlink() {
            let cause =
                "it is a link, and private files must not go where git sees them; remove it";
            return Err(Error::content(&folder, cause));
        }
        let ignore = self.project.inside(&format!("{LOCAL}/.gitignore"))?;
        match project::read_text(&ignore) {
            Ok(Some(text)) if text.trim() == "*" => Ok(()),
            _ => write::replace(&ignore, b"*\n", Keep::Private),
        }
    }

    /// Replaces a note, after saving its old content in the local history.
    pub fn replace(&self, path: &str, text: &str, now: Millis) -> Result<(), Error> {
        match self.read(path)? {
            Some(old) if old.text == text => return Ok(()),
            _ => self.check_editable(path)?,
        }
        self.overwrite(path, Some(text), now)
    }

    /// Like `replace`, for a text that includes all of the old one, so that no copy is needed.
    pub fn extend(&self, path: &str, text: &str) -> Result<(), Error> {
        self.check_editable(path).and_then(|()| self.write(path, text))
    }

    /// Fails if the file is not valid text. Writing it back would lose the invalid bytes.
    pub fn check_editable(&self, path: &str) -> Result<(), Error> {
        project::read_text(&self.project.inside(path)?).map(drop)
    }

    /// What keeps part of this note, whose text is `text`, from being read as its writer meant.
    pub(crate) fn flaw_in(&self, path: &str, text: &str) -> Option<Error> {
        let is_suspect = text.contains(char::REPLACEMENT_CHARACTER);
        is_suspect.then(|| self.check_editable(path).err()).flatten().or_else(|| {
            let cause = "these rules are inside a code fence or a comment that is never closed";
            let line = Some(constraints::hidden_heading(text)?);
            Some(Error::Content { path: self.project.root.join(path), line, cause: cause.into() })
        })
    }

    /// Whether git tracks the file, or the one that it links to.
    pub fn is_tracked(&self, path: &str) -> bool {
        let real = fs::canonicalize(self.project.root.join(path)).ok();
        let place = real.as_deref().and_then(|real| real.parent().zip(real.file_name()?.to_str()));
        place.is_some_and(|(folder, name)| Git(folder).tracks(name))
    }

    /// Like `replace`, for any of derot's files, whatever has become of it. `None` removes it.
    pub fn overwrite(&self, path: &str, text: Option<&str>, now: Millis) -> Result<(), Error> {
        let full = self.project.inside(path)?;
        if full.is_file() {
            let old = fs::read(&full).map_err(Error::io("read", &full))?;
            self.remember(path, &old, now)?;
        }
        match text {
            Some(text) => self.write(path, text),
            None => fs::remove_file(&full).map_err(Error::io("remove", &full)),
        }
    }

    /// Puts a file's content in the local history.
    pub fn remember(&self, path: &str, content: &[u8], now: Millis) -> Result<(), Error> {
        let when = time::rfc3339(now).unwrap_or_default().replace(':', "");
        let name = derot_text::paths::file_name(path);
        let copy = format!("history/{when}-{:08x}-{name}", hash::of(content) as u32);
        self.keep_local(&copy, content).map(drop)
    }

    fn write(&self, path: &str, text: &str) -> Result<(), Error> {
        let keep = if path.starts_with(LOCAL) { Keep::Private } else { Keep::Shared };
        let (staging, full) = (self.project.inside(LOCAL).ok(), self.project.inside(path)?);
        let bytes = project::encoded_like(&full, text);
        write::stage(staging.as_deref(), &full, &|file| file.write_all(&bytes), keep)
    }

    pub(crate) fn read(&self, path: &str) -> Result<Option<Note>, Error> {
        let full = self.project.inside(path)?;
        // Check the real extension, so that an untrusted config or link cannot pass off source code
        // or a secret as a note.
        let linked = full.is_symlink().then(|| fs::canonicalize(&full).ok());
        let real = linked.flatten().unwrap_or_else(|| full.clone());
        let extension = real.extension().unwrap_or_default().to_ascii_lowercase();
        if !["md", "markdown", "txt"].iter().any(|known| extension == *known) {
            return Err(Error::content(&full, "a note must be a Markdown or text file"));
        }
        let note = |text| Note { path: path.to_owned(), text, modified: project::modified(&full) };
        Ok(project::read_lossy(&full)?.map(|(text, _)| note(text)))
    }
}
