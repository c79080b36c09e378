//! Sets files aside for one run of a check, to learn whether the check depends on them.
//!
//! The list of files is written before any is moved, so `bring_back` also works after a kill.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::notes::LOCAL;
use crate::write::Keep;
use crate::{Error, project, state};

#[derive(Default, Serialize, Deserialize)]
struct Aside {
    /// Each path, and whether there was a file to move. A file is stored under its index here, so
    /// that no test runner takes it for a test.
    paths: Vec<(String, bool)>,
}

impl Checkout {
    /// Moves these files out of the way. The caller may then put other content at their paths.
    pub fn set_aside(&self, paths: &BTreeSet<String>) -> Result<(), Error> {
        let is_inside_another =
            |path: &&String| path.match_indices('/').any(|(at, _)| paths.contains(&path[..at]));
        let exists = |path: &String| self.root.join(path).symlink_metadata().is_ok();
        let outermost = paths.iter().filter(|path| !is_inside_another(path));
        let aside = Aside { paths: outermost.map(|path| (path.clone(), exists(path))).collect() };
        self.wait_for_next_second(&aside);
        // An unreadable record may have left files here. Rescue them, so that they are not mixed up
        // with the new ones.
        let folder = self.aside_folder();
        if let Some(time) = project::modified(&folder) {
            relocate(&folder, &folder.with_file_name(format!("rescued/aside-{time}")))?;
        }
        state::save(&self.aside_record(), &aside, Keep::Private)?;
        for (index, (path, _)) in aside.paths.iter().enumerate().filter(|(_, (_, exists))| *exists)
        {
            relocate(&self.root.join(path), &self.aside_slot(index))?;
        }
        Ok(())
    }

    pub fn paths_set_aside(&self) -> Result<Vec<String>, Error> {
        Ok(self.aside()?.paths.into_iter().map(|(path, _)| path).collect())
    }

    /// Undoes `set_aside`. What now stands at those paths moves below `rescue`, or with `None` is
    /// removed.
    pub fn bring_back(&self, rescue: Option<&Path>) -> Result<(), Error> {
        let aside = self.aside()?;
        self.wait_for_next_second(&aside);
        for (index, (path, existed)) in aside.paths.iter().enumerate() {
            let (slot, full) = (self.aside_slot(index), self.root.join(path));
            let is_stored = slot.symlink_metadata().is_ok();
            if *existed && !is_stored {
                continue;
            }
            let has_stand_in = full.symlink_metadata().is_ok();
            if has_stand_in {
                let bin = self.aside_folder().join("replaced");
                self.move_out(path, rescue.unwrap_or(&bin))?;
            }
            if is_stored {
                relocate(&slot, &full)?;
                // Touch the file. Otherwise build tools would keep what they made from its
                // replacement, which is newer.
                if has_stand_in && !full.is_symlink() {
                    File::open(&full).and_then(|file| file.set_modified(SystemTime::now())).ok();
                }
            }
        }
        if !aside.paths.is_empty() {
            fs::remove_file(self.aside_record())
                .map_err(Error::io("remove", &self.aside_record()))?;
            fs::remove_dir_all(self.aside_folder()).ok();
        }
        Ok(())
    }

    /// Python reuses its bytecode for a file of the same size that was changed in the same second.
    fn wait_for_next_second(&self, aside: &Aside) {
        let scripts = aside.paths.iter().filter(|(path, _)| path.ends_with(".py"));
        let latest = scripts.filter_map(|(path, _)| project::modified(&self.root.join(path))).max();
        // File times lag the clock by a few milliseconds.
        let next = latest.map(|time| Duration::from_millis((time as u64 / 1_000 + 1) * 1_000 + 20));
        let wait = next.and_then(|next| (UNIX_EPOCH + next).duration_since(SystemTime::now()).ok());
        std::thread::sleep(wait.unwrap_or_default().min(Duration::from_millis(1_020)));
    }

    fn aside(&self) -> Result<Aside, Error> {
        Ok(state::read_unless_torn(&self.aside_record())?.unwrap_or_default())
    }

    fn aside_record(&self) -> PathBuf {
        self.git_dir
            .join(format!("derot/aside-{:08x}.json", derot_text::hash::of(&self.prefix) as u32))
    }

    /// In the working tree, because the git folder may be on another file system.
    fn aside_folder(&self) -> PathBuf {
        self.project().root.join(LOCAL).join("aside")
    }

    fn aside_slot(&self, index: usize) -> PathBuf {
        self.aside_folder().join(index.to_string())
    }
}

fn relocate(from: &Path, to: &Path) -> Result<(), Error> {
    let made = fs::create_dir_all(to.parent().unwrap_or(to));
    made.and_then(|()| fs::rename(from, to)).map_err(Error::io("move", from))
}
