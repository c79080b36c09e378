//! The one list of agents, and the ways to pick from it.

use serde_json::Value;

use crate::install::hookless::Hookless;
use crate::launcher::{AgentOutput, Launcher};
use crate::startup::{Scene, Startup};
use crate::{Agent, Host, Installer};
use crate::{aider, claude, codex, copilot, cursor, gemini, messages, opencode};

/// In the order in which they are asked to recognise a file.
pub static AGENTS: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &cursor::CursorAgent,
    &copilot::Copilot,
    &aider::Aider,
    &messages::Messages::MiniSweAgent,
    &messages::Messages::Plain,
];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.name() == name)
}

pub fn hosts() -> impl Iterator<Item = &'static dyn Host> {
    AGENTS.iter().filter_map(|agent| agent.integration().host)
}

pub fn installers() -> impl Iterator<Item = &'static dyn Installer> {
    AGENTS.iter().filter_map(|agent| agent.integration().installer)
}

pub fn launchers() -> impl Iterator<Item = &'static dyn Launcher> {
    AGENTS.iter().filter_map(|agent| agent.integration().launcher)
}

/// The agents that get a rule in place of hooks, each with its name.
pub fn hookless() -> impl Iterator<Item = (&'static str, &'static Hookless)> {
    AGENTS.iter().filter_map(|agent| Some((agent.name(), agent.integration().hookless?)))
}

/// What each agent would load before the first prompt.
pub fn startups(scene: &Scene<'_>) -> Vec<Startup> {
    let load = |agent: &&dyn Agent| {
        let mut startup = Startup { name: agent.name(), ..Startup::default() };
        let integration = agent.integration();
        let places = integration.installer.and_then(|installer| installer.places(scene.env));
        integration.startup?(&mut startup, scene, places.as_ref().map(|places| &*places.home));
        Some(startup)
    };
    AGENTS.iter().filter_map(load).collect()
}

impl AgentOutput {
    /// The user's own command may run any agent, so each is asked until one knows the output.
    pub fn add_line(&mut self, line: &[u8]) {
        let Ok(record) = serde_json::from_slice::<Value>(line) else { return };
        match self.agent {
            Some(agent) => drop(agent.parse_output(&record, self)),
            None => self.agent = launchers().find(|agent| agent.parse_output(&record, self)),
        }
    }
}
