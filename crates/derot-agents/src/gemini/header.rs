//! What the start of a chat says about its session.

use std::path::Path;

use crate::prefix::{self, Fields};
use crate::{files, json, jsonl};

#[derive(Debug, Default)]
pub struct Header {
    pub id: Option<String>,
    pub project_hash: Option<String>,
    pub subagent: bool,
    /// A subagent's working folder.
    pub directory: Option<String>,
    /// The whole chat is inside the header.
    pub document: bool,
}

impl Header {
    pub fn of_file(path: &Path) -> Option<Self> {
        let look = |limit| Self::find(&files::head(path, limit).ok()?);
        [4 << 10, 256 << 10, 64 << 20].into_iter().find_map(look)
    }

    /// `None` unless some record in `head` is a chat's.
    pub fn find(head: &[u8]) -> Option<Self> {
        Self::first(head).or_else(|| Self::later(head))
    }

    pub fn parse(record: &Fields<'_>) -> Self {
        Self {
            id: record.get("sessionId"),
            project_hash: record.get("projectHash"),
            subagent: record.raw("kind") == Some("\"subagent\""),
            directory: record.get::<Vec<String>>("directories").and_then(|d| d.into_iter().next()),
            document: record.raw("messages").is_some(),
        }
    }

    fn first(head: &[u8]) -> Option<Self> {
        let text = json::repair(head);
        let record = Fields::of(&text);
        let mut messages = prefix::items(record.raw("messages").unwrap_or_default());
        let ours = is_header(&record) || messages.any(|message| is_reply(&Fields::of(message)));
        ours.then(|| Self::parse(&record))
    }

    fn later(head: &[u8]) -> Option<Self> {
        jsonl::first_records(head).find_map(|text| {
            let record = Fields::of(&text);
            if is_header(&record) && record.raw("messages").is_none() {
                return Some(Self::parse(&record));
            }
            let ours = is_reply(&record) || record.within("$set").raw("lastUpdated").is_some();
            ours.then(Self::default)
        })
    }
}

fn is_header(record: &Fields<'_>) -> bool {
    let has = |key| record.raw(key).is_some();
    has("sessionId") && (has("projectHash") || (has("startTime") && has("lastUpdated")))
}

fn is_reply(record: &Fields<'_>) -> bool {
    record.raw("type") == Some("\"gemini\"")
        && record.raw("id").is_some()
        && record.raw("content").is_some()
}
