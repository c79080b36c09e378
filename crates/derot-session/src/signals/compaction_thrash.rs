//! `compaction-thrash`: compaction after compaction, with no progress between.

use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind};
use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

const FEW_CALLS: u64 = 5;

pub static INFO: Info = Info {
    name: "compaction-thrash",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "compaction follows compaction, with no progress between",
    fires: "Three compactions have no edit or commit between them, and after each the agent \
        reads mostly what it had read before, or makes fewer than five calls.",
    quiet: &[
        "compactions with edits or commits between them",
        "research that reads something new each time",
        "compactions that you asked for",
    ],
    recovers: "The agent edits or commits.",
    grave: None,
    next: "More compaction will not help: run `derot handoff`, and give a fresh session a \
        narrower task.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CompactionThrash {
    /// The compactions since the last progress, and the step of the first.
    run: Latest<Evidence, 6>,
    began: u64,
    /// Fingerprints of the latest looks, each with the number of compactions before it.
    looks: Latest<(u64, u64), 120>,
    span: Span,
    found: Recent<1_000>,
}

/// What was done since the last compaction.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Span {
    calls: u64,
    looks: u64,
    again: u64,
}

impl Signal for CompactionThrash {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        let Kind::Compaction(compaction) = &event.kind else { return };
        let Span { calls, looks, again } = std::mem::take(&mut self.span);
        let is_stuck =
            calls < FEW_CALLS && compaction.auto != Some(false) || again >= 2 && again * 2 >= looks;
        if !is_stuck || self.run.is_empty() {
            (self.run, self.began) = (Latest::default(), ledger.counts.compactions);
            self.found.settle(|_| true);
        }
        let text = match again {
            0 => "a compaction".to_owned(),
            _ => format!("a compaction, after {again} of {looks} reads were repeats"),
        };
        self.run.push(Evidence::at(&event.place, text));
        if self.run.total() >= 3 {
            let message = format!("{} compactions with no edit between them", self.run.total());
            self.found.add(self.began, message, self.run.to_vec(), ledger);
        }
    }

    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::Edited(_) | Fact::Committed => {
                self.run.clear();
                self.found.settle(|_| true);
            }
            Fact::Finished(call) => {
                self.span.calls += 1;
                if call.class == Class::Look {
                    let now = ledger.counts.compactions;
                    let known = self.looks.take(|(look, _)| *look == call.fingerprint);
                    self.span.looks += 1;
                    self.span.again += u64::from(known.is_some_and(|(_, then)| then < now));
                    self.looks.push((call.fingerprint, now));
                }
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}
