//! From what the user named to a session that has been read and judged.

pub mod brief;
pub mod case;
pub mod draft;
mod load;
pub mod replay;
pub mod report;
pub mod rules;
pub mod scan;
pub mod select;
pub mod timeline;

pub use load::{Fold, Session};
