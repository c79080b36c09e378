//! `derot doctor`.

mod show;

use std::process::ExitCode;

use anyhow::Result;
use derot_app::app::App;
use derot_app::{terminal, trust};
use derot_store::installs;
use derot_store::notes::{NoteKind, Notes};
use derot_text::time::{self, MINUTE, Millis};
use serde::Serialize;

use crate::setup::checkup::{self, Check, Status};
use crate::setup::layers::Layers;
use crate::setup::{Agents, Setup};

const DAY: Millis = 24 * 60 * MINUTE;
const RECENT: Millis = 7 * DAY;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    agents: Agents,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct Document {
    pub ok: bool,
    pub project: String,
    pub agents: Vec<AgentReport>,
    /// Of the project and of derot's own files.
    pub checks: Vec<Check>,
    muted: Vec<String>,
    pub faults: Vec<Faults>,
}

#[derive(Serialize)]
pub struct AgentReport {
    pub agent: &'static str,
    pub present: bool,
    pub installed: bool,
    approved: Option<bool>,
    pub firing: Option<bool>,
    last_fired: Option<String>,
    pub checks: Vec<Check>,
}

/// The times that one agent's hooks met one fault.
#[derive(Serialize)]
pub struct Faults {
    pub agent: String,
    pub cause: String,
    pub count: u64,
    pub last: Option<String>,
    /// Less than a day old, and no hook has run since.
    pub active: bool,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let setup = Setup::new(app)?;
    let layers = setup.layers(&args.agents);
    let is_named = !args.agents.named.is_empty();
    // Someone who has set up one agent may have left another out on purpose.
    let is_expected = is_named || !layers.iter().any(Layers::is_installed);
    let agents: Vec<_> = layers.iter().map(|l| agent(&setup, l, is_named, is_expected)).collect();
    let mut checks = project(&setup);
    let ruled = setup.ruled(&args.agents);
    let rules: Vec<_> = ruled.iter().flat_map(|it| checkup::rule(&setup, it, is_named)).collect();
    if rules.is_empty() && agents.iter().all(|agent| agent.checks.is_empty()) {
        let fix = "install one, or name it: derot init --agent AGENT";
        checks.insert(0, Check::wrong("agents", "found none on the PATH or in your home", fix));
    }
    checks.extend(rules);
    let mut faults = faults(&setup);
    faults.retain(|fault| !is_named || args.agents.named.contains(&fault.agent));
    let mut all = agents.iter().flat_map(|agent| &agent.checks).chain(&checks);
    let document = Document {
        ok: all.all(|check| check.status != Status::Wrong) && !faults.iter().any(|f| f.active),
        project: setup.project.root.to_string_lossy().into_owned(),
        agents,
        checks,
        muted: app.here.config().map(|config| config.muted.clone()).unwrap_or_default(),
        faults,
    };
    match args.json {
        true => terminal::json_document(&document)?,
        false => terminal::print(&show::render(app, &document))?,
    }
    Ok(ExitCode::from(u8::from(!document.ok)))
}

fn agent(setup: &Setup<'_>, layers: &Layers, is_named: bool, is_expected: bool) -> AgentReport {
    let name = layers.agent.name();
    let installed = layers.is_installed();
    let mut checks = Vec::new();
    if layers.present || is_named {
        checks = checkup::readiness(setup, layers);
        if installed {
            let blocked = checks.iter().any(|check| check.status == Status::Wrong);
            checks.push(checkup::firing(setup, layers, blocked));
        } else {
            let status = if is_expected { Status::Wrong } else { Status::Note };
            let none = Check::wrong("installed", "no", format!("derot init --agent {name}"));
            checks.insert(0, Check { status, ..none });
        }
    }
    let status = |name| checks.iter().find(|check| check.check == name).map(|check| check.status);
    // A host that never asks for approval counts as approved. For one that asks, broken settings
    // may leave the answer unknown.
    let unasked = (!layers.agent.approves_hooks()).then_some(Status::Ok);
    AgentReport {
        agent: name,
        present: layers.present,
        installed,
        approved: status("approved").or(unasked).filter(|_| installed).map(|s| s == Status::Ok),
        firing: status("firing").filter(|s| *s != Status::Note).map(|s| s == Status::Ok),
        last_fired: setup.state.last_fired(name, setup.project).and_then(time::rfc3339),
        checks,
    }
}

fn project(setup: &Setup<'_>) -> Vec<Check> {
    let app = setup.app;
    let mut checks = Vec::new();
    if app.env.get("DEROT_OFF").is_some_and(|value| value != "0") {
        let fact = "DEROT_OFF is set, so hooks do nothing in agents started from this shell";
        checks.push(Check::wrong("switch", fact, "unset DEROT_OFF"));
    }
    let config = app.here.config_or_default();
    let notes = app.trusted(&Notes { project: setup.project, config });
    // Read the notes now, since reading is what detects text that waits for `derot trust`.
    [NoteKind::Progress, NoteKind::Handoff].into_iter().for_each(|kind| drop(notes.shared(kind)));
    let unfinished = |fact: &str| Check::note("trusted", fact).with_fix("derot trust");
    checks.push(match (&notes.trust.error, trust::waiting_line(&notes)) {
        (Some(error), _) => {
            Check::wrong("trusted", setup.shorten(error), "derot trust --revoke && derot trust")
        }
        _ if !notes.trust.has_record() => unfinished("no, so hooks keep its notes from the agent"),
        (_, Some(line)) => unfinished(&line),
        (_, None) => Check::ok("trusted", "nothing waits"),
    });
    let flaw = notes.pins().error.map(|flaw| terminal::safe(&setup.shorten(&flaw.to_string())));
    checks.extend(flaw.map(|flaw| Check::wrong("pins", flaw, "correct that file")));
    match app.here.config() {
        Ok(config) => {
            let warnings = config.warnings.iter().map(|w| Check::note("config", setup.shorten(w)));
            checks.extend(config.warnings.is_empty().then(|| Check::ok("config", "valid")));
            checks.extend(warnings);
            checks.extend(
                (!config.muted.is_empty()).then(|| Check::note("muted", config.muted.join(", "))),
            );
        }
        Err(cause) => {
            let cause = terminal::safe(&setup.shorten(&cause.to_string()));
            checks.push(Check::wrong("config", cause, "correct that file"));
        }
    }
    let cache = app.env.xdg("XDG_CACHE_HOME", ".cache").map(|folder| folder.join("derot"));
    let folders = [
        ("state", "XDG_STATE_HOME", Some(setup.state.dir())),
        ("cache", "XDG_CACHE_HOME", cache.as_deref()),
    ];
    for (name, variable, folder) in folders {
        checks.extend(folder.map(|folder| match installs::try_writing(folder) {
            Ok(()) => Check::ok(name, format!("{} is writable", setup.shown(folder))),
            Err(cause) => {
                let fix = format!("make it a folder that you can write in, or set {variable}");
                Check::wrong(name, setup.shorten(&cause.to_string()), fix)
            }
        }));
    }
    checks
}

/// The newest first.
fn faults(setup: &Setup<'_>) -> Vec<Faults> {
    let (now, mut folded) = (setup.app.now, Vec::<Faults>::new());
    let age = |time: Millis| now.saturating_sub(time);
    for fault in setup.state.faults().into_iter().rev().filter(|fault| age(fault.time) < RECENT) {
        let cause = terminal::safe(&fault.cause);
        if let Some(same) = folded.iter_mut().find(|f| f.agent == fault.agent && f.cause == cause) {
            same.count += 1;
            continue;
        }
        let fired = setup.state.last_fired(&fault.agent, setup.project);
        let recovered = fired.is_some_and(|fired| age(fired) + MINUTE < age(fault.time));
        let (last, active) = (time::rfc3339(fault.time), age(fault.time) < DAY && !recovered);
        folded.push(Faults { agent: fault.agent, cause, count: 1, last, active });
    }
    folded
}
