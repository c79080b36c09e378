//! Lines and bullets of a note, for edits that keep every other byte.

use std::ops::Range;

use derot_text::words::among;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Where the list item after `last` goes, and its indent and bullet.
pub fn after_item(note: &str, last: &str) -> (usize, String) {
    let (at, marker) = (span(note, last), marker(last));
    let (digits, sign) = marker.split_at(marker.floor_char_boundary(marker.len() - 1));
    let number = digits.parse::<u32>().map(|n| (n + 1).to_string()).unwrap_or_default();
    let indent = &note[line_start(note, at.start)..at.start];
    (next_line(note, at.end), format!("{indent}{number}{sign} "))
}

/// Splits a block at bullets that Markdown does not recognise, such as those pasted from a word
/// processor.
pub fn bulleted(block: &str) -> Vec<&str> {
    let is_fence = block.starts_with("```") || block.starts_with("~~~");
    let starts = block.match_indices(LINE_ENDS).map(|(at, _)| at + 1);
    let starts = starts.filter(|at| !is_fence && !marker(&block[*at..]).is_empty());
    let cuts: Vec<usize> = [0].into_iter().chain(starts).chain([block.len()]).collect();
    cuts.windows(2).map(|cut| block[cut[0]..cut[1]].trim_end()).collect()
}

/// `-` or `12.` at the start of a list item; else nothing.
pub fn marker(item: &str) -> &str {
    let word = item.split(char::is_whitespace).next().unwrap_or_default();
    let is_number = |n: &str| (1..10).contains(&n.len()) && n.bytes().all(|b| b.is_ascii_digit());
    let is_marker =
        among(word, "- * + • –") || word.strip_suffix(['.', ')']).is_some_and(is_number);
    if is_marker { word } else { "" }
}

/// Joins the lines into one. Spaces within a line are kept, because they may matter in a command.
pub fn joined(text: &str) -> String {
    let lines = text.split(LINE_ENDS).map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}

/// The byte range of `part`, which must be a slice of `note`.
pub fn span(note: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - note.as_ptr().addr();
    start..start + part.len()
}

pub fn line_end(note: &str) -> &'static str {
    match note.rfind(LINE_ENDS).map(|at| &note[..=at]) {
        Some(lines) if lines.ends_with("\r\n") => "\r\n",
        Some(lines) if lines.ends_with('\r') => "\r",
        _ => "\n",
    }
}

pub fn is_open_ended(note: &str) -> bool {
    !note.is_empty() && !note.ends_with(LINE_ENDS)
}

/// The note with `lines` put in at `at`. If it has no newline at its end, it gets none.
pub fn with_lines(note: &str, at: usize, lines: &str) -> String {
    let eol = line_end(note);
    match at == note.len() && is_open_ended(note) {
        true => format!("{note}{eol}{lines}"),
        false => format!("{}{lines}{eol}{}", &note[..at], &note[at..]),
    }
}

pub fn line_start(note: &str, at: usize) -> usize {
    note[..at].rfind(LINE_ENDS).map_or(0, |end| end + 1)
}

pub fn next_line(note: &str, at: usize) -> usize {
    let end = note[at..].find(LINE_ENDS).map(|end| at + end);
    end.map_or(note.len(), |end| end + if note[end..].starts_with("\r\n") { 2 } else { 1 })
}

/// The edit would not read back as intended, as after a code fence that is never closed.
#[derive(Debug, PartialEq, Eq)]
pub struct UnsafeEdit;
