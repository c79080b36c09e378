//! The project's three notes, as resources.

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::terminal;
use derot_store::notes::{Note, NoteKind};
use derot_store::trust::TrustedNotes;
use derot_text::marks::{QUOTED, SIGNATURE};
use derot_text::text;
use derot_views::shrink;
use rmcp::model::Resource;

pub const MARKDOWN: &str = "text/markdown";
const WAITING: &str = "text in this note is held back until the user runs `derot trust`";
const TOKENS: u64 = 8_000;
const NOTES: [(&str, NoteKind); 3] = [
    ("derot://notes/state", NoteKind::State),
    ("derot://notes/handoff", NoteKind::Handoff),
    ("derot://notes/progress", NoteKind::Progress),
];

/// Those that exist and can be read.
pub fn list(app: &App) -> Result<Vec<Resource>> {
    let Ok(notes) = trusted(app) else { return Ok(Vec::new()) };
    let listed = |(uri, kind)| {
        let note = open(&notes, kind).ok()??;
        Some(Resource::new(uri, terminal::safe(&note.path)).with_mime_type(MARKDOWN))
    };
    Ok(NOTES.into_iter().filter_map(listed).collect())
}

pub fn read(app: &App, uri: &str) -> Result<String> {
    let known = NOTES.into_iter().find(|(known, _)| *known == uri);
    let (_, kind) =
        known.with_context(|| format!("there is no resource {}", text::excerpt(uri, 80)))?;
    let notes = trusted(app)?;
    let note = open(&notes, kind)?;
    let waiting = (!notes.withheld().is_empty()).then_some(WAITING);
    let note = note.context(waiting.unwrap_or("this project has no such note"))?;
    let state = Some(notes.pins()).filter(|_| kind != NoteKind::State);
    let superseded = state.map(|pins| pins.superseded).unwrap_or_default();
    let (whole, room) = (terminal::safe(&superseded.struck(&note.text)), shrink::bytes_in(TOKENS));
    let (part, shown) = match kind {
        _ if whole.len() <= room => ("", &*whole),
        // Its newest entries are last.
        NoteKind::Progress => ("the end of ", text::tail(&whole, room)),
        _ => ("the start of ", text::head(&whole, room)),
    };
    let waiting = waiting.map(|cause| format!(" ({cause})")).unwrap_or_default();
    Ok(format!(
        "{SIGNATURE} {QUOTED}from {part}{}{waiting}:\n\n{shown}",
        terminal::safe(&note.path)
    ))
}

fn trusted(app: &App) -> Result<TrustedNotes<'_>> {
    Ok(app.trusted(&app.here.notes()?))
}

fn open(notes: &TrustedNotes<'_>, kind: NoteKind) -> Result<Option<Note>> {
    Ok(if kind == NoteKind::Handoff { notes.handoff() } else { notes.shared(kind) }?)
}
