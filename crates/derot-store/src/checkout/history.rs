//! Commits and branches: saving an attempt, moving a branch, merging and rebasing.

use super::{Checkout, REFLOG, lossy};
use crate::{Error, project};

/// One of derot's own files as it is to be committed: its path from the top of the repository, and
/// its text.
pub type OwnFile = (String, String);

impl Checkout {
    /// Commits `tree` with `base` and `head` as parents, under a new ref in `refs/derot/`. Returns
    /// the ref.
    pub fn save(
        &self,
        tree: &str,
        (base, head): (&str, Option<&str>),
        name: &str,
        message: &str,
    ) -> Result<String, Error> {
        let head = head.filter(|head| *head != base);
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", message, "-p", base];
        args.extend(head.iter().flat_map(|head| ["-p", head]));
        let commit = self.line(&[&args[..], &[tree]].concat())?;
        let is_free = |name: &String| {
            self.resolve(name).is_none() && !self.common.join(format!("{name}.lock")).exists()
        };
        let mut names = (1u32..).map(|number| format!("refs/derot/{name}/{number}"));
        let name = names.find(is_free).unwrap_or_default();
        self.git(&["update-ref", &name, &commit, ""]).map(|_| name)
    }

    /// The commits that HEAD has and `base` lacks, each with its message.
    pub fn commits_since(&self, base: &str) -> Result<Vec<(String, String)>, Error> {
        let log = self.entries(&["log", "-z", "--format=%H %B", &format!("{base}..HEAD"), "--"])?;
        let commit =
            |entry: String| entry.split_once(' ').map(|(id, text)| (id.into(), text.into()));
        Ok(log.into_iter().filter_map(commit).collect())
    }

    /// Whether a commit since `base` changes one of derot's own files.
    pub fn has_committed_own(&self, base: &str) -> bool {
        let range = format!("{base}..HEAD");
        let args = ["--literal-pathspecs", "log", "--full-history", "--format=%h", &range, "--"];
        let args: Vec<&str> = args.into_iter().chain(self.own.iter().map(String::as_str)).collect();
        self.ask(&args).is_some_and(|log| !log.is_empty())
    }

    /// Submodules with uncommitted work, which no commit here can hold.
    pub fn dirty_submodules(&self) -> Result<Vec<String>, Error> {
        let mut paths = self.dirty()?;
        paths.retain(|path| {
            !path.ends_with('/')
                && self.root.join(path).join(".git").exists()
                && self.ask(&["-C", path, "status", "--porcelain"]).is_some_and(|it| !it.is_empty())
        });
        Ok(paths)
    }

    pub fn stash_in(&self, submodule: &str, message: &str) -> Result<(), Error> {
        self.git(&["-C", submodule, "stash", "push", "--include-untracked", "-m", message])
            .map(drop)
    }

    /// How far back a run may move the branch: to `base`, or to the last commit that anyone else
    /// has put there since.
    pub fn floor(&self, base: &str, branch: Option<&str>) -> String {
        let name = branch.map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let log = self.ask(&["reflog", "show", "-n", "1000", "--format=%H %gs", &name, "--"]);
        let entries =
            log.iter().flat_map(|log| log.lines()).filter_map(|line| line.split_once(' '));
        let mut since = entries.take_while(|(commit, _)| *commit != base);
        // Skip the entries of `checkout -B`, which ignores our reflog prefix but makes no commit.
        since
            .find(|(_, action)| !action.starts_with(REFLOG) && !action.starts_with("branch: "))
            .map_or(base, |(commit, _)| commit)
            .to_owned()
    }

    /// Whether HEAD was last moved by a run or its agent.
    pub fn was_moved_by_run(&self) -> bool {
        self.ask(&["reflog", "show", "-1", "--format=%gs"]).is_some_and(|it| it.starts_with(REFLOG))
    }

    /// Puts HEAD on `branch` at `commit`, and the index with it. No file changes.
    pub fn reset_to(&self, branch: Option<&str>, commit: &str) -> Result<(), Error> {
        if let Some(verb) = self.unfinished().filter(|verb| *verb != "bisect") {
            self.git(&[verb, "--quit"]).ok();
        }
        match branch {
            _ if self.branch().as_deref() == branch => {}
            Some(name) => {
                drop(self.git(&["symbolic-ref", "HEAD", &format!("refs/heads/{name}")])?)
            }
            None => drop(self.git(&["update-ref", "--no-deref", "-m", REFLOG, "HEAD", commit])?),
        }
        self.git(&["reset", "-q", commit, "--"]).map(drop)
    }

    /// Fills the index with a tree and these notes, and says whether it then differs from HEAD.
    pub fn stage(&self, tree: &str, notes: &[OwnFile]) -> Result<bool, Error> {
        self.git(&["read-tree", "--reset", tree])?;
        for (path, text) in notes {
            let is_ignored = self.git(&["check-ignore", "-q", "--", path]).is_ok();
            if !is_ignored && !self.root.join(path).is_symlink() {
                // The commit must hold the same bytes as the file will, its byte order mark included.
                let bytes = project::encoded_like(&self.root.join(path), text);
                let blob =
                    self.feed(&["hash-object", "-w", "--stdin", "--path", path], None, &bytes)?;
                self.git(&[
                    "update-index",
                    "--add",
                    "--cacheinfo",
                    "100644",
                    lossy(&blob).trim(),
                    path,
                ])?;
            }
        }
        Ok(self.git(&["diff-index", "--cached", "--quiet", "HEAD", "--"]).is_err())
    }

    /// The newest commit since `base` whose message has this line.
    pub fn commit_with(&self, line: &str, base: &str) -> Option<String> {
        let mut commits = self.commits_since(base).ok()?.into_iter();
        commits.find(|(_, message)| message.lines().any(|own| own == line)).map(|(id, _)| id)
    }

    /// The last commit made before a time, in seconds.
    pub fn commit_before(&self, seconds: i64) -> Option<String> {
        self.ask(&["rev-list", "-1", "--first-parent", &format!("--before={seconds}"), "HEAD"])
            .filter(|it| !it.is_empty())
    }

    pub fn contains(&self, commit: &str, ancestor: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    pub fn text_at(&self, commit: &str, path: &str) -> Option<String> {
        self.text_of(&format!("{commit}:{path}"))
    }

    /// Fails, and changes nothing, if a file in the way has been changed.
    pub fn advance_to(&self, commit: &str) -> Result<(), Error> {
        let flags = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "-q"];
        self.git(&[&["merge"], &flags[..], &[commit]].concat()).map(drop)
    }

    /// Returns the paths in conflict, in which case nothing has changed.
    pub fn rebase_onto(&self, commit: &str) -> Result<Vec<String>, Error> {
        self.joined("rebase", &["--no-autosquash", commit])
    }

    /// The same for a merge into this checkout's branch.
    pub fn merge(&self, name: &str) -> Result<Vec<String>, Error> {
        self.joined("merge", &["--no-edit", "--no-overwrite-ignore", name])
    }

    fn joined(&self, verb: &str, args: &[&str]) -> Result<Vec<String>, Error> {
        let args = [&[verb, "--no-autostash", "-q"], args].concat();
        let Err(error) = self.git(&args) else { return Ok(Vec::new()) };
        let conflicts = self.entries(&["diff", "--name-only", "-z", "--diff-filter=U"]);
        self.abort(verb);
        conflicts.ok().filter(|paths| !paths.is_empty()).ok_or(error)
    }

    pub fn abort(&self, verb: &str) {
        if self.unfinished() == Some(verb) && self.git(&[verb, "--abort"]).is_err() {
            self.git(&[verb, "--quit"]).ok();
        }
    }
}
