//! `derot sessions`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use derot_app::app::App;
use derot_app::session::{scan, select};
use derot_app::terminal;
use derot_store::cache::Cache;

use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders to search for logs [default: this project's sessions]
    #[arg(conflicts_with = "all")]
    path: Vec<PathBuf>,
    /// List the sessions of every project
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also show signals that are still in preview
    #[arg(long)]
    preview: bool,
    /// Read every log, and save nothing
    #[arg(long)]
    no_cache: bool,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    app.here.checked_config()?;
    let root = Some(app.here.project.root.as_path()).filter(|_| !args.all);
    let mut logs = if args.path.is_empty() { select::discover(app, root) } else { Vec::new() };
    let mut unread = false;
    for path in &args.path {
        match select::at(std::slice::from_ref(path)) {
            Ok(found) => logs.extend(found),
            Err(error) => {
                terminal::error(&error.to_string());
                unread = true;
            }
        }
    }
    if unread && logs.is_empty() {
        return Ok(ExitCode::from(2));
    }

    let cache = Cache::open(&app.env).filter(|_| !args.no_cache);
    let mut found = scan::scan(app, logs, cache.as_ref(), args.preview);
    found.sort_by(|(a_log, a), (b_log, b)| {
        (&b.updated, b_log.modified, &a.path).cmp(&(&a.updated, a_log.modified, &b.path))
    });
    let sessions: Vec<_> = found.into_iter().map(|(_, report)| report).collect();
    if args.json {
        terminal::json_field("sessions", &sessions)?;
    } else if !sessions.is_empty() {
        terminal::print(&view::sessions::render(app, &sessions))?;
    } else if args.path.is_empty() {
        let what = if args.all { "session" } else { "session of this project" };
        terminal::note(&select::none_found(app, what));
    } else {
        terminal::note("found no session log there");
    }
    Ok(ExitCode::from(if unread { 2 } else { 0 }))
}
