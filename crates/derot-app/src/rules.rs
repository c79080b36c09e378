//! Loads the rules in force: the project's trusted pins, and a session's stored ones.

use derot_live::rules::Rules;
use derot_notes::constraints::ProjectPin;
use derot_session::pins::ActivePin;
use derot_store::record::SessionRecord;
use derot_store::trust::TrustedNotes;

/// Without `notes`, only the session's own.
pub fn load(notes: Option<&TrustedNotes<'_>>, record: Option<&SessionRecord>) -> Rules {
    let (pins, errors) = record.map(SessionRecord::pins).unwrap_or_default();
    let found = notes.map(TrustedNotes::pins).unwrap_or_default();
    let rule = |ProjectPin { text, path }| ActivePin { text, path, note: Some(found.path.clone()) };
    Rules {
        project: found.in_force.into_iter().map(rule).collect(),
        note: found.path,
        pins,
        superseded: found.superseded,
        waiting: found.waiting,
        dropped: found.dropped,
        flaw: found.error.map(|error| error.to_string()),
        errors: errors.iter().map(ToString::to_string).collect(),
    }
}
