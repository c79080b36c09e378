//! `shrinking-replies`: the agent's accounts of its work get shorter.

use derot_text::bounded::Latest;
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::Place;
use crate::ledger::{Fact, Ledger};

const TURNS: usize = 4;
const LEAST_CALLS: u64 = 3;
const LEAST_BYTES: usize = 300;
const BREVITY: &str =
    "brief*|concise*|terse*|shorter|short replies|short answers|less verbose|one line|tldr";

pub static INFO: Info = Info {
    name: "shrinking-replies",
    kind: SignalKind::Limit,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "the agent's reports have shrunk to a fraction of what they were",
    fires: "Of eight or more turns that made three calls or more, each of the last four ends on \
        a reply under a third of the usual, which is at least 300 bytes: the median of the first \
        four or, if greater, of the four before these.",
    quiet: &["turns with little work to report", "you have asked for short replies"],
    recovers: "A reply is longer again.",
    grave: None,
    next: "Check that the latest work was done whole; a fresh session may take more care.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ShrinkingReplies {
    /// The sizes of the first turns' last replies.
    first: Vec<usize>,
    later: Latest<(usize, Place), { 2 * TURNS }>,
    /// This turn's latest reply, if no call has followed it.
    reply: Option<(usize, Place)>,
    calls: u64,
    is_wanted: bool,
}

impl Signal for ShrinkingReplies {
    fn observe(&mut self, fact: &Fact, _: &Ledger) {
        match fact {
            Fact::Said(words, place) => self.reply = Some((words.trim().len(), place.clone())),
            Fact::Finished(_) => (self.reply, self.calls) = (None, self.calls + 1),
            Fact::UserSpoke(words) => {
                match self.reply.take().filter(|_| std::mem::take(&mut self.calls) >= LEAST_CALLS) {
                    Some((size, _)) if self.first.len() < TURNS => self.first.push(size),
                    Some(reply) => self.later.push(reply),
                    None => {}
                }
                self.is_wanted |=
                    !self.first.is_empty() && Words::new(text::head(words, 400)).has(BREVITY);
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let is_over = view.ledger.talk.is_waiting() && self.calls >= LEAST_CALLS;
        let all: Vec<_> = self.later.iter().chain(self.reply.iter().filter(|_| is_over)).collect();
        let Some(last) = all.last_chunk::<TURNS>().filter(|_| !self.is_wanted) else {
            return Vec::new();
        };
        let median = |mut sizes: Vec<usize>| {
            sizes.sort_unstable();
            sizes.get(1..3).map_or(0, |middle| middle.iter().sum::<usize>() / 2)
        };
        let sizes = self.first.iter().chain(all.iter().map(|(size, _)| size)).copied();
        let before = sizes.rev().skip(TURNS).take(TURNS).collect();
        let usual = median(self.first.clone()).max(median(before));
        let longest = last.iter().map(|(size, _)| *size).max().unwrap_or(0);
        if usual < LEAST_BYTES || longest * 3 >= usual {
            return Vec::new();
        }
        let evidence =
            last.map(|(size, place)| Evidence::at(place, format!("a reply of {size} bytes")));
        let message = format!(
            "its last {TURNS} reports had at most {longest} bytes, and earlier ones about {usual}"
        );
        vec![Finding::new(&INFO, true, message, evidence.into())]
    }
}
