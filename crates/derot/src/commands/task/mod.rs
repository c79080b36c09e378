//! `derot task`.

mod add;
mod approve;
mod done;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use derot_app::app::App;
use derot_app::terminal::{self, Page};
use derot_run::task_file::TaskFile;
use derot_run::task_list::board;
use derot_run::task_list::{self, TaskList};
use derot_run::tasks::{Graph, Status};
use derot_store::Error;

use crate::view;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    // Under its own id, clap would pass it up to the flag of a bare `derot`.
    #[arg(id = "as_json", long = "json", global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a task, and print its id
    Add(add::Args),
    /// Show the board: tasks by status and track, with each agent's health
    List,
    /// Print the next task that is ready; exit 1 if none is
    Next,
    /// Run a task's check, and mark it done if that passes
    Done {
        /// The task's id
        id: String,
    },
    /// Add the tasks of a Markdown checklist, a Ralph prd.json or a JSON feature list
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// The check for tasks that bring none; {id} stands for the task's id
        #[arg(long, value_name = "CMD")]
        verify: Option<String>,
    },
    /// Accept a task's plan as it now stands in its file
    Approve {
        /// The task's id
        id: String,
    },
    /// Open blocked or finished tasks again
    Retry {
        /// The tasks' ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Also forget their research, plans, failed attempts and failing tests
        #[arg(long)]
        afresh: bool,
    },
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let tasks = TaskList::new(&app.here.project, app.here.checked_config()?);
    let action = args.action.as_ref().unwrap_or(&Action::List);
    let running =
        app.env.get("DEROT_TASK").filter(|id| tasks.runs.iter().any(|runs| runs.is_claimed(id)));
    if running.is_some() && !matches!(action, Action::List | Action::Next) {
        bail!(
            "an agent in a run cannot change the tasks\nend your turn, and derot will run the check"
        );
    }
    let (id, code) = match action {
        Action::List => return list(app, &tasks, args.json),
        Action::Next => return next(&tasks, args.json),
        Action::Add(new) => (Some(add::add(app, &tasks, new)?), 0),
        Action::Done { id } => (Some(id.clone()), u8::from(!done::run(app, &tasks, id)?)),
        Action::Approve { id } => approve::run(&tasks, id).map(|()| (Some(id.clone()), 0))?,
        Action::Import { file, verify } => {
            add::import(app, &tasks, file, verify.as_deref()).map(|()| (None, 0))?
        }
        Action::Retry { ids, afresh } => retry(app, &tasks, ids, *afresh).map(|()| (None, 0))?,
    };
    match id {
        Some(id) if args.json => {
            let graph = tasks.load()?.graph;
            let task = task_list::find(&graph, &id)?;
            terminal::json_field("task", &board::card(&tasks, &graph, task)?)?;
        }
        Some(id) if matches!(action, Action::Add(_)) => terminal::print(&format!("{id}\n"))?,
        None if args.json => drop(list(app, &tasks, true)?),
        _ => {}
    }
    Ok(ExitCode::from(code))
}

fn list(app: &App, tasks: &TaskList<'_>, json: bool) -> Result<ExitCode> {
    let cards = board::cards(tasks, &tasks.load_and_warn()?.graph)?;
    if json {
        terminal::json_field("tasks", &cards)?;
    } else if cards.is_empty() {
        terminal::note("there are no tasks; add one with `derot task add TITLE --verify CMD`");
    } else {
        let (mut page, cards) = (Page::new(&app.env), cards.iter().collect::<Vec<_>>());
        view::board::render(&mut page, &cards);
        page.blank();
        page.line(terminal::DIM, &view::board::tally(&cards));
        terminal::print(&page.finish())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn next(tasks: &TaskList<'_>, json: bool) -> Result<ExitCode> {
    let cards = board::cards(tasks, &tasks.load_and_warn()?.graph)?;
    let next = cards.iter().filter(|card| card.ready).min_by_key(|card| !card.paused);
    match next {
        _ if json => terminal::json_field("task", &next)?,
        Some(card) => {
            terminal::print(&format!("{}\t{}\n", card.id, derot_text::text::one_line(&card.title)))?
        }
        None => terminal::note(&format!(
            "no task is ready; {}",
            view::board::tally(&cards.iter().collect::<Vec<_>>())
        )),
    }
    Ok(ExitCode::from(u8::from(next.is_none())))
}

fn retry(app: &App, tasks: &TaskList<'_>, ids: &[String], afresh: bool) -> Result<()> {
    let graph = tasks.load()?.graph;
    ids.iter().try_for_each(|id| ensure_free(tasks, &graph, id))?;
    edit(app, tasks, |file| ids.iter().try_for_each(|id| file.set_status(id, Status::Todo, None)))?;
    for id in ids.iter().filter(|_| afresh) {
        tasks.records()?.set_work(id, None)?;
    }
    terminal::note(&format!("open again: {}", ids.join(", ")));
    Ok(())
}

fn ensure_free(tasks: &TaskList<'_>, graph: &Graph, id: &str) -> Result<()> {
    task_list::find(graph, id)?;
    ensure!(tasks.runs.iter().all(|runs| !runs.is_claimed(id)), "a run is at work on `{id}`");
    Ok(())
}

fn edit(
    app: &App,
    tasks: &TaskList<'_>,
    change: impl FnOnce(&mut TaskFile) -> Result<(), Error>,
) -> Result<()> {
    tasks.edit(app.now, change)?.warnings.iter().for_each(|warning| terminal::warn(warning));
    Ok(())
}
