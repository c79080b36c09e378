//! Errors of commands, and what got past them.
//!
//! `message` finds the error in a command's output, `remedy` decides whether a later command got past
//! it, and `known` keeps the result for hooks to look up.

mod known;
mod message;
mod remedy;

pub(crate) use known::{Fix, settled};
pub use known::{KnownError, KnownErrors};
pub use message::Message;
pub(crate) use remedy::{Mishap, Move, Remedy};
