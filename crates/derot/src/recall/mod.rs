//! Finds again what a project's sessions, notes and saved output hold.

mod download;
mod hit;
pub mod meaning;
mod refresh;
mod search;
pub mod show;

use std::io::{BufRead, Cursor};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use derot_app::app::App;
use derot_app::terminal;
use derot_store::git::Git;
use derot_store::index::Index;
use derot_store::notes::Notes;
use derot_store::outputs::{self, Outputs};

pub use hit::Hit;
pub use search::search;

pub const BUDGET: u64 = 800;

/// Opens the index and brings it up to date. If the cache cannot be written, as in a sandbox, the
/// index is built in memory.
pub fn open(app: &App) -> Result<Index> {
    let notes = app.here.notes()?;
    let checkouts = checkouts(app);
    let kept = Index::path(&app.env, &checkouts[0])
        .context("HOME is not set")
        .and_then(|path| Ok(Index::open(&path)?));
    let mut index = kept.or_else(|error| {
        terminal::warn(&format!("{error}; everything is read anew each time"));
        Index::in_memory()
    })?;
    refresh::refresh(app, notes, &checkouts, &mut index)?;
    Ok(index)
}

/// The project's folder in each worktree, the main one first. They share one history.
fn checkouts(app: &App) -> Vec<PathBuf> {
    let root = &app.here.project.root;
    let has_others = root.join(".git").is_file() || root.join(".git/worktrees").is_dir();
    let mut all = if has_others { Git(root).checkouts() } else { Vec::new() };
    all.extend((!all.contains(root)).then(|| root.clone()));
    all
}

/// Saved output or a hit, by its id.
pub fn content(app: &App, id: &str) -> Result<Box<dyn BufRead>> {
    let notes = Notes { project: &app.here.project, config: app.here.config_or_default() };
    let missing = match Outputs::new(notes, &app.env).find(id) {
        Ok(path) => {
            let file =
                outputs::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(Box::new(file));
        }
        Err(missing) => missing,
    };
    // A mistyped id of saved output is no reason to build an index.
    let path = Index::path(&app.env, &checkouts(app)[0]);
    let is_unbuilt = path.is_some_and(|path| !path.exists()) && !app.is_run_by_agent();
    if is_unbuilt || id.len() < 4 || !id.bytes().all(|b| b.is_ascii_hexdigit()) {
        return Err(missing.into());
    }
    match &open(app)?.named(id)?[..] {
        [] => Err(missing.into()),
        [found] => {
            let lead = if found.kind == "command" { "$ " } else { "" };
            let title = if found.title.is_empty() {
                String::new()
            } else {
                format!("{lead}{}\n", found.title)
            };
            Ok(Box::new(Cursor::new(format!("{title}{}\n", found.text))))
        }
        _ => bail!("`{id}` starts several ids; give more of it"),
    }
}
