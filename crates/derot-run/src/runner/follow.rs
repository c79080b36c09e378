//! Finds the log of the session that a run has started, and reads it as it grows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use derot_agents::launcher::AgentOutput;
use derot_agents::{Cursor, Launcher, Log};
use derot_app::app::App;
use derot_app::session::{Fold, Session, select};
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Kind, Origin, Sink};

const EVERY: Duration = Duration::from_millis(150);
/// A search reads the head of every log, and some commands never write one.
const SEARCH_EVERY: Duration = Duration::from_secs(5);

pub struct Follower<'a> {
    app: &'a App,
    agent: Option<&'static dyn Launcher>,
    dir: PathBuf,
    /// The folder's sessions from before the start.
    older: HashSet<String>,
    pub session: Option<Session>,
    cursor: Option<Cursor>,
    used: Used,
    started: Instant,
    due: Instant,
}

/// Prompts and outputs of all requests, cached tokens included.
#[derive(Default)]
struct Used {
    earlier: u64,
    latest: u64,
}

struct Counting<'a, 'b> {
    fold: Fold<'a>,
    used: &'b mut Used,
}

impl<'a> Follower<'a> {
    pub fn new(app: &'a App, agent: Option<&'static dyn Launcher>, dir: &Path) -> Self {
        let started = Instant::now();
        let older = logs(app, agent, dir).into_iter().map(|log| log.id).collect();
        let (dir, used) = (dir.to_owned(), Used::default());
        Self { app, agent, dir, older, session: None, cursor: None, used, started, due: started }
    }

    pub fn tokens(&self) -> u64 {
        self.used.earlier.saturating_add(self.used.latest)
    }

    /// Reads if it is time to, and says whether it did.
    pub fn advance(&mut self, reported: &AgentOutput) -> bool {
        let is_due = Instant::now() >= self.due;
        if is_due {
            self.catch_up(reported);
            let slower = (self.started.elapsed() / 10).min(SEARCH_EVERY);
            self.due =
                Instant::now() + if self.session.is_some() { EVERY } else { slower.max(EVERY) };
        }
        is_due
    }

    pub fn catch_up(&mut self, reported: &AgentOutput) {
        let is_named = |log: &Log| reported.session.as_ref() == Some(&log.id);
        if self.session.as_ref().is_none_or(|it| reported.session.is_some() && !is_named(&it.log)) {
            let mut logs = logs(self.app, reported.agent.or(self.agent), &self.dir);
            // If the command does not name its session, take the new log, provided that there is
            // only one.
            logs.retain(|log| {
                is_named(log) || reported.session.is_none() && !self.older.contains(&log.id)
            });
            let found = logs.pop().filter(|_| logs.is_empty());
            self.session = found.map(|log| Session {
                log,
                analysis: Analysis::default(),
                tally: Default::default(),
            });
            self.cursor = None;
        }
        let Some(session) = &mut self.session else { return };
        let fold = Fold::resume(self.app, std::mem::take(&mut session.analysis));
        let mut sink = Counting { fold, used: &mut self.used };
        if self.cursor.is_none() {
            sink.reset();
        }
        // A log that cannot be read just now is read afresh next time.
        let progress = session.log.agent.read(&session.log, self.cursor.take().as_ref(), &mut sink);
        session.analysis = sink.fold.analysis;
        if let Ok(progress) = progress {
            (self.cursor, session.tally) = (progress.cursor, progress.tally);
        }
    }
}

impl Sink for Counting<'_, '_> {
    fn event(&mut self, event: Event) {
        match (&event.kind, event.origin) {
            (Kind::Response, Origin::Own) => {
                self.used.earlier =
                    self.used.earlier.saturating_add(std::mem::take(&mut self.used.latest));
            }
            (Kind::Usage(usage), Origin::Own) => {
                self.used.latest = usage.prompt.saturating_add(usage.output)
            }
            _ => {}
        }
        self.fold.event(event);
        // The cap on tokens must also hold behind a gateway that reports none.
        let context = &self.fold.analysis.ledger.context;
        if let Some(estimate) = context.tokens().filter(|_| context.is_estimated()) {
            self.used.latest = estimate;
        }
    }

    fn reset(&mut self) {
        *self.used = Used::default();
        self.fold.reset();
    }
}

/// The sessions in a folder, without their subagents.
fn logs(app: &App, agent: Option<&'static dyn Launcher>, dir: &Path) -> Vec<Log> {
    let mut logs = match agent {
        Some(agent) => agent.discover(&app.env, Some(dir)),
        None => select::discover(app, Some(dir)),
    };
    logs.retain(|log| log.parent.is_none());
    logs
}
