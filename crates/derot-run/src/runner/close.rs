//! How an attempt ends: committed, merged, or saved and undone.

use std::sync::PoisonError;

use anyhow::{Result, ensure};
use derot_app::{app, terminal};
use derot_store::checkout::{OwnFile, is_among};
use derot_store::notes::{LOCAL, NoteKind};
use derot_text::{page, text};

use super::worker::Worker;
use crate::records::{Attempt, Closing, Spent};
use crate::tasks::{Failure, Reason, Status, progress};

const KEPT_FAILURES: usize = 50;

impl Worker<'_> {
    /// Takes the last step of a killed run again, and says whether that ended the attempt.
    pub fn close_again(&mut self) -> Result<bool> {
        match self.attempt.closing.clone() {
            None => return Ok(false),
            Some(Closing::Failing { entry }) => self.undo(&entry)?,
            Some(Closing::Merging { entry }) => {
                if self.start()? {
                    self.merge(&entry)?;
                }
            }
            Some(Closing::Committing { entry }) => {
                if self.workdir.checkout.commit_with(&self.trailer(), &self.attempt.base).is_none()
                    || self.work.worktree.is_some()
                {
                    self.attempt.closing = None;
                    return Ok(false);
                }
                self.finish(&entry)?;
            }
        }
        Ok(true)
    }

    pub fn land(&mut self) -> Result<()> {
        let (checkout, tree) =
            (self.workdir.checkout.clone(), self.attempt.checked.clone().unwrap_or_default());
        // The guards may have changed since the work was accepted, if a later run lands it.
        if let Some(failure) = self.screen(&self.floor(), &tree)? {
            return self.fail(failure);
        }
        let proof = match &self.task.verify {
            Some(check) => format!("{} passed", text::code(&text::excerpt(check, 200))),
            None => "unverified, as it has no check".to_owned(),
        };
        let remarks = self.remarks(&tree)?;
        remarks.iter().for_each(|remark| self.warn(remark));
        // Print these names, but keep them out of the progress note: that is committed, and the
        // names may be private.
        let spared: Vec<String> = self.workdir.runs.unattributed()?.paths.into_keys().collect();
        if !spared.is_empty() {
            let names = terminal::safe(&page::some(&spared, 6));
            self.warn(&format!("Not committed, as they may be yours: {names}"));
        }
        let lines = [vec![format!("Done: {}; {proof}.", self.task.name())], remarks].concat();
        let entry = self.entry("finished", &lines, Status::Done)?;
        self.attempt.closing = Some(Closing::Committing { entry: entry.clone() });
        self.save()?;

        // Keep the agent's own commits, unless it rewrote earlier history or they hold something
        // that may not be committed.
        let floor = self.floor();
        let would_conflict = self.work.worktree.is_some() && checkout.has_committed_own(&floor);
        let screened = self.screened_head(&floor)?;
        let head =
            screened.clone().filter(|head| checkout.contains(head, &floor) && !would_conflict);
        if head != screened {
            self.keep(&tree, "the agent's own commits")?;
        }
        checkout.reset_to(self.attempt.branch.as_deref(), &head.unwrap_or(floor))?;
        let notes = if self.work.worktree.is_some() { Vec::new() } else { self.own_files(&entry)? };
        let subject = self.run.options.settings.commit.replace("{id}", &self.task.id);
        let subject = subject.replace("{title}", &text::excerpt(&self.task.title, 100));
        let message = format!("{subject}\n\nCheck: {proof}.\n\n{}", self.trailer());
        if checkout.stage(&tree, &notes)?
            && let Some(failure) =
                self.workdir.commit(self.run, &message, &self.file(".commit.log"))?
        {
            return self.fail(failure);
        }
        // A git hook may have changed files after they were checked.
        let mut by_hooks = checkout.changes(&tree, "HEAD")?;
        by_hooks.retain(|change| !checkout.own.contains(&change.path));
        if !by_hooks.is_empty()
            && let Some(failure) = self
                .screen_changes(&tree, &by_hooks)?
                .map_or_else(|| self.all_checks(), |it| Ok(Some(it)))?
        {
            return self.fail(failure.with_lead("after the commit's hooks, "));
        }
        if self.work.worktree.is_none() {
            return self.finish(&entry);
        }
        self.attempt.closing = Some(Closing::Merging { entry: entry.clone() });
        self.save()?;
        self.merge(&entry)
    }

    pub fn fail(&mut self, mut failure: Failure) -> Result<()> {
        let (checkout, base) = (&self.workdir.checkout, &self.attempt.base);
        let tree = self.snapshot()?;
        let changes = checkout.changes(base, &tree)?;
        self.work.ignored_work = self.ignored_work(&changes)?;
        if !changes.is_empty() || checkout.resolve("HEAD").as_ref() != Some(base) {
            let paths: Vec<_> =
                changes.iter().map(|change| text::excerpt(&change.path, 200)).collect();
            let patch = checkout.patch(base, &tree, true)?;
            failure.saved = Some(self.keep(&tree, &failure.line())?);
            failure.diff = Some(self.save_file(&format!("{}.diff", self.work.sessions), patch)?);
            failure.changed = Some(page::some(&paths, 5)).filter(|paths| !paths.is_empty());
            if let Some(index) =
                self.work.failures.iter().position(|it| it.tree.as_ref() == Some(&tree))
            {
                failure.text += &format!(" (the same change as in attempt {})", index + 1);
            }
            failure.tree = Some(tree);
        }
        let kept = failure
            .saved
            .as_ref()
            .map(|saved| format!(" It is saved as {saved}."))
            .unwrap_or_default();
        let line = format!(
            "Tried and failed: {}; {}.{kept}",
            self.task.name(),
            failure.line().trim_end_matches('.')
        );
        self.count(failure);
        let (label, status) = match self.is_spent() {
            true => ("blocked".to_owned(), Status::Blocked),
            false => (format!("attempt {}", self.work.failures.len()), Status::Todo),
        };
        let entry = self.entry(&label, &[line], status)?;
        self.attempt.closing = Some(Closing::Failing { entry: entry.clone() });
        self.save()?;
        self.undo(&entry)
    }

    pub fn count(&mut self, failure: Failure) {
        self.say(terminal::RED, &failure.line());
        self.work.spent.attempts += 1;
        self.work.failures.drain(..self.work.failures.len().saturating_sub(KEPT_FAILURES));
        self.work.failures.push(failure);
    }

    /// Blocks the task. Its counters are reset, for when the user reopens it.
    pub fn block(&mut self, failure: &Failure) -> Result<()> {
        self.run.set_status(&self.task.id, Status::Blocked, Some(&failure.line()))?;
        self.say(
            terminal::RED,
            &format!("blocked after {}", text::count(self.work.spent.attempts, "attempt")),
        );
        self.work.spent = Spent::default();
        self.release()
    }

    /// The commit that undoing the attempt goes back to.
    pub fn floor(&self) -> String {
        match self.work.worktree {
            Some(_) => self.attempt.base.clone(),
            None => self.workdir.checkout.floor(&self.attempt.base, self.attempt.branch.as_deref()),
        }
    }

    fn undo(&mut self, entry: &str) -> Result<()> {
        self.running = None;
        let (checkout, floor) = (&self.workdir.checkout, self.floor());
        let (tree, target) =
            (self.workdir.snapshot(&self.attempt, &floor)?, checkout.tree_of(&floor)?);
        let failure = self
            .work
            .failures
            .last()
            .cloned()
            .unwrap_or_else(|| Failure::new(Reason::Error, "unknown"));
        if tree != target && failure.tree.as_ref() != Some(&tree) {
            let saved = self.keep(&tree, "what was in the tree when the attempt was undone")?;
            self.say(terminal::DIM, &format!("what else was in the tree is in {saved}"));
        }
        checkout.reset_to(self.attempt.branch.as_deref(), &floor)?;
        checkout.put_back(&tree, &target)?;
        // These are new repositories, and files that only the attempt's own `.gitignore` hid.
        let spared = self.workdir.spared(&self.attempt)?;
        let left =
            self.run.tasks.project.inside(&format!("{LOCAL}/runs/{}", self.file(".left")))?;
        for path in checkout.untracked()? {
            if !is_among(&path, &spared) && !checkout.own.contains(&path) {
                checkout.move_out(&path, &left)?;
            }
        }
        for submodule in checkout.dirty_submodules()? {
            checkout
                .stash_in(&submodule, &format!("derot: a failed attempt at {}", self.task.id))?;
            self.say(
                terminal::DIM,
                &format!("its work in {submodule} is in that repository's stash"),
            );
        }
        if floor != self.attempt.base {
            let commit = text::head(&floor, 7);
            self.warn(&format!("the commits up to {commit} stay, as they may be yours"));
        }
        self.restore_notes(true)?;
        self.add_entry(entry)?;

        // A protected file cannot be restored if git does not track it, or if it changed in a
        // commit that may be the user's.
        let is_own = |path: &str| checkout.own.contains(&checkout.in_repository(path));
        let lost = self
            .attempt
            .protected
            .iter()
            .filter(|it| !it.is_intact(&|path| self.workdir.read(path)) && !is_own(&it.path));
        let lost =
            lost.map(|file| file.name()).chain(self.protected_changes(|| Ok(target))?).next();
        if let Some(name) = lost {
            let why = format!(
                "{name} changed during the attempt, and derot cannot put it back; look at it first"
            );
            self.run.stop(Reason::EditedCheck, &why);
            return self.block(&Failure::new(Reason::EditedCheck, why));
        } else if self.is_spent() {
            return self.block(&failure);
        }
        self.attempt = Attempt::default();
        self.save()
    }

    /// Rebases the worktree's commits on the home branch, and fast-forwards that branch if the
    /// checks still pass.
    fn merge(&mut self, entry: &str) -> Result<()> {
        let run = self.run;
        let alone = run.landing.lock().unwrap_or_else(PoisonError::into_inner);
        let (home, checkout) = (&run.home.checkout, self.workdir.checkout.clone());
        ensure!(
            home.branch() == run.branch,
            "the checkout is no longer on the branch that the run began on"
        );
        checkout.abort("rebase");
        // A rebase that was killed cannot always be aborted. It then leaves HEAD on the home branch's
        // commit, which would pass for a finished merge.
        if let Some(branch) = self.attempt.branch.as_ref().filter(|_| checkout.branch().is_none()) {
            checkout.git(&["checkout", "-q", "--force", branch, "--"])?;
        }
        self.reset_own_files()?;
        let main = home.head()?;
        if main != self.attempt.base && !home.contains(&main, &checkout.head()?) {
            match checkout.rebase_onto(&main).map(|paths| page::some(&paths, 4)) {
                Ok(paths) if paths.is_empty() => {}
                Ok(paths) => {
                    return self.set_aside(&format!("its changes conflict with others in {paths}"));
                }
                Err(error) => return self.set_aside(&error.to_string()),
            }
            self.attempt.finished = run.graph()?.finished().map(|task| task.id.clone()).collect();
            if let Some(failure) = self.all_checks()? {
                drop(alone);
                (self.attempt.base, self.attempt.protected) = (main, Vec::new());
                return self.fail(failure.with_lead("after merging, "));
            }
        }
        let (head, artifacts) = (checkout.head()?, run.home.artifacts()?);
        if !home.contains(&main, &head) {
            let left = run.tasks.project.inside(&format!("{LOCAL}/runs/{}", self.file(".left")))?;
            for change in home
                .changes(&main, &head)?
                .iter()
                .filter(|it| it.is_new && artifacts.contains(&it.path))
            {
                home.move_out(&change.path, &left).ok();
            }
            home.advance_to(&head)?;
            run.home.prune_artifacts()?;
        }
        // With other changes staged there, the notes wait for a later commit.
        let message = format!("Record that {} is done", self.task.id);
        if run.home.dirty()?.is_empty()
            && home.stage("HEAD", &self.own_files(entry)?)?
            && run.home.commit(run, &message, &self.file(".commit.log"))?.is_some()
        {
            home.stage("HEAD", &[])?;
        }
        self.finish(entry)
    }

    /// Blocks the task, and leaves its worktree and branch to the user.
    fn set_aside(&mut self, why: &str) -> Result<()> {
        let name = self.work.worktree.clone().unwrap_or_default();
        let why = format!("{why}; its work is in the worktree {name}, on the branch derot/{name}");
        let failure = Failure::new(Reason::MergeConflict, why);
        let line = format!("Not merged: {}; {}.", self.task.name(), failure.line());
        self.add_entry(&self.entry("blocked", &[line], Status::Blocked)?)?;
        self.count(failure.clone());
        self.work.worktree = None;
        self.block(&failure)
    }

    fn finish(&mut self, entry: &str) -> Result<()> {
        let (run, task) = (self.run, self.task);
        self.add_entry(entry)?;
        run.set_status(&task.id, Status::Done, task.verify.as_deref())?;
        self.release()?;
        run.runs.set_work(&task.id, None)?;
        let commit = run.home.checkout.head()?;
        let proof = if task.verify.is_some() { "its check passed" } else { "unverified" };
        self.say(terminal::GREEN, &format!("done at {}; {proof}", text::head(&commit, 7)));
        Ok(())
    }

    /// For the progress note, as things will stand once the task has `status`.
    fn entry(&self, label: &str, lines: &[String], status: Status) -> Result<String> {
        let mut file = self.run.tasks.load()?;
        file.set_status(&self.task.id, status, None)?;
        Ok(progress::entry(self.task, label, app::now(), lines, file.graph.ready().next()))
    }

    fn add_entry(&self, entry: &str) -> Result<()> {
        let notes = self.run.tasks.notes();
        let _lock = notes.lock()?;
        let (path, text) = self.progress_with(entry)?;
        Ok(notes.extend(&path, &text)?)
    }

    fn progress_with(&self, entry: &str) -> Result<(String, String)> {
        let notes = self.run.tasks.notes();
        let old = notes.shared(NoteKind::Progress)?.map(|note| note.text);
        Ok((
            notes.shared_path(NoteKind::Progress),
            derot_notes::progress::with_entry(old.as_deref(), self.task.track.as_deref(), entry),
        ))
    }

    /// derot's files as they will be once the task is done. They are committed first and written
    /// afterwards, so that the files never say "done" before the commit exists.
    fn own_files(&self, entry: &str) -> Result<Vec<OwnFile>> {
        let (home, mut tasks) = (&self.run.home, self.run.tasks.load()?);
        tasks.set_status(&self.task.id, Status::Done, self.task.verify.as_deref())?;
        let mut files = vec![
            (derot_store::notes::TASKS.to_owned(), tasks.text().to_owned()),
            self.progress_with(entry)?,
        ];
        for path in self.run.tasks.notes().own_files() {
            if files.iter().all(|(known, _)| *known != path) {
                files.extend(home.read(&path).map(|text| (path, text)));
            }
        }
        let from_top = |(path, text): OwnFile| (home.checkout.in_repository(&path), text);
        Ok(self.screen_own(files.into_iter().map(from_top).collect()))
    }

    fn trailer(&self) -> String {
        format!("Derot-Task: {}", self.task.id)
    }
}
