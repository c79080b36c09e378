//! A message list in any of its three forms, as turns of calls and results.

use std::ops::Range;

use derot_core::event::Action;
use derot_core::guess::{self, Ending};
use derot_core::ledger::context::BYTES_PER_TOKEN;
use derot_core::voice::SIGNATURE;
use serde_json::{Value, json};

use crate::Error;

const IMAGE_TOKENS: u64 = 1_600;
/// How the note that ends a compacted list begins; its budget follows.
pub const CLOSING: &str = "[derot] Compacted to a budget of ";

pub struct List<'a> {
    pub items: &'a [Value],
    /// The request's member that holds them.
    key: Option<&'static str>,
    /// Of the request's system prompt and tools.
    pub fixed: u64,
    /// Results are blocks of the user's messages, as Anthropic has them.
    pub has_blocks: bool,
    pub turns: Vec<Turn<'a>>,
}

/// One response with the results of its calls, or one message of the user's or the system's.
pub struct Turn<'a> {
    pub items: Range<usize>,
    pub is_agents: bool,
    pub calls: Vec<Call<'a>>,
}

pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub input: Value,
    pub result: Option<Outcome<'a>>,
}

pub struct Outcome<'a> {
    pub item: usize,
    /// A JSON pointer to its content, within the item.
    pub pointer: String,
    pub content: &'a Value,
    pub is_error: bool,
}

pub struct Closing {
    pub budget: u64,
    /// Nothing has been added since.
    pub is_last: bool,
}

impl<'a> List<'a> {
    pub fn read(input: &'a Value) -> Result<Self, Error> {
        let key = ["messages", "input"].into_iter().find(|key| input[key].is_array());
        let items = key.map_or(input, |key| &input[key]).as_array();
        let items = items.ok_or(Error(
            "expected a list of messages, or an object with one under `messages`".into(),
        ))?;
        let fixed = ["system", "instructions", "tools"]
            .iter()
            .filter_map(|key| input.get(key))
            .map(tokens)
            .sum();
        let is_openais = |item: &Value| {
            item.get("tool_calls").is_some() || is_result(item) || item["call_id"].is_string()
        };
        let mut list = Self {
            items,
            key,
            fixed,
            has_blocks: !items.iter().any(is_openais),
            turns: Vec::new(),
        };
        for (index, item) in items.iter().enumerate() {
            list.add(index, item).map_err(|cause| Error(format!("message {index}: {cause}")))?;
        }
        Ok(list)
    }

    pub fn tokens(&self) -> u64 {
        self.tokens_with(self.items)
    }

    pub fn tokens_with(&self, items: &[Value]) -> u64 {
        self.fixed + items.iter().map(tokens).sum::<u64>()
    }

    pub fn wrap(&self, input: &Value, items: Vec<Value>) -> Value {
        let Some((key, request)) = self.key.zip(input.as_object()) else { return items.into() };
        let others = request
            .iter()
            .filter(|(name, _)| *name != key)
            .map(|(name, value)| (name.clone(), value.clone()));
        Value::Object(others.chain([(key.to_owned(), items.into())]).collect())
    }

    /// How many items at the end are a response that may go on: a prefill, or one with open calls.
    pub fn open_items(&self) -> usize {
        let is_open = |turn: &&Turn<'_>| {
            turn.is_agents && turn.calls.is_empty()
                || turn.calls.iter().any(|call| call.result.is_none())
        };
        self.turns.last().filter(is_open).map_or(0, |turn| turn.items.len())
    }

    pub fn closing(&self) -> Option<Closing> {
        let mut all =
            self.items.iter().enumerate().rev().filter(|(_, item)| item["role"] == "user");
        let (index, rest) = all
            .find_map(|(index, item)| Some((index, texts(item).last()?.strip_prefix(CLOSING)?)))?;
        let budget = rest.split(' ').next()?.parse().ok()?;
        Some(Closing { budget, is_last: index + 1 + self.open_items() == self.items.len() })
    }

    fn add(&mut self, index: usize, item: &'a Value) -> Result<(), String> {
        let (role, kind) = (item["role"].as_str(), item["type"].as_str().unwrap_or_default());
        if role.is_none() && kind.is_empty() {
            return Err("it has no `role`".to_owned());
        }
        let results = results(index, item);
        let is_agents = results.is_empty() && role.is_none_or(|role| role == "assistant");
        let follows_response = |turn: &&mut Turn<'_>| {
            turn.is_agents && turn.calls.iter().all(|call| call.result.is_none())
        };
        let open =
            self.turns.last().and_then(|turn| turn.calls.iter().find(|call| call.result.is_none()));
        let open = open.map(|call| call.id);
        for (id, outcome) in results {
            let mut calls = self.turns.last_mut().into_iter().flat_map(|turn| &mut turn.calls);
            let call = calls.find(|call| call.id == id && call.result.is_none());
            call.ok_or(format!("its result `{id}` answers no call of the response before it"))?
                .result = Some(outcome);
            self.turns.last_mut().into_iter().for_each(|turn| turn.items.end = index + 1);
        }
        match (self.turns.last_mut(), open) {
            (Some(turn), _) if turn.items.end > index => {}
            (Some(turn), _) if is_agents && follows_response(&turn) => {
                turn.items.end = index + 1;
                turn.calls.extend(calls(item));
            }
            (_, Some(id)) => return Err(format!("the call `{id}` before it has no result")),
            _ => self.turns.push(Turn { items: index..index + 1, is_agents, calls: calls(item) }),
        }
        Ok(())
    }
}

impl Call<'_> {
    pub fn action(&self) -> Action {
        guess::action(self.tool, &self.input)
    }
}

impl Outcome<'_> {
    pub fn ending(&self, action: &Action) -> Ending {
        let streams = self.content.get(0).filter(|first| first.get("stdout").is_some());
        guess::ending(action, streams.map_or_else(|| self.text(), Value::to_string), self.is_error)
    }

    /// The text itself where that is all that there is, else its JSON.
    pub fn whole(&self) -> String {
        let only = self
            .content
            .as_array()
            .filter(|blocks| blocks.len() == 1)
            .and_then(|blocks| blocks[0]["text"].as_str());
        self.content.as_str().or(only).map_or_else(|| self.content.to_string(), str::to_owned)
    }

    pub fn text(&self) -> String {
        parts(self.content).join("\n")
    }

    /// Content of the type that the API wants here; `None` where it cannot be text.
    pub fn holding(&self, text: &str) -> Option<Value> {
        match self.content.get(0).and_then(|first| first.get("outcome")) {
            Some(outcome) => Some(json!([{"stdout": text, "stderr": "", "outcome": outcome}])),
            None if self.content["type"] == "computer_screenshot" => None,
            None => Some(text.into()),
        }
    }
}

pub fn tokens(value: &Value) -> u64 {
    (bytes(value) / BYTES_PER_TOKEN).ceil() as u64
}

/// The text that an item has besides its calls and results.
pub fn texts(item: &Value) -> Vec<&str> {
    if is_result(item) { Vec::new() } else { parts(&item["content"]) }
}

/// A provider's own compaction stands for all before it, and an approval is the user's word.
pub fn must_stay(item: &Value) -> bool {
    let mut kinds = blocks(item).iter().chain([item]).filter_map(|it| it["type"].as_str());
    kinds.any(|kind| kind == "compaction" || kind.starts_with("mcp_approval"))
}

fn is_result(item: &Value) -> bool {
    item["role"] == "tool" || item["role"] == "function"
}

/// Whether derot wrote this text in an earlier compaction.
pub fn is_ours(text: &str) -> bool {
    text.starts_with(SIGNATURE)
}

pub fn blocks(item: &Value) -> &[Value] {
    item["content"].as_array().map_or(&[], Vec::as_slice)
}

fn parts(content: &Value) -> Vec<&str> {
    let blocks =
        content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

fn bytes(value: &Value) -> f64 {
    let is_image = |kind: &str| kind.contains("image") || kind == "computer_screenshot";
    match value {
        Value::Object(_) if value["type"].as_str().is_some_and(is_image) => {
            IMAGE_TOKENS as f64 * BYTES_PER_TOKEN
        }
        Value::Object(members) => {
            members.iter().map(|(key, value)| key.len() as f64 + 4.0 + bytes(value)).sum::<f64>()
                + 1.0
        }
        Value::Array(items) => items.iter().map(|item| bytes(item) + 1.0).sum::<f64>() + 1.0,
        Value::String(text) => {
            (text.len() + 2 + text.bytes().filter(|b| matches!(b, ..b' ' | b'"' | b'\\')).count())
                as f64
        }
        other => other.to_string().len() as f64,
    }
}

fn calls(item: &Value) -> Vec<Call<'_>> {
    let own = blocks(item).iter().filter(|block| block["type"] == "tool_use");
    let listed = item["tool_calls"].as_array().into_iter().flatten();
    let alone = Some(item).filter(|item| item["call_id"].is_string());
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
        tool: named["name"].as_str().or(call["type"].as_str()).unwrap_or_default(),
        input: input.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(input),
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
    if item["role"] == "tool" {
        return vec![result(item, "tool_call_id", String::new(), "content")];
    } else if item["role"] == "function" {
        return vec![result(item, "name", String::new(), "content")];
    } else if item["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output")) {
        let id = if item["call_id"].is_string() { "call_id" } else { "id" };
        return vec![result(item, id, String::new(), "output")];
    }
    let own = blocks(item).iter().enumerate().filter(|(_, block)| block["type"] == "tool_result");
    own.map(|(at, block)| result(block, "tool_use_id", format!("/content/{at}"), "content"))
        .collect()
}
