//! Questions to git. None of them writes, takes a lock or runs the repository's own programs.

use std::path::Path;

use derot_text::text;
use derot_views::repo::{Repo, Since, Uncommitted};

use crate::{process, project};

pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    /// `None` outside a repository, or without git.
    pub fn repo(&self) -> Option<Repo> {
        let prefix = self.line(&["rev-parse", "--show-prefix"])?;
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "."];
        let file = |entry: &str| {
            let path = entry.get(3..)?.strip_prefix(&prefix)?.to_owned();
            Some(Uncommitted { modified: project::modified(&self.0.join(&path)), path })
        };
        Some(Repo {
            branch: self.branch(),
            head: self.line(&["rev-parse", "--short", "-q", "--verify", "HEAD"]),
            committed: (self.line(&["log", "--no-show-signature", "-1", "--format=%ct000"]))
                .and_then(|millis| millis.parse().ok()),
            uncommitted: self.run(&status)?.split('\0').filter_map(file).collect(),
        })
    }

    /// `None` when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        self.line(&["symbolic-ref", "--short", "-q", "HEAD"])
    }

    pub fn log(&self) -> Vec<String> {
        self.oneline(&["-5"]).unwrap_or_default()
    }

    /// `None` if git does not know `commit`.
    pub fn since(&self, commit: &str) -> Option<Since> {
        let paths = self.run(&["diff-tree", "-r", "--name-only", "-z", commit, "HEAD", "--"])?;
        Some(Since {
            is_ancestor: self.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_some(),
            commits: self.oneline(&[&format!("{commit}..HEAD")])?,
            paths: paths.split_terminator('\0').map(str::to_owned).collect(),
        })
    }

    /// Whether git has the commit, and no branch holds it. One that git has never seen may belong
    /// to another repository.
    pub fn has_lost(&self, commit: &str) -> bool {
        let refs = ["--not", "--branches", "--remotes", "--tags", "HEAD", "--"];
        commit.bytes().all(|b| b.is_ascii_hexdigit())
            && self
                .line(&[&["rev-list", "-1", commit], &refs[..]].concat())
                .is_some_and(|l| !l.is_empty())
    }

    pub fn last_commit_of(&self, path: &str) -> Option<String> {
        let args = ["log", "--no-show-signature", "-1", "--format=%h", "--", path];
        self.line(&args).filter(|hash| !hash.is_empty())
    }

    pub fn tracks(&self, path: &str) -> bool {
        self.run(&["ls-files", "--error-unmatch", "--", path]).is_some()
    }

    /// What git prints for any other question, if it exits 0. A partial clone fetches nothing.
    pub fn ask(&self, args: &[&str]) -> Option<Vec<u8>> {
        self.ask_with(args, b"")
    }

    /// The same, with `input` on git's standard input.
    pub(crate) fn ask_with(&self, args: &[&str], input: &[u8]) -> Option<Vec<u8>> {
        let settings =
            ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"];
        let env = [("GIT_NO_LAZY_FETCH", "1".as_ref())];
        let output =
            process::capture("git", &[&settings, args].concat(), self.0, &env, input).ok()?;
        output.status.success().then_some(output.stdout)
    }

    /// A line for each move of a ref, newest first: the commit, and what was done. It is empty before
    /// the first commit.
    pub(crate) fn reflog(&self, of: &str, limit: &str) -> String {
        let log =
            ["log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", limit, of, "--"];
        self.run(&log).unwrap_or_default()
    }

    fn oneline(&self, range: &[&str]) -> Option<Vec<String>> {
        let args = [&["log", "--no-show-signature", "--format=%h %s"], range, &["--"]].concat();
        Some(self.run(&args)?.lines().map(str::to_owned).collect())
    }

    pub(crate) fn line(&self, args: &[&str]) -> Option<String> {
        self.run(args).map(|text| text.trim_end_matches('\n').to_owned())
    }

    fn run(&self, args: &[&str]) -> Option<String> {
        Some(text::decode(&self.ask(args)?).into_owned())
    }
}
