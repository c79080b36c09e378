//! Finds the logs of coding agents and reads them into events. No other crate knows an agent by name.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod agent;
mod aider;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod error;
mod files;
mod gemini;
pub mod headless;
pub mod host;
pub mod install;
mod json;
mod jsonl;
pub mod limits;
mod members;
mod messages;
pub mod models;
mod open;
mod opencode;
mod payload;
mod prefix;
mod raw;
pub mod startup;
mod tools;

pub use agent::{Agent, Cursor, Extent, Launch, Log, Progress, Reader, Tally};
pub use claude::transcript::Transcript;
pub use error::Error;
pub use open::{files_under, open};
pub use payload::MAX_CONTEXT;

/// In the order in which they are asked to recognise a file.
pub static READERS: &[&dyn Reader] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
    &cursor::CursorAgent,
    &aider::Aider,
    &messages::MiniSweAgent,
    &messages::Messages,
];

/// The agents that derot has hooks for, and can start.
pub static AGENTS: &[&dyn Agent] =
    &[&claude::Claude, &codex::Codex, &gemini::Gemini, &opencode::OpenCode];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.name() == name)
}
