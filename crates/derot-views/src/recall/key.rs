//! A passage's number in the index, which also holds what ranking needs to know of it.
//!
//! The index lists the numbers that match a word far sooner than it can look each one up. With the
//! class and the size in the number, every match can be ranked.

use super::Passage;

const CLASS_BITS: u32 = 3;
const SIZE_BITS: u32 = 6;
/// Sizes are kept on a logarithmic scale, with so many steps to a doubling.
const STEPS: f32 = 3.0;

/// Messages are numbered in a range of their own, so that a message's neighbours in its session are
/// those in the numbers. In each range, a passage that was added later has a larger key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A call with its result, or saved output.
    Work,
    Failure,
    /// A reply, a plan or a summary.
    Reply,
    Prompt,
    Note,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::Work, Self::Failure, Self::Reply, Self::Prompt, Self::Note];

    pub fn of(passage: &Passage) -> Self {
        match passage.kind {
            "decision" | "note" | "superseded" => Self::Note,
            "prompt" => Self::Prompt,
            "reply" | "plan" | "summary" => Self::Reply,
            _ if passage.failed => Self::Failure,
            _ => Self::Work,
        }
    }

    /// Whether a person or the agent wrote it to be read.
    pub fn is_message(self) -> bool {
        !matches!(self, Self::Work | Self::Failure)
    }
}

impl Key {
    /// Every message's key is larger than this, and every other key smaller.
    pub const MESSAGES: Self = Self(1 << 60);

    /// A key so far after this one that what follows is no neighbour of it.
    pub fn apart(self) -> Self {
        Self(self.0 + (8 << (SIZE_BITS + CLASS_BITS)))
    }

    /// The key of a passage that is added after the one with this key.
    pub fn next(self, passage: &Passage) -> Self {
        let bytes = (passage.title.len() + passage.text.len()).max(1);
        let size = (((bytes as f32).log2() * STEPS).round() as i64).min((1 << SIZE_BITS) - 1);
        let serial = self.serial() + 1;
        Self((serial << SIZE_BITS | size) << CLASS_BITS | Class::of(passage) as i64)
    }

    pub fn serial(self) -> i64 {
        self.0 >> (SIZE_BITS + CLASS_BITS)
    }

    pub fn class(self) -> Class {
        let at = self.0 & ((1 << CLASS_BITS) - 1);
        Class::ALL.get(at as usize).copied().unwrap_or(Class::Work)
    }

    /// To within an eighth.
    pub fn bytes(self) -> f32 {
        (self.size() as f32 / STEPS).exp2()
    }

    /// Orders passages as `bytes` does.
    pub fn size(self) -> i64 {
        self.0 >> CLASS_BITS & ((1 << SIZE_BITS) - 1)
    }
}
