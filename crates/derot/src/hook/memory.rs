//! What a session has been told, so that nothing is said twice. It is stored as JSON, and outlives
//! an upgrade: fields are only added.

use derot_live::live::{Compactions, Faults, Gate, Levels, Reminders};
use derot_live::playbook::Play;
use derot_store::record::Record;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// When a hook first saw the session.
    pub started: Option<Millis>,
    /// The session that `/clear` ended to start this one.
    pub cleared: Option<String>,
    pub reminders: Reminders,
    pub compactions: Compactions,
    pub levels: Levels,
    pub faults: Faults,
    pub gate: Gate,
    pub owed: Option<Owed>,
    /// A start text that waits for the first prompt.
    pub held: Option<String>,
    pub delegating: Option<Delegating>,
    /// A fingerprint of the log's pins when they were last taken in.
    pub logged_pins: u64,
    /// Hashes of the lines that told the user of a rule that cannot work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<Box<Play>>,
}

/// A text that was given to the host, and that the log has not shown to have arrived.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Owed {
    pub what: What,
    /// The log's count of such texts, and of responses, at the time.
    pub delivered: u64,
    pub responses: u64,
    /// A prompt has gone by with the log still silent.
    pub prompted: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum What {
    Start,
    Brief(String),
    Restoration,
}

/// A subagent is at work in a host that passes its calls off as the parent's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delegating {
    Untold,
    Told,
}

pub fn started(record: &Record) -> Option<Millis> {
    record.memory::<Memory>(None).ok()??.started
}

pub fn cleared(record: &Record) -> Option<String> {
    record.memory::<Memory>(None).ok()??.cleared
}
