//! Codex, whose logs are called rollouts: one JSON record a line, compressed when old.

mod action;
mod ask;
mod code_mode;
mod fork;
mod header;
mod headless;
mod hook;
mod install;
mod output;
pub(crate) mod patch;
mod rollout;
mod script;
mod server;
mod store;
mod tools;
mod usage;
mod user;
mod wire;

use std::path::{Path, PathBuf};

use derot_core::env::Env;
use derot_core::event::Sink;
use derot_core::time::Millis;

use crate::{Agent, Cursor, Error, Launch, Log, Progress, Reader, files, jsonl};
use header::Header;
use rollout::Rollout;

pub struct Codex;

impl Agent for Codex {
    fn launch(&self, prompt: &str) -> Launch {
        Launch { program: "codex", args: vec!["--".to_owned(), prompt.to_owned()] }
    }
}

impl Reader for Codex {
    fn name(&self) -> &'static str {
        "codex"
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
        Some(log.map(|log| vec![log]).map_err(|e| Error::unreadable(path, e)))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        jsonl::read_from(&log.path, cursor, sink, || Rollout::at(&log.path))
    }

    fn subagents(&self, log: &Log) -> Vec<Log> {
        store::subagents(log)
    }

    fn calling_session(&self, env: &Env) -> Option<String> {
        env.get("CODEX_THREAD_ID").map(str::to_owned)
    }

    /// Codex logs 95% of the model's window and compacts at 90% of it, or sooner if told to.
    fn compacts_at(&self, env: &Env, _: Option<&str>, window: u64) -> Option<u64> {
        let built_in = window.saturating_mul(90) / 95;
        Some(configured_limit(env).map_or(built_in, |limit| limit.min(built_in)))
    }
}

fn configured_limit(env: &Env) -> Option<u64> {
    let config = files::head(&store::home(env)?.join("config.toml"), 64 << 10).ok()?;
    let config = String::from_utf8_lossy(&config);
    let mut top_level = config.lines().map(str::trim).take_while(|line| !line.starts_with('['));
    let value = top_level.find_map(|line| {
        line.strip_prefix("model_auto_compact_token_limit")?.trim_start().strip_prefix('=')
    })?;
    value.split('#').next()?.trim().replace('_', "").parse().ok().filter(|limit| *limit > 0)
}
