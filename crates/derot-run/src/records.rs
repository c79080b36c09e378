//! What runs remember about a checkout. It is kept in the git folder, so a clone does not bring it,
//! `git clean` leaves it and a sandboxed agent cannot write it. Only locks tell whether a run is
//! alive, never these files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use derot_session::health::Verdict;
use derot_store::checkout::Checkout;
use derot_store::notes::LOCAL;
use derot_store::project::{self, Project};
use derot_store::write::{self, Keep};
use derot_store::{Error, lock, state};
use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::tasks::Failure;
use crate::tasks::evidence::CommandRun;
use crate::tasks::proof::FailingTests;
use crate::tasks::protect::Protected;

/// Another process may hold a lock for a moment, to see whether it is free.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Runs {
    dir: PathBuf,
    /// Tasks are claimed across all worktrees.
    claims: PathBuf,
}

/// The record of a run. It exists from the run's start to its end, and is left behind if the run is
/// killed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub mark: String,
    pub pid: u32,
    pub started: Millis,
    pub branch: Option<String>,
    /// The task file as derot last wrote it, and the hash of what it was before that.
    pub tasks: Option<(String, u64)>,
}

/// The progress of one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub sessions: u32,
    pub failures: Vec<Failure>,
    /// What it has used since it was last blocked.
    pub spent: Spent,
    /// The last failing run of its check. A later pass is compared with this.
    pub baseline: Option<Baseline>,
    /// Files that failed attempts made and git ignores. They stay, and no pass may depend on them.
    pub ignored_work: BTreeSet<String>,
    /// The phases that are finished.
    pub phases: Vec<String>,
    /// The last finished phase that wrote something, and its text.
    pub passed_on: Option<(String, String)>,
    pub plan: Option<String>,
    pub awaits_approval: bool,
    pub worktree: Option<String>,
    #[serde(rename = "flight")]
    pub attempt: Option<Attempt>,
}

/// A failing run of a task's check, and the files that it ran on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub command: String,
    pub tests: FailingTests,
    /// These three are `None` outside a repository.
    pub commit: Option<String>,
    pub tree: Option<String>,
    pub ignored: Option<IgnoredFiles>,
}

/// What git ignored at some time. A folder ends in a slash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct IgnoredFiles {
    pub at: Millis,
    pub paths: BTreeSet<String>,
}

/// New files that appeared after a run was killed. They are neither committed nor undone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unattributed {
    /// Each path, and whether it appeared so soon after the kill that the agent may have written
    /// it.
    pub paths: BTreeMap<String, bool>,
    /// When the session that is under way began.
    pub session_began: Option<Millis>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub attempts: u32,
    pub millis: Millis,
    pub tool_calls: u64,
    pub tokens: u64,
}

/// An attempt at a task that is under way.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub branch: Option<String>,
    pub base: String,
    /// The tree that its first session started on.
    pub began: String,
    /// The tasks that were finished in `base`.
    pub finished: Vec<String>,
    /// What git ignored at the start stays out, whatever becomes of `.gitignore`.
    pub ignored: BTreeSet<String>,
    /// What git ignored once the start script and the first check had run.
    pub prepared: Option<IgnoredFiles>,
    pub protected: Vec<Protected>,
    /// Its check failed before any work.
    pub failed_before: bool,
    /// A run stopped cleanly and left it, so any later changes are the user's.
    pub paused: bool,
    /// Its run was killed, and `left` holds only what was written before that.
    pub killed: bool,
    /// The tree as it was when the run stopped.
    pub left: Option<String>,
    /// The notes as they were at its start, by their paths in the project.
    pub notes: Vec<(String, String)>,
    /// Remarks for the user, shown even though the attempt passes.
    pub remarks: Vec<String>,
    /// An agent is or was at work, and nobody has judged the result.
    pub unjudged: bool,
    pub handoff: Option<String>,
    /// `None` where no log was found.
    pub ran: Option<Vec<CommandRun>>,
    /// The tree that passed the checks, and waits for a review.
    pub checked: Option<String>,
    pub closing: Option<Closing>,
}

/// The final step of an attempt, once it has begun. After a kill, each can be repeated from its
/// start.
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
pub struct AgentHealth {
    pub agent: String,
    pub phase: String,
    pub session: Option<String>,
    pub tokens: Option<u64>,
    #[serde(default)]
    pub estimated: bool,
    pub working_budget: Option<u64>,
    pub verdict: Option<Verdict>,
    pub finding: Option<String>,
}

/// Untracked files that checks and the start script made. They are neither committed nor undone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Artifacts {
    /// Each path, with its time of last change if a later edit by the agent would make it part of
    /// the work.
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

    /// For a project that has no git folder, where only `derot task done` keeps records.
    pub fn without_git(project: &Project) -> Result<Self, Error> {
        let dir = project.inside(&format!("{LOCAL}/records"))?;
        Ok(Self { claims: dir.join("claims"), dir })
    }

    /// Removes the records that a crash left empty or cut short, and returns their paths.
    pub fn remove_torn(&self) -> Vec<PathBuf> {
        let mut torn =
            [state::files_in(&self.dir), state::files_in(&self.dir.join("tasks"))].concat();
        torn.retain(|path| state::is_torn(path) && fs::remove_file(path).is_ok());
        torn
    }

    /// Records that the run is alive. It sets a file's time, so that it can be compared with the
    /// times of other files.
    pub fn beat(&self) {
        let path = self.dir.join("heartbeat");
        if File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).is_err() {
            write::replace(&path, b"", Keep::Cache).ok();
        }
    }

    pub fn last_beat(&self) -> Option<Millis> {
        project::changed(&self.dir.join("heartbeat"))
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
        state::read_unless_torn(&self.dir.join("run.json"))
    }

    pub fn set_run(&self, run: Option<&Run>) -> Result<(), Error> {
        set(&self.dir.join("run.json"), run, Keep::Private)
    }

    pub fn work(&self, id: &str) -> Result<Option<Work>, Error> {
        state::read_unless_torn(&self.dir.join(format!("tasks/{id}.json")))
    }

    pub fn set_work(&self, id: &str, work: Option<&Work>) -> Result<(), Error> {
        set(&self.dir.join(format!("tasks/{id}.json")), work, Keep::Private)
    }

    /// By task id.
    pub fn all_work(&self) -> Result<BTreeMap<String, Work>, Error> {
        let mut all = BTreeMap::new();
        for path in state::files_in(&self.dir.join("tasks")) {
            let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            all.extend(state::read_unless_torn(&path)?.map(|work| (id, work)));
        }
        Ok(all)
    }

    pub fn agent_health(&self, id: &str) -> Option<AgentHealth> {
        state::read_unless_torn(&self.dir.join(format!("pulses/{id}.json"))).ok()?
    }

    pub fn set_agent_health(&self, id: &str, agent_health: Option<&AgentHealth>) {
        set(&self.dir.join(format!("pulses/{id}.json")), agent_health, Keep::Cache).ok();
    }

    pub fn unattributed(&self) -> Result<Unattributed, Error> {
        Ok(state::read_unless_torn(&self.dir.join("unattributed.json"))?.unwrap_or_default())
    }

    pub fn set_unattributed(&self, files: &Unattributed) -> Result<(), Error> {
        let files = Some(files).filter(|files| !files.paths.is_empty());
        set(&self.dir.join("unattributed.json"), files, Keep::Private)
    }

    pub fn artifacts(&self) -> Result<Artifacts, Error> {
        Ok(state::read_unless_torn(&self.dir.join("litter.json"))?.unwrap_or_default())
    }

    pub fn set_artifacts(&self, artifacts: &Artifacts) -> Result<(), Error> {
        set(&self.dir.join("litter.json"), Some(artifacts), Keep::Cache)
    }
}

impl Work {
    /// The baseline, unless it was taken with another check than `command`.
    pub fn baseline_of(&self, command: &str) -> Option<&Baseline> {
        self.baseline.as_ref().filter(|baseline| baseline.command == command)
    }

    /// Whether its attempt's files are in the checkout itself.
    pub fn is_in_place(&self) -> bool {
        self.attempt.is_some() && self.worktree.is_none()
    }
}

fn set(path: &Path, value: Option<&impl Serialize>, keep: Keep) -> Result<(), Error> {
    match value.map(|value| state::save(path, value, keep)) {
        Some(saved) => saved,
        None if path.exists() => fs::remove_file(path).map_err(Error::io("remove", path)),
        None => Ok(()),
    }
}
