//! Decides which of a line's checks printed each mark. A mark that could be anyone's is no one's.

use std::ops::Range;

use derot_text::words::among;

use super::output::{Mark, Says};
use super::{Check, CheckKind};
use crate::shell::check::runners::Family;

/// A check, or a git command whose hooks may run some.
pub(super) struct Candidate {
    pub step: usize,
    pub check: Check,
    pub is_hook: bool,
    /// The lines that it could have printed.
    pub window: Range<usize>,
    /// It is known to have succeeded.
    pub passed: bool,
    /// No filter could have dropped its summary.
    pub shows_summary: bool,
}

/// For each mark, the candidates that may have printed it.
pub(super) fn owners(marks: &[Mark], candidates: &[Candidate], lines: &[&str]) -> Vec<Vec<usize>> {
    let mut summaries = vec![0; candidates.len()];
    let assign = |mark: &Mark| {
        let mut fit: Vec<usize> =
            (0..candidates.len()).filter(|i| could_print(&candidates[*i], mark)).collect();
        let mut prefer = |is: &dyn Fn(&Candidate) -> bool| {
            if fit.len() > 1 && fit.iter().any(|i| is(&candidates[*i])) {
                fit.retain(|i| is(&candidates[*i]));
            }
        };
        if matches!(
            mark.says,
            Says::Failed { .. }
                | Says::Found(_)
                | Says::TaskFailed(_)
                | Says::Hook { failed: true }
        ) {
            prefer(&|candidate| !candidate.passed);
        }
        prefer(&|candidate| !candidate.is_hook);
        let label = match &mark.says {
            Says::TaskFailed(name) => Some(name.as_str()),
            _ => lines[mark.line].strip_prefix('[').and_then(|rest| rest.split(']').next()),
        };
        prefer(&|candidate| candidate.check.runner.rsplit(' ').next() == label);
        prefer(&|candidate| {
            candidate.check.kind == mark.kind || candidate.check.kind == CheckKind::Mixed
        });
        prefer(&|candidate| candidate.check.runner != "gofmt");
        // Runs of one tool each end with a summary, so counting those tells them apart.
        if let [first, _, ..] = fit[..] {
            let in_turn = fit.iter().all(|i| {
                let Candidate { check, shows_summary, .. } = &candidates[*i];
                *shows_summary
                    && check.runner == candidates[first].check.runner
                    && sums_up_once(check)
            });
            if in_turn && let Some(current) = fit.iter().copied().find(|i| summaries[*i] == 0) {
                fit = vec![current];
            }
        }
        if let (
            [owner],
            Says::Passed { closes: true } | Says::Failed { closes: true } | Says::NoTests,
        ) = (&fit[..], &mark.says)
        {
            summaries[*owner] += 1;
        }
        fit
    };
    marks.iter().map(assign).collect()
}

/// Whether the check runs tools that the command does not name.
pub fn is_task(check: &Check) -> bool {
    check.runner.starts_with("npm ") || Family::of(&check.runner) == Family::Any
}

fn could_print(candidate: &Candidate, mark: &Mark) -> bool {
    let check = &candidate.check;
    let is_task = is_task(check);
    candidate.window.contains(&mark.line)
        && match mark.says {
            Says::Hook { .. } => check.kind == CheckKind::Mixed,
            // These print diagnostics or nothing.
            Says::Passed { .. } | Says::Failed { .. }
                if among(&check.runner, "gofmt cc")
                    || matches!(check.runner.as_str(), "go vet" | "go build") =>
            {
                false
            }
            Says::TaskFailed(_) => is_task || Family::of(&check.runner) == Family::C,
            _ if mark.kind == CheckKind::Test
                && matches!(check.kind, CheckKind::Build | CheckKind::Lint) =>
            {
                false
            }
            _ => is_task || mark.family == Family::Any || mark.family == Family::of(&check.runner),
        }
}

fn sums_up_once(check: &Check) -> bool {
    matches!(
        check.runner.as_str(),
        "pytest"
            | "unittest"
            | "django test"
            | "runtests.py"
            | "jest"
            | "vitest"
            | "bun test"
            | "rspec"
    )
}
