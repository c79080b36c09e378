//! The words, code spans, links and shell lines of a Markdown file, each with the words around it.

use std::ops::Range;

use derot_notes::Topic;
use derot_notes::entry::is_struck;
use derot_notes::lines::{line_start, next_line, span};
use derot_notes::outline::{Outline, Shape};
use derot_text::text;
use derot_text::words::{Words, among};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Words further away than this say little about a mention.
const REACH: usize = 240;

#[derive(Debug, Clone)]
pub struct Mention {
    pub text: String,
    pub span: Range<usize>,
    pub form: Form,
    pub topic: Option<Topic>,
    /// Its sentence up to it and after it, without other code spans.
    pub before: String,
    pub after: String,
    /// The headings above it, and the line that leads into its list or block.
    pub above: String,
    /// Whether its item or paragraph names a place outside the project.
    pub looks_outside: bool,
    /// The index of its section.
    pub section: usize,
    /// In another language, nothing tells whether its sentence is a plan or an example.
    pub in_english: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A word of prose with a slash, a dot or a digit in it.
    Word,
    Code,
    Link,
    /// A line of a fenced block of shell commands.
    Shell,
}

impl Mention {
    /// Whether its sentence has one of these phrases.
    pub fn is_near(&self, phrases: &str) -> bool {
        Words::new(&self.before).has(phrases) || Words::new(&self.after).has(phrases)
    }

    pub fn is_under(&self, phrases: &str) -> bool {
        Words::new(&self.above).has(phrases)
    }

    /// Whether one of the last `words` words before it is in the space-separated `list`.
    pub fn follows(&self, list: &str, words: usize) -> bool {
        let before = Words::new(&self.before);
        let nearest = before.list().into_iter().rev().filter(|word| !is_hex(word));
        nearest.take(words).any(|word| among(word, list))
    }
}

pub fn find(outline: &Outline<'_>) -> Vec<Mention> {
    let source = outline.text;
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut found = Vec::new();
    // Inside a code block: whether it holds shell commands that have not yet left the project's
    // root.
    let mut block: Option<bool> = None;
    let (mut links, mut scanned) = (0, 0);
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                block = Some(among(name.trim(), "sh bash zsh shell console"));
            }
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => block = Some(false),
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => block = None,
            Event::Start(Tag::Link { dest_url, .. }) => {
                links += 1;
                found.push((dest_url.into_string(), range, Form::Link));
            }
            Event::End(TagEnd::Link) => links -= 1,
            Event::Code(code) if links == 0 => found.push((code.into_string(), range, Form::Code)),
            Event::Text(_) if block.is_some() => {
                for line in source[range].lines().map(str::trim) {
                    if ["cd ", "git clone", "<<", "ssh ", "pushd "].iter().any(|s| line.contains(s))
                    {
                        block = Some(false);
                    }
                    if block == Some(true) && !line.is_empty() && !line.starts_with('#') {
                        let line = line.strip_prefix("$ ").unwrap_or(line);
                        found.push((line.to_owned(), span(source, line), Form::Shell));
                    }
                }
            }
            // The parser splits a word at `_` and `[`, so take words from the source instead.
            Event::Text(_) if links == 0 && range.end > scanned => {
                let rest = &source[range.end..];
                let tail = rest.find(|c: char| c.is_whitespace() || "`|".contains(c));
                let end = range.end + tail.unwrap_or(rest.len());
                for word in source[range.start.max(scanned)..end].split_whitespace() {
                    let word = word.trim_start_matches(['(', '"', '*', '\'', '“']);
                    let word = word.trim_end_matches(|c| ").,;:!?\"*'”".contains(c));
                    if word.contains(['/', '.']) || is_hex(word) {
                        found.push((word.to_owned(), span(source, word), Form::Word));
                    }
                }
                scanned = end;
            }
            _ => {}
        }
    }
    let above: Vec<String> = headings(outline);
    let in_english = super::language::is_english(source);
    found
        .into_iter()
        .filter_map(|(text, at, form)| with_context(outline, &above, text, at, form))
        .map(|mention| Mention { in_english, ..mention })
        .collect()
}

pub fn is_hex(word: &str) -> bool {
    (7..=40).contains(&word.len()) && word.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// For each section, its heading and those that it is under, the note's title apart.
fn headings(outline: &Outline<'_>) -> Vec<String> {
    let mut open: Vec<(usize, &str)> = Vec::new();
    let mut all = Vec::new();
    for (index, section) in outline.sections.iter().enumerate() {
        open.retain(|(level, _)| *level < section.level);
        open.extend((Some(index) != outline.title).then_some((section.level, &*section.title)));
        all.push(
            open.iter().map(|(_, title)| text::head(title, REACH)).collect::<Vec<_>>().join(" / "),
        );
    }
    all
}

/// Adds the words around a mention. `None` if it is in text that the note marks as superseded.
fn with_context(
    outline: &Outline<'_>,
    headings: &[String],
    text: String,
    span: Range<usize>,
    form: Form,
) -> Option<Mention> {
    let source = outline.text;
    let section =
        outline.sections.partition_point(|s| s.span.start <= span.start).checked_sub(1)?;
    let topic = outline.sections[section].topic;
    let entries = outline.within(section);
    let earlier = &entries[..entries.partition_point(|entry| entry.span.start <= span.start)];
    let entry = earlier.last().filter(|entry| entry.span.end >= span.end);
    if topic == Some(Topic::Superseded) || entry.is_some_and(|entry| is_struck(&entry.text)) {
        return None;
    }
    let window = source.floor_char_boundary(span.start.saturating_sub(REACH))
        ..source.floor_char_boundary(span.end + REACH);
    let near = &source[window.clone()];
    let (start, end) = (span.start - window.start, span.end - window.start);
    // A sentence may be wrapped over several lines.
    let is_break = |at: &usize| {
        let next = near[*at + 1..].trim_start_matches(' ');
        !next.starts_with(|c: char| c.is_alphabetic() || "`(".contains(c))
            || next.split(' ').next().is_some_and(|word| word.ends_with(':'))
    };
    let breaks = || near.match_indices('\n').map(|(at, _)| at).filter(is_break);
    let (from, to) = match form {
        Form::Shell => (line_start(near, start), next_line(near, end)),
        _ => (
            breaks().rfind(|at| *at < start).map_or(0, |at| at + 1),
            breaks().find(|at| *at >= end).unwrap_or(near.len()),
        ),
    };
    let before = prose(near[from..start].rsplit('`'), true).replace("e.g. ", "eg ");
    let after = prose(near[end..to].split('`'), false);
    let own = entry
        .map_or(near, |it| &source[it.span.start.max(window.start)..it.span.end.min(window.end)]);
    let lead = earlier.iter().rev().skip(1).take(30).find(|e| e.shape == Shape::Paragraph);
    let lead = lead.map(|e| e.text.trim_end_matches('*')).filter(|text| text.ends_with(':'));
    let parent = entry.and_then(|e| {
        e.source.lines().next().filter(|line| e.span.start + line.len() < span.start)
    });
    let above = [
        Some(headings[section].as_str()),
        lead.map(|l| text::tail(l, 100)),
        parent.map(|l| text::head(l, 100)),
    ];
    Some(Mention {
        before: before.rsplit(". ").next().unwrap_or_default().to_owned(),
        after: after.split(". ").next().unwrap_or_default().to_owned(),
        looks_outside: ["`/", "`~/", " ~/", " /tmp/"].iter().any(|start| own.contains(start)),
        above: above.into_iter().flatten().collect::<Vec<_>>().join(" / "),
        text,
        span,
        form,
        topic,
        section,
        in_english: true,
    })
}

/// `parts` lie between backticks, going away from a mention.
fn prose<'a>(parts: impl Iterator<Item = &'a str>, backwards: bool) -> String {
    let mut parts: Vec<&str> = parts.step_by(2).collect();
    if backwards {
        parts.reverse();
    }
    let text = parts.join(" ");
    let words = text.split_whitespace().filter(|word| !word.trim_matches('/').contains('/'));
    words.collect::<Vec<_>>().join(" ")
}
