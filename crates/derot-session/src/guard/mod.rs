//! Guards: rules that are code. A call is reduced to its `Deeds`, and each rule is held against them.
//!
//! A false denial costs more than a miss, so whatever cannot be told passes. Nothing on the way to
//! a pass compiles a regular expression, and the file system is seen only through `Disk`.

pub(crate) mod condition;
mod deeds;
mod denial;
mod glob;
mod line;
mod own;
mod pattern;
mod scene;
mod secrets;
#[cfg(test)]
mod tests;
mod tools;

use serde::{Deserialize, Serialize};

pub use self::condition::Condition;
use self::deeds::{Access, Act, Deeds, Edit};
pub use self::denial::{Denial, Ground};
pub use self::glob::Glob;
pub use self::own::Own;
use self::pattern::Pattern;
use self::scene::Scene;
use crate::event::Call;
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

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub denial: Option<Denial>,
    /// What only the ledger can settle. Empty when there is a denial.
    pub conditions: Vec<Condition>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { guards: Vec::new(), secrets: true, derot: true, allow_read: Vec::new() }
    }
}

impl Policy {
    pub fn judge(&self, attempt: &Attempt, own: &Own, disk: &dyn Disk) -> Ruling {
        let scene = Scene::new(attempt, disk);
        let deeds = Deeds::of(attempt, &scene);
        // The user's own reason says more than a default's.
        let denial = (self.guards.iter().find_map(|guard| guard.denial(&deeds, &scene)))
            .or_else(|| self.secrets.then(|| secrets::denial(&deeds, &self.allow_read, &scene))?)
            .or_else(|| self.derot.then(|| own.denial(&deeds, &scene))?);
        let open = self.guards.iter().filter(|_| denial.is_none());
        let conditions = open.filter_map(|guard| Condition::of(guard, &deeds, &scene)).collect();
        Ruling { denial, conditions }
    }

    /// Why a `deny_write` guard forbids a change to this file, which is named from `root`.
    pub fn write_denial(&self, path: &str, root: &str, home: Option<&str>) -> Option<Denial> {
        let action = crate::event::Action::Other;
        let (id, tool) = (String::new(), String::new());
        let call = Call { id, tool, action, fingerprint: 0, bytes: 0, nested: false };
        let scene =
            Scene::new(&Attempt { call: &call, arguments: &[], cwd: root, root, home }, &NoDisk);
        let name = scene.name(&scene.locate(root, &format!("./{path}")));
        let forbids =
            |guard: &&Guard| guard.deny_write.iter().any(|it| scene.glob(it).matches(&name));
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

    fn denial(&self, deeds: &Deeds, scene: &Scene) -> Option<Denial> {
        let globs = |list: &[String]| list.iter().map(|glob| scene.glob(glob)).collect::<Vec<_>>();
        let (reads, writes) = (globs(&self.deny_read), globs(&self.deny_write));
        let by_path = deeds.accesses.iter().find_map(|access| {
            let (verb, globs) = match access.act {
                Act::Peek | Act::Search(_) => return None,
                Act::Read => ("reading", &reads),
                Act::Write(_) => ("changing", &writes),
            };
            hits(globs, access, scene).then(|| format!("{verb} {}", scene.name(&access.path)))
        });
        let what = by_path.or_else(|| {
            let run = Pattern::find(&self.deny_command, &deeds.runs, scene)?;
            Some(format!("running {}", run.words.join(" ")))
        })?;
        Some(Denial::by(self, &what))
    }
}

/// The paths that a call reads or writes, as `Glob::matches` takes them: relative to the root, or
/// else from `~/` or `/`.
pub fn touched(attempt: &Attempt) -> Vec<String> {
    let scene = Scene::new(attempt, &NoDisk);
    let deeds = Deeds::of(attempt, &scene);
    let mut seen = std::collections::BTreeSet::new();
    let names = deeds.accesses.iter().map(|access| scene.name(&access.path));
    names
        .filter(|name| name != "." && !name.starts_with('$') && seen.insert(name.clone()))
        .collect()
}

/// The paths whose content a call shows, and those that it writes, named as by `touched`.
pub fn shown_and_written(attempt: &Attempt) -> (Vec<String>, Vec<String>) {
    let scene = Scene::new(attempt, &NoDisk);
    let deeds = Deeds::of(attempt, &scene);
    let names = |fits: fn(&&Access) -> bool| {
        let mut seen = std::collections::BTreeSet::new();
        let names = deeds.accesses.iter().filter(fits).map(|access| scene.name(&access.path));
        names.filter(|name| name != "." && seen.insert(name.clone())).collect()
    };
    (names(|it| it.act == Act::Read && it.shown), names(|it| matches!(it.act, Act::Write(_))))
}

fn hits(globs: &[Glob], access: &Access, scene: &Scene) -> bool {
    if globs.is_empty() {
        return false;
    }
    let is_read = access.act == Act::Read;
    let matches = |path: &str| {
        let name = scene.name(path);
        globs.iter().any(|glob| glob.matches(&name) || is_read && glob.matches_file_name(&name))
    };
    let removes = access.act == Act::Write(Edit::Remove);
    scene.aliases(access).iter().any(|path| {
        let holds = |glob: &Glob| {
            let base = glob.base().map(|base| scene.locate(&scene.root, &base));
            base.is_some_and(|base| {
                derot_text::paths::below(path, &base).is_some()
                    && scene.disk.entry(&base) != Entry::Missing
            })
        };
        matches(path)
            || removes && globs.iter().any(holds)
            || match path.split_once("/**/") {
                // A search from above is too common to deny for what it might come upon.
                _ if is_read => false,
                Some((folder, name)) => scene.any_below(folder, name, &matches),
                None => removes && scene.any_below(path, "*", &matches),
            }
    })
}
