//! One attempt at one task: choosing its checkout, beginning it, and pausing it.

use std::sync::PoisonError;

use anyhow::Result;
use derot_app::{app, terminal};
use derot_notes::constraints;
use derot_store::checkout::worktrees::NewWorktree;
use derot_store::config::PROJECT_CONFIG;
use derot_store::config::workflow::PhaseKind;
use derot_store::notes;
use derot_store::process::Job;

use super::command::Interrupted;
use super::workdir::Workdir;
use super::{Run, baseline, ignored, preflight};
use crate::records::{Attempt, Work};
use crate::tasks::protect::{self, Protected};
use crate::tasks::{Failure, Graph, Reason, Task};

pub struct Worker<'a> {
    pub run: &'a Run<'a>,
    pub task: &'a Task,
    /// Its `attempt` is taken out and kept in the next field, where it need not be an `Option`.
    pub work: Work,
    pub attempt: Attempt,
    pub workdir: Workdir,
    /// What the start script left running.
    pub running: Option<Job>,
    /// Rotations in a row with no change.
    pub idle_rotations: u32,
}

/// What follows a step.
pub enum Next {
    Step,
    Land,
    /// The attempt is saved and undone.
    Fail(Failure),
    /// It counts as a failed attempt, but the work stays for the next.
    Retry(Failure),
    /// The work stays as it is, for a later run.
    Leave,
}

pub fn attempt(run: &Run<'_>, task: &Task) -> Result<()> {
    let mut work = run.tasks.work(&task.id)?;
    work.awaits_approval = false;
    let workdir = workdir(run, task, &mut work)?;
    let (is_new, attempt) = (work.attempt.is_none(), work.attempt.take().unwrap_or_default());
    let mut worker = Worker { run, task, work, attempt, workdir, running: None, idle_rotations: 0 };
    let result = worker.go(is_new);
    // Ctrl-C during a check leaves a consistent state, so the attempt can be paused as it would be
    // between two steps.
    if result.as_ref().is_err_and(|error| error.is::<Interrupted>())
        && worker.attempt.closing.is_none()
    {
        worker.leave()?;
    }
    result
}

impl Worker<'_> {
    fn go(&mut self, is_new: bool) -> Result<()> {
        self.workdir.note_artifacts(true)?;
        if std::mem::take(&mut self.attempt.killed) {
            self.save()?;
        }
        if self.close_again()? {
            return Ok(());
        }
        if is_new
            && let Some(failure) = self.work.failures.last().cloned().filter(|_| self.is_spent())
        {
            return self.block(&failure);
        }
        if is_new {
            self.begin()?;
        } else {
            self.carry_on()?;
        }
        if !self.start()? {
            return self.leave();
        }
        if self.attempt.began.is_empty() {
            let (run, base) = (self.run, &self.attempt.base);
            self.attempt.failed_before =
                baseline::record(run, &self.workdir, base, self.task, &mut self.work)?;
            self.attempt.prepared = Some(ignored::now(&self.workdir.checkout)?);
            self.attempt.began = self.snapshot()?;
            self.attempt.protected = self.protected()?;
            self.save()?;
        }
        let phases = self.run.phases(self.task)?;
        loop {
            let is_due = |kind, name| match kind {
                PhaseKind::Implement => self.attempt.checked.is_none(),
                _ => !self.work.phases.contains(name),
            };
            let next = match phases.iter().find(|phase| is_due(phase.kind, &phase.name)) {
                Some(phase) => self.step(phase)?,
                None => Next::Land,
            };
            match next {
                Next::Step => self.save()?,
                Next::Land => return self.land(),
                Next::Leave => return self.leave(),
                Next::Retry(failure)
                    if self.work.spent.attempts + 1
                        < self.run.options.settings.max_attempts.get() =>
                {
                    self.count(failure);
                    self.save()?;
                }
                Next::Fail(failure) | Next::Retry(failure) => return self.fail(failure),
            }
        }
    }

    /// Whether the start script, if there is one, went well.
    pub fn start(&mut self) -> Result<bool> {
        self.running = None;
        match self.workdir.start(self.run, &format!("{}/start.log", self.task.id))? {
            Ok(running) => self.running = running,
            Err(failure) => {
                self.run.stop(Reason::StartFailed, failure.text);
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn save(&self) -> Result<()> {
        self.run.runs.beat();
        let attempt = Some(self.attempt.clone()).filter(|attempt| !attempt.base.is_empty());
        Ok(self.run.runs.set_work(&self.task.id, Some(&Work { attempt, ..self.work.clone() }))?)
    }

    pub fn say(&self, style: anstyle::Style, text: &str) {
        terminal::event(&self.task.id, style, text);
    }

    pub fn warn(&self, text: &str) {
        self.say(terminal::YELLOW, text);
    }

    /// Saves a file in the task's local folder, and returns its path from the project's root.
    pub fn save_file(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String> {
        let name = format!("runs/{}/{name}", self.task.id);
        Ok(self.run.tasks.notes().keep_local(&name, content)?)
    }

    pub fn snapshot(&self) -> Result<String> {
        self.workdir.snapshot(&self.attempt, &self.attempt.base)
    }

    /// Names a file of the latest session.
    pub fn file(&self, ending: &str) -> String {
        format!("{}/{}{ending}", self.task.id, self.work.sessions)
    }

    /// Whether it has used up its attempts, or met a cap.
    pub fn is_spent(&self) -> bool {
        self.work.spent.attempts >= self.run.options.settings.max_attempts.get()
            || self.cap(&self.work.spent).is_some()
    }

    fn begin(&mut self) -> Result<()> {
        let (checkout, home) = (&self.workdir.checkout, &self.run.home.checkout);
        let _steady = self.run.landing.lock().unwrap_or_else(PoisonError::into_inner);
        if self.work.worktree.is_some() {
            self.reset_own_files()?;
            checkout.advance_to(&home.head()?)?;
            checkout.copy_own_files(home)?;
        }
        let mut ignored = checkout.ignored()?;
        // If this attempt stops ignoring what an earlier one made, it can be committed.
        ignored.retain(|entry| self.work.ignored_work.iter().all(|path| path != entry));
        ignored.extend(checkout.untracked()?.into_iter().filter(|path| path.ends_with('/')));
        let finished = self.run.graph()?.finished().map(|task| task.id.clone()).collect();
        self.attempt = Attempt {
            branch: checkout.branch(),
            base: checkout.head()?,
            finished,
            ignored,
            notes: self
                .notes()
                .own_files()
                .into_iter()
                .filter_map(|path| Some((path.clone(), self.workdir.read(&path)?)))
                .collect(),
            ..Attempt::default()
        };
        self.work.phases.retain(|phase| phase != "review");
        self.save()
    }

    fn carry_on(&mut self) -> Result<()> {
        self.say(terminal::DIM, "carrying on from where the last run stopped");
        if std::mem::take(&mut self.attempt.paused) {
            self.attempt.notes.clear();
            self.attempt.protected = self.protected()?;
        }
        // What the user has committed since is no part of the attempt, even a change to a check.
        let floor = self.floor();
        if floor != self.attempt.base {
            let (checkout, read) = (&self.workdir.checkout, |path: &str| self.workdir.read(path));
            for file in &mut self.attempt.protected {
                if checkout.text_at(&floor, &checkout.in_repository(&file.path)) == read(&file.path)
                {
                    *file = Protected::seal(&file.path, file.part.as_deref(), &read);
                }
            }
            self.attempt.base = floor;
        }
        self.restore_notes(false)?;
        self.workdir.sort_artifacts()?;
        // Whatever passed before may have been changed since.
        let tree = self.snapshot()?;
        if self.attempt.checked.take_if(|checked| *checked != tree).is_some() {
            self.attempt.unjudged = true;
            self.work.phases.retain(|phase| phase != "review");
        }
        self.save()
    }

    /// Pauses the attempt for a later run. If it has changed nothing, it is dropped instead.
    fn leave(&mut self) -> Result<()> {
        if self.attempt.base.is_empty() {
            return self.release();
        }
        if let Some(failure) = self.tampering()? {
            return self.fail(failure);
        }
        let (checkout, attempt) = (&self.workdir.checkout, &self.attempt);
        let is_clean = self.snapshot()? == checkout.tree_of(&attempt.base)?;
        if is_clean
            && attempt.handoff.is_none()
            && checkout.head()? == attempt.base
            && checkout.branch() == attempt.branch
        {
            return self.release();
        }
        (self.attempt.paused, self.attempt.left) = (true, Some(self.snapshot()?));
        self.save()
    }

    /// Ends the attempt, and takes its worktree away if nothing is lost by that.
    pub fn release(&mut self) -> Result<()> {
        (self.attempt, self.running) = (Attempt::default(), None);
        if self.work.worktree.is_some() {
            self.reset_own_files()?;
        }
        let name = self.work.worktree.take();
        self.save()?;
        name.iter().for_each(|name| preflight::remove_worktree(&self.run.home, name));
        Ok(())
    }

    /// Resets derot's own files in a worktree. The agent's edits to them go to the local history,
    /// and are not committed.
    pub fn reset_own_files(&self) -> Result<()> {
        let checkout = &self.workdir.checkout;
        Ok(checkout.reset_own_files(|path, content| match checkout.was_copied(path, content) {
            true => Ok(false),
            false => self.run.tasks.notes().remember(path, content, app::now()).map(|()| false),
        })?)
    }

    /// Puts back the notes that have gone since the attempt began. With `all`, also those that were
    /// changed, unless a pin was added, which only the user does.
    pub fn restore_notes(&self, all: bool) -> Result<()> {
        let (notes, pins) = (self.notes(), |text: &str| constraints::read(text).len());
        let written_here =
            [notes.shared_path(notes::NoteKind::Progress), PROJECT_CONFIG.to_owned()];
        for (path, old) in
            self.attempt.notes.iter().filter(|(path, _)| path != derot_store::notes::TASKS)
        {
            let is_spoilt = |now: String| {
                all && now != *old && pins(&now) <= pins(old) && !written_here.contains(path)
            };
            if self.workdir.read(path).is_none_or(is_spoilt) {
                notes.overwrite(path, Some(old), app::now())?;
            }
        }
        Ok(())
    }

    fn protected(&self) -> Result<Vec<Protected>> {
        let mut protected = protected(&self.workdir, &self.run.graph()?);
        protected.retain(|file| !self.task.names(&file.path));
        if self.work.worktree.is_some() {
            protected
                .push(Protected::file(derot_store::notes::TASKS, &|path| self.workdir.read(path)));
        }
        Ok(protected)
    }
}

/// The files that the tasks' checks consist of.
pub fn protected(workdir: &Workdir, graph: &Graph) -> Vec<Protected> {
    let mut found = Vec::new();
    for command in graph.tasks().iter().filter_map(|task| task.verify.as_ref()) {
        protect::of_check(command, &|path| workdir.read(path), &mut found);
    }
    found
}

fn workdir(run: &Run<'_>, task: &Task, work: &mut Work) -> Result<Workdir> {
    let home = &run.home.checkout;
    let known = work.worktree.as_ref().and_then(|name| home.worktree(name).ok());
    // Skip a locked worktree: git keeps one locked until it is fully created.
    let known = known.filter(|tree| !tree.is_locked).and_then(|tree| home.beside(&tree.path).ok());
    match known {
        Some(checkout) => return Ok(Workdir::new(checkout)),
        None if work.worktree.take().is_some() => work.attempt = None,
        None => {}
    }
    if work.attempt.is_some() || run.options.jobs == 1 {
        return Ok(Workdir::new(home.clone()));
    }
    let _alone = run.landing.lock().unwrap_or_else(PoisonError::into_inner);
    let name = home.free_worktree_name(&format!("task-{}", task.id))?;
    work.worktree = Some(name.clone());
    run.runs.set_work(&task.id, Some(work))?;
    let copy = preflight::copies(run.app, run.tasks.config);
    Ok(Workdir::new(
        home.add_worktree(&name, &NewWorktree { copy: &copy, ..NewWorktree::default() })?.0,
    ))
}
