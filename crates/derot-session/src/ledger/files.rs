//! The files that a session read and changed, and the changes that it took back.

use std::collections::{BTreeMap, BTreeSet};

use derot_text::bounded::Latest;
use derot_text::diff::{Diff, Weight};
use derot_text::paths::{self, Nature};
use serde::{Deserialize, Serialize};

use super::Mark;
use super::weakening::Weakening;
use crate::event::Place;

/// A read is fingerprinted only up to this size. The fingerprint is needed when a file is rewritten
/// whole, which happens only to small files.
const WEIGHED_READ: usize = 6 << 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub edited: BTreeMap<String, Edited>,
    /// The files edited since the last commit.
    pub uncommitted: BTreeSet<String>,
    /// Each with a fingerprint of its content when it was first read.
    pub read: Latest<(String, Option<Weight>), 40>,
    /// Counts the changes that may alter a check's result, git's own included.
    pub changes: u64,
    /// Counts every edit, to any file.
    pub edits: u64,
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
    /// Whether the session made it.
    created: bool,
    /// A fingerprint of its content if `is_whole`. Otherwise only the sum of the changes made to
    /// it.
    version: Weight,
    is_whole: bool,
    /// Whether its latest edit wrote all of it.
    rewritten: bool,
    /// Its fingerprint before the session's edits, or at the last commit.
    original: Option<Weight>,
    has_prints: bool,
}

impl Edited {
    /// Whether the session made the file.
    pub fn is_new(&self) -> bool {
        self.created
    }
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
    /// Looked for only while a check is failing.
    pub weakens: Option<Weakening>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Planning {
    Patch(Diff),
    /// With the weight of the new content.
    Whole(Weight),
    /// Lines that the log does not show are deleted, or replaced by no code.
    Trim,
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
    /// The number of an edit that this one makes again, after git threw it away.
    pub repeats: Option<u64>,
    /// False when the log does not show what the file held before, or holds after.
    pub is_exact: bool,
    pub weakens: Option<Weakening>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reverted {
    pub path: String,
    pub summary: String,
    pub made: Place,
    pub undone: Place,
    /// The version that was given up.
    version: u64,
    key: u64,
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
    /// Whether the session edited this file, and left it in this state.
    pub fn is_in(&self, path: &str, state: State) -> bool {
        self.edited.get(path).is_some_and(|file| file.state == state)
    }

    /// The files with uncommitted changes, apart from scratch files.
    pub fn in_flight(&self) -> impl Iterator<Item = &String> {
        let changed = self.uncommitted.iter().filter(|path| self.is_in(path, State::Changed));
        changed.filter(|path| paths::nature(path) != Nature::Scratch)
    }

    /// `content` is what the read showed, which may be the whole file.
    pub(super) fn note_read(&mut self, path: String, content: &str) {
        let known = self.read.take(|(known, _)| *known == path).and_then(|(_, weight)| weight);
        let weigh = content.len() <= WEIGHED_READ
            && !self.edited.contains_key(&path)
            && paths::nature(&path) == Nature::Source;
        let weight = known.or_else(|| weigh.then(|| Weight::of(&unnumbered(content))));
        self.read.push((path, weight));
    }

    /// `replaced` is the weight of the content that a whole write replaced, where the log has it.
    pub(super) fn edit(
        &mut self,
        planned: Planned,
        replaced: Option<Weight>,
        mark: Mark,
        branch: Option<String>,
    ) -> Edit {
        let Planned { path, change, weakens } = planned;
        self.edits += 1;
        let old = self.edited.remove(&path);
        let seen = self.read.iter().find(|(read, _)| *read == path).map(|(_, weight)| *weight);
        let original = old.as_ref().map_or(seen.flatten(), |old| old.original);
        let before =
            replaced.or(old.as_ref().map(|old| old.version)).or(original).unwrap_or_default();
        let is_whole =
            replaced.is_some() || old.as_ref().map_or(original.is_some(), |old| old.is_whole);
        let creates = matches!(change, Planning::Whole(_))
            && old.is_none()
            && seen.is_none()
            && replaced.is_none();
        let state = if change == Planning::Delete { State::Deleted } else { State::Changed };
        let unseen = |summary: &str| Diff {
            shift: Weight::unlike_any(self.recent.total()),
            adds: state == State::Changed,
            removes: true,
            summary: summary.to_owned(),
            ..Diff::default()
        };
        let has_prints = old.as_ref().is_some_and(|old| old.has_prints);
        let (is_exact, is_whole, mut diff) = match change {
            Planning::Patch(diff) => (true, is_whole, diff),
            Planning::Whole(weight) => {
                let shift = weight.minus(before);
                // A hunk that covers only part of a line makes the line-based fingerprint
                // unreliable.
                let changes = shift.tokens != 0
                    || (shift.key() != 0 && old.as_ref().is_none_or(|old| old.rewritten));
                let summary = if creates { "wrote it" } else { "rewrote it" };
                let removes = changes && !creates;
                (is_whole, true, Diff { shift, adds: changes, removes, ..unseen(summary) })
            }
            // If debug prints were added to the file, assume that the lines deleted by number are
            // those prints.
            Planning::Trim if has_prints => (true, is_whole, Diff::default()),
            Planning::Trim | Planning::Opaque => (false, false, unseen("")),
            Planning::Delete => (false, false, unseen("deleted it")),
        };
        if derot_text::secret_files::is_listed(&path) {
            diff.summary.clear();
        }
        let version = before.plus(diff.shift);
        let versions = (before.tokens, version.tokens);
        let has_prints = !diff.changes_code() || (has_prints && is_exact);
        let rewritten = diff.site == 0 && is_whole;
        let mut nature = paths::nature(&path);
        // Deleting a file that the session created or never read is tidying up, not a change to the
        // project.
        let created = old.as_ref().map_or(creates, |old| old.created);
        if state == State::Deleted && (created || (old.is_none() && seen.is_none())) {
            nature = if created { Nature::Scratch } else { Nature::Data };
        }
        let (mut earlier, old_branch) =
            old.map(|old| (old.earlier, old.branch)).unwrap_or_default();
        earlier.add_missing(old_branch.filter(|_| !self.uncommitted.contains(&path)));
        let file = Edited {
            place: mark.place.clone(),
            branch,
            earlier,
            state,
            created,
            version,
            is_whole,
            rewritten,
            original,
            has_prints,
        };
        self.edited.insert(path.clone(), file);
        self.uncommitted.insert(path.clone());

        let mut edit = Edit {
            path,
            nature,
            mark,
            number: self.recent.total() + 1,
            diff,
            versions,
            undoes: None,
            repeats: None,
            is_exact,
            weakens,
        };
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
        let is_restored =
            |path: &String| hit(path) && !(paths::is_absolute(path) && targets.is_empty());
        for path in self.uncommitted.extract_if(.., is_restored) {
            let Some(file) = self.edited.get_mut(&path) else { continue };
            if let Some(last) = self.recent.iter().rev().find(|edit| edit.path == path) {
                self.reverted.push(Reverted::of(last, place));
            }
            file.state = State::Restored;
            (file.version, file.is_whole) =
                (file.original.unwrap_or_default(), file.original.is_some());
        }
        self.unproven.retain(|path| !hit(path));
    }

    /// Uncommitted edits are moved to the branch on which they are committed.
    pub(super) fn commit(&mut self, other_worktree: Option<&str>, branch: &Option<String>) {
        let is_there = |path: &str| match other_worktree {
            Some(folder) => paths::below(folder, path).is_some(),
            None => !paths::is_elsewhere(path),
        };
        for path in self.uncommitted.extract_if(.., |path| is_there(path)) {
            let Some(file) = self.edited.get_mut(&path) else { continue };
            file.original = file.is_whole.then_some(file.version);
            file.branch.clone_from(branch);
        }
        self.unproven.clear();
    }

    fn find_undone(&mut self, edit: &mut Edit) {
        let ((before, after), key) = (edit.versions, edit.diff.shift.key());
        let same_file = || self.recent.iter().rev().filter(|old| old.path == edit.path).take(6);
        let here = |old: &&Edit| old.diff.may_share_site(&edit.diff);
        let undone = same_file().filter(here).find(|old| {
            let mirrored = key != 0 && old.diff.shift.key() == key.wrapping_neg();
            mirrored || (before != after && old.is_exact && old.versions.0 == after)
        });
        let restored = self.reverted.iter().any(|old| old.path == edit.path && old.key == key);
        self.reverted
            .retain(|old| old.path != edit.path || (old.version != after && old.key != key));
        let Some(undone) = undone else {
            let again = same_file().next().filter(|old| key != 0 && old.diff.shift.key() == key);
            edit.repeats = again.filter(|_| restored).map(|old| old.number);
            return;
        };
        // Lines taken out in one place and put back in another were moved.
        let (here, there) = (edit.diff.anchor, undone.diff.anchor);
        let one_sided = edit.diff.adds != edit.diff.removes;
        if one_sided && here & there == 0 && here != 0 && there != 0 {
            return;
        }
        edit.undoes = Some(undone.number);
        // Putting back deleted lines, or removing a lone import, is not worth reporting as a failed
        // approach.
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
            key: edit.diff.shift.key(),
        }
    }
}

/// A read's text without the line numbers that hosts put before each line.
fn unnumbered(content: &str) -> String {
    let bare = |line| {
        let rest = str::trim_start(line).trim_start_matches(|c: char| c.is_ascii_digit());
        let numbered = rest.len() < str::trim_start(line).len();
        rest.strip_prefix(['→', '\t', '|', ':']).filter(|_| numbered).unwrap_or(line)
    };
    let shown = content.split("<system-reminder>").next().unwrap_or(content);
    shown.lines().flat_map(|line| [bare(line), "\n"]).collect()
}
