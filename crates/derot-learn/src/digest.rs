//! What is kept of one log.

use derot_session::event::Extension;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::at::At;
use crate::errors::{Mishap, Move};
use crate::late::LateFailure;
use crate::speech::Statement;

/// A log and its digest. A subagent's log goes by the id of the session that started it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PastSession {
    pub agent: String,
    pub id: String,
    pub path: String,
    pub is_subagent: bool,
    /// When the log was last written to. It stands in for the times of a log that has none.
    pub modified: Millis,
    pub digest: Digest,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub(crate) started: Option<Millis>,
    /// The agent answered at least once.
    pub(crate) has_worked: bool,
    pub(crate) statements: Vec<Statement>,
    pub(crate) mishaps: Vec<Mishap>,
    /// The first things that it did, which may finish a fix that the session before it began.
    pub(crate) opening: Vec<(At, Move)>,
    pub(crate) deeds: Vec<Deed>,
    pub(crate) deliveries: Vec<Delivery>,
    pub(crate) late_failures: Vec<LateFailure>,
    /// The checks of the whole project that passed, each once.
    pub(crate) checks: Vec<String>,
    /// The checks that had run since the last edit when the log ended. `None` if it edited no code.
    pub(crate) checked_at_end: Option<Vec<String>>,
    pub(crate) loaded: Vec<(At, Extension)>,
    /// The names of the skills and MCP servers that it used.
    pub(crate) used: Vec<String>,
}

/// Something that the agent did without being asked to, and that a guard could have denied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    pub at: At,
    /// A path from the project's root if `is_edit`, and otherwise a command.
    pub what: String,
    pub is_edit: bool,
}

/// A commit, push or new pull request in a session that has edited code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub at: At,
    /// `git commit`, `git push` or `gh pr create`.
    pub command: String,
    /// The checks that had run since the last edit, and not failed.
    pub checked: Vec<String>,
}

impl PastSession {
    pub(crate) fn started(&self) -> Millis {
        self.digest.started.unwrap_or(self.modified)
    }

    pub(crate) fn time_of(&self, at: At) -> Millis {
        at.time.unwrap_or(self.started())
    }
}

/// Oldest first.
pub fn in_order(sessions: &[PastSession]) -> Vec<&PastSession> {
    let mut sorted = Vec::from_iter(sessions);
    sorted.sort_by_key(|session| (session.started(), &session.id, &session.path));
    sorted
}
