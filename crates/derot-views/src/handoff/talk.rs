//! The section Decisions, which is made of the user's words.

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::pushback::PushbackKind;
use derot_session::ledger::talk::{Refusal, RefusedBy};
use derot_text::page::{Item, Need};

use super::ahead::{self, STALE_REQUESTS};
use super::goal::{agreed_to, current_plan, plan_location, recent_requests};
use super::since::{Since, dated};
use super::{Sources, quote};

pub fn decisions(sources: &Sources<'_>) -> Vec<Item> {
    let (ledger, talk) = (sources.ledger, &sources.ledger.talk);
    let at = |place: &Place| dated(place, ledger);
    let mut found = super::pushback::corrections(ledger);
    found.extend(ahead::outline(ledger));
    for plan in talk.plans.iter().filter(|plan| Some(*plan) != current_plan(sources.ledger)) {
        let line =
            format!("Accepted an earlier plan: {}{}", quote(&plan.title), plan_location(plan));
        found.push((&plan.place, line));
    }
    // The recent ones are under Goal.
    let older = &talk.requests[..talk.requests.len() - recent_requests(sources.ledger).len()];
    let older = older.iter().filter(|it| !is_overtaken(&it.quote.place, ledger));
    for request in older.filter(|it| it.answers.is_some() || !it.picks.is_empty()) {
        let (place, words) = (&request.quote.place, quote(&request.quote.text));
        let line = format!("The user answered {words} ({}).{}", at(place), agreed_to(request, 0));
        found.push((place, line));
    }
    for (answer, place) in talk.answers.iter() {
        let mut later = talk.answers.iter().filter(|(_, other)| place.is_before(other));
        if later.any(|(other, _)| other.question == answer.question) {
            continue;
        }
        let is_past = sources.superseded.holds(&answer.answer);
        let since = if is_past { " The state note has since superseded this." } else { "" };
        let (question, answer) = (quote(&answer.question), quote(&answer.answer));
        found.push((
            place,
            format!("Asked {question}, the user answered {answer} ({}).{since}", at(place)),
        ));
    }
    // A call refused with a reason is under "tried and failed".
    let is_choice =
        |r: &&Refusal| r.by == RefusedBy::User && (r.reason.is_none() || r.plan.is_some());
    for refusal in talk.refusals.iter().filter(is_choice) {
        // People stop a call to get a word in as often as to forbid it.
        let since = Since::of(&refusal.place, ledger);
        let later = ledger.trail.acts.iter().filter(|act| refusal.place.is_before(&act.place));
        let is_past = refusal.then.is_none() && later.count() > 2;
        if refusal.reason.is_none()
            && (since.requests >= STALE_REQUESTS || since.commits > 0 || is_past)
        {
            continue;
        }
        let reason = refusal.reason.as_ref().map(|words| format!(", and said {}", quote(words)));
        let next = |words: &String| format!(". Their next prompt was {}", quote(words));
        let then = reason.or(refusal.then.as_ref().map(next));
        let redrafted = talk
            .plans
            .iter()
            .any(|plan| refusal.plan.as_ref().is_some_and(|it| it.contains(&plan.title)));
        let what = if redrafted { "a draft of the plan" } else { &refusal.what };
        let place = at(&refusal.place);
        let verb = if refusal.reason.is_some() { "turned down" } else { "stopped the agent at" };
        let line = format!("The user {verb} {what} ({place}){}", then.unwrap_or(".".into()));
        found.push((&refusal.place, line));
    }
    found.sort_by_key(|(place, _)| (place.file.is_none(), place.line, place.time));

    let count = found.len();
    let need = |index: usize| match count - index {
        1..=3 => Need::High,
        4..=8 => Need::Normal,
        _ => Need::Low,
    };
    let mut items: Vec<_> =
        found.into_iter().enumerate().map(|(i, (_, line))| Item::new(need(i), line)).collect();
    let dropped = talk.plans.dropped() + talk.answers.dropped() + talk.refusals.dropped();
    if dropped > 0 {
        items.insert(
            0,
            Item::new(Need::High, format!("{dropped} earlier ones are only in the log.")),
        );
    }
    items
}

/// Whether a "yes" or a pick has been carried out, or may have been given up after it failed.
fn is_overtaken(place: &Place, ledger: &Ledger) -> bool {
    let mut later = ledger.pushback.all.iter().filter(|it| place.is_before(&it.quote.place));
    Since::of(place, ledger).commits > 0 || later.any(|it| it.kind == PushbackKind::Failure)
}
