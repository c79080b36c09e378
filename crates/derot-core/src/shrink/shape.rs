//! What a line looks like with its names and numbers taken out, and how alarming that is. Nothing
//! here knows any one tool.

use crate::hash;
use crate::language::Words;

const PASS_MARKS: [&str; 5] = ["✓", "✔", "√", "✅", "○"];
const FAIL_MARKS: [&str; 8] = ["✗", "✕", "✖", "×", "✘", "❌", "●", "⨯"];
const LOUD: &str = "FAIL FAILED FAILURE FAILURES ERROR ERRORS ERR FATAL PANIC CRITICAL SEVERE BUG \
    ABORT SIGSEGV SIGABRT";
const QUIET: &str = "PASS PASSED OK ok RUN SKIP SKIPPED XFAIL Passed ignored";
const GRAVE: &str = "panic*|fatal|traceback|segmentation fault|core dumped|undefined reference|\
    undefined symbol|assertion|assertionerror|not ok|uncaught|unhandled|out of memory|\
    failed|failing|aborted|stack overflow|deadlock|data race";
const DOUBTFUL: &str = "error|errors|fail*|exception|cannot|cant|could not|couldnt|unable|denied|\
    refused|timed out|timeout|not found|no such|killed|invalid|unexpected|missing|mismatch*|\
    unresolved|undefined|corrupt*|conflict*|violat*|crash*|rejected|exceeded|expected|assert*";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Pass,
    Plain,
    Warning,
    /// Has a word of trouble, which may be innocent.
    Doubt,
    Error,
}

/// Hashes of a line at three levels of detail.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keys {
    /// Its first plain word.
    pub family: u64,
    /// Its plain words and punctuation.
    pub shape: u64,
    /// All but its bare numbers, times and hashes.
    pub identity: u64,
}

/// Fills `shape` with the line's plain words and punctuation.
pub fn read(line: &str, shape: &mut String) -> Keys {
    shape.clear();
    let (bytes, mut keys, mut at) = (line.as_bytes(), Keys::default(), 0);
    let is_inner =
        |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'/' | b'-' | b'\\' | b'@');
    let (mut last, mut is_quoted) = (' ', false);
    while at < bytes.len() {
        if !bytes[at].is_ascii_alphanumeric() && bytes[at] != b'_' {
            let c = line[at..].chars().next().unwrap_or(' ');
            at += c.len_utf8();
            is_quoted =
                matches!(c, '\'' | '"' | '`' | '‘') && !last.is_alphanumeric() && last != '*';
            let c = if c.is_whitespace() { ' ' } else { c };
            // A rule of any length is one rule.
            if std::mem::replace(&mut last, c) != c {
                shape.push(c);
            }
            continue;
        }
        let length = bytes[at..].iter().take_while(|b| is_inner(b)).count();
        let word = line[at..at + length].trim_end_matches(['.', '-']);
        at += word.len();
        let is_name = is_quoted && line[at..].starts_with(['\'', '"', '`', '’']);
        let kind = word
            .rsplit('.')
            .next()
            .filter(|end| end.ends_with("Error") || end.ends_with("Exception"));
        match kind {
            Some(kind) => shape.push_str(kind),
            None if word == "0" => shape.push('0'),
            None if !is_name && word.bytes().all(|b| b.is_ascii_alphabetic()) => {
                shape.push_str(word);
                keys.family = if keys.family == 0 { hash::of(word) } else { keys.family };
            }
            None => shape.push('*'),
        }
        let is_hash = word.len() >= 8 && word.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
        if !word.starts_with(|c: char| c.is_ascii_digit()) && !is_hash {
            keys.identity = hash::chain(keys.identity, word);
        }
        last = if shape.ends_with('*') { '*' } else { 'a' };
    }
    Keys { shape: hash::of(shape.trim()), ..keys }
}

pub fn severity(shape: &str) -> Severity {
    let shape = shape.trim();
    let listed = |list: &str, word: &str| crate::shell::args::among(word, list);
    let mut tokens: Vec<&str> =
        shape.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    // `0 failed`, `Errors: 0` and `failures=0` are good news.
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
    let opening = crate::text::head(shape, 16);
    let ends = [tokens.first(), tokens.last()].into_iter().flatten();
    let is_loud = |word: &&str| listed(LOUD, word);
    if FAIL_MARKS
        .iter()
        .any(|mark| opening.trim_start_matches(|c: char| c.is_ascii()).starts_with(mark))
        || tokens.starts_with(&["not", "ok"])
    {
        return Severity::Error;
    } else if PASS_MARKS.iter().any(|mark| shape.contains(mark))
        && !tokens.first().is_some_and(is_loud)
        || ends.clone().any(|word| listed(QUIET, word)) && !ends.into_iter().any(is_loud)
    {
        return Severity::Pass;
    }
    let (words, lower) = (Words::new(&tokens.join(" ")), shape.to_lowercase());
    let is_labelled = |label: &str| {
        [":", "[", " *:", "]"].iter().any(|end| lower.contains(&format!("{label}{end}")))
            && words.has(label)
    };
    let is_thrown =
        |word: &&str| word.len() > 5 && (word.ends_with("Error") || word.ends_with("Exception"));
    // In the middle of a sentence, it is as often a part of a test's name.
    let is_counted = words.has("failure|failures")
        && ["* failure", "Failure", "failure:", "failures:"]
            .iter()
            .any(|form| shape.contains(form));
    let is_chatter = tokens.iter().take(4).any(|word| listed("INFO DEBUG TRACE info debug", word));
    if tokens.iter().any(is_loud) || is_labelled("error") {
        Severity::Error
    } else if is_labelled("warning")
        || tokens.iter().take(4).any(|word| listed("WARN WARNING warn warning", word))
    {
        Severity::Warning
    } else if !is_chatter
        && (words.has(GRAVE) || is_counted || words.starts("error") || tokens.iter().any(is_thrown))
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

/// Whether it names a line of a file: `a.rs:12`, `a.ts(1,2)`, `"a.py", line 3`, `a.cs:line 4`.
pub fn has_place(line: &str) -> bool {
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    line.match_indices('.').any(|(at, _)| {
        let rest = line[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let leads = [":", "(", ":[", ":line ", "\", line ", " line ", " on line ", ", line "];
        rest.len() + at + 1 < line.len()
            && leads.iter().any(|lead| rest.strip_prefix(lead).is_some_and(is_number))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_zero_counts_raise_no_alarm() {
        for (line, expected) in [
            ("test errors::handles_failure ... ok", Severity::Pass),
            ("  ✓ throws an error when the cart failed (2 ms)", Severity::Pass),
            ("--- PASS: TestFatal (0.00s)", Severity::Pass),
            ("Tests run: 9, Failures: 0, Errors: 0, Skipped: 0", Severity::Plain),
            ("12 passed, 0 failed in src/error.rs", Severity::Plain),
            ("a.c:1:2: warning: call may fail", Severity::Warning),
            ("12:00:01 INFO retry failed once", Severity::Doubt),
            ("Tests run: 9, Failures: 2, Errors: 0", Severity::Error),
            ("0 passed, 3 failed", Severity::Error),
            ("src/a.ts(1,2): error TS2322: no", Severity::Error),
            ("Caused by: java.io.IOException: closed", Severity::Error),
            ("not ok 3 - is ok", Severity::Error),
        ] {
            let mut shape = String::new();
            read(line, &mut shape);
            assert_eq!(severity(&shape), expected, "{line}");
        }
    }
}
