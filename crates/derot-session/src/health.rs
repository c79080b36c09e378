//! From findings to a verdict.

use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::moment::Moment;
use crate::settings::Settings;
use crate::signals::context_budget::Pressure;
use crate::signals::{Errors, Finding, SignalKind, View};
use crate::window::Window;

#[derive(Debug, Clone, PartialEq)]
pub struct Health {
    pub verdict: Verdict,
    /// Why the verdict is `Unknown`.
    pub reason: Option<String>,
    /// For `Watch` and `HandOff`: `Fault` if any fault is active, and `Limit` if only limits are.
    pub rests_on: Option<SignalKind>,
    pub window: Window,
    pub pressure: Option<Pressure>,
    pub moment: Moment,
    pub errors: Errors,
    /// Active ones first, preview signals included.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Unknown,
    Healthy,
    Watch,
    HandOff,
}

impl Health {
    /// `skipped` of the log's `records` were not understood.
    pub fn of(
        analysis: &Analysis,
        settings: &Settings,
        window: Window,
        (skipped, records): (u64, u64),
    ) -> Self {
        let ledger = &analysis.ledger;
        let view = View { ledger, settings, window: &window };
        let (mut findings, pressure) = (analysis.signals.findings(&view), Pressure::of(&view));
        findings.retain(|finding| !settings.is_muted(finding.signal.name));
        findings.sort_by_key(|finding| !finding.active);
        let active = || findings.iter().filter(|f| f.active && !f.signal.preview);
        let faults =
            || active().filter(|f| f.signal.kind == SignalKind::Fault).map(|f| f.signal.name);
        let past_budget = ledger.context.tokens().is_some_and(|tokens| tokens >= window.budget);

        let unreadable = skipped > records / 2;
        let reason = if unreadable {
            Some(format!("{skipped} of the log's {records} records were not understood"))
        } else if active().next().is_some() || ledger.context.peak().is_some() {
            None
        } else if ledger.counts.responses == 0 && ledger.counts.tool_calls == 0 {
            Some("the model has not answered yet".to_owned())
        } else {
            Some("the log does not record the context's size".to_owned())
        };
        let verdict = if reason.is_some() {
            Verdict::Unknown
        } else if active().any(|f| f.grave) || (past_budget && faults().min() != faults().max()) {
            Verdict::HandOff
        } else if active().next().is_some() {
            Verdict::Watch
        } else {
            Verdict::Healthy
        };
        let rests_on = (verdict >= Verdict::Watch)
            .then(|| faults().next().map_or(SignalKind::Limit, |_| SignalKind::Fault));
        let moment = match unreadable {
            true => Moment { good: false, why: "too little of the log was understood".to_owned() },
            false => Moment::of(ledger),
        };
        let errors = analysis.signals.trends.errors(settings);
        Self { verdict, reason, rests_on, window, pressure, moment, errors, findings }
    }
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Healthy, Self::Watch, Self::HandOff, Self::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Healthy => "healthy",
            Self::Watch => "watch",
            Self::HandOff => "hand-off",
        }
    }
}
