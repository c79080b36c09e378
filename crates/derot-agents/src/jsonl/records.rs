//! Cuts a stream into JSON records: one a line, or pretty-printed over several.

use std::io::{self, Read};

use derot_text::text;

/// A longer record is skipped without being held in memory.
pub const MAX_RECORD: usize = 32 << 20;
const CHUNK: usize = 128 << 10;

pub struct Records<R> {
    source: R,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is read but not yet handed out.
    start: usize,
    end: usize,
    at_end: bool,
}

pub struct Record<'a> {
    /// Without surrounding space; `None` when it is over `MAX_RECORD`.
    pub text: Option<&'a [u8]>,
    /// How far it moves the position, in bytes and in line ends.
    pub bytes: u64,
    pub lines: u64,
    /// False when the stream ended before its line did.
    pub ended: bool,
}

impl<R: Read> Records<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: vec![0; CHUNK], start: 0, end: 0, at_end: false }
    }

    pub fn next(&mut self) -> io::Result<Option<Record<'_>>> {
        // Offsets are from `self.start`, which a refill moves.
        let (mut searched, mut line_start, mut lines, mut dropped) = (0, 0, 0, 0);
        let (length, ended) = loop {
            let pending = &self.buffer[self.start..self.end];
            if let Some(found) = memchr::memchr(b'\n', &pending[searched..]) {
                searched += found + 1;
                let line = &pending[line_start..searched];
                if lines > 0 && line.starts_with(b"{") {
                    // The pretty record before this one was never closed.
                    break (line_start, true);
                }
                let goes_on = match lines {
                    0 => dropped == 0 && trim(line) == b"{",
                    _ => !line.starts_with(b"}"),
                };
                lines += 1;
                line_start = searched;
                if !goes_on {
                    break (searched, true);
                }
            } else if self.at_end {
                break (pending.len(), false);
            } else {
                searched = pending.len();
                if searched > MAX_RECORD {
                    dropped += searched as u64;
                    (self.start, searched, line_start) = (self.end, 0, 0);
                }
                self.refill()?;
            }
        };
        let raw = &self.buffer[self.start..self.start + length];
        self.start += length;
        let bytes = dropped + length as u64;
        let text = (bytes <= MAX_RECORD as u64).then(|| trim(raw));
        Ok((bytes > 0).then_some(Record { text, bytes, lines, ended }))
    }

    fn refill(&mut self) -> io::Result<()> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < CHUNK / 2 {
            self.buffer.resize(self.end + CHUNK, 0);
        }
        let read = loop {
            match self.source.read(&mut self.buffer[self.end..]) {
                Err(e) if e.kind() == io::ErrorKind::Interrupted => {}
                other => break other?,
            }
        };
        self.end += read;
        self.at_end = read == 0;
        Ok(())
    }
}

fn trim(line: &[u8]) -> &[u8] {
    text::without_bom(line).trim_ascii()
}
