//! Which rules the model has been told, and when to tell it again.

use std::collections::BTreeMap;

use derot_session::ledger::Ledger;
use derot_session::pins::ActivePin;
use derot_text::text;
use serde::{Deserialize, Serialize};

const EDITS: u64 = 10;
const TOKENS: u64 = 20_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reminders {
    /// The first words of each rule, by its key.
    told: BTreeMap<u64, String>,
    /// The session's edits and size when the rules were last said.
    edits: u64,
    tokens: Option<u64>,
}

impl Reminders {
    pub fn knows(&self, rule: &ActivePin) -> bool {
        self.told.contains_key(&rule.key())
    }

    pub fn tell(&mut self, rules: &[ActivePin], ledger: &Ledger) {
        if self.told.is_empty() {
            self.restart(ledger);
        }
        self.told.extend(rules.iter().map(|rule| (rule.key(), text::shorten(&rule.text, 40))));
    }

    pub fn forget(&mut self, rule: &ActivePin) {
        self.told.remove(&rule.key());
    }

    /// Forgets the rules that are no longer in force, and returns how they began.
    pub fn lifted(&mut self, in_force: &[ActivePin]) -> Vec<String> {
        let keys: Vec<u64> = in_force.iter().map(ActivePin::key).collect();
        self.told.extract_if(.., |key, _| !keys.contains(key)).map(|(_, start)| start).collect()
    }

    /// All the rules have just been said.
    pub fn restart(&mut self, ledger: &Ledger) {
        (self.edits, self.tokens) = (ledger.files.edits, ledger.context.tokens());
    }

    /// They were said into a context that starts afresh.
    pub fn compacted(&mut self, ledger: &Ledger) {
        (self.edits, self.tokens) = (ledger.files.edits, None);
    }

    pub fn is_due(&mut self, ledger: &Ledger) -> bool {
        // A rewind, or a read of the log's end alone, takes the count back.
        self.edits = self.edits.min(ledger.files.edits);
        let since = self.tokens.or(ledger.context.base);
        let grown =
            ledger.context.tokens().zip(since).is_some_and(|(now, then)| now >= then + TOKENS);
        !self.told.is_empty() && grown && ledger.files.edits >= self.edits + EDITS
    }
}
