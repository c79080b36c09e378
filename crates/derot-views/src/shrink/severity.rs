//! How alarming a line is, going by its shape alone. Nothing here knows any one tool.

use derot_text::words::{Words, among};

use super::shape::{FAILS, PASSES};

const PASS_MARKS: [&str; 5] = ["✓", "✔", "√", "✅", "○"];
const FAIL_MARKS: [&str; 8] = ["✗", "✕", "✖", "×", "✘", "❌", "●", "⨯"];
const LOUD: &str = "FAIL FAILED FAILURE FAILURES ERROR ERRORS ERR FATAL PANIC CRITICAL SEVERE BUG \
    ABORT SIGSEGV SIGABRT";
const QUIET: &str = "PASS PASSED OK ok RUN SKIP SKIPPED XFAIL Passed ignored";
/// These are also ordinary words, so they count as a verdict only where a verdict usually stands.
const EVERYDAY: &str = "OK ok RUN ignored";
const COUNTED: &str = "fail failed failing failure failures errors errored unreachable";
const GRAVE: &str = "panic*|fatal|traceback|segmentation fault|core dumped|undefined reference|\
    undefined symbol|assertion|assertionerror|not ok|uncaught|unhandled|out of memory|\
    failed|failing|aborted|stack overflow|deadlock|data race";
const DOUBTFUL: &str = "error|errors|fail*|exception|cannot|cant|could not|couldnt|unable|denied|\
    refused|timed out|timeout|not found|no such|killed|invalid|unexpected|missing|mismatch*|\
    unresolved|undefined|corrupt*|conflict*|violat*|crash*|rejected|exceeded|expected|assert*|\
    want|wanted|nan|evicted|oomkilled";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Pass,
    Plain,
    Warning,
    /// Has a word of trouble, which may be innocent.
    Doubt,
    Error,
}

pub fn of(shape: &str) -> Severity {
    let shape = shape.trim();
    let tokens = tokens(shape);
    let opening = derot_text::text::head(shape, 16).trim_start_matches(|c: char| c.is_ascii());
    if FAIL_MARKS.iter().any(|mark| opening.starts_with(mark)) || tokens.starts_with(&["not", "ok"])
    {
        return Severity::Error;
    }
    let is_quiet = [tokens.first(), tokens.last()].into_iter().flatten().any(|it| among(it, QUIET));
    if !is_quiet && !PASS_MARKS.iter().any(|mark| shape.contains(mark)) {
        return alarm(shape, &tokens);
    } else if counts_failures(shape) || shape.contains(['✗', '✘', '✖', '❌']) {
        return Severity::Error;
    } else if is_verdict(shape, &tokens) {
        return Severity::Pass;
    }
    Some(alarm(shape, &tokens)).filter(|it| *it >= Severity::Doubt).unwrap_or(Severity::Pass)
}

/// The shape's words, with `0` in place of those that are negated: `0 failed` and `Errors: 0` are
/// good news.
fn tokens(shape: &str) -> Vec<&str> {
    let mut tokens: Vec<&str> =
        shape.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    for at in 1..tokens.len() {
        if among(tokens[at - 1], "no No none None zero without") && among(tokens[at], COUNTED) {
            tokens[at - 1] = "0";
        }
    }
    for at in (0..tokens.len()).filter(|at| tokens[*at] == "0").collect::<Vec<_>>() {
        let is_labelled = at > 0
            && [": 0", "=0", ":0"]
                .iter()
                .any(|tie| shape.contains(&format!("{}{tie}", tokens[at - 1])));
        tokens
            .get_mut(if is_labelled { at - 1 } else { at + 1 })
            .into_iter()
            .for_each(|word| *word = "0");
    }
    tokens
}

/// Whether the line's sign of a pass is its verdict, so that the rest is only the name of what passed.
fn is_verdict(shape: &str, words: &[&str]) -> bool {
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return true };
    if let Some(at) = PASS_MARKS.iter().filter_map(|mark| shape.find(mark)).min() {
        let (before, after) = shape.split_at(at);
        let is_last = !after.contains(char::is_alphabetic);
        return !opens_with_error(before)
            && (is_last || alarm(before, &tokens(before)) < Severity::Doubt);
    } else if among(first, QUIET) {
        return !among(last, LOUD) && !shape.contains(&format!("{first}="));
    }
    let before = shape.rfind(last).map_or("", |at| shape[..at].trim_end());
    !opens_with_error(before) && (!among(last, EVERYDAY) || before.ends_with(['.', ':', '[', '-']))
}

/// `error:`, `[ERROR]` or `KeyError:`, after at most a time, a place or a program's name.
fn opens_with_error(shape: &str) -> bool {
    let parts = shape.split(' ').filter(|part| part.contains(char::is_alphabetic));
    parts.take(4).enumerate().any(|(index, part)| {
        let word = part.split(|c: char| !c.is_alphabetic()).find(|it| !it.is_empty()).unwrap_or("");
        let is_label = part.ends_with(':') || part.starts_with('[');
        let is_trouble = among(&word.to_lowercase(), "error fatal panic failed exception");
        among(word, LOUD) && (index < 2 || is_label) || is_label && (is_trouble || is_thrown(word))
    })
}

/// `failed=2`, `Failed: 2` or `2 failed` as an entry of a tally, and not within a test's name.
fn counts_failures(shape: &str) -> bool {
    let shape = shape.to_lowercase();
    let mut found = COUNTED.split(' ').flat_map(|word| shape.match_indices(word));
    found.any(|(at, word)| {
        let (before, after) = (&shape[..at], &shape[at + word.len()..]);
        let starts_entry = |before: &str| {
            let last = before.trim_end().rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or("");
            last.is_empty() || among(last, "ok pass passed passing skipped")
        };
        let ends_entry = after.starts_with(" in *")
            || !after.trim_start().starts_with(|c: char| c.is_alphabetic() || ":=".contains(c));
        match before.strip_suffix("* ") {
            _ if before.ends_with(|c: char| c.is_alphabetic() || c == '[') => false,
            _ if after.starts_with("=*") => !before.ends_with("expected "),
            _ if after.starts_with(": *") => starts_entry(before),
            Some(before) => starts_entry(before) && ends_entry,
            None => false,
        }
    })
}

fn is_thrown(word: &str) -> bool {
    word.len() > 5 && (word.ends_with("Error") || word.ends_with("Exception"))
}

fn alarm(shape: &str, tokens: &[&str]) -> Severity {
    if shape.ends_with(FAILS) {
        return Severity::Error;
    } else if shape.ends_with(PASSES) && shape.starts_with('{') && !counts_failures(shape) {
        return Severity::Pass;
    }
    let (words, lower) = (Words::new(&tokens.join(" ")), shape.to_lowercase());
    let is_labelled = |label: &str| {
        [":", "[", " *:", "]"].iter().any(|end| lower.contains(&format!("{label}{end}")))
            && words.has(label)
    };
    // In the middle of a sentence, it is as often a part of a test's name.
    let is_counted = words.has("failure|failures")
        && ["* failure", "Failure", "failure:", "failures:"]
            .iter()
            .any(|form| shape.contains(form));
    let is_chatter = tokens.iter().take(4).any(|word| among(word, "INFO DEBUG TRACE info debug"));
    if tokens.iter().any(|word| among(word, LOUD)) || is_labelled("error") {
        Severity::Error
    } else if is_labelled("warning")
        || tokens.iter().take(4).any(|word| among(word, "WARN WARNING warn warning"))
    {
        Severity::Warning
    } else if !is_chatter
        && (words.has(GRAVE)
            || is_counted
            || words.starts("error")
            || tokens.iter().any(|word| is_thrown(word)))
    {
        Severity::Error
    } else if words.has(GRAVE) || words.has(DOUBTFUL) {
        Severity::Doubt
    } else if words.has("warn*|deprecat*") {
        Severity::Warning
    } else {
        Severity::Plain
    }
}
