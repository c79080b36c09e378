//! Events, the ledger, signals and notes. No I/O, clock or environment.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod analysis;
pub mod audit;
pub mod bounded;
pub mod brief;
pub mod checks;
pub mod constraints;
pub mod diff;
pub mod disk;
pub mod env;
pub mod event;
pub mod guard;
pub mod guess;
pub mod handoff;
pub mod hash;
pub mod health;
pub mod language;
pub mod ledger;
pub mod lint;
pub mod live;
pub mod moment;
pub mod notes;
pub mod page;
pub mod paths;
pub mod pins;
pub mod playbook;
pub mod recall;
pub mod repo;
pub mod secret_files;
pub mod secrets;
pub mod settings;
pub mod shell;
pub mod shrink;
pub mod signals;
pub mod tasks;
pub mod text;
pub mod time;
mod vocabulary;
pub mod voice;
pub mod window;
