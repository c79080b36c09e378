//! Codex, whose logs are called rollouts: one JSON record a line, compressed when old.

mod action;
mod ask;
mod code_mode;
mod fork;
mod header;
mod hook;
mod install;
mod launcher;
mod limits;
mod output;
mod rollout;
mod script;
mod server;
mod startup;
mod store;
mod tools;
mod usage;
mod user;
mod wire;

use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;
use derot_text::time::Millis;

use crate::limits::Query;
use crate::{Agent, Cursor, Error, Integration, Log, Progress, files, jsonl};
use header::Header;
use rollout::Rollout;

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn integration(&self) -> Integration {
        Integration { startup: Some(startup::load), ..Integration::full(&Self) }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        store::home(env).map(|home| store::folders(&home)).unwrap_or_default()
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        store::discover(&self.stores(env), project, |_| true)
    }

    fn discover_since(&self, env: &Env, project: &Path, time: Millis) -> Vec<Log> {
        store::discover(&self.stores(env), Some(project), |path| files::modified_after(path, time))
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let log = store::log(path, Header::find(head)?);
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        jsonl::read(&log.path, cursor, sink, || Rollout::at(&log.path))
    }

    fn subagents(&self, log: &Log) -> Vec<Log> {
        store::subagents(log)
    }

    fn calling_session(&self, env: &Env) -> Option<String> {
        env.get("CODEX_THREAD_ID").map(str::to_owned)
    }

    fn limits(&self, env: &Env, query: &Query) -> Limits {
        limits::limits(env, query)
    }
}
