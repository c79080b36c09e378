//! The rules in force for a session: the project's pins, and its own from the store and the log.

use derot_notes::constraints::Constraint;
use derot_notes::superseded::Superseded;
use derot_session::ledger::Ledger;
use derot_session::pins::{self, By, Pin, Rule};
use derot_store::Error;
use derot_store::record::Record;
use derot_store::trust::TrustedNotes;

#[derive(Default)]
pub struct Rules {
    pub project: Vec<Rule>,
    /// Lifted ones included. A project's pin that is lifted here is off for this session only.
    pub pins: Vec<Pin>,
    /// Read with the project's pins, from the same note.
    pub superseded: Superseded,
    /// The project's pins that wait for `derot trust`.
    pub waiting: Vec<Constraint>,
    /// Those that a change from elsewhere has removed.
    pub dropped: Vec<Constraint>,
    /// Why the project's note, or a part of it, cannot be read.
    pub flaw: Option<Error>,
    /// The session's pins that could not be read or written; the rest still holds.
    pub errors: Vec<Error>,
}

impl Rules {
    /// Without `notes`, only the session's own.
    pub fn load(notes: Option<&TrustedNotes<'_>>, record: Option<&Record>) -> Self {
        let (pins, errors) = record.map(Record::pins).unwrap_or_default();
        let found = notes.map(TrustedNotes::pins).unwrap_or_default();
        let rule = |Constraint { text, path }| Rule { text, path, note: Some(found.path.clone()) };
        let project = found.in_force.into_iter().map(rule).collect();
        let (superseded, waiting, flaw) = (found.superseded, found.waiting, found.error);
        Self { project, pins, superseded, waiting, dropped: found.dropped, flaw, errors }
    }

    /// Adds or lifts a pin, and says whether that changed anything.
    pub fn set(&mut self, pin: &Pin, record: Option<&Record>) -> bool {
        let changed = pins::merge(&mut self.pins, pin);
        self.errors.extend(record.filter(|_| changed).and_then(|to| to.keep_pin(pin).err()));
        changed
    }

    /// Takes in the pins that only the log has, and returns them.
    pub fn take_in(
        &mut self,
        ledger: &Ledger,
        by_agent: bool,
        record: Option<&Record>,
    ) -> Vec<Pin> {
        let allowed = ledger.pins.all.iter().filter(|pin| by_agent || pin.by == By::User);
        allowed.filter(|pin| self.set(pin, record)).cloned().collect()
    }

    pub fn lifted(&self) -> Vec<u64> {
        self.pins.iter().filter(|pin| pin.lifted).map(Pin::key).collect()
    }

    pub fn in_force(&self) -> Vec<Rule> {
        let lifted = self.lifted();
        let mut rules: Vec<Rule> =
            self.project.iter().filter(|rule| !lifted.contains(&rule.key())).cloned().collect();
        let everywhere: Vec<u64> =
            rules.iter().filter(|r| r.path.is_none()).map(Rule::key).collect();
        let own = self.pins.iter().filter(|pin| !pin.lifted && !everywhere.contains(&pin.key()));
        rules.extend(own.map(|pin| Rule { text: pin.text.clone(), path: None, note: None }));
        rules
    }
}
