//! Lowers the cost of lines that show how an expected and an actual value differ: the changed lines
//! of a diff, and the place where two long values first differ.

use std::ops::Range;

use super::LINE_CHARS;
use super::rank::{EXPENSIVE, Ranking, Turns};
use super::scan::Line;

/// Without lines of the other sign, more lines than this are a list or a shell's trace.
const ONE_SIDED: f32 = 12.0;
/// This many changes of each sign in a diff are shown with the lines around them.
const WITH_CONTEXT: f32 = 8.0;
/// What may stand between two values that are printed on one line.
const BETWEEN: [&str; 12] = [
    " want", " got", " but ", " != ", " == ", " !== ", "xpected", "ctual", "eceived", "right:",
    " to ", " vs",
];

/// The `-`, `+`, `<` or `>` that marks a changed line.
pub fn sign(text: &str) -> Option<u8> {
    match unprefixed(text).trim_start().as_bytes() {
        [b'-', b'-' | b'>', ..] | [b'+', b'+', ..] => None,
        [sign @ (b'-' | b'+'), _, ..] | [sign @ (b'<' | b'>'), b' ' | b'\t', ..] => Some(*sign),
        _ => None,
    }
}

/// A changed line belongs to the last error before it. A diff with no error before it may itself
/// be why the command failed.
pub fn add_changes(lines: &[Line], has_failed: bool, ranking: &mut Ranking) {
    let unexplained = if has_failed { 4.0 } else { 8.0 };
    let mut starts = vec![(0, unexplained)];
    starts.extend(ranking.errors.iter().filter(|(at, _)| sign(&lines[*at].text).is_none()));
    for (index, (start, cost)) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(lines.len(), |next| next.0);
        let is_change = |at: &usize| starts_line(lines, *at) && !lines[*at].is_blank();
        let changes: Vec<(usize, u8)> = (*start..end)
            .filter(is_change)
            .filter_map(|at| Some((at, sign(&lines[at].text)?)))
            .collect();
        let present = b"-+<>".map(|wanted| changes.iter().any(|(_, sign)| *sign == wanted));
        let mut turns = Turns::default();
        for (at, sign) in changes {
            let is_arrow = matches!(sign, b'<' | b'>');
            let is_paired = present[if is_arrow { 2..4 } else { 0..2 }] == [true, true];
            let turn = turns.next(sign.into());
            if !is_paired && (is_arrow || index == 0 || turn >= ONE_SIDED) {
                continue;
            }
            let doubt = if is_paired { 0.0 } else { (ranking.standings[at].lines as f32).log2() };
            let cost = cost + 0.4 + (1.0 + turn).log2() * 1.1 + doubt * 0.7;
            ranking.offer(at, cost);
            if turn < WITH_CONTEXT && cost < EXPENSIVE - 3.0 && doubt < 3.0 {
                add_context(lines, at, cost, ranking);
            }
        }
    }
}

/// Two long values that are compared, on neighbouring lines or on one, may differ anywhere.
pub fn add_long_values(lines: &[Line], ranking: &mut Ranking) {
    let mut long: Vec<LongLine> = Vec::new();
    let mut start = 0;
    for pieces in lines.chunk_by(|a, b| a.number == b.number && a.index + 1 == b.index) {
        let range = start..start + pieces.len();
        start = range.end;
        if pieces.iter().map(|piece| piece.text.len()).sum::<usize>() > LINE_CHARS {
            let cost = ranking.costs[range.clone()].iter().copied().fold(f32::MAX, f32::min);
            long.push(LongLine { pieces: range, cost });
        }
    }
    for (index, line) in long.iter().enumerate() {
        let is_near = |next: &&LongLine| {
            lines[next.pieces.start].number - lines[line.pieces.start].number <= 3
        };
        let next = long.get(index + 1).filter(is_near);
        let cost = next.map_or(line.cost, |next| next.cost.min(line.cost)) + 0.5;
        // Only an error, or a line that stands near one, is as cheap as this.
        if cost >= EXPENSIVE / 2.0 + 1.0 {
            continue;
        }
        let text = line.text(lines);
        let within = BETWEEN.iter().find_map(|between| {
            let from = text.ceil_char_boundary(LINE_CHARS / 2);
            let middle = from + text[from..].find(between)?;
            let (left, right) = first_difference(&text[..middle], &text[middle..])?;
            Some([0, middle, left, middle + right])
        });
        if let Some(offsets) = within {
            offsets.into_iter().for_each(|offset| line.show(lines, offset, cost, ranking));
        } else if let Some(next) = next
            && let Some((left, right)) = first_difference(&text, &next.text(lines))
        {
            for (side, offset) in [(line, 0), (line, left), (next, 0), (next, right)] {
                side.show(lines, offset, cost, ranking);
            }
        }
    }
}

struct LongLine {
    pieces: Range<usize>,
    /// The cost of its cheapest piece.
    cost: f32,
}

impl LongLine {
    fn text(&self, lines: &[Line]) -> String {
        lines[self.pieces.clone()].iter().flat_map(|piece| [&piece.text, piece.ending()]).collect()
    }

    /// Offers the piece that holds this offset of the text, and a neighbour that is close to it.
    fn show(&self, lines: &[Line], offset: usize, cost: f32, ranking: &mut Ranking) {
        let mut start = 0;
        for at in self.pieces.clone() {
            let end = start + lines[at].text.len() + lines[at].ending().len();
            if (start..end).contains(&offset) {
                ranking.offer(at, cost);
                ranking.focus.insert(at, offset - start);
            } else if (start.saturating_sub(40)..end + 40).contains(&offset) {
                ranking.offer(at, cost + 1.0);
            }
            start = end;
        }
    }
}

/// The offset in each text of the first byte that differs. Their labels differ in length, so they
/// are lined up by a sample of the second text, taken from beyond its label.
fn first_difference(left: &str, right: &str) -> Option<(usize, usize)> {
    let (left, right) = (left.as_bytes(), right.as_bytes());
    let (in_left, in_right) = [60, 120].into_iter().find_map(|at| {
        let found = memchr::memmem::find(&left[..left.len().min(400)], right.get(at..at + 24)?)?;
        Some((found, at))
    })?;
    let same = left[in_left..].iter().zip(&right[in_right..]).take_while(|(a, b)| a == b).count();
    Some(((in_left + same).min(left.len() - 1), (in_right + same).min(right.len() - 1)))
}

/// The lines next to a change, and those that open the objects that it is in.
fn add_context(lines: &[Line], at: usize, cost: f32, ranking: &mut Ranking) {
    let is_joined =
        |other: &usize| lines[*other].index.abs_diff(lines[at].index) == other.abs_diff(at) as u64;
    for other in (at.saturating_sub(2)..lines.len().min(at + 3)).filter(is_joined) {
        if !lines[other].is_blank() {
            ranking.offer(other, cost + 2.5 + other.abs_diff(at) as f32 * 0.7);
        }
    }
    let (mut depth, mut parents) = (indent(&lines[at].text), 0.0);
    for other in (0..at).rev().take(300).take_while(is_joined) {
        let text = &lines[other].text;
        if parents == 3.0 || text.is_empty() {
            break;
        } else if indent(text) < depth && text.ends_with(['{', '[', '(', ':']) {
            (depth, parents) = (indent(text), parents + 1.0);
            // A bare bracket names nothing, but the first member after it is often an id.
            let is_bare = !unprefixed(text).contains(char::is_alphanumeric);
            let named = other + usize::from(is_bare);
            if !lines[named].is_blank() {
                ranking.offer(named, cost + 1.0 + parents);
            }
        }
    }
}

fn starts_line(lines: &[Line], at: usize) -> bool {
    at == 0 || lines[at - 1].number != lines[at].number || lines[at - 1].text.ends_with("\\n")
}

/// Without what stands before every line: a CI log's time, `api-1 | ` or `web:test: `, and then the
/// `E` of pytest or the `#` of TAP.
fn unprefixed(text: &str) -> &str {
    let (first, rest) = text.split_once(' ').unwrap_or_default();
    let is_time = first.ends_with('Z') && first.contains(':');
    let is_task = first.strip_suffix(':').is_some_and(|name| name.contains(':'));
    let after_bar =
        rest.trim_start().strip_prefix("| ").filter(|_| first.contains(char::is_alphabetic));
    let text = if is_time || is_task { rest } else { after_bar.unwrap_or(text) };
    text.strip_prefix("E ").or_else(|| text.strip_prefix("# ")).unwrap_or(text)
}

fn indent(text: &str) -> usize {
    unprefixed(text).chars().take_while(|c| c.is_whitespace() || "-+<>".contains(*c)).count()
}
