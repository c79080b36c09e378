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
mod extensions;
mod files;
mod gemini;

pub mod install;
mod json;
mod jsonl;
pub mod limits;
mod members;
mod messages;
pub mod models;
mod open;
mod opencode;
mod patch;
mod payload;
mod prefix;
mod raw;
mod registry;
pub mod startup;
mod tools;

pub use agent::launcher::{self, Launch, Launcher};
pub use agent::{Agent, Cursor, Extent, Host, Installer, Integration, Log, Progress, Tally};
pub use claude::transcript::Transcript;
pub use error::Error;
pub use open::{files_under, open};
pub use payload::MAX_CONTEXT;
pub use registry::{AGENTS, hookless, hosts, installers, launchers, named, startups};
