//! Reads back an entry of a note. One that `derot note` wrote is a single line:
//! `[TRACK] TEXT — why: … — source: … (DATE, agent)`.

use derot_text::words::Words;

use crate::Topic;
use crate::constraints::is_placeholder;
use crate::outline::{Entry, Outline, Shape};

pub(crate) const WHY: &str = " — why: ";
pub(crate) const SOURCE: &str = " — source: ";
pub(crate) const BY_AGENT: &str = ", agent";
pub(crate) const STRIKE: &str = "~~";

/// An entry split into its fields. If someone else wrote it, all of it is `text`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parts<'a> {
    pub text: &'a str,
    pub why: Option<&'a str>,
    pub source: Option<&'a str>,
}

impl<'a> Parts<'a> {
    pub fn of(entry: &'a str) -> Self {
        let is_stamp = |stamp: &str| {
            let date = stamp.strip_suffix(BY_AGENT).unwrap_or(stamp);
            date.len() == 10 && date.bytes().all(|b| b.is_ascii_digit() || b == b'-')
        };
        let stamped = entry.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        let rest = stamped.filter(|(_, stamp)| is_stamp(stamp)).map_or(entry, |(rest, _)| rest);
        let split = |text: &'a str, label| match text.rsplit_once(label) {
            Some((rest, value)) => (rest, Some(value)),
            None => (text, None),
        };
        let (rest, source) = split(rest, SOURCE);
        let (text, why) = split(rest, WHY);
        Self { text, why, source }
    }
}

/// The entries on a topic that still hold.
pub fn current<'o, 'a>(outline: &'o Outline<'a>, topic: Topic) -> Vec<&'o Entry<'a>> {
    let holds = |entry: &&Entry<'_>| {
        entry.shape != Shape::Verbatim && !is_placeholder(&entry.text) && !is_struck(&entry.text)
    };
    outline.on(topic).filter(holds).collect()
}

/// Struck through from its start, with at most a remark after that.
pub fn is_struck(entry: &str) -> bool {
    let rest = entry.strip_prefix(STRIKE).and_then(|rest| rest.split_once(STRIKE));
    rest.is_some_and(|(_, after)| {
        let after = Words::new(after);
        after.list().is_empty() || after.starts("superseded|replaced|obsolete|reverted|done")
    })
}
