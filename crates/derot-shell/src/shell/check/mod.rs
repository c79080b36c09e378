//! Which commands are checks: test, build and lint runs.

pub mod runners;
mod scripts;
mod selection;
mod tasks;

use derot_text::words::among;
use serde::{Deserialize, Serialize};

use self::runners::Family;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    Test,
    /// Compiling and type checking.
    Build,
    Lint,
    /// Runs several kinds, or the name does not tell: `make ci`, a git hook.
    Mixed,
}

/// What a check runs, without flags that only change how it prints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: CheckKind,
    /// The same for every spelling: `pytest` for `uv run python -m pytest`.
    pub runner: String,
    /// Packages, files and name filters that narrow the run. Empty means everything.
    pub selection: Vec<String>,
    /// Cargo features and Go build tags, which add to what is checked. `*` is all of them.
    pub features: Vec<String>,
}

/// How much of a project's tests a run takes in, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Breadth {
    /// Files, or tests picked by name.
    Files,
    /// Folders deep in the project, such as `internal/cart`.
    Subfolders,
    /// Top folders, packages or targets, which may or may not be all that there are.
    Folders,
    Everything,
}

impl Check {
    pub fn breadth(&self) -> Breadth {
        let is_file = |item: &&String| {
            let name = derot_text::paths::file_name(item);
            // To cargo, a bare word is a filter on names.
            self.runner.starts_with("cargo") || name.contains(['.', ':']) && !name.ends_with('.')
        };
        let is_deep = |item: &&String| {
            let inner = item.trim_end_matches("/...").rsplit_once('/').map(|(_, last)| last);
            inner.is_some_and(|last| !among(last, "test tests spec specs __tests__ src"))
        };
        let paths = || self.selection.iter().filter(|item| !item.starts_with('-'));
        let are_known = paths().next().is_some() && !paths().any(|it| it.contains(['*', '$']));
        let by_name = self.selection.iter().any(|item| item.starts_with("--name="));
        if self.selection.is_empty() {
            Breadth::Everything
        } else if by_name || are_known && paths().all(|it| is_file(&it)) {
            Breadth::Files
        } else if are_known && paths().all(|it| is_file(&it) || is_deep(&it)) {
            Breadth::Subfolders
        } else {
            Breadth::Folders
        }
    }

    /// Whether the two may run the same tools: they are of one language, or either is a task.
    pub fn may_overlap(&self, other: &Check) -> bool {
        let families = [self, other].map(|check| Family::of(&check.runner));
        families[0] == families[1] || families.contains(&Family::Any)
    }
}
