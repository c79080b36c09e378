//! `regression`: a failure that was fixed is back.

use derot_shell::checks::Failure;
use derot_text::bounded::Latest;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::{Fact, Ledger, Mark};

pub static INFO: Info = Info {
    name: "regression",
    kind: SignalKind::Fault,
    points_to: Rot::Clash,
    preview: false,
    speaks: true,
    summary: "a failure that was fixed is back",
    fires: "A failure went away after an edit, and the same failure returned after a later edit.",
    quiet: &[
        "a flaky failure, which comes or goes with no edit",
        "a run with the changes stashed, or the fix taken out to prove the test",
        "a failure that returns with another branch",
        "diagnostics about formatting, imports and unused variables, which any edit can bring",
    ],
    recovers: "The failure is fixed again.",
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Return {
    fixed: Fixed,
    subject: String,
    message: String,
    paths: Vec<String>,
    back: Mark,
}

impl Signal for Regression {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let checked = match fact {
            Fact::TreeReplaced | Fact::Restored
                if !ledger.checks.is_probing(ledger.calls.finished) =>
            {
                return self.fixed.clear();
            }
            Fact::Checked(checked) => checked,
            _ => return,
        };
        for open in checked.failures.iter().filter(|_| !checked.probe) {
            let Some(fixed) = self.fixed.take(|f| f.signature == open.failure.signature) else {
                continue;
            };
            let mut paths: Vec<String> = Vec::new();
            for edit in ledger.files.recent.iter().rev().filter(|edit| edit.number > fixed.edits) {
                paths.extend((!paths.contains(&edit.path)).then(|| edit.path.clone()));
            }
            let back = checked.ran.mark.clone();
            if !paths.is_empty() && self.found.last().is_none_or(|last| last.back != back) {
                let (subject, message) = (open.subject(), open.failure.message.clone());
                self.found.push(Return { fixed, subject, message, paths, back });
            }
        }
        for open in
            checked.fixed.iter().filter(|open| !open.disowned && is_significant(&open.failure))
        {
            self.fixed.push(Fixed {
                signature: open.failure.signature,
                failed: open.first.clone(),
                passed: checked.ran.mark.clone(),
                edits: ledger.files.recent.total(),
            });
        }
    }

    fn trim(&mut self, ledger: &Ledger) {
        self.found.retain(|found| ledger.checks.open(found.fixed.signature).next().is_some());
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |Return { fixed, subject, message, paths, back }: &Return| {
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

fn is_significant(failure: &Failure) -> bool {
    let routine = "format*|gofmt|gofumpt|goimports|prettier|unused var*|not used|never read|\
        import*|whitespace|newline|too long";
    !(failure.vague || failure.environmental)
        && (failure.name.is_some() || !Words::new(&failure.message).has(routine))
}
