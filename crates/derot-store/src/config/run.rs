//! `[run]`, `[workflows]`, `[phases]` and `[worktree]`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::units::{Budget, Span, Tokens};

/// What the command line can say too. `None` leaves a setting to the layer below.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunSettings {
    /// The agent to start. Default: the only one on the `PATH`.
    pub agent: Option<String>,
    /// A script to run before each attempt.
    pub start: Option<String>,
    /// Globs for files that an attempt must not change.
    pub protect: Vec<String>,
    /// The phases of a task that names none. Default: `direct`.
    pub workflow: Option<String>,
    /// A commit's subject, with `{title}` and `{id}`. Default: `{title}`.
    pub commit: Option<String>,
    /// The size of each task's pack; 0 for none. Default: 4k.
    pub pack: Option<Budget>,
    /// End a full or failing session, and start the next on its handoff. Default: true.
    pub rotate: Option<bool>,
    /// Wait for you to approve a plan. Default: true.
    pub approval: Option<bool>,
    /// The run stops after so many sessions.
    pub max_sessions: Option<NonZeroU32>,
    /// A task is blocked after so many. Default: 3.
    pub max_attempts: Option<NonZeroU32>,
    /// The run stops after so many sessions in a row with no progress. Default: 5.
    pub max_stalls: Option<NonZeroU32>,
    /// A task is blocked after so many.
    pub max_tool_calls: Option<NonZeroU32>,
    /// A task is blocked after so many, prompts and outputs together.
    pub max_tokens: Option<Tokens>,
    /// A task is blocked after so long. Default: 2 h.
    pub max_time: Option<Span>,
    /// An attempt that is silent for so long fails as `hung`. Default: 30 min.
    pub max_idle: Option<Span>,
    /// The run stops if a rate limit lasts longer. Default: 6 h.
    pub max_wait: Option<Span>,
    /// A check or start script that takes longer fails. Default: 30 min.
    pub check_time: Option<Span>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorktreeSettings {
    /// Globs for the ignored files that a worktree needs.
    pub copy: Vec<String>,
}

impl RunSettings {
    pub fn over(self, below: &Self) -> Self {
        let below = below.clone();
        Self {
            agent: self.agent.or(below.agent),
            start: self.start.or(below.start),
            protect: [below.protect, self.protect].concat(),
            workflow: self.workflow.or(below.workflow),
            commit: self.commit.or(below.commit),
            pack: self.pack.or(below.pack),
            rotate: self.rotate.or(below.rotate),
            approval: self.approval.or(below.approval),
            max_sessions: self.max_sessions.or(below.max_sessions),
            max_attempts: self.max_attempts.or(below.max_attempts),
            max_stalls: self.max_stalls.or(below.max_stalls),
            max_tool_calls: self.max_tool_calls.or(below.max_tool_calls),
            max_tokens: self.max_tokens.or(below.max_tokens),
            max_time: self.max_time.or(below.max_time),
            max_idle: self.max_idle.or(below.max_idle),
            max_wait: self.max_wait.or(below.max_wait),
            check_time: self.check_time.or(below.check_time),
        }
    }
}
