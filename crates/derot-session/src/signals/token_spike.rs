//! `token-spike`: the context leaps from one request to the next.

use derot_text::bounded::Latest;
use derot_text::text::tokens;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind, Place};
use crate::ledger::Ledger;

const LEAST_TOKENS: u64 = 15_000;
const REQUESTS: u64 = 10;

pub static INFO: Info = Info {
    name: "token-spike",
    kind: SignalKind::Limit,
    points_to: Rot::Confusion,
    preview: false,
    speaks: false,
    summary: "the context grew by a large share in one step",
    fires: "A request is larger than any of the three before it by `token_spike`, by 15k tokens \
        or more, and by a third of the working budget or more.",
    quiet: &[
        "the first request after a compaction, or with another model",
        "the first reads of a session, which often double a small context",
    ],
    recovers: "Ten more requests are made, or the context is compacted.",
    grave: None,
    next: "Keep such output out: `derot shrink`, `derot pack`, or a subagent for wide reading.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenSpike {
    sizes: Latest<u64, 3>,
    spikes: Latest<Spike, KEPT>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Spike {
    from: u64,
    to: u64,
    response: u64,
    evidence: Vec<Evidence>,
}

impl Signal for TokenSpike {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match &event.kind {
            Kind::Usage(usage) if ledger.context.is_placeholder(usage) => {}
            Kind::Usage(usage) if self.sizes.last() != Some(&usage.prompt) => {
                let context = &ledger.context;
                // Growth over several requests that had no size did not come in one step.
                if context.model_peak == 0 || context.reported.is_none() || context.unreported > 2 {
                    self.sizes.clear();
                }
                self.measure(usage.prompt, &event.place, ledger);
            }
            _ => {}
        }
    }

    fn trim(&mut self, ledger: &Ledger) {
        self.spikes.retain(|spike| spike.is_fresh(ledger));
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let is_spike = |spike: &&Spike| {
            spike.to as f64 >= spike.from as f64 * (1.0 + view.settings.token_spike())
                && spike.to - spike.from >= view.window.budget / 3
        };
        let finding = |spike: &Spike| {
            let (from, to) = (tokens(spike.from), tokens(spike.to));
            let message = format!("the context went from {from} to {to} in one step");
            Finding::new(&INFO, spike.is_fresh(view.ledger), message, spike.evidence.clone())
        };
        self.spikes.iter().filter(is_spike).map(finding).collect()
    }
}

impl TokenSpike {
    fn measure(&mut self, to: u64, place: &Place, ledger: &Ledger) {
        let from = self.sizes.iter().copied().max();
        self.sizes.push(to);
        // No setting allows a threshold under a tenth, so smaller jumps need not be kept.
        let Some(from) =
            from.filter(|from| to.saturating_sub(*from) >= LEAST_TOKENS.max(from / 10))
        else {
            return;
        };
        let since = ledger.context.reported.as_ref().map(|(_, place)| place);
        let is_new =
            |place: &Place| since.is_some_and(|it| (place.line, place.time) >= (it.line, it.time));
        let large = ledger.context.largest().filter(|(item, _)| is_new(&item.place)).take(2);
        let mut evidence: Vec<_> =
            large.map(|(item, _)| Evidence::quoting(&item.place, &item.label)).collect();
        evidence.push(Evidence::quoting(place, &format!("a request of {to} tokens")));
        self.spikes.push(Spike { from, to, response: ledger.counts.responses, evidence });
    }
}

impl Spike {
    fn is_fresh(&self, ledger: &Ledger) -> bool {
        ledger.counts.responses < self.response + REQUESTS
            && ledger.context.compacted_after < self.response
    }
}
