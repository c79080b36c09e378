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
