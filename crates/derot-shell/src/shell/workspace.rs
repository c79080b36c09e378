//! Where a call is made: turns the paths that it names into the files that they mean.
//!
//! A located path is absolute, or starts with `$` where its folder cannot be told.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;

use derot_text::disk::{Disk, NoDisk};
use derot_text::paths;
use derot_text::words::among;

use super::effects::{Change, FileAccess, Operation};
use super::{args, wildcards};

/// Stands for the folder in which a line starts, where that is not known.
pub(super) const START: &str = "$(pwd)";
/// The work that one call may ask of the disk, so that no tree makes a hook slow. Listing a small
/// folder costs 1.
const DISK_BUDGET: usize = 10_000;
/// One walk of a tree may use this much of it, so that some is left for the next guard.
const WALK_BUDGET: usize = 3000;

pub struct Workspace<'a> {
    pub cwd: String,
    pub root: String,
    /// `~` where it is not known.
    pub home: String,
    pub disk: &'a dyn Disk,
    real_root: OnceCell<Option<String>>,
    real_home: OnceCell<Option<String>>,
    spent: Cell<usize>,
    is_cut_short: Cell<bool>,
}

impl<'a> Workspace<'a> {
    pub fn new(root: &str, cwd: &str, home: Option<&str>, disk: &'a dyn Disk) -> Self {
        let root = paths::resolve("", root);
        let (cwd, home) = (paths::resolve(&root, cwd), paths::resolve("", home.unwrap_or("~")));
        Self { root, cwd, home, disk, ..Self::unknown() }
    }

    /// For a line of which only the text is known.
    pub(super) fn unknown() -> Self {
        Self {
            cwd: START.to_owned(),
            root: START.to_owned(),
            home: "~".to_owned(),
            disk: &NoDisk,
            real_root: OnceCell::new(),
            real_home: OnceCell::new(),
            spent: Cell::new(0),
            is_cut_short: Cell::new(false),
        }
    }

    pub fn locate(&self, folder: &str, path: &str) -> String {
        let path = path.replace('\\', "/");
        let located = match paths::below("~", &path) {
            Some(rest) => args::join(Some(&self.home), &format!("./{rest}")),
            None => args::join(Some(folder).filter(|folder| !folder.is_empty()), &path),
        };
        located.unwrap_or_default()
    }

    /// A located path as globs and people know it: from the root, else from `~`, else whole.
    pub fn name(&self, path: &str) -> String {
        let below = |folder: &str, real: &OnceCell<Option<String>>| {
            paths::below(folder, path).or_else(|| {
                paths::below(real.get_or_init(|| self.disk.real(folder)).as_ref()?, path)
            })
        };
        match below(&self.root, &self.real_root) {
            Some("") => ".".to_owned(),
            Some(rest) => rest.to_owned(),
            None => below(&self.home, &self.real_home)
                .map_or_else(|| path.to_owned(), |rest| format!("~/{rest}")),
        }
    }

    /// The path, and where its links lead. Removing a link leaves its target alone.
    pub fn aliases(&self, access: &FileAccess) -> Vec<String> {
        let path = &access.path;
        let real = match path.rsplit_once('/') {
            _ if path.starts_with(['$', '~']) => None,
            Some((folder, name)) if access.operation == Operation::Write(Change::Remove) => {
                self.disk.real(folder).map(|folder| format!("{folder}/{name}"))
            }
            _ => self.disk.real(path),
        };
        [path.clone()].into_iter().chain(real.filter(|real| real != path)).collect()
    }

    /// The files that a located shell pattern matches.
    pub fn expand(&self, pattern: &str) -> Vec<String> {
        let Some(pattern) = pattern.strip_prefix('/') else { return Vec::new() };
        let mut found = vec![String::new()];
        let mut after_wild = false;
        for part in pattern.split('/') {
            let fitting = |folder: &String| {
                let names = self.list(&format!("{folder}/")).into_iter().map(|(name, _)| name);
                let names = names.filter(|name| part.starts_with('.') || !name.starts_with('.'));
                let names = names.filter(|name| wildcards::fits(part, name));
                names.map(|name| format!("{folder}/{name}")).collect::<Vec<_>>()
            };
            after_wild |= wildcards::is_wild(part);
            found = match after_wild {
                true => found.iter().flat_map(fitting).collect(),
                false => found.iter().map(|folder| format!("{folder}/{part}")).collect(),
            };
        }
        found.sort_unstable();
        found
    }

    /// `start` and all that is below it, nearest first. `enters` picks the folders to look into.
    pub fn tree(&self, start: &str, enters: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
        let mut waiting = VecDeque::from([(start.to_owned(), true)]);
        let end = self.spent.get() + WALK_BUDGET;
        std::iter::from_fn(move || {
            let (path, is_folder) = waiting.pop_front()?;
            if is_folder && self.spent.get() > end {
                self.is_cut_short.set(true);
            } else if is_folder && enters(&path) {
                let inside = self.list(&path).into_iter();
                waiting.extend(inside.map(|(name, folder)| (format!("{path}/{name}"), folder)));
            }
            Some(path)
        })
    }

    /// Whether anything below a folder has this name and passes the test. Build output is left out.
    pub fn any_below(&self, folder: &str, name: &str, test: &dyn Fn(&str) -> bool) -> bool {
        self.tree(folder, |folder| !is_generated(&self.name(folder))).skip(1).any(|path| {
            let own = paths::file_name(&path);
            wildcards::fits(name, own) && !is_generated(own) && test(&path)
        })
    }

    /// Counts work on the disk. False once the budget is used up, when that work must be left out.
    pub fn spend(&self, cost: usize) -> bool {
        self.spent.set(self.spent.get() + cost);
        self.spent.get() <= DISK_BUDGET
    }

    /// Whether a budget was used up, so that a walk may have missed files.
    pub fn is_exhausted(&self) -> bool {
        self.is_cut_short.get() || self.spent.get() > DISK_BUDGET
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        if folder.starts_with(['$', '~']) || !self.spend(1) {
            return Vec::new();
        }
        let names = self.disk.list(folder);
        // A large folder counts as several.
        self.spend(names.len() / 50);
        names
    }
}

/// Build output, caches and logs.
pub(super) fn is_generated(path: &str) -> bool {
    let names = "node_modules target dist __pycache__ .pytest_cache .mypy_cache .ruff_cache \
        .cache .next .turbo .venv venv _build .git .DS_Store";
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    path.split('/').any(|part| among(part, names))
        || among(
            path.trim_start_matches("./").trim_end_matches('/'),
            "build out coverage .coverage",
        )
        || among(extension, "pyc o log tsbuildinfo egg-info pid")
}
