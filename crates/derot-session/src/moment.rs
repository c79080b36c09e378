//! Whether now is a good time to stop.

use derot_shell::checks::Outcome;
use derot_text::text::count;

use crate::event::TodoStatus;
use crate::ledger::Ledger;
use crate::ledger::talk::Turn;

/// A failure left alone for more calls than this is no longer being debugged.
const CHAIN_CALLS: u64 = 30;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moment {
    pub good: bool,
    pub why: String,
}

impl Moment {
    pub fn of(ledger: &Ledger) -> Self {
        match in_the_middle(ledger) {
            Some(why) => Self { good: false, why },
            None => Self { good: true, why: at_rest(ledger) },
        }
    }
}

fn in_the_middle(ledger: &Ledger) -> Option<String> {
    let step = ledger.calls.finished;
    let committed = ledger.commits.last().map(|commit| commit.step);
    if ledger.checks.comparing {
        return Some("its changes are stashed".to_owned());
    }
    let debugged = ledger.checks.all.iter().rfind(|record| {
        record.needs_fixing()
            && record.outcome == Outcome::Failed
            && step - record.ran.step <= CHAIN_CALLS
            && committed.is_none_or(|committed| committed < record.ran.step)
    });
    if let Some(record) = debugged {
        return Some(format!("in the middle of debugging: {} failed", record.name(60)));
    }
    let symptoms = &ledger.pushback.symptoms;
    if let Some(symptom) = symptoms.in_loop() {
        let fixes = count(symptom.rounds.total(), "fix");
        return Some(format!("in a fix loop: {fixes} did not work, and none is confirmed"));
    }
    let is_proven = ledger.files.unproven.is_empty() && !symptoms.attempt.paths.is_empty();
    if symptoms.unsolved().is_some_and(|it| it.other_requests == 0) && !is_proven {
        return Some(
            "in the middle of debugging: the user reports that it does not work".to_owned(),
        );
    }

    let todos = ledger.recent_todos();
    let open = ledger.open_todos().len();
    let passed = ledger.checks.all.iter().rfind(|record| record.outcome == Outcome::Passed);
    // Where nothing is ever checked, the end of the turn is the only sign of a finished task.
    let finished = ledger.talk.is_waiting() && (ledger.checks.all.is_empty() || !todos.is_empty());
    let unproven = ledger.files.unproven.total();
    let finished = finished && open == 0;
    if !ledger.files.unproven.is_empty() && !finished {
        let since = match (passed.map(|record| record.ran.step), committed) {
            (None, None) => "and no check has passed yet",
            (passed, committed) if committed > passed => "since the last commit",
            _ => "since the last passing check",
        };
        return Some(format!("{} edited {since}", count(unproven, "file")));
    }
    let begun = todos.iter().any(|todo| todo.status != TodoStatus::Open);
    if open > 0 && begun && committed.is_none_or(|committed| step - committed > 2) {
        return Some(format!(
            "in the middle of a plan: {open} of {} open",
            count(todos.len(), "to-do")
        ));
    }
    let running = ledger.calls.unfinished().filter(|_| ledger.talk.turn == Turn::Working);
    running.map(|call| format!("{call} has not returned"))
}

fn at_rest(ledger: &Ledger) -> String {
    let passed = ledger.checks.all.iter().rfind(|record| record.outcome == Outcome::Passed);
    let commit = ledger.commits.last().filter(|c| passed.is_none_or(|p| p.ran.step <= c.step));
    match (ledger.files.unproven.len(), commit, passed) {
        (0, Some(_), _) => "no source has changed since the last commit".to_owned(),
        (0, _, Some(passed)) => format!("no source has changed since {} passed", passed.name(60)),
        (0, ..) if ledger.talk.is_waiting() => "the agent has finished its turn".to_owned(),
        (0, ..) => "no source has been changed".to_owned(),
        (n, ..) => format!("the agent has finished its task, with {} unchecked", count(n, "file")),
    }
}
