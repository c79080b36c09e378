//! `derot recall`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use derot_agents::AGENTS;
use derot_app::app::App;
use derot_app::session::select::select;
use derot_app::terminal::{self, SCHEMA};
use derot_store::index::Filter;
use derot_store::state::State;
use derot_text::text::{self, count};
use derot_views::recall::KINDS;
use serde_json::json;

use crate::recall::{self, meaning};
use crate::when::When;

#[derive(clap::Args)]
pub struct Args {
    /// A question, words, a command or a pasted error; no character is special
    #[arg(required_unless_present_any = ["forget", "meaning"], allow_hyphen_values = true)]
    query: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    /// Only hits of these kinds
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(KINDS))]
    kind: Vec<String>,
    /// Only hits in the sessions of these agents
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name())))]
    agent: Vec<String>,
    /// Only hits from the last 2h or 7d, say, or since a date such as 2026-03-02 (UTC)
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only hits from before then
    #[arg(long, value_name = "WHEN")]
    before: Option<When>,
    /// The most hits to give
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// The most tokens to print
    #[arg(long, value_name = "TOKENS", default_value_t = recall::BUDGET)]
    budget: u64,
    /// Take a session and its subagents out of the index for good; its log stays
    #[arg(long, value_name = "SESSION", conflicts_with = "query")]
    forget: Option<PathBuf>,
    /// Search by meaning too, in every project; `on` downloads a model of 23 MB from Hugging Face
    #[arg(long, value_name = "SWITCH", conflicts_with_all = ["query", "forget"])]
    meaning: Option<Switch>,
    /// With `--meaning on`: take the model from this folder, and download nothing
    #[arg(long, value_name = "FOLDER", requires = "meaning", conflicts_with_all = ["query", "forget"])]
    from: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if let Some(session) = &args.forget {
        return forget(app, session, args.json);
    }
    if let Some(switch) = args.meaning {
        return switch_meaning(app, switch, args);
    }
    let query = args.query.iter().chain(&args.more).cloned().collect::<Vec<_>>().join(" ");
    let filter = Filter {
        kinds: args.kind.clone(),
        agents: args.agent.clone(),
        since: args.since.map(|when| when.time(app.now)),
        before: args.before.map(|when| when.time(app.now)),
    };
    let mut hits = recall::search(app, &query, &filter, args.limit.into())?;
    let left_out = recall::show::fit(&mut hits, args.budget);
    if args.json {
        return terminal::json(&json!({"schema": SCHEMA, "hits": hits, "left_out": left_out}));
    }
    terminal::print(&recall::show::render(&hits))?;
    match (hits.first(), left_out) {
        (None, 0) if !filter.is_empty() => terminal::note("nothing like it passes those filters"),
        (None, 0) => {
            terminal::note("nothing like it is in this project's sessions, notes or saved output")
        }
        (Some(hit), 0) => terminal::note(&format!("read one whole: derot show {}", hit.id)),
        (_, more) => terminal::note(&format!("{} did not fit; raise --budget", count(more, "hit"))),
    }
    if hits.iter().all(|hit| hit.partial) && meaning::would_help(app, &query) {
        terminal::note("to search by meaning too: derot recall --meaning on");
    }
    Ok(())
}

fn switch_meaning(app: &App, switch: Switch, args: &Args) -> Result<()> {
    let message = match switch {
        Switch::On => {
            let messages = meaning::turn_on(app, args.from.as_deref())?;
            format!(
                "search by meaning is on, and covers this project's {}",
                count(messages, "message")
            )
        }
        Switch::Off => {
            ensure!(args.from.is_none(), "--from goes with `--meaning on`");
            meaning::turn_off(app)?;
            "search by meaning is off, and its model is removed".to_owned()
        }
    };
    match args.json {
        true => terminal::json(&json!({"schema": SCHEMA, "meaning": switch == Switch::On}))?,
        false => terminal::note(&message),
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
