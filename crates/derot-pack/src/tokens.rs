//! Counts tokens as `o200k_base` and `cl100k_base` do, from the tables that `build.rs` lays out.
//!
//! Invariant: a count is never below either tokenizer's.

use std::sync::OnceLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// The larger of the two counts.
pub fn count(text: &str) -> usize {
    O200K.count(text).max(CL100K.count(text))
}

/// Merging takes quadratic time, so a longer piece counts as one token a byte, which is the most.
const LONGEST_PIECE: usize = 400;
const NONE: u32 = u32::MAX;

struct Vocabulary {
    /// Ranks, by open addressing.
    slots: &'static [u8],
    /// Where each rank's token starts in `bytes`.
    starts: &'static [u8],
    bytes: &'static [u8],
    /// The tokenizer's own, less the look-ahead that `piece` stands in for.
    pattern: &'static str,
    regex: OnceLock<Option<Regex>>,
}

macro_rules! vocabulary {
    ($name:literal, $($pattern:literal),+) => {
        Vocabulary {
            slots: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".slots")),
            starts: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".starts")),
            bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bytes")),
            pattern: concat!(r"\A(?:", $($pattern, "|",)+ r"\s+)"),
            regex: OnceLock::new(),
        }
    };
}

static O200K: Vocabulary = vocabulary!(
    "o200k",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+"
);
static CL100K: Vocabulary = vocabulary!(
    "cl100k",
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+",
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+$|\s*[\r\n]"
);

impl Vocabulary {
    fn count(&self, mut text: &str) -> usize {
        let mut count = 0;
        while let Some(piece) = self.piece(text) {
            count += self.merged(piece.as_bytes());
            text = &text[piece.len()..];
        }
        count + text.len()
    }

    fn piece<'a>(&self, text: &'a str) -> Option<&'a str> {
        let regex = self.regex.get_or_init(|| Regex::new(self.pattern).ok()).as_ref()?;
        let piece = regex.find(text)?.as_str();
        // The last of a run of spaces belongs to the word after it.
        let (last, end) = piece.char_indices().next_back()?;
        let is_spaces = !matches!(end, '\r' | '\n') && piece.chars().all(char::is_whitespace);
        Some(if is_spaces && last > 0 && piece.len() < text.len() { &piece[..last] } else { piece })
    }

    /// How many tokens are left once the pair of lowest rank has been joined, again and again.
    fn merged(&self, piece: &[u8]) -> usize {
        if piece.len() > LONGEST_PIECE {
            return piece.len();
        } else if self.rank(piece) != NONE {
            return 1;
        }
        let mut cuts: Vec<usize> = (0..=piece.len()).collect();
        let mut pairs: Vec<u32> = piece.windows(2).map(|pair| self.rank(pair)).collect();
        while let Some((at, _)) =
            pairs.iter().enumerate().filter(|it| *it.1 != NONE).min_by_key(|it| it.1)
        {
            cuts.remove(at + 1);
            pairs.remove(at);
            for pair in at.saturating_sub(1)..pairs.len().min(at + 1) {
                pairs[pair] = self.rank(&piece[cuts[pair]..cuts[pair + 2]]);
            }
        }
        cuts.len() - 1
    }

    fn rank(&self, token: &[u8]) -> u32 {
        let (slots, starts) = (self.slots.as_chunks().0, self.starts.as_chunks().0);
        let start = |rank: u32| u32::from_le_bytes(starts[rank as usize]) as usize;
        let mut slot = (xxh3_64(token) % slots.len() as u64) as usize;
        loop {
            let rank = u32::from_le_bytes(slots[slot]);
            if rank == NONE || self.bytes[start(rank)..start(rank + 1)] == *token {
                return rank;
            }
            slot = (slot + 1) % slots.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn theirs(text: &str) -> [usize; 2] {
        [tiktoken_rs::o200k_base_singleton(), tiktoken_rs::cl100k_base_singleton()]
            .map(|tokenizer| tokenizer.count_ordinary(text))
    }

    #[test]
    fn counts_source_as_the_tokenizers_do() {
        let text = include_str!("tokens.rs");
        assert_eq!([O200K.count(text), CL100K.count(text)], theirs(text));
    }

    #[test]
    fn counts_a_long_piece_high() {
        let text = "=".repeat(LONGEST_PIECE * 2);
        assert!(theirs(&text).iter().all(|theirs| count(&text) >= *theirs));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2_000))]
        #[test]
        fn counts_any_text_as_the_tokenizers_do(
            text in r"([a-zA-Z]{1,9}|[ \t\r\n\u{a0}\u{85}]{1,4}|[ -~]|'(s|LL|t)|[0-9]{1,5}|[é́Жж語🙂]|\PC|<\|endoftext\|>){0,40}"
        ) {
            prop_assert_eq!([O200K.count(&text), CL100K.count(&text)], theirs(&text));
        }
    }
}
