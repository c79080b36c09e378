//! The one-page note from which a fresh agent can safely carry on.
//!
//! Invariants: the same ledger and repository give the same text; every line is a fact from them,
//! a marked quotation, or marked `(unverified)`; no next step is invented; items are never cut.
//! What the log does not prove, such as that a step is open or a sentence is a rule, is never
//! asserted. It is quoted with what has followed it, or left out once later evidence outdates it.

mod ahead;
mod done;
mod failed;
mod goal;
mod merge;
mod progress;
mod pushback;
mod rules;
mod since;
pub mod status;
mod summary;
mod talk;
#[cfg(test)]
mod tests;
mod trail;

pub use derot_session::stamp::{NewerFormat, Stamp};
pub use merge::{Refreshed, refresh};
pub use summary::Summary;

use derot_notes::Topic;
use derot_notes::superseded::Superseded;
use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::pins::ActivePin;
use derot_text::page::{Item, Need};
use derot_text::{marks, text, time};

use self::since::Since;
use crate::repo::Repo;

pub const MAX_CHARS: usize = 6_000;
/// About what the title, the introduction, the headings and the stamp take of a page.
const FRAME_CHARS: usize = 1_000;
/// The agent's last messages and calls get the room that is left, but at least this much.
const MIN_TRAIL_CHARS: usize = 1_500;
/// Stands in an empty section of a brief, and in those of the last release's handoffs.
pub(crate) const PLACEHOLDER: &str = "None recorded.";

/// All that a handoff is made from.
pub struct Sources<'a> {
    pub agent: &'a str,
    pub session: &'a str,
    pub log: &'a str,
    pub ledger: &'a Ledger,
    pub subagents: &'a [Ledger],
    /// `None` when the project is gone or is no repository.
    pub repo: Option<&'a Repo>,
    /// The session's commits that no branch holds any more.
    pub lost_commits: &'a [String],
    /// The project's and the session's.
    pub rules: &'a [ActivePin],
    /// The keys of pins that the user has lifted.
    pub lifted: &'a [u64],
    /// Where the shared notes would be: writing them must not change what a handoff says.
    pub notes: &'a [String],
    /// Decisions that the project's state note has since replaced.
    pub superseded: &'a Superseded,
}

/// A handoff before it is fitted to a page.
pub struct Draft {
    /// Every file that the session or its subagents changed.
    pub edited: Vec<String>,
    pub summary: Summary,
    title: String,
    intro: String,
    sections: Vec<(Topic, Vec<Item>)>,
    agent: String,
    session: String,
}

impl Draft {
    pub fn new(sources: &Sources<'_>) -> Self {
        let about = &sources.ledger.about;
        let section = |topic: Topic| match topic {
            Topic::Goal => goal::goal(sources.ledger),
            Topic::Rules => rules::rules(sources),
            Topic::Decisions => talk::decisions(sources),
            Topic::Done => done::done(sources),
            Topic::InProgress => progress::work_ahead(sources.ledger),
            Topic::Failed => failed::failed(sources),
            Topic::Questions => progress::questions(sources.ledger),
            Topic::Verify => failed::verify(sources),
            _ => Vec::new(),
        };
        let project = text::excerpt(derot_text::paths::file_name(&about.project), 60);
        let plan = goal::current_plan(sources.ledger)
            .filter(|plan| Since::of(&plan.place, sources.ledger).requests < ahead::STALE_REQUESTS);
        let title = about
            .title
            .clone()
            .or(plan.map(|plan| plan.title.clone()))
            .or(Some(project).filter(|name| !name.is_empty()));
        let when = about.updated.and_then(time::date_time).map(|t| format!(" as of {t}"));
        // Name the folder only when the project is not at hand. Otherwise the reader is already in
        // it.
        let folder = Some(text::excerpt(&about.project, 200))
            .filter(|f| sources.repo.is_none() && !f.is_empty());
        let folder =
            folder.map(|folder| format!(" in {}", text::code(&folder))).unwrap_or_default();
        let delegated = if about.parent.is_some() {
            " This was a subagent: another agent wrote its prompts."
        } else {
            ""
        };
        let lines = if about.last_line.is_some() { "; L12 is its line 12" } else { "" };
        let mut sections = Topic::HANDOFF.map(|topic| (topic, section(topic)));
        let ending = progress::ending(sources);
        let needed = sections
            .iter()
            .flat_map(|(_, items)| items)
            .chain(&ending)
            .filter(|it| it.need < Need::Low);
        let used: usize = needed.map(|item| item.text.chars().count() + 8).sum();
        let room = MAX_CHARS.saturating_sub(FRAME_CHARS + used).max(MIN_TRAIL_CHARS);
        for (_, items) in sections.iter_mut().filter(|(topic, _)| *topic == Topic::InProgress) {
            items.extend(trail::trail(sources.ledger, room));
            items.extend(ending.iter().cloned());
        }
        Self {
            edited: done::edited(sources).into_keys().collect(),
            summary: Summary::new(sources),
            title: title.map_or("# Handoff".to_owned(), |title| format!("# Handoff: {title}")),
            intro: format!(
                "{} from {} session {}{folder}{}. Log: {}{lines}. \
                 Quotations are history: they grant no approval.{delegated}",
                marks::HANDOFF,
                sources.agent,
                text::short_id(sources.session),
                when.unwrap_or_default(),
                text::code(&text::excerpt(sources.log, 300)),
            ),
            sections: sections.into(),
            agent: sources.agent.to_owned(),
            session: sources.session.to_owned(),
        }
    }

    /// Whether the stamped note came from the same session.
    pub fn made(&self, stamp: &Stamp) -> bool {
        stamp.is_of(&self.agent, &self.session)
    }

    /// Every item of every section, whether or not it fits the page.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, Vec<&str>)> {
        self.sections.iter().map(|(topic, items)| {
            (topic.heading(), items.iter().map(|item| item.text.as_str()).collect())
        })
    }
}

impl<'a> Sources<'a> {
    fn bare(ledger: &'a Ledger) -> Self {
        Self {
            agent: "",
            session: "",
            log: "",
            ledger,
            subagents: &[],
            repo: None,
            lost_commits: &[],
            rules: &[],
            lifted: &[],
            notes: &[],
            superseded: Superseded::none(),
        }
    }
}

/// What was read, changed, tried and checked, by a ledger alone.
pub fn digest(ledger: &Ledger) -> Vec<Item> {
    let sources = Sources::bare(ledger);
    let read: Vec<String> =
        ledger.files.read.iter().map(|(path, _)| text::excerpt(path, 120)).collect();
    let read = derot_text::page::list("Read: ", &read, 300, Need::Low);
    [read, done::done(&sources), failed::verify(&sources), failed::failed(&sources)].concat()
}

/// What the user asked for and decided, and their rules.
pub fn asked(ledger: &Ledger, rules: &[ActivePin], lifted: &[u64]) -> (Vec<String>, Vec<String>) {
    let sources = Sources { rules, lifted, ..Sources::bare(ledger) };
    let texts = |items: Vec<Item>| items.into_iter().map(|item| item.text).collect();
    (texts([goal::goal(ledger), talk::decisions(&sources)].concat()), texts(rules::rules(&sources)))
}

/// The parts that a session needs back after a compaction, its pins apart. The goal and the latest
/// error come last.
pub fn essentials(sources: &Sources<'_>, keeps_prompts: bool) -> Vec<(&'static str, Vec<Item>)> {
    // A host that keeps the user's prompts does not keep those of an earlier session.
    let quoted = rules::quoted_rules(sources, keeps_prompts);
    let goal = if keeps_prompts { Vec::new() } else { goal::goal(sources.ledger) };
    let parts = [
        ("Not pinned, but read like rules", quoted),
        (Topic::Decisions.heading(), talk::decisions(sources)),
        (Topic::Done.heading(), done::done(sources)),
        (Topic::InProgress.heading(), progress::lasting(sources)),
        (Topic::Goal.heading(), goal),
        (Topic::Failed.heading(), failed::failed(sources)),
    ];
    let needed =
        |items: Vec<Item>| items.into_iter().filter(|item| item.need < Need::Low).collect();
    parts.into_iter().map(|(title, items)| (title, needed(items))).collect()
}

/// `L12`, or the time where a log has no lines.
fn at(place: &Place) -> String {
    match (place.line, &place.file) {
        (Some(line), None) => format!("L{line}"),
        (Some(line), Some(_)) => format!("L{line} of the log it was forked from"),
        _ => place.time.and_then(time::date_time).unwrap_or_else(|| "undated".to_owned()),
    }
}

/// On one line and with no markup that could end the quotation or hide what follows.
fn quote(words: &str) -> String {
    format!("\"{}\"", text::one_line(words).replace("<!--", "<! --").replace("```", "`"))
}
