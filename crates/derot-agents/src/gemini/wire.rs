//! The shape of a chat's records.

use serde::Deserialize;

use crate::raw::Raw;

/// A header, a message or an edit of the chat so far.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    pub session_id: Raw<'a>,
    pub summary: Raw<'a>,
    pub messages: Raw<'a>,

    #[serde(rename = "$set")]
    pub set: Option<Box<Record<'a>>>,
    #[serde(rename = "$patch")]
    pub patch: Raw<'a>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Raw<'a>,

    pub id: Raw<'a>,
    pub timestamp: Raw<'a>,
    #[serde(rename = "type")]
    pub kind: Raw<'a>,
    pub content: Raw<'a>,
    /// What was typed, where the client added to it.
    pub display_content: Raw<'a>,
    pub model: Raw<'a>,
    pub thoughts: Raw<'a>,
    pub tokens: Raw<'a>,
    pub tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ToolCall<'a> {
    pub id: Raw<'a>,
    pub name: Raw<'a>,
    pub args: Raw<'a>,
    pub status: Raw<'a>,
    pub timestamp: Raw<'a>,
    pub result: Raw<'a>,
    pub result_display: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// With the cached tokens.
    pub input: u64,
    /// Without the thoughts.
    pub output: u64,
    pub thoughts: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    pub text: Option<String>,
    pub thought: Raw<'a>,
    pub function_response: Option<FunctionResponse<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct FunctionResponse<'a> {
    pub id: Raw<'a>,
    pub response: Response<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Response<'a> {
    pub output: Raw<'a>,
    pub error: Raw<'a>,
}

/// Content is a string, a part, or a list of either.
pub fn parts<'a>(content: Raw<'a>) -> Vec<Part<'a>> {
    let part = |raw: Raw<'a>| match raw.json().starts_with('"') {
        true => Some(Part { text: raw.get(), ..Part::default() }),
        false => raw.get(),
    };
    match content.json().starts_with('[') {
        true => content.get().unwrap_or_else(|| {
            content.get::<Vec<Raw>>().into_iter().flatten().filter_map(part).collect()
        }),
        false => part(content).into_iter().collect(),
    }
}

/// The text of some parts, without the model's thoughts.
pub fn text(parts: Vec<Part<'_>>) -> String {
    let spoken = parts.into_iter().filter(|part| matches!(part.thought.json(), "" | "false"));
    spoken.filter_map(|part| part.text).collect()
}
