//! `derot resume`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::PossibleValuesParser;
use derot_app::app::App;
use derot_app::session::draft::Handoff;
use derot_app::session::history::History;
use derot_app::session::select::{self, Selected, select};
use derot_app::session::{self};
use derot_app::{terminal, trust};
use derot_live::effect::Ending;
use derot_run::packs;
use derot_session::ledger::work::Work;
use derot_store::config::Budget;
use derot_store::notes::{Note, NoteKind, Notes};
use derot_store::process;
use derot_store::state::State;
use derot_text::text;
use derot_text::time::{self, MINUTE};
use derot_views::brief;
use derot_views::handoff::Stamp;
use serde::Serialize;

/// Linux passes a program no argument over 128 KiB, and Windows no command line over 32 KiB.
const MAX_ARGUMENT: usize = if cfg!(windows) { 30_000 } else { 130_000 };

#[derive(clap::Args)]
pub struct Args {
    /// Draft the handoff from this session's log [default: use the saved one, else draft it from
    /// this project's last session that did work]
    session: Option<PathBuf>,
    /// Start this agent on the brief
    #[arg(long, value_name = "AGENT", conflicts_with = "json")]
    #[arg(value_parser = PossibleValuesParser::new(derot_agents::launchers().map(|agent| agent.name())))]
    with: Option<String>,
    /// Add the code that the work needs, in this many tokens [default: 8k]
    #[arg(long, value_name = "TOKENS", num_args = 0..=1, default_missing_value = "8k")]
    pack: Option<Budget>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    text: &'a str,
    notes: Vec<&'a str>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let named = args.session.as_deref().map(|name| select(app, Some(name), None)).transpose()?;
    let site =
        named.as_ref().map_or(app.here.clone(), |named| app.site_for(named.session.project()));
    let notes = site.checked_notes()?;
    let trusted = app.trusted(&notes);
    let (state, progress) = (trusted.shared(NoteKind::State)?, trusted.shared(NoteKind::Progress)?);
    let saved = trusted.handoff()?;
    trust::mention_withheld(&trusted);
    let handoff = match (named, saved) {
        (Some(named), saved) => Some(draft(app, &named, &notes, saved)?),
        (None, Some(saved)) => Some(up_to_date(app, saved, &notes)?),
        (None, None) => last_session(app, &notes)?,
    };
    if handoff.is_none() && state.is_none() && progress.is_none() {
        let root = app.short_path(&site.project.root.to_string_lossy());
        let none = select::none_found(app, &format!("earlier session of {root}"));
        bail!(
            "nothing to resume: this project has no notes, and derot {none}\ntry `derot sessions --all`, or `derot demo`"
        );
    }
    let sources = session::brief::Notes { state, progress, handoff };
    let mut text = sources.brief(&site.project, brief::MAX_CHARS);
    trust::mention_left_out(&trusted, &text);
    if let Some(budget) = args.pack {
        let texts = [&sources.handoff, &sources.state].into_iter().flatten();
        let mut request = packs::for_notes(texts.map(|note| note.text.as_str()), budget.0);
        request.max_bytes = args.with.as_ref().map(|_| MAX_ARGUMENT.saturating_sub(text.len()));
        text = packs::add_to(text, request, &site.project, &notes);
    }

    if let Some(name) = &args.with {
        let agent = derot_agents::named(name).and_then(|agent| agent.integration().launcher);
        let launch = agent.context("no such agent")?.interactive(&text);
        let code = process::hand_over(launch.program, &launch.args, &site.project.root);
        return code.map(|code| ExitCode::from(code as u8)).map_err(|e| match e.kind() {
            ErrorKind::NotFound => {
                anyhow!("cannot start `{}`: it is not on the PATH", launch.program)
            }
            _ => anyhow!("cannot start `{}`: {e}", launch.program),
        });
    }
    if args.json {
        let notes = [&sources.state, &sources.progress, &sources.handoff];
        let notes = notes.into_iter().flatten().map(|note| note.path.as_str());
        terminal::json_document(&Document { text: &text, notes: notes.collect() })?;
    } else {
        terminal::print(&text)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The handoff of a project that has no saved one.
fn last_session(app: &App, notes: &Notes<'_>) -> Result<Option<Note>> {
    let history = History::here(app);
    let Some(found) = history.last() else { return Ok(without_log(app, |_| true)) };
    let rank = (found.work == Work::Worked, found.log.modified);
    match without_log(app, |ending| (ending.matters(), ending.time) > rank) {
        None => draft(app, &history.read(found)?, notes, None).map(Some),
        saved => Ok(saved),
    }
}

/// The handoff that hooks saved last, if it is `wanted` and derot finds no log of its session.
fn without_log(app: &App, wanted: impl Fn(&Ending) -> bool) -> Option<Note> {
    let (state, project) = (State::open(&app.env)?, &app.here.project);
    let ending = state.last_saved(project).filter(wanted)?;
    let logs = derot_agents::named(&ending.agent)?.discover(&app.env, Some(&project.root));
    let note = state.record(&ending.agent, &ending.session).handoff().ok()??;
    logs.iter().all(|log| log.id != ending.session).then(|| {
        let id = text::short_id(&ending.session);
        terminal::note(&format!("using the handoff that hooks saved of {} {id}", ending.agent));
        Note { path: app.short_path(&note.path), ..note }
    })
}

/// A handoff made for this brief alone, and saved nowhere.
fn draft(app: &App, selected: &Selected, notes: &Notes<'_>, saved: Option<Note>) -> Result<Note> {
    let handoff = Handoff::new(app, selected, notes)?;
    let text = handoff.page(saved.filter(|note| handoff.is_source_of(note)).as_ref())?.text;
    let id = text::short_id(selected.session.id());
    selected.announce("drafted the handoff from");
    Ok(Note { path: format!("derot handoff {id} --stdout"), text, modified: None })
}

/// Brings a saved handoff up to date, since a stale one would mislead the next session. Later work
/// by the note's own session, or by one that took the work over, is included. Later work by any
/// other session only gives a warning.
fn up_to_date(app: &App, note: Note, notes: &Notes<'_>) -> Result<Note> {
    let (Ok(stamp), Some(written)) = (Stamp::find(&note.text), note.modified) else {
        return Ok(note);
    };
    let stamp = stamp.unwrap_or_default();
    let history = History::here(app).since(written);
    if let Some(found) = history.successor(&stamp, written) {
        let later = history.read(found)?;
        let id = text::short_id(later.session.id());
        terminal::note(&format!(
            "session {id} did more work after {} was written; the brief is of that",
            note.path
        ));
        let text = Handoff::new(app, &later, notes)?.page(Some(&note))?.text;
        return Ok(Note { path: format!("derot handoff {id} --stdout"), text, modified: None });
    }
    let is_later = |ending: &Ending| ending.worked && ending.started > written;
    if let Some(saved) = without_log(app, is_later) {
        return Ok(saved);
    }
    let other = (!stamp.session.is_empty()).then(|| history.other_than(&stamp)).flatten();
    if let Some(log) = other.filter(|log| log.modified - written > 5 * MINUTE) {
        let (later, id) = (time::span(log.modified - written), text::short_id(&log.id));
        terminal::warn(&format!(
            "session {id} was active {later} after {} was written; `derot resume {id}` starts from it",
            note.path
        ));
    }
    let Some(log) = history.source_of(&stamp).cloned() else { return Ok(note) };
    let handoff = Handoff::new(app, &select::named(app, log, None)?, notes)?;
    // Stamped as before, so that the brief tells what git has gained since the note was saved.
    let text = Handoff { head: stamp.head, ..handoff }.page(Some(&note))?.text;
    if text != note.text {
        terminal::note(&format!(
            "its session went on after {} was written; the brief includes that",
            note.path
        ));
    }
    Ok(Note { text, ..note })
}
