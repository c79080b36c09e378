//! The settings that hooks go by.

use derot_session::guard::{Own, Policy};

use crate::playbook;

/// The trusted config of a hook's project, and where that project is.
pub struct Config<'a> {
    pub hooks: HookConfig,
    pub policy: &'a Policy,
    pub own: Own,
    pub playbook: playbook::Settings,
    /// The user's own check commands.
    pub checks: &'a [String],
    pub root: String,
    pub home: Option<&'a str>,
    /// The user has trusted at least something in this project.
    pub is_trusted: bool,
}

/// `[hooks]` in the config: what hooks do besides restoring and guarding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HookConfig {
    pub stop_gate: bool,
    pub agent_pins: bool,
    pub read_hint: bool,
    pub shrink: bool,
    pub prune: bool,
}

impl Default for HookConfig {
    fn default() -> Self {
        Self { stop_gate: true, agent_pins: true, read_hint: false, shrink: false, prune: false }
    }
}
