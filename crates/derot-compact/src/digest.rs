//! What derot says in a compacted list: the ledger's account of dropped turns, and last the user's
//! pins and goal.

use derot_session::event::{Call, Event, Kind, Origin, Place, Status, ToolResult};
use derot_session::guess::Ending;
use derot_session::ledger::Ledger;
use derot_text::page::{self, Item, Need};
use derot_text::{hash, text};
use derot_views::{handoff, shrink};

use crate::LeftOut;
use crate::items::{CLOSING, DIGEST, Form, is_ours, texts};
use crate::list::List;
use crate::turn::Turn;

/// In tokens, for the digest; the closing note has half as much.
pub fn room(budget: u64) -> u64 {
    (budget / 8).clamp(60, 900)
}

/// `id` is that of the turns' whole text.
pub fn of_dropped(list: &List<'_>, dropped: &[&Turn<'_>], id: &str, budget: u64) -> String {
    let head =
        format!("{DIGEST}: `derot show {id}`. Lines that start with > are quoted data from them.");
    let mut items = handoff::digest(&ledger(list, dropped.iter().copied()));
    // The turns that an earlier digest stood for are known only from it.
    let said = dropped.iter().flat_map(|turn| &list.items[turn.items.clone()]).flat_map(texts);
    for line in said.filter(|text| text.starts_with(DIGEST)).flat_map(|text| text.lines().skip(1)) {
        let line = line.trim_start_matches("> ").trim_start_matches("Before that: ");
        if items.iter().all(|item| item.text != line) {
            items.push(Item::new(Need::Normal, format!("Before that: {line}")));
        }
    }
    let room = shrink::bytes_in(room(budget)).saturating_sub(head.len() + 40);
    let fitted = page::fit(&[&items], room, 4, 0).pop().unwrap_or_default();
    fitted.kept.iter().fold(head, |text, line| format!("{text}\n> {line}"))
}

pub fn closing(
    list: &List<'_>,
    more_pins: &[String],
    thinking: Option<&LeftOut>,
    budget: u64,
) -> String {
    let ledger = ledger(
        list,
        list.turns.iter().filter(|turn| turn.calls.is_empty() || list.form == Form::Anthropic),
    );
    let mut pins: Vec<String> = more_pins.iter().map(|pin| text::excerpt(pin, 2_000)).collect();
    pins.extend(
        ledger.pins.standing().map(|pin| pin.text.clone()).filter(|pin| !more_pins.contains(pin)),
    );
    let mut lines = vec![format!("{CLOSING}{budget} tokens.")];
    lines.extend(
        thinking.map(|it| format!("Earlier thinking is left out: `derot show {}`.", it.id)),
    );
    lines.extend((!pins.is_empty()).then(|| "The user's standing rules:".to_owned()));
    lines.extend(pins.iter().map(|pin| format!("- {pin}")));
    let (talk, chars) = (&ledger.talk, shrink::bytes_in(room(budget) / 5).max(80));
    let first = talk.first.as_ref().or(talk.opening.as_ref()).map(|quote| &quote.text);
    let latest =
        talk.requests.last().map(|request| &request.quote.text).filter(|it| Some(*it) != first);
    for (lead, words) in [("The user's goal", first), ("Their latest request", latest)] {
        lines.extend(words.map(|words| format!("{lead}: \"{}\"", text::excerpt(words, chars))));
    }
    lines.join("\n")
}

fn ledger<'t>(list: &List<'_>, turns: impl Iterator<Item = &'t Turn<'t>>) -> Ledger {
    let mut ledger = Ledger::default();
    let mut apply = |item: usize, kind| {
        let place = Place { line: Some(item as u64), ..Place::default() };
        ledger
            .apply(Event { place, origin: Origin::Own, kind }.with_words_masked(), &mut Vec::new());
    };
    for turn in turns {
        turn.is_agents.then(|| apply(turn.items.start, Kind::Response));
        for call in &turn.calls {
            let (id, fingerprint) = (call.id.to_owned(), hash::of(call.input.to_string()));
            let logged = Call::new(id.clone(), call.tool, call.action(), fingerprint, 0);
            apply(turn.items.start, Kind::Call(logged));
            let Some(result) = &call.result else { continue };
            let Ending { failed, exit, output } = result.ending(&call.action());
            let status = if failed { Status::Failed } else { Status::Ok };
            apply(
                result.item,
                Kind::Result(ToolResult { id, status, exit, output, ..ToolResult::default() }),
            );
        }
        for index in turn.items.clone().filter(|index| list.items[*index]["role"] == "user") {
            let words = texts(&list.items[index]).into_iter().filter(|words| !is_ours(words));
            words.for_each(|words| apply(index, Kind::Prompt(words.to_owned())));
        }
    }
    ledger
}
