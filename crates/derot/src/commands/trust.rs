//! `derot trust`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use derot_app::app::App;
use derot_app::terminal;
use derot_store::notes::{NoteKind, Notes};
use derot_store::trust::{Content, Difference, Trust};
use serde::Serialize;

use crate::{consent, view};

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

/// The content that trusting the project gives to agents. Fields may be added here, and never
/// removed or redefined.
#[derive(Serialize)]
struct Document {
    pins: Vec<String>,
    notes: Vec<String>,
    /// The project's config file, whole: any key in it may come to matter.
    config: Option<String>,
    /// The part of that which was not trusted before this command.
    difference: Changed,
}

#[derive(Serialize)]
struct Changed {
    new_pins: Vec<String>,
    removed_pins: Vec<String>,
    new_settings: Vec<String>,
    removed_settings: Vec<String>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let project = &app.here.project;
    let trust = Trust::of(&app.env, project);
    let name = app.short_path(&project.root.to_string_lossy());
    if args.revoke {
        let was = if trust.revoke()? { "is no longer" } else { "was not" };
        terminal::note(&format!("{name} {was} trusted"));
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(error) = &trust.error {
        bail!("{error}\nto start again, run `derot trust --revoke` first");
    }
    // Fail if the config or a note cannot be read, as the user could not see what they are
    // trusting.
    let notes = app.here.checked_notes()?;
    for kind in [NoteKind::State, NoteKind::Progress, NoteKind::Handoff] {
        notes.shared(kind)?;
    }

    let content = Content::read(&app.env, project);
    let difference = trust.difference(&content);
    let (page, if_empty) = match trust.is_reviewed() {
        true => (view::trust::difference(app, &difference), "Nothing waits.\n"),
        false => (view::trust::whole(app, &content), "This project has no notes or config yet.\n"),
    };
    match args.json {
        true => terminal::json_document(&Document::new(&content, &difference, &notes)?)?,
        false => terminal::print(if page.is_empty() { if_empty } else { &page })?,
    }
    // With no terminal to ask on, running the command counts as consent.
    let asks = !args.yes && !page.is_empty();
    let answer = asks.then(|| consent::ask("Trust these?")).flatten().transpose();
    if answer.context("cannot read the answer")? == Some(false) {
        terminal::note("nothing was changed");
        return Ok(ExitCode::from(1));
    }
    trust.accept(&content)?;
    terminal::note(&format!("{name} is trusted; undo with: derot trust --revoke"));
    Ok(ExitCode::SUCCESS)
}

impl Document {
    fn new(content: &Content, difference: &Difference, notes: &Notes<'_>) -> Result<Self> {
        let lines =
            |settings: &[String]| settings.iter().map(|line| terminal::safe(line)).collect();
        let private = notes.local_handoff()?;
        Ok(Self {
            pins: view::trust::pins(&content.pins),
            notes: content
                .notes
                .iter()
                .chain(&private)
                .map(|it| terminal::safe(&it.path))
                .collect(),
            config: content.config.as_deref().map(terminal::safe),
            difference: Changed {
                new_pins: view::trust::pins(&difference.new_pins),
                removed_pins: view::trust::pins(&difference.removed_pins),
                new_settings: lines(&difference.new_settings),
                removed_settings: lines(&difference.removed_settings),
            },
        })
    }
}
