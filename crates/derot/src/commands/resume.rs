//! `derot resume`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use derot_agents::{AGENTS, Log};
use derot_core::handoff::Stamp;
use derot_core::time::{self, MINUTE};
use derot_core::{brief, text};
use derot_store::git::Git;
use derot_store::notes::{Kind, Note, Notes};
use derot_store::process;
use serde::Serialize;

use crate::app::App;
use crate::session::draft::Handoff;
use crate::session::report::SCHEMA;
use crate::session::select::{self, Selected, select};
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// Draft the handoff from this session's log [default: use the saved one, else draft it from
    /// this project's newest session]
    session: Option<PathBuf>,
    /// Start this agent on the brief
    #[arg(long, value_name = "AGENT", conflicts_with = "json")]
    #[arg(value_parser = PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name())))]
    with: Option<String>,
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
            Ok(newest) => Some(draft(app, &newest, &notes, None)?),
            Err(_) if state.is_some() || progress.is_some() => None,
            Err(error) => return Err(error.context("nothing to resume: this project has no notes")),
        },
    };
    let stamp = handoff.as_ref().and_then(|note| Stamp::find(&note.text).ok().flatten());

    let git = Git(&site.project.root);
    let (repo, log) = (git.repo(), git.log());
    let written_at = handoff.as_ref().and_then(|note| git.last_commit_of(&note.path));
    let base = stamp.and_then(|stamp| stamp.head).or(written_at);
    let since = base.as_deref().and_then(|base| git.since(base));
    let text = brief::write(&brief::Sources {
        handoff: handoff.as_ref().map(borrow),
        state: state.as_ref().map(borrow),
        progress: progress.as_ref().map(borrow),
        git: repo.as_ref().map(|repo| brief::Git {
            repo,
            log: &log,
            base: base.as_deref().map(|base| (base, since.as_ref())),
            written: handoff.as_ref().and_then(|note| note.modified),
        }),
    });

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
        let notes = [&state, &progress, &handoff].into_iter().flatten().map(|n| n.path.as_str());
        view::json(&Document { schema: SCHEMA, text: &text, notes: notes.collect() })?;
    } else {
        view::print(&text)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn borrow(note: &Note) -> brief::Note<'_> {
    brief::Note { path: &note.path, text: &note.text }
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
/// taken in; of another's, the user is warned.
fn up_to_date(app: &App, note: Note, notes: &Notes<'_>) -> Result<Note> {
    let (Ok(Some(stamp)), Some(written)) = (Stamp::find(&note.text), note.modified) else {
        return Ok(note);
    };
    let mut logs = select::discover(app, Some(&notes.project.root));
    // The session that this command runs in is the one being resumed into.
    let calling = |log: &Log| log.agent.calling_session(&app.env).as_ref() == Some(&log.id);
    logs.retain(|log| log.parent.is_none() && log.modified > written);
    let (own, others): (Vec<Log>, Vec<Log>) =
        logs.into_iter().partition(|log| stamp.is_of(log.agent.name(), &log.id));
    let other = others.iter().filter(|log| !calling(log) && log.modified - written > 5 * MINUTE);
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
