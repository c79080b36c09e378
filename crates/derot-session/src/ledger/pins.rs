//! The pins that a log shows, whether or not a hook saw them, and what derot itself has said.

use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{hash, marks, secrets, text};
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::pins::{self, By, NotPinned, PinCommand, Said, SessionPin, Typed};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins {
    /// Never evicted.
    pub all: Vec<SessionPin>,
    /// Those of this turn and the one before, which a hook may still have to answer.
    pub asked: Latest<Asked, 8>,
    /// The user's sentences are gone, so only the whole ledger can say what became of a request.
    pub is_trimmed: bool,
    said: Said,
}

/// A `pin:` line of the agent's, or anyone's `pin project:`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    /// The same if the line is folded twice.
    pub id: u64,
    pub excerpt: String,
    /// Of the pin that it made, or else of its own words.
    pub key: u64,
    pub refusal: Option<NotPinned>,
    turn: u64,
}

/// How many of derot's texts reached the model, by the log's account.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivered {
    pub starts: u64,
    pub restorations: u64,
}

impl Pins {
    pub fn standing(&self) -> impl Iterator<Item = &SessionPin> {
        self.all.iter().filter(|pin| !pin.lifted)
    }

    /// The pin that an agent asks for, as whole sentences that the user typed.
    pub fn in_user_words(
        &self,
        words: &str,
        time: Option<Millis>,
    ) -> Result<SessionPin, NotPinned> {
        self.said.widen(words, time)
    }

    /// Remembers the user's sentences, which the agent may later pin. They must be masked.
    pub(super) fn remember_sentences(&mut self, words: &str) {
        if !self.is_trimmed {
            self.said.remember(words);
        }
    }

    pub(super) fn begin_turn(&mut self, turn: u64) {
        self.asked.retain(|asked| asked.turn + 1 >= turn);
    }

    pub(super) fn trim(&mut self) {
        (self.said, self.is_trimmed) = (Said::default(), true);
    }

    pub(super) fn apply(&mut self, order: PinCommand<'_>, time: Option<Millis>, turn: u64) {
        let records: Vec<SessionPin> = match order {
            PinCommand::Pin(words) => SessionPin::new(words, By::User, time).into_iter().collect(),
            PinCommand::PinToProject(words) => {
                return self.asked.add_missing([Asked::for_project(words, turn)]);
            }
            PinCommand::Unpin(words) => {
                let texts: Vec<&str> = self.standing().map(|pin| pin.text.as_str()).collect();
                pins::lift(words, &texts, time).unwrap_or_default()
            }
        };
        for record in records {
            // The later record in the log wins, whatever its time: a log's times can go backwards.
            self.all.retain(|old| old.key() != record.key() || old.lifted == record.lifted);
            pins::merge(&mut self.all, &record);
        }
    }

    pub(super) fn reply(&mut self, reply: &str, time: Option<Millis>, turn: u64) {
        for order in pins::requests(reply) {
            let (words, pin) = match order {
                PinCommand::Pin(words) => (words, self.in_user_words(words, time)),
                PinCommand::PinToProject(words) => (words, Err(NotPinned::OnlyTheUser)),
                PinCommand::Unpin(_) => continue,
            };
            pin.iter().for_each(|pin| _ = pins::merge(&mut self.all, pin));
            self.asked.add_missing([Asked {
                id: hash::chain(turn, words),
                excerpt: text::excerpt(words, 60),
                key: pin.as_ref().map_or_else(|_| pins::key(words), SessionPin::key),
                refusal: pin.err(),
                turn,
            }]);
        }
    }
}

impl Asked {
    /// The user's `pin project:`. It stands refused unless the prompt's hook has answered its `id`.
    pub fn for_project(words: &str, turn: u64) -> Self {
        let words = text::keep(words, pins::MAX_CHARS);
        let (key, excerpt) = (pins::key(&words), text::excerpt(&words, 60));
        Self { id: key, excerpt, key, refusal: Some(NotPinned::NoHook), turn }
    }
}

impl Ledger {
    /// Lets the agent pin a sentence of this prompt before the log has it.
    pub fn remember_prompt(&mut self, prompt: &str) {
        let masked = secrets::mask(prompt);
        self.pins.remember_sentences(self.talk.without_secret(Typed::read(&masked).rest.trim()));
    }
}

impl Delivered {
    pub(super) fn count(&mut self, text: &str) {
        self.starts += u64::from(text.contains(marks::START));
        self.restorations += u64::from(text.contains(marks::RESTORED));
    }
}
