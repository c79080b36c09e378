//! `derot check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::select::select;
use derot_app::terminal;
use derot_session::health::Verdict;
use derot_store::cache::Cache;

use crate::view;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = super::SESSION_HELP)]
    pub session: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also show the findings that the session has recovered from, and all pushback
    #[arg(long)]
    all: bool,
    /// Also show signals that are still in preview
    #[arg(long)]
    preview: bool,
    /// Exit 1 at this verdict or a worse one, and 2 at `unknown`
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<FailOn>,
    /// Read the whole log, and save nothing
    #[arg(long)]
    no_cache: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Watch,
    HandOff,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let options = &args.options;
    let cache = Cache::open(&app.env).filter(|_| !options.no_cache);
    let selected = select(app, args.session.as_deref(), cache.as_ref())?;
    let session = &selected.session;
    let site = app.site_for(session.project());
    let config = site.checked_config()?;
    let report = Report::of(app, session, &selected.shown).with_preview(options.preview);
    if options.json {
        terminal::json(&report)?;
    } else {
        let shown = view::check::Shown {
            why: selected.choice.as_ref().map(|choice| choice.why),
            argument: args.session.as_ref().map(|name| name.to_string_lossy().into_owned()),
            all: options.all,
            skipped_at: &session.tally.skipped_at,
            muted: &config.muted,
        };
        terminal::print(&view::check::render(app, &report, &shown))?;
    }
    selected.mention_others();

    let Some(fail_on) = options.fail_on else { return Ok(ExitCode::SUCCESS) };
    if let Some(reason) = &report.reason {
        bail!("the verdict is unknown: {reason}");
    }
    let limit = if fail_on == FailOn::Watch { Verdict::Watch } else { Verdict::HandOff };
    Ok(ExitCode::from(u8::from(report.verdict >= limit)))
}
