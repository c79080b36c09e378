//! OpenCode. A session is messages made of parts, kept in a database, in an export or, before 1.2,
//! in one file each. Each storage hands the same rows to `messages`, which makes the events.

mod database;
mod export;
mod hook;
mod install;
mod launcher;
mod limits;
mod messages;
mod sqlite;
mod startup;
mod storage;
mod tools;
mod wire;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;

use crate::limits::Query;
use crate::{Agent, Cursor, Error, Extent, Integration, Log, Progress, files};
use wire::Session;

pub struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn integration(&self) -> Integration {
        Integration { startup: Some(startup::load), ..Integration::full(&Self) }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        databases(env).into_iter().chain(old_storage(env)).collect()
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        let in_project = |session: &Session| {
            project.is_none_or(|project| Path::new(&session.directory).starts_with(project))
        };
        let mut logs: Vec<Log> = databases(env)
            .iter()
            .flat_map(|path| database::logs(path, None, &in_project).unwrap_or_default())
            .collect();
        // Migrating copies a session and leaves the original behind.
        logs.sort_by_key(|log| std::cmp::Reverse(log.modified));
        let mut seen = HashSet::new();
        logs.retain(|log| seen.insert(log.id.clone()));
        if let Some(root) = old_storage(env) {
            logs.extend(storage::logs(&root, &|s| in_project(s) && !seen.contains(&s.id)));
        }
        logs
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        if head.starts_with(sqlite::MAGIC) {
            return Some(database::logs(path, None, &|_| true));
        }
        let log = export::recognise(path, head).or_else(|| storage::recognise(path, head))?;
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        if sqlite::is_database(&log.path) {
            return database::read(log, cursor, sink);
        }
        if cursor.is_some() {
            sink.reset();
        }
        let tally = match storage::read(&log.path, sink) {
            Some(tally) => tally,
            None => export::read(&log.path, sink)?,
        };
        Ok(Progress { cursor: None, tally, extent: Extent::Whole })
    }

    fn subagents(&self, log: &Log) -> Vec<Log> {
        let is_child =
            |session: &Session| session.parent.as_ref() == Some(&log.id) && session.id != log.id;
        if sqlite::is_database(&log.path) {
            return database::logs(&log.path, Some(&log.id), &is_child).unwrap_or_default();
        }
        storage::siblings(&log.path, &is_child)
    }

    fn limits(&self, env: &Env, query: &Query) -> Limits {
        limits::limits(env, query)
    }
}

/// A filter on sessions. It is applied before their stamps are computed, which is costly.
type Wanted<'a> = &'a dyn Fn(&Session) -> bool;

fn data_folder(env: &Env) -> Option<PathBuf> {
    Some(env.xdg("XDG_DATA_HOME", ".local/share")?.join("opencode"))
}

fn old_storage(env: &Env) -> Option<PathBuf> {
    Some(data_folder(env)?.join("storage"))
}

fn databases(env: &Env) -> Vec<PathBuf> {
    let data = data_folder(env);
    match env.path("OPENCODE_DB") {
        Some(path) if path.is_absolute() => return vec![path],
        Some(path) if path == Path::new(":memory:") => {}
        Some(path) => return data.iter().map(|data| data.join(&path)).collect(),
        None => {}
    }
    let Some(data) = data else { return Vec::new() };
    let of_a_channel = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("opencode-") && name.ends_with(".db")
    };
    let channels = files::entries(&data).into_iter().filter(of_a_channel);
    std::iter::once(data.join("opencode.db")).chain(channels).collect()
}
