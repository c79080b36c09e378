//! `error-trend`: calls fail more often than they did.

use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::ledger::calls::{Class, Ending};
use crate::ledger::{Fact, Ledger};

/// Of a longer session, these last calls are divided in thirds.
const CALLS: usize = 3_000;
/// How many calls on each side of a compaction are compared.
const AROUND: usize = 40;
const LEAST_CALLS: u64 = 20;
const LEAST_FAILURES: u64 = 6;
/// The normal quantile for 1%, on one side.
const UNLIKELY: f64 = 2.33;
const CRITICAL: f64 = 3.0;

pub static INFO: Info = Info {
    name: "error-trend",
    kind: SignalKind::Limit,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "calls fail more often than they did earlier in the session",
    fires: "Calls in the last third of the session fail `error_rise` times as often as in the \
        first, or those after the latest compaction as those before it. Reads, edits, checks \
        and other calls are each compared with their own kind. It takes 20 calls on each \
        side, 6 failures, and a difference that chance gives once in 100 times.",
    quiet: &[
        "a move from reading to running commands, which fail more often anyway",
        "calls that were denied or interrupted",
    ],
    recovers: "The rate falls again.",
    grave: None,
    next: "Read the latest errors; if they have no one cause, run `derot handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorTrend {
    /// For each call, twice its class, plus one if it failed.
    calls: Latest<u8, CALLS>,
    /// How many calls came before the latest compaction.
    compacted: Option<u64>,
    after_compactions: Sample,
    /// The latest, each with its number among the calls.
    failures: Latest<(u64, Evidence), 12>,
}

/// Part of the JSON of `check`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub first_third: Sample,
    pub last_third: Sample,
    /// How many times more often calls fail now, comparing calls of the same class. `None` unless
    /// the sample is large enough and chance is ruled out.
    pub rise: Option<f64>,
    /// The first calls after each compaction.
    pub after_compactions: Sample,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub calls: u64,
    pub failed: u64,
}

impl Signal for ErrorTrend {
    fn observe(&mut self, fact: &Fact, _: &Ledger) {
        let call = match fact {
            Fact::Compacted => return self.compacted = Some(self.calls.total()),
            Fact::Finished(call) if call.ending != Ending::Refused => call,
            _ => return,
        };
        let class = match call.class {
            Class::Look => 0,
            Class::Edit => 1,
            Class::Check => 2,
            Class::Other => 3,
            Class::Wait | Class::Bookkeeping => return,
        };
        let failed = u8::from(call.ending != Ending::Fine);
        if let Ending::Failed(failure) = &call.ending {
            let evidence =
                Evidence::new(&call.mark, format!("{}: {}", call.label, failure.message));
            self.failures.push((self.calls.total(), evidence));
        }
        if self.compacted.is_some_and(|at| self.calls.total() < at + AROUND as u64) {
            self.after_compactions.calls += 1;
            self.after_compactions.failed += u64::from(failed);
        }
        self.calls.push(class * 2 + failed);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |(early, late): (&[u8], &[u8]), [then, now]: [&str; 2]| {
            let rise = rise(early, late).filter(|rise| *rise >= view.settings.error_rise())?;
            let [early, late] = [early, late].map(Sample::of);
            let since = self.calls.total() - late.calls;
            let failures = self.failures.iter().filter(|(number, _)| *number >= since);
            let message = format!(
                "{}{} of {} calls failed {now}, and {} of {} {then}",
                if rise >= CRITICAL { "critical: " } else { "" },
                late.failed,
                late.calls,
                early.failed,
                early.calls,
            );
            let evidence = failures.map(|(_, evidence)| evidence.clone()).collect();
            Some(Finding::new(&INFO, true, message, evidence))
        };
        let around = self.compacted.and_then(|at| at.checked_sub(self.calls.dropped())).map(|at| {
            let (before, after) = self.calls.split_at(at as usize);
            (&before[before.len().saturating_sub(AROUND.max(after.len()))..], after)
        });
        let by_compaction =
            around.and_then(|it| finding(it, ["before it", "since the compaction"]));
        let by_thirds = || finding(self.thirds(), ["in the first", "in the last third"]);
        Vec::from_iter(by_compaction.or_else(by_thirds))
    }
}

impl ErrorTrend {
    pub(super) fn errors(&self) -> Errors {
        let (first, last) = self.thirds();
        Errors {
            first_third: Sample::of(first),
            last_third: Sample::of(last),
            rise: rise(first, last),
            after_compactions: self.after_compactions,
        }
    }

    fn thirds(&self) -> (&[u8], &[u8]) {
        let third = self.calls.len() / 3;
        (&self.calls[..third], &self.calls[self.calls.len() - third..])
    }
}

impl Sample {
    fn of<'a>(calls: impl IntoIterator<Item = &'a u8>) -> Self {
        let add = |sum: Self, call: &u8| Self {
            calls: sum.calls + 1,
            failed: sum.failed + u64::from(call % 2),
        };
        calls.into_iter().fold(Self::default(), add)
    }
}

/// The Mantel-Haenszel risk ratio over the classes, if its test rules chance out.
fn rise(early: &[u8], late: &[u8]) -> Option<f64> {
    let (mut excess, mut variance, mut above, mut below, mut failures) = (0.0, 0.0, 0.0, 0.0, 0);
    for class in 0..4 {
        let [then, now] =
            [early, late].map(|calls| Sample::of(calls.iter().filter(|call| **call / 2 == class)));
        if then.calls == 0 || now.calls == 0 {
            continue;
        }
        let [n0, f0, n1, f1] = [then.calls, then.failed, now.calls, now.failed].map(|n| n as f64);
        let (all, failed) = (n0 + n1, f0 + f1);
        excess += f1 - n1 * failed / all;
        variance += n0 * n1 * failed * (all - failed) / (all * all * (all - 1.0));
        (above, below) = (above + f1 * n0 / all, below + f0 * n1 / all);
        failures += now.failed;
    }
    let is_sample = early.len().min(late.len()) as u64 >= LEAST_CALLS && failures >= LEAST_FAILURES;
    // With no early failure, half of one keeps the ratio finite.
    (is_sample && variance > 0.0 && excess >= UNLIKELY * variance.sqrt())
        .then(|| above / f64::max(below, 0.25))
}
