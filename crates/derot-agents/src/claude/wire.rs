//! Claude Code's records, borrowed from the line. Bulky fields stay unparsed until they are needed.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::usage::Usage;
use crate::members;

#[derive(Default)]
pub struct Record<'a> {
    pub r#type: Str<'a>,
    pub subtype: Str<'a>,
    pub uuid: Str<'a>,
    pub parent_uuid: Str<'a>,
    pub timestamp: Str<'a>,
    pub session_id: Str<'a>,
    pub agent_id: Str<'a>,
    pub cwd: Str<'a>,
    pub git_branch: Str<'a>,
    pub requested_model: Str<'a>,
    pub prompt_source: Str<'a>,
    pub tool_denial_kind: Str<'a>,
    pub operation: Str<'a>,
    pub title: Str<'a>,
    pub pr_url: Str<'a>,
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub is_api_error_message: bool,
    pub message: Json<'a>,
    pub content: Json<'a>,
    pub origin: Json<'a>,
    pub tool_use_result: Json<'a>,
    pub compact_metadata: Json<'a>,
    pub attachment: Json<'a>,
    pub rendered: Json<'a>,
    pub data: Json<'a>,
}

/// A field's JSON, not yet parsed; empty when the field is absent.
pub type Json<'a> = &'a str;

impl<'a> Record<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut record = Self::default();
        members::each(text, |key, value| {
            match key {
                "type" => record.r#type = string(value)?,
                "subtype" => record.subtype = string(value)?,
                "uuid" => record.uuid = string(value)?,
                "parentUuid" => record.parent_uuid = string(value)?,
                "timestamp" => record.timestamp = string(value)?,
                "sessionId" => record.session_id = string(value)?,
                "agentId" => record.agent_id = string(value)?,
                "cwd" => record.cwd = string(value)?,
                "gitBranch" => record.git_branch = string(value)?,
                "requestedModel" => record.requested_model = string(value)?,
                "promptSource" => record.prompt_source = string(value)?,
                "toolDenialKind" => record.tool_denial_kind = string(value)?,
                "operation" => record.operation = string(value)?,
                "aiTitle" | "customTitle" => record.title = string(value)?,
                "prUrl" => record.pr_url = string(value)?,
                "isSidechain" => record.is_sidechain = value == "true",
                "isMeta" => record.is_meta = value == "true",
                "isCompactSummary" => record.is_compact_summary = value == "true",
                "isApiErrorMessage" => record.is_api_error_message = value == "true",
                "message" => record.message = value,
                "content" => record.content = value,
                "origin" => record.origin = value,
                "toolUseResult" => record.tool_use_result = value,
                "compactMetadata" => record.compact_metadata = value,
                "attachment" => record.attachment = value,
                "rendered" => record.rendered = value,
                "data" => record.data = value,
                _ => {}
            }
            Some(())
        })?;
        Some(record)
    }
}

#[derive(Default)]
pub struct Message<'a> {
    pub id: Str<'a>,
    pub model: Str<'a>,
    pub stop_reason: Str<'a>,
    pub content: Content<'a>,
    pub usage: Option<Usage>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub r#type: Str<'a>,
    pub text: Str<'a>,
    pub id: Str<'a>,
    pub name: Str<'a>,
    pub tool_use_id: Str<'a>,
    pub is_error: bool,
    pub content: Json<'a>,
    pub thinking: Json<'a>,
    pub input: Json<'a>,
    pub source: Json<'a>,
}

/// Blocks; a bare string is one text block.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

/// A string, or empty when the field is absent or of another type.
pub type Str<'a> = Cow<'a, str>;

impl<'a> Message<'a> {
    pub fn parse(json: Json<'a>) -> Option<Self> {
        let mut message = Self::default();
        members::each(json, |key, value| {
            match key {
                "id" => message.id = string(value)?,
                "model" => message.model = string(value)?,
                "stop_reason" => message.stop_reason = string(value)?,
                "content" => message.content = Content::parse(value)?,
                "usage" => message.usage = part(value),
                _ => {}
            }
            Some(())
        })?;
        Some(message)
    }
}

impl<'a> Content<'a> {
    pub fn parse(json: Json<'a>) -> Option<Self> {
        let mut blocks = Vec::with_capacity(1);
        if json.starts_with('"') {
            blocks.push(Block { r#type: "text".into(), text: string(json)?, ..Block::default() });
        } else if json.starts_with('[') {
            members::items(json, |item| {
                blocks.push(Block::parse(item)?);
                Some(())
            })?;
        }
        Some(Self(blocks))
    }

    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.0.iter().map(|b| &*b.text).filter(|t| !t.is_empty()).collect();
        texts.join("\n")
    }
}

impl<'a> Block<'a> {
    fn parse(json: Json<'a>) -> Option<Self> {
        let mut block = Self::default();
        members::each(json, |key, value| {
            match key {
                "type" => block.r#type = string(value)?,
                "text" => block.text = string(value)?,
                "id" => block.id = string(value)?,
                "name" => block.name = string(value)?,
                "tool_use_id" => block.tool_use_id = string(value)?,
                "is_error" => block.is_error = value == "true",
                "content" => block.content = value,
                "thinking" => block.thinking = value,
                "input" => block.input = value,
                "source" => block.source = value,
                _ => {}
            }
            Some(())
        })?;
        Some(block)
    }
}

/// The text of a field that holds a string or blocks.
pub fn text(json: Json<'_>) -> String {
    Content::parse(json).unwrap_or_default().text()
}

/// One member of an unparsed object; empty if it has none of that name.
pub fn member<'a>(json: Json<'a>, name: &str) -> Json<'a> {
    let mut found = "";
    members::each(json, |key, value| {
        found = if key == name { value } else { found };
        (key != name).then_some(())
    });
    found
}

/// Parses a field that was left unparsed. A field of another shape counts as absent.
pub fn part<T: DeserializeOwned + Default>(json: Json<'_>) -> T {
    if json.is_empty() { T::default() } else { serde_json::from_str(json).unwrap_or_default() }
}

/// `None` for a string with a bad escape.
fn string(json: Json<'_>) -> Option<Str<'_>> {
    if json.starts_with('"') { members::string(json) } else { Some(Str::default()) }
}
