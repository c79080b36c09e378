//! The ledger and the signals as one fold, which is all that is saved of a session.

use serde::{Deserialize, Serialize};

use crate::event::{Event, Sink};
use crate::ledger::Ledger;
use crate::signals::Signals;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub ledger: Ledger,
    pub signals: Signals,
}

impl Analysis {
    pub fn new(named_checks: Vec<String>) -> Self {
        Self { ledger: Ledger { named_checks, ..Ledger::default() }, signals: Signals::default() }
    }
}

impl Sink for Analysis {
    fn event(&mut self, event: Event) {
        let mut facts = Vec::new();
        self.ledger.apply(event, &mut facts);
        for fact in &facts {
            self.signals.observe(fact, &self.ledger);
        }
    }

    fn reset(&mut self) {
        *self = Self::new(std::mem::take(&mut self.ledger.named_checks));
    }
}
