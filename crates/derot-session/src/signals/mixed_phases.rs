//! `mixed-phases`: building begins in a context full of research.

use derot_text::text::tokens;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

const LEAST_LOOKS: u64 = 25;
const LEAST_TOKENS: u64 = 50_000;
/// Research writes a plan or a report. More edits to documents than this are the work itself.
const MOST_NOTES: u64 = 3;

pub static INFO: Info = Info {
    name: "mixed-phases",
    kind: SignalKind::Limit,
    points_to: Rot::Confusion,
    preview: true,
    speaks: false,
    summary: "the agent has begun to build in a context full of its research",
    fires: "25 calls or more have only looked, and have added 50k tokens or more to the context. \
        You then give the word or accept a plan, and the first edit to source follows.",
    quiet: &[
        "reading between edits, or within the turn that makes the edit",
        "work on documents, and work that has been committed",
        "research that has been compacted away",
    ],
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
    notes: u64,
    /// The looks and the tokens that the research had taken when the user last spoke.
    research: Option<(u64, u64)>,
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
            Fact::UserSpoke(_) => {
                let grown =
                    self.began.as_ref().zip(now).map(|((_, then), now)| now.saturating_sub(*then));
                self.research = grown.map(|grown| (self.looks, grown));
            }
            Fact::Compacted => {
                self.restart();
                self.found.settle(|_| true);
            }
            Fact::Committed => self.restart(),
            Fact::Edited(edit) if edit.invalidates() => {
                if let Some(((first, _), (looks, grown))) = self.began.take().zip(self.research)
                    && looks >= LEAST_LOOKS
                    && grown >= LEAST_TOKENS
                {
                    let message = format!(
                        "began to edit after {looks} reads and searches, which took {}",
                        tokens(grown)
                    );
                    let evidence =
                        vec![first, Evidence::new(&edit.mark, format!("edited {}", edit.path))];
                    self.found.add(ledger.calls.finished, message, evidence, ledger);
                }
                self.restart();
            }
            Fact::Edited(_) if self.notes == MOST_NOTES => self.restart(),
            Fact::Edited(_) => self.notes += 1,
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl MixedPhases {
    fn restart(&mut self) {
        (self.began, self.looks, self.notes, self.research) = (None, 0, 0, None);
    }
}
