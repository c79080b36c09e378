//! Builds and applies git trees through a temporary index, so that the user's index is never touched.

use std::fs::{self, File};

use tempfile::TempDir;

use super::{Checkout, lossy};
use crate::{Error, write};

pub(super) struct TempIndex<'a> {
    checkout: &'a Checkout,
    pub folder: TempDir,
}

impl Checkout {
    /// A temporary copy of the index. Starting from a copy spares git from reading every file
    /// again.
    pub(super) fn temp_index(&self) -> Result<TempIndex<'_>, Error> {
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
        Ok(TempIndex { checkout: self, folder })
    }

    /// A temporary index that holds `tree`.
    pub(super) fn index_of(&self, tree: &str) -> Result<TempIndex<'_>, Error> {
        let index = self.temp_index()?;
        index.git(&["read-tree", "--reset", tree], b"").map(|_| index)
    }
}

impl TempIndex<'_> {
    pub fn git(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        self.checkout.feed(args, Some(&self.folder.path().join("index")), input)
    }

    pub fn remove<'p>(&self, paths: impl Iterator<Item = &'p [u8]>) -> Result<&Self, Error> {
        self.git(&["update-index", "--force-remove", "-z", "--stdin"], &joined(paths)).map(|_| self)
    }

    /// Makes these paths as they are in `base`.
    pub fn reset<'p>(
        &self,
        base: &str,
        paths: impl Iterator<Item = &'p [u8]>,
    ) -> Result<&Self, Error> {
        let paths = joined(paths);
        // With no path, git would reset everything.
        if !paths.is_empty() {
            let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git(
                &[&["--literal-pathspecs", "reset", "-q", base], &from_input[..]].concat(),
                &paths,
            )?;
        }
        Ok(self)
    }

    pub fn write_tree(&self) -> Result<String, Error> {
        Ok(lossy(&self.git(&["write-tree"], b"")?).trim().to_owned())
    }
}

pub(super) fn joined<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| path.iter().copied().chain([0])).collect()
}
