//! Pushback: the prompts in which the user says that the agent's work fails, or corrects the agent.

mod surroundings;
mod symptoms;
#[cfg(test)]
mod tests;

use derot_language::likeness::Sketch;
use derot_language::pasted::Parts;
use derot_language::prompts::{self, Weight};
use derot_language::reaction::{Models, Reaction, Scores, Trouble};
use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{hash, secrets, text};
use serde::{Deserialize, Serialize};

pub use self::surroundings::Surroundings;
use self::symptoms::Prompt;
pub use self::symptoms::{Attempt, Round, Symptom, Symptoms};
use super::talk::Quote;
use super::{Fact, Ledger};
use crate::event::Place;
use crate::pins::Typed;

const QUOTE_CHARS: usize = 240;
/// A correction is an instruction too, so more of it is kept.
const CORRECTION_CHARS: usize = 600;
const ANSWERED_CHARS: usize = 180;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pushback {
    /// Oldest first.
    pub all: Latest<Objection, 500>,
    /// Counts for the whole session, which outlast trimming.
    pub failures: u64,
    pub corrections: u64,
    pub symptoms: Symptoms,
    /// What the latest prompt was taken for, and where it is.
    pub reaction: Reaction,
    pub place: Place,
    pub(super) surroundings: Surroundings,
    trouble: Trouble,
    /// The fingerprint of the latest prompt.
    latest: u64,
    /// The scores of a prompt that the log does not show yet, by its fingerprint.
    foreseen: Option<(u64, Scores)>,
}

/// One prompt that pushes back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub kind: PushbackKind,
    pub quote: Quote,
    /// What a correction answered.
    pub answered: Option<Answered>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PushbackKind {
    /// The agent's work does not work.
    Failure,
    /// The agent did the wrong thing.
    Correction,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answered {
    /// The start of the agent's reply.
    Reply(String),
    /// A call that the user refused or stopped, in words.
    Call(String),
}

impl Pushback {
    pub(super) fn observe(&mut self, facts: &[Fact]) {
        for fact in facts {
            self.surroundings.observe(fact);
            self.symptoms.observe(fact);
        }
    }

    pub(super) fn withdraw(&mut self, line: u64) {
        let stands = |quote: &Quote| quote.place.file.is_some() || quote.place.line < Some(line);
        while let Some(gone) = self.all.take(|objection| !stands(&objection.quote)) {
            *self.count_of(gone.kind) -= 1;
        }
        self.symptoms.withdraw(stands);
    }

    pub(super) fn trim(&mut self) {
        self.all.keep_last(1);
        self.symptoms.trim();
    }

    fn ends_on(&self, prompt: u64) -> bool {
        self.latest == prompt && !self.surroundings.has_answered()
    }

    fn count_of(&mut self, kind: PushbackKind) -> &mut u64 {
        match kind {
            PushbackKind::Failure => &mut self.failures,
            PushbackKind::Correction => &mut self.corrections,
        }
    }
}

impl Ledger {
    /// Whether this is the log's latest prompt, and the agent has not begun to answer it.
    pub fn ends_on(&self, prompt: &str) -> bool {
        self.pushback.ends_on(fingerprint(&as_folded(prompt)))
    }

    /// Scores a prompt before the log has it. The prompt's hook does this for the trimmed ledger, so
    /// that hooks on tool calls run no model.
    pub fn foresee(&mut self, prompt: &str, time: Millis) {
        self.foresee_as(prompt, self.score(&as_folded(prompt), Some(time)));
    }

    /// Sets the scores that a prompt will get when the log shows it.
    pub fn foresee_as(&mut self, prompt: &str, scores: Scores) {
        self.pushback.foreseen = Some((fingerprint(&as_folded(prompt)), scores));
    }

    fn score(&self, prompt: &str, time: Option<Millis>) -> Scores {
        let features = Surroundings::features(self, prompt, time, false);
        Models::shipped().score(&features, &self.pushback.trouble)
    }

    /// Whether the agent has done anything yet that the user could push back on.
    fn has_worked(&self) -> bool {
        self.talk.reply.is_some() || self.calls.finished > 0 || self.talk.summary.is_some()
    }

    /// Takes in words of the user's, before `Talk` does. `refused` is the call that they refuse.
    pub(super) fn react(
        &mut self,
        prompt: &str,
        refused: Option<&str>,
        place: &Place,
        facts: &mut Vec<Fact>,
    ) {
        let prompt = self.talk.without_secret(prompt);
        let key = fingerprint(prompt);
        let scores = match self.pushback.foreseen.take() {
            Some((foreseen, scores)) if foreseen == key => scores,
            _ => self.score(prompt, place.time),
        };
        let is_repeat = self.pushback.ends_on(key);
        // A first report that is sent again with more detail repeats its words and its error, just as
        // the report of a failed fix does.
        let Pushback { surroundings, symptoms, latest, .. } = &self.pushback;
        let is_resent =
            !surroundings.has_answered() || (*latest == key && symptoms.attempt.paths.is_empty());
        let may_follow_fix = !is_resent || symptoms.in_loop().is_some();
        let scores =
            Scores { again: if may_follow_fix { scores.again } else { f32::MIN }, ..scores };
        let may_object = self.has_worked() && !prompts::only_asks_for_more(prompt);
        let reaction = match self.is_addressed_to_work(prompt) {
            true => scores.reaction(may_object),
            false => Reaction::Other,
        };
        let quote = |chars| Quote { text: prompts::condense(prompt, chars), place: place.clone() };
        let reply = self.talk.reply.as_ref().filter(|reply| !reply.superseded);
        let reply = reply.map(|reply| text::shorten(&reply.quote.text, ANSWERED_CHARS));
        let (parts, pushback) = (Parts::of(prompt), &mut self.pushback);
        pushback.symptoms.follow(Prompt {
            reaction,
            quote: &quote(QUOTE_CHARS),
            reply: reply.as_deref(),
            is_answered: pushback.surroundings.has_answered(),
            is_request: prompts::weight(prompt) == Weight::Request && !is_repeat,
            has_error: !parts.errors.is_empty(),
        });
        let words = Sketch::of(prompt);
        pushback.trouble.follow(&words, &scores);
        pushback.surroundings.begin_turn(words, &parts);
        (pushback.latest, pushback.reaction, pushback.place) = (key, reaction, place.clone());

        let objection = match reaction {
            Reaction::Failure | Reaction::Again => {
                Objection { kind: PushbackKind::Failure, quote: quote(QUOTE_CHARS), answered: None }
            }
            Reaction::Correction => {
                let stopped = self.talk.refusals.last().filter(|_| self.calls.was_refused());
                let call = refused.or(stopped.map(|refusal| &*refusal.what)).map(str::to_owned);
                let answered = call.map(Answered::Call).or(reply.map(Answered::Reply));
                Objection {
                    kind: PushbackKind::Correction,
                    quote: quote(CORRECTION_CHARS),
                    answered,
                }
            }
            _ => return,
        };
        *pushback.count_of(objection.kind) += 1;
        facts.push(Fact::PushedBack(objection.clone()));
        pushback.all.push(objection);
    }

    /// A subagent's prompts are another agent's words, and a slash command or its template is a
    /// standing text.
    pub(crate) fn is_addressed_to_work(&self, prompt: &str) -> bool {
        let is_command = prompt.strip_prefix('/').is_some_and(|rest| {
            rest.split(' ').next().is_some_and(|name| !name.contains(['/', '.', '\n']))
        });
        self.about.parent.is_none() && !is_command && !prompts::is_template(prompt)
    }
}

/// What is left of a raw prompt when it reaches `react`.
fn as_folded(prompt: &str) -> String {
    Typed::read(&secrets::mask(prompt)).rest.trim().to_owned()
}

/// The log and a hook's payload may space a prompt differently.
fn fingerprint(prompt: &str) -> u64 {
    text::head(prompt, 2_000).split_whitespace().take(100).fold(0, hash::chain)
}
