//! The files from which one agent takes its hooks in this project, as they are now.

use std::path::{Path, PathBuf};

use derot_agents::Agent;
use derot_agents::install::command::ON_PATH;
use derot_agents::install::{Broken, StatusLine, Survey};
use derot_store::git::Git;
use derot_store::installs;

use super::{Setup, program};

pub struct Layers {
    pub agent: &'static dyn Agent,
    /// The agent is on the PATH, has been used, or has hooks of ours.
    pub present: bool,
    /// Those that override the others first. The user's is always there, and last.
    pub all: Vec<Layer>,
    /// This is a linked worktree, and the agent would not read a file in it.
    pub misses_worktree: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Personal,
    Project,
    User,
}

pub struct Layer {
    pub role: Role,
    pub path: PathBuf,
    /// With links followed.
    pub real: PathBuf,
    /// Below the project's root, for a file of the project's.
    pub relative: Option<&'static str>,
    /// An edit would show as a change to the repository.
    pub tracked: bool,
    /// It is there for the whole team, and not for one person.
    pub shared: bool,
    /// Through a link that is not the user's own. It is neither read nor written.
    pub leads_outside: bool,
    /// `None` if there is no such file, or it cannot be read.
    pub text: Option<String>,
    pub survey: Result<Survey, String>,
}

impl Layers {
    pub fn read(setup: &Setup<'_>, agent: &'static dyn Agent) -> Option<Self> {
        let places = agent.places(&setup.app.env)?;
        let user = Layer::read(setup, agent, Role::User, places.user, None);
        let in_project = [(Role::Personal, places.personal), (Role::Project, Some(places.project))];
        let mut all: Vec<Layer> = Vec::new();
        for (role, relative) in in_project {
            let Some(relative) = relative else { continue };
            let path = setup.project.root.join(relative);
            let mut layer = Layer::read(setup, agent, role, path, Some(relative));
            let is_portable = layer.programs().iter().any(|program| program == ON_PATH);
            layer.shared = layer.tracked
                || (role == Role::Project && (places.personal.is_some() || is_portable));
            // In the home folder, or through a link, two of them can be one file.
            if all.iter().chain([&user]).all(|other| other.real != layer.real) {
                all.push(layer);
            }
        }
        all.push(user);
        Some(Self {
            agent,
            present: places.home.is_dir()
                || program::exists(&setup.app.env, agent.launch("").program)
                || all.iter().any(Layer::has_hooks),
            all,
            misses_worktree: !places.in_worktrees && setup.git().in_linked_worktree(),
        })
    }

    pub fn get(&self, role: Role) -> Option<&Layer> {
        self.all.iter().find(|layer| layer.role == role)
    }

    pub fn with_hooks(&self) -> impl Iterator<Item = &Layer> {
        self.all.iter().filter(|layer| layer.has_hooks())
    }
}

impl Layer {
    pub fn programs(&self) -> &[String] {
        self.survey.as_ref().map_or(&[], |survey| &survey.programs)
    }

    pub fn has_hooks(&self) -> bool {
        !self.programs().is_empty()
    }

    pub fn status_line_is(&self, state: StatusLine) -> bool {
        self.survey.as_ref().is_ok_and(|survey| survey.status_line == state)
    }

    pub fn has_ours(&self) -> bool {
        self.has_hooks() || self.status_line_is(StatusLine::Ours)
    }

    pub fn broken(&self, broken: Broken) -> String {
        format!("{}:{}: {}", self.path.display(), broken.line, broken.cause)
    }

    fn read(
        setup: &Setup<'_>,
        agent: &dyn Agent,
        role: Role,
        path: PathBuf,
        relative: Option<&'static str>,
    ) -> Self {
        let real = installs::resolve(&path);
        let root = installs::resolve(&setup.project.root);
        let mut layer = Self {
            role,
            tracked: relative.is_some() && real.starts_with(root) && is_tracked(&real),
            shared: false,
            leads_outside: false,
            path,
            real,
            relative,
            text: None,
            survey: Ok(Survey::default()),
        };
        layer.survey = layer.load(setup, agent);
        layer
    }

    fn load(&mut self, setup: &Setup<'_>, agent: &dyn Agent) -> Result<Survey, String> {
        if let Some(Err(outside)) = self.relative.map(|relative| setup.project.inside(relative)) {
            // A link that came with the repository could point at any file of the user's.
            let mut parts = self.path.ancestors().take_while(|part| *part != setup.project.root);
            if setup.git_is_silent() || parts.any(|part| part.is_symlink() && is_tracked(part)) {
                self.leads_outside = true;
                return Err(outside.to_string());
            }
        }
        self.text = installs::read(&self.path).map_err(|e| e.to_string())?;
        agent.format().survey(self.text.as_deref(), &setup.this).map_err(|e| self.broken(e))
    }
}

/// Asks in the nearest folder that exists, so that a submodule answers for its own files.
fn is_tracked(path: &Path) -> bool {
    let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
        return false;
    };
    path.strip_prefix(folder).is_ok_and(|name| Git(folder).tracks(&name.to_string_lossy()))
}
