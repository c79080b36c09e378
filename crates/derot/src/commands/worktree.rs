//! `derot worktree`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use derot_app::app::App;
use derot_app::terminal::{self, Page};
use derot_run::records::Runs;
use derot_run::runner::options::AgentArgs;
use derot_run::runner::preflight;
use derot_run::runner::workdir::Workdir;
use derot_run::task_list::{self, TaskList};
use derot_run::worktree_removal;
use derot_store::checkout::Checkout;
use derot_store::checkout::worktrees::{NewWorktree, Worktree};
use derot_store::{Error, process};
use derot_text::page;
use derot_text::text::{self, count};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    // Under its own id, clap would pass it up to the flag of a bare `derot`.
    #[arg(id = "as_json", long = "json", global = true)]
    json: bool,
    /// Accepted for scripts; nothing here asks, and nothing can be forced
    #[arg(long, short, global = true, hide = true)]
    yes: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a worktree on a branch of its own, and print its path
    Add {
        /// The worktree's name
        name: String,
        /// The branch, which is made if it is not there [default: derot/NAME]
        #[arg(long)]
        branch: Option<String>,
        /// Where a new branch starts [default: HEAD]
        #[arg(long, value_name = "COMMIT")]
        from: Option<String>,
        /// The folder [default: PROJECT.worktrees/NAME, beside the main checkout]
        #[arg(long)]
        path: Option<PathBuf>,
        /// Ignored files to copy in, besides those in the config; repeat it for more
        #[arg(long, value_name = "GLOB")]
        copy: Vec<String>,
    },
    /// List the worktrees, with what would be lost with each
    List,
    /// Start an agent in a worktree, in a tmux window
    Open {
        /// The worktree's name
        name: String,
        /// The agent to start [default: the config's, else the only one on the PATH]
        #[arg(long, value_name = "AGENT", conflicts_with = "agent_cmd")]
        #[arg(value_parser = PossibleValuesParser::new(derot_agents::launchers().map(|agent| agent.name())))]
        agent: Option<String>,
        /// A shell command to start instead
        #[arg(long, value_name = "CMD")]
        agent_cmd: Option<String>,
    },
    /// Merge a worktree's commits into this checkout; a conflict changes nothing
    Merge {
        /// The worktree's name
        name: String,
        /// Then remove it, if nothing is lost by that
        #[arg(long)]
        remove: bool,
    },
    /// Remove worktrees, but none that holds work or is in use
    Remove {
        /// The worktrees' names
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Listed {
    name: String,
    path: String,
    branch: Option<String>,
    exists: bool,
    unmerged: usize,
    kept_because: Vec<String>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let config = app.here.checked_config()?;
    let here = task_list::checkout(&app.here.project, config)?;
    let is_fine = match args.action.as_ref().unwrap_or(&Action::List) {
        Action::List => return list(app, &here, args.json),
        Action::Open { name, agent, agent_cmd } => {
            let agent =
                AgentArgs { agent: agent.clone(), agent_cmd: agent_cmd.clone(), extra: Vec::new() };
            let runner = agent.some_runner(&app.env, config.run.agent.as_deref())?;
            return open(
                app,
                &here,
                &here.worktree(name)?,
                agent_cmd.as_deref().unwrap_or(runner.program),
            );
        }
        Action::Add { name, branch, from, path, copy } => {
            let (globs, path) = (
                [preflight::copies(app, config), copy.clone()].concat(),
                path.as_deref().map(std::path::absolute),
            );
            let path = path.transpose().context("--path is no path")?;
            let wanted = NewWorktree {
                branch: branch.as_deref(),
                from: from.as_deref(),
                path: path.as_deref(),
                copy: &globs,
            };
            let (tree, copied) = here.add_worktree(name, &wanted)?;
            tree.copy_own_files(&here)?;
            let copied = if copied.is_empty() {
                String::new()
            } else {
                format!(", with {}", page::some(&copied, 4))
            };
            terminal::note(&format!("made it on {}{copied}", tree.branch().unwrap_or_default()));
            if !args.json {
                terminal::print(&format!("{}\n", tree.root.display()))?;
            }
            true
        }
        Action::Merge { name, remove: and_remove } => {
            let tree = here.worktree(name)?;
            merge(app, &here, &tree)? && (!and_remove || remove(app, &here, &tree)?)
        }
        Action::Remove { names } => {
            let trees =
                names.iter().map(|name| here.worktree(name)).collect::<Result<Vec<_>, _>>()?;
            trees
                .iter()
                .try_fold(true, |all, tree| remove(app, &here, tree).map(|gone| all && gone))?
        }
    };
    if args.json {
        list(app, &here, true)?;
    }
    Ok(ExitCode::from(u8::from(!is_fine)))
}

fn list(app: &App, here: &Checkout, json: bool) -> Result<ExitCode> {
    let mut worktrees = Vec::new();
    for tree in here.worktrees()?.into_iter().filter(|tree| !tree.is_main) {
        let kept_because = worktree_removal::reasons_to_keep(here, &tree)
            .unwrap_or_else(|error| vec![error.to_string()]);
        let (unmerged, exists) = (here.unmerged(&tree).unwrap_or(0), tree.path.exists());
        let path = tree.path.to_string_lossy().into_owned();
        worktrees.push(Listed {
            name: tree.name,
            path,
            branch: tree.branch,
            exists,
            unmerged,
            kept_because,
        });
    }
    if json {
        return terminal::json_field("worktrees", &worktrees).map(|()| ExitCode::SUCCESS);
    } else if worktrees.is_empty() {
        terminal::note("there are no worktrees; make one with `derot worktree add NAME`");
    }
    let (mut page, column) =
        (Page::new(&app.env), worktrees.iter().map(|it| it.name.len() + 2).max().unwrap_or(0));
    for tree in &worktrees {
        let (path, branch) =
            (app.short_path(&tree.path), tree.branch.as_deref().unwrap_or("detached"));
        page.entry(
            &terminal::safe(&tree.name),
            terminal::BOLD,
            column,
            &format!("{path} ({branch})"),
        );
        let state = match tree.kept_because.is_empty() {
            _ if !tree.exists => "its folder is gone".to_owned(),
            true => "holds nothing of its own".to_owned(),
            false => tree.kept_because.join("; "),
        };
        page.styled_entry(("", terminal::PLAIN), column, (&state, terminal::DIM));
    }
    terminal::print(&page.finish()).map(|()| ExitCode::SUCCESS)
}

fn open(app: &App, here: &Checkout, tree: &Worktree, command: &str) -> Result<ExitCode> {
    use std::io::IsTerminal;
    let dir = here.beside(&tree.path)?.project().root;
    // tmux expands `#` in a folder, and takes `.` and `:` in a name for parts of an address.
    let (folder, name) =
        (dir.to_string_lossy().replace('#', "##"), tree.name.replace(['.', ':', '#'], "-"));
    let tmux = |args: &[&str]| {
        let output = process::capture("tmux", args, &dir, &[], b"");
        let output = output.map_err(|e| {
            anyhow::anyhow!("cannot start `tmux`: {e}\ninstall it, or cd to {}", dir.display())
        })?;
        ensure!(output.status.success(), "tmux: {}", text::decode(&output.stderr).trim());
        Ok(())
    };
    let window = ["-n", &name, "-c", &folder, command];
    if app.env.get("TMUX").is_some() {
        return tmux(&[&["new-window", "-S"], &window[..]].concat()).map(|()| ExitCode::SUCCESS);
    }
    let project = here
        .worktrees()?
        .first()
        .map(|main| main.name.replace(['.', ':', '#'], "-"))
        .unwrap_or_default();
    let (session, target) = (format!("derot-{project}"), format!("=derot-{project}:"));
    match tmux(&["has-session", "-t", &target]) {
        Ok(()) => tmux(&[&["new-window", "-S", "-t", &target], &window[..]].concat())?,
        Err(_) => tmux(&[&["new-session", "-d", "-s", &session], &window[..]].concat())?,
    }
    if std::io::stdin().is_terminal() {
        let code = process::hand_over("tmux", &["attach".into(), "-t".into(), target], &dir)?;
        return Ok(ExitCode::from(code as u8));
    }
    terminal::note(&format!("opened {name}; to see it: tmux attach -t {session}"));
    Ok(ExitCode::SUCCESS)
}

/// Whether its commits are now here.
fn merge(app: &App, here: &Checkout, tree: &Worktree) -> Result<bool> {
    let name = &tree.name;
    ensure!(
        here.root != tree.path,
        "you are in `{name}`\nmerge it from the checkout that is to get its work"
    );
    if let Some(verb) = here.unfinished() {
        bail!("a {verb} is under way in this checkout");
    }
    let there = here.beside(&tree.path).ok().map(Workdir::new);
    let checkouts = there.iter().map(|there| &there.checkout).chain([here]);
    ensure!(
        checkouts.into_iter().all(|it| !Runs::of(it).is_at_work()),
        "a run is at work; merge when it has ended"
    );
    let dirty = there.as_ref().map(Workdir::dirty).transpose()?.unwrap_or_default();
    if !dirty.is_empty() {
        terminal::error(&format!(
            "{name} has uncommitted work: {}\ncommit it there first",
            page::some(&dirty, 4)
        ));
        return Ok(false);
    }
    let head = here.head()?;
    if here.contains(&head, &tree.head) {
        terminal::note(&format!("{name} has no commit that is not here"));
        return Ok(true);
    }
    // Uncommitted notes that were copied there, and committed there, would be in the merge's way.
    let (incoming, mut set_aside) = (here.changes(&head, &tree.head)?, Vec::new());
    let notes = app.here.notes()?;
    let tasks = TaskList::new(notes.project, notes.config);
    let theirs = there
        .as_ref()
        .map(|there| TaskList::new(&there.project, notes.config).load_and_warn())
        .transpose()?;
    let ours = tasks.load_and_warn()?;
    here.reset_own_files(|path, content| {
        let is_copy = there.as_ref().is_some_and(|there| there.checkout.was_copied(path, content));
        let is_superseded = (is_copy || path.ends_with(derot_store::notes::TASKS))
            && incoming.iter().any(|change| change.path == path);
        if is_superseded {
            notes.remember(path, content, app.now)?;
            set_aside.push((here.in_project(path), text::decode(content).into_owned()));
        }
        Ok(!is_superseded)
    })?;
    let commits = here.unmerged(tree)?.max(1);
    let trouble = match here.clone().with_author().merge(tree.branch.as_ref().unwrap_or(&tree.head))
    {
        Ok(conflicts) if conflicts.is_empty() => {
            // git may be set to ignore the task file, and the uncommitted one may have had more.
            let graphs = std::iter::once(&ours).chain(&theirs).map(|file| &file.graph);
            graphs
                .filter(|graph| !graph.tasks().is_empty())
                .try_for_each(|graph| tasks.import_from(graph, true))?;
            terminal::note(&format!("merged {} from {name}", count(commits, "commit")));
            // New pins are judged now, while the branch's reflog still shows who wrote them.
            derot_app::trust::mention_waiting(app, &notes);
            return Ok(true);
        }
        Ok(paths) => format!(
            "{name} conflicts with this checkout in {}; nothing was changed\nin {}, run `git merge {}` and resolve that",
            page::some(&paths, 4),
            app.short_path(&tree.path.to_string_lossy()),
            here.branch().unwrap_or(head),
        ),
        Err(error) => format!("{error}; nothing was changed"),
    };
    set_aside.iter().try_for_each(|(path, text)| notes.extend(path, text))?;
    terminal::error(&trouble);
    Ok(false)
}

/// Whether it has gone.
fn remove(app: &App, here: &Checkout, tree: &Worktree) -> Result<bool> {
    match worktree_removal::remove(here, tree) {
        Ok(rescued) => {
            let rescued = rescued.map(|to| {
                format!("; its ignored files are in {}", app.short_path(&to.to_string_lossy()))
            });
            terminal::note(&format!("removed {}{}", tree.name, rescued.unwrap_or_default()));
            Ok(true)
        }
        Err(Error::Refused(why)) => {
            terminal::error(&why);
            Ok(false)
        }
        Err(other) => Err(other.into()),
    }
}
