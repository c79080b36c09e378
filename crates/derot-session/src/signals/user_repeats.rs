//! `user-repeats`: the user had to give an instruction twice.

use derot_language::likeness::Sketch;
use derot_language::pasted::Parts;
use derot_language::prompts;
use derot_language::reaction::Reaction;
use derot_text::bounded::Latest;
use derot_text::words::{Words, sentences};
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::ledger::{Fact, Ledger};

const RULING: &str = "never|always|dont|do not|must|stop|no more|instead|remember|avoid";
/// These say outright that the user is repeating themselves.
const COMPLAINING: &str = "i already told you|i told you|ive told you|i have told you|i already said|\
    as i said|like i said|i said not|i said no|i said dont|i said to|how many times do|how many times have|\
    i already asked|i asked you not|i keep telling|for the second time|for the third time";
/// These do so only in a prompt that is a correction. Some languages have no spaces, so they are
/// looked for as parts of the text.
const REMINDING: &[&str] = &[
    "i said",
    "told you",
    "again,",
    "once again",
    "te dije",
    "ya dije",
    "já disse",
    "eu disse",
    "eu pedi",
    "gesagt",
    "ai dit",
    "ho detto",
    "же говорил",
    "же просил",
    "же сказал",
    "说过",
    "說過",
    "都说了",
    "言ったはず",
    "言いましたよね",
    "言ったよね",
    "했잖아",
];

pub static INFO: Info = Info {
    name: "user-repeats",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "you had to give an instruction twice",
    fires: "You correct the agent and say that you have told it before, or you say a rule or an \
        earlier correction again after the agent has edited or run something in between.",
    quiet: &[
        "a prompt sent again or added to, as after an error or an interruption",
        "routine requests, such as \"run the tests\"",
        "pasted output, boilerplate, pins and slash commands",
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

/// A sentence that reads like a rule, or that was part of a correction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Order {
    sketch: Sketch,
    said: Evidence,
    /// The agent has edited or committed since, so it had the chance to go against it.
    is_followed_by_work: bool,
}

impl Signal for UserRepeats {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::Edited(_) | Fact::Committed => {
                self.orders.iter_mut().for_each(|order| order.is_followed_by_work = true);
            }
            Fact::UserSpoke(words) if ledger.is_addressed_to_work(words) => {
                self.read(words, ledger)
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }

    fn trim(&mut self, _: &Ledger) {
        // Only a prompt can repeat an order, and its hook has the whole state.
        self.orders.clear();
    }
}

impl UserRepeats {
    fn read(&mut self, words: &str, ledger: &Ledger) {
        let (typed, reaction) = (Parts::of(words).typed, ledger.pushback.reaction);
        let (corrects, mut is_reported) = (reaction == Reaction::Correction, false);
        let all = sentences(text::head(&typed, 1_500)).filter(|it| it.len() < 300).take(12);
        let all = Vec::from_iter(all);
        for sentence in &all {
            let (plain, lower) = (Words::new(sentence), sentence.to_lowercase());
            let reminds = corrects && REMINDING.iter().any(|words| lower.contains(words));
            let complains = reminds || (plain.has(COMPLAINING) && ledger.counts.responses > 0);
            let is_rule = plain.has(RULING) && !prompts::reports_failure(sentence);
            let is_order = (corrects || is_rule) && !sentence.ends_with('?');
            if plain.starts("pin|unpin") || !(complains || is_order) {
                continue;
            }
            let sketch = Sketch::of(sentence);
            let said = Evidence::quoting(&ledger.pushback.place, sentence);
            let likeness = if complains { 30 } else { 60 };
            let known =
                self.orders.take(|old| sketch.size() >= 2 && old.sketch.is_like(&sketch, likeness));
            // The very same sentence is a copy if it is long or stands among others: boilerplate, or a
            // queued prompt that was sent again. With a link in it, it may only look the same.
            let may_be_copy = all.len() > 1 || sketch.size() > 7 || plain.has("url");
            let is_copy = |old: &Order| old.said.text == said.text && may_be_copy;
            let known = known.filter(|old| old.is_followed_by_work && !is_copy(old));
            if (complains || known.is_some()) && !std::mem::replace(&mut is_reported, true) {
                let message = format!("you had to say again: \"{}\"", text::excerpt(sentence, 80));
                let evidence =
                    known.map(|old| old.said).into_iter().chain([said.clone()]).collect();
                self.found.add(hash::of(&message), message, evidence, ledger);
            }
            self.orders.push(Order { sketch, said, is_followed_by_work: false });
        }
    }
}
