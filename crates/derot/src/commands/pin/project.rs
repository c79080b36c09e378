//! Project pins: items in the state note, and their guards in the project's config.
//!
//! Both files are read under the notes' lock, and neither is written until both edits are known.

use std::fs::File;

use anyhow::{Result, anyhow};
use derot_core::constraints::{self, Constraint, Tangled};
use derot_core::text::count;
use derot_store::config_file::{ConfigFile, GuardTable, PROJECT_CONFIG};
use derot_store::notes::{Kind, Notes};
use derot_store::state::State;

use super::list::{self, Pin, Scope};
use crate::app::App;
use crate::view;

pub fn pins(app: &App) -> Result<Vec<Pin>> {
    let Some(note) = notes(app)?.shared(Kind::State)? else { return Ok(Vec::new()) };
    let config = ConfigFile::of_project(&app.here.project)?;
    let pin = |rule: Constraint| {
        let guards = config.guards_for(&rule.text)?;
        Ok(Pin { rule, scope: Scope::Project, source: note.path.clone(), guards })
    };
    constraints::read(&note.text).into_iter().map(pin).collect()
}

pub fn add(app: &App, rule: &Constraint, guard: &GuardTable) -> Result<()> {
    let mut files = Files::lock(app)?;
    let note = constraints::add(&files.note, rule).map_err(|Tangled| files.tangled())?;
    let guarded = *guard != GuardTable::default();
    if guarded {
        files.config.add_guard(&rule.text, guard)?;
    }
    files.save(app, &note)?;
    let done = if note == files.note { "already pinned" } else { "pinned" };
    view::note(&format!("{done} in {}: {rule}", files.path));
    if guarded {
        view::note(&format!("guard in {PROJECT_CONFIG}: {}", list::describe(guard)));
    }
    Ok(())
}

pub fn remove(app: &App, rule: &Constraint) -> Result<()> {
    let mut files = Files::lock(app)?;
    let note = constraints::remove(&files.note, rule).map_err(|Tangled| files.tangled())?;
    // The same words may be pinned for another path too.
    let is_last = constraints::read(&note).iter().all(|other| other.text != rule.text);
    let guards = if is_last { files.config.guards_for(&rule.text)?.len() } else { 0 };
    if guards > 0 {
        files.config.remove_guards(&rule.text)?;
    }
    files.save(app, &note)?;
    view::note(&format!("removed from {}: {rule}", files.path));
    if guards > 0 {
        view::note(&format!("removed {} from {PROJECT_CONFIG}", count(guards, "guard")));
    }
    Ok(())
}

/// Whether there was a guard with this reason.
pub fn remove_bare_guard(app: &App, reason: &str) -> Result<bool> {
    let guards = ConfigFile::of_project(&app.here.project)?.guards_for(reason)?.len();
    if guards > 0 {
        let mut files = Files::lock(app)?;
        files.config.remove_guards(reason)?;
        files.config.save()?;
        view::note(&format!("removed {} from {PROJECT_CONFIG}", count(guards, "guard")));
    }
    Ok(guards > 0)
}

fn notes(app: &App) -> Result<Notes<'_>> {
    Ok(Notes { project: &app.here.project, config: app.here.config()? })
}

struct Files {
    _lock: File,
    /// The note's path and text.
    path: String,
    note: String,
    config: ConfigFile,
}

impl Files {
    fn lock(app: &App) -> Result<Self> {
        let notes = notes(app)?;
        Ok(Self {
            _lock: notes.lock()?,
            path: notes.shared_path(Kind::State),
            note: notes.shared(Kind::State)?.map(|note| note.text).unwrap_or_default(),
            config: ConfigFile::of_project(notes.project)?,
        })
    }

    fn save(&self, app: &App, note: &str) -> Result<()> {
        if note != self.note {
            notes(app)?.replace(&self.path, note, app.now)?;
        }
        self.config.save()?;
        let project = &app.here.project;
        let Some(state) = State::open(&app.env).filter(|state| !state.trusts(project)) else {
            return Ok(());
        };
        match state.trust(project) {
            Ok(()) if self.note.is_empty() => {}
            Ok(()) => view::note("hooks now trust this project's notes; see `derot trust`"),
            Err(error) => view::warn(&format!("run `derot trust` for hooks to use this: {error}")),
        }
        Ok(())
    }

    fn tangled(&self) -> anyhow::Error {
        anyhow!(
            "{} is unchanged: the edit would not read back as intended\n\
             look for a code fence or a comment that is never closed",
            self.path
        )
    }
}
