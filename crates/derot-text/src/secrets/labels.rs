//! Recognises a table of texts for people, such as a file of translations, where the entry named
//! `password` is the word for one.

use std::ops::Range;

use super::literal::QUOTES;
use super::words::randomness;
use crate::slice::{head, tail};

/// How many bytes on each side of a value show what kind of table it is in.
const AROUND: usize = 300;

/// Whether `value` reads as words, and so do most of the values around it.
pub fn is_label(text: &str, value: Range<usize>) -> bool {
    let own = &text[value.clone()];
    let is_wordy = |word: &str| {
        let letters = word.trim_end_matches(['?', '!', '.', ',', ':']);
        !word.is_ascii() && !word.contains(|c: char| c.is_ascii_digit())
            || word.starts_with("\\u")
            || letters.split(['-', '\'']).all(|it| {
                it.bytes().all(|b| b.is_ascii_alphabetic())
                    && (it.len() < 8
                        || randomness(it) < 12
                        || !it[1..].contains(char::is_uppercase))
            })
    };
    let is_foreign = own.chars().filter(|c| !c.is_ascii()).count() * 2 > own.chars().count();
    if !starts_as_text(own) || !is_foreign && !own.split(' ').all(is_wordy) {
        return false;
    }
    let around = [tail(&text[..value.start], AROUND), head(&text[value.end..], AROUND)];
    let (texts, others): (Vec<_>, Vec<_>) =
        around.into_iter().flat_map(values).partition(|it| starts_as_text(it));
    texts.len() >= 3 && texts.len() >= others.len() * 2
}

/// The text from the start of each value on. A name in quotes or at the start of its line has one.
fn values(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices([':', '=']).filter_map(|(at, _)| {
        let name = text[..at].rsplit('\n').next()?.trim();
        let is_name = name.ends_with(QUOTES) || !name.contains([' ', ':', '=']);
        let value = text[at + 1..].trim_start_matches(['>', ' ']).trim_start_matches(QUOTES);
        (is_name && !value.is_empty() && !value.starts_with(['{', '[', '\n', '\r']))
            .then_some(value)
    })
}

fn starts_as_text(value: &str) -> bool {
    value.starts_with(|c: char| c.is_uppercase() || !c.is_ascii()) || value.starts_with("\\u")
}
