//! The calls and lines that would bring a secrets file, or derot's own files, into the index.

use derot_session::event::Action;
use derot_session::guard::{self, Attempt};
use derot_shell::shell::wiring::Prints;
use derot_shell::shell::{Script, Step};
use derot_text::paths::{self, LOCAL};
use derot_text::secret_files;
use serde::{Deserialize, Serialize};

/// derot commands that quote other text, which cannot be separated from the rest of a line's
/// output.
const QUOTING: [&str; 4] = ["show", "pack", "handoff", "review"];

/// How much of a call is indexed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Share {
    All,
    /// It shows a listed file that is harmless now. The result must look harmless too.
    AllIfPlain,
    /// What was asked, and not the result.
    Request,
    /// Only the name of the secrets file, because the command may spell out what it writes there.
    Name(String),
    Nothing,
}

impl Share {
    pub fn allows(&self, result: &str) -> bool {
        *self == Self::All || *self == Self::AllIfPlain && !secret_files::has_token(result)
    }
}

/// Says of a listed file, by its absolute path, that it is there and holds no secrets.
pub type IsHarmless<'a> = &'a dyn Fn(&str) -> bool;

/// The files of one session's project.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// What relative paths start from.
    pub folder: &'a str,
    pub is_harmless: IsHarmless<'a>,
}

impl Files<'_> {
    /// Whether to keep this file's `text` out of the index. A log shows a listed file as it once
    /// was, so it is indexed only if the file is harmless now and `text` has no random-looking
    /// words.
    pub fn withholds(&self, path: &str, text: &str) -> bool {
        path.contains(LOCAL) || self.holds_secrets(path, text)
    }

    fn holds_secrets(&self, path: &str, text: &str) -> bool {
        secret_files::is_listed(path)
            && (secret_files::has_token(text)
                || !(self.is_harmless)(&paths::resolve(self.folder, path)))
    }
}

pub fn of_line(attempt: &Attempt<'_>, script: &Script, is_harmless: IsHarmless<'_>) -> Share {
    if !script.has_work() {
        return Share::Nothing;
    }
    let (shown, written) = guard::shown_and_written(attempt);
    let quotes_ours = |step: &Step| match &step.derot {
        Some(verb) => QUOTING.contains(&&**verb) && step.wiring.view.diverted.is_none(),
        None => step.wiring.prints == Prints::Text && step.text.contains(LOCAL),
    };
    let files = Files { folder: attempt.root, is_harmless };
    let line = match &attempt.call.action {
        Action::Shell { command, .. } => command,
        _ => "",
    };
    match written.into_iter().find(|path| files.holds_secrets(path, line)) {
        Some(path) => Share::Name(path),
        None if shown.iter().any(|path| files.withholds(path, "")) => Share::Request,
        None if script.steps.iter().any(quotes_ours) => Share::Request,
        None if shown.iter().any(|path| secret_files::is_listed(path)) => Share::AllIfPlain,
        None => Share::All,
    }
}

/// Without the lines that a search or a diff took from such files.
pub fn lines(output: &str, files: Files<'_>) -> String {
    let mut in_diff: Vec<&str> = Vec::new();
    let mut kept = String::with_capacity(output.len());
    for line in output.split_inclusive('\n') {
        let headers = ["index ", "new ", "old ", "deleted ", "similarity ", "rename "];
        if let Some(paths) = line.strip_prefix("diff --git ") {
            let paths = paths.split_whitespace().map(|path| path.trim_matches('"'));
            in_diff = paths
                .map(|it| it.strip_prefix("a/").or(it.strip_prefix("b/")).unwrap_or(it))
                .collect();
            in_diff.retain(|path| path.contains(LOCAL) || secret_files::is_listed(path));
        } else if !line.starts_with(['+', '-', ' ', '@', '\\', '\n'])
            && !headers.iter().any(|header| line.starts_with(header))
        {
            in_diff.clear();
        }
        // A line that starts with `credentials:` is a key in some text, not a search hit in a file
        // of that name.
        let searched = line.split_once(':').map(|(path, _)| path);
        let searched = searched.filter(|path| path.contains(['.', '/']) && !path.contains(' '));
        if !in_diff.iter().copied().chain(searched).any(|path| files.withholds(path, line)) {
            kept.push_str(line);
        }
    }
    kept
}
