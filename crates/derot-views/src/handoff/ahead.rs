//! The work that lies ahead: the plan's steps, the agent's tasks, what is still running, and what the
//! host's summary left to do.

use derot_language::abridge::abridge;
use derot_language::plans::PlanStep;
use derot_session::event::{Place, TodoStatus};
use derot_session::ledger::Ledger;
use derot_session::ledger::trail::Background;
use derot_text::page::{Item, Need};
use derot_text::time::{MINUTE, Millis};
use derot_text::{paths, text};

use super::{at, quote};

/// After this many further requests, a plan or a summary no longer tells what is left to do.
const STALE_REQUESTS: usize = 3;
/// A summary's pending work is most likely done after this many calls.
const STALE_CALLS: u64 = 80;
/// A command that outlasted the host's wait and is then left alone has most likely ended.
const UNPOLLED_CALLS: u64 = 5;
const DETAIL_CHARS: usize = 260;
const RETURNED_CALLS: u64 = 15;
const LONGEST_JOB: Millis = 12 * 60 * MINUTE;

/// The steps of the plan that is being carried out. The log shows only which steps' files were
/// edited, so no step is called done.
pub fn plan(ledger: &Ledger) -> Vec<Item> {
    let Some(plan) = super::goal::current_plan(ledger) else { return Vec::new() };
    if plan.steps.is_empty() || requests_since(ledger, &plan.place) >= STALE_REQUESTS {
        return Vec::new();
    }
    let last_edit = |name: &String| {
        let files = ledger.files.edited.iter().filter(|(path, _)| paths::file_name(path) == name);
        let places = files.map(|(_, file)| &file.place).filter(|it| plan.place.is_before(it));
        places.map(|place| (place.line, place.time)).max()
    };
    let edited = |step: &PlanStep| step.files.iter().filter_map(last_edit).max();
    let latest = plan.steps.iter().filter_map(edited).max();
    let reached = plan.steps.iter().position(|step| latest.is_some() && edited(step) == latest);
    // After a later request the plan's own run is over, and a to-do list tells more of where it is.
    let is_running = requests_since(ledger, &plan.place) == 0;
    let has_tasks = !ledger.open_todos().is_empty();
    let mut items = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let (state, is_ahead) = match edited(step) {
            _ if has_tasks => ("", false),
            Some(place) if Some(place) == latest => (" (names the file edited last)", true),
            Some(_) => (" (a file of it has edits)", false),
            None if step.files.is_empty() => ("", Some(index) > reached),
            None => (" (none of its files has edits)", true),
        };
        let mut words = step.title.clone();
        if is_running && is_ahead && !step.detail.is_empty() && index <= reached.unwrap_or(0) + 3 {
            let detail = text::one_line(&step.detail.replace("**", ""));
            words += &format!(": {}", text::shorten(&detail, DETAIL_CHARS));
        }
        let need = if is_running { Need::High } else { Need::Normal };
        items.push(Item::new(need, format!("Plan step{state}: {}", quote(&words))));
    }
    items
}

pub fn tasks(ledger: &Ledger) -> Vec<Item> {
    let (all, open) = (ledger.recent_todos().len(), ledger.open_todos().len());
    if open == 0 {
        return Vec::new();
    }
    let (place, done) = (at(&ledger.todos.place), all - open);
    let lead = format!("The agent's to-do list at {place} has {done} of {all} done (unverified).");
    let mut items = vec![Item::new(Need::Vital, lead)];
    let open = ledger.todos.tasks().filter(|task| task.todo.status != TodoStatus::Done);
    for (index, task) in open.enumerate() {
        let state = if task.todo.status == TodoStatus::Doing { "Started" } else { "To do" };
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
                let line = format!(
                    "May still be running, as the log shows no end of it: {what} {id} ({started}), {label}."
                );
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
        ledger.calls.finished.saturating_sub(pending.step) <= STALE_CALLS
            && requests_since(ledger, &pending.quote.place) < STALE_REQUESTS - 1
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

fn requests_since(ledger: &Ledger, place: &Place) -> usize {
    ledger.talk.requests.iter().filter(|request| place.is_before(&request.quote.place)).count()
}
