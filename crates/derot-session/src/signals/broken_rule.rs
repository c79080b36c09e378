//! `broken-rule`: the log shows a call that one of the user's guards forbids.

use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::guard::Denial;
use crate::ledger::{Fact, Ledger};

/// The user has had this many turns to object.
const TURNS: u64 = 3;

pub static INFO: Info = Info {
    name: "broken-rule",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: false,
    speaks: true,
    summary: "the agent did what one of your guards forbids",
    fires: "A call was carried out that a `[[guard]]` in today's config would deny, as happens where \
        hooks are not installed or not approved, or the guard is newer than the call.",
    quiet: &[
        "a call that was denied, or a step behind `&&` in a line that failed",
        "the default guards, since you may have asked for what they stop",
        "a pin with no guard: prose is not checked",
    ],
    recovers: "The user has spoken three times since the rule was last broken.",
    grave: None,
    next: "Look at what the call did, then see with `derot doctor` why no hook stopped it.",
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
            let Denial { rule, what, require, .. } = &broken.latest;
            let before =
                require.as_ref().map(|check| format!(" before {} had passed", text::code(check)));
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
