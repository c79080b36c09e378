//! What commands, hooks and runs all start from: the environment, the terminal, and this machine's
//! sessions, found, read and judged.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod app;
pub mod notebook;
pub mod pin_files;
pub mod rules;
pub mod session;
pub mod terminal;
pub mod trust;
