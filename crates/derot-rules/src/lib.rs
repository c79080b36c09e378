//! Plain rules: sentences such as "don't commit" that a tool call can be held against.
//!
//! [`translate`] turns a sentence into what it forbids, for hooks, `audit` and `pin` alike.
//! [`PlainRules`] follows a session's rules as the user states and lifts them.
//!
//! Invariant: a wrong stop costs more than a miss. So a rule is made only of words that are all
//! understood, while any sign that the user now wants the thing is enough to let it pass.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod ban;
pub mod installers;
mod requests;
mod session;
#[cfg(test)]
mod tests;
mod tokens;
mod translate;
mod typed;

pub use ban::{Ban, Needed, Span, Step, Translation};
pub use requests::is_new_request;
pub use session::{PlainRule, PlainRules, Source, Speech};
pub use translate::{is_about_calls, is_command, is_literal, translate};
