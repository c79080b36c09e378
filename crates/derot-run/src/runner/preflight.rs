//! Before a run: is the checkout free and clean, what did a killed run leave, and what will be run?

use std::fs::{self, File};

use anyhow::{Result, anyhow, bail};

use derot_agents::install::skills::SKILLS;
use derot_app::app::App;
use derot_app::terminal::{self, BOLD, DIM, PLAIN, Page};
use derot_store::checkout::Checkout;
use derot_store::config::Config;
use derot_store::config::workflow::Phase;
use derot_store::notes::{Notes, TASKS};
use derot_store::process::table;
use derot_text::page;
use derot_text::text::{self, count, tokens};

use super::options::{Options, shown};
use super::workdir::Workdir;
use super::{recovery, worker};
use crate::records::{Closing, Runs};
use crate::task_list::TaskList;
use crate::tasks::protect::Protected;
use crate::tasks::{Graph, Status, Task};

/// Keeps other runs out of the checkout, and ends what a killed one left running.
pub fn enter(checkout: &Checkout, config: &Config) -> Result<File> {
    let runs = Runs::of(checkout);
    checkout.head()?;
    let Some(lock) = runs.lock()? else {
        let pid = runs.run().ok().flatten().map(|run| format!(" (process {})", run.pid));
        bail!("another run{} has this checkout\nsee `derot task list`", pid.unwrap_or_default());
    };
    for path in runs.remove_torn() {
        terminal::warn(&format!(
            "{} was empty or cut short, as after a crash, so derot goes on without that record",
            path.display()
        ));
    }
    if let Some(dead) = runs.run()? {
        table::sweep(&dead.mark);
        let trees = checkout.worktrees()?.into_iter().filter(|tree| tree.name.starts_with("task-"));
        for there in
            trees.filter_map(|tree| checkout.beside(&tree.path).ok()).chain([checkout.clone()])
        {
            there.clear_dead_locks(dead.started);
            fs::remove_dir_all(there.scratch()).ok();
        }
    }
    let workdir = Workdir::new(checkout.clone());
    let notes = Notes { project: &workdir.project, config };
    recovery::recover(&workdir, &notes)?;
    Ok(lock)
}

/// Drops attempts that no longer apply. Returns the task whose unfinished work is in the home
/// checkout, if any.
pub fn settle(home: &Workdir, tasks: &TaskList<'_>, graph: &Graph) -> Result<Option<String>> {
    let (runs, checkout, mut left) = (Runs::of(&home.checkout), &home.checkout, None);
    for (id, mut work) in runs.all_work()? {
        let status = graph.get(&id).map(|task| task.status);
        let has_moved = work.is_in_place()
            && work.attempt.as_ref().is_some_and(|attempt| attempt.branch != checkout.branch())
            && !checkout.was_moved_by_run();
        if status == Some(Status::Todo) && !has_moved {
            left = left.or(work.is_in_place().then_some(id));
            continue;
        } else if work.attempt.is_none() && work.worktree.is_none() {
            continue;
        }
        // Write a killed run's sealed copy to the task file now: it may be newer, and stops
        // counting once its attempt is dropped.
        tasks.edit(derot_app::app::now(), |_| Ok(()))?;
        if work
            .attempt
            .take()
            .is_some_and(|attempt| matches!(attempt.closing, Some(Closing::Failing { .. })))
        {
            work.spent = Default::default();
        }
        let worktree = work.worktree.take();
        runs.set_work(&id, Some(&work).filter(|_| status.is_some_and(|it| it != Status::Done)))?;
        worktree.iter().for_each(|name| remove_worktree(home, name));
    }
    Ok(left)
}

/// Removes a worktree. Failing to is only a warning.
pub fn remove_worktree(home: &Workdir, name: &str) {
    let Ok(tree) = home.checkout.worktree(name) else { return };
    if let Err(error) = crate::worktree_removal::remove(&home.checkout, &tree) {
        terminal::warn(&format!("the worktree {error}"));
    }
}

/// The ignored files that a worktree gets: those that the user named, and what `init` installed.
pub fn copies(app: &App, config: &Config) -> Vec<String> {
    let places = derot_agents::installers()
        .filter_map(|agent| agent.places(&app.env))
        .filter(|it| it.in_worktrees);
    let ours = places.flat_map(|places| {
        let skills = SKILLS.iter().map(move |(name, _)| format!("{}/{name}/**", places.skills));
        skills.chain([places.personal.unwrap_or(places.project).to_owned()])
    });
    config.worktree.copy.iter().cloned().chain(ours).collect()
}

pub fn phases(config: &Config, options: &Options, task: &Task) -> Result<Vec<Phase>> {
    match &task.workflow {
        Some(name) => {
            config.workflows.phases(name).map_err(|cause| anyhow!("{TASKS}:{}: {cause}", task.line))
        }
        None => config.workflows.phases(&options.settings.workflow).map_err(anyhow::Error::msg),
    }
}

/// Every command that the run may start, in full. `location` says where.
pub fn plan(
    app: &App,
    options: &Options,
    home: &Workdir,
    (graph, open): (&Graph, &[&Task]),
    location: &str,
) -> String {
    let mut page = Page::new(&app.env);
    let (column, settings) = (11, &options.settings);
    // Masking could hide a part of what is agreed to.
    let exact = |command: &str| match terminal::safe(command) {
        safe if safe == command => safe,
        safe => format!("{safe}  (a part is not shown; read it in the file)"),
    };
    page.line(BOLD, &format!("{} to do, {location}", count(open.len(), "task")));
    page.entry("agent", DIM, column, &exact(&options.runner.shown()));
    if let Some(agent) = options.runner.agent.filter(|_| !options.runner.has_extra) {
        let hint = format!(
            "with the permissions that you have given it; to widen them, add: -- {}",
            agent.permissive_args()
        );
        page.styled_entry(("", PLAIN), column, (&hint, DIM));
    }
    settings.start.iter().for_each(|script| page.entry("start", DIM, column, &exact(script)));
    // These go to the agent word for word, and may have come with the repository.
    for (phase, words) in app.here.config().iter().flat_map(|config| &config.workflows.prompts) {
        page.entry("phase", DIM, column, &exact(&format!("{phase}: {words}")));
    }
    let mut checks: Vec<(Option<&String>, Vec<String>)> = Vec::new();
    for task in open.iter().copied().chain(graph.finished().filter(|task| task.verify.is_some())) {
        match checks.iter_mut().find(|(command, _)| *command == task.verify.as_ref()) {
            Some((_, ids)) => ids.push(task.id.clone()),
            None => checks.push((task.verify.as_ref(), vec![task.id.clone()])),
        }
    }
    for (index, (command, ids)) in checks.iter().enumerate() {
        let command = command.map_or("none, so unverified".to_owned(), |command| exact(command));
        page.entry(
            if index == 0 { "checks" } else { "" },
            DIM,
            column,
            &format!("{}: {command}", page::some(ids, 3)),
        );
    }
    let mut protected: Vec<String> =
        worker::protected(home, graph).iter().map(Protected::name).collect();
    let globs = settings.protect.iter().chain(graph.tasks().iter().flat_map(|task| &task.protect));
    protected.extend(globs.map(|glob| text::excerpt(glob, 100)));
    protected.dedup();
    if !protected.is_empty() {
        page.entry("protected", DIM, column, &page::some(&protected, 12));
    }
    let mut caps =
        vec![count(settings.max_attempts.get(), "attempt"), shown(settings.max_time.duration())];
    caps.extend(settings.max_tool_calls.map(|most| count(most.get(), "tool call")));
    caps.extend(settings.max_tokens.map(|most| format!("{} tokens", tokens(most.0))));
    let mut limits = format!("each task: {}", caps.join(", "));
    limits.extend(
        settings.max_sessions.map(|most| format!("; {} in all", count(most.get(), "session"))),
    );
    limits.extend((!settings.approval).then_some("; plans need no approval"));
    page.entry("limits", DIM, column, &limits);
    page.blank();
    page.finish()
}
