//! `derot run`.

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use derot_app::app::{self, App};
use derot_app::terminal::{self, Page};
use derot_run::records::{self, Runs};
use derot_run::runner::options::{AgentArgs, Options};
use derot_run::runner::workdir::Workdir;
use derot_run::runner::{Run, preflight, recovery};
use derot_run::task_file::TaskFile;
use derot_run::task_list::board::{self, Card};
use derot_run::task_list::{self, TaskList};
use derot_run::tasks::{Reason, Status, Task};
use derot_store::checkout::Checkout;
use derot_store::checkout::worktrees::NewWorktree;
use derot_store::config::{Budget, Config, RunSettings, Span, Tokens};
use derot_store::process;
use derot_store::trust::Trust;
use derot_text::text::count;
use derot_text::{hash, page};
use serde::Serialize;

use crate::consent::{self, Consent};
use crate::view;

const LIMITS: &str = "Limits";
const WORKTREE: &str = "run";

#[derive(clap::Args)]
pub struct Args {
    /// Only these tasks, and those that they come after [default: all]
    #[arg(value_name = "TASK")]
    ids: Vec<String>,
    #[command(flatten)]
    agent: AgentArgs,
    /// A shell command to run before each attempt; what it leaves running ends with the attempt
    #[arg(long, value_name = "CMD")]
    start: Option<String>,
    /// Files that no attempt may change or remove; repeat it for more
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// For tasks that name none: direct, full, or one from the config [default: direct]
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Tokens of the task's code to put in each prompt; 0 for none [default: 4k]
    #[arg(long, value_name = "TOKENS")]
    pack: Option<Budget>,
    /// Go on from a plan without `derot task approve`
    #[arg(long)]
    no_approval: bool,
    /// Never end a session to go on in a fresh one
    #[arg(long)]
    no_rotate: bool,
    /// Work on this many independent tasks at once, each in a worktree
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Work in a worktree, and leave this checkout as it is
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = WORKTREE)]
    worktree: Option<String>,
    /// Count what you changed since a run was interrupted or killed as that task's work
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    consent: Consent,
    /// Print the final account as JSON
    #[arg(long)]
    json: bool,

    /// Stop after this many sessions
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_sessions: Option<NonZeroU32>,
    /// Block a task after this many failed attempts [default: 3]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_attempts: Option<NonZeroU32>,
    /// Block a task once agents have worked on it for this long, such as 90s or 45m [default: 2h]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    max_time: Option<Span>,
    /// Block a task after this many tool calls
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_tool_calls: Option<NonZeroU32>,
    /// Block a task once its requests add up to this many tokens, such as 5M
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_tokens: Option<Tokens>,
    /// End a session that prints and logs nothing for this long [default: 30m]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    max_idle: Option<Span>,
    /// Stop after this many sessions in a row that bring nothing new [default: 5]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_stalls: Option<NonZeroU32>,
    /// Stop once rate limits would have cost this long in all [default: 6h]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    max_wait: Option<Span>,
    /// Fail a check or a start script that takes this long [default: 30m]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    check_time: Option<Span>,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    reason: Reason,
    message: &'a str,
    sessions: u32,
    worktree: Option<&'a str>,
    tasks: &'a [Card],
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let config = app.here.checked_config()?;
    let origin = task_list::checkout(&app.here.project, config)?;
    let _origin_lock = preflight::enter(&origin, config)?;
    let mut worktree = args.worktree.clone();
    let existing = |name: &Option<String>| -> Result<_> {
        let Some(tree) = name.as_ref().and_then(|name| origin.worktree(name).ok()) else {
            return Ok(None);
        };
        let there = origin.beside(&tree.path)?;
        ensure!(
            there.root != origin.root,
            "you are in `{}` already\nleave out --worktree",
            tree.name
        );
        Ok(Some((preflight::enter(&there, config)?, there)))
    };
    let mut entered = existing(&worktree)?;
    let mut home = Workdir::new(entered.as_ref().map_or(&origin, |(_, there)| there).clone());
    if entered.is_some() && !args.consent.dry_run {
        TaskList::new(&home.project, config)
            .import_from(&TaskList::new(&app.here.project, config).load_and_warn()?.graph, false)?;
    }
    let (file, left) = survey(&home, config, args)?;
    let runner = args.agent.some_runner(&app.env, config.run.agent.as_deref())?;
    let options = Options::new(runner, args.over(config.run.clone()), args.jobs.into())?;

    if left.is_none()
        && (worktree.is_none() || entered.is_some())
        && let Some(trouble) = uncleanness(&home)?
    {
        let offer = format!("{trouble}. Work in a worktree instead?");
        let may_ask = worktree.is_none() && !args.consent.yes && !args.consent.dry_run;
        if may_ask.then(|| consent::ask(&offer)).flatten().transpose()? != Some(true) {
            bail!(
                "{trouble}\ncommit or stash that, or add --worktree to leave it as it is and work beside it"
            );
        }
        worktree = Some(origin.free_worktree_name(WORKTREE)?);
    }
    let needed = file.graph.needed_for(&args.ids);
    let is_asked = |task: &&Task| {
        args.ids.is_empty() || needed.contains(&*task.id) || left.as_ref() == Some(&task.id)
    };
    let open: Vec<&Task> =
        file.graph.tasks().iter().filter(is_asked).filter(|it| it.status == Status::Todo).collect();
    open.iter().try_for_each(|task| preflight::phases(config, &options, task).map(drop))?;
    let mut workdir = match (&worktree, home.checkout.branch()) {
        (Some(name), _) => format!("in the worktree {name}"),
        (None, branch) => {
            format!("with a commit for each on {}", branch.as_deref().unwrap_or("a detached HEAD"))
        }
    };
    workdir.extend((args.jobs > 1).then(|| format!(", {} at a time", args.jobs)));
    terminal::tell(&preflight::plan(app, &options, &home, (&file.graph, &open), &workdir));
    if let Some(id) = left.as_ref().filter(|_| worktree.is_none() || entered.is_some()) {
        let dirty = home.dirty()?;
        let files = if dirty.is_empty() { "nothing yet".to_owned() } else { page::some(&dirty, 5) };
        terminal::note(&format!(
            "{id} was left half way, and what is uncommitted counts as its work: {files}"
        ));
    }
    let unattributed: Vec<String> = home.runs.unattributed()?.paths.into_keys().collect();
    if !unattributed.is_empty() {
        let adopt = if left.is_some() { "; --adopt makes them the task's work" } else { "" };
        terminal::note(&format!(
            "these appeared after a run was killed and may be yours, so they will be neither \
             committed nor undone: {}{adopt}",
            page::some(&unattributed, 5)
        ));
    }
    if !args.consent.is_given("Run these?")? {
        return Ok(ExitCode::from(u8::from(!args.consent.dry_run)));
    }
    let checks =
        open.iter().copied().chain(file.graph.finished()).filter_map(|task| task.verify.clone());
    let agreed = (!args.consent.yes).then(|| checks.collect());
    // The user is starting agents on this checkout, so trust the pins that they committed in it
    // themselves.
    if !app.is_run_by_agent() {
        Trust::of(&app.env, &app.here.project).begin_with_own_commits().ok();
    }
    derot_app::trust::mention_waiting_in_run(
        app,
        &TaskList::new(&app.here.project, config).notes(),
    );

    if let Some(name) = worktree.as_ref().filter(|_| entered.is_none()) {
        let copy = preflight::copies(app, config);
        origin
            .add_worktree(name, &NewWorktree { copy: &copy, ..NewWorktree::default() })?
            .0
            .copy_own_files(&origin)?;
        entered = existing(&worktree)?;
        home = Workdir::new(entered.as_ref().context("the new worktree is gone")?.1.clone());
    }
    work(app, args, &options, home.checkout, agreed, worktree.as_deref())
}

fn work(
    app: &App,
    args: &Args,
    options: &Options,
    checkout: Checkout,
    agreed: Option<std::collections::HashSet<String>>,
    worktree: Option<&str>,
) -> Result<ExitCode> {
    let (started, pid, branch) = (app::now(), std::process::id(), checkout.branch());
    let mark = format!("{:016x}", hash::of(format!("{started} {pid} {}", checkout.root.display())));
    let (tasks, runs) =
        (TaskList::new(&checkout.project(), app.here.config()?), Runs::of(&checkout));
    let interrupted = process::catch_signals().context("cannot catch signals")?;
    let record =
        records::Run { mark: mark.clone(), pid, started, branch: branch.clone(), tasks: None };
    let _at_work = tasks.seal(record)?;
    let (home, wanted) = (Workdir::new(checkout.marked(&mark)), &args.ids);
    let (tally, landing) = (Mutex::default(), Mutex::default());
    let run = Run {
        app,
        tasks: &tasks,
        options,
        home,
        runs,
        branch,
        wanted,
        agreed,
        interrupted,
        tally,
        landing,
    };
    run.work();

    run.guard_tasks()?;
    let graph = run.graph()?;
    let (reason, message) = run.verdict(&graph)?;
    // After an error an agent's work may be unjudged, and the next run must treat this one as killed.
    if reason != Reason::Error {
        run.runs.set_run(None)?;
    }
    let (cards, sessions) = (board::cards(&tasks, &graph)?, run.tally().sessions);
    let message = terminal::safe(&message);
    if args.json {
        terminal::json_document(&Document {
            reason,
            message: &message,
            sessions,
            worktree,
            tasks: &cards,
        })?;
    } else {
        let asked: Vec<&str> = run.asked(&graph).map(|task| &*task.id).collect();
        let cards: Vec<&Card> = cards.iter().filter(|card| asked.contains(&&*card.id)).collect();
        terminal::tell("\n");
        terminal::print(&account(
            app,
            &cards,
            (reason, &message),
            sessions,
            worktree.zip(tasks.project.root.to_str()),
        ))?;
    }
    Ok(ExitCode::from(match reason {
        Reason::Done => 0,
        Reason::Error => 2,
        _ => 1,
    }))
}

fn account(
    app: &App,
    cards: &[&Card],
    (reason, message): (Reason, &str),
    sessions: u32,
    worktree: Option<(&str, &str)>,
) -> String {
    let mut page = Page::new(&app.env);
    let open: Vec<&Card> = cards.iter().copied().filter(|card| !card.verified).collect();
    view::board::render(&mut page, &open);
    if !open.is_empty() {
        page.blank();
    }
    let tally = format!("{}, after {}.", view::board::tally(cards), count(sessions, "session"));
    if reason == Reason::Done {
        page.line(terminal::GREEN, &format!("Finished: {tally}"));
    } else {
        let (why, hints) = message.split_once('\n').unwrap_or((message, ""));
        page.line(terminal::PLAIN, &tally);
        page.line(terminal::BOLD, &format!("Stopped, {reason}: {why}"));
        hints.lines().for_each(|hint| page.line(terminal::DIM, &format!("→ {hint}")));
    }
    if let Some((name, path)) = worktree {
        page.line(
            terminal::DIM,
            &format!(
                "The paths and `derot task` commands above are those of {}.",
                app.short_path(path)
            ),
        );
        if cards.iter().any(|card| card.status == Status::Done) {
            page.line(terminal::DIM, &format!("→ to take the work: derot worktree merge {name}"));
        }
    }
    page.finish()
}

/// The tasks, and the one whose work a run has left in the tree.
fn survey(home: &Workdir, config: &Config, args: &Args) -> Result<(TaskFile, Option<String>)> {
    let tasks = TaskList::new(&home.project, config);
    let file = tasks.load_and_warn()?;
    ensure!(
        !file.graph.tasks().is_empty(),
        "there are no tasks\nadd one: derot task add TITLE --verify CMD"
    );
    args.ids.iter().try_for_each(|id| task_list::find(&file.graph, id).map(drop))?;
    let left = preflight::settle(home, &tasks, &file.graph)?;
    recovery::attribute(home, args.adopt)?;
    Ok((file, left))
}

fn uncleanness(home: &Workdir) -> Result<Option<String>> {
    let dirty = home.dirty()?;
    Ok(match home.checkout.unfinished() {
        Some(verb) => Some(format!("a {verb} is under way in this checkout")),
        None => (!dirty.is_empty()).then(|| {
            format!("the tree is dirty, with uncommitted changes to {}", page::some(&dirty, 4))
        }),
    })
}

impl Args {
    /// The settings with these flags laid over them.
    fn over(&self, config: RunSettings) -> RunSettings {
        RunSettings {
            start: self.start.clone().or(config.start),
            protect: [config.protect, self.protect.clone()].concat(),
            workflow: self.workflow.clone().unwrap_or(config.workflow),
            pack: self.pack.unwrap_or(config.pack),
            rotate: config.rotate && !self.no_rotate,
            approval: config.approval && !self.no_approval,
            max_sessions: self.max_sessions.or(config.max_sessions),
            max_attempts: self.max_attempts.unwrap_or(config.max_attempts),
            max_stalls: self.max_stalls.unwrap_or(config.max_stalls),
            max_tool_calls: self.max_tool_calls.or(config.max_tool_calls),
            max_tokens: self.max_tokens.or(config.max_tokens),
            max_time: self.max_time.unwrap_or(config.max_time),
            max_idle: self.max_idle.unwrap_or(config.max_idle),
            max_wait: self.max_wait.unwrap_or(config.max_wait),
            check_time: self.check_time.unwrap_or(config.check_time),
            ..config
        }
    }
}
