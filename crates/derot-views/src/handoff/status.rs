//! What a shared handoff leaves in the other two notes. Only derot's own lines are replaced.

use derot_notes::lines::UnsafeEdit;
use derot_notes::outline::{Outline, Shape};
use derot_notes::{Topic, edit};
use derot_text::marks::{FROM_LOG, STATUS};
use derot_text::text;

use crate::handoff::Summary;

/// `handoff` is the path of the note that has the rest.
pub fn in_state(note: &str, summary: &Summary, handoff: &str) -> Result<String, UnsafeEdit> {
    let Summary { when, session, status, .. } = summary;
    let line = format!("{STATUS}{session}, {when}): {status} See {}.", text::code(handoff));
    let outline = Outline::new(note);
    let mut entries = outline.on(Topic::InProgress);
    match entries.find(|entry| entry.shape == Shape::Item && entry.text.starts_with(STATUS)) {
        // Lines that someone nested under it stay.
        Some(old) if old.source.contains('\n') => {
            let end = old.span.start + old.source.lines().next().unwrap_or_default().len();
            let start = old.span.start + old.source.find(STATUS).unwrap_or_default();
            Ok([&note[..start], &line, &note[end..]].concat())
        }
        Some(old) => edit::replace(&outline, old, &line),
        None => edit::add_on(note, Topic::InProgress, &line),
    }
}

/// A session has one entry, however often it is handed off.
pub fn in_progress(note: &str, summary: &Summary) -> Result<String, UnsafeEdit> {
    let lines = [("Done", &summary.done), ("Next", &summary.next)]
        .map(|(label, words)| (label, format!("{label}: {words}{FROM_LOG}")));
    let name = format!(": {}", summary.session);
    let Some(section) = Outline::new(note).sections.iter().rposition(|s| s.title.ends_with(&name))
    else {
        let heading = format!("{}{name}", summary.when);
        return edit::add_progress(note, None, &heading, &[&lines[0].1, &lines[1].1]);
    };
    lines.iter().try_fold(note.to_owned(), |note, (label, line)| {
        let outline = Outline::new(&note);
        let mut entries = outline.within(section).iter();
        // A line that someone reworded or took out stays as they left it.
        match entries.find(|e| e.text.starts_with(label) && e.text.ends_with(FROM_LOG)) {
            Some(old) => edit::replace(&outline, old, line),
            None => Ok(note.clone()),
        }
    })
}
