//! The rules in force for a session: the project's pins, and its own from the store and the log.

use derot_notes::constraints::ProjectPin;
use derot_notes::superseded::Superseded;
use derot_session::ledger::Ledger;
use derot_session::pins::{self, ActivePin, By, SessionPin};

#[derive(Clone, Default)]
pub struct Rules {
    pub project: Vec<ActivePin>,
    /// The path of the note that holds them.
    pub note: String,
    /// Lifted ones included. A project's pin that is lifted here is off for this session only.
    pub pins: Vec<SessionPin>,
    /// Read with the project's pins, from the same note.
    pub superseded: Superseded,
    /// The project's pins that wait for `derot trust`.
    pub waiting: Vec<ProjectPin>,
    /// Those that a change from elsewhere has removed.
    pub dropped: Vec<ProjectPin>,
    /// Why the project's note, or a part of it, cannot be read.
    pub flaw: Option<String>,
    /// The session's pins that could not be read or written; the rest still holds.
    pub errors: Vec<String>,
}

impl Rules {
    /// Takes in the pins that only the log has, and returns them. Those that the agent picked
    /// count only with `by_agent`.
    pub fn take_in(&mut self, ledger: &Ledger, by_agent: bool) -> Vec<SessionPin> {
        let allowed = ledger.pins.all.iter().filter(|pin| by_agent || pin.by == By::User);
        allowed.filter(|pin| pins::merge(&mut self.pins, pin)).cloned().collect()
    }

    pub fn lifted(&self) -> Vec<u64> {
        self.pins.iter().filter(|pin| pin.lifted).map(SessionPin::key).collect()
    }

    pub fn in_force(&self) -> Vec<ActivePin> {
        let lifted = self.lifted();
        let mut rules: Vec<ActivePin> =
            self.project.iter().filter(|rule| !lifted.contains(&rule.key())).cloned().collect();
        let everywhere: Vec<u64> =
            rules.iter().filter(|r| r.path.is_none()).map(ActivePin::key).collect();
        let own = self.pins.iter().filter(|pin| !pin.lifted && !everywhere.contains(&pin.key()));
        rules.extend(own.map(|pin| ActivePin { text: pin.text.clone(), path: None, note: None }));
        rules
    }
}
