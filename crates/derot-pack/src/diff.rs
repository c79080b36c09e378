//! What has changed, as hunks.
//!
//! Git only names the files. Both versions of each are masked whole and compared here, since a
//! secret that spans lines is not recognised in a patch.

use std::ops::Range;
use std::path::Path;

use derot_store::checkout;
use derot_store::disk;
use derot_store::git::Git;
use derot_text::paths::{self, Nature};
use derot_text::words::among;
use derot_text::{secret_files, secrets, text};
use rayon::prelude::*;
use similar::TextDiff;

use crate::files::{self, Entry, Filter, Skip};
use crate::{Error, note, source, survey};

/// Further files are only named. Source comes first.
const MOST_FILES: usize = 300;
/// Comparing two texts that differ throughout takes quadratic time.
const MOST_LINES: usize = 30_000;

#[derive(Default)]
pub struct Change {
    pub path: String,
    /// `new`, `deleted`, `renamed from a.rs`, or why there are no hunks.
    pub remark: Option<String>,
    pub hunks: Vec<String>,
    /// Its one hunk is the whole file.
    pub is_new: bool,
    /// In the new version, from 0.
    pub lines: Vec<Range<usize>>,
}

struct Pair {
    old: Option<(Entry, String)>,
    new: Entry,
    /// `None` for the working tree's version.
    new_blob: Option<String>,
    is_deleted: bool,
    is_special: bool,
}

/// From a commit to the working tree with its untracked files, or across a range.
pub fn changes(root: &Path, revision: &str, filter: &Filter<'_>) -> Result<Vec<Change>, Error> {
    let git = Git(root);
    let untracked =
        git.ask(&["ls-files", "-z", "--others", "--exclude-standard"]).ok_or(Error::NoGit)?;
    let raw = |revision: &str| {
        let args =
            ["-c", "diff.autoRefreshIndex=false", "diff", "--raw", "-z", "--no-abbrev", "-M"];
        git.ask(&[&args[..], &["--relative", "--end-of-options", revision, "--"]].concat())
    };
    let before_first_commit = || {
        let empty = git.ask(&["hash-object", "-t", "tree", "--stdin"])?;
        raw(text::decode(&empty).trim())
    };
    let listed = raw(revision).or_else(|| (revision == "HEAD").then(before_first_commit)?);
    let mut pairs = pairs(&listed.ok_or_else(|| Error::Revision(text::excerpt(revision, 80)))?);
    let added = |path| Pair {
        old: None,
        new: Entry::from_git(path),
        new_blob: None,
        is_deleted: false,
        is_special: false,
    };
    if !revision.contains("..") {
        pairs.extend(checkout::split(&untracked).map(added));
    }
    pairs.retain(|pair| filter.allows(&pair.new.path));
    pairs.sort_by_cached_key(|pair| {
        (paths::nature(&pair.new.path) != Nature::Source, pair.new.clone())
    });
    let rest = pairs.split_off(pairs.len().min(MOST_FILES));
    let compared = pairs.par_iter().filter_map(|pair| pair.compare(root));
    Ok(compared.chain(rest.par_iter().map(|pair| pair.remarked("not compared"))).collect())
}

fn pairs(listed: &[u8]) -> Vec<Pair> {
    let mut records = checkout::split(listed);
    let pair = || {
        let head = text::decode(records.next()?);
        let [old_mode, new_mode, old, new, status] =
            head.split([':', ' ']).skip(1).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let blob = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        let from = Entry::from_git(records.next()?);
        let to = if status.starts_with(['R', 'C']) {
            Entry::from_git(records.next()?)
        } else {
            from.clone()
        };
        Some(Pair {
            old: blob(old).map(|blob| (from, blob)),
            new: to,
            new_blob: blob(new),
            is_deleted: status == "D",
            is_special: [old_mode, new_mode].iter().any(|mode| among(mode, "120000 160000")),
        })
    };
    std::iter::from_fn(pair).collect()
}

impl Pair {
    /// `None` if only its time or mode has changed.
    fn compare(&self, root: &Path) -> Option<Change> {
        let decoded = self.versions(root).and_then(|[old, new]| {
            // Two versions with different bytes may decode to the same text.
            Ok((files::decode(&old)?, files::decode(&new)?, old == new))
        });
        let (old, new, is_same) = match decoded {
            Ok(decoded) => decoded,
            Err(why) => return Some(self.remarked(why.words())),
        };
        let remark = match &self.old {
            None => Some("new".to_owned()),
            Some(_) if self.is_deleted => Some("deleted".to_owned()),
            Some((from, _)) if *from != self.new => Some(format!("renamed from {}", from.path)),
            Some(_) if is_same => return None,
            Some(_) => None,
        };
        let damage = (old.is_damaged || new.is_damaged).then(|| note::DAMAGED.to_owned());
        let remark = remark.into_iter().chain(damage).reduce(|all, more| all + "; " + &more);
        if survey::is_generated(&self.new.path, &new.text) {
            return Some(self.remarked("generated or vendored"));
        }
        let [old, new] =
            [old, new].map(|it| secrets::mask_by_line(&source::plain(&it.text)).into_owned());
        if old.lines().count().min(new.lines().count()) > MOST_LINES {
            return Some(self.remarked(Skip::TooLarge.words()));
        }
        let diff = TextDiff::from_lines(&old, &new);
        let edits = diff.ops().iter().filter(|op| op.tag() != similar::DiffTag::Equal);
        let hunks: Vec<_> = diff.unified_diff().iter_hunks().map(|hunk| hunk.to_string()).collect();
        Some(Change {
            path: self.new.path.clone(),
            remark: remark.or_else(|| {
                hunks.is_empty().then(|| "only in secrets, line ends or encoding".to_owned())
            }),
            lines: edits
                .map(|op| op.new_range())
                .map(|it| it.start..it.end.max(it.start + 1))
                .collect(),
            hunks,
            is_new: self.old.is_none(),
        })
    }

    fn versions(&self, root: &Path) -> Result<[Vec<u8>; 2], Skip> {
        if self.is_special || files::is_linked(root, &self.new.real) {
            return Err(Skip::Link);
        } else if !self.is_deleted && disk::holds_secrets(root, &self.new.path) {
            return Err(Skip::Secrets);
        }
        let blob = |entry: &Entry, id: &str| {
            let bytes = Git(root).ask(&["cat-file", "blob", id]).ok_or(Skip::Unreadable)?;
            match secret_files::version_holds_secrets(&entry.path, &text::decode(&bytes)) {
                true => Err(Skip::Secrets),
                false => Ok(bytes),
            }
        };
        let new = match &self.new_blob {
            _ if self.is_deleted => Vec::new(),
            Some(id) => blob(&self.new, id)?,
            None => self.new.bytes(root).ok_or(Skip::Unreadable)??,
        };
        let old = self.old.as_ref().map(|(entry, id)| blob(entry, id)).transpose()?;
        Ok([old.unwrap_or_default(), new])
    }

    fn remarked(&self, remark: &str) -> Change {
        Change { path: self.new.path.clone(), remark: Some(remark.to_owned()), ..Change::default() }
    }
}
