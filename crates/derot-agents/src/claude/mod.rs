use crate::{Agent, Cursor, Error, Launch, Log, Progress};
use derot_core::env::Env;
use derot_core::event::Sink;
use std::path::{Path, PathBuf};
pub struct Claude;
impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }
    fn stores(&self, _: &Env) -> Vec<PathBuf> {
        Vec::new()
    }
    fn discover(&self, _: &Env, _: Option<&Path>) -> Vec<Log> {
        Vec::new()
    }
    fn recognise(&self, _: &Path, _: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        None
    }
    fn read(&self, log: &Log, _: Option<&Cursor>, _: &mut dyn Sink) -> Result<Progress, Error> {
        Err(Error::unreadable(&log.path, "no reader yet"))
    }
    fn subagents(&self, _: &Log) -> Vec<Log> {
        Vec::new()
    }
    fn calling_session(&self, _: &Env) -> Option<String> {
        None
    }
    fn compacts_at(&self, _: &Env, _: Option<&str>, _: u64) -> Option<u64> {
        None
    }
    fn launch(&self, prompt: &str) -> Launch {
        Launch { program: "claude", args: vec![prompt.to_owned()] }
    }
}
