//! Tasks, and the runs that carry them out in fresh sessions.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod packs;
pub mod records;
pub mod review_case;
pub mod runner;
pub mod task_file;
pub mod task_list;
pub mod tasks;
pub mod worktree_removal;
