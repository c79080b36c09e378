//! The crate's public API, held against the providers' rules.
#![allow(clippy::unwrap_used)]

mod breaches;
mod cases;
mod forms;
mod generate;
mod properties;
mod validate;
