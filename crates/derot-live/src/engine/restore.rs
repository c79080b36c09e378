//! Carries a session across a compaction, and sends again what did not arrive.

use derot_text::text;

use super::{Engine, Reason};
use crate::effect::{Effect, local_path};
use crate::memory::{Sent, Unconfirmed};
use crate::voice::{self, Restoration};
use crate::world::Need;

impl Engine<'_> {
    pub(super) fn before_compaction(&mut self) {
        self.take_in_pins();
        self.save_handoff(false);
        let rules = self.standing();
        self.tell_agent(self.fitted(|room| voice::for_summariser(&rules, self.ledger(), room)));
    }

    pub(super) fn compacted(&mut self) {
        self.memory.compactions.announced(self.session().whole.then(|| self.ledger()));
        self.take_in_pins();
        if self.restore() {
            self.await_delivery(Sent::Restoration);
        }
    }

    /// Gives what is due at any hook that reaches the model: a restoration that no hook announced,
    /// or a text that did not arrive.
    pub(super) fn catch_up(&mut self, new_turn: bool) {
        if self.room() == 0 {
            return;
        }
        let (session, ledger) = (self.session(), self.ledger());
        let compactions = &mut self.memory.compactions;
        let missed = session.complete && compactions.is_missed(ledger);
        // Not the usable window: a long turn may pass the threshold by far and still compact.
        let threshold = session.settings.usable_window.or(session.limits.compacts_at);
        let foreseen = !self.input.host.announces_compaction
            && threshold.is_some_and(|at| compactions.foresee(ledger, at, new_turn));
        if missed || foreseen {
            self.why("restore", "the log shows a compaction, or the next request will compact");
            self.memory.unconfirmed = None;
            self.save_handoff(false);
            // Until the compaction shows, the context is as full as it was.
            let levels = self.memory.levels.clone();
            self.restore();
            self.memory.levels = if missed { Default::default() } else { levels };
        } else if let Some(lost) = self.undelivered(new_turn) {
            self.why("restore", "the log has moved on without the last text, so it is sent again");
            match lost {
                Sent::Start => _ = self.greet(None),
                Sent::Brief(text) => self.tell_agent(text),
                Sent::Restoration => _ = self.restore(),
            }
        }
    }

    pub(super) fn await_delivery(&mut self, what: Sent) {
        let (delivered, responses) = (self.delivered(&what), self.ledger().counts.responses);
        self.memory.unconfirmed = Some(Unconfirmed { what, delivered, responses, prompted: false });
    }

    /// The log lags, so a text counts as lost only once the log shows something later.
    fn undelivered(&mut self, new_turn: bool) -> Option<Sent> {
        let mut sent = self.memory.unconfirmed.take()?;
        if self.delivered(&sent.what) > sent.delivered {
            return None;
        }
        let ledger = self.ledger();
        let answered = ledger.counts.responses > sent.responses;
        let overdue = match sent.what {
            Sent::Restoration => {
                new_turn || (answered && !self.memory.compactions.is_pending(ledger))
            }
            _ => answered || (new_turn && (sent.prompted || ledger.talk.turns.0 > 0)),
        };
        if overdue && self.session().complete {
            return Some(sent.what);
        }
        sent.prompted |= new_turn;
        self.memory.unconfirmed = Some(sent);
        None
    }

    fn delivered(&self, what: &Sent) -> u64 {
        let delivered = self.ledger().delivered;
        if *what == Sent::Restoration { delivered.restorations } else { delivered.starts }
    }

    /// Says whether there was anything to restore.
    fn restore(&mut self) -> bool {
        self.need = Need::Whole;
        self.reopen_playbook();
        let (ledger, standing) = (self.ledger(), self.standing());
        self.memory.reminders.lifted(&standing);
        self.mark_told(&standing);
        self.memory.reminders.compacted(ledger);
        self.memory.levels = Default::default();

        let (input, acting) = (self.input, self.hook.acting());
        let restoration = match self.session().whole {
            true => self.world.surroundings(ledger).with_sources(
                (input.agent, acting),
                ledger,
                self.rules(),
                |sources| Restoration::new(&standing, Some(sources), input.host.keeps_prompts),
            ),
            false => Restoration::new(&standing, None, true),
        };
        if restoration.is_empty() {
            self.why("restore", "there is no pin and no work to restore");
            return false;
        }
        // What does not fit goes to a file, and the text says where that is.
        let name = format!("kept-{}.md", self.tag());
        let is_cut = std::cell::Cell::new(false);
        let mut text = self.fitted(|room| {
            Some(restoration.text(room, || {
                is_cut.set(true);
                local_path(&name)
            }))
        });
        if is_cut.get()
            && self.perform(Effect::WriteLocal { name, text: restoration.whole() }).is_err()
        {
            let command = || format!("derot handoff {} --json", text::short_id(acting));
            text = self.fitted(|room| Some(restoration.text(room, command)));
        }
        self.tell_agent(text);
        self.report_left_out(&standing);
        self.reasons.push(Reason::Restored);
        true
    }
}
