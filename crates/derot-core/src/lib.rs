//! Events, the ledger, signals and notes. No I/O, clock or environment.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod checks;
pub mod env;
pub mod event;
pub mod hash;
pub mod secrets;
pub mod shell;
pub mod text;
pub mod time;
