//! `derot report`.

use std::collections::{BTreeMap, HashMap};
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use derot_agents::Log;
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::select;
use derot_app::session::timeline::Timeline;
use derot_app::terminal;
use derot_store::write::Keep;
use derot_text::text::count;

use crate::html::history::{Digest, Proposed};
use crate::{hook, html, learn};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = super::SESSION_HELP)]
    session: Option<PathBuf>,
    /// Report on every project's sessions, or on all in the folder or file that is given
    #[arg(long)]
    all: bool,
    /// The file to write [default: standard output, or on a terminal a file in derot's cache folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also show signals that are still in preview
    #[arg(long)]
    preview: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (page, about) = if args.all { history(app, args)? } else { session(app, args)? };
    let path = match &args.output {
        None if std::io::stdout().is_terminal() => Some(default_path(app, args)?),
        given => given.clone().filter(|path| path.as_os_str() != "-"),
    };
    terminal::save(path.as_deref(), &page, Keep::Private)?;
    if let Some(path) = path {
        terminal::note(&format!("wrote {} on {about}", path.display()));
    }
    Ok(())
}

/// Outside the project, so that it does not show in `git status` and is never committed.
fn default_path(app: &App, args: &Args) -> Result<PathBuf> {
    let cache = app.env.xdg("XDG_CACHE_HOME", ".cache");
    let cache =
        cache.context("there is no home folder to write the report in\ngive a file with -o")?;
    Ok(cache.join("derot/reports").join(if args.all { "history.html" } else { "session.html" }))
}

fn session(app: &App, args: &Args) -> Result<(String, String)> {
    let mut selected = select::select(app, args.session.as_deref(), None)?;
    // The log is read again, request by request, and its ledger need not be in memory twice.
    selected.session.analysis = Default::default();
    let (session, timeline) = Timeline::read(app, &selected.session.log)?;
    let site = app.site_for(session.project());
    let config = site.checked_config()?;
    let report = Report::of(app, &session, &selected.shown).with_preview(args.preview);
    let spent = hook::follow::spent(&app.env, &report.agent, session.id());
    selected.mention_others();
    let page = html::session::page(&report, &timeline, &session.settings(app, config), spent);
    Ok((page, format!("{} {}", report.agent, derot_text::text::short_id(&report.session))))
}

fn history(app: &App, args: &Args) -> Result<(String, String)> {
    app.here.checked_config()?;
    let logs = match &args.session {
        Some(path) => select::at(std::slice::from_ref(path))?,
        None => select::discover(app, None),
    };
    let digest =
        |report: Report, timeline| Digest::new(&report.with_preview(args.preview), &timeline);
    let sessions = Timeline::of_each(app, &logs, digest);
    ensure!(
        !sessions.is_empty(),
        args.session.as_ref().map_or_else(
            || select::none_found(app, "session"),
            |it| format!("found no session log in {}", it.display())
        )
    );
    let proposed = proposed(app, &logs, &sessions);
    Ok((
        html::history::page(&sessions, &proposed, args.session.is_some()),
        count(sessions.len(), "session"),
    ))
}

/// What `derot learn` would propose in each project, from these logs alone.
fn proposed(app: &App, logs: &[Log], sessions: &[Digest]) -> Vec<Proposed> {
    // The sessions in one database share a path, and a log's name is not always its session's id.
    let by_path: HashMap<&str, &str> =
        sessions.iter().filter_map(|it| Some((&*it.path, it.folder.as_deref()?))).collect();
    let by_id: HashMap<(&str, &str), &str> = sessions
        .iter()
        .filter_map(|it| Some(((&*it.path, &*it.id), it.folder.as_deref()?)))
        .collect();
    let mut projects = BTreeMap::<String, Vec<Log>>::new();
    for log in logs {
        let path = log.path.to_string_lossy();
        let folder = by_id.get(&(&*path, &*log.id)).or_else(|| by_path.get(&*path));
        let Some(folder) = folder.map(|it| it.to_string()) else { continue };
        // A session that started in a subfolder belongs to the project around it.
        let root =
            app.site_of(&folder).map(|site| site.project.root.to_string_lossy().into_owned());
        projects.entry(root.unwrap_or(folder)).or_default().push(log.clone());
    }
    let propose = |(folder, logs): (String, Vec<Log>)| Proposed {
        proposals: learn::proposals(app, &folder, &logs, None),
        folder,
    };
    projects.into_iter().map(propose).collect()
}
