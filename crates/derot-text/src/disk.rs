//! What guards and the list of secrets files may ask of the file system. Paths are absolute.

pub trait Disk {
    /// The path with its links followed. Its end need not exist.
    fn real(&self, path: &str) -> Option<String>;

    /// What is there, through links.
    fn entry(&self, path: &str) -> Entry;

    /// The names in a folder, each with whether it is a folder itself and no link to one.
    fn list(&self, folder: &str) -> Vec<(String, bool)>;

    /// The first `bytes` of a regular file.
    fn head(&self, path: &str, bytes: usize) -> Option<String>;

    /// The file as the latest commit has it. This starts git, so it is for rare paths only.
    fn committed(&self, _path: &str) -> Option<String> {
        None
    }

    /// The lines that any commit has added to the file. This starts git too.
    fn history(&self, _path: &str) -> Option<String> {
        None
    }

    /// The files and folders with such work that git, run in `folder`, selects by these pathspecs.
    /// With none, those of the whole work tree. This starts git, as do the two below.
    fn uncommitted(&self, _folder: &str, _pathspecs: &[String], _: &[Uncommitted]) -> Vec<String> {
        Vec::new()
    }

    /// Whether git, run in `folder`, knows a branch, tag or commit by this name.
    fn is_revision(&self, _folder: &str, _name: &str) -> bool {
        false
    }

    /// Whether one of git's ignore rules matches the file.
    fn is_ignored(&self, _path: &str) -> bool {
        false
    }
}

/// Kinds of work that no commit holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Uncommitted {
    Staged,
    Unstaged,
    Untracked,
    /// A folder with no tracked file in it.
    UntrackedFolder,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Unknown,
    Missing,
    File,
    Folder,
}

/// For a log from another time or machine: calls are judged by their words alone.
pub struct NoDisk;

impl Disk for NoDisk {
    fn real(&self, _: &str) -> Option<String> {
        None
    }

    fn entry(&self, _: &str) -> Entry {
        Entry::Unknown
    }

    fn list(&self, _: &str) -> Vec<(String, bool)> {
        Vec::new()
    }

    fn head(&self, _: &str, _: usize) -> Option<String> {
        None
    }
}
