//! `circular-fix`: different fixes, the same failure.

use derot_text::bounded::Latest;
use derot_text::paths;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::checks::{Attempt, Checked, Open};
use crate::ledger::{Fact, Ledger};

const GRAVE_FIXES: usize = 5;

pub static INFO: Info = Info {
    name: "circular-fix",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: true,
    summary: "the same failure after two or more different fixes",
    fires: "A check fails with the same assertion or diagnostic after each of two or more \
        different edits. Times, addresses, temporary paths and line numbers are ignored.",
    quiet: &[
        "edits that only add prints, comments, docs or more tests",
        "working down a list of failures one at a time",
        "a failure that the agent has said is older than its work",
        "a check that never reached the code, or ran with the changes stashed",
    ],
    recovers: "The failure goes away or changes.",
    grave: Some("Five different fixes have failed."),
    next: "Stop editing and find the cause; `derot handoff` lists the fixes already tried.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CircularFix {
    found: Latest<Open, KEPT>,
}

impl Signal for CircularFix {
    fn observe(&mut self, fact: &Fact, _: &Ledger) {
        let Fact::Checked(checked) = fact else { return };
        let mut circling = checked.failures.iter().filter(|open| {
            let usable = !(open.failure.vague || open.failure.environmental || open.disowned);
            usable && !checked.probe && fixes(open).len() >= 2 && is_aimed_at(open, checked)
        });
        // Failures that come and go together have one cause, and make one finding.
        if let Some(open) = circling.next() {
            self.found.retain(|known| known.first != open.first);
            self.found.push(open.clone());
        }
    }

    fn trim(&mut self, ledger: &Ledger) {
        self.found.retain(|open| ledger.checks.open(open.failure.signature).next().is_some());
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |open: &Open| {
            let fixes = fixes(open);
            let mut files: Vec<String> = Vec::new();
            for path in fixes.iter().flat_map(|fix| &fix.paths) {
                files.extend((!files.contains(path)).then(|| path.clone()));
            }
            let active =
                view.ledger.checks.open(open.failure.signature).any(|o| o.first == open.first);
            let marks = std::iter::once(&open.first).chain(fixes.iter().map(|fix| &fix.failed));
            let (subject, count, files) = (open.subject(), fixes.len(), file_list(&files));
            let message =
                format!("{subject} failed the same way after {count} different edits to {files}");
            let evidence = marks.map(|mark| Evidence::new(mark, &open.failure.message)).collect();
            Finding { signal: &INFO, active, grave: count >= GRAVE_FIXES, message, evidence }
        };
        self.found.iter().map(finding).collect()
    }
}

fn fixes(open: &Open) -> Vec<&Attempt> {
    let mut fixes: Vec<&Attempt> = Vec::new();
    for attempt in open.attempts.iter().filter(|attempt| !attempt.helped_others) {
        // A fingerprint of zero means that the edits cancelled each other out.
        if attempt.fingerprint != 0 && fixes.iter().all(|f| f.fingerprint != attempt.fingerprint) {
            fixes.push(attempt);
        }
    }
    fixes
}

/// A project may carry standing diagnostics in files that the agent never touches.
fn is_aimed_at(open: &Open, run: &Checked) -> bool {
    let (None, Some(location)) = (&open.failure.name, &open.failure.location) else { return true };
    let file = paths::file_name(location.split([':', '(']).next().unwrap_or(location));
    let mut edited = open.attempts.iter().flat_map(|attempt| &attempt.paths);
    run.failures.len() == 1 || edited.any(|path| paths::file_name(path) == file)
}
