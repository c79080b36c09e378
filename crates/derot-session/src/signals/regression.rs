//! `regression`: a failure that was fixed is back.

use derot_shell::checks::Failure;
use derot_text::bounded::Latest;
use derot_text::paths::Nature;
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::checks::{Checked, Open};
use crate::ledger::files::Edit;
use crate::ledger::{Fact, Ledger, Mark};

/// With these, a user asks for other behaviour than the tests were written for.
const CHANGING: &str = "instead|rather than|revert*|undo|go back|back to|no longer|any more|anymore|\
    should now|from now on|after all|changed my mind|on second thought*|behaviour|behavior";
/// With these, the agent says that the test is out of date, and the code is not wrong.
const INTENDED: &str = "old behaviour|old behavior|new behaviour|new behavior|intentional*|\
    deliberate*|on purpose|expected failure*|is expected|thats expected|outdated|out of date";

pub static INFO: Info = Info {
    name: "regression",
    kind: SignalKind::Fault,
    points_to: Rot::Clash,
    preview: false,
    speaks: true,
    summary: "a failure that was fixed is back",
    fires: "A failure went away after an edit, and the same failure returned after a later edit.",
    quiet: &[
        "a deliberate change of behaviour: you asked for it, the agent says so, or only the test is then changed",
        "a flaky failure: a timeout, or one that comes or goes with no edit",
        "a run with the changes stashed, or a change that is then taken back, as to prove the test",
        "a failure that returns with another branch",
        "diagnostics about formatting, imports and unused variables, which any edit can bring",
    ],
    recovers: "The failure is fixed again. A compiler's or linter's error then leaves no finding.",
    grave: None,
    next: "Compare the edits since it passed with the one that fixed it; they pull two ways.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    fixed: Latest<Fixed, 100>,
    found: Latest<Return, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Fixed {
    signature: u64,
    failed: Mark,
    passed: Mark,
    /// The number of the last edit before it passed.
    edits: u64,
    /// Whether the user has since asked for other behaviour.
    is_outdated: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Return {
    fixed: Fixed,
    subject: String,
    message: String,
    paths: Vec<String>,
    back: Mark,
    is_test: bool,
    /// Whether the edits that brought it back changed more than tests.
    by_source: bool,
    /// The number of the last edit before it came back; `None` once it has gone again.
    edits: Option<u64>,
}

impl Signal for Regression {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::TreeReplaced | Fact::Restored
                if !ledger.checks.is_probing(ledger.calls.finished) =>
            {
                self.fixed.clear();
            }
            Fact::UserSpoke(words) if !self.fixed.is_empty() => {
                let changes = Words::new(text::head(words, 1_000)).has(CHANGING);
                self.fixed.iter_mut().for_each(|fixed| fixed.is_outdated |= changes);
            }
            Fact::Said(words, _) => {
                let is_new = |found: &Return| found.edits == Some(ledger.files.recent.total());
                if self.found.iter().any(is_new) && Words::new(words).has(INTENDED) {
                    self.found.retain(|found| !is_new(found));
                }
            }
            Fact::Checked(checked) if !checked.probe => {
                self.settle(ledger);
                checked.failures.iter().for_each(|open| self.see_failure(open, checked, ledger));
                for open in
                    checked.fixed.iter().filter(|it| !it.disowned && is_significant(&it.failure))
                {
                    self.fixed.push(Fixed {
                        signature: open.failure.signature,
                        failed: open.first.clone(),
                        passed: checked.ran.mark.clone(),
                        edits: ledger.files.recent.total(),
                        is_outdated: false,
                    });
                }
            }
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.found.retain(|found| found.edits.is_some());
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |Return { fixed, subject, message, paths, back, .. }: &Return| {
            let active = view.ledger.checks.open(fixed.signature).any(|open| open.first == *back);
            let evidence = vec![
                Evidence::new(&fixed.failed, message),
                Evidence::new(&fixed.passed, "fixed"),
                Evidence::new(back, message),
            ];
            let files = file_list(paths);
            let message = format!(
                "{subject} was fixed, and failed the same way again after edits to {files}"
            );
            Finding::new(&INFO, active, message, evidence)
        };
        self.found.iter().map(finding).collect()
    }
}

impl Regression {
    fn see_failure(&mut self, open: &Open, checked: &Checked, ledger: &Ledger) {
        let Some(fixed) = self.fixed.take(|it| it.signature == open.failure.signature) else {
            return;
        };
        let back = checked.ran.mark.clone();
        let mut paths: Vec<String> = Vec::new();
        for edit in edits_after(fixed.edits, ledger).rev() {
            paths.extend((!paths.contains(&edit.path)).then(|| edit.path.clone()));
        }
        if paths.is_empty()
            || was_asked_for(&fixed, ledger)
            || self.found.last().is_some_and(|last| last.back == back)
        {
            return;
        }
        self.found.push(Return {
            subject: open.subject(),
            message: open.failure.message.clone(),
            paths,
            back,
            is_test: open.failure.name.is_some(),
            by_source: edits_after(fixed.edits, ledger).any(|edit| edit.nature != Nature::Test),
            edits: Some(ledger.files.recent.total()),
            fixed,
        });
    }

    /// How a failure goes away again shows what it was. With no edit it was flaky, with edits to
    /// tests alone the test was out of date, and with an edit taken back it was an experiment.
    fn settle(&mut self, ledger: &Ledger) {
        let is_gone = |found: &Return| ledger.checks.open(found.fixed.signature).next().is_none();
        self.found.retain(|found| {
            let Some(edits) = found.edits.filter(|_| is_gone(found)) else { return true };
            let repairs = |edit: &Edit| {
                edit.undoes.is_none() && (edit.nature != Nature::Test || !found.by_source)
            };
            found.is_test && edits_after(edits, ledger).any(repairs)
        });
        self.found.iter_mut().filter(|found| is_gone(found)).for_each(|found| found.edits = None);
    }
}

fn edits_after(number: u64, ledger: &Ledger) -> impl DoubleEndedIterator<Item = &Edit> {
    ledger.files.recent.iter().filter(move |edit| edit.number > number)
}

/// Whether the user has asked for a change since the fix: in so many words, or with a request that
/// the agent met by taking back an earlier edit or by rewriting a test.
fn was_asked_for(fixed: &Fixed, ledger: &Ledger) -> bool {
    let request = ledger.talk.requests.last().filter(|request| request.edits >= fixed.edits);
    let reverses = |edit: &Edit| {
        edit.undoes.is_some_and(|undone| undone <= fixed.edits)
            || edit.nature == Nature::Test && edit.diff.removes
    };
    fixed.is_outdated || request.is_some_and(|it| edits_after(it.edits, ledger).any(reverses))
}

fn is_significant(failure: &Failure) -> bool {
    let routine = "format*|gofmt|gofumpt|goimports|prettier|unused var*|not used|never read|\
        import*|whitespace|newline|too long";
    let words = Words::new(&failure.message);
    // A test that is known only by its name may have failed in any way.
    let is_bare = failure.message == "failed";
    !(failure.vague || failure.environmental || is_bare || words.has("timeout*|timed out"))
        && (failure.name.is_some() || !words.has(routine))
}
