//! The files from which one agent takes its hooks in this project, as they are now.

use std::path::{Path, PathBuf};

use derot_agents::Installer;
use derot_agents::install::command::ON_PATH;
use derot_agents::install::skills::{SKILLS, Text};
use derot_agents::install::{Broken, Format, StatusLine, Survey};
use derot_store::git::Git;
use derot_store::installs;
use derot_store::process;

use super::Setup;
use super::extras::Extra;

pub struct Layers {
    pub agent: &'static dyn Installer,
    /// The agent is on the PATH, has been used, or has hooks of ours.
    pub present: bool,
    /// Those that override the others first. The user's is always there, and last.
    pub all: Vec<Layer>,
    /// This is a linked worktree, and the agent would not read a file in it.
    pub misses_worktree: bool,
    pub skills: Vec<Extra>,
    pub server: Extra,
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
    pub relative: Option<String>,
    pub format: &'static dyn Format,
    /// An edit would show as a change to the repository.
    pub tracked: bool,
    /// It is there for the whole team, and not for one person.
    pub shared: bool,
    /// The path leads out of the project, through a link that the user may not have made. Such a
    /// file is neither read nor written.
    pub leads_outside: bool,
    /// `None` if there is no such file, or it cannot be read.
    pub text: Option<String>,
    pub survey: Result<Survey, String>,
}

impl Layers {
    pub fn read(setup: &Setup<'_>, agent: &'static dyn Installer) -> Option<Self> {
        let places = agent.places(&setup.app.env)?;
        let user = Layer::read(setup, agent.format(), Role::User, places.user, None);
        let in_project = [(Role::Personal, places.personal), (Role::Project, Some(places.project))];
        let mut all: Vec<Layer> = Vec::new();
        for (role, relative) in in_project {
            let Some(relative) = relative else { continue };
            let path = setup.project.root.join(relative);
            let mut layer = Layer::read(setup, agent.format(), role, path, Some(relative));
            layer.shared = layer.tracked
                || (role == Role::Project && (places.personal.is_some() || layer.is_portable()));
            // In the home folder, or through a link, two of them can be one file.
            if all.iter().chain([&user]).all(|other| other.real != layer.real) {
                all.push(layer);
            }
        }
        all.push(user);
        let skill = |(name, text): &'static (&'static str, Text)| {
            let file = format!("{name}/SKILL.md");
            let user = places.home.join("skills").join(&file);
            Extra::read(setup, text, &format!("{}/{file}", places.skills), Some(user))
        };
        Some(Self {
            agent,
            skills: SKILLS.iter().map(skill).collect(),
            server: Extra::server(setup, places.servers),
            present: places.home.is_dir()
                || agent.integration().launcher.is_some_and(|it| {
                    process::is_installed(&setup.app.env, it.interactive("").program)
                })
                || all.iter().any(Layer::has_hooks),
            all,
            misses_worktree: !places.in_worktrees && setup.git().in_linked_worktree(),
        })
    }

    pub fn get(&self, role: Role) -> Option<&Layer> {
        self.all.iter().find(|layer| layer.role == role)
    }

    /// The file that turns on derot's plugin, which brings hooks and skills of its own.
    pub fn plugin(&self) -> Option<&Layer> {
        let says = |layer: &Layer| self.agent.plugin_is_on(layer.text.as_deref()?);
        self.all
            .iter()
            .find(|layer| says(layer).is_some())
            .filter(|layer| says(layer) == Some(true))
    }

    pub fn is_installed(&self) -> bool {
        self.with_hooks().chain(self.plugin()).next().is_some()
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

    /// It names derot as a teammate's machine would.
    pub fn is_portable(&self) -> bool {
        self.programs().iter().any(|program| program == ON_PATH)
    }

    /// There is nothing in it that derot may touch.
    pub fn is_foreign(&self) -> bool {
        let is_theirs = |text: &String| !self.has_ours() && self.format.is_foreign(text);
        self.leads_outside || self.text.as_ref().is_some_and(is_theirs)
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

    pub fn read(
        setup: &Setup<'_>,
        format: &'static dyn Format,
        role: Role,
        path: PathBuf,
        relative: Option<&str>,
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
            relative: relative.map(str::to_owned),
            format,
            text: None,
            survey: Ok(Survey::default()),
        };
        layer.survey = layer.load(setup);
        layer
    }

    fn load(&mut self, setup: &Setup<'_>) -> Result<Survey, String> {
        if let Some(Err(outside)) =
            self.relative.as_ref().map(|relative| setup.project.inside(relative))
        {
            // A link that came with the repository could point at any file of the user's.
            let mut parts = self.path.ancestors().take_while(|part| *part != setup.project.root);
            if setup.git_is_silent() || parts.any(|part| part.is_symlink() && is_tracked(part)) {
                self.leads_outside = true;
                return Err(outside.to_string());
            }
        }
        self.text = installs::read(&self.path).map_err(|e| e.to_string())?;
        self.format.survey(self.text.as_deref(), &setup.this).map_err(|e| self.broken(e))
    }
}

/// Asks in the nearest folder that exists, so that a submodule answers for its own files.
fn is_tracked(path: &Path) -> bool {
    let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
        return false;
    };
    path.strip_prefix(folder).is_ok_and(|name| Git(folder).tracks(&name.to_string_lossy()))
}
