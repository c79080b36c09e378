//! Tells a repository from another that later takes its path.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use derot_text::hash;
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::project::Project;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Identity {
    /// The inode and creation time of `.git`, or of the project's folder if it has no `.git`.
    /// Comparing them is cheap enough for every hook.
    folder: String,
    /// These two recognise the same repository after it was copied, restored or cloned again. The
    /// second is a hash, since a URL may hold a password.
    first_commit: Option<String>,
    origin: Option<u64>,
    /// The marks of another repository that was found here, so that git is not asked again.
    other: Option<String>,
}

impl Identity {
    pub fn of(project: &Project) -> Self {
        let first = ["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"];
        Self {
            folder: marks(project),
            first_commit: Git(&project.root).line(&first),
            origin: origin(project),
            other: None,
        }
    }

    pub fn is_at(&self, project: &Project) -> bool {
        self.folder == marks(project)
    }

    /// For a folder whose marks differ: whether it is the same repository, and what to remember.
    pub fn compare(&self, project: &Project) -> (bool, Self) {
        let (git, other) = (Git(&project.root), Some(marks(project)));
        if other == self.other {
            return (false, self.clone());
        }
        let origin = origin(project);
        let had_git_init = self.folder == marks_of(&project.root) && origin.is_none();
        let has_commit = |commit: &String| git.ask(&["cat-file", "-e", commit]).is_some();
        match had_git_init || origin == self.origin && self.first_commit.iter().any(has_commit) {
            true => (true, Self::of(project)),
            false => (false, Self { other, ..self.clone() }),
        }
    }
}

/// The checkout that this one is a linked worktree of. Anyone can write a `.git` file, so the
/// repository must point back.
pub(super) fn main_worktree(project: &Project) -> Option<Project> {
    let link = project.root.join(".git");
    let own = project.root.join(fs::read_to_string(&link).ok()?.strip_prefix("gitdir:")?.trim());
    let back = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim());
    let own = fs::canonicalize(own).ok()?;
    let git = own.parent().filter(|dir| dir.ends_with("worktrees"))?.parent()?;
    let linked =
        git.ends_with(".git") && fs::canonicalize(back).ok()? == link.canonicalize().ok()?;
    linked.then(|| Some(Project { root: git.parent()?.to_owned() }))?
}

fn origin(project: &Project) -> Option<u64> {
    Git(&project.root).line(&["config", "--get", "remote.origin.url"]).map(hash::of)
}

fn marks(project: &Project) -> String {
    let git = project.root.join(".git");

    marks_of(if crate::project::has_git(&project.root) { &git } else { &project.root })
}

/// A file system gives a freed inode to the next new folder, so the time of creation is needed too.
fn marks_of(path: &Path) -> String {
    let Ok(meta) = fs::metadata(path) else { return String::new() };
    // Where that time is not kept, a file that git writes once stands in for it.
    let made = meta.created().or_else(|_| fs::metadata(path.join("description"))?.modified());
    let made = made.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&meta);
    #[cfg(not(unix))]
    let inode = 0;
    format!("{inode}-{}", made.as_nanos())
}
