//! `derot task add` and `derot task import`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, anyhow};
use derot_app::app::App;
use derot_app::terminal;
use derot_run::task_list::TaskList;
use derot_run::tasks::{self, Graph, Status, Task, import};
use derot_store::Error;
use derot_text::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done
    title: String,
    /// What to call it [default: made from the title]
    #[arg(long)]
    id: Option<String>,
    /// A shell command that exits 0 once the task is done; without one it stays unverified
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// A task that must be done first; repeat it or use commas for more
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<String>,
    /// The line of work that it belongs to
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// The files that it is about; repeat it for more
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// Files that its check rests on, which an agent may not change or remove
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// direct, full, or one from the config [default: the run's]
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// More for the agent to read
    #[arg(long, value_name = "TEXT")]
    details: Option<String>,
}

/// Returns the new task's id.
pub fn add(app: &App, tasks: &TaskList<'_>, args: &Args) -> Result<String> {
    args.workflow
        .iter()
        .try_for_each(|name| tasks.config.workflows.phases(name).map(drop))
        .map_err(anyhow::Error::msg)?;
    let mut task = Task {
        id: args.id.clone().unwrap_or_else(|| "task".to_owned()),
        title: args.title.trim().to_owned(),
        details: args.details.clone(),
        verify: args.verify.clone(),
        after: args.after.clone(),
        track: args.track.clone(),
        scope: args.scope.clone(),
        protect: args.protect.clone(),
        workflow: args.workflow.clone(),
        ..Task::default()
    };
    task.check().map_err(anyhow::Error::msg)?;
    super::edit(app, tasks, |file| {
        if args.id.is_none() {
            task.id = tasks::id_from(&terminal::safe(&task.title), |id| is_taken(&file.graph, id));
        }
        if let Some(unknown) =
            task.after.iter().find(|id| file.graph.get(id).is_none() && **id != task.id)
        {
            let unknown = text::excerpt(unknown, 70);
            return Err(Error::Refused(format!(
                "--after: no task has the id `{unknown}`\nsee `derot task list`"
            )));
        }
        file.add(std::slice::from_ref(&task))
    })?;
    forget(tasks, std::slice::from_ref(&task))?;
    if task.verify.is_none() {
        terminal::note("it has no check, so it will always show as unverified");
    }
    Ok(task.id)
}

pub fn import(app: &App, tasks: &TaskList<'_>, path: &Path, verify: Option<&str>) -> Result<()> {
    let text = derot_app::app::read_input(path)?;
    let found = import::read(&text).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
    let (total, mut added) = (found.len(), Vec::new());
    super::edit(app, tasks, |file| {
        added = named(found, &file.graph);
        for task in added.iter_mut().filter(|task| task.verify.is_none()) {
            task.verify = verify.map(|command| command.replace("{id}", &task.id));
        }
        // Drop the line number from the error: it refers to a version of the task file that is
        // never written.
        file.add(&added).map_err(|error| match error {
            Error::Content { cause, .. } => Error::Refused(format!("{}: {cause}", path.display())),
            other => other,
        })
    })?;
    forget(tasks, &added)?;
    let mut summary = format!("added {}", count(added.len(), "task"));
    let counts = [
        (
            added.iter().filter(|task| task.status == Status::Done).count(),
            "done, on the list's word",
        ),
        (added.iter().filter(|task| task.verify.is_none()).count(), "with no check"),
        (total - added.len(), "there already"),
    ];
    summary.extend(counts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("; {n} {what}")));
    terminal::note(&summary);
    Ok(())
}

/// The tasks that are not in the graph yet. Each gets a free id, and the `after` lists are changed
/// to match.
fn named(found: Vec<Task>, graph: &Graph) -> Vec<Task> {
    let mut taken: HashSet<String> =
        graph.tasks().iter().map(|task| task.id.to_lowercase()).collect();
    let mut known: HashMap<_, Vec<&Task>> = HashMap::new();
    graph
        .tasks()
        .iter()
        .rev()
        .for_each(|task| known.entry((&task.title, &task.track)).or_default().push(task));
    let (mut renamed, mut new) = (HashMap::new(), Vec::new());
    for task in &found {
        let is_taken = |id: &str| taken.contains(&id.to_lowercase());
        let old = known.get_mut(&(&task.title, &task.track)).and_then(Vec::pop);
        let id = match old {
            Some(old) => old.id.clone(),
            None if derot_text::paths::is_safe_name(&task.id) && !is_taken(&task.id) => {
                task.id.clone()
            }
            None => tasks::id_from(&terminal::safe(&task.title), is_taken),
        };
        taken.insert(id.to_lowercase());
        renamed.entry(task.title.clone()).or_insert(id.clone());
        renamed.insert(task.id.clone(), id.clone());
        new.extend(old.is_none().then(|| Task { id, ..task.clone() }));
    }
    for id in new.iter_mut().flat_map(|task| &mut task.after) {
        *id = renamed.get(id).unwrap_or(id).clone();
    }
    new
}

fn is_taken(graph: &Graph, id: &str) -> bool {
    graph.tasks().iter().any(|task| task.id.eq_ignore_ascii_case(id))
}

/// A new task inherits nothing from a removed one with the same id.
fn forget(tasks: &TaskList<'_>, added: &[Task]) -> Result<()> {
    let Some(runs) = &tasks.runs else { return Ok(()) };
    Ok(added
        .iter()
        .filter(|task| !runs.is_claimed(&task.id))
        .try_for_each(|task| runs.set_work(&task.id, None))?)
}
