//! `mixed-phases`: building begins in a context full of research.

use derot_text::text::tokens;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

const LEAST_LOOKS: u64 = 25;
const LEAST_TOKENS: u64 = 50_000;

pub static INFO: Info = Info {
    name: "mixed-phases",
    kind: SignalKind::Limit,
    points_to: Rot::Confusion,
    preview: true,
    speaks: false,
    summary: "the agent has begun to build in a context full of its research",
    fires: "The first edit to source comes after 25 calls or more that only looked, and they \
        have added 50k tokens or more to the context.",
    quiet: &["reading between edits", "research that has been compacted away"],
    recovers: "Fifteen calls go by, or the context is compacted.",
    grave: None,
    next: "This is a good time to start fresh: save the plan with `derot note`, then run `derot \
        handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MixedPhases {
    /// The first look since the last edit, with the context's size then.
    began: Option<(Evidence, u64)>,
    looks: u64,
    found: Recent<15>,
}

impl Signal for MixedPhases {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let now = ledger.context.tokens();
        match fact {
            Fact::Finished(call) if call.class == Class::Look => {
                self.looks += 1;
                if self.began.is_none() {
                    self.began =
                        now.map(|size| (Evidence::new(&call.mark, "the reading begins"), size));
                }
            }
            Fact::Compacted => {
                (self.began, self.looks) = (None, 0);
                self.found.settle(|_| true);
            }
            Fact::Edited(edit) if edit.invalidates() => {
                let looks = std::mem::take(&mut self.looks);
                let Some(((first, then), now)) = self.began.take().zip(now) else { return };
                if looks >= LEAST_LOOKS && now >= then.saturating_add(LEAST_TOKENS) {
                    let message = format!(
                        "began to edit after {looks} reads and searches, which took {}",
                        tokens(now - then)
                    );
                    let evidence =
                        vec![first, Evidence::new(&edit.mark, format!("edited {}", edit.path))];
                    self.found.add(ledger.calls.finished, message, evidence, ledger);
                }
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}
