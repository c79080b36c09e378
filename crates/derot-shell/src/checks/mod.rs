//! What the output of test, build and lint runs says.
//!
//! `read` decides outcomes: `states` follows the exit codes,
//! `output` marks the telling lines, `attribute` shares them out and `verdict` weighs them.
//! Where the evidence is thin or at odds, the outcome is `Unknown`.

mod attribute;
mod cause;
mod commits;
mod output;
mod read;
mod results;
mod signature;
mod states;
mod survey;
#[cfg(test)]
mod tests;
mod verdict;
mod writes;

use serde::{Deserialize, Serialize};

pub use self::attribute::is_task;
pub use self::cause::{cause, is_exception, states_error};
pub use self::read::read;
pub use self::results::{TestResults, is_file_name, test_results};
pub use self::survey::{Survey, survey};
pub use self::writes::write_failed;
pub use crate::shell::check::{Breadth, Check, CheckKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    /// Neither the exit code nor the output tells.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The failing test, where there is one.
    pub name: Option<String>,
    /// The assertion or diagnostic: one masked line of at most 200 characters.
    pub message: String,
    /// `path` or `path:line`, as printed.
    pub location: Option<String>,
    /// Equal for the same failure: keeps the name and the assertion's values; ignores times,
    /// addresses, temporary paths and line numbers.
    pub signature: u64,
    /// The code under test never ran: a missing tool, a sandbox or network refusal, bad usage.
    pub environmental: bool,
    /// No test or diagnostic could be made out, so an equal signature may be a different failure.
    #[serde(default)]
    pub vague: bool,
}

/// One check that ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// Index into the script's steps.
    pub step: usize,
    pub check: Check,
    pub outcome: Outcome,
    /// Distinct, in output order, at most 20. A failed run has at least one.
    pub failures: Vec<Failure>,
    /// Whether `failures` is all of them: not when the output was filtered, cut or stopped early.
    pub complete: bool,
    /// Set when the outcome is unknown, and it is certain that the run proves nothing.
    pub void: Option<Void>,
}

/// Why a run proves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Void {
    /// It found no test, or skipped them all.
    NoTests,
    /// A timeout or a signal ended it.
    CutShort,
    /// It goes on in the background.
    Running,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// `None` for a quiet commit.
    pub hash: Option<String>,
    pub branch: Option<String>,
    /// Empty when neither the command nor the output shows it.
    pub subject: String,
}

/// What a finished command line did.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// Leaves out checks that never started, as after a failed `&&`.
    pub runs: Vec<Run>,
    /// With the index of the step that made each.
    pub commits: Vec<(usize, Commit)>,
    /// The project's own scripts that exited non-zero. Their names do not say that they are checks.
    pub failed_scripts: Vec<Run>,
    /// The pushes that git refused, by step.
    pub failed_pushes: Vec<usize>,
    /// Steps from this index on are known not to have done their work.
    pub stopped_at: Option<usize>,
    /// The non-zero exit is an answer and no failure, as from `grep`, `diff` or `test`.
    pub benign_exit: bool,
}
