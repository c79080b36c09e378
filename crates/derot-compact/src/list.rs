//! A message list in any of its forms, as turns of calls and results.

use serde_json::Value;

use crate::items::{self, CLOSING, Form, role};
use crate::turn::Turn;
use crate::{Error, read, size, thinking};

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
