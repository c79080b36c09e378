//! `derot demo`: the real reader, ledger and signals, on a built-in session.

mod session;

use anyhow::Result;
use derot_agents::limits::Query;
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::select;
use derot_app::terminal::{self, DIM};
use derot_live::world::Surroundings;
use derot_session::health::Health;
use derot_session::window::Window;
use derot_store::config::Config;
use derot_text::env::Env;
use derot_views::handoff::{self, Draft};

use crate::view;

const LOG: &str = "demo.jsonl";

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Args {
    /// Print what `check --json` would
    #[arg(long)]
    json: bool,
    /// Print the session's log, to try other commands on
    #[arg(long)]
    log: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let log = session::write();
    if args.log {
        return terminal::print(log.text());
    }
    let session = select::from_stream(app, log.text().as_bytes(), LOG)?.session;
    // The demo is the same for everyone, whatever their own agent's settings.
    let query = Query { model: Some(log.model.clone()), ..Query::default() };
    let limits = session.log.agent.limits(&Env::default(), &query);
    let settings = session.settings(app, &Config::default());
    let (analysis, skipped) = (&session.analysis, (session.tally.skipped(), session.tally.records));
    let window = Window::of(&analysis.ledger, &settings, limits);
    let report = Report::new(&session, LOG, Health::of(analysis, &settings, window, skipped))
        .with_preview(false);
    if args.json {
        return terminal::json(&report);
    }
    let around = Surroundings { log: LOG.to_owned(), ..Surroundings::default() };
    let ids = (&*report.agent, &*report.session);
    let draft = around.with_sources(ids, &analysis.ledger, &Default::default(), Draft::new);
    let note = handoff::refresh(&draft, "", None).map(|page| page.text).unwrap_or_default();
    let mut page = terminal::Page::new(&app.env);
    note.lines().filter(|line| !line.starts_with("<!--")).for_each(|line| page.markdown(line));
    terminal::print(&format!(
        "{DIM}$ derot{DIM:#}\n{}\n{DIM}$ derot handoff --stdout{DIM:#}\n{}",
        view::check::render(app, &report, &view::check::Shown::default()),
        page.finish(),
    ))?;
    terminal::note(
        "that session was made up; run `derot` in a project where you use a coding agent",
    );
    Ok(())
}
