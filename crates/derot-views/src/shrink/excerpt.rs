//! Chooses the cheapest lines that fit the room, and prints them with the gaps marked.

use std::collections::{BTreeMap, BTreeSet};

use derot_text::text;

use super::LINE_CHARS;
use super::rank::{EXPENSIVE, NEVER, Ranking};
use super::scan::{Line, Scan};

/// `… lines 1200-1300`
const GAP_BYTES: usize = 20;
/// What it costs, beyond the line's own cost, to show a long line whole.
const WHOLE: f32 = 4.0;

/// More spaces than this at the start of a line are padding too.
const DEEPEST: usize = 40;

pub struct Excerpt<'a> {
    lines: &'a [Line],
    /// The text of each chosen line, by its place in `lines`.
    pub chosen: BTreeMap<usize, String>,
}

impl<'a> Excerpt<'a> {
    pub fn choose(scan: &'a Scan, ranking: &Ranking, room: usize) -> Self {
        let (lines, costs) = (&scan.held[..], &ranking.costs);
        let gap = GAP_BYTES + 2 * scan.lines.max(1).ilog10().saturating_sub(3) as usize;
        let mut room = room.saturating_sub(gap);
        // Without its colours and progress bars, all of the output may fit.
        let all_fits = lines.iter().map(|line| line.text.len() + 1).sum::<usize>() <= room;
        let mut offers: Vec<(f32, usize, bool)> = Vec::new();
        for (at, cost) in costs.iter().enumerate() {
            if all_fits && !lines[at].is_blank() {
                offers.push((0.0, at, true));
            } else if *cost < NEVER {
                let is_long = lines[at].text.len() > LINE_CHARS && *cost < EXPENSIVE / 2.0 + 1.0;
                offers.push((*cost, at, false));
                offers.extend(is_long.then_some((cost + WHOLE, at, true)));
            }
        }
        // Among lines of equal cost, prefer those nearer the start or the end.
        let inward = |at: usize| at.min(lines.len() - at);
        offers.sort_by(|a, b| a.0.total_cmp(&b.0).then(inward(a.1).cmp(&inward(b.1))));

        let mut excerpt = Self { lines, chosen: BTreeMap::new() };
        for (_, at, is_whole) in offers.into_iter().take(20_000) {
            let text = match is_whole {
                true => unpadded(&lines[at].text),
                false => clipped(&lines[at].text, ranking.focus.get(&at).copied()),
            };
            let (size, freed) = match excerpt.chosen.get(&at) {
                Some(shorter) => (text.len(), shorter.len()),
                None => match excerpt.neighbours(at) {
                    0 => (text.len() + 1 + gap, 0),
                    1 => (text.len() + 1, 0),
                    _ => (text.len() + 1, gap),
                },
            };
            if let Some(left) = (room + freed).checked_sub(size) {
                room = left;
                excerpt.chosen.insert(at, text);
            } else if room < 40 {
                break;
            }
        }
        excerpt
    }

    pub fn text(&self) -> String {
        let (lines, mut text, mut last) = (self.lines, String::new(), None::<usize>);
        for (at, shown) in &self.chosen {
            let (from, to) = (last.map_or(1, |last| lines[last].number + 1), lines[*at].number - 1);
            match last {
                // The pieces of a long line are put together again.
                Some(last) if lines[last].index + 1 == lines[*at].index => {
                    text.pop();
                    text += lines[last].ending();
                }
                Some(last) if self.adjoin(last, *at) => {}
                None if lines[..*at].iter().all(Line::is_blank) => {}
                _ if from < to => text += &format!("… lines {from}-{to}\n"),
                _ => text += "…\n",
            }
            text.extend([shown, "\n"]);
            last = Some(*at);
        }
        text
    }

    /// How many lines of the output are shown, in whole or in part.
    pub fn line_count(&self) -> usize {
        self.chosen.keys().map(|at| self.lines[*at].number).collect::<BTreeSet<_>>().len()
    }

    /// Whether some line is shown only in part.
    pub fn has_parts(&self) -> bool {
        let is_hidden_piece = |at: usize, other: usize| {
            self.lines.get(other).is_some_and(|it| it.number == self.lines[at].number)
                && !self.chosen.contains_key(&other)
        };
        self.chosen.iter().any(|(at, text)| {
            *text != unpadded(&self.lines[*at].text)
                || is_hidden_piece(*at, at + 1)
                || is_hidden_piece(*at, at.saturating_sub(1))
        })
    }

    /// On how many of its two sides a line would join one that is already chosen.
    fn neighbours(&self, at: usize) -> usize {
        let before = self.chosen.range(..at).next_back().filter(|it| self.adjoin(*it.0, at));
        let after = self.chosen.range(at..).next().filter(|it| self.adjoin(at, *it.0));
        usize::from(before.is_some()) + usize::from(after.is_some())
    }

    /// Whether nothing but blank lines lies between the two.
    fn adjoin(&self, first: usize, second: usize) -> bool {
        self.lines[second].index - self.lines[first].index == (second - first) as u64
            && self.lines[first + 1..second].iter().all(Line::is_blank)
    }
}

/// A long line as its start, and the part around `focus` or else around its first word of alarm.
fn clipped(line: &str, focus: Option<usize>) -> String {
    let words = unpadded(line);
    if words.len() <= LINE_CHARS {
        return words;
    }
    let alarms = ["rror", "ERROR", "FAIL", "ailed", "atal", "xception"];
    let focus = match focus {
        Some(at) => Some(unpadded(text::head(line, at)).len()),
        None => alarms.iter().filter_map(|sign| words.find(sign)).min(),
    };
    match focus.filter(|at| *at > LINE_CHARS / 2) {
        Some(at) => {
            let part = &words[words.floor_char_boundary(at - 80)..];
            format!("{}…{}", text::head(&words, 70), text::shorten(part, LINE_CHARS - 70))
        }
        None => text::shorten(&words, LINE_CHARS),
    }
}

/// Padding costs tokens, and says nothing. Indentation stays, since it shows what is nested in what.
fn unpadded(line: &str) -> String {
    let line = line.trim_end();
    let indent = line.len() - line.trim_start_matches([' ', 'E', '-', '+']).len();
    let (indent, rest) = line.split_at(if indent <= DEEPEST { indent } else { 0 });
    let parts = rest.split("                ").filter(|part| !part.is_empty());
    indent.to_owned() + &parts.collect::<Vec<_>>().join(" ")
}
