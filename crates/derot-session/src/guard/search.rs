//! Works out which files a search would find, by doing as much of it as a guard needs.

use std::cell::OnceCell;

use derot_shell::shell::effects::{LineFilter, Scope, Search};
use derot_shell::shell::workspace::Workspace;
use derot_text::paths;
use derot_text::words::among;
use regex::Regex;

use super::{Entry, Glob};

const MAX_FILE_BYTES: usize = 1 << 20;
/// What starting git costs of the workspace's budget.
const GIT_COST: usize = 100;
/// Large folders that hold nothing of the user's own.
const VENDORED: &str = ".git node_modules target .venv venv __pycache__";

/// A search, with the folder in which it starts.
pub(super) struct Finder<'a> {
    folder: &'a str,
    search: &'a Search,
    workspace: &'a Workspace<'a>,
    only: Vec<Glob>,
    skip: Vec<Glob>,
    lines: Option<Matcher<'a>>,
    filters: Vec<Matcher<'a>>,
}

/// Compiles its expression only when there is a line to try it on.
struct Matcher<'a>(&'a LineFilter, OnceCell<Option<Regex>>);

impl<'a> Finder<'a> {
    pub fn new(folder: &'a str, search: &'a Search, workspace: &'a Workspace<'a>) -> Self {
        let globs = |list: &[String]| list.iter().map(|glob| Glob::new(glob)).collect();
        let matcher = |filter| Matcher(filter, OnceCell::new());
        Self {
            folder,
            search,
            workspace,
            only: globs(&search.only),
            skip: globs(&search.skip),
            lines: search.lines.as_ref().map(matcher),
            filters: search.filters.iter().map(matcher).collect(),
        }
    }

    /// The files at or below `start` that it finds, among those that `is_candidate` by their path.
    /// `counts` is given each line that would be printed, up to the end of what is printed of it.
    pub fn files(
        &self,
        start: &str,
        is_candidate: impl Fn(&str) -> bool,
        counts: fn(&str) -> bool,
    ) -> impl Iterator<Item = String> {
        let enters = move |folder: &str| {
            (folder == start || !among(paths::file_name(folder), VENDORED))
                && !self.skips(&format!("{folder}/any"))
        };
        self.workspace.tree(start, enters).filter(move |path| {
            is_candidate(path)
                && !self.skips(path)
                && (self.only.is_empty() || self.only.iter().any(|it| it.matches(self.name(path))))
                && self.workspace.spend(1)
                && self.workspace.disk.entry(path) == Entry::File
                && self.prints(path, counts)
                && self.is_in_scope(path)
        })
    }

    fn name<'p>(&self, path: &'p str) -> &'p str {
        paths::below(self.folder, path).unwrap_or(path)
    }

    fn skips(&self, path: &str) -> bool {
        self.skip.iter().any(|glob| glob.matches(self.name(path)))
    }

    fn prints(&self, path: &str, counts: fn(&str) -> bool) -> bool {
        let name = self.workspace.name(path);
        let passes = |printed: &str| self.filters.iter().all(|it| it.printed(printed).is_some());
        let Some(matcher) = &self.lines else { return passes(&name) };
        let text = self.workspace.disk.head(path, MAX_FILE_BYTES).unwrap_or_default();
        self.workspace.spend(text.len() >> 14);
        let mut lines = text.lines().filter_map(|line| matcher.printed(line));
        match self.search.names_only {
            true => lines.next().is_some() && passes(&name),
            // The end of so large a file is not read, and may match.
            false if text.len() >= MAX_FILE_BYTES => true,
            false => {
                let counts = |line| matcher.0.has_context || counts(line);
                lines.any(|line| counts(line) && passes(&format!("{name}:{line}")))
            }
        }
    }

    fn is_in_scope(&self, path: &str) -> bool {
        let disk = self.workspace.disk;
        // Search tools also obey files of their own, of which git knows nothing.
        let is_left_out = |file| {
            let rules = disk.head(&format!("{}/{file}", self.workspace.root), MAX_FILE_BYTES);
            let name = self.workspace.name(path);
            rules.unwrap_or_default().lines().any(|rule| Glob::new(rule).matches(&name))
        };
        match self.search.scope {
            Scope::All => true,
            _ if !self.workspace.spend(GIT_COST) => false,
            Scope::FolderNotIgnored => {
                let folder = path.rsplit_once('/').map_or(path, |(folder, _)| folder);
                folder == self.folder || !disk.is_ignored(folder)
            }
            Scope::Tracked => disk.committed(path).is_some(),
            Scope::NotIgnored => {
                !disk.is_ignored(path) && ![".ignore", ".rgignore"].into_iter().any(is_left_out)
            }
        }
    }
}

impl Matcher<'_> {
    /// The line up to the end of what is printed of it, if it is printed.
    fn printed<'l>(&self, line: &'l str) -> Option<&'l str> {
        let LineFilter { regex, invert, only_matching, .. } = self.0;
        let end = if regex.chars().all(|c| c.is_alphanumeric() || "_-=:/ ".contains(c)) {
            line.rfind(regex).map(|at| at + regex.len())
        } else {
            let compiled = self.1.get_or_init(|| Regex::new(regex).ok()).as_ref()?;
            compiled.find_iter(line).last().map(|found| found.end())
        };
        match end {
            Some(end) if *only_matching && !invert => Some(&line[..end]),
            _ => (end.is_some() != *invert).then_some(line),
        }
    }
}
