//! What a shell command does, from its syntax alone.

use serde::{Deserialize, Serialize};

use crate::checks::Check;

/// Reads a command line. `named_checks` are the user's own check commands, from config.
pub fn understand(command: &str, named_checks: &[String]) -> Script {
    let _ = named_checks;
    Script { steps: vec![Step { text: command.to_owned(), dir: None, role: Role::Unknown }] }
}

/// The simple commands of a command line, in the order that they run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The command as one would run it again: variables and wrappers kept; redirects, here-documents
    /// and the filters after it dropped. Not masked.
    pub text: String,
    /// Where `cd` or `-C` put it: absolute, or relative to where the line started.
    pub dir: Option<String>,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A test, build or lint run.
    Check(Check),
    /// Writes files. Paths are relative to `dir`; none means that they cannot be told.
    Edit(Vec<Write>),
    /// Rewrites layout only, so it neither fixes nor invalidates anything.
    Format,
    /// Throws away uncommitted changes to these paths, or to everything when there are none.
    Revert(Vec<String>),
    Stash,
    Unstash,
    /// May run checks through git hooks.
    Commit {
        subject: Option<String>,
        amend: bool,
    },
    /// May run checks through git hooks.
    Push,
    /// Puts other code in the work tree: checkout, switch, pull, merge, rebase, cherry-pick.
    Switch {
        branch: Option<String>,
    },
    /// Reads and changes nothing.
    Look,
    /// Sleeps, or polls something that changes by itself.
    Wait,
    /// Changes the surroundings but no source, and is no check: install, mkdir, kill, `git add`.
    Setup,
    /// Not recognised or not parsed. It may change things and may be a check.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub path: String,
    pub how: How,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// The whole file, with the fingerprint (`hash::of`) of its content when the command holds it.
    Whole(Option<u64>),
    /// One substitution of literal text, as in `sed -i 's/old/new/'`.
    Substitute {
        old: String,
        new: String,
    },
    /// Any other change in place.
    Modify,
    /// A program's output sent to a file, which is seldom source.
    Capture,
    Delete,
}
