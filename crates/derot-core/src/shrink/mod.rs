//! Long output as its outcome, its failures, and counts of the rest.
//!
//! Invariants: memory is bounded whatever comes in; the text fits its limit and is masked; it never
//! says that a run passed, and leads with a failure if the exit code or the output shows one.

mod field;
mod rank;
mod scan;
mod severity;
mod shape;
#[cfg(test)]
mod tests;
pub mod worth;

use std::collections::{BTreeSet, HashMap};

pub use scan::Scan;
use severity::Severity;

use crate::checks::{self, Failure};
use crate::ledger::context::BYTES_PER_TOKEN;
use crate::text::{self, count};
use crate::voice::SIGNATURE;

const LINE_CHARS: usize = 320;
/// `… lines 1200-1300`
const GAP_BYTES: usize = 20;

pub struct Summary {
    scan: Scan,
    /// Those that a known runner's reader made out, the kinds of them in turns.
    failures: Vec<Failure>,
    says_failed: bool,
    /// A known runner has said how it went.
    pub has_verdict: bool,
    costs: Vec<f32>,
    exit: Option<i32>,
}

pub fn bytes_in(tokens: u64) -> usize {
    (tokens as f64 * BYTES_PER_TOKEN) as usize
}

impl Scan {
    /// `exit` is `None` where it is not known.
    pub fn summary(mut self, exit: Option<i32>) -> Summary {
        self.finish();
        let held: Vec<&str> = self.held.iter().map(|line| &*line.text).collect();
        let mut seen = checks::survey(&held.join("\n"));
        // Whatever the tool, its verdict comes last.
        let mut last = self.held.iter().rev().filter(|line| !rank::is_blank(line)).take(2);
        seen.says_failed |= exit.is_none() && last.any(|line| line.severity == Severity::Error);
        let has_failed = seen.says_failed || exit.is_some_and(|code| code != 0);
        let costs = rank::costs(&self, &seen.failure_lines, &seen.summary_lines, has_failed);

        let (mut ranks, mut shape) = (HashMap::<u64, u32>::new(), String::new());
        let mut failures: Vec<Failure> = seen.failures;
        failures.sort_by_cached_key(|failure| {
            let rank = ranks.entry(shape::read(&failure.message, &mut shape).shape).or_default();
            std::mem::replace(rank, *rank + 1)
        });
        Summary {
            scan: self,
            failures,
            says_failed: seen.says_failed,
            has_verdict: !seen.summary_lines.is_empty(),
            costs,
            exit,
        }
    }
}

impl Summary {
    /// At most `room` bytes, given some hundreds. `rest` says how to get what is left out.
    pub fn text(&self, room: usize, rest: &str) -> String {
        let head = format!("{SIGNATURE} {}\n", self.outcome());
        let room = room.saturating_sub(head.len() + rest.len() + 90);
        let folded_room = (room / 10).min(400);
        let mut shown = self.choose(room - folded_room);
        let mut list = String::new();
        let whole = self.lines(&shown);
        if !self.failures.iter().all(|failure| is_told(failure, &whole)) {
            list = self.list((room - folded_room) * 2 / 3);
            shown = self.choose((room - folded_room).saturating_sub(list.len()));
        }
        let held = &self.scan.held;
        let errors =
            shown.iter().filter(|at| held[**at].severity == Severity::Error).count() as u64;
        let lines = shown.iter().map(|at| held[*at].number).collect::<BTreeSet<_>>().len();
        let hidden = match self.scan.errors - errors {
            0 => String::new(),
            n => format!("; {n} more look like errors"),
        };
        let size = format!("Shown: {lines} of {}{hidden}.", count(self.scan.lines, "line"));
        format!(
            "{head}{list}{}{}{SIGNATURE} {size} {rest}\n",
            self.lines(&shown),
            self.folded(&shown, folded_room)
        )
    }

    /// The first failures on one line; `None` if the output shows none.
    pub fn buried(&self, chars: usize) -> Option<String> {
        let held = &self.scan.held;
        let mut found: Vec<String> = self.failures.iter().map(Failure::line).collect();
        if found.is_empty() {
            let mut errors: Vec<usize> =
                (0..held.len()).filter(|at| held[*at].severity == Severity::Error).collect();
            errors.sort_by(|a, b| self.costs[*a].total_cmp(&self.costs[*b]));
            found =
                errors.into_iter().take(3).map(|at| text::excerpt(&held[at].text, 200)).collect();
        }
        let shown = found.len().min(chars / 150).max(1);
        let clipped: Vec<String> =
            found.iter().map(|line| text::shorten(line, chars / shown)).collect();
        (!found.is_empty()).then(|| crate::page::some(&clipped, shown))
    }

    pub fn has_failed(&self) -> bool {
        self.says_failed || self.exit.is_some_and(|code| code != 0)
    }

    /// Whether most lines are like many others, as in a log and unlike in a text.
    pub fn is_repetitive(&self) -> bool {
        let common = self.scan.families.values().filter(|count| **count >= 20).sum::<u64>();
        common * 10 >= self.scan.families.values().sum::<u64>() * 7 && self.scan.lines >= 20
    }

    fn outcome(&self) -> String {
        let errors = match self.scan.errors {
            1 => "1 line looks like an error".to_owned(),
            n => format!("{n} lines look like errors"),
        };
        match (self.exit, self.says_failed, self.scan.errors) {
            (Some(code), ..) if code != 0 => format!("FAILED, with exit code {code}."),
            (Some(_), true, _) => {
                "FAILED, going by its output, though the exit code was 0.".to_owned()
            }
            (None, true, _) => "FAILED, going by its output.".to_owned(),
            (Some(_), _, 0) => "Exit code 0.".to_owned(),
            (Some(_), ..) => format!("Exit code 0, but {errors}."),
            (None, _, 0) => "The exit code is not known.".to_owned(),
            (None, ..) => format!("It may have failed: {errors}, and the exit code is not known."),
        }
    }

    /// The cheapest lines that fit.
    fn choose(&self, mut room: usize) -> BTreeSet<usize> {
        let mut order: Vec<usize> =
            (0..self.costs.len()).filter(|at| self.costs[*at] < rank::TOO_DEAR).collect();
        // Among equals, the nearer to either end the better.
        let inward = |at: usize| at.min(self.costs.len() - at);
        order.sort_by(|a, b| {
            self.costs[*a].total_cmp(&self.costs[*b]).then(inward(*a).cmp(&inward(*b)))
        });
        let (mut shown, gap) = (
            BTreeSet::new(),
            GAP_BYTES + 2 * self.scan.lines.max(1).ilog10().saturating_sub(3) as usize,
        );
        room = room.saturating_sub(gap);
        for at in order.into_iter().take(20_000) {
            let before = shown.range(..at).next_back().is_some_and(|other| self.adjoin(*other, at));
            let after = shown.range(at..).next().is_some_and(|other| self.adjoin(at, *other));
            let size = self.shown(at).len() + 1 + if before || after { 0 } else { gap };
            if let Some(left) = room.checked_sub(size) {
                room = left + if before && after { gap } else { 0 };
                shown.insert(at);
            } else if room < 40 {
                break;
            }
        }
        shown
    }

    /// Whether nothing but blank lines lies between the two.
    fn adjoin(&self, first: usize, second: usize) -> bool {
        let held = &self.scan.held;
        held[second].index - held[first].index == (second - first) as u64
            && held[first + 1..second].iter().all(rank::is_blank)
    }

    fn shown(&self, at: usize) -> String {
        // Padding costs tokens, and says nothing.
        let words = self.scan.held[at]
            .text
            .trim_end()
            .split("                ")
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        let alarm = ["rror", "ERROR", "FAIL", "ailed", "atal", "xception"]
            .iter()
            .filter_map(|sign| words.find(sign))
            .min();
        let from = alarm
            .filter(|at| *at > LINE_CHARS / 2 && words.len() > LINE_CHARS)
            .map_or(0, |at| at - 80);
        let lead = if from > 0 { "…" } else { "" };
        format!("{lead}{}", text::shorten(&words[words.floor_char_boundary(from)..], LINE_CHARS))
    }

    fn lines(&self, shown: &BTreeSet<usize>) -> String {
        let (held, mut text, mut last) = (&self.scan.held, String::new(), None::<usize>);
        for at in shown.iter().copied() {
            let (from, to) = (last.map_or(1, |last| held[last].number + 1), held[at].number - 1);
            match last {
                Some(last) if self.adjoin(last, at) => {}
                None if held[..at].iter().all(rank::is_blank) => {}
                _ if from < to => text += &format!("… lines {from}-{to}\n"),
                _ => text += "…\n",
            }
            text += &(self.shown(at) + "\n");
            last = Some(at);
        }
        text
    }

    /// A line for each failure, for when their own lines do not all fit.
    fn list(&self, room: usize) -> String {
        let total: usize = self.failures.iter().map(|failure| failure.line().len() + 3).sum();
        let mut list = format!("{SIGNATURE} Failures:\n");
        let mut left_out = 0;
        for (index, failure) in self.failures.iter().enumerate() {
            // Half the room tells failures in full, and the rest names as many more as it can.
            let is_short = total > room && list.len() > room / 2 && index > 0;
            let name = failure.name.as_ref().or(failure.location.as_ref()).filter(|_| is_short);
            let line = format!(
                "- {}\n",
                name.map_or_else(|| failure.line(), |name| text::excerpt(name, 150))
            );
            match list.len() + line.len() + 50 <= room {
                true => list += &line,
                false => left_out += 1,
            }
        }
        list.extend((left_out > 0).then(|| format!("- and {left_out} more\n")));
        if left_out == self.failures.len() {
            String::new()
        } else {
            list + SIGNATURE + " Output:\n"
        }
    }

    /// The commonest kinds of line that are left out, with one of each.
    fn folded(&self, shown: &BTreeSet<usize>, room: usize) -> String {
        let held = &self.scan.held;
        let mut left: HashMap<u64, u64> =
            self.scan.shapes.iter().map(|(shape, (count, _))| (*shape, *count)).collect();
        shown
            .iter()
            .for_each(|at| _ = left.entry(held[*at].keys.shape).and_modify(|count| *count -= 1));
        let mut kinds: Vec<(u64, usize)> = Vec::new();
        for at in (0..held.len()).filter(|at| !shown.contains(at) && !rank::is_blank(&held[*at])) {
            kinds.extend(
                left.remove(&held[at].keys.shape)
                    .filter(|count| *count >= 5)
                    .map(|count| (count, at)),
            );
        }
        kinds.sort_by_key(|(count, at)| {
            (held[*at].severity != Severity::Error, std::cmp::Reverse(*count))
        });
        let binary = (self.scan.binary_bytes > 0).then(|| {
            format!("{SIGNATURE} Folded: {} bytes of binary data\n", self.scan.binary_bytes)
        });
        let like = kinds.iter().take(3).map(|(count, at)| {
            format!(
                "{SIGNATURE} Folded: {count} like \"{}\"\n",
                text::excerpt(&self.scan.held[*at].text, 90)
            )
        });
        binary.into_iter().chain(like).fold(String::new(), |all, line| {
            if all.len() + line.len() <= room { all + &line } else { all }
        })
    }
}

fn is_told(failure: &Failure, text: &str) -> bool {
    let name =
        failure.name.as_deref().and_then(|name| name.rsplit([':', '>', '.', '/', '#']).next());
    let line = failure.location.as_deref().and_then(|place| place.rsplit(':').next());
    let words = failure
        .message
        .split_whitespace()
        .take(12)
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    name.into_iter().chain(line).chain(words).all(|part| text.contains(part.trim()))
}
