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
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct HookConfig {
    /// Send the agent back once when it ends on an unproven claim. Default: true.
    pub stop_gate: bool,
    /// Stop the first call that breaks a rule which you stated in plain words. Default: true.
    pub plain_rules: bool,
    /// Ask the agent to pin the standing rules that you state. Default: true.
    pub agent_pins: bool,
    /// Give a new session the brief of the earlier one that its first prompts continue. Default: true.
    pub carry_on: bool,
    /// Tell the agent how an earlier session got past the error that it has just met. Default: true.
    pub known_errors: bool,
    /// At a start, tell you of new proposals of `derot learn`, at most once a week. Default: true.
    pub mention_proposals: bool,
    /// Tell the agent when a read would cross the working budget. Default: false.
    pub read_hint: bool,
    /// Shrink long logs and MCP results. Default: false.
    pub shrink: bool,
    /// Have the OpenCode plugin mask old results. Default: false.
    pub prune: bool,
}

impl Default for HookConfig {
    fn default() -> Self {
        Self {
            stop_gate: true,
            plain_rules: true,
            agent_pins: true,
            carry_on: true,
            known_errors: true,
            mention_proposals: true,
            read_hint: false,
            shrink: false,
            prune: false,
        }
    }
}
