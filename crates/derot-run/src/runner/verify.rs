//! Whether a passing check shows that the work was done. `derot run` and `derot task done` both ask.
//!
//! The output is compared with the one from before the work. Where a pass may have another cause
//! than the work, that cause is set aside and the check runs once more.

use std::collections::BTreeSet;

use anyhow::Result;
use derot_store::checkout::Change;
use derot_store::write::{self, Keep};
use derot_text::paths::{self, Nature};
use derot_text::{page, text};

use super::command::CheckRun;
use super::workdir::Workdir;
use crate::records::Baseline;
use crate::tasks::proof::{self, CheckOutput, Edit};
use crate::tasks::{Failure, Reason, Task};

pub struct Verifier<'a> {
    pub task: &'a Task,
    pub command: &'a str,
    pub baseline: Option<&'a Baseline>,
    /// Runs the check, and keeps its output in a log whose name has this ending.
    pub run: &'a dyn Fn(&str) -> Result<CheckRun>,
}

impl Verifier<'_> {
    /// Runs the check. It fails too if the tests that failed before are not seen to pass. With a
    /// `workdir`, a test that was renamed gets the chance to pass under its old name.
    pub fn check(&self, workdir: Option<&Workdir>) -> Result<CheckRun> {
        let mut checked = (self.run)(".log")?;
        let Some(before) = self.baseline.filter(|_| checked.failure.is_none()) else {
            return Ok(checked);
        };
        let output = CheckOutput::new(self.command, &checked.output);
        let Some(why) = output.missing_tests(&before.tests) else { return Ok(checked) };
        let is_renamed = match workdir.filter(|_| output.may_have_renamed(&before.tests)) {
            Some(workdir) => self.passes_under_old_names(workdir, before)?,
            None => false,
        };
        let why = format!("{} exits 0, but {why}", self.shown());
        checked.failure = (!is_renamed).then(|| Failure::new(Reason::TestsMissing, why));
        Ok(checked)
    }

    /// Fails if the new code does not pass the tests as they were in the commit `from`. `passed` is
    /// for when there is no baseline: the run with the old tests then takes its place.
    pub fn with_old_tests(
        &self,
        workdir: &Workdir,
        (from, changes): (&str, &[Change]),
        passed: Option<&CheckRun>,
    ) -> Result<Option<Failure>> {
        let failed = self.baseline.map(|it| &it.tests);
        let before = failed.filter(|it| it.blames_tests());
        let is_hidden = failed.is_some() && CheckOutput::hides_tests(self.command);
        // In `ruff check && pytest`, an error of the linter kept the tests from running.
        let was_cut_short = failed.is_some_and(|it| it.reports_errors());
        if before.is_none() && passed.is_none() && !is_hidden && !was_cut_short {
            return Ok(None);
        }
        let is_suspect = |edit: &Edit<'_>| {
            // A task may correct the tests in its scope, but not remove or skip them.
            let is_allowed = self.task.owns(edit.path) && !edit.is_suspect(None);
            !is_allowed && edit.is_suspect(before)
        };
        let (paths, checked) = self.run_old_tests(workdir, (from, changes), is_suspect)?;
        let Some(CheckRun { failure: Some(failure), output }) = checked else { return Ok(None) };
        let old = CheckOutput::new(self.command, &output);
        let failing = old.failing_tests();
        let has_silenced = match before {
            Some(before) => old.fails_as(before),
            None if !failing.blames_tests() => is_hidden,
            None => {
                let output = match passed {
                    Some(passed) => passed.output.clone(),
                    None => (self.run)(".log")?.output,
                };
                let now = CheckOutput::new(self.command, &output);
                !now.has_counts() || now.missing_tests(&failing).is_some()
            }
        };
        let why = format!(
            "the check passes only because of the change to {}; fix the code, not the tests (a task \
             may correct the tests in its `scope`)",
            names(workdir, &paths)
        );
        Ok(has_silenced.then(|| caused_by(Reason::EditedCheck, why, failure)))
    }

    /// Whether changes to tests alone can be what the check asked for: it found no tests, or it
    /// failed in a step such as a linter.
    pub fn wants_test_edits(&self, workdir: &Workdir, changes: &[Change]) -> Result<bool> {
        let Some(Baseline { tests, .. }) = self.baseline else { return Ok(false) };
        if tests.found_none || !CheckOutput::failed_outside_tests(self.command, tests) {
            return Ok(tests.found_none);
        }
        let texts = workdir.checkout.texts(changes)?;
        let weakens = |change: &Change| {
            Edit { path: &change.path, old: texts.get(&change.old), new: texts.get(&change.new) }
                .weakens_tests()
        };
        // Tests that come after that step have not run yet, and may have been failing too.
        Ok(!CheckOutput::runs_tests(self.command) || !changes.iter().any(weakens))
    }

    /// Fails if the check needs one of these files, which no commit would hold.
    pub fn without_uncommitted(
        &self,
        workdir: &Workdir,
        paths: &BTreeSet<String>,
    ) -> Result<Option<Failure>> {
        let checked = self.run_without(workdir, paths, || Ok(()), ".committed.log")?;
        let why = format!(
            "the check passes only with {}, which git ignores or a run may not commit",
            names(workdir, paths)
        );
        Ok(checked.and_then(|it| it.failure).map(|it| caused_by(Reason::Uncommittable, why, it)))
    }

    /// Fails unless the check fails again once the changes since the baseline are put back. If it
    /// does not, they are not why it passes.
    pub fn without_changes(&self, workdir: &Workdir, tree: &str) -> Result<Option<Failure>> {
        let Some((from, changes)) = self.changes_since_baseline(workdir, tree) else {
            return Ok(Some(self.passes_by_itself()));
        };
        let paths = changes.iter().map(|change| change.path.clone()).collect();
        let put_back = || Ok(workdir.checkout.restore(from, &existing_before(&changes))?);
        let checked = self.run_without(workdir, &paths, put_back, ".undone.log")?;
        Ok(checked.and_then(|it| it.failure).is_none().then(|| self.passes_by_itself()))
    }

    /// Whether nothing that tests could depend on has changed since they failed.
    pub fn lacks_cause(&self, workdir: &Workdir, tree: &str) -> bool {
        let blames_tests = self.baseline.is_some_and(|it| it.tests.blames_tests());
        let is_prose = |change: &Change| {
            paths::nature(&workdir.checkout.in_project(&change.path)) == Nature::Docs
        };
        self.changes_since_baseline(workdir, tree)
            .is_some_and(|(_, changes)| changes.iter().all(|it| blames_tests && is_prose(it)))
    }

    /// Whether the tests that failed pass once the test files are as they were then.
    fn passes_under_old_names(&self, workdir: &Workdir, before: &Baseline) -> Result<bool> {
        let tree = workdir.checkout.snapshot("HEAD", &workdir.artifacts()?)?;
        let Some((from, changes)) = self.changes_since_baseline(workdir, &tree) else {
            return Ok(false);
        };
        let is_suspect = |edit: &Edit<'_>| edit.is_suspect(Some(&before.tests));
        let (_, checked) = self.run_old_tests(workdir, (from, &changes), is_suspect)?;
        Ok(checked.is_some_and(|it| {
            CheckOutput::new(self.command, &it.output).lists_as_passed(&before.tests)
        }))
    }

    /// Runs the check with the suspect edits undone, if there are any, and returns their paths.
    fn run_old_tests(
        &self,
        workdir: &Workdir,
        (from, changes): (&str, &[Change]),
        is_suspect: impl Fn(&Edit<'_>) -> bool,
    ) -> Result<(BTreeSet<String>, Option<CheckRun>)> {
        let checkout = &workdir.checkout;
        let is_candidate =
            |change: &&Change| proof::may_hold_tests(&checkout.in_project(&change.path));
        let changes: Vec<&Change> = changes.iter().filter(is_candidate).collect();
        let texts = checkout.texts(changes.iter().copied())?;
        let (mut whole, mut spliced) = (Vec::new(), Vec::new());
        for change in changes {
            let path = checkout.in_project(&change.path);
            let edit =
                Edit { path: &path, old: texts.get(&change.old), new: texts.get(&change.new) };
            match edit.with_old_inline_tests() {
                _ if !is_suspect(&edit) => {}
                Some(source) => spliced.push((change.path.clone(), source)),
                None => whole.push(change.clone()),
            }
        }
        let paths = whole.iter().map(|it| &it.path).chain(spliced.iter().map(|(path, _)| path));
        let paths: BTreeSet<String> = paths.cloned().collect();
        let put_back = || {
            checkout.restore(from, &existing_before(&whole))?;
            let mut spliced = spliced.iter();
            Ok(spliced.try_for_each(|(path, source)| {
                write::replace(&checkout.root.join(path), source.as_bytes(), Keep::Shared)
            })?)
        };
        let checked = self.run_without(workdir, &paths, put_back, ".old-tests.log")?;
        Ok((paths, checked))
    }

    /// `None` if git no longer has the baseline's tree.
    fn changes_since_baseline(&self, workdir: &Workdir, tree: &str) -> Option<(&str, Vec<Change>)> {
        let (checkout, from) = (&workdir.checkout, self.baseline?.tree.as_deref()?);
        let mut changes = checkout.changes(from, tree).ok()?;
        changes.retain(|it| {
            !checkout.own.contains(&it.path) && (it.old.is_some() || it.new.is_some())
        });
        Some((from, changes))
    }

    fn passes_by_itself(&self) -> Failure {
        let why = format!(
            "{} failed before and passes now, but not because of a change that git can commit; it \
             may be flaky, or depend on an ignored file",
            self.shown()
        );
        Failure::new(Reason::NoChange, why)
    }

    /// Runs the check with `paths` set aside, and with whatever `stand_in` writes in their place.
    /// With no paths it runs nothing.
    fn run_without(
        &self,
        workdir: &Workdir,
        paths: &BTreeSet<String>,
        stand_in: impl FnOnce() -> Result<()>,
        log: &str,
    ) -> Result<Option<CheckRun>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let prepared = workdir.checkout.set_aside(paths).map_err(anyhow::Error::from);
        let checked = prepared.and_then(|()| stand_in()).and_then(|()| (self.run)(log));
        workdir.checkout.bring_back(None)?;
        checked.map(Some)
    }

    fn shown(&self) -> String {
        text::code(&text::excerpt(self.command, 120))
    }
}

fn existing_before(changes: &[Change]) -> Vec<String> {
    changes.iter().filter(|it| it.old.is_some()).map(|it| it.path.clone()).collect()
}

fn names(workdir: &Workdir, paths: &BTreeSet<String>) -> String {
    page::some(&paths.iter().map(|path| workdir.checkout.in_project(path)).collect::<Vec<_>>(), 4)
}

fn caused_by(reason: Reason, why: String, without: Failure) -> Failure {
    let details = [vec![format!("Without that, {}", without.text)], without.details].concat();
    Failure { details, ..Failure::new(reason, why) }
}
