//! The stop gate: sends the agent back once, and only when the ledger leaves no doubt.

use derot_session::analysis::Analysis;
use derot_session::ledger::Ledger;
use derot_session::ledger::checks::Record;
use derot_session::settings::Settings;
use derot_shell::checks::CheckKind;
use derot_text::marks::SIGNATURE;
use derot_text::text::{self, count};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// The prompts that hooks have seen.
    prompts: u64,
    interrupted: bool,
    /// The turn in which the agent was last sent back, by the hooks' count and the log's.
    turn: Option<(u64, u64)>,
    /// `Files::changes` at the time. Until it moves, a claim is the same claim.
    changes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SentBack {
    pub fact: String,
    /// For the agent.
    pub text: String,
}

impl Gate {
    pub fn prompt(&mut self) {
        (self.prompts, self.interrupted) = (self.prompts + 1, false);
    }

    pub fn interrupt(&mut self) {
        self.interrupted = true;
    }

    /// `analysis` must be of the whole session. With no `reply`, the log has it. `usual` names
    /// the project's tests, if it can. The error says why the agent may stop.
    pub fn judge(
        &mut self,
        analysis: &Analysis,
        settings: &Settings,
        reply: Option<&str>,
        usual: impl FnOnce() -> Option<String>,
    ) -> Result<SentBack, &'static str> {
        let ledger = &analysis.ledger;
        let (turn, changes) = (Some((self.prompts, ledger.talk.turns.0)), ledger.files.changes);
        if self.turn == turn || self.changes == Some(changes) {
            return Err("the agent was already sent back for this turn or these edits");
        } else if self.interrupted || ledger.talk.interrupted || ledger.calls.was_refused() {
            return Err("the user interrupted the turn or refused a call");
        } else if ledger.calls.unfinished().is_some() || ledger.calls.awaits_job() {
            return Err("a call or a job has not ended");
        } else if changes == 0 || ledger.files.edited.is_empty() {
            return Err("the session has edited nothing");
        }
        let (fact, step) = if reply.is_some_and(|reply| reply.trim().is_empty()) {
            let open = open_work(ledger).ok_or("the reply is empty, but no work is open")?;
            let fact = format!("ended on an empty reply, though {open}");
            let check = proof(ledger, CheckKind::Mixed).or_else(usual);
            let check = check.map(|check| format!(" and run {check}")).unwrap_or_default();
            (fact, format!("Carry on{check}, or tell the user where the work stands."))
        } else {
            let (fact, kind) = analysis
                .signals
                .refute(reply, ledger)
                .ok_or("the reply makes no claim that the log refutes")?;
            let tests = matches!(kind, CheckKind::Test | CheckKind::Mixed);
            let check = proof(ledger, kind).or_else(|| tests.then(usual)?);
            let check = check.unwrap_or_else(|| "that check".to_owned());
            if settings.is_muted("unproven-claim") {
                return Err("`unproven-claim` is muted");
            }
            (fact, format!("Run {check} and report its result, or say that this is unchecked."))
        };
        (self.turn, self.changes) = (turn, Some(changes));
        Ok(SentBack { text: format!("{SIGNATURE} You {fact}. {step}"), fact })
    }
}

fn open_work(ledger: &Ledger) -> Option<String> {
    if let Some(record) = ledger.checks.all.iter().rfind(|record| record.needs_fixing()) {
        return Some(format!("the last run of {} failed", record.name(100)));
    }
    let open = ledger.open_todos();
    if let Some(first) = open.first() {
        let first = text::shorten(&first.text, 80);
        return Some(format!("your list has {} open (\"{first}\")", count(open.len(), "to-do")));
    }
    let edit =
        ledger.files.recent.last().filter(|edit| edit.mark.place.time >= ledger.talk.turns.1)?;
    (ledger.files.unproven.contains(&edit.path))
        .then(|| format!("no check has passed since {} changed", edit.path))
}

/// A command that the session has run itself: the one that fails, else the widest.
fn proof(ledger: &Ledger, kind: CheckKind) -> Option<String> {
    let fits = |record: &&Record| {
        !record.is_git_hook()
            && (kind == CheckKind::Mixed || [kind, CheckKind::Mixed].contains(&record.check.kind))
    };
    let rank = |record: &&Record| {
        (
            record.is_failing(),
            record.check.kind == CheckKind::Test,
            record.check.selection.is_empty(),
        )
    };
    let record = ledger.checks.all.iter().filter(fits).max_by_key(rank)?;
    Some(match record.ran.dir.as_str() {
        "" => record.name(200),
        dir => format!("{} in {}", record.name(200), text::code(dir)),
    })
}
