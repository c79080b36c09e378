//! `[run]`, `[workflows]`, `[phases]` and `[worktree]`.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::thresholds::{Budget, Span, Tokens};

/// What the command line can say too. `None` leaves a setting to the layer below.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RunSettings {
    pub agent: Option<String>,
    pub start: Option<String>,
    pub protect: Vec<String>,
    pub workflow: Option<String>,
    /// A commit's subject, with `{title}` and `{id}`.
    pub commit: Option<String>,
    pub pack: Option<Budget>,
    pub rotate: Option<bool>,
    pub approval: Option<bool>,
    pub max_sessions: Option<NonZeroU32>,
    pub max_attempts: Option<NonZeroU32>,
    pub max_stalls: Option<NonZeroU32>,
    pub max_tool_calls: Option<NonZeroU32>,
    pub max_tokens: Option<Tokens>,
    pub max_time: Option<Span>,
    pub max_idle: Option<Span>,
    pub max_wait: Option<Span>,
    pub check_time: Option<Span>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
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
