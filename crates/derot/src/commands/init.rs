//! `derot init`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use derot_app::app::App;
use derot_app::session::replay;
use derot_app::terminal;
use derot_store::cache::Cache;
use derot_store::config_file::ConfigFile;
use derot_store::trust::{Content, Trust};

use crate::consent::Consent;
use crate::setup::apply::Work;
use crate::setup::checkup::{self, Check, Status};
use crate::setup::layers::{Layer, Layers};
use crate::setup::plan::{self, Plan, Scope, Wishes};
use crate::setup::{Agents, Setup};
use crate::{learn, view};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    agents: Agents,
    /// Install for every project, in your own settings
    #[arg(long, conflicts_with = "shared")]
    user: bool,
    /// Install for the whole team, in the files that it commits
    #[arg(long)]
    shared: bool,
    /// Also shrink long logs and MCP results; it sets `shrink` under [hooks] in the config
    #[arg(long)]
    shrink: bool,
    /// Also register `derot mcp`, so that the agent can check, recall, pack and hand off by itself
    #[arg(long)]
    mcp: bool,
    /// Leave out the handoff, plan and review skills, or take them out
    #[arg(long)]
    no_skills: bool,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let setup = Setup::new(app)?;
    let mut agents = setup.layers(&args.agents);
    agents.retain(|layers| layers.present || !args.agents.named.is_empty());
    let mut ruled = setup.ruled(&args.agents);
    // An agent without hooks gets a rules file in the project. With --user, write it only if the
    // agent was named.
    ruled.retain(|ruled| ruled.present && !args.user || !args.agents.named.is_empty());
    if agents.is_empty() && ruled.is_empty() {
        bail!(
            "found no agent: none of {} is on the PATH or has a folder in your home\n\
            name one with --agent",
            Agents::known().join(", ")
        );
    }
    let scope = match (args.user, args.shared) {
        (true, _) => Scope::User,
        (_, true) => Scope::Shared,
        _ => Scope::Project,
    };
    let wishes = Wishes { scope, mcp: args.mcp, skills: !args.no_skills };
    let plans = agents.iter().map(|layers| plan::install(&setup, layers, wishes));
    let plans = plans.chain(ruled.iter().map(|ruled| ruled.install(&setup, wishes))).collect();
    let mut work = Work::new(&setup, plans);

    let is_first = !agents.iter().all(Layers::is_installed);
    if is_first {
        terminal::print(&view::replay::render(app, &replay::recent(app)))?;
    }
    let config = args.shrink.then(|| with_shrink(app, args.user)).transpose()?.flatten();
    let has_changes = work.show()? || config.is_some();
    if let Some(file) = &config {
        terminal::print(&format!(
            "In {}, `shrink = true` under [hooks].\n\n",
            setup.shown(&file.path)
        ))?;
    }
    if work.done().next().is_none() {
        return Ok(work.exit_code());
    }
    if setup.git_is_silent() && scope == Scope::Project {
        let root = setup.project.root.display();
        terminal::warn(&format!(
            "git cannot read {root}/.git, so new files may show in `git status`"
        ));
    }
    let (trust, content) =
        (Trust::of(&app.env, setup.project), Content::read(&app.env, setup.project));
    let is_stranger = !trust.is_reviewed();
    if is_stranger {
        terminal::print(&crate::setup::show::trust(&setup))?;
        terminal::print(&view::trust::whole(app, &content))?;
    }
    if has_changes || is_stranger {
        if !args.consent.is_given("Go ahead?")? {
            if is_first && args.consent.dry_run {
                terminal::print(&learn::show::best(app, &learn::here(app, None)))?;
            }
            return Ok(if args.consent.dry_run { work.exit_code() } else { ExitCode::FAILURE });
        }
        work.carry_out();
        if work.done().next().is_none() {
            return Ok(work.exit_code());
        }
        config.iter().try_for_each(|file| file.save().map(drop))?;
        if is_stranger {
            trust.accept(&content)?;
        }
    }
    let left: Vec<_> = work.done().map(|plan| (plan, left_to_do(&setup, plan))).collect();
    terminal::print(&crate::setup::show::installed(app, &left, has_changes))?;
    if is_first {
        // This also tells the hooks of the errors that past sessions got past.
        let proposals = learn::here(app, Cache::open(&app.env).as_ref());
        terminal::print(&learn::show::best(app, &proposals))?;
        learn::mark_seen(app, &proposals);
    }
    Ok(work.exit_code())
}

/// The config with shrinking on, if that changes it.
fn with_shrink(app: &App, is_users: bool) -> Result<Option<ConfigFile>> {
    let users = is_users.then(|| ConfigFile::of_user(&app.env)).transpose()?.flatten();
    let mut file = users.map_or_else(|| ConfigFile::of_project(&app.here.project), Ok)?;
    file.set(&["hooks"], "shrink", true)?;
    Ok(Some(file).filter(ConfigFile::is_changed))
}

/// What the user must still do before the installed hooks will run.
fn left_to_do(setup: &Setup<'_>, plan: &Plan) -> Vec<Check> {
    let Some(layers) = plan.agent.and_then(|agent| Layers::read(setup, agent)) else {
        return Vec::new();
    };
    let mut checks = checkup::readiness(setup, &layers);
    checks.retain(|check| check.status == Status::Wrong);
    let git = setup.git();
    let is_apart =
        |it: &&Layer| it.has_ours() && layers.with_hooks().all(|other| other.real != it.real);
    for layer in layers.with_hooks().chain(layers.server.layers().filter(is_apart)) {
        checks.extend(layer.relative.as_ref().and_then(|file| match layer.shared {
            true if git.ignores(file) => Some(Check::wrong(
                "git",
                format!("git ignores {file}"),
                format!("git add -f {file}"),
            )),
            false if git.would_list(file) => Some(Check::wrong(
                "git",
                format!("{file} shows in `git status`, and has a path of this machine in it"),
                "leave it out of commits, or make it the team's with --shared",
            )),
            _ => None,
        }));
    }
    checks
}
