//! `derot audit`.

mod history;
mod report;
mod show;

use anyhow::{Context, Result, ensure};
use derot_app::app::App;
use derot_app::terminal;
use derot_store::config::PROJECT_CONFIG;
use derot_store::config_file::ConfigFile;
use derot_text::text::count;
use derot_views::audit::draft;

use crate::consent;
use report::{Draft, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Add the drafted guards to .derot/config.toml, asking about each
    #[arg(long)]
    apply: bool,
    /// With --apply, add them all without asking
    #[arg(long, short, requires = "apply")]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let config = app.here.checked_config()?;
    ensure!(
        !args.apply || !app.is_run_by_agent(),
        "only the user adds guards, and an agent is running this command\n\
         run `derot audit --apply` in a terminal of your own"
    );
    let mut report = Report::gather(app, config);
    report.sessions = history::count_breaches(app, config, &mut report.guards);
    if args.apply {
        apply(app, &mut report, args.yes)?;
    }
    match (args.json, args.apply) {
        (true, _) => terminal::json_document(&report.document())?,
        (false, false) => terminal::print(&show::page(app, &report))?,
        (false, true) => {}
    }
    Ok(())
}

fn apply(app: &App, report: &mut Report, all: bool) -> Result<()> {
    if report.guards.is_empty() {
        terminal::note("there is no guard to add");
        return Ok(());
    }
    for draft in &mut report.guards {
        if !all {
            terminal::tell(&format!("\n{}", show::draft(app, draft, report.sessions)));
        }
        let no_terminal =
            "nothing was changed: there is no terminal to ask on\nadd --yes to add every draft";
        draft.applied = all || consent::ask("Add this guard?").context(no_terminal)??;
    }
    let accepted: Vec<&Draft> = report.guards.iter().filter(|draft| draft.applied).collect();
    if accepted.is_empty() {
        terminal::note("nothing was changed");
        return Ok(());
    }
    let project = &app.here.project;
    let _lock = app.here.notes()?.lock()?;
    let mut file = ConfigFile::of_project(project)?;
    accepted.iter().try_for_each(|draft| file.add_guard(&draft.reason, &draft.table))?;
    let trust = derot_app::trust::before_writing(app, project);
    file.save()?;
    accepted
        .iter()
        .for_each(|it| terminal::note(&format!("guard: {}", draft::describe(&it.guard))));
    terminal::note(&format!("added {} to {PROJECT_CONFIG}", count(accepted.len(), "guard")));
    if !trust.is_ok_and(|trust| trust.is_reviewed()) {
        terminal::note("guards need the hooks: run `derot init`");
    }
    Ok(())
}
