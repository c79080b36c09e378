//! Long output as its outcome, its failures, and counts of the rest.
//!
//! `scan` reads the output as it comes and `census` counts it. `rank` then gives a cost to each line
//! that was held, and `excerpt` spends the room on the cheapest.
//!
//! Invariants: memory is bounded whatever comes in; the text fits its limit and is masked; it never
//! says that a run passed, and leads with a failure if the exit code or the output shows one.

mod census;
mod columns;
mod diff;
mod excerpt;
mod explain;
mod field;
mod pieces;
mod rank;
mod scan;
mod severity;
mod shape;
#[cfg(test)]
mod tests;
pub mod worth;

use std::collections::hash_map::{Entry, HashMap};

use derot_session::ledger::context::BYTES_PER_TOKEN;
use derot_shell::checks::{self, Failure};
use derot_text::marks::{SHOWN, SIGNATURE};
use derot_text::text::{self, count};

use excerpt::Excerpt;
use rank::{Ranking, Turns};
use severity::Severity;
use shape::Parsed;

pub use scan::Scan;

/// A longer line is clipped, unless it matters and there is room.
const LINE_CHARS: usize = 320;

pub struct Summary {
    scan: Scan,
    /// The failures that a known runner's parser found, ordered so that their kinds alternate.
    failures: Vec<Failure>,
    says_failed: bool,
    /// A known runner has said how it went.
    pub has_verdict: bool,
    ranking: Ranking,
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
        // Whatever the tool, its verdict comes last: in two lines, or at the end of a long one.
        let (mut bytes, last_number) = (0, self.held.last().map(|line| line.number));
        let filled = self.held.iter().rev().filter(|line| !line.is_blank()).enumerate();
        let mut last = filled.map_while(|(nth, line)| {
            bytes += line.text.len();
            (nth < 2 || Some(line.number) == last_number && bytes <= 2 * LINE_CHARS).then_some(line)
        });
        seen.says_failed |= exit.is_none() && last.any(|line| line.severity == Severity::Error);
        let has_failed = seen.says_failed || exit.is_some_and(|code| code != 0);
        let ranking = Ranking::new(&self, &seen, has_failed);

        let (mut turns, mut parsed) = (Turns::default(), Parsed::default());
        let mut failures: Vec<Failure> = seen.failures;
        failures.sort_by_cached_key(|it| turns.next(parsed.read(&it.message).shape) as u32);
        Summary {
            scan: self,
            failures,
            says_failed: seen.says_failed,
            has_verdict: !seen.summary_lines.is_empty(),
            ranking,
            exit,
        }
    }
}

impl Summary {
    /// At most `room` bytes, provided that `room` is a few hundred or more. `rest` tells the reader
    /// how to get what is left out.
    pub fn text(&self, room: usize, rest: &str) -> String {
        let head = format!("{SIGNATURE} {}\n", self.outcome());
        let room = room.saturating_sub(head.len() + rest.len() + 100);
        let folded_room = (room / 10).min(400);
        let choose = |room| Excerpt::choose(&self.scan, &self.ranking, room);
        let (mut shown, mut list) = (choose(room - folded_room), String::new());
        let whole = shown.text();
        if !self.failures.iter().all(|failure| is_told(failure, &whole)) {
            list = self.list((room - folded_room) * 2 / 3);
            shown = choose((room - folded_room).saturating_sub(list.len()));
        }
        let is_error = |at: &&usize| self.scan.held[**at].severity == Severity::Error;
        let (errors, lines) = (shown.chosen.keys().filter(is_error).count(), shown.line_count());
        let hidden = match self.scan.errors - errors as u64 {
            0 => String::new(),
            n => format!("; {n} more look like errors"),
        };
        let parts = if shown.has_parts() { ", not all in full" } else { "" };
        let size = format!("{SHOWN}{lines} of {}{parts}{hidden}.", count(self.scan.lines, "line"));
        format!(
            "{head}{list}{}{}{SIGNATURE} {size} {rest}\n",
            shown.text(),
            self.folded(&shown, folded_room)
        )
    }

    /// The first failures on one line; `None` if the output shows none.
    pub fn first_failures(&self, chars: usize) -> Option<String> {
        let held = &self.scan.held;
        let mut found: Vec<String> = self.failures.iter().map(Failure::line).collect();
        if found.is_empty() {
            let mut errors: Vec<usize> =
                (0..held.len()).filter(|at| held[*at].severity == Severity::Error).collect();
            errors.sort_by(|a, b| self.ranking.costs[*a].total_cmp(&self.ranking.costs[*b]));
            found =
                errors.into_iter().take(3).map(|at| text::excerpt(&held[at].text, 200)).collect();
        }
        let shown = found.len().min(chars / 150).max(1);
        let clipped: Vec<String> =
            found.iter().map(|line| text::shorten(line, chars / shown)).collect();
        (!found.is_empty()).then(|| derot_text::page::some(&clipped, shown))
    }

    pub fn has_failed(&self) -> bool {
        self.says_failed || self.exit.is_some_and(|code| code != 0)
    }

    /// Whether most lines are like many others, as in a log and unlike in a text.
    pub fn is_repetitive(&self) -> bool {
        self.scan.census.is_repetitive() && self.scan.lines >= 20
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
    fn folded(&self, shown: &Excerpt<'_>, room: usize) -> String {
        let (held, standings) = (&self.scan.held, &self.ranking.standings);
        let mut left = HashMap::<u64, u64>::new();
        for (line, standing) in held.iter().zip(standings) {
            let shape = line.keys.shape;
            left.entry(shape).or_insert_with(|| self.scan.census.lines_of(shape));
            // The lines that a rare value sets apart are not like the rest of their shape.
            if let Entry::Vacant(kind) = left.entry(standing.kind) {
                kind.insert(standing.lines);
                left.entry(shape).and_modify(|rest| *rest = rest.saturating_sub(standing.lines));
            }
        }
        for at in shown.chosen.keys() {
            left.entry(standings[*at].kind).and_modify(|rest| *rest = rest.saturating_sub(1));
        }
        let hidden = (0..held.len()).filter(|at| !shown.chosen.contains_key(at));
        let mut kinds: Vec<(u64, usize)> = hidden
            .filter(|at| !held[*at].is_blank())
            .filter_map(|at| Some((left.remove(&standings[at].kind)?, at)))
            .filter(|(count, _)| *count >= 5)
            .collect();
        kinds.sort_by_key(|(count, at)| {
            (held[*at].severity != Severity::Error, std::cmp::Reverse(*count))
        });
        let binary = (self.scan.binary_bytes > 0).then(|| {
            let bytes = self.scan.binary_bytes;
            format!(
                "{SIGNATURE} Folded: {bytes} bytes of binary data, or of text that is not UTF-8\n"
            )
        });
        let like = kinds.iter().take(3).map(|(count, at)| {
            format!("{SIGNATURE} Folded: {count} like \"{}\"\n", text::excerpt(&held[*at].text, 90))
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
