//! What the engine asks its driver to do. It changes nothing itself.

use derot_notes::constraints::ProjectPin;
use derot_rules::PlainRule;
use derot_session::pins::SessionPin;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::memory::{Memory, Mentioned};

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Store the session's memory for its next hook.
    Remember(Box<Memory>),
    /// Store a pin of the session, or the fact that it was lifted.
    StorePin(SessionPin),
    /// Add the user's rule to the project's note, and trust it.
    PinToProject(ProjectPin),
    /// Store the session's plain rules in force, for the hooks before its calls and its subagents'.
    StorePlainRules(Vec<PlainRule>),
    /// Note that the user has been told these facts about the project.
    MarkTold(Vec<String>),
    /// Note that the user has been told of these proposals.
    MarkMentioned(Mentioned),
    /// Store the session's private handoff. `on_purpose` lets a `/clear` go on from it.
    SaveHandoff {
        text: String,
        on_purpose: bool,
        ending: Ending,
    },
    /// Note that the session is over. With `cleared`, the next session takes its place.
    EndSession {
        cleared: Option<Ending>,
    },
    /// Write a file in the project's `.derot/local/`.
    WriteLocal {
        name: String,
        text: String,
    },
    /// Keep the state of some files, outside the project, until the hook after the call.
    KeepSnapshot {
        name: String,
        json: String,
    },
    /// Save the work tree with this message. Its outcome is the checkpoint's number, if it is new.
    Checkpoint(String),
    /// Delete all but this many of the multi-file playbook's folders.
    KeepChangeLogs(usize),
    /// Save texts for `derot show`. Its outcome is the size at which one had to be cut, if any.
    SaveOutputs(Vec<String>),
    RemoveLocal(String),
    RemoveSnapshot(String),
    RemovePinRequest(String),
}

/// How an effect went: a number where the effect says so, or else the cause of its failure.
pub type Outcome = Result<Option<u64>, String>;

/// Where `Effect::WriteLocal` puts a file, from the project's root.
pub fn local_path(name: &str) -> String {
    format!("{}/{name}", derot_text::paths::LOCAL)
}

impl Effect {
    /// Removals are carried out last, since the engine may be asked again and must read the same.
    pub fn is_removal(&self) -> bool {
        matches!(self, Self::RemoveLocal(_) | Self::RemoveSnapshot(_) | Self::RemovePinRequest(_))
    }
}

/// How a session stood when it ended, or when its handoff was last saved. It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub agent: String,
    pub session: String,
    pub time: Millis,
    /// When a hook first saw the session.
    pub started: Millis,
    #[serde(rename = "edited")]
    pub worked: bool,
    pub handed_off: bool,
}

impl Ending {
    /// Whether a later session may want to carry it on.
    pub fn matters(&self) -> bool {
        self.worked || self.handed_off
    }
}
