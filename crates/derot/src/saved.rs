//! Reads saved output back, a line at a time, so that its size does not matter.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::ops::RangeInclusive;

use derot_text::secrets::Stream;
use derot_text::text;
use regex::bytes::{Regex, RegexBuilder};

/// A longer line is read in pieces.
const PIECE: u64 = 1 << 20;
/// Of a longer line that matches, only the surroundings of the match are shown.
const LONG_MATCH: usize = 4_000;

#[derive(Default)]
pub struct Selection {
    pub lines: Option<RangeInclusive<u64>>,
    pub grep: Option<Regex>,
    /// Lines before and after each match.
    pub context: usize,
    pub raw: bool,
    /// Drops escape sequences too.
    pub plain: bool,
}

/// `12`, `10-20`, `10:20`, `10..20`, `10-` or `-20`.
pub fn range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) =
        ["..", "-", ":", ","].iter().find_map(|mark| text.split_once(mark)).unwrap_or((text, text));
    let number = |part: &str, open| {
        if part.trim().is_empty() { Some(open) } else { part.trim().parse().ok() }
    };
    let range = number(first, 1).zip(number(last, u64::MAX)).map(|(first, last)| first..=last);
    range
        .filter(|range| !range.is_empty())
        .ok_or_else(|| "expected lines such as 120-160".to_owned())
}

/// A regular expression, or the text itself: messages are full of brackets.
pub fn pattern(text: &str) -> Result<Regex, String> {
    let build = |pattern: &str| RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
    let literal = regex::escape(text);
    let either = build(text).and_then(|_| build(&format!("(?:{text})|{literal}")));
    either.or_else(|_| build(&literal)).map_err(|error| error.to_string())
}

impl Selection {
    /// Returns how many lines it wrote, and how many it read.
    pub fn copy(&self, from: impl BufRead, to: &mut impl Write) -> io::Result<(u64, u64)> {
        let mut source =
            Source { from, selection: self, masking: Stream::default(), ready: VecDeque::new() };
        let (mut number, mut written, mut ends_line, mut trailing) = (0, 0, true, 0);
        let mut before = VecDeque::new();
        while let Some(line) = source.next()? {
            number += u64::from(std::mem::replace(&mut ends_line, line.ends_with(b"\n")));
            match &self.lines {
                Some(lines) if number > *lines.end() => break,
                Some(lines) if number < *lines.start() => continue,
                _ => {}
            }
            let Some(grep) = &self.grep else {
                to.write_all(&line)?;
                written += 1;
                continue;
            };
            // Colour codes would get between the words of a pattern.
            let seen = if line.contains(&0x1b) {
                text::plain(&text::decode(&line)).into_owned().into_bytes()
            } else {
                line.clone()
            };
            let is_match = grep.is_match(&seen);
            if !is_match && self.context == 0 {
                continue;
            }
            let mut text = line;
            if text.len() > LONG_MATCH {
                let at = grep.find(&text).map_or(0, |found| found.start());
                let part = &text[at.saturating_sub(300)..text.len().min(at + 700)];
                text = format!("…{}…", text::decode(part).trim_matches(['\u{fffd}', '\n']))
                    .into_bytes();
            }
            text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
            before.push_back(
                [format!("{number}{}", if is_match { ':' } else { '-' }).into_bytes(), text]
                    .concat(),
            );
            if is_match || trailing > 0 {
                trailing = if is_match { self.context } else { trailing - 1 };
                written += before.len() as u64;
                before.drain(..).try_for_each(|line| to.write_all(&line))?;
            } else if before.len() > self.context {
                before.pop_front();
            }
        }
        Ok((written, number))
    }
}

/// The lines of an output, masked before anything selects among them or cuts them.
struct Source<'a, R> {
    from: R,
    selection: &'a Selection,
    /// Each line waits here with its original bytes.
    masking: Stream<Vec<u8>>,
    ready: VecDeque<Vec<u8>>,
}

impl<R: BufRead> Source<'_, R> {
    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.ready.is_empty() {
            let mut line = Vec::new();
            let is_end = self.from.by_ref().take(PIECE).read_until(b'\n', &mut line)? == 0;
            // A piece of a long line should not end within a word or a character.
            if !line.ends_with(b"\n") {
                let rest = self.from.fill_buf()?;
                let word = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(0);
                line.extend(&rest[..word]);
                self.from.consume(word);
            }
            if self.selection.raw {
                return Ok((!is_end).then_some(line));
            }
            if !is_end {
                let plain = text::plain(&text::decode(&line)).into_owned();
                self.masking.push(&plain, "", line);
            }
            // A line with no secret keeps every byte, its colours included.
            self.masking.drain(is_end, |masked, original| {
                self.ready.push_back(match masked {
                    Cow::Borrowed(_) if !self.selection.plain => original,
                    masked => masked.into_owned().into_bytes(),
                });
            });
            if is_end {
                break;
            }
        }
        Ok(self.ready.pop_front())
    }
}
