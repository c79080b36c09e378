//! `derot playbook`.

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use derot_app::app::App;
use derot_app::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page};
use derot_app::trust;
use derot_live::playbook::{Playbook, Settings};
use derot_notes::constraints;
use derot_store::checkout::Checkout;
use derot_store::config::PROJECT_CONFIG;
use derot_store::config_file::ConfigFile;
use derot_store::notes::{NoteKind, Notes};
use derot_store::trust::Trust;
use derot_text::time::{MINUTE, Millis};
use serde::Serialize;
use serde_json::{Map, Value, json};

const OFF: &str = "off";

#[derive(clap::Args)]
pub struct Args {
    /// The playbook to turn on in this project [default: list them]
    #[arg(value_parser = names())]
    name: Option<String>,
    /// Print the playbooks as JSON
    #[arg(long)]
    json: bool,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document {
    on: Option<Playbook>,
    trusted: bool,
    playbooks: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    on: bool,
    about: &'static str,
    settings: Map<String, Value>,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let notes = app.here.checked_notes()?;
    let mut settings = notes.config.playbook;
    if let Some(name) = &args.name {
        settings.on = Playbook::named(name);
        match settings.on {
            Some(book) => turn_on(app, &notes, book)?,
            None => turn_off(app, &notes)?,
        }
        trust::mention_waiting(app, &notes);
    }
    let trust = Trust::of(&app.env, notes.project);
    let document = Document {
        on: settings.on,
        trusted: trust.has_record() && trust.config().playbook.on == settings.on,
        playbooks: Playbook::ALL.into_iter().map(|book| entry(book, &settings)).collect(),
    };
    if args.json {
        terminal::json_document(&document)?;
    } else if args.name.is_none() {
        list(app, &document)?;
    }
    Ok(())
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(Playbook::ALL.map(Playbook::name).into_iter().chain([OFF]))
}

fn turn_on(app: &App, notes: &Notes<'_>, book: Playbook) -> Result<()> {
    if book == Playbook::Refactor {
        ensure!(
            notes
                .shared(NoteKind::State)?
                .is_some_and(|note| !constraints::read(&note.text).is_empty()),
            "the refactor playbook needs pinned constraints, and this project has none\n\
             pin what must not change first: derot pin \"Keep the public API as it is.\""
        );
    }
    let state = if set(app, notes, book.name())? { "is now on" } else { "was already on" };
    terminal::note(&format!("the {} playbook {state} in {PROJECT_CONFIG}", book.name()));
    if book == Playbook::MultiFile && Checkout::open(notes.project).is_err() {
        terminal::warn("this is no git repository, so diffs are saved and no checkpoints are made");
    }
    Ok(())
}

fn turn_off(app: &App, notes: &Notes<'_>) -> Result<()> {
    match notes.config.playbook.on {
        Some(book) => {
            set(app, notes, OFF)?;
            terminal::note(&format!("the {} playbook is now off in {PROJECT_CONFIG}", book.name()));
        }
        None => terminal::note("no playbook was on"),
    }
    Ok(())
}

/// Whether that changed the file.
fn set(app: &App, notes: &Notes<'_>, name: &str) -> Result<bool> {
    let _lock = notes.lock()?;
    let mut file = ConfigFile::of_project(notes.project)?;
    file.set(&["playbook"], "use", name)?;
    let trusted = trust::before_writing(app, notes.project)
        .and_then(|trust| trust.accept_settings(&format!("playbook.use = \"{name}\"")));
    if let Err(error) = trusted {
        terminal::warn(&format!("run `derot trust` for hooks to use this: {error}"));
    }
    Ok(file.save()?)
}

fn list(app: &App, document: &Document) -> Result<()> {
    let mut page = Page::new(&app.env);
    for Entry { name, on, about, settings } in &document.playbooks {
        let label = if *on { format!("{name} (on)") } else { (*name).to_owned() };
        page.entry(&label, if *on { GREEN } else { BOLD }, 17, about);
        let settings: Vec<_> =
            settings.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        page.styled_entry(("", PLAIN), 17, (&settings.join(", "), DIM));
    }
    terminal::print(&page.finish())?;
    match document.on {
        None => terminal::note("none is on; `derot playbook NAME` turns one on"),
        Some(_) if !document.trusted => {
            terminal::warn("it does nothing until you run `derot trust`")
        }
        Some(_) => {}
    }
    Ok(())
}

fn entry(book: Playbook, it: &Settings) -> Entry {
    let (about, mut settings) = match book {
        Playbook::Refactor => (
            "Has the pinned constraints confirmed again, and flags edits with no check",
            json!({"confirm_every": it.confirm_every, "max_unchecked": span(it.max_unchecked)}),
        ),
        Playbook::MultiFile => (
            "Saves each diff, says which earlier changes an edit bears on, and makes checkpoints",
            json!({"checkpoint_every": it.checkpoint_every, "keep_checkpoints": it.keep_checkpoints,
                "keep_diffs": it.keep_diffs, "keep_logs": it.keep_logs}),
        ),
        Playbook::Research => (
            "Asks for a finding with its source after each document, which `lint` then checks",
            json!({"max_documents": it.max_documents}),
        ),
        Playbook::Debug => (
            "Keeps the original error and a hypothesis, and asks whether it still holds",
            json!({"restate_every": it.restate_every, "reset_after": it.reset_after}),
        ),
    };
    let settings = settings.as_object_mut().map(std::mem::take).unwrap_or_default();
    Entry { name: book.name(), on: it.on == Some(book), about, settings }
}

/// As the config takes it.
fn span(length: Millis) -> String {
    match length % MINUTE {
        0 => format!("{} min", length / MINUTE),
        _ => format!("{}s", length as f64 / 1e3),
    }
}
