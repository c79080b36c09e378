//! What a hook says to a running session, and when.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod config;
pub mod hook;
pub mod live;
pub mod playbook;
pub mod voice;
