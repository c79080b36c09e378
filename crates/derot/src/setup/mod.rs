//! Getting derot's hooks into the agents and out again: read each agent's files, plan the changes,
//! show them, and only then write.

pub mod apply;
pub mod checkup;
mod edit;
pub mod extras;
pub mod layers;
pub mod plan;
pub mod show;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use derot_agents::install::command::ON_PATH;
use derot_app::app::App;
use derot_store::exclude::Exclude;
use derot_store::git::Git;
use derot_store::process;
use derot_store::project::Project;
use derot_store::state::State;
use derot_text::env::Env;
use extras::Ruled;
use layers::Layers;

/// What `init`, `uninstall` and `doctor` start from.
pub struct Setup<'a> {
    pub app: &'a App,
    pub project: &'a Project,
    pub state: State,
    /// The running binary's absolute path.
    pub this: String,
    /// `None` where git knows of no repository.
    exclude: Option<Exclude>,
}

#[derive(clap::Args)]
pub struct Agents {
    /// Only this agent; repeat it or use commas for more
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Agents::known()))]
    pub named: Vec<String>,
}

impl Agents {
    pub fn known() -> Vec<&'static str> {
        let hookless = derot_agents::hookless().map(|(name, _)| name);
        derot_agents::installers().map(|agent| agent.name()).chain(hookless).collect()
    }

    fn include(&self, name: &str) -> bool {
        self.named.is_empty() || self.named.iter().any(|named| named == name)
    }
}

impl<'a> Setup<'a> {
    pub fn new(app: &'a App) -> Result<Self> {
        let project = &app.here.project;
        Ok(Self {
            app,
            project,
            state: State::open(&app.env).context("cannot tell your home folder\nset HOME")?,
            this: this_program(&app.env)?,
            exclude: Git(&project.root).exclude(),
        })
    }

    /// The files of the agents that were named, else of all.
    pub fn layers(&self, agents: &Agents) -> Vec<Layers> {
        let meant = derot_agents::installers().filter(|agent| agents.include(agent.name()));
        meant.filter_map(|agent| Layers::read(self, agent)).collect()
    }

    /// The same for the agents without hooks.
    pub fn ruled(&self, agents: &Agents) -> Vec<Ruled> {
        let meant = derot_agents::hookless().filter(|(name, _)| agents.include(name));
        meant.map(|(name, agent)| Ruled::read(self, name, agent)).collect()
    }

    /// A path as the user would type it here.
    pub fn shown(&self, path: &Path) -> String {
        let is_home = self.app.env.home().is_some_and(|home| home == self.project.root);
        match path.strip_prefix(&self.project.root) {
            Ok(rest) if !is_home => rest.to_string_lossy().into_owned(),
            _ => self.app.short_path(&path.to_string_lossy()),
        }
    }

    /// The same for the paths within a message.
    pub fn shorten(&self, message: &str) -> String {
        let home = self.app.env.home().unwrap_or_default();
        let folders: [(&PathBuf, &str); 2] = [(&self.project.root, " "), (&home, " ~/")];
        let folders = folders.into_iter().skip(usize::from(home == self.project.root));
        let text = folders.fold(format!(" {message}"), |text, (folder, short)| {
            text.replace(
                &format!(" {}/", folder.display()),
                if folder.parent().is_some() { short } else { " /" },
            )
        });
        text[1..].to_owned()
    }

    pub fn git(&self) -> Git<'_> {
        Git(&self.project.root)
    }

    /// There is a repository, and git is missing or will not read it.
    pub fn git_is_silent(&self) -> bool {
        self.exclude.is_none() && self.project.root.join(".git").exists()
    }
}

/// The running binary. A link to it on the PATH is the better name: a package manager keeps the
/// link and moves the file with each version.
fn this_program(env: &Env) -> Result<String> {
    let real = std::env::current_exe().and_then(|path| path.canonicalize());
    let real = real.context("cannot tell where the derot binary is")?;
    let is_link =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|it| it == real);
    let linked = process::find(env, ON_PATH).find(is_link);
    linked.unwrap_or(real).into_os_string().into_string().map_err(|path| {
        anyhow!("the path {} is not UTF-8, so settings cannot name it\nmove derot", path.display())
    })
}
