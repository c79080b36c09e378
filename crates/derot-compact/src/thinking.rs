//! Claude's signed thinking blocks.
//!
//! A signature covers everything before its block, so after an edit the API refuses every later
//! block. It accepts a history whose newest blocks have been left out.

use serde_json::{Value, json};

use crate::items::{blocks, kind};
use crate::{LeftOut, size};

/// Stands in a message that held only thinking, since the API refuses an empty one.
const LEFT_OUT: &str = "[derot] Thinking left out.";

/// Manual thinking is the exception. Only models before Claude 5 have it, and they check no prefix
/// but want the latest turn's thinking back.
pub fn is_bound(request: &Value) -> bool {
    let mut words = request["model"].as_str().unwrap_or_default().split(['-', '.']);
    let generation = words.find_map(|word| word.parse::<u32>().ok());
    request["thinking"]["type"] != "enabled" || generation >= Some(5)
}

pub fn tokens(item: &Value) -> u64 {
    blocks(item).iter().filter(|block| is_thinking(block)).map(size::tokens).sum()
}

/// Takes the thinking out of these items, and returns what could be read of it.
pub fn strip(items: &mut [Value]) -> Option<LeftOut> {
    let mut thoughts = String::new();
    for blocks in items.iter_mut().filter_map(|item| item.get_mut("content")?.as_array_mut()) {
        let removed: Vec<Value> = blocks.extract_if(.., |block| is_thinking(block)).collect();
        if blocks.is_empty() && !removed.is_empty() {
            blocks.push(json!({"type": "text", "text": LEFT_OUT}));
        }
        let texts = removed.iter().filter_map(|block| block["thinking"].as_str());
        thoughts.extend(texts.filter(|text| !text.is_empty()).flat_map(|text| [text, "\n\n"]));
    }
    (!thoughts.is_empty()).then(|| LeftOut::new(thoughts))
}

fn is_thinking(block: &Value) -> bool {
    matches!(kind(block), "thinking" | "redacted_thinking")
}
