//! What English sentences in a session mean, as far as fixed phrases can tell. Each reader here
//! prefers saying nothing to guessing.

pub mod claims;
pub mod likeness;
pub mod names;
pub mod options;
pub mod prompts;
pub mod replies;
pub mod rules;

use crate::text;

/// No more of a message than this is read for meaning.
const MAX_BYTES: usize = 16 << 10;

/// Lower-case words between single spaces, so that a phrase matches whole words.
pub struct Words {
    text: String,
    /// A bit for the first two bytes of each word, which rules out most phrases unsearched.
    openings: [u64; 16],
}

impl Words {
    pub fn new(text: &str) -> Self {
        let text = text::head(text, MAX_BYTES);
        let mut words = Vec::with_capacity(text.len() + 2);
        words.push(b' ');
        let gap = |words: &mut Vec<u8>| words.extend((words.last() != Some(&b' ')).then_some(b' '));
        for c in text.chars() {
            match c {
                'a'..='z' | '0'..='9' | '_' => words.push(c as u8),
                'A'..='Z' => words.push(c.to_ascii_lowercase() as u8),
                '\'' | '’' => {}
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

/// Whether `word` is in a list separated by `|`.
pub fn among(words: &str, word: &str) -> bool {
    list(words).any(|entry| entry == word.as_bytes())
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
    let mut fenced = false;
    text::head(text, MAX_BYTES).lines().filter(move |line| {
        let line = line.trim_start();
        let fence = line.starts_with("```") || line.starts_with("~~~");
        fenced ^= fence;
        !(fence || fenced || line.is_empty() || line.starts_with('>'))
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
