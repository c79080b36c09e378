//! Where a call is made: turns the paths that it names into the files that they mean.
//!
//! A located path is absolute, or starts with `$` where its folder cannot be told.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;

use derot_shell::shell::edits::is_generated;
use derot_text::paths;

use super::deeds::{Access, Act, Edit};
use super::glob::{self, Glob};
use super::{Attempt, Disk};

/// Folders listed for one call, so that no tree makes a hook slow.
const MAX_LISTINGS: usize = 200;
const MAX_PATH_BYTES: usize = 1024;

pub(super) struct Scene<'a> {
    pub cwd: String,
    pub root: String,
    /// `~` where it is not known.
    pub home: String,
    pub disk: &'a dyn Disk,
    real_root: OnceCell<Option<String>>,
    real_home: OnceCell<Option<String>>,
    listings: Cell<usize>,
}

impl<'a> Scene<'a> {
    pub fn new(attempt: &Attempt, disk: &'a dyn Disk) -> Self {
        let root = paths::resolve("", attempt.root);
        Self {
            cwd: paths::resolve(&root, attempt.cwd),
            home: paths::resolve("", attempt.home.unwrap_or("~")),
            root,
            disk,
            real_root: OnceCell::new(),
            real_home: OnceCell::new(),
            listings: Cell::new(0),
        }
    }

    pub fn locate(&self, folder: &str, path: &str) -> String {
        let located = match paths::below("~", path) {
            _ if path.len() > MAX_PATH_BYTES => return "$".to_owned(),
            Some(rest) => paths::resolve(&self.home, &format!("./{rest}")),
            None => paths::resolve(folder, path),
        };
        match located.len() {
            ..=MAX_PATH_BYTES if paths::is_absolute(&located) || self.root.is_empty() => located,
            // `$dir/..` has lost its variable.
            ..=MAX_PATH_BYTES => format!("$/{located}"),
            _ => "$".to_owned(),
        }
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

    /// A pattern written as an absolute path is brought to the form that `name` gives.
    pub fn glob(&self, pattern: &str) -> Glob {
        let name = pattern.starts_with('/').then(|| self.name(pattern));
        match name {
            Some(name) if !paths::is_absolute(&name) => Glob::new(&format!("./{name}")),
            Some(name) => Glob::new(&name),
            None => Glob::new(pattern),
        }
    }

    /// The path, and where its links lead. Removing a link leaves its target alone.
    pub fn aliases(&self, access: &Access) -> Vec<String> {
        let path = &access.path;
        let real = match path.rsplit_once('/') {
            _ if path.starts_with(['$', '~']) => None,
            Some((folder, name)) if access.act == Act::Write(Edit::Remove) => {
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
                let names = names.filter(|name| glob::fits(part, name));
                names.map(|name| format!("{folder}/{name}")).collect::<Vec<_>>()
            };
            after_wild |= glob::is_wild(part);
            found = match after_wild {
                true => found.iter().flat_map(fitting).collect(),
                false => found.iter().map(|folder| format!("{folder}/{part}")).collect(),
            };
        }
        found.sort_unstable();
        found
    }

    /// Whether anything below a folder has this name and passes the test. Build output is left out.
    pub fn any_below(&self, folder: &str, name: &str, test: &dyn Fn(&str) -> bool) -> bool {
        let mut folders = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            if is_generated(&self.name(&folder)) {
                continue;
            }
            for (entry, is_folder) in self.list(&folder) {
                let path = format!("{folder}/{entry}");
                if glob::fits(name, &entry) && !is_generated(&entry) && test(&path) {
                    return true;
                }
                folders.extend(is_folder.then_some(path));
            }
        }
        false
    }

    /// Whether `list` has stopped answering, so that a walk may have missed files.
    pub fn is_exhausted(&self) -> bool {
        self.listings.get() >= MAX_LISTINGS
    }

    pub fn list(&self, folder: &str) -> Vec<(String, bool)> {
        if folder.starts_with(['$', '~']) || self.is_exhausted() {
            return Vec::new();
        }
        let names = self.disk.list(folder);
        // A large folder counts as several.
        self.listings.set(self.listings.get() + 1 + names.len() / 50);
        names
    }
}
