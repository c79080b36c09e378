//! `context-budget`: the context has passed a threshold.

use derot_text::text::tokens;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::settings::CRITICAL;

pub static INFO: Info = Info {
    name: "context-budget",
    kind: SignalKind::Limit,
    points_to: Rot::Distraction,
    preview: false,
    speaks: false,
    summary: "the context has passed its working budget, or is near compaction",
    fires: "The latest request's prompt, cached tokens included, has reached `working_budget`, or \
        `compact_at` of the usable window: the size at which the host compacts by itself. These \
        thresholds are practitioners' starting points, not measured facts.",
    quiet: &[
        "the size is unknown, as after a compaction",
        "a share of a window that the log has contradicted",
    ],
    recovers: "The context is compacted or cleared.",
    grave: Some("The context has reached `alert_at` of the usable window."),
    next: "Finish the current step, then run `derot handoff` and start a fresh session.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ContextBudget;

/// Which threshold the context has passed.
#[derive(Debug, Clone, PartialEq)]
pub struct Pressure {
    /// As in `85% of the 200k window`.
    words: String,
    is_grave: bool,
    is_critical: bool,
}

impl Pressure {
    pub fn of(view: &View<'_>) -> Option<Self> {
        let (used, window) = (view.ledger.size()?.tokens, view.window);
        let share = window.usable.map_or(0.0, |usable| used as f64 / usable as f64);
        let is_grave = share >= view.settings.alert_at().min(CRITICAL);
        let words = match window.usable {
            Some(usable) if is_grave || share >= view.settings.compact_at() => format!(
                "{:.0}% of the {} {}",
                (share * 100.0).floor(),
                tokens(usable),
                if window.usable == window.size { "window" } else { "at which the host compacts" },
            ),
            _ if used >= window.budget => {
                format!("past the {} working budget", tokens(window.budget))
            }
            _ => return None,
        };
        Some(Self { words, is_grave, is_critical: share >= CRITICAL })
    }

    /// `subject` may be empty, or such as `151k is `.
    pub fn text(&self, subject: &str) -> String {
        format!("{}{subject}{}", if self.is_critical { "critical: " } else { "" }, self.words)
    }
}

impl Signal for ContextBudget {
    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let latest = view.ledger.size().zip(view.ledger.context.latest());
        let Some(((size, (_, place)), pressure)) = latest.zip(Pressure::of(view)) else {
            return Vec::new();
        };
        let (grave, message) = (pressure.is_grave, pressure.text(&format!("{size} is ")));
        let text = format!(
            "a request of {}{} tokens",
            if size.estimated { "about " } else { "" },
            size.tokens
        );
        let evidence = vec![Evidence::new(&place.clone().into(), text)];
        vec![Finding { signal: &INFO, active: true, grave, message, evidence }]
    }
}
