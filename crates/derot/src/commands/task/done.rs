//! `derot task done`.

use anyhow::{Context, Result};
use derot_core::tasks::{Reason, Status};
use derot_core::{page, text};
use derot_store::process;

use crate::app::App;
use crate::run::command::{Command, Output, shell};
use crate::run::options;
use crate::tasks::{self, Desk};
use crate::{progress, view};

/// Whether it is now done.
pub fn run(app: &App, desk: &Desk<'_>, id: &str) -> Result<bool> {
    let graph = desk.tasks().load()?.graph;
    super::ensure_free(desk, &graph, id)?;
    let task = tasks::find(&graph, id)?;
    if let Some(check) = &task.verify {
        view::note(&format!("running {}", text::code(check)));
        let (output, interrupted) =
            (Output::new(&desk.notes(), &format!("{id}/done.log"), "")?, process::catch_signals());
        let (interrupted, limit) =
            (interrupted.context("cannot catch signals")?, options::check_time(&desk.config.run));
        let command = Command {
            program: "sh",
            args: shell(check),
            dir: &desk.project.root,
            env: &[],
            limit,
            interrupted: &interrupted,
        };
        let outcome =
            progress::show(|_| "the check is running".to_owned(), |_| command.run(&output))?;
        if let Some(failure) = outcome.failure(Reason::CheckFailed, check) {
            view::event(id, view::RED, &format!("is not done: {}", failure.text));
            view::tell(
                &failure.details.iter().map(|line| format!("  {line}\n")).collect::<String>(),
            );
            view::note(&format!("all of its output is in {}", output.name));
            if task.status == Status::Done {
                super::edit(app, desk, |file| file.set_status(id, Status::Todo, None))?;
            }
            return Ok(false);
        }
    }
    super::edit(app, desk, |file| file.set_status(id, Status::Done, task.verify.as_deref()))?;
    let proof =
        if task.verify.is_some() { "its check passed" } else { "unverified, as it has no check" };
    view::event(id, view::GREEN, &format!("done; {proof}"));
    let open: Vec<String> = graph.waits_for(task).map(|task| task.id.clone()).collect();
    if !open.is_empty() {
        view::warn(&format!("it comes after what is not done: {}", page::some(&open, 4)));
    }
    Ok(true)
}
