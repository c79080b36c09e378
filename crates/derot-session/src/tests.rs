//! Builds a ledger from events, for the tests of this crate and of those above it.

use derot_text::hash;

use crate::analysis::Analysis;
use crate::event::{
    Action, Call, Change, Event, FileEdit, Hunk, Kind, Meta, Origin, Place, Plan, Sink, Status,
    ToolResult,
};
use crate::ledger::Ledger;

pub const PASS: &str = "....\n4 passed in 0.12s";

/// pytest's output for one failing test.
pub fn fail(test: &str, assertion: &str) -> String {
    format!("FAILED test_cart.py::{test} - {assertion}\n1 failed, 3 passed in 0.15s")
}

/// A session in `/shop`, on `main`. A prompt or a reply takes one line of its log and a call takes
/// two, ten seconds apart.
#[derive(Clone)]
pub struct Log {
    /// Given to the events that follow.
    pub origin: Origin,
    /// How many days after 2026-03-02 they happen.
    pub days: i64,
    analysis: Analysis,
    line: u64,
}

impl Default for Log {
    fn default() -> Self {
        let mut log = Self { origin: Origin::Own, days: 0, analysis: Analysis::default(), line: 0 };
        log.meta(Meta::Cwd("/shop".into())).meta(Meta::Branch("main".into()));
        log
    }
}

impl Log {
    pub fn ledger(&self) -> &Ledger {
        &self.analysis.ledger
    }

    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    pub fn event(&mut self, kind: Kind) -> &mut Self {
        self.line += 1;
        self.on_this_line(kind)
    }

    pub fn meta(&mut self, meta: Meta) -> &mut Self {
        self.on_this_line(Kind::Meta(meta))
    }

    pub fn user(&mut self, words: &str) -> &mut Self {
        self.event(Kind::Prompt(words.into()))
    }

    /// A reply that ends the turn.
    pub fn reply(&mut self, words: &str) -> &mut Self {
        self.event(Kind::Response)
            .on_this_line(Kind::Reply(words.into()))
            .on_this_line(Kind::TurnEnded)
    }

    pub fn call(&mut self, action: Action, result: ToolResult) -> &mut Self {
        let (id, fingerprint) = (format!("call-{}", self.line), hash::of(format!("{action:?}")));
        let call = Call {
            id: id.clone(),
            tool: "Tool".into(),
            action,
            fingerprint,
            bytes: 9,
            nested: false,
        };
        self.event(Kind::Response)
            .on_this_line(Kind::Call(call))
            .event(Kind::Result(ToolResult { id, ..result }))
    }

    pub fn shell(&mut self, command: &str, exit: i32, output: &str) -> &mut Self {
        let status = if exit == 0 { Status::Ok } else { Status::Failed };
        self.call(
            Action::Shell { command: command.into(), cwd: None },
            ToolResult { status, exit: Some(exit), output: output.into(), ..ToolResult::default() },
        )
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let change = Change::Replace(vec![Hunk { old: old.into(), new: new.into() }]);
        self.call(Action::Edit(vec![FileEdit { path: path.into(), change }]), ToolResult::default())
    }

    /// A plan that the user accepts, or refuses with a reason.
    pub fn plan(&mut self, text: &str, refusal: Option<&str>) -> &mut Self {
        let status = if refusal.is_some() { Status::Rejected } else { Status::Ok };
        self.call(
            Action::ProposePlan(Plan { text: text.into(), path: None }),
            ToolResult { status, reason: refusal.map(str::to_owned), ..ToolResult::default() },
        )
    }

    fn on_this_line(&mut self, kind: Kind) -> &mut Self {
        let time = 1_772_442_000_000 + 86_400_000 * self.days + 10_000 * self.line as i64;
        let place = Place { line: Some(self.line), time: Some(time), file: None };
        self.analysis.event(Event { place, origin: self.origin, kind });
        self
    }
}
