//! What a shell line does, and what the output of its checks says.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod checks;
pub mod shell;
