//! The passages of notes and of saved output.

use std::borrow::Cow;
use std::collections::HashSet;

use derot_notes::Topic;
use derot_notes::entry::is_struck;
use derot_notes::outline::Outline;
use derot_notes::superseded::Superseded;
use derot_session::event::Place;
use derot_text::secrets::Stream;
use derot_text::text;
use derot_text::time::Millis;

use super::Passage;

const PIECE: usize = 8_000;
/// Past this much, only lines that differ from earlier ones in more than their digits are kept.
const WHOLE: usize = 4 << 20;
const MOST_SHAPES: usize = 100_000;

/// One passage for each entry.
pub fn note(text: &str, superseded: &Superseded, time: Option<Millis>) -> Vec<Passage> {
    let outline = Outline::new(text);
    let passages = outline.entries.iter().map(|entry| {
        let kind = match entry.topic {
            _ if is_struck(&entry.text) || superseded.holds(&entry.text) => "superseded",
            Some(Topic::Decisions) => "decision",
            _ => "note",
        };
        let line = text[..entry.span.start].matches('\n').count() as u64 + 1;
        // Leave out a standard heading such as Decisions: the passage's kind already says that.
        let heading = Some(&*outline.sections[entry.section].title)
            .filter(|title| Topic::of(title).is_none() && outline.title != Some(entry.section));
        let place = Place { line: Some(line), time, file: None };
        Passage::new(kind, place, heading.unwrap_or_default(), &entry.text)
    });
    passages.filter(|passage| !passage.text.is_empty()).collect()
}

/// Runs of consecutive lines, so that a place in a passage is a line of the output.
pub fn output(lines: impl Iterator<Item = String>, time: Option<Millis>) -> Vec<Passage> {
    let (mut passages, mut shapes) = (Vec::new(), HashSet::new());
    let (mut piece, mut first, mut size) = (String::new(), 1, 0);
    let mut close = |piece: &mut String, first| {
        let place = Place { line: Some(first), time, file: None };
        passages.extend(
            (!piece.is_empty()).then(|| Passage::new("output", place, "", &std::mem::take(piece))),
        );
    };
    let mut take = |line: Cow<'_, str>, number: u64| {
        size += line.len();
        let shape =
            derot_text::hash::of(line.bytes().filter(|b| !b.is_ascii_digit()).collect::<Vec<_>>());
        let is_new = shapes.len() < MOST_SHAPES && shapes.insert(shape);
        let is_kept = is_new || size <= WHOLE;
        if is_kept {
            piece.extend([line.trim_end(), "\n"]);
        }
        if !is_kept || piece.len() >= PIECE {
            close(&mut piece, first);
            first = number + 1;
        }
    };
    // Masking comes first, since a passage may end between a secret's name and its value.
    let mut masking = Stream::default();
    for (line, number) in lines.zip(1..) {
        masking.push(text::plain(&line).trim_end(), "\n", number);
        masking.drain(false, &mut take);
    }
    masking.drain(true, &mut take);
    close(&mut piece, first);
    passages
}
