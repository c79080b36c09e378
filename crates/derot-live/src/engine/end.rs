//! Saves a session's private handoff: at its end, and whenever an end may be near.

use derot_session::ledger::work::{Activity, Work};
use derot_text::time::Millis;
use derot_views::handoff::{self, Draft};

use super::Engine;
use crate::effect::{Effect, Ending};
use crate::world::Need;

/// A user who asks for more than this after a handoff has gone on with the session instead.
const AFTERTHOUGHTS: usize = 2;

impl Engine<'_> {
    pub(super) fn end(&mut self, cleared: bool) {
        if self.is_main() {
            self.save_handoff(false);
            self.effects.push(Effect::EndSession { cleared: cleared.then(|| self.ending(false)) });
        }
    }

    /// Says whether one was saved.
    pub(super) fn save_handoff(&mut self, on_purpose: bool) -> bool {
        self.need = Need::Whole;
        let (ledger, ids) = (self.ledger(), (self.input.agent, self.hook.acting()));
        let has_begun = ledger.talk.requests.total() + ledger.files.edits > 0;
        if !(has_begun && self.is_main() && self.session().whole) {
            self.why("handoff", "saved only for a main session that has begun and is fully read");
            return false;
        }
        self.take_in_pins();
        // The user may have edited the earlier one.
        let (old, around) = (self.world.own_handoff().0, self.world.surroundings(ledger));
        let rules = self.rules();
        let draft = around.with_sources(ids, ledger, rules, Draft::new);
        let old = rules.superseded.struck(old.as_deref().unwrap_or_default());
        let Ok(page) = handoff::refresh(&draft, &old, around.head.as_deref()) else {
            self.why("handoff", "the earlier one is in the format of a newer derot");
            return false;
        };
        let ending = self.ending(on_purpose);
        self.perform(Effect::SaveHandoff { text: page.text, on_purpose, ending }).is_ok()
    }

    fn ending(&self, is_handing_off: bool) -> Ending {
        let (ledger, now) = (self.ledger(), self.input.now);
        let is_last_word = |time: Millis| {
            let later = ledger.talk.requests.iter().filter(|it| it.quote.place.time > Some(time));
            later.count() <= AFTERTHOUGHTS
        };
        Ending {
            agent: self.input.agent.to_owned(),
            session: self.hook.session.clone(),
            time: now,
            started: self.memory.started.unwrap_or(now),
            worked: Activity::of(ledger).work() == Work::Worked,
            handed_off: is_handing_off || self.world.own_handoff().1.is_some_and(is_last_word),
        }
    }
}
