//! What the log shows around a prompt, as numbers for the models.
//!
//! "The total is wrong" is a new task at the start of a session, and pushback right after the agent
//! has edited the total. The words alone cannot tell the two apart.

use derot_language::likeness::Sketch;
use derot_language::pasted::Parts;
use derot_language::reaction::Features;
use derot_model::Ngrams;
use derot_text::bounded::Latest;
use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    turn: Turn,
    /// How many prompts ago the agent last edited code, pushed, and handed work to a subagent.
    edited: Option<u32>,
    pushed: Option<u32>,
    delegated: Option<u32>,
    /// When the agent last said or did something.
    acted: Option<Millis>,
    previous: Sketch,
    /// The errors that the user has pasted.
    errors: Latest<u64, 24>,
}

/// What has happened since the latest prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    code_edits: u32,
    has_edit: bool,
    has_check: bool,
    has_commit: bool,
    has_call: bool,
    has_reply: bool,
    /// The next prompt comes with a picture.
    has_image: bool,
}

impl Surroundings {
    /// Whether the agent has said or done anything since the latest prompt.
    pub fn has_answered(&self) -> bool {
        self.turn.has_call || self.turn.has_reply
    }

    pub(in crate::ledger) fn attach_image(&mut self) {
        self.turn.has_image = true;
    }

    pub(in crate::ledger) fn delegate(&mut self) {
        self.delegated = Some(0);
    }

    pub(super) fn observe(&mut self, fact: &Fact) {
        let turn = &mut self.turn;
        match fact {
            Fact::Edited(edit) if edit.may_fix() => {
                (turn.has_edit, self.edited) = (true, Some(0));
                turn.code_edits = turn.code_edits.saturating_add(1);
            }
            Fact::Edited(_) => turn.has_edit = true,
            Fact::Checked(_) => turn.has_check = true,
            Fact::Committed => turn.has_commit = true,
            Fact::Said(_, place) => (turn.has_reply, self.acted) = (true, place.time),
            Fact::Finished(call) => {
                (turn.has_call, self.acted) = (true, call.mark.place.time);
                let ships = |verb: &&str| call.class != Class::Look && call.label.contains(verb);
                if call.is_command && [" push", " pr create", "deploy"].iter().any(ships) {
                    self.pushed = Some(0);
                }
            }
            _ => {}
        }
    }

    /// `refuses` says that the words are the reason for refusing a call. Changing the facts or their
    /// order needs new weights.
    pub fn features(
        ledger: &Ledger,
        prompt: &str,
        time: Option<Millis>,
        refuses: bool,
    ) -> Features {
        let (around, talk) = (&ledger.pushback.surroundings, &ledger.talk);
        let (turn, words, parts) = (around.turn, Sketch::of(prompt), Parts::of(prompt));
        let reply = talk.reply.as_ref();
        let flags = [
            around.edited.is_none() && around.delegated.is_none(),
            turn.code_edits > 0,
            (1..=4).contains(&turn.code_edits),
            turn.has_edit,
            turn.has_check,
            turn.has_commit,
            !turn.has_call,
            !around.has_answered(),
            talk.interrupted,
            refuses || ledger.calls.was_refused(),
            !talk.is_waiting(),
            reply.is_some_and(|reply| reply.question.is_some()),
            turn.has_image || prompt.is_empty() || prompt.contains("[Image #"),
            parts.pasted_lines > 0,
            parts.pasted_lines > 3,
            !parts.errors.is_empty(),
            parts.errors.iter().any(|error| around.errors.contains(error)),
            prompt.contains("://"),
            prompt.contains("localhost"),
            parts.typed.len() < 16,
            parts.typed.len() > 900,
        ];
        let lately = |prompts: Option<u32>| prompts.map_or(0.0, |ago| 1.0 / (1.0 + ago as f32));
        // These level off, so that a huge value cannot outweigh everything else.
        let rising = |value: f32, half: f32| value / (value + half);
        let pause = time.zip(around.acted).map(|(now, then)| now.saturating_sub(then).max(0));
        let amounts = [
            lately(around.edited),
            lately(around.pushed),
            lately(around.delegated),
            rising(parts.typed.len() as f32, 80.0),
            // People need time to try out what the agent has made.
            pause.map_or(0.5, |pause| rising(pause as f32, MINUTE as f32)),
            words.overlap(&around.previous),
            reply.map_or(0.0, |reply| words.overlap(&Sketch::of(&reply.quote.text))),
        ];
        let facts = flags.into_iter().map(f32::from).chain(amounts).collect();
        Features { ngrams: Ngrams::of(&parts.typed), words, facts }
    }

    pub(super) fn begin_turn(&mut self, words: Sketch, parts: &Parts) {
        (self.turn, self.previous) = (Turn::default(), words);
        self.errors.add_missing(parts.errors.iter().take(8).copied());
        for ago in [&mut self.edited, &mut self.pushed, &mut self.delegated].into_iter().flatten() {
            *ago = ago.saturating_add(1);
        }
    }
}
