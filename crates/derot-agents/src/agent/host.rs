//! An agent as the host of derot's hooks: turns its payloads into hooks, and answers into its JSON.

use derot_live::hook::{Answer, Capabilities, Channels, Hook};
use derot_text::env::Env;

use super::{Agent, Log};

pub trait Host: Agent {
    /// Reads a hook's standard input. `Ok(None)` is an event that derot has no use for; an error
    /// says why this is not a payload of this host.
    fn parse(&self, env: &Env, payload: &[u8]) -> Result<Option<Hook>, String>;

    /// The log of the session or subagent that the hook is for, if it exists yet.
    fn log(&self, env: &Env, hook: &Hook) -> Option<Log>;

    /// What an answer to this hook can carry.
    fn channels(&self, hook: &Hook) -> Channels;

    /// What to print; empty when there is nothing to say. It never allows or rewrites a call.
    fn answer(&self, hook: &Hook, answer: &Answer) -> String;

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Whether this host is running the current process as one of its agent's commands.
    fn is_calling(&self, env: &Env) -> bool;

    /// Reads a status line's standard input, for a host that has one.
    fn parse_status(&self, _payload: &[u8]) -> Option<Hook> {
        None
    }
}
