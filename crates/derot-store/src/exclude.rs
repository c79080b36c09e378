//! A repository's `info/exclude`, which keeps one person's files out of `git status` and is never
//! committed. All its worktrees share it. Each line of ours follows a comment that says so.

use std::path::{Path, PathBuf};

use crate::git::Git;

const MARK: &str = "# Added by derot init";

pub struct Exclude {
    pub path: PathBuf,
    /// From the top of the worktree to the folder that git was asked in.
    prefix: String,
}

impl Git<'_> {
    /// `None` outside a repository, or without git.
    pub fn exclude(&self) -> Option<Exclude> {
        Some(Exclude {
            path: self.0.join(self.line(&["rev-parse", "--git-path", "info/exclude"])?),
            prefix: self.line(&["rev-parse", "--show-prefix"])?,
        })
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.line(&["check-ignore", "-q", "--", path]).is_some()
    }

    /// Whether `git status` would list a new file here. Behind a linked folder it sees nothing.
    pub fn would_list(&self, path: &str) -> bool {
        let mut folders = Path::new(path).ancestors().skip(1).filter(|p| p.parent().is_some());
        !folders.any(|folder| self.0.join(folder).is_symlink())
            && self.exclude().is_some()
            && !self.ignores(path)
            && !self.tracks(path)
    }

    /// This folder's counterpart in each worktree of the repository, the main one first.
    pub fn checkouts(&self) -> Vec<PathBuf> {
        let prefix = self.line(&["rev-parse", "--show-prefix"]).unwrap_or_default();
        let list = self.line(&["worktree", "list", "--porcelain"]).unwrap_or_default();
        let tops = list.lines().filter_map(|line| line.strip_prefix("worktree "));
        tops.map(|top| PathBuf::from(top).join(&prefix).components().collect()).collect()
    }

    pub fn in_linked_worktree(&self) -> bool {
        let ask =
            |what| self.line(&["rev-parse", what]).and_then(|p| self.0.join(p).canonicalize().ok());
        ask("--git-dir") != ask("--git-common-dir")
    }
}

impl Exclude {
    /// A text without a last line end stays so, which lets `without` give it back as it was.
    pub fn with(&self, text: &str, file: &str) -> String {
        let lines = self.lines(file);
        match text {
            _ if self.without(text, file) != text => text.to_owned(),
            _ if text.is_empty() || text.ends_with('\n') => format!("{text}{lines}\n"),
            _ => format!("{text}\n{lines}"),
        }
    }

    pub fn without(&self, text: &str, file: &str) -> String {
        let lines = self.lines(file);
        match text.strip_suffix(&lines) {
            Some(rest) => rest.strip_suffix('\n').unwrap_or(rest).to_owned(),
            None => text.replace(&format!("{lines}\n"), ""),
        }
    }

    fn lines(&self, file: &str) -> String {
        let mut lines = format!("{MARK}\n/");
        for c in self.prefix.chars().chain(file.chars()) {
            if "\\*?[".contains(c) {
                lines.push('\\');
            }
            lines.push(c);
        }
        lines
    }
}
