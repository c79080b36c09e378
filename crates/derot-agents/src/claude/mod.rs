//! Claude Code: one JSONL file a session, and one more for each subagent.

mod calls;
mod extensions;
mod history;
mod hook;
mod install;
mod launcher;
mod limits;
mod paths;
mod queue;
mod reader;
mod results;
mod startup;
pub mod transcript;
pub(crate) mod usage;
mod user;
mod wire;

use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;
use derot_text::time::Millis;

use crate::limits::Query;
use crate::{Agent, Cursor, Error, Integration, Log, Progress, jsonl};
use wire::{Message, Record};

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn integration(&self) -> Integration {
        Integration { startup: Some(startup::load), ..Integration::full(&Self) }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        paths::stores(env)
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        paths::discover(env, project, |_| true)
    }

    fn discover_since(&self, env: &Env, project: &Path, time: Millis) -> Vec<Log> {
        paths::discover(env, Some(project), |log| log.modified > time)
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let (id, parent) = paths::first(head, session_of)?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let log = Log::of_file(&Claude, path, if id.is_empty() { stem() } else { id }, parent);
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        jsonl::read(&log.path, cursor, sink, reader::Reader::default)
    }

    fn subagents(&self, log: &Log) -> Vec<Log> {
        paths::subagents(log)
    }

    fn calling_session(&self, env: &Env) -> Option<String> {
        env.get("CLAUDE_CODE_SESSION_ID").map(str::to_owned)
    }

    fn limits(&self, env: &Env, query: &Query) -> Limits {
        limits::limits(env, query)
    }
}

/// The session's id and its parent's, if this record can only be Claude Code's.
fn session_of(record: Record<'_>) -> Option<(String, Option<String>)> {
    let session = record.session_id.to_string();
    let ours = match &*record.r#type {
        "user" | "assistant" => {
            Message::parse(record.message).is_some_and(|m| !m.content.0.is_empty())
        }
        "system" | "attachment" | "progress" => !record.uuid.is_empty() && !session.is_empty(),
        "queue-operation" | "permission-mode" | "last-prompt" | "ai-title" => !session.is_empty(),
        _ => false,
    };
    ours.then(|| match record.is_sidechain {
        true if !record.agent_id.is_empty() => (record.agent_id.to_string(), Some(session)),
        _ => (session, None),
    })
}
