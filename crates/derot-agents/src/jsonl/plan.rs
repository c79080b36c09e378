//! Which part of a log one read takes, given how much its sink has time for.

use std::io;

use derot_session::event::Reach;

use crate::files::Content;

/// Enough for the latest request and the calls around it.
const TAIL: u64 = 256 << 10;

pub struct Plan {
    reach: Reach,
    size: u64,
}

impl Plan {
    /// A compressed log can only be read from its start, and is no longer written to.
    pub fn new(content: &Content, reach: Reach) -> io::Result<Self> {
        if reach != Reach::All
            && let Some(file) = content.plain()
        {
            return Ok(Self { reach, size: file.metadata()?.len() });
        }
        Ok(Self { reach: Reach::All, size: 0 })
    }

    /// Whether to continue from a saved offset.
    pub fn keeps(&self, offset: u64, jumped: bool, guessed: bool) -> bool {
        match self.reach {
            Reach::Latest(bytes) => self.size.saturating_sub(offset) <= bytes,
            _ => !(jumped || (guessed && self.may_reread())),
        }
    }

    /// Where to begin when there is no saved offset.
    pub fn start(&self) -> u64 {
        match self.reach {
            Reach::Latest(bytes) if self.size > bytes => self.size - TAIL.min(bytes),
            _ => 0,
        }
    }

    /// No record that starts here or later is read.
    pub fn stop(&self, start: u64) -> u64 {
        match self.reach {
            Reach::Next(bytes) => start.saturating_add(bytes),
            _ => u64::MAX,
        }
    }

    /// Whether there is time to read the log again from its start, all in this one call.
    pub fn may_reread(&self) -> bool {
        match self.reach {
            Reach::All => true,
            Reach::Next(bytes) => self.size <= bytes,
            Reach::Latest(_) => false,
        }
    }

    /// Whether a rewind can be handled. The rewound branch is remembered, so the second read may
    /// take several calls.
    pub fn may_rewind(&self) -> bool {
        self.start() == 0
    }
}
