//! Numbered copies of the working tree, under refs that no branch or push reaches.
//!
//! Invariants: HEAD, the index and the stash are left alone. Secrets files and derot's own notes are
//! in no checkpoint, and so are never restored; a checkpoint has no parent that could hold them.

use std::collections::BTreeSet;

use derot_text::time::Millis;
use derot_text::{hash, paths, secret_files, text};

use super::temp_index::joined;
use super::{Change, Checkout, lossy, split};
use crate::notes::Notes;
use crate::{Error, write};

/// How many numbers to try for a new checkpoint, since another process may take one first.
const TRIES: u32 = 8;

pub struct Checkpoints {
    pub checkout: Checkout,
    /// Worktrees share their refs, so each has a folder of its own among them.
    refs: String,
    keep: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub number: u32,
    pub name: String,
    pub commit: String,
    pub tree: String,
    pub time: Millis,
    pub message: String,
}

impl Checkpoints {
    pub fn open(notes: &Notes<'_>) -> Result<Self, Error> {
        let mut checkout = Checkout::with_notes(notes)?.with_author();
        // Writing a ref or an index would run the repository's hooks.
        let unhooked = [
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "core.hooksPath"),
            ("GIT_CONFIG_VALUE_0", "/dev/null"),
        ];
        checkout.env.extend(unhooked.map(|(key, value)| (key, value.to_owned())));
        let place =
            match checkout.git_dir.file_name().filter(|_| checkout.git_dir != checkout.common) {
                Some(name) => format!("{:08x}", hash::of(name.as_encoded_bytes()) as u32),
                None => "main".to_owned(),
            };
        let keep = notes.config.playbook.keep_checkpoints as usize;
        Ok(Self { checkout, refs: format!("refs/derot/checkpoints/{place}/"), keep })
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>, Error> {
        let format = "--format=%(refname) %(objectname) %(tree) %(committerdate:unix) %(subject)";
        let read = |line: &str| {
            let mut fields = line.splitn(5, ' ');
            let name = fields.next()?.to_owned();
            Some(Checkpoint {
                number: name.strip_prefix(&self.refs)?.parse().ok()?,
                commit: fields.next()?.to_owned(),
                tree: fields.next()?.to_owned(),
                time: fields.next()?.parse::<Millis>().ok()?.checked_mul(1_000)?,
                message: text::excerpt(fields.next().unwrap_or_default(), 200),
                name,
            })
        };
        let listing = self.checkout.line(&["for-each-ref", format, &self.refs])?;
        let mut all: Vec<Checkpoint> = listing.lines().filter_map(read).collect();
        all.sort_by_key(|checkpoint| checkpoint.number);
        Ok(all)
    }

    /// The files as they are now, as a checkpoint would hold them.
    pub fn tree(&self) -> Result<String, Error> {
        let git = &self.checkout;
        let listed = git.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        let secrets: Vec<&[u8]> =
            split(&listed).filter(|it| secret_files::is_listed(&lossy(it))).collect();
        let index = git.temp_index()?;
        // Remove secrets files from the index first. Otherwise git would store a tracked one's new
        // content as an object.
        index.remove(secrets.iter().copied())?;
        let skip: BTreeSet<String> = secrets.into_iter().map(lossy).collect();
        git.snapshot_in(&index, &git.line(&["mktree"])?, &skip)
    }

    /// Returns the checkpoint and whether it is new. If nothing has changed since the latest one,
    /// that one is returned.
    pub fn save(&self, message: &str) -> Result<(Checkpoint, bool), Error> {
        let saved = self.add(&self.tree()?, message)?;
        self.prune();
        Ok(saved)
    }

    /// Returns the checkpoint that undoes it, and the files that it changed.
    pub fn restore(&self, to: &Checkpoint) -> Result<(Checkpoint, Vec<Change>), Error> {
        let (git, then) = (&self.checkout, self.without_secrets(&to.tree)?);
        let now = self.without_ignored(&self.tree()?, &then)?;
        let changes = git.changes(&now, &then)?;
        if let Some(path) = changes.iter().find_map(|change| self.in_the_way(change, &changes)) {
            return Err(Error::Refused(format!(
                "nothing is restored: {path} is in the way, and no checkpoint can hold it\n\
                 move it aside, and try again"
            )));
        }
        let (undo, _) = self.add(&now, &format!("Before restoring checkpoint {}", to.number))?;
        git.put_back(&now, &then)?;
        self.prune();
        Ok((undo, changes))
    }

    /// Removes secrets files from a tree. A checkpoint may date from before a name was added to
    /// their list.
    fn without_secrets(&self, tree: &str) -> Result<String, Error> {
        let index = self.checkout.index_of(tree)?;
        let held = index.git(&["ls-files", "-z"], b"")?;
        index.remove(split(&held).filter(|it| secret_files::is_listed(&lossy(it))))?.write_tree()
    }

    /// `now`, less the files that `then` lacks because its own `.gitignore` files hid them.
    fn without_ignored(&self, now: &str, then: &str) -> Result<String, Error> {
        let index = self.checkout.index_of(then)?;
        let rules = index.folder.path().join("rules");
        write::private_folder(&rules).map_err(Error::io("write", &rules))?;
        let there = format!("--work-tree={}", rules.display());

        let held = index.git(&["ls-files", "-z"], b"")?;
        let held: BTreeSet<&[u8]> = split(&held).collect();
        let lists = held.iter().copied().filter(|it| paths::file_name(&lossy(it)) == ".gitignore");
        index.git(&[&there, "checkout-index", "-z", "--stdin"], &joined(lists))?;
        index.git(&["read-tree", now], b"")?;
        let hidden =
            index.git(&[&there, "ls-files", "-z", "-c", "-i", "--exclude-standard"], b"")?;
        index.remove(split(&hidden).filter(|path| !held.contains(path)))?.write_tree()
    }

    /// The file that restoring `change` would destroy, if any. git overwrites and removes ignored
    /// files without warning.
    fn in_the_way(&self, change: &Change, all: &[Change]) -> Option<String> {
        let path = Some(change.path.as_str()).filter(|_| change.is_new)?;
        let is_saved = |path: &str| all.iter().any(|other| !other.is_new && other.path == path);
        let entry = |path: &str| self.checkout.root.join(path).symlink_metadata().ok();
        let mut above = path.match_indices('/').map(|(at, _)| &path[..at]);
        if let Some(file) = above.find(|it| entry(it).is_some_and(|entry| !entry.is_dir())) {
            return (!is_saved(file)).then(|| file.to_owned());
        }
        if !entry(path)?.is_dir() {
            return Some(path.to_owned());
        }
        let args = ["--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--", path];
        let Ok(below) = self.checkout.git(&args) else { return Some(path.to_owned()) };
        split(&below).map(lossy).find(|file| !is_saved(file) && entry(file).is_some())
    }

    fn add(&self, tree: &str, message: &str) -> Result<(Checkpoint, bool), Error> {
        let latest = self.list()?.pop();
        if let Some(latest) = latest.as_ref().filter(|latest| latest.tree == tree) {
            return Ok((latest.clone(), false));
        }
        let message = text::excerpt(message, 200);
        let commit = self.checkout.line(&["commit-tree", "--no-gpg-sign", "-m", &message, tree])?;
        let mut made = Ok(());
        for ahead in 1..=TRIES {
            let number = latest.as_ref().map_or(0, |it| it.number).saturating_add(ahead);
            let name = format!("{}{number}", self.refs);
            made = self.checkout.git(&["update-ref", &name, &commit, ""]).map(drop);
            if made.is_ok() {
                break;
            }
        }
        made?;
        let own = self.list()?.into_iter().rfind(|it| it.commit == commit);
        Ok((own.ok_or_else(|| Error::Refused("the checkpoint was removed at once".into()))?, true))
    }

    /// Drops the oldest checkpoints. Errors are ignored, since the next save tries again.
    fn prune(&self) {
        for old in self.list().unwrap_or_default().iter().rev().skip(self.keep) {
            self.checkout.git(&["update-ref", "-d", &old.name, &old.commit]).ok();
        }
    }
}
