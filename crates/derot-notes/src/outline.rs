//! A note as a flat list of entries, each with its place in the text and its topic.
//!
//! Line ends, bullets, and the case and depth of headings make no difference to it.

use std::ops::Range;

use derot_text::words::Words;

use crate::lines::{bulleted, joined, marker, span};
use crate::{Section, Topic, sections};

pub struct Outline<'a> {
    pub text: &'a str,
    pub sections: Vec<Section<'a>>,
    pub entries: Vec<Entry<'a>>,
    /// The index of the section whose heading names the whole note.
    pub title: Option<usize>,
}

/// A list item with all that is nested in it, a table's row, a paragraph or a code block.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry<'a> {
    /// As written, with its bullet.
    pub source: &'a str,
    /// On one line, with no bullet.
    pub text: String,
    pub span: Range<usize>,
    pub shape: Shape,
    pub section: usize,
    pub topic: Option<Topic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Item,
    Row,
    Paragraph,
    /// Code or front matter.
    Verbatim,
}

/// The note with each unwanted line left blank. An unwanted heading gives way to a plain one on the
/// same topic, so that the lines under it keep their meaning.
pub fn keep_lines(note: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let (headings, mut at, mut kept) = (sections(note), 0, String::new());
    let mut headings = headings.iter().filter(|section| section.level > 0).peekable();
    for line in note.split_inclusive('\n') {
        at += line.len();
        match headings.next_if(|section| section.span.start < at) {
            _ if line.trim().is_empty() || is_wanted(line) => kept += line,
            Some(section) => {
                let title = section.topic.map_or("Notes", Topic::heading);
                kept += &format!("{} {title}\n", "#".repeat(section.level));
            }
            None => kept.push('\n'),
        }
    }
    kept
}

impl Entry<'_> {
    /// Whether it only introduces what follows, as in "To release:".
    pub fn is_lead(&self) -> bool {
        self.text.trim_end_matches('*').ends_with(':')
    }
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut sections = sections(text);
        let title = title(&sections);
        let mut above: Vec<(usize, Option<Topic>)> = Vec::new();
        for (index, section) in sections.iter_mut().enumerate().skip(1) {
            above.retain(|(level, _)| *level < section.level);
            let inherited = above.last().and_then(|(_, topic)| *topic);
            section.topic = match inherited {
                Some(Topic::Superseded) => inherited,
                _ => Topic::of(&section.title).or(inherited).filter(|_| Some(index) != title),
            };
            above.push((section.level, section.topic));
        }
        let mut entries = Vec::new();
        for (index, section) in sections.iter().enumerate() {
            for (source, shape) in section.items.iter().flat_map(|block| parts(block)) {
                let (text, span) = (bare(source, shape), span(text, source));
                let topic = section.topic;
                entries.push(Entry { source, text, span, shape, section: index, topic });
            }
        }
        Self { text, sections, entries, title }
    }

    pub fn on(&self, topic: Topic) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.topic == Some(topic))
    }

    pub fn within(&self, section: usize) -> &[Entry<'a>] {
        let start = self.entries.partition_point(|entry| entry.section < section);
        &self.entries[start..self.entries.partition_point(|entry| entry.section <= section)]
    }

    /// The items and paragraphs.
    pub fn prose(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| matches!(entry.shape, Shape::Item | Shape::Paragraph))
    }

    /// The sections that are nested in this one.
    pub fn below(&self, section: usize) -> impl Iterator<Item = &Section<'a>> {
        let level = self.sections[section].level;
        self.sections[section + 1..].iter().take_while(move |other| other.level > level)
    }

    /// The level of the note's main headings.
    pub fn level(&self) -> usize {
        let main = self.sections.iter().skip(1 + usize::from(self.title.is_some()));
        let below_title = self.title.map_or(2, |title| (self.sections[title].level + 1).min(6));
        main.map(|section| section.level).min().unwrap_or(below_title)
    }
}

/// The index of the note's title: a first heading that outranks all others, unless it plainly names
/// a topic.
fn title(sections: &[Section<'_>]) -> Option<usize> {
    let (first, rest) = sections.get(1..)?.split_first()?;
    let words = Words::new(&first.title);
    let is_topic = match Topic::of(&first.title) {
        None => false,
        Some(Topic::InProgress) => words.starts("current|in progress"),
        Some(_) => {
            (words.list().len() <= 2 || words.starts("what|how"))
                && !words.has("handoff|hand off|notes")
        }
    };
    (!is_topic && rest.iter().all(|section| section.level > first.level)).then_some(1)
}

fn parts(block: &str) -> Vec<(&str, Shape)> {
    if ["```", "~~~", "---"].iter().any(|fence| block.starts_with(fence)) {
        return vec![(block, Shape::Verbatim)];
    }
    if block.starts_with('|') && block.lines().count() > 1 {
        return block.lines().skip(2).map(|row| (row.trim(), Shape::Row)).collect();
    }
    let shape = |part: &str| if marker(part).is_empty() { Shape::Paragraph } else { Shape::Item };
    bulleted(block).into_iter().map(|part| (part, shape(part))).collect()
}

fn bare(source: &str, shape: Shape) -> String {
    let text = match shape {
        Shape::Item => joined(&source[marker(source).len()..]),
        Shape::Row => source.trim_matches(['|', ' ']).to_owned(),
        Shape::Paragraph | Shape::Verbatim => joined(source),
    };
    let escaped = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_punctuation());
    text.strip_prefix('\\').filter(escaped).map(str::to_owned).unwrap_or(text)
}
