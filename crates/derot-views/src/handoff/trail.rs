//! The agent's last messages and calls, in the order of the log, so that a reader sees which of its
//! intentions it has carried out.

use std::ops::RangeInclusive;

use derot_language::abridge::abridge;
use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::calls::Ending;
use derot_session::ledger::trail::{Act, Message, SUBSTANTIAL_BYTES, Verb};
use derot_text::label::Role;
use derot_text::page::{self, Item, Need};
use derot_text::{paths, text};

use super::since::dated;
use super::{at, quote};

/// What a message's line costs besides its quotation, and a call besides its words.
const LEAD_CHARS: usize = 55;
const CALL_CHARS: usize = 12;
/// A message that is cut shorter than the least is only scraps.
const MESSAGE_CHARS: RangeInclusive<usize> = 400..=2_400;
/// Messages from before this many requests ago are about other work.
const REQUESTS_BACK: usize = 3;
/// A short message announces the next call, and is of no use after this many more.
const SHORT_MESSAGES: usize = 4;

/// About `room` characters of them. The last reply is given even if there is no room.
pub fn trail(ledger: &Ledger, room: usize) -> Vec<Item> {
    // Once the agent has summed up its turn, the calls that led there matter less.
    let acts = latest_acts(ledger, room * if ledger.talk.is_waiting() { 12 } else { 27 } / 100);
    let lists = [touched(ledger, (room / 7).max(240)), read(ledger, &acts, room / 11)];
    let used = lists.iter().flatten().map(|item| item.text.len() + 8).sum::<usize>()
        + acts.iter().map(|(_, words)| words.len() + CALL_CHARS).sum::<usize>();
    let messages = messages(ledger, room.saturating_sub(used));

    let (mut lines, mut acts) = (Vec::new(), acts.into_iter().peekable());
    for (place, message) in messages {
        let before = std::iter::from_fn(|| acts.next_if(|(act, _)| !place.is_before(&act.place)));
        lines.extend(calls(before));
        lines.push(message);
    }
    lines.extend(calls(acts));
    lines.extend(lists.into_iter().flatten());
    lines
}

/// The messages that fit, oldest first.
fn messages(ledger: &Ledger, room: usize) -> Vec<(&Place, Item)> {
    let last = ledger.trail.messages.iter().rfind(|message| !message.is_report);
    let mut wanted = wanted(ledger);
    let cost = |wanted: &[&Message], most: usize| -> usize {
        sizes(wanted, most).map(|chars| chars + LEAD_CHARS).sum()
    };
    // The latest messages at length are worth more than older ones besides.
    while cost(&wanted, 2 * MESSAGE_CHARS.start()) > room
        && let Some(oldest) = wanted.iter().rposition(|message| Some(*message) != last)
    {
        wanted.remove(oldest);
    }
    let most = MESSAGE_CHARS.rev().step_by(40).find(|most| cost(&wanted, *most) <= room);
    let item = |(message, chars): (&&'_ Message, usize)| {
        let said = &message.quote;
        let (words, place) = (quote(&abridge(&said.text, chars)), at(&said.place));
        if Some(*message) == last {
            let is_answered = ledger.talk.reply.as_ref().is_some_and(|reply| reply.superseded);
            let before = if is_answered { ", before the user's last prompt" } else { "" };
            let lead = format!("The agent's last reply, {place}{before} (unverified): ");
            return Item::labelled(Need::Vital, Role::Reply, [&lead, &words, ""]);
        }
        let who = if message.is_report { "The subagent reported" } else { "The agent said" };
        let place = dated(&said.place, ledger);
        Item::new(Need::Normal, format!("{who}, {place} (unverified): {words}"))
    };
    let items = wanted.iter().zip(sizes(&wanted, most.unwrap_or(0))).map(item);
    let mut kept: Vec<_> = wanted.iter().map(|message| &message.quote.place).zip(items).collect();
    kept.reverse();
    kept
}

/// The messages that may be worth quoting, latest first.
fn wanted(ledger: &Ledger) -> Vec<&Message> {
    let (requests, trail) = (&ledger.talk.requests, &ledger.trail);
    let horizon = requests.iter().rev().nth(REQUESTS_BACK - 1).map(|it| &it.quote.place);
    let is_wanted = |(age, message): &(usize, &Message)| {
        let place = &message.quote.place;
        // What the latest request agreed to is under Goal.
        let offer = requests.last().and_then(|request| request.offer.as_ref());
        (*age < SHORT_MESSAGES || message.quote.text.len() >= SUBSTANTIAL_BYTES)
            && (*age == 0 || horizon.is_none_or(|horizon| horizon.is_before(place)))
            && offer.is_none_or(|offer| offer.place != *place)
    };
    let all = trail.earlier.iter().chain(trail.messages.iter()).rev();
    all.enumerate().filter(is_wanted).map(|(_, message)| message).collect()
}

/// How long each message may be, if the latest long one gets `most`. Each further one gets less.
fn sizes(latest_first: &[&Message], mut most: usize) -> impl Iterator<Item = usize> {
    latest_first.iter().map(move |message| {
        let (chars, limit) = (message.quote.text.chars().count(), most.max(*MESSAGE_CHARS.start()));
        most = if chars >= SUBSTANTIAL_BYTES { most * 2 / 3 } else { most };
        // A heading gains a colon, which must not cost the message a sentence.
        (chars + 4).min(limit)
    })
}

/// The latest calls that fit, oldest first, each in words. A call that is made again is told once.
fn latest_acts(ledger: &Ledger, mut room: usize) -> Vec<(&Act, String)> {
    let horizon = ledger.talk.requests.iter().rev().nth(1).map(|request| &request.quote.place);
    let is_recent = |act: &&Act| horizon.is_none_or(|horizon| horizon.is_before(&act.place));
    let mut kept: Vec<(&Act, String)> = Vec::new();
    for act in ledger.trail.acts.iter().rev().take_while(is_recent) {
        if kept.iter().any(|(later, _)| (later.verb, &later.objects) == (act.verb, &act.objects)) {
            continue;
        }
        let words = describe(act, ledger);
        match room.checked_sub(words.len() + CALL_CHARS) {
            Some(left) => room = left,
            None if kept.is_empty() => room = 0,
            None => break,
        }
        kept.push((act, words));
    }
    kept.reverse();
    kept
}

fn calls<'a>(acts: impl Iterator<Item = (&'a Act, String)>) -> Option<Item> {
    let (acts, words): (Vec<_>, Vec<_>) = acts.unzip();
    let place = at(&acts.last()?.place);
    Some(Item::new(Need::High, format!("By {place} it had: {}.", words.join("; "))))
}

fn describe(act: &Act, ledger: &Ledger) -> String {
    let names =
        || act.objects.iter().map(|path| short(path, ledger)).collect::<Vec<_>>().join(", ");
    let what = match (act.verb, act.ending == Ending::Fine) {
        (Verb::Read, true) => format!("read {}", names()),
        (Verb::Read, false) => format!("tried to read {}", names()),
        (Verb::Edited, true) => format!("edited {}", names()),
        (Verb::Edited, false) => format!("tried to edit {}", names()),
        (Verb::Ran | Verb::Checked, _) => format!("run {}", text::code(&act.objects.concat())),
        (Verb::Started, _) => format!("started {}", text::code(&act.objects.concat())),
        (Verb::Delegated, _) => format!("got the result of a subagent, {}", act.objects.concat()),
        (Verb::Used, _) => format!("used {}", act.objects.concat()),
    };
    match &act.ending {
        Ending::Fine => what,
        Ending::Refused => format!("{what} (refused or interrupted)"),
        // A check's error has its own section, for as long as it is open.
        Ending::Failed(_) if act.verb == Verb::Checked => format!("{what} (failed)"),
        Ending::Failed(failure) => {
            format!("{what} (failed: {})", quote(&text::shorten(&failure.message, 120)))
        }
    }
}

/// The functions and types that the latest edits touched, by file.
fn touched(ledger: &Ledger, mut room: usize) -> Option<Item> {
    let mut parts = Vec::new();
    let files = ledger.trail.touched.iter().rev();
    for (path, names) in
        files.filter(|(path, names)| !names.is_empty() && !paths::is_temporary(path))
    {
        let names = names.iter().take(if parts.is_empty() { 8 } else { 4 });
        let names: Vec<String> = names.map(|name| text::code(name)).collect();
        let part = format!("{} in {}", names.join(", "), short(path, ledger));
        if part.len() > room && !parts.is_empty() {
            break;
        }
        room = room.saturating_sub(part.len());
        parts.push(part);
    }
    let line = || format!("Its recent edits touched {}.", parts.join("; "));
    (!parts.is_empty()).then(|| Item::new(Need::High, line()))
}

/// The files that it read last, apart from those that the page names anyway.
fn read(ledger: &Ledger, told: &[(&Act, String)], room: usize) -> Option<Item> {
    let is_new = |path: &&String| {
        !ledger.files.edited.contains_key(*path)
            && !paths::is_temporary(path)
            && told.iter().all(|(act, _)| !act.objects.contains(path))
    };
    let paths: Vec<String> = ledger.trail.read.iter().rev().filter(is_new).cloned().collect();
    let first =
        page::list("Also read, latest first: ", &paths, room, Need::Normal).into_iter().next();
    first.map(|item| Item { weight: 1, ..item })
}

/// A file's name alone, if "What is done" gives its folder and no other edited file has that name.
pub fn short<'a>(path: &'a str, ledger: &Ledger) -> &'a str {
    let (edited, name) = (&ledger.files.edited, paths::file_name(path));
    let is_only = edited.keys().filter(|other| paths::file_name(other) == name).count() == 1;
    if is_only && edited.contains_key(path) && !paths::is_temporary(path) { name } else { path }
}
