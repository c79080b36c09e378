//! The sections Rules and Decisions, which are made of the user's words.

use derot_session::ledger::talk::{Refusal, RefusedBy};
use derot_session::pins;
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::{text, time};

use super::goal::{agreed_to, current_plan, plan_location, recent_requests};
use super::{Sources, at, quote};

const QUOTED_RULES: usize = 4;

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
    pinned.chain(quoted_rules(sources, false)).collect()
}

/// Sentences that read like rules, and were neither pinned nor lifted. With `only_earlier`, just
/// those that came with a brief.
pub fn quoted_rules(sources: &Sources<'_>, only_earlier: bool) -> Vec<Item> {
    let pinned = sources.rules.iter().flat_map(|rule| pins::sentence_keys(&rule.text));
    let whole = sources.rules.iter().map(|rule| rule.key());
    let settled: Vec<u64> = pinned.chain(whole).chain(sources.lifted.iter().copied()).collect();
    let is_open = |words: &str| !settled.contains(&pins::key(words));
    let (talk, mut items) = (&sources.ledger.talk, Vec::new());
    // These are open only if no hook took them over. Their role keeps them ahead of the guesses.
    for words in talk.carried.iter().flat_map(|(carried, _)| &carried.pins) {
        let line = ["The user said in an earlier session: ", words, ""];
        items.extend(is_open(words).then(|| Item::labelled(Need::High, Role::Pin, line)));
    }
    // A subagent's prompts are another agent's words.
    let said = talk.constraints.iter().filter(|_| sources.ledger.about.parent.is_none());
    let said = said.filter(|said| is_open(&said.text) && (said.earlier.is_some() || !only_earlier));
    let said = Vec::from_iter(said);
    let earlier = said.iter().filter(|said| said.earlier.is_some()).count();
    let mut best = said.clone();
    best.sort_by_key(|said| std::cmp::Reverse(said.score));
    best.truncate(QUOTED_RULES + earlier.min(QUOTED_RULES));
    for said in said {
        let on = |date: Option<String>| date.map(|date| format!(" on {date}")).unwrap_or_default();
        let lead = match &said.earlier {
            Some(date) => format!("The user said{}, in an earlier session: ", on(date.0.clone())),
            None => {
                let date =
                    said.place.time.filter(|_| said.place.line.is_some()).and_then(time::date);
                format!("The user said{} ({}): ", on(date), at(&said.place))
            }
        };
        let need = if best.contains(&said) { Need::High } else { Need::Low };
        items.push(Item::labelled(need, Role::Rule, [&lead, &quote(&said.text), ""]));
    }
    items
}

pub fn decisions(sources: &Sources<'_>) -> Vec<Item> {
    let talk = &sources.ledger.talk;
    let mut found = super::pushback::corrections(sources.ledger);
    for plan in talk.plans.iter().filter(|plan| Some(*plan) != current_plan(sources.ledger)) {
        let line =
            format!("Accepted an earlier plan: {}{}", quote(&plan.title), plan_location(plan));
        found.push((&plan.place, line));
    }
    // The recent ones are under Goal.
    let older = &talk.requests[..talk.requests.len() - recent_requests(sources.ledger).len()];
    for request in older.iter().filter(|it| it.answers.is_some() || !it.picks.is_empty()) {
        let (place, words) = (&request.quote.place, quote(&request.quote.text));
        let line = format!("The user answered {words} ({}).{}", at(place), agreed_to(request, 0));
        found.push((place, line));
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
