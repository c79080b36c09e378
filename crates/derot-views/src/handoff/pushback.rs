//! What the user pushed back on: the problem that they reported, each fix that failed, and their
//! corrections.

use derot_language::prompts;
use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::pushback::{Answered, PushbackKind};
use derot_session::ledger::talk::Quote;
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::text::{self, count};
use derot_text::words::Words;

use super::since::{Since, dated};
use super::{Sources, at, quote};

/// How many of the latest failed fixes a page never leaves out.
const VITAL_ROUNDS: usize = 4;
/// A request for a handoff takes the agent no more calls than this, and other work does.
const MOVED_ON_CALLS: usize = 3;
const CORRECTIONS: usize = 8;

/// A model picks the prompts, and it is wrong about one in four. So a line calls one a report, or the
/// verdict on a fix, only as far as its own words bear that out.
const TROUBLE: &str = "error*|fail*|broke*|break*|bug*|crash*|wrong|issue*|problem*|warning*|exception|\
    panic*|traceback|missing|stuck|hang*|empty|blank|still|same|again|nothing|no|nope|not|never|cant|\
    cannot|doesnt|dont|didnt|isnt|arent|wont|instead|off|incorrect*|invalid|undefined|denied";
const FAILS_AGAIN: &str =
    "still|the same error|same result*|same thing|no change*|no difference|nothing changed|nope";
const WORKS: &str = "it works|that works|this works|works now|now works|working now|seems to work|\
    seem to work|is working|its working|works but|worked|is fixed|its fixed|fixed it|that fixed|better|\
    looks good|is gone|progress";

/// The problem that the user has not said is gone, and the fixes tried on it.
pub fn unsolved(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let Some(symptom) = ledger.pushback.symptoms.unsolved().filter(|it| it.is_open()) else {
        return Vec::new();
    };
    // "It works, but now…" ends one problem and reports the next.
    let solved = symptom.rounds.iter().rposition(|round| admits_success(&round.verdict.text));
    let (report, rounds) = match solved {
        Some(at) => (Some(&symptom.rounds[at].verdict), &symptom.rounds[at + 1..]),
        None => (symptom.report.as_ref(), &symptom.rounds[..]),
    };
    let rounds = Vec::from_iter(rounds.iter().filter(|it| names_trouble(&it.verdict.text)));
    let Some(latest) = rounds.last().map(|round| &round.verdict).or(report) else {
        return Vec::new();
    };
    let (since, has_changed) = (Since::of(&latest.place, ledger), has_changed(latest, sources));
    // People seldom say that a fix has worked. They ask for the next thing.
    let is_settled = match rounds.is_empty() {
        true => symptom.other_requests > 0 || (has_changed && since.has_ended),
        false => symptom.other_requests > 0 && since.commits > 0,
    };
    let next = request_after_fix(latest, ledger);
    let has_moved_on = next.is_some_and(|next| {
        let later = ledger.trail.acts.iter().filter(|act| next.place.is_before(&act.place));
        admits_success(&next.text) || later.count() > MOVED_ON_CALLS
    });
    // "You got stuck" is about the agent, and not about the code.
    let is_about_agent = rounds.is_empty()
        && Words::new(&latest.text).has("you got stuck|you are stuck|youre stuck|you stopped");
    if is_settled || has_moved_on || is_about_agent || !names_trouble(&latest.text) {
        return Vec::new();
    }
    let since = match (has_changed, since.requests) {
        _ if let Some(next) = next => {
            format!(
                " A later fix may have worked: the next request ({}) is no report.",
                at(&next.place)
            )
        }
        (true, 0) => " Code has changed since, but they have not said that it works.".to_owned(),
        (false, 0) if since.files == 0 => " The log shows no edit to source since.".to_owned(),
        _ => since.sentence(),
    };
    // A request in between may have changed what the fix was for.
    let requests_after = |quote: &Quote| Since::of(&quote.place, ledger).requests;
    let is_next = |report: &&Quote| {
        rounds.first().is_none_or(|it| requests_after(report) <= requests_after(&it.verdict) + 1)
    };
    let mut items = Vec::from_iter(report.filter(is_next).iter().map(|report| {
        let is_report = symptom.began_as_problem || solved.is_some();
        let verb = if is_report { "reported" } else { "had asked" };
        let lead = format!("The user {verb} ({}): ", at(&report.place));
        let since = if rounds.is_empty() { &since } else { "" };
        Item::labelled(Need::Vital, Role::Error, [&lead, &(quote(&report.text) + since), ""])
    }));
    let dropped = if solved.is_some() { 0 } else { symptom.rounds.dropped() };
    for (index, round) in rounds.iter().enumerate() {
        let fixes = rounds[..=index].iter().filter(|it| !it.attempt.paths.is_empty()).count();
        let (number, age) = (dropped + fixes as u64, rounds.len() - index);
        let place = at(&round.verdict.place);
        let lead = match fails_again(&round.verdict.text) {
            _ if round.attempt.paths.is_empty() => {
                format!("The problem came up ({place}): ")
            }
            true => format!("Fix {number} did not work ({place}): "),
            false => format!("Fix {number}, and what the user said next ({place}): "),
        };
        let (tried, said) = (round.attempt.describe(180), quote(&round.verdict.text));
        let tried = tried.replace("<!--", "<! --").replace("```", "`");
        let tried = if round.attempt.paths.is_empty() { "" } else { &format!("{tried} ") };
        let words = format!("{tried}The user said {said}{}", if age == 1 { &since } else { "" });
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
        (place, format!("The user replied ({}): {words}{answered}", dated(place, ledger)))
    });
    lines.collect()
}

/// The user's next request after `said`, if code was edited in between.
fn request_after_fix<'a>(said: &Quote, ledger: &'a Ledger) -> Option<&'a Quote> {
    let mut from = ledger.talk.requests.iter().skip_while(|it| it.quote.place != said.place);
    let (report, next) = (from.next()?, from.next()?);
    (next.edits > report.edits).then_some(&next.quote)
}

/// The phrases are English, so in other languages the model's opinion stands.
fn names_trouble(words: &str) -> bool {
    words.contains(|c: char| c.is_alphabetic() && !c.is_ascii())
        || words.contains("Error")
        || Words::new(words).has(TROUBLE)
}

fn fails_again(words: &str) -> bool {
    prompts::reports_failure(words) || Words::new(text::head(words, 80)).has(FAILS_AGAIN)
}

fn admits_success(words: &str) -> bool {
    let mut clauses =
        text::head(words, 120).split([',', '.', ';', '!']).flat_map(|it| it.split(" but "));
    let admits = |words: Words| {
        words.has(WORKS) && !words.has("not|no|never|nothing|doesnt|dont|isnt|if|before")
    };
    !prompts::reports_failure(words) && clauses.any(|clause| admits(Words::new(clause)))
}

fn has_changed(said: &Quote, sources: &Sources<'_>) -> bool {
    let ledger = sources.ledger;
    let delegated = sources.subagents.iter().flat_map(|subagent| subagent.files.edited.values());
    let mut work =
        delegated.map(|file| &file.place).chain(ledger.commits.iter().map(|it| &it.place));
    !ledger.pushback.symptoms.attempt.paths.is_empty() || work.any(|at| at.time > said.place.time)
}
