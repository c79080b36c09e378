//! Finds the lines of an output that say something about a check.
//!
//! Each recogniser is anchored to the start of a line, so quoted source and diffs seldom match.

mod diagnostics;
mod javascript;
mod python;
mod suites;
mod summaries;

pub(super) use self::summaries::{count, failed_count, is_pytest};
use super::{CheckKind, Failure, signature};
use crate::shell::check::runners::Family;

/// Past this many, only summaries are looked for, which bounds the cost of looking ahead.
const MAX_FOUND: usize = 400;
const MAX_LINE_BYTES: usize = 2000;
const MAX_MARKS: usize = 5_000;

#[derive(Debug)]
pub(super) struct Mark {
    pub line: usize,
    pub family: Family,
    /// `Mixed` when the line does not tell.
    pub kind: CheckKind,
    pub says: Says,
}

#[derive(Debug, PartialEq)]
pub(super) enum Says {
    /// `closes` is set for a summary that is printed once, and covers the whole run.
    Passed {
        closes: bool,
    },
    Failed {
        closes: bool,
    },
    NoTests,
    Found(Found),
    /// A task runner gave up; the name is empty where it does not say on what.
    TaskFailed(String),
    /// The runner stopped before it had tried or shown everything.
    Incomplete,
    /// A git hook manager speaks.
    Hook {
        failed: bool,
    },
}

/// A failing test or a diagnostic, not yet masked.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Found {
    pub name: Option<String>,
    pub message: String,
    pub location: Option<String>,
    /// A line in a list, which gives way to a full report on the same test.
    pub brief: bool,
}

impl Found {
    pub fn failure(&self) -> Failure {
        let message = if self.message.is_empty() { "failed" } else { &self.message };
        signature::failure(self.name.as_deref(), message, self.location.as_deref(), false)
    }

    fn test(name: &str, message: String, location: Option<&str>) -> Self {
        let location = location.map(str::to_owned);
        Self { name: Some(name.trim().to_owned()), brief: message.is_empty(), message, location }
    }
}

/// An output's lines.
pub(super) struct Lines<'a> {
    text: &'a str,
    pub raw: Vec<&'a str>,
    /// Trimmed, and without a task runner's prefix.
    pub bare: Vec<&'a str>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut start = 0;
        let last = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain(last);
        let lines = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let raw: Vec<_> = lines.map(|line| derot_text::text::head(line, MAX_LINE_BYTES)).collect();
        Self { bare: raw.iter().map(|line| unprefixed(line.trim_ascii())).collect(), raw, text }
    }

    /// Whether a host or a tool says that it left something out.
    pub fn has_gap(&self) -> bool {
        let signs = [
            "truncated",
            "elided",
            "too many errors",
            "Diagnostics not shown",
            "more look like errors",
        ];
        signs
            .iter()
            .any(|sign| memchr::memmem::find(self.text.as_bytes(), sign.as_bytes()).is_some())
    }

    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        let mut found = 0;
        for (index, line) in self.bare.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
            let at = At { lines: self, index, line };
            let mut mark = summaries::read(&at);
            if mark.is_none() && found < MAX_FOUND {
                let readers = [python::read, javascript::read, suites::read, diagnostics::read];
                mark = readers.iter().find_map(|read| read(&at));
                found += usize::from(mark.is_some());
            }
            // The last mark is kept up to date, because the end has the verdict.
            if mark.is_some() && marks.len() == MAX_MARKS {
                marks.pop();
            }
            marks.extend(mark);
        }
        marks
    }
}

/// One line, with its neighbours in reach.
struct At<'a> {
    lines: &'a Lines<'a>,
    index: usize,
    line: &'a str,
}

impl<'a> At<'a> {
    /// The next `count` lines, without blank ones.
    fn after(&self, count: usize) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.lines.bare[self.index + 1..]
            .iter()
            .copied()
            .take(count)
            .filter(|line| !line.is_empty())
    }

    /// The previous `count` lines, nearest first, without blank ones.
    fn before(&self, count: usize) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.lines.bare[..self.index]
            .iter()
            .copied()
            .rev()
            .take(count)
            .filter(|line| !line.is_empty())
    }

    fn says(&self, family: Family, kind: CheckKind, says: Says) -> Option<Mark> {
        Some(Mark { line: self.index, family, kind, says })
    }

    fn test(&self, family: Family, found: Found) -> Option<Mark> {
        self.says(family, CheckKind::Test, Says::Found(found))
    }
}

/// Drops `[test] `, `web:test: `, `@scope/web test: ` and `api-1  | `.
fn unprefixed(line: &str) -> &str {
    if !line.starts_with(|c: char| c.is_ascii_lowercase() || c == '[' || c == '@') {
        return line;
    }
    let (first, rest) = first_word(line);
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b':' | b'-' | b'_' | b'@' | b'/'))
    };
    let is_task = |name: &str| {
        is_name(name)
            && starts(name, &["test", "lint", "build", "check", "typecheck", "type-check"])
    };
    if first
        .strip_prefix('[')
        .and_then(|name| name.strip_suffix(']'))
        .is_some_and(|name| is_name(name) && name != "warn")
    {
        return rest.trim_ascii_start();
    } else if let Some(label) = first.strip_suffix(':') {
        let is_label =
            label.split_once(':').is_some_and(|(package, task)| is_name(package) && is_task(task));
        return if is_label { rest.trim_ascii_start() } else { line };
    } else if !is_name(first) {
        return line;
    }
    match first_word(rest.trim_ascii_start()) {
        ("|", rest) => rest.trim_ascii_start(),
        (task, rest) if task.strip_suffix(':').is_some_and(is_task) => rest.trim_ascii_start(),
        _ => line,
    }
}

/// Far cheaper than `trim_start_matches`, which builds a searcher for each line.
fn without<'a>(line: &'a str, prefix: &str) -> &'a str {
    line.strip_prefix(prefix).unwrap_or(line)
}

fn starts(line: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_at(line.bytes().position(|b| b == b' ').unwrap_or(line.len()))
}

fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.collect::<Vec<_>>().join(" ")
}

/// What follows `12) `.
fn numbered(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(") ").filter(|_| rest.len() < line.len())
}

/// `name` without a time such as ` (12ms)` or ` [1.2 s]`.
pub(super) fn untimed(name: &str) -> &str {
    let start = name
        .strip_suffix([')', ']'])
        .filter(|text| text.ends_with('s'))
        .and_then(|text| text.rfind(['(', '[']));
    let is_time = |at: &usize| name[at + 1..].starts_with(|c: char| c.is_ascii_digit() || c == '<');
    start.filter(is_time).map_or(name, |at| name[..at].trim_end())
}

/// The `path:line` at the start of `text`, and what follows the line and column.
fn place(text: &str) -> Option<(&str, &str)> {
    let skip = if text.get(1..3) == Some(":\\") { 2 } else { 0 };
    let colon = skip + text[skip..].bytes().position(|b| matches!(b, b':' | b' '))?;
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let end = colon + 1 + Some(digits(text[colon..].strip_prefix(':')?)).filter(|n| *n > 0)?;
    let rest = &text[end..];
    let rest = rest
        .strip_prefix(':')
        .filter(|column| digits(column) > 0)
        .map_or(rest, |column| &column[digits(column)..]);
    (text[..colon].contains('.') && !text[..colon].contains(['"', '\'', '=']))
        .then_some((&text[..end], rest))
}

/// The first `path:line` in these lines that is the project's own.
fn first_place<'a>(lines: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let foreign =
        ["node_modules", "node:", "site-packages", "/gems/", "org.junit", "java.base", "/rustc/"];
    let own = lines.filter(|line| !foreign.iter().any(|part| line.contains(part)));
    own.flat_map(|line| line.split([' ', '(', '[']))
        .find_map(|word| Some(place(word.trim_start_matches("file://"))?.0))
}
