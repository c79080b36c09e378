//! `derot lint`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use derot_app::app::App;
use derot_app::rules;
use derot_app::session::select::{self, Selected};
use derot_app::session::{Session, draft};
use derot_app::terminal::{self, safe};
use derot_live::playbook::Playbook;
use derot_notes::superseded::Superseded;
use derot_store::notes::{NoteKind, Notes};
use derot_store::project::Project;
use derot_store::survey::Survey;
use derot_text::paths::{self, Nature};
use derot_views::handoff::Stamp;
use derot_views::lint::{self, Document, DocumentKind, Options, Severity, World, against};
use serde::Serialize;

use crate::view::findings::{self, Checked, Row};

const STDIN: &str = "-";

#[derive(clap::Args)]
pub struct Args {
    /// Notes to check, or - for standard input [default: the project's handoff, state and progress notes]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also list this session's pins, edited files and open failures that the notes leave out
    #[arg(long, value_name = "SESSION")]
    against: Option<PathBuf>,
    /// Also check that each finding cites a source, and that each quotation is in it [default: with the research playbook]
    #[arg(long)]
    research: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let notes = app.here.checked_notes()?;
    let research = args.research || notes.config.playbook.on == Some(Playbook::Research);
    let streams = args.files.iter().chain(&args.against).filter(|path| *path == Path::new(STDIN));
    ensure!(streams.count() < 2, "standard input can be read only once");
    let mut files = match args.files.is_empty() {
        true => own(&notes)?,
        false => args.files.iter().map(|path| given(app, path)).collect::<Result<_>>()?,
    };
    ensure!(
        !files.is_empty() || args.against.is_none(),
        "this project has no notes to hold against the session\ngive a file, or run `derot handoff`"
    );
    let against = args.against.as_deref().map(|name| select::select(app, Some(name), None));
    let against = against.transpose()?;
    let state = notes.shared(NoteKind::State).ok().flatten();
    let superseded = state.map(|note| Superseded::read(&note.text)).unwrap_or_default();

    let here = Survey::new(notes.project, &app.env);
    for file in &mut files {
        // A note is held against the project that it is in.
        let other = other_project(notes.project, &mut file.document);
        let there = other.as_ref().map(|project| Survey::new(project, &app.env));
        let world = there.as_ref().unwrap_or(&here);
        let own = against.is_none().then(|| its_session(app, &file.document, world)).flatten();
        let session = against.as_ref().map(|selected| &selected.session).or(own.as_ref());
        let options = Options {
            kind: configured_kind(&notes, &file.document.path),
            research,
            ledger: session.map(|session| &session.analysis.ledger),
            superseded: &superseded,
        };
        file.findings = lint::check(&file.document, &options, world);
    }
    if let Some(selected) = &against {
        let omitted = left_out(app, selected, &notes, &files)?;
        files[0].findings.extend(omitted);
    }

    let names: Vec<String> = files.iter().map(|file| file.shown.clone()).collect();
    if args.json {
        terminal::json_document(&Report { files: &names, findings: findings::rows(&files) })?;
    } else if files.is_empty() {
        terminal::note(
            "this project has no notes yet; `derot note` and `derot handoff` write them",
        );
    } else {
        terminal::print(&findings::render(app, &files))?;
        let names = derot_text::page::some(&names, 4);
        terminal::note(&format!("{} in {names}", findings::tally(&files)));
    }
    Ok(ExitCode::from(u8::from(findings::total(&files, Severity::Error) > 0)))
}

fn own(notes: &Notes<'_>) -> Result<Vec<Checked>> {
    let all = [notes.handoff()?, notes.shared(NoteKind::State)?, notes.shared(NoteKind::Progress)?];
    // A private handoff may be newer than the one that is about to be committed.
    let mut all: Vec<_> =
        all.into_iter().chain([notes.shared(NoteKind::Handoff)?]).flatten().collect();
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|note| seen.insert(note.path.clone()));
    Ok(all.iter().map(|note| unchecked(&note.path, &note.path, &note.text)).collect())
}

fn given(app: &App, path: &Path) -> Result<Checked> {
    let (shown, text) = (path.to_string_lossy(), derot_app::app::read_input(path)?);
    if path == Path::new(STDIN) {
        return Ok(unchecked(STDIN, STDIN, &text));
    }
    let full = paths::resolve("", &std::path::absolute(path)?.to_string_lossy());
    let root = paths::resolve("", &app.here.project.root.to_string_lossy());
    Ok(unchecked(&shown, paths::below(&root, &full).unwrap_or(&full), &text))
}

fn unchecked(shown: &str, path: &str, text: &str) -> Checked {
    let document = Document::new(path.trim_start_matches("./"), text);
    Checked { shown: safe(shown), document, findings: Vec::new() }
}

/// The repository of a note outside this project, from whose root its path is then given.
fn other_project(here: &Project, document: &mut Document) -> Option<Project> {
    let path = Path::new(&document.path);
    let project = Project::around(path.parent().filter(|_| path.is_absolute())?);
    if project == *here || !project.root.join(".git").exists() {
        return None;
    }
    document.path = path.strip_prefix(&project.root).ok()?.to_string_lossy().into_owned();
    Some(project)
}

fn configured_kind(notes: &Notes<'_>, path: &str) -> Option<DocumentKind> {
    let kinds = [
        (NoteKind::Handoff, DocumentKind::Handoff),
        (NoteKind::State, DocumentKind::State),
        (NoteKind::Progress, DocumentKind::Progress),
    ];
    let is_it = |file| notes.shared_path(file).trim_start_matches("./") == path;
    kinds.into_iter().find_map(|(file, kind)| is_it(file).then_some(kind))
}

/// The session to compare a note with: the one that a handoff names, or else the project's newest.
/// It is used only if the note was written after the session's last check, and no code has changed
/// since the session ended.
fn its_session(app: &App, document: &Document, world: &dyn World) -> Option<Session> {
    let written = world
        .modified(&document.path)
        .filter(|_| app.here.project.root.join(&document.path).exists())?;
    let stamp = Stamp::find(&document.text).ok().flatten();
    let logs = select::discover(app, Some(&app.here.project.root)).into_iter().filter(|log| {
        log.parent.is_none() && stamp.as_ref().is_none_or(|it| it.is_of(log.agent.name(), &log.id))
    });
    let log = logs.max_by_key(|log| log.modified)?;
    let is_code = |path: &&String| matches!(paths::nature(path), Nature::Source | Nature::Test);
    if world.files().iter().filter(is_code).any(|path| world.modified(path) > Some(log.modified)) {
        return None;
    }
    let session = Session::read(app, log).ok()?;
    let checked = session.analysis.ledger.checks.all.last()?.ran.mark.place.time?;
    (checked <= written).then_some(session)
}

fn left_out(
    app: &App,
    selected: &Selected,
    notes: &Notes<'_>,
    files: &[Checked],
) -> Result<Vec<lint::Finding>> {
    let (session, ledger) = (&selected.session, &selected.session.analysis.ledger);
    let mut rules = rules::load(None, session.record(app).as_ref());
    rules.take_in(ledger, notes.config.hooks.agent_pins);
    let pins: Vec<String> = rules.in_force().into_iter().map(|rule| rule.text).collect();
    let handoff = draft::Handoff::with_rules(app, session, &selected.shown, notes, &rules)?;
    let mut edited = handoff.draft.edited;
    edited.retain(|path| files.iter().all(|file| file.document.path != *path));
    let summary: Vec<&str> = files.iter().map(|file| file.document.text.as_str()).collect();
    Ok(against::left_out(&summary.join("\n"), ledger, &pins, &edited))
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Report<'a> {
    files: &'a [String],
    findings: Vec<Row<'a>>,
}
