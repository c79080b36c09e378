//! What a record says of its own outcome, in JSON, logfmt or CSV: `"status":"failed"`, `ok=false`.
//! Also the HTTP statuses and exit codes that any line may state.

/// Keys that end in one of these hold a status, which tells one kind of record from another.
const STATUSES: [&str; 8] =
    ["status", "state", "level", "result", "outcome", "severity", "conclusion", "verdict"];
const FAILED: &str = "fail failed failure errored error fatal";
/// Values that mean a failure only under a status key. Under other keys they are as often names.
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
    let ends_with = |end: &str| derot_text::text::tail(word, end.len()).eq_ignore_ascii_case(end);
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

/// A whole number that is an HTTP status or an exit code, going by the three words before it, which
/// come nearest first.
pub fn code<'a>(
    previous: [&str; 3],
    before: &str,
    number: &'a str,
    after: &str,
) -> Option<Field<'a>> {
    if number.len() > 3 {
        return None;
    }
    let code = |has_failed: bool| Field { status: number, has_failed: has_failed.then_some(true) };
    let [first, second, third] = previous;
    let is_named = is_one_of(first, "code status");
    if is_named && is_one_of(second, "exit")
        || is_named && second == "with" && is_one_of(third, "exited")
        || first == "with" && is_one_of(second, "exited")
    {
        return Some(code(number != "0"));
    } else if is_one_of(first, "exit exited rc") {
        // A script's own text has `exit 1` too, so this alone is no failure.
        return Some(code(false));
    } else if number.len() < 3 || !("100".."600").contains(&number) {
        return None;
    }
    let follows_request = matches!(second, "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD")
        && before.ends_with(' ')
        && !first.starts_with(|c: char| c.is_ascii_digit())
        && ![" ms", " bytes"].iter().any(|unit| after.starts_with(unit));
    let is_status = follows_request
        || first.starts_with("HTTP/")
        || is_one_of(first, "http status statuscode status_code http_status")
        || is_named && is_one_of(second, "status");
    is_status.then(|| code(number.starts_with('5')))
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.as_bytes().split(|b| *b == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}
