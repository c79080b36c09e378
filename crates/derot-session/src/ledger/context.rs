//! How large the context is, how it grew, and what fills it.
//!
//! A provider or gateway may stop reporting sizes in the middle of a session. The size is then the
//! last one reported plus an estimate for the text logged since, until the next report replaces it.

use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use crate::event::{Compaction, Place, Usage};

/// Typical of code and tool output. Every figure made with it is shown as an estimate.
pub const BYTES_PER_TOKEN: f64 = 3.5;
const CURVE_POINTS: usize = 64;
const LARGEST: usize = 5;
/// An item below about 1,000 tokens is not worth naming.
const NOTABLE_BYTES: u64 = 3_500;
/// One response without a size may be unfinished or interrupted. The last reported size stands for
/// it, unless the log has grown by this share of that size.
const NOTABLE_GROWTH: f64 = 0.05;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// The latest request with a reported size; `None` before the first and after a compaction.
    pub reported: Option<(Usage, Place)>,
    /// How many responses have begun since the last report or compaction.
    pub unreported: u64,
    /// The latest request, if its size had to be estimated.
    estimated: Option<(Usage, Place)>,
    /// The estimated tokens in the log when the latest request was made, and the reported one.
    logged_at_latest: u64,
    logged_at_reported: u64,
    /// The largest estimate that a compaction ended before any report could correct it.
    estimated_peak: u64,
    /// The first prompt's size since the start or the last compaction.
    pub base: Option<u64>,
    peak: u64,
    /// The largest prompt since the model or its window last changed.
    pub model_peak: u64,
    /// Prompt sizes over the session, evenly thinned as it grows.
    curve: Vec<u64>,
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

/// Shown as `151k`, or as `~151k` if it is an estimate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub tokens: u64,
    pub estimated: bool,
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.estimated { "~" } else { "" }, text::tokens(self.tokens))
    }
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
    /// The latest request, whether its size was reported or is an estimate.
    pub fn latest(&self) -> Option<&(Usage, Place)> {
        self.estimated.as_ref().or(self.reported.as_ref())
    }

    pub fn tokens(&self) -> Option<u64> {
        self.latest().map(|(usage, _)| usage.prompt)
    }

    /// Whether the reports have stopped, so that `tokens` is an estimate.
    pub fn is_estimated(&self) -> bool {
        self.estimated.is_some()
    }

    /// The largest prompt; `None` if no size is known.
    pub fn peak(&self) -> Option<Size> {
        let tokens = self.peak.max(self.estimated_peak).max(self.tokens().unwrap_or(0));
        (tokens > 0).then_some(Size { tokens, estimated: tokens > self.peak })
    }

    /// Prompt sizes over the session. The last one is the latest request's.
    pub fn curve(&self) -> Vec<u64> {
        let estimate = self.estimated.iter().map(|(usage, _)| usage.prompt);
        self.curve.iter().copied().take(CURVE_POINTS - estimate.len()).chain(estimate).collect()
    }

    /// Whether this size is too small to be real. Some gateways report a few tokens when they mean
    /// "unknown".
    pub fn is_placeholder(&self, usage: &Usage) -> bool {
        usage.prompt == 0 || usage.prompt < 100 && self.peak >= 10_000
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

    pub(super) fn trim(&mut self) {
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
        (self.estimated, self.unreported) = (None, 0);
        let same_request = response == self.response && self.tokens() == Some(usage.prompt);
        (self.reported, self.response) = (Some((usage, place)), response);
        self.logged_at_reported = self.logged_at_latest;
        if !same_request {
            self.plot(usage.prompt);
        }
    }

    /// A response has begun. Its size may be reported next, after its tool calls, or never.
    pub(super) fn await_size(&mut self, place: Place) {
        if let Some((usage, _)) = self.estimated.take() {
            self.plot(usage.prompt);
        }
        self.unreported += 1;
        self.logged_at_latest = self.logged() as u64;
        let growth = self.logged_at_latest.saturating_sub(self.logged_at_reported);
        let known = match &self.reported {
            _ if self.unreported > 1 => self.tokens().or(self.fixed),
            Some((usage, _)) if growth as f64 >= usage.prompt as f64 * NOTABLE_GROWTH => {
                Some(usage.prompt)
            }
            _ => None,
        };
        self.estimated =
            known.map(|known| (Usage { prompt: known.saturating_add(growth), output: 0 }, place));
    }

    fn plot(&mut self, prompt: u64) {
        // The last point always follows the latest request.
        if !self.requests.is_multiple_of(1 << self.thinned) {
            self.curve.pop();
        } else if self.curve.len() == CURVE_POINTS {
            self.curve = self.curve.chunks(2).map(|pair| pair[0].max(pair[1])).collect();
            self.thinned += 1;
        }
        self.curve.push(prompt);
        self.requests += 1;
    }

    pub(super) fn guess(&mut self, place: Place, response: u64) {
        self.measure(Usage { prompt: self.logged().max(1.0) as u64, output: 0 }, place, response);
    }

    pub(super) fn compact(&mut self, compaction: Compaction, place: Place) {
        self.compactions.push((compaction, place));
        if let Some((usage, _)) = self.estimated.take() {
            self.estimated_peak = self.estimated_peak.max(usage.prompt);
            self.plot(usage.prompt);
        }
        (self.reported, self.base, self.bytes) = (None, None, Default::default());
        (self.unreported, self.logged_at_latest, self.logged_at_reported) = (0, 0, 0);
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
