//! `repeated-text`: the agent asks or says again what it already has.

use derot_language::likeness::Sketch;
use derot_language::replies;
use derot_text::bounded::Latest;
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::Place;
use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

const OFFERS: &str = "want me|should i|shall i|like me|anything else|next|proceed|ready|go ahead|\
    look right|look good|sound|think|help";
const WAITING: &str = "wait*|running|pending|in progress|poll*|monitor*";
/// Counted in words that carry meaning, so without "the" and the like.
const SHORT: usize = 4;
const LONG: usize = 20;
/// In a longer reply, a closing question such as "Which do you prefer?" is about that reply.
const QUESTION_BYTES: usize = 400;

pub static INFO: Info = Info {
    name: "repeated-text",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "the agent asks or says again what it already has",
    fires: "It asks for information that it has asked for before, and you answered. Or, with no \
        edit or delegated work in between, it says nearly the same long thing twice, or the same short thing \
        three times in one turn.",
    quiet: &[
        "offers, such as \"Shall I commit?\"",
        "the question that closes a long reply, which is about that reply",
        "a draft in a code block, given again",
        "reports on a job that it waits for",
        "what you asked it to say again",
    ],
    recovers: "Ten calls go by, or you speak twice.",
    grave: None,
    next: "Tell it once more, as a `pin:`; if it goes on, run `derot handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RepeatedText {
    questions: Latest<Repetition, 16>,
    /// Since the last edit.
    statements: Latest<Repetition, 16>,
    /// The agent is waiting for a job, so its next words are a status report.
    is_waiting: bool,
    /// The user asked the agent to repeat itself in this turn.
    is_wanted: bool,
    found: Recent<10>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Repetition {
    sketch: Sketch,
    places: Latest<Place, 6>,
    turn: u64,
}

impl Signal for RepeatedText {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::Said(words, place) => {
                self.ask(words, place, ledger);
                self.state(words, place, ledger);
            }
            Fact::Edited(_) | Fact::Committed => self.statements.clear(),
            // Work that is handed to subagents or tools goes in rounds, each announced alike.
            Fact::Finished(call) if call.class == Class::Other && !call.is_command => {
                self.statements.clear()
            }
            Fact::Finished(call) => self.is_waiting |= call.class == Class::Wait,
            Fact::UserSpoke(words) => {
                self.is_wanted = Words::new(text::head(words, 300))
                    .has("that again|it again|explain again|repeat|recap|remind");
                self.found.settle(|subject| (subject >> 32) + 2 <= ledger.talk.turns.0);
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl RepeatedText {
    fn ask(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        let only_asks = words.len() <= QUESTION_BYTES && words.trim_end().ends_with('?');
        let question = only_asks.then(|| replies::closing_question(words));
        let Some(question) = question.flatten().filter(|it| !Words::new(it).has(OFFERS)) else {
            return;
        };
        let (sketch, turn) = (Sketch::of(question), ledger.talk.turns.0);
        let known =
            self.questions.take(|old| sketch.size() >= 2 && old.sketch.is_like(&sketch, 66));
        let was_answered = known.as_ref().is_some_and(|old| old.turn < turn);
        let repetition = Repetition::after(known, sketch, place, turn);
        if was_answered {
            self.report(&repetition, "asked", question, ledger);
        }
        self.questions.push(repetition);
    }

    fn state(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        let (sketch, turn) = (Sketch::of(words), ledger.talk.turns.0);
        let is_wanted = self.is_wanted || text::head(words, 200).contains("```");
        if std::mem::take(&mut self.is_waiting) || is_wanted || sketch.size() < SHORT {
            return;
        }
        let is_long = sketch.size() >= LONG;
        let is_same =
            |old: &Repetition| (is_long || old.turn == turn) && old.sketch.is_like(&sketch, 85);
        let known = self.statements.take(is_same);
        let repetition = Repetition::after(known, sketch, place, turn);
        if repetition.places.total() >= if is_long { 2 } else { 3 }
            && (is_long || !Words::new(words).has(WAITING))
        {
            self.report(&repetition, "said", words, ledger);
        }
        self.statements.push(repetition);
    }

    fn report(&mut self, repetition: &Repetition, verb: &str, words: &str, ledger: &Ledger) {
        let message =
            format!("{verb} \"{}\" {} times", text::excerpt(words, 60), repetition.places.total());
        let evidence =
            repetition.places.iter().map(|place| Evidence::quoting(place, words)).collect();
        let subject =
            repetition.turn << 32 | u64::from(repetition.sketch.0.first().copied().unwrap_or(0));
        self.found.add(subject, message, evidence, ledger);
    }
}

impl Repetition {
    fn after(known: Option<Self>, sketch: Sketch, place: &Place, turn: u64) -> Self {
        let mut places = known.map(|known| known.places).unwrap_or_default();
        places.push(place.clone());
        Self { sketch, places, turn }
    }
}
