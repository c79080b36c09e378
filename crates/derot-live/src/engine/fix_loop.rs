//! Helps as soon as the user says that a fix did not work, before the agent starts on the next one.

use derot_language::reaction::Reaction;
use derot_session::event::{Event, Kind, Origin, Place, Sink};
use derot_session::signals::fix_loop::{self, GRAVE_FIXES, INFO};
use derot_text::{hash, marks};

use super::{Engine, Reason};
use crate::memory::Fault;
use crate::voice;

impl Engine<'_> {
    pub(super) fn watch_fix_loop(&mut self, words: &str) {
        let known = self.session();
        if known.settings.is_muted(INFO.name) || marks::is_ours(words) {
            return self.why("fix loop", "the signal is muted, or the prompt is derot's own");
        } else if !known.whole {
            return self.why("fix loop", "the log is not fully read");
        }
        // Most hosts log a prompt only after its hook.
        let mut session = known.clone();
        if !session.analysis.ledger.ends_on(words) {
            let place = Place { time: Some(self.input.now), ..Place::default() };
            let kind = Kind::Prompt(words.to_owned());
            session.analysis.event(Event { place, origin: Origin::Own, kind });
        }
        let reaction = session.analysis.ledger.pushback.reaction;
        if reaction != Reaction::Again {
            return self.why("fix loop", format!("the prompt reads as {}", reaction.describe()));
        }
        let ledger = &self.ahead.get_or_init(|| session).analysis.ledger;
        let Some(symptom) = ledger.pushback.symptoms.in_loop() else { return };
        self.tell_agent(self.fitted(|room| voice::fix_loop(symptom, room)));
        let message = fix_loop::message(symptom);
        self.reasons.push(Reason::Fault(Fault { signal: INFO.name, message }));

        // The user hears it once for each symptom, however long they choose to go on.
        let (fixes, first) = (symptom.rounds.total(), symptom.report.iter());
        let first = first.chain(symptom.rounds.iter().map(|round| &round.verdict)).next();
        let key = first.map_or(0, |quote| hash::of(&quote.text));
        if fixes >= GRAVE_FIXES && self.memory.advised_fix_loop.replace(key) != Some(key) {
            self.save_handoff(false);
            self.tell_user(&format!(
                "{fixes} fixes for this have not worked. Consider a fresh session: `derot handoff` \
                 gives it the list of what was tried."
            ));
        }
    }
}
