//! Brings the index up to date, reading only what is new.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use derot_agents::{Cursor, Log};
use derot_app::app::App;
use derot_app::session::{scan, select};
use derot_app::terminal::{self, progress};
use derot_notes::superseded::Superseded;
use derot_session::event::{Event, Sink};
use derot_session::ledger::Setup;
use derot_store::cache::Cache;
use derot_store::disk::RealDisk;
use derot_store::index::{Index, Source, Update};
use derot_store::notes::{NoteKind, Notes};
use derot_store::outputs::{self, Outputs};
use derot_store::state::State;
use derot_text::text;
use derot_text::{hash, secret_files};
use derot_views::recall::session::{Cut, Splitter};
use derot_views::recall::{Passage, written};
use serde::{Deserialize, Serialize};

/// A smaller log is read again, and no state is kept for it.
const WORTH_RESUMING: u64 = 1 << 20;
const LONGEST_LINE: u64 = 1 << 20;
/// After so many new logs, the word lists are worth merging.
const MANY: usize = 50;

#[derive(Serialize, Deserialize)]
struct Saved {
    /// Only the build that made a cursor understands it.
    build: String,
    cursor: Cursor,
    cutter: Splitter,
}

struct Indexer<'a> {
    update: Update<'a>,
    cutter: Splitter,
    /// Whether each listed file that the log names is harmless, so that git is asked only once.
    harmless: RefCell<HashMap<String, bool>>,
    outcome: Result<(), derot_store::Error>,
}

pub fn refresh(
    app: &App,
    notes: Notes<'_>,
    checkouts: &[PathBuf],
    index: &mut Index,
) -> Result<()> {
    let mut known = index.stamps()?;
    let mut is_new = |source: &Source| known.remove(&source.key) != Some(source.stamp);

    let mut logs: Vec<_> =
        remembered(app, checkouts).into_iter().map(|log| (session(&log), log)).collect();
    logs.retain(|(source, _)| is_new(source));
    // Of passages that match alike, the one that was added last comes first.
    logs.sort_by_key(|(_, log)| log.modified);
    let build = Cache::open(&app.env).map(|cache| cache.build().to_owned()).unwrap_or_default();
    let read = |done: &AtomicU64| {
        logs.iter().try_for_each(|(source, log)| {
            done.fetch_add(1, Ordering::Relaxed);
            add_session(index.update(source)?, log, notes.config.setup(), &build)
        })
    };
    progress::show(&format!("indexing {{n}} of {} logs", logs.len()), read)?;

    for file in Outputs::new(notes, &app.env).all() {
        let path = file.path.to_string_lossy().into_owned();
        let source = Source {
            key: format!("output\n{path}"),
            stamp: file.size,
            agent: None,
            name: file.name,
            path,
        };
        if is_new(&source) {
            replace(index, &source, &written::output(lines(&file.path), Some(file.modified)))?;
        }
    }

    let notes = app.trusted(&notes);
    let found = [notes.shared(NoteKind::State), notes.shared(NoteKind::Progress), notes.handoff()];
    let found = found
        .map(|note| note.inspect_err(|error| terminal::warn(&error.to_string())).ok().flatten());
    let state = found[0].as_ref().map_or("", |note| &note.text);
    for note in found.iter().flatten() {
        let (name, stamp) = (note.path.clone(), hash::chain(hash::of(state), &note.text));
        let source =
            Source { key: format!("note\n{name}"), stamp, agent: None, path: name.clone(), name };
        if is_new(&source) {
            replace(
                index,
                &source,
                &written::note(&note.text, &Superseded::read(state), note.modified),
            )?;
        }
    }

    known.keys().try_for_each(|key| index.remove(key))?;
    if logs.len() >= MANY {
        index.tidy()?;
    }
    Ok(())
}

/// The project's sessions, less the forgotten ones and their subagents at any depth.
fn remembered(app: &App, checkouts: &[PathBuf]) -> Vec<Log> {
    let is_outermost =
        |dir: &&PathBuf| !checkouts.iter().any(|it| it != *dir && dir.starts_with(it));
    let folders = checkouts.iter().filter(is_outermost);
    let logs: Vec<_> = folders.flat_map(|dir| select::discover(app, Some(dir))).collect();
    let Some(state) = State::open(&app.env) else { return logs };
    let is_forgotten = |log: &Log| {
        let parent = |id: &&String| logs.iter().find(|it| it.id == **id)?.parent.as_ref();
        let ancestors = std::iter::successors(log.parent.as_ref(), parent).take(16);
        ancestors.chain([&log.id]).any(|id| state.has_forgotten(log.agent.name(), id))
    };
    logs.iter().filter(|log| !is_forgotten(log)).cloned().collect()
}

fn session(log: &Log) -> Source {
    let (agent, path) = (Some(log.agent.name()), log.path.to_string_lossy().into_owned());
    Source { key: scan::key(log), stamp: log.stamp, agent, name: log.id.clone(), path }
}

fn add_session(mut update: Update<'_>, log: &Log, setup: Setup, build: &str) -> Result<()> {
    let saved = update.state()?.and_then(|json| serde_json::from_str::<Saved>(&json).ok());
    let (cursor, cutter) = match saved.filter(|saved| saved.build == build) {
        Some(saved) => (Some(saved.cursor), saved.cutter),
        None => update.clear().map(|()| (None, Splitter::new(setup)))?,
    };
    let mut indexer = Indexer { update, cutter, harmless: RefCell::default(), outcome: Ok(()) };
    let read = log.agent.read(log, cursor.as_ref(), &mut indexer);
    let Indexer { update, cutter, outcome, .. } = indexer;
    outcome?;
    match read {
        Ok(progress) => {
            let cursor =
                progress.cursor.filter(|_| cursor.is_some() || log.bytes >= WORTH_RESUMING);
            let saved = cursor.map(|cursor| Saved { build: build.to_owned(), cursor, cutter });
            update.finish(saved.as_ref().map(serde_json::to_string).transpose()?)?;
        }
        // One unreadable log must not hide the others.
        Err(error) => terminal::warn(&error.to_string()),
    }
    Ok(())
}

fn replace(index: &mut Index, source: &Source, passages: &[Passage]) -> Result<()> {
    let mut update = index.update(source)?;
    update.clear()?;
    passages.iter().try_for_each(|passage| update.add(passage))?;
    Ok(update.finish(None)?)
}

/// The start of each line. Output that was purged meanwhile has none.
fn lines(path: &Path) -> impl Iterator<Item = String> {
    let mut file = outputs::open(path).ok();
    std::iter::from_fn(move || {
        let (file, mut line) = (file.as_mut()?, Vec::new());
        file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|n| *n > 0)?;
        if !line.ends_with(b"\n") {
            file.skip_until(b'\n').ok()?;
        }
        Some(text::decode(&line).into_owned())
    })
}

impl Sink for Indexer<'_> {
    fn event(&mut self, event: Event) {
        if self.outcome.is_ok() {
            let mut cut = Cut::default();
            let is_harmless = |path: &str| {
                *self.harmless.borrow_mut().entry(path.to_owned()).or_insert_with(|| {
                    Path::new(path).exists() && !secret_files::holds_secrets(path, &RealDisk)
                })
            };
            self.cutter.take(event, &mut cut, &is_harmless);
            let added = cut.passages.iter().try_for_each(|passage| self.update.add(passage));
            self.outcome =
                added.and_then(|()| cut.fixes.iter().try_for_each(|fix| self.update.add_fix(fix)));
        }
    }

    fn reset(&mut self) {
        self.cutter = Splitter::new(std::mem::take(&mut self.cutter.ledger.setup));
        self.outcome = self.update.clear();
    }
}
