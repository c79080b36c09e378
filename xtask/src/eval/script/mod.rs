//! Made-up stretches of a session, written as an agent would log them.

pub mod act;
mod claude;
mod codex;
pub mod edit;
pub mod writer;
