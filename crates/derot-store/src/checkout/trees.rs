//! The working tree as git trees: taking one, comparing two, and going back to one.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self};
use std::path::{Path, PathBuf};

use derot_text::words::among;

use super::temp_index::{TempIndex, joined};
use super::{Checkout, is_among, lossy, split};
use crate::{Error, write};

const DIFF: [&str; 6] = [
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];
const CACHES: &str = "node_modules __pycache__ .gradle .mypy_cache .next .pytest_cache .ruff_cache \
    .tox .turbo .venv";
/// Each untracked file in a diff costs a call to git.
const MAX_NEW_FILES: usize = 200;
/// A larger file is not read into memory.
const MAX_BLOB: usize = 32 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub is_new: bool,
    /// The file's object before and after. `None` where it is absent, or is a submodule.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The text of files, by the ids of their git objects.
pub struct Texts(HashMap<String, String>);

impl Texts {
    /// `id` is a change's `old` or `new`.
    pub fn get(&self, id: &Option<String>) -> Option<&str> {
        self.0.get(id.as_ref()?).map(String::as_str)
    }
}

impl Checkout {
    /// Writes the working tree, untracked files included, as a git tree. derot's own files and
    /// those in `skip` are taken from `base` instead. The real index is not touched.
    pub fn snapshot(&self, base: &str, skip: &BTreeSet<String>) -> Result<String, Error> {
        self.snapshot_in(&self.temp_index()?, base, skip)
    }

    pub(super) fn snapshot_in(
        &self,
        index: &TempIndex<'_>,
        base: &str,
        skip: &BTreeSet<String>,
    ) -> Result<String, Error> {
        let is_skipped = |path: &&[u8]| {
            let path = lossy(path);
            self.own.contains(&path) || is_among(&path, skip)
        };
        index.git(&["add", "--update"], b"")?;
        let untracked = index.git(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?;
        // An untracked path that ends in a slash is a nested repository, and is left out.
        let new =
            joined(split(&untracked).filter(|path| !is_skipped(path) && !path.ends_with(b"/")));
        if !new.is_empty() {
            index
                .git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &new)?;
        }
        let changed =
            index.git(&["diff-index", "--cached", "--name-only", "-z", base, "--"], b"")?;
        index.reset(base, split(&changed).filter(is_skipped))?.write_tree()
    }

    /// Changes the working tree from the tree `now` to the tree `then`.
    pub fn put_back(&self, now: &str, then: &str) -> Result<(), Error> {
        let index = self.index_of(now)?;
        index.git(&["update-index", "-q", "--refresh"], b"").ok();
        index.git(&["read-tree", "-m", "-u", now, then], b"").map(drop)
    }

    pub fn tree_of(&self, commit: &str) -> Result<String, Error> {
        self.line(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>, Error> {
        let fields =
            self.entries(&["diff-tree", "-r", "--raw", "--no-abbrev", "-z", from, to, "--"])?;
        let change = |pair: &[String]| {
            let [old_mode, new_mode, old, new, status] =
                pair[0][1..].split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let blob = |mode: &str, id: &str| {
                (!matches!(mode, "000000" | "160000")).then(|| id.to_owned())
            };
            let (old, new) = (blob(old_mode, old), blob(new_mode, new));
            Some(Change { path: pair[1].clone(), is_new: status == "A", old, new })
        };
        Ok(fields.chunks_exact(2).filter_map(change).collect())
    }

    /// The old and new content of these changes. Very large files are left out.
    pub fn texts<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Result<Texts, Error> {
        let ids = changes.into_iter().flat_map(|change| change.old.iter().chain(&change.new));
        let (ids, mut blobs) =
            (ids.map(|id| format!("{id}\n")).collect::<String>(), HashMap::new());
        if ids.is_empty() {
            return Ok(Texts(blobs));
        }
        let check = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let sizes = lossy(&self.feed(&check, None, ids.as_bytes())?);
        let sizes = sizes.lines().filter_map(|line| line.split_once(' '));
        let sizes = sizes.filter_map(|(id, size)| Some((id, size.parse::<usize>().ok()?)));
        let wanted: Vec<_> = sizes.filter(|(_, size)| *size <= MAX_BLOB).collect();
        let ids: String = wanted.iter().map(|(id, _)| format!("{id}\n")).collect();
        let all = self.feed(&["cat-file", "--batch=%(objectname)"], None, ids.as_bytes())?;
        let mut start = 0;
        for (id, size) in wanted {
            // The id and the content each end with a newline.
            start += id.len() + 1;
            blobs.insert(id.to_owned(), lossy(all.get(start..start + size).unwrap_or_default()));
            start += size + 1;
        }
        Ok(Texts(blobs))
    }

    /// Whether some file in a tree holds this line of text.
    pub fn has_text(&self, tree: &str, line: &str) -> bool {
        // The line goes on standard input: it may be a secret, and other users can see arguments.
        self.feed(&["grep", "-q", "-F", "-f", "-", tree, "--"], None, line.as_bytes()).is_ok()
    }

    /// `tree`, with these paths as they are in `base`.
    pub fn tree_without(&self, tree: &str, base: &str, paths: &[String]) -> Result<String, Error> {
        self.index_of(tree)?.reset(base, paths.iter().map(String::as_bytes))?.write_tree()
    }

    /// Writes these files as they are in `tree`, which must have them all.
    pub fn restore(&self, tree: &str, paths: &[String]) -> Result<(), Error> {
        let paths = joined(paths.iter().map(String::as_bytes));
        self.index_of(tree)?.git(&["checkout-index", "-f", "-z", "--stdin"], &paths).map(drop)
    }

    /// With `binary`, `git apply` takes all of it.
    pub fn patch(&self, from: &str, to: &str, binary: bool) -> Result<Vec<u8>, Error> {
        let form = if binary { "--binary" } else { "--patch" };
        self.git(&[&["diff-tree", "-r", form], &DIFF[..], &[from, to, "--"]].concat())
    }

    /// The content of the file that has this object id.
    pub fn text_of(&self, id: &str) -> Option<String> {
        self.git(&["cat-file", "blob", id]).ok().map(|bytes| lossy(&bytes))
    }

    /// From a commit to the files as they are, without writing to the repository.
    pub fn patch_since(&self, base: &str) -> Result<String, Error> {
        let mut patch =
            self.git(&[&["--no-optional-locks", "diff"], &DIFF[..], &[base, "--"]].concat())?;
        for (count, path) in self.untracked()?.into_iter().enumerate() {
            if count >= MAX_NEW_FILES {
                patch
                    .extend(format!("diff --git a/{path} b/{path}\nnew file, not shown\n").bytes());
                continue;
            }
            // It exits 1 for files that differ.
            let args = [&["diff", "--no-index"], &DIFF[..], &["--", "/dev/null", &path]].concat();
            let output =
                crate::process::capture("git", &Self::arguments(&args), &self.root, &[], b"");
            patch.extend(output.map(|output| output.stdout).unwrap_or_default());
        }
        Ok(lossy(&patch))
    }

    /// Whether any file holds this text. Plans and other notes do not count, since they only talk
    /// about the work.
    pub fn mentions(&self, words: &str) -> bool {
        self.git(&["grep", "-q", "-F", "--untracked", "-e", words, "--", ":!*.md", ":!*.derot/*"])
            .is_ok()
    }

    /// What git ignores. A folder ends in a slash.
    pub fn ignored(&self) -> Result<BTreeSet<String>, Error> {
        // `ls-files` would also list a folder that only happens to hold nothing but ignored files.
        let status = self.status("--ignored=matching")?;
        Ok(status.iter().filter_map(|it| it.strip_prefix("!! ")).map(str::to_owned).collect())
    }

    /// The untracked files. A nested repository is one entry, which ends in a slash.
    pub fn untracked(&self) -> Result<Vec<String>, Error> {
        self.entries(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The cache folder that holds `path`, such as `node_modules/`, if there is one.
    pub fn cache_around<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.match_indices('/').map(|(at, _)| &path[..=at]).find(|folder| {
            let name = folder.trim_end_matches('/').rsplit('/').next();
            name.is_some_and(|name| among(name, CACHES))
                || self.root.join(folder).join("CACHEDIR.TAG").is_file()
        })
    }

    /// Takes `file` out of the working tree, to the same path below `to`.
    pub fn move_out(&self, file: &str, to: &Path) -> Result<(), Error> {
        let file = file.trim_end_matches('/');
        let (from, to) = (self.root.join(file), to.join(file));
        let moved =
            write::private_folder(to.parent().unwrap_or(&to)).and_then(|()| fs::rename(&from, &to));
        moved.map_err(Error::io("move", &from))?;
        let folders = from.ancestors().skip(1).take_while(|folder| *folder != self.root);
        folders.map(fs::remove_dir).find(Result::is_err);
        Ok(())
    }

    /// The folder for temporary files, which can be deleted once a run has ended.
    pub fn scratch(&self) -> PathBuf {
        self.git_dir.join("derot/scratch")
    }
}
