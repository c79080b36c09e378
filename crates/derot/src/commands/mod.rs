//! One file a command.

mod audit;
pub mod check;
mod checkpoint;
mod compact;
mod completions;
mod demo;
pub mod doctor;
mod explain;
mod export;
mod handoff;
mod hook;
mod init;
mod learn;
mod lint;
mod man;
mod mute;
mod note;
mod pack;
mod pin;
mod playbook;
mod probe;
mod recall;
mod report;
mod resume;
mod review;
mod run;
mod schema;
mod sessions;
mod show;
mod shrink;
mod task;
mod trust;
mod uninstall;
mod watch;
mod worktree;

use std::process::ExitCode;

use anyhow::Result;
use derot_app::app::App;

pub const GROUPS: &[(&str, &[&str])] = &[
    ("See", &["check", "sessions", "watch", "report", "statusline", "export", "explain", "demo"]),
    ("Keep", &["pin", "note", "handoff", "resume", "recall", "learn", "lint"]),
    (
        "Guard",
        &[
            "init",
            "uninstall",
            "doctor",
            "trust",
            "mute",
            "hook",
            "audit",
            "playbook",
            "checkpoint",
        ],
    ),
    ("Trim", &["shrink", "show", "pack", "compact", "mcp"]),
    ("Run", &["task", "run", "review", "worktree"]),
    ("Measure", &["probe"]),
    ("Shell and editor", &["completions", "man", "schema"]),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a session's context, what went wrong, and whether to stop now
    Check(check::Args),
    /// List sessions with their verdicts
    Sessions(sessions::Args),
    /// Follow all live sessions in the terminal, and hand one off with a key
    Watch(watch::Args),
    /// Write a page of HTML on a session, or on a whole history
    Report(report::Args),
    /// Print a status line for the session on standard input; the host runs this
    Statusline,
    /// Give metrics to Prometheus or OpenTelemetry, or a row for each request
    Export(export::Args),
    /// Say what a signal means, and what it lets pass
    Explain(explain::Args),
    /// See derot at work on a built-in session
    Demo(demo::Args),
    /// Pin a rule so that it outlives every compaction, or list the pins
    Pin(pin::Args),
    /// Record an objective, a decision, a step or a finding in the project's notes
    Note(note::Args),
    /// Write a one-page note from which a fresh session can carry on
    Handoff(handoff::Args),
    /// Print the brief for a fresh session, or start an agent on it
    Resume(resume::Args),
    /// Search this project's past sessions, notes and saved output
    Recall(recall::Args),
    /// Find what keeps going wrong here, and the change that would stop it
    Learn(learn::Args),
    /// Check notes against the project, git and the session
    Lint(lint::Args),
    /// Install derot's hooks in the agents on this machine
    Init(init::Args),
    /// Take derot's hooks out again, and leave everything else
    Uninstall(uninstall::Args),
    /// Tell whether hooks are installed, approved and firing, with the fix
    Doctor(doctor::Args),
    /// Let hooks put this project's notes and config before a model
    Trust(trust::Args),
    /// Silence a signal, or list those that are silenced
    Mute(mute::Args),
    /// Answer the hook payload on standard input; the host runs this
    Hook(hook::Args),
    /// Show what agents load before the first prompt, and turn their rules into guards
    Audit(audit::Args),
    /// Turn on a discipline for a refactor, a many-file change, research or debugging
    Playbook(playbook::Args),
    /// Save, list, compare and restore private copies of the working tree
    Checkpoint(checkpoint::Args),
    /// Cut long output down to its outcome and its failures, and save the whole
    Shrink(shrink::Args),
    /// Print output that derot left out, or a hit of recall
    Show(show::Args),
    /// Print the parts of the project that a task needs, within a budget of tokens
    Pack(pack::Args),
    /// Fit your own agent's message list into a budget, and lose nothing
    Compact(compact::Args),
    /// Serve health, notes, recall, pack and handoff as MCP tools; the host runs this
    Mcp,
    /// Keep a list of tasks, each with the check that proves it
    Task(task::Args),
    /// Work through the tasks in fresh sessions, and commit what passes its checks
    Run(run::Args),
    /// Give a fresh agent a session's request, rules, diff and evidence to review
    Review(review::Args),
    /// Add, open, merge and safely remove git worktrees
    Worktree(worktree::Args),
    /// Find the length of context at which a model's answers get worse
    Probe(probe::Args),
    /// Print the completions for a shell
    Completions(completions::Args),
    /// Print a man page, or write them all
    Man(man::Args),
    /// Print the JSON Schema of config.toml
    Schema,
}

const SESSION_HELP: &str = "A log's path, a session's id or its start, or - for standard input \
    [default: the calling agent's session, else this project's newest]";

/// Commands that have exit codes of their own return them. The others succeed or give an error.
/// `definition` gives the whole command line, for the commands that describe it.
pub fn run(app: &App, command: Command, definition: fn() -> clap::Command) -> Result<ExitCode> {
    match command {
        Command::Check(args) => return check::run(app, &args),
        Command::Sessions(args) => return sessions::run(app, &args),
        Command::Watch(args) => watch::run(app, &args)?,
        Command::Report(args) => report::run(app, &args)?,
        Command::Export(args) => export::run(app, &args)?,
        Command::Explain(args) => explain::run(app, &args)?,
        Command::Demo(args) => demo::run(app, &args)?,
        Command::Pin(args) => pin::run(app, &args)?,
        Command::Note(args) => note::run(app, &args)?,
        Command::Handoff(args) => handoff::run(app, &args)?,
        Command::Resume(args) => return resume::run(app, &args),
        Command::Recall(args) => recall::run(app, &args)?,
        Command::Learn(args) => learn::run(app, &args)?,
        Command::Lint(args) => return lint::run(app, &args),
        Command::Init(args) => return init::run(app, &args),
        Command::Uninstall(args) => return uninstall::run(app, &args),
        Command::Doctor(args) => return doctor::run(app, &args),
        Command::Trust(args) => return trust::run(app, &args),
        Command::Hook(args) => hook::run(args),
        Command::Statusline => hook::status_line(),
        Command::Mute(args) => mute::run(app, &args)?,
        Command::Audit(args) => audit::run(app, &args)?,
        Command::Playbook(args) => playbook::run(app, &args)?,
        Command::Checkpoint(args) => checkpoint::run(app, &args)?,
        Command::Shrink(args) => return shrink::run(app, &args),
        Command::Show(args) => return show::run(app, &args),
        Command::Compact(args) => return compact::run(app, &args),
        Command::Pack(args) => pack::run(app, &args)?,
        Command::Mcp => crate::mcp::serve(app)?,
        Command::Task(args) => return task::run(app, &args),
        Command::Run(args) => return run::run(app, &args),
        Command::Review(args) => return review::run(app, &args),
        Command::Worktree(args) => return worktree::run(app, &args),
        Command::Probe(args) => return probe::run(app, &args),
        Command::Completions(args) => completions::run(&args, definition())?,
        Command::Man(args) => man::run(&args, definition())?,
        Command::Schema => schema::run()?,
    }
    Ok(ExitCode::SUCCESS)
}
