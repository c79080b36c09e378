//! `error-streak`: call after call fails.

use derot_shell::checks::Failure;
use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use super::format_collapse::is_complaint;
use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, long_runs};
use crate::ledger::calls::{Class, Ending, Finished};
use crate::ledger::{Fact, Ledger};

pub static INFO: Info = Info {
    name: "error-streak",
    kind: SignalKind::Fault,
    points_to: Rot::Confusion,
    preview: false,
    speaks: true,
    summary: "several calls in a row failed",
    fires: "In `max_consecutive_errors` responses in a row, every call failed.",
    quiet: &[
        "calls that were denied or interrupted",
        "exit codes that are answers, as from grep, diff and test",
        "malformed calls, which are `format-collapse`",
        "calls made together in one response, which count once",
        "a check run again in another way to see its failure better, and a failure that was the aim",
    ],
    recovers: "A call succeeds, or the user speaks.",
    grave: None,
    next: "Read the first error: the rest may be guesses at it. Tell the agent what it is missing.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorStreak {
    current: Streak,
    /// The response that was last counted, or that had a call succeed.
    response: u64,
    /// The last check in the current streak.
    check: Option<u64>,
    ended: Vec<Streak>,
}

type Streak = Latest<Evidence, 8>;

impl Signal for ErrorStreak {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::UserSpoke(_) | Fact::Edited(_) => self.end(),
            Fact::Finished(call) => self.finished(call, ledger),
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.ended.clear();
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        long_runs(&INFO, "calls in a row failed", &self.ended, &self.current, view)
    }
}

impl ErrorStreak {
    fn finished(&mut self, call: &Finished, ledger: &Ledger) {
        let failure = match &call.ending {
            Ending::Refused => return,
            Ending::Fine if call.class == Class::Bookkeeping => return,
            Ending::Fine => {
                self.response = call.response;
                return self.end();
            }
            // `rm` failing on a missing file is harmless: the file is gone, as intended.
            Ending::Failed(Failure { message, .. })
                if message.starts_with("rm:") && message.contains("No such file") =>
            {
                return;
            }
            Ending::Failed(Failure { message, .. }) if call.flagged && is_complaint(message) => {
                return;
            }
            Ending::Failed(failure) => failure,
        };
        // Zero in a log that does not mark its responses.
        let together = call.response == self.response && call.response > 0;
        let reports = call.class == Class::Check && !failure.environmental;
        // A different check that reports a failure worked as intended, so it is not part of a
        // streak.
        let tells = failure.name.is_some() || failure.location.is_some() || !call.flagged;
        let surveys = reports && tells && self.check.is_some_and(|last| last != call.fingerprint);
        if reports {
            self.check = Some(call.fingerprint);
        }
        if !(together || surveys || (reports && ledger.checks.is_probing(ledger.calls.finished))) {
            self.response = call.response;
            self.current
                .push(Evidence::new(&call.mark, format!("{}: {}", call.label, failure.message)));
        }
    }

    fn end(&mut self) {
        self.check = None;
        let streak = std::mem::take(&mut self.current);
        if streak.total() >= 2 {
            self.ended.push(streak);
        }
        if self.ended.len() > KEPT {
            let shortest = (0..self.ended.len()).min_by_key(|at| self.ended[*at].total());
            self.ended.remove(shortest.unwrap_or(0));
        }
    }
}
