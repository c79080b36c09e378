//! What a summary of a session leaves out: its pins, the files that it edited, its open failures.

use derot_session::ledger::Ledger;
use derot_session::ledger::checks::Record;
use derot_session::ledger::files::State;
use derot_session::signals::lost_in_compaction::{FAILING, restates, tells_of};
use derot_session::stamp;
use derot_text::label::Role;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::Words;

use super::{Finding, Severity};
use crate::handoff::Stamp;

/// `summary` is all the notes together. `edited` has the subagents' files too.
pub fn left_out(
    summary: &str,
    ledger: &Ledger,
    pins: &[String],
    edited: &[String],
) -> Vec<Finding> {
    // If derot's own page says that it is full, omissions are only warnings: it tells where the
    // rest is.
    let labels = stamp::labels_of(summary);
    let is_full = Stamp::find(summary).is_ok_and(|stamp| stamp.is_some())
        && summary.lines().any(|line| labels.role(line) == Some(Role::Overflow));
    let grave = if is_full { Severity::Warning } else { Severity::Error };
    let lower = summary.to_lowercase();
    let unwrapped = text::one_line(&lower);
    let mut findings = Vec::new();
    for pin in pins {
        if !restates(&lower, pin) && !unwrapped.contains(&text::one_line(&pin.to_lowercase())) {
            let message = format!("the pin \"{}\" is left out", text::excerpt(pin, 200));
            findings.push(Finding::new("omitted-pin", grave, None, message));
        }
    }
    let is_told = |record: &Record| {
        let command = text::head(&record.ran.command, 60).to_lowercase();
        let names = |line: &&str| line.contains(&command) || line.contains(&record.check.runner);
        record.open.iter().any(|open| tells_of(&lower, &open.failure))
            || lower.lines().filter(names).any(|line| Words::new(line).has(FAILING))
    };
    for record in ledger.checks.failing().filter(|record| !is_told(record)) {
        let first = record
            .open
            .first()
            .map(|open| format!(": {}, {}", open.subject(), open.failure.message));
        let message =
            format!("the failure of {} is left out{}", record.name(80), first.unwrap_or_default());
        findings.push(Finding::new("omitted-failure", grave, None, message));
    }
    for path in edited {
        let is_undone = ledger.files.is_in(path, State::Restored);
        let name = paths::file_name(path).to_lowercase();
        let is_part = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let is_named = lower.match_indices(&name).any(|(at, _)| !lower[..at].ends_with(is_part));
        if !is_undone && !is_named && paths::nature(path) != Nature::Scratch {
            let message = format!("the edit to {} is left out", text::code(path));
            findings.push(Finding::warning("omitted-file", None, message));
        }
    }
    findings
}
