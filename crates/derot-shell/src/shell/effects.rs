//! What a tool call would do, in the terms that guards are written in.

use derot_text::disk::Uncommitted;

use super::Script;
use super::syntax::Unread;

/// In a path, this and a number stand for the folders in which that search finds files.
pub(super) const FOUND: &str = "$found";
/// The same for all the files in which git sees changes.
pub(super) const CHANGED: &str = "$found_changed";

/// The last of `Search::skip`, for a tool that passes over hidden files and folders.
pub(super) const HIDDEN: &str = "**/.*";

#[derive(Debug, Default)]
pub struct Effects {
    pub accesses: Vec<FileAccess>,
    /// Each command, and again without each of its wrappers.
    pub invocations: Vec<Invocation>,
    pub script: Script,
    /// Why part of the line was read only roughly, or not at all.
    pub unread: Option<Unread>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileAccess {
    /// As `Workspace::locate` gives it. `folder/**/name` stands for every such file below the folder.
    pub path: String,
    pub operation: Operation,
    /// What is read would be put before the model.
    pub shown: bool,
    pub versions: Versions,
}

/// Which versions of a file a read may show.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Versions {
    Current,
    /// Only those in git's history, as in a diff between two commits.
    Committed,
    Both,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operation {
    /// Learns something about a file, but takes none of its content.
    Peek,
    Read,
    /// Goes through the files below a folder.
    Search(Search),
    Write(Change),
    /// Git, run in this folder, throws away uncommitted work of these kinds. With no pathspecs,
    /// it does so in the whole work tree.
    Discard {
        kinds: Vec<Uncommitted>,
        pathspecs: Vec<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Whole(String),
    Append(String),
    /// Pairs of old and new text.
    Replace(Vec<(String, String)>),
    /// Deletes these lines, counted from 1.
    Cut(usize, usize),
    /// Lines that only the file's content can identify give way to this text.
    Lines(String),
    /// Takes the content of this file.
    Copy(String),
    /// Deletes or moves away, with all that is below.
    Remove,
    /// Only running it would tell the new content.
    Opaque,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Search {
    /// Which lines it looks for. `None` finds every file, as `git ls-files` does.
    pub lines: Option<LineFilter>,
    /// It prints the names of the files, and none of their lines.
    pub names_only: bool,
    /// Later stages of the pipe, which its output must also pass.
    pub filters: Vec<LineFilter>,
    /// Globs for the only files to search, and for those to skip.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub scope: Scope,
}

/// Which files a search tool looks at, by what git knows of them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Scope {
    #[default]
    All,
    NotIgnored,
    /// Ignored files too, but not those in an ignored folder.
    FolderNotIgnored,
    Tracked,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LineFilter {
    /// In the syntax of the `regex` crate.
    pub regex: String,
    pub invert: bool,
    /// Only the matching part of a line is printed.
    pub only_matching: bool,
    /// The lines around a match are printed too.
    pub has_context: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Invocation {
    pub words: Vec<String>,
    /// The `NAME=value` words before it.
    pub settings: Vec<String>,
    pub dir: String,
    /// The step of the script that runs it. Out of range if the line could not be cut into steps.
    pub step: usize,
}

impl Effects {
    /// The search that names this path, with its folder: `grep -rl old . | xargs sed -i …`.
    pub fn search_behind(&self, path: &str) -> Option<(&str, &Search)> {
        let access = self.accesses.get(search_index(path)?)?;
        match &access.operation {
            Operation::Search(search) => Some((&access.path, search)),
            _ => None,
        }
    }
}

/// The place among the accesses of the search that names this path.
pub(super) fn search_index(path: &str) -> Option<usize> {
    path.split_once(FOUND)?.1.split('/').next()?.parse().ok()
}

impl Search {
    /// A search of the files that these globs pick. One that starts with `!` leaves files out.
    pub fn of_globs(globs: impl IntoIterator<Item = String>) -> Self {
        let (skip, only): (Vec<_>, _) = globs.into_iter().partition(|glob| glob.starts_with('!'));
        let skip = skip.iter().map(|glob| glob[1..].to_owned()).collect();
        Self { only, skip, ..Self::default() }
    }

    /// In ripgrep, whatever a glob matches is searched even if it is hidden or ignored. Only a glob
    /// that matches everything does that for folders too.
    pub fn override_with(&mut self, globs: &[String]) {
        if globs.is_empty() {
            return;
        }
        let matches_all = globs.iter().any(|glob| glob.trim_matches(['*', '/']).is_empty());
        if self.skip.pop_if(|glob| glob == HIDDEN).is_some() && !matches_all {
            self.skip.push("**/.*/*".to_owned());
        }
        if self.scope == Scope::NotIgnored {
            self.scope = if matches_all { Scope::All } else { Scope::FolderNotIgnored };
        }
    }

    /// The usual files of one of ripgrep's types.
    pub fn glob_of_type(name: &str) -> String {
        let short = [("rust", "rs"), ("python", "py"), ("ruby", "rb"), ("markdown", "md")];
        format!("*.{}", short.iter().find(|(long, _)| *long == name).map_or(name, |(_, it)| it))
    }
}

impl FileAccess {
    pub fn new(path: String, operation: Operation) -> Self {
        Self { path, operation, shown: false, versions: Versions::Current }
    }

    pub fn write(path: String, change: Change) -> Self {
        Self::new(path, Operation::Write(change))
    }

    pub fn shown(path: String, operation: Operation) -> Self {
        Self { shown: true, ..Self::new(path, operation) }
    }
}
