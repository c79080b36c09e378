//! What one finished call means to a playbook, from its payload alone: the log lags.

use derot_session::event::{Action, Status, ToolResult};
use derot_session::guard::{self, Attempt};
use derot_shell::checks::{self, Check, Outcome};
use derot_shell::shell::{self, Role, Script};
use derot_text::paths::{self, Nature};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Step {
    /// The project's files that it wrote.
    pub edited: Vec<String>,
    /// Paths and URLs whose content it showed.
    pub read: Vec<String>,
    /// It was a check, or may have been one.
    pub may_check: bool,
    /// Set for a command that does more than look.
    pub ran: Option<Ran>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ran {
    pub command: String,
    pub check: Option<Check>,
    pub outcome: Outcome,
}

impl Step {
    /// `None` for a call that was refused, or that does nothing to the project.
    pub fn of(attempt: &Attempt<'_>, result: &ToolResult, checks: &[String]) -> Option<Self> {
        let mut step = Self::default();
        let mut has_acted = result.status != Status::Failed;
        match &attempt.call.action {
            _ if result.status.is_refusal() => return None,
            Action::Shell { command, .. } => {
                let script = shell::understand(command, checks);
                // What the playbook itself asks for is no step of the work.
                script.has_work().then_some(())?;
                let work = || script.steps.iter().filter(|step| step.derot.is_none());
                step.may_check = work().any(|it| matches!(it.role, Role::Check(_) | Role::Unknown));
                step.ran = step.may_check.then(|| Ran::of(command, &script, result));
                let fetches = work().filter(|it| has_acted && it.text.starts_with("curl "));
                step.read.extend(fetches.filter_map(|it| url_in(&it.text)));
                // `sed -i … && pytest` has edited, however the tests end.
                has_acted |= script.steps.len() > 1;
            }
            Action::Search { .. } | Action::Other => {
                let fetches = attempt.call.tool.to_lowercase().contains("fetch") && has_acted;
                let mut values = attempt.arguments.iter().filter(|_| fetches);
                step.read.extend(values.find_map(|(_, value)| url_in(value)));
                step.may_check = attempt.call.action == Action::Other && !attempt.call.is_ours();
            }
            Action::Delegate { .. } => step.may_check = true,
            Action::Read { .. } | Action::Edit(_) => {}
            _ => return None,
        }
        if has_acted {
            let (shown, written) = guard::shown_and_written(attempt);
            step.read.extend(shown);
            step.edited.extend(written.into_iter().filter(|path| is_work(path)));
        }
        Some(step)
    }
}

impl Ran {
    fn of(command: &str, script: &Script, result: &ToolResult) -> Self {
        let reading = checks::read(script, &result.output, result.exit);
        let failed = reading.runs.iter().find(|run| run.outcome == Outcome::Failed);
        let run = failed.or(reading.runs.last());
        let outcome = match (run, result.status, result.exit) {
            (_, Status::Running, _) => Outcome::Unknown,
            (Some(run), ..) if run.outcome != Outcome::Unknown => run.outcome,
            _ if reading.benign_exit => Outcome::Unknown,
            (_, Status::Failed, _) => Outcome::Failed,
            // Not every host tells a hook the exit code, and a pipe hides it.
            (None, _, Some(0)) if script.steps.len() == 1 => Outcome::Passed,
            _ if checks::states_error(&result.output) => Outcome::Failed,
            (Some(_), ..) => Outcome::Unknown,
            (None, ..) => Outcome::Passed,
        };
        Self { command: command.to_owned(), check: run.map(|run| run.check.clone()), outcome }
    }
}

/// Whether a written path is one file of the project's own, and no throwaway.
pub fn is_work(path: &str) -> bool {
    !paths::is_elsewhere(path)
        && !["~/", ".derot/", ".git/"].iter().any(|start| path.starts_with(start))
        && !path.contains(['*', '$'])
        && paths::nature(path) != Nature::Scratch
}

fn url_in(text: &str) -> Option<String> {
    let mut words = text.split(|c: char| c.is_whitespace() || "'\"<>".contains(c));
    let url = words.find(|word| word.starts_with("http://") || word.starts_with("https://"))?;
    Some(url.trim_end_matches(['.', ',']).to_owned())
}
