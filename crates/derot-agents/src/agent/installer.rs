//! An agent into whose settings derot installs its hooks, skills and MCP server.

use derot_text::env::Env;

use super::Agent;
use crate::install::{Format, Obstacle, Places, Scene};

pub trait Installer: Agent {
    /// The name that its makers use.
    fn title(&self) -> &'static str;

    /// `None` without a home folder.
    fn places(&self, env: &Env) -> Option<Places>;

    fn format(&self) -> &'static dyn Format;

    /// The host's settings that keep the installed hooks from running.
    fn obstacles(&self, env: &Env, scene: &Scene<'_>) -> Vec<Obstacle>;

    /// Whether these settings turn derot's own plugin on or off, if they say.
    fn plugin_is_on(&self, _settings: &str) -> Option<bool> {
        None
    }

    /// Whether the user must approve each hook, which the host then knows by its position.
    fn approves_hooks(&self) -> bool {
        false
    }
}
