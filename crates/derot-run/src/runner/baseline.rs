//! Runs the checks before any work: a task that is marked done must really pass, and an open one
//! gets its baseline.

use std::collections::HashMap;

use anyhow::Result;
use derot_app::terminal;
use derot_text::page;

use super::verify::Verifier;
use super::workdir::Workdir;
use super::{Run, ignored};
use crate::records::{Baseline, Work};
use crate::tasks::proof::{CheckOutput, FailingTests};
use crate::tasks::{Failure, Graph, Reason, Status, Task};

#[derive(Clone)]
pub struct Failed {
    failure: Failure,
    tests: FailingTests,
}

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
        let mut failure = before(run, &run.home, &head, task)?.map(|it| it.failure);
        // One flaky result should not cost a session.
        if failure.is_some() && !again.contains_key(command) {
            again.insert(command, run.home.check(run, command, &log(task))?.failure);
        }
        failure = failure.and(again.get(command).cloned().flatten());
        if failure.is_none() && !task.is_verified() {
            failure = unproven(run, task, command)?;
        }
        match failure {
            Some(failure) => {
                run.set_status(&task.id, Status::Todo, None)?;
                terminal::event(
                    &task.id,
                    terminal::YELLOW,
                    &format!("is open again: {}", failure.text),
                );
            }
            None if !task.is_verified() => run.set_status(&task.id, Status::Done, Some(command))?,
            None => {}
        }
    }
    let mut passing = Vec::new();
    for task in
        run.asked(&graph).filter(|task| task.status == Status::Todo && task.verify.is_some())
    {
        let mut work = run.tasks.work(&task.id)?;
        let has_baseline = task.verify.as_ref().is_some_and(|it| work.baseline_of(it).is_some());
        if has_baseline || work.attempt.is_some() || !run.is_agreed(task) {
            continue;
        } else if record(run, &run.home, &head, task, &mut work)? {
            run.runs.set_work(&task.id, Some(&work))?;
        } else {
            passing.push(task.id.clone());
        }
    }
    if !passing.is_empty() {
        let ids = page::some(&passing, 5);
        terminal::warn(&format!(
            "the check passes before any work, so it shows only that nothing broke: {ids}"
        ));
    }
    Ok(())
}

/// Whether a task's check fails on `commit`, which `workdir` must be at. If so, that becomes the
/// baseline in `work`.
pub fn record(
    run: &Run<'_>,
    workdir: &Workdir,
    commit: &str,
    task: &Task,
    work: &mut Work,
) -> Result<bool> {
    let Some((failed, command)) = before(run, workdir, commit, task)?.zip(task.verify.clone())
    else {
        return Ok(false);
    };
    // Tests that have vanished since they last failed must not drop out of the comparison.
    let earlier = work.baseline_of(&command).map(|it| it.tests.clone());
    let earlier = earlier.filter(|it| it.blames_tests() && failed.tests.found_none);
    work.baseline = Some(Baseline {
        command,
        tests: earlier.unwrap_or(failed.tests),
        commit: Some(commit.to_owned()),
        tree: Some(workdir.checkout.tree_of(commit)?),
        ignored: Some(ignored::now(&workdir.checkout)?),
    });
    Ok(true)
}

/// Forgets the cached results of a check. Called when it has passed with no change, which shows
/// that they are out of date.
pub fn forget(run: &Run<'_>, command: &str) {
    run.tally().before.retain(|(_, known), _| known != command);
}

/// Whether no other task has the same check. A shared check proves nothing about any one task.
pub fn has_own_check(graph: &Graph, task: &Task) -> bool {
    graph.tasks().iter().all(|other| other.id == task.id || other.verify != task.verify)
}

fn before(run: &Run<'_>, workdir: &Workdir, commit: &str, task: &Task) -> Result<Option<Failed>> {
    let Some(command) = &task.verify else { return Ok(None) };
    // Cache by folder as well: a worktree lacks the main checkout's ignored files, and may get
    // another result.
    let key = (format!("{commit} {}", workdir.project.root.display()), command.clone());
    if let Some(known) = run.tally().before.get(&key) {
        return Ok(known.clone());
    }
    let checked = workdir.check(run, command, &log(task))?;
    let tests = || CheckOutput::new(command, &checked.output).failing_tests();
    let failed = checked.failure.clone().map(|failure| Failed { failure, tests: tests() });
    run.tally().before.insert(key, failed.clone());
    Ok(failed)
}

/// Verifies a task that was marked done by hand after derot had seen its check fail.
fn unproven(run: &Run<'_>, task: &Task, command: &str) -> Result<Option<Failure>> {
    let work = run.tasks.work(&task.id)?;
    let Some(baseline) = work.baseline_of(command) else { return Ok(None) };
    let check = |_: &str| run.home.check(run, command, &log(task));
    let verifier = Verifier { task, command, baseline: Some(baseline), run: &check };
    let tree = run.home.checkout.tree_of("HEAD")?;
    match verifier.check(Some(&run.home))?.failure {
        None if verifier.lacks_cause(&run.home, &tree) => {
            verifier.without_changes(&run.home, &tree)
        }
        failure => Ok(failure),
    }
}

fn log(task: &Task) -> String {
    format!("{}/before.log", task.id)
}
