//! Findings that stay active for a number of calls, for signals that have no event to recover on.

use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT};
use crate::ledger::Ledger;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recent<const CALLS: u64>(Latest<Seen, KEPT>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    subject: u64,
    message: String,
    evidence: Vec<Evidence>,
    /// `Calls::finished` at the time; `None` once it is settled.
    step: Option<u64>,
}

impl<const CALLS: u64> Recent<CALLS> {
    /// It replaces an earlier finding on the same `subject`.
    pub fn add(&mut self, subject: u64, message: String, evidence: Vec<Evidence>, ledger: &Ledger) {
        self.withdraw(|known| known == subject);
        self.0.push(Seen { subject, message, evidence, step: Some(ledger.calls.finished) });
    }

    /// For what has turned out to be no fault.
    pub fn withdraw(&mut self, is_it: impl Fn(u64) -> bool) {
        self.0.retain(|seen| !is_it(seen.subject));
    }

    pub fn settle(&mut self, is_it: impl Fn(u64) -> bool) {
        self.0.iter_mut().filter(|seen| is_it(seen.subject)).for_each(|seen| seen.step = None);
    }

    pub fn findings(&self, signal: &'static Info, ledger: &Ledger) -> Vec<Finding> {
        let finding = |seen: &Seen| {
            let active = seen.step.is_some_and(|step| ledger.calls.finished < step + CALLS);
            Finding::new(signal, active, seen.message.clone(), seen.evidence.clone())
        };
        self.0.iter().map(finding).collect()
    }
}
