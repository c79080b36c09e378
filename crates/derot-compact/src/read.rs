//! Groups a list's items into turns, pairs calls with results, and joins the turns that only make
//! sense together.

use std::collections::HashMap;

use serde_json::Value;

use crate::Error;
use crate::items::{self, Form, blocks, kind, role};
use crate::turn::{Call, Outcome, Turn};

pub fn turns<'a>(request: &Value, items: &'a [Value], form: Form) -> Result<Vec<Turn<'a>>, Error> {
    let has_stored_items = ["previous_response_id", "conversation"]
        .iter()
        .any(|key| !request[key].is_null())
        || items.iter().any(items::is_reference)
        // A bare list cannot say that it follows a stored response, except by starting this way.
        || request.is_array() && items.first().is_some_and(|item| !results(0, item).is_empty());
    let mut reader = Reader { form, has_stored_items, turns: Vec::new() };
    let at = |index: usize| move |cause: String| Error(format!("message {index}: {cause}"));
    for (index, item) in items.iter().enumerate() {
        reader.add(index, item).map_err(at(index))?;
    }
    let mut turns = reader.turns;
    let tools = request["tools"].as_array().map_or(&[][..], Vec::as_slice);
    let is_async = |call: &Call<'_>| {
        call.is_async || tools.iter().any(|it| it["name"] == call.tool && it["async"] == true)
    };
    for turn in turns.iter_mut().rev().skip(1) {
        let open = || turn.calls.iter().filter(|call| call.result.is_none());
        if let Some(call) = open().find(|call| !is_async(call)) {
            return Err(at(turn.items.end)(unanswered(call.id)));
        }
        // Its result will come in a later request.
        turn.must_stay |= open().next().is_some();
    }
    join_server_work(&mut turns, items);
    join_reasoning(&mut turns, items);
    Ok(turns)
}

struct Reader<'a> {
    form: Form,
    /// The provider holds earlier items, so a result may answer a call that is not in the list.
    has_stored_items: bool,
    turns: Vec<Turn<'a>>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, index: usize, item: &'a Value) -> Result<(), String> {
        if role(item).is_empty() && kind(item).is_empty() && !items::is_reference(item) {
            return Err("it has no `role`".to_owned());
        }
        let results = results(index, item);
        if results.is_empty() {
            self.add_message(index, item)?;
        }
        for (id, outcome) in results {
            self.add_result(id, outcome)?;
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.items.end = index + 1;
            turn.must_stay |= items::must_stay(item);
        }
        Ok(())
    }

    fn add_message(&mut self, index: usize, item: &'a Value) -> Result<(), String> {
        let is_agents =
            matches!(role(item), "" | "assistant") && kind(item) != "configuration_update";
        // A system message that only sets the effort is accepted anywhere.
        let is_setting = role(item) == "system" && item["content"].as_array() == Some(&Vec::new());
        if let Some(turn) = self.turns.last_mut() {
            let has_results = turn.calls.iter().any(|call| call.result.is_some());
            let open = turn.calls.iter().find(|call| call.result.is_none()).map(|call| call.id);
            if is_agents && turn.is_agents && !has_results || is_setting && open.is_some() {
                turn.calls.extend(calls(item));
                return Ok(());
            } else if let Some(id) = open.filter(|_| self.form != Form::Responses) {
                return Err(unanswered(id));
            }
        }
        let (items, calls) = (index..index + 1, calls(item));
        self.turns.push(Turn { items, is_agents, calls, ..Turn::default() });
        Ok(())
    }

    /// Only the Responses API lets other items come between a call and its result. Such a call moves
    /// to the turn that has its result, and the turns from one to the other are joined.
    fn add_result(&mut self, id: &'a str, outcome: Outcome<'a>) -> Result<(), String> {
        let is_answered = |call: &Call<'_>| call.id == id && call.result.is_none();
        let mut turns = self.turns.iter().enumerate().rev();
        let found =
            turns.find_map(|(at, turn)| Some((at, turn.calls.iter().position(is_answered)?)));
        let (from, mut call) = match found {
            Some((turn, call)) if turn + 1 == self.turns.len() => {
                self.turns[turn].calls[call].result = Some(outcome);
                return Ok(());
            }
            Some((turn, call)) => (Some(turn), self.turns[turn].calls.remove(call)),
            None if self.has_stored_items && self.form == Form::Responses => {
                (None, Call { id, ..Call::default() })
            }
            None => {
                return Err(format!("its result `{id}` answers no call of the response before it"));
            }
        };
        if !self.turns.last().is_some_and(|turn| turn.is_agents) {
            let items = outcome.item..outcome.item;
            self.turns.push(Turn { items, is_agents: true, ..Turn::default() });
        }
        let last = self.turns.len() - 1;
        call.result = Some(outcome);
        self.turns[last].calls.push(call);
        match from {
            Some(from) => join(&mut self.turns[from..]),
            None => self.turns[last].must_stay = true,
        }
        Ok(())
    }
}

fn unanswered(id: &str) -> String {
    format!("the call `{id}` before it has no result")
}

fn join(turns: &mut [Turn<'_>]) {
    turns.iter_mut().skip(1).for_each(|turn| turn.is_joined = true);
}

/// A tool that the provider runs, such as code that calls the client's tools, may have its result
/// several responses after its call.
fn join_server_work(turns: &mut [Turn<'_>], items: &[Value]) {
    let mut open: HashMap<&str, usize> = HashMap::new();
    let mut last_prompt = None;
    for at in 0..turns.len() {
        let own = &items[turns[at].items.clone()];
        if own.iter().any(|item| role(item) == "user" && !items::texts(item).is_empty()) {
            last_prompt = Some(at);
        }
        for part in own.iter().flat_map(|item| blocks(item).iter().chain([item])) {
            let (starts, ends) = match kind(part) {
                "server_tool_use" | "mcp_tool_use" => (part["id"].as_str(), None),
                "program" => (part["call_id"].as_str(), None),
                "program_output" => (None, part["call_id"].as_str()),
                _ => (None, part["tool_use_id"].as_str()),
            };
            open.extend(starts.map(|id| (id, at)));
            if let Some(from) = ends.and_then(|id| open.remove(id)) {
                join(&mut turns[from..=at]);
            }
        }
    }
    // A prompt ends the work that was still open before it.
    if let Some(from) = open.into_values().filter(|at| Some(*at) > last_prompt).min() {
        join(&mut turns[from..]);
        turns[from..].iter_mut().for_each(|turn| turn.is_paused = true);
    }
}

/// The Responses API knows by an item's `id` which reasoning item it came with, and refuses either
/// without the other. A result may stand between them.
fn join_reasoning(turns: &mut [Turn<'_>], items: &[Value]) {
    let mut follows_reasoning = false;
    for turn in turns {
        let own = &items[turn.items.clone()];
        follows_reasoning &=
            turn.is_agents && kind(&own[0]) != "reasoning" && own[0]["id"].is_string();
        turn.is_joined |= follows_reasoning;
        follows_reasoning |= own.iter().any(|item| kind(item) == "reasoning");
    }
}

fn calls(item: &Value) -> Vec<Call<'_>> {
    let own = blocks(item).iter().filter(|block| kind(block) == "tool_use");
    let listed = item["tool_calls"].as_array().into_iter().flatten();
    let alone = Some(item).filter(|it| kind(it).ends_with("_call") && it["call_id"].is_string());
    let legacy = item.get("function_call").filter(|call| call.is_object());
    own.chain(listed).chain(alone).chain(legacy).map(call).collect()
}

fn call(call: &Value) -> Call<'_> {
    let named = ["function", "custom"].iter().find_map(|key| call.get(key)).unwrap_or(call);
    let input = ["input", "arguments", "action"]
        .iter()
        .find_map(|key| named.get(key))
        .cloned()
        .unwrap_or_default();
    Call {
        id: ["call_id", "id", "name"].iter().find_map(|key| call[key].as_str()).unwrap_or_default(),
        tool: named["name"].as_str().unwrap_or(kind(call)),
        input: input.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(input),
        is_programmatic: items::is_programmatic(call),
        is_async: call["async"] == true,
        result: None,
    }
}

fn results<'a>(index: usize, item: &'a Value) -> Vec<(&'a str, Outcome<'a>)> {
    let result = |holder: &'a Value, id: &str, place: String, key: &str| {
        let (pointer, is_error) =
            (format!("{place}/{key}"), holder["is_error"] == true || holder["status"] == "failed");
        (
            holder[id].as_str().unwrap_or_default(),
            Outcome { item: index, pointer, content: &holder[key], is_error },
        )
    };
    let whole = |id: &str| {
        let key = if role(item).is_empty() { "output" } else { "content" };
        vec![result(item, id, String::new(), key)]
    };
    let has_call_id = item["call_id"].is_string();
    match (role(item), kind(item)) {
        ("tool", _) => whole("tool_call_id"),
        ("function", _) => whole("name"),
        // A search that the provider ran has no `call_id`. Neither kind has an `output` to mask.
        (_, "tool_search_output") if has_call_id => whole("call_id"),
        (_, kind) if kind.ends_with("_call_output") => {
            whole(if has_call_id { "call_id" } else { "id" })
        }
        _ => {
            let own = blocks(item).iter().enumerate().filter(|(_, it)| kind(it) == "tool_result");
            own.map(|(at, block)| result(block, "tool_use_id", format!("/content/{at}"), "content"))
                .collect()
        }
    }
}
