//! Reads a log into an analysis, going on from a saved cursor where there is one.

use std::sync::atomic::{AtomicU64, Ordering};

use derot_agents::{Cursor, Log, Tally, models};
use derot_core::analysis::Analysis;
use derot_core::event::{Event, Kind, Meta, Sink};
use derot_core::health::Health;
use derot_core::window::Window;
use derot_store::cache::Cache;
use derot_store::config::Config;
use serde::{Deserialize, Serialize};

use crate::app::App;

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

/// Gives the fold what only this machine knows, as soon as the log names its folder.
struct Fold<'a> {
    app: &'a App,
    analysis: Analysis,
    line: &'a AtomicU64,
}

impl Session {
    /// `line` follows the reader through the log.
    pub fn read(
        app: &App,
        log: Log,
        cache: Option<&Cache>,
        line: &AtomicU64,
    ) -> Result<Self, derot_agents::Error> {
        let cache = cache.filter(|_| log.bytes >= WORTH_SAVING);
        let key = format!("cursor {}", super::scan::key(&log));
        let saved = cache.and_then(|cache| cache.get::<Saved<Analysis>>(&key)).filter(|saved| {
            let ledger = &saved.analysis.ledger;
            ledger.named_checks == named_checks(app, &ledger.about.project)
        });
        let (cursor, analysis) = match saved {
            Some(saved) => (Some(saved.cursor), saved.analysis),
            None => (None, Analysis::new(named_checks(app, ""))),
        };
        let mut fold = Fold { app, analysis, line };
        let progress = log.agent.read(&log, cursor.as_ref(), &mut fold)?;
        if let (Some(cache), Some(cursor)) = (cache, progress.cursor) {
            cache.put(&key, &Saved { cursor, analysis: &fold.analysis });
        }
        Ok(Self { log, analysis: fold.analysis, tally: progress.tally })
    }

    pub fn id(&self) -> &str {
        self.analysis.ledger.about.id.as_deref().unwrap_or(&self.log.id)
    }

    pub fn project(&self) -> &str {
        &self.analysis.ledger.about.project
    }

    pub fn health(&self, app: &App, config: &Config) -> Health {
        let ledger = &self.analysis.ledger;
        let model = ledger.about.model.as_deref();
        let settings = config.settings(model, app.profile);
        let compacts_at = |window| self.log.agent.compacts_at(&app.env, model, window);
        let window = Window::of(ledger, &settings, model.and_then(models::window), compacts_at);
        Health::of(&self.analysis, &settings, window, (self.tally.skipped(), self.tally.records))
    }
}

impl Sink for Fold<'_> {
    fn event(&mut self, event: Event) {
        let ledger = &mut self.analysis.ledger;
        if let Kind::Meta(Meta::Cwd(folder)) = &event.kind
            && ledger.about.project.is_empty()
            && let Some(site) = self.app.site_of(folder)
        {
            // A session begun in a subfolder still names files from the project's root.
            ledger.about.project =
                derot_core::paths::resolve("", &site.project.root.to_string_lossy());
            ledger.named_checks = named_checks(self.app, folder);
        }
        self.line.store(event.place.line.unwrap_or(0), Ordering::Relaxed);
        self.analysis.event(event);
    }

    fn reset(&mut self) {
        self.analysis = Analysis::new(named_checks(self.app, ""));
    }
}

fn named_checks(app: &App, folder: &str) -> Vec<String> {
    app.site_for(folder).config().map(|config| config.checks.clone()).unwrap_or_default()
}
