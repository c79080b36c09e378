//! Playbooks: disciplines that the user turns on, and hooks carry out. Each is a small memory of one
//! session, fed with the `Step`s that payloads tell of. The memories are stored, so fields are only
//! added.

pub mod changes;
pub mod debug;
mod refactor;
mod research;
mod step;
#[cfg(test)]
mod tests;

use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

pub use self::refactor::Refactor;
pub use self::research::Research;
pub use self::step::{Step, is_work};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Playbook {
    Refactor,
    MultiFile,
    Research,
    Debug,
}

/// No count is zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    pub on: Option<Playbook>,
    pub confirm_every: u32,
    pub max_unchecked: Millis,
    pub checkpoint_every: u32,
    pub keep_checkpoints: u32,
    pub keep_diffs: u32,
    pub keep_logs: u32,
    pub max_documents: u32,
    pub restate_every: u32,
    pub reset_after: u32,
}

/// A session's progress through the playbook that is on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Play {
    pub book: Option<Playbook>,
    /// The model's present context holds the opening text.
    pub opened: bool,
    pub refactor: Refactor,
    pub changes: changes::Changes,
    pub research: Research,
    pub debug: debug::Hunt,
}

impl Playbook {
    pub const ALL: [Self; 4] = [Self::Refactor, Self::MultiFile, Self::Research, Self::Debug];

    pub fn name(self) -> &'static str {
        match self {
            Self::Refactor => "refactor",
            Self::MultiFile => "multi-file",
            Self::Research => "research",
            Self::Debug => "debug",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|book| book.name() == name)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            on: None,
            confirm_every: 10,
            max_unchecked: 20 * MINUTE,
            checkpoint_every: 5,
            keep_checkpoints: 50,
            keep_diffs: 100,
            keep_logs: 20,
            max_documents: 20,
            restate_every: 10,
            reset_after: 15,
        }
    }
}

/// What the state note holds of an investigation, masked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Inquiry {
    pub hypothesis: Option<String>,
    /// Oldest first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub text: String,
    pub source: Option<String>,
}
