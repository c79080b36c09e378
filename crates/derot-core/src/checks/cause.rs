//! The line that best explains a failure, in output of no known format.

use super::output::{Lines, Says};
use super::{Failure, signature};
use crate::text;

/// The line of any failed call's output that best names its cause, with a signature.
///
/// It is `vague` when no line names a cause.
pub fn cause(output: &str) -> Failure {
    const EDGE: usize = 16 * 1024;
    let (start, end) = (text::head(output, EDGE), text::tail(output, EDGE));
    let edges = if output.len() > 2 * EDGE { format!("{start}\n{end}") } else { output.to_owned() };
    let plain = text::plain(&edges);
    let lines = Lines::new(&plain);
    let found = lines.marks().into_iter().filter_map(|mark| match mark.says {
        Says::Found(found) => Some(found),
        _ => None,
    });
    if let Some(found) = found.min_by_key(|found| found.brief) {
        return found.failure();
    }
    let (rank, line) = best(&lines.bare);
    let is_whole = lines.bare.iter().filter(|line| !line.is_empty()).count() == 1;
    Failure { vague: rank < Rank::Error && !is_whole, ..signature::failure(None, line, None, true) }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Plain,
    /// Mentions failing.
    Hint,
    /// Starts as an error message does.
    Error,
    /// The tool never got to work, or an exception ended it.
    Fatal,
}

/// The first line of the highest rank, but the last of exceptions and plain lines.
pub(super) fn best<'a>(lines: &[&'a str]) -> (Rank, &'a str) {
    let mut best = (Rank::Plain, "no output");
    let middle = 400..lines.len().saturating_sub(400);
    let mut in_traceback = false;
    for (_, line) in
        lines.iter().enumerate().filter(|(i, line)| !line.is_empty() && !middle.contains(i))
    {
        let ends_traceback = in_traceback && is_exception(line);
        in_traceback = in_traceback && !ends_traceback || line.starts_with("File \"");
        let rank = if ends_traceback { Rank::Fatal } else { rank(line) };
        if rank > best.0 || rank == best.0 && (ends_traceback || rank == Rank::Plain) {
            best = (rank, line);
        }
    }
    best
}

/// `TypeError: …`, `AssertionError [ERR_ASSERTION]: …` or a bare `KeyboardInterrupt`.
pub(super) fn is_exception(line: &str) -> bool {
    let end = line.bytes().position(|b| !b.is_ascii_alphanumeric() && b != b'.' && b != b'_');
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    let endings = [
        "Error",
        "Exception",
        "Exit",
        "Interrupt",
        "DoesNotExist",
        "NotFound",
        "Configured",
        "Failed",
    ];
    (rest.is_empty() || rest.starts_with(':') || rest.starts_with(" ["))
        && endings.iter().any(|end| name.ends_with(end))
}

/// A sandbox or the network said no.
pub(super) fn is_refusal(message: &str) -> bool {
    let signs = [
        "peration not permitted",
        "Read-only file system",
        "read-only file system",
        "listen EPERM",
        "ENOTFOUND",
        "EAI_AGAIN",
        "ould not resolve host",
        "failure in name resolution",
        "etwork is unreachable",
        "No space left on device",
        "connect to the Docker daemon",
    ];
    signs.iter().any(|sign| message.contains(sign))
}

/// A missing tool or bad usage.
pub(super) fn is_environmental(message: &str) -> bool {
    let lower = text::head(message, 400).to_ascii_lowercase();
    let signs = [
        "command not found",
        "is not recognized as",
        "missing script",
        "script not found",
        "no rule to make target",
        "no such command",
        "could not find `cargo.toml`",
        "unrecognized argument",
        "unrecognized subcommand",
        "unrecognized option",
        "unknown option",
        "unknown flag",
        "unexpected argument",
        "flag provided but not defined",
        "file or directory not found",
        "can't open file",
        "does not contain recipe",
        "no task ",
        "does not contain main module",
        "go.mod file not found",
        "are not trusted",
        "executable file not found",
        "could not determine executable",
        "no importer manifest",
        "no_importer_manifest",
        "permission denied",
        "no such host",
        "bad interpreter",
    ];
    let from_shell = ["sh:", "bash:", "zsh:", "env:", "(eval):", "timeout:"]
        .iter()
        .any(|shell| lower.split(' ').next().is_some_and(|first| first.contains(shell)));
    signs.iter().any(|sign| lower.contains(sign))
        || from_shell && (lower.ends_with("not found") || lower.contains("no such file") || lower.contains("no matches found"))
        || lower.contains("command \"") && lower.contains("\" not found")
        // An import error quotes the name; `python -m` does not.
        || lower.split_once("no module named ").is_some_and(|(_, name)| !name.starts_with('\'') || name.starts_with("'pytest'"))
}

fn rank(line: &str) -> Rank {
    let lower = text::head(line, 400).to_ascii_lowercase();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| lower.starts_with(prefix));
    let holds = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    // These only repeat that something else failed.
    let is_epilogue = starts(&[
        "error: script ",
        "error: recipe ",
        "error task failed",
        "error command failed",
        "error: could not compile",
        "error: test failed",
        "error: failed to push",
        "npm err",
        "husky - ",
        "exit code",
        "exit status",
    ]) || holds(&["elifecycle", ": *** [", " exited with code"]);
    if starts(&["warn", "hint:", "at ", "+", "(pass)", "✓", "✔"]) {
        Rank::Plain
    } else if is_environmental(line) || is_refusal(line) {
        Rank::Fatal
    } else if is_epilogue {
        Rank::Hint
    } else if is_exception(line)
        || starts(&[
            "error",
            "fatal",
            "panic:",
            "[error]",
            "e   ",
            "! [",
            "conflict (",
            "segmentation fault",
        ])
        || holds(&[": error", "no such file"])
    {
        Rank::Error
    } else if holds(&[
        "error",
        "fail",
        "cannot ",
        "could not ",
        "unable to ",
        "not found",
        "invalid",
        "timed out",
    ]) {
        Rank::Hint
    } else {
        Rank::Plain
    }
}
