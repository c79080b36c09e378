//! Whether the check that a guard requires has passed since the last edit, and not failed since.

use std::cmp::Ordering;

use derot_shell::checks::Outcome;

use super::Ledger;
use super::checks::Record;
use super::files::{Edit, State};
use crate::event::Place;
use crate::guard::Denial;
use crate::guard::condition::{Condition, Wanted, is_work};

impl Condition {
    pub fn unmet(&self, ledger: &Ledger) -> Option<Denial> {
        let require = self.guard.require.as_deref()?;
        let wanted = Wanted::new(require);
        let has_failed = |run: &Record| run.outcome == Outcome::Failed || !run.open.is_empty();
        // A part of the check that fails shows that the whole would. One that passes shows nothing.
        let last = ledger.checks.all.iter().rev().find(|run| {
            wanted.is_met_by(&run.check, &run.ran.command)
                || run.is_failing() && wanted.includes(&run.check, &run.ran.command)
        });
        let is_met = match ledger.files.recent.iter().rev().find(|edit| counts(edit, ledger)) {
            Some(edit) => {
                last.is_some_and(|run| run.outcome == Outcome::Passed && follows(run, edit, ledger))
            }
            None => !last.is_some_and(has_failed),
        };
        if is_met && !self.edits_first {
            return None;
        }
        let when = if last.is_some_and(has_failed) { " after a failed check" } else { "" };
        Some(Denial::by(&self.guard, &format!("running {}{when}", self.command)).requiring(require))
    }
}

fn counts(edit: &Edit, ledger: &Ledger) -> bool {
    let is_gone = ledger.files.is_in(&edit.path, State::Deleted);
    is_work(&edit.path, is_gone) && (edit.invalidates() || !is_gone)
}

/// Whether the run came after the edit. Positions in the log are compared where possible, because
/// `changes` also counts a new branch, which edits nothing.
pub(super) fn follows(run: &Record, edit: &Edit, ledger: &Ledger) -> bool {
    match order(&edit.mark.place, &run.ran.mark.place) {
        Ordering::Less => true,
        Ordering::Equal => run.ran.changes == ledger.files.changes,
        Ordering::Greater => false,
    }
}

fn order(a: &Place, b: &Place) -> Ordering {
    match (a.line.zip(b.line).filter(|_| a.file == b.file), a.time.zip(b.time)) {
        (Some((a, b)), _) => a.cmp(&b),
        (_, Some((a, b))) => a.cmp(&b),
        _ => Ordering::Equal,
    }
}
