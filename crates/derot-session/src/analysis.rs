//! The ledger and the signals, updated together from events. This is all the state that is saved
//! for a session.

use serde::{Deserialize, Serialize};

use crate::event::{Event, Origin, Sink};
use crate::ledger::unlogged::Unlogged;
use crate::ledger::{Fact, Ledger, Setup};
use crate::signals::Signals;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub ledger: Ledger,
    pub signals: Signals,
}

impl Analysis {
    pub fn new(setup: Setup) -> Self {
        Self { ledger: Ledger { setup, ..Ledger::default() }, signals: Signals::default() }
    }

    pub fn restart(&mut self, setup: Setup) {
        let (previews, detail) = (self.signals.previews, self.ledger.detail());
        *self = Self::new(setup);
        self.signals.previews = previews;
        self.ledger.set_detail(detail);
    }

    /// Takes in calls that the log does not show yet. The result must not be saved.
    pub fn assume(&mut self, unlogged: Unlogged) {
        for told in unlogged.into_calls() {
            self.fold(|ledger, facts| ledger.assume(told, facts));
        }
    }

    /// Keeps only what a hook on a tool's behalf needs.
    pub fn trim(&mut self) {
        self.ledger.trim();
        self.signals.trim(&self.ledger);
    }

    fn fold(&mut self, step: impl FnOnce(&mut Ledger, &mut Vec<Fact>)) {
        let mut facts = Vec::new();
        step(&mut self.ledger, &mut facts);
        for fact in &facts {
            self.signals.observe(fact, &self.ledger);
        }
    }
}

impl Sink for Analysis {
    fn event(&mut self, event: Event) {
        let event = event.with_words_masked();
        if matches!(event.origin, Origin::Own | Origin::Inherited) {
            self.signals.see(&event, &self.ledger);
        }
        self.fold(|ledger, facts| ledger.apply(event, facts));
    }

    fn reset(&mut self) {
        self.restart(self.ledger.setup.clone());
    }
}
