//! What `derot note` writes, and where.

use crate::entry::{BY_AGENT, Parts, SOURCE, WHY, current};
use crate::lines::UnsafeEdit;
use crate::outline::{Entry, Outline, Shape};
use crate::superseded::{self, key};
use crate::{Topic, edit};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Objective,
    Decision,
    Done,
    Next,
    Failed,
    Question,
    Hypothesis,
    Finding,
}

/// Every field is masked and on one line.
#[derive(Debug, Clone, Copy)]
pub struct Addition<'a> {
    pub kind: EntryKind,
    pub text: &'a str,
    pub why: Option<&'a str>,
    pub source: Option<&'a str>,
    pub track: Option<&'a str>,
    /// The entry that this one replaces: its whole text, or words that only it has.
    pub supersedes: Option<&'a str>,
    pub date: &'a str,
    pub by_agent: bool,
}

/// Both notes after an addition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Added {
    pub state: String,
    pub progress: String,
    /// The heading that the entry is under.
    pub heading: String,
    /// The entry that this one took the place of.
    pub replaced: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AddError {
    UnsafeStateEdit,
    UnsafeProgressEdit,
    /// `supersedes` matches no entry. These are the entries that it could have named.
    NoMatch(Vec<String>),
    /// `supersedes` matches more than one entry: all of these.
    Ambiguous(Vec<String>),
}

impl EntryKind {
    pub const ALL: [Self; 8] = [
        Self::Objective,
        Self::Decision,
        Self::Done,
        Self::Next,
        Self::Failed,
        Self::Question,
        Self::Hypothesis,
        Self::Finding,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Objective => "objective",
            Self::Decision => "decision",
            Self::Done => "done",
            Self::Next => "next",
            Self::Failed => "failed",
            Self::Question => "question",
            Self::Hypothesis => "hypothesis",
            Self::Finding => "finding",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    fn topic(self) -> Topic {
        match self {
            Self::Objective => Topic::Goal,
            Self::Decision => Topic::Decisions,
            Self::Done => Topic::Done,
            Self::Next => Topic::NextSteps,
            Self::Failed => Topic::Failed,
            Self::Question => Topic::Questions,
            Self::Hypothesis => Topic::Hypothesis,
            Self::Finding => Topic::Findings,
        }
    }

    /// The other topics whose entries this kind can replace. For example, a next step ends up done
    /// or failed, and a decision answers a question.
    fn settles(self) -> &'static [Topic] {
        match self {
            Self::Decision | Self::Finding => &[Topic::Questions, Topic::Hypothesis],
            Self::Done => &[Topic::NextSteps, Topic::Questions, Topic::Hypothesis, Topic::Failed],
            Self::Failed => &[Topic::NextSteps, Topic::Hypothesis],
            _ => &[],
        }
    }
}

impl Addition<'_> {
    pub fn is_progress(&self) -> bool {
        self.progress_label().is_some()
    }

    /// A missing note is an empty text. Adding the same entry twice equals adding it once.
    pub fn apply(&self, state: &str, progress: &str) -> Result<Added, AddError> {
        let outline = Outline::new(state);
        let (topic, line) = (self.kind.topic(), self.line());
        let is_same = |entry: &&Entry<'_>| Parts::of(&entry.text) == Parts::of(&line);
        let is_there = !self.is_progress() && current(&outline, topic).iter().any(is_same);
        let old = match self.replaces(&outline) {
            Err(_) if is_there => None,
            other => other?.filter(|entry| !is_same(entry)),
        };
        let tangled = |UnsafeEdit| AddError::UnsafeStateEdit;
        let in_place = old.filter(|old| {
            !is_there && !self.is_progress() && old.topic == Some(topic) && old.shape != Shape::Row
        });
        let mut state = match (in_place, old) {
            (Some(old), _) => edit::replace(&outline, old, &line).map_err(tangled)?,
            (None, Some(old)) => edit::remove(&outline, old).map_err(tangled)?,
            (None, None) => state.to_owned(),
        };
        if !is_there && !self.is_progress() && in_place.is_none() {
            state = edit::add_on(&state, topic, &line).map_err(tangled)?;
        }
        // Finished steps and answered questions are deleted, instead of being moved to Superseded.
        let is_kept = |old: &&Entry<'_>| {
            !matches!(old.topic, Some(Topic::NextSteps | Topic::Questions | Topic::Failed))
                && key(&old.text) != key(&line)
        };
        if let Some(old) = old.filter(is_kept) {
            let record = superseded::record(&old.text, self.date);
            state = edit::add_on(&state, Topic::Superseded, &record).map_err(tangled)?;
        }
        let (heading, progress) = match self.is_progress() {
            true => {
                let heading = format!("{}: notes", self.date);
                let new = edit::add_progress(progress, self.track, &heading, &[&line]);
                let heading = self.track.map_or(heading, |track| format!("Track: {track}"));
                (heading, new.map_err(|UnsafeEdit| AddError::UnsafeProgressEdit)?)
            }
            false => {
                let outline = Outline::new(&state);
                let entry = outline.on(topic).find(is_same).ok_or(AddError::UnsafeStateEdit)?;
                (outline.sections[entry.section].title.clone(), progress.to_owned())
            }
        };
        let replaced = old.map(|old| Parts::of(&old.text).text.to_owned());
        Ok(Added { state, progress, heading, replaced })
    }

    fn progress_label(&self) -> Option<&'static str> {
        match (self.kind, self.track) {
            (EntryKind::Done, _) => Some("Done: "),
            (EntryKind::Next, Some(_)) => Some("Next: "),
            (EntryKind::Failed, Some(_)) => Some("Tried and failed: "),
            _ => None,
        }
    }

    fn lead(&self) -> String {
        let track = || self.track.map(|track| format!("[{track}] "));
        self.progress_label().map(str::to_owned).or_else(track).unwrap_or_default()
    }

    fn line(&self) -> String {
        let mut line = self.lead() + self.text;
        line.extend(self.why.map(|why| format!("{WHY}{why}")));
        line.extend(self.source.map(|source| format!("{SOURCE}{source}")));
        format!("{line} ({}{})", self.date, if self.by_agent { BY_AGENT } else { "" })
    }

    fn replaces<'o, 'a>(
        &self,
        outline: &'o Outline<'a>,
    ) -> Result<Option<&'o Entry<'a>>, AddError> {
        let on = |topic: &Topic| current(outline, *topic);
        let own = on(&self.kind.topic());
        let Some(name) = self.supersedes else {
            let (lead, words) = (self.lead(), key(self.text));
            let of_track = |entry: &&Entry<'_>| match self.track {
                Some(_) => entry.text.starts_with(&lead),
                None => !entry.text.starts_with('[') || entry.text.contains("]("),
            };
            return Ok(match self.kind {
                EntryKind::Objective => own.into_iter().find(of_track),
                EntryKind::Hypothesis => own.into_iter().rfind(of_track),
                EntryKind::Done => {
                    on(&Topic::NextSteps).into_iter().find(|e| key(&e.text) == words)
                }
                _ => None,
            });
        };
        let all: Vec<_> = own.into_iter().chain(self.kind.settles().iter().flat_map(on)).collect();
        let whole = key(name);
        let has_words =
            |e: &&Entry<'_>| format!(" {} ", key(&e.text)).contains(&format!(" {whole} "));
        let mut found: Vec<_> = all.iter().copied().filter(|e| key(&e.text) == whole).collect();
        if found.is_empty() {
            found = all.iter().copied().filter(has_words).collect();
        }
        let texts = |entries: &[&Entry<'_>]| entries.iter().map(|e| e.text.clone()).collect();
        match found.as_slice() {
            [] => Err(AddError::NoMatch(texts(&all))),
            [one] => Ok(Some(one)),
            many => Err(AddError::Ambiguous(texts(many))),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::constraints;

    fn addition(kind: EntryKind, text: &str) -> Addition<'_> {
        let (why, source, track, supersedes) = (None, None, None, None);
        Addition { kind, text, why, source, track, supersedes, date: "2026-01-02", by_agent: false }
    }

    #[test]
    fn an_entry_follows_the_style_that_is_there() {
        let cases = [
            ("", "# State\n\n## Decisions\n\n- NEW\n"),
            ("## DECISIONS\r\n1) a", "## DECISIONS\r\n1) a\r\n2) NEW"),
            ("# S\n### Next\n* a\n", "# S\n\n### Decisions\n\n- NEW\n\n### Next\n* a\n"),
            ("## Decisions\n|a|b|\n|-|-|\n|c|d|\n", "## Decisions\n|a|b|\n|-|-|\n|c|d|\n\n- NEW\n"),
            ("## Next\n", "## Decisions\n\n- NEW\n\n## Next\n"),
        ];
        for (old, new) in cases {
            let added = addition(EntryKind::Decision, "x").apply(old, "").unwrap();
            assert_eq!(added.state, new.replace("NEW", "x (2026-01-02)"));
        }
    }

    proptest! {
        #[test]
        fn any_text_is_one_entry_and_no_rule(
            parts in prop::collection::vec(prop::sample::select(vec![
                "# ", "- ", "---", "1. ", "```", "`", "-->", "\\", "> ", "|", "[a]: b", "é", "word",
                "*", "===", "<pre>", "## Rules", "~~~", "• ",
            ]), 1..6),
            kind in prop::sample::select(EntryKind::ALL.to_vec()),
            note in prop::sample::select(vec![
                "", "## Constraints\n- a\n\n## Next\n- b\n", "## Constraints",
                "# S\r\n\r\n## RULES\r\n\r\n1. a\r\n2. c",
            ]),
        ) {
            let text = parts.concat();
            let addition = addition(kind, text.trim());
            let added = addition.apply(note, note).unwrap();
            let new = if addition.is_progress() { &added.progress } else { &added.state };
            prop_assert_eq!(Outline::new(new).entries.len(), Outline::new(note).entries.len() + 1);
            prop_assert_eq!(constraints::read(new), constraints::read(note));
            prop_assert_eq!(&addition.apply(&added.state, &added.progress).unwrap(), &added);
        }
    }
}
