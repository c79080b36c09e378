//! A task as search terms, and where a text has them. Identifiers are split into their words, so
//! `parseHeader`, `parse_header` and "parsing headers" all meet.

use std::ops::Range;

use derot_text::text;
use derot_text::words::among;

use crate::names;

/// So that a set of terms fits in a `u128`.
const MAX_TERMS: usize = 128;
const MAX_WORDS: usize = 80;
const FILLER: &str = "a about after all also an and any are as at be been before being but by can \
    could did do does doesn don for from had has have how i if in instead into is isn it its may \
    more must no not now of on only or our please s should so some t than that the their them then \
    there these they this those to too up us via was we were what when where which while why will \
    with would you your";
/// These words say what kind of change a task is, and little about where it is.
const WEAK: &str = "add added adds allow avoid bug change chore correct ensure feat fix fixed fixes \
    handle implement improve issue make new perf prevent refactor remove support update use using";
/// Longest first.
const ENDINGS: [&str; 20] = [
    "ations", "ation", "ments", "ings", "ions", "ment", "able", "ies", "ied", "ing", "ion", "ers",
    "er", "ed", "es", "ly", "al", "s", "e", "y",
];

pub struct Query {
    pub terms: Vec<Term>,
    /// Hashes of the task's identifiers, and whether each is written as only code would be.
    pub names: Vec<(u32, bool)>,
    /// Words such as `src/cart.py` or `cart.py:40`, with the line.
    pub paths: Vec<(String, Option<usize>)>,
    /// The terms that a word may be, by its first two bytes.
    openings: Vec<u128>,
    /// Two terms that follow each other in the task, and the term that they make.
    pairs: Vec<(u128, u128, u8)>,
}

pub struct Term {
    stem: Vec<u8>,
    pub weight: f32,
    pub is_pair: bool,
    /// Such as "fix", which alone is no match.
    pub is_weak: bool,
    /// Before the colon of "parser: accept tabs".
    pub is_topic: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Hit {
    /// From 0.
    pub line: u32,
    pub term: u8,
}

impl Query {
    pub fn new(task: &str) -> Self {
        let task = derot_text::text::head(task, 16 << 10);
        let mut query = Self {
            terms: Vec::new(),
            names: identifiers(task),
            paths: task.split_whitespace().filter_map(path).collect(),
            openings: vec![0; 1 << 10],
            pairs: Vec::new(),
        };
        let topic_end = task.find(": ").filter(|at| *at < 50).unwrap_or(0);
        let (mut all, mut before) = (Vec::new(), None::<(String, usize)>);
        words(task.as_bytes(), |span, _| all.push(span));
        for span in all {
            let word = text::decode(&task.as_bytes()[span.clone()]).to_ascii_lowercase();
            if among(&word, FILLER) || word.len() < 2 {
                before = None;
                continue;
            }
            let is_weak = among(&word, WEAK);
            let weight = if is_weak { 0.25 } else { 1.0 };
            let is_topic = span.end <= topic_end;
            let term = Term { stem: stem(&word), weight, is_pair: false, is_weak, is_topic };
            let Some(index) = query.add(term) else { continue };
            if let Some((first, at)) = before.replace((word.clone(), index)) {
                // Its stem finds the two when they are written as one word.
                let stem = [first.into_bytes(), stem(&word)].concat();
                let pair =
                    Term { stem, weight: 0.6, is_pair: true, is_weak: false, is_topic: false };
                let pair = query.add(pair);
                query.pairs.extend(pair.map(|pair| (1 << at, 1 << index, pair as u8)));
            }
        }
        query
    }

    /// Also returns how many words the text has.
    pub fn hits(&self, text: &str) -> (Vec<Hit>, usize) {
        let mut hits = Vec::new();
        let mut length = 0;
        self.find(text, &mut length, |line, terms| {
            hits.extend(each(terms).map(|term| Hit { line, term: term as u8 }));
        });
        (hits, length)
    }

    /// The set of terms that a text has.
    pub fn terms_in(&self, text: &str) -> u128 {
        let mut all = 0;
        self.find(text, &mut 0, |_, terms| all |= terms);
        all
    }

    /// How much of a name the task's words make up, from 0 to 1.
    pub fn share_of(&self, name: &str) -> f32 {
        let (mut length, mut found) = (0, 0);
        self.find(name, &mut length, |_, _| found += 1);
        found as f32 / length.max(1) as f32
    }

    fn find(&self, text: &str, length: &mut usize, mut found: impl FnMut(u32, u128)) {
        let (bytes, mut before, mut last) = (text.as_bytes(), 0, 0..0);
        let terms_of = |word: &[u8]| {
            let candidates = each(self.openings[opening(word)]);
            let fitting = candidates.filter(|term| is_form_of(word, &self.terms[*term].stem));
            fitting.fold(0, |terms, term| terms | 1 << term)
        };
        words(bytes, |span, line| {
            let mut terms = terms_of(&bytes[span.clone()]);
            // A task may say "websocket" of `WebSocket`.
            if last.end == span.start {
                terms |= terms_of(&bytes[last.start..span.end]);
            }
            last = span;
            if terms != 0 {
                let pairs = self.pairs.iter().filter(|it| it.0 & before != 0 && it.1 & terms != 0);
                found(line, pairs.fold(terms, |terms, pair| terms | 1 << pair.2));
            }
            (before, *length) = (terms, *length + 1);
        });
    }

    fn add(&mut self, term: Term) -> Option<usize> {
        if let Some(known) = self.terms.iter().position(|known| known.stem == term.stem) {
            let weight = &mut self.terms[known].weight;
            *weight = (*weight + term.weight / 4.0).min(term.weight * 2.0).max(*weight);
            return Some(known);
        }
        let index = self.terms.len();
        let alike = self.terms.iter().filter(|it| it.is_pair == term.is_pair).count();
        let room = if term.is_pair { MAX_TERMS - MAX_WORDS } else { MAX_WORDS };
        (alike < room).then(|| {
            self.openings[opening(&term.stem)] |= 1 << index;
            self.terms.push(term);
            index
        })
    }
}

/// The members of a set of terms.
pub fn each(mut terms: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let term = (terms != 0).then(|| terms.trailing_zeros() as usize)?;
        terms &= terms - 1;
        Some(term)
    })
}

/// Calls `word` with each word's place and line. Scripts without spaces give a word a character.
fn words(bytes: &[u8], mut word: impl FnMut(Range<usize>, u32)) {
    let is_lower = |byte: u8| byte.is_ascii_lowercase() || (0x80..0xe2).contains(&byte);
    let run = |from: usize, fits: &dyn Fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| fits(**byte)).count()
    };
    let (mut at, mut line) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let end = match byte {
            b'A'..=b'Z' => match run(at, &|byte| byte.is_ascii_uppercase()) {
                end if end == at + 1 => run(end, &is_lower),
                // The plural in `URLs`, or else the last capital of `HTTPServer` starts a word.
                end => match run(end, &is_lower) - end {
                    0 => end,
                    1 if bytes[end] == b's' => end + 1,
                    _ => end - 1,
                },
            },
            b'0'..=b'9' => run(at, &|byte| byte.is_ascii_digit()),
            0xe3..0xf0 => bytes.len().min(at + 3),
            _ if is_lower(byte) => run(at, &is_lower),
            _ => {
                line += u32::from(byte == b'\n');
                at += if byte < 0x80 { 1 } else { byte.leading_ones() as usize };
                continue;
            }
        };
        word(at..end, line);
        at = end;
    }
}

fn opening(word: &[u8]) -> usize {
    let fold = |at: usize| word.get(at).map_or(0, |byte| usize::from(byte % 32));
    fold(0) << 5 | fold(1)
}

fn stem(word: &str) -> Vec<u8> {
    let cut = |ending: &&str| {
        let shortest = if matches!(*ending, "s" | "es" | "ed") { 3 } else { 4 };
        word.strip_suffix(ending).filter(|stem| stem.len() >= shortest && !word.ends_with("ss"))
    };
    match ENDINGS.iter().find_map(cut).map(str::as_bytes) {
        // `skipped`, but not `called` or `passed`.
        Some(stem @ [_, _, .., a, b]) if a == b && b"bgmnprt".contains(a) => {
            stem[..stem.len() - 1].to_vec()
        }
        stem => stem.unwrap_or(word.as_bytes()).to_vec(),
    }
}

fn is_form_of(word: &[u8], stem: &[u8]) -> bool {
    let Some((start, rest)) = word.split_at_checked(stem.len()) else { return false };
    let is_ending = |rest: &[u8]| ENDINGS.iter().any(|it| rest.eq_ignore_ascii_case(it.as_bytes()));
    start.eq_ignore_ascii_case(stem)
        && (rest.is_empty()
            || stem.len() > 2
                && (is_ending(rest) || rest.first() == start.last() && is_ending(&rest[1..])))
}

fn identifiers(task: &str) -> Vec<(u32, bool)> {
    let mut found = Vec::new();
    names::identifiers(task.as_bytes(), |span| {
        let name = &task[span.clone()];
        let is_mixed = name.contains(|c: char| c.is_ascii_lowercase())
            && name[1..].contains(|c: char| c.is_ascii_uppercase());
        let is_marked = task[span.end..].starts_with('`')
            || task[span.end..].starts_with("()")
            || task[..span.start].ends_with(['`', '.', ':']);
        let lower = name.to_ascii_lowercase();
        if is_marked || !among(&lower, FILLER) && !among(&lower, WEAK) {
            found.push((names::hash(name.as_bytes()), is_mixed || is_marked || name.contains('_')));
        }
    });
    found.sort_unstable_by_key(|(name, is_code)| (*name, !is_code));
    found.dedup_by_key(|(name, _)| *name);
    found
}

fn path(word: &str) -> Option<(String, Option<usize>)> {
    let word = word.trim_start_matches(['`', '"', '\'', '(', '[', '<', '@']);
    let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
    let mut parts = word.split(':');
    let path = parts.next()?.trim_start_matches("./");
    let line = parts.next().and_then(|line| line.split('-').next()?.parse().ok());
    path.contains(['/', '.']).then(|| (path.to_owned(), line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_meet_in_any_spelling() {
        for (task, text, terms) in [
            ("parsing headers", "fn parseHeader()", 3),
            ("parsing headers", "PARSE_HEADER", 3),
            ("http server", "HTTPServer", 3),
            ("websockets on macos", "WebSocket, macOS", 2),
            ("git ignore", ".gitignore", 1),
            ("skipped retries", "retry(); skip()", 2),
            ("the URLs", "url", 1),
            ("税金", "// 税金を計算", 3),
            ("cart", "cartography", 0),
        ] {
            assert_eq!(Query::new(task).terms_in(text).count_ones(), terms, "{task} in {text}");
        }
    }

    #[test]
    fn a_long_task_keeps_its_first_words() {
        let letters = || ('a'..='z').flat_map(|a| ('a'..='z').map(move |b| format!("q{a}{b}k ")));
        let query = Query::new(&letters().collect::<String>());
        assert_eq!(query.terms.len(), MAX_TERMS);
        assert_eq!((query.terms_in("qaak"), query.terms_in("qzzk")), (1, 0));
    }
}
