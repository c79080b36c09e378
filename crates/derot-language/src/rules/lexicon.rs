//! Finds every known phrase of a sentence in one pass, through a hash table that the compiler builds.
//!
//! Every hook is a new process, and building an Aho-Corasick automaton for these phrases takes 5.5
//! million instructions, fifteen times the start of one.

use super::cues::PHRASES;

/// A bit for each kind of phrase.
pub type Cues = u64;

pub struct Word<'a> {
    pub text: &'a str,
    /// Of the phrases that start here.
    pub cues: Cues,
    /// The number of words in the longest of them.
    pub span: usize,
    /// Whether punctuation separates it from the word before.
    pub after_pause: bool,
    hash: u64,
}

/// Words in backticks or double quotes are mentioned, not used: they stand as one unknown word.
pub fn read<'a>(sentence: &'a str, words: &mut Vec<Word<'a>>) {
    words.clear();
    let (mut rest, mut after_pause) = (sentence, true);
    while let Some(first) = rest.chars().next() {
        let quoted = |close: char| {
            let open = first.len_utf8();
            Some(open + rest[open..].find(close)? + close.len_utf8())
        };
        let length = match first {
            '`' | '"' => quoted(first),
            '“' => quoted('”'),
            _ if first.is_alphanumeric() => Some(word_length(rest)),
            _ => None,
        };
        let (text, after) = rest.split_at(length.unwrap_or(first.len_utf8()));
        if length.is_some() {
            let hash = hash(text.as_bytes());
            words.push(Word { text, cues: 0, span: 1, after_pause, hash });
            after_pause = false;
        } else {
            after_pause |= matches!(first, ',' | ';' | ':' | '(' | '—' | '–' | '-' | '.' | '!');
        }
        rest = after;
    }
    for start in 0..words.len() {
        let mut phrase = 0;
        for end in start..words.len() {
            phrase = extend(phrase, words[end].hash);
            let (key, cues) = TABLE[slot(&TABLE, phrase)];
            if key == 0 || (end > start && words[end].after_pause) {
                break;
            }
            if cues != 0 {
                words[start].cues |= cues;
                words[start].span = end - start + 1;
            }
        }
    }
}

/// `don't`, `src/main.rs` and `read-only` are each one word.
fn word_length(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| {
        let joins = matches!(c, '\'' | '’' | '_' | '/' | '.' | '-')
            && text[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        !c.is_alphanumeric() && !joins
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

const SLOTS: usize = 4096;

/// A hash table of all phrases. Each prefix of a phrase is in it too, with no cues, so that a
/// search knows when to go on.
static TABLE: [(u64, Cues); SLOTS] = {
    let mut table = [(0, 0); SLOTS];
    let mut kind = 0;
    while kind < PHRASES.len() {
        let (cue, list) = (PHRASES[kind].0, PHRASES[kind].1.as_bytes());
        let (mut at, mut start, mut phrase) = (0, 0, 0);
        while at <= list.len() {
            let ends = at == list.len() || list[at] == b'|';
            if ends || list[at] == b' ' {
                phrase = extend(phrase, hash(list.split_at(at).0.split_at(start).1));
                let slot = slot(&table, phrase);
                table[slot] = (phrase, table[slot].1 | if ends { cue } else { 0 });
                (start, phrase) = (at + 1, if ends { 0 } else { phrase });
            }
            at += 1;
        }
        kind += 1;
    }
    table
};

/// Where the key is, or the empty slot where it would be.
const fn slot(table: &[(u64, Cues); SLOTS], key: u64) -> usize {
    let mut slot = (key >> 40) as usize % SLOTS;
    while table[slot].0 != 0 && table[slot].0 != key {
        slot = (slot + 1) % SLOTS;
    }
    slot
}

/// FNV-1a, blind to ASCII case and to apostrophes.
const fn hash(mut word: &[u8]) -> u64 {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    loop {
        word = match word {
            [] => return hash,
            [b'\'', rest @ ..] | [0xe2, 0x80, 0x99, rest @ ..] => rest,
            [byte, rest @ ..] => {
                hash = (hash ^ byte.to_ascii_lowercase() as u64).wrapping_mul(0x100_0000_01b3);
                rest
            }
        };
    }
}

/// Never 0, which marks an empty slot.
const fn extend(phrase: u64, word: u64) -> u64 {
    (phrase.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1
}
