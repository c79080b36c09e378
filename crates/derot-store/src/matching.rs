//! Finds the files of a project that a guard's or a pin's path pattern matches.

use std::fs;
use std::path::Path;

use derot_live::world::{FileStamp, Files};
use derot_session::guard::Glob;
use derot_text::hash;
use walkdir::{DirEntry, WalkDir};

use crate::project::Project;

/// These would use up a search, and a pattern that means one of them names it.
const HUGE: [&str; 5] = [".git", "node_modules", "target", ".venv", "venv"];
const BUILT: [&str; 7] = ["dist", "build", "out", "_build", "coverage", ".next", ".cache"];
/// How many files and folders a search visits: once at a session's start, and around each command.
const VISITS_AT_START: usize = 20_000;
const VISITS_PER_COMMAND: usize = 4_000;
/// How many bytes are read to tell a file that was only rewritten from one that changed.
const HASHED_BYTES: u64 = 512 << 10;

/// Such a pattern is usually a typing mistake. A search that gives up counts as a match.
pub fn matches_nothing(project: &Project, pattern: &str) -> bool {
    let is_match =
        |(count, (_, path)): (usize, (_, Option<_>))| count > VISITS_AT_START || path.is_some();
    walk(project, pattern, |_| false).is_some_and(|walk| !walk.enumerate().any(is_match))
}

pub fn stamps(project: &Project, patterns: &[&str]) -> Files {
    let (mut files, mut room) = (Files::default(), HASHED_BYTES);
    for mut walk in patterns.iter().filter_map(|pattern| walk(project, pattern, holds_copies)) {
        for (entry, path) in walk.by_ref().take(VISITS_PER_COMMAND) {
            let Some(path) = path.filter(|_| !entry.file_type().is_dir()) else { continue };
            let Ok(meta) = entry.metadata() else { continue };
            let is_read = meta.is_file() && meta.len() <= room;
            room -= if is_read { meta.len() } else { 0 };
            let content = is_read.then(|| fs::read(entry.path()).ok()).flatten().map(hash::of);
            let written = hash::chain(meta.len(), format!("{:?}", meta.modified().ok()));
            files.by_path.insert(path, FileStamp { written, content });
        }
        files.is_partial |= walk.next().is_some();
    }
    files
}

/// Builds and other checkouts hold copies of protected files, which come and go by themselves.
fn holds_copies(folder: &DirEntry) -> bool {
    BUILT.iter().any(|name| folder.file_name() == *name) || folder.path().join(".git").exists()
}

/// What lies below the pattern's fixed start, each with its name in the project if it matches.
/// `None` for a pattern that points outside the project.
fn walk(
    project: &Project,
    pattern: &str,
    skips: fn(&DirEntry) -> bool,
) -> Option<impl Iterator<Item = (DirEntry, Option<String>)>> {
    let glob = Glob::new(pattern);
    let (base, pattern) = (glob.base().unwrap_or_default(), pattern.trim());
    if pattern.starts_with('~') || pattern.starts_with('/') && Path::new("/").join(&base).exists() {
        return None;
    }
    let mut entries = WalkDir::new(project.root.join(&base)).into_iter();
    Some(std::iter::from_fn(move || {
        let entry = entries.by_ref().flatten().next()?;
        let path = entry.path().strip_prefix(&project.root).unwrap_or(entry.path());
        let path = Some(path.to_string_lossy().replace('\\', "/")).filter(|it| glob.matches(it));
        let is_huge = || HUGE.iter().any(|name| entry.file_name() == *name);
        let is_unnamed = entry.file_type().is_dir() && path.is_none() && entry.depth() > 0;
        if is_unnamed && (is_huge() || skips(&entry)) {
            entries.skip_current_dir();
        }
        Some((entry, path))
    }))
}
