//! What commands and hooks say about pins and settings that wait, and about rules that cannot work.

use derot_live::voice::problems;
use derot_session::pins;
use derot_store::Error;
use derot_store::notes::Notes;
use derot_store::project::Project;
use derot_store::trust::{Trust, TrustedNotes};

use crate::app::App;
use crate::{rules, terminal};

/// Call this before writing to a project's notes or config. What the command then writes is
/// trusted, and what was there already is not. In a sandbox this may fail, and the write goes ahead
/// all the same.
pub fn before_writing(app: &App, project: &Project) -> Result<Trust, Error> {
    let trust = Trust::of(&app.env, project);
    trust.begin().map(|()| trust)
}

/// Tells the user, after a command, that something of the project's waits or cannot be read.
pub fn mention_waiting(app: &App, notes: &Notes<'_>) {
    mention_withheld(&app.trusted(notes));
}

/// In a project that the user has not reviewed, a run uses the settings that its plan has shown.
pub fn mention_waiting_in_run(app: &App, notes: &Notes<'_>) {
    let notes = app.trusted(notes);
    match notes.trust.is_reviewed() {
        true => mention_withheld(&notes),
        false => problems::waiting(notes.pins().waiting.len(), 0, &[], false)
            .iter()
            .for_each(|it| terminal::warn(it)),
    }
}

/// Like `mention_waiting`, with the notes that have been read through `notes` and were not given whole.
pub fn mention_withheld(notes: &TrustedNotes<'_>) {
    let flaw = notes.pins().error.map(|flaw| flaw.to_string());
    flaw.into_iter().chain(waiting_line(notes)).for_each(|line| terminal::warn(&line));
}

/// Tells the user of the project's pins that are not in this text for a model.
pub fn mention_left_out(notes: &TrustedNotes<'_>, text: &str) {
    let rules = rules::load(Some(notes), None);
    problems::too_long(&pins::missing_from(text, &rules.project))
        .iter()
        .for_each(|line| terminal::warn(line));
}

pub fn waiting_line(notes: &TrustedNotes<'_>) -> Option<String> {
    // Read afresh, since the command may have changed both the config and the trust.
    let (config, pins) = (notes.trust.config(), notes.pins());
    let mut others = notes.withheld();
    others.retain(|path| pins.waiting.is_empty() || *path != pins.path);
    let settings = config.waiting.len() + config.kept.len();
    problems::waiting(pins.waiting.len(), settings, &others, notes.trust.is_reviewed())
}
