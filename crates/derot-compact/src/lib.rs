//! Compacts an agent's message list, with no model and no I/O.
//!
//! It takes Anthropic's Messages, OpenAI's Chat Completions and OpenAI's Responses items, as a bare
//! list or inside a request. In this order, until the list fits, it drops duplicate and superseded
//! tool results, masks the oldest results, and replaces the oldest turns by a digest of what
//! happened in them. System messages, the user's words, the latest turns, the pairing of calls with
//! results and loaded tools stay, and the user's `pin:` lines and goal are restated last. Claude's
//! signed thinking is left out from the first edit on, since the API would refuse it.
//!
//! Call it before every request, and keep what it returns as your history. It changes nothing until
//! the budget is passed, and then makes room for many turns, so the prompt cache is seldom broken.
//!
//! ```
//! use derot_compact::{Options, compact};
//! use serde_json::json;
//!
//! let mut history = vec![json!({"role": "user", "content": "Fix the cart."})];
//! for n in 0..20 {
//!     let call = json!({"type": "tool_use", "id": format!("t{n}"), "name": "read", "input": {"path": n}});
//!     let result = json!({"type": "tool_result", "tool_use_id": format!("t{n}"), "content": n.to_string().repeat(4_000)});
//!     history.push(json!({"role": "assistant", "content": [call]}));
//!     history.push(json!({"role": "user", "content": [result]}));
//! }
//! let compacted = compact(&history.into(), &Options::within(10_000))?;
//! assert!(compacted.tokens_after <= 10_000);
//! assert_eq!(compacted.left_out[0].text, "0".repeat(4_000));
//! # Ok::<(), derot_compact::Error>(())
//! ```
//!
//! `examples/agent.rs` is a whole loop. This crate's API is stable: it may grow, and will not change.
#![warn(missing_docs)]

mod digest;
mod items;
mod list;
mod plan;
mod read;
mod size;
mod thinking;
mod turn;
mod write;

use derot_session::settings::Settings;
use derot_text::hash;
use serde_json::Value;

use list::List;

/// What a cache write costs over a cache read, in cache reads: (1.25 - 0.1) / 0.1.
const REWRITE: f64 = 11.5;

/// How far to compact.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    budget: Option<u64>,
    target: f64,
    keep_recent: f64,
    pins: Vec<String>,
    results_only: bool,
}

/// A list that fits, and what was taken out of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Compacted {
    /// In the shape that came in: a list, or a request with its other members unchanged.
    pub messages: Value,
    /// Keep these, and give your agent a way to ask for one by its id.
    pub left_out: Vec<LeftOut>,
    /// Estimated, as are all counts here: 3.5 bytes of JSON a token, 1,600 for an image and 2,300
    /// for a page of a PDF.
    pub tokens_before: u64,
    /// Over `budget` only if what must stay is, or if `is_postponed`.
    pub tokens_after: u64,
    /// The budget that was given, or that the target came to.
    pub budget: u64,
    /// After how many requests the smaller list has made up for breaking the prompt cache, with
    /// cache reads at 0.1 and writes at 1.25 times the price. `None` if it is no smaller.
    pub paid_back_after: Option<u64>,
    /// The list is over the budget but unchanged, because it ends in calls that came with signed
    /// thinking and have no results yet. Add the results, and compact it again.
    pub is_postponed: bool,
}

/// Text that the list now refers to as `derot show ID`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Made from the text, so the same text always has the same id.
    pub id: String,
    /// As it was; secrets in it are not masked.
    pub text: String,
}

/// The input is not a valid message list. The message names the item, counted from 0.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Options {
    /// To at most this many tokens, the system prompt and the tools of a request included.
    pub fn within(budget: u64) -> Self {
        Self { budget: Some(budget), ..Self::smaller_by(1.0) }
    }

    /// To this many times smaller, such as 3. A list that has been compacted is left alone until it
    /// has grown by that factor again.
    pub fn smaller_by(factor: f64) -> Self {
        let keep_recent = Settings::default().keep_recent();
        Self {
            budget: None,
            target: factor.max(1.0),
            keep_recent,
            pins: Vec::new(),
            results_only: false,
        }
    }

    /// The share of the list, from its end, that is never touched; 0.1 unless set. It is at least the
    /// last turn, and otherwise at most half the budget.
    #[must_use]
    pub fn keep_recent(self, share: f64) -> Self {
        Self { keep_recent: share.clamp(0.0, 1.0), ..self }
    }

    /// A rule to restate last, besides the `pin:` lines in the user's messages.
    #[must_use]
    pub fn pin(mut self, rule: impl Into<String>) -> Self {
        self.pins.push(rule.into());
        self
    }

    /// Replaces only the content of tool results, and removes the thinking that this makes invalid.
    /// No message is dropped or added.
    #[must_use]
    pub fn results_only(self) -> Self {
        Self { results_only: true, ..self }
    }
}

/// The same input and options always give the same result, and compacting that changes nothing.
pub fn compact(input: &Value, options: &Options) -> Result<Compacted, Error> {
    let list = List::read(input)?;
    let tokens_before = list.tokens();
    let by_target = |tokens: u64| (tokens as f64 / options.target) as u64;
    let budget = options.budget.unwrap_or(by_target(tokens_before));
    let is_settled = match (list.closing(), options.budget) {
        (Some(closing), Some(budget)) => closing.is_last && closing.budget <= budget,
        (Some(closing), None) => closing.is_last || by_target(tokens_before) <= closing.budget,
        (None, _) => false,
    };
    let unchanged = || Compacted {
        messages: input.clone(),
        left_out: Vec::new(),
        tokens_before,
        tokens_after: tokens_before,
        budget: if is_settled && options.budget.is_none() { tokens_before } else { budget },
        paid_back_after: None,
        is_postponed: false,
    };
    if is_settled || tokens_before <= budget {
        return Ok(unchanged());
    } else if list.is_mid_round() {
        return Ok(Compacted { is_postponed: true, ..unchanged() });
    }
    let mut plan = plan::Plan::replay(&list, options, budget);
    let (mut items, mut left_out) = write::items(&list, &plan, options, budget);
    // The plan reckons with a fixed room for derot's own words, which many pins overrun.
    while list.tokens_with(&items) > budget && plan.tighten() {
        (items, left_out) = write::items(&list, &plan, options, budget);
    }
    let tokens_after = list.tokens_with(&items);
    if tokens_after >= tokens_before {
        return Ok(unchanged());
    }
    let same = list.items.iter().zip(&items).take_while(|(old, new)| old == new).count();
    let rewritten: u64 = size::of_each(&items)[same..].iter().sum();
    let requests = REWRITE * rewritten as f64 / (tokens_before - tokens_after) as f64;
    let (messages, paid_back_after) = (list.wrap(input, items), Some(requests.ceil() as u64));
    Ok(Compacted {
        messages,
        left_out,
        tokens_before,
        tokens_after,
        budget,
        paid_back_after,
        is_postponed: false,
    })
}

impl LeftOut {
    fn new(text: String) -> Self {
        Self { id: hash::id(hash::of(&text)), text }
    }
}
