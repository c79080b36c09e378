//! Tracks decisions that were replaced, so that a copy in another note is not shown as current.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::Topic;
use crate::entry::{Parts, current};
use crate::entry::{STRIKE, is_struck};
use crate::lines::{line_start, marker, next_line};
use crate::outline::{Entry, Outline, Shape};

/// What a state note says no longer holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Superseded(BTreeSet<String>);

impl Superseded {
    pub fn none() -> &'static Self {
        static NONE: Superseded = Superseded(BTreeSet::new());
        &NONE
    }

    pub fn read(state: &str) -> Self {
        if !may_mark_any(state) {
            return Self::default();
        }
        let outline = Outline::new(state);
        let past = outline.entries.iter().filter(|entry| is_marked(entry));
        let mut keys: BTreeSet<String> = past.map(|entry| key(unstruck(&entry.text))).collect();
        // A decision that was superseded and later made again is current.
        for entry in outline.entries.iter().filter(|entry| !is_marked(entry)) {
            keys.remove(&key(&entry.text));
        }
        keys.remove("");
        Self(keys)
    }

    /// Whether `words` state one of them, with or without a reason after it.
    pub fn holds(&self, words: &str) -> bool {
        let reasons = [" — ", " - ", ": ", " (", " because ", ", because ", ". ", "; ", " | "];
        let leads = reasons.iter().filter_map(|reason| Some(words.split_once(reason)?.0));
        !self.0.is_empty() && leads.chain([words]).any(|lead| self.0.contains(&key(lead)))
    }

    /// Removes from a note the entries that it marks as superseded, and its copies of these
    /// decisions.
    pub fn left_out_of<'a>(&self, note: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() && !may_mark_any(note) {
            return Cow::Borrowed(note);
        }
        let outline = Outline::new(note);
        let own = Self::read(note);
        // Do not look for copies in the state note itself: its unmarked entries are current.
        let is_copy = |entry: &Entry<'_>| own != *self && self.is_copy(entry);
        let (mut kept, mut from) = (String::new(), 0);
        for entry in outline.entries.iter().filter(|entry| is_marked(entry) || is_copy(entry)) {
            kept += &note[from..line_start(note, entry.span.start).max(from)];
            from = next_line(note, entry.span.end);
        }
        Cow::Owned(kept + &note[from..])
    }

    /// Another note, with its copies of these decisions struck through.
    pub fn struck<'a>(&self, note: &'a str) -> Cow<'a, str> {
        let mut new = Cow::Borrowed(note);
        if self.0.is_empty() {
            return new;
        }
        let outline = Outline::new(note);
        for entry in self.copies(&outline).into_iter().rev() {
            let (open, close) = match entry.shape {
                Shape::Row => ("|", " |"),
                _ => (marker(entry.source), ""),
            };
            let line = format!("{open} {STRIKE}{}{STRIKE} (superseded){close}", entry.text);
            new.to_mut().replace_range(entry.span.clone(), line.trim_start());
        }
        new
    }

    /// The entries of another note that give one of these as a decision in force.
    pub fn copies<'o, 'a>(&self, outline: &'o Outline<'a>) -> Vec<&'o Entry<'a>> {
        current(outline, Topic::Decisions).into_iter().filter(|e| self.is_copy(e)).collect()
    }

    fn is_copy(&self, entry: &Entry<'_>) -> bool {
        entry.topic == Some(Topic::Decisions) && self.holds(&entry.text)
    }
}

/// The entry that stands for `old` under Superseded.
pub(super) fn record(old: &str, date: &str) -> String {
    let Parts { text, why, source } = Parts::of(old);
    let details = [("why", why), ("source", source)].into_iter();
    let details = details.filter_map(|(label, value)| Some(format!(" — {label}: {}", value?)));
    let old = (text.to_owned() + &details.collect::<String>()).replace(STRIKE, "");
    format!("{STRIKE}{}{STRIKE} (superseded {date})", old.trim_matches(['~', ' ']))
}

/// Identifies an entry, ignoring its case, punctuation, date and reason.
pub(super) fn key(entry: &str) -> String {
    let entry = entry.strip_prefix("[ ] ").unwrap_or(entry);
    let words = Parts::of(entry).text.split(|c: char| !c.is_alphanumeric() && !"+#<>=".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

fn may_mark_any(note: &str) -> bool {
    [STRIKE, "uperseded", "UPERSEDED"].iter().any(|sign| note.contains(sign))
}

/// The user's rules are never left out, however they are marked.
fn is_marked(entry: &Entry<'_>) -> bool {
    entry.topic == Some(Topic::Superseded)
        || entry.topic != Some(Topic::Rules) && is_struck(&entry.text)
}

fn unstruck(entry: &str) -> &str {
    let struck = entry.strip_prefix(STRIKE).and_then(|rest| rest.split_once(STRIKE));
    struck.map_or(entry, |(words, _)| words)
}
