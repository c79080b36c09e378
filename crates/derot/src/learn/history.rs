//! The digests of a project's logs, and the table of known errors that is made from them. Both are
//! cached.
//!
//! The digests of the newest logs are one cache entry and the rest another. A session's start loads
//! only the first and reads a bounded amount of what has changed, so its cost does not grow with the
//! history.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use derot_agents::Log;
use derot_app::app::App;
use derot_app::session::{scan, select};
use derot_app::terminal;
use derot_learn::{KnownErrors, Observer, PastSession};
use derot_store::cache::Cache;
use derot_store::project::Project;
use derot_store::state::State;
use derot_text::paths;
use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

const RECENT_LOGS: usize = 100;
/// How much a start reads in all, and of the end of one log. The next start goes on with the rest.
const START_BYTES: u64 = 12 << 20;
const LOG_BYTES: u64 = 8 << 20;
/// How far back a first start looks.
const FIRST_LOOK: Millis = 30 * 24 * 60 * MINUTE;

#[derive(Default, Serialize, Deserialize)]
struct Index {
    /// No log that was last written before this is left to be read.
    read_until: Option<Millis>,
    entries: HashMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: u64,
    /// False if only the end of the log was read.
    is_whole: bool,
    session: PastSession,
}

/// Reads all of these logs that are not cached. One that cannot be read is left out, with a warning.
pub fn read(
    app: &App,
    project: Option<&Project>,
    logs: &[Log],
    cache: Option<&Cache>,
) -> Vec<PastSession> {
    let store = cache.zip(project).map(|(cache, project)| Store { cache, project });
    let load = |part| store.as_ref().and_then(|it| it.get::<Index>(part)).unwrap_or_default();
    let (Index { read_until, mut entries }, older) = (load("recent"), load("older"));
    for (key, entry) in older.entries {
        entries.entry(key).or_insert(entry);
    }
    let is_current = |log: &&Log| {
        entries.get(&scan::key(log)).is_some_and(|it| it.stamp == log.stamp && it.is_whole)
    };
    let mut changed = Vec::from_iter(logs.iter().filter(|log| !is_current(log)));
    changed.sort_by_key(|log| Reverse(log.bytes));
    for (log, entry) in scan::in_parallel(&changed, |log| Entry::read(log, project, None)) {
        match entry {
            Ok(entry) => drop(entries.insert(scan::key(log), entry)),
            Err(error) => {
                entries.remove(&scan::key(log));
                terminal::warn(&format!("a session is left out: {error}"));
            }
        }
    }
    let before = entries.len();
    entries.retain(|_, it| is_kept(app, &it.session.agent, &it.session.id, &it.session.path));
    if let Some(store) = store.filter(|_| !changed.is_empty() || entries.len() < before) {
        let mut older = Index { read_until: None, entries: split_off_older(&mut entries) };
        let mut recent = Index { read_until, entries };
        store.put("recent", &recent);
        store.put("older", &older);
        recent.entries.extend(older.entries.drain());
        entries = recent.entries;
        let all = Vec::from_iter(entries.values().map(|it| it.session.clone()));
        store.put("errors", &KnownErrors::of(&all));
    }
    logs.iter().filter_map(|log| entries.remove(&scan::key(log))).map(|it| it.session).collect()
}

/// For a session's start: reads some of what has changed, and brings the known errors up to date.
/// Returns the newest sessions, without `own`.
pub fn catch_up(app: &App, own: &str) -> Vec<PastSession> {
    let Some(cache) = Cache::open(&app.env) else { return Vec::new() };
    let store = Store { cache: &cache, project: &app.here.project };
    let mut index: Index = store.get("recent").unwrap_or_default();
    let since = index.read_until.unwrap_or(app.now - FIRST_LOOK);
    let mut logs = select::discover_since(app, &store.project.root, since);
    logs.retain(|log| log.id != own);
    logs.sort_by_key(|log| Reverse(log.modified));
    logs.truncate(RECENT_LOGS);
    logs.retain(|log| index.entries.get(&scan::key(log)).is_none_or(|it| it.stamp != log.stamp));
    // A log that is still growing must not keep the unread ones waiting.
    logs.sort_by_key(|log| index.entries.contains_key(&scan::key(log)));
    let (mut budget, mut is_behind) = (START_BYTES, false);
    for log in &logs {
        let Some(left) = budget.checked_sub(log.bytes.min(LOG_BYTES)) else {
            is_behind = true;
            continue;
        };
        budget = left;
        let entry =
            Entry::read(log, Some(store.project), (log.bytes > LOG_BYTES).then_some(LOG_BYTES));
        index.entries.extend(entry.ok().map(|entry| (scan::key(log), entry)));
    }
    let before = index.entries.len();
    index.entries.retain(|_, it| is_kept(app, &it.session.agent, &it.session.id, &it.session.path));
    let has_changed = !logs.is_empty() || index.entries.len() < before;
    split_off_older(&mut index.entries);
    if has_changed {
        // A minute's margin, since file systems round times and clocks differ.
        index.read_until = Some(if is_behind { since } else { app.now - MINUTE });
        store.put("recent", &index);
    }
    let sessions = Vec::from_iter(index.entries.into_values().map(|it| it.session));
    if has_changed {
        let mut errors = KnownErrors::of(&sessions);
        let older = store.get("errors").unwrap_or_default();
        errors.fill_from(older, |fix| is_kept(app, &fix.agent, &fix.session, &fix.path));
        store.put("errors", &errors);
    }
    sessions
}

pub fn known_errors(app: &App) -> Option<KnownErrors> {
    Store { cache: &Cache::open(&app.env)?, project: &app.here.project }.get("errors")
}

/// Nothing is learnt from a log that is gone, or that the user has had derot forget.
pub fn is_kept(app: &App, agent: &str, session: &str, path: &str) -> bool {
    Path::new(path).exists()
        && !State::open(&app.env).is_some_and(|it| it.has_forgotten(agent, session))
}

fn split_off_older(entries: &mut HashMap<String, Entry>) -> HashMap<String, Entry> {
    let mut times =
        Vec::from_iter(entries.iter().map(|(key, it)| (Reverse(it.session.modified), key.clone())));
    times.sort();
    times.iter().skip(RECENT_LOGS).filter_map(|(_, key)| entries.remove_entry(key)).collect()
}

impl Entry {
    fn read(
        log: &Log,
        project: Option<&Project>,
        limit: Option<u64>,
    ) -> Result<Self, derot_agents::Error> {
        let root = project.map(|it| paths::resolve("", &it.root.to_string_lossy()));
        let mut observer = Observer::new(root, log.parent.is_some(), limit);
        log.agent.read(log, None, &mut observer)?;
        let path = std::path::absolute(&log.path).unwrap_or_else(|_| log.path.clone());
        let session = PastSession {
            agent: log.agent.name().to_owned(),
            id: log.parent.as_ref().unwrap_or(&log.id).clone(),
            path: path.to_string_lossy().into_owned(),
            is_subagent: log.parent.is_some(),
            modified: log.modified,
            digest: observer.finish(),
        };
        Ok(Self { stamp: log.stamp, is_whole: limit.is_none(), session })
    }
}

struct Store<'a> {
    cache: &'a Cache,
    project: &'a Project,
}

impl Store<'_> {
    fn get<T: serde::de::DeserializeOwned>(&self, part: &str) -> Option<T> {
        self.cache.get(&self.key(part))
    }

    fn put(&self, part: &str, value: &impl Serialize) {
        self.cache.put(&self.key(part), value);
    }

    fn key(&self, part: &str) -> String {
        format!("learn {part} {}", self.project.root.display())
    }
}
