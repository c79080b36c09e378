//! Reads a log into an analysis, going on from a saved cursor where there is one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use derot_agents::{Cursor, Log, Tally};
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Kind, Meta, Reach, Sink};
use derot_session::health::Health;
use derot_session::ledger::{Detail, Setup};
use derot_session::settings::Settings;
use derot_session::signals::Previews;
use derot_session::window::{Limits, Window};
use derot_store::cache::Cache;
use derot_store::config::Config;
use derot_store::record::SessionRecord;
use derot_store::state::State;
use serde::{Deserialize, Serialize};

use super::limits::Logged;
use crate::app::{App, Site};

/// A smaller log is read again faster than its state is saved and loaded.
const WORTH_SAVING: u64 = 8 << 20;

pub struct Session {
    pub log: Log,
    pub analysis: Analysis,
    pub tally: Tally,
}

/// Cursor and state are only ever saved together.
#[derive(Serialize, Deserialize)]
struct Saved<A> {
    cursor: Cursor,
    analysis: A,
}

/// Folds a log's events into an analysis. Once the log names its folder, the analysis also gets
/// that project's root and config.
pub struct Fold<'a> {
    pub app: &'a App,
    pub analysis: Analysis,
    /// Set to the log's line as it is read, for a progress display.
    line: Option<&'a AtomicU64>,
    pub reach: Reach,
}

impl Session {
    pub fn read(app: &App, log: Log) -> Result<Self, derot_agents::Error> {
        Self::read_with(Previews::All, app, log, None, None)
    }

    /// `line` is kept at the line that the reader has reached.
    pub fn read_with(
        previews: Previews,
        app: &App,
        log: Log,
        cache: Option<&Cache>,
        line: Option<&AtomicU64>,
    ) -> Result<Self, derot_agents::Error> {
        Self::read_in(Detail::Handoff, previews, app, log, cache, line)
    }

    /// Reads enough for a report without evidence.
    pub fn skim(
        previews: Previews,
        app: &App,
        log: Log,
        cache: Option<&Cache>,
    ) -> Result<Self, derot_agents::Error> {
        Self::read_in(Detail::Verdict, previews, app, log, cache, None)
    }

    fn read_in(
        detail: Detail,
        previews: Previews,
        app: &App,
        log: Log,
        cache: Option<&Cache>,
        line: Option<&AtomicU64>,
    ) -> Result<Self, derot_agents::Error> {
        let cache = cache.filter(|_| log.bytes >= WORTH_SAVING);
        let key = format!("cursor {}", super::scan::key(&log));
        let saved = cache.and_then(|cache| cache.get::<Saved<Analysis>>(&key)).filter(|saved| {
            let ledger = &saved.analysis.ledger;
            saved.analysis.signals.previews >= previews
                && ledger.detail() >= detail
                && ledger.setup == setup(app, &ledger.about.project)
        });
        let (cursor, analysis) = match saved {
            Some(saved) => (Some(saved.cursor), saved.analysis),
            None => {
                let mut analysis = Analysis::new(setup(app, ""));
                analysis.signals.previews = previews;
                analysis.ledger.set_detail(detail);
                (None, analysis)
            }
        };
        let mut fold = Fold { line, ..Fold::resume(app, analysis) };
        let progress = log.agent.read(&log, cursor.as_ref(), &mut fold)?;
        if let (Some(cache), Some(cursor)) = (cache, progress.cursor) {
            cache.put(&key, &Saved { cursor, analysis: &fold.analysis });
        }
        Ok(Self { log, analysis: fold.analysis, tally: progress.tally })
    }

    pub fn id(&self) -> &str {
        self.analysis.ledger.about.id.as_deref().unwrap_or(&self.log.id)
    }

    /// What hooks have saved about this session. A subagent shares its parent's record.
    pub fn record(&self, app: &App) -> Option<SessionRecord> {
        let parent = self.analysis.ledger.about.parent.as_ref().or(self.log.parent.as_ref());
        Some(
            State::open(&app.env)?.record(self.log.agent.name(), parent.map_or(self.id(), |id| id)),
        )
    }

    pub fn project(&self) -> &str {
        &self.analysis.ledger.about.project
    }

    pub fn settings(&self, app: &App, config: &Config) -> Settings {
        config.settings(self.analysis.ledger.about.model.as_deref(), app.profile)
    }

    pub fn limits(&self, app: &App, config: &Config) -> Limits {
        let logged = Logged::of(Some(&self.log), &self.analysis.ledger.about);
        logged.limits(app, self.log.agent, &self.settings(app, config))
    }

    pub fn window(&self, app: &App, config: &Config) -> Window {
        Window::of(&self.analysis.ledger, &self.settings(app, config), self.limits(app, config))
    }

    pub fn health(&self, app: &App, config: &Config) -> Health {
        let (settings, window) = (self.settings(app, config), self.window(app, config));
        Health::of(&self.analysis, &settings, window, (self.tally.skipped(), self.tally.records))
    }
}

impl<'a> Fold<'a> {
    pub fn new(app: &'a App) -> Self {
        Self::resume(app, Analysis::new(setup(app, "")))
    }

    pub fn resume(app: &'a App, analysis: Analysis) -> Self {
        Self { app, analysis, line: None, reach: Reach::All }
    }
}

impl Sink for Fold<'_> {
    fn event(&mut self, event: Event) {
        if let Some(line) = self.line {
            line.store(event.place.line.unwrap_or(0), Ordering::Relaxed);
        }
        if let Some(site) = fold(self.app, &mut self.analysis, event) {
            self.analysis.ledger.setup = site.config().map(Config::setup).unwrap_or_default();
        }
    }

    fn reset(&mut self) {
        self.analysis.restart(setup(self.app, ""));
    }

    fn reach(&self) -> Reach {
        self.reach
    }
}

/// Folds an event. If it is the first to name a project on this machine, returns that project.
pub fn fold(app: &App, analysis: &mut Analysis, event: Event) -> Option<Arc<Site>> {
    let about = &mut analysis.ledger.about;
    let site = match &event.kind {
        Kind::Meta(Meta::Cwd(folder)) if about.project.is_empty() => {
            // A session begun in a subfolder still names files from the project's root.
            app.site_of(folder).inspect(|site| about.start_in(&site.project.root, folder.as_ref()))
        }
        _ => None,
    };
    analysis.event(event);
    site
}

fn setup(app: &App, folder: &str) -> Setup {
    app.site_for(folder).config().map(Config::setup).unwrap_or_default()
}
