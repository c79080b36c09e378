//! Gemini CLI, whose chats are a journal of one JSON record a line, or, when older, one document.

mod action;
mod chat;
mod document;
mod header;
pub(crate) mod hook;
mod install;
mod launcher;
mod limits;
mod output;
mod startup;
mod store;
mod user;
mod wire;

use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;

use crate::limits::Query;
use crate::{Agent, Cursor, Error, Extent, Integration, Log, Progress, json, jsonl};
use chat::Chat;
use header::Header;

pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn integration(&self) -> Integration {
        Integration { startup: Some(startup::load), ..Integration::full(&Self) }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        store::home(env).map(|home| home.join("tmp")).into_iter().collect()
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        store::home(env).map(|home| store::discover(&home, project)).unwrap_or_default()
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let log = store::log(path, &Header::find(head)?);
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        let start = || Chat::new(store::project_of(&log.path), log.parent.clone());
        if !Header::of_file(&log.path).is_some_and(|header| header.document) {
            return jsonl::read(&log.path, cursor, sink, start);
        }
        let text = json::document(&log.path)?;
        if cursor.is_some() {
            sink.reset();
        }
        let tally = document::read(&text, start(), sink);
        Ok(Progress { cursor: None, tally, extent: Extent::Whole })
    }

    fn subagents(&self, log: &Log) -> Vec<Log> {
        store::subagents(log)
    }

    /// Hooks get this variable, but the agent's own commands do not.
    fn calling_session(&self, env: &Env) -> Option<String> {
        env.get("GEMINI_SESSION_ID").map(str::to_owned)
    }

    fn limits(&self, env: &Env, query: &Query) -> Limits {
        limits::limits(env, query)
    }
}
