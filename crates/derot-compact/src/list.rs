//! A message list in any of its forms, as turns of calls and results.

use std::ops::Range;

use derot_session::event::Action;
use derot_session::guess::{self, Ending};
use serde_json::{Value, json};

use crate::items::{self, Form, kind, role};
use crate::{Error, read, size, thinking};

/// How the note that ends a compacted list begins; its budget follows.
pub const CLOSING: &str = "[derot] Compacted to a budget of ";

pub struct List<'a> {
    pub items: &'a [Value],
    /// The tokens of each item.
    pub sizes: Vec<u64>,
    /// The request's member that holds them.
    key: Option<&'static str>,
    /// Of the request's system prompt and tools.
    pub fixed: u64,
    pub form: Form,
    /// Whether a thinking block is refused once anything before it has changed.
    pub binds_thinking: bool,
    pub turns: Vec<Turn<'a>>,
}

/// One response with the results of its calls, or one message of the user's or the system's.
#[derive(Default)]
pub struct Turn<'a> {
    pub items: Range<usize>,
    pub is_agents: bool,
    pub calls: Vec<Call<'a>>,
    /// It goes on with work that an earlier turn began, so the list cannot be cut before it.
    pub is_joined: bool,
    /// The provider has work of this turn's still to finish, and resumes it with the next request.
    pub is_paused: bool,
    /// Something outside the turn depends on it.
    pub must_stay: bool,
}

#[derive(Default)]
pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub input: Value,
    pub is_programmatic: bool,
    /// The model goes on without waiting for its result.
    pub is_async: bool,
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
        // A Responses request may hold a single prompt as a string, and then has no items.
        let prompt = input.get("input").filter(|prompt| prompt.is_string());
        let items = key.map_or(input, |key| &input[key]).as_array().map(Vec::as_slice);
        let items = items.or(prompt.map(|_| &[][..])).ok_or(Error(
            "expected a list of messages, or an object with one under `messages` or `input`".into(),
        ))?;
        let fixed = ["system", "instructions", "tools"].iter().filter_map(|key| input.get(key));
        let form = Form::of(key, items);
        Ok(Self {
            items,
            sizes: size::of_each(items),
            key,
            fixed: fixed.chain(prompt).map(size::tokens).sum(),
            form,
            binds_thinking: thinking::is_bound(input),
            turns: read::turns(input, items, form)?,
        })
    }

    pub fn tokens(&self) -> u64 {
        self.fixed + self.sizes.iter().sum::<u64>()
    }

    pub fn tokens_with(&self, items: &[Value]) -> u64 {
        self.fixed + size::of_each(items).iter().sum::<u64>()
    }

    pub fn wrap(&self, input: &Value, items: Vec<Value>) -> Value {
        let Some((key, request)) = self.key.zip(input.as_object()) else { return items.into() };
        let others = request
            .iter()
            .filter(|(name, _)| *name != key)
            .map(|(name, value)| (name.clone(), value.clone()));
        Value::Object(others.chain([(key.to_owned(), items.into())]).collect())
    }

    pub fn is_system(&self, turn: &Turn<'_>) -> bool {
        role(&self.items[turn.items.start]) == "system"
    }

    /// The first of the turns at the end that the next request goes on with: a prefill, open calls,
    /// or a provider's paused tool. Nothing may be put among them or after them.
    pub fn first_open_turn(&self) -> Option<usize> {
        let last = self.turns.iter().rposition(|turn| !self.is_system(turn))?;
        let turn = &self.turns[last];
        let is_open = turn.is_agents && turn.calls.is_empty()
            || turn.is_paused
            || turn.calls.iter().any(|call| call.result.is_none() || call.is_programmatic);
        is_open.then(|| self.turns[..=last].iter().rposition(|turn| !turn.is_joined))?
    }

    /// Whether the list ends in calls that have no results yet and came with thinking. Claude needs
    /// that thinking back with the results, and any edit would make it invalid.
    pub fn is_mid_round(&self) -> bool {
        self.turns.last().is_some_and(|turn| {
            self.binds_thinking
                && turn.calls.iter().any(|call| call.result.is_none())
                && self.items[turn.items.clone()].iter().any(|item| thinking::tokens(item) > 0)
        })
    }

    pub fn closing(&self) -> Option<Closing> {
        let mut all = self.items.iter().enumerate().rev().filter(|(_, item)| role(item) == "user");
        let (index, rest) = all.find_map(|(index, item)| {
            Some((index, items::texts(item).last()?.strip_prefix(CLOSING)?))
        })?;
        let budget = rest.split(' ').next()?.parse().ok()?;
        let open = self.first_open_turn().map(|turn| self.turns[turn].items.start);
        let after = self.items.get(index + 1..open.unwrap_or(self.items.len()));
        let is_last = after.is_some_and(|after| after.iter().all(|item| role(item) == "system"));
        Some(Closing { budget, is_last })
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
        items::parts(self.content).join("\n")
    }

    /// Content of the type that the API wants here; `None` where it cannot be text.
    pub fn holding(&self, text: &str) -> Option<Value> {
        let is_structured = match self.content.as_array().map(Vec::as_slice) {
            Some([only]) if kind(only) == "browser_state" => true,
            Some(blocks) => blocks.iter().any(|block| kind(block) == "tool_reference"),
            None => kind(self.content) == "computer_screenshot",
        };
        match self.content.get(0).and_then(|first| first.get("outcome")) {
            Some(outcome) => Some(json!([{"stdout": text, "stderr": "", "outcome": outcome}])),
            None => (!is_structured).then(|| text.into()),
        }
    }
}
