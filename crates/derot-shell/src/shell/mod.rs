//! What a shell line does: its steps, for the ledger, and its effects on files, for guards. Both
//! come from one walk, so they cannot disagree.
//!
//! Whatever is not recognised is `Role::Unknown`. So is a whole line that does not parse, is past a
//! limit in `syntax`, or has more than `MAX_STEPS` steps.
//! Past a limit, the edits that a rough reading finds still count.

pub mod args;
pub mod check;
pub mod effects;
mod roles;
pub mod syntax;
#[cfg(test)]
pub(crate) mod tests;
mod walk;
pub mod wildcards;
pub mod wiring;
pub mod workspace;
pub mod wrappers;

use derot_text::diff::Weight;
use serde::{Deserialize, Serialize};

use self::check::Check;
use self::effects::{Change, Effects};
use self::wiring::{Report, Status, Wiring};
use self::workspace::Workspace;

pub const MAX_STEPS: usize = 256;
/// With a number after it, stands for a path that `mktemp` makes. It is not the real name.
pub const TEMPORARY: &str = "/tmp/mktemp.";
/// A step's `text` is cut here.
pub const MAX_TEXT_BYTES: usize = 4096;

/// Reads a command line from its text alone. `named_checks` are the user's own check commands.
pub fn understand(line: &str, named_checks: &[String]) -> Script {
    let nowhere = Workspace::unknown();
    walk::line(line, named_checks, &nowhere, nowhere.cwd.clone(), false).script
}

/// The first check that a line runs with a known runner.
pub fn first_check(line: &str) -> Option<Check> {
    understand(line, &[]).steps.into_iter().find_map(|step| match step.role {
        Role::Check(check) => Some(check),
        _ => None,
    })
}

/// Reads a command line that is about to run in the located folder `dir`.
pub fn effects(line: &str, named_checks: &[String], workspace: &Workspace, dir: String) -> Effects {
    walk::line(line, named_checks, workspace, dir, true)
}

/// The simple commands of a command line, in the order that they run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// A command with two effects, such as `cargo test > log`, is two steps with the same text.
    pub steps: Vec<Step>,
    pub exit: Status,
    pub reports: Vec<Report>,
}

impl Script {
    /// False for a line that only calls derot, with perhaps a `cd`, an `echo` or filters.
    pub fn has_work(&self) -> bool {
        let is_aside = |step: &Step| {
            step.derot.is_some()
                || step.wiring.filter && !matches!(step.role, Role::Check(_))
                || step.role == Role::Look && step.wiring.prints != wiring::Prints::Text
        };
        self.steps.iter().all(|step| step.derot.is_none()) || !self.steps.iter().all(is_aside)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The command as one would run it again: variables and wrappers kept; redirects, here-documents
    /// and the filters after it dropped. Not masked.
    pub text: String,
    /// Where `cd` or `-C` put it: absolute, or relative to where the line started. It may start
    /// with `~`, or hold a `$variable` that the line does not set.
    pub dir: Option<String>,
    pub role: Role,
    /// The subcommand, if the program is derot. `derot shrink -- CMD` is a wrapper of `CMD`.
    #[serde(default)]
    pub derot: Option<String>,
    pub wiring: Wiring,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A test, build or lint run.
    Check(Check),
    /// Writes these files; none means that they cannot be told.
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

impl Role {
    pub fn writes(&self) -> &[Write] {
        if let Self::Edit(writes) = self { writes } else { &[] }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// Absolute, or relative to where the line started. Where only the disk could tell which files
    /// are changed in place, it is a pattern such as `src/**/*.py`.
    pub path: String,
    pub how: How,
}

/// What the ledger keeps of a `Change`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// The whole file, with the weight of its content when the command holds it.
    Whole(Option<Weight>),
    /// One substitution of literal text, as in `sed -i 's/old/new/'`.
    Substitute {
        old: String,
        new: String,
    },
    /// Lines picked by number or pattern give way to this text, which may be empty.
    Lines(String),
    /// Any other change in place.
    Modify,
    /// A program's output sent to a file, which is seldom source.
    Capture,
    Delete,
}

impl How {
    fn of(change: &Change) -> Self {
        match change {
            Change::Whole(_) | Change::Copy(_) => Self::Whole(None),
            Change::Replace(pairs) => match pairs.as_slice() {
                [(old, new)] => Self::Substitute { old: old.clone(), new: new.clone() },
                _ => Self::Modify,
            },
            Change::Cut(..) => Self::Lines(String::new()),
            Change::Lines(text) => Self::Lines(text.clone()),
            Change::Remove => Self::Delete,
            Change::Append(_) | Change::Opaque => Self::Modify,
        }
    }
}
