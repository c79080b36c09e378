//! The file names and compound identifiers that a session has held, as a Bloom filter.
//!
//! It may take a name for known that is not, and never the other way round.

use serde::{Deserialize, Serialize};

use crate::hash;

const WORDS: usize = 1 << 13;
/// What each byte says of the name that it is in: 1 for any part, 2 for `_ . -`, 4 for a capital.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'0'..=b'9' => 1,
            b'_' | b'.' | b'-' => 3,
            b'A'..=b'Z' => 5,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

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
    pub fn stranger_in(&self, text: &str) -> Option<String> {
        let mut found = None;
        each_name(text.as_bytes(), |name| {
            let is_identifier = !name.contains(&b'.') && !name.contains(&b'-') && name.len() >= 6;
            if found.is_none() && is_identifier && !self.knows(hash::of(name)) {
                found = Some(String::from_utf8_lossy(name).into_owned());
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
    let mut at = 0;
    while at < text.len() {
        let (start, mut seen) = (at, 0);
        at += 1;
        if CLASSES[usize::from(text[start])] == 0 {
            continue;
        }
        while let Some(class @ 1..) = text.get(at).map(|byte| CLASSES[usize::from(*byte)]) {
            seen |= class;
            at += 1;
        }
        if seen > 1 {
            let run = &text[start..at];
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
