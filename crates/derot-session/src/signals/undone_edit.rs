//! `undone-edit`: a change made, taken back and made again.

use derot_shell::checks::Outcome;
use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::ledger::files::Edit;
use crate::ledger::{Fact, Ledger};

/// After this many calls without another reversal, the agent has moved on.
const SETTLED: u64 = 25;

pub static INFO: Info = Info {
    name: "undone-edit",
    kind: SignalKind::Fault,
    points_to: Rot::Clash,
    preview: false,
    speaks: true,
    summary: "an edit goes back and forth, with no word from the user between",
    fires: "A change is made, taken back and made again, and the user said nothing in between.",
    quiet: &[
        "one attempt taken back, which `derot handoff` lists as a reverted approach",
        "prints, comments, imports and docs that come and go",
        "a fix taken out to see how a test does without it, then put back",
        "code that was moved",
    ],
    recovers: "A check passes, a commit is made, the user speaks, or 25 calls go by.",
    grave: None,
    next: "Neither version works: say which one to keep, or ask for a third approach.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UndoneEdit {
    /// Edits up to this number came before the user last spoke.
    edits_before_prompt: u64,
    /// The edit after which a check failed, and git was then used to throw it away.
    discarded: Option<u64>,
    /// Changes that have been taken back at least once.
    reversals: Latest<Reversals, 8>,
    /// The latest checks: the number of the last edit before each, and its outcome.
    checks: Latest<(u64, Outcome), 12>,
    found: Latest<Reversals, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Reversals {
    path: String,
    /// The numbers of the first edit and the latest.
    edits: (u64, u64),
    count: u64,
    evidence: Latest<Evidence, 8>,
    step: u64,
    active: bool,
}

impl Signal for UndoneEdit {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::UserSpoke(_) | Fact::TreeReplaced | Fact::Committed => {
                self.edits_before_prompt = ledger.files.recent.total();
                self.reversals.clear();
                self.found.iter_mut().for_each(|found| found.active = false);
            }
            Fact::Restored => {
                let last = (ledger.files.recent.total(), Outcome::Failed);
                self.discarded = (self.checks.last() == Some(&last)).then_some(last.0);
            }
            Fact::Checked(checked) if checked.outcome != Outcome::Unknown => {
                self.checks.push((ledger.files.recent.total(), checked.outcome));
                if checked.outcome == Outcome::Passed {
                    let checks = &self.checks;
                    self.found.retain(|found| !found.active || !proves_a_test(found, checks));
                    self.found.iter_mut().for_each(|found| found.active = false);
                }
            }
            Fact::Edited(edit)
                if !edit.diff.imports_only && !ledger.checks.is_probing(ledger.calls.finished) =>
            {
                self.edited(edit, ledger);
            }
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.found.retain(|found| found.active);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |found: &Reversals| {
            let active = found.active && view.ledger.calls.finished - found.step < SETTLED;
            let message =
                format!("{} went back and forth over {} changes", found.path, found.count);
            Finding::new(&INFO, active, message, found.evidence.to_vec())
        };
        self.found.iter().map(finding).collect()
    }
}

impl UndoneEdit {
    fn edited(&mut self, edit: &Edit, ledger: &Ledger) {
        // Git also clears away a botched edit, or gives a baseline; the change is then put back on purpose.
        let earlier = edit.undoes.or(edit.repeats.filter(|number| self.discarded == Some(*number)));
        let undone = ledger.files.recent.iter().find(|old| Some(old.number) == earlier);
        let Some(undone) = undone.filter(|undone| undone.number > self.edits_before_prompt) else {
            return;
        };
        let evidence = |edit: &Edit| Evidence::new(&edit.mark, &edit.diff.summary);
        let known = self.reversals.take(|reversals| reversals.edits.1 == undone.number);
        let mut reversals = known.unwrap_or_else(|| {
            let mut first = Latest::default();
            first.push(evidence(undone));
            let (path, edits) = (edit.path.clone(), (undone.number, 0));
            Reversals { path, edits, count: 1, evidence: first, step: 0, active: true }
        });
        reversals.evidence.push(evidence(edit));
        (reversals.edits.1, reversals.step) = (edit.number, ledger.calls.finished);
        reversals.count += 1 + u64::from(edit.repeats.is_some());
        if reversals.count >= 3 && !proves_a_test(&reversals, &self.checks) {
            self.found.retain(|found| found.edits.0 != reversals.edits.0);
            self.found.push(reversals.clone());
        }
        self.reversals.push(reversals);
    }
}

/// Whether the agent undid a change only to show that a test fails without it. The change was made,
/// undone and restored once, it passed a check and never failed one, and a check also ran without
/// it.
fn proves_a_test(reversals: &Reversals, checks: &[(u64, Outcome)]) -> bool {
    let (first, last) = reversals.edits;
    let since = || checks.iter().filter(|(edit, _)| *edit >= first);
    // Undoing through git is not counted as an edit, so the runs before and after it have the same
    // edit number.
    let through_git = last == first + 1;
    let is_without = |edit: u64| (first + u64::from(!through_git)..last).contains(&edit);
    let without = since().rfind(|(edit, _)| is_without(*edit));
    let mut with = since().filter(|(edit, _)| *edit <= last && !is_without(*edit)).peekable();
    reversals.count == 3
        && without.is_some()
        && with.peek().is_some()
        && with.all(|(_, outcome)| *outcome == Outcome::Passed)
}
