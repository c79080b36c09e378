//! Takes output as it comes, masks it, counts every line, and holds on to a bounded part.

use std::collections::VecDeque;

use derot_text::secrets::Stream;
use derot_text::text;

use super::census::{Census, Sighting};
use super::diff;
use super::pieces::{self, LONG_LINE};
use super::severity::Severity;
use super::shape::{Keys, Parsed};

/// Up to this many bytes, every line is held in memory. Beyond it only lines that may matter are,
/// and finally only new errors.
const HOLD_ALL: usize = 2 << 20;
const HOLD_NEW: usize = 4 << 20;
const HOLD_UNFAMILIAR: usize = 6 << 20;
const HOLD_REPEATS: usize = 10 << 20;
const HOLD_ODD: usize = 13 << 20;
const HOLD_ERRORS: usize = 16 << 20;
/// How many lines are held before an error and at the end, and how many after an error.
const BEFORE: usize = 40;
const AFTER: usize = 25;
/// How many are held on each side of a line with a rare value, or of a change in a diff.
const AROUND: usize = 6;
const REPEATS: u64 = 150;

/// A line, or a piece of a long one. Its text is masked.
#[derive(Debug, Clone)]
pub(super) struct Line {
    /// Pieces of one line share it.
    pub number: u64,
    /// Counts pieces, so that a gap can be told.
    pub index: u64,
    pub text: String,
    pub keys: Keys,
    pub severity: Severity,
    pub is_stderr: bool,
    /// The last byte of the piece as it came in, which `text` lacks if it is white space.
    end: u8,
}

#[derive(Default)]
pub struct Scan {
    pub(super) held: Vec<Line>,
    pub(super) census: Census,
    pub(super) lines: u64,
    pub(super) binary_bytes: u64,
    pub(super) errors: u64,
    recent: VecDeque<Line>,
    held_bytes: usize,
    hold_next: usize,
    pieces: u64,
    partial: String,
    in_long_line: bool,
    masking: Stream<Origin>,
    parsed: Parsed,
}

/// What is remembered of a piece while it waits to be masked.
struct Origin {
    number: u64,
    end: u8,
    is_stderr: bool,
    /// Its size, if much of it could not be decoded.
    garbled: Option<u64>,
}

impl Line {
    /// What stood between this piece and the next.
    pub fn ending(&self) -> &'static str {
        ending(self.end)
    }

    /// Also true of ruled lines and carets, which mean nothing on their own, and of the bare `E`
    /// with which pytest starts each line of a report.
    pub fn is_blank(&self) -> bool {
        !self.text.strip_prefix('E').unwrap_or(&self.text).contains(char::is_alphanumeric)
    }
}

impl Scan {
    pub fn feed(&mut self, mut text: &str, is_stderr: bool) {
        let mut partial = std::mem::take(&mut self.partial);
        while !text.is_empty() {
            let chunk = text::head(text, 64 << 10);
            text = &text[chunk.len()..];
            partial.push_str(chunk);
            let mut rest = &partial[..];
            while let Some(length) = self.next_length(rest) {
                self.take(&rest[..length], is_stderr);
                rest = &rest[length..];
            }
            partial.drain(..partial.len() - rest.len());
        }
        self.partial = partial;
    }

    pub(super) fn finish(&mut self) {
        if !self.partial.is_empty() || self.in_long_line {
            self.feed("\n", false);
        }
        self.take_masked(true);
        self.held.extend(self.recent.drain(..));
    }

    /// The length of the next line or piece, or `None` until more has arrived.
    fn next_length(&self, rest: &str) -> Option<usize> {
        let (bytes, window) = (rest.as_bytes(), text::head(rest, LONG_LINE));
        let Some(end) = memchr::memchr2(b'\n', b'\r', window.as_bytes()) else {
            return (rest.len() >= LONG_LINE).then(|| pieces::first(window));
        };
        if self.in_long_line {
            let piece = pieces::first(&rest[..end]);
            if piece < end {
                return Some(piece);
            }
        }
        // A terminal turns a program's CRLF into CR CR LF. That is still a plain line end, not an
        // overwrite.
        let returns = bytes[end..].iter().take(2).take_while(|byte| **byte == b'\r').count();
        Some(if *bytes.get(end + returns)? == b'\n' { end + returns + 1 } else { end + 1 })
    }

    fn take(&mut self, raw: &str, is_stderr: bool) {
        let (number, end) = (self.lines + 1, raw.bytes().last().unwrap_or(b'\n'));
        self.lines += u64::from(end == b'\n');
        self.in_long_line = !matches!(end, b'\n' | b'\r');
        let controls = raw.bytes().filter(|b| *b < 7 || (14..27).contains(b)).count();
        let invalid = if raw.is_ascii() { 0 } else { raw.matches('\u{fffd}').count() };
        // A byte that could not be decoded has become a character of three bytes.
        let size = raw.len() - 2 * invalid;
        let garbled = ((controls + invalid) * 4 > size).then_some(size as u64);
        if garbled.is_some() && controls > 0 {
            self.binary_bytes += size as u64;
            return;
        }
        let origin = Origin { number, end, is_stderr, garbled };
        self.masking.push(&text::plain(raw.trim_ascii_end()), ending(end), origin);
        self.take_masked(false);
    }

    fn take_masked(&mut self, is_end: bool) {
        let mut masking = std::mem::take(&mut self.masking);
        masking.drain(is_end, |text, origin| self.count(&text, &origin));
        self.masking = masking;
    }

    fn count(&mut self, text: &str, origin: &Origin) {
        let Origin { number, end, is_stderr, garbled } = *origin;
        let keys = self.parsed.read(text);
        let severity = self.census.severity(&keys, &self.parsed);
        // Drop text that ends in a carriage return: a terminal would overwrite it, as in a progress
        // bar.
        if end == b'\r' && severity < Severity::Doubt {
            return;
        } else if let Some(size) = garbled.filter(|_| severity < Severity::Warning) {
            self.binary_bytes += size;
            return;
        }
        let sighting = self.census.add(&keys, &self.parsed, severity);
        self.errors += u64::from(severity == Severity::Error);
        self.pieces += 1;

        // The oldest line's string is used again.
        let spare = (self.recent.len() >= BEFORE).then(|| self.recent.pop_front()).flatten();
        let mut own = spare.map(|line| line.text).unwrap_or_default();
        own.replace_range(.., text);
        let index = self.pieces;
        self.recent.push_back(Line { number, index, text: own, keys, severity, is_stderr, end });

        let wanted = self.lines_to_hold(text, severity, &sighting);
        let (before, after) = wanted.unwrap_or((1, 0));
        if wanted.is_some() || self.hold_next > 0 || self.held_bytes < HOLD_ALL {
            let skipped = self.recent.len().saturating_sub(before + 1);
            for line in self.recent.drain(..).skip(skipped) {
                self.held_bytes += line.text.capacity() + size_of::<Line>();
                self.held.push(line);
            }
        }
        // A long value after an error counts as one line, since any piece of it may be what differs.
        let is_counted = ending(end) == "\n" || self.held_bytes >= HOLD_NEW;
        self.hold_next = self.hold_next.saturating_sub(usize::from(is_counted)).max(after);
    }

    /// How many lines to hold before and after this one, if it is worth holding for its own sake.
    fn lines_to_hold(
        &self,
        text: &str,
        severity: Severity,
        sighting: &Sighting,
    ) -> Option<(usize, usize)> {
        let (earlier, is_under) = (sighting.earlier, |limit| self.held_bytes < limit);
        let is_trouble = match severity {
            Severity::Error if earlier == 0 => is_under(HOLD_ERRORS),
            Severity::Error => earlier < REPEATS && is_under(HOLD_REPEATS),
            Severity::Doubt => earlier < 2 && is_under(HOLD_REPEATS),
            _ => false,
        };
        if is_trouble {
            Some((BEFORE, AFTER))
        } else if sighting.is_odd && is_under(HOLD_ODD)
            || earlier < REPEATS && is_under(HOLD_UNFAMILIAR) && diff::sign(text).is_some()
        {
            Some((AROUND, AROUND))
        } else {
            let limit = if sighting.is_unfamiliar { HOLD_UNFAMILIAR } else { HOLD_NEW };
            (earlier < 2 && is_under(limit)).then_some((1, 0))
        }
    }
}

fn ending(last: u8) -> &'static str {
    match last {
        b'\n' | b'\r' => "\n",
        b' ' | b'\t' => " ",
        _ => "",
    }
}
