//! Finds rollouts: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`, and `archived_sessions/`.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use derot_text::env::Env;
use derot_text::time::MINUTE;

use super::Codex;
use super::header::{Header, born};
use crate::{Error, Log, files};

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

pub fn home(env: &Env) -> Option<PathBuf> {
    env.path("CODEX_HOME").or_else(|| Some(env.home()?.join(".codex")))
}

pub fn folders(home: &Path) -> Vec<PathBuf> {
    FOLDERS.map(|name| home.join(name)).into()
}

/// Only the files that are `wanted` are opened.
pub fn discover(
    folders: &[PathBuf],
    project: Option<&Path>,
    wanted: impl Fn(&Path) -> bool,
) -> Vec<Log> {
    let paths = folders.iter().flat_map(|folder| rollouts(folder, 3));
    logs(paths.filter(|path| wanted(path)), |header| {
        let cwd = header.cwd.as_deref().map(Path::new);
        project.is_none_or(|project| cwd.is_some_and(|cwd| cwd.starts_with(project)))
    })
}

pub fn subagents(parent: &Log) -> Vec<Log> {
    // A thread's id holds the time at which it began, so most files need not be opened.
    let lifetime = born(&parent.id).map(|start| start..=parent.modified.saturating_add(MINUTE));
    let in_time = |path: &PathBuf| match (&lifetime, ids(path).and_then(|(id, _)| born(id))) {
        (Some(lifetime), Some(birth)) => lifetime.is_empty() || lifetime.contains(&birth),
        _ => true,
    };
    let candidates = neighbours(&parent.path).into_iter().filter(in_time);
    logs(candidates, |header| header.parent.as_ref() == Some(&parent.id))
}

/// The file of a rollout, in the same store as `near` or beside it.
pub fn find(rollout: &str, near: &Path) -> Option<PathBuf> {
    let paths = neighbours(near);
    let by_name = paths.iter().find(|path| ids(path).is_some_and(|(_, own)| own == rollout));
    let by_content = || {
        let renamed = paths.iter().filter(|path| ids(path).is_none());
        let is_it = |path: &&PathBuf| {
            Header::of_file(path).is_some_and(|header| header.id.as_deref() == Some(rollout))
        };
        // Of several copies, the longest has the most history.
        renamed.filter(is_it).max_by_key(|path| path.metadata().map_or(0, |m| m.len()))
    };
    by_name.or_else(by_content).cloned()
}

/// The latest file that is named for a thread.
pub fn of_thread(folders: &[PathBuf], thread: &str) -> Option<PathBuf> {
    let paths = folders.iter().flat_map(|folder| rollouts(folder, 3));
    let own = paths.filter(|path| ids(path).is_some_and(|(id, _)| id == thread));
    own.max_by_key(|path| stem(path).map(str::to_owned))
}

pub fn log(path: &Path, header: Header) -> Result<Log, Error> {
    let named = || ids(path).map(|(thread, _)| thread).or_else(|| stem(path)).map(str::to_owned);
    Log::of_file(&Codex, path, header.id.or_else(named).unwrap_or_default(), header.parent)
}

/// One log a session: the latest by name, as a revert starts a new file, and plain before compressed.
fn logs(paths: impl Iterator<Item = PathBuf>, wanted: impl Fn(&Header) -> bool) -> Vec<Log> {
    let rank = |log: &Log| {
        let plain = log.path.extension().is_some_and(|extension| extension == "jsonl");
        (stem(&log.path).map(str::to_owned), plain)
    };
    let mut by_id = BTreeMap::new();
    for path in paths {
        let header = Header::of_file(&path).filter(&wanted);
        let Some(log) = header.and_then(|header| log(&path, header).ok()) else { continue };
        if by_id.get(&log.id).is_none_or(|other| rank(other) < rank(&log)) {
            by_id.insert(log.id.clone(), log);
        }
    }
    by_id.into_values().collect()
}

fn neighbours(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let is_store = |dir: &&Path| FOLDERS.iter().any(|name| dir.ends_with(name));
    let mut paths = match path.ancestors().skip(1).take(4).find(is_store).and_then(Path::parent) {
        Some(home) => folders(home).iter().flat_map(|folder| rollouts(folder, 3)).collect(),
        None => path.parent().into_iter().flat_map(|dir| rollouts(dir, 0)).collect::<Vec<_>>(),
    };
    paths.retain(|other| *other != path);
    paths
}

fn rollouts(dir: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    files::walk(dir, depth).into_iter().filter(|path| stem(path).is_some())
}

fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

/// The ids of the thread and of the file, which differ after a revert.
fn ids(path: &Path) -> Option<(&str, &str)> {
    let ids = stem(path)?.strip_prefix("rollout-")?.get("2026-01-01T00-00-00-".len()..)?;
    Some(ids.split_once('_').unwrap_or((ids, ids)))
}
