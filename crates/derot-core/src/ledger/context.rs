//! How large the context is, how it grew, and what fills it.

use serde::{Deserialize, Serialize};

use crate::bounded::Latest;
use crate::event::{Compaction, Place, Usage};
use crate::text;

/// Typical of code and tool output. Every figure made with it is shown as an estimate.
pub const BYTES_PER_TOKEN: f64 = 3.5;
const CURVE_POINTS: usize = 64;
const LARGEST: usize = 5;
/// An item below about 1,000 tokens is not worth naming.
const NOTABLE_BYTES: u64 = 3_500;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// The latest request; `None` before the first and after a compaction.
    pub latest: Option<(Usage, Place)>,
    /// The first prompt's size since the start or the last compaction.
    pub base: Option<u64>,
    pub peak: u64,
    /// The largest prompt since the model or its window last changed.
    pub model_peak: u64,
    /// Prompt sizes over the session, evenly thinned as it grows.
    pub curve: Vec<u64>,
    pub compactions: Latest<(Compaction, Place), 16>,
    /// How many responses came before the latest compaction.
    pub compacted_after: u64,
    thinned: u32,
    requests: u64,
    response: u64,
    /// The part of the first request that the log does not hold: system prompt and tools.
    fixed: Option<u64>,
    bytes: [u64; Source::ALL.len()],
    largest: Vec<Item>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Prompts,
    Replies,
    Edits,
    Reads,
    Commands,
    Searches,
    OtherTools,
    Injected,
    Summary,
    Derot,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub label: String,
    pub place: Place,
    bytes: u64,
}

impl Source {
    const ALL: [(Self, &str); 10] = [
        (Self::Prompts, "prompts"),
        (Self::Replies, "replies"),
        (Self::Edits, "edits"),
        (Self::Reads, "file reads"),
        (Self::Commands, "commands"),
        (Self::Searches, "searches"),
        (Self::OtherTools, "other tools"),
        (Self::Injected, "injected text"),
        (Self::Summary, "summary"),
        (Self::Derot, "derot"),
    ];
}

impl Context {
    pub fn tokens(&self) -> Option<u64> {
        self.latest.as_ref().map(|(usage, _)| usage.prompt)
    }

    /// Estimated tokens by kind, largest first. They add up to `tokens`, and are none without it.
    pub fn fill(&self) -> Vec<(&'static str, u64)> {
        let Some(tokens) = self.tokens() else { return Vec::new() };
        let mut parts: Vec<_> = Source::ALL
            .iter()
            .map(|(s, name)| (*name, self.estimate(self.bytes[*s as usize])))
            .collect();
        parts.push(("system and tools", self.fixed.unwrap_or(0).min(tokens)));
        let known = parts.iter().fold(0, |sum: u64, (_, size)| sum.saturating_add(*size));
        parts.push(("not in the log", tokens.saturating_sub(known)));
        parts.retain(|(_, size)| *size > 0);
        parts.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        parts
    }

    /// The largest single items now in the context, with their estimated tokens.
    pub fn largest(&self) -> impl Iterator<Item = (&Item, u64)> {
        self.largest.iter().map(|item| (item, self.estimate(item.bytes)))
    }

    pub(super) fn add(
        &mut self,
        source: Source,
        bytes: u64,
        place: &Place,
        label: impl FnOnce() -> String,
    ) {
        self.bytes[source as usize] = self.bytes[source as usize].saturating_add(bytes);
        let rank = self.largest.partition_point(|item| item.bytes >= bytes);
        if bytes >= NOTABLE_BYTES && rank < LARGEST {
            let label = text::excerpt(&label(), 100);
            self.largest.insert(rank, Item { label, place: place.clone(), bytes });
            self.largest.truncate(LARGEST);
        }
    }

    pub(super) fn shed(&mut self) {
        self.curve.clear();
        self.largest.clear();
        self.compactions.keep_last(1);
    }

    pub(super) fn reach(&mut self, prompt: u64) {
        self.peak = self.peak.max(prompt);
    }

    pub(super) fn measure(&mut self, usage: Usage, place: Place, response: u64) {
        self.reach(usage.prompt);
        self.base.get_or_insert(usage.prompt);
        self.model_peak = self.model_peak.max(usage.prompt);
        // A first request far above any system prompt holds history from elsewhere.
        let unlogged = usage.prompt.saturating_sub(self.logged() as u64);
        self.fixed.get_or_insert(if unlogged < 70_000 { unlogged } else { 0 });
        let same_request = response == self.response && self.tokens() == Some(usage.prompt);
        (self.latest, self.response) = (Some((usage, place)), response);
        if same_request {
            return;
        }
        // The last point always follows the latest request.
        if !self.requests.is_multiple_of(1 << self.thinned) {
            self.curve.pop();
        } else if self.curve.len() == CURVE_POINTS {
            self.curve = self.curve.chunks(2).map(|pair| pair[0].max(pair[1])).collect();
            self.thinned += 1;
        }
        self.curve.push(usage.prompt);
        self.requests += 1;
    }

    pub(super) fn guess(&mut self, place: Place, response: u64) {
        self.measure(Usage { prompt: self.logged().max(1.0) as u64, output: 0 }, place, response);
    }

    pub(super) fn compact(&mut self, mut compaction: Compaction, place: Place) {
        compaction.tokens_before = compaction.tokens_before.or(self.tokens());
        self.compactions.push((compaction, place));
        (self.latest, self.base, self.bytes) = (None, None, Default::default());
        self.largest.clear();
    }

    fn logged(&self) -> f64 {
        self.bytes.iter().map(|bytes| *bytes as f64).sum::<f64>() / BYTES_PER_TOKEN
    }

    /// Hosts cut and drop text after logging it, so estimates shrink to fit the measured size.
    fn estimate(&self, bytes: u64) -> u64 {
        let room = self.tokens().map(|tokens| tokens.saturating_sub(self.fixed.unwrap_or(0)));
        let scale = room.map_or(1.0, |room| (room as f64 / self.logged().max(1.0)).min(1.0));
        (bytes as f64 / BYTES_PER_TOKEN * scale) as u64
    }
}
