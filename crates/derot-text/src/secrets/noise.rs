//! Recognises a generated password with symbols in it.
//!
//! About one such password in 300 happens to start like a template, a call or a string, and would
//! pass for one. So this test overrules those, and looks at the whole word.

use std::ops::Range;

use super::literal::{self, QUOTES};
use super::named::Site;
use super::names::Strength;
use super::words::{randomness, words};
use super::{MASK, value};

/// The `disorder` from which a word is no code.
const ANYWHERE: i32 = 22;
/// The same for a word that is all of a setting's value, where little else could stand.
const IN_SETTING: i32 = 4;

/// The whole word at `start`, if it is a generated password of which `found` covers too little.
pub fn missed(site: &Site<'_>, start: usize, found: Option<&Range<usize>>) -> Option<Range<usize>> {
    let (text, name) = (site.text, &site.name);
    let word = literal::line_after(text, start).split(char::is_whitespace).next()?;
    let end = start + word.len();
    let is_named = name.strength >= Strength::Secret && (!name.is_doubtful || name.is_variable())
        || name.strength == Strength::Maybe && name.is_variable();
    // Minified code is as disorderly as a password, but has no space before a name.
    let is_dense = site.before.ends_with(['{', ',', ';', '(', '&', '|', '?', '!', '}', ')']);
    let disorder = (is_named && !is_dense).then(|| disorder(word))??;
    if found.is_some_and(|it| it.len() * 3 > word.len() * 2) {
        return None;
    }
    let line = literal::line_before(text, start);
    let is_first = site.starts_line() || line.trim_start_matches([' ', '-']) == "value: ";
    let is_setting = (site.ends_line(end) && is_first || name.is_flag())
        && word.contains(char::is_uppercase)
        && (word.contains(char::is_numeric) || flaws(word) >= 8);
    // Whether the word is only syntax from `at` on.
    let is_syntax = |at: usize| {
        let rest = text.get(at..end).unwrap_or_default();
        let is_escape = rest.starts_with("\\n") && (line.contains(QUOTES) || line.contains("\\n"));
        is_escape || !is_noise(rest) && (randomness(rest) + flaws(rest) < 8 || !is_setting)
    };
    let is_cut_well = found.is_some_and(|it| {
        (it.len() >= 8 || literal::open_quote(line).is_some() || line.contains("\\n"))
            && is_syntax(it.end)
    });
    // Where the name has quotes too, they can be relied on.
    let is_string = literal::string_at(text, start).is_some_and(|it| {
        site.after.starts_with(QUOTES)
            || it.end + 3 >= end
            || text[it.end..].starts_with(['.', ')', ',']) && is_syntax(it.end)
    });
    let needed = if is_setting { IN_SETTING } else { ANYWHERE };
    (disorder >= needed && !is_cut_well && !is_string && !value::is_pattern(word))
        .then_some(start..end)
}

/// Whether `word` has symbols, and is too disorderly to be code or a template.
pub fn is_noise(word: &str) -> bool {
    disorder(word).is_some_and(|bits| bits >= ANYWHERE)
}

fn disorder(word: &str) -> Option<i32> {
    let is_symbol = |b: u8| b.is_ascii_punctuation() && !b"_./".contains(&b);
    let may_be = (10..=64).contains(&word.len())
        && word.bytes().all(|b| b.is_ascii_graphic())
        && word.bytes().any(is_symbol)
        && word.contains(char::is_alphabetic)
        && !word.contains(MASK)
        && !is_template(word)
        && !is_call(word);
    may_be.then(|| randomness(word) + flaws(word))
}

/// `compile("…`, whose string may hold anything.
fn is_call(word: &str) -> bool {
    word.split_once(QUOTES).is_some_and(|(lead, _)| {
        let is_opened = lead.trim_end_matches(['r', 'b', 'f']).ends_with(['(', '[', '=']);
        is_opened
            && words(lead).any(|it| it.len() >= 3 && randomness(it) < 0)
            && randomness(lead) < 10
    })
}

/// Whether all of `word` is one substitution.
pub fn is_template(word: &str) -> bool {
    [("${", "}"), ("$(", ")"), ("{{", "}}")]
        .iter()
        .any(|(open, close)| word.starts_with(open) && word.ends_with(close))
}

/// Counts what code seldom has, in the bits of `randomness`: rare symbols, brackets and quotes
/// without a partner, and a number that runs into a name.
fn flaws(word: &str) -> i32 {
    let (mut open, mut bits) = (Vec::new(), 0);
    for byte in word.bytes() {
        match byte {
            b'(' => open.push(b')'),
            b'[' | b'{' | b'<' => open.push(byte + 2),
            b')' | b']' | b'}' | b'>' | b'"' | b'\'' | b'`' if open.last() == Some(&byte) => {
                open.pop();
            }
            b'"' | b'\'' | b'`' => open.push(byte),
            b')' | b']' | b'}' | b'>' | b'^' | b'~' => bits += 6,
            b'!' | b'#' | b'%' | b'&' | b'*' | b'?' | b'@' | b'\\' | b'|' | b';' | b'+' => {
                bits += 4
            }
            _ => {}
        }
    }
    let is_glued = |pair: &&[u8]| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic();
    bits + 6 * open.len() as i32 + 4 * word.as_bytes().windows(2).filter(is_glued).count() as i32
}
