//! `derot pin --suggest`. The ledger keeps only the best few, so the prompts are read again.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use derot_app::app::App;
use derot_app::session::select::select;
use derot_app::terminal::{self, DIM, Page};
use derot_language::{prompts, rules};
use derot_session::event::{Event, Kind, Origin, Place, Sink};
use derot_session::pins::{self, ActivePin, Typed};
use derot_text::{marks, text};
use serde::Serialize;

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    agent: &'a str,
    session: &'a str,
    candidates: &'a [Candidate],
}

#[derive(Serialize)]
struct Candidate {
    text: String,
    line: Option<u64>,
    /// Set when the line is in the log that this one was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    score: u8,
    pinned: bool,
}

#[derive(Default)]
struct Gather(Vec<Candidate>);

pub fn run(app: &App, name: Option<&Path>, json: bool) -> Result<()> {
    let selected = select(app, name, None)?;
    let session = &selected.session;
    let mut gather = Gather::default();
    // A subagent's prompts are another agent's words.
    if session.log.parent.is_none() && session.analysis.ledger.about.parent.is_none() {
        session.log.agent.read(&session.log, None, &mut gather)?;
    }
    let site = app.site_for(session.project());
    let notes = site.notes()?;
    let mut known =
        derot_app::rules::load(Some(&app.trusted(&notes)), session.record(app).as_ref());
    known.take_in(&session.analysis.ledger, true);
    let pinned: Vec<u64> = known.in_force().iter().map(ActivePin::key).collect();
    let Gather(mut candidates) = gather;
    for candidate in &mut candidates {
        candidate.pinned = pinned.contains(&pins::key(&candidate.text));
    }
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.score));

    if json {
        let (agent, session) = (session.log.agent.name(), session.id());
        terminal::json_document(&Document { agent, session, candidates: &candidates })?;
    } else {
        show(app, &candidates, &selected.name())?;
    }
    if session.tally.skipped() > 0 {
        let skipped = text::count(session.tally.skipped(), "line");
        terminal::warn(&format!("{skipped} of the log could not be read"));
    }
    selected.mention_others();
    Ok(())
}

/// A sentence that was said again is shown once.
fn show(app: &App, candidates: &[Candidate], session: &str) -> Result<()> {
    let (mut page, mut seen) = (Page::new(&app.env), HashSet::new());
    for candidate in candidates.iter().filter(|candidate| seen.insert(&candidate.text)) {
        let place = candidate.line.map_or("-".to_owned(), |line| format!("line {line}"));
        let pinned = if candidate.pinned { " (pinned)" } else { "" };
        page.entry(&place, DIM, 13, &format!("{}{pinned}", candidate.text));
    }
    terminal::print(&page.finish())?;
    terminal::note(&match candidates {
        [] => format!("nothing that you said in {session} reads like a standing rule"),
        _ => format!("from {session}, likeliest first; keep one with: derot pin \"TEXT\""),
    });
    Ok(())
}

impl Gather {
    fn prompt(&mut self, prompt: &str, place: &Place) {
        if marks::is_ours(prompt) {
            return;
        }
        let typed = Typed::read(prompt);
        self.0.extend(rules::candidates(&typed.rest).into_iter().map(|found| Candidate {
            text: text::excerpt(found.text, rules::MAX_BYTES),
            line: place.line,
            path: place.file.clone(),
            score: found.score,
            pinned: false,
        }));
    }
}

impl Sink for Gather {
    fn event(&mut self, Event { place, origin, kind }: Event) {
        match kind {
            _ if matches!(origin, Origin::Rewound | Origin::Subagent) => {}
            Kind::Prompt(prompt) => self.prompt(prompt.trim(), &place),
            Kind::Slash { name, args } if !prompts::is_housekeeping(&name) => {
                self.prompt(&args, &place);
            }
            // What the user typed when refusing a call.
            Kind::Result(result) => result.reason.iter().for_each(|why| self.prompt(why, &place)),
            Kind::Withdrawn { line } => self.0.retain(|c| c.path.is_some() || c.line < Some(line)),
            _ => {}
        }
    }

    fn reset(&mut self) {
        self.0.clear();
    }
}
