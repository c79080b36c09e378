//! `derot sessions`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use derot_agents::{AGENTS, Log};
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::{scan, select};
use derot_app::terminal::{self, PLAIN, Page};
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_store::cache::Cache;
use derot_text::text::count;
use derot_text::time::{self, Millis};
use serde::Serialize;

use crate::view;
use crate::when::When;

/// How many sessions the table lists unless `--limit` says otherwise.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders to search for logs [default: this project's sessions]
    #[arg(conflicts_with = "all")]
    path: Vec<PathBuf>,
    /// List the sessions of every project
    #[arg(long)]
    all: bool,
    /// List the newest N with their subagents; 0 lists all [default: 20, or all with --json]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filters: Filters,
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

#[derive(clap::Args)]
struct Filters {
    /// Only those with an active fault
    #[arg(long)]
    faults: bool,
    /// Only those in which you reported a failure or corrected the agent
    #[arg(long)]
    pushback: bool,
    /// Only those with one of these verdicts
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Verdict::ALL.map(Verdict::name)))]
    verdict: Vec<String>,
    /// Only those of these agents
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name())))]
    agent: Vec<String>,
    /// Only those active in the last 2h or 7d, say, or since a date such as 2026-03-02 (UTC)
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Listing<'a> {
    sessions: Vec<&'a Report>,
    total: usize,
    left_out: usize,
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

    let (matching, total) = judge(app, args, logs);
    let limit = args.limit.unwrap_or(if args.json { 0 } else { LISTED });
    let families = view::sessions::families(&matching).into_iter();
    let listed: Vec<_> =
        families.take(if limit == 0 { usize::MAX } else { limit }).flatten().collect();
    if args.json {
        // In JSON, subagents are in the order of time like the rest, and not under their parents.
        let kept: HashSet<_> = listed.iter().map(|it| (&it.path, &it.session)).collect();
        let is_kept = |it: &&Report| kept.contains(&(&it.path, &it.session));
        let listed: Vec<_> = matching.iter().filter(is_kept).collect();
        let left_out = total - listed.len();
        terminal::json_document(&Listing { sessions: listed, total, left_out })?;
    } else if !listed.is_empty() {
        let older = matching.len() - listed.len();
        let mut page = Page::new(&app.env);
        page.blank();
        page.line(PLAIN, &total_line(&matching, total, older));
        terminal::print(&(view::sessions::render(app, &listed) + &page.finish()))?;
        // On standard error, so that it is also seen by someone who pipes the table to grep.
        if older > 0 && args.limit.is_none() {
            terminal::note(&format!("these are the newest {LISTED}; --limit 0 lists all"));
        }
    } else if total > 0 {
        terminal::note(&format!("found {}, and the filters leave none", count(total, "session")));
    } else if args.path.is_empty() {
        let what = if args.all { "session" } else { "session of this project" };
        terminal::note(&select::none_found(app, what));
    } else {
        terminal::note("found no session log there");
    }
    Ok(ExitCode::from(if unread { 2 } else { 0 }))
}

/// The sessions that pass the filters, newest first, and how many there are in all.
fn judge(app: &App, args: &Args, logs: Vec<Log>) -> (Vec<Report>, usize) {
    let filters = &args.filters;
    let (logs, ruled_out): (Vec<_>, Vec<_>) =
        logs.into_iter().partition(|log| filters.may_admit(log, app.now));
    let cache = Cache::open(&app.env).filter(|_| !args.no_cache);
    let mut found = scan::scan(app, logs, cache.as_ref(), args.preview);
    let total = found.len() + ruled_out.len();
    found.retain(|(_, report)| filters.admits(report, app.now));
    found.sort_by(|(a_log, a), (b_log, b)| {
        (&b.updated, b_log.modified, &a.path).cmp(&(&a.updated, a_log.modified, &b.path))
    });
    (found.into_iter().map(|(_, report)| report).collect(), total)
}

/// Says how the matching sessions behave, and what is left out. `older` of them are past the limit.
fn total_line(matching: &[Report], total: usize, older: usize) -> String {
    let tally = |fits: fn(&Report) -> bool| matching.iter().filter(|it| fits(it)).count();
    let list = |lead: &str, parts: &[(usize, &str)]| {
        let parts = parts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}"));
        let parts = parts.collect::<Vec<_>>().join(", ");
        if parts.is_empty() { parts } else { format!("{lead}{parts}") }
    };
    let filtered = total - matching.len();
    let of = if filtered > 0 { format!("{} of ", matching.len()) } else { String::new() };
    let subagents = match tally(|it| it.parent.is_some()) {
        0 => String::new(),
        n => format!(", counting {}", count(n, "subagent")),
    };
    let behaviour = [
        (tally(|it| it.counts.pushback() > 0), "with pushback"),
        (tally(|it| it.rests_on == Some(SignalKind::Fault)), "with an active fault"),
        (tally(|it| it.rests_on == Some(SignalKind::Limit)), "only past a limit"),
    ];
    format!(
        "{of}{}{subagents}{}{}.",
        count(total, "session"),
        list(": ", &behaviour),
        list(". Left out: ", &[(filtered, "by the filters"), (older, "older")]),
    )
}

impl Filters {
    /// What can be decided without reading the log.
    fn may_admit(&self, log: &Log, now: Millis) -> bool {
        allows(&self.agent, log.agent.name()) && self.is_recent(log.modified, now)
    }

    fn admits(&self, report: &Report, now: Millis) -> bool {
        let updated = report.updated.as_deref().and_then(time::parse);
        allows(&self.verdict, report.verdict.name())
            && updated.is_none_or(|time| self.is_recent(time, now))
            && (!self.faults || report.rests_on == Some(SignalKind::Fault))
            && (!self.pushback || report.counts.pushback() > 0)
    }

    fn is_recent(&self, time: Millis, now: Millis) -> bool {
        self.since.is_none_or(|since| time >= since.time(now))
    }
}

fn allows(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|it| it == name)
}
