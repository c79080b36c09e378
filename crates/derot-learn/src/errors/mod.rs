//! Errors of commands, and what got past them.
//!
//! `message` finds the error in a command's output, and `remedy` decides whether a later command got
//! past it.

mod message;
mod remedy;

pub(crate) use message::Class;
pub use message::Message;
pub(crate) use remedy::{Mishap, Move, Remedy};
