//! Lowers the cost of the lines that explain an error: its heading, its location and its values,
//! and what was logged under the same test or id, however far away that is.

use std::collections::HashMap;

use derot_text::words::Words;

use super::rank::{EXPENSIVE, Ranking, Turns};
use super::scan::{Line, Scan};
use super::severity::Severity;
use super::shape::{self, Class, Parsed, Token};

/// Any line this near to an error may belong to it.
const AFTER: usize = 25;
const BEFORE: usize = 40;
/// Further on, only a place or a value does, as after a long diff or log.
const FAR: usize = 5_000;
/// The start of a JSON record is looked for this many lines back.
const RECORD: usize = 200;
/// A name on more lines than this is a file's or a module's, and does not single out one test.
const MOST_MENTIONS: usize = 30;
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
    assert*|caused by|message|reason|error|diff|differs|differing";

/// The lines on both sides of the one at `at`, which costs `cost`. For a line that is only suspect,
/// and no error, fewer of them are worth showing.
pub fn add_around(scan: &Scan, at: usize, cost: f32, is_error: bool, ranking: &mut Ranking) {
    let (lines, own) = (&scan.held[..], &scan.held[at]);
    let standing = &ranking.standings[at];
    let rarity = standing.oddity.filter(|_| !is_error).map_or(u64::MAX, |oddity| oddity.lines);
    let most_alike = standing.lines.min(rarity) * 6 + 6;
    if is_member(own) || at > 0 && lines[at - 1].number == own.number {
        add_records(lines, at, cost, ranking);
    }
    for is_before in [false, true] {
        let reach = match is_before {
            true => BEFORE.min(at),
            false => (if is_error { FAR } else { AFTER }).min(lines.len() - at - 1),
        };
        let (mut distance, mut line_distance, mut places, mut values) = (0.0, 0.0, 0.0, 0.0);
        for steps in 1..=reach {
            let other = if is_before { at - steps } else { at + steps };
            let line = &lines[other];
            // Stop at a gap, at a pass, or at a distant error, which looks ahead for itself.
            if line.index.abs_diff(own.index) != steps as u64
                || line.severity == Severity::Pass
                || steps > AFTER && !is_before && line.severity == Severity::Error
            {
                break;
            }
            // However many pieces a long line has, the line after it is one line further away.
            if !is_before && line.number != lines[other - 1].number {
                distance = line_distance;
            }
            let (text, is_next) = (line.text.trim(), steps == 1);
            let is_foreign = is_foreign(text);
            distance += match () {
                () if line.is_blank() => 0.5,
                () if is_foreign => 0.1,
                () => 1.0,
            };
            if line.number != lines[other.max(1) - 1].number {
                line_distance = distance;
            }
            let (alike, is_far) = (ranking.standings[other].lines, distance > AFTER as f32);
            // A record printed over several lines has its name on one that looks like every other's.
            let is_noise = alike > most_alike && !(is_member(own) && is_member(line) && steps < 8);
            if line.is_blank() || is_noise && is_far && !is_before && alike > 3 * scan.errors {
                continue;
            }
            // Each failure has its own values, so there may be as many of them as there are errors.
            let has_values =
                (!is_noise || is_error && alike <= 3 * scan.errors) && has_values(text);
            let step = match () {
                () if is_foreign => Some(9.0 + distance).filter(|step| cost + step < EXPENSIVE),
                () if is_before && (is_heading(text) || is_next && text.ends_with(':')) => {
                    Some(0.3 + distance * 0.04)
                }
                () if is_noise && !has_values && !(is_next && is_indented(line) && !is_before) => {
                    (is_next && is_error).then_some(8.0)
                }
                () if shape::has_place(text) && line.severity != Severity::Warning => {
                    places += 1.0;
                    Some(places * 0.7 - 0.5 + distance.min(20.0) * 0.08)
                }
                () if !is_before && (has_values || text.starts_with('>') && !is_far) => {
                    values += 1.0;
                    Some(0.3 + distance.min(8.0 + values) * 0.2)
                }
                () if is_before && has_values => Some(1.0 + distance * 0.5),
                () if is_before => Some(1.5 + distance * 1.6),
                () => (!is_far).then_some(0.4 + distance * 0.8),
            };
            let is_wanted =
                |step: &f32| cost + step < EXPENSIVE || is_error && !is_far && !is_before;
            if let Some(step) = step.filter(is_wanted) {
                ranking.offer(other, cost + step);
            }
            if is_heading(text) && (is_before || !is_next) {
                break;
            }
        }
    }
}

/// The starts of the JSON objects that hold the line at `at`, since a record's name comes first.
fn add_records(lines: &[Line], at: usize, cost: f32, ranking: &mut Ranking) {
    let is_joined = |other: &usize| lines[at].index - lines[*other].index == (at - other) as u64;
    let (mut closed, mut opened) = (0u32, 0.0);
    for other in (0..at).rev().take(RECORD).take_while(is_joined) {
        for byte in lines[other].text.bytes().rev() {
            match byte {
                b'}' => closed += 1,
                b'{' if closed > 0 => closed -= 1,
                b'{' => {
                    opened += 1.0;
                    ranking.offer(other + usize::from(lines[other].is_blank()), cost + opened);
                }
                _ => {}
            }
        }
        if opened >= 2.0 {
            break;
        }
    }
}

/// `go test -v` prints a test's messages under `=== RUN name` while it runs, and its verdict only
/// when all of its siblings are done. A message that fails the test looks like any other.
pub fn add_go_test_logs(lines: &[Line], ranking: &mut Ranking) {
    let verdict = |(at, cost): &(usize, f32)| {
        let name = lines[*at].text.trim_start().strip_prefix("--- FAIL: ")?.split(' ').next()?;
        Some((name, *cost))
    };
    let failed: HashMap<&str, f32> = ranking.errors.iter().filter_map(verdict).collect();
    for (at, heading) in lines.iter().enumerate().filter(|(_, it)| it.text.starts_with("=== ")) {
        let Some(cost) = heading.text.rsplit(' ').next().and_then(|name| failed.get(name)) else {
            continue;
        };
        let is_own = |other: &usize| {
            let text = lines[*other].text.trim_start();
            lines[*other].index - heading.index == (other - at) as u64
                && !["=== ", "--- PASS", "--- FAIL", "--- SKIP"]
                    .iter()
                    .any(|it| text.starts_with(it))
        };
        let log: Vec<usize> = (at + 1..lines.len()).take_while(is_own).collect();
        if !log.is_empty() {
            ranking.offer(at, cost + 1.5);
        }
        // A test usually checks last, so the later of two such lines is the likelier one.
        let mut turns = Turns::default();
        for (other, n) in log.into_iter().rev().filter(|it| !lines[*it].is_blank()).zip(1u32..) {
            let (standing, line) = (&ranking.standings[other], &lines[other]);
            let is_telling = standing.lines <= 2 * failed.len() as u64 || has_values(&line.text);
            let step = if is_telling { 0.5 } else { 3.5 } + (n as f32).log2() * 0.3;
            let turn = turns.next(standing.kind);
            if turn < 20.0 {
                ranking.offer(other, cost + step + turn);
            }
        }
    }
}

/// The few lines that have a name or an id in common with an error, such as its test's or its
/// request's.
pub fn add_mentions(lines: &[Line], ranking: &mut Ranking) {
    let is_name = |token: &&Token| token.class == Class::Name && token.length >= 6;
    let (mut names, mut parsed) = (HashMap::<u64, (f32, Vec<usize>)>::new(), Parsed::default());
    for (at, cost) in ranking.errors.iter().filter(|(_, cost)| *cost < EXPENSIVE / 2.0) {
        parsed.read(&lines[*at].text);
        for token in parsed.tokens.iter().filter(is_name) {
            names.entry(token.value).or_insert((*cost, Vec::new()));
        }
    }
    if names.is_empty() {
        return;
    }
    for (at, line) in lines.iter().enumerate() {
        parsed.read(&line.text);
        for token in parsed.tokens.iter().filter(is_name) {
            if let Some((_, mentions)) = names.get_mut(&token.value) {
                mentions.extend((mentions.len() <= MOST_MENTIONS).then_some(at));
            }
        }
    }
    for (cost, mentions) in names.values().filter(|(_, it)| it.len() <= MOST_MENTIONS) {
        let cost = cost + 2.0 + (mentions.len() as f32).log2() * 0.5;
        for at in mentions {
            let Line { text, severity, .. } = &lines[*at];
            if *severity != Severity::Pass && !is_foreign(text) {
                ranking.offer(*at, cost + if has_values(text) { 0.0 } else { 3.0 });
            }
        }
    }
}

/// Whether it names a file of a library or a runtime, as most frames of a stack trace do.
pub fn is_foreign(text: &str) -> bool {
    FOREIGN.iter().any(|part| text.contains(part))
}

fn has_values(text: &str) -> bool {
    Words::new(text).has(VALUES)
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

fn is_member(line: &Line) -> bool {
    line.text.trim_start().starts_with('"')
}

fn is_indented(line: &Line) -> bool {
    line.text.starts_with([' ', '\t'])
}
