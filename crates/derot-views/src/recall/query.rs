//! Any text as a query: what to ask the index, and how well a text fits it.

use std::collections::HashSet;

use derot_text::words::among;
use derot_text::{secrets, text};

use super::terms::{self, Term, is_filler};
use super::words::{are_forms, is_unspaced, parts, words};

const LONGEST_PHRASE: usize = 48;
const MOST_WORDS: usize = 32;
const EXCERPT: usize = 240;
/// Looking further into every candidate would slow a query down.
const LONGEST_WEIGHED: usize = 4_000;
const ASKING: &str = "are did do does had has have how is was were what when where who why";
const FAILING: &str = "assert cannot denied error errors exception fail failed failure fatal found invalid missing panic \
    panicked refused such timed traceback unable undefined unexpected";

pub struct Query {
    /// On one line, and masked as the index is.
    pub text: String,
    /// `text` in lower case.
    whole: String,
    words: Vec<String>,
    pub terms: Vec<Term>,
    /// A question or a few words, and no code, command line or pasted output.
    pub is_prose: bool,
    pub is_question: bool,
    /// It asks for the user's own words, as "what did I say about…" does.
    pub is_about_user: bool,
}

/// How much of a passage is the query, word for word. Later is closer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Closeness {
    Words,
    PartOfLine,
    Line,
    StartOfTitle,
    Title,
}

/// The line of a text that fits a query best.
pub struct Excerpt {
    /// From 0.
    pub line: usize,
    pub text: String,
}

impl Query {
    pub fn new(raw: &str) -> Self {
        let masked = secrets::mask(&text::plain(text::head(raw, 20_000))).into_owned();
        let (text, whole) = (text::one_line(&masked), flat(&masked));
        let words: Vec<String> = words(&whole).map(str::to_owned).collect();
        let is_short = masked.trim().lines().count() == 1 && words.len() <= LONGEST_PHRASE;
        let first = whole.split([' ', '\'']).next().unwrap_or_default();
        // `which` is a command too.
        let opens = words.len() > 2 && (among(first, ASKING) || first == "which");
        let is_question = is_short && (opens || whole.ends_with(['?', '？']));
        let is_prose = is_question || is_short && !is_code(&text);
        let terms = terms::of(&text, is_prose, is_question);
        // "How do I…" asks for the agent's words.
        let is_own = |pair: &[String]| {
            pair[0] == "my" || pair[1] == "i" && among(&pair[0], "did had have was")
        };
        let is_about_user = is_question && words.windows(2).any(is_own);
        Self { text, whole, words, terms, is_prose, is_question, is_about_user }
    }

    /// Whether what was said should come before a call that has the same words.
    pub fn favours_messages(&self) -> bool {
        self.is_question || self.is_prose && !self.words.iter().any(|word| among(word, FAILING))
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// See `title_digest`.
    pub fn digest(&self) -> u64 {
        title_digest(&self.whole)
    }

    /// An FTS5 expression for the words in their order. They are quoted, so none is an operator.
    pub fn phrase(&self) -> Option<String> {
        let quoted = |words: &[String]| format!("\"{}\"", words.join(" "));
        let (all, half) = (&self.words[..], LONGEST_PHRASE / 2);
        let phrase = match all.len() {
            0 => return None,
            n if n > LONGEST_PHRASE => [&all[..half], &all[n - half..]].map(quoted).join(" "),
            _ => quoted(all),
        };
        // Unspaced text may be the middle of a longer run.
        Some(match all.iter().any(|word| word.contains(is_unspaced)) {
            true => format!("({phrase}) OR ({})", each(terms::ends(all.iter().collect(), half))),
            false => phrase,
        })
    }

    /// One for the words in any order. Numbers are left out, since times, line numbers and addresses
    /// differ between two sightings of an error.
    pub fn all_words(&self) -> Option<String> {
        if self.is_prose {
            let terms: Vec<_> = self.terms.iter().map(|term| format!("({})", term.own())).collect();
            return (!terms.is_empty()).then(|| terms.join(" AND "));
        }
        let mut seen = HashSet::new();
        let is_lasting = |word: &&String| !word.starts_with(|c: char| c.is_ascii_digit());
        let lasting = self.words.iter().filter(is_lasting).filter(|word| seen.insert(*word));
        Some(each(terms::ends(lasting.collect(), MOST_WORDS))).filter(|it| !it.is_empty())
    }

    /// Whether a text has every word in some form, the numbers too. Of a question only the subject
    /// counts.
    pub fn is_all_in(&self, title: &str, body: &str) -> bool {
        let found = Found::new(&format!("{title} {body}"));
        self.wanted().all(|word| found.has(word))
    }

    /// Whether a title and one line have every term between them.
    pub fn is_on_a_line(&self, title: &str, body: &str) -> bool {
        let has = |found: &Found, term: &Term| term.forms.iter().any(|form| found.has_all(form));
        let title = Found::new(title);
        let left: Vec<_> = self.terms.iter().filter(|term| !has(&title, term)).collect();
        let mut lines = text::head(body, LONGEST_WEIGHED).lines().map(Found::new);
        left.is_empty() || lines.any(|line| left.iter().all(|term| has(&line, term)))
    }

    /// Whether the query is about this error: one of them has most of the other's words.
    pub fn names(&self, error: &str) -> bool {
        let lower = error.to_lowercase();
        let (theirs, ours): (HashSet<&str>, HashSet<&str>) =
            (words(&lower).collect(), self.words.iter().map(String::as_str).collect());
        4 * theirs.intersection(&ours).count() >= 3 * theirs.len().min(ours.len()).max(1)
    }

    pub fn closeness(&self, title: &str, body: &str) -> Closeness {
        let title = flat(title);
        match title.strip_prefix(&self.whole) {
            Some("") => return Closeness::Title,
            Some(rest) if rest.starts_with(' ') && self.words.len() > 1 => {
                return Closeness::StartOfTitle;
            }
            _ => {}
        }
        let lower = body.to_lowercase();
        if lower.lines().any(|line| line.split_whitespace().eq(self.whole.split(' '))) {
            Closeness::Line
        } else if title.contains(&self.whole)
            || lower.contains(&self.whole)
            || text::one_line(&lower).contains(&self.whole)
        {
            Closeness::PartOfLine
        } else {
            Closeness::Words
        }
    }

    /// Grows with the query's words that a text has, and less with their related words.
    pub fn overlap(&self, text: &str) -> usize {
        let found = Found::new(text);
        let own: HashSet<&str> = self.wanted().filter(|word| found.has(word)).collect();
        let is_hinted = |term: &&Term| {
            let is_started = |it: &String| term.forms.iter().any(|form| it.starts_with(form));
            found.words.iter().any(is_started)
                || term.forms.iter().chain(&term.related).any(|phrase| found.has_all(phrase))
        };
        own.len() + self.terms.iter().filter(is_hinted).count()
    }

    /// `None` if no line has any of its words.
    pub fn excerpt(&self, body: &str) -> Option<Excerpt> {
        // A line that has the query as it is needs no weighing against the others.
        let exact = body.lines().enumerate().find(|(_, line)| flat(line).contains(&self.whole));
        let (at, line) = exact.filter(|_| !self.words.is_empty()).or_else(|| {
            let fits = body.lines().enumerate().map(|(at, line)| (self.overlap(line), at, line));
            let best = fits.max_by_key(|(fit, at, _)| (*fit, std::cmp::Reverse(*at)));
            best.filter(|(fit, ..)| *fit > 0).map(|(_, at, line)| (at, line))
        })?;
        let line = text::one_line(line);
        let lower = line.to_ascii_lowercase();
        let longest = self.wanted().filter(|word| lower.contains(word)).max_by_key(|it| it.len());
        let found = lower.find(&self.whole).or_else(|| lower.find(longest?)).unwrap_or(0);
        let text = match line.len() > EXCERPT && found > EXCERPT / 2 {
            true => format!("…{}", text::tail(&line, line.len() - found + EXCERPT / 4)),
            false => line,
        };
        Some(Excerpt { line: at, text: text::shorten(&text, EXCERPT) })
    }

    fn wanted(&self) -> impl Iterator<Item = &str> {
        let words = self.words.iter().map(String::as_str);
        words.filter(|word| !(self.is_question && is_filler(word, true))).take(4 * MOST_WORDS)
    }
}

/// The same for a command and for a query that spells it out.
pub fn title_digest(title: &str) -> u64 {
    derot_text::hash::of(flat(title))
}

/// A text's words and their parts, in lower case.
struct Found {
    words: Vec<String>,
}

impl Found {
    fn new(text: &str) -> Self {
        let all = words(text).flat_map(|word| parts(word).into_iter().chain([word]));
        Self { words: all.map(str::to_lowercase).collect() }
    }

    fn has(&self, word: &str) -> bool {
        match word.contains(is_unspaced) {
            true => self.words.iter().any(|it| it.contains(word)),
            false => self.words.iter().any(|it| are_forms(it, word)),
        }
    }

    fn has_all(&self, phrase: &str) -> bool {
        phrase.split(' ').all(|word| self.has(word))
    }
}

/// An expression that needs each of the words, and finds unspaced text by its characters.
fn each(words: Vec<&String>) -> String {
    let quoted = |word: &String| match &parts(word)[..] {
        [] => format!("\"{word}\""),
        parts => format!("\"{}\"", parts.join(" ")),
    };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// Whether one line is a name, an expression or a command line. Prose may mention a path or a flag.
fn is_code(line: &str) -> bool {
    let is_technical =
        |token: &&str| token.contains(['(', '[', '/', ':']) || token.starts_with('-');
    let tokens: Vec<&str> = line.split(' ').collect();
    let is_name = tokens.len() == 1
        && !line.contains(is_unspaced)
        && (line.contains(['_', '.']) || !parts(line).is_empty());
    is_name
        || line.contains(['=', '{', '<', '>', '|', '$', '\\'])
        || line.contains("&&")
        || 3 * tokens.iter().copied().filter(is_technical).count() > tokens.len()
}

fn flat(text: &str) -> String {
    text::one_line(&text.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::Query;

    #[test]
    fn prose_is_told_from_code_and_from_errors() {
        let kind = |text| {
            let query = Query::new(text);
            (query.is_prose, query.favours_messages())
        };
        for prose in ["discount", "Why did `ls -l` fail", "cart.py rounding", "为什么用Redis？"]
        {
            assert_eq!(kind(prose), (true, true), "{prose}");
        }
        assert_eq!(kind("permission denied"), (true, false));
        for code in ["addItem", "cart.py", "ls -l", "assert 1 == 2", "a.py:3: oops", "one\ntwo"] {
            assert_eq!(kind(code), (false, false), "{code}");
        }
    }
}
