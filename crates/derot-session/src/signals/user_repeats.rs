//! `user-repeats`: the user had to give an instruction twice.

use derot_text::bounded::Latest;
use derot_text::words::{Words, sentences};
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind, Place};
use crate::language::likeness::Sketch;
use crate::language::prompts;
use crate::ledger::Ledger;

const RULING: &str = "never|always|dont|do not|must|stop|only|no more|instead|not|remember|avoid";
const COMPLAINING: &str = "i already told you|i told you|ive told you|i have told you|i already said|\
    as i said|like i said|i said not|i said no|i said dont|i said to|how many times do|how many times have|\
    i already asked|i asked you not|i keep telling|for the second time|for the third time";

pub static INFO: Info = Info {
    name: "user-repeats",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "you had to give an instruction twice",
    fires: "A sentence of yours that reads like a rule has nearly the words of an earlier one, \
        and the agent has worked in between. Or you say so: \"I already told you\". Only \
        English is read.",
    quiet: &[
        "a prompt sent again whole, as after an error",
        "routine requests, such as \"run the tests\"",
        "pins, templates and slash commands",
    ],
    recovers: "Twenty calls go by.",
    grave: None,
    next: "Type it as `pin: …`, so that derot restates it; a guard can enforce it.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UserRepeats {
    orders: Latest<Order, 40>,
    found: Recent<20>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Order {
    sketch: Sketch,
    said: Evidence,
    /// Of the prompt that held it.
    prompt: Sketch,
    responses: u64,
    calls: u64,
}

impl Signal for UserRepeats {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match &event.kind {
            // A subagent's prompts are another agent's words.
            _ if ledger.about.parent.is_some() => {}
            Kind::Prompt(words)
                if prompts::is_template(words) || derot_text::marks::is_ours(words) => {}
            Kind::Prompt(words) => self.read_prompt(words, &event.place, ledger),
            Kind::Result(result) => {
                result.reason.iter().for_each(|it| self.read_prompt(it, &event.place, ledger))
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl UserRepeats {
    fn read_prompt(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        let (responses, calls) = (ledger.counts.responses, ledger.calls.finished);
        let (prompt, mut is_reported) = (Sketch::of(words), false);
        for sentence in sentences(text::head(words, 1_500)).filter(|it| it.len() < 300).take(12) {
            let plain = Words::new(sentence);
            let is_again =
                ["Again:", "Once again,", "Once more:"].iter().any(|it| sentence.starts_with(it));
            let complains = (plain.has(COMPLAINING)
                || is_again && !prompts::reports_failure(sentence))
                && responses > 0;
            let is_order = plain.has(RULING)
                && !sentence.ends_with('?')
                && !plain.starts("pin|unpin")
                && !prompts::reports_failure(sentence);
            if !complains && !is_order {
                continue;
            }
            let (sketch, said) = (Sketch::of(sentence), Evidence::quoting(place, sentence));
            let likeness = if complains { 30 } else { 60 };
            let known =
                self.orders.take(|old| sketch.size() >= 2 && old.sketch.is_like(&sketch, likeness));
            let is_sent_again = |old: &Order| {
                old.prompt.is_like(&prompt, 80)
                    && (old.calls == calls || prompt.size() > sketch.size() + 2)
            };
            let known = known.filter(|old| old.responses < responses && !is_sent_again(old));
            if (complains || known.is_some()) && !std::mem::replace(&mut is_reported, true) {
                let message = format!("you had to say again: \"{}\"", text::excerpt(sentence, 80));
                let evidence =
                    known.map(|old| old.said).into_iter().chain([said.clone()]).collect();
                self.found.add(hash::of(&message), message, evidence, ledger);
            }
            self.orders.push(Order { sketch, said, prompt: prompt.clone(), responses, calls });
        }
    }
}
