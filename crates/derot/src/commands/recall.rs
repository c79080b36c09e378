//! `derot recall`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::session::select::select;
use derot_app::terminal::{self, SCHEMA};
use derot_store::state::State;
use derot_text::text::{self, count};
use serde_json::json;

use crate::recall;

#[derive(clap::Args)]
pub struct Args {
    /// Words, a command or a pasted error; no character is special
    #[arg(required_unless_present = "forget", allow_hyphen_values = true)]
    query: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    /// The most hits to give
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// The most tokens to print
    #[arg(long, value_name = "TOKENS", default_value_t = recall::BUDGET)]
    budget: u64,
    /// Take a session and its subagents out of the index for good; its log stays
    #[arg(long, value_name = "SESSION", conflicts_with = "query")]
    forget: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if let Some(session) = &args.forget {
        return forget(app, session, args.json);
    }
    let query = args.query.iter().chain(&args.more).cloned().collect::<Vec<_>>().join(" ");
    let mut hits = recall::search(app, &query, args.limit.into())?;
    let left_out = recall::show::fit(&mut hits, args.budget);
    if args.json {
        return terminal::json(&json!({"schema": SCHEMA, "hits": hits, "left_out": left_out}));
    }
    terminal::print(&recall::show::render(&hits))?;
    match (hits.first(), left_out) {
        (None, 0) => {
            terminal::note("nothing like it is in this project's sessions, notes or saved output")
        }
        (Some(hit), 0) => terminal::note(&format!("read one whole: derot show {}", hit.id)),
        (_, more) => terminal::note(&format!("{} did not fit; raise --budget", count(more, "hit"))),
    }
    Ok(())
}

fn forget(app: &App, name: &Path, json: bool) -> Result<()> {
    let session = select(app, Some(name), None)?.session;
    let (agent, id) = (session.log.agent.name(), &session.log.id);
    State::open(&app.env).context("HOME is not set")?.forget(agent, id)?;
    recall::open(app)?.tidy()?;
    match json {
        true => terminal::json(
            &json!({"schema": SCHEMA, "forgotten": {"agent": agent, "session": id}}),
        )?,
        false => terminal::note(&format!(
            "forgot {agent} session {}; its log is untouched",
            text::short_id(id)
        )),
    }
    Ok(())
}
