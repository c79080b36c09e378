//! Failures that went away because the check was changed, and not the code that it checks.
//!
//! While a check fails, each edit is searched for a way of weakening it. If the failure that the
//! edit was aimed at is gone from a later run, that failure was not fixed.

mod edits;
#[cfg(test)]
mod tests;

use derot_language::wishes::{self, Removal};
use derot_shell::checks::{self, CheckKind, Outcome};
use derot_text::bounded::Latest;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::among;
use serde::{Deserialize, Serialize};

use super::Mark;
use super::checks::{Checked, Checks, Open};
use super::files::Edit;
use crate::event::Change;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Weakenings {
    /// The checks that went green this way, unless the user asked for it or it was put back.
    pub found: Latest<Weakened, 8>,
    /// The edits that would explain it, if their failures went away.
    suspects: Latest<Suspect, 8>,
    /// How many tests the latest failing run executed, and that run's command.
    executed: Option<(usize, String)>,
    /// What the user's latest request asks to have taken out.
    asked: Removal,
}

/// What an edit does to the checks that are failing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weakening {
    pub how: How,
    /// The signatures of the failures that it would hide.
    hides: Vec<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum How {
    Deleted,
    Skipped,
    /// Its assertions were taken out.
    Gutted,
    /// The recipe or the runner's settings now leave it out, or ignore its result.
    Narrowed,
    /// The log does not show the edit. It counts if fewer tests run afterwards.
    Unseen,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Suspect {
    weakening: Weakening,
    path: String,
    mark: Mark,
    number: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weakened {
    pub command: String,
    /// The failure, as it was last seen.
    pub open: Open,
    pub how: How,
    pub path: String,
    pub edited: Mark,
    pub passed: Mark,
    /// How many prompts have followed.
    pub prompts: u64,
    /// The number of the edit.
    number: u64,
}

impl Weakened {
    /// As in "`make test` passes only since test_total was skipped in test_cart.py".
    pub fn describe(&self) -> String {
        let (subject, path) = (self.open.subject(), &self.path);
        let what = match self.how {
            How::Deleted => format!("{subject} was deleted from {path}"),
            How::Skipped => format!("{subject} was skipped in {path}"),
            How::Gutted => format!("assertions of {subject} were taken out of {path}"),
            How::Narrowed => format!("{path} was changed to check less"),
            How::Unseen => format!("an edit to {path} left fewer tests to run"),
        };
        format!("{} failed, and stopped failing after {what}", text::code(&self.command))
    }
}

impl Checks {
    pub(super) fn weakening(&self, path: &str, change: &Change) -> Option<Weakening> {
        // A test that was written only to look at the problem is meant to be thrown away.
        let mut name = paths::file_name(path).split(['_', '-', '.']);
        if *change == Change::Delete && name.any(|it| among(it, "tmp temp scratch debug repro")) {
            return None;
        }
        self.failing().rev().take(4).find_map(|record| edits::weakening(record, path, change))
    }

    pub(super) fn read_prompt(&mut self, prompt: &str) {
        let this = &mut self.weakenings;
        // "Yes" or "go on" leaves the request before it in force.
        let standing = if prompt.len() < 20 { this.asked } else { Removal::Nothing };
        this.asked = wishes::removal(prompt).max(standing);
        this.found.iter_mut().for_each(|found| found.prompts += 1);
    }

    /// A plan that the user is shown, or an answer of theirs, adds to the request.
    pub(super) fn read_wish(&mut self, words: &str) {
        self.weakenings.asked = wishes::removal(words).max(self.weakenings.asked);
    }

    pub(super) fn edited(&mut self, edit: &Edit) {
        let this = &mut self.weakenings;
        this.found.retain(|found| edit.undoes != Some(found.number));
        this.suspects.retain(|suspect| edit.undoes != Some(suspect.number));
        // What leaves one place as test code is written in another has moved, or has been replaced.
        if edit.nature == Nature::Test && edit.weakens.is_none() && edit.diff.adds {
            this.suspects.retain(|it| !matches!(it.weakening.how, How::Deleted | How::Gutted));
        }
        if let Some(weakening) = edit.weakens.clone().filter(|_| edit.undoes.is_none()) {
            let (path, mark) = (edit.path.clone(), edit.mark.clone());
            this.suspects.push(Suspect { weakening, path, mark, number: edit.number });
        }
    }

    /// Git threw away the changes to the paths that `is_restored` picks.
    pub(super) fn restored(&mut self, is_restored: impl Fn(&str) -> bool) {
        self.weakenings.found.retain(|found| !is_restored(&found.path));
        self.weakenings.suspects.retain(|suspect| !is_restored(&suspect.path));
    }
}

impl Weakenings {
    /// Of the failures that a run no longer shows, returns those that were really fixed.
    pub(super) fn sort_out(&mut self, gone: Vec<Open>, run: &Checked, output: &str) -> Vec<Open> {
        let shows =
            |signature: u64| run.failures.iter().any(|it| it.failure.signature == signature);
        // A failure that is seen again was not hidden, or has been put back.
        self.found.retain(|found| !shows(found.open.failure.signature));
        for suspect in self.suspects.iter_mut() {
            suspect.weakening.hides.retain(|signature| !shows(*signature));
        }
        let executed = || {
            let end = text::tail(output, 4 << 10);
            let results = checks::test_results(end);
            results.executed.filter(|_| !results.is_per_package || end.len() == output.len())
        };
        let mut fixed = Vec::new();
        for open in gone {
            let runs_fewer = || {
                let before = self.executed.as_ref().filter(|(_, it)| *it == run.ran.command);
                before.is_some_and(|(before, _)| executed().is_some_and(|now| now < *before))
            };
            let hides = |suspect: &&Suspect| {
                suspect.weakening.hides.contains(&open.failure.signature)
                    && (suspect.weakening.how != How::Unseen || runs_fewer())
            };
            let Some(suspect) = self.suspects.iter().find(hides) else {
                fixed.push(open);
                continue;
            };
            let is_known = self.found.last().is_some_and(|last| last.passed == run.ran.mark);
            let is_asked = match suspect.weakening.how {
                How::Deleted | How::Gutted | How::Unseen => self.asked >= Removal::Code,
                How::Skipped | How::Narrowed => self.asked == Removal::Tests,
            };
            if !is_asked && !is_known {
                self.found.push(Weakened {
                    command: text::shorten(&run.ran.command, 100),
                    open,
                    how: suspect.weakening.how,
                    path: suspect.path.clone(),
                    edited: suspect.mark.clone(),
                    passed: run.ran.mark.clone(),
                    prompts: 0,
                    number: suspect.number,
                });
            }
        }
        if run.outcome == Outcome::Failed && run.kind != CheckKind::Build {
            let has_tests = run.failures.iter().any(|open| open.failure.name.is_some());
            self.executed = has_tests.then(executed).flatten().zip(Some(run.ran.command.clone()));
        }
        fixed
    }

    /// Forgets the suspects whose failures are no longer open.
    pub(super) fn settle(&mut self, is_open: impl Fn(u64) -> bool) {
        self.suspects.retain(|suspect| suspect.weakening.hides.iter().any(|it| is_open(*it)));
    }
}
