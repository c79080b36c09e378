//! The section Goal. The present job comes first, since the next session takes over the first line.

use derot_language::abridge::abridge;
use derot_session::ledger::Ledger;
use derot_session::ledger::talk::{PlanNote, Quote, Request, RequestState, Talk, Turn};
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::text;

use super::since::{Since, dated};
use super::{at, quote};

const RECENT_REQUESTS: usize = 4;

pub fn goal(ledger: &Ledger) -> Vec<Item> {
    let (talk, recent) = (&ledger.talk, recent_requests(ledger));
    let first = first_prompt(talk);
    let is = |quote: &Quote, request: &Request| quote.place == request.quote.place;
    let later = recent.iter().filter(|request| !first.is_some_and(|first| is(first, request)));
    let later: Vec<&Request> = later.collect();
    let job = talk.job.request.as_ref();
    let older_job = job.filter(|job| !recent.iter().any(|request| is(job, request)));

    let shown = later.len() + usize::from(first.is_some()) + usize::from(older_job.is_some());
    let skipped = talk.requests.total().saturating_sub(shown as u64);
    let skipped = (skipped > 0).then(|| {
        let words = format!("{}, in the log.", text::count(skipped, "earlier request"));
        Item::labelled(Need::Vital, Role::Remark, ["Not shown: ", &words, ""])
    });
    let opening = first.map(|first| opening(first, ledger)).into_iter().chain(skipped);
    let mut requests = requests(&later, ledger);
    let Some(job) = job else {
        return plan_or_brief(ledger).into_iter().chain(opening).chain(requests).collect();
    };
    let past = later.iter().filter(|request| request.quote.place.is_before(&job.place)).count();
    let present = requests.split_off(past);
    let began = older_job.map(|job| {
        let (lead, words) =
            (format!("Request ({}): ", older(job, ledger)), text::shorten(&job.text, 700));
        Item::labelled(Need::Vital, Role::Goal, [&lead, &quote(&words), ""])
    });
    began.into_iter().chain(present).chain(requests).chain(opening).collect()
}

/// The accepted plan, unless the work has moved on from it.
pub fn current_plan(ledger: &Ledger) -> Option<&PlanNote> {
    ledger.talk.plans.last().filter(|_| ledger.talk.job.request.is_none())
}

pub fn plan_location(plan: &PlanNote) -> String {
    let file = plan.path.as_ref().map(|path| format!(" and in {}", text::code(path)));
    format!(", in full at {}{}.", at(&plan.place), file.unwrap_or_default())
}

pub fn recent_requests(ledger: &Ledger) -> &[Request] {
    let all = &ledger.talk.requests;
    &all[all.len().saturating_sub(RECENT_REQUESTS)..]
}

/// What a request such as "OK" or "do 2" refers to. The agent's message takes at most `chars`.
pub fn agreed_to(request: &Request, chars: usize) -> String {
    let picks = request.picks.iter();
    let mut words: String = picks
        .map(|pick| format!(" Item {} of the agent's list was {}.", pick.label, quote(&pick.text)))
        .collect();
    if let Some(offer) = request.offer.as_ref().filter(|_| chars > 0) {
        let is_whole = offer.text.chars().count() <= chars;
        let said = if is_whole { offer.text.clone() } else { abridge(&offer.text, chars) };
        words += &format!(
            " Just before, the agent had said at {} (unverified): {}",
            at(&offer.place),
            quote(&said)
        );
    }
    let question = request.answers.as_ref().filter(|it| !words.contains(&it.replace("**", "")));
    words.extend(question.map(|question| format!(" The agent had asked {}", quote(question))));
    words
}

fn plan_or_brief(ledger: &Ledger) -> Vec<Item> {
    let talk = &ledger.talk;
    if let Some(plan) = current_plan(ledger) {
        let tail = plan_location(plan) + &Since::of(&plan.place, ledger).sentence();
        let line = ["Latest accepted plan: ", &quote(&plan.title), &tail];
        return vec![Item::labelled(Need::Vital, Role::Plan, line)];
    }
    let Some((carried, place)) = &talk.carried else { return Vec::new() };
    // The next session takes over one request, which must be the latest of the whole chain.
    let asked_since = talk.requests.last().is_some_and(|it| place.is_before(&it.quote.place));
    let request = if asked_since { Role::Request } else { Role::LatestRequest };
    let mut items = Vec::new();
    for (role, lead, words) in [
        (Role::Goal, "Carried over from the last handoff", &carried.goal),
        (request, "The latest request before this session", &carried.request),
    ] {
        let lead = format!("{lead} ({}): ", at(place));
        items.extend(words.iter().map(|it| Item::labelled(Need::Vital, role, [&lead, it, ""])));
    }
    items
}

/// The first prompt, unless a brief or an accepted plan came before it.
fn first_prompt(talk: &Talk) -> Option<&Quote> {
    talk.first.as_ref().or(talk.opening.as_ref()).filter(|first| {
        talk.carried.is_none()
            && talk.plans.first().is_none_or(|it| first.place.is_before(&it.place))
    })
}

fn opening(first: &Quote, ledger: &Ledger) -> Item {
    let talk = &ledger.talk;
    let recent = recent_requests(ledger).iter().find(|it| it.quote.place == first.place);
    let place = recent.map_or(older(first, ledger), |request| place_and_state(request, ledger));
    let follows_command =
        talk.requests.first().is_some_and(|it| it.quote.place.is_before(&first.place));
    let lead = if follows_command { "First request in words" } else { "The session started with" };
    let (need, role, chars) = match () {
        () if talk.job.request.is_some() => (Need::Normal, Role::Remark, 300),
        () if !talk.plans.is_empty() => (Need::Normal, Role::Goal, 400),
        // The first prompt of a long session is background, even if no other job is known.
        () if talk.requests.dropped() > 0 => (Need::Vital, Role::Goal, 600),
        () => (Need::Vital, Role::Goal, 1_400),
    };
    let words = quote(&text::shorten(&first.text, chars));
    Item::labelled(need, role, [&format!("{lead} ({place}): "), &words, ""])
}

/// One item for each, in the same order.
fn requests(requests: &[&Request], ledger: &Ledger) -> Vec<Item> {
    let job = ledger.talk.job.request.as_ref().map(|job| &job.place);
    // There is room for only one at length.
    let at_length = requests.iter().rposition(|request| request.longer.is_some());
    let item = |(index, request): (usize, &&Request)| {
        let (age, place) = (requests.len() - 1 - index, &request.quote.place);
        let is_past = job.is_some_and(|job| place.is_before(job));
        let (need, role, lead) = match age {
            0 => (Need::Vital, Role::LatestRequest, "Latest request"),
            _ if job == Some(place) => (Need::Vital, Role::Goal, "Request"),
            _ if is_past => (Need::Normal, Role::Remark, "Earlier request"),
            1 => (Need::High, Role::Request, "Request"),
            _ => (Need::Normal, Role::Request, "Request"),
        };
        let longer = request.longer.as_ref().filter(|_| at_length == Some(index) && !is_past);
        let said = longer.unwrap_or(&request.quote.text);
        let mut words =
            quote(&text::shorten(said, if is_past && age > 1 { 200 } else { usize::MAX }));
        let picked_again = requests.get(index + 1).is_some_and(|next| next.picks == request.picks);
        if !picked_again || request.picks.is_empty() {
            words += &agreed_to(request, [usize::MAX, 500].get(age).copied().unwrap_or(0));
        }
        let lead = format!("{lead} ({}): ", place_and_state(request, ledger));
        Item::labelled(need, role, [&lead, &words, ""])
    };
    requests.iter().enumerate().map(item).collect()
}

/// The place and state of a request that is not among the recent ones.
fn older(request: &Quote, ledger: &Ledger) -> String {
    let state = if Since::of(&request.place, ledger).has_ended { ", replied to" } else { "" };
    dated(&request.place, ledger) + state
}

fn place_and_state(request: &Request, ledger: &Ledger) -> String {
    let (talk, place) = (&ledger.talk, &request.quote.place);
    let accepted = talk.plans.iter().any(|plan| place.is_before(&plan.place));
    let is_latest = talk.requests.last() == Some(request);
    // A reply may leave the work half done, so no request is called done or answered.
    let state = match (request.state, &talk.reply) {
        (RequestState::Answered, _) if is_latest && talk.turn != Turn::Ended => {
            "; the agent went on after a first reply".to_owned()
        }
        (RequestState::Answered, _) => ", replied to".to_owned(),
        _ if accepted => ", followed by the accepted plan".to_owned(),
        (RequestState::Interrupted, _) => ", interrupted".to_owned(),
        (RequestState::Open, Some(reply)) if talk.turn == Turn::Replied && talk.is_waiting() => {
            format!(", last reply at {}", at(&reply.quote.place))
        }
        (RequestState::Open, _) if is_latest => ", open".to_owned(),
        // The log does not show whether the agent has got to it since.
        (RequestState::Open, _) => String::new(),
    };
    // Any later prompt may have approved it.
    let is_held =
        request.plan_only && !accepted && is_latest && ledger.files.recent.total() == request.edits;
    let held = if is_held { "; plan only, not approved for building" } else { "" };
    format!("{}{state}{held}", at(place))
}
