//! `derot handoff`.

use std::path::PathBuf;

use anyhow::Result;
use derot_app::app::App;
use derot_app::session::draft::{Handoff, Saved};
use derot_app::session::history::History;
use derot_app::session::select::{Selected, select};
use derot_app::{terminal, trust};
use derot_text::text::count;
use derot_views::handoff::Refreshed;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// A log's path, a session's id or its start, or - for standard input [default: the calling
    /// agent's session unless it is fresh, else this project's last session that did work]
    session: Option<PathBuf>,
    /// Print the note, and write no file
    #[arg(long)]
    stdout: bool,
    /// Print the note and every item as JSON, and write no file
    #[arg(long)]
    json: bool,
    /// Write handoff.md in the project, to be committed, and update STATE.md and progress.md; it quotes your prompts
    #[arg(long, conflicts_with_all = ["stdout", "json"])]
    shared: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let mut selected = select(app, args.session.as_deref(), None)?;
    if args.session.is_none() {
        selected = History::here(app).for_handoff(selected)?;
    }
    let site = app.site_for(selected.session.project());
    let notes = site.checked_notes()?;
    let handoff = Handoff::new(app, &selected, &notes)?;
    let session = &selected.session;

    if args.stdout || args.json {
        // Printing shows this session alone, with the edits that were made to its own note.
        let old = app.trusted(&notes).handoff()?.filter(|note| handoff.is_source_of(note));
        let page = handoff.page(old.as_ref())?;
        match args.json {
            true => terminal::json_document(&Document::new(&handoff, &selected, &page))?,
            false => terminal::print(&terminal::safe(&page.text))?,
        }
        selected.mention_others();
        trust::mention_waiting(app, &notes);
        return Ok(());
    }

    let Saved { path, kept, others, passed_over, .. } =
        handoff.save(app, session, &notes, args.shared)?;

    let elsewhere = site.project != app.here.project;
    let shown =
        if elsewhere { site.project.root.join(&path).to_string_lossy().into_owned() } else { path };
    terminal::note(&format!("wrote {} from {}", app.short_path(&shown), selected.name()));
    if let Some(path) = passed_over {
        let path = terminal::safe(&path);
        terminal::note(&format!(
            "it quotes your prompts, so {path} is unchanged; --shared writes there"
        ));
    }
    if !others.is_empty() {
        terminal::note(&format!("updated {}", others.join(" and ")));
    }
    if app.site_of(session.project()).is_none() {
        terminal::note(
            "the session's own folder is not on this machine, so the note is in this one",
        );
    }
    if kept > 0 {
        terminal::note(&format!("kept {} that derot did not write", count(kept, "line")));
    }
    selected.mention_others();
    trust::mention_waiting(app, &notes);
    let there = if elsewhere { " there" } else { "" };
    let agent = session.log.agent.integration().launcher;
    let with = agent.map(|agent| format!(" --with {}", agent.name())).unwrap_or_default();
    terminal::note(&format!("read it, then run{there}: derot resume{with}"));
    Ok(())
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    agent: &'a str,
    session: &'a str,
    path: &'a str,
    text: String,
    left_out: usize,
    sections: Vec<Section<'a>>,
    edited: Vec<String>,
    failing: Vec<Failing<'a>>,
}

#[derive(Serialize)]
struct Section<'a> {
    title: &'a str,
    items: Vec<&'a str>,
}

#[derive(Serialize)]
struct Failing<'a> {
    command: &'a str,
    line: Option<u64>,
    errors: Vec<&'a str>,
}

impl<'a> Document<'a> {
    fn new(handoff: &'a Handoff, selected: &'a Selected, page: &Refreshed) -> Self {
        let session = &selected.session;
        let failing =
            session.analysis.ledger.checks.all.iter().filter(|record| record.is_failing());
        let failing = failing.map(|record| Failing {
            command: &record.ran.command,
            line: record.ran.mark.place.line,
            errors: record.open.iter().map(|open| open.failure.message.as_str()).collect(),
        });
        Self {
            agent: session.log.agent.name(),
            session: session.id(),
            path: &selected.shown,
            text: terminal::safe(&page.text),
            left_out: page.left_out,
            sections: handoff
                .draft
                .sections()
                .map(|(title, items)| Section { title, items })
                .collect(),
            edited: handoff.draft.edited.clone(),
            failing: failing.collect(),
        }
    }
}
