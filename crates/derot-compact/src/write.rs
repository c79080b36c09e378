//! Makes the list that a plan calls for.

use serde_json::{Value, json};

use crate::list::{self, CLOSING, List, Turn};
use crate::plan::Plan;
use crate::{LeftOut, Options, digest};

/// Stands between two messages of the user's where turns were dropped, so that roles still alternate.
const GAP: &str = "[derot] Turns left out.";

pub fn items(
    list: &List<'_>,
    plan: &Plan,
    options: &Options,
    budget: u64,
) -> (Vec<Value>, Vec<LeftOut>) {
    let (mut items, mut left_out) = (Vec::<Value>::new(), Vec::new());
    let dropped = list.turns.iter().enumerate().filter(|(index, _)| plan.is_dropped(*index));
    let dropped: Vec<&Turn<'_>> = dropped.map(|(_, turn)| turn).collect();
    let whole = LeftOut::new(dropped.iter().map(|turn| transcript(list, turn)).collect());
    let mut digest =
        (!dropped.is_empty()).then(|| digest::of_dropped(list, &dropped, &whole.id, budget));
    left_out.extend(digest.is_some().then_some(whole));

    let mut has_gap = false;
    let push = |items: &mut Vec<Value>, item: Value, has_gap: &mut bool| {
        let follows_user = items.last().is_some_and(|last| last["role"] == "user");
        if std::mem::take(has_gap) && follows_user && item["role"] == "user" {
            items.push(json!({"role": "assistant", "content": GAP}));
        }
        items.push(item);
    };
    for (index, turn) in list.turns.iter().enumerate() {
        let own = &list.items[turn.items.clone()];
        if plan.is_dropped(index) {
            has_gap = true;
            remainder(own).into_iter().for_each(|item| push(&mut items, item, &mut has_gap));
            continue;
        }
        if let Some(digest) = digest.take_if(|_| index >= plan.cut) {
            has_gap = true;
            push(&mut items, json!({"role": "user", "content": digest}), &mut has_gap);
            has_gap = true;
        }
        let mut own = own.to_vec();
        for (at, result) in
            turn.calls.iter().enumerate().filter_map(|(at, call)| Some((at, call.result.as_ref()?)))
        {
            let content = own[result.item - turn.items.start].pointer_mut(&result.pointer);
            if let Some(((stub, why), content)) = plan.stub(index, at).zip(content) {
                *content = result.holding(&stub.text(why)).unwrap_or_default();
                left_out.push(stub.left_out.clone());
            }
        }
        for item in own {
            match if options.results_only { Some(item) } else { without_closing(item) } {
                Some(item) => push(&mut items, item, &mut has_gap),
                None => has_gap = true,
            }
        }
    }
    if !options.results_only {
        close(&mut items, list, digest::closing(list, &options.pins, budget));
    }
    let mut seen = std::collections::HashSet::new();
    left_out.retain(|piece| seen.insert(piece.id.clone()));
    (items, left_out)
}

/// What must outlive these items: the system's and the user's own words, and the user's pictures.
pub fn remainder(items: &[Value]) -> Vec<Value> {
    let is_users = |block: &Value| {
        block["type"] != "tool_result" && !block["text"].as_str().is_some_and(is_note)
    };
    let keep = |item: &Value| match (item["role"].as_str()?, &item["content"]) {
        ("assistant" | "tool" | "function", _) => None,
        ("user", Value::String(text)) if is_note(text) => None,
        ("user", Value::Array(blocks)) => {
            with_blocks(item, blocks.iter().filter(|it| is_users(it)).cloned().collect())
        }
        _ => Some(item.clone()),
    };
    items.iter().filter_map(keep).collect()
}

fn is_note(text: &str) -> bool {
    text.starts_with(CLOSING) || text.starts_with(digest::DIGEST)
}

fn without_closing(item: Value) -> Option<Value> {
    let is_closing = |text: &Value| text.as_str().is_some_and(|text| text.starts_with(CLOSING));
    let blocks = list::blocks(&item);
    match blocks.iter().any(|block| is_closing(&block["text"])) {
        _ if item["role"] != "user" => Some(item),
        true => with_blocks(
            &item,
            blocks.iter().filter(|block| !is_closing(&block["text"])).cloned().collect(),
        ),
        false => Some(item).filter(|item| !is_closing(&item["content"])),
    }
}

fn with_blocks(item: &Value, blocks: Vec<Value>) -> Option<Value> {
    let mut members = item.as_object().filter(|_| !blocks.is_empty())?.clone();
    members.insert("content".to_owned(), blocks.into());
    Some(members.into())
}

/// Last, but never between a call and its result, or after the start of a reply.
fn close(items: &mut Vec<Value>, list: &List<'_>, note: String) {
    let at = items.len() - list.open_items();
    let last = items[..at].last_mut().filter(|last| list.has_blocks && last["role"] == "user");
    let block = |text: &str| json!({"type": "text", "text": text});
    match last.and_then(|last| last.get_mut("content")) {
        Some(Value::Array(blocks)) => blocks.push(block(&note)),
        Some(content @ Value::String(_)) => {
            *content = json!([block(content.as_str().unwrap_or_default()), block(&note)])
        }
        _ => items.insert(at, json!({"role": "user", "content": note})),
    }
}

/// All of a turn: its text as it is, so that it can be searched, and the rest as JSON.
fn transcript(list: &List<'_>, turn: &Turn<'_>) -> String {
    let mut text = String::new();
    for index in turn.items.clone() {
        let mut item = list.items[index].clone();
        let mut bodies: Vec<String> = list::texts(&item).into_iter().map(str::to_owned).collect();
        let results =
            turn.calls.iter().filter_map(|call| call.result.as_ref()).filter(|it| it.item == index);
        for result in results {
            bodies.push(result.whole());
            item.pointer_mut(&result.pointer).map(Value::take);
        }
        match item.get_mut("content") {
            Some(Value::Array(blocks)) => blocks.retain(|block| !block["text"].is_string()),
            Some(content) => drop(content.take()),
            None => {}
        }
        text += &format!("## Message {index}: {item}\n");
        text.extend(bodies.into_iter().map(|body| body + "\n"));
    }
    text
}
