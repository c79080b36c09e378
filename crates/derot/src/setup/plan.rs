//! Which file gets derot's hooks, and which loses them. An agent runs the hooks of every layer, so
//! one person's entries live in one file, and give way to those that cover more.

use std::path::PathBuf;

use derot_agents::Installer;
use derot_agents::install::command::ON_PATH;
use derot_agents::install::{Format, StatusLine};
use derot_store::installs::InstallRecord;

use super::layers::{Layer, Layers, Role};
use super::{Setup, extras};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// This person, in this project.
    Project,
    Shared,
    User,
}

#[derive(Default)]
pub struct Plan {
    pub name: &'static str,
    pub title: &'static str,
    /// `None` for one without hooks.
    pub agent: Option<&'static dyn Installer>,
    /// What will be, then whatever else the user should know.
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
    /// Project files to keep out of `git status`, and to stop keeping out.
    pub hide: Vec<String>,
    pub unhide: Vec<(String, &'static dyn Format)>,
    /// Why a file was left as it is.
    pub errors: Vec<String>,
}

pub struct Change {
    /// As the host knows it.
    pub path: PathBuf,
    pub real: PathBuf,
    /// `None` is no file.
    pub old: Option<String>,
    pub new: Option<String>,
    /// `None` once nothing of ours is left in the file.
    pub record: Option<InstallRecord>,
    /// How many folders above a removed file go with it, if they are empty.
    pub folders: usize,
    /// The diff names it, and does not show it.
    pub is_brief: bool,
}

/// What `init` was asked for besides hooks.
#[derive(Clone, Copy)]
pub struct Wishes {
    pub scope: Scope,
    pub mcp: bool,
    pub skills: bool,
}

pub fn install(setup: &Setup<'_>, layers: &Layers, wishes: Wishes) -> Plan {
    let (mut plan, scope) = (Plan::of(layers.agent), wishes.scope);
    let (target, why) = target(setup, layers, scope);
    let Some(target) = target else {
        let title = layers.agent.title();
        plan.errors.push(format!(
            "here {title}'s project file is your own\nrun this in a project, or use --user"
        ));
        return plan;
    };
    let this = Some(setup.this.as_str());
    let for_team = scope == Scope::Shared || target.shared;
    // The status line never goes in a shared file, where it would hide each teammate's own.
    let own =
        if for_team { layers.get(Role::Personal).filter(|l| !l.shared) } else { Some(target) };
    let gets_status_line = own.is_some_and(|own| gets_status_line(setup, layers, own, scope));
    let status_line = |layer: &Layer| match own.is_some_and(|own| own.role == layer.role) {
        true => this.filter(|_| gets_status_line),
        false if for_team && layer.status_line_is(StatusLine::Ours) => Some(ON_PATH),
        false => None,
    };

    let whom = match (target.role, for_team) {
        (Role::User, _) => "for you, in every project",
        (_, true) => "for everyone who has derot on the PATH",
        (_, false) => "for you, in this project",
    };
    let reaches = |plugin: &Layer| plugin.role == Role::User || target.role != Role::User;
    let by_plugin = !for_team && layers.plugin().is_some_and(reaches);
    plan.notes.push(match by_plugin {
        true => "derot's plugin has the hooks and skills, so no others are needed".to_owned(),
        false => format!("{}, {whom}", setup.shown(&target.path)),
    });
    plan.notes.extend(why);
    if scope == Scope::Shared || !for_team {
        let hooks = if for_team { Some(ON_PATH) } else { this.filter(|_| !by_plugin) };
        plan.edit(setup, target, hooks, status_line(target));
    }
    if !plan.errors.is_empty() {
        return plan;
    }
    for other in layers.all.iter().filter(|other| other.role != target.role) {
        let is_spare = other.role != Role::User && !other.shared;
        let shown = setup.shown(&other.path);
        if is_spare && (other.has_ours() || status_line(other).is_some()) {
            plan.edit(setup, other, None, status_line(other));
            plan.notes.extend(
                other
                    .has_hooks()
                    .then(|| format!("the hooks in {shown} go, or they would run twice")),
            );
        } else if other.has_hooks() {
            plan.notes.push(format!("{shown} has derot's hooks too, so they may run twice here"));
        }
    }
    if own.is_some() && layers.all.iter().any(|layer| layer.status_line_is(StatusLine::Taken)) {
        plan.notes.push("your status line stays; it can call `derot statusline`".to_owned());
    }
    // Skills and the MCP server get the same scope as the hooks.
    let scope = if target.role == Role::User { Scope::User } else { scope };
    extras::add(
        &mut plan,
        setup,
        layers,
        Wishes { scope, skills: wishes.skills && !by_plugin, ..wishes },
    );
    plan
}

/// Without a scope, from every file that this project's sessions read.
pub fn uninstall(setup: &Setup<'_>, layers: &Layers, scope: Option<Scope>) -> Plan {
    let mut plan = Plan::of(layers.agent);
    // Remove these before the hooks, since the record of the hooks' file says which folders `init`
    // made.
    extras::remove(&mut plan, setup, layers.skills.iter().chain([&layers.server]), scope);
    for layer in &layers.all {
        let shown = setup.shown(&layer.path);
        if !is_removed(setup, layer, scope) {
            let flag = match scope_of(layer) {
                Scope::Project => "--project",
                Scope::Shared => "--shared",
                Scope::User => "--user",
            };
            plan.notes.extend(
                layer.has_ours().then(|| format!("{shown} keeps its hooks; {flag} removes them")),
            );
            continue;
        }
        let reach = if layer.role == Role::User { ", and so from every project" } else { "" };
        plan.notes.extend(layer.has_ours().then(|| format!("out of {shown}{reach}")));
        plan.edit(setup, layer, None, None);
    }
    let stays =
        || format!("derot's plugin stays; remove it in {} with /plugin", layers.agent.title());
    plan.notes.extend(layers.plugin().map(|_| stays()));
    plan
}

/// Whether `uninstall` reaches this file.
pub fn is_removed(setup: &Setup<'_>, layer: &Layer, scope: Option<Scope>) -> bool {
    let is_teams = layer.tracked && setup.state.install_record(&layer.real).is_none();
    !layer.is_foreign() && scope.map_or(!is_teams, |scope| scope == scope_of(layer))
}

fn scope_of(layer: &Layer) -> Scope {
    match layer.role {
        Role::User => Scope::User,
        _ if layer.shared => Scope::Shared,
        _ => Scope::Project,
    }
}

/// The file for the hooks, and why, if it is not the one that the scope suggests.
fn target<'a>(
    setup: &Setup<'_>,
    layers: &'a Layers,
    scope: Scope,
) -> (Option<&'a Layer>, Option<String>) {
    let (user, project) = (layers.get(Role::User), layers.get(Role::Project));
    let own = layers.get(Role::Personal).or(project);
    let instead = |why: String| (user, Some(why));
    match (scope, own) {
        (Scope::Shared, _) => (project, None),
        (Scope::User, _) | (_, None) => (user, None),
        _ if user.is_some_and(Layer::has_hooks) => (user, None),
        _ if layers.misses_worktree => {
            instead(format!("{} does not read a worktree's own hooks", layers.agent.title()))
        }
        _ if project.is_some_and(|project| project.shared && project.has_hooks()) => {
            (project, None)
        }
        (_, Some(own)) if own.shared => instead(format!(
            "{} is the team's file, so it is left alone (--shared would change it)",
            setup.shown(&own.path)
        )),
        _ => (own, None),
    }
}

/// A host has one status line. It is taken when nobody has it, and only by a first install: if
/// derot was here before and the line is not, the user took it out.
fn gets_status_line(setup: &Setup<'_>, layers: &Layers, own: &Layer, scope: Scope) -> bool {
    let mine = || layers.all.iter().filter(|layer| !layer.shared);
    let is_moving = |layer: &Layer| layer.role != Role::User || own.role == Role::User;
    if mine().any(|layer| is_moving(layer) && layer.status_line_is(StatusLine::Ours)) {
        return true;
    }
    let was_here = mine().any(Layer::has_hooks)
        || (own.text.is_some() && setup.state.install_record(&own.real).is_some());
    let is_free = |layer: &Layer| layer.status_line_is(StatusLine::Free);
    scope != Scope::Shared && !was_here && layers.all.iter().all(is_free)
}
