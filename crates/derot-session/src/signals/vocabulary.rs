//! The file names and compound identifiers that have appeared in a session, as a Bloom filter.
//!
//! It can mistake an unknown name for a known one, but never the reverse.

use derot_text::hash;
use derot_text::text;
use serde::{Deserialize, Serialize};

const WORDS: usize = 1 << 13;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary(Vec<u64>);

impl Vocabulary {
    pub fn learn(&mut self, text: &str) {
        self.0.resize(WORDS, 0);
        each_name(text.as_bytes(), |name| {
            for bit in bits(hash::of(name)) {
                self.0[bit / 64] |= 1 << (bit % 64);
            }
        });
    }

    pub fn knows(&self, name: u64) -> bool {
        bits(name)
            .iter()
            .all(|bit| self.0.get(bit / 64).is_some_and(|it| it >> (bit % 64) & 1 == 1))
    }

    /// The first compound identifier in `text` that it does not know.
    pub fn first_unknown_in(&self, text: &str) -> Option<String> {
        let mut found = None;
        each_name(text.as_bytes(), |name| {
            let is_identifier = !name.contains(&b'.') && !name.contains(&b'-') && name.len() >= 6;
            if found.is_none() && is_identifier && !self.knows(hash::of(name)) {
                found = Some(text::decode(name).into_owned());
            }
        });
        found
    }
}

fn bits(name: u64) -> [usize; 2] {
    [name, name >> 32].map(|half| half as usize % (WORDS * 64))
}

/// `cart.total_price` gives itself and `total_price`; plain words give nothing.
fn each_name(text: &[u8], mut take: impl FnMut(&[u8])) {
    let is_compound =
        |part: &&[u8]| part.iter().skip(1).any(|byte| *byte == b'_' || byte.is_ascii_uppercase());
    let mut end = 0;
    for (index, block) in text.get(1..).unwrap_or_default().chunks(64).enumerate() {
        // Only the places where a mark follows a part are visited. This loop has no branch.
        let mut flags = [0; 64];
        for ((flag, byte), before) in flags.iter_mut().zip(block).zip(&text[index * 64..]) {
            *flag = u8::from(is_mark(*byte) & is_part(*before));
        }
        let pack =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut marks =
            flags.as_chunks().0.iter().rev().fold(0, |marks, eight| marks << 8 | pack(eight));
        while marks != 0 {
            let at = index * 64 + 1 + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            if at < end {
                continue;
            }
            let start = text[..at].iter().rposition(|byte| !is_part(*byte)).map_or(0, |it| it + 1);
            end =
                text[at..].iter().position(|byte| !is_part(*byte)).map_or(text.len(), |it| at + it);
            let run = &text[start..end];
            let run = run.strip_suffix(b".").unwrap_or(run);
            take(run);
            if run.iter().any(|byte| matches!(byte, b'.' | b'-')) {
                run.split(|byte| matches!(byte, b'.' | b'-'))
                    .filter(is_compound)
                    .for_each(&mut take);
            }
        }
    }
}

/// Whether this byte, anywhere but at a word's start, makes the word an identifier or a path.
fn is_mark(byte: u8) -> bool {
    (byte.wrapping_sub(b'A') < 26) | (byte == b'_') | (byte.wrapping_sub(b'-') < 2)
}

fn is_part(byte: u8) -> bool {
    is_mark(byte) | (byte.wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_blocks_do_not_show(text in "[a-c1 é_A/]{0,300}") {
            let mut found = Vec::new();
            each_name(text.as_bytes(), |name| found.push(text::decode(name).into_owned()));
            let names = text.split([' ', 'é', '/']).filter(|word| word.get(1..).is_some_and(|it| it.contains(['_', 'A'])));
            prop_assert_eq!(found, names.collect::<Vec<_>>());
        }
    }
}
