//! `derot demo`: the real reader, ledger and signals, on a built-in session.

mod session;

use std::process::ExitCode;

use anyhow::Result;
use derot_agents::limits::Query;
use derot_store::config::Config;
use derot_text::env::Env;
use derot_views::handoff::{self, Draft, Sources};

use crate::app::App;
use crate::session::report::Report;
use crate::session::select;
use crate::view::{self, DIM};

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

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let log = session::write();
    if args.log {
        return view::print(log.text()).map(|()| ExitCode::SUCCESS);
    }
    let mut session = select::from_stream(app, log.text().as_bytes(), LOG)?.session;
    // The demo is the same for everyone, whatever their own agent's settings.
    let query = Query { model: Some(log.model.clone()), ..Query::default() };
    session.limits = Some(session.log.agent.limits(&Env::default(), &query));
    let report =
        Report::new(&session, LOG, session.health(app, &Config::default())).with_preview(false);
    if args.json {
        return view::json(&report).map(|()| ExitCode::SUCCESS);
    }
    let draft = Draft::new(&Sources {
        agent: &report.agent,
        session: &report.session,
        log: LOG,
        ledger: &session.analysis.ledger,
        subagents: &[],
        repo: None,
        lost_commits: &[],
        rules: &[],
        lifted: &[],
        notes: &[],
        superseded: &Default::default(),
    });
    let note = handoff::refresh(&draft, "", None).map(|page| page.text).unwrap_or_default();
    let mut page = view::Page::new(app);
    note.lines().filter(|line| !line.starts_with("<!--")).for_each(|line| page.markdown(line));
    view::print(&format!(
        "{DIM}$ derot{DIM:#}\n{}\n{DIM}$ derot handoff --stdout{DIM:#}\n{}",
        view::check::render(app, &report, &view::check::Shown::default()),
        page.finish(),
    ))?;
    view::note("that session was made up; run `derot` in a project where you use a coding agent");
    Ok(ExitCode::SUCCESS)
}
