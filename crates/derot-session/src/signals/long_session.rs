//! `long-session`: the session has been at work for long.

use derot_text::time::span;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::Place;

pub static INFO: Info = Info {
    name: "long-session",
    kind: SignalKind::Limit,
    points_to: Rot::Distraction,
    preview: false,
    speaks: false,
    summary: "the session has been active for longer than `max_session`",
    fires: "The time between the log's records has reached `max_session`. The threshold is a \
        practitioners' starting point, not a measured fact.",
    quiet: &["gaps of more than five minutes, which are breaks", "a log with no times"],
    recovers: "Never: a compaction does not make a session new.",
    grave: None,
    next: "At the next passing check or commit, run `derot handoff` and start a fresh session.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LongSession;

impl Signal for LongSession {
    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let (about, limit) = (&view.ledger.about, view.settings.max_session());
        if limit == 0 || about.active.total() < limit {
            return Vec::new();
        }
        let message =
            format!("active for {}, past the limit of {}", span(about.active.total()), span(limit));
        let place = Place { line: about.last_line, time: about.updated, file: None };
        let evidence = vec![Evidence::quoting(&place, "the latest record")];
        vec![Finding::new(&INFO, true, message, evidence)]
    }
}
