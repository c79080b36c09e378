//! The working tree as git trees: taking one, comparing two, and going back to one.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use derot_text::words::among;
use tempfile::TempDir;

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

impl Checkout {
    /// Writes the working tree, untracked files included, as a git tree. derot's own files and
    /// those in `skip` are taken from `base` instead. The real index is not touched.
    pub fn snapshot(&self, base: &str, skip: &BTreeSet<String>) -> Result<String, Error> {
        let (_folder, index) = self.spare_index()?;
        self.snapshot_in(&index, base, skip)
    }

    pub(super) fn snapshot_in(
        &self,
        index: &Path,
        base: &str,
        skip: &BTreeSet<String>,
    ) -> Result<String, Error> {
        let with = |args: &[&str], input: &[u8]| self.feed(args, Some(index), input);
        let is_skipped = |path: &&[u8]| {
            let path = lossy(path);
            self.own.contains(&path) || is_among(&path, skip)
        };
        with(&["add", "--update"], b"")?;
        let untracked = with(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?;
        // An untracked path that ends in a slash is a nested repository, and is left out.
        let new =
            joined(split(&untracked).filter(|path| !is_skipped(path) && !path.ends_with(b"/")));
        if !new.is_empty() {
            with(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &new)?;
        }
        let changed = with(&["diff-index", "--cached", "--name-only", "-z", base, "--"], b"")?;
        self.write_tree(index, base, &joined(split(&changed).filter(is_skipped)))
    }

    /// The index as a tree, once the `kept` paths in it are as in `base`.
    fn write_tree(&self, index: &Path, base: &str, kept: &[u8]) -> Result<String, Error> {
        if !kept.is_empty() {
            let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            let args = [&["--literal-pathspecs", "reset", "-q", base], &from_input[..]].concat();
            self.feed(&args, Some(index), kept)?;
        }
        Ok(lossy(&self.feed(&["write-tree"], Some(index), b"")?).trim().to_owned())
    }

    /// Changes the working tree from the tree `now` to the tree `then`.
    pub fn put_back(&self, now: &str, then: &str) -> Result<(), Error> {
        let (_folder, index) = self.spare_index()?;
        self.feed(&["read-tree", "--reset", now], Some(&index), b"")?;
        self.feed(&["update-index", "-q", "--refresh"], Some(&index), b"").ok();
        self.feed(&["read-tree", "-m", "-u", now, then], Some(&index), b"").map(drop)
    }

    pub fn tree_of(&self, commit: &str) -> Result<String, Error> {
        self.line(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>, Error> {
        let listing =
            self.git(&["diff-tree", "-r", "--raw", "--no-abbrev", "-z", from, to, "--"])?;
        let fields: Vec<&[u8]> = split(&listing).collect();
        let change = |pair: &[&[u8]]| {
            let head = lossy(pair[0]);
            let [old_mode, new_mode, old, new, status] =
                head[1..].split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let blob = |mode: &str, id: &str| {
                (!matches!(mode, "000000" | "160000")).then(|| id.to_owned())
            };
            let (old, new) = (blob(old_mode, old), blob(new_mode, new));
            Some(Change { path: lossy(pair[1]), is_new: status == "A", old, new })
        };
        Ok(fields.chunks_exact(2).filter_map(change).collect())
    }

    /// The content of each of these objects, by its id. Very large ones are left out.
    pub fn blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a String>,
    ) -> Result<HashMap<String, Vec<u8>>, Error> {
        let (ids, mut blobs) =
            (ids.map(|id| format!("{id}\n")).collect::<String>(), HashMap::new());
        if ids.is_empty() {
            return Ok(blobs);
        }
        let sizes = lossy(&self.feed(
            &["cat-file", "--batch-check=%(objectname) %(objectsize)"],
            None,
            ids.as_bytes(),
        )?);
        let sizes = sizes.lines().filter_map(|line| line.split_once(' '));
        let sizes = sizes.filter_map(|(id, size)| Some((id, size.parse::<usize>().ok()?)));
        let wanted: Vec<_> = sizes.filter(|(_, size)| *size <= MAX_BLOB).collect();
        let ids: String = wanted.iter().map(|(id, _)| format!("{id}\n")).collect();
        let all = self.feed(&["cat-file", "--batch=%(objectname)"], None, ids.as_bytes())?;
        let mut start = 0;
        for (id, size) in wanted {
            // The id and the content each end with a newline.
            start += id.len() + 1;
            blobs.insert(id.to_owned(), all.get(start..start + size).unwrap_or_default().to_vec());
            start += size + 1;
        }
        Ok(blobs)
    }

    /// Whether some file in a tree holds this line of text.
    pub fn has_text(&self, tree: &str, line: &str) -> bool {
        // The line goes on standard input: it may be a secret, and other users can see arguments.
        self.feed(&["grep", "-q", "-F", "-f", "-", tree, "--"], None, line.as_bytes()).is_ok()
    }

    /// `tree`, with these paths as they are in `base`.
    pub fn tree_without(&self, tree: &str, base: &str, paths: &[String]) -> Result<String, Error> {
        let (_folder, index) = self.spare_index()?;
        self.feed(&["read-tree", "--reset", tree], Some(&index), b"")?;
        self.write_tree(&index, base, &joined(paths.iter().map(String::as_bytes)))
    }

    /// Writes these files as they are in `tree`, which must have them all.
    pub fn restore(&self, tree: &str, paths: &[String]) -> Result<(), Error> {
        let ((_folder, index), paths) =
            (self.spare_index()?, joined(paths.iter().map(String::as_bytes)));
        self.feed(&["read-tree", "--reset", tree], Some(&index), b"")?;
        self.feed(&["checkout-index", "-f", "-z", "--stdin"], Some(&index), &paths).map(drop)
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
        let untracked = self.git(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        for (count, path) in split(&untracked).map(lossy).enumerate() {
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
        let flags =
            ["--porcelain", "-z", "--ignored=matching", "--untracked-files=all", "--no-renames"];
        let status = self.git(&[&["--no-optional-locks", "status"], &flags[..]].concat())?;
        Ok(split(&status).filter_map(|entry| entry.strip_prefix(b"!! ")).map(lossy).collect())
    }

    /// The untracked files. A nested repository is one entry, which ends in a slash.
    pub fn untracked(&self) -> Result<Vec<String>, Error> {
        Ok(split(&self.git(&["ls-files", "-z", "--others", "--exclude-standard"])?)
            .map(lossy)
            .collect())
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

    /// A temporary copy of the index. Starting from a copy spares git from reading every file
    /// again.
    pub(super) fn spare_index(&self) -> Result<(TempDir, PathBuf), Error> {
        let (real, place) = (self.git_dir.join("index"), self.scratch());
        let folder = write::private_folder(&place).and_then(|()| tempfile::tempdir_in(&place));
        let folder = folder.map_err(Error::io("write", &place))?;
        let copy = folder.path().join("index");
        // Keep the index's time: git trusts only those entries that are older than the index.
        if let Ok(time) = fs::metadata(&real).and_then(|meta| meta.modified()) {
            let copied =
                fs::copy(&real, &copy).and_then(|_| File::options().append(true).open(&copy));
            copied.and_then(|file| file.set_modified(time)).map_err(Error::io("copy", &real))?;
        }
        Ok((folder, copy))
    }

    /// The folder for temporary files, which can be deleted once a run has ended.
    pub fn scratch(&self) -> PathBuf {
        self.git_dir.join("derot/scratch")
    }
}

pub(super) fn joined<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| path.iter().copied().chain([0])).collect()
}
