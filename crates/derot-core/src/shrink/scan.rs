//! Takes output as it comes, counts every line by its shape, and holds on to a bounded part.

use std::collections::{HashMap, VecDeque};

use super::severity::{self, Severity};
use super::shape::{self, Keys};
use crate::secrets::Stream;
use crate::text;

/// A longer line is read in pieces, so that an error in the middle of it is still seen.
const LONG_LINE: usize = 1_200;
const PIECE: usize = 400;
/// Up to here every line is held. Then only what may matter is, and in the end only new errors.
const HOLD_ALL: usize = 2 << 20;
const HOLD_RARE: usize = 6 << 20;
const HOLD_REPEATS: usize = 10 << 20;
const HOLD_ERRORS: usize = 16 << 20;
const MAX_SHAPES: usize = 100_000;
/// How many lines are held before an error and at the end, and how many after an error.
const BEFORE: usize = 40;
const AFTER: usize = 25;
const REPEATS: u64 = 150;

#[derive(Debug, Clone)]
pub(super) struct Line {
    /// Pieces of one line share it.
    pub number: u64,
    /// Counts pieces, so that a gap can be told.
    pub index: u64,
    /// Plain and masked.
    pub text: String,
    pub keys: Keys,
    pub severity: Severity,
    pub is_stderr: bool,
}

#[derive(Default)]
pub struct Scan {
    pub(super) held: Vec<Line>,
    pub(super) shapes: HashMap<u64, (u64, Severity)>,
    pub(super) families: HashMap<u64, u64>,
    pub(super) lines: u64,
    pub(super) bytes: u64,
    pub(super) binary_bytes: u64,
    pub(super) errors: u64,
    recent: VecDeque<Line>,
    held_bytes: usize,
    hold_next: usize,
    pieces: u64,
    partial: Vec<u8>,
    in_long_line: bool,
    /// Lines wait here to be masked, each with its number, its last byte and whether it is stderr's.
    masking: Stream<(u64, Option<u8>, bool)>,
    shape: String,
}

impl Scan {
    pub fn feed(&mut self, bytes: &[u8], is_stderr: bool) {
        self.bytes += bytes.len() as u64;
        let mut partial = std::mem::take(&mut self.partial);
        for chunk in bytes.chunks(64 << 10) {
            partial.extend(chunk);
            let mut rest = &partial[..];
            loop {
                let limit = if self.in_long_line { PIECE } else { LONG_LINE };
                let length = match memchr::memchr2(b'\n', b'\r', &rest[..rest.len().min(limit)]) {
                    Some(end) if rest[end] == b'\n' => end + 1,
                    Some(end) if end + 1 < rest.len() => {
                        end + 1 + usize::from(rest[end + 1] == b'\n')
                    }
                    None if rest.len() >= limit => piece_end(rest),
                    _ => break,
                };
                self.take(&rest[..length], is_stderr);
                rest = &rest[length..];
            }
            partial.drain(..partial.len() - rest.len());
        }
        self.partial = partial;
    }

    pub(super) fn finish(&mut self) {
        let mut partial = std::mem::take(&mut self.partial);
        if !partial.is_empty() || self.in_long_line {
            partial.push(b'\n');
            self.take(&partial, false);
        }
        self.take_masked(true);
        self.held.extend(self.recent.drain(..));
    }

    fn take(&mut self, raw: &[u8], is_stderr: bool) {
        let (number, end) = (self.lines + 1, raw.last().copied());
        self.lines += u64::from(end == Some(b'\n'));
        self.in_long_line = !matches!(end, Some(b'\n' | b'\r'));
        let is_odd = |b: &&u8| **b < 7 || (14..27).contains(*b);
        let lossy = String::from_utf8_lossy(raw.trim_ascii_end());
        let invalid = if lossy.len() > raw.len() { lossy.matches('\u{fffd}').count() } else { 0 };
        if (raw.iter().filter(is_odd).count() + invalid) * 4 > raw.len() {
            self.binary_bytes += raw.len() as u64;
            return;
        }
        let ending = match end {
            Some(b'\n' | b'\r') => "\n",
            Some(b' ' | b'\t') => " ",
            _ => "",
        };
        self.masking.push(&text::plain(&lossy), ending, (number, end, is_stderr));
        self.take_masked(false);
    }

    fn take_masked(&mut self, is_end: bool) {
        let mut masking = std::mem::take(&mut self.masking);
        masking.drain(is_end, |text, (number, end, is_stderr)| {
            self.count(&text, number, end, is_stderr)
        });
        self.masking = masking;
    }

    fn count(&mut self, text: &str, number: u64, end: Option<u8>, is_stderr: bool) {
        let keys = shape::read(text, &mut self.shape);
        let (has_room, known) =
            (self.shapes.len() < MAX_SHAPES, self.shapes.get(&keys.shape).copied());
        let (count, severity) = known.unwrap_or_else(|| (0, severity::of(&self.shape)));
        // What a carriage return ends is painted over, as a progress bar is.
        if end == Some(b'\r') && severity != Severity::Error {
            return;
        }
        if known.is_some() || has_room {
            self.shapes.insert(keys.shape, (count + 1, severity));
        }
        let family = match self.families.len() < MAX_SHAPES {
            true => Some(self.families.entry(keys.family).or_default()),
            false => self.families.get_mut(&keys.family),
        };
        let family = family.map_or(0, |count| std::mem::replace(count, *count + 1));
        self.errors += u64::from(severity == Severity::Error);
        self.pieces += 1;

        let opens = match severity {
            Severity::Error if count == 0 => self.held_bytes < HOLD_ERRORS,
            Severity::Error => count < REPEATS && self.held_bytes < HOLD_REPEATS,
            Severity::Doubt => count < 2 && self.held_bytes < HOLD_REPEATS,
            _ => false,
        };
        let is_rare = count < 2 && family < 20 && self.held_bytes < HOLD_RARE;
        // The oldest line's string is used again.
        let spare = (self.recent.len() >= BEFORE).then(|| self.recent.pop_front()).flatten();
        let mut own = spare.map(|line| line.text).unwrap_or_default();
        own.replace_range(.., text);
        self.recent.push_back(Line {
            number,
            index: self.pieces,
            text: own,
            keys,
            severity,
            is_stderr,
        });
        if opens || is_rare || self.hold_next > 0 || self.held_bytes < HOLD_ALL {
            let kept = if opens { 0 } else { self.recent.len().saturating_sub(2) };
            for line in self.recent.drain(..).skip(kept) {
                self.held_bytes += line.text.capacity() + size_of::<Line>();
                self.held.push(line);
            }
        }
        self.hold_next = if opens { AFTER } else { self.hold_next.saturating_sub(1) };
    }
}

/// After a separator where there is one, so as not to cut a word or a secret in two.
fn piece_end(bytes: &[u8]) -> usize {
    let piece = &bytes[..PIECE];
    let separator = [&b",;"[..], b" "].into_iter().find_map(|set| {
        piece.iter().rposition(|b| set.contains(b)).filter(|at| *at > PIECE / 3).map(|at| at + 1)
    });
    separator
        .or_else(|| piece.iter().rposition(|b| b & 0xc0 != 0x80).filter(|at| *at > 0))
        .unwrap_or(PIECE)
}
