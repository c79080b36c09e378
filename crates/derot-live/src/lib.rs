//! The hook engine: what a hook says to a running session, and when. It does no I/O.
//!
//! [`decide`] takes a hook and the config, reads what it needs through a [`world::World`], and
//! returns an answer with the effects to carry out. The real hook, `init`'s replay and the tests
//! differ only in the world that they give it.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod config;
pub mod effect;
mod engine;
pub mod hook;
pub mod memory;
pub mod playbook;
pub mod rules;
pub mod voice;
pub mod world;

pub use engine::{Decision, Input, Reason, decide, drive};
