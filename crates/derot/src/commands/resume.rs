//! `derot resume`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use derot_agents::{AGENTS, Log};
use derot_core::handoff::Stamp;
use derot_core::time::{self, MINUTE, Millis};
use derot_core::{brief, text};
use derot_store::config::Budget;
use derot_store::endings::Ending;
use derot_store::notes::{Kind, Note, Notes};
use derot_store::process;
use derot_store::state::State;
use serde::Serialize;

use crate::app::App;
use crate::session::draft::Handoff;
use crate::session::report::SCHEMA;
use crate::session::select::{self, Selected, select};
use crate::{hook, packs, session, view};

/// Linux passes a program no argument over 128 KiB, and Windows no command line over 32 KiB.
const MAX_ARGUMENT: usize = if cfg!(windows) { 30_000 } else { 130_000 };

#[derive(clap::Args)]
pub struct Args {
    /// Draft the handoff from this session's log [default: use the saved one, else draft it from
    /// this project's newest session]
    session: Option<PathBuf>,
    /// Start this agent on the brief
    #[arg(long, value_name = "AGENT", conflicts_with = "json")]
    #[arg(value_parser = PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name())))]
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
    schema: u32,
    text: &'a str,
    notes: Vec<&'a str>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let named = args.session.as_deref().map(|name| select(app, Some(name), None)).transpose()?;
    let site =
        named.as_ref().map_or(app.here.clone(), |named| app.site_for(named.session.project()));
    let notes = Notes { project: &site.project, config: site.checked_config()? };
    let (state, progress) = (notes.shared(Kind::State)?, notes.shared(Kind::Progress)?);
    let handoff = match (named, notes.handoff()?) {
        (Some(named), saved) => Some(draft(app, &named, &notes, saved)?),
        (None, Some(saved)) => Some(up_to_date(app, saved, &notes)?),
        (None, None) => match select(app, None, None) {
            Ok(newest) => {
                match without_log(app, |ending| ending.time > newest.session.log.modified) {
                    None => Some(draft(app, &newest, &notes, None)?),
                    saved => saved,
                }
            }
            Err(error) => match without_log(app, |_| true) {
                None if state.is_none() && progress.is_none() => {
                    return Err(error.context("nothing to resume: this project has no notes"));
                }
                saved => saved,
            },
        },
    };
    let sources = session::brief::Notes { state, progress, handoff };
    let mut text = sources.brief(&site.project, brief::MAX_CHARS);
    if let Some(budget) = args.pack {
        let texts = [&sources.handoff, &sources.state].into_iter().flatten();
        let mut request = packs::for_notes(texts.map(|note| note.text.as_str()), budget.0);
        request.max_bytes = args.with.as_ref().map(|_| MAX_ARGUMENT.saturating_sub(text.len()));
        text = packs::add_to(text, request, &site.project, &notes);
    }

    if let Some(name) = &args.with {
        let launch = derot_agents::named(name).context("no such agent")?.launch(&text);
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
        view::json(&Document { schema: SCHEMA, text: &text, notes: notes.collect() })?;
    } else {
        view::print(&text)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The handoff that hooks saved last, if it is `wanted` and derot finds no log of its session.
fn without_log(app: &App, wanted: impl Fn(&Ending) -> bool) -> Option<Note> {
    let (state, project) = (State::open(&app.env)?, &app.here.project);
    let ending = state.last_saved(project).filter(wanted)?;
    let logs = derot_agents::named(&ending.agent)?.discover(&app.env, Some(&project.root));
    let note = state.record(&ending.agent, &ending.session).handoff().ok()??;
    logs.iter().all(|log| log.id != ending.session).then(|| {
        let id = text::short_id(&ending.session);
        view::note(&format!("using the handoff that hooks saved of {} {id}", ending.agent));
        Note { path: view::short_path(app, &note.path), ..note }
    })
}

/// The newest of `logs` that hooks saw start after a note was `written`, and that changed files.
/// It took the work over, and ended with no handoff of its own.
fn successor(app: &App, mut logs: Vec<&Log>, written: Millis) -> Option<Selected> {
    let state = State::open(&app.env)?;
    logs.retain(|log| hook::started(&state.record(log.agent.name(), &log.id)) > Some(written));
    logs.sort_by_key(|log| std::cmp::Reverse(log.modified));
    let read = logs.into_iter().filter_map(|log| select::named(app, log.clone(), None).ok());
    read.take(5).find(|later| !later.session.analysis.ledger.files.edited.is_empty())
}

/// A handoff made for this brief alone, and saved nowhere.
fn draft(app: &App, selected: &Selected, notes: &Notes<'_>, saved: Option<Note>) -> Result<Note> {
    let handoff = Handoff::new(app, selected, notes)?;
    let text = handoff.page(saved.filter(|note| handoff.is_source_of(note)).as_ref())?.text;
    let id = text::short_id(selected.session.id());
    if let Some(choice) = &selected.choice {
        let agent = selected.session.log.agent.name();
        view::note(&format!("drafted the handoff from {agent} {id} ({})", choice.why));
        selected.mention_others();
    }
    Ok(Note { path: format!("derot handoff {id} --stdout"), text, modified: None })
}

/// A note that work has overtaken would mislead the next session. Its own session's later work is
/// taken in, and so is a successor's; of any other's, the user is warned.
fn up_to_date(app: &App, note: Note, notes: &Notes<'_>) -> Result<Note> {
    let (Ok(stamp), Some(written)) = (Stamp::find(&note.text), note.modified) else {
        return Ok(note);
    };
    let stamp = stamp.unwrap_or_default();
    let mut logs = select::discover(app, Some(&notes.project.root));
    // The session that this command runs in is the one being resumed into.
    let calling = |log: &Log| log.agent.calling_session(&app.env).as_ref() == Some(&log.id);
    logs.retain(|log| log.parent.is_none() && log.modified > written);
    let (own, others): (Vec<Log>, Vec<Log>) =
        logs.into_iter().partition(|log| stamp.is_of(log.agent.name(), &log.id));
    let others: Vec<&Log> = others.iter().filter(|log| !calling(log)).collect();
    if let Some(later) = successor(app, others.clone(), written) {
        let id = text::short_id(later.session.id());
        view::note(&format!(
            "session {id} did more work after {} was written; the brief is of that",
            note.path
        ));
        let text = Handoff::new(app, &later, notes)?.page(Some(&note))?.text;
        return Ok(Note { path: format!("derot handoff {id} --stdout"), text, modified: None });
    }
    let is_later = |ending: &Ending| ending.edited && ending.started > written;
    if let Some(saved) = without_log(app, is_later) {
        return Ok(saved);
    }
    let stamped = !stamp.session.is_empty();
    let other = others.into_iter().filter(|log| stamped && log.modified - written > 5 * MINUTE);
    if let Some(log) = other.max_by_key(|log| log.modified) {
        let (later, id) = (time::span(log.modified - written), text::short_id(&log.id));
        view::warn(&format!(
            "session {id} was active {later} after {} was written; `derot resume {id}` starts from it",
            note.path
        ));
    }
    let Some(log) = own.into_iter().next() else { return Ok(note) };
    let handoff = Handoff::new(app, &select::named(app, log, None)?, notes)?;
    // Stamped as before, so that the brief tells what git has gained since the note was saved.
    let text = Handoff { head: stamp.head, ..handoff }.page(Some(&note))?.text;
    if text != note.text {
        view::note(&format!(
            "its session went on after {} was written; the brief includes that",
            note.path
        ));
    }
    Ok(Note { text, ..note })
}
