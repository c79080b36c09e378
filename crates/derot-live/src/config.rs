//! The settings that hooks go by.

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
