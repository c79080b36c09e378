//! Whether two texts say the same, from a sketch of their words that can be saved.

use derot_text::words::Words;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

/// Hashes of the stems of the words that carry a text's meaning, in order of the hash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sketch(pub Vec<u32>);

impl Sketch {
    /// Of the first 600 bytes.
    pub fn of(words: &str) -> Self {
        let words = Words::new(text::head(words, 600));
        let telling = words.list().into_iter().filter(|word| !is_common(word));
        let mut stems: Vec<u32> = telling.flat_map(units).map(|it| hash::of(it) as u32).collect();
        stems.sort_unstable();
        stems.dedup();
        Self(stems)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// The share of the shorter text's words that the other has too. Very short texts score lower.
    pub fn overlap(&self, other: &Self) -> f32 {
        self.shared(other) as f32 / self.size().min(other.size()).max(4) as f32
    }

    /// Whether the words that they share are at least `percent` of all the words of both.
    pub fn is_like(&self, other: &Self, percent: usize) -> bool {
        let (small, large) = (self.size().min(other.size()), self.size().max(other.size()));
        if small == 0 || small * 100 < large * percent {
            return false;
        }
        let shared = self.shared(other);
        shared * 100 >= (small + large - shared) * percent
    }

    fn shared(&self, other: &Self) -> usize {
        self.0.iter().filter(|stem| other.0.binary_search(stem).is_ok()).count()
    }
}

/// A word's stem. In a script without spaces the "word" is a whole phrase, and gives each pair of its
/// characters.
fn units(word: &str) -> impl Iterator<Item = &str> {
    let is_phrase = !word.is_ascii() && word.chars().any(derot_model::is_unspaced);
    let starts = word.char_indices().map(|(at, _)| at).take_while(move |_| is_phrase);
    let pairs = starts.clone().zip(starts.chain([word.len()]).skip(2));
    pairs.map(|(from, to)| &word[from..to]).chain((!is_phrase).then(|| stem(word)))
}

fn stem(word: &str) -> &str {
    let word = match word {
        "built" => "build",
        "chosen" => "choose",
        "found" => "find",
        "held" => "hold",
        "kept" => "keep",
        "made" => "make",
        "ran" => "run",
        "sent" => "send",
        "written" | "wrote" => "write",
        regular => regular,
    };
    let bare = ["ing", "ed", "es", "s", "e"].iter().find_map(|end| word.strip_suffix(end));
    bare.filter(|bare| bare.len() >= 2).unwrap_or(word)
}

#[rustfmt::skip]
fn is_common(word: &str) -> bool {
    matches!(
        word,
        "a" | "about" | "again" | "all" | "also" | "always" | "an" | "and" | "any" | "are" | "as"
            | "at" | "be" | "but" | "by" | "can" | "could" | "do" | "does" | "dont" | "ever" | "for"
            | "from" | "has" | "have" | "how" | "i" | "if" | "ill" | "in" | "into" | "is" | "it"
            | "its" | "just" | "let" | "lets" | "me" | "must" | "my" | "need" | "never" | "no"
            | "not" | "now" | "of" | "ok" | "on" | "or" | "our" | "please" | "remember" | "should"
            | "so" | "stop" | "that" | "the" | "them" | "then" | "there" | "these" | "they" | "this"
            | "to" | "want" | "was" | "we" | "what" | "when" | "which" | "will" | "with" | "would"
            | "you" | "your"
    )
}
