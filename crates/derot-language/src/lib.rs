//! What the words in a session mean: by fixed English phrases, and in `reaction` by learned models.
//! Each reader here prefers saying nothing to guessing.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod abridge;
pub mod admission;
pub mod claims;
pub mod likeness;
pub mod names;
pub mod options;
pub mod pasted;
pub mod plans;
pub mod prompts;
pub mod reaction;
pub mod replies;
pub mod rules;
pub mod wishes;
