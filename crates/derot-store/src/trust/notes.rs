//! A project's notes as a model may be given them: without the pins and the lines that wait.

use std::cell::RefCell;
use std::collections::BTreeSet;

use derot_notes::constraints::{self, ProjectPin};
use derot_notes::superseded::Superseded;
use derot_notes::{outline, without_conflict_markers};
use derot_text::text;

use super::history::History;
use super::record::{Digest, masked};
use super::removal::{Cause, Removals};
use super::{Trust, settings};
use crate::Error;
use crate::config::Config;
use crate::config::PROJECT_CONFIG;
use crate::notes::{Note, NoteKind, Notes};

/// Who is asking for the notes. Untrusted pins are withheld from both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    /// The user typed the command, so only the lines that git attributes to other people are
    /// withheld.
    User,
    Agent,
}

pub struct TrustedNotes<'a> {
    pub trust: Trust,
    /// The files as they are, for writing.
    pub files: Notes<'a>,
    asker: Asker,
    withheld: RefCell<BTreeSet<String>>,
}

/// The state note's pins, masked.
#[derive(Default)]
pub struct Pins {
    pub in_force: Vec<ProjectPin>,
    pub waiting: Vec<ProjectPin>,
    /// Those in force that were taken out of the note when the waiting ones came.
    pub kept: Vec<ProjectPin>,
    /// Those that a change from elsewhere has lately removed, with nothing in their place.
    pub dropped: Vec<ProjectPin>,
    pub path: String,
    pub superseded: Superseded,
    /// Why the note, or a part of it, cannot be read.
    pub error: Option<Error>,
}

impl<'a> TrustedNotes<'a> {
    pub fn new(trust: Trust, files: Notes<'a>, asker: Asker) -> Self {
        Self { trust, files, asker, withheld: RefCell::default() }
    }

    pub fn pins(&self) -> Pins {
        let (path, before) = (self.files.shared_path(NoteKind::State), self.trust.last_in_force());
        let note = match self.files.read(&path) {
            Ok(note) => note.map(|note| note.text).unwrap_or_default(),
            Err(error) => {
                let in_force = before.pins.into_iter().map(|(_, pin)| pin).collect();
                return Pins { in_force, path, error: Some(error), ..Pins::default() };
            }
        };
        let all = constraints::read(&text::plain(&note));
        let all: Vec<_> = all.iter().map(|pin| (Digest::of_pin(pin), masked(pin))).collect();
        let waits = self.trust.waiting_among(all.iter().map(|it| it.0.clone()), &path, &digests);
        let (waiting, mut in_force): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|(digest, _)| waits.contains(digest));

        let mut gone = before.pins.clone();
        gone.retain(|(digest, _)| all.iter().all(|(other, _)| other != digest));
        // If another file is now the state note, the old note was not edited, and its pins were not
        // removed by the user.
        let is_displaced =
            before.note != path && self.files.project.root.join(&before.note).is_file();
        if !is_displaced && gone.iter().any(|(digest, _)| !before.kept.contains(digest)) {
            let removals = Removals::of(self.files.project, &before.note, &digests);
            gone.retain(|(it, _)| before.kept.contains(it) || removals.cause(it) == Cause::Others);
        }
        // A pull that rewords a pin takes the old words out, and the new ones wait.
        let (kept, dropped): (Vec<_>, Vec<_>) = gone.into_iter().partition(|_| !waits.is_empty());
        let mut dropped: Vec<ProjectPin> = dropped.into_iter().map(|(_, pin)| pin).collect();
        in_force.extend(kept.iter().cloned());
        let was_kept = before.pins.iter().filter(|(digest, _)| before.kept.contains(digest));
        if in_force == before.pins && was_kept.eq(&kept) && before.note == path {
            dropped.clone_from(&before.dropped);
        } else {
            let saved = self.trust.update(|record| {
                let here = record.checkouts.entry(self.trust.checkout()).or_insert(before.clone());
                here.kept.retain(|digest| here.settings.contains_key(digest));
                here.kept.extend(kept.iter().map(|(digest, _)| digest.clone()));
                (here.pins, here.dropped) = (in_force.clone(), dropped.clone());
                here.note.clone_from(&path);
            });
            saved.ok();
        }
        let pins = |of: Vec<(Digest, ProjectPin)>| of.into_iter().map(|(_, pin)| pin).collect();
        let may_strike = self.trust.has_record() || self.asker == Asker::User;
        Pins {
            in_force: pins(in_force),
            waiting: pins(waiting),
            kept: pins(kept),
            dropped,
            superseded: if may_strike { Superseded::read(&note) } else { Superseded::default() },
            error: self.files.flaw_in(&path, &note),
            path,
        }
    }

    /// `None` also if all of it waits.
    pub fn shared(&self, kind: NoteKind) -> Result<Option<Note>, Error> {
        let Some(note) = self.files.shared(kind)? else { return Ok(None) };
        let plain = text::plain(&note.text);
        let whole = without_conflict_markers(&plain);
        let mut text = self.without_waiting_rules(self.without_unseen_lines(&whole, &note), &note);
        if text != whole {
            self.withheld.borrow_mut().insert(note.path.clone());
        }
        if kind == NoteKind::State {
            let (pins, present) = (self.pins(), constraints::read(&text));
            let present: Vec<ProjectPin> = present.iter().map(masked).collect();
            for pin in pins.in_force.iter().filter(|pin| !present.contains(pin)) {
                text = constraints::add(&text, pin).unwrap_or(text);
            }
        }
        Ok(match text == whole {
            true if whole == plain => Some(note),
            true => Some(Note { text, ..note }),
            false if text.lines().all(|line| line.trim().is_empty() || line.starts_with('#')) => {
                None
            }
            false => Some(Note { text, ..note }),
        })
    }

    /// The shared handoff or the private one, whichever is newer.
    pub fn handoff(&self) -> Result<Option<Note>, Error> {
        // A downloaded archive can include a private handoff, and there is no git history to show
        // that.
        let is_own = |note: &Note| {
            let digest = Digest::of_text(&note.text);
            self.asker == Asker::User
                || self.trust.record.borrow().iter().any(|it| !it.waiting.contains(&digest))
        };
        let both = [self.files.local_handoff()?.filter(is_own), self.shared(NoteKind::Handoff)?];
        Ok(both.into_iter().flatten().max_by_key(|note| note.modified))
    }

    /// The paths of the notes that have been read with something left out.
    pub fn withheld(&self) -> Vec<String> {
        self.withheld.borrow().iter().cloned().collect()
    }

    /// Whether the user chose the handoff's path, in their own config or in this checkout. Trusting
    /// someone else's config does not mean agreeing to publish one's prompts at that path.
    pub fn user_set_handoff_path(&self) -> bool {
        let Some(path) = &self.files.config.notes.handoff else { return false };
        let line = format!("notes.handoff = {}", serde_json::Value::from(path.as_str()));
        let history = || History::of(self.files.project, PROJECT_CONFIG, &settings::digests);
        Config::of_user(&self.trust.env).0.notes.handoff.as_ref() == Some(path)
            || history().is_some_and(|it| it.was_written_here(&Digest::of_setting(&line)))
    }

    fn without_unseen_lines(&self, whole: &str, note: &Note) -> String {
        if self.trust.is_reviewed() {
            return whole.to_owned();
        }
        let record = self.trust.record.borrow();
        if record.is_none() && self.asker == Asker::Agent {
            return String::new();
        }
        let unseen = record.as_ref().filter(|_| self.asker == Asker::Agent).map(|it| &it.waiting);
        let lines = |version: &str| text::plain(version).lines().map(Digest::of_text).collect();
        let history = History::of(self.files.project, &note.path, &lines);
        outline::keep_lines(whole, |line| {
            let digest = Digest::of_text(line);
            unseen.is_none_or(|unseen| !unseen.contains(&digest))
                && history
                    .as_ref()
                    .map_or(self.asker == Asker::User, |it| it.was_written_here(&digest))
        })
    }

    fn without_waiting_rules(&self, mut text: String, note: &Note) -> String {
        let written = digests(&note.text);
        let waiting = self.trust.waiting_among(written.clone(), &note.path, &digests);
        let allowed = &written - &waiting;
        // Taking a line out can change how its neighbours read, so the result is read again.
        for _ in 0..8 {
            match constraints::without(&text, |pin| !allowed.contains(&Digest::of_pin(pin))) {
                Some(shorter) => text = shorter,
                None => return text,
            }
        }
        String::new()
    }
}

pub(super) fn digests(note: &str) -> BTreeSet<Digest> {
    constraints::read(&text::plain(note)).iter().map(Digest::of_pin).collect()
}
