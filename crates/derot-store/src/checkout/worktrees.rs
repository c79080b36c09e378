//! A repository's worktrees. git's own list is the truth, so those made by hand count too.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use derot_session::guard::Glob;
use derot_text::hash;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::notes::LOCAL;
use crate::write::Keep;
use crate::{Error, state};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Worktree {
    /// The name of its folder.
    pub name: String,
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: String,
    pub is_main: bool,
    pub is_locked: bool,
}

/// What derot knows of a worktree that it made.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WorktreeRecord {
    /// The branch, if derot created that too.
    pub branch: Option<String>,
    /// The hash of each file that was copied in.
    pub copies: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct NewWorktree<'a> {
    /// The default is `derot/NAME`.
    pub branch: Option<&'a str>,
    /// Where a new branch starts. The default is HEAD.
    pub from: Option<&'a str>,
    /// The default is a folder beside the main checkout.
    pub path: Option<&'a Path>,
    /// Globs for the ignored files to copy in.
    pub copy: &'a [String],
}

impl Checkout {
    /// Counts the commits that only this worktree's branch holds. A copy on a remote does not
    /// count, since it may be deleted.
    pub fn unmerged(&self, tree: &Worktree) -> Result<usize, Error> {
        let own = tree.branch.as_ref().map(|branch| format!("--exclude={branch}"));
        let main =
            self.worktrees()?.into_iter().find(|it| it.is_main && it != tree).map(|main| main.head);
        let mut args = vec!["rev-list", "--count", &tree.head, "--not"];
        args.extend(main.as_deref().into_iter().chain(own.as_deref()).chain(["--branches", "--"]));
        Ok(self.line(&args)?.parse().unwrap_or(usize::MAX))
    }

    /// The main checkout comes first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>, Error> {
        let mut all: Vec<Worktree> = Vec::new();
        for line in self.line(&["worktree", "list", "--porcelain"])?.lines() {
            let (key, value) = line.split_once(' ').unwrap_or((line, ""));
            match (key, all.last_mut()) {
                ("worktree", last) => {
                    let (path, is_main) = (PathBuf::from(value), last.is_none());
                    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                    all.push(Worktree { name, path, is_main, ..Worktree::default() });
                }
                ("HEAD", Some(last)) => last.head = value.to_owned(),
                ("branch", Some(last)) => {
                    last.branch = value.strip_prefix("refs/heads/").map(Into::into)
                }
                ("locked", Some(last)) => last.is_locked = true,
                _ => {}
            }
        }
        Ok(all)
    }

    /// By its name, its branch or its path.
    pub fn worktree(&self, name: &str) -> Result<Worktree, Error> {
        let (all, path) = (self.worktrees()?, fs::canonicalize(name).ok());
        let ways: [&dyn Fn(&&Worktree) -> bool; 3] = [
            &|tree| tree.name == name && !tree.is_main,
            &|tree| tree.name == name || tree.branch.as_deref() == Some(name),
            &|tree| Some(&tree.path) == path.as_ref(),
        ];
        let mut found = ways.iter().map(|way| all.iter().filter(way).collect::<Vec<_>>());
        match found.find(|found| !found.is_empty()).as_deref() {
            Some([one]) => Ok((*one).clone()),
            Some(_) => {
                Err(Error::Refused(format!("several worktrees are named `{name}`\ngive its path")))
            }
            None => Err(Error::Refused(format!(
                "there is no worktree `{name}`\nsee `derot worktree list`"
            ))),
        }
    }

    /// Returns `name`, with a number added if a worktree, folder or branch has that name already.
    pub fn free_worktree_name(&self, name: &str) -> Result<String, Error> {
        let all = self.worktrees()?;
        let is_free = |name: &String| {
            all.iter().all(|tree| tree.name != *name)
                && !default_path(&all, name).exists()
                && self.resolve(&format!("refs/heads/derot/{name}")).is_none()
                && !self.common.join(format!("refs/heads/derot/{name}.lock")).exists()
        };
        let stem = derot_text::text::head(name, 55).trim_end_matches('.');
        let numbered = (2u32..).map(|number| format!("{stem}-{number}"));
        Ok(std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default())
    }

    /// Returns it, and the files that were copied in.
    pub fn add_worktree(
        &self,
        name: &str,
        wanted: &NewWorktree<'_>,
    ) -> Result<(Self, Vec<String>), Error> {
        let refuse = |cause: String| Err(Error::Refused(cause));
        let all = self.worktrees()?;
        if !derot_text::paths::is_safe_name(name) {
            return refuse(format!(
                "`{name}` cannot name a worktree: use letters, digits, `-`, `_` and `.`"
            ));
        } else if let Some(tree) = all.iter().find(|tree| tree.name == name && !tree.is_main) {
            return refuse(format!(
                "the worktree `{name}` is there already, at {}",
                tree.path.display()
            ));
        }
        wanted.copy.iter().try_for_each(|glob| Glob::check(glob)).map_err(Error::Refused)?;
        let path = wanted.path.map_or_else(|| default_path(&all, name), Path::to_owned);
        if fs::read_dir(&path).map_or(path.exists(), |mut entries| entries.next().is_some()) {
            return refuse(format!(
                "{} is there already, and is not an empty folder",
                path.display()
            ));
        }
        let branch = wanted.branch.map_or_else(|| format!("derot/{name}"), str::to_owned);
        let is_new = self.resolve(&format!("refs/heads/{branch}")).is_none();
        let from = match wanted.from {
            Some(_) if !is_new => {
                return refuse(format!(
                    "the branch {branch} is there already\nleave out --from, or name another with --branch"
                ));
            }
            Some(from) => {
                self.resolve(from).ok_or(Error::Refused(format!("there is no commit `{from}`")))?
            }
            None => self.head()?,
        };
        let folder = path.to_string_lossy();
        match is_new {
            true => self.git(&["worktree", "add", "-q", "-b", &branch, "--", &folder, &from])?,
            false => self.git(&["worktree", "add", "-q", "--", &folder, &branch])?,
        };
        let tree = self.beside(&path)?;
        tree.set_made(&WorktreeRecord {
            branch: is_new.then_some(branch),
            ..WorktreeRecord::default()
        })?;
        let copied = self.ignored_matching(wanted.copy)?;
        tree.copy_in(self, &copied)?;
        Ok((tree, copied))
    }

    /// Copies derot's own files from `home` into this worktree, whether or not they are committed.
    pub fn copy_own_files(&self, home: &Self) -> Result<(), Error> {
        let read = |checkout: &Self, path: &String| fs::read(checkout.root.join(path)).ok();
        let differs =
            |path: &&String| read(home, path).is_some_and(|text| Some(text) != read(self, path));
        self.copy_in(home, &home.own.iter().filter(differs).cloned().collect::<Vec<_>>())
    }

    /// Resets derot's own files to HEAD, except those for which `keep` returns true.
    pub fn reset_own_files(
        &self,
        mut keep: impl FnMut(&str, &[u8]) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        for path in self.dirty()?.iter().filter(|path| self.own.contains(path)) {
            let full = self.root.join(path);
            if keep(path, &fs::read(&full).unwrap_or_default())? {
                continue;
            }
            match self.text_at("HEAD", path) {
                Some(_) => {
                    drop(self.git(&["--literal-pathspecs", "checkout", "HEAD", "--", path])?)
                }
                None => {
                    self.git(&["update-index", "--force-remove", "--", path])?;
                    if full.exists() {
                        fs::remove_file(&full).map_err(Error::io("remove", &full))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether this is what was copied in at that path.
    pub fn was_copied(&self, path: &str, content: &[u8]) -> bool {
        self.made().is_ok_and(|made| made.copies.get(path) == Some(&hash::of(content)))
    }

    fn ignored_matching(&self, globs: &[String]) -> Result<Vec<String>, Error> {
        let compiled: Vec<Glob> = globs.iter().map(|glob| Glob::new(glob)).collect();
        let is_named =
            |path: &str| compiled.iter().any(|glob| glob.matches(&self.in_project(path)));
        // A bare name is not looked for inside an ignored folder such as node_modules.
        let is_entered = |folder: &str| {
            let folder = self.in_project(folder);
            globs.iter().any(|glob| glob.trim_start_matches("./").starts_with(&folder))
        };
        let mut found = Vec::new();
        for entry in self.ignored()?.iter().filter(|entry| !entry.contains(LOCAL)) {
            if entry.ends_with('/') && (is_named(entry) || is_entered(entry)) {
                let files = self.files_in(entry)?.into_iter();
                found.extend(files.filter(|file| is_named(file) && !file.ends_with('/')));
            } else if !entry.ends_with('/') && is_named(entry) {
                found.push(entry.clone());
            }
        }
        Ok(found)
    }

    /// The files that are not tracked at or below a path, ignored ones included.
    pub fn files_in(&self, path: &str) -> Result<Vec<String>, Error> {
        let files =
            self.entries(&["--literal-pathspecs", "ls-files", "-z", "--others", "--", path])?;
        // git lists nothing for a name that is not UTF-8, and for a pipe or a socket.
        Ok(if files.is_empty() { vec![path.to_owned()] } else { files })
    }

    fn copy_in(&self, home: &Self, paths: &[String]) -> Result<(), Error> {
        let mut made = self.made()?;
        for path in paths {
            let from = home.root.join(path);
            let to = crate::project::Project { root: self.root.clone() }.inside(path)?;
            fs::create_dir_all(to.parent().unwrap_or(&to)).map_err(Error::io("write", &to))?;
            #[cfg(unix)]
            if let Ok(target) = fs::read_link(&from) {
                // A link that leads out of the checkout is made absolute, so that it still works
                // from the worktree.
                let outside =
                    fs::canonicalize(&from).ok().filter(|real| !real.starts_with(&home.root));
                let target = outside.unwrap_or(target);
                std::os::unix::fs::symlink(target, &to).ok();
                continue;
            }
            fs::copy(&from, &to).map_err(Error::io("copy", &from))?;
            made.copies
                .insert(path.clone(), hash::of(fs::read(&to).map_err(Error::io("read", &to))?));
        }
        self.set_made(&made)
    }

    pub fn made(&self) -> Result<WorktreeRecord, Error> {
        Ok(state::read_unless_torn(&self.git_dir.join("derot/worktree.json"))?.unwrap_or_default())
    }

    fn set_made(&self, made: &WorktreeRecord) -> Result<(), Error> {
        state::save(&self.git_dir.join("derot/worktree.json"), made, Keep::Private)
    }
}

/// Beside the main checkout: inside it, tools would take the copy for part of the project.
fn default_path(all: &[Worktree], name: &str) -> PathBuf {
    let main = all.first().cloned().unwrap_or_default();
    main.path.with_file_name(format!("{}.worktrees", main.name)).join(name)
}
