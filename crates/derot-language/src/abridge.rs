//! Shortens a long message to the sentences that someone who carries on the work needs.

use derot_text::words::{Words, sentences};
use derot_text::{markdown, text};

use super::replies::without_links;

const GAP: &str = " […] ";
/// A list is worth more with all of its items cut short than with some of them whole.
const MIN_ITEM_CHARS: usize = 90;
const MAX_SENTENCE_CHARS: usize = 320;
const NEXT: &str = "next|remaining|remains|still need*|still to|left to|todo|not yet|need to|\
    needs to|ill|i will|let me|going to|recommend*|the fix|follow up|blocked|outstanding|pending";
const FOUND: &str = "root cause|the problem|the issue|the bug|the cause|because|turns out|found|\
    fails|failing|failed|decided|instead";

/// What a piece is worth, from most to least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    /// The first sentence or the last.
    Edge,
    /// It names a next step.
    Next,
    /// The start of a list's item, or a table's row.
    Item,
    Finding,
    /// A heading, or a sentence that names code.
    Named,
    Prose,
    Code,
}

/// `message` on one line of at most `chars`. It keeps the order, and marks each gap. The message must
/// be masked already.
pub fn abridge(message: &str, chars: usize) -> String {
    let message = without_links(message).replace("**", "");
    let mut pieces = pieces(&message);
    let size = |text: &str| text.chars().count();
    if pieces.iter().map(|(_, text)| size(text) + 1).sum::<usize>() > chars + 1 {
        let items = pieces.iter().filter(|(worth, _)| *worth == Worth::Item).count();
        let item_chars = (chars * 3 / 4 / items.max(1)).clamp(MIN_ITEM_CHARS, MAX_SENTENCE_CHARS);
        let sentence_chars = MAX_SENTENCE_CHARS.max(chars / pieces.len()).min(chars);
        for (worth, piece) in &mut pieces {
            let most = if *worth == Worth::Item { item_chars } else { sentence_chars };
            *piece = text::shorten(piece, most);
        }
    }
    // Conclusions come late in a message, but a list is read from its top.
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_key(|at| match pieces[*at].0 {
        worth @ (Worth::Item | Worth::Code) => (worth, *at),
        worth => (worth, pieces.len() - at),
    });
    let mut kept = vec![true; pieces.len()];
    let whole = join(&pieces, &kept);
    if size(&whole) <= chars {
        return whole;
    }
    kept.fill(false);
    let mut room = chars;
    for at in order {
        // A piece beside one that is kept opens no new gap.
        let is_beside = kept.get(at + 1) == Some(&true) || (at > 0 && kept[at - 1]);
        let cost = size(&pieces[at].1) + if is_beside { 1 } else { size(GAP) };
        if let Some(left) = room.checked_sub(cost) {
            (room, kept[at]) = (left, true);
        }
    }
    text::shorten(&if kept.contains(&true) { join(&pieces, &kept) } else { whole }, chars)
}

/// A line without its bullet or number, if it has one.
pub fn list_item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if unnumbered.len() < line.len() { &[". ", ") "] } else { &["- ", "* "] };
    marks.iter().find_map(|mark| unnumbered.strip_prefix(mark))
}

fn pieces(message: &str) -> Vec<(Worth, String)> {
    let mut pieces = Vec::new();
    for (_, line, is_code) in markdown::lines(message) {
        let (is_nested, line) = (line.starts_with([' ', '\t']), line.trim());
        if line.starts_with("```") || !line.contains(char::is_alphanumeric) {
            continue;
        }
        let bare = line.trim_start_matches(['#', '>', ' ']);
        let item = list_item(bare);
        if is_code || line.starts_with('|') {
            pieces.push((if is_code { Worth::Code } else { Worth::Item }, text::one_line(line)));
            continue;
        }
        let mut lead = &bare[..bare.len() - item.map_or(bare.len(), str::len)];
        for sentence in sentences(item.unwrap_or(bare)) {
            let words = Words::new(sentence);
            let worth = match () {
                () if !lead.is_empty() && !is_nested => Worth::Item,
                // The number of an item, in a message that was put on one line before.
                () if !sentence.contains(char::is_alphabetic) => Worth::Code,
                () if words.starts("option") && sentence.contains(':') => Worth::Item,
                () if words.has(NEXT) => Worth::Next,
                () if words.has(FOUND) => Worth::Finding,
                () if line.starts_with('#') || sentence.contains(['`', '#', '/']) => Worth::Named,
                () => Worth::Prose,
            };
            let is_heading = line.starts_with('#') && sentence.ends_with(char::is_alphanumeric);
            let (lead, colon) = (std::mem::take(&mut lead), if is_heading { ":" } else { "" });
            pieces.push((worth, text::one_line(&[lead, sentence, colon].concat())));
        }
    }
    // What a heading such as "Next steps" leads to matters as much as the heading.
    for at in 1..pieces.len() {
        let (worth, before) = &pieces[at - 1];
        if *worth == Worth::Next && before.ends_with(':') && pieces[at].0 != Worth::Code {
            let end = (at + 1..pieces.len()).find(|later| pieces[*later].0 != Worth::Item);
            let end = end.unwrap_or(pieces.len()).min(at + 6);
            pieces[at..end].iter_mut().for_each(|(worth, _)| *worth = Worth::Next);
        }
    }
    let is_prose = |(worth, _): &&mut (Worth, String)| *worth != Worth::Code;
    let mut prose = pieces.iter_mut().filter(is_prose);
    let last = prose.next_back();
    // An opening such as "Perfect!" says nothing.
    let first = prose.find(|(_, piece)| piece.len() > 20).filter(|it| it.0 != Worth::Item);
    [first, last].into_iter().flatten().for_each(|it| it.0 = Worth::Edge);
    pieces
}

fn join(pieces: &[(Worth, String)], kept: &[bool]) -> String {
    let (mut joined, mut has_gap) = (String::new(), false);
    for ((_, piece), kept) in pieces.iter().zip(kept) {
        if *kept {
            joined.extend([if has_gap { GAP } else { " " }, piece]);
        }
        has_gap = !kept;
    }
    joined.extend(has_gap.then_some(GAP));
    joined.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_item_of_a_list_is_kept_in_short() {
        let item = |n| format!("{n}. **Fault {n}** {}\n", "in many words ".repeat(30));
        let short =
            abridge(&format!("Found:\n{}Fix them?", (1..=5).map(item).collect::<String>()), 700);
        assert!((1..=5).all(|n| short.contains(&format!("{n}. Fault {n}"))), "{short}");
        assert!(short.ends_with("Fix them?"), "{short}");
    }

    proptest! {
        #[test]
        fn it_fits_its_size(message in "([-#|`*1. \n:]|é|next|word){0,300}", chars in 1..200usize) {
            prop_assert!(abridge(&message, chars).chars().count() <= chars);
        }
    }
}
