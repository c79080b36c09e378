//! The slice of a repository that a task needs, within a budget of tokens.
//!
//! One way through: list the files, survey them all, rank and parse the best, choose, and fit.
//! Nothing is written anywhere, and the same project and request give the same pack.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod choose;
mod diff;
mod files;
mod fit;
mod history;
mod map;
mod names;
mod note;
mod outline;

mod query;
mod rank;
mod render;
mod source;
mod survey;
pub mod tokens;

use std::ops::Range;
use std::path::Path;

pub use files::Skip;
use serde::Serialize;

const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// With no task, focus or diff, the pack is a map.
    pub task: String,
    /// Further words to rank by, which are not shown.
    pub hints: String,
    pub budget: usize,
    pub max_bytes: Option<usize>,
    pub format: Format,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Exact paths to leave out.
    pub omit: Vec<String>,
    /// Globs for where the work is to be done.
    pub scope: Vec<String>,
    pub focus: Vec<Focus>,
    /// A commit or a range.
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Markdown,
    Xml,
    /// Markdown in a JSON document, all of which is within the budget.
    Json,
}

/// A file that is known to matter, whatever its words.
#[derive(Debug, Clone)]
pub struct Focus {
    pub path: String,
    /// From 0 to 1, which is a file being changed.
    pub weight: f32,
    /// From 0.
    pub lines: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pack {
    pub text: String,
    /// Of `text`: the larger of the counts by `o200k_base` and `cl100k_base`.
    pub tokens: usize,
    /// The lines that are shown in full, in the order of `text`.
    pub slices: Vec<Slice>,
    pub skipped: Vec<Skipped>,
    /// The files that were read but are not valid UTF-8, with those in `slices` first.
    pub damaged: Vec<String>,
    /// Nothing was asked for, or nothing matched.
    pub is_map: bool,
    /// How many files the diff has.
    pub changes: usize,
}

/// From 1, and inclusive.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Slice {
    pub path: String,
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Skipped {
    pub path: String,
    pub why: Skip,
}

/// Lines after the first are hints.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "a budget of {budget} tokens holds nothing: the smallest pack here takes about {needed}"
    )]
    Budget { budget: usize, needed: usize },
    #[error("nothing to pack: {0}")]
    Empty(String),
    #[error("{0}")]
    Pattern(String),
    #[error("cannot tell what changed: this is no git repository, or git is missing")]
    NoGit,
    #[error("git knows no revision `{0}`\nif that is the task, put it before --diff")]
    Revision(String),
}

impl Request {
    pub fn new(task: &str, budget: usize) -> Self {
        Self { task: task.to_owned(), budget, ..Self::default() }
    }
}

pub fn pack(root: &Path, request: &Request) -> Result<Pack, Error> {
    let filter = files::Filter::new(request)?;
    let changes = request.diff.as_ref().map(|it| diff::changes(root, it, &filter)).transpose()?;
    let changes = changes.unwrap_or_default();
    let query = query::Query::new(&format!("{}\n{}", request.task, request.hints));
    let (commits, (listed, (files, skipped))) = rayon::join(
        || history::commits(root),
        || {
            let mut entries = files::list(root);
            let listed = entries.len();
            entries.retain(|entry| filter.allows(&entry.path));
            (listed, survey::survey(root, &entries, &query))
        },
    );
    if files.is_empty() && changes.is_empty() {
        let is_filtered = listed > 0 && !(request.include.is_empty() && request.exclude.is_empty());
        return Err(Error::Empty(match note::skipped(&skipped, 3) {
            Some(skipped) => format!("no file can be shown. {skipped}"),
            None if is_filtered => {
                "the globs leave no file\nthey go from the project's root, as in .gitignore"
                    .to_owned()
            }
            None => format!("{} has no files that are not ignored", root.display()),
        }));
    }

    let focus = focus(request, &files, &changes);
    let budget = request.budget;
    let ranking = rank::rank(&rank::Task {
        root,
        query: &query,
        files: &files,
        commits: &commits,
        focus: &focus,
        budget,
    });
    let is_map = changes.is_empty() && ranking.read.iter().all(|it| it.chunks.is_empty());
    let pack = match is_map {
        true => fit::fit(map::Map::new(root, request, &files, &skipped, &commits), request),
        false => fit::fit(
            choose::Choice::new(request, &ranking, &changes, &skipped, files.len()),
            request,
        ),
    }?;
    let mut damaged: Vec<_> =
        files.iter().filter(|file| file.is_damaged).map(|file| file.path().to_owned()).collect();
    damaged.sort_by_cached_key(|path| !pack.slices.iter().any(|slice| slice.path == *path));
    Ok(Pack { skipped, damaged, is_map, changes: changes.len(), ..pack })
}

/// Lightest first, so that a file's heaviest entry is its last.
fn focus(request: &Request, files: &[survey::File], changes: &[diff::Change]) -> Vec<Focus> {
    let scope: Vec<_> =
        request.scope.iter().map(|it| derot_session::guard::Glob::new(it)).collect();
    let in_scope = files.iter().filter(|file| scope.iter().any(|glob| glob.matches(file.path())));
    let in_scope =
        in_scope.map(|file| Focus { path: file.path().to_owned(), weight: 0.6, lines: Vec::new() });
    let changed = changes.iter().map(|it| Focus {
        path: it.path.clone(),
        weight: 1.0,
        lines: it.lines.clone(),
    });
    let mut focus: Vec<_> = in_scope.chain(changed).chain(request.focus.iter().cloned()).collect();
    focus.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    focus
}
