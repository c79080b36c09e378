//! Says what a line of a handoff or a brief is, without depending on how it is worded.
//!
//! derot writes such a line as its own lead, then quoted words, then sometimes a tail of its own. A
//! [`Label`] holds the line's role and the hash and length of the lead and the tail, so it can be
//! stored without any quotation. A line that still starts with that lead has the role, and its words
//! are whatever stands there now. That is how a user's edit to the words wins.

use std::fmt;

use crate::{hash, text, words};

pub const KEY_CHARS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// What the session was started for.
    Goal,
    /// The title of the plan that the user accepted last.
    Plan,
    Request,
    LatestRequest,
    Pin,
    /// A sentence of the user's that reads like a rule, but was not pinned.
    Rule,
    /// A check that still fails, or a fault that the user reported.
    Error,
    /// The agent's last reply.
    Reply,
    /// derot's own remark, which quotes nobody.
    Remark,
    /// Counts the items that did not fit the page.
    Overflow,
    /// Stands for an empty section.
    Placeholder,
    /// The last line of a brief.
    Closing,
}

/// Part of the stored format.
const LETTERS: [(char, Role); 12] = [
    ('g', Role::Goal),
    ('a', Role::Plan),
    ('q', Role::Request),
    ('l', Role::LatestRequest),
    ('p', Role::Pin),
    ('r', Role::Rule),
    ('e', Role::Error),
    ('y', Role::Reply),
    ('m', Role::Remark),
    ('o', Role::Overflow),
    ('n', Role::Placeholder),
    ('c', Role::Closing),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    pub role: Role,
    lead: Digest,
    tail: Option<Digest>,
}

/// The labels of one text's lines.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels(pub Vec<Label>);

/// Enough to recognise some text, but not to read it.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Digest {
    key: String,
    bytes: usize,
}

/// Names a line. It ignores the bullet, the line end and the spacing, which an editor may change.
/// Part of the stored format.
pub fn key(line: &str) -> String {
    let hash = hash::of(normalise(line));
    let digit = |place: u32| char::from_digit((hash / 36u64.pow(place) % 36) as u32, 36);
    (0..KEY_CHARS as u32).filter_map(digit).collect()
}

impl Label {
    pub fn new(role: Role, lead: &str, tail: &str) -> Self {
        Self { role, lead: Digest::of(lead), tail: (!tail.is_empty()).then(|| Digest::of(tail)) }
    }

    pub fn lead_bytes(&self) -> usize {
        self.lead.bytes
    }

    /// Reads what `Display` wrote. `None` if it is damaged, or has a role that a later derot added.
    pub fn parse(stored: &str) -> Option<Self> {
        let (rest, role) = LETTERS
            .iter()
            .find_map(|(letter, role)| Some((stored.strip_prefix(*letter)?, *role)))?;
        let mut digests = rest.split('-').map(Digest::parse);
        Some(Self { role, lead: digests.next()??, tail: digests.next().flatten() })
    }
}

impl Labels {
    /// The label of a line, if it has one, and the line's words without derot's lead and tail.
    pub fn split(&self, line: &str) -> (Option<&Label>, String) {
        let line = normalise(line);
        let fitting = self.0.iter().filter(|it| it.lead.matches(line.get(..it.lead.bytes)));
        let Some(label) = fitting.max_by_key(|it| it.lead.bytes) else { return (None, line) };
        let rest = &line[label.lead.bytes..];
        let before_tail = label.tail.as_ref().and_then(|tail| {
            let (words, end) = rest.split_at_checked(rest.len().checked_sub(tail.bytes)?)?;
            tail.matches(Some(end)).then_some(words)
        });
        (Some(label), before_tail.unwrap_or(rest).trim().to_owned())
    }

    pub fn role(&self, line: &str) -> Option<Role> {
        Some(self.split(line).0?.role)
    }

    /// A placeholder that someone has written on is no longer one.
    pub fn is_placeholder(&self, line: &str) -> bool {
        matches!(self.split(line), (Some(label), words) if label.role == Role::Placeholder && words.is_empty())
    }

    /// Only the labels that these lines have, each once.
    pub fn used_by<'a>(&self, lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut used = Vec::new();
        for label in lines.into_iter().filter_map(|line| self.split(line).0) {
            if !used.contains(label) {
                used.push(label.clone());
            }
        }
        Self(used)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = LETTERS.iter().find(|(_, role)| *role == self.role).ok_or(fmt::Error)?.0;
        write!(f, "{letter}{}{}", self.lead.key, self.lead.bytes)?;
        self.tail.iter().try_for_each(|tail| write!(f, "-{}{}", tail.key, tail.bytes))
    }
}

impl Digest {
    fn of(text: &str) -> Self {
        Self { key: key(text), bytes: normalise(text).len() }
    }

    fn parse(stored: &str) -> Option<Self> {
        let (key, bytes) = stored.split_at_checked(KEY_CHARS)?;
        Some(Self { key: key.to_owned(), bytes: bytes.parse().ok().filter(|bytes| *bytes > 0)? })
    }

    fn matches(&self, text: Option<&str>) -> bool {
        text.is_some_and(|text| key(text) == self.key)
    }
}

fn normalise(line: &str) -> String {
    text::one_line(words::unbulleted(line.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan() -> Labels {
        Labels(vec![Label::new(Role::Plan, "Agreed: ", ", see L7.")])
    }

    #[test]
    fn the_words_are_whatever_stands_between_the_lead_and_the_tail() {
        for (line, words) in [
            ("- Agreed: \"Cents\", see L7.", "\"Cents\""),
            ("*  Agreed:   whole €, see L7.\r\n", "whole €"),
            ("Agreed: \"Cents\", see L7. Skip step 3.", "\"Cents\", see L7. Skip step 3."),
            ("Agreed: €€€€", "€€€€"),
        ] {
            assert_eq!(plan().split(line), (Some(&plan().0[0]), words.to_owned()));
        }
        assert_eq!(plan().split("- Agreeé: no"), (None, "Agreeé: no".to_owned()));
    }

    #[test]
    fn every_role_is_read_back_and_a_damaged_label_is_dropped() {
        for (_, role) in LETTERS {
            for label in [Label::new(role, "Lead: ", ""), Label::new(role, "Lead: ", ".")] {
                assert_eq!(Label::parse(&label.to_string()), Some(label));
            }
        }
        for stored in ["", "g", "gabcde", "gabcde0", "gabcdé12", "zabcde12"] {
            assert_eq!(Label::parse(stored), None, "{stored}");
        }
    }
}
