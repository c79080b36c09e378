//! `derot trust`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};
use derot_core::constraints;
use derot_store::config_file::PROJECT_CONFIG;
use derot_store::notes::{Kind, Notes};
use derot_store::project;
use derot_store::state::State;
use serde::Serialize;

use crate::app::App;
use crate::session::report::SCHEMA;
use crate::view::{self, BOLD, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Stop trusting the project
    #[arg(long, conflicts_with_all = ["yes", "json"])]
    revoke: bool,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What trust lets through. Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document {
    schema: u32,
    pins: Vec<String>,
    notes: Vec<String>,
    /// The project's config file, whole: any key in it may come to matter.
    config: Option<String>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let project = &app.here.project;
    let state = State::open(&app.env).context("there is nowhere to keep trust: HOME is not set")?;
    let name = view::short_path(app, &project.root.to_string_lossy());
    let was_trusted = state.trusts(project);
    if args.revoke {
        state.distrust(project)?;
        view::note(&format!(
            "{name} {} trusted",
            if was_trusted { "is no longer" } else { "was not" }
        ));
        return Ok(ExitCode::SUCCESS);
    }

    let document = gather(app)?;
    match args.json {
        true => view::json(&document)?,
        false => view::print(&render(app, &document))?,
    }
    if !was_trusted && !args.yes && !agrees()? {
        view::note(&format!("{name} is not trusted"));
        return Ok(ExitCode::from(1));
    }
    state.trust(project)?;
    view::note(&format!("{name} is trusted; undo with: derot trust --revoke"));
    Ok(ExitCode::SUCCESS)
}

fn gather(app: &App) -> Result<Document> {
    let notes = Notes { project: &app.here.project, config: app.here.checked_config()? };
    let state = notes.shared(Kind::State)?;
    let pins = state.iter().flat_map(|state| constraints::read(&state.text));
    let pins = pins.map(|pin| view::safe(&pin.to_string())).collect();
    let all = [state, notes.shared(Kind::Progress)?, notes.handoff()?];
    let config = project::read_text(&notes.project.inside(PROJECT_CONFIG)?)?;
    Ok(Document {
        schema: SCHEMA,
        pins,
        notes: all.iter().flatten().map(|note| view::safe(&note.path)).collect(),
        config: config.as_deref().map(view::safe),
    })
}

fn render(app: &App, document: &Document) -> String {
    let mut page = Page::new(app);
    let config = document.config.iter().flat_map(|config| config.lines());
    let parts: [(&str, Vec<&str>); 3] = [
        ("Pins, given to every session", document.pins.iter().map(String::as_str).collect()),
        (
            "Notes, quoted in the brief that `derot resume` prints",
            document.notes.iter().map(String::as_str).collect(),
        ),
        (
            "Config, which may loosen guards, and whose reasons an agent is told",
            config.filter(|line| !line.trim().is_empty()).collect(),
        ),
    ];
    if parts.iter().all(|(_, lines)| lines.is_empty()) {
        page.line(view::PLAIN, "This project has no notes or config yet.");
    }
    for (title, lines) in parts.iter().filter(|(_, lines)| !lines.is_empty()) {
        page.line(BOLD, title);
        lines.iter().for_each(|line| page.entry("", view::PLAIN, 2, line));
    }
    page.finish()
}

/// Off a terminal, running the command is the answer.
fn agrees() -> Result<bool> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(true);
    }
    eprint!("Let hooks use this project's notes and config, now and as they change? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
