//! `[run]`, `[workflows]`, `[phases]` and `[worktree]`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::units::{Budget, Span, Tokens};
use super::workflow::DIRECT;

/// Most of these have a flag of `derot run`, which overrides them.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunSettings {
    /// The agent to start. Default: the only one on the `PATH`.
    pub agent: Option<String>,
    /// A script to run before each attempt.
    pub start: Option<String>,
    /// Globs for files that an attempt must not change.
    pub protect: Vec<String>,
    /// The phases of a task that names none. Default: `direct`.
    pub workflow: String,
    /// A commit's subject, with `{title}` and `{id}`. Default: `{title}`.
    pub commit: String,
    /// The size of each task's pack; 0 for none. Default: 4k.
    pub pack: Budget,
    /// End a full or failing session, and start the next on its handoff. Default: true.
    pub rotate: bool,
    /// Wait for you to approve a plan. Default: true.
    pub approval: bool,
    /// The run stops after so many sessions.
    pub max_sessions: Option<NonZeroU32>,
    /// A task is blocked after so many. Default: 3.
    pub max_attempts: NonZeroU32,
    /// The run stops after so many sessions in a row with no progress. Default: 5.
    pub max_stalls: NonZeroU32,
    /// A task is blocked after so many.
    pub max_tool_calls: Option<NonZeroU32>,
    /// A task is blocked after so many, prompts and outputs together.
    pub max_tokens: Option<Tokens>,
    /// A task is blocked after so long. Default: 2 h.
    pub max_time: Span,
    /// An attempt that is silent for so long fails as `hung`. Default: 30 min.
    pub max_idle: Span,
    /// The run stops if a rate limit lasts longer. Default: 6 h.
    pub max_wait: Span,
    /// A check or start script that takes longer fails. Default: 30 min.
    pub check_time: Span,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorktreeSettings {
    /// Globs for the ignored files that a worktree needs.
    pub copy: Vec<String>,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            agent: None,
            start: None,
            protect: Vec::new(),
            workflow: DIRECT.to_owned(),
            commit: "{title}".to_owned(),
            pack: Budget(4_000),
            rotate: true,
            approval: true,
            max_sessions: None,
            max_attempts: const { NonZeroU32::new(3).unwrap() },
            max_stalls: const { NonZeroU32::new(5).unwrap() },
            max_tool_calls: None,
            max_tokens: None,
            max_time: Span::minutes(120),
            max_idle: Span::minutes(30),
            max_wait: Span::minutes(360),
            check_time: Span::minutes(30),
        }
    }
}
