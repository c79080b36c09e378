//! A project as `lint` and `audit` see it. Each question is put to git once, and only when asked.

use std::cell::OnceCell;

use derot_text::env::Env;
use derot_text::secret_files;
use derot_text::time::Millis;
use derot_views::lint::{Commit, World};

use crate::git::Git;
use crate::project::{self, Project};

/// Outside a repository the folder may be a whole home.
const MAX_WALKED: usize = 100_000;
const UNWALKED: [&str; 5] = [".git", "node_modules", "target", ".venv", "__pycache__"];

pub struct Survey<'a> {
    project: &'a Project,
    env: &'a Env,
    files: OnceCell<Vec<String>>,
    uncommitted: OnceCell<Option<Vec<String>>>,
    has_history: OnceCell<bool>,
}

impl<'a> Survey<'a> {
    pub fn new(project: &'a Project, env: &'a Env) -> Self {
        let (files, uncommitted, has_history) = Default::default();
        Self { project, env, files, uncommitted, has_history }
    }

    fn git(&self) -> Git<'_> {
        Git(&self.project.root)
    }

    /// Whether none of the commit's changes are in HEAD. A squashed or rebased commit is on no
    /// branch, but its changes are.
    fn left_no_trace(&self, commit: &str) -> bool {
        let parent = format!("{commit}^");
        let own = self.git().line(&["diff-tree", "-r", "--name-only", "-z", &parent, commit, "--"]);
        own.zip(self.git().since(&parent)).is_some_and(|(own, since)| {
            let is_changed = |path: &str| since.paths.iter().any(|other| other == path);
            !own.is_empty() && !own.split_terminator('\0').any(is_changed)
        })
    }

    fn walk(&self) -> Vec<String> {
        let root = &self.project.root;
        let is_walked = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !UNWALKED.iter().any(|name| entry.file_name() == *name)
        };
        let entries =
            walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_walked);
        let files = entries.take(MAX_WALKED).flatten().filter(|entry| !entry.file_type().is_dir());
        let name = |entry: walkdir::DirEntry| {
            Some(entry.path().strip_prefix(root).ok()?.to_str()?.replace('\\', "/"))
        };
        files.filter_map(name).collect()
    }
}

impl World for Survey<'_> {
    fn files(&self) -> &[String] {
        self.files.get_or_init(|| {
            let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
            let Some(listed) = self.git().line(&args) else { return self.walk() };
            let is_there = |path: &&str| self.project.root.join(path).symlink_metadata().is_ok();
            listed.split_terminator('\0').filter(is_there).map(str::to_owned).collect()
        })
    }

    fn exists(&self, path: &str) -> bool {
        self.project.root.join(path).exists()
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.git().line(&["check-ignore", "--no-index", "--", path]).is_some()
    }

    fn read(&self, path: &str) -> Option<String> {
        let full = self.project.inside(path).ok().filter(|_| !secret_files::is_listed(path))?;
        project::read_text(&full).ok()?
    }

    fn modified(&self, path: &str) -> Option<Millis> {
        project::modified(&self.project.root.join(path))
    }

    fn has_program(&self, name: &str) -> bool {
        let is_in = |folder| which::which(self.project.root.join(folder).join(name)).is_ok();
        crate::process::is_installed(self.env, name)
            || ["node_modules/.bin", ".venv/bin"].iter().any(is_in)
    }

    fn uncommitted(&self) -> Option<&[String]> {
        let read =
            || Some(self.git().repo()?.uncommitted.into_iter().map(|file| file.path).collect());
        self.uncommitted.get_or_init(read).as_deref()
    }

    fn commit(&self, hash: &str) -> Commit {
        let git = self.git();
        let is_whole =
            || git.line(&["rev-parse", "--is-shallow-repository"]).is_some_and(|a| a == "false");
        if !hash.bytes().all(|b| b.is_ascii_hexdigit()) || !self.has_history.get_or_init(is_whole) {
            return Commit::Unknown;
        }
        // Unlike `cat-file`, this neither fails on an ambiguous prefix nor fetches from a promisor.
        match git.line(&["rev-parse", &format!("--disambiguate={hash}")]) {
            None => Commit::Unknown,
            Some(objects) if objects.is_empty() => Commit::Missing,
            Some(_) if git.has_lost(hash) && self.left_no_trace(hash) => Commit::Lost,
            Some(_) => Commit::Held,
        }
    }

    fn last_commit_of(&self, path: &str) -> Option<String> {
        self.git().last_commit_of(path)
    }

    fn once_had(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/');
        let [file, folder] = ["", "/**"].map(|rest| format!(":(glob)**/{path}{rest}"));
        let args = ["log", "-1", "--format=%h", "--", &file, &folder];
        self.git().line(&args).is_some_and(|commit| !commit.is_empty())
    }

    fn changed_since(&self, commit: &str) -> Vec<String> {
        self.git().since(commit).map(|since| since.paths).unwrap_or_default()
    }
}
