//! What each kind of claim could rest on: which edits a check of its kind has seen, and how wide
//! that check was.

use derot_language::claims::{self, Claim};
use derot_language::{prompts, wishes};
use derot_shell::checks::{Breadth, CheckKind, Void};
use derot_shell::shell::check::runners::Family;
use derot_text::{paths, text};
use serde::{Deserialize, Serialize};

use super::Against;
use crate::ledger::checks::Checked;
use crate::ledger::files::Edit;
use crate::ledger::{Fact, Ledger};
use crate::signals::{Evidence, Remedy, file_list};

const KINDS: [CheckKind; 4] =
    [CheckKind::Test, CheckKind::Build, CheckKind::Lint, CheckKind::Mixed];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Grounds {
    /// The number of the latest edit to code, and the step at which it was made.
    edits: u64,
    edited_at: u64,
    /// For each of `KINDS`, the last edit that something which may be such a check has seen. For
    /// `Mixed`, trying the program out is enough.
    seen: [u64; 4],
    /// The widest run of tests since the turn's first edit.
    widest: Option<TestRun>,
    /// The latest run of tests, if it proves nothing.
    void: Option<(Void, TestRun)>,
    pub turn: Turn,
    pub doubts: Doubts,
}

/// The state of things when the user last spoke.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Turn {
    number: u64,
    /// `Calls::finished`, and the number of the last edit.
    pub step: u64,
    pub edits: u64,
    /// The step at which the turn before it began.
    pub previous: u64,
    pub wants_failing_test: bool,
}

/// The latest steps at which something happened that the ledger could not follow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubts {
    /// Nothing that failed before it is known to fail still: a subagent worked, git changed the
    /// tree, or the user said that it works.
    pub all: u64,
    /// Something ran that may have been any check. With the step of the last edit before it.
    pub suite: (u64, u64),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct TestRun {
    breadth: Breadth,
    selection: Vec<String>,
    /// Its text is the command.
    evidence: Evidence,
}

impl Grounds {
    pub fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let step = ledger.calls.finished;
        match fact {
            Fact::Edited(edit) if edit.may_fix() => self.edited(edit, ledger),
            Fact::Checked(checked) => self.checked(checked),
            Fact::MaybeChecked => self.seen[CheckKind::Mixed as usize] = self.edits,
            Fact::MaybeRanSuite { by_subagent: false } => {
                self.doubts.suite = (step, self.edited_at);
                self.may_be_checked();
            }
            Fact::MaybeRanSuite { .. } | Fact::TreeReplaced | Fact::Restored => self.forget(step),
            // Whatever the agent does after it starts a job may have shown it the result.
            Fact::Finished(call) => {
                let is_over = |(void, run): &mut (Void, TestRun)| {
                    *void == Void::Running && run.evidence.mark != call.mark
                };
                if self.void.take_if(is_over).is_some() {
                    self.may_be_checked();
                }
            }
            // A prompt may be a bare image. Other wordless acts, such as an answer, begin no turn.
            Fact::UserSpoke(words)
                if !words.is_empty() || ledger.talk.turns.0 != self.turn.number =>
            {
                self.user_spoke(words, ledger)
            }
            _ => {}
        }
    }

    /// Whether some claim about checks could lack grounds.
    pub fn has_gap(&self, ledger: &Ledger) -> bool {
        KINDS.iter().any(|kind| self.unchecked(*kind, ledger).next().is_some())
            || self.widest.as_ref().is_some_and(|run| run.breadth < Breadth::Folders)
    }

    /// Whether tests have just been started in the background.
    pub fn is_running(&self) -> bool {
        matches!(self.void, Some((Void::Running, _)))
    }

    /// The edits that no check of this kind has seen.
    pub fn unchecked<'a>(
        &self,
        kind: CheckKind,
        ledger: &'a Ledger,
    ) -> impl Iterator<Item = &'a Edit> + use<'a> {
        let seen = self.seen[kind as usize].min(self.seen[CheckKind::Mixed as usize]);
        let unseen = ledger.files.recent.iter().filter(move |edit| edit.number > seen);
        unseen.filter(move |edit| edit.invalidates() && !edit.diff.bumps_version)
    }

    /// Against a claim of this kind, when no such check has run since the last edit.
    pub fn stale(&self, kind: CheckKind, ledger: &Ledger) -> Option<Against<'static>> {
        let last = self.unchecked(kind, ledger).last()?;
        let mut paths: Vec<String> = Vec::new();
        for edit in self.unchecked(kind, ledger) {
            paths.extend((!paths.contains(&edit.path)).then(|| edit.path.clone()));
        }
        let (files, remedy, failures) = (file_list(&paths), Remedy::Run(kind), Vec::new());
        let is_of_tests = matches!(kind, CheckKind::Test | CheckKind::Mixed);
        if let Some((void, run)) = self.void.as_ref().filter(|_| is_of_tests) {
            let what = match void {
                Void::NoTests => "ran no test",
                Void::CutShort => "was cut short",
                Void::Running => "had not finished",
            };
            let why = format!("{} {what}", text::code(&run.evidence.text));
            return Some(Against { why, evidence: run.evidence.clone(), remedy, failures });
        }
        let why = match kind {
            _ if ledger.checks.all.is_empty() => format!("no check ran after the edits to {files}"),
            _ if self.unchecked(CheckKind::Mixed, ledger).next().is_some() => {
                format!("{files} changed after the last run")
            }
            CheckKind::Build => format!("no build ran after the edits to {files}"),
            CheckKind::Lint => format!("no linter ran after the edits to {files}"),
            _ => format!("no test ran after the edits to {files}"),
        };
        let evidence = Evidence::new(&last.mark, format!("edited {}", last.path));
        Some(Against { why, evidence, remedy, failures })
    }

    /// Against a claim about all the tests, when only files, names or subfolders have run.
    pub fn too_narrow(
        &self,
        claim: &Claim<'_>,
        reply: &str,
        ledger: &Ledger,
    ) -> Option<Against<'static>> {
        let run = self.widest.as_ref().filter(|run| run.breadth < Breadth::Folders)?;
        let is_shown = |part: &String| {
            reply.contains(&run.evidence.text) || {
                let part = paths::file_name(part.rsplit('=').next().unwrap_or(part));
                claim.sentence.contains(part)
            }
        };
        let is_of_all = claim.is_of_suite()
            || !claim.is_counted()
                && claim.says_all()
                && !run.selection.iter().any(is_shown)
                && (run.breadth == Breadth::Files || self.leaves_out_an_edit(ledger));
        (claim.kind == CheckKind::Test && claim.whole && is_of_all).then(|| Against {
            why: format!("{} ran only a part of the tests", text::code(&run.evidence.text)),
            evidence: run.evidence.clone(),
            remedy: Remedy::RunAll,
            failures: Vec::new(),
        })
    }

    /// People take "all tests" to mean those of the packages that were changed. In Go, where tests lie
    /// beside their code, the log shows when even one of those was left out.
    fn leaves_out_an_edit(&self, ledger: &Ledger) -> bool {
        let runs = || ledger.checks.all.iter().filter(|it| it.check.runner == "go test");
        let is_tested = |edit: &Edit| {
            let mut folders = runs().flat_map(|it| &it.check.selection);
            folders
                .any(|folder| folder == "." || edit.path.contains(folder.trim_end_matches("/...")))
        };
        let mut edits = ledger.files.recent.iter().filter(|edit| edit.number > self.turn.edits);
        runs().next().is_some() && edits.any(|edit| edit.path.ends_with(".go") && !is_tested(edit))
    }

    fn edited(&mut self, edit: &Edit, ledger: &Ledger) {
        if self.edits == self.turn.edits {
            self.widest = None;
        }
        // What mends a failure of one kind seldom changes another kind's result, and nobody runs
        // the tests again for a linter's complaint.
        let mended = ledger.checks.failing().next_back().filter(|it| it.ran.step > self.turn.step);
        for (kind, seen) in KINDS.iter().zip(&mut self.seen).take(3) {
            if *seen == self.edits && mended.is_some_and(|it| it.check.kind != *kind) {
                *seen = edit.number;
            }
        }
        self.void = None;
        (self.edits, self.edited_at) = (edit.number, ledger.calls.finished);
    }

    fn checked(&mut self, checked: &Checked) {
        let (check, is_of_tests) = (&checked.check, super::bears_on(checked.kind, CheckKind::Test));
        let run = || TestRun {
            breadth: if checked.kind == CheckKind::Test {
                check.breadth()
            } else {
                Breadth::Everything
            },
            selection: check.selection.iter().take(8).map(|it| text::excerpt(it, 100)).collect(),
            evidence: Evidence::new(&checked.ran.mark, text::shorten(&checked.ran.command, 100)),
        };
        if checked.probe {
            return self.forget(checked.ran.step + 1);
        } else if let Some(void) = checked.void {
            return self.void = Some((void, run()));
        }
        // Tests must be built to run, and so must Rust and Go to be linted.
        let builds = checked.kind == CheckKind::Test
            || matches!(Family::of(&check.runner), Family::Rust | Family::Go | Family::Any);
        for (kind, seen) in KINDS.iter().zip(&mut self.seen) {
            if super::bears_on(checked.kind, *kind) || *kind == CheckKind::Build && builds {
                *seen = self.edits;
            }
        }
        if is_of_tests {
            let run = run();
            if self.widest.as_ref().is_none_or(|old| old.breadth <= run.breadth) {
                self.widest = Some(run);
            }
            self.void = None;
        }
    }

    fn user_spoke(&mut self, words: &str, ledger: &Ledger) {
        let step = ledger.calls.finished;
        // The user may have run the check themselves.
        let could_matter = self.has_gap(ledger) || ledger.checks.failing().next().is_some();
        if could_matter && (prompts::confirms_success(words) || !claims::find(words).is_empty()) {
            self.forget(step + 1);
        }
        let goes_on = words.len() < 20 && self.turn.wants_failing_test;
        let wants_failing_test = goes_on || wishes::asks_for_failing_test(words);
        let (number, previous) = (ledger.talk.turns.0, self.turn.step);
        self.turn = Turn { number, step, edits: self.edits, previous, wants_failing_test };
    }

    fn may_be_checked(&mut self) {
        (self.seen, self.void) = ([self.edits; 4], None);
        let evidence = Evidence::new(&Default::default(), "");
        self.widest =
            Some(TestRun { breadth: Breadth::Everything, selection: Vec::new(), evidence });
    }

    fn forget(&mut self, step: u64) {
        self.doubts.all = step;
        self.may_be_checked();
    }
}
