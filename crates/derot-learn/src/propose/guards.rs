//! `guard`: a rule that the history shows to have been broken, and that a guard can enforce.

use std::collections::{BTreeSet, HashMap};

use derot_rules::Span;
use derot_session::event::Call;
use derot_session::guard::{Attempt, Guard, NoDisk, Own};
use derot_shell::shell;
use derot_text::text;
use derot_text::time::Millis;
use derot_views::audit::draft;

use super::checks::is_covered;
use super::rules::as_pin;
use super::{Change, Evidence, InForce, Proposal, ProposalKind};
use crate::digest::{Deed, Delivery, PastSession};

const ROOT: &str = "/project";
/// Each is held against all that every session did.
const MAX_RULES: usize = 60;

struct Rule {
    guard: Guard,
    source: Source,
}

enum Source {
    /// A rules file, or "your pins".
    Written(String),
    /// With each time that the user said it, oldest first.
    Chat(Vec<Evidence>, Span),
}

pub fn propose(sessions: &[&PastSession], in_force: &InForce) -> Vec<Proposal> {
    let mut rules = rules(sessions, in_force);
    rules.retain(|rule| {
        !in_force.guards.iter().any(|known| draft::covers(known, &rule.guard))
            && draft::policy_of(&rule.guard).guards.iter().all(|it| it.check().is_ok())
            && !draft::describe(&rule.guard).contains(derot_text::secrets::MASK)
    });
    rules.into_iter().take(MAX_RULES).filter_map(|rule| proposal(rule, sessions)).collect()
}

/// Each guard once, from the first place that states it.
fn rules(sessions: &[&PastSession], in_force: &InForce) -> Vec<Rule> {
    let known = BTreeSet::from_iter(sessions.iter().flat_map(|it| it.digest.checks.clone()));
    let mut known = Vec::from_iter(known);
    known.sort_by_key(String::len);
    let drafted = |sentence: &str, reason: String| {
        Some(Guard { reason, ..Guard::drafted(sentence, &known)? })
    };
    let written = in_force.written.iter().map(|it| (it.guard.clone(), it.file.clone()));
    let pinned = in_force
        .pins
        .iter()
        .filter_map(|pin| Some((drafted(pin, pin.clone())?, "your pins".into())));
    let mut all: Vec<Rule> = Vec::new();
    for (guard, place) in pinned.chain(written) {
        if !all.iter().any(|it| draft::covers(&it.guard, &guard)) {
            all.push(Rule { guard, source: Source::Written(place) });
        }
    }
    for session in sessions {
        for statement in session.digest.statements.iter().filter(|it| !it.is_in_long_prompt) {
            let Some(guard) = drafted(&statement.text, as_pin(&statement.text)) else { continue };
            let spans = derot_rules::translate(&statement.text).into_iter().map(|it| it.span);
            let span = spans.max().unwrap_or(Span::Session);
            let said =
                Evidence::new(session, statement.at, format!("you said: {}", statement.text));
            match all.iter_mut().find(|it| draft::covers(&it.guard, &guard)) {
                Some(Rule { source: Source::Chat(times, longest), .. }) => {
                    times.push(said);
                    *longest = span.max(*longest);
                }
                Some(_) => {}
                None => all.push(Rule { guard, source: Source::Chat(vec![said], span) }),
            }
        }
    }
    all
}

fn proposal(Rule { guard, source }: Rule, sessions: &[&PastSession]) -> Option<Proposal> {
    let mut breaches = breaches(&guard, sessions);
    let (change, origin) = match &source {
        Source::Written(place) => (Change::Guard(guard.clone()), format!("it is in {place}")),
        Source::Chat(said, span) => {
            // "Don't commit" holds for its session, and a guard would hold for ever. Such a rule gets
            // one only when the user has had to state it in several sessions.
            let (since, is_standing): (Millis, _) = (said.first()?.time, *span == Span::Standing);
            let was_told = |it: &Evidence| {
                said.iter().any(|said| said.session == it.session && said.time < it.time)
            };
            breaches.retain(|it| it.time > since && is_standing || was_told(it));
            let is_step =
                guard.deny_command.iter().any(|it| it == "git commit" || it == "git push");
            (is_standing || !is_step || super::sessions_in(said) > 1).then_some(())?;
            (Change::PinWithGuard(guard.clone()), "you said it".to_owned())
        }
    };
    // A check is now and then skipped for a good reason, so once proves little.
    let needed =
        if guard.require.is_some() && matches!(source, Source::Written(_)) { 2 } else { 1 };
    let key = draft::describe(&guard);
    let mut proposal = Proposal::new(ProposalKind::Guard, &key, guard.reason, change, breaches);
    proposal.why = format!("{origin}, and the agent broke it {}", proposal.how_often());
    if let Source::Chat(said, _) = source {
        proposal.evidence.extend(said.into_iter().take(1));
    }
    (proposal.times >= needed).then_some(proposal)
}

fn breaches(guard: &Guard, sessions: &[&PastSession]) -> Vec<Evidence> {
    let policy = draft::policy_of(guard);
    let rule_on = |command: &str| {
        let call = Call::shell(command);
        let attempt = Attempt { call: &call, arguments: &[], cwd: ROOT, root: ROOT, home: None };
        policy.judge(&attempt, &Own::default(), &NoDisk)
    };
    let programs = Vec::from_iter(guard.deny_command.iter().filter_map(|it| it.split(' ').next()));
    let mut judged: HashMap<&str, bool> = HashMap::new();
    let is_denied = |Deed { what, is_edit, .. }: &'_ Deed| match is_edit {
        true => !guard.deny_write.is_empty() && policy.write_denial(what, ROOT, None).is_some(),
        false => {
            programs.iter().any(|it| what.contains(it.trim_start_matches("./")) || it.contains('*'))
                && rule_on(what).denial.is_some()
        }
    };
    let required = guard.require.iter().flat_map(|all| all.split(" && "));
    // The log cannot tell whether a command of no known runner has passed.
    let required = Vec::from_iter(required.filter(|it| shell::first_check(it).is_some()));
    let mut all = Vec::new();
    for session in sessions {
        for deed in session.digest.deeds.iter().filter(|deed| is_denied(deed)) {
            let verb = if deed.is_edit { "changed" } else { "ran" };
            all.push(Evidence::new(session, deed.at, format!("{verb} {}", text::code(&deed.what))));
        }
        for Delivery { at, command, checked } in &session.digest.deliveries {
            let missing = required.iter().find(|it| !is_covered(it, checked));
            if let Some(missing) = missing
                && *judged.entry(command).or_insert_with(|| !rule_on(command).conditions.is_empty())
            {
                let (command, missing) = (text::code(command), text::code(missing));
                let what = format!("ran {command} with no pass of {missing} since the last edit");
                all.push(Evidence::new(session, *at, what));
            }
        }
    }
    all
}
