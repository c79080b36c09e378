//! Judges many sessions at once, on every core, reading only those that have changed.

use std::collections::HashMap;

use std::path::Path;
use std::sync::atomic::Ordering;

use derot_agents::Log;
use derot_session::signals::Previews;
use derot_store::cache::Cache;
use derot_text::hash;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Session;
use super::limits::Logged;
use super::report::Report;
use crate::app::App;
use crate::terminal::{self, progress};

const INDEX: &str = "sessions";
/// The same stack size as the main thread's, so that a log which parses there also parses in a
/// worker.
const STACK: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: u64,
    /// A hash of the settings that the report was made with.
    settings: u64,
    logged: Logged,
    previews: Previews,
    report: Report,
}

/// Each log with its report. One that cannot be read is left out, with a warning.
pub fn scan(app: &App, logs: Vec<Log>, cache: Option<&Cache>, preview: bool) -> Vec<(Log, Report)> {
    let previews = if preview { Previews::All } else { Previews::Counted };
    let mut index: HashMap<String, Entry> = cache.and_then(|c| c.get(INDEX)).unwrap_or_default();
    let is_current = |log: &&Log| {
        let entry = index.get(&key(log)).filter(|entry| entry.previews >= previews);
        entry.is_some_and(|e| {
            e.stamp == log.stamp && e.settings == settings(app, log, &e.logged, &e.report)
        })
    };
    let mut changed: Vec<&Log> = logs.iter().filter(|log| !is_current(log)).collect();
    // The largest first, so that no core is left to finish one alone.
    changed.sort_by_key(|log| std::cmp::Reverse(log.bytes));

    for (log, entry) in in_parallel(&changed, |log| entry(app, log, cache, previews)) {
        match entry {
            Ok(entry) => drop(index.insert(key(log), entry)),
            Err(error) => {
                index.remove(&key(log));
                terminal::warn(&error.to_string());
            }
        }
    }
    if let Some(cache) = cache.filter(|_| !changed.is_empty()) {
        index.retain(|key, _| {
            key.splitn(3, '\n').nth(2).is_some_and(|path| Path::new(path).exists())
        });
        cache.put(INDEX, &index);
    }
    let report = |log: Log| {
        let path = log.path.to_string_lossy().into_owned();
        index
            .remove(&key(&log))
            .map(|entry| (log, Report { path, ..entry.report }.with_preview(preview)))
    };
    logs.into_iter().filter_map(report).collect()
}

/// Names a session in the cache, from whichever folder it was asked for.
pub fn key(log: &Log) -> String {
    let path = std::path::absolute(&log.path).unwrap_or_else(|_| log.path.clone());
    format!("{}\n{}\n{}", log.agent.name(), log.id, path.display())
}

fn entry(
    app: &App,
    log: &Log,
    cache: Option<&Cache>,
    previews: Previews,
) -> Result<Entry, derot_agents::Error> {
    let session = Session::skim(previews, app, log.clone(), cache)?;
    let report = Report::of(app, &session, "").without_evidence();
    let logged = Logged::of(Some(&session.log), &session.analysis.ledger.about);
    let settings = settings(app, log, &logged, &report);
    Ok(Entry { stamp: log.stamp, settings, logged, previews, report })
}

fn settings(app: &App, log: &Log, logged: &Logged, report: &Report) -> u64 {
    let site = app.site_for(report.project.as_deref().unwrap_or_default());
    let config = site.config_or_default();
    let settings = config.settings(report.model.as_deref(), app.profile);
    let limits = logged.limits(app, log.agent, &settings);
    hash::of(format!("{:?}", (settings, config.setup(), limits)))
}

/// Does `work` for each log, and shows how many are done.
pub fn in_parallel<'a, T: Send>(
    logs: &[&'a Log],
    work: impl Fn(&Log) -> T + Sync,
) -> Vec<(&'a Log, T)> {
    let pool = (logs.len() > 1).then(|| rayon::ThreadPoolBuilder::new().stack_size(STACK).build());
    progress::show(&format!("reading {{n}} of {} logs", logs.len()), |done| {
        let one = |log: &&'a Log| {
            let result = (*log, work(log));
            done.fetch_add(1, Ordering::Relaxed);
            result
        };
        match pool {
            // The bridge hands the logs out one by one, so they are begun in the caller's order.
            Some(Ok(pool)) => pool.install(|| logs.iter().par_bridge().map(one).collect()),
            _ => logs.iter().map(one).collect(),
        }
    })
}
