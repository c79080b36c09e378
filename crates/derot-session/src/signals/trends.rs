//! Figures on how a session changes as it goes: how often calls fail, and how long reports are.
//!
//! They make no findings. In real sessions both follow the kind of work more than its quality.

use derot_text::bounded::Latest;
use serde::{Deserialize, Serialize};

use crate::ledger::Fact;
use crate::ledger::calls::{Class, Ending, Finished};
use crate::settings::Settings;

/// Of a longer session, these last calls are divided in thirds.
const CALLS: usize = 3_000;
/// How many calls after each compaction are counted apart.
const AFTER_COMPACTION: u64 = 40;
const LEAST_CALLS: u64 = 20;
const LEAST_FAILURES: u64 = 6;
/// The normal quantile for 1%, on one side.
const UNLIKELY: f64 = 2.33;
/// How many reports at each end of a session are compared.
const REPORTS: usize = 4;
/// A turn with fewer calls has little to report.
const WORKING_TURN: u64 = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trends {
    /// For each call, twice its class, plus one if it failed.
    calls: Latest<u8, CALLS>,
    /// How many calls came before the latest compaction.
    compacted: Option<u64>,
    after_compactions: Sample,
    /// The sizes of the replies that ended working turns.
    first_reports: Vec<usize>,
    later_reports: Latest<usize, REPORTS>,
    /// The size of this turn's latest reply, if no call has followed it.
    reply: Option<usize>,
    calls_in_turn: u64,
}

/// Part of the JSON of `check`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub first_third: Sample,
    pub last_third: Sample,
    /// How many times more often calls fail now, comparing calls of the same class. `None` unless
    /// the sample is large enough and chance is ruled out.
    pub rise: Option<f64>,
    /// Whether `rise` has reached the setting `error_rise`.
    #[serde(default)]
    pub rising: bool,
    /// The first calls after each compaction.
    pub after_compactions: Sample,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub calls: u64,
    pub failed: u64,
}

/// Part of the JSON of `check`: the median sizes of the first and the latest four reports, which
/// are the replies that end turns of three calls or more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replies {
    pub first_bytes: usize,
    pub last_bytes: usize,
}

impl Trends {
    pub fn errors(&self, settings: &Settings) -> Errors {
        let third = self.calls.len() / 3;
        let (first, last) = (&self.calls[..third], &self.calls[self.calls.len() - third..]);
        let rise = rise(first, last);
        Errors {
            first_third: Sample::of(first),
            last_third: Sample::of(last),
            rise,
            rising: rise.is_some_and(|rise| rise >= settings.error_rise()),
            after_compactions: self.after_compactions,
        }
    }

    /// `None` until there are eight reports.
    pub fn replies(&self) -> Option<Replies> {
        let median = |sizes: &[usize]| {
            let mut sizes = *sizes.last_chunk::<REPORTS>()?;
            sizes.sort_unstable();
            Some(sizes[1].midpoint(sizes[2]))
        };
        let later = Vec::from_iter(self.later_reports.iter().copied().chain(self.report()));
        Some(Replies { first_bytes: median(&self.first_reports)?, last_bytes: median(&later)? })
    }

    pub(super) fn observe(&mut self, fact: &Fact) {
        match fact {
            Fact::Compacted => self.compacted = Some(self.calls.total()),
            Fact::Said(words, _) => self.reply = Some(words.trim().len()),
            Fact::Finished(call) => {
                (self.reply, self.calls_in_turn) = (None, self.calls_in_turn + 1);
                self.count(call);
            }
            Fact::UserSpoke(_) => {
                match self.report() {
                    Some(size) if self.first_reports.len() < REPORTS => {
                        self.first_reports.push(size)
                    }
                    Some(size) => self.later_reports.push(size),
                    None => {}
                }
                (self.reply, self.calls_in_turn) = (None, 0);
            }
            _ => {}
        }
    }

    fn report(&self) -> Option<usize> {
        self.reply.filter(|_| self.calls_in_turn >= WORKING_TURN)
    }

    fn count(&mut self, call: &Finished) {
        let class = match call.class {
            _ if call.ending == Ending::Refused => return,
            Class::Look => 0,
            Class::Edit => 1,
            Class::Check => 2,
            Class::Other => 3,
            Class::Wait | Class::Bookkeeping => return,
        };
        let failed = u8::from(call.ending != Ending::Fine);
        if self.compacted.is_some_and(|at| self.calls.total() < at + AFTER_COMPACTION) {
            self.after_compactions.calls += 1;
            self.after_compactions.failed += u64::from(failed);
        }
        self.calls.push(class * 2 + failed);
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
