//! The stop gate: sends the agent back once, and only when the ledger leaves no doubt.

use derot_session::analysis::Analysis;
use derot_session::ledger::Ledger;
use derot_session::ledger::checks::Record;
use derot_session::ledger::delivery::Delivery;
use derot_session::settings::Settings;
use derot_session::signals::{Challenge, Remedy};
use derot_shell::checks::CheckKind;
use derot_text::marks::SIGNATURE;
use derot_text::text::{self, count};
use serde::{Deserialize, Serialize};

use crate::hook::Stop;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// The prompts that hooks have seen.
    prompts: u64,
    interrupted: bool,
    /// The turn in which the agent was last sent back, by the hooks' count and the log's.
    turn: Option<(u64, u64)>,
    /// How many changes and commits there were at the time. Until that moves, a claim is the same
    /// claim.
    changes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SentBack {
    /// The signal whose finding this tells the agent of.
    pub signal: &'static str,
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

    /// `analysis` must be of the whole session. `usual` names the project's tests, if it can.
    /// The error says why the agent may stop.
    pub fn judge(
        &mut self,
        analysis: &Analysis,
        settings: &Settings,
        stop: &Stop,
        usual: impl FnOnce() -> Option<String>,
    ) -> Result<SentBack, &'static str> {
        let ledger = &analysis.ledger;
        let turn = Some((self.prompts, ledger.talk.turns.0));
        let changes = Some(ledger.files.changes + ledger.commits.total());
        if self.turn == turn || self.changes == changes {
            return Err("the agent was already sent back for this turn or these edits");
        } else if self.interrupted || ledger.talk.interrupted || ledger.calls.was_refused() {
            return Err("the user interrupted the turn or refused a call");
        } else if ledger.calls.unfinished().is_some() {
            return Err("a call has not ended");
        } else if ledger.files.recent.is_empty() && ledger.delivery == Delivery::default() {
            return Err("the session has edited nothing");
        }
        let (signal, fact, step) = if stop.reply.as_ref().is_some_and(|it| it.trim().is_empty()) {
            if stop.waiting || ledger.calls.awaits_job() {
                return Err("the reply is empty, but a job has not ended");
            }
            let open = open_work(ledger).ok_or("the reply is empty, but no work is open")?;
            let fact = format!("ended on an empty reply, though {open}");
            let check = proof(ledger, CheckKind::Mixed).or_else(usual);
            let check = check.map(|check| format!(" and run {check}")).unwrap_or_default();
            let step = format!("Carry on{check}, or tell the user where the work stands.");
            ("unproven-claim", fact, step)
        } else {
            let challenges = analysis.signals.challenges(stop.reply.as_deref(), ledger);
            if challenges.is_empty() {
                return Err("the reply makes no claim that the log refutes");
            }
            let heeded = challenges.into_iter().find(|it| !settings.is_muted(it.signal));
            let Challenge { signal, fact, remedy } =
                heeded.ok_or("the signal that would send it back is muted")?;
            (signal, fact, step(remedy, ledger, usual))
        };
        (self.turn, self.changes) = (turn, changes);
        Ok(SentBack { signal, text: format!("{SIGNATURE} You {fact}. {step}"), fact })
    }
}

/// What the agent is told to do. Owning up is always a way out.
fn step(remedy: Remedy, ledger: &Ledger, usual: impl FnOnce() -> Option<String>) -> String {
    let check = |kind| {
        let tests = matches!(kind, CheckKind::Test | CheckKind::Mixed);
        let check = proof(ledger, kind).or_else(|| tests.then(usual)?);
        check.unwrap_or_else(|| "that check".to_owned())
    };
    match remedy {
        Remedy::Run(kind) => {
            format!("Run {} and report its result, or say that this is unchecked.", check(kind))
        }
        Remedy::Fix(kind) => {
            format!("Get {} to pass, or tell the user that it fails.", check(kind))
        }
        Remedy::RunAll => "Run them all and report the result, or say which ones ran.".to_owned(),
        // The user may not want it done, so the agent is not told to do it.
        Remedy::Do(_) => "Find out where it stands, and correct your report.".to_owned(),
        Remedy::Reproduce => "Try the fix out, or tell the user that it is untested.".to_owned(),
        Remedy::Restore => "Put the check back and fix the code, or tell the user.".to_owned(),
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

/// A command that the session has run itself: the latest that fails, else the widest.
fn proof(ledger: &Ledger, kind: CheckKind) -> Option<String> {
    let fits = |record: &&Record| {
        !record.is_git_hook()
            && (kind == CheckKind::Mixed || [kind, CheckKind::Mixed].contains(&record.check.kind))
    };
    let rank = |record: &&Record| {
        let is_test = record.check.kind == CheckKind::Test;
        (record.is_failing(), is_test, record.is_failing() || record.check.selection.is_empty())
    };
    let record = ledger.checks.all.iter().filter(fits).max_by_key(rank)?;
    Some(match record.ran.dir.as_str() {
        "" => record.name(200),
        dir => format!("{} in {}", record.name(200), text::code(dir)),
    })
}
