//! What a call would do, in the terms that guards are written in.

use super::scene::Scene;
use super::{Attempt, line, tools};
use crate::event::{Action, Change, Hunk};

#[derive(Debug, Default)]
pub(super) struct Deeds<'a> {
    pub accesses: Vec<Access>,
    /// Each command, and again without each of its wrappers.
    pub runs: Vec<Run>,
    /// The command line, if the call is one.
    pub line: &'a str,
    /// Where the line starts.
    pub dir: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Access {
    /// Located. `folder/**/name` stands for whatever a search finds.
    pub path: String,
    pub act: Act,
    /// What is read would be put before the model.
    pub shown: bool,
    pub versions: Versions,
}

/// Which versions of a file a read may show.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Versions {
    Current,
    /// Only those in git's history, as in a diff between two commits.
    Committed,
    Both,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Act {
    /// Learns something about a file, but takes none of its content.
    Peek,
    Read,
    /// Prints matching lines from the files below a folder.
    Search(Search),
    Write(Edit),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Search {
    pub patterns: Vec<String>,
    pub ignore_case: bool,
    /// Globs for the only files to search, and for those to skip.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub obeys_gitignore: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Edit {
    Whole(String),
    Append(String),
    Replace(Vec<Hunk>),
    /// Deletes these lines, counted from 1.
    Cut(usize, usize),
    /// Takes the content of this located file.
    Copy(String),
    /// Deletes or moves away, with all that is below.
    Remove,
    /// Only running it would tell the new content.
    Opaque,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Run {
    pub words: Vec<String>,
    /// The `NAME=value` words before it.
    pub settings: Vec<String>,
    pub dir: String,
}

impl<'a> Deeds<'a> {
    pub fn of(attempt: &Attempt<'a>, scene: &Scene) -> Self {
        let here = |path: &str| scene.locate(&scene.cwd, path);
        let accesses = match &attempt.call.action {
            Action::Shell { command, cwd } => {
                return line::deeds(command, here(cwd.as_deref().unwrap_or(".")), scene);
            }
            Action::Read { path } => vec![Access::shown(here(path), Act::Read)],
            Action::Edit(edits) => edits
                .iter()
                .map(|edit| Access::write(here(&edit.path), Edit::of(&edit.change)))
                .collect(),
            Action::Search { .. } | Action::Other => tools::accesses(attempt, scene),
            _ => Vec::new(),
        };
        Self { accesses, ..Self::default() }
    }
}

impl Access {
    pub fn shown(path: String, act: Act) -> Self {
        Self { path, act, shown: true, versions: Versions::Current }
    }

    pub fn write(path: String, edit: Edit) -> Self {
        Self { path, act: Act::Write(edit), shown: false, versions: Versions::Current }
    }
}

impl Edit {
    fn of(change: &Change) -> Self {
        match change {
            Change::Replace(hunks) => Self::Replace(hunks.clone()),
            Change::Write(text) => Self::Whole(text.clone()),
            Change::Delete => Self::Remove,
            Change::Opaque => Self::Opaque,
        }
    }
}
