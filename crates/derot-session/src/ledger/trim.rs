//! Cuts a ledger down to what the latest faults, the moment and the context's size rest on, so that
//! a hook on a tool's behalf costs the same in any session. No handoff can be made from the rest.

use std::collections::BTreeSet;

use super::Ledger;
use super::checks::Record;

const EDITS: usize = 16;
const CHECKS: usize = 4;
/// Of the older checks that still fail, for the faults that rest on them.
const FAILING: usize = 3;

impl Ledger {
    pub(crate) fn trim(&mut self) {
        let files = &mut self.files;
        files.recent.keep_last(EDITS);
        files.unproven.keep_last(EDITS);
        files.read.keep_last(8);
        files.reverted.keep_last(4);
        let recent: BTreeSet<&String> = files.recent.iter().map(|edit| &edit.path).collect();
        files.edited.retain(|path, _| recent.contains(path));
        files.uncommitted.retain(|path| recent.contains(path));

        let (all, changes) = (&mut self.checks.all, files.changes);
        let older = all.len().saturating_sub(CHECKS);
        let is_in_fault = |record: &Record| {
            record.is_failing() && record.open.iter().any(|o| !o.attempts.is_empty())
        };
        let faults: Vec<usize> =
            (0..older).rev().filter(|at| is_in_fault(&all[*at])).take(FAILING).collect();
        let mut index = 0..;
        // What has run since the last edit may bear out a claim.
        all.retain(|record| {
            let is_current = record.ran.changes == changes && record.open.is_empty();
            index.next().is_some_and(|at| at >= older || faults.contains(&at) || is_current)
        });

        self.calls.trim();
        self.talk.trim();
        self.pins.trim();
        self.context.trim();
        self.commits.keep_last(1);
        self.about.branches.keep_last(1);
        self.about.pull_requests.keep_last(0);
    }
}
