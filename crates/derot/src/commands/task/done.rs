//! `derot task done`.

use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::terminal::{self, progress};
use derot_run::records::{Baseline, Work};
use derot_run::runner::command::{CheckRun, Command, Output, shell};
use derot_run::runner::place::Place;
use derot_run::runner::verify::Verifier;
use derot_run::runner::{ignored, recovery};
use derot_run::task_list::{self, Desk};
use derot_run::tasks::proof::CheckOutput;
use derot_run::tasks::{Failure, Reason, Status, Task};
use derot_store::notes::LOCAL;
use derot_store::process;
use derot_text::{page, text};

/// Whether it is now done.
pub fn run(app: &App, desk: &Desk<'_>, id: &str) -> Result<bool> {
    let graph = desk.load()?.graph;
    super::ensure_free(desk, &graph, id)?;
    let task = task_list::find(&graph, id)?;
    if let Some(failure) =
        task.verify.as_ref().map(|it| verify(desk, task, it)).transpose()?.flatten()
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
            super::edit(app, desk, |file| file.set_status(id, Status::Todo, None))?;
        }
        return Ok(false);
    }
    super::edit(app, desk, |file| file.set_status(id, Status::Done, task.verify.as_deref()))?;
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
fn verify(desk: &Desk<'_>, task: &Task, command: &str) -> Result<Option<Failure>> {
    terminal::note(&format!("running {}", text::code(command)));
    let interrupted = process::catch_signals().context("cannot catch signals")?;
    let checkout =
        task_list::checkout(&desk.project, desk.config).ok().filter(|it| it.head().is_ok());
    let place = checkout.map(Place::new);
    // Files may be set aside only while no run is at work in this checkout.
    let lock = place.as_ref().map(|place| place.runs.lock()).transpose()?.flatten();
    let place = place.filter(|_| lock.is_some());
    place.iter().try_for_each(recovery::bring_back)?;

    let records = desk.records()?;
    let mut work = records.work(&task.id)?.unwrap_or_default();
    let run =
        |ending: &str| check(desk, command, &format!("{}/done{ending}", task.id), &interrupted);
    let verifier = Verifier { task, command, baseline: work.baseline_of(command), run: &run };
    let checked = verifier.check(place.as_ref())?;
    let failure = match (&checked.failure, &place) {
        (None, Some(place)) => other_cause(&verifier, place, &work, &checked)?,
        (failure, _) => failure.clone(),
    };
    let old = work.clone();
    match failure.as_ref().map(|it| it.reason) {
        None => (work.baseline, work.ignored_work) = Default::default(),
        Some(Reason::CheckFailed | Reason::NoTests) => {
            work.baseline = Some(baseline(command, &checked, place.as_ref(), verifier.baseline)?);
        }
        Some(_) => {}
    }
    if work != old {
        records.set_work(&task.id, Some(&work))?;
    }
    Ok(failure)
}

fn check(desk: &Desk<'_>, command: &str, log: &str, interrupted: &AtomicBool) -> Result<CheckRun> {
    let (output, limit) =
        (Output::new(&desk.notes(), log, "")?, desk.config.run.check_time.duration());
    let dir = &desk.project.root;
    let check = Command { program: "sh", args: shell(command), dir, env: &[], limit, interrupted };
    let outcome = progress::show("the check is running", |_| check.run(&output))?;
    Ok(outcome.of_check(command))
}

/// Why the pass may not be the doing of the work. What the user has committed is taken as meant.
fn other_cause(
    verifier: &Verifier<'_>,
    place: &Place,
    work: &Work,
    passed: &CheckRun,
) -> Result<Option<Failure>> {
    let (checkout, tree) = (&place.checkout, snapshot(place)?);
    let uncommitted = checkout.changes("HEAD", &tree)?;
    if let Some(failure) = verifier.with_old_tests(place, ("HEAD", &uncommitted), Some(passed))? {
        return Ok(Some(failure));
    }
    let Some(Baseline { tree: Some(then), ignored: Some(before), .. }) = verifier.baseline else {
        return Ok(None);
    };
    let changes = checkout.changes(then, &tree).unwrap_or(uncommitted);
    let paths = ignored::new_work(checkout, (before, &work.ignored_work), &changes)?;
    match verifier.without_uncommitted(place, &paths)? {
        None if verifier.lacks_cause(place, &tree) => verifier.without_changes(place, &tree),
        failure => Ok(failure),
    }
}

fn baseline(
    command: &str,
    failed: &CheckRun,
    place: Option<&Place>,
    old: Option<&Baseline>,
) -> Result<Baseline> {
    let commit = place.and_then(|place| place.checkout.resolve("HEAD"));
    // Until the next commit the first failure stands, so that tests cannot vanish one at a time.
    let first = old.filter(|old| old.commit == commit && old.tests.blames_tests());
    let tests = || CheckOutput::new(command, &failed.output).failing_tests();
    Ok(Baseline {
        command: command.to_owned(),
        tests: first.map_or_else(tests, |old| old.tests.clone()),
        tree: place.map(snapshot).transpose()?,
        ignored: place.map(|place| ignored::now(&place.checkout)).transpose()?,
        commit,
    })
}

/// The files as they are, without the caches that a check writes.
fn snapshot(place: &Place) -> Result<String> {
    let (checkout, mut skipped) = (&place.checkout, place.litter()?);
    let untracked = checkout.untracked()?;
    skipped
        .extend(untracked.iter().filter_map(|path| checkout.cache_around(path)).map(str::to_owned));
    Ok(checkout.snapshot("HEAD", &skipped)?)
}
