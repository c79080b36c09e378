//! What a sentence forbids, and for how long.

use derot_shell::checks::CheckKind;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Translation {
    pub ban: Ban,
    pub span: Span,
    /// It allows the thing with the user's leave, as in "unless I ask". No guard can say that.
    pub has_exception: bool,
}

/// Paths and commands are patterns, as in a guard. It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ban {
    Reading(Vec<String>),
    Changing(Vec<String>),
    /// Changing any file of the project but these.
    ChangingOthers(Vec<String>),
    /// Changing the project's code, and with `docs` its prose too.
    ChangingAnything {
        docs: bool,
    },
    /// Changing a test that exists.
    ChangingTests,
    Running(Vec<String>),
    Checking(CheckKind),
    Taking(Step),
    /// Committing or pushing to one of these branches.
    OnBranch(Step, Vec<String>),
    /// Using one of these package managers.
    Installers(Vec<String>),
    NewDependencies,
    /// Taking one of these steps before the checks have passed.
    Before(Vec<Step>, Vec<Needed>),
    /// Adding more lines than this.
    LinesOver(u32),
}

/// A step of version control that people name by a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Stage,
    Commit,
    Amend,
    Push,
    ForcePush,
    PullRequest,
    Merge,
    Rebase,
    Stash,
    Branch,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Needed {
    /// "The linter", whichever that is.
    Kind(CheckKind),
    Command(String),
}

/// How long a rule holds, shortest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Span {
    /// It is part of one request, and ends with the next: "don't change anything, just explain".
    Request,
    /// "Yet", "for now": until the user approves of the work, or has made several more requests.
    Awhile,
    /// Until the user asks for the thing, or withdraws the rule.
    Session,
    /// "Never", "unless I ask", a pin: a request for the thing is an exception, for that request.
    Standing,
}

impl Step {
    pub fn patterns(self) -> &'static [&'static str] {
        match self {
            Self::Stage => &["git add"],
            Self::Commit => &["git commit"],
            Self::Amend => &["git commit --amend"],
            Self::Push => &["git push"],
            Self::ForcePush => &["git push --force"],
            Self::PullRequest => &["gh pr create"],
            Self::Merge => &["gh pr merge"],
            Self::Rebase => &["git rebase"],
            Self::Stash => &["git stash"],
            Self::Branch => &["git checkout -b", "git switch -c"],
        }
    }
}

impl Needed {
    /// As in "run the linter".
    pub fn name(&self) -> &str {
        match self {
            Self::Kind(CheckKind::Test) => "the tests",
            Self::Kind(CheckKind::Lint) => "the linter",
            Self::Kind(CheckKind::Build) => "the build",
            Self::Kind(CheckKind::Mixed) => "the checks",
            Self::Command(command) => command,
        }
    }
}
