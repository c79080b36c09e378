//! The words of a text that could tell one piece of work from another.

use std::collections::HashSet;
use std::sync::LazyLock;

use derot_text::words::among;
use derot_text::{hash, paths};

/// Words that say nothing of a subject, and words that most programming work shares.
static EMPTY: LazyLock<HashSet<String>> = LazyLock::new(|| stems(include_str!("empty.txt")));
static COMMON: LazyLock<HashSet<String>> = LazyLock::new(|| stems(include_str!("common.txt")));

/// The weight of a word that is on neither list, and of one that is common.
pub const RARE: f32 = 1.0;
const WEAK: f32 = 0.35;

pub struct Term {
    /// A word's stem, `=` and a name of several words, or `#` and the number of an issue or a pull
    /// request.
    pub key: String,
    pub weight: f32,
    /// Which of the text's words it comes from. A name such as `cart_total` gives several terms.
    pub word: usize,
}

/// Each term once, in the order of the text.
pub fn terms(text: &str) -> Vec<Term> {
    let (mut all, mut seen) = (with_repeats(text), HashSet::new());
    all.retain(|term| seen.insert(term.key.clone()));
    all
}

/// A hash of each two terms that follow each other, apart from empty words. Two texts that share
/// several such phrases speak of one thing, or one quotes the other.
pub fn phrases(terms: &[Term]) -> impl Iterator<Item = u32> {
    let words = terms.iter().filter(|it| !it.is_name() && !it.key.starts_with(is_unspaced));
    let pairs = words.clone().zip(words.skip(1));
    // The parts of one name are a single coincidence.
    let pairs = pairs.filter(|(a, b)| a.key != b.key && a.word != b.word && b.word - a.word <= 4);
    pairs.map(|(a, b)| hash::chain(hash::of(&a.key), &b.key) as u32)
}

impl Term {
    /// Whether it is a whole name of several words, such as `cart_total`.
    pub fn is_name(&self) -> bool {
        self.key.starts_with('=')
    }
}

pub fn with_repeats(text: &str) -> Vec<Term> {
    let mut all = Vec::new();
    let is_gap = |c: char| !(c.is_alphanumeric() || "_-./:#'’".contains(c));
    let words = text.split(is_gap).flat_map(by_script).map(|it| it.trim_matches(['.', ':', '/']));
    let mut before = "";
    for (word, text) in words.filter(|it| !it.is_empty()).enumerate() {
        let mut add = |key: String, weight| all.push(Term { key, weight, word });
        if let Some(number) = ticket(before, text) {
            add(format!("#{number}"), 2.0 * RARE);
        } else if text.starts_with(is_unspaced) {
            pairs(text).for_each(|pair| add(pair, WEAK));
        } else if !text.contains("://") {
            spelt(text, add);
        }
        before = text;
    }
    all
}

pub fn is_empty_word(word: &str) -> bool {
    word.chars().count() < 3 || EMPTY.contains(&stem(word))
}

/// Chinese, Japanese and Thai have no spaces. Korean has, but its endings are joined to its words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{e00}'..='\u{e7f}')
}

/// In Japanese it spells the grammar, and seldom the subject.
pub fn is_hiragana(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{309f}')
}

fn by_script(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    std::iter::from_fn(move || {
        let script = is_unspaced(rest.chars().next()?);
        let run;
        (run, rest) = rest.split_at(rest.find(|c| is_unspaced(c) != script).unwrap_or(rest.len()));
        Some(run)
    })
}

/// As in `#12`, `PR 12`, a link, or a tracker's `SHOP-12`.
fn ticket<'a>(before: &str, word: &'a str) -> Option<&'a str> {
    let is_key = |(team, number): (&str, &str)| {
        (2..=6).contains(&team.len())
            && team.bytes().all(|b| b.is_ascii_uppercase())
            && !among(team, "UTF SHA ISO AES RSA GPT RFC HTTP TLS MD ES CVE BSD GPL")
            && number.len() > 1
            && number.parse::<u32>().is_ok()
    };
    if word.split_once('-').is_some_and(is_key) {
        return Some(word);
    }
    let in_link =
        ["/pull/", "/issues/", "/merge_requests/"].iter().find_map(|it| word.split_once(it));
    let is_named = ["pr", "issue"].iter().any(|it| before.eq_ignore_ascii_case(it));
    let rest = in_link.map(|it| it.1).or(word.strip_prefix('#')).or(is_named.then_some(word))?;
    rest.split(['/', '#']).next().filter(|number| number.parse::<u32>().is_ok())
}

fn pairs(run: &str) -> impl Iterator<Item = String> {
    let pairs = run.chars().zip(run.chars().skip(1));
    pairs.filter(|(a, b)| !is_hiragana(*a) && !is_hiragana(*b)).map(|(a, b)| format!("{a}{b}"))
}

/// A word, a name in code or a path. Of a path only the file's name counts, since folders are shared.
fn spelt(word: &str, mut add: impl FnMut(String, f32)) {
    let is_path = word.matches('/').count() > 1 || word.contains('.');
    let name = if is_path { paths::file_name(word) } else { word };
    let name = name.split(':').find(|part| !part.is_empty()).filter(|_| is_path).unwrap_or(name);
    let is_ending = |end: &str| end.len() <= 6 && end.bytes().all(|b| b.is_ascii_lowercase());
    let base = name.rsplit_once('.').filter(|it| is_ending(it.1)).map_or(name, |it| it.0);
    let parts = parts(base);
    // `e2e` and `i18n` are no names.
    let is_long = parts.iter().map(String::len).sum::<usize>() >= 6;
    if parts.len() > 1 && is_long && (base != name || !base.contains(['-', '/'])) {
        add(format!("={}", parts.concat()), RARE);
    }
    for part in parts.iter().filter(|part| !is_empty_word(part)) {
        let stem = stem(part);
        let weight = if COMMON.contains(&stem) { WEAK } else { RARE };
        add(stem, weight);
    }
}

/// The words of `cartTotal` or `cart_total`, in lower case.
fn parts(name: &str) -> Vec<String> {
    let (mut parts, mut last) = (Vec::<String>::new(), ' ');
    for c in name.chars().filter(|c| !matches!(c, '\'' | '’')) {
        if c.is_alphabetic() {
            if !last.is_alphabetic() || (last.is_lowercase() && c.is_uppercase()) {
                parts.push(String::new());
            }
            parts.last_mut().into_iter().for_each(|part| part.extend(c.to_lowercase()));
        }
        last = c;
    }
    parts
}

/// Rough, since it only has to give the forms of one word the same key.
fn stem(word: &str) -> String {
    if !word.is_ascii() {
        return word.chars().take(5).collect();
    }
    let cut = |end| word.strip_suffix(end).filter(|rest| rest.len() >= 3 && !word.ends_with("ss"));
    let stem = ["ing", "ed", "es", "s", "e"].into_iter().find_map(cut).unwrap_or(word);
    let is_doubled = matches!(stem.as_bytes(), [_, _, .., a, b] if a == b);
    stem[..stem.len() - usize::from(is_doubled)].to_owned()
}

fn stems(list: &str) -> HashSet<String> {
    list.split_whitespace().map(stem).collect()
}
