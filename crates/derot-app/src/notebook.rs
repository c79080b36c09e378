//! Writes to a project's state and progress notes, and reads back what a playbook needs.
//!
//! Both notes are read under the notes' lock, and neither is written until both edits are known.
//! Nothing here prints, or touches the home folder or `.git`.

use anyhow::{Result, anyhow, ensure};
use derot_live::playbook::{Finding, Inquiry};
use derot_notes::Topic;
use derot_notes::add::{AddError, Addition};
use derot_notes::constraints::is_placeholder;
use derot_notes::entry::Parts;
use derot_notes::lines::{self, UnsafeEdit};
use derot_notes::outline::Outline;
use derot_store::notes::{NoteKind, Notes};
use derot_store::trust::TrustedNotes;
use derot_text::time::{self, Millis};
use derot_text::{secrets, text};
use derot_views::handoff::{Summary, status};
use serde::Serialize;

use crate::terminal;

pub use derot_notes::add::EntryKind;

/// A note is read by every later session, so an entry is a sentence or a few.
const MAX_CHARS: usize = 2_000;
const MAX_TRACK_CHARS: usize = 60;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    pub why: Option<&'a str>,
    pub track: Option<&'a str>,
    pub source: Option<&'a str>,
    /// The entry to replace: its text, or words that no other entry has.
    pub supersedes: Option<&'a str>,
    /// Whether to mark the entry as written by the agent.
    pub by_agent: bool,
}

/// Where an entry went. Its `Display` says so in a line.
#[derive(Debug, Clone, Serialize)]
pub struct Noted {
    pub path: String,
    pub heading: String,
    /// False if the same entry was there already.
    pub added: bool,
    /// The entry of the state note that this one took the place of.
    pub replaced: Option<String>,
    /// Whether a secret was masked.
    pub masked: bool,
}

pub fn add(
    notes: &Notes<'_>,
    kind: EntryKind,
    words: &str,
    options: &Options<'_>,
    now: Millis,
) -> Result<Noted> {
    let mut masked = false;
    let mut clean = |name: &str, value: Option<&str>| -> Result<Option<String>> {
        let Some(plain) = value.map(text::plain) else { return Ok(None) };
        // Mask twice: a private key is recognised only while it has its line breaks, and joining
        // the lines may form a new secret.
        let line = secrets::mask(&lines::joined(&secrets::mask(&plain))).into_owned();
        masked |= line != lines::joined(&plain);
        let length = line.chars().count();
        ensure!(length > 0, "{name} is empty");
        ensure!(
            length <= MAX_CHARS,
            "{name} has {length} characters, and an entry holds {MAX_CHARS}\n\
             put it in a file, and note a sentence that names the file"
        );
        Ok(Some(line.replace("<!--", "<! --")))
    };
    let words = clean("the note", Some(words))?.unwrap_or_default();
    let (why, source) = (clean("--why", options.why)?, clean("--source", options.source)?);
    let track = clean("--track", options.track)?.map(|track| text::one_line(&track));
    let supersedes = clean("--supersedes", options.supersedes)?;
    ensure!(!is_placeholder(&words), "`{words}` would read as no entry at all");
    ensure!(
        !derot_notes::entry::is_struck(&words),
        "text that is struck through would read as superseded"
    );
    let is_name = |track: &String| {
        track.chars().count() <= MAX_TRACK_CHARS && !track.contains(['[', ']', '#', '`'])
    };
    ensure!(
        track.iter().all(is_name),
        "--track takes a name of up to {MAX_TRACK_CHARS} characters, without [ ] # or `"
    );
    let addition = Addition {
        kind,
        text: &words,
        why: why.as_deref(),
        source: source.as_deref(),
        track: track.as_deref(),
        supersedes: supersedes.as_deref(),
        date: &time::date(now).unwrap_or_default(),
        by_agent: options.by_agent,
    };

    let _lock = notes.lock()?;
    let (state_path, state) = read(notes, NoteKind::State)?;
    let (progress_path, progress) = match addition.is_progress() {
        true => read(notes, NoteKind::Progress)?,
        false => Default::default(),
    };
    let new = addition.apply(&state, &progress).map_err(|refusal| match refusal {
        AddError::UnsafeStateEdit => tangled(&state_path),
        AddError::UnsafeProgressEdit => tangled(&progress_path),
        AddError::NoMatch(all) => {
            anyhow!("--supersedes matches no current entry of {state_path}{}", listed(&all))
        }
        AddError::Ambiguous(all) => {
            anyhow!("--supersedes matches {} entries; give more of one{}", all.len(), listed(&all))
        }
    })?;
    if new.state != state {
        notes.check_editable(&state_path)?;
    }
    if new.progress != progress {
        notes.extend(&progress_path, &new.progress)?;
    }
    match &new.replaced {
        Some(_) => notes.replace(&state_path, &new.state, now)?,
        None if new.state != state => notes.extend(&state_path, &new.state)?,
        None => {}
    }
    Ok(Noted {
        added: new.state != state || new.progress != progress,
        path: if addition.is_progress() { progress_path } else { state_path },
        heading: terminal::safe(&new.heading),
        replaced: new.replaced.map(|old| text::excerpt(&old, 200)),
        masked,
    })
}

pub fn inquiry(notes: &TrustedNotes<'_>) -> Result<Inquiry> {
    let state =
        notes.shared(NoteKind::State)?.map(|note| terminal::safe(&note.text)).unwrap_or_default();
    let outline = Outline::new(&state);
    let on = |topic| {
        derot_notes::entry::current(&outline, topic).into_iter().map(|e| Parts::of(&e.text))
    };
    let finding = |parts: Parts<'_>| Finding {
        text: parts.text.to_owned(),
        source: parts.source.map(str::to_owned),
    };
    Ok(Inquiry {
        hypothesis: on(Topic::Hypothesis).next_back().map(|parts| parts.text.to_owned()),
        findings: on(Topic::Findings).map(finding).collect(),
    })
}

/// The paths and new texts of the notes that a shared handoff changes. The caller holds the lock.
pub fn after_handoff(
    notes: &Notes<'_>,
    summary: &Summary,
    handoff: &str,
) -> Result<Vec<(String, String)>> {
    let mut changed = Vec::new();
    for file in [NoteKind::State, NoteKind::Progress] {
        let (path, old) = read(notes, file)?;
        let new = match file {
            NoteKind::State => status::in_state(&old, summary, handoff),
            _ => status::in_progress(&old, summary),
        };
        let new = new.map_err(|UnsafeEdit| tangled(&path))?;
        changed.extend((new != old && path != handoff).then_some((path, new)));
    }
    Ok(changed)
}

impl std::fmt::Display for Noted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = if self.added { "noted" } else { "already noted" };
        write!(f, "{verb} in {}, under \"{}\"", self.path, self.heading)?;
        self.replaced.iter().try_for_each(|old| write!(f, ", in place of \"{old}\""))
    }
}

fn read(notes: &Notes<'_>, file: NoteKind) -> Result<(String, String)> {
    Ok((notes.shared_path(file), notes.shared(file)?.map(|note| note.text).unwrap_or_default()))
}

fn listed(entries: &[String]) -> String {
    let latest = &entries[entries.len().saturating_sub(8)..];
    latest.iter().map(|entry| format!("\nthere is: {}", text::excerpt(entry, 100))).collect()
}

fn tangled(path: &str) -> anyhow::Error {
    anyhow!(
        "{path} is unchanged: the entry would not read back as intended, or would read as a rule\n\
         look for a code fence or a comment that is never closed"
    )
}
