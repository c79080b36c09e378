//! When a run ends a session in order to go on in a fresh one.

use derot_session::health::{Health, Verdict};
use derot_session::ledger::Ledger;
use derot_session::settings::{CRITICAL, Settings};
use derot_session::signals::SignalKind;
use derot_text::text::tokens;

/// A session that goes in circles never reaches a good moment to rotate, so after a fault we wait
/// only this many calls.
const CALLS_TO_WAIT: u64 = 15;

#[derive(Debug, Default)]
pub struct Rotation {
    /// `Calls::finished` when faults first called for a handoff.
    faulty_since: Option<u64>,
}

impl Rotation {
    /// Why the session should end now, if it should.
    pub fn due(&mut self, ledger: &Ledger, health: &Health, settings: &Settings) -> Option<String> {
        let (calls, size) = (ledger.calls.finished, ledger.size().zip(health.window.usable));
        let share = size.map_or(0.0, |(used, usable)| used.tokens as f64 / usable as f64);
        let mut active = health.findings.iter().filter(|f| f.active && !f.signal.preview);
        let fault = active
            .find(|finding| finding.signal.kind == SignalKind::Fault)
            .filter(|_| health.verdict == Verdict::HandOff);
        self.faulty_since = fault.map(|_| self.faulty_since.unwrap_or(calls));
        let is_full = share >= settings.compact_at().min(settings.alert_at()).min(CRITICAL);
        let is_late = share >= CRITICAL
            || self.faulty_since.is_some_and(|since| calls >= since + CALLS_TO_WAIT);
        // Never rotate a session that has done nothing yet: the next one would start just as full.
        let has_worked = ledger.counts.tool_calls > 0 || ledger.counts.responses > 1;
        if !has_worked || !(health.moment.good || is_late) {
            return None;
        }
        match (fault, size) {
            (_, Some((used, usable))) if is_full => {
                Some(format!("the context is at {used} of {}", tokens(usable)))
            }
            (fault, _) => fault.map(|fault| format!("{}: {}", fault.signal.name, fault.message)),
        }
    }
}
