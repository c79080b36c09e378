//! Where an agent keeps its hooks, how derot's get in and out of those files, and what can keep
//! them from running. An edit is a pure function from old text to new text; nothing here writes.

pub mod command;
pub mod hookless;
pub(crate) mod hooks;
pub(crate) mod jsonc;
mod nest;
pub(crate) mod server;
pub mod skills;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Places {
    /// The agent's own folder, which exists once it has been used.
    pub home: PathBuf,
    /// The file for every project.
    pub user: PathBuf,
    /// The project's file, below its root.
    pub project: &'static str,
    /// A project file that is meant for one person, where the host has such.
    pub personal: Option<&'static str>,
    /// Whether the host reads the project file of a linked worktree.
    pub in_worktrees: bool,
    /// The project's folder of skills. The user's is `skills` in `home`.
    pub skills: &'static str,
    pub servers: Servers,
}

/// The files that list MCP servers.
pub struct Servers {
    pub project: &'static str,
    pub user: PathBuf,
    pub format: &'static dyn Format,
}

/// A kind of file. `this` is the running binary, which is derot whatever it is called.
pub trait Format: Sync {
    /// `text` is `None` for a file that does not exist.
    fn survey(&self, text: Option<&str>, this: &str) -> Result<Survey, Broken>;

    /// Makes derot's entries what `want` says, and keeps every other byte. Applying it twice
    /// changes nothing more.
    fn edit(&self, text: Option<&str>, want: &Want<'_>, undo: &mut Undo) -> Result<Edit, Broken>;

    /// Whether the whole file is someone else's, so that there is nothing in it to remove.
    fn is_foreign(&self, _text: &str) -> bool {
        false
    }
}

/// What a file holds of derot's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Survey {
    /// The binary that each hook runs, without repeats. Empty when there are no hooks of ours.
    pub programs: Vec<String>,
    /// What this version would install and the file lacks.
    pub missing: Vec<&'static str>,
    pub status_line: StatusLine,
    /// Someone else's hook comes after one of ours.
    pub followed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum StatusLine {
    #[default]
    Unsupported,
    Free,
    Ours,
    Taken,
}

#[derive(Debug, Clone, Copy)]
pub struct Want<'a> {
    pub this: &'a str,
    /// The binary for the hooks, server or skill to run; `None` takes them out.
    pub hooks: Option<&'a str>,
    /// The same for the status line. Someone else's is never replaced.
    pub status_line: Option<&'a str>,
}

/// The original text of each empty object or list that derot filled, by its place in the file: all
/// that removing cannot work out for itself. It holds white space and comments, never a value.
pub type Undo = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub text: String,
    /// Nothing is left in the file, so it can be deleted if derot created it.
    pub bare: bool,
}

/// Why a file cannot be edited.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broken {
    pub line: usize,
    pub cause: String,
}

/// A project as a host would find it.
pub struct Scene<'a> {
    pub root: &'a Path,
    /// The checkout that `root` is a linked worktree of; else `root`.
    pub main: &'a Path,
    pub this: &'a str,
    /// Those that exist and can be read, the one that overrides the others first.
    pub files: Vec<SceneFile<'a>>,
}

pub struct SceneFile<'a> {
    pub path: &'a Path,
    /// Below the root, for a file of the project's.
    pub relative: Option<&'a str>,
    pub text: &'a str,
    pub has_hooks: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Obstacle {
    /// Whether it only needs the user's approval. If not, a setting is off or broken.
    pub approval: bool,
    pub fact: String,
    pub fix: String,
}

impl Scene<'_> {
    pub(crate) fn documents(&self) -> Vec<(&SceneFile<'_>, jsonc::Document)> {
        let parsed = |file: &SceneFile<'_>| jsonc::Document::parse(file.text.to_owned()).ok();
        self.files.iter().filter_map(|file| Some((file, parsed(file)?))).collect()
    }

    /// An obstacle if the first file that has the flag at `keys` sets it to `off`.
    pub(crate) fn switched_off(&self, keys: &[&str], off: bool) -> Option<Obstacle> {
        let documents = self.documents();
        let (file, flag) =
            documents.iter().find_map(|(file, it)| Some((file, it.at(keys)?.flag()?)))?;
        let fact = format!("`{}` is {off} in {}", keys.join("."), file.path.display());
        (flag == off).then(|| Obstacle::setting(fact, "take that setting out"))
    }
}

impl Obstacle {
    pub(crate) fn approval(fact: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { approval: true, fact: fact.into(), fix: fix.into() }
    }

    pub(crate) fn setting(fact: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { approval: false, fact: fact.into(), fix: fix.into() }
    }

    /// For a file that derot can edit and a stricter host cannot read.
    pub(crate) fn unreadable(host: &str, file: &SceneFile<'_>, broken: Broken) -> Self {
        let (path, Broken { line, cause }) = (file.path.display(), broken);
        Self::setting(format!("{host} cannot read {path}: line {line} has {cause}"), "take it out")
    }
}

pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
