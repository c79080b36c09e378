//! Turns a text into a sparse vector of hashed n-grams. Changing anything here needs new weights.

use derot_text::{hash, text};

use crate::tokens;

/// How many weights a model has for n-grams. Many n-grams share each, so no text can be read back.
pub const BUCKETS: usize = 1 << 18;

/// No more of a text is read.
const MAX_BYTES: usize = 6_000;
/// Of a long text, only this many tokens at its start and at its end are used.
const ENDS: (usize, usize) = (80, 20);
/// People state their reaction first, so a token's weight halves over this many tokens.
const FADE: f32 = 20.0;
/// The words that a text opens with count once more, as its opening.
const OPENING: usize = 5;
/// The length of the vector's part for characters, where that for words has length 1.
const CHARACTERS: f32 = 0.7;

/// Buckets with their values. A bucket may appear twice, once for words and once for characters.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ngrams(pub Vec<(u32, f32)>);

impl Ngrams {
    pub fn of(text: &str) -> Self {
        let mut tokens = Vec::from_iter(tokens(text::head(text, MAX_BYTES)));
        if tokens.len() > ENDS.0 + ENDS.1 {
            tokens.drain(ENDS.0..tokens.len() - ENDS.1);
        }
        let hashes = Vec::from_iter([0].into_iter().chain(tokens.iter().map(hash::of)).chain([1]));
        let (mut words, mut characters) = (Vec::new(), Vec::new());
        for (at, &first) in hashes.iter().enumerate() {
            let value = FADE / (FADE + at as f32);
            let mut add = |kind: u64, parts: &[u64]| {
                let all = parts.iter().fold(kind, |all, part| hash::chain(all, part.to_le_bytes()));
                words.push((bucket(all), value));
            };
            if let Some(&second) = hashes.get(at + 1) {
                add(2, &[first, second]);
                if let Some(&third) = hashes.get(at + 2) {
                    add(3, &[first, second, third]);
                    // With a gap, so that "it _ works" is found whatever stands in between.
                    add(4, &[first, third]);
                }
            }
            if let Some(token) = at.checked_sub(1).and_then(|at| tokens.get(at)) {
                add(1, &[first]);
                if at <= OPENING {
                    add(5, &[first]);
                }
                add_parts(token, |part| characters.push((bucket(hash::chain(6, part)), value)));
            }
        }
        Self([normalised(words, 1.0), normalised(characters, CHARACTERS)].concat())
    }
}

/// Each run of three to five characters, which lets a model see past endings and typing errors.
fn add_parts(word: &str, mut add: impl FnMut(&str)) {
    let word = format!("<{}>", text::head(word, 40));
    let starts = Vec::from_iter(word.char_indices().map(|(at, _)| at).chain([word.len()]));
    for size in (3..=5).filter(|_| starts.len() > 4) {
        starts.windows(size + 1).for_each(|run| add(&word[run[0]..run[size]]));
    }
}

fn bucket(hash: u64) -> u32 {
    (hash % BUCKETS as u64) as u32
}

/// Keeps each bucket's first value, and scales the vector to just under `length`. Very short texts
/// stay well under it, so that a single word cannot decide everything.
fn normalised(mut values: Vec<(u32, f32)>, length: f32) -> Vec<(u32, f32)> {
    values.sort_by_key(|(bucket, _)| *bucket);
    values.dedup_by_key(|(bucket, _)| *bucket);
    let squares: f32 = values.iter().map(|(_, value)| value * value).sum();
    let scale = length / (squares + 5.0).sqrt();
    values.iter_mut().for_each(|(_, value)| *value *= scale);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(a: &str, b: &str) -> usize {
        let b = Ngrams::of(b).0;
        Ngrams::of(a).0.iter().filter(|(it, _)| b.iter().any(|(other, _)| it == other)).count()
    }

    #[test]
    fn a_typing_error_keeps_much_of_a_word() {
        assert!(shared("misunderstood", "missunderstood") > 20);
        // Any two texts of one word share the n-gram of a start and an end with one word between.
        assert_eq!(shared("misunderstood", "deploy"), 1);
    }

    #[test]
    fn a_long_text_is_bounded_and_weighs_no_more_than_a_short_one() {
        let text: String =
            ('a'..='z').cycle().take(9_000).map(|c| format!("{c}rror{c} ")).collect();
        let long = Ngrams::of(&text).0;
        assert!(long.len() < 2_000);
        assert!(long.iter().map(|(_, value)| value * value).sum::<f32>() < 1.5);
    }
}
