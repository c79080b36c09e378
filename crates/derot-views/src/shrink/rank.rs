//! Gives each held line a cost: the lower, the sooner it is shown. Errors come first, alternating
//! between their kinds. Then come the lines that explain them, the lines with a rare value, and the
//! start and end of the output. Any room that is left goes to lines unlike those already shown.

use std::collections::{HashMap, HashSet};

use derot_shell::checks::Survey;

use super::census::Standing;
use super::columns::{FEW, Oddity};
use super::scan::{Line, Scan};
use super::severity::Severity;
use super::shape::{self, Parsed};
use super::{diff, explain};

/// A line that costs this much is shown only if it says something new.
pub const EXPENSIVE: f32 = 12.0;
/// The cost of a line that is not worth any room.
pub const NEVER: f32 = f32::MAX;

/// Up to this many errors or rare values that differ only in a number are each worth showing. More
/// are a flood, of which a count says enough.
const MANY: u64 = 200;

/// One entry for each held line.
pub struct Ranking {
    pub standings: Vec<Standing>,
    pub costs: Vec<f32>,
    /// The offset of the part that matters, in lines where that is known.
    pub focus: HashMap<usize, usize>,
    /// The errors, in order, each with its cost.
    pub errors: Vec<(usize, f32)>,
}

/// Counts how often each key has come up.
#[derive(Default)]
pub struct Turns(HashMap<u64, f32>);

impl Turns {
    /// 0 the first time.
    pub fn next(&mut self, key: u64) -> f32 {
        let turn = self.0.entry(key).or_default();
        std::mem::replace(turn, *turn + 1.0)
    }
}

impl Ranking {
    /// `seen` is what the known runners' readers made of the held lines.
    pub fn new(scan: &Scan, seen: &Survey, has_failed: bool) -> Self {
        let (lines, mut parsed) = (&scan.held[..], Parsed::default());
        let standing = |line: &Line| scan.census.standing(&parsed.read(&line.text), &parsed);
        let mut ranking = Self {
            standings: lines.iter().map(standing).collect(),
            costs: vec![NEVER; lines.len()],
            focus: HashMap::new(),
            errors: Vec::new(),
        };
        ranking.add_by_severity(scan, &seen.failure_lines, has_failed);
        ranking.add_oddities(scan, !seen.failure_lines.is_empty());
        ranking.add_ends(lines, &seen.summary_lines);
        explain::add_go_test_logs(lines, &mut ranking);
        explain::add_mentions(lines, &mut ranking);
        diff::add_changes(lines, has_failed, &mut ranking);
        diff::add_long_values(lines, &mut ranking);
        ranking
    }

    /// Proposes a cost for a line, which keeps the lowest one proposed.
    pub fn offer(&mut self, at: usize, cost: f32) {
        self.costs[at] = self.costs[at].min(cost);
    }

    fn add_by_severity(&mut self, scan: &Scan, failures: &[usize], has_failed: bool) {
        let (mut by_kind, mut by_identity) = (Turns::default(), Turns::default());
        let mut contents = HashSet::new();
        for (at, line) in scan.held.iter().enumerate().filter(|(_, line)| !line.is_blank()) {
            let Standing { kind, lines, familiarity, .. } = self.standings[at];
            let (turn, repeat) = (by_kind.next(kind), by_identity.next(line.keys.identity ^ kind));
            let (count, is_known) = (lines as f32, failures.binary_search(&at).is_ok());
            let severity = if is_known { Severity::Error } else { line.severity };
            let aside = if line.is_stderr && has_failed { 3.0 } else { 0.0 };
            let cost = match severity {
                // The same words with other numbers are one failure, unless they name another place.
                Severity::Error if !is_known && !shape::has_place(&line.text) && repeat > 0.0 => {
                    count.log2() * 0.8 + (1.0 + turn).log2() + repeat.min(count / 8.0) * 2.0
                }
                Severity::Error => count.log2() * 0.4 + (1.0 + turn).log2() * 1.1,
                Severity::Doubt => 4.0 + count.log2() + familiarity * 0.4 + turn * 2.0 - aside,
                Severity::Warning => 8.5 + count.log2() * 0.3 + turn * 3.0 - aside,
                Severity::Plain => {
                    7.0 + count.log2() * 2.0 + familiarity * 0.7 + turn * 2.0 - aside
                }
                Severity::Pass if is_skipped(&line.text) => EXPENSIVE + count.log2() + turn * 2.0,
                Severity::Pass => continue,
            };
            let is_new = contents.insert(line.keys.content)
                && (turn == 0.0
                    || lines <= FEW
                    || severity == Severity::Error
                        && (lines <= MANY || repeat == 0.0 || shape::has_place(&line.text)))
                && (severity > Severity::Plain || !explain::is_foreign(&line.text));
            if cost < EXPENSIVE || is_new {
                self.offer(at, cost);
            }
            if severity == Severity::Error {
                self.errors.push((at, cost));
            }
            if severity >= Severity::Doubt && cost < EXPENSIVE {
                let is_error = severity == Severity::Error;
                explain::add_around(
                    scan,
                    at,
                    cost + if is_error { 0.0 } else { 1.5 },
                    is_error,
                    self,
                );
            }
        }
    }

    /// Where tests have failed, their reports matter more than a rare value in a log.
    fn add_oddities(&mut self, scan: &Scan, has_failures: bool) {
        let mut turns = Turns::default();
        for (at, line) in scan.held.iter().enumerate() {
            let Some(oddity) = self.standings[at].oddity else { continue };
            let (Oddity { id, lines, rivals, start, is_size }, is_pass) =
                (oddity, line.severity == Severity::Pass);
            // The names and times of passing tests differ in many ways that mean nothing.
            if is_pass && (is_size || rivals > 2) || explain::is_foreign(&line.text) {
                continue;
            }
            let turn = turns.next(id);
            let base = 5.0 + f32::from(3 * u8::from(has_failures) + 4 * u8::from(is_pass));
            let cost = base + (oddity.commonness() as f32).log2() * 0.5 + (1.0 + turn).log2() * 1.5;
            let is_scarce = lines <= (scan.held.len() as u64 / 20).clamp(FEW, MANY);
            if turn == 0.0 || is_scarce && rivals <= 4 && !is_size {
                self.offer(at, cost);
            }
            if line.severity < Severity::Doubt {
                self.focus.insert(at, start);
            }
            if turn < 3.0 && cost < EXPENSIVE - 3.0 && !is_size {
                explain::add_around(scan, at, cost, false, self);
            }
        }
    }

    fn add_ends(&mut self, lines: &[Line], summaries: &[usize]) {
        let filled = || (0..lines.len()).filter(|at| !lines[*at].is_blank());
        let from_end =
            filled().rev().take(12).zip(0u8..).map(|(at, n)| (at, f32::from(n) * 1.3 - 1.0, n));
        let from_start = filled().take(3).zip(0u8..).map(|(at, n)| (at, 7.0 + f32::from(n), n));
        for (at, cost, n) in from_end.chain(from_start) {
            let is_dull =
                n > 1 && (lines[at].severity == Severity::Pass || self.standings[at].lines > 8);
            let cost = if is_dull { cost + 8.0 } else { cost };
            if cost < EXPENSIVE {
                self.offer(at, cost);
            }
        }
        for (at, n) in summaries.iter().rev().take(6).zip(0u8..) {
            self.offer(*at, f32::from(n) * 2.0);
        }
    }
}

fn is_skipped(text: &str) -> bool {
    ["SKIP", "XFAIL", "... ignored", "○"].iter().any(|sign| text.contains(sign))
}
