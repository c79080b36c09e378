//! Reads and edits Markdown notes, whoever wrote them.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod add;
pub mod constraints;
pub mod edit;
pub mod entry;
pub mod lines;
pub mod outline;
pub mod progress;
mod sections;
pub mod superseded;

pub use sections::{Section, Topic, items_on, sections, without_conflict_markers};
