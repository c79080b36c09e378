//! Finds path patterns that match nothing in a project. Such a pattern is usually a typing mistake,
//! and the guard or pin that has it does nothing.

use std::path::Path;

use derot_session::guard::Glob;
use walkdir::{DirEntry, WalkDir};

use crate::project::Project;

/// A search gives up after this many files and folders, and the pattern then counts as matching.
const MAX_ENTRIES: usize = 20_000;
/// These would use up the search, and a pattern that means one of them names it.
const HUGE: [&str; 5] = [".git", "node_modules", "target", ".venv", "venv"];

pub fn matches_nothing(project: &Project, pattern: &str) -> bool {
    let glob = Glob::new(pattern);
    let base = glob.base().unwrap_or_default();
    let pattern = pattern.trim();
    let is_on_machine = pattern.starts_with('/') && Path::new("/").join(&base).exists();
    if pattern.starts_with('~') || is_on_machine {
        return false;
    }
    let matches = |entry: &DirEntry| {
        let path = entry.path().strip_prefix(&project.root).unwrap_or(entry.path());
        glob.matches(&path.to_string_lossy().replace('\\', "/"))
    };
    let is_small = |entry: &DirEntry| {
        entry.depth() == 0 || matches(entry) || HUGE.iter().all(|name| entry.file_name() != *name)
    };
    let walk = WalkDir::new(project.root.join(&base)).into_iter().filter_entry(is_small);
    !walk.flatten().enumerate().any(|(count, entry)| count > MAX_ENTRIES || matches(&entry))
}
