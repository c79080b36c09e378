//! The section Rules: pins, and the user's sentences that read like rules.

use derot_language::prompts;
use derot_language::rules::{self, Reach};
use derot_session::ledger::Ledger;
use derot_session::ledger::talk::Scored;
use derot_session::pins;
use derot_text::label::Role;
use derot_text::page::{Item, Need};
use derot_text::words::Words;
use derot_text::{text, time};

use super::since::{Since, dated};
use super::{Sources, quote};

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
    let said = standing(said, sources.ledger);
    let earlier = said.iter().filter(|said| said.earlier.is_some()).count();
    let mut best = said.clone();
    best.sort_by_key(|said| std::cmp::Reverse(said.score));
    best.truncate(QUOTED_RULES + earlier.min(QUOTED_RULES));
    for said in said {
        let on = |date: Option<String>| date.map(|date| format!(" on {date}")).unwrap_or_default();
        let is_sure = reach(said) == Reach::Lasting || is_permission(said);
        let doubt = if is_sure { "" } else { ", perhaps only for the work then in hand" };
        let lead = match &said.earlier {
            Some(date) => {
                format!("The user said{}, in an earlier session{doubt}: ", on(date.0.clone()))
            }
            None => {
                let date =
                    said.place.time.filter(|_| said.place.line.is_some()).and_then(time::date);
                let place = dated(&said.place, sources.ledger);
                format!("The user said{} ({place}){doubt}: ", on(date))
            }
        };
        let need = if best.contains(&said) { Need::High } else { Need::Low };
        items.push(Item::labelled(need, Role::Rule, [&lead, &quote(&said.text), ""]));
    }
    items
}

/// Those that may still hold, and the permissions that answer them.
fn standing<'a>(said: impl Iterator<Item = &'a Scored>, ledger: &Ledger) -> Vec<&'a Scored> {
    let mut kept: Vec<&Scored> = Vec::new();
    for said in said {
        let stands = match reach(said) {
            _ if said.earlier.is_some() => true,
            _ if is_permission(said)
                && kept.iter().any(|rule| prompts::share_subject(&rule.text, &said.text)) =>
            {
                true
            }
            Reach::Lasting => true,
            Reach::Unstated => !is_outdated(said, ledger),
            Reach::Step => false,
        };
        kept.extend(stands.then_some(said));
    }
    kept
}

fn reach(said: &Scored) -> Reach {
    if said.is_called_rule { Reach::Lasting } else { rules::reach(&said.text) }
}

fn is_permission(said: &Scored) -> bool {
    prompts::permissions(&said.text).next().is_some()
        && !Words::new(&said.text).has("you can find|you can see|you can check|you can read")
}

/// Whether later words or deeds show that a sentence was meant for its own request.
fn is_outdated(said: &Scored, ledger: &Ledger) -> bool {
    let since = Since::of(&said.place, ledger);
    let bans = derot_rules::translate(&said.text);
    let is_lifted = !bans.is_empty()
        && bans.iter().all(|it| ledger.plain.all.iter().all(|rule| rule.ban != it.ban));
    // "Don't commit the notes" outlasts a commit, and "no need to commit" does not.
    let words = Words::new(&said.text);
    let is_about_committing = words.list().last().is_some_and(|it| ["commit", "push"].contains(it));
    since.requests > 0 && (is_lifted || (is_about_committing && since.commits > 0))
}
