//! Whether a session did work that another could carry on, or only asked and looked.

use derot_text::paths::{self, Nature};

use super::Ledger;

/// A session that changed nothing did work if it made this many tool calls or requests.
const ENOUGH: Amount = Amount { calls: 10, requests: 4 };
/// A session that is catching up reads files and runs checks to find out where another one left
/// off, so it needs more to count.
const ENOUGH_AFTER_CATCHING_UP: Amount = Amount { calls: 30, requests: 8 };

/// What a session amounts to, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// It has no prompt.
    Empty,
    /// It has only been catching up on an earlier session.
    CatchingUp,
    /// The user asked for something, and the agent called no tool.
    Talked,
    /// The agent made a few calls, and changed nothing.
    Looked,
    Worked,
}

/// The facts of a session that `Work` is judged by.
#[derive(Debug, Clone, Copy)]
pub struct Activity {
    /// It was started on a brief, or has asked for one.
    pub catching_up: bool,
    calls: u64,
    requests: u64,
    has_prompt: bool,
    /// It edited or committed, had a plan accepted, or ran long enough to be compacted.
    has_results: bool,
    /// It leaves a failing check, a pin or the user's answers for the next session.
    leaves_task: bool,
}

struct Amount {
    calls: u64,
    requests: u64,
}

impl Activity {
    pub fn of(ledger: &Ledger) -> Self {
        let (talk, calls) = (&ledger.talk, &ledger.calls);
        let commands = calls.commands.iter().map(|command| command.label.as_str());
        let resumed = commands.chain(calls.unfinished()).any(|it| it.contains("derot resume"));
        Self {
            requests: talk.requests.total(),
            catching_up: resumed || talk.carried.is_some(),
            calls: calls.finished,
            has_prompt: talk.turns.0 > 0 || talk.carried.is_some(),
            has_results: changed_files(ledger)
                || !talk.plans.is_empty()
                || ledger.counts.compactions > 0,
            leaves_task: ledger.checks.failing().next().is_some()
                || ledger.pins.standing().next().is_some()
                || !talk.answers.is_empty(),
        }
    }

    /// A subagent's calls and edits count as its parent's.
    pub fn add_subagent(&mut self, ledger: &Ledger) {
        self.calls += ledger.calls.finished;
        self.has_results |= changed_files(ledger);
    }

    /// Judges a session that has just been asked for a handoff. That request does not count, and
    /// nor does one to catch up. Any other request may hold decisions that the note should keep.
    pub fn is_worth_handing_off(&self) -> bool {
        self.work() == Work::Worked
            || self.calls >= ENOUGH.calls
            || self.requests > 1 + u64::from(self.catching_up)
    }

    pub fn work(&self) -> Work {
        let enough = if self.catching_up { ENOUGH_AFTER_CATCHING_UP } else { ENOUGH };
        let is_long = self.calls >= enough.calls || self.requests >= enough.requests;
        match () {
            () if self.has_results => Work::Worked,
            () if !self.has_prompt => Work::Empty,
            () if is_long => Work::Worked,
            () if self.catching_up => Work::CatchingUp,
            () if self.calls == 0 => Work::Talked,
            () if self.leaves_task => Work::Worked,
            () => Work::Looked,
        }
    }
}

fn changed_files(ledger: &Ledger) -> bool {
    let is_lasting = |path: &String| paths::nature(path) != Nature::Scratch;
    ledger.files.edited.keys().any(is_lasting) || !ledger.commits.is_empty()
}
