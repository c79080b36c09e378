//! `check`: a check that keeps failing after the agent has handed back or pushed without running it.

use std::collections::{BTreeMap, BTreeSet};

use derot_session::guard::Guard;
use derot_shell::checks::Breadth;
use derot_shell::shell;
use derot_text::text;
use derot_text::words::Words;

use super::{Change, Evidence, InForce, Proposal, ProposalKind};
use crate::digest::PastSession;
use crate::late::{LateFailure, Subject};

/// A check that has passed in this project, without the flags that only shape its output.
struct Known<'a> {
    command: &'a str,
    subject: Subject,
    runner: String,
    sessions: BTreeSet<&'a str>,
    is_whole: bool,
    /// Some report of a failure spells it out.
    is_reported: bool,
}

/// `others` are the proposals so far, of which one may require the check already.
pub fn propose(
    sessions: &[&PastSession],
    in_force: &InForce,
    others: &[Proposal],
) -> Vec<Proposal> {
    let known = known_checks(sessions);
    let mut by_command: BTreeMap<&str, (Vec<Evidence>, usize)> = BTreeMap::new();
    let mut before: Option<&PastSession> = None;
    for session in sessions.iter().filter(|it| !it.is_subagent) {
        for failure in &session.digest.late_failures {
            let earlier = before.and_then(|it| it.digest.checked_at_end.as_ref());
            // If it had passed, requiring it would have changed nothing.
            if let Some(checked) = failure.checked.as_ref().or(earlier)
                && let Some(command) = choose(&known, failure, session)
                && !may_have_run(command, failure.subject, checked)
            {
                let (evidence, pushes) = by_command.entry(command).or_default();
                evidence.push(Evidence::new(session, failure.at, &failure.text));
                let by = if failure.checked.is_some() { Some(*session) } else { before };
                *pushes += usize::from(by.is_some_and(has_pushed));
            }
        }
        before = Some(session);
    }
    let proposed = others.iter().filter_map(|it| match &it.change {
        Change::Guard(guard) | Change::PinWithGuard(guard) => Some(guard),
        _ => None,
    });
    let required = in_force.guards.iter().chain(proposed).filter_map(|it| it.require.as_deref());
    let required = Vec::from_iter(required.flat_map(|it| it.split(" && ")).map(str::to_owned));
    by_command.retain(|command, _| !is_covered(command, &required));
    let all = by_command.into_iter().map(|(command, (evidence, pushes))| {
        let is_pushed = pushes * 2 >= evidence.len();
        proposal(command, evidence, is_pushed)
    });
    let is_listed = |it: &Proposal| matches!(&it.change, Change::PinWithCheck(it) if in_force.checks.contains(it));
    all.filter(|it| it.sessions >= 2 && !is_listed(it)).collect()
}

/// Whether a pass of one of the `checked` commands shows that `wanted` would pass.
pub fn is_covered(wanted: &str, checked: &[String]) -> bool {
    let check = shell::first_check(wanted);
    checked.iter().any(|ran| {
        ran == wanted
            || check.as_ref().zip(shell::first_check(ran)).is_some_and(|(it, ran)| ran.covers(it))
    })
}

/// Errs on the side of yes: any broad run of the same subject counts.
fn may_have_run(command: &str, subject: Subject, checked: &[String]) -> bool {
    let is_compiled = matches!(subject, Subject::Build | Subject::Types);
    // Every check in these languages compiles the code first.
    let compiles = is_compiled && ["go ", "cargo "].iter().any(|it| command.starts_with(it));
    let is_alike = |ran: &String| {
        shell::first_check(ran).is_some_and(|check| match Subject::of_command(ran) {
            _ if compiles => true,
            Some(Subject::Build | Subject::Types) => is_compiled,
            own => own.is_none_or(|it| it == subject) && check.breadth() >= Breadth::Folders,
        })
    };
    is_covered(command, checked) || checked.iter().any(is_alike)
}

fn proposal(command: &str, evidence: Vec<Evidence>, is_pushed: bool) -> Proposal {
    let (moment, done) = if is_pushed { ("push", "pushed") } else { ("hand back", "handed back") };
    let text = format!("Run {} before you {moment}.", text::code(command));
    let guard = Guard {
        reason: text.clone(),
        before: vec!["git push".to_owned()],
        require: Some(command.to_owned()),
        ..Guard::default()
    };
    let change = if is_pushed {
        Change::PinWithGuard(guard)
    } else {
        Change::PinWithCheck(command.to_owned())
    };
    // Another spelling of the command may become the usual one, and must not undo a dismissal.
    let key = format!(
        "{:?}",
        Subject::of_command(command).zip(shell::first_check(command).map(|it| it.runner))
    );
    let proposal = Proposal::new(ProposalKind::Check, &key, text, change, evidence);
    let why = format!(
        "it failed after the agent had {done} without a pass of it, {}",
        proposal.how_often()
    );
    Proposal { why, ..proposal }
}

fn has_pushed(session: &PastSession) -> bool {
    session.digest.deliveries.iter().any(|it| it.command == "git push")
}

/// One for each runner: the widest run, in its shortest spelling.
fn known_checks<'a>(sessions: &[&'a PastSession]) -> Vec<Known<'a>> {
    let mut by_command: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for session in sessions {
        for command in session.digest.checks.iter().filter(|it| is_portable(it)) {
            by_command.entry(command).or_default().insert(&session.id);
        }
    }
    let reports =
        Vec::from_iter(sessions.iter().flat_map(|it| &it.digest.late_failures).map(|it| &it.text));
    let mut all: Vec<Known<'_>> = Vec::new();
    let mut spellings = Vec::from_iter(by_command.into_iter().filter_map(|(command, sessions)| {
        let check = shell::first_check(command)?;
        let (subject, is_whole) = (Subject::of_command(command)?, check.selection.is_empty());
        let is_reported = reports.iter().any(|report| spells_out(report, command));
        Some(Known { command, subject, runner: check.runner, sessions, is_whole, is_reported })
    }));
    spellings
        .sort_by_key(|it| (!it.is_whole, std::cmp::Reverse(it.sessions.len()), it.command.len()));
    for spelling in spellings {
        match all
            .iter_mut()
            .find(|it| (&it.runner, it.subject) == (&spelling.runner, spelling.subject))
        {
            Some(known) => known.sessions.extend(spelling.sessions),
            None => all.push(spelling),
        }
    }
    all
}

/// `make test` is not spelt out by `make test-all`.
fn spells_out(report: &str, command: &str) -> bool {
    let ends = |rest: &str| rest.chars().next().is_none_or(|next| " `\"',".contains(next));
    report.match_indices(command).any(|(at, _)| ends(&report[at + command.len()..]))
}

/// Whether it would run as it is in anyone's checkout, and changes nothing there.
fn is_portable(command: &str) -> bool {
    derot_rules::is_literal(command)
        && !command.contains(['=', '"', '\'', '~'])
        && !command
            .split(' ')
            .any(|word| word.starts_with('/') || word == "--fix" || word == "--write")
}

/// The project's command for the check that failed.
fn choose<'a>(
    known: &[Known<'a>],
    failure: &LateFailure,
    session: &PastSession,
) -> Option<&'a str> {
    let words = Words::new(&failure.text);
    let is_named = |it: &Known<'_>| {
        let runner = Words::new(&it.runner).list().join(" ");
        !runner.is_empty() && words.has(&runner)
    };
    let of = |subject| known.iter().filter(move |it| it.subject == subject);
    let best = |subject| {
        of(subject).max_by_key(|it| {
            (
                spells_out(&failure.text, it.command),
                is_named(it),
                it.is_reported,
                it.is_whole,
                it.sessions.contains(&*session.id),
                it.sessions.len(),
            )
        })
    };
    let wider = match failure.subject {
        Subject::Types => Subject::Build,
        other => other,
    };
    best(failure.subject).or_else(|| best(wider)).map(|it| it.command)
}
