//! One turn of a message list, with its calls and their results.

use std::ops::Range;

use derot_session::event::Action;
use derot_session::guess::{self, Ending};
use serde_json::{Value, json};

use crate::items::{self, kind};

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
