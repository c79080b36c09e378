//! What a session has been told, so that nothing is said twice. Each part is a small record with the
//! decision that uses it. The memory is stored as JSON and outlives an upgrade, so fields are only added.

mod carry;
mod compactions;
mod faults;
mod gate;
mod levels;
mod reminders;
mod stops;

use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

pub use self::carry::Carry;
pub use self::compactions::Compactions;
pub use self::faults::{Fault, Faults};
pub use self::gate::{Gate, SentBack};
pub use self::levels::{Levels, Notice};
pub use self::reminders::Reminders;
pub use self::stops::{Stops, Verdict};
use crate::playbook::Play;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// When a hook first saw the session.
    pub started: Option<Millis>,
    /// The session that `/clear` ended to start this one.
    pub cleared: Option<String>,
    pub carry: Carry,
    pub reminders: Reminders,
    pub compactions: Compactions,
    pub levels: Levels,
    pub faults: Faults,
    pub gate: Gate,
    /// A fingerprint of the symptom for which the user was last advised to hand off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advised_fix_loop: Option<u64>,
    #[serde(rename = "owed")]
    pub unconfirmed: Option<Unconfirmed>,
    /// A start text that waits for the first prompt.
    pub held: Option<String>,
    pub delegating: Option<Delegating>,
    /// A fingerprint of the log's pins when they were last taken in.
    pub logged_pins: u64,
    /// The ids of the latest requests to pin that have been answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answered_pins: Vec<u64>,
    /// `PlainRules::heard` when the plain rules were last stored.
    pub heard: u64,
    #[serde(skip_serializing_if = "Stops::is_empty")]
    pub stops: Stops,
    /// The keys of the errors whose fix the session has been told.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_errors: Vec<u64>,
    /// Hashes of the lines that told the user of a rule that cannot work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<Box<Play>>,
}

/// The proposals that the user has been shown in a project, and when that last was. It is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mentioned {
    pub time: Option<Millis>,
    pub ids: std::collections::BTreeSet<String>,
}

/// A text that was given to the host, and that has not shown up in the log yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unconfirmed {
    pub what: Sent,
    /// The log's count of such texts, and of responses, when it was sent.
    pub delivered: u64,
    pub responses: u64,
    /// A prompt has gone by since.
    pub prompted: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    Start,
    Brief(String),
    Restoration,
}

/// A subagent is at work in a host that reports its calls as the parent's. It has been told the
/// rules, or not yet.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delegating {
    Untold,
    Told,
}
