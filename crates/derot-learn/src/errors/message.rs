//! The line of a command's output that says what went wrong, and its identity.

use derot_session::event::{Status, ToolResult};
use derot_shell::checks;
use derot_text::{hash, paths, text};
use serde::{Deserialize, Serialize};

/// So much of each end of an output is searched for the phrases below.
const EDGE: usize = 1_200;
const MAX_LINE: usize = 400;

/// The surroundings are at fault, or the way the tool was called, and the code never ran. These are
/// plain enough to count when a pipe hides the exit code.
const ENVIRONMENT: &str = "command not found|is not recognized as|no module named|missing script|\
    script not found|no rule to make target|could not find command|no such command|unknown flag|\
    unrecognized option|unrecognized argument|illegal option|invalid option|unknown json field|\
    unexpected argument|no matches found|bad interpreter|externally-managed-environment|\
    is being deprecated|cannot find package|could not find `cargo.toml`|go.mod file not found|\
    does not contain main module|dubious ownership|are not trusted|connect to the docker daemon|\
    executable doesn't exist|executable file not found|operation not permitted|\
    read-only file system|gpg failed to sign|unsupported engine|error no task|\
    unrecognized subcommand|failed to spawn|.lock': file exists|\
    command \"|cannot find module '";
/// A passing run may print these too, so they count only when the command failed.
const WHEN_FAILED: &str = "permission denied|connection refused|econnrefused|address already in use|\
    eaddrinuse|environment variable|env var|is not set|must be set|unbound variable|keyerror: '|\
    authentication failed|could not resolve host|unknown option|unknown command|out of memory|\
    error while loading shared|library not loaded|did you forget to run|: not found";
/// These depend on the state of the moment, so the same words say nothing of an earlier fix.
const PASSING: &str = "no such file or directory|did not match any file|timed out|conflict|\
    nothing to commit|no matches found|rate limit|no output|no error is shown|exit code|exit status|exited with";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Equal for the same error, whichever shell reported it and whatever times or ports it names.
    pub key: u64,
    pub text: String,
    pub class: Class,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// The shell has no program of this name.
    Missing(String),
    Environment,
    /// A failing test or a diagnostic, with the name of the file that it points to.
    Code(Option<String>),
    Other,
}

impl Message {
    /// `None` for a command that worked, which costs only a search of the output's two ends.
    pub fn of(result: &ToolResult) -> Option<Self> {
        let has_failed = match result.status {
            Status::Failed => true,
            Status::Ok => false,
            _ => return None,
        };
        let output = result.output.as_str();
        let end = (output.len() > EDGE).then(|| text::tail(output, EDGE));
        let mut edges = [text::head(output, EDGE)].into_iter().chain(end);
        if let Some(line) = edges.find_map(|edge| environment_line(edge, has_failed)) {
            return Some(Self::of_environment(&line));
        }
        let cause = has_failed.then(|| checks::cause(output))?;
        let lower = cause.message.to_ascii_lowercase();
        let is_code = !cause.vague && (cause.name.is_some() || cause.location.is_some());
        let is_telling = !cause.vague || names_a_fault(&lower);
        if !is_telling || cause.message.len() < 16 || !is_code && has(&lower, PASSING) {
            return None;
        }
        let file = cause.location.as_deref().and_then(|it| paths::file_name(it).split(':').next());
        let class = if is_code { Class::Code(file.map(str::to_owned)) } else { Class::Other };
        let name = cause.name.map(|name| format!("{name}: ")).unwrap_or_default();
        Some(Self { key: cause.signature, text: name + &cause.message, class })
    }

    pub fn is_environmental(&self) -> bool {
        matches!(self.class, Class::Missing(_) | Class::Environment)
    }

    /// Whether another git held the repository's lock, which any git command may run into.
    pub(crate) fn is_about_lock(&self) -> bool {
        self.text.contains(".lock': File exists")
    }

    /// Whether the program refused its arguments, which only other arguments can mend.
    pub(crate) fn is_about_usage(&self) -> bool {
        let phrases = "unknown flag|unknown option|unknown json|illegal option|invalid option|\
            unrecognized|unexpected argument|no matches found|is being deprecated";
        has(&self.text.to_ascii_lowercase(), phrases)
    }

    fn of_environment(line: &str) -> Self {
        let line = without_shell(line);
        let missing = (line.strip_prefix("command not found: "))
            .or_else(|| line.strip_suffix(": command not found"))
            .or_else(|| line.strip_suffix(": not found"))
            .map(|name| name.rsplit(": ").next().unwrap_or(name))
            .filter(|name| !name.contains(' '));
        match missing.map(|name| text::excerpt(name, 80)) {
            Some(name) => {
                let text = format!("{name}: command not found");
                Self { key: hash::of(&text), text, class: Class::Missing(name) }
            }
            None => Self {
                key: checks::cause(line).signature,
                text: text::excerpt(line, 160),
                class: Class::Environment,
            },
        }
    }
}

fn has(lower: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| lower.contains(phrase))
}

fn names_a_fault(lower: &str) -> bool {
    has(lower, "error|cannot |could not |unable to |invalid|unknown |unsupported|required")
}

fn environment_line(edge: &str, has_failed: bool) -> Option<String> {
    let is_sign = |lower: &str| has(lower, ENVIRONMENT) || has_failed && has(lower, WHEN_FAILED);
    if !is_sign(&edge.to_ascii_lowercase()) {
        return None;
    }
    let safe = text::safe(edge);
    let mut lines = safe.lines().map(str::trim).filter(|line| line.len() <= MAX_LINE);
    let found = lines.find(|line| {
        let lower = line.to_ascii_lowercase();
        is_sign(&lower) && !is_look_alike(line, &lower)
    });
    found.map(str::to_owned)
}

/// A line that has one of the phrases, and is no error of the surroundings.
fn is_look_alike(line: &str, lower: &str) -> bool {
    let after = |phrase: &str| lower.find(phrase).map(|at| &line[at + phrase.len()..]);
    let is_variable = |rest: &str| {
        let name = rest.split('\'').next().unwrap_or_default();
        name.len() > 3 && !name.contains(|c: char| c.is_ascii_lowercase())
    };
    let first = lower.split([' ', ':']).next().unwrap_or_default();
    // A match of `grep -n`, a line of a diff, or source code that prints such a message.
    let is_quoted = lower.split(':').take(2).any(|part| part.parse::<u32>().is_ok())
        && !lower.starts_with(['(', '/'])
        && !first.ends_with("sh")
        || lower.starts_with(['+', '-', '#', '*', '"', '|', '✓', '✔'])
        || lower.starts_with("//")
        || has(lower, "echo |raise |throw |assert|expect|print(|errorf(|console.");
    is_quoted
        || lower.starts_with("node_modules/")
        // A pattern of paths that matches nothing says only that the files are not there.
        || after("no matches found").is_some_and(|rest| !rest.contains(['=', '[', '?']))
        || has(lower, "note: |hint: |warn|shell-snapshots/|.bashrc|.zshrc|.zshenv|.profile|_profile")
        || after("keyerror: '").is_some_and(|rest| !is_variable(rest))
        || after("cannot find module '").is_some_and(|rest| rest.starts_with('.'))
        || after("command \"").is_some_and(|_| !has(lower, "not found|not find|unknown"))
        || lower.contains(": not found") && !has(lower, "sh: |env: ")
}

/// Without `/bin/bash: line 1: `, `(eval):1: ` or `sh: 1: `.
fn without_shell(line: &str) -> &str {
    let Some((speaker, mut rest)) = line.split_once(':') else { return line };
    if speaker.contains(' ') || !speaker.ends_with("sh") && speaker != "(eval)" {
        return line;
    }
    while let Some((part, after)) = rest.split_once(':') {
        let part = part.trim().trim_start_matches("line ");
        if part != "-c" && part != "eval" && part.parse::<u32>().is_err() {
            break;
        }
        rest = after;
    }
    rest.trim_start()
}
