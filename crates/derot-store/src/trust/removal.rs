//! Asks git how an item left a file: by the user's hand, with a change of branch, or by a pull.

use std::collections::BTreeSet;

use super::history::{self, History};
use super::record::Digest;
use crate::git::Git;
use crate::project::Project;

/// How many moves of HEAD are searched for the one that took an item away.
const MAX_MOVES: &str = "--max-count=200";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Edit,
    /// The user went to a commit that never had it.
    Switch,
    /// Someone else's change removed it. This is also assumed if git cannot answer.
    Others,
}

pub(super) struct Removals {
    history: Option<History>,
    /// HEAD's reflog, newest first: each entry, and the file's items after it.
    moves: Vec<(String, BTreeSet<Digest>)>,
    /// A merge, a rebase or a cherry-pick has stopped half way.
    is_merging: bool,
}

impl Removals {
    pub fn of(project: &Project, file: &str, read: &dyn Fn(&str) -> BTreeSet<Digest>) -> Self {
        let git = Git(&project.root);
        let log = git.reflog("HEAD", MAX_MOVES);
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        let entries: Vec<_> =
            entries.map(|(at, entry)| (format!("{at}:./{file}"), entry)).collect();
        let names = entries.iter().map(|(name, _)| name.as_str()).collect();
        let versions = history::versions(&git, names, read).unwrap_or_default();
        let with_items = |(name, entry): &(String, &str)| {
            Some(((*entry).to_owned(), versions.get(name.as_str())?.clone()))
        };
        let exists = |head: &str| git.ask(&["rev-parse", "-q", "--verify", head]).is_some();
        Self {
            history: History::of(project, file, read),
            moves: entries.iter().filter_map(with_items).collect(),
            is_merging: ["MERGE_HEAD", "CHERRY_PICK_HEAD"].into_iter().any(exists),
        }
    }

    /// For an item that the file had, and no longer has.
    pub fn cause(&self, item: &Digest) -> Cause {
        let Some(history) = &self.history else { return Cause::Others };
        let entry = match self.moves.iter().position(|(_, items)| items.contains(item)) {
            Some(0) if self.is_merging && history.was_removed_elsewhere(item) => {
                return Cause::Others;
            }
            // It was never committed, or its removal is not.
            None | Some(0) => return Cause::Edit,
            Some(last_with_it) => &self.moves[last_with_it - 1].0,
        };
        if history.was_removed_elsewhere(item) {
            Cause::Others
        } else if history.was_removed_here(item) || entry.starts_with("commit") {
            Cause::Edit
        } else if entry.starts_with("checkout")
            || entry.starts_with("reset") && !entry.contains('/')
        {
            Cause::Switch
        } else {
            // After a rewritten history or a merge, an item can be gone although no single commit
            // removed it.
            Cause::Others
        }
    }
}
