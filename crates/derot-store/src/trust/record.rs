//! What the state folder holds of the user's trust in one repository. Part of the stored format.

use std::collections::{BTreeMap, BTreeSet};

use derot_notes::constraints::ProjectPin;
use derot_text::text;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::identity::Identity;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TrustRecord {
    pub project: String,
    /// `None` in a record of the first release, which had only `project`.
    pub repository: Option<Identity>,
    /// The user has said yes to the project as a whole, so its notes may be quoted.
    pub reviewed: bool,
    pub accepted: BTreeSet<Digest>,
    /// What came from elsewhere, or was there before the record.
    pub waiting: BTreeSet<Digest>,
    /// By each checkout's path, since worktrees differ.
    pub checkouts: BTreeMap<String, InForce>,
}

/// Masked copies of what is in force, so that it can outlast a change to the files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct InForce {
    pub pins: Vec<(Digest, ProjectPin)>,
    /// The note that they were read from.
    pub note: String,
    /// The latest pins that a change from elsewhere removed outright, for the user to be told of.
    pub dropped: Vec<ProjectPin>,
    /// Guards, the notes' paths and loosening settings, each as a line of TOML.
    pub settings: BTreeMap<Digest, String>,
    /// Those of `pins` and `settings` that a change from elsewhere took out of the files.
    pub kept: BTreeSet<Digest>,
}

/// The hash of a pin, a setting or a line. It is cryptographic, because an attacker may choose the
/// text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Digest(String);

impl TrustRecord {
    pub fn accept(&mut self, items: impl IntoIterator<Item = Digest>) {
        for item in items {
            self.waiting.remove(&item);
            self.accepted.insert(item);
        }
    }
}

impl Digest {
    pub fn of_pin(pin: &ProjectPin) -> Self {
        Self::of(&["pin", &pin.text, pin.path.as_deref().unwrap_or_default()])
    }

    pub fn of_setting(line: &str) -> Self {
        Self::of(&["setting", line])
    }

    /// Of a line of a note, or of a whole one.
    pub fn of_text(text: &str) -> Self {
        Self::of(&["text", text.trim()])
    }

    fn of(parts: &[&str]) -> Self {
        let hash = Sha256::digest(parts.join("\n"));
        let start = hash.iter().take(16).fold(0, |all, byte| all << 8 | u128::from(*byte));
        Self(format!("{start:032x}"))
    }
}

pub(super) fn masked(pin: &ProjectPin) -> ProjectPin {
    ProjectPin { text: text::safe(&pin.text), path: pin.path.as_deref().map(text::safe) }
}
