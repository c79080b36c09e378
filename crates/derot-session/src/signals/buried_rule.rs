//! `buried-rule`: a pin was last stated deep in the context.

use derot_text::bounded::Latest;
use derot_text::text::{self, tokens};
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind, Place};
use crate::ledger::{Fact, Ledger};

const DEPTH: u64 = 50_000;

pub static INFO: Info = Info {
    name: "buried-rule",
    kind: SignalKind::Limit,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "a pin was last stated deep in the middle of the context",
    fires: "50k tokens or more have come since a pin of the session was last stated, by you, by \
        derot or in a summary.",
    quiet: &[
        "a pin that has been lifted",
        "a pin that a compaction dropped, which is `lost-in-compaction`",
        "the project's pins, which the log does not show as such",
    ],
    recovers: "The pin is stated again.",
    grave: None,
    next: "State it again; after `derot init`, hooks do that as the context grows.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuriedRule {
    stated: Latest<Stated, 40>,
    /// The place of the event that the ledger is processing.
    place: Place,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stated {
    pin: String,
    place: Place,
    /// The context's size then; `None` at its start.
    size: Option<u64>,
}

impl Signal for BuriedRule {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match &event.kind {
            Kind::Compaction(compaction) if compaction.keeps_prompts => {
                self.stated.iter_mut().for_each(|stated| stated.size = None)
            }
            Kind::Compaction(_) => self.stated.clear(),
            Kind::Prompt(words) | Kind::Ours(words) | Kind::Summary(words) => {
                self.place = event.place.clone();
                self.read_prompt(words, ledger);
            }
            _ => {}
        }
    }

    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        // A new pin is known only once its prompt is in the ledger.
        if let Fact::UserSpoke(words) = fact {
            self.read_prompt(words, ledger);
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let context = &view.ledger.context;
        let finding = |stated: &Stated| {
            let (usage, place) = context.latest()?;
            let depth = usage.prompt.saturating_sub(stated.size.or(context.base)?);
            let stands = view.ledger.pins.standing().any(|pin| pin.text == stated.pin);
            let pin = text::shorten(&stated.pin, 70);
            let message = format!("\"{pin}\" was last stated {} tokens ago", tokens(depth));
            let latest = Evidence::at(place, format!("a request of {} tokens", usage.prompt));
            let evidence = vec![Evidence::quoting(&stated.place, &stated.pin), latest];
            (stands && depth >= DEPTH).then(|| Finding::new(&INFO, true, message, evidence))
        };
        self.stated.iter().filter_map(finding).collect()
    }
}

impl BuriedRule {
    fn read_prompt(&mut self, words: &str, ledger: &Ledger) {
        for pin in
            ledger.pins.standing().filter(|pin| words.contains(pin.text.trim_end_matches('.')))
        {
            self.stated.retain(|stated| stated.pin != pin.text);
            let (place, size) = (self.place.clone(), ledger.context.tokens());
            self.stated.push(Stated { pin: pin.text.clone(), place, size });
        }
    }
}
