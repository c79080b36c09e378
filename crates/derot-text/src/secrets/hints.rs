//! Finds the literal hints in a text, in any letter case. The tables are built by the compiler,
//! since building a searcher would take a hook longer than all the rest of its work.

use super::commands::COMMANDS;
use super::rules::RULES;
use super::{names, positional};

#[derive(Clone, Copy)]
pub struct Hint {
    pub text: &'static str,
    pub of: Of,
    /// Its first two bytes, folded.
    opening: u16,
}

/// What a hint is a hint of, with its index in `RULES` or `COMMANDS`.
#[derive(Clone, Copy)]
pub enum Of {
    Rule(usize),
    Command(usize),
    Name,
    Call,
}

const GROUPS: usize = RULES.len() + COMMANDS.len() + 2;

const fn group(index: usize) -> (&'static [&'static str], Of) {
    match index.checked_sub(RULES.len()) {
        None => (RULES[index].hints, Of::Rule(index)),
        Some(index) if index < COMMANDS.len() => (COMMANDS[index].hints, Of::Command(index)),
        Some(index) if index == COMMANDS.len() => (names::HINTS, Of::Name),
        Some(_) => (positional::HINTS, Of::Call),
    }
}

const COUNT: usize = {
    let (mut count, mut index) = (0, 0);
    while index < GROUPS {
        (count, index) = (count + group(index).0.len(), index + 1);
    }
    count
};

/// In the order of their openings.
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
    let (bytes, mut from) = (text.as_bytes(), 0);
    let starts = std::iter::from_fn(move || {
        let at = from + next_start(bytes.get(from..)?)?;
        from = at + 1;
        Some((at, &bytes[at..at + 3]))
    });
    starts.flat_map(move |(at, three)| {
        let (wanted, rest) = (opening(three), &bytes[at..]);
        let is_here = move |hint: &&Hint| {
            rest.get(..hint.text.len())
                .is_some_and(|it| it.eq_ignore_ascii_case(hint.text.as_bytes()))
        };
        let alike = HINTS[HINTS.partition_point(|hint| hint.opening < wanted)..].iter();
        alike
            .take_while(move |hint| hint.opening == wanted)
            .filter(is_here)
            .map(move |hint| (at, *hint))
    })
}

/// The first place at which three bytes may begin a hint. This loop sees every byte that is masked.
fn next_start(bytes: &[u8]) -> Option<usize> {
    let (first, rest) = bytes.split_first_chunk::<2>()?;
    let mut pair = usize::from(opening(first));
    rest.iter().position(|byte| {
        let (thirds, third) = (THIRDS[pair % 1024], fold(*byte));
        pair = pair << 5 | usize::from(third);
        thirds >> third & 1 == 1
    })
}

const fn all() -> [Hint; COUNT] {
    let mut all = [Hint { text: "", of: Of::Name, opening: 0 }; COUNT];
    let (mut count, mut next_group) = (0, 0);
    while next_group < GROUPS {
        let ((texts, of), mut index) = (group(next_group), 0);
        while index < texts.len() {
            let hint = Hint { text: texts[index], of, opening: opening(texts[index].as_bytes()) };
            let mut at = count;
            while at > 0 && all[at - 1].opening > hint.opening {
                (all[at], at) = (all[at - 1], at - 1);
            }
            (all[at], count, index) = (hint, count + 1, index + 1);
        }
        next_group += 1;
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
