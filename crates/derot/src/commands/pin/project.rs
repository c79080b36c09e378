//! Project pins: items in the state note, and their guards in the project's config.

use anyhow::{Result, ensure};
use derot_app::app::App;
use derot_app::pin_files::{Added, Files};
use derot_app::{rules, terminal, trust};
use derot_live::voice;
use derot_notes::constraints::{self, ProjectPin};
use derot_notes::lines::UnsafeEdit;
use derot_session::pins;
use derot_store::config::{GuardTable, PROJECT_CONFIG};
use derot_store::config_file::ConfigFile;
use derot_store::matching::matches_nothing;
use derot_store::notes::NoteKind;
use derot_store::state::State;
use derot_text::text::count;

use super::list::{self, ListedPin, Scope};
use super::offer;

pub fn pins(app: &App) -> Result<Vec<ListedPin>> {
    let notes = app.here.notes()?;
    let Some(note) = notes.shared(NoteKind::State)? else { return Ok(Vec::new()) };
    let config = ConfigFile::read_only(&app.here.project)?;
    let found = app.trusted(&notes).pins();
    let waiting: Vec<String> = found.waiting.iter().map(ToString::to_string).collect();
    let pin = |rule: ProjectPin| {
        let guards = config.guards_for(&rule.text)?;
        let waits = waiting.contains(&terminal::safe(&rule.to_string()));
        Ok(ListedPin { rule, scope: Scope::Project, source: note.path.clone(), guards, waits })
    };
    constraints::read(&note.text).into_iter().chain(found.kept).map(pin).collect()
}

pub fn add(app: &App, rule: &ProjectPin, guard: &GuardTable) -> Result<()> {
    let mut files = Files::lock(app)?;
    let Added { is_new, trusted } = files.add(app, rule, guard)?;
    let done = if is_new { "pinned" } else { "already pinned" };
    terminal::note(&format!("{done} in {}: {rule}", files.path));
    if *guard != GuardTable::default() {
        terminal::note(&format!("guard in {PROJECT_CONFIG}: {}", list::describe(guard)));
    }
    if *guard == GuardTable::default()
        && rule.path.is_none()
        && files.config.guards_for(&rule.text)?.is_empty()
    {
        offer::mention(app, &rule.text);
    }
    match trusted {
        Ok(()) => trust::mention_waiting(app, &files.notes),
        Err(error) => terminal::warn(&format!("run `derot trust` for hooks to use this: {error}")),
    }
    let patterns = rule.path.iter().chain(&guard.deny_read.0).chain(&guard.deny_write.0);
    for pattern in patterns.filter(|pattern| matches_nothing(&app.here.project, pattern)) {
        let line = [voice::problems::unmatched(pattern)];
        terminal::warn(&line[0]);
        // The next session need not say it again.
        State::open(&app.env)
            .iter()
            .for_each(|state| _ = state.mark_told(&app.here.project, &line));
    }
    let mut rules = rules::load(Some(&app.trusted(&files.notes)), None).in_force();
    rules.retain(|rule| rule.path.is_none());
    let start = voice::Start { ask_to_pin: true, rules: &rules, ..voice::Start::default() };
    let start = start.text(derot_agents::MAX_CONTEXT).unwrap_or_default();
    voice::problems::too_long(&pins::missing_from(&start, &rules))
        .iter()
        .for_each(|line| terminal::warn(line));
    Ok(())
}

pub fn remove(app: &App, rule: &ProjectPin) -> Result<()> {
    let mut files = Files::lock(app)?;
    let note = constraints::remove(&files.note, rule).map_err(|UnsafeEdit| files.tangled())?;
    ensure!(
        note != files.note,
        "a change from elsewhere has already taken that pin out of {}\n\
         it is in force until you accept that change: derot trust",
        files.path
    );
    // The same words may be pinned for another path too.
    let is_last = constraints::read(&note).iter().all(|other| other.text != rule.text);
    let guards = if is_last { files.config.guards_for(&rule.text)?.len() } else { 0 };
    if guards > 0 {
        files.config.remove_guards(&rule.text)?;
    }
    files.save_note(app, &note)?;
    files.config.save()?;
    terminal::note(&format!("removed from {}: {rule}", files.path));
    if guards > 0 {
        terminal::note(&format!("removed {} from {PROJECT_CONFIG}", count(guards, "guard")));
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
        terminal::note(&format!("removed {} from {PROJECT_CONFIG}", count(guards, "guard")));
    }
    Ok(guards > 0)
}
