//! What English sentences in a session mean, as far as fixed phrases can tell. Each reader here
//! prefers saying nothing to guessing.

pub mod claims;
pub mod options;
pub mod prompts;
pub mod replies;

use crate::text;

/// No more of a message than this is read for meaning.
const MAX_BYTES: usize = 16 << 10;

/// Lower-case words between single spaces, so that a phrase matches whole words.
pub struct Words(String);

impl Words {
    pub fn new(text: &str) -> Self {
        let text = text::head(text, MAX_BYTES);
        let mut words = String::with_capacity(text.len() + 2);
        words.push(' ');
        for c in text.chars() {
            match c {
                '\'' | '’' => {}
                '✅' | '✓' | '✔' => {
                    words.push_str(if words.ends_with(' ') { "✓ " } else { " ✓ " })
                }
                c if c.is_alphanumeric() || c == '_' => words.push(c.to_ascii_lowercase()),
                _ if words.ends_with(' ') => {}
                _ => words.push(' '),
            }
        }
        if !words.ends_with(' ') {
            words.push(' ');
        }
        Self(words)
    }

    /// `phrases` are separated by `|`; one that ends in `*` matches the start of a word.
    pub fn has(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| {
            let stem = phrase.trim_end_matches('*');
            self.0.contains(stem)
                && self.0.match_indices(stem).any(|(at, _)| self.is_at(at, phrase))
        })
    }

    pub fn starts(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.is_at(1, phrase))
    }

    pub fn list(&self) -> Vec<&str> {
        self.0.split_ascii_whitespace().collect()
    }

    fn is_at(&self, at: usize, phrase: &str) -> bool {
        let stem = phrase.trim_end_matches('*');
        self.0[..at].ends_with(' ')
            && self.0[at..]
                .strip_prefix(stem)
                .is_some_and(|rest| stem.len() < phrase.len() || rest.starts_with(' '))
    }
}

/// Whether `word` is in a list separated by `|`.
pub fn among(list: &str, word: &str) -> bool {
    list.split('|').any(|entry| entry == word)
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
