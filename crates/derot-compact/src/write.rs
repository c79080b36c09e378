//! Makes the list that a plan calls for.

use serde_json::{Value, json};

use crate::items::{CLOSING, Form, GAP, blocks, kind, remainder, role, texts, with_blocks};
use crate::list::List;
use crate::plan::Plan;
use crate::turn::Turn;
use crate::{LeftOut, Options, digest, thinking};

/// The blocks that a citation can point at.
const SOURCES: [&str; 4] =
    ["document", "search_result", "web_search_tool_result", "web_fetch_tool_result"];

pub fn items(
    list: &List<'_>,
    plan: &Plan,
    options: &Options,
    budget: u64,
) -> (Vec<Value>, Vec<LeftOut>) {
    let mut left_out = Vec::new();
    let dropped = list.turns.iter().enumerate().filter(|(index, _)| plan.is_dropped(*index));
    let dropped: Vec<&Turn<'_>> = dropped.map(|(_, turn)| turn).collect();
    let whole = LeftOut::new(dropped.iter().map(|turn| transcript(list, turn)).collect());
    let mut digest =
        (!dropped.is_empty()).then(|| digest::of_dropped(list, &dropped, &whole.id, budget));
    left_out.extend(digest.is_some().then_some(whole));

    let mut out = Output { form: list.form, items: Vec::new(), has_gap: false };
    let (first_open, mut open_at) = (list.first_open_turn(), None);
    for (index, turn) in list.turns.iter().enumerate() {
        let own = &list.items[turn.items.clone()];
        if plan.is_dropped(index) {
            out.has_gap = true;
            for item in remainder(own) {
                out.push(item);
                out.has_gap = true;
            }
            continue;
        }
        if let Some(digest) = digest.take_if(|_| index >= plan.cut) {
            out.has_gap = true;
            out.push(json!({"role": "user", "content": digest}));
            out.has_gap = true;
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
                Some(item) => out.push(item),
                None => out.has_gap = true,
            }
            if first_open == Some(index) {
                open_at.get_or_insert(out.items.len().saturating_sub(1));
            }
        }
    }

    let mut items = out.items;
    let note_at = (!options.results_only).then(|| note_place(&items, open_at, list.form)).flatten();
    let same = list.items.iter().zip(&items).take_while(|(old, new)| old == new).count();
    let changed = note_at.map_or(same, |at| at.min(same));
    let thoughts = list.binds_thinking.then(|| thinking::strip(&mut items[changed..])).flatten();
    if sources(&items) < sources(list.items) {
        drop_citations(&mut items[changed..]);
    }
    if let Some(at) = note_at {
        let note = digest::closing(list, &options.pins, thoughts.as_ref(), budget);
        add_note(&mut items, at, list.form, note);
    }
    left_out.extend(thoughts);
    let mut seen = std::collections::HashSet::new();
    left_out.retain(|piece| seen.insert(piece.id.clone()));
    (items, left_out)
}

struct Output {
    form: Form,
    items: Vec<Value>,
    /// Something was dropped or inserted after the last item.
    has_gap: bool,
}

impl Output {
    fn push(&mut self, item: Value) {
        if std::mem::take(&mut self.has_gap) {
            let fillers = self.fillers(role(&item)).iter();
            self.items.extend(fillers.map(|role| json!({"role": role, "content": GAP})));
        }
        self.items.push(item);
    }

    /// The roles of the messages that must come between the last one and one with the role `next`.
    fn fillers(&self, next: &str) -> &'static [&'static str] {
        let last = self.items.last().map_or("", role);
        let mut roles = self.items.iter().rev().map(role);
        let follows_user = roles.find(|role| *role != "system") == Some("user");
        match (last, next) {
            ("user", "user") => &["assistant"],
            _ if !self.form.places_system_messages() => &[],
            ("system", "user") => &["assistant"],
            ("assistant", "assistant") => &["user"],
            (_, "system") if follows_user => &[],
            ("system", "system") => &["assistant", "user"],
            (_, "system") => &["user"],
            _ => &[],
        }
    }
}

fn without_closing(item: Value) -> Option<Value> {
    let is_closing = |text: &Value| text.as_str().is_some_and(|text| text.starts_with(CLOSING));
    let blocks = blocks(&item);
    match blocks.iter().any(|block| is_closing(&block["text"])) {
        _ if item["role"] != "user" => Some(item),
        true => with_blocks(
            &item,
            blocks.iter().filter(|block| !is_closing(&block["text"])).cloned().collect(),
        ),
        false => Some(item).filter(|item| !is_closing(&item["content"])),
    }
}

/// The closing note comes last, but before a response that is still open, and before the system
/// messages that must be last or lead up to that response. It is never the first item, since a
/// provider's compaction or the results for a stored response have to be.
fn note_place(items: &[Value], open_at: Option<usize>, form: Form) -> Option<usize> {
    let before = &items[..open_at.unwrap_or(items.len())];
    let may_follow = |item: &Value| role(item) != "system" || !form.places_system_messages();
    before.iter().rposition(may_follow).map(|last| last + 1)
}

fn add_note(items: &mut Vec<Value>, at: usize, form: Form, note: String) {
    let last = items[..at].last_mut().filter(|it| form == Form::Anthropic && role(it) == "user");
    let block = |text: &str| json!({"type": "text", "text": text});
    match last.and_then(|last| last.get_mut("content")) {
        Some(Value::Array(blocks)) => blocks.push(block(&note)),
        Some(content @ Value::String(_)) => {
            *content = json!([block(content.as_str().unwrap_or_default()), block(&note)])
        }
        _ => items.insert(at, json!({"role": "user", "content": note})),
    }
}

fn sources(items: &[Value]) -> usize {
    let count = |it: &Value| usize::from(SOURCES.contains(&kind(it))) + sources(blocks(it));
    items.iter().map(count).sum()
}

/// A citation finds its source by counting through the request, so it is wrong once one has gone.
fn drop_citations(items: &mut [Value]) {
    let blocks = items.iter_mut().filter_map(|item| item.get_mut("content")?.as_array_mut());
    for block in blocks.flatten().filter(|block| kind(block) == "text") {
        block.as_object_mut().map(|members| members.remove("citations"));
    }
}

/// All of a turn: its text as it is, so that it can be searched, and the rest as JSON.
fn transcript(list: &List<'_>, turn: &Turn<'_>) -> String {
    let mut text = String::new();
    for index in turn.items.clone() {
        let mut item = list.items[index].clone();
        let mut bodies: Vec<String> = texts(&item).into_iter().map(str::to_owned).collect();
        let results =
            turn.calls.iter().filter_map(|call| call.result.as_ref()).filter(|it| it.item == index);
        for result in results {
            bodies.push(result.whole());
            item.pointer_mut(&result.pointer).map(Value::take);
        }
        match item.get_mut("content") {
            Some(Value::Array(blocks)) => {
                blocks
                    .iter_mut()
                    .filter_map(|it| it.get_mut("text"))
                    .for_each(|it| drop(it.take()));
            }
            Some(content) => drop(content.take()),
            None => {}
        }
        text += &format!("## Message {index}: {item}\n");
        text.extend(bodies.into_iter().map(|body| body + "\n"));
    }
    text
}
