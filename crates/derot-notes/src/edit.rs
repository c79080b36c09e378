//! Adds, replaces and removes one entry of a note, and keeps every other byte.
//!
//! Each edit is read back before it is returned, so no text can change another entry, open a
//! section or become one of the user's rules.

use crate::progress;
use pulldown_cmark::{Event, Parser, Tag};

use crate::lines::{UnsafeEdit, after_item, line_end, line_start, marker, next_line, with_lines};
use crate::outline::{Entry, Outline, Shape};
use crate::{Topic, constraints, items_on};

/// A state note's sections, in the order in which missing ones are made.
const ORDER: [(Topic, &str); 10] = [
    (Topic::Goal, "Objective"),
    (Topic::Rules, "Constraints"),
    (Topic::Decisions, "Decisions"),
    (Topic::InProgress, "Current Status"),
    (Topic::NextSteps, "Next Steps"),
    (Topic::Failed, "Tried and Failed"),
    (Topic::Questions, "Open Questions"),
    (Topic::Hypothesis, "Hypothesis"),
    (Topic::Findings, "Findings"),
    (Topic::Superseded, "Superseded"),
];

/// The section of a state note where entries on `topic` go.
pub fn section_for(outline: &Outline<'_>, topic: Topic) -> Option<usize> {
    let sections = outline.sections.iter().enumerate();
    let own = sections.filter(|(_, section)| {
        section.topic == Some(topic) && Topic::of(&section.title) == Some(topic)
    });
    own.min_by_key(|(_, section)| (section.level, section.title.split_whitespace().count()))
        .map(|(index, _)| index)
}

/// The state note with `line` as the last entry on `topic`.
pub fn add_on(note: &str, topic: Topic, line: &str) -> Result<String, UnsafeEdit> {
    let outline = Outline::new(note);
    if let Some(section) = section_for(&outline, topic) {
        return add_to(&outline, section, line);
    }
    let (eol, level) = (line_end(note), outline.level());
    let mut from_here = ORDER.iter().skip_while(|(other, _)| *other != topic);
    let heading = from_here.next().ok_or(UnsafeEdit)?.1;
    let later: Vec<Topic> = from_here.map(|(topic, _)| *topic).collect();
    let follower = outline.sections.iter().find(|section| {
        section.level == level && section.topic.is_some_and(|topic| later.contains(&topic))
    });
    let at = follower.map_or(note.len(), |section| line_start(note, section.span.start));
    let before = &note[..at];
    let gap = match before {
        "" if follower.is_none() => format!("# State{eol}{eol}"),
        _ if before.is_empty() || before.ends_with(&eol.repeat(2)) => String::new(),
        _ => eol.to_owned(),
    };
    let (hashes, item) = ("#".repeat(level), escaped(line));
    let after = if follower.is_some() { eol } else { "" };
    let new = with_lines(note, at, &format!("{gap}{hashes} {heading}{eol}{eol}- {item}{after}"));
    checked(&outline, new, None, &[line])
}

/// The progress note with `lines` in the entry under `heading`, which is made unless it is the
/// latest one of its track.
pub fn add_progress(
    note: &str,
    track: Option<&str>,
    heading: &str,
    lines: &[&str],
) -> Result<String, UnsafeEdit> {
    let outline = Outline::new(note);
    let last = match track {
        Some(track) => progress::of_track(&outline.sections, track).last(),
        None => outline.sections.last().filter(|section| section.level == 2),
    };
    let open = last.filter(|section| section.title == heading);
    if let Some(index) = outline.sections.iter().position(|section| Some(section) == open) {
        let add = |note: String, line: &&str| {
            let outline = Outline::new(&note);
            match outline.within(index).iter().any(|entry| entry.text == *line) {
                true => Ok(note.clone()),
                false => add_to(&outline, index, line),
            }
        };
        return lines.iter().try_fold(note.to_owned(), add);
    }
    let hashes = if track.is_some() { "###" } else { "##" };
    let items: String = lines.iter().map(|line| format!("- {}\n", escaped(line))).collect();
    let entry = format!("{hashes} {heading}\n\n{items}");
    checked(&outline, progress::with_new_entry(Some(note), track, &entry), None, lines)
}

pub fn add_to(outline: &Outline<'_>, section: usize, line: &str) -> Result<String, UnsafeEdit> {
    let (note, eol) = (outline.text, line_end(outline.text));
    let entries = outline.within(section);
    let (at, lead, gaps) = match entries.iter().rfind(|entry| entry.shape == Shape::Item) {
        Some(last) => {
            let (at, lead) = after_item(note, last.source);
            (at, lead, [("", ""), (eol, eol)])
        }
        None => {
            (outline.sections[section].after_items(note), "- ".to_owned(), [(eol, ""), (eol, eol)])
        }
    };
    let attempt = |(before, after): (&str, &str)| {
        let new = with_lines(note, at, &format!("{before}{lead}{}{after}", escaped(line)));
        checked(outline, new, None, &[line]).ok()
    };
    gaps.into_iter().find_map(attempt).ok_or(UnsafeEdit)
}

/// `entry` is an item or a paragraph, and stays one.
pub fn replace(outline: &Outline<'_>, entry: &Entry<'_>, line: &str) -> Result<String, UnsafeEdit> {
    let own = if entry.shape == Shape::Item { marker(entry.source) } else { "" };
    let attempt = |bullet: &str| {
        let mut new = outline.text.to_owned();
        new.replace_range(entry.span.clone(), format!("{bullet} {}", escaped(line)).trim_start());
        checked(outline, new, Some(entry), &[line]).ok()
    };
    [own, "-"].into_iter().find_map(attempt).ok_or(UnsafeEdit)
}

pub fn remove(outline: &Outline<'_>, entry: &Entry<'_>) -> Result<String, UnsafeEdit> {
    let note = outline.text;
    let lines = line_start(note, entry.span.start)..next_line(note, entry.span.end);
    // Without a blank line in its place, the entry's neighbours may run together.
    let attempt = |filler: &str| {
        let new = [&note[..lines.start], filler, &note[lines.end..]].concat();
        checked(outline, new, Some(entry), &[]).ok()
    };
    ["", line_end(note)].into_iter().find_map(attempt).ok_or(UnsafeEdit)
}

/// Text that would open a heading, a fence or another block gets a backslash.
fn escaped(line: &str) -> String {
    let is_prose = matches!(Parser::new(line).next(), Some(Event::Start(Tag::Paragraph)));
    let opens = line.starts_with(|c: char| c.is_ascii_punctuation());
    let lead = if opens && (!is_prose || line.starts_with(['\\', '|'])) { "\\" } else { "" };
    format!("{lead}{line}")
}

/// Returns `new` only if it differs from `old` by exactly these entries.
fn checked(
    old: &Outline<'_>,
    new: String,
    removed: Option<&Entry<'_>>,
    added: &[&str],
) -> Result<String, UnsafeEdit> {
    let kept = old.entries.iter().filter(|entry| Some(*entry) != removed);
    let mut wanted: Vec<&str> = kept.map(|entry| entry.text.as_str()).collect();
    wanted.extend(added);
    let mut found: Vec<String> = Outline::new(&new).entries.into_iter().map(|e| e.text).collect();
    wanted.sort_unstable();
    found.sort_unstable();
    let same_rules = constraints::read(old.text) == constraints::read(&new)
        && items_on(old.text, Topic::Rules) == items_on(&new, Topic::Rules);
    if found == wanted && same_rules { Ok(new) } else { Err(UnsafeEdit) }
}
