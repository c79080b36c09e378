//! The pins that a log shows, whether or not a hook saw them, and what derot itself has said.

use derot_text::bounded::Latest;
use derot_text::marks;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::pins::{self, By, PinCommand, SessionPin};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins {
    /// Never evicted.
    pub all: Vec<SessionPin>,
    /// The keys of the user's latest sentences: all that an agent may pin.
    sentences: Latest<u64, 400>,
}

/// How many of derot's texts reached the model, by the log's account.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivered {
    pub starts: u64,
    pub restorations: u64,
}

/// The most sentences kept from one message. The rest of a longer one is assumed to be pasted.
const MAX_SENTENCES: usize = 120;

impl Pins {
    pub fn standing(&self) -> impl Iterator<Item = &SessionPin> {
        self.all.iter().filter(|pin| !pin.lifted)
    }

    /// Remembers the user's sentences, which the agent may later pin. Doing this twice is harmless.
    pub fn remember_sentences(&mut self, words: &str) {
        self.sentences.add_missing(pins::sentence_keys(words).take(MAX_SENTENCES));
    }

    /// The pin that an agent asks for, but only if it consists of whole sentences that the user
    /// typed.
    pub fn in_user_words(&self, words: &str, time: Option<Millis>) -> Option<SessionPin> {
        let words = words.strip_prefix('"').and_then(|w| w.strip_suffix('"')).unwrap_or(words);
        let pin = SessionPin::new(words, By::Agent, time)?;
        // Short sentences, code fences and quotations are not remembered, so check that the agent
        // has not slipped any in.
        let sentences: Vec<&str> = derot_text::words::sentences(words).collect();
        let is_all =
            derot_text::text::one_line(&sentences.join(" ")) == derot_text::text::one_line(words);
        let is_said = |sentence: &&str| self.sentences.contains(&pins::key(sentence));
        (is_all && sentences.iter().all(is_said)).then_some(pin)
    }

    pub(super) fn trim(&mut self) {
        self.sentences.keep_last(MAX_SENTENCES);
    }

    pub(super) fn apply(&mut self, order: PinCommand<'_>, time: Option<Millis>) {
        let records: Vec<SessionPin> = match order {
            PinCommand::Pin(words) => SessionPin::new(words, By::User, time).into_iter().collect(),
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

    pub(super) fn reply(&mut self, reply: &str, time: Option<Millis>) {
        for words in pins::requests(reply) {
            if let Some(pin) = self.in_user_words(words, time) {
                pins::merge(&mut self.all, &pin);
            }
        }
    }
}

impl Delivered {
    pub(super) fn count(&mut self, text: &str) {
        self.starts += u64::from(text.contains(marks::START));
        self.restorations += u64::from(text.contains(marks::RESTORED));
    }
}
