//! All that derot reads and writes besides agents' logs: config, notes, caches, git and processes.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod cache;
pub mod checkout;
pub mod config;
pub mod config_file;
pub mod disk;
pub mod endings;
mod error;
pub mod exclude;
mod forgotten;
pub mod git;
pub mod inbox;
pub mod index;
pub mod installs;
pub mod journal;
mod learned;
pub mod lock;
pub mod matching;
pub mod model;
pub mod moves;
pub mod notes;
pub mod outputs;
pub mod probes;
pub mod process;
pub mod project;
pub mod record;
pub mod slots;
pub mod state;
pub mod survey;
pub mod told;
pub mod trust;
pub mod write;

pub use error::Error;
