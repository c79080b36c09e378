//! Cuts a ledger down to what faults, the moment and the context's size rest on, so that a hook on a
//! tool call costs the same in any session. No handoff can be made from what is left.
//!
//! A property test in `derot-live` holds the result to the answers of the full ledger. There is one
//! limit: a file that is edited again after `FILES` others is taken to be new to the session.

use derot_shell::checks::Outcome;

use super::Ledger;

const FILES: usize = 64;

impl Ledger {
    pub(crate) fn trim(&mut self) {
        let files = &mut self.files;
        if let Some(surplus) = files.edited.len().checked_sub(FILES).filter(|n| *n > 0) {
            let mut oldest = Vec::from_iter(
                files.edited.iter().map(|(path, it)| (it.place.time, it.place.line, path.clone())),
            );
            oldest.sort();
            for (.., path) in &oldest[..surplus] {
                files.edited.remove(path);
                files.uncommitted.remove(path);
            }
        }

        // A check with no failure left matters only as the latest one, as the latest pass, or
        // because it ran since the last edit and may bear out a claim.
        let (all, changes) = (&mut self.checks.all, files.changes);
        let latest =
            [all.len().checked_sub(1), all.iter().rposition(|it| it.outcome == Outcome::Passed)];
        let mut index = 0..;
        all.retain(|it| {
            latest.contains(&index.next()) || it.has_failures() || it.ran.changes == changes
        });

        self.calls.trim();
        self.talk.trim();
        self.todos.trim();
        self.trail = Default::default();
        self.pushback.trim();
        self.pins.trim();
        self.context.trim();
        self.commits.keep_last(1);
        self.about.branches.keep_last(1);
        self.about.pull_requests.keep_last(0);
    }
}
