//! What is made from a session or a note: handoffs, briefs, lints, audits, shrunk output and passages to search.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod audit;
pub mod brief;
pub mod carry;
pub mod handoff;
pub mod lint;
pub mod recall;
pub mod repo;
pub mod shrink;
