//! What English sentences in a session mean, as far as fixed phrases can tell. Each reader here
//! prefers saying nothing to guessing.

pub mod claims;
pub mod likeness;
pub mod names;
pub mod options;
pub mod prompts;
pub mod replies;
pub mod rules;
