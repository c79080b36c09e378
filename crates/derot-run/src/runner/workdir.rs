//! A checkout in which a run works, and the files that its checks leave behind.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use derot_app::app;
use derot_store::checkout::{Checkout, is_among};
use derot_store::notes::LOCAL;
use derot_store::process::{Job, table};
use derot_store::project::{self, Project};
use derot_store::{disk, write};
use derot_text::paths::{self, Nature};
use derot_text::text;

use super::Run;
use super::command::{CheckRun, Command, Outcome, Output, shell};
use crate::records::{Attempt, Runs};
use crate::tasks::{Failure, Reason};

/// A larger file is not a script, and is not read.
const MAX_READ: u64 = 8 << 20;

pub struct Workdir {
    pub checkout: Checkout,
    pub project: Project,
    pub runs: Runs,
}

impl Workdir {
    pub fn new(checkout: Checkout) -> Self {
        Self { project: checkout.project(), runs: Runs::of(&checkout), checkout }
    }

    /// The uncommitted paths, without derot's own files and the artifacts of checks.
    pub fn dirty(&self) -> Result<Vec<String>> {
        let artifacts = self.artifacts()?;
        let mut paths = self.checkout.dirty()?;
        paths.retain(|path| {
            !self.checkout.own.contains(path)
                && !is_among(path, &artifacts)
                && !write::is_temporary(path)
        });
        Ok(paths)
    }

    /// The attempt's work as a tree.
    pub fn snapshot(&self, attempt: &Attempt, base: &str) -> Result<String> {
        Ok(self.checkout.snapshot(base, &self.spared(attempt)?)?)
    }

    /// What is neither committed nor undone with an attempt.
    pub fn spared(&self, attempt: &Attempt) -> Result<BTreeSet<String>> {
        Ok(&self.artifacts()? | &attempt.ignored)
    }

    /// The artifacts of checks, and the unattributed files, which are treated in the same way.
    pub fn artifacts(&self) -> Result<BTreeSet<String>> {
        // Add the local folder. It is normally ignored, but an agent may have removed its
        // `.gitignore`.
        let local = format!("{}{LOCAL}/", self.checkout.prefix);
        let unattributed = self.runs.unattributed()?.paths.into_keys();
        Ok(self.runs.artifacts()?.paths.into_keys().chain(unattributed).chain([local]).collect())
    }

    /// `path` is from the top of the repository.
    pub fn holds_secrets(&self, path: &str) -> bool {
        disk::holds_secrets(&self.checkout.root, path)
    }

    pub fn read(&self, path: &str) -> Option<String> {
        let path = self.project.root.join(path);
        path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_READ)?;
        Some(text::decode(&fs::read(path).ok()?).into_owned())
    }

    /// `log` names the file for its output.
    pub fn check(&self, run: &Run<'_>, command: &str, log: &str) -> Result<CheckRun> {
        let tree = || Ok::<_, anyhow::Error>(self.checkout.snapshot("HEAD", &self.artifacts()?)?);
        let (before, outcome) = (tree()?, self.command(run, "sh", shell(command), log, true));
        // If the check rewrote a file, such as a report or a snapshot, undo that: it is not the
        // agent's work.
        let after = tree()?;
        if after != before {
            let patch = self.checkout.patch(&before, &after, true)?;
            run.tasks.notes().remember("check.diff", &patch, app::now())?;
            self.checkout.put_back(&after, &before)?;
        }
        Ok(outcome?.of_check(command))
    }

    /// What the start script leaves running, such as a server, lives as long as the result.
    pub fn start(&self, run: &Run<'_>, log: &str) -> Result<Result<Option<Job>, Failure>> {
        let Some(script) = &run.options.settings.start else { return Ok(Ok(None)) };
        let outcome = self.command(run, "sh", shell(script), log, false)?;
        Ok(outcome.failure(Reason::StartFailed, script).map_or(Ok(outcome.job), Err))
    }

    /// With the repository's own hooks.
    pub fn commit(&self, run: &Run<'_>, message: &str, log: &str) -> Result<Option<Failure>> {
        let args = Checkout::arguments(&["commit", "-q", "--cleanup=whitespace", "-m", message]);
        Ok(self.command(run, "git", args, log, true)?.failure(Reason::CommitRefused, "git commit"))
    }

    /// Updates the artifacts after a session. One that the agent edited becomes its work; new
    /// caches and secrets files become artifacts.
    pub fn sort_artifacts(&self) -> Result<()> {
        self.note_artifacts(true)?;
        let mut artifacts = self.runs.artifacts()?;
        let changed = |path: &str| project::modified(&self.checkout.root.join(path));
        artifacts.paths.retain(|path, time| time.is_none() || *time == changed(path));
        let (known, untracked) =
            (artifacts.paths.keys().cloned().collect(), self.checkout.untracked()?);
        let new = untracked.iter().filter(|path| !is_among(path, &known));
        artifacts.paths.extend(new.filter_map(|path| {
            let is_apart = self.holds_secrets(path) || write::is_temporary(path);
            let apart = self.checkout.cache_around(path).or(is_apart.then_some(&**path));
            Some((apart?.to_owned(), None))
        }));
        Ok(self.runs.set_artifacts(&artifacts)?)
    }

    /// Records the files that have appeared since the last command began, even if the run was
    /// killed in between.
    pub fn note_artifacts(&self, is_check: bool) -> Result<()> {
        let mut artifacts = self.runs.artifacts()?;
        let Some(before) = artifacts.before.take() else { return Ok(()) };
        let (known, changed) =
            (self.artifacts()?, |path: &str| project::modified(&self.checkout.root.join(path)));
        for path in self.checkout.untracked()? {
            if !before.contains(&path)
                && !is_among(&path, &known)
                && !self.checkout.own.contains(&path)
            {
                match self.checkout.cache_around(&path) {
                    Some(folder) => artifacts.paths.insert(folder.to_owned(), None),
                    // A server's files change by themselves.
                    None if !is_check && is_servers(&path) => artifacts.paths.insert(path, None),
                    None => artifacts.paths.insert(path, Some(0)),
                };
            }
        }
        let aside = self.checkout.paths_set_aside()?;
        artifacts.paths.retain(|path, time| {
            *time = time.and(changed(path));
            changed(path).is_some() || aside.contains(path)
        });
        Ok(self.runs.set_artifacts(&artifacts)?)
    }

    /// Forgets artifacts that someone has committed since.
    pub fn prune_artifacts(&self) -> Result<()> {
        let (mut artifacts, untracked) = (self.runs.artifacts()?, self.checkout.untracked()?);
        let holds = |entry: &String| untracked.iter().any(|path| path.starts_with(entry));
        artifacts.paths.retain(|entry, _| holds(entry));
        Ok(self.runs.set_artifacts(&artifacts)?)
    }

    fn command(
        &self,
        run: &Run<'_>,
        program: &str,
        args: Vec<String>,
        log: &str,
        is_check: bool,
    ) -> Result<Outcome> {
        let (mut artifacts, known) = (self.runs.artifacts()?, self.artifacts()?);
        let untracked = self.checkout.untracked()?.into_iter();
        artifacts.before = Some(untracked.filter(|path| !is_among(path, &known)).collect());
        self.runs.set_artifacts(&artifacts)?;
        // The user's own commands get no variable that could change what git does for them.
        let mut env = self.checkout.env().to_vec();
        env.retain(|(name, _)| program == "git" || *name == table::MARK);
        let (dir, limit, interrupted) =
            (&self.project.root, run.options.settings.check_time.duration(), &*run.interrupted);
        let output = Output::new(&run.tasks.notes(), log, "")?;
        let outcome = Command { program, args, dir, env: &env, limit, interrupted }.run(&output);
        let outcome = outcome.map(|it| Outcome { job: it.job.filter(|_| !is_check), ..it });
        self.note_artifacts(is_check).and(outcome)
    }
}

fn is_servers(path: &str) -> bool {
    paths::nature(path) == Nature::Scratch
        || [".db", ".sqlite", ".sock"].iter().any(|it| path.contains(it))
}
