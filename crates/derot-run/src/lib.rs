//! Tasks, and the records and worktrees of the runs that carry them out.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

pub mod records;
pub mod task_file;
pub mod tasks;
pub mod worktree_removal;
