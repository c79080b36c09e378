//! Reading and editing the task file. During a run, the copy that the run sealed is what counts:
//! the agent can reach the file, so any change that derot did not make is detected and undone.

use derot_store::notes::TASKS;
use derot_store::{Error, project};
use derot_text::hash;
use derot_text::time::Millis;

use super::TaskList;
use crate::records::Run;
use crate::task_file::TaskFile;
use crate::tasks::{Status, Task};

impl TaskList<'_> {
    pub fn load(&self) -> Result<TaskFile, Error> {
        match self.sealed()? {
            Some((run, true)) => TaskFile::parse(run.tasks.unwrap_or_default().0),
            Some((run, false)) => self.salvage(&run),
            None => TaskFile::parse(self.on_disk()?),
        }
    }

    /// Applies `change` under the lock. Returns the new file, with the warnings about the old one.
    pub fn edit(
        &self,
        now: Millis,
        change: impl FnOnce(&mut TaskFile) -> Result<(), Error>,
    ) -> Result<TaskFile, Error> {
        let _lock = self.notes().lock()?;
        let mut file = self.load()?;
        let (old, warnings) = (file.text().to_owned(), std::mem::take(&mut file.warnings));
        change(&mut file)?;
        file.warnings = warnings;
        let is_untouched = self.on_disk().is_ok_and(|text| text == old);
        match self.sealed()?.zip(self.runs.as_ref()) {
            Some(((run, true), runs)) => {
                runs.set_run(Some(&Run {
                    tasks: Some((file.text().into(), hash::of(&old))),
                    ..run
                }))?;
                // If someone else has changed the file, leave it, so that the run detects the
                // change.
                if is_untouched {
                    self.write(file.text(), None)?;
                }
            }
            Some(((run, false), runs)) => {
                self.write(file.text(), Some(now).filter(|_| !is_untouched))?;
                runs.set_run(Some(&Run { tasks: None, ..run }))?;
            }
            None if file.text() != old => self.write(file.text(), None)?,
            None => {}
        }
        Ok(file)
    }

    /// Seals a copy of the task file in `run`'s record, and marks that run as active until the
    /// result is dropped.
    pub fn seal(&self, run: Run) -> Result<Option<std::fs::File>, Error> {
        let (Some(runs), _lock) = (&self.runs, self.notes().lock()?) else { return Ok(None) };
        let file = self.load()?;
        if self.on_disk().ok().as_deref() != Some(file.text()) {
            self.write(file.text(), Some(run.started))?;
        }
        runs.set_run(Some(&Run { tasks: Some((file.text().to_owned(), 0)), ..run }))?;
        runs.start_work()
    }

    /// Puts the sealed text back, and returns what the file held if that was something else.
    pub fn restore(&self, now: Millis) -> Result<Option<String>, Error> {
        let _lock = self.notes().lock()?;
        let Some((Run { tasks: Some((sealed, _)), .. }, _)) = self.sealed()? else {
            return Ok(None);
        };
        let found = self.on_disk().unwrap_or_default();
        if found == sealed {
            return Ok(None);
        }
        self.write(&sealed, Some(now)).map(|()| Some(found))
    }

    /// The run whose sealed copy counts, and whether it is alive. A dead run's copy counts only if
    /// its agent may have been working in this folder.
    fn sealed(&self) -> Result<Option<(Run, bool)>, Error> {
        let Some(runs) = &self.runs else { return Ok(None) };
        let Some(run) = runs.run()?.filter(|run| run.tasks.is_some()) else { return Ok(None) };
        if runs.is_at_work() {
            return Ok(Some((run, true)));
        }
        let works = runs.all_work()?;
        let busy = works.values().filter_map(|work| work.attempt.as_ref()).find(|it| !it.paused);
        let Some((attempt, checkout)) = busy.zip(self.checkout.as_ref()) else { return Ok(None) };
        // A version that the user has committed since then wins over the sealed copy.
        let path = checkout.in_repository(TASKS);
        let committed = checkout.text_at("HEAD", &path).filter(|_| !checkout.was_moved_by_run());
        let is_users = committed.is_some()
            && committed == self.on_disk().ok()
            && committed != checkout.text_at(&attempt.base, &path);
        Ok((run.branch == checkout.branch() && !is_users).then_some((run, false)))
    }

    /// Either the agent or, since the kill, the user may have changed the file. New tasks are kept.
    fn salvage(&self, run: &Run) -> Result<TaskFile, Error> {
        let (sealed, before) = run.tasks.clone().unwrap_or_default();
        let (mut sealed, text) = (TaskFile::parse(sealed)?, self.on_disk().unwrap_or_default());
        if text == sealed.text() || hash::of(&text) == before {
            return Ok(sealed);
        }
        let found = TaskFile::parse(text).ok();
        let tasks = found.as_ref().map_or(&[][..], |file| file.graph.tasks());
        let bare = |task: &Task| Task { line: 0, after_line: 0, ..task.clone() };
        let is_kept = |old: &Task| tasks.iter().any(|task| bare(task) == bare(old));
        if let Some(found) = found.as_ref().filter(|_| sealed.graph.tasks().iter().all(is_kept)) {
            return Ok(found.clone());
        }
        let new = tasks.iter().filter(|task| sealed.graph.get(&task.id).is_none());
        sealed
            .add(&new.map(|task| Task { status: Status::Todo, ..task.clone() }).collect::<Vec<_>>())
            .ok();
        sealed.warnings.push(format!(
            "{TASKS} changed while a run that was killed had it, so its tasks count as they were; \
             the changed file goes to .derot/local/history/"
        ));
        Ok(sealed)
    }

    fn on_disk(&self) -> Result<String, Error> {
        Ok(project::read_text(&self.project.inside(TASKS)?)?.unwrap_or_default())
    }

    /// With a time, what it replaces is kept in the history.
    fn write(&self, text: &str, keep_at: Option<Millis>) -> Result<(), Error> {
        match keep_at {
            Some(now) => self.notes().overwrite(TASKS, Some(text), now),
            None => self.notes().extend(TASKS, text),
        }
    }
}
