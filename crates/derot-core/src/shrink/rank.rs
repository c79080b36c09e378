//! Gives each held line a cost: the lower, the sooner it is shown. Errors come first, the kinds of
//! them in turns; then what stands around them; then the rare lines and the two ends.

use std::collections::HashMap;

use super::scan::{Line, Scan};
use super::severity::Severity;
use super::shape;
use crate::language::Words;

/// A line that costs more is not worth the room, even where there is some.
pub const TOO_DEAR: f32 = 12.0;
const AFTER: usize = 25;
const BEFORE: usize = 40;
const FOREIGN: [&str; 12] = [
    "node_modules",
    "node:internal",
    "site-packages",
    "/gems/",
    "org.junit",
    "java.base",
    "/rustc/",
    "/usr/lib",
    "/usr/include",
    "org.apache.maven",
    "runtime/",
    "/lib/python",
];
const VALUES: &str = "expected|expect|actual|received|got|want|wanted|left|right|but was|but got|\
    assert*|caused by|message|reason|error";

/// `failures` and `summaries` are the lines that a known runner's reader took for such.
pub(super) fn costs(
    scan: &Scan,
    failures: &[usize],
    summaries: &[usize],
    has_failed: bool,
) -> Vec<f32> {
    let lines = &scan.held;
    let count =
        |line: &Line| scan.shapes.get(&line.keys.shape).map_or(1, |(count, _)| *count) as f32;
    let mut costs = vec![f32::MAX; lines.len()];
    let (mut by_shape, mut by_identity) = (HashMap::<u64, f32>::new(), HashMap::<u64, f32>::new());
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| !is_blank(line)) {
        let next = |seen: &mut HashMap<u64, f32>, key| {
            let rank = seen.entry(key).or_default();
            std::mem::replace(rank, *rank + 1.0)
        };
        let (rank, repeat) =
            (next(&mut by_shape, line.keys.shape), next(&mut by_identity, line.keys.identity));
        let family = scan.families.get(&line.keys.family).copied().unwrap_or(1) as f32;
        let is_known = failures.binary_search(&at).is_ok();
        let severity = if is_known { Severity::Error } else { line.severity };
        let aside = if line.is_stderr && has_failed { 3.0 } else { 0.0 };
        let cost = match severity {
            // The same words with other numbers are one failure, unless they name another place.
            Severity::Error if !is_known && !shape::has_place(&line.text) && repeat > 0.0 => {
                count(line).log2() * 0.8 + (1.0 + rank).log2() + repeat.min(count(line) / 8.0) * 2.0
            }
            Severity::Error => count(line).log2() * 0.4 + (1.0 + rank).log2() * 1.1,
            Severity::Doubt => 4.0 + count(line).log2() + family.log2() * 0.4 + rank * 2.0 - aside,
            Severity::Warning => 8.5 + count(line).log2() * 0.3 + rank * 3.0 - aside,
            Severity::Plain => {
                7.0 + count(line).log2() * 2.0 + family.log2() * 0.7 + rank * 2.0 - aside
            }
            Severity::Pass => continue,
        };
        costs[at] = costs[at].min(cost);
        if severity >= Severity::Doubt && cost < TOO_DEAR {
            // A record printed over several lines has its name on one that looks like every other's.
            let is_member = |line: &Line| line.text.trim_start().starts_with('"');
            let is_noise = |near: &Line| {
                count(near) > count(line) * 6.0 + 6.0 && !(is_member(line) && is_member(near))
            };
            spread(
                lines,
                at,
                cost + if severity == Severity::Doubt { 1.5 } else { 0.0 },
                &is_noise,
                &mut costs,
            );
        }
    }
    let filled = || (0..lines.len()).filter(|at| !is_blank(&lines[*at]));
    let from_end =
        filled().rev().take(12).zip(0u8..).map(|(at, n)| (at, f32::from(n) * 1.3 - 1.0, n));
    let from_start = filled().take(3).zip(0u8..).map(|(at, n)| (at, 7.0 + f32::from(n), n));
    for (at, cost, n) in from_end.chain(from_start) {
        let is_dull = n > 1 && (lines[at].severity == Severity::Pass || count(&lines[at]) > 8.0);
        costs[at] = costs[at].min(if is_dull { cost + 8.0 } else { cost });
    }
    for (at, n) in summaries.iter().rev().take(6).zip(0u8..) {
        costs[*at] = costs[*at].min(f32::from(n) * 2.0);
    }
    costs
}

/// Makes the lines around an error cheap: most of all its place, its values and its heading.
fn spread(
    lines: &[Line],
    at: usize,
    cost: f32,
    is_noise: &dyn Fn(&Line) -> bool,
    costs: &mut [f32],
) {
    let after = (at + 1..lines.len()).take(AFTER).collect::<Vec<_>>();
    for (near, is_before) in [(after, false), ((0..at).rev().take(BEFORE).collect(), true)] {
        let (mut distance, mut places) = (0.0, 0.0);
        for other in near {
            let line = &lines[other];
            if line.index.abs_diff(lines[at].index) != other.abs_diff(at) as u64
                || line.severity == Severity::Pass
            {
                break;
            } else if is_blank(line) {
                distance += 0.5;
                continue;
            }
            let (text, is_next) = (line.text.trim(), other.abs_diff(at) == 1);
            let is_foreign = FOREIGN.iter().any(|part| text.contains(part));
            distance += if is_foreign { 0.1 } else { 1.0 };
            let step = match () {
                () if is_foreign => 9.0 + distance,
                () if is_before && (is_heading(text) || is_next && text.ends_with(':')) => {
                    0.3 + distance * 0.04
                }
                () if is_noise(line) && !(is_next && is_indented(line) && !is_before) => TOO_DEAR,
                () if shape::has_place(text) && line.severity != Severity::Warning => {
                    places += 1.0;
                    places * 0.7 - 0.5 + distance * 0.08
                }
                () if !is_before
                    && (text.starts_with(['-', '+', '>']) || Words::new(text).has(VALUES)) =>
                {
                    0.3 + distance * 0.2
                }
                () if is_before => 1.5 + distance * 1.6,
                () => 0.4 + distance * 0.8,
            };
            costs[other] = costs[other].min(cost + step);
            if is_heading(text) && (is_before || !is_next) {
                break;
            }
        }
    }
}

/// `___ name ___`, `--- name`, `3) name`, or the path that a linter's findings stand under.
fn is_heading(text: &str) -> bool {
    let numbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_ruled =
        ["__", "--- ", "---- ", "=== ", "====", "** "].iter().any(|rule| text.starts_with(rule));
    let is_path = text.contains('/') && !text.contains([' ', ':']) && text.contains('.');
    (is_ruled || is_path || numbered.len() < text.len() && numbered.starts_with(") "))
        && text.contains(char::is_alphabetic)
}

fn is_indented(line: &Line) -> bool {
    line.text.starts_with([' ', '\t'])
}

/// Rules and carets say nothing without the lines that they are drawn under.
pub(super) fn is_blank(line: &Line) -> bool {
    !line.text.contains(char::is_alphanumeric)
}
