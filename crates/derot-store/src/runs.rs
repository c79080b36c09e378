//! What runs remember of a checkout, in its git folder: no clone brings it, `git clean` leaves it,
//! and a sandboxed agent cannot write it. Who is at work is told by locks, never by these files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use derot_core::hash;
use derot_core::health::Verdict;
use derot_core::tasks::Failure;
use derot_core::tasks::evidence::Ran;
use derot_core::tasks::protect::Protected;
use derot_core::time::Millis;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::write::Keep;
use crate::{Error, lock, state};

/// Another process may hold a lock for a moment, to see whether it is free.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Runs {
    dir: PathBuf,
    /// Tasks are claimed across all worktrees.
    claims: PathBuf,
}

/// There from a run's start to its end; left over if it was killed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub mark: String,
    pub pid: u32,
    pub started: Millis,
    pub branch: Option<String>,
    /// The task file as derot last wrote it, and the hash of what it was before that.
    pub tasks: Option<(String, u64)>,
}

/// One task's course.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub sessions: u32,
    pub failures: Vec<Failure>,
    /// Since it was last blocked.
    pub spent: Spent,
    /// A check of its own was seen to fail, so that its passing shows something.
    pub was_failing: bool,
    /// The phases that are through.
    pub phases: Vec<String>,
    /// The latest of them that wrote something, and what.
    pub passed_on: Option<(String, String)>,
    pub plan: Option<String>,
    pub awaits_approval: bool,
    pub worktree: Option<String>,
    pub flight: Option<Flight>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub attempts: u32,
    pub millis: Millis,
    pub tool_calls: u64,
    pub tokens: u64,
}

/// An attempt under way, whose work is in a tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flight {
    pub branch: Option<String>,
    pub base: String,
    /// The tree that its first session started on.
    pub began: String,
    /// The tasks that were finished in `base`.
    pub finished: Vec<String>,
    /// What git ignored at the start stays out, whatever becomes of `.gitignore`.
    pub ignored: BTreeSet<String>,
    pub protected: Vec<Protected>,
    /// Its check failed before any work.
    pub failed_before: bool,
    /// A run left it in good order, so that later changes are the user's.
    pub paused: bool,
    /// The tree that it was left with.
    pub left: Option<String>,
    /// The notes as they were at its start, by their paths in the project.
    pub notes: Vec<(String, String)>,
    /// What the user should know of it, though it passes.
    pub remarks: Vec<String>,
    /// An agent is or was at work, and nobody has judged the result.
    pub unjudged: bool,
    pub handoff: Option<String>,
    /// `None` where no log was found.
    pub ran: Option<Vec<Ran>>,
    /// The tree that passed the checks, and waits for a review.
    pub checked: Option<String>,
    pub closing: Option<Closing>,
}

/// A last step that has begun. Each can be taken again from its start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Closing {
    /// `entry` is for the progress note.
    Committing {
        entry: String,
    },
    Merging {
        entry: String,
    },
    Failing {
        entry: String,
    },
}

/// How the agent on a task is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub agent: String,
    pub phase: String,
    pub session: Option<String>,
    pub tokens: Option<u64>,
    pub working_budget: Option<u64>,
    pub verdict: Option<Verdict>,
    pub finding: Option<String>,
}

/// Untracked files that checks and the start script made. They are nobody's work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Litter {
    /// With when it was last changed, if the agent may still make it its own.
    pub paths: BTreeMap<String, Option<Millis>>,
    /// What was untracked before the command that is running.
    pub before: Option<BTreeSet<String>>,
}

impl Runs {
    pub fn of(checkout: &Checkout) -> Self {
        let project = format!("{:08x}", hash::of(&checkout.prefix) as u32);
        Self {
            dir: checkout.git_dir.join("derot").join(&project),
            claims: checkout.common.join("derot/claims").join(project),
        }
    }

    /// `None` if another run has this checkout.
    pub fn lock(&self) -> Result<Option<File>, Error> {
        lock::take(&self.dir.join("run.lock"), PATIENCE)
    }

    /// Held from when a run has sealed the tasks, which is after it has dealt with a dead run's.
    pub fn start_work(&self) -> Result<Option<File>, Error> {
        lock::take(&self.dir.join("work.lock"), PATIENCE * 10)
    }

    pub fn is_at_work(&self) -> bool {
        lock::is_held(&self.dir.join("work.lock"))
    }

    pub fn claim(&self, id: &str) -> Result<Option<File>, Error> {
        lock::take(&self.claims.join(id), PATIENCE)
    }

    pub fn is_claimed(&self, id: &str) -> bool {
        lock::is_held(&self.claims.join(id))
    }

    pub fn run(&self) -> Result<Option<Run>, Error> {
        state::read(&self.dir.join("run.json"))
    }

    pub fn set_run(&self, run: Option<&Run>) -> Result<(), Error> {
        set(&self.dir.join("run.json"), run, Keep::Private)
    }

    pub fn work(&self, id: &str) -> Result<Option<Work>, Error> {
        state::read(&self.dir.join(format!("tasks/{id}.json")))
    }

    pub fn set_work(&self, id: &str, work: Option<&Work>) -> Result<(), Error> {
        set(&self.dir.join(format!("tasks/{id}.json")), work, Keep::Private)
    }

    /// By task id.
    pub fn all_work(&self) -> Result<BTreeMap<String, Work>, Error> {
        let mut all = BTreeMap::new();
        for path in state::files_in(&self.dir.join("tasks")) {
            let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            all.extend(state::read(&path)?.map(|work| (id, work)));
        }
        Ok(all)
    }

    pub fn pulse(&self, id: &str) -> Option<Pulse> {
        state::read(&self.dir.join(format!("pulses/{id}.json"))).ok()?
    }

    pub fn set_pulse(&self, id: &str, pulse: Option<&Pulse>) {
        set(&self.dir.join(format!("pulses/{id}.json")), pulse, Keep::Cache).ok();
    }

    pub fn litter(&self) -> Result<Litter, Error> {
        Ok(state::read(&self.dir.join("litter.json"))?.unwrap_or_default())
    }

    pub fn set_litter(&self, litter: &Litter) -> Result<(), Error> {
        set(&self.dir.join("litter.json"), Some(litter), Keep::Cache)
    }
}

impl Work {
    /// Whether its attempt's files are in the checkout itself.
    pub fn is_in_place(&self) -> bool {
        self.flight.is_some() && self.worktree.is_none()
    }
}

fn set(path: &Path, value: Option<&impl Serialize>, keep: Keep) -> Result<(), Error> {
    match value.map(|value| state::save(path, value, keep)) {
        Some(saved) => saved,
        None if path.exists() => fs::remove_file(path).map_err(Error::io("remove", path)),
        None => Ok(()),
    }
}
