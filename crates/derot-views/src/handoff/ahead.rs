//! The work that lies ahead: the plan's steps, the agent's tasks, what is still running, and what the
//! host's summary left to do.

use derot_language::abridge::abridge;
use derot_language::plans::PlanStep;
use derot_session::event::{Place, TodoStatus};
use derot_session::ledger::Ledger;
use derot_session::ledger::talk::PlanNote;
use derot_session::ledger::trail::Background;
use derot_text::page::{self, Item, Need};
use derot_text::time::{MINUTE, Millis};
use derot_text::{paths, text};

use super::since::Since;
use super::{at, quote};

/// After this many further requests, a plan no longer tells what is left to do.
pub const STALE_REQUESTS: usize = 3;
/// A summary's pending work, or a to-do list, is most likely behind after this many calls.
const STALE_CALLS: u64 = 30;
const OUTLINE_CHARS: usize = 600;
/// A command that outlasted the host's wait and is then left alone has most likely ended.
const UNPOLLED_CALLS: u64 = 5;
const DETAIL_CHARS: usize = 260;
const RETURNED_CALLS: u64 = 15;
const LONGEST_JOB: Millis = 12 * 60 * MINUTE;

/// The steps of a plan, during the turn that carries it out. The log shows only which steps' files
/// were edited, so no step is called done or open.
pub fn plan(ledger: &Ledger) -> Vec<Item> {
    let Some(plan) = plan_with_steps(ledger).filter(|plan| is_running(plan, ledger)) else {
        return Vec::new();
    };
    let last_edit = |name: &String| {
        let files = ledger.files.edited.iter().filter(|(path, _)| paths::file_name(path) == name);
        let places = files.map(|(_, file)| &file.place).filter(|it| plan.place.is_before(it));
        places.max_by_key(|place| (place.line, place.time))
    };
    let edited = |step: &PlanStep| {
        let edits = step.files.iter().filter_map(|name| Some((name.clone(), last_edit(name)?)));
        edits.max_by_key(|(_, place)| (place.line, place.time))
    };
    let edits = Vec::from_iter(plan.steps.iter().map(edited));
    let order = |at: &usize| edits[*at].as_ref().map(|(_, place)| (place.line, place.time));
    let reached = (0..edits.len()).rev().max_by_key(order).unwrap_or(0);
    let lead =
        "The plan's steps follow as they were accepted. The log does not say which are done.";
    let mut items = vec![Item::new(Need::Vital, lead)];
    for (index, (step, edit)) in plan.steps.iter().zip(&edits).enumerate() {
        let mut words = step.title.clone();
        let may_be_ahead = index == reached || (edit.is_none() && index > reached);
        if may_be_ahead && !step.detail.is_empty() && index <= reached + 3 {
            let detail = text::one_line(&step.detail.replace("**", ""));
            words += &format!(": {}", text::shorten(&detail, DETAIL_CHARS));
        }
        let edit = edit.as_ref().map(|(name, place)| format!(" ({name} edited at {})", at(place)));
        let line = format!("Plan step{}: {}", edit.unwrap_or_default(), quote(&words));
        items.push(Item::new(Need::High, line));
    }
    items
}

/// The plan's steps in one line, once something later tells more of where the work stands.
pub fn outline(ledger: &Ledger) -> Option<(&Place, String)> {
    let plan = plan_with_steps(ledger).filter(|plan| !is_running(plan, ledger))?;
    let chars = (OUTLINE_CHARS / plan.steps.len()).max(60);
    let titles = Vec::from_iter(plan.steps.iter().map(|step| text::shorten(&step.title, chars)));
    let (place, titles) = (at(&plan.place), quote(&titles.join("; ")));
    Some((
        &plan.place,
        format!("From the plan accepted at {place}, whatever is done by now: {titles}"),
    ))
}

fn plan_with_steps(ledger: &Ledger) -> Option<&PlanNote> {
    let is_recent = |plan: &PlanNote| Since::of(&plan.place, ledger).requests < STALE_REQUESTS;
    super::goal::current_plan(ledger).filter(|plan| !plan.steps.is_empty() && is_recent(plan))
}

/// Whether the agent has neither reported on the plan nor tracked it in a to-do list.
fn is_running(plan: &PlanNote, ledger: &Ledger) -> bool {
    let has_list = ledger.todos.all().next().is_some() && plan.place.is_before(&ledger.todos.place);
    !has_list && !Since::of(&plan.place, ledger).has_ended
}

/// What the agent had not ticked off when it last wrote its list. Agents often finish a task and
/// leave the list as it was.
pub fn tasks(ledger: &Ledger) -> Vec<Item> {
    let (all, open) = (ledger.recent_todos().len(), ledger.open_todos());
    let since = Since::of(&ledger.todos.place, ledger);
    let is_replaced =
        ledger.talk.plans.last().is_some_and(|it| ledger.todos.place.is_before(&it.place));
    if open.is_empty()
        || is_replaced
        || (since.has_ended && since.requests > 0 && since.commits > 0)
    {
        return Vec::new();
    }
    let (place, done) = (at(&ledger.todos.place), all - open.len());
    let calls = ledger.calls_since_todos();
    let ago =
        if calls > 0 { format!(", {} ago,", text::count(calls, "call")) } else { String::new() };
    let lead = format!(
        "The agent's to-do list as last updated at {place}{ago} had {done} of {all} done (unverified).{}",
        since.sentence()
    );
    let is_neglected = calls > STALE_CALLS && since.files > open.len();
    if is_neglected || (since.has_ended && since.files + since.commits > 0) {
        let left = Vec::from_iter(open.iter().map(|todo| quote(&todo.text)));
        let left = page::some(&left, 8);
        let line = format!("{lead} That work may have covered what was left: {left}");
        return vec![Item::new(Need::High, line)];
    }
    let behind = if since.files + since.commits > 0 { " So it may be behind." } else { "" };
    let mut items = vec![Item::new(Need::Vital, lead + behind)];
    let open = ledger.todos.tasks().filter(|task| task.todo.status != TodoStatus::Done);
    for (index, task) in open.enumerate() {
        let state = match (task.todo.status == TodoStatus::Doing, since.files + since.commits > 0) {
            (true, false) => "Started",
            (true, true) => "Was marked as started",
            (false, false) => "To do",
            (false, true) => "Was marked as to do",
        };
        let (need, chars) = if index < 4 { (Need::Vital, 260) } else { (Need::High, 140) };
        let id = task.id.as_ref().map(|id| format!(" #{}", text::excerpt(id, 12)));
        let mut line = format!("{state}{}: {}", id.unwrap_or_default(), quote(&task.todo.text));
        let description =
            task.description.as_ref().filter(|it| **it != task.todo.text && index < 8);
        line.extend(
            description.map(|it| format!(", described as {}", quote(&text::shorten(it, chars)))),
        );
        items.push(Item::new(if index < 8 { need } else { Need::Low }, line));
    }
    items
}

/// Commands and subagents that a new session might otherwise start again.
pub fn background(ledger: &Ledger) -> Vec<Item> {
    let line = |job: &Background| {
        let (label, started) = (&job.label, at(&job.started));
        let idle = ledger.calls.finished.saturating_sub(job.seen);
        let times = ledger.about.updated.zip(job.started.time);
        let is_old = times.is_some_and(|(now, then)| now.saturating_sub(then) > LONGEST_JOB);
        match &job.ended {
            Some(ended) if job.is_agent && idle <= RETURNED_CALLS => {
                let line =
                    format!("A subagent has ended ({}): {label}, started at {started}.", at(ended));
                Some(Item::new(Need::High, line))
            }
            None if !is_old && (job.is_detached || idle <= UNPOLLED_CALLS) => {
                let what = if job.is_agent { "subagent" } else { "command" };
                let id = text::code(&text::excerpt(&job.handle, 40));
                let killed = ledger.trail.killed.as_ref().filter(|it| job.started.is_before(it));
                let line = match killed.filter(|_| !job.is_agent) {
                    Some(killed) => format!(
                        "Started in the background ({started}), and perhaps ended by the kill at {}: {label}.",
                        at(killed)
                    ),
                    None => format!(
                        "May still be running, as the log shows no end of it: {what} {id} ({started}), {label}."
                    ),
                };
                Some(Item::new(Need::Vital, line))
            }
            _ => None,
        }
    };
    ledger.trail.background.iter().filter_map(line).collect()
}

/// What the host's latest summary left to do, while that may still be news.
pub fn pending(ledger: &Ledger) -> Option<Item> {
    let Some(pending) = ledger.trail.pending.as_ref().filter(|pending| {
        let (place, since) = (&pending.quote.place, Since::of(&pending.quote.place, ledger));
        let calls = ledger.calls.finished.saturating_sub(pending.step);
        let is_replaced = place.is_before(&ledger.todos.place)
            || ledger.talk.plans.last().is_some_and(|plan| place.is_before(&plan.place));
        let is_overtaken =
            since.commits > 0 || since.requests > 1 || (since.has_ended && calls > 0);
        calls <= STALE_CALLS && !is_replaced && !is_overtaken
    }) else {
        let place = at(ledger.talk.summary.as_ref()?);
        return Some(Item::new(
            Need::Low,
            format!("The host's summary of earlier work is at {place} (unverified)."),
        ));
    };
    let since = match ledger.calls.finished.saturating_sub(pending.step) {
        0 => String::new(),
        calls => format!("; {} since may have done it", text::count(calls, "call")),
    };
    let (place, words) = (at(&pending.quote.place), quote(&abridge(&pending.quote.text, 600)));
    let line = format!("Pending by the host's summary at {place} (unverified{since}): {words}");
    Some(Item::new(Need::High, line))
}
