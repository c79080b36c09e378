//! Terminal pages that several commands show.

pub mod behaviour;
pub mod board;
pub mod check;
pub mod findings;
pub mod replay;
pub mod sessions;
pub mod trust;
