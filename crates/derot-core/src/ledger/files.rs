//! The files that a session read and changed, and the changes that it took back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Mark;
use super::diff::Diff;
use crate::bounded::Latest;
use crate::event::Place;
use crate::hash;
use crate::paths::{self, Nature};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub edited: BTreeMap<String, Edited>,
    pub read: Latest<String, 40>,
    /// Counts the changes that may alter a check's result, git's own included.
    pub changes: u64,
    /// Source files changed since the last passing check or commit.
    pub unproven: Latest<String, 50>,
    pub reverted: Latest<Reverted, 8>,
    /// The latest changes to code, oldest first.
    pub recent: Latest<Edit, 40>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edited {
    pub place: Place,
    /// The branch of its latest change.
    pub branch: Option<String>,
    /// Branches on which earlier changes to it were committed.
    pub earlier: Latest<String, 4>,
    pub state: State,
    pub since_commit: bool,
    /// Whether the session made it.
    created: bool,
    /// The weight of its content, or the sum of its shifts until the whole has been seen.
    version: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Changed,
    Deleted,
    /// Its changes were thrown away through git.
    Restored,
}

/// An edit that a call asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub path: String,
    pub change: Planning,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Planning {
    Patch(Diff),
    /// With the weight of the new content.
    Whole(u64),
    Delete,
    Opaque,
}

/// An edit that was made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub nature: Nature,
    pub mark: Mark,
    /// Its place among all changes to code, from 1.
    pub number: u64,
    pub diff: Diff,
    /// The file's version before and after.
    pub versions: (u64, u64),
    /// The number of the edit that this one takes back.
    pub undoes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reverted {
    pub path: String,
    pub summary: String,
    pub made: Place,
    pub undone: Place,
    /// The version that was given up.
    version: u64,
}

impl Edit {
    /// Whether it could change what a check finds.
    pub fn may_fix(&self) -> bool {
        self.diff.changes_code() && !matches!(self.nature, Nature::Docs | Nature::Scratch)
    }

    /// Whether it makes earlier check results out of date.
    pub fn invalidates(&self) -> bool {
        self.diff.changes_code() && matches!(self.nature, Nature::Source | Nature::Test)
    }
}

impl Files {
    pub(super) fn note_read(&mut self, path: String) {
        self.read.retain(|known| *known != path);
        self.read.push(path);
    }

    /// `replaced` is the weight of the content that a whole write replaced, where that is known.
    pub(super) fn edit(
        &mut self,
        planned: Planned,
        replaced: Option<u64>,
        mark: Mark,
        branch: Option<String>,
    ) -> Edit {
        let Planned { path, change } = planned;
        let known = self.edited.get(&path).map(|file| file.version);
        let before = known.or(replaced).unwrap_or(0);
        let unlike_any = hash::chain(before, self.recent.total().to_le_bytes());
        let rewrite = |shift: u64, removes: bool, summary: &str| Diff {
            shift,
            adds: shift != 0,
            removes: removes && shift != 0,
            anchor: 0,
            imports_only: false,
            summary: summary.to_owned(),
        };
        let state = if change == Planning::Delete { State::Deleted } else { State::Changed };
        let creates = matches!(change, Planning::Whole(_))
            && known.or(replaced).is_none()
            && !self.read.contains(&path);
        let diff = match change {
            Planning::Patch(diff) => diff,
            Planning::Whole(weight) => {
                let shift = weight.wrapping_sub(replaced.unwrap_or(before));
                rewrite(shift, !creates, if creates { "wrote it" } else { "rewrote it" })
            }
            Planning::Delete => Diff { adds: false, ..rewrite(unlike_any, true, "deleted it") },
            Planning::Opaque => rewrite(unlike_any, true, ""),
        };
        let versions = (before, before.wrapping_add(diff.shift));
        let mut nature = paths::nature(&path);
        // A file that the session made, or never looked at, is deleted to tidy up.
        let old = self.edited.remove(&path);
        let created = old.as_ref().map_or(creates, |old| old.created);
        if state == State::Deleted && (created || (old.is_none() && !self.read.contains(&path))) {
            nature = if created { Nature::Scratch } else { Nature::Data };
        }
        let place = mark.place.clone();
        let mut earlier = Latest::default();
        if let Some(old) = old {
            earlier = old.earlier;
            let committed = old.branch.filter(|name| !old.since_commit && !earlier.contains(name));
            committed.into_iter().for_each(|name| earlier.push(name));
        }
        let file = Edited {
            place,
            branch,
            earlier,
            state,
            since_commit: true,
            created,
            version: versions.1,
        };
        self.edited.insert(path.clone(), file);

        let number = self.recent.total() + 1;
        let mut edit = Edit { path, nature, mark, number, diff, versions, undoes: None };
        if edit.may_fix() {
            self.find_undone(&mut edit);
            self.recent.push(edit.clone());
        }
        if edit.invalidates() {
            self.changes += 1;
            self.unproven.retain(|known| *known != edit.path);
            self.unproven.push(edit.path.clone());
        }
        edit
    }

    /// Git threw away the changes below these folders or files; none means all.
    pub(super) fn restore(&mut self, targets: &[String], place: &Place) {
        let hit = |path: &str| {
            targets.is_empty() || targets.iter().any(|target| paths::below(target, path).is_some())
        };
        for (path, file) in &mut self.edited {
            let outside = paths::is_absolute(path) && targets.is_empty();
            if !file.since_commit || outside || !hit(path) {
                continue;
            }
            if let Some(last) = self.recent.iter().rev().find(|edit| edit.path == *path) {
                self.reverted.push(Reverted::of(last, place));
            }
            (file.state, file.since_commit, file.version) = (State::Restored, false, 0);
        }
        self.unproven.retain(|path| !hit(path));
    }

    /// Work in progress goes with the branch that it is committed on.
    pub(super) fn commit(&mut self, other_worktree: Option<&str>, branch: &Option<String>) {
        let is_there = |path: &str| match other_worktree {
            Some(folder) => paths::below(folder, path).is_some(),
            None => !paths::is_elsewhere(path),
        };
        for (_, file) in
            self.edited.iter_mut().filter(|(path, file)| file.since_commit && is_there(path))
        {
            file.since_commit = false;
            file.branch.clone_from(branch);
        }
        self.unproven.clear();
    }

    fn find_undone(&mut self, edit: &mut Edit) {
        let (before, after) = edit.versions;
        self.reverted.retain(|old| old.path != edit.path || old.version != after);
        let same_file = self.recent.iter().rev().filter(|old| old.path == edit.path);
        let Some(undone) = same_file.take(6).find(|old| {
            let mirrored = old.diff.shift.wrapping_add(edit.diff.shift) == 0;
            before != after && (old.versions.0 == after || mirrored)
        }) else {
            return;
        };
        // Lines taken out in one place and put back in another were moved.
        let (here, there) = (edit.diff.anchor, undone.diff.anchor);
        let one_sided = edit.diff.adds != edit.diff.removes;
        if one_sided && here & there == 0 && here | there != 0 {
            return;
        }
        edit.undoes = Some(undone.number);
        // Lines taken out and put back, or a lone import, were no approach to anything.
        if undone.undoes.is_none() && undone.diff.adds && !undone.diff.imports_only {
            self.reverted.push(Reverted::of(undone, &edit.mark.place));
        }
    }
}

impl Reverted {
    fn of(edit: &Edit, undone: &Place) -> Self {
        Self {
            path: edit.path.clone(),
            summary: edit.diff.summary.clone(),
            made: edit.mark.place.clone(),
            undone: undone.clone(),
            version: edit.versions.1,
        }
    }
}
