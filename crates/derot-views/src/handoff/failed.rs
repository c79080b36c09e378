//! The sections "What was tried and failed" and "How to verify".

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::calls::Ending;
use derot_session::ledger::checks::{Attempt, Open, Record};
use derot_session::ledger::files::{Reverted, State};
use derot_session::ledger::pushback::PushbackKind;
use derot_session::ledger::talk::RefusedBy;
use derot_session::ledger::trail::{Act, Verb};
use derot_shell::checks::Outcome;
use derot_text::label::Role;
use derot_text::page::{self, Item, Need};
use derot_text::paths::{self, Nature};
use derot_text::text::{self, count};
use derot_text::time::Millis;

use super::since::{Since, dated};
use super::{Sources, at, quote};

/// How many failures of one check are quoted. The rest are only named.
const DETAILED_FAILURES: usize = 2;
const VERIFY_COMMANDS: usize = 6;
/// Allowed when comparing a file's time with a log's: file times are coarser, and an edit is logged
/// after it is written.
const CLOCK_SLACK: Millis = 2_000;

pub fn failed(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let mut items = Vec::new();
    let mut shown = Vec::new();
    for record in ledger.checks.failing().rev() {
        let never_ran = record.open.iter().all(|open| open.failure.environmental);
        let has_run_since = ledger.checks.all.iter().any(|later| {
            later.check.runner == record.check.runner
                && later.ran.step > record.ran.step
                && later.open.iter().any(|open| !open.failure.environmental)
        });
        match record.open.first().filter(|_| never_ran) {
            Some(open) if has_run_since || !is_recent(&open.last.place, ledger) => {}
            // A mistyped flag or a missing tool says nothing about the code.
            Some(open) => {
                let (place, error) = (at(&open.last.place), quote(&open.failure.message));
                let line = format!("Failed to start ({place}): {}; {error}", command(record));
                items.push(Item::new(Need::High, line));
            }
            // A script's exit code may only be its way to report, and this one served another request.
            None if record.ran.is_script && !is_recent(&record.ran.mark.place, ledger) => {}
            None => items.push(failing(record, &mut shown, sources)),
        }
    }
    if ledger.checks.forgotten > 0 {
        let earlier = count(ledger.checks.forgotten, "earlier check");
        items.push(Item::new(
            Need::Vital,
            format!("Also left failing, and only in the log: {earlier}."),
        ));
    }
    items.extend(super::pushback::unsolved(sources));
    for found in ledger.checks.weakenings.found.iter().rev() {
        let (place, error) = (at(&found.edited.place), quote(&found.open.failure.message));
        let line = format!("Not fixed: {} ({place}). The failure was {error}.", found.describe());
        items.push(Item::new(Need::Vital, line));
    }
    let reset = ledger.commits.iter().filter(|made| made.reset);
    let reset: Vec<String> = reset.map(|made| super::done::commit(&made.commit, sources)).collect();
    items.extend(page::list(
        "Committed, then taken off the branch by `git reset`: ",
        &reset,
        400,
        Need::High,
    ));
    let restored = ledger.files.edited.iter().filter(|(_, file)| file.state == State::Restored);
    let restored: Vec<String> = restored.map(|(path, _)| path.clone()).collect();
    items.extend(page::list("Edited, then restored through git: ", &restored, 400, Need::High));
    for record in ledger.checks.all.iter().rev().filter(|it| is_recent(&it.ran.mark.place, ledger))
    {
        if let (Some(other), Some(open)) = (&record.passed_instead, record.open.first()) {
            let line = format!(
                "{} failed at {} ({}) and was not run again; {} passed later.",
                command(record),
                at(&record.ran.mark.place),
                quote(&text::shorten(&open.failure.message, 100)),
                other,
            );
            items.push(Item::new(Need::Normal, line));
        }
    }
    // Undoing one approach often takes several edits to a file in a row, so report them as one.
    for edits in ledger.files.reverted.chunk_by(|a, b| a.path == b.path).rev() {
        let first = &edits[0];
        let mut passes = ledger.checks.all.iter().filter(|it| it.outcome == Outcome::Passed);
        let is_settled = ledger.checks.failing().next().is_none()
            && passes.any(|pass| first.undone.is_before(&pass.ran.mark.place));
        if is_settled || !is_recent(&first.undone, ledger) || is_asked_for(first, ledger) {
            continue;
        }
        let what = if first.summary.is_empty() { "a change" } else { &first.summary };
        let more = match edits.len() - 1 {
            0 => String::new(),
            more => format!(", and {}", count(more, "more edit")),
        };
        let (made, undone) = (at(&first.made), at(&first.undone));
        let line = match has_failed(first, ledger) {
            true => {
                format!("Tried in {} ({made}) and taken back ({undone}): {what}{more}", first.path)
            }
            // Logging, a local setting and a probe are taken out again because they have worked.
            false if first.summary.is_empty() => continue,
            false => format!(
                "Changed in {} ({made}) and changed back ({undone}), not necessarily for a failure: {what}{more}",
                first.path
            ),
        };
        items.push(Item::new(Need::Normal, line));
    }
    for (age, refusal) in ledger.talk.refusals.iter().rev().enumerate() {
        let Some(reason) = refusal.reason.as_ref().filter(|_| refusal.plan.is_none()) else {
            continue;
        };
        let is_recent = is_recent(&refusal.place, ledger);
        let (who, need) = match refusal.by {
            // By now a question has had its answer, and the agent has found a way past a rule.
            RefusedBy::User if !is_recent && reason.ends_with('?') => continue,
            RefusedBy::Rule if !is_recent => continue,
            RefusedBy::User if age < 4 => ("The user", Need::High),
            RefusedBy::User => ("The user", Need::Normal),
            RefusedBy::Rule => ("A rule", if age < 2 { Need::Normal } else { Need::Low }),
        };
        let line = format!(
            "{who} refused {} ({}): {}",
            refusal.what,
            dated(&refusal.place, ledger),
            quote(reason)
        );
        items.push(Item::new(need, line));
    }
    items
}

/// Whether no commit, and at most one request, has come since. Anything older is taken as settled.
fn is_recent(place: &Place, ledger: &Ledger) -> bool {
    let requests = ledger.talk.requests.iter().filter(|it| place.is_before(&it.quote.place));
    requests.count() < 2 && ledger.commits.last().is_none_or(|it| !place.is_before(&it.place))
}

/// Whether a check failed, or the user reported a failure, between an edit and its undoing.
fn has_failed(edit: &Reverted, ledger: &Ledger) -> bool {
    let is_between = |place: &Place| edit.made.is_before(place) && place.is_before(&edit.undone);
    let mut reports = ledger.pushback.all.iter().filter(|it| it.kind == PushbackKind::Failure);
    let mut acts = ledger.trail.acts.iter().filter(|act| act.verb == Verb::Checked);
    reports.any(|report| is_between(&report.quote.place))
        || acts.any(|act| matches!(act.ending, Ending::Failed(_)) && is_between(&act.place))
}

/// Whether the user spoke between an edit and its undoing, and not to say that it had failed.
fn is_asked_for(edit: &Reverted, ledger: &Ledger) -> bool {
    let is_between = |place: &Place| edit.made.is_before(place) && place.is_before(&edit.undone);
    let mut failures = ledger.pushback.all.iter().filter(|it| it.kind == PushbackKind::Failure);
    let requests = ledger.talk.requests.iter().map(|request| &request.quote.place);
    let refusals = ledger.talk.refusals.iter().filter(|it| it.by == RefusedBy::User);
    let last = requests.chain(refusals.map(|it| &it.place)).filter(|it| is_between(it));
    let last = last.max_by_key(|place| (place.line, place.time));
    last.is_some_and(|last| !failures.any(|failure| failure.quote.place == *last))
}

pub fn verify(sources: &Sources<'_>) -> Vec<Item> {
    let all = &sources.ledger.checks.all;
    // Leave out a run if a later run covers it, since the later result is the one that counts.
    let outdone = |at: usize| {
        let (record, later) = (&all[at], &all[at + 1..]);
        let covers =
            |wide: &Record| wide.ran.dir == record.ran.dir && wide.check.covers(&record.check);
        let never_ran =
            !record.open.is_empty() && record.open.iter().all(|o| o.failure.environmental);
        let tells_little =
            never_ran || (record.outcome == Outcome::Unknown && record.open.is_empty());
        later.iter().any(|other| {
            covers(other)
                || other.ran.command == record.ran.command && !record.check.selection.is_empty()
        }) || record.passed_instead.is_some()
            || ((never_ran || record.ran.is_script)
                && !is_recent(&record.ran.mark.place, sources.ledger))
            || (tells_little && later.iter().any(|other| other.outcome != Outcome::Unknown))
    };
    let mut records: Vec<&Record> =
        (0..all.len()).rev().filter(|at| !outdone(*at)).map(|at| &all[at]).collect();
    let latest = records.first().map(|record| &record.ran);
    records.sort_by_key(|r| {
        let is_latest = latest.is_some_and(|latest| latest.step == r.ran.step);
        let elsewhere = latest.is_some_and(|latest| latest.dir != r.ran.dir);
        (!(r.check.selection.is_empty() || r.is_failing() || is_latest), elsewhere)
    });

    let is_weakened = |record: &Record| {
        let mut found = sources.ledger.checks.weakenings.found.iter();
        found.any(|found| record.ran.command.starts_with(found.command.trim_end_matches('…')))
    };
    let mut items = Vec::new();
    let one_folder = records.len() > 1 && records.iter().all(|r| r.ran.dir == records[0].ran.dir);
    if one_folder && !records[0].ran.dir.is_empty() {
        items.push(Item::new(
            Need::High,
            format!("These ran in {}.", text::code(&records[0].ran.dir)),
        ));
    }
    for (index, record) in records.iter().take(VERIFY_COMMANDS).enumerate() {
        let result = match record.outcome {
            Outcome::Passed if is_weakened(record) => "passed, with the check weakened,",
            Outcome::Passed => "passed",
            Outcome::Failed if record.open.is_empty() => {
                "failed, on what other runs have since passed,"
            }
            Outcome::Failed => "failed",
            Outcome::Unknown => "gave no clear result",
        };
        let (place, since) = (at(&record.ran.mark.place), since(record, sources));
        let need = if index < 3 { Need::High } else { Need::Low };
        let mut name = if one_folder { record.name(200) } else { command(record) };
        name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        items.push(Item::new(need, format!("{name} {result} at {place}; {since}.")));
    }
    if records.len() > VERIFY_COMMANDS {
        let rest = count(records.len() - VERIFY_COMMANDS, "other check");
        items.push(Item::new(Need::Low, format!("{rest} ran earlier; see the log.")));
    }
    if all.is_empty() && !sources.ledger.files.edited.is_empty() {
        items.push(Item::new(
            Need::High,
            "No command in the log is a test, build or lint run that derot knows.",
        ));
    }
    items
}

fn failing(record: &Record, shown: &mut Vec<u64>, sources: &Sources<'_>) -> Item {
    let open: Vec<&Open> =
        record.open.iter().filter(|o| !shown.contains(&o.failure.signature)).collect();
    let is_latest = shown.is_empty();
    shown.extend(open.iter().map(|open| open.failure.signature));
    let last_seen = record.open.first().map_or(&record.ran.mark, |open| &open.last);
    let (ledger, place) = (sources.ledger, at(&last_seen.place));
    let (since, has_changed) =
        (Since::of(&last_seen.place, ledger), changed_since(record, sources));
    // A later run with no clear result may well have passed.
    let is_in_doubt = match record.outcome {
        Outcome::Unknown => since.files > 0,
        _ => has_changed && (since.commits > 0 || since.has_ended),
    };
    let lead = match is_in_doubt {
        true => format!("Failed at {place}, before later work that may have fixed it: "),
        false => format!("Still failing when last seen ({place}): "),
    };
    let item = |words: &str| Item::labelled(Need::Vital, Role::Error, [&lead, words, ""]);
    let mut line = command(record);
    if record.ran.branch != sources.ledger.about.branch {
        line.extend(record.ran.branch.as_ref().map(|branch| format!(" on {}", text::code(branch))));
    }
    let Some(first) = open.first() else {
        return item(&(line + ", as above."));
    };
    let (detailed, rest) =
        open.split_at(open.len().min(if is_latest { DETAILED_FAILURES } else { 1 }));
    for open in detailed {
        let failure = &open.failure;
        let parts = [&failure.name, &failure.location].into_iter().flatten();
        let parts: Vec<String> = parts
            .filter(|p| !failure.message.contains(*p))
            .map(|p| text::excerpt(p, 100))
            .collect();
        let subject = if parts.is_empty() { String::new() } else { parts.join(" at ") + ": " };
        line += &format!("; {subject}{}", quote(&failure.message));
    }
    if !rest.is_empty() {
        let names: Vec<String> = rest.iter().map(|open| open.subject()).collect();
        line += &format!("; also {}", page::some(&names, if is_latest { 4 } else { 1 }));
    }
    line.extend((!line.ends_with(".\"")).then_some('.'));
    let in_vain = first.attempts.iter().rev().filter(|attempt| !attempt.helped_others);
    let tried: Vec<String> = in_vain.map(attempt).collect();
    if !tried.is_empty() {
        line += &format!(" Tried in vain, latest first: {}.", page::some(&tried, 4));
    }
    if first.disowned {
        line += " The agent called it unrelated to its work (unverified).";
    } else if first.written_first && first.attempts.is_empty() {
        line += " It first failed right after its test was edited.";
    }
    if record.outcome == Outcome::Unknown {
        line += &format!(" A later run ({}) gave no clear result.", at(&record.ran.mark.place));
    } else if has_changed {
        line += " Code has changed since.";
    } else if since.files > 0 {
        line += &since.sentence();
    } else if let Some(act) = command_since(record, ledger) {
        line += &format!(" It has run other commands since ({}).", at(&act.place));
    }
    let mut later = ledger.checks.all.iter().rev().take_while(|it| it.ran.step > record.ran.step);
    let is_alike =
        |it: &&Record| it.outcome == Outcome::Passed && it.check.kind == record.check.kind;
    if let Some(pass) = later.find(is_alike).filter(|it| it.ran.changes > record.ran.changes) {
        let place = at(&pass.ran.mark.place);
        line += &format!(" Another check passed later ({place}): {}.", command(pass));
    }
    item(&line)
}

/// The latest command after a check that may have changed something. A formatter or an install may mend a failure
/// with no edit in the log.
fn command_since<'a>(record: &Record, ledger: &'a Ledger) -> Option<&'a Act> {
    let place = &record.ran.mark.place;
    let fixes = |line: &String| ["fix", "--write", "format"].iter().any(|it| line.contains(it));
    let may_mend = |act: &Act| {
        act.verb == Verb::Ran || (act.verb == Verb::Checked && act.objects.iter().any(fixes))
    };
    let later = ledger.trail.acts.iter().rfind(|it| may_mend(it) && place.is_before(&it.place));
    later.filter(|_| !Since::of(place, ledger).has_ended)
}

fn attempt(attempt: &Attempt) -> String {
    let files = page::some(&attempt.paths, 2);
    match attempt.summary.as_str() {
        "" => format!("an edit to {files}"),
        summary => format!("{summary} in {files}"),
    }
}

fn command(record: &Record) -> String {
    match record.ran.dir.as_str() {
        "" => record.name(200),
        dir => format!("{} in {}", record.name(200), text::code(dir)),
    }
}

fn since(record: &Record, sources: &Sources<'_>) -> &'static str {
    let newer_commit =
        sources.repo.is_some_and(|repo| is_after(repo.committed, sources.ledger.about.updated));
    match changed_since(record, sources) {
        true => "code has changed since",
        false if newer_commit => "git has a newer commit, so code may have changed",
        false if Since::of(&record.ran.mark.place, sources.ledger).files > 0 => {
            "files were edited since, with no change to code seen"
        }
        false if record.is_failing() && command_since(record, sources.ledger).is_some() => {
            "other commands have run since"
        }
        false => "no change to code seen since",
    }
}

/// Whether code has changed since this check ran: by the session, a subagent, or anyone else whose
/// change git can see.
fn changed_since(record: &Record, sources: &Sources<'_>) -> bool {
    let (ledger, ran) = (sources.ledger, record.ran.mark.place.time);
    let later = |path: &str, time| {
        matches!(paths::nature(path), Nature::Source | Nature::Test) && is_after(time, ran)
    };
    let mut delegated = sources.subagents.iter().flat_map(|subagent| &subagent.files.edited);
    let mut uncommitted = sources.repo.iter().flat_map(|repo| &repo.uncommitted);
    record.ran.changes < ledger.files.changes
        || delegated.any(|(path, file)| later(path, with_slack(file.place.time)))
        || uncommitted.any(|file| {
            // For the session's own edits, trust the ledger, which knows that a comment or a debug
            // print changes no result.
            let own = ledger.files.edited.contains_key(&file.path);
            later(&file.path, file.modified)
                && (!own || file.modified > with_slack(ledger.about.updated))
        })
}

/// Whether both times are known, and `time` is clearly after the one that was `logged`.
fn is_after(time: Option<Millis>, logged: Option<Millis>) -> bool {
    logged.is_some() && time > with_slack(logged)
}

fn with_slack(time: Option<Millis>) -> Option<Millis> {
    time.map(|time| time.saturating_add(CLOCK_SLACK))
}
