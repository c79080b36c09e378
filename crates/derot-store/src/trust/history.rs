//! Asks git where the items of a file came from: this checkout, or elsewhere.
//!
//! Anyone can put the user's name on a commit, so authors prove nothing. The reflog does: it is
//! local, and lists each commit that was made here.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufRead, Read};
use std::path::PathBuf;

use derot_text::text;

use super::record::Digest;
use crate::checkout::REFLOG;
use crate::git::Git;
use crate::project::Project;

/// These bound the work in a large repository. An item that is committed, and whose commit lies
/// beyond them, counts as someone else's.
const MAX_COMMITS: &str = "--max-count=5000";
const MAX_CHANGES: usize = 200;

#[derive(Default)]
pub(super) struct History {
    committed: BTreeSet<Digest>,
    added_here: BTreeSet<Digest>,
    added_elsewhere: BTreeSet<Digest>,
    removed_here: BTreeSet<Digest>,
    removed_elsewhere: BTreeSet<Digest>,
}

/// A commit that changed the file, with the file's blobs before it (several, in a merge) and after.
struct Change<'a> {
    commit: &'a str,
    before: Vec<&'a str>,
    after: &'a str,
}

impl History {
    /// `read` finds the items in a version of the file. `None` if git cannot answer.
    pub fn of(
        project: &Project,
        file: &str,
        read: &dyn Fn(&str) -> BTreeSet<Digest>,
    ) -> Option<Self> {
        let (folder, name) = locate(project, file)?;

        if !folder.ancestors().any(crate::project::has_git) {
            return Some(Self::default());
        }
        let git = Git(&folder);
        let ask = |args: &[&str], input: &str| {
            git.ask_with(args, input.as_bytes()).map(|out| text::decode(&out).into_owned())
        };

        let reflog = ["HEAD", "--branches"].map(|of| git.reflog(of, MAX_COMMITS)).concat();
        let reflog: Vec<(&str, &str)> = reflog.lines().filter_map(|l| l.split_once(' ')).collect();
        let made_by = |fits: fn(&str) -> bool| -> HashSet<&str> {
            reflog.iter().filter(|(_, entry)| fits(entry)).map(|(commit, _)| *commit).collect()
        };
        let (written, copied) = (made_by(is_commit), made_by(is_copy));

        // The reflog also keeps the originals of rebased commits, and branches since deleted.
        let tips = reflog.iter().map(|(commit, _)| *commit);
        let tips = tips.chain(["HEAD", "FETCH_HEAD", "MERGE_HEAD"]).map(|tip| format!("{tip}\n"));
        let walk = ["rev-list", "--ignore-missing", MAX_COMMITS, "--branches", "--remotes"];
        let commits = ask(&[&walk[..], &["--stdin"]].concat(), &tips.collect::<String>())?;
        let only_file = format!(":(literal){name}");
        let diff = ["diff-tree", "--stdin", "--root", "-r", "-c", "--raw", "--no-abbrev", "--"];
        let diffs = ask(&[&diff[..], &[&only_file]].concat(), &commits)?;
        let changes = changes(&diffs);

        let head = format!("HEAD:./{name}");
        let blobs = changes.iter().flat_map(|it| it.before.iter().copied().chain([it.after]));
        let versions = versions(&git, blobs.chain([head.as_str()]).collect(), read)?;
        let mut history = Self { committed: versions.get(&*head)?.clone(), ..Self::default() };
        // A checkout can change the text, as the `ident` attribute does. That is no edit by hand.
        let checked_out = ask(&["cat-file", "--filters", &head], "");
        history.committed.extend(read(&checked_out.unwrap_or_default()));
        for change in &changes {
            let before = change.before.iter().filter_map(|blob| versions.get(blob));
            let before: BTreeSet<Digest> = before.flatten().cloned().collect();
            let after = versions.get(change.after)?;
            if written.contains(change.commit) {
                history.added_here.extend(after - &before);
                history.removed_here.extend(&before - after);
            } else if !copied.contains(change.commit) {
                history.added_elsewhere.extend(after - &before);
                history.removed_elsewhere.extend(&before - after);
            }
        }
        Some(history)
    }

    /// Whether an item that the file has now was written in this checkout. If any commit from
    /// elsewhere adds it, the answer is no: a squash or a cherry-pick puts someone else's words
    /// into a local commit.
    pub fn was_written_here(&self, item: &Digest) -> bool {
        !self.added_elsewhere.contains(item)
            && (self.added_here.contains(item) || !self.committed.contains(item))
    }

    pub fn was_removed_here(&self, item: &Digest) -> bool {
        self.removed_here.contains(item)
    }

    pub fn was_removed_elsewhere(&self, item: &Digest) -> bool {
        self.removed_elsewhere.contains(item)
    }
}

/// The folder to run git in, and the file's path from there. Links are followed, and a file in a
/// submodule is asked about in that submodule.
fn locate(project: &Project, file: &str) -> Option<(PathBuf, String)> {
    let path = project.root.join(file);
    let path = path.canonicalize().unwrap_or(path);
    let folder = path.ancestors().skip(1).find(|folder| folder.is_dir())?;
    Some((folder.to_owned(), path.strip_prefix(folder).ok()?.to_str()?.replace('\\', "/")))
}

/// Whether a reflog entry is of `git commit`, as in "commit (amend): Fix the cart", or of a run's.
fn is_commit(entry: &str) -> bool {
    // A run's other steps only move to a commit that is there already.
    let moves = ["updating HEAD", "Fast-forward"];
    let of_run = entry.strip_prefix(REFLOG).and_then(|rest| rest.strip_prefix(": "));
    let (action, subject) = entry.split_once(": ").unwrap_or((entry, ""));
    // A rebase is continued after the user has settled a conflict, perhaps in new words.
    let is_typed = action.starts_with("commit") || action.ends_with("(continue)");
    is_typed && !subject.starts_with("Squashed commit")
        || of_run.is_some_and(|subject| !moves.contains(&subject))
}

/// Whether it is of a commit that repeats another, which then says where the change came from.
fn is_copy(entry: &str) -> bool {
    let (action, subject) = entry.split_once(": ").unwrap_or((entry, ""));
    let steps = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(merge)"];
    let copies = matches!(action, "cherry-pick" | "revert")
        || steps.iter().any(|step| action.ends_with(step))
        || subject.starts_with("Merge made by");
    copies && subject != "fast-forward"
}

/// Reads `diff-tree --raw`: a commit's hash, then a colon for each parent, the modes and the blobs.
fn changes(diffs: &str) -> Vec<Change<'_>> {
    let mut commit = "";
    let all = diffs.lines().filter_map(|line| {
        let parents = line.len() - line.trim_start_matches(':').len();
        if parents == 0 {
            commit = line;
            return None;
        }
        let mut blobs: Vec<&str> = line.split(' ').skip(parents + 1).take(parents + 1).collect();
        Some(Change { commit, after: blobs.pop()?, before: blobs })
    });
    all.take(MAX_CHANGES).collect()
}

/// The items in each of these blobs; none in one that does not exist.
pub(super) fn versions<'a>(
    git: &Git<'_>,
    names: BTreeSet<&'a str>,
    read: &dyn Fn(&str) -> BTreeSet<Digest>,
) -> Option<HashMap<&'a str, BTreeSet<Digest>>> {
    let input: String = names.iter().flat_map(|name| [name, "\n"]).collect();
    let output = git
        .ask_with(&["cat-file", "--follow-symlinks", "--batch=%(objectsize)"], input.as_bytes())?;
    let mut rest = output.as_slice();
    let version = |name| {
        let (mut header, mut bytes) = (String::new(), Vec::new());
        rest.read_line(&mut header).ok()?;
        if let Ok(size) = header.trim().parse::<u64>() {
            rest.by_ref().take(size).read_to_end(&mut bytes).ok()?;
            rest = rest.get(1..)?;
        } else if !header.trim_end().ends_with("missing") {
            // A link that git cannot follow is named on one more line.
            rest.read_line(&mut header).ok()?;
        }
        Some((name, read(&text::decode(&bytes))))
    };
    names.into_iter().map(version).collect()
}
