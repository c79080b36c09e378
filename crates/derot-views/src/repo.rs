//! What git says about a project, as plain data.

use derot_text::time::Millis;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Repo {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// Abbreviated; `None` before the first commit.
    pub head: Option<String>,
    /// When HEAD was committed.
    pub committed: Option<Millis>,
    pub uncommitted: Vec<Uncommitted>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Uncommitted {
    pub path: String,
    /// `None` for a deleted file.
    pub modified: Option<Millis>,
}

/// What was committed after some earlier commit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Since {
    /// Whether the earlier commit is still in HEAD's history.
    pub is_ancestor: bool,
    /// One line each, newest first.
    pub commits: Vec<String>,
    pub paths: Vec<String>,
}
