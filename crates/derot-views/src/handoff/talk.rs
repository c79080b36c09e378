//! The sections made of the user's words: Goal, Rules and Decisions.

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::talk::{PlanNote, Refusal, RefusedBy, Request, RequestState};
use derot_session::pins;
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::{text, time};

use super::{Sources, at, quote};

const RECENT_REQUESTS: usize = 4;
const QUOTED_RULES: usize = 4;

pub fn goal(ledger: &Ledger) -> Vec<Item> {
    let talk = &ledger.talk;
    let plan = talk.plans.last();
    let mut items = Vec::new();
    if let Some(plan) = plan {
        let line = ["Latest accepted plan: ", &quote(&plan.title), &plan_location(plan)];
        items.push(Item::labelled(Need::Vital, Role::Plan, line));
    }
    if let Some((carried, place)) = talk.carried.as_ref().filter(|_| plan.is_none()) {
        // The next session takes over one request, which must be the latest of the whole chain.
        let asked_since = talk.requests.last().is_some_and(|it| is_before(place, &it.quote.place));
        let request = if asked_since { Role::Request } else { Role::LatestRequest };
        for (role, lead, words) in [
            (Role::Goal, "Carried over from the last handoff", &carried.goal),
            (request, "The latest request before this session", &carried.request),
        ] {
            let lead = format!("{lead} ({}): ", at(place));
            items.extend(words.iter().map(|it| Item::labelled(Need::Vital, role, [&lead, it, ""])));
        }
    }
    // The first prompt is the goal only if no brief or accepted plan came before it.
    let opened = |first: &Place| {
        talk.carried.is_none()
            && talk.plans.first().is_none_or(|plan| is_before(first, &plan.place))
    };
    let first = talk.first.as_ref().or(talk.opening.as_ref()).filter(|first| opened(&first.place));
    let recent = &talk.requests[talk.requests.len().saturating_sub(RECENT_REQUESTS)..];
    let is_first =
        |request: &Request| first.is_some_and(|first| first.place == request.quote.place);
    if let Some(first) = first {
        let state = recent.iter().find(|r| is_first(r)).map(|r| format!(", {}", state(ledger, r)));
        let (need, chars) = if plan.is_some() { (Need::Normal, 300) } else { (Need::Vital, 1_400) };
        let words = quote(&text::shorten(&first.text, chars));
        let place = at(&first.place);
        let lead = format!("The session started with ({place}{}): ", state.unwrap_or_default());
        items.push(Item::labelled(need, Role::Goal, [&lead, &words, ""]));
    }

    let later: Vec<&Request> = recent.iter().filter(|request| !is_first(request)).collect();
    let shown = later.len() as u64 + u64::from(first.is_some());
    let skipped = talk.requests.total().saturating_sub(shown);
    if skipped > 0 {
        let words = format!("{}, in the log.", text::count(skipped, "earlier request"));
        items.push(Item::labelled(Need::Vital, Role::Remark, ["Not shown: ", &words, ""]));
    }
    for (index, request) in later.iter().enumerate() {
        let (need, role, lead) = match later.len() - index {
            1 => (Need::Vital, Role::LatestRequest, "Latest request"),
            2 => (Need::High, Role::Request, "Request"),
            _ => (Need::Normal, Role::Request, "Request"),
        };
        let (place, state) = (at(&request.quote.place), state(ledger, request));
        let lead = format!("{lead} ({place}, {state}): ");
        let mut words = quote(&request.quote.text);
        let picked_again = later.get(index + 1).is_some_and(|next| next.picks == request.picks);
        for pick in request.picks.iter().filter(|_| !picked_again) {
            words += &format!(" The agent's option {} was {}.", pick.label, quote(&pick.text));
        }
        if let Some(question) = &request.answers {
            words += &format!(" The agent had asked {}", quote(question));
        }
        items.push(Item::labelled(need, role, [&lead, &words, ""]));
    }
    items
}

pub fn rules(sources: &Sources<'_>) -> Vec<Item> {
    let pinned = sources.rules.iter().map(|rule| {
        let words = text::excerpt(&rule.text, pins::MAX_CHARS).replace("<!--", "<! --");
        let scope = rule.path.as_ref().map(|path| format!(", for {}", text::code(path)));
        match &rule.note {
            Some(note) => {
                Item::new(Need::Vital, format!("{words} ({note}{})", scope.unwrap_or_default()))
            }
            None => Item::labelled(Need::Vital, Role::Pin, ["Pinned: ", &words, ""]),
        }
    });
    pinned.chain(quoted_rules(sources)).collect()
}

/// Sentences that read like rules, and were neither pinned nor lifted.
pub fn quoted_rules(sources: &Sources<'_>) -> Vec<Item> {
    let pinned = sources.rules.iter().flat_map(|rule| pins::sentence_keys(&rule.text));
    let settled: Vec<u64> = pinned.chain(sources.lifted.iter().copied()).collect();
    let is_open = |words: &str| !settled.contains(&pins::key(words));
    let mut items = Vec::new();
    if let Some((carried, place)) = &sources.ledger.talk.carried {
        let lead = format!("The user said in an earlier session ({}): ", at(place));
        let rules = carried.rules.iter().filter(|words| is_open(words));
        items.extend(rules.map(|words| Item::labelled(Need::High, Role::Rule, [&lead, words, ""])));
    }
    // A subagent's prompts are another agent's words.
    let said =
        sources.ledger.talk.constraints.iter().filter(|_| sources.ledger.about.parent.is_none());
    let said: Vec<_> = said.filter(|said| is_open(&said.text)).collect();
    let mut best = said.clone();
    best.sort_by_key(|said| std::cmp::Reverse(said.score));
    best.truncate(QUOTED_RULES);
    for said in said {
        let date = said.place.time.and_then(time::date).filter(|_| said.place.line.is_some());
        let date = date.map(|date| format!(" on {date}")).unwrap_or_default();
        let lead = format!("The user said{date} ({}): ", at(&said.place));
        let need = if best.contains(&said) { Need::High } else { Need::Low };
        items.push(Item::labelled(need, Role::Rule, [&lead, &quote(&said.text), ""]));
    }
    items
}

pub fn decisions(sources: &Sources<'_>) -> Vec<Item> {
    let talk = &sources.ledger.talk;
    let mut found = super::pushback::corrections(sources.ledger);
    for plan in talk.plans.iter() {
        let line = match Some(plan) == talk.plans.last() {
            true => format!("Accepted the plan under Goal ({}).", at(&plan.place)),
            false => {
                format!("Accepted an earlier plan: {}{}", quote(&plan.title), plan_location(plan))
            }
        };
        found.push((&plan.place, line));
    }
    for (answer, place) in talk.answers.iter() {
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
        let words = refusal.reason.as_ref().or(refusal.then.as_ref());
        let then = words.map(|words| format!(", and said {}", quote(words)));
        let redrafted = talk
            .plans
            .iter()
            .any(|plan| refusal.plan.as_ref().is_some_and(|it| it.contains(&plan.title)));
        let what = if redrafted { "a draft of the plan" } else { &refusal.what };
        let place = at(&refusal.place);
        let line = format!("The user turned down {what} ({place}){}", then.unwrap_or(".".into()));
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

fn plan_location(plan: &PlanNote) -> String {
    let file = plan.path.as_ref().map(|path| format!(" and in {}", text::code(path)));
    format!(", in full at {}{}.", at(&plan.place), file.unwrap_or_default())
}

fn state(ledger: &Ledger, request: &Request) -> String {
    let state = match ledger.talk.state_of(request) {
        RequestState::Open => "open",
        RequestState::Answered => "answered",
        RequestState::Interrupted => "interrupted",
    };
    let accepted =
        ledger.talk.plans.iter().any(|plan| is_before(&request.quote.place, &plan.place));
    match request.plan_only && !accepted {
        true => format!("{state}; plan only, not approved for building"),
        false => state.to_owned(),
    }
}

fn is_before(a: &Place, b: &Place) -> bool {
    (a.file.is_none(), a.line, a.time) < (b.file.is_none(), b.line, b.time)
}
