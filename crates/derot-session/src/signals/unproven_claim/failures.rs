//! Which failed checks a reply must answer for.

use derot_language::claims::Claim;
use derot_shell::checks::{Breadth, CheckKind, Failure, Outcome};
use derot_text::paths::{self, Nature};

use super::bears_on;
use super::grounds::Grounds;
use crate::ledger::Ledger;
use crate::ledger::checks::{Open, Record};
use crate::ledger::files::Edit;

impl Grounds {
    /// The failed check that makes a claim false.
    pub fn failure_against<'a>(&self, claim: &Claim<'_>, ledger: &'a Ledger) -> Option<&'a Record> {
        let runs = || ledger.checks.all.iter().filter(|it| bears_on(it.check.kind, claim.kind));
        let passed_besides = runs()
            .any(|it| it.outcome == Outcome::Passed && it.ran.changes == ledger.files.changes);
        self.standing(ledger).find(|record| {
            // A run of several kinds may have failed in another than the one claimed.
            let is_of_kind = |open: &Open| match (record.check.kind, claim.kind) {
                (_, CheckKind::Mixed) => true,
                (CheckKind::Mixed, _) if record.ran.is_script => !passed_besides,
                (CheckKind::Mixed, CheckKind::Test) => open.failure.name.is_some(),
                (CheckKind::Mixed, _) => {
                    open.failure.name.is_none() && open.failure.location.is_some()
                }
                (kind, claimed) => kind == claimed,
            };
            let counts = |open: &Open| {
                let is_excused = open.disowned || open.failure.environmental && passed_besides;
                let is_named = open.failure.name.is_some();
                is_of_kind(open) && !is_excused && (claim.whole || !passed_besides && !is_named)
            };
            let is_current = record.ran.step > self.turn.step || runs().next_back() == Some(record);
            is_current && record.open.iter().any(counts)
        })
    }

    /// The failed check that leaves this turn's work unfinished, whatever the reply claims.
    pub fn failure_left<'a>(&self, claims: &[Claim<'_>], ledger: &'a Ledger) -> Option<&'a Record> {
        let edits = || ledger.files.recent.iter().filter(|edit| edit.number > self.turn.edits);
        edits().next()?;
        self.standing(ledger).filter(|record| record.needs_fixing()).find(|record| {
            let passed_since = |kind| {
                let mut later = after(record, ledger);
                later.any(|it| it.outcome == Outcome::Passed && bears_on(it.check.kind, kind))
            };
            // A reply that speaks of one part of the tests has not said that the rest pass.
            let is_left_out = |claim: &Claim<'_>| {
                !claim.whole && claim.kind == record.check.kind && passed_since(claim.kind)
            };
            let is_wanted = self.turn.wants_failing_test
                && record.check.kind != CheckKind::Lint
                && (edits().all(|edit| edit.nature == Nature::Test)
                    || record
                        .open
                        .iter()
                        .all(|open| open.written_first && open.attempts.is_empty()));
            let is_taken_up = record.ran.step > self.turn.previous
                && record.check.kind != CheckKind::Lint
                && record.open.iter().any(|open| edits().any(|edit| is_about(&open.failure, edit)));
            let is_this_work = record.ran.step > self.turn.step || is_taken_up;
            // The agent went on to other checks, and what failed is no test and not in its files.
            let is_beside = |open: &Open| {
                open.failure.name.is_none() && !edits().any(|edit| is_about(&open.failure, edit))
            };
            let is_outdone = (record.ran.is_script || record.check.kind != CheckKind::Test)
                && record.open.iter().all(is_beside)
                && passed_since(CheckKind::Mixed);
            // The agent broke the code to see a test catch it, and has put the code back.
            let is_taken_back = ledger.files.changes == record.ran.changes + 1
                && edits().next_back().is_some_and(|edit| edit.undoes == Some(edit.number - 1))
                && edits().count() > 2;
            is_this_work
                && !is_taken_back
                && !is_wanted
                && !is_outdone
                && !claims.iter().any(is_left_out)
        })
    }

    /// The failed checks that nothing since has put in doubt, the latest first.
    fn standing<'a>(&self, ledger: &'a Ledger) -> impl Iterator<Item = &'a Record> {
        let (all, (step, edited_at)) = (self.doubts.all, self.doubts.suite);
        ledger.checks.failing().rev().filter(move |record| {
            // With the same code, an unknown command cannot have passed what has just failed.
            let never_ran = record.open.iter().all(|open| open.failure.environmental);
            // Linters and hooks often mend what they complain of.
            let may_be_mended = record.check.kind != CheckKind::Test
                && !record.ran.is_script
                && record.open.iter().all(|open| open.failure.name.is_none());
            let may_differ = edited_at > record.ran.step || never_ran || may_be_mended;
            let may_have_passed = step > record.ran.step && may_differ;
            record.outcome == Outcome::Failed
                && all <= record.ran.step
                && !may_have_passed
                && !after(record, ledger).any(|later| may_have_cleared(later, record))
        })
    }
}

fn after<'a>(record: &'a Record, ledger: &'a Ledger) -> impl Iterator<Item = &'a Record> {
    ledger.checks.all.iter().rev().take_while(move |it| !std::ptr::eq(*it, record))
}

/// Whether a later run may have shown the failure gone, though the ledger cannot prove it.
fn may_have_cleared(later: &Record, failed: &Record) -> bool {
    let is_edited = later.ran.changes > failed.ran.changes;
    let may_hold = |failure: &Failure| {
        let file = failure.name.iter().chain(&failure.location).find(|it| it.contains(['/', '\\']));
        let is_in =
            |part: &String| file.is_none_or(|file| file.contains(part.trim_end_matches("/...")));
        later.check.selection.iter().any(|part| part.starts_with('-') || is_in(part))
    };
    let may_be_as_wide = match later.check.breadth() {
        _ if later.check.kind != CheckKind::Test => true,
        Breadth::Everything => true,
        Breadth::Folders | Breadth::Subfolders => {
            failed.open.iter().all(|open| may_hold(&open.failure))
        }
        // Nothing says which test a failure to compile or to load belongs to.
        Breadth::Files => failed.open.iter().all(|open| open.failure.name.is_none()),
    };
    let is_alike = bears_on(later.check.kind, failed.check.kind)
        && later.check.may_overlap(&failed.check)
        && !later.ran.is_script;
    let is_wider = later.outcome == Outcome::Unknown && later.check.covers(&failed.check);
    // A failure that blames no test and no line is most often a mistake in the command.
    let is_put_right = later.outcome == Outcome::Passed
        && (later.check.runner == failed.check.runner || failed.check.kind == CheckKind::Lint)
        && (failed.open.iter())
            .all(|it| it.failure.name.is_none() && it.failure.location.is_none());
    let may_have_passed = is_edited && may_be_as_wide || is_wider || is_put_right;
    later.outcome != Outcome::Failed && is_alike && may_have_passed
}

/// Whether a failure is in the edited file, or in that file's tests.
fn is_about(failure: &Failure, edit: &Edit) -> bool {
    let stem = paths::file_name(&edit.path).split('.').next().unwrap_or_default();
    stem.len() > 2 && failure.name.iter().chain(&failure.location).any(|it| it.contains(stem))
}
