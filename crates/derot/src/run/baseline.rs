//! What is true of the tasks before any work: no "done" is taken on trust.

use std::collections::HashMap;

use anyhow::Result;
use derot_core::page;
use derot_core::tasks::{Failure, Graph, Reason, Status, Task};

use super::Run;
use super::place::Place;
use crate::view;

pub fn take(run: &Run<'_>) -> Result<()> {
    let _running = match run.home.start(run, "start.log")? {
        Ok(running) => running,
        Err(failure) => {
            run.stop(Reason::StartFailed, failure.text);
            return Ok(());
        }
    };
    let (graph, head) = (run.graph()?, run.home.checkout.head()?);
    let mut again = HashMap::new();
    for task in graph.finished() {
        let Some(command) = &task.verify else { continue };
        let mut failure = before(run, &run.home, &head, task)?;
        // One flaky result should not cost a session.
        if failure.is_some() && !again.contains_key(command) {
            again.insert(command, run.home.check(run, command, &log(task))?);
        }
        failure = failure.and(again.get(command).cloned().flatten());
        match failure {
            Some(failure) => {
                run.set_status(&task.id, Status::Todo, None)?;
                view::event(&task.id, view::YELLOW, &format!("is open again: {}", failure.text));
            }
            None if !task.is_verified() => run.set_status(&task.id, Status::Done, Some(command))?,
            None => {}
        }
    }
    let mut passing = Vec::new();
    for task in
        run.asked(&graph).filter(|task| task.status == Status::Todo && task.verify.is_some())
    {
        let mut work = run.desk.work(&task.id)?;
        if work.was_failing || work.flight.is_some() || !run.is_agreed(task) {
            continue;
        } else if before(run, &run.home, &head, task)?.is_none() {
            passing.push(task.id.clone());
        } else if has_own_check(&graph, task) {
            work.was_failing = true;
            run.runs.set_work(&task.id, Some(&work))?;
        }
    }
    if !passing.is_empty() {
        let ids = page::some(&passing, 5);
        view::warn(&format!(
            "the check passes before any work, so it shows only that nothing broke: {ids}"
        ));
    }
    Ok(())
}

/// How a task's check goes on `commit`, which `place` must be at.
pub fn before(run: &Run<'_>, place: &Place, commit: &str, task: &Task) -> Result<Option<Failure>> {
    let Some(command) = &task.verify else { return Ok(None) };
    // A worktree lacks the home's ignored files, and may fare otherwise.
    let key = (format!("{commit} {}", place.project.root.display()), command.clone());
    if let Some(known) = run.tally().before.get(&key) {
        return Ok(known.clone());
    }
    let failure = place.check(run, command, &log(task))?;
    run.tally().before.insert(key, failure.clone());
    Ok(failure)
}

/// One that several tasks share says nothing about any one of them.
fn has_own_check(graph: &Graph, task: &Task) -> bool {
    graph.tasks().iter().all(|other| other.id == task.id || other.verify != task.verify)
}

fn log(task: &Task) -> String {
    format!("{}/before.log", task.id)
}
