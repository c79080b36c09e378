//! What a shell command does, from its syntax alone.
//!
//! Whatever is not recognised is `Role::Unknown`. So is a whole line that does not parse, is past a
//! limit in `syntax`, or has more than `MAX_STEPS` steps.

pub mod args;
pub mod check;
pub mod edits;
pub mod git;
mod inline;
mod roles;
pub mod sed;
pub mod syntax;
#[cfg(test)]
pub(crate) mod tests;
mod walk;
pub mod wiring;
pub mod wrappers;

use derot_text::diff::Weight;
use serde::{Deserialize, Serialize};

use self::check::Check;
use self::wiring::{Report, Status, Wiring};

pub const MAX_STEPS: usize = 256;
/// A step's `text` is cut here.
pub const MAX_TEXT_BYTES: usize = 4096;

/// Reads a command line. `named_checks` are the user's own check commands, from config.
pub fn understand(command: &str, named_checks: &[String]) -> Script {
    let script = syntax::parse(command).and_then(|node| walk::script(&node, named_checks));
    script.unwrap_or_else(|| {
        let text = derot_text::text::head(command, MAX_TEXT_BYTES).to_owned();
        let words: Vec<&str> = text.split_whitespace().collect();
        let derot = args::Call::new(&wrappers::unwrap(&words).words)
            .as_ref()
            .and_then(wrappers::derot_verb);
        Script {
            steps: vec![Step {
                text,
                dir: None,
                role: Role::Unknown,
                derot,
                wiring: Wiring::default(),
            }],
            exit: Status { proves: vec![0], blames: vec![0] },
            reports: Vec::new(),
        }
    })
}

/// The simple commands of a command line, in the order that they run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
