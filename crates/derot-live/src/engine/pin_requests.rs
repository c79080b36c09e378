//! What the agent asks to have pinned, in a reply or with `derot pin`. The user hears of each pin and
//! of each refusal.

use derot_session::event::Action;
use derot_session::ledger::pins::Asked;
use derot_session::pins::{self, NotPinned};
use derot_text::marks;
use derot_text::time::MINUTE;

use super::Engine;
use crate::effect::Effect;
use crate::hook::Trigger;
use crate::voice;
use crate::world::Need;

/// More than a ledger keeps of them.
const REMEMBERED: usize = 16;

impl Engine<'_> {
    /// Stores the log's new pins, and reports the requests in it that made none.
    pub(super) fn answer_pin_lines(&mut self) {
        let is_open = |engine: &Self, it: &Asked| !engine.memory.answered_pins.contains(&it.id);
        if !self.is_main() || !self.ledger().pins.asked.iter().any(|it| is_open(self, it)) {
            return self.take_in_pins();
        }
        // Only the whole ledger has the user's sentences.
        self.need = Need::Whole;
        self.take_in_pins();
        let pins = &self.ledger().pins;
        for asked in pins.asked.iter().filter(|_| !pins.is_trimmed) {
            if is_open(self, asked) {
                self.mark_answered(asked.id);
                self.settle(&asked.excerpt, asked.key, asked.refusal);
            }
        }
    }

    /// Carries out what the agent asked for with `derot pin`.
    pub(super) fn read_pin_requests(&mut self) {
        let now = self.input.now;
        for (name, request) in self.world.pin_requests() {
            let Some(request) = request else { continue };
            self.need = Need::Whole;
            if self.ledger().pins.is_trimmed {
                return self.why("pins", "a request waits until the log is fully read");
            }
            let is_ours = request.session.as_ref().map(|id| *id == self.hook.session);
            let is_due = now - request.time >= 10 * MINUTE;
            let pin = self.ledger().pins.in_user_words(&request.pin, Some(now));
            match (pin, is_ours.or(self.has_run_pin().then_some(true))) {
                (Ok(pin), Some(true) | None) => {
                    if self.config.hooks.agent_pins {
                        self.pin(&pin);
                    }
                    self.settle(&request.pin, pin.key(), None);
                }
                (Err(why), Some(true)) => {
                    self.settle(&request.pin, pins::key(&request.pin), Some(why))
                }
                // It may be another session's, whose next hook will take it.
                _ if !is_due => continue,
                _ => self.tell_user(&voice::unclaimed_pin(&request.pin)),
            }
            self.effects.push(Effect::RemovePinRequest(name));
        }
    }

    pub(super) fn mark_answered(&mut self, id: u64) {
        let answered = &mut self.memory.answered_pins;
        answered.push(id);
        answered.drain(..answered.len().saturating_sub(REMEMBERED));
    }

    /// The agent is told too, since it may believe that the rule is kept.
    pub(super) fn refuse(&mut self, words: &str, why: NotPinned) {
        let line = voice::not_pinned(words, why);
        self.tell_user(&line);
        if self.room() > 0 {
            self.tell_agent(format!("{} {line}", marks::SIGNATURE));
        }
    }

    /// Reports a refusal, unless the rule is in force: agents often repeat a pin that they were given.
    fn settle(&mut self, words: &str, key: u64, refusal: Option<NotPinned>) {
        let is_in_force = self.rules().in_force().iter().any(|rule| {
            rule.key() == key || pins::sentence_keys(&rule.text).any(|part| part == key)
        });
        match refusal {
            _ if is_in_force => {}
            Some(why) => self.refuse(words, why),
            None if self.config.hooks.agent_pins => self.refuse(words, NotPinned::Lifted),
            None => self.refuse(words, NotPinned::TurnedOff),
        }
    }

    /// Some hosts do not tell a command its session, but the hook after the command knows it.
    fn has_run_pin(&self) -> bool {
        let Trigger::AfterTool(tool, _) = &self.hook.trigger else { return false };
        matches!(&tool.call.action, Action::Shell { command, .. } if command.contains("derot pin"))
    }
}
