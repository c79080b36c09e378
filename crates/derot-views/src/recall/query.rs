//! Any text as a query: what to ask the index, and which of its answers fit best.

use std::collections::HashSet;

use derot_text::words::among;
use derot_text::{secrets, text};

const LONGEST_PHRASE: usize = 48;
const MOST_WORDS: usize = 32;
const EXCERPT: usize = 240;
/// Words that phrase a question, and say nothing about its subject.
const FILLER: &str = "a an and are at be been by did do does for from has have how i in is it not of on or that \
    the this to was we were what when where which who why with you";

pub struct Query {
    /// On one line, in lower case, and masked as the index is.
    whole: String,
    words: Vec<String>,
}

/// The line of a text that fits a query best.
pub struct Excerpt {
    /// From 0.
    pub line: usize,
    pub text: String,
}

impl Query {
    pub fn new(raw: &str) -> Self {
        let whole = flat(&secrets::mask(&text::plain(text::head(raw, 20_000))));
        Self { words: words(&whole).map(str::to_owned).collect(), whole }
    }

    /// FTS5 expressions, the strictest first. Words are quoted, so none is an operator.
    pub fn expressions(&self) -> Vec<String> {
        let quoted = |words: &[&str], between: &str| format!("\"{}\"", words.join(between));
        let all: Vec<&str> = self.words.iter().map(String::as_str).collect();
        if all.is_empty() {
            return Vec::new();
        }
        // Times, line numbers and addresses differ between two sightings of an error.
        let mut seen = HashSet::new();
        let mut lasting = all.clone();
        lasting
            .retain(|word| !word.starts_with(|c: char| c.is_ascii_digit()) && seen.insert(*word));
        // Of a long query both ends count: a traceback names its error last.
        if lasting.len() > MOST_WORDS {
            lasting.drain(MOST_WORDS / 2..lasting.len() - MOST_WORDS / 2);
        }
        let phrase = match all.len() > LONGEST_PHRASE {
            true => [&all[..LONGEST_PHRASE / 2], &all[all.len() - LONGEST_PHRASE / 2..]]
                .map(|end| quoted(end, " "))
                .join(" "),
            false => quoted(&all, " "),
        };
        let mut expressions = vec![phrase];
        if !lasting.is_empty() {
            expressions.push(quoted(&lasting, "\" \""));
        }
        let key_words = self.key_words();
        expressions.extend(
            (!key_words.is_empty()).then(|| format!("\"{}\"*", key_words.join("\"* OR \""))),
        );
        expressions.dedup();
        expressions
    }

    /// Whether a text has at least half of the words that matter.
    pub fn is_near(&self, title: &str, body: &str) -> bool {
        let (lower, key_words) = (format!("{title} {body}").to_lowercase(), self.key_words());
        2 * key_words.iter().filter(|word| lower.contains(**word)).count() >= key_words.len()
    }

    /// Whether a text has every word, the numbers too.
    pub fn is_all_in(&self, title: &str, body: &str) -> bool {
        let lower = format!("{title} {body}").to_lowercase();
        let found: HashSet<&str> = words(&lower).collect();
        self.words.iter().all(|word| found.contains(&**word))
    }

    /// Whether the query is about this error: one of them has most of the other's words.
    pub fn names(&self, error: &str) -> bool {
        let lower = error.to_lowercase();
        let (theirs, ours): (HashSet<&str>, HashSet<&str>) =
            (words(&lower).collect(), self.words.iter().map(String::as_str).collect());
        4 * theirs.intersection(&ours).count() >= 3 * theirs.len().min(ours.len()).max(1)
    }

    /// The longest words, which are likely the rarest.
    fn key_words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        words.retain(|word| word.len() > 1 && !word.starts_with(|c: char| c.is_ascii_digit()));
        words.retain(|word| !among(word, FILLER));
        words.sort_by_key(|word| (std::cmp::Reverse(word.len()), *word));
        words.dedup();
        words.truncate(12);
        words
    }

    /// Higher is better: the whole title, whole lines, part of a line, or only its words.
    pub fn closeness(&self, title: &str, body: &str) -> u8 {
        let (title, lower) = (flat(title), body.to_lowercase());
        if title == self.whole {
            3
        } else if lower.lines().any(|line| line.split_whitespace().eq(self.whole.split(' '))) {
            2
        } else {
            u8::from(title.contains(&self.whole) || text::one_line(&lower).contains(&self.whole))
        }
    }

    /// How many of the query's different words a text has.
    pub fn overlap(&self, text: &str) -> usize {
        let lower = text.to_lowercase();
        words(&lower)
            .filter(|word| self.words.iter().any(|own| word.starts_with(own)))
            .collect::<HashSet<_>>()
            .len()
    }

    /// `None` if no line has any of its words.
    pub fn excerpt(&self, body: &str) -> Option<Excerpt> {
        let fit = |line: &str| match self.overlap(line) {
            0 => None,
            shared => Some((flat(line).contains(&self.whole), shared)),
        };
        let fits = body
            .lines()
            .enumerate()
            .filter_map(|(at, line)| Some((fit(line)?, std::cmp::Reverse(at), line)));
        let (_, at, line) = fits.max()?;
        let line = text::one_line(line);
        let (lower, longest) =
            (line.to_ascii_lowercase(), self.words.iter().max_by_key(|word| word.len()));
        let found = lower.find(&self.whole).or_else(|| lower.find(longest?)).unwrap_or(0);
        let text = match line.len() > EXCERPT && found > EXCERPT / 2 {
            true => format!("…{}", text::tail(&line, line.len() - found + EXCERPT / 4)),
            false => line,
        };
        Some(Excerpt { line: at.0, text: text::shorten(&text, EXCERPT) })
    }
}

fn flat(text: &str) -> String {
    text::one_line(&text.to_lowercase())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
