//! Finds the literal hints in a text, in any letter case. The tables are built by the compiler,
//! since building a searcher would take a hook longer than all the rest of its work.

use super::named;
use super::rules::RULES;

#[derive(Clone, Copy)]
pub struct Hint {
    pub text: &'static str,
    /// `None` for a word of `named`.
    pub rule: Option<usize>,
    /// Its first two bytes, folded.
    opening: u16,
}

const COUNT: usize = {
    let (mut count, mut rule) = (named::HINTS.len(), 0);
    while rule < RULES.len() {
        (count, rule) = (count + RULES[rule].hints.len(), rule + 1);
    }
    count
};

static HINTS: [Hint; COUNT] = all();

/// For each opening, a bit for each third byte that goes on to a hint.
static THIRDS: [u32; 1024] = {
    let (hints, mut thirds, mut index) = (all(), [0; 1024], 0);
    while index < COUNT {
        let Hint { text, opening, .. } = hints[index];
        thirds[opening as usize] |= if text.len() > 2 { 1 << fold(text.as_bytes()[2]) } else { !0 };
        index += 1;
    }
    thirds
};

/// Where each starts, from left to right.
pub fn find(text: &str) -> impl Iterator<Item = (usize, Hint)> {
    let bytes = text.as_bytes();
    let may_start = |three: &[u8]| THIRDS[opening(three) as usize] >> fold(three[2]) & 1 == 1;
    let starts = bytes.windows(3).enumerate().filter(move |(_, three)| may_start(three));
    starts.flat_map(move |(at, three)| {
        let (wanted, rest) = (opening(three), &bytes[at..]);
        let is_here = move |hint: &&Hint| {
            hint.opening == wanted
                && rest
                    .get(..hint.text.len())
                    .is_some_and(|r| r.eq_ignore_ascii_case(hint.text.as_bytes()))
        };
        HINTS.iter().filter(is_here).map(move |hint| (at, *hint))
    })
}

const fn all() -> [Hint; COUNT] {
    let mut all = [Hint { text: "", rule: None, opening: 0 }; COUNT];
    let (mut next, mut rule) = (0, 0);
    while rule <= RULES.len() {
        let (texts, of) =
            if rule < RULES.len() { (RULES[rule].hints, Some(rule)) } else { (named::HINTS, None) };
        let mut index = 0;
        while index < texts.len() {
            all[next] =
                Hint { text: texts[index], rule: of, opening: opening(texts[index].as_bytes()) };
            (next, index) = (next + 1, index + 1);
        }
        rule += 1;
    }
    all
}

const fn opening(bytes: &[u8]) -> u16 {
    (fold(bytes[0]) as u16) << 5 | fold(bytes[1]) as u16
}

/// The same for a letter in either case.
const fn fold(byte: u8) -> u8 {
    byte % 32
}
