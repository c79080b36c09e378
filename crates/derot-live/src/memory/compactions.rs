//! One restoration for each compaction, whether a hook announces it, the log shows it, or it is
//! only foreseen.

use derot_session::ledger::Ledger;
use serde::{Deserialize, Serialize};

/// After this many foreseen compactions that did not come, the threshold is taken to be wrong.
const MISSES: u32 = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compactions {
    /// How many of the log's compactions have had their restoration.
    restored: u64,
    /// One was given for a compaction that the log has yet to show.
    ahead: Option<Ahead>,
    misses: u32,
    /// One was foreseen in this turn. A host that cuts only at prompts will not change its mind.
    foreseen: bool,
}

/// Each with the count of responses at the time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Ahead {
    Announced(u64),
    Foreseen(u64),
}

impl Compactions {
    pub fn announced(&mut self, ledger: Option<&Ledger>) {
        let logged = ledger.map_or(self.restored, |ledger| ledger.counts.compactions);
        // A log with a request after its last compaction does not show this one yet.
        let shown = logged > self.restored && ledger.is_some_and(|l| l.context.tokens().is_none());
        let responses = ledger.map_or(0, |ledger| ledger.counts.responses);
        (self.restored, self.ahead) = (logged, (!shown).then_some(Ahead::Announced(responses)));
    }

    /// Whether a compaction was announced, and the log has not got that far. Its last response
    /// before one is sometimes written late.
    pub fn is_pending(&self, ledger: &Ledger) -> bool {
        matches!(self.ahead, Some(Ahead::Announced(at)) if ledger.counts.responses <= at + 1)
    }

    /// Whether the whole log shows a compaction that has had no restoration.
    pub fn is_missed(&mut self, ledger: &Ledger) -> bool {
        let (logged, responses) = (ledger.counts.compactions, ledger.counts.responses);
        if logged <= std::mem::replace(&mut self.restored, logged) {
            self.ahead.take_if(|ahead| matches!(ahead, Ahead::Foreseen(at) if responses > *at + 1));
            return false;
        }
        let covered = match self.ahead {
            Some(Ahead::Foreseen(at)) => ledger.context.compacted_after <= at + 1,
            ahead => ahead.is_some(),
        };
        *self = Self { restored: logged, ..Self::default() };
        !covered
    }

    /// Whether the next request will compact, in a host that does so past `threshold` without a
    /// word. What is said now joins the newest message, which a compaction keeps.
    pub fn foresee(&mut self, ledger: &Ledger, threshold: u64, new_turn: bool) -> bool {
        self.foreseen &= !new_turn;
        let due = ledger.context.tokens().is_some_and(|used| used >= threshold);
        if !due || self.foreseen || self.misses >= MISSES {
            return false;
        }
        self.ahead = Some(Ahead::Foreseen(ledger.counts.responses));
        (self.foreseen, self.misses) = (true, self.misses + 1);
        true
    }
}
