//! One line to the agent for each fault, while it is happening.

use std::collections::BTreeMap;

use derot_session::ledger::Ledger;
use derot_session::settings::Settings;
use derot_session::signals::{Finding, SignalKind};
use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

/// An older fault is history, though it is still active.
const LIVE: Millis = 5 * MINUTE;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Faults(BTreeMap<String, Told>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Told {
    time: Millis,
    /// The signal has been active ever since.
    lasts: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub signal: &'static str,
    pub message: String,
}

impl Faults {
    /// Time is the log's own, so that a replay decides as the session would have.
    pub fn news(
        &mut self,
        findings: &[Finding],
        ledger: &Ledger,
        settings: &Settings,
    ) -> Option<Fault> {
        let now = ledger.about.updated.unwrap_or_default();
        let active = || findings.iter().filter(|finding| finding.active);
        for (signal, told) in &mut self.0 {
            told.lasts &= active().any(|finding| finding.signal.name == signal);
        }
        let is_news = |finding: &&Finding| {
            let (signal, told) = (finding.signal, self.0.get(finding.signal.name));
            let seen = finding.evidence.last().and_then(|evidence| evidence.mark.place.time);
            signal.kind == SignalKind::Fault
                && signal.speaks
                && !signal.preview
                && seen.is_none_or(|seen| now - seen <= LIVE && Some(seen) >= ledger.talk.turns.1)
                && told.is_none_or(|told| !told.lasts && now - told.time >= settings.cooldown())
        };
        let finding = active().rfind(is_news)?;
        self.told(finding.signal.name, ledger);
        Some(Fault { signal: finding.signal.name, message: finding.message.clone() })
    }

    pub fn told(&mut self, signal: &str, ledger: &Ledger) {
        let time = ledger.about.updated.unwrap_or_default();
        self.0.insert(signal.to_owned(), Told { time, lasts: true });
    }
}
