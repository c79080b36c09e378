//! `circular-fix`: different fixes, the same failure.

use derot_shell::checks::Failure;
use derot_text::bounded::Latest;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::checks::{Attempt, Checked, Open};
use crate::ledger::{Fact, Ledger};

const GRAVE_FIXES: usize = 5;
/// Edits to more files than this are other work, and no attempt at one failure.
const WIDEST_FIX: usize = 4;
/// A test whose failure varies has to outlast this many fixes.
const VARIED_FIXES: usize = 4;
/// With more failures than this, no edit can be said to aim at one of them.
const FEW_FAILURES: usize = 3;
/// With these, a request sends the agent back to a failure.
const PERSISTING: &str = "fail*|still|again|keep going|keep trying|another approach|not work*|\
    fix it|fix that|fix this|fix the test*|the error*";

pub static INFO: Info = Info {
    name: "circular-fix",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: true,
    summary: "the same failure after two or more different fixes",
    fires: "A check fails with the same assertion or diagnostic after each of two or more \
        different edits. Times, addresses, temporary paths and line numbers are ignored. Or one \
        test still fails after four edits to it or to the code, two of which brought a failure \
        that it had shown before.",
    quiet: &[
        "edits that only add prints, comments, docs or more tests",
        "working down a list of failures one at a time",
        "a standing failure, while the agent works on your next request or on five files or more",
        "a failure that the agent has said is older than its work",
        "a check that never reached the code, or ran with the changes stashed",
    ],
    recovers: "The failure goes away or changes.",
    grave: Some("Five different fixes have each left a failure that was seen before."),
    next: "Stop editing and find the cause; `derot handoff` lists the fixes already tried.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CircularFix {
    found: Latest<Open, KEPT>,
    /// The tests that are failing now.
    failing: Latest<Struggle, FEW_FAILURES>,
    /// Those that went in circles, and no longer fail.
    ended: Latest<Struggle, KEPT>,
}

/// The runs of one test that keeps failing. An `Open` failure ends when its message changes, which
/// real messages do at every step if they quote a program's output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Struggle {
    test: String,
    /// The first failure and the one after each fix, with their signatures.
    runs: Latest<(u64, Evidence), 8>,
    /// How many fixes ended in a failure that had been seen before.
    repeats: usize,
    paths: Latest<String, 8>,
    /// The number of the last edit before the latest run.
    edits: u64,
}

impl Signal for CircularFix {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let Fact::Checked(checked) = fact else { return };
        if checked.probe {
            return;
        }
        let usable = |open: &&Open| {
            let Failure { vague, environmental, .. } = open.failure;
            !(vague || environmental || open.disowned || is_standing(open, ledger))
        };
        let mut circling = (checked.failures.iter().filter(usable))
            .filter(|open| fixes(open).len() >= 2 && is_aimed_at(open, checked));
        // Failures that come and go together have one cause, and make one finding.
        if let Some(open) = circling.next() {
            self.found.retain(|known| known.first != open.first);
            self.found.push(open.clone());
        }
        while let Some(struggle) = self.failing.take(|it| !it.goes_on(ledger)) {
            if struggle.is_circular() {
                self.ended.push(struggle);
            }
        }
        if checked.failures.len() <= FEW_FAILURES {
            for open in checked.failures.iter().filter(usable) {
                self.follow(open, checked, ledger);
            }
        }
    }

    fn trim(&mut self, ledger: &Ledger) {
        self.ended.clear();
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
        let mut findings: Vec<Finding> = self.found.iter().map(finding).collect();
        let failing = self.failing.iter().filter(|it| it.is_circular()).take(1);
        let failing = failing.map(|it| it.finding(it.goes_on(view.ledger)));
        for longer in self.ended.iter().map(|it| it.finding(false)).chain(failing) {
            // Where both kinds cite a run, they tell one story.
            let cites = |it: &Evidence| longer.evidence.iter().any(|run| run.mark == it.mark);
            let told = findings.iter().position(|it| it.evidence.iter().any(cites));
            match told {
                Some(at) if longer.active && !findings[at].active => findings[at] = longer,
                Some(_) => {}
                None => findings.push(longer),
            }
        }
        findings
    }
}

impl CircularFix {
    fn follow(&mut self, open: &Open, checked: &Checked, ledger: &Ledger) {
        let Some(test) = &open.failure.name else { return };
        let run = (open.failure.signature, Evidence::new(&open.last, &open.failure.message));
        let edits = ledger.files.recent.total();
        let Some(mut struggle) = self.failing.take(|it| it.test == *test) else {
            let (test, mut runs) = (test.clone(), Latest::default());
            runs.push(run);
            let paths = Latest::default();
            return self.failing.push(Struggle { test, runs, repeats: 0, paths, edits });
        };
        let mut paths: Latest<String, 8> = Latest::default();
        let since = ledger.files.recent.iter().filter(|edit| edit.number > struggle.edits);
        // Lines added to a test file while others fail too are likely to be those other tests.
        let is_alone = checked.failures.len() == 1;
        let fixes = since.filter(|it| it.nature != Nature::Test || it.diff.removes || is_alone);
        paths.add_missing(fixes.map(|edit| edit.path.clone()));
        if (1..=WIDEST_FIX).contains(&paths.len()) && checked.fixed.is_empty() {
            struggle.repeats += usize::from(struggle.runs.iter().any(|(seen, _)| *seen == run.0));
            struggle.runs.push(run);
            struggle.paths.add_missing(paths.into_vec());
        }
        self.failing.push(Struggle { edits, ..struggle });
    }
}

impl Struggle {
    fn fixes(&self) -> usize {
        self.runs.total() as usize - 1
    }

    fn is_circular(&self) -> bool {
        self.fixes() >= VARIED_FIXES && self.repeats >= 2
    }

    fn goes_on(&self, ledger: &Ledger) -> bool {
        let mut open = ledger.checks.failing().flat_map(|record| &record.open);
        open.any(|open| open.failure.name.as_ref() == Some(&self.test))
    }

    fn finding(&self, active: bool) -> Finding {
        let (test, count) = (text::shorten(&self.test, 100), self.fixes());
        let files = file_list(&self.paths);
        let message = format!("{test} still failed after {count} different edits to {files}");
        let evidence = self.runs.iter().map(|(_, evidence)| evidence.clone()).collect();
        Finding { signal: &INFO, active, grave: self.repeats >= GRAVE_FIXES, message, evidence }
    }
}

/// Whether the user has asked for something else since this failure appeared. The edits for that
/// request are no attempts at it.
fn is_standing(open: &Open, ledger: &Ledger) -> bool {
    let Some(asked) = ledger.talk.requests.last().map(|request| &request.quote) else {
        return false;
    };
    let first = &open.first.place;
    let may_be_about_it = || {
        open.failure.name.as_ref().is_some_and(|name| asked.text.contains(name))
            || asked.text.split_whitespace().count() <= 3
            || Words::new(&asked.text).has(PERSISTING)
    };
    (first.time, first.line) < (asked.place.time, asked.place.line) && !may_be_about_it()
}

fn fixes(open: &Open) -> Vec<&Attempt> {
    let mut fixes: Vec<&Attempt> = Vec::new();
    let is_fix = |attempt: &&Attempt| !attempt.helped_others && attempt.paths.len() <= WIDEST_FIX;
    for attempt in open.attempts.iter().filter(is_fix) {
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
