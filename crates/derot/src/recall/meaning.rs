//! Search by meaning: turning it on and off, and keeping the messages' vectors up to date.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use derot_app::app::App;
use derot_app::terminal::{self, progress};
use derot_embed::{Model, NAME, REPOSITORY, Vector};
use derot_store::index::{Index, Shelf};
use derot_store::model::{FILES, ModelFolder};
use derot_text::text::count;
use derot_views::recall::pieces;
use derot_views::recall::query::Query;
use derot_views::recall::rank::Near;

use super::download;

/// So many messages are embedded and stored at a time, which is the most that a kill can cost.
const BATCH: u32 = 32;
/// A query starts on no further batch after this long, and leaves the rest to the next one.
const PATIENCE: Duration = Duration::from_secs(2);

/// The model, which loads on another core while the words are looked up.
pub struct Loading(JoinHandle<Result<(Model, Vector)>>);

impl Loading {
    /// `None` if search by meaning is off, or is of no use for this query.
    pub fn start(app: &App, query: &Query) -> Option<Self> {
        let folder = ModelFolder::of(&app.env).filter(|it| has_meaning(query) && it.is_on())?;
        let text = query.text.clone();
        Some(Self(thread::spawn(move || {
            let model = folder.load()?;
            let vector = model.embed(&text)?;
            Ok((model, vector))
        })))
    }

    /// How near each message is to the query. If the model fails, the words must do.
    pub fn near(self, index: &Index) -> Vec<Near> {
        let search = || {
            let (model, vector) = self.0.join().map_err(|_| anyhow!("the model crashed"))??;
            let left = embed(&model, index, Some(PATIENCE))?;
            if left > 0 {
                terminal::note(&format!(
                    "search by meaning does not cover {} yet; `derot recall --meaning on` catches up",
                    count(left, "older message")
                ));
            }
            anyhow::Ok(index.near(&vector)?)
        };
        search().unwrap_or_else(|error| {
            terminal::warn(&format!(
                "searching by words alone: {error:#}; `derot recall --meaning on` repairs the model"
            ));
            Vec::new()
        })
    }
}

/// Whether to tell the user of search by meaning. The download is not the agent's to decide on.
pub fn would_help(app: &App, query: &str) -> bool {
    Query::new(query).is_question
        && !app.is_run_by_agent()
        && ModelFolder::of(&app.env).is_some_and(|folder| !folder.is_on())
}

/// Fetches what is missing of the model, embeds this project's messages, and returns their number.
pub fn turn_on(app: &App, from: Option<&Path>) -> Result<usize> {
    let folder = ModelFolder::of(&app.env).context("HOME is not set")?;
    let missing: Vec<_> = FILES.iter().filter(|file| !folder.has(file)).collect();
    if from.is_none() && !missing.is_empty() {
        terminal::note(&format!("downloading {NAME} (23 MB, Apache-2.0) from {REPOSITORY}"));
    }
    for file in missing {
        let (content, origin) = match from {
            Some(from) => download::from_folder(from, file)?,
            None => download::from_hub(&app.env, file)?,
        };
        folder.keep(file, &content, &origin)?;
    }
    let (model, index) = (folder.load()?, super::open(app)?);
    embed(&model, &index, None)?;
    Ok(index.count(Shelf::Said)?)
}

pub fn turn_off(app: &App) -> Result<()> {
    Ok(ModelFolder::of(&app.env).context("HOME is not set")?.remove()?)
}

fn has_meaning(query: &Query) -> bool {
    query.is_prose && !query.terms.is_empty()
}

/// Embeds the messages that have no vectors, the latest first. Returns how many are left.
fn embed(model: &Model, index: &Index, patience: Option<Duration>) -> Result<usize> {
    let (waiting, start) = (index.count_unembedded()?, Instant::now());
    if waiting == 0 {
        return Ok(0);
    }
    progress::show(&format!("embedding {{n}} of {waiting} messages"), |done| {
        while patience.is_none_or(|patience| start.elapsed() < patience) {
            let batch = index.unembedded(BATCH)?;
            if batch.is_empty() {
                break;
            }
            let texts: Vec<_> = batch.iter().map(|it| pieces::whole(&it.title, &it.text)).collect();
            let pieces: Vec<_> = texts.iter().map(|text| pieces::of(text)).collect();
            let vectors = model.embed_all(&pieces.concat())?;
            let mut rest = &vectors[..];
            let own = pieces.iter().map(|it| rest.split_off(..it.len()).unwrap_or_default());
            let stored = index.embedded(&batch.iter().zip(own).collect::<Vec<_>>())?;
            done.fetch_add(stored as u64, Ordering::Relaxed);
        }
        Ok(index.count_unembedded()?)
    })
}
