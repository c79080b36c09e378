//! Why an attempt failed or a run stopped. The names are part of the JSON and of stored files.

use derot_shell::checks::{self, Outcome};
use derot_shell::shell;
use derot_text::{secrets, text};
use serde::{Deserialize, Serialize};

const SHOWN_FAILURES: usize = 6;
const SHOWN_LINES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Done,
    Blocked,
    Approval,
    Taken,
    MaxSessions,
    NoProgress,
    RateLimit,
    Denied,
    AgentError,
    StartFailed,
    Interrupted,
    Error,

    CheckFailed,
    NoTests,
    TestsMissing,
    BrokeTask,
    EditedTasks,
    EditedCheck,
    NoChange,
    EmptyReply,
    Crashed,
    Hung,
    Looped,
    TimeLimit,
    ToolCallLimit,
    TokenLimit,
    CommitRefused,
    Uncommittable,
    Secret,
    Forbidden,
    BadReply,
    ReviewGaps,
    MergeConflict,
}

/// All text in it is masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    /// One line.
    pub text: String,
    /// What the next attempt should know besides: errors, or a reviewer's gaps.
    #[serde(default)]
    pub details: Vec<String>,
    /// The file that holds its diff, and the git ref that holds its work.
    pub diff: Option<String>,
    pub saved: Option<String>,
    /// The files that it changed, in a few words.
    pub changed: Option<String>,
    /// Equal for attempts that left the same files.
    pub tree: Option<String>,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Failure {
    pub fn new(reason: Reason, words: impl AsRef<str>) -> Self {
        let text = text::excerpt(words.as_ref(), 600);
        Self { reason, text, details: vec![], diff: None, saved: None, changed: None, tree: None }
    }

    /// `lead` says what failed; the command's output says how.
    pub fn of_command(reason: Reason, lead: &str, command: &str, output: &str) -> Self {
        let reading = checks::read(&shell::understand(command, &[]), output, Some(1));
        let failed = reading.runs.into_iter().filter(|run| run.outcome == Outcome::Failed);
        let named = failed.flat_map(|run| run.failures).filter(|failure| !failure.vague);
        let mut details: Vec<String> = named.take(SHOWN_FAILURES).map(|it| it.line()).collect();
        let cause = details.first().cloned().unwrap_or_else(|| checks::cause(output).line());
        if details.is_empty() {
            details = last_lines(output, SHOWN_LINES);
        }
        details.retain(|line| *line != cause);
        let text =
            if output.trim().is_empty() { lead.to_owned() } else { format!("{lead}: {cause}") };
        Self { details, ..Self::new(reason, text) }
    }

    /// The same failure, with `lead` before its text.
    pub fn with_lead(self, lead: &str) -> Self {
        Self { text: format!("{lead}{}", self.text), ..self }
    }

    /// `check-failed: …`
    pub fn line(&self) -> String {
        format!("{}: {}", self.reason, self.text)
    }
}

/// Masked before they are split, since a private key spans lines.
pub fn last_lines(output: &str, count: usize) -> Vec<String> {
    let plain = text::plain(text::tail(output, 32 << 10));
    let masked = secrets::mask(&plain);
    let lines: Vec<&str> = masked.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].iter().map(|l| text::excerpt(l, 200)).collect()
}
