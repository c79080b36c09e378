//! A session's events, the ledger that they fold into, its signals, pins and guards.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod analysis;
pub mod carried;
pub mod event;
pub mod guard;
pub mod guess;
pub mod health;
pub mod ledger;
pub mod moment;
pub mod pins;
pub mod settings;
pub mod signals;
pub mod stamp;
#[cfg(any(test, feature = "tests"))]
pub mod tests;
pub mod window;
