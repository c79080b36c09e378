//! The two files that hold a project's pins: the state note, and the config with their guards.
//!
//! Both are read under the notes' lock, and neither is written until both edits are known.

use std::fs::File;

use anyhow::{Error, Result, anyhow};
use derot_notes::constraints::{self, ProjectPin};
use derot_notes::lines::UnsafeEdit;
use derot_store::config::GuardTable;
use derot_store::config_file::ConfigFile;
use derot_store::notes::{NoteKind, Notes};

use crate::app::App;
use crate::trust;

pub struct Files<'a> {
    pub notes: Notes<'a>,
    _lock: File,
    /// The note's path and text.
    pub path: String,
    pub note: String,
    pub config: ConfigFile,
}

pub struct Added {
    pub is_new: bool,
    /// In a sandbox this may fail, and the files are written all the same.
    pub trusted: Result<(), derot_store::Error>,
}

impl<'a> Files<'a> {
    pub fn lock(app: &'a App) -> Result<Self> {
        let notes = app.here.notes()?;
        Ok(Self {
            notes,
            _lock: notes.lock()?,
            path: notes.shared_path(NoteKind::State),
            note: notes.shared(NoteKind::State)?.map(|note| note.text).unwrap_or_default(),
            config: ConfigFile::of_project(notes.project)?,
        })
    }

    /// Adds the user's rule, with its guard unless that is empty, and trusts both.
    pub fn add(&mut self, app: &App, rule: &ProjectPin, guard: &GuardTable) -> Result<Added> {
        let note = constraints::add(&self.note, rule).map_err(|UnsafeEdit| self.tangled())?;
        let guarded = *guard != GuardTable::default();
        if guarded {
            self.config.add_guard(&rule.text, guard)?;
        }
        if note != self.note {
            self.notes.check_editable(&self.path)?;
        }
        let guard_alone =
            guarded.then(|| guard.alone(&rule.text)).transpose().map_err(Error::msg)?;
        let trusted = trust::before_writing(app, &app.here.project).and_then(|trust| {
            trust.accept_pin(rule)?;
            guard_alone.iter().try_for_each(|config| trust.accept_settings(config))
        });
        // Save the guard first. A kill may then leave a guard without its pin, but never a pin whose
        // guard is missing.
        self.config.save()?;
        self.save_note(app, &note)?;
        Ok(Added { is_new: note != self.note, trusted })
    }

    pub fn save_note(&self, app: &App, note: &str) -> Result<()> {
        if note != self.note {
            self.notes.replace(&self.path, note, app.now)?;
        }
        Ok(())
    }

    pub fn tangled(&self) -> anyhow::Error {
        anyhow!(
            "{} is unchanged: the edit would not read back as intended\n\
             look for a code fence or a comment that is never closed",
            self.path
        )
    }
}
