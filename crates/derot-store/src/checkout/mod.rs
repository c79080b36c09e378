//! A git working tree that derot may change. Paths are bytes from the top of the repository.
//!
//! Invariants: nothing here is `reset --hard` or `clean`. A file is replaced or removed only by
//! `put_back` or `restore`, once the caller has saved it, and derot's own notes never are.

mod aside;
mod checkpoints;
mod history;
mod temp_index;
mod trees;
pub mod worktrees;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

pub use checkpoints::{Checkpoint, Checkpoints};
pub use history::OwnFile;
pub use trees::{Change, Texts};

use derot_text::text;

use crate::Error;
use crate::git::Git;
use crate::notes::Notes;
use crate::process::{self, table};
use crate::project::Project;

/// The prefix of every reflog entry that a run or its agents make.
pub(crate) const REFLOG: &str = "derot run";
/// Settings for every call to git. Background maintenance is off, since it would outlive the run
/// and be killed as an orphan.
const SETTINGS: [&str; 6] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "submodule.recurse=false",
];
const UNFINISHED: [(&str, &str); 6] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: PathBuf,
    /// From `root` to the project: empty, or ending in a slash.
    pub prefix: String,
    pub git_dir: PathBuf,
    /// The part of the repository that its worktrees share.
    pub common: PathBuf,
    /// derot's notes, config and tasks, from `root`. They are never part of an agent's work.
    pub own: Vec<String>,
    env: Vec<(&'static str, String)>,
}

impl Checkout {
    pub fn open(project: &Project) -> Result<Self, Error> {
        let args = [
            "rev-parse",
            "--show-toplevel",
            "--absolute-git-dir",
            "--git-common-dir",
            "--show-prefix",
        ];
        let output = lossy(&Git(&project.root).ask(&args).unwrap_or_default());
        let [root, git_dir, common, prefix] = output.lines().collect::<Vec<_>>()[..] else {
            return Err(Error::Refused(format!(
                "{} is not in a git repository, or git is missing\nrun `git init`, and make a first commit",
                project.root.display()
            )));
        };
        let common = project.root.join(common);
        Ok(Self {
            root: root.into(),
            prefix: prefix.to_owned(),
            git_dir: git_dir.into(),
            common: fs::canonicalize(&common).unwrap_or(common),
            own: Vec::new(),
            env: Vec::new(),
        })
    }

    /// The same, knowing which of its files are derot's own.
    pub fn with_notes(notes: &Notes<'_>) -> Result<Self, Error> {
        let checkout = Self::open(notes.project)?;
        let own = notes.own_files().iter().map(|path| checkout.in_repository(path)).collect();
        Ok(Self { own, ..checkout })
    }

    /// Another worktree of the same repository, for the same run.
    pub fn beside(&self, root: &Path) -> Result<Self, Error> {
        let other = Self::open(&Project { root: root.to_owned() })?;
        if other.common != self.common || !other.prefix.is_empty() {
            return Err(Error::content(root, "it is no worktree of this repository"));
        }
        Ok(Self { root: other.root, git_dir: other.git_dir, ..self.clone() })
    }

    /// Marks every process and reflog entry from here on as a run's.
    pub fn marked(mut self, mark: &str) -> Self {
        self.env.extend([(table::MARK, mark.to_owned()), ("GIT_REFLOG_ACTION", REFLOG.to_owned())]);
        self.with_author()
    }

    /// Commits under the name `derot` if git has no identity configured.
    pub fn with_author(mut self) -> Self {
        if self.ask(&["var", "GIT_COMMITTER_IDENT"]).is_none() {
            let names = ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|key| (key, "derot".into()));
            let mails = ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"];
            self.env
                .extend(names.into_iter().chain(mails.map(|key| (key, "derot@localhost".into()))));
        }
        self
    }

    pub fn env(&self) -> &[(&'static str, String)] {
        &self.env
    }

    pub fn project(&self) -> Project {
        Project { root: self.root.join(&self.prefix).components().collect() }
    }

    /// Turns a path from the top of the repository into one from the project's root.
    pub fn in_project(&self, path: &str) -> String {
        path.strip_prefix(&self.prefix).map_or_else(|| format!("../{path}"), str::to_owned)
    }

    /// The opposite of `in_project`.
    pub fn in_repository(&self, path: &str) -> String {
        format!("{}{}", self.prefix, path.trim_start_matches("./"))
    }

    pub fn head(&self) -> Result<String, Error> {
        self.resolve("HEAD").ok_or_else(|| {
            Error::Refused(
                "this repository has no commit yet\nmake one: git commit --allow-empty -m Start"
                    .into(),
            )
        })
    }

    /// The commit that a name stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "-q", "--verify", "--end-of-options", &commit])
    }

    pub fn branch(&self) -> Option<String> {
        self.ask(&["symbolic-ref", "-q", "HEAD"])?.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// The merge, rebase or the like that has been begun here.
    pub fn unfinished(&self) -> Option<&'static str> {
        UNFINISHED.iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, name)| *name)
    }

    /// Uncommitted and untracked paths, whatever git is set to hide.
    pub fn dirty(&self) -> Result<Vec<String>, Error> {
        let status = self.status("--ignore-submodules=none")?;
        let paths = status.iter().filter_map(|entry| Some(entry.get(3..)?.to_owned()));
        Ok(paths.chain(self.hidden_changes()?).collect())
    }

    /// Changed files that are marked `assume-unchanged` or `skip-worktree`, which git does not look at.
    pub fn hidden_changes(&self) -> Result<Vec<String>, Error> {
        let mut paths = Vec::new();
        let listed = self.entries(&["ls-files", "-z", "-v", "-s"])?;
        for entry in listed.iter().filter(|it| !it.starts_with("H ") && !it.starts_with("M ")) {
            let Some((head, path)) = entry.split_once('\t') else { continue };
            let now = self.ask(&["hash-object", "--", path]);
            paths.extend(now.filter(|hash| !head.contains(hash)).map(|_| path.to_owned()));
        }
        Ok(paths)
    }

    /// Removes the lock files that git left when a run was killed, unless git is running in this
    /// checkout now.
    pub fn clear_dead_locks(&self, since: derot_text::time::Millis) {
        let branch = self.branch().map(|name| self.common.join(format!("refs/heads/{name}.lock")));
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| self.git_dir.join(name));
        let locks = own.into_iter().chain(branch).chain([self.common.join("packed-refs.lock")]);
        // File times lag the clock a little.
        let locks: Vec<_> =
            locks.filter(|path| crate::project::modified(path) >= Some(since - 1_000)).collect();
        let is_git = |(_, name): &(u32, String)| name.starts_with("git");
        if cfg!(target_os = "linux")
            && !locks.is_empty()
            && !table::working_in(&self.root).iter().any(is_git)
        {
            locks.iter().for_each(|path| _ = fs::remove_file(path));
        }
    }

    /// One line of output; `None` if git fails.
    pub(crate) fn ask(&self, args: &[&str]) -> Option<String> {
        self.line(args).ok()
    }

    pub fn line(&self, args: &[&str]) -> Result<String, Error> {
        Ok(lossy(&self.git(args)?).trim_end().to_owned())
    }

    /// The output of a command that is given `-z`.
    fn entries(&self, args: &[&str]) -> Result<Vec<String>, Error> {
        Ok(split(&self.git(args)?).map(lossy).collect())
    }

    /// The entries of `git status` with one more flag: two letters, a space and a path.
    fn status(&self, flag: &str) -> Result<Vec<String>, Error> {
        let flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", flag];
        self.entries(&[&["--no-optional-locks", "status"], &flags[..]].concat())
    }

    pub fn git(&self, args: &[&str]) -> Result<Vec<u8>, Error> {
        self.feed(args, None, b"")
    }

    /// Runs git with `input` on its standard input. With `index`, git uses that file instead of the
    /// checkout's index.
    fn feed(&self, args: &[&str], index: Option<&Path>, input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut env: Vec<_> =
            self.env.iter().map(|(key, value)| (*key, OsStr::new(value))).collect();
        env.extend(index.map(|path| ("GIT_INDEX_FILE", path.as_os_str())));
        let verb = args.iter().find(|arg| !arg.starts_with('-')).copied().unwrap_or_default();
        let failed = |cause: String| Error::Git { verb: verb.to_owned(), cause };
        match process::capture("git", &Self::arguments(args), &self.root, &env, input) {
            Ok(Output { status, stdout, .. }) if status.success() => Ok(stdout),
            Ok(Output { stdout, stderr, .. }) => {
                Err(failed(derot_text::text::excerpt(&lossy(&[stderr, stdout].concat()), 400)))
            }
            Err(error) => Err(failed(error.to_string())),
        }
    }

    pub fn arguments(args: &[&str]) -> Vec<String> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        settings.chain(args.iter().copied()).map(str::to_owned).collect()
    }
}

pub fn split(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

pub fn lossy(bytes: &[u8]) -> String {
    text::decode(bytes).into_owned()
}

/// Whether `path` is one of `listed`, or lies in one that ends in a slash.
pub fn is_among(path: &str, listed: &std::collections::BTreeSet<String>) -> bool {
    listed.contains(path) || path.match_indices('/').any(|(at, _)| listed.contains(&path[..=at]))
}
