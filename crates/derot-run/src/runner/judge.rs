//! Decides whether an attempt has done its task. Only checks can show success; the agent's exit
//! code and reply are used only to explain a failure.

use std::collections::BTreeSet;

use anyhow::Result;
use derot_app::app;
use derot_session::guard::Glob;
use derot_store::checkout::Change;
use derot_store::notes::TASKS;
use derot_store::project;
use derot_text::page;
use derot_text::paths::{self, Nature};

use super::agent_process::{Ended, Ending};
use super::verify::Verifier;
use super::worker::{Next, Worker};
use super::{baseline, ignored};
use crate::tasks::{Failure, Graph, Reason, Status};

impl Worker<'_> {
    /// `tree` is what the session left.
    pub fn judge(&mut self, ended: &Ended, tree: &str) -> Result<Next> {
        let is_unchanged = tree == self.attempt.began;
        let own = self.own_check()?;
        let is_proven = own.is_none() && self.attempt.failed_before && !is_unchanged;
        // Its own check used to fail, and an earlier task's work may have made it pass.
        let may_be_done = own.is_none()
            && is_unchanged
            && !self.attempt.failed_before
            && matches!(ended.how, Ending::Finished)
            && self.task.verify.as_ref().is_some_and(|it| self.work.baseline_of(it).is_some())
            && baseline::has_own_check(&self.run.graph()?, self.task);
        if own.is_none() && is_unchanged && self.attempt.failed_before {
            self.task.verify.iter().for_each(|command| baseline::forget(self.run, command));
        }
        if is_unchanged && !may_be_done && self.stop_if_denied(ended) {
            return Ok(Next::Leave);
        }
        let cut = match &ended.how {
            Ending::Cut(failure) => Some(failure.clone()),
            _ if is_unchanged && ended.reply.trim().is_empty() => Some(Failure::new(
                Reason::EmptyReply,
                "the agent said nothing, and changed nothing",
            )),
            _ => None,
        };
        if let (Ending::Cut(cut), None) = (&ended.how, &own) {
            self.attempt.remarks =
                vec![format!("Its session did not end normally, {}", cut.line())];
        }
        let failure = match (cut, own) {
            _ if is_proven || may_be_done => None,
            (Some(cut), Some(own)) => Some(Failure {
                details: [cut.details, vec![own.text], own.details].concat(),
                ..cut
            }),
            (Some(cut), None) => Some(cut),
            (None, Some(own)) if is_unchanged => {
                Some(own.with_lead("the agent changed nothing, and "))
            }
            (None, None) if is_unchanged => Some(Failure::new(
                Reason::NoChange,
                match self.task.verify {
                    Some(_) if self.attempt.failed_before => {
                        "the agent changed nothing that git can commit, so the check is flaky or \
                         passes because of an ignored file"
                    }
                    Some(_) => "the agent changed nothing, and the check passed before as well",
                    None => "the agent changed nothing, and there is no check",
                },
            )),
            (None, own) => own,
        };
        let Some(mut failure) =
            failure.map_or_else(|| self.accept(), |failure| Ok(Some(failure)))?
        else {
            return Ok(Next::Step);
        };
        if !ended.denied.is_empty() {
            failure.text += &format!("; it was denied {}", page::some(&ended.denied, 2));
        }
        let tried = ended
            .session
            .iter()
            .flat_map(|it| &it.analysis.ledger.checks.all)
            .flat_map(|it| &it.open);
        let tried = tried
            .flat_map(|open| open.attempts.iter())
            .map(|fix| format!("Tried in vain: {}", fix.summary));
        failure.details.extend(tried.take(4));
        Ok(Next::Fail(failure))
    }

    /// Judges the work of a session that was stopped. If it got far enough, no new session is
    /// needed.
    pub fn judge_left_work(&mut self) -> Result<Option<Next>> {
        if !self.attempt.unjudged {
            return Ok(None);
        } else if let Some(failure) = self.tampering()? {
            return Ok(Some(Next::Fail(failure)));
        }
        let may_be_proven = self.attempt.failed_before && self.snapshot()? != self.attempt.began;
        let is_done = may_be_proven && self.own_check()?.is_none() && self.accept()?.is_none();
        self.attempt.unjudged = false;
        if !is_done {
            self.hand_off_last()?;
        }
        Ok(is_done.then_some(Next::Step))
    }

    /// Stops the run if permissions kept the agent from working, since every further session would
    /// be denied too.
    pub fn stop_if_denied(&self, ended: &Ended) -> bool {
        if !ended.denied.is_empty() {
            let runner = &self.run.options.runner;
            let hint = runner.agent.map(|agent| {
                format!(
                    "\nto let it edit files and run commands: derot run --agent {} -- {}",
                    agent.name(),
                    agent.permissive_args()
                )
            });
            let denied = page::some(&ended.denied, 3);
            let why = format!(
                "nothing happened, because {} was denied permission: {denied}",
                runner.name()
            );
            self.run.stop(Reason::Denied, why + &hint.unwrap_or_default());
        }
        !ended.denied.is_empty()
    }

    /// Detects a change to the task file or to a file that a check consists of. The task file is
    /// restored.
    pub fn tampering(&self) -> Result<Option<Failure>> {
        let (checkout, attempt) = (&self.workdir.checkout, &self.attempt);
        let edited_tasks =
            || Failure::new(Reason::EditedTasks, format!("the agent changed {TASKS}"));
        if self.work.worktree.is_some() {
            self.run.guard_tasks()?;
        } else if let Some(found) = self.run.tasks.restore(app::now())? {
            // `git checkout .` and `git clean` reset the file to the commit's version. That is not
            // tampering.
            if checkout.text_at(&attempt.base, &checkout.in_repository(TASKS)).unwrap_or_default()
                != found
            {
                return Ok(Some(edited_tasks()));
            }
        }
        let broken = attempt
            .protected
            .iter()
            .filter(|file| !file.is_intact(&|path| self.workdir.read(path)));
        let mut names: Vec<String> = broken.map(|file| file.name()).collect();
        if names.iter().any(|name| name == TASKS) {
            return Ok(Some(edited_tasks()));
        }
        let hit = self.protected_changes(|| self.snapshot())?;
        names.extend(
            hit.into_iter().filter(|path| attempt.protected.iter().all(|it| it.path != *path)),
        );
        Ok((!names.is_empty()).then(|| edited_check(&names)))
    }

    /// The files under a `protect` glob that differ between the attempt's base and a tree.
    pub fn protected_changes(&self, tree: impl FnOnce() -> Result<String>) -> Result<Vec<String>> {
        let (checkout, graph) = (&self.workdir.checkout, self.run.graph()?);
        let globs: Vec<Glob> = self.protected_globs(&graph).map(Glob::new).collect();
        let changes = if globs.is_empty() {
            Vec::new()
        } else {
            checkout.changes(&self.attempt.base, &tree()?)?
        };
        let paths =
            changes.iter().filter(|change| !change.is_new).map(|it| checkout.in_project(&it.path));
        Ok(paths
            .filter(|path| globs.iter().any(|it| it.matches(path)) && !self.task.names(path))
            .collect())
    }

    /// The run's, and every task's.
    pub fn protected_globs<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = &'g str> {
        let tasks = graph.tasks().iter().flat_map(|task| &task.protect);
        self.run.options.settings.protect.iter().chain(tasks).map(String::as_str)
    }

    /// The task's check and then those of the finished tasks, each command once, with its task's id.
    pub fn checks<'g>(&'g self, graph: &'g Graph) -> Vec<(&'g str, &'g str)> {
        let finished = self.attempt.finished.iter().filter_map(|id| graph.get(id));
        let mut checks: Vec<(&str, &str)> = Vec::new();
        for task in
            std::iter::once(self.task).chain(finished.filter(|it| it.status == Status::Done))
        {
            let command =
                task.verify.as_deref().filter(|it| checks.iter().all(|(_, known)| known != it));
            checks.extend(command.map(|command| (&*task.id, command)));
        }
        checks
    }

    pub fn own_check(&self) -> Result<Option<Failure>> {
        self.verify(|verifier| Ok(verifier.check(Some(&self.workdir))?.failure))
    }

    /// The task's check, and then those of the finished tasks.
    pub fn all_checks(&self) -> Result<Option<Failure>> {
        self.own_check()?.map_or_else(|| self.breakage(), |failure| Ok(Some(failure)))
    }

    /// The ignored files that this attempt or an earlier one wrote.
    pub fn ignored_work(&self, changes: &[Change]) -> Result<BTreeSet<String>> {
        let earlier = &self.work.ignored_work;
        match &self.attempt.prepared {
            Some(before) => ignored::new_work(&self.workdir.checkout, (before, earlier), changes),
            None => Ok(earlier.clone()),
        }
    }

    /// The first finished task that no longer passes.
    fn breakage(&self) -> Result<Option<Failure>> {
        let graph = self.run.graph()?;
        for (id, command) in self.checks(&graph).into_iter().filter(|(id, _)| *id != self.task.id) {
            if let Some(failure) =
                self.workdir.check(self.run, command, &self.file(".finished.log"))?.failure
            {
                let text = format!("it broke the finished task {id}: {}", failure.text);
                return Ok(Some(Failure { reason: Reason::BrokeTask, text, ..failure }));
            }
        }
        Ok(None)
    }

    /// Things that the user should know about an attempt that passes.
    pub fn remarks(&self, tree: &str) -> Result<Vec<String>> {
        let checkout = &self.workdir.checkout;
        let changes = checkout.changes(&self.floor(), tree)?;
        let path =
            |change: &Change| derot_text::text::excerpt(&checkout.in_project(&change.path), 200);
        let outside = changes
            .iter()
            .map(path)
            .filter(|it| !self.task.scope.is_empty() && !self.task.owns(it));
        let checks = super::worker::protected(&self.workdir, &self.run.graph()?);
        let new = changes.iter().filter(|change| change.is_new).map(path);
        let tests = changes.iter().filter(|change| !change.is_new).map(path);
        let hidden = checkout.ignored()?.into_iter().filter(|it| {
            !self.attempt.ignored.contains(it)
                && checkout.cache_around(it).is_none()
                && paths::nature(it) != Nature::Scratch
        });
        let secrets = checkout.untracked()?.into_iter().filter(|it| self.workdir.holds_secrets(it));
        let lists = [
            ("Outside its scope", outside.collect::<Vec<_>>()),
            (
                "Tests changed or removed",
                tests.filter(|path| paths::nature(path) == Nature::Test).collect(),
            ),
            (
                "Checks that the agent wrote itself",
                new.filter(|path| checks.iter().any(|it| it.path == *path)).collect(),
            ),
            (
                "New, and not committed, as git ignores them",
                hidden.filter(|it| !it.contains(".derot/")).collect(),
            ),
            ("Not committed, as they hold secrets", secrets.collect()),
        ];
        let listed = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        let listed = listed.map(|(lead, paths)| format!("{lead}: {}", page::some(&paths, 6)));
        let unchanged = (tree == self.attempt.began)
            .then(|| "The agent changed no file that git can commit".to_owned());
        Ok(self.attempt.remarks.iter().cloned().chain(unchanged).chain(listed).collect())
    }

    /// Called once the task's own check has passed. The other checks must pass too, and none may
    /// have been tampered with.
    fn accept(&mut self) -> Result<Option<Failure>> {
        let checkout = &self.workdir.checkout;
        let mut apart = checkout.dirty_submodules()?;
        apart.extend(checkout.untracked()?.into_iter().filter(|it| {
            it.ends_with('/')
                && !self.attempt.ignored.contains(it)
                && checkout.cache_around(it).is_none()
        }));
        if !apart.is_empty() {
            let why = format!(
                "its work in {} is in another git repository, and cannot be committed here",
                page::some(&apart, 3)
            );
            return Ok(Some(Failure::new(Reason::Uncommittable, why)));
        }
        let hidden = checkout.hidden_changes()?;
        if hidden.iter().any(|path| !checkout.own.contains(path)) {
            let why = format!("git is told to overlook its change to {}", page::some(&hidden, 3));
            return Ok(Some(Failure::new(Reason::Uncommittable, why)));
        }
        let tree = self.snapshot()?;
        if let Some(failure) = self.screen(&self.floor(), &tree)? {
            return Ok(Some(failure));
        }
        let changes = checkout.changes(&self.attempt.began, &tree)?;
        let paths: Vec<String> =
            changes.iter().map(|change| checkout.in_project(&change.path)).collect();
        let is_others_test =
            |path: &String| paths::nature(path) == Nature::Test && !self.task.owns(path);
        // With the code as it was, only a change to the tests can have made them pass.
        let changes_only_tests = self.attempt.failed_before
            && changes.iter().any(|change| !change.is_new)
            && paths.iter().all(is_others_test);
        let doubt = |verifier: &Verifier<'_>| {
            if changes_only_tests && !verifier.wants_test_edits(&self.workdir, &changes)? {
                return Ok(Some(edited_check(&paths)));
            }
            self.other_cause(verifier, &tree)
        };
        if let Some(failure) = self.verify(doubt)? {
            return Ok(Some(failure));
        }
        let failure =
            self.breakage()?.map_or_else(|| self.tampering(), |failure| Ok(Some(failure)))?;
        if failure.is_none() {
            (self.attempt.checked, self.attempt.handoff) = (Some(self.snapshot()?), None);
        }
        Ok(failure)
    }

    /// A failure, if something other than the work in `tree` made the check pass.
    fn other_cause(&self, verifier: &Verifier<'_>, tree: &str) -> Result<Option<Failure>> {
        let (workdir, floor) = (&self.workdir, self.floor());
        let changes = workdir.checkout.changes(&floor, tree)?;
        if let Some(failure) = verifier.with_old_tests(workdir, (&floor, &changes), None)? {
            return Ok(Some(failure));
        }
        let mut uncommitted = self.ignored_work(&changes)?;
        uncommitted.extend(workdir.runs.unattributed()?.paths.into_keys());
        let began = self.attempt.prepared.as_ref().map(|it| it.at);
        uncommitted.extend(workdir.checkout.untracked()?.into_iter().filter(|path| {
            project::changed(&workdir.checkout.root.join(path)) > began
                && workdir.holds_secrets(path)
        }));
        if let Some(failure) = verifier.without_uncommitted(workdir, &uncommitted)? {
            return Ok(Some(failure));
        }
        let is_doubtful = tree == self.attempt.began
            || self.attempt.failed_before && verifier.lacks_cause(workdir, tree);
        if is_doubtful { verifier.without_changes(workdir, tree) } else { Ok(None) }
    }

    /// Runs `ask` with the task's verifier. A task with no check passes.
    fn verify(
        &self,
        ask: impl FnOnce(&Verifier<'_>) -> Result<Option<Failure>>,
    ) -> Result<Option<Failure>> {
        let Some(command) = &self.task.verify else { return Ok(None) };
        let run = |ending: &str| {
            self.workdir.check(self.run, command, &self.file(&format!(".check{ending}")))
        };
        ask(&Verifier {
            task: self.task,
            command,
            baseline: self.work.baseline_of(command),
            run: &run,
        })
    }
}

fn edited_check(names: &[String]) -> Failure {
    let why = format!(
        "the agent changed what a check is made of: {} (a task may change a file that its `scope` names)",
        page::some(names, 4)
    );
    Failure::new(Reason::EditedCheck, why)
}
