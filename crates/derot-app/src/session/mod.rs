//! From what the user named to a session that has been read and judged.

pub mod activity;
pub mod brief;
pub mod draft;
pub mod history;
pub mod limits;
mod load;
pub mod replay;
pub mod report;
pub mod scan;
pub mod select;
pub mod timeline;

pub use load::{Fold, Session, fold};
