//! Guards: rules that are code. A call is reduced to its `Effects`, and each rule is held against them.
//!
//! A false denial costs more than a miss, so whatever cannot be told passes, unless the line is past
//! a limit and the user has guards of their own. Only a search that reaches a guarded file compiles
//! a regular expression, and the file system is seen only through `Disk`.

pub(crate) mod condition;
mod denial;
mod draft;
mod glob;
mod own;
mod pattern;
pub mod plain;
mod protected;
mod search;
mod secrets;
#[cfg(test)]
mod tests;
mod tools;

use derot_shell::shell::effects::{Change, Effects, FileAccess, Operation};
use derot_shell::shell::workspace::Workspace;
use derot_shell::shell::{self, syntax::Unread};
use serde::{Deserialize, Serialize};

pub use self::condition::Condition;
pub use self::denial::{Denial, Ground};
pub use self::glob::Glob;
pub use self::own::Own;
use self::pattern::Pattern;
use self::protected::Protected;
use crate::event::{self, Action, Call};
pub use derot_text::disk::{Disk, Entry, NoDisk};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    pub reason: String,
    pub deny_read: Vec<String>,
    pub deny_write: Vec<String>,
    pub deny_command: Vec<String>,
    /// Commands that wait until `require` has passed since the last edit.
    pub before: Vec<String>,
    pub require: Option<String>,
    pub source: Source,
}

/// Where a guard is written, which is where the user lifts it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    User,
    #[default]
    Project,
    /// The config of a project that the user has not trusted. None of its text may reach a model.
    Untrusted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub guards: Vec<Guard>,
    /// Keeps secrets files from the model.
    pub secrets: bool,
    /// Keeps the agent from changing derot's guards, pins and hooks.
    pub derot: bool,
    /// Exceptions to `secrets`.
    pub allow_read: Vec<String>,
}

/// A call that is about to be made. The folders are absolute.
#[derive(Debug, Clone, Copy)]
pub struct Attempt<'a> {
    pub call: &'a Call,
    /// The strings among a `Search`'s or an `Other`'s arguments, with their keys. May be empty.
    pub arguments: &'a [(String, String)],
    pub cwd: &'a str,
    pub root: &'a str,
    pub home: Option<&'a str>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ruling {
    pub denial: Option<Denial>,
    /// What only the ledger can settle. Empty when there is a denial.
    pub conditions: Vec<Condition>,
    /// Why the call could not be checked in full, if it could not.
    pub unread: Option<&'static str>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { guards: Vec::new(), secrets: true, derot: true, allow_read: Vec::new() }
    }
}

impl Policy {
    pub fn judge(&self, attempt: &Attempt, own: &Own, disk: &dyn Disk) -> Ruling {
        let workspace = &attempt.workspace(disk);
        let checks: Vec<_> = self.guards.iter().filter_map(|guard| guard.require.clone()).collect();
        let effects = &attempt.effects(&checks, workspace);
        let past_limit = effects.unread.filter(|why| *why != Unread::Syntax);
        // The user's own reason says more than a default's.
        let denial = (self.guards.iter().find_map(|guard| guard.denial(effects, workspace)))
            .or_else(|| {
                self.secrets.then(|| secrets::denial(effects, &self.allow_read, workspace))?
            })
            .or_else(|| self.derot.then(|| own.denial(effects, attempt.line(), workspace))?)
            .or_else(|| Some(Denial::unchecked(self.guards.first()?, past_limit?.reason())));
        let open = self.guards.iter().filter(|_| denial.is_none());
        let conditions =
            open.filter_map(|guard| Condition::of(guard, effects, workspace)).collect();
        let unlisted = workspace.is_exhausted().then_some("it reaches too many files");
        Ruling { denial, conditions, unread: effects.unread.map(Unread::reason).or(unlisted) }
    }

    /// Why a `deny_write` guard forbids a change to this file, which is named from `root`.
    pub fn write_denial(&self, path: &str, root: &str, home: Option<&str>) -> Option<Denial> {
        let workspace = &Workspace::new(root, root, home, &NoDisk);
        let name = workspace.name(&workspace.locate(root, &format!("./{path}")));
        let forbids = |guard: &&Guard| {
            guard.deny_write.iter().any(|it| Glob::in_workspace(it, workspace).matches(&name))
        };
        self.guards.iter().find(forbids).map(|guard| Denial::by(guard, &format!("changing {name}")))
    }

    /// The commands that the ledger must know as checks. A stranger cannot name one.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let trusted = self.guards.iter().filter(|guard| guard.source != Source::Untrusted);
        trusted.filter_map(|guard| guard.require.as_deref())
    }
}

impl Guard {
    /// Says why this guard could never work as written.
    pub fn check(&self) -> Result<(), String> {
        self.deny_read.iter().chain(&self.deny_write).try_for_each(|glob| Glob::check(glob))?;
        let commands = self.deny_command.iter().chain(&self.before).chain(&self.require);
        commands.into_iter().try_for_each(|pattern| Pattern::check(pattern))?;
        let denies = [&self.deny_read, &self.deny_write, &self.deny_command];
        let fault = match (self.before.is_empty(), &self.require) {
            (false, None) => "`before` needs `require`, the command that must have passed",
            (true, Some(_)) => "`require` needs `before`, the command that waits for it",
            (true, None) if denies.iter().all(|list| list.is_empty()) => {
                "a guard needs `deny_read`, `deny_write`, `deny_command` or `before`"
            }
            _ => return Ok(()),
        };
        Err(fault.to_owned())
    }

    fn denial(&self, effects: &Effects, workspace: &Workspace) -> Option<Denial> {
        let (reads, writes) = (
            Protected::new(&self.deny_read, true, workspace),
            Protected::new(&self.deny_write, false, workspace),
        );
        let by_path = effects.accesses.iter().find_map(|access| {
            let (verb, protected) = match &access.operation {
                Operation::Peek => return None,
                Operation::Search(search) if search.names_only || !access.shown => return None,
                Operation::Read | Operation::Search(_) => ("reading", &reads),
                Operation::Write(_) => ("changing", &writes),
                Operation::Discard { .. } => ("discarding uncommitted work in", &writes),
            };
            Some(format!("{verb} {}", workspace.name(&protected.reached_by(access, effects)?)))
        });
        let what = by_path.or_else(|| {
            let runs = Pattern::find_all(&self.deny_command, &effects.invocations, workspace);
            Some(format!("running {}", runs.first()?.words.join(" ")))
        })?;
        Some(Denial::by(self, &what))
    }
}

impl<'a> Attempt<'a> {
    fn workspace(&self, disk: &'a dyn Disk) -> Workspace<'a> {
        Workspace::new(self.root, self.cwd, self.home, disk)
    }

    /// Empty unless the call is a shell line.
    fn line(&self) -> &str {
        if let Action::Shell { command, .. } = &self.call.action { command } else { "" }
    }

    fn effects(&self, named_checks: &[String], workspace: &Workspace) -> Effects {
        let here = |path: &str| workspace.locate(&workspace.cwd, path);
        let write = |edit: &event::FileEdit| {
            let change = match &edit.change {
                event::Change::Replace(hunks) => Change::Replace(
                    hunks.iter().map(|it| (it.old.clone(), it.new.clone())).collect(),
                ),
                event::Change::Write(text) => Change::Whole(text.clone()),
                event::Change::Delete => Change::Remove,
                event::Change::Opaque => Change::Opaque,
            };
            FileAccess::write(here(&edit.path), change)
        };
        let accesses = match &self.call.action {
            Action::Shell { command, cwd } => {
                let dir = here(cwd.as_deref().unwrap_or("."));
                return shell::effects(command, named_checks, workspace, dir);
            }
            Action::Read { path } => vec![FileAccess::shown(here(path), Operation::Read)],
            Action::Edit(edits) => edits.iter().map(write).collect(),
            Action::Search { .. } | Action::Other => tools::accesses(self, workspace),
            _ => Vec::new(),
        };
        Effects { accesses, ..Effects::default() }
    }

    /// The paths of the accesses that `fits`, each once.
    fn names<const N: usize>(&self, fits: [fn(&FileAccess) -> bool; N]) -> [Vec<String>; N] {
        let workspace = self.workspace(&NoDisk);
        let accesses = self.effects(&[], &workspace).accesses;
        fits.map(|fits| {
            let mut seen = std::collections::BTreeSet::new();
            let names = accesses.iter().filter(|it| fits(it)).map(|it| workspace.name(&it.path));
            names.filter(|name| name != "." && seen.insert(name.clone())).collect()
        })
    }
}

/// The paths that a call reads or writes, as `Glob::matches` takes them: relative to the root, or
/// else from `~/` or `/`.
pub fn touched(attempt: &Attempt) -> Vec<String> {
    let [names] = attempt.names([|it| {
        !it.path.starts_with('$') && !matches!(it.operation, Operation::Discard { .. })
    }]);
    names
}

/// The paths whose content a call shows, and those that it writes, named as by `touched`.
pub fn shown_and_written(attempt: &Attempt) -> (Vec<String>, Vec<String>) {
    let is_shown = |it: &FileAccess| it.operation == Operation::Read && it.shown;
    attempt.names([is_shown, |it| matches!(it.operation, Operation::Write(_))]).into()
}
