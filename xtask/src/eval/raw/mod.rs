//! A second, naive reader of Claude Code and Codex logs, which shares no code with derot's.

mod claude;
mod codex;

use std::fs;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::corpus::Log;

pub struct Raw<'a> {
    pub log: &'a Log,
    /// Each with the line that completes it, counted from 1.
    pub facts: Vec<(usize, Fact)>,
    pub pauses: Vec<Pause>,
    bytes: Vec<u8>,
}

pub enum Fact {
    /// The agent's working folder, at the start and whenever it changes.
    Folder(String),
    /// The absolute path of a file that an editing tool changed.
    Edited(String),
    Ran(Run),
    Compaction,
    Summary(String),
}

pub struct Run {
    pub command: String,
    pub folder: String,
    pub called_at: usize,
    pub exit: i64,
    pub output: String,
}

/// A point at which every call has its result, and what a record written there must carry on.
#[derive(Clone, Default)]
pub struct Pause {
    pub line: usize,
    pub time: Timestamp,
    pub cwd: String,
    pub tokens: u64,
    /// Fields of the agent's own format.
    pub carried: Value,
}

impl<'a> Raw<'a> {
    /// `None` for an agent whose logs are not read here.
    pub fn read(log: &'a Log) -> Result<Option<Self>> {
        let bytes = fs::read(&log.path)?;
        let lines = (1..).zip(bytes.split(|byte| *byte == b'\n'));
        let records = lines.filter_map(|(n, line)| Some((n, serde_json::from_slice(line).ok()?)));
        let (facts, pauses) = match log.agent {
            "claude" => claude::read(records),
            "codex" => codex::read(records),
            _ => return Ok(None),
        };
        Ok(Some(Self { log, facts, pauses, bytes }))
    }

    /// The log as it was when it had this many lines.
    pub fn cut(&self, lines: usize) -> &[u8] {
        let lines = self.bytes.split_inclusive(|byte| *byte == b'\n').take(lines);
        &self.bytes[..lines.map(<[u8]>::len).sum()]
    }

    pub fn is_subagent(&self) -> bool {
        String::from_utf8_lossy(self.cut(1)).contains(r#""source":{"subagent""#)
    }

    pub fn facts_until(&self, last: usize) -> impl Iterator<Item = &(usize, Fact)> {
        self.facts.iter().take_while(move |(line, _)| *line <= last)
    }
}

/// `path` as seen from `folder`, with no `.` or `..` left.
pub fn resolve(folder: &str, path: &str) -> String {
    let rooted = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let joined = if rooted { path.to_owned() } else { format!("{folder}/{path}") };
    let mut parts = Vec::new();
    for part in joined.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

type Found = (Vec<(usize, Fact)>, Vec<Pause>);

/// A string, or the text blocks of a list.
pub fn text(value: &Value) -> String {
    match value {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// The number that follows the first `lead` in `text`.
pub fn number_after(text: &str, lead: &str) -> Option<i64> {
    text.split_once(lead)?.1.split_whitespace().next()?.parse().ok()
}

impl Pause {
    fn advance(
        &mut self,
        line: usize,
        record: &Value,
        cwd: &Value,
        facts: &mut Vec<(usize, Fact)>,
    ) {
        self.line = line;
        self.time = text(&record["timestamp"]).parse().unwrap_or(self.time);
        if let Some(cwd) = cwd.as_str().filter(|cwd| *cwd != self.cwd) {
            self.cwd = cwd.to_owned();
            facts.push((line, Fact::Folder(cwd.to_owned())));
        }
    }
}
