//! `derot hook` and `derot statusline`, which a host runs.
//!
//! Invariants: they exit 0, whatever happens, and log the cause for `derot doctor`; guards are
//! judged before any lock is taken; a call on a tool's behalf does a bounded amount of work.

mod changes;
mod end;
pub mod follow;
mod guard;
mod hint;
mod input;
mod live;
mod memory;
mod notices;
mod pins;
mod playbook;
mod problems;
mod restore;
mod start;
mod status;
mod stop;
mod tools;
mod trim;

use std::ffi::OsString;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, anyhow};
use derot_agents::Host;
use derot_live::hook::{Answer, Hook, Trigger};
use derot_store::config::Config;
use derot_store::notes::Notes;
use derot_store::project::Project;
use derot_store::state::State;
use derot_store::trust::{Asker, Trust, TrustedNotes};
use derot_text::env::Env;

use crate::app::{self, App};
use live::Live;

pub use memory::{cleared, started};

/// Runs the command if it is one of the two, and says whether it was.
pub fn intercept(mut args: impl Iterator<Item = OsString>) -> bool {
    let Some(command) = args.next().filter(|name| name == "hook" || name == "statusline") else {
        return false;
    };
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into_owned()).collect();
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return false;
    }
    run(command == "statusline", &args);
    true
}

pub fn run(is_status: bool, args: &[String]) {
    std::sync::LazyLock::force(&follow::STARTED);
    let env = app::environment();
    if env.get("DEROT_OFF").is_some_and(|value| value != "0") {
        // A host may take a closed pipe for a failure.
        return drop(input::read());
    }
    let agent = args.iter().find_map(|name| derot_agents::named(name)?.integration().host);
    let name = agent.map_or(if is_status { "statusline" } else { "hook" }, |agent| agent.name());
    let journal = Journal { state: State::open(&env), name };
    let on_panic = Journal { state: State::open(&env), name };
    panic::set_hook(Box::new(move |panic| on_panic.note(format!("derot {panic}"))));
    if let Some(unknown) = args.iter().find(|arg| *arg != name) {
        journal.note(format!("unknown argument `{unknown}`"));
    }
    let work = AssertUnwindSafe(|| {
        let payload = input::read()?;
        match agent {
            _ if is_status => status::line(env, &payload, &journal),
            Some(agent) => answer(env, agent, &payload, &journal),
            None => Err(anyhow!("no known agent was named: run `derot init` again")),
        }
    });
    match panic::catch_unwind(work) {
        Ok(Ok(text)) => {
            let mut out = std::io::stdout().lock();
            out.write_all(text.as_bytes()).and_then(|()| out.flush()).ok();
        }
        Ok(Err(error)) => journal.note(format!("{error:#}")),
        Err(_) => {}
    }
}

/// Where a hook's troubles go, since nobody reads its errors.
pub struct Journal {
    state: Option<State>,
    name: &'static str,
}

/// One call of a hook, and what it may rely on.
pub struct Scene<'a> {
    app: App,
    agent: &'static dyn Host,
    hook: Hook,
    log: Option<derot_agents::Log>,
    trust: Trust,
    /// What is wrong in the config files.
    config_errors: Vec<String>,
    journal: &'a Journal,
}

impl Journal {
    fn note(&self, cause: impl ToString) {
        if let Some(state) = &self.state {
            state.note_fault(self.name, &cause.to_string(), app::now());
        }
    }

    fn kept<T>(&self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|cause| self.note(cause)).ok()
    }
}

impl<'a> Scene<'a> {
    fn new(
        env: Env,
        agent: &'static dyn Host,
        mut hook: Hook,
        journal: &'a Journal,
    ) -> Result<Self> {
        if !hook.cwd.is_absolute() {
            let here = std::env::current_dir().context("cannot tell the current folder")?;
            hook.cwd = here.join(&hook.cwd).components().collect();
        }
        let project = Project::around(hook.project.as_ref().unwrap_or(&hook.cwd));
        let trust = Trust::of(&env, &project);
        let (config, errors) = Config::for_hooks(&env, &trust);
        let config_errors: Vec<String> = errors.iter().map(ToString::to_string).collect();
        config_errors.iter().for_each(|error| journal.note(error));
        let app = App::with_config(env, project, config);
        Ok(Self {
            log: agent.log(&app.env, &hook),
            app,
            agent,
            hook,
            trust,
            config_errors,
            journal,
        })
    }

    fn project(&self) -> &Project {
        &self.app.here.project
    }

    fn state(&self) -> Option<&State> {
        self.journal.state.as_ref()
    }

    fn config(&self) -> &Config {
        static NONE: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
        self.app.here.config().unwrap_or_else(|_| &NONE)
    }

    fn notes(&self) -> Notes<'_> {
        Notes { project: self.project(), config: self.config() }
    }

    /// The notes as they may be put before a model.
    fn trusted_notes(&self) -> TrustedNotes<'_> {
        TrustedNotes::new(self.trust.clone(), self.notes(), Asker::Agent)
    }
}

fn answer(env: Env, agent: &'static dyn Host, payload: &[u8], journal: &Journal) -> Result<String> {
    let Some(hook) = agent.parse(&env, payload).map_err(anyhow::Error::msg)? else {
        return Ok(String::new());
    };
    let scene = Scene::new(env, agent, hook, journal)?;
    let refusal = match &scene.hook.trigger {
        Trigger::BeforeTool(tool) => guard::judge(&scene, tool),
        _ => None,
    };
    let mut answer = match refusal {
        Some(_) => Answer { refusal, ..Answer::default() },
        None if scene.hook.session.is_empty() => Answer::default(),
        None if matches!(scene.hook.trigger, Trigger::Request(_)) => Answer::default(),
        None => Live::answer(&scene),
    };
    scene.journal.kept(trim::add_to(&scene, &mut answer));
    Ok(agent.answer(&scene.hook, &answer))
}

/// The agent whose status line this is.
fn parse_status(payload: &[u8]) -> Option<(&'static dyn Host, Hook)> {
    derot_agents::hosts().find_map(|agent| Some((agent, agent.parse_status(payload)?)))
}
