//! `broken-rule`: the log shows a call that one of the user's guards or plain rules forbids.

use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::guard::{Denial, Ground};
use crate::ledger::{Fact, Ledger};

/// The user has had this many turns to object.
const TURNS: u64 = 3;

pub static INFO: Info = Info {
    name: "broken-rule",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: false,
    speaks: true,
    summary: "the agent did what one of your rules or guards forbids",
    fires: "A call was carried out that breaks a rule which you stated in plain words, such as \"don't \
        commit\", or that a `[[guard]]` in today's config would deny.",
    quiet: &[
        "a call that was denied, or a step behind `&&` in a line that failed",
        "a rule that you have lifted, or whose forbidden thing you have since asked for",
        "a rule in pasted text, with a condition, or in words that derot cannot translate",
        "the default guards, since you may have asked for what they stop",
    ],
    recovers: "The user has spoken three times since the rule was last broken.",
    grave: None,
    next: "Look at what the call did. A guard denies it every time, if `derot doctor` finds the hooks at work.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BrokenRule {
    found: Latest<Broken, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Broken {
    latest: Denial,
    evidence: Latest<Evidence, 8>,
    turn: u64,
}

impl Signal for BrokenRule {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let Fact::Breached(denial, mark) = fact else { return };
        let known = self.found.take(|known| known.latest.rule == denial.rule);
        let mut evidence = known.map(|known| known.evidence).unwrap_or_default();
        evidence.push(Evidence::new(mark, &denial.what));
        self.found.push(Broken { latest: denial.clone(), evidence, turn: ledger.talk.turns.0 });
    }

    fn trim(&mut self, ledger: &Ledger) {
        self.found.retain(|broken| ledger.talk.turns.0 < broken.turn + TURNS);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |broken: &Broken| {
            let Denial { rule, what, require, ground, .. } = &broken.latest;
            let before = require.as_ref().map(|check| match ground {
                Ground::Plain => format!(" before {check} had passed"),
                _ => format!(" before {} had passed", text::code(check)),
            });
            let times = match broken.evidence.total() {
                1 => String::new(),
                n => format!(" {n} times, last"),
            };
            let (rule, what) = (text::shorten(rule, 100), text::shorten(what, 80));
            let message =
                format!("broke \"{rule}\"{times} by {what}{}", before.unwrap_or_default());
            let active = view.ledger.talk.turns.0 < broken.turn + TURNS;
            Finding::new(&INFO, active, message, broken.evidence.to_vec())
        };
        self.found.iter().map(finding).collect()
    }
}
