//! A project's tasks, with what runs know of them.

pub mod board;
mod sealed;

use anyhow::{Context, Result};
use derot_app::terminal;
use derot_store::checkout::Checkout;
use derot_store::config::Config;
use derot_store::notes::Notes;
use derot_store::project::Project;
use derot_text::text;

use crate::records::{Runs, Work};
use crate::task_file::TaskFile;
use crate::tasks::{Graph, Status, Task};

pub struct TaskList<'a> {
    pub project: Project,
    pub config: &'a Config,
    /// `None` outside a repository, where tasks can be kept but not run.
    pub runs: Option<Runs>,
    checkout: Option<Checkout>,
}

impl<'a> TaskList<'a> {
    pub fn new(project: &Project, config: &'a Config) -> Self {
        let checkout = Checkout::open(project).ok();
        Self { project: project.clone(), config, runs: checkout.as_ref().map(Runs::of), checkout }
    }

    pub fn notes(&self) -> Notes<'_> {
        Notes { project: &self.project, config: self.config }
    }

    /// Tells the user of anything odd in the file.
    pub fn load_and_warn(&self) -> Result<TaskFile> {
        let file = self.load()?;
        file.warnings.iter().for_each(|warning| terminal::warn(warning));
        Ok(file)
    }

    /// Adds the tasks of another checkout that this one lacks. With `finished`, also marks as done
    /// the tasks that are done there.
    pub fn import_from(&self, other: &Graph, finished: bool) -> Result<()> {
        self.edit(derot_app::app::now(), |file| {
            let new = other.tasks().iter().filter(|task| file.graph.get(&task.id).is_none());
            let new: Vec<Task> =
                new.map(|task| Task { status: Status::Todo, ..task.clone() }).collect();
            if !new.is_empty() {
                file.add(&new)?;
            }
            for task in other.finished().filter(|_| finished) {
                if file.graph.get(&task.id).is_some_and(|own| own.status != Status::Done) {
                    file.set_status(&task.id, Status::Done, task.passed.as_deref())?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Like `runs`, but also outside a repository.
    pub fn records(&self) -> Result<Runs> {
        match &self.checkout {
            Some(checkout) => Ok(Runs::of(checkout)),
            None => Ok(Runs::without_git(&self.project)?),
        }
    }

    pub fn work(&self, id: &str) -> Result<Work> {
        Ok(self.runs.as_ref().map(|runs| runs.work(id)).transpose()?.flatten().unwrap_or_default())
    }
}

/// The checkout, knowing which of its files are derot's own.
pub fn checkout(project: &Project, config: &Config) -> Result<Checkout> {
    Ok(Checkout::with_notes(&Notes { project, config })?)
}

pub fn find<'g>(graph: &'g Graph, id: &str) -> Result<&'g Task> {
    graph.get(id).with_context(|| {
        format!("no task has the id `{}`\nsee `derot task list`", text::excerpt(id, 70))
    })
}
