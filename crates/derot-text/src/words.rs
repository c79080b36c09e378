//! Finds words, phrases and sentences in prose.

use crate::{markdown, slice};

/// No more of a message than this is read for meaning.
const MAX_BYTES: usize = 16 << 10;

/// What each ASCII byte becomes in `Words`; 0 is nothing.
static FOLDED: [u8; 128] = {
    let (mut folded, mut byte) = ([b' '; 128], 0u8);
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            folded[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    folded[b'\'' as usize] = 0;
    folded
};

/// Lower-case words between single spaces, so that a phrase matches whole words.
///
/// Callers pass short lists of phrases, and a hook uses each list once or twice. An Aho-Corasick
/// automaton would never repay its building, which takes 300,000 instructions for ten phrases.
pub struct Words {
    text: String,
    /// A bit for the first two bytes of each word, which rules out most phrases unsearched.
    openings: [u64; 16],
}

impl Words {
    pub fn new(text: &str) -> Self {
        let text = slice::head(text, MAX_BYTES);
        let mut words = Vec::with_capacity(text.len() + 2);
        words.push(b' ');
        let gap = |words: &mut Vec<u8>| words.extend((words.last() != Some(&b' ')).then_some(b' '));
        let mut rest = text;
        loop {
            let (ascii, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii).count());
            fold_ascii(ascii, &mut words);
            let Some(c) = after.chars().next() else { break };
            rest = &after[c.len_utf8()..];
            match c {
                '’' => {}
                '✅' | '✓' | '✔' => {
                    gap(&mut words);
                    words.extend("✓ ".bytes());
                }
                c if c.is_alphanumeric() => words.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                _ => gap(&mut words),
            }
        }
        gap(&mut words);
        let mut openings = [0; 16];
        for three in words.windows(3) {
            let bit = opening(&three[1..]);
            openings[bit / 64] |= u64::from(three[0] == b' ') << (bit % 64);
        }
        Self { text: String::from_utf8(words).unwrap_or_default(), openings }
    }

    /// `phrases` are separated by `|`; one that ends in `*` matches the start of a word.
    pub fn has(&self, phrases: &str) -> bool {
        let text = self.text.as_bytes();
        list(phrases).any(|phrase| {
            let (bit, stem) = (opening(phrase), phrase.strip_suffix(b"*").unwrap_or(phrase));
            self.openings[bit / 64] >> (bit % 64) & 1 == 1
                && memchr::memmem::find_iter(text, stem).any(|at| self.is_at(at, phrase))
        })
    }

    pub fn starts(&self, phrases: &str) -> bool {
        list(phrases).any(|phrase| self.is_at(1, phrase))
    }

    /// Whether the whole text is one of `phrases`.
    pub fn is(&self, phrases: &str) -> bool {
        list(phrases).any(|phrase| self.text.trim_ascii().as_bytes() == phrase)
    }

    pub fn list(&self) -> Vec<&str> {
        self.text.split_ascii_whitespace().collect()
    }

    fn is_at(&self, at: usize, phrase: &[u8]) -> bool {
        let (before, rest) = self.text.as_bytes().split_at(at);
        let stem = phrase.strip_suffix(b"*").unwrap_or(phrase);
        let ends = |rest: &[u8]| stem.len() < phrase.len() || rest.starts_with(b" ");
        before.ends_with(b" ") && rest.strip_prefix(stem).is_some_and(ends)
    }
}

/// Appends to words that are not empty. It has no branch on the text, which could not be foreseen.
fn fold_ascii(text: &str, words: &mut Vec<u8>) {
    let (mut length, mut last) = (words.len(), words[words.len() - 1]);
    words.resize(length + text.len(), 0);
    for byte in text.bytes() {
        let folded = FOLDED[usize::from(byte % 128)];
        let is_kept = (folded != 0) & ((folded != b' ') | (last != b' '));
        words[length] = folded;
        length += usize::from(is_kept);
        last = std::hint::select_unpredictable(is_kept, folded, last);
    }
    words.truncate(length);
}

fn list(phrases: &str) -> impl Iterator<Item = &[u8]> {
    phrases.as_bytes().split(|b| *b == b'|')
}

fn opening(word: &[u8]) -> usize {
    let letter = |at: usize| usize::from(word.get(at).copied().unwrap_or(b' ') % 32);
    letter(0) * 32 + letter(1)
}

/// The lines outside code fences and block quotes.
pub fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    markdown::lines(slice::head(text, MAX_BYTES)).filter_map(|(_, line, is_code)| {
        let is_own = !is_code && line.trim_start().starts_with(|first| first != '>');
        is_own.then(|| line.trim_end_matches(['\r', '\n']))
    })
}

pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    own_lines(text).flat_map(|line| {
        let mut rest = line.trim();
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let ends = |at: &usize| {
                matches!(bytes[*at], b'.' | b'!' | b'?')
                    && bytes[at + 1] == b' '
                    && !["e.g", "i.e", " vs"].iter().any(|short| rest[..*at].ends_with(short))
            };
            let end = (0..bytes.len().checked_sub(1)?).find(ends).map_or(rest.len(), |at| at + 1);
            let sentence;
            (sentence, rest) = (&rest[..end], rest[end..].trim_start());
            Some(sentence)
        })
    })
}

/// Like `sentences`, but Chinese and Japanese stops end one too, though no space follows them.
pub fn sentences_in_any_script(text: &str) -> impl Iterator<Item = &str> {
    sentences(text).flat_map(|it| it.split_inclusive(['。', '！', '？'])).map(str::trim_start)
}

/// Whether `word` is in a space-separated list.
pub fn among(word: &str, list: &str) -> bool {
    // `contains` is vectorised, and so rules a word out of a long list far sooner than splitting.
    !word.is_empty()
        && (list.len() < 48 || list.contains(word))
        && list.as_bytes().split(|b| *b == b' ').any(|item| item == word.as_bytes())
}

/// A list item without its bullet.
pub fn unbulleted(item: &str) -> &str {
    ["- ", "* ", "+ "].iter().find_map(|bullet| item.strip_prefix(bullet)).unwrap_or(item).trim()
}
