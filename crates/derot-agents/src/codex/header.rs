//! What the start of a rollout says about its session.

use std::path::Path;

use derot_text::time::Millis;
use derot_text::words::among;

use super::user;
use super::wire::Payload;
use crate::prefix::Fields;
use crate::{files, jsonl};

#[derive(Debug, Default)]
pub struct Header {
    pub id: Option<String>,
    pub parent: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// Says what started the session. It follows the other fields that discovery needs.
    has_source: bool,
    pub subagent: bool,
    pub reviewer: bool,
    pub forked: bool,
    /// Earlier history that stays in another file: its id, and the first ordinal that is not taken
    /// over.
    pub base: Option<(String, u64)>,
    /// The ordinal at which a subagent's own records start.
    pub own_from: Option<u64>,
}

impl Header {
    /// Reads as little of the file as will tell its id, parent and folder.
    pub fn of_file(path: &Path) -> Option<Self> {
        let look = |limit| Self::find(&files::head(path, limit).ok()?);
        look(2 << 10).filter(|h| h.cwd.is_some() && h.has_source).or_else(|| look(256 << 10))
    }

    /// `None` unless some record in `head` is a rollout's.
    pub fn find(head: &[u8]) -> Option<Self> {
        const ENVELOPES: &str = "response_item event_msg turn_context compacted token_usage_record";
        let mut found: Option<Self> = None;
        let mut since = 0;
        for text in jsonl::first_records(head) {
            let record = Fields::of(&text);
            let kind = record.get::<String>("type").unwrap_or_default();
            let payload = record.raw("payload").filter(|payload| payload.starts_with('{'));
            if found.is_none() {
                found = match payload {
                    Some(_) if kind == "session_meta" => Some(Self::parse(&record)),
                    Some(_) => among(&kind, ENVELOPES).then(Self::default),
                    None if is_bare_header(&record) => Some(Self::parse(&record)),
                    None => is_bare_state(&record).then(Self::default),
                };
            }
            let Some(header) = &mut found else { continue };
            if header.cwd.is_none() {
                header.cwd = stated_cwd(payload.unwrap_or(&text));
            }
            since += 1;
            if header.cwd.is_some() || since > 16 {
                break;
            }
        }
        found
    }

    pub fn parse(record: &Fields<'_>) -> Self {
        let payload = record.within("payload");
        let meta = if record.raw("payload").is_some() { &payload } else { record };
        let source = meta.within("source");
        let spawn = source.within("subagent").within("thread_spawn");
        let parent = meta.get("parent_thread_id").or_else(|| spawn.get("parent_thread_id"));
        let base = meta.within("history_base");
        let rollout = base.get("thread_id").or_else(|| meta.get("forked_from_id"));
        let end =
            base.get("end_ordinal_exclusive").or_else(|| meta.get("forked_from_ordinal_exclusive"));
        Self {
            id: meta.get("id"),
            cwd: meta.get("cwd"),
            branch: meta.within("git").get("branch"),
            has_source: meta.get::<serde::de::IgnoredAny>("source").is_some(),
            subagent: parent.is_some() || source.raw("subagent").is_some(),
            reviewer: source.raw("subagent") == Some("\"review\""),
            forked: meta.get::<String>("forked_from_id").is_some(),
            base: rollout.zip(end),
            own_from: meta.get("subagent_history_start_ordinal"),
            parent,
        }
    }
}

/// The first record before there were envelopes.
pub fn is_bare_header(record: &Fields<'_>) -> bool {
    ["id", "timestamp", "instructions"].iter().all(|key| record.raw(key).is_some())
        && record.raw("type").is_none()
}

pub fn is_bare_state(record: &Fields<'_>) -> bool {
    record.raw("record_type") == Some("\"state\"")
}

/// When a thread or turn began, if its id is a version 7 UUID.
pub fn born(id: &str) -> Option<Millis> {
    let (high, low) = (id.get(..8)?, id.get(9..13)?);
    let hex = |digits| u32::from_str_radix(digits, 16).ok().map(Millis::from);
    (id.len() == 36 && id.get(13..15)? == "-7").then_some(hex(high)? << 16 | hex(low)?)
}

fn stated_cwd(payload: &str) -> Option<String> {
    let payload: Payload = serde_json::from_str(payload).ok()?;
    payload.cwd.get().or_else(|| payload.content.texts().iter().find_map(|text| user::cwd(text)))
}
