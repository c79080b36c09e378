//! Carries a session across a compaction, and sees to it that what was sent has arrived.

use derot_live::voice::{self, Restoration};
use derot_text::text;

use super::live::Live;
use super::memory::{Owed, What};
use crate::session::draft;

impl Live<'_> {
    pub fn before_compaction(&mut self) {
        self.take_in_pins();
        self.save_handoff(false);
        let rules = self.standing();
        self.tell_agent(self.fitted(|room| voice::for_summariser(&rules, self.ledger(), room)));
    }

    pub fn compacted(&mut self) {
        let ledger = Some(&self.followed.session.analysis.ledger).filter(|_| self.followed.whole);
        self.memory.compactions.announced(ledger);
        self.take_in_pins();
        if self.restore() {
            self.owe(What::Restoration);
        }
    }

    /// Gives what is due at any hook that reaches the model: a restoration that no hook announced,
    /// or a text that did not arrive.
    pub fn keep_up(&mut self, new_turn: bool) {
        if self.room() == 0 {
            return;
        }
        let (followed, compactions) = (&self.followed, &mut self.memory.compactions);
        let ledger = &followed.session.analysis.ledger;
        let missed = followed.complete && compactions.is_missed(ledger);
        let foreseen = !self.scene.agent.capabilities().announces_compaction && {
            let (app, config, session) = (&self.scene.app, self.scene.config(), &followed.session);
            // Not the usable window: a long turn may pass the threshold by far and still compact.
            let own = || session.limits(app, config).compacts_at;
            let threshold = session.settings(app, config).usable_window.or_else(own);
            threshold.is_some_and(|at| compactions.foresee(ledger, at, new_turn))
        };
        if missed || foreseen {
            self.memory.owed = None;
            self.save_handoff(false);
            // Until the compaction shows, the context is as full as it was.
            let levels = self.memory.levels.clone();
            self.restore();
            self.memory.levels = if missed { Default::default() } else { levels };
            return;
        }
        match self.undelivered(new_turn) {
            Some(What::Start) => drop(self.greet(None)),
            Some(What::Brief(text)) => self.tell_agent(text),
            Some(What::Restoration) => drop(self.restore()),
            None => {}
        }
    }

    pub fn owe(&mut self, what: What) {
        let (delivered, responses) = (self.delivered(&what), self.ledger().counts.responses);
        self.memory.owed = Some(Owed { what, delivered, responses, prompted: false });
    }

    /// The log lags, so its silence counts only once it shows something later.
    fn undelivered(&mut self, new_turn: bool) -> Option<What> {
        let mut owed = self.memory.owed.take()?;
        if self.delivered(&owed.what) > owed.delivered {
            return None;
        }
        let ledger = self.ledger();
        let answered = ledger.counts.responses > owed.responses;
        let overdue = match owed.what {
            What::Restoration => {
                new_turn || (answered && !self.memory.compactions.is_pending(ledger))
            }
            _ => answered || (new_turn && (owed.prompted || ledger.talk.turns.0 > 0)),
        };
        if overdue && self.followed.complete {
            return Some(owed.what);
        }
        owed.prompted |= new_turn;
        self.memory.owed = Some(owed);
        None
    }

    fn delivered(&self, what: &What) -> u64 {
        let delivered = self.ledger().delivered;
        if *what == What::Restoration { delivered.restorations } else { delivered.starts }
    }

    /// Whether there was anything to restore.
    fn restore(&mut self) -> bool {
        self.widen();
        self.reopen_playbook();
        let (scene, standing) = (self.scene, self.standing());
        self.memory.reminders.lifted(&standing);
        self.mark_told(&standing);
        self.memory.reminders.compacted(Some(&self.followed.session.analysis.ledger));
        self.memory.levels.compacted();

        let keeps_prompts = scene.agent.capabilities().keeps_prompts;
        let (rules, _, followed) = self.rules_and_rest();
        let gathered = followed.whole.then(|| {
            let (session, notes) = (&followed.session, scene.notes());
            draft::gather(&scene.app, session, "", &notes, rules, |sources, _| {
                Restoration::new(&standing, Some(sources), keeps_prompts)
            })
        });
        let restoration = gathered.and_then(Result::ok);
        let restoration = restoration.unwrap_or_else(|| Restoration::new(&standing, None, true));
        if restoration.is_empty() {
            return false;
        }
        let save = || {
            let acting = scene.hook.subagent.as_ref().unwrap_or(&scene.hook.session);
            let name = format!("kept-{:08x}.md", derot_text::hash::of(acting) as u32);
            let saved = scene.journal.kept(scene.notes().keep_local(&name, restoration.whole()));
            saved.unwrap_or_else(|| format!("derot handoff {} --json", text::short_id(acting)))
        };
        self.tell_agent(self.fitted(|room| Some(restoration.text(room, save))));
        self.report_left_out(&standing);
        true
    }
}
