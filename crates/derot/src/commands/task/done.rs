//! `derot task done`.

use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::terminal::{self, progress};
use derot_run::records::{Baseline, Work};
use derot_run::runner::command::{CheckRun, Command, Output, shell};
use derot_run::runner::verify::Verifier;
use derot_run::runner::workdir::Workdir;
use derot_run::runner::{ignored, recovery};
use derot_run::task_list::{self, TaskList};
use derot_run::tasks::proof::CheckOutput;
use derot_run::tasks::{Failure, Reason, Status, Task};
use derot_store::notes::LOCAL;
use derot_store::process;
use derot_text::{page, text};

/// Whether it is now done.
pub fn run(app: &App, tasks: &TaskList<'_>, id: &str) -> Result<bool> {
    let graph = tasks.load()?.graph;
    super::ensure_free(tasks, &graph, id)?;
    let task = task_list::find(&graph, id)?;
    if let Some(failure) =
        task.verify.as_ref().map(|it| verify(tasks, task, it)).transpose()?.flatten()
    {
        terminal::event(id, terminal::RED, &format!("is not done: {}", failure.text));
        terminal::tell(
            &failure.details.iter().map(|line| format!("  {line}\n")).collect::<String>(),
        );
        terminal::note(&format!("all of its output is in {LOCAL}/runs/{id}/done.log"));
        if !matches!(failure.reason, Reason::CheckFailed | Reason::NoTests) {
            terminal::note(&format!(
                "if that is as you intend, commit it, and run `derot task retry --afresh {id}` to forget the earlier failure"
            ));
        }
        if task.status == Status::Done {
            super::edit(app, tasks, |file| file.set_status(id, Status::Todo, None))?;
        }
        return Ok(false);
    }
    super::edit(app, tasks, |file| file.set_status(id, Status::Done, task.verify.as_deref()))?;
    let proof =
        if task.verify.is_some() { "its check passed" } else { "unverified, as it has no check" };
    terminal::event(id, terminal::GREEN, &format!("done; {proof}"));
    let open: Vec<String> = graph.waits_for(task).map(|task| task.id.clone()).collect();
    if !open.is_empty() {
        terminal::warn(&format!("it comes after what is not done: {}", page::some(&open, 4)));
    }
    Ok(true)
}

/// A failing check is remembered, for the next pass to be compared with.
fn verify(tasks: &TaskList<'_>, task: &Task, command: &str) -> Result<Option<Failure>> {
    terminal::note(&format!("running {}", text::code(command)));
    let interrupted = process::catch_signals().context("cannot catch signals")?;
    let checkout =
        task_list::checkout(&tasks.project, tasks.config).ok().filter(|it| it.head().is_ok());
    let workdir = checkout.map(Workdir::new);
    // Files may be set aside only while no run is at work in this checkout.
    let lock = workdir.as_ref().map(|workdir| workdir.runs.lock()).transpose()?.flatten();
    let workdir = workdir.filter(|_| lock.is_some());
    workdir.iter().try_for_each(recovery::bring_back)?;

    let records = tasks.records()?;
    let mut work = records.work(&task.id)?.unwrap_or_default();
    let run =
        |ending: &str| check(tasks, command, &format!("{}/done{ending}", task.id), &interrupted);
    let verifier = Verifier { task, command, baseline: work.baseline_of(command), run: &run };
    let checked = verifier.check(workdir.as_ref())?;
    let failure = match (&checked.failure, &workdir) {
        (None, Some(workdir)) => other_cause(&verifier, workdir, &work, &checked)?,
        (failure, _) => failure.clone(),
    };
    let old = work.clone();
    match failure.as_ref().map(|it| it.reason) {
        None => (work.baseline, work.ignored_work) = Default::default(),
        Some(Reason::CheckFailed | Reason::NoTests) => {
            work.baseline = Some(baseline(command, &checked, workdir.as_ref(), verifier.baseline)?);
        }
        Some(_) => {}
    }
    if work != old {
        records.set_work(&task.id, Some(&work))?;
    }
    Ok(failure)
}

fn check(
    tasks: &TaskList<'_>,
    command: &str,
    log: &str,
    interrupted: &AtomicBool,
) -> Result<CheckRun> {
    let (output, limit) =
        (Output::new(&tasks.notes(), log, "")?, tasks.config.run.check_time.duration());
    let dir = &tasks.project.root;
    let check = Command { program: "sh", args: shell(command), dir, env: &[], limit, interrupted };
    let outcome = progress::show("the check is running", |_| check.run(&output))?;
    Ok(outcome.of_check(command))
}

/// A failure, if something other than the work made the check pass. Changes that the user has
/// committed are not questioned.
fn other_cause(
    verifier: &Verifier<'_>,
    workdir: &Workdir,
    work: &Work,
    passed: &CheckRun,
) -> Result<Option<Failure>> {
    let (checkout, tree) = (&workdir.checkout, snapshot(workdir)?);
    let uncommitted = checkout.changes("HEAD", &tree)?;
    if let Some(failure) = verifier.with_old_tests(workdir, ("HEAD", &uncommitted), Some(passed))? {
        return Ok(Some(failure));
    }
    let Some(Baseline { tree: Some(then), ignored: Some(before), .. }) = verifier.baseline else {
        return Ok(None);
    };
    let changes = checkout.changes(then, &tree).unwrap_or(uncommitted);
    let paths = ignored::new_work(checkout, (before, &work.ignored_work), &changes)?;
    match verifier.without_uncommitted(workdir, &paths)? {
        None if verifier.lacks_cause(workdir, &tree) => verifier.without_changes(workdir, &tree),
        failure => Ok(failure),
    }
}

fn baseline(
    command: &str,
    failed: &CheckRun,
    workdir: Option<&Workdir>,
    old: Option<&Baseline>,
) -> Result<Baseline> {
    let commit = workdir.and_then(|workdir| workdir.checkout.resolve("HEAD"));
    // Keep the first list of failing tests until the next commit, so that tests cannot be removed
    // one at a time unnoticed.
    let first = old.filter(|old| old.commit == commit && old.tests.blames_tests());
    let tests = || CheckOutput::new(command, &failed.output).failing_tests();
    Ok(Baseline {
        command: command.to_owned(),
        tests: first.map_or_else(tests, |old| old.tests.clone()),
        tree: workdir.map(snapshot).transpose()?,
        ignored: workdir.map(|workdir| ignored::now(&workdir.checkout)).transpose()?,
        commit,
    })
}

/// The files as they are, without the caches that a check writes.
fn snapshot(workdir: &Workdir) -> Result<String> {
    let (checkout, mut skipped) = (&workdir.checkout, workdir.artifacts()?);
    let untracked = checkout.untracked()?;
    skipped
        .extend(untracked.iter().filter_map(|path| checkout.cache_around(path)).map(str::to_owned));
    Ok(checkout.snapshot("HEAD", &skipped)?)
}
