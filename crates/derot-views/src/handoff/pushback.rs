//! What the user pushed back on: the problem that they reported, each fix that failed, and their
//! corrections.

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::pushback::{Answered, PushbackKind, Symptom};
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::text::{self, count};

use super::{Sources, at, quote};

/// How many of the latest failed fixes a page never leaves out.
const VITAL_ROUNDS: usize = 4;
const CORRECTIONS: usize = 8;

/// The problem that the user has not said is gone, and the fixes tried on it.
pub fn unsolved(sources: &Sources<'_>) -> Vec<Item> {
    let symptoms = &sources.ledger.pushback.symptoms;
    // People seldom say that a fix has worked. They have it committed, and ask for the next thing.
    let is_settled = |symptom: &Symptom| {
        let said = symptom.latest().and_then(|quote| quote.place.time);
        let is_committed = sources.ledger.commits.last().is_some_and(|it| it.place.time > said);
        symptom.rounds.is_empty() && symptom.other_requests > 0 && is_committed
    };
    let Some(symptom) = symptoms.unsolved().filter(|it| it.is_open() && !is_settled(it)) else {
        return Vec::new();
    };
    let since = format!(" {}", since(symptom, sources));
    let mut items = Vec::from_iter(symptom.report.iter().map(|report| {
        let verb = if symptom.began_as_problem { "reported" } else { "had asked" };
        let lead = format!("The user {verb} ({}): ", at(&report.place));
        let since = if symptom.rounds.is_empty() { &since } else { "" };
        Item::labelled(Need::Vital, Role::Error, [&lead, &(quote(&report.text) + since), ""])
    }));
    let (rounds, dropped) = (&symptom.rounds, symptom.rounds.dropped());
    for (index, round) in rounds.iter().enumerate() {
        let (number, age) = (dropped + index as u64 + 1, rounds.len() - index);
        let lead = format!("Fix {number} did not work ({}): ", at(&round.verdict.place));
        let (tried, said) = (round.attempt.describe(180), quote(&round.verdict.text));
        let tried = tried.replace("<!--", "<! --").replace("```", "`");
        let words = format!("{tried} The user said {said}{}", if age == 1 { &since } else { "" });
        let need = if age <= VITAL_ROUNDS { Need::Vital } else { Need::High };
        items.push(Item::labelled(need, Role::Error, [&lead, &words, ""]));
    }
    let earlier =
        || format!("Also failed, and only in the log: {}.", count(dropped, "earlier fix"));
    items.extend((dropped > 0).then(|| Item::new(Need::High, earlier())));
    items
}

/// The latest corrections, word for word, each with what it answered.
pub fn corrections(ledger: &Ledger) -> Vec<(&Place, String)> {
    let all = ledger.pushback.all.iter().filter(|it| it.kind == PushbackKind::Correction);
    // A refused call is listed with its reason already.
    let is_listed = |place: &Place| ledger.talk.refusals.iter().any(|it| it.place == *place);
    let latest = all.rev().filter(|it| !is_listed(&it.quote.place)).take(CORRECTIONS);
    let lines = latest.map(|correction| {
        let answered = match &correction.answered {
            Some(Answered::Reply(reply)) => {
                format!(" The agent had said {}", quote(&text::shorten(reply, 120)))
            }
            Some(Answered::Call(call)) => format!(" They had stopped {call}."),
            None => String::new(),
        };
        let (place, words) = (&correction.quote.place, quote(&correction.quote.text));
        (place, format!("The user corrected the agent ({}): {words}{answered}", at(place)))
    });
    lines.collect()
}

fn since(symptom: &Symptom, sources: &Sources<'_>) -> &'static str {
    let (ledger, said) = (sources.ledger, symptom.latest().and_then(|quote| quote.place.time));
    let delegated = sources.subagents.iter().flat_map(|subagent| subagent.files.edited.values());
    let mut work =
        delegated.map(|file| &file.place).chain(ledger.commits.iter().map(|it| &it.place));
    match !ledger.pushback.symptoms.attempt.paths.is_empty() || work.any(|at| at.time > said) {
        true => "Code has changed since, but they have not said that it works.",
        false => "The log shows no edit to source since.",
    }
}
