//! What `init` installs besides hooks: skills, the MCP server, and a rule for agents without hooks.

use std::path::PathBuf;

use derot_agents::install::command::ON_PATH;
use derot_agents::install::hookless::Hookless;
use derot_agents::install::{Format, Servers, Want};

use super::Setup;
use super::layers::{Layer, Layers, Role};
use super::plan::{self, Plan, Scope, Wishes};

/// One thing, which can be in a file of the project's or of the user's.
pub struct Extra {
    project: Layer,
    /// `None` where the agent has no such file, or it is the same one.
    user: Option<Layer>,
}

/// The files of an agent without hooks.
pub struct Ruled {
    pub name: &'static str,
    pub agent: &'static Hookless,
    pub present: bool,
    pub rule: Extra,
    pub server: Option<Extra>,
}

pub fn add(plan: &mut Plan, setup: &Setup<'_>, layers: &Layers, wishes: Wishes) {
    add_server(plan, setup, &layers.server, wishes);
    let from = plan.changes.len();
    let mut folder = None;
    for skill in &layers.skills {
        if !wishes.skills {
            let scopes = [Scope::Project, wishes.scope];
            let is_asked =
                |layer: &&Layer| scopes.iter().any(|it| plan::is_removed(setup, layer, Some(*it)));
            skill.layers().filter(is_asked).for_each(|layer| plan.edit(setup, layer, None, None));
            continue;
        }
        // A skill that cannot be installed is only a note, since hooks work without it.
        match skill.place(plan, setup, wishes.scope) {
            Ok(layer) => folder = layer.path.ancestors().nth(2).or(folder),
            Err(cause) => {
                plan.notes.push(format!("a skill is left alone: {}", setup.shorten(&cause)))
            }
        }
    }
    plan.changes[from..].iter_mut().for_each(|change| change.is_brief = true);
    plan.notes.extend(
        folder.map(|it| format!("skills to hand off, plan and review, in {}", setup.shown(it))),
    );
}

pub fn remove<'a>(
    plan: &mut Plan,
    setup: &Setup<'_>,
    extras: impl IntoIterator<Item = &'a Extra>,
    scope: Option<Scope>,
) {
    for layer in extras.into_iter().flat_map(Extra::layers) {
        // A file that cannot be read is not known to hold anything of ours.
        let is_unread = layer.text.is_none() && layer.survey.is_err();
        if !is_unread && plan::is_removed(setup, layer, scope) {
            let from = plan.changes.len();
            plan.edit(setup, layer, None, None);
            plan.changes[from..]
                .iter_mut()
                .for_each(|change| change.is_brief = change.new.is_none());
        }
    }
}

fn add_server(plan: &mut Plan, setup: &Setup<'_>, server: &Extra, wishes: Wishes) {
    // Once the server is registered, every later `init` updates it too.
    if wishes.mcp || server.layers().any(Layer::has_ours) {
        match server.place(plan, setup, wishes.scope) {
            Ok(layer) => {
                let reach = if layer.role == Role::User { ", for every project" } else { "" };
                plan.notes.push(format!("the MCP server, in {}{reach}", setup.shown(&layer.path)));
            }
            Err(cause) => plan.errors.push(format!(
                "{cause}\nthe file is untouched; put that right, or leave out --mcp"
            )),
        }
    }
}

impl Extra {
    pub fn read(
        setup: &Setup<'_>,
        format: &'static dyn Format,
        project: &str,
        user: Option<PathBuf>,
    ) -> Self {
        let path = setup.project.root.join(project);
        let mut project = Layer::read(setup, format, Role::Project, path, Some(project));
        project.shared = project.tracked || project.is_portable();
        match user.map(|path| Layer::read(setup, format, Role::User, path, None)) {
            Some(user) if user.real == project.real => Self { project: user, user: None },
            user => Self { project, user },
        }
    }

    pub fn server(setup: &Setup<'_>, servers: Servers) -> Self {
        Self::read(setup, servers.format, servers.project, Some(servers.user))
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.project).chain(&self.user)
    }

    /// Puts it in one file, by the same rules as hooks, and returns that file.
    fn place(&self, plan: &mut Plan, setup: &Setup<'_>, scope: Scope) -> Result<&Layer, String> {
        let project = &self.project;
        let target = match (scope, &self.user) {
            (Scope::Shared, _) => project,
            (Scope::User, Some(user)) => user,
            (_, Some(user)) if user.has_ours() => user,
            _ if project.shared && project.has_ours() => return Ok(project),
            (_, Some(user)) if project.shared => user,
            _ => project,
        };
        let program = if scope == Scope::Shared { ON_PATH } else { &setup.this };
        let want = Want { this: &setup.this, hooks: Some(program), status_line: None };
        plan.try_edit(setup, target, &want)?;
        if target.real != project.real && project.has_ours() && !project.shared {
            plan.try_edit(setup, project, &Want { hooks: None, ..want })?;
        }
        Ok(target)
    }
}

impl Ruled {
    pub fn read(setup: &Setup<'_>, name: &'static str, agent: &'static Hookless) -> Self {
        let home = setup.app.env.home();
        let folders = || home.iter().chain([&setup.project.root]);
        let servers = home.as_ref().and_then(|home| agent.servers(home));
        Self {
            name,
            agent,
            present: agent.signs.iter().any(|sign| folders().any(|it| it.join(sign).exists())),
            rule: Extra::read(setup, &agent.text, agent.rule, None),
            server: servers.map(|servers| Extra::server(setup, servers)),
        }
    }

    pub fn install(&self, setup: &Setup<'_>, wishes: Wishes) -> Plan {
        let (mut plan, rule) = (Plan::new(self.name, self.agent.title), &self.rule.project);
        let shown = setup.shown(&rule.path);
        let note = match rule.text.is_some() && rule.is_foreign() {
            true => format!("{shown} is your own version of the rule, and stays"),
            false => {
                let placed = self.rule.place(&mut plan, setup, wishes.scope);
                plan.errors.extend(placed.err());
                format!("{shown}, a rule to read and write this project's notes, in place of hooks")
            }
        };
        plan.notes.push(note);
        self.server.iter().for_each(|server| add_server(&mut plan, setup, server, wishes));
        plan
    }

    pub fn uninstall(&self, setup: &Setup<'_>, scope: Option<Scope>) -> Plan {
        let mut plan = Plan::new(self.name, self.agent.title);
        remove(&mut plan, setup, self.server.iter().chain([&self.rule]), scope);
        plan
    }
}
