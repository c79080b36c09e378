//! What a single message, item or block of the providers' APIs is.

use derot_text::marks::SIGNATURE;
use serde_json::Value;

/// How the note that ends a compacted list begins; its budget follows.
pub const CLOSING: &str = "[derot] Compacted to a budget of ";
pub const DIGEST: &str = "[derot] Earlier turns are left out";
/// Stands where turns were dropped, if the messages on its two sides may not follow one another.
pub const GAP: &str = "[derot] Turns left out.";

/// Whose rules a list must follow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Anthropic,
    Chat,
    Responses,
    /// A bare list of plain strings, which all three accept. It must stay that way.
    Plain,
}

impl Form {
    /// `key` is the request's member that holds the items.
    pub fn of(key: Option<&str>, items: &[Value]) -> Self {
        let has_block = |item: &Value, kinds: &[&str]| {
            blocks(item).iter().any(|block| kinds.contains(&kind(block)))
        };
        let is_responses = |item: &Value| {
            item.get("role").is_none()
                || has_block(item, &["input_text", "output_text", "input_image", "input_file"])
        };
        let is_chat = |item: &Value| {
            ["tool_calls", "function_call"].iter().any(|key| item.get(key).is_some())
                || ["tool", "function", "developer"].contains(&role(item))
                || has_block(item, &["image_url", "input_audio", "file"])
        };
        if key == Some("input") || items.iter().any(is_responses) {
            Self::Responses
        } else if items.iter().any(is_chat) {
            Self::Chat
        } else if key.is_some() || items.iter().any(|item| item["content"].is_array()) {
            Self::Anthropic
        } else {
            Self::Plain
        }
    }

    /// Whether a system message must follow the user's and come before the assistant's.
    pub fn places_system_messages(self) -> bool {
        matches!(self, Self::Anthropic | Self::Plain)
    }
}

pub fn role(item: &Value) -> &str {
    item["role"].as_str().unwrap_or_default()
}

pub fn kind(item: &Value) -> &str {
    item["type"].as_str().unwrap_or_default()
}

pub fn blocks(item: &Value) -> &[Value] {
    item["content"].as_array().map_or(&[], Vec::as_slice)
}

/// The text that an item has besides its calls and results.
pub fn texts(item: &Value) -> Vec<&str> {
    if matches!(role(item), "tool" | "function") { Vec::new() } else { parts(&item["content"]) }
}

/// The texts in a `content`, which is a string or a list of blocks.
pub fn parts(content: &Value) -> Vec<&str> {
    let blocks =
        content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

/// Whether derot wrote this text in an earlier compaction.
pub fn is_ours(text: &str) -> bool {
    text.starts_with(SIGNATURE)
}

/// Whether code that the provider runs made this call, and not the model itself.
pub fn is_programmatic(call: &Value) -> bool {
    !matches!(kind(&call["caller"]), "" | "direct")
}

/// Whether an item stands for one that the provider has stored.
pub fn is_reference(item: &Value) -> bool {
    matches!(kind(item), "" | "item_reference") && role(item).is_empty() && item["id"].is_string()
}

/// Whether later turns depend on an item. A provider's own compaction stands for all before it, a
/// search for tools makes them callable, and an approval is the user's word. An item of a type that
/// is not known here stays too.
pub fn must_stay(item: &Value) -> bool {
    let is_plain = |kind: &str| {
        matches!(kind, "reasoning" | "program" | "program_output")
            || kind.ends_with("_call")
            || kind.ends_with("_call_output")
    };
    let is_needed = |block: &Value| {
        matches!(kind(block), "compaction" | "tool_search_tool_result" | "mcp_tool_listing")
            || blocks(block).iter().any(|inner| kind(inner) == "tool_reference")
    };
    role(item).is_empty() && !is_plain(kind(item))
        || item["approval_request_id"].is_string()
        || blocks(item).iter().any(is_needed)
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

pub fn is_note(text: &str) -> bool {
    text.starts_with(CLOSING) || text.starts_with(DIGEST) || text == GAP
}

pub fn with_blocks(item: &Value, blocks: Vec<Value>) -> Option<Value> {
    let mut members = item.as_object().filter(|_| !blocks.is_empty())?.clone();
    members.insert("content".to_owned(), blocks.into());
    Some(members.into())
}
