//! What every command starts from: the environment, the clock, the project and its config.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use derot_agents::limits::Query;
use derot_agents::{Agent, Host};
use derot_session::guard::Own;
use derot_session::settings::Profile;
use derot_session::window::Limits;
use derot_store::config::Config;
use derot_store::notes::Notes;
use derot_store::project::{self, Project};
use derot_store::state::State;
use derot_store::trust::{Asker, Trust, TrustedNotes};
use derot_text::env::Env;
use derot_text::time::Millis;

use crate::terminal;

pub struct App {
    pub env: Env,
    pub now: Millis,
    pub profile: Option<Profile>,
    /// The project around the current folder.
    pub here: Arc<Site>,
    /// Whether all that it prints goes to a model, as in a hook or the MCP server.
    pub serves_agent: bool,
    sites: Mutex<HashMap<String, Option<Arc<Site>>>>,
    limits: Mutex<HashMap<(&'static str, Query), Limits>>,
}

/// A project on this machine.
pub struct Site {
    pub project: Project,
    /// The error says why the config cannot be read.
    config: Result<Config, String>,
}

impl App {
    pub fn capture(profile: Option<Profile>) -> Result<Self> {
        let env = environment();
        let cwd = std::env::current_dir().context("cannot tell the current folder")?;
        let here = Site::load(&env, Project::around(&cwd));
        Ok(Self { profile, ..Self::new(env, here) })
    }

    /// For a hook, which reads only as much of a project's config as the user trusts.
    pub fn with_config(env: Env, project: Project, config: Config) -> Self {
        Self { serves_agent: true, ..Self::new(env, Site { project, config: Ok(config) }) }
    }

    fn new(env: Env, here: Site) -> Self {
        Self {
            env,
            now: now(),
            profile: None,
            here: Arc::new(here),
            serves_agent: false,
            sites: Mutex::default(),
            limits: Mutex::default(),
        }
    }

    /// `config` as the hook engine takes it, for the project here.
    pub fn engine_config<'a>(
        &'a self,
        config: &'a Config,
        is_trusted: bool,
    ) -> derot_live::config::Config<'a> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        derot_live::config::Config {
            hooks: config.hooks,
            policy: &config.policy,
            own: Own {
                state_dir: State::open(&self.env).map(|state| text(state.dir())),
                user_config: Config::user_path(&self.env).as_deref().map(text),
                state_note: config.notes.state.clone(),
            },
            playbook: config.playbook,
            checks: &config.checks,
            root: text(&self.here.project.root),
            home: self.env.get("HOME"),
            is_trusted,
        }
    }

    /// With `~` for the home folder.
    pub fn short_path(&self, path: &str) -> String {
        let home =
            self.env.get("HOME").map(|home| home.trim_end_matches('/')).filter(|h| !h.is_empty());
        match home.and_then(|home| derot_text::paths::below(home, path)) {
            Some("") => "~".to_owned(),
            Some(rest) => format!("~/{rest}"),
            None => path.to_owned(),
        }
    }

    /// For the MCP server.
    pub fn capture_for_agent(profile: Option<Profile>) -> Result<Self> {
        Ok(Self { serves_agent: true, ..Self::capture(profile)? })
    }

    /// The notes as they may be given to a model.
    pub fn trusted<'a>(&self, notes: &Notes<'a>) -> TrustedNotes<'a> {
        let is_agent = self.serves_agent || self.is_run_by_agent();
        let asker = if is_agent { Asker::Agent } else { Asker::User };
        TrustedNotes::new(Trust::of(&self.env, notes.project), *notes, asker)
    }

    /// The agent that is running this command, if one is.
    pub fn caller(&self) -> Option<&'static dyn Host> {
        derot_agents::hosts().find(|agent| agent.is_calling(&self.env))
    }

    /// Whether any agent is running this command, including those whose sessions derot does not
    /// follow.
    pub fn is_run_by_agent(&self) -> bool {
        self.caller().is_some()
            || derot_agents::hookless().any(|(_, it)| self.env.get(it.variable).is_some())
    }

    /// The project that holds a folder named in a log, if that folder is on this machine.
    pub fn site_of(&self, folder: &str) -> Option<Arc<Site>> {
        let mut sites = self.sites.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(site) = sites.get(folder) {
            return site.clone();
        }
        let path = Path::new(folder);
        let site = (path.is_absolute() && path.is_dir()).then(|| match Project::around(path) {
            project if project == self.here.project => self.here.clone(),
            project => Arc::new(Site::load(&self.env, project)),
        });
        sites.insert(folder.to_owned(), site.clone());
        site
    }

    /// Cached, because many sessions ask the same question and each answer means reading the host's
    /// settings.
    pub fn host_limits(&self, agent: &dyn Agent, query: Query) -> Limits {
        let mut known = self.limits.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry((agent.name(), query));
        *entry.or_insert_with_key(|(_, query)| agent.limits(&self.env, query))
    }

    /// A session is judged by its own project's config, or by this one's if its own is gone.
    pub fn site_for(&self, folder: &str) -> Arc<Site> {
        self.site_of(folder).unwrap_or_else(|| self.here.clone())
    }
}

pub fn environment() -> Env {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads it")]
    std::env::vars_os().collect()
}

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis
}

impl Site {
    fn load(env: &Env, project: Project) -> Self {
        Self { config: Config::load(env, Some(&project)).map_err(|e| e.to_string()), project }
    }

    pub fn config(&self) -> Result<&Config> {
        self.config.as_ref().map_err(|cause| anyhow::anyhow!("{cause}"))
    }

    /// Like `config`, after warning of keys that have no effect.
    pub fn checked_config(&self) -> Result<&Config> {
        let config = self.config()?;
        config.warnings.iter().for_each(|warning| terminal::warn(warning));
        Ok(config)
    }

    /// For work that must go on when the config cannot be read.
    pub fn config_or_default(&self) -> &Config {
        static DEFAULT: LazyLock<Config> = LazyLock::new(Config::default);
        self.config.as_ref().unwrap_or_else(|_| &DEFAULT)
    }

    pub fn notes(&self) -> Result<Notes<'_>> {
        Ok(Notes { project: &self.project, config: self.config()? })
    }

    /// Like `notes`, after warning of config keys that have no effect.
    pub fn checked_notes(&self) -> Result<Notes<'_>> {
        Ok(Notes { project: &self.project, config: self.checked_config()? })
    }
}

/// The text of a file that the user named, where `-` is standard input.
pub fn read_input(path: &Path) -> Result<String> {
    if path != Path::new("-") {
        return read_file(path);
    }
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes)
        .context("cannot read standard input")?;
    let (text, is_damaged) = derot_text::text::decode_checked(&bytes);
    anyhow::ensure!(!is_damaged, "cannot read standard input: it is not UTF-8 text");
    Ok(text.into_owned())
}

/// The text of a file that must exist.
pub fn read_file(path: &Path) -> Result<String> {
    let missing = || format!("cannot read {}: there is no such file", path.display());
    project::read_text(path)?.with_context(missing)
}
