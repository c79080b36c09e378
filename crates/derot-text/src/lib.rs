//! Text, paths, time and secrets: the plain values that every other crate shares.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod bounded;
pub mod diff;
pub mod disk;
pub mod env;
pub mod hash;
pub mod label;
pub mod markdown;
pub mod marks;
pub mod page;
pub mod paths;
pub mod secret_files;
pub mod secrets;
mod slice;
pub mod text;
pub mod time;
pub mod words;
