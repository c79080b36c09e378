//! The calls and lines that would bring a secrets file, or derot's own files, into the index.

use crate::guard::{self, Attempt};
use crate::paths;
use crate::shell::wiring::Prints;
use crate::shell::{Script, Step};

const LOCAL: &str = ".derot/local";
/// These print text that cannot be told from that of the line's other commands.
const QUOTING: [&str; 4] = ["show", "pack", "handoff", "review"];

/// How much of a call is indexed.
#[derive(Debug, PartialEq)]
pub enum Share {
    All,
    /// What was asked, and not the result.
    Request,
    /// The command may spell out what it writes, so only the secrets file's name.
    Name(String),
    Nothing,
}

pub fn is_withheld(path: &str) -> bool {
    paths::holds_secrets(path) || path.contains(LOCAL)
}

pub fn of_line(attempt: &Attempt<'_>, script: &Script) -> Share {
    if !script.has_work() {
        return Share::Nothing;
    }
    let (shown, written) = guard::shown_and_written(attempt);
    let quotes_ours = |step: &Step| match &step.derot {
        Some(verb) => QUOTING.contains(&&**verb) && step.wiring.view.diverted.is_none(),
        None => step.wiring.prints == Prints::Text && step.text.contains(LOCAL),
    };
    match written.into_iter().find(|path| paths::holds_secrets(path)) {
        Some(path) => Share::Name(path),
        None if shown.iter().any(|path| is_withheld(path)) => Share::Request,
        None if script.steps.iter().any(quotes_ours) => Share::Request,
        None => Share::All,
    }
}

/// Without the lines that a search or a diff took from such files.
pub fn lines(output: &str) -> String {
    let mut in_diff = false;
    let is_kept = |line: &&str| {
        if let Some(files) = line.strip_prefix("diff --git ") {
            in_diff = files.split_whitespace().any(is_withheld);
        } else {
            in_diff &= line.starts_with(['+', '-', ' ', '@', '\\', '\n'])
                || ["index ", "new ", "old ", "deleted ", "similarity ", "rename "]
                    .iter()
                    .any(|header| line.starts_with(header));
        }
        // `id_token:` and `credentials:` are keys in a text, and no files.
        let is_file =
            |path: &str| path.contains(['.', '/']) && !path.contains(' ') && is_withheld(path);
        !in_diff && !line.split_once(':').is_some_and(|(path, _)| is_file(path))
    };
    output.split_inclusive('\n').filter(is_kept).collect()
}
