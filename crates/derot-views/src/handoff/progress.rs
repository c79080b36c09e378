//! Where the work stood: What is in progress, and Open questions.

use derot_session::event::TodoStatus;
use derot_session::ledger::Ledger;
use derot_session::ledger::calls::{Class, Ending};
use derot_session::ledger::talk::{Reply, Turn};
use derot_text::label::Role;
use derot_text::page::{self, Item, Need};
use derot_text::text;

use super::{Sources, at, quote};

pub fn in_progress(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let mut items = todos(ledger);
    let reply = ledger.talk.reply.as_ref().filter(|reply| !reply.superseded);
    if let Some(reply) = reply {
        let (need, chars) = if items.is_empty() { (Need::Vital, 720) } else { (Need::Low, 300) };
        let words = quote(&text::shorten(&reply.quote.text, chars));
        let lead = format!("The agent's last reply, {} (unverified): ", at(&reply.quote.place));
        items.push(Item::labelled(need, Role::Reply, [&lead, &words, ""]));
    }
    items.push(Item::new(Need::Vital, state(ledger)));
    items.extend(stash(ledger));
    items.extend(in_flight(sources));

    let last = ledger.calls.commands.last().filter(|_| !ledger.talk.is_waiting());
    if let Some(last) = last.filter(|last| last.class != Class::Check) {
        let ending = match &last.ending {
            Ending::Fine if last.class == Class::Wait => "was waiting".to_owned(),
            Ending::Fine => "ran without error".to_owned(),
            Ending::Refused => "was refused or interrupted".to_owned(),
            Ending::Failed(failure) => format!("failed: {}", quote(&failure.message)),
        };
        let line = format!("The last command ({}), {}, {ending}", at(&last.mark.place), last.label);
        items.push(Item::new(Need::Normal, line));
    }
    if let Some(summary) = &ledger.talk.summary {
        let line =
            format!("The agent's summary of its earlier work is at {} (unverified).", at(summary));
        items.push(Item::new(Need::Low, line));
    }
    items
}

/// The part of "in progress" that stays true while the turn goes on, for use after a compaction.
pub fn lasting(sources: &Sources<'_>) -> Vec<Item> {
    let edited = !sources.ledger.files.edited.is_empty();
    let in_flight = if edited { in_flight(sources) } else { Vec::new() };
    todos(sources.ledger).into_iter().chain(stash(sources.ledger)).chain(in_flight).collect()
}

pub fn questions(ledger: &Ledger) -> Vec<Item> {
    let reply = ledger.talk.reply.as_ref().filter(|r| !r.superseded && ledger.talk.is_waiting());
    let Some(Reply { quote: reply, question: Some(question), .. }) = reply else {
        return Vec::new();
    };
    let (place, question) = (at(&reply.place), quote(question));
    vec![Item::new(
        Need::Vital,
        format!("The agent asked, with no answer yet ({place}): {question}"),
    )]
}

fn todos(ledger: &Ledger) -> Vec<Item> {
    let (all, open) = (ledger.recent_todos().len(), ledger.open_todos());
    if open.is_empty() {
        return Vec::new();
    }
    let (place, done) = (at(&ledger.todos.place), all - open.len());
    let lead = format!("The agent's to-do list at {place} has {done} of {all} done (unverified).");
    let mut items = vec![Item::new(Need::Vital, lead)];
    for (index, todo) in open.into_iter().enumerate() {
        let state = if todo.status == TodoStatus::Doing { "Started" } else { "To do" };
        let need = if index < 3 { Need::Vital } else { Need::Normal };
        items.push(Item::new(need, format!("{state}: {}", quote(&todo.text))));
    }
    items
}

fn stash(ledger: &Ledger) -> Option<Item> {
    let place = at(&ledger.checks.stashed.as_ref()?.place);
    let line = format!("Changes were stashed at {place}, and the log shows no pop.");
    Some(Item::new(Need::Vital, line))
}

fn state(ledger: &Ledger) -> String {
    match (&ledger.talk.turn, ledger.calls.unfinished()) {
        _ if ledger.talk.is_waiting() => "The agent was waiting for the user.".to_owned(),
        (Turn::Interrupted, _) => {
            "The user interrupted; the agent was waiting for the user.".into()
        }
        (Turn::Failed(error), _) => {
            format!("The turn ended on an API error ({}): {}", at(&error.place), quote(&error.text))
        }
        (_, Some(call)) => format!("The log ends in mid-turn, with no result for {call}."),
        _ => "The log ends in mid-turn.".to_owned(),
    }
}

/// What is uncommitted. Without git, this falls back on the edits logged since the last commit.
fn in_flight(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let Some(repo) = sources.repo else {
        let since: Vec<String> = ledger.files.in_flight().cloned().collect();
        let branch =
            ledger.about.branch.as_ref().map(|b| format!(" The log ends on {}.", text::code(b)));
        let line = match (since.is_empty(), ledger.commits.is_empty()) {
            (true, _) => {
                return branch.map(|b| Item::new(Need::High, b.trim())).into_iter().collect();
            }
            (_, true) => "The log shows no commit of these edits.".to_owned(),
            _ => format!("Edited since the last commit: {}.", page::some(&since, 6)),
        };
        return vec![Item::new(Need::High, line + &branch.unwrap_or_default())];
    };
    let name =
        |branch: &Option<String>| branch.as_deref().map_or("a detached HEAD".into(), text::code);
    let mut line = format!("Git is on {}", name(&repo.branch));
    line.extend(repo.head.as_ref().map(|head| format!(" at {head}")));
    if ledger.about.branch.is_some() && ledger.about.branch != repo.branch {
        line += &format!(", though the log ends on {}", name(&ledger.about.branch));
    }
    let edited = super::done::edited(sources);
    let files = repo.uncommitted.iter().filter(|file| !sources.notes.contains(&file.path));
    let names = files.map(|file| text::excerpt(&file.path, 200));
    let (ours, others): (Vec<_>, Vec<_>) = names.partition(|path| edited.contains_key(path));
    line += if ours.is_empty() && others.is_empty() { ", with nothing uncommitted." } else { "." };
    if !ours.is_empty() {
        line += &format!(" Uncommitted: {}.", page::some(&ours, 8));
    }
    if !others.is_empty() {
        line += &format!(" Uncommitted, with no edit in the log: {}.", page::some(&others, 4));
    }
    vec![Item::new(Need::High, line)]
}
