//! Whether an agent's hooks are installed, approved and really firing, each with its fix.

use std::path::Path;

use derot_agents::Log;
use derot_agents::install::command::ON_PATH;
use derot_agents::install::{Obstacle, Scene, SceneFile};
use derot_session::event::{Event, Kind, Meta, Origin, Sink};
use derot_store::process;
use derot_store::project::{self, Project};
use derot_text::time::{self, MINUTE, Millis};
use serde::Serialize;

use super::Setup;
use super::extras::{Extra, Ruled};
use super::layers::{Layer, Layers, Role};

/// How far apart a prompt's line in the log and its hook may be.
const SLACK: Millis = MINUTE;
/// How many of the newest logs are searched for a prompt.
const LOGS: usize = 5;

#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    Wrong,
}

impl Check {
    pub fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, message: message.into(), fix: None }
    }

    pub fn note(check: &'static str, message: impl Into<String>) -> Self {
        Self { status: Status::Note, ..Self::ok(check, message) }
    }

    pub fn wrong(check: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Wrong, ..Self::ok(check, message) }.with_fix(fix)
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

/// What can be told from files alone, for an agent that has hooks of ours or a broken file.
pub fn readiness(setup: &Setup<'_>, layers: &Layers) -> Vec<Check> {
    let mut checks: Vec<Check> = layers.with_hooks().map(|l| installed(setup, layers, l)).collect();
    checks.extend(layers.plugin().map(|layer| {
        match process::is_installed(&setup.app.env, ON_PATH) {
            true => Check::ok("installed", format!("as a plugin, by {}", setup.shown(&layer.path))),
            false => Check::wrong(
                "installed",
                "the plugin runs `derot`, which is not on the PATH",
                "put derot on the PATH",
            ),
        }
    }));
    if checks.len() > 1 {
        let twice = Check::note("installed", "in more than one place, so hooks may run twice");
        let has_spare = layers.with_hooks().any(|layer| layer.role != Role::User && !layer.shared);
        checks.push(if has_spare { twice.with_fix("derot init") } else { twice });
    }
    for layer in &layers.all {
        if let (Err(cause), false) = (&layer.survey, layer.is_foreign()) {
            checks.push(Check::wrong("settings", setup.shorten(cause), "correct that file"));
        }
    }
    if !layers.is_installed() {
        return checks;
    }
    checks.extend(server(setup, layers.agent.name(), &layers.server));
    let obstacles = obstacles(setup, layers);
    if layers.agent.approves_hooks() && obstacles.is_empty() {
        checks.push(Check::ok("approved", "every hook, as it is now"));
    }
    checks.extend(obstacles.into_iter().map(|obstacle| {
        let name = if obstacle.approval { "approved" } else { "settings" };
        Check::wrong(name, setup.shorten(&obstacle.fact), obstacle.fix)
    }));
    checks
}

/// For an agent without hooks. A rule that is not there is a fault only if the agent `is_named`.
pub fn rule(setup: &Setup<'_>, ruled: &Ruled, is_named: bool) -> Vec<Check> {
    let name = ruled.name;
    let rule = match ruled.rule.layers().find(|layer| layer.text.is_some()) {
        Some(layer) => Some(Check::ok("rule", setup.shown(&layer.path))),
        None => is_named.then(|| {
            Check::wrong("rule", format!("none for {name}"), format!("derot init --agent {name}"))
        }),
    };
    rule.into_iter().chain(ruled.server.iter().flat_map(|it| server(setup, name, it))).collect()
}

fn server(setup: &Setup<'_>, agent: &str, server: &Extra) -> Vec<Check> {
    let check = |layer: &Layer| {
        let shown = setup.shown(&layer.path);
        let program = layer.programs().first()?;
        Some(match process::is_installed(&setup.app.env, program) {
            true => Check::ok("mcp", shown),
            false => {
                let fact = setup.shorten(&format!("{shown} runs {program}, which is not there"));
                Check::wrong("mcp", fact, format!("derot init --agent {agent}"))
            }
        })
    };
    server.layers().filter_map(check).collect()
}

/// Compares the time of the last hook with that of the last prompt. Each prompt runs a hook, so a
/// prompt without one proves that hooks are not firing. `blocked` says that a cause is already
/// known.
pub fn firing(setup: &Setup<'_>, layers: &Layers, blocked: bool) -> Check {
    let (agent, now) = (layers.agent, setup.app.now);
    let changed = |layer: &Layer| match setup.state.install_record(&layer.real) {
        Some(record) => Some(record.time),
        None => project::modified(&layer.real),
    };
    let installed =
        layers.with_hooks().chain(layers.plugin()).filter_map(changed).max().unwrap_or(now);
    let fired = setup.state.last_fired(agent.name(), setup.project).filter(|t| *t >= installed);
    let since = fired.map_or(installed, |fired| fired + SLACK);
    let ago = |time: Millis| format!("{} ago", time::span(now - time));
    match (fired, last_prompt(setup, layers, since)) {
        (_, Some(prompt)) => {
            let last = fired.map_or("none has run since the install".to_owned(), |t| {
                format!("the last ran {}", ago(t))
            });
            let fix = match blocked {
                true => "see to the above, then start a new session".to_owned(),
                false => format!(
                    "restart {} in the project's top folder, without DEROT_OFF; it loads hooks as it starts",
                    agent.title()
                ),
            };
            Check::wrong("firing", format!("a prompt {} ran no hook; {last}", ago(prompt)), fix)
        }
        (Some(fired), None) => Check::ok("firing", format!("last {}", ago(fired))),
        (None, None) => Check::note("firing", "not known yet: no session since the install"),
    }
}

fn installed(setup: &Setup<'_>, layers: &Layers, layer: &Layer) -> Check {
    let shown = setup.shown(&layer.path);
    let flag = match layer.role {
        Role::User => " --user",
        _ if layer.shared => " --shared",
        _ => "",
    };
    let again = format!("derot init --agent {}{flag}", layers.agent.name());
    let gone = layer.programs().iter().find(|name| !process::is_installed(&setup.app.env, name));
    let missing = layer.survey.as_ref().map_or(&[][..], |survey| &survey.missing);
    let (fact, fix) = match gone {
        Some(name) if name == ON_PATH => (
            "runs `derot`, which is not on the PATH".to_owned(),
            "put derot on the PATH".to_owned(),
        ),
        Some(name) => (format!("runs {name}, which is gone"), again),
        None if !missing.is_empty() => (format!("lacks {}", missing.join(", ")), again),
        None if layers.misses_worktree && layer.role != Role::User && !layer.tracked => {
            ("is not read in a linked worktree".to_owned(), "derot init".to_owned())
        }
        None => return Check::ok("installed", shown),
    };
    Check::wrong("installed", setup.shorten(&format!("{shown} {fact}")), fix)
}

fn obstacles(setup: &Setup<'_>, layers: &Layers) -> Vec<Obstacle> {
    let root = &setup.project.root;
    let checkouts = setup.git().checkouts();
    let files = layers.all.iter().filter_map(|layer| {
        Some(SceneFile {
            path: &layer.path,
            relative: layer.relative.as_deref(),
            text: layer.text.as_deref()?,
            has_hooks: layer.has_hooks(),
        })
    });
    let main = checkouts.first().unwrap_or(root);
    let scene = Scene { root, main, this: &setup.this, files: files.collect() };
    layers.agent.obstacles(&setup.app.env, &scene)
}

/// The time of the newest prompt in this project, if it is after `since`.
fn last_prompt(setup: &Setup<'_>, layers: &Layers, since: Millis) -> Option<Millis> {
    let mut logs: Vec<Log> = layers.agent.discover(&setup.app.env, Some(&setup.project.root));
    logs.retain(|log| log.parent.is_none() && log.modified > since);
    logs.sort_by_key(|log| std::cmp::Reverse(log.modified));
    logs.iter().take(LOGS).find_map(|log| {
        let mut last = LastPrompt::default();
        log.agent.read(log, None, &mut last).ok()?;
        // A repository or worktree within this one is a project of its own.
        let is_here = |folder: &String| Project::around(Path::new(folder)) == *setup.project;
        last.time.filter(|time| *time > since && last.folder.as_ref().is_none_or(is_here))
    })
}

#[derive(Default)]
struct LastPrompt {
    time: Option<Millis>,
    /// Where the session started.
    folder: Option<String>,
}

impl Sink for LastPrompt {
    fn event(&mut self, event: Event) {
        match event.kind {
            Kind::Prompt(_) if event.origin == Origin::Own => self.time = event.place.time,
            Kind::Meta(Meta::Cwd(folder)) if self.folder.is_none() => self.folder = Some(folder),
            _ => {}
        }
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}
