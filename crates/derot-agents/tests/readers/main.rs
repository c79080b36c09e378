//! Each reader against recorded logs, as events.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod claude;
mod codex;
mod gemini;
mod hooks;
mod laws;
mod limits;
mod opencode;
mod properties;
mod support;
