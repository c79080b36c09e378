//! Learns from a project's history. An [`Observer`] reduces each log to a [`Digest`]. From the
//! digests, [`propose`] makes a few changes to offer, and [`KnownErrors`] the table that a hook
//! consults when a command fails.
//!
//! Invariants: a digest depends on its log alone, so it can be cached whatever the rules are; all of
//! its text is masked and clipped, and its lists are bounded. Only typed words can become a rule, and
//! only the agent's own commands can become a fix.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod at;
mod command;
mod digest;
pub mod errors;
mod known;
mod late;
mod observer;
mod propose;
mod speech;
#[cfg(test)]
mod tests;

pub use digest::{Digest, PastSession};
pub use known::{KnownError, KnownErrors};
pub use observer::Observer;
pub use propose::{
    Change, Decisions, Dismissal, Evidence, InForce, Proposal, ProposalKind, Trap, WrittenRule,
    guard_flags, propose, shell_quoted,
};
