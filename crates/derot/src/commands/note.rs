//! `derot note`.

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use derot_app::app::App;
use derot_app::notebook::{self, EntryKind, Noted, Options};
use derot_app::{terminal, trust};
use derot_live::playbook::Inquiry;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// What the entry is; `done` goes to progress.md, and the rest to STATE.md
    #[arg(value_parser = kinds(), ignore_case = true)]
    kind: EntryKind,
    /// The entry, in quotes
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The reason for it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    /// The line of work that it belongs to; `done`, `next` and `failed` go to its section of progress.md
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// Where it comes from: a file, FILE:LINE or a URL
    #[arg(long, value_name = "SOURCE")]
    source: Option<String>,
    /// The entry of STATE.md that it replaces or settles: its text, or words that no other has
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    supersedes: Option<String>,
    /// Print where it went as JSON, with the current hypothesis and findings
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let is_option = args.text.starts_with("--") && !args.text.contains(char::is_whitespace);
    ensure!(!is_option, "there is no option {}\nsee `derot note --help`", args.text);
    let notes = app.here.checked_notes()?;
    let options = Options {
        why: args.why.as_deref(),
        track: args.track.as_deref(),
        source: args.source.as_deref(),
        supersedes: args.supersedes.as_deref(),
        by_agent: app.is_run_by_agent(),
    };
    trust::before_writing(app, notes.project).ok();
    let noted = notebook::add(&notes, args.kind, &args.text, &options, app.now)?;
    if noted.masked {
        terminal::warn("the entry holds what looks like a secret, which is masked in the note");
    }
    match args.json {
        true => terminal::json_document(&Document {
            noted,
            inquiry: notebook::inquiry(&app.trusted(&notes))?,
        })?,
        false => terminal::note(&noted.to_string()),
    }
    trust::mention_waiting(app, &notes);
    Ok(())
}

fn kinds() -> impl TypedValueParser<Value = EntryKind> {
    PossibleValuesParser::new(EntryKind::ALL.map(EntryKind::name))
        .try_map(|name| EntryKind::named(&name).ok_or("no such kind"))
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    noted: Noted,
    #[serde(flatten)]
    inquiry: Inquiry,
}
