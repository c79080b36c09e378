//! What a record says of its own outcome, in JSON, logfmt or CSV: `"status":"failed"`, `ok=false`.

/// A key that ends in one of these has few values, and each is a kind of record.
const STATUSES: [&str; 8] =
    ["status", "state", "level", "result", "outcome", "severity", "conclusion", "verdict"];
const FAILED: &str = "fail failed failure errored error fatal";
/// Under any other key, these are as often names.
const TROUBLED: &str =
    "failing err critical panic crashed aborted broken timeout timed_out timedout";

pub struct Field<'a> {
    /// Records with another value here are of another kind.
    pub status: &'a str,
    /// `None` if the status is neither a failure nor a pass.
    pub has_failed: Option<bool>,
}

/// `word` may be the field's key, or a value with no key.
pub fn at<'a>(before: &str, word: &'a str, after: &'a str) -> Option<Field<'a>> {
    let failed = |status| Field { status, has_failed: Some(true) };
    let closed = after.trim_start_matches(['\\', '"', '\'']);
    let is_quoted = closed.len() < after.len();
    let Some(rest) = closed.strip_prefix([':', '=']) else {
        let is_entry = is_quoted && before.strip_suffix('"')?.trim_end().ends_with([':', ',']);
        return (is_entry && is_one_of(word, FAILED)).then(|| failed(word));
    };
    let rest = rest.trim_start_matches([' ', '\\', '"', '\'']);
    let value = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let is_number = value.starts_with(|c: char| c.is_ascii_digit());
    let ends_with = |end: &str| crate::text::tail(word, end.len()).eq_ignore_ascii_case(end);
    if STATUSES.into_iter().any(ends_with) || is_one_of(word, "action event") {
        let is_word = !value.is_empty() && !value.contains(|c: char| c.is_ascii_digit());
        let is_code = is_number && value.len() == 3 && ends_with("status");
        let has_failed = is_one_of(value, FAILED) || is_one_of(value, TROUBLED);
        let is_told = has_failed || is_one_of(value, "pass passed");
        return (is_word || is_code)
            .then_some(Field { status: value, has_failed: is_told.then_some(has_failed) });
    } else if !is_quoted && !closed.starts_with('=') {
        return None;
    }
    let is_set = || !is_one_of(value, "0 false null none nil") && !value.is_empty();
    let has_failed = match () {
        () if is_one_of(word, "ok success passed") => is_one_of(value, "false"),
        () if is_one_of(word, "exit_code exitcode returncode") => is_number && is_set(),
        () if is_quoted && is_one_of(word, "error errors err failed failures exception") => {
            is_set() || rest.starts_with("{\"") || rest.starts_with("[{") || rest.starts_with("[\"")
        }
        () => false,
    };
    has_failed.then(|| failed(word))
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.as_bytes().split(|b| *b == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}
