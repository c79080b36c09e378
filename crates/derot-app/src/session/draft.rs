//! Gathers what a handoff is made from: the ledger, the subagents' ledgers, git and the rules.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use derot_agents::Log;
use derot_live::rules::Rules;
use derot_live::world::Surroundings;
use derot_notes::superseded::Superseded;
use derot_session::ledger::Ledger;
use derot_store::git::Git;
use derot_store::notes::{LOCAL_HANDOFF, Note, NoteKind, Notes};
use derot_views::handoff::{self, Draft, NewerFormat, Refreshed, Stamp};

use super::Session;
use super::select::Selected;
use crate::app::App;
use crate::{notebook, rules, terminal, trust};

/// How many of the session's commits to look up. Each costs a call to git, and older ones seldom
/// fit in the handoff.
const COMMITS_TO_CONFIRM: usize = 12;

pub struct Handoff {
    pub draft: Draft,
    /// The commit that the note is stamped with.
    pub head: Option<String>,
    pub superseded: Superseded,
}

pub struct Saved {
    pub path: String,
    /// The note's text, without the lines by others that wait for `derot trust`.
    pub for_model: String,
    /// How many lines by others the note holds.
    pub kept: usize,
    /// The project's own handoff note, if it was left alone to keep the prompts out of git.
    pub passed_over: Option<String>,
    /// The other notes that were brought up to date.
    pub others: Vec<String>,
}

impl Handoff {
    /// `notes` are those of the project that the handoff is for.
    pub fn new(app: &App, selected: &Selected, notes: &Notes<'_>) -> Result<Self> {
        let session = &selected.session;
        let record = session.record(app);
        // Fail early if the state note cannot be read. Failing to store a pin is harmless, as the
        // log still has it.
        notes.shared(NoteKind::State)?;
        let mut rules = rules::load(Some(&app.trusted(notes)), record.as_ref());
        rules
            .errors
            .drain(..)
            .for_each(|error| terminal::warn(&format!("a pin is left out: {error}")));
        for pin in rules.take_in(&session.analysis.ledger, notes.config.hooks.agent_pins) {
            record.iter().for_each(|record| _ = record.keep_pin(&pin));
        }
        Self::with_rules(app, session, &selected.shown, notes, &rules)
    }

    /// `log` is the log's path as it should be shown.
    pub fn with_rules(
        app: &App,
        session: &Session,
        log: &str,
        notes: &Notes<'_>,
        rules: &Rules,
    ) -> Result<Self> {
        let (ledger, skipped, records) =
            (&session.analysis.ledger, session.tally.skipped(), session.tally.records);
        if skipped > records / 2 {
            bail!(
                "a handoff would not be true: {skipped} of the log's {records} records were not understood"
            );
        }
        let around = surroundings(app, Some(&session.log), Some(log), ledger, notes);
        let draft = around.with_sources(
            (session.log.agent.name(), session.id()),
            ledger,
            rules,
            Draft::new,
        );
        Ok(Self { draft, head: around.head, superseded: rules.superseded.clone() })
    }

    /// A handoff quotes the user's prompts. So it goes to a file that git tracks only if `share`
    /// asks for that, or the user has set the path.
    pub fn save(
        &self,
        app: &App,
        session: &Session,
        notes: &Notes<'_>,
        share: bool,
    ) -> Result<Saved> {
        let _lock = notes.lock()?;
        trust::before_writing(app, notes.project).ok();
        let trusted = app.trusted(notes);
        let (shared, shared_path) =
            (notes.shared(NoteKind::Handoff)?, notes.shared_path(NoteKind::Handoff));
        let is_shared = share
            || match notes.config.notes.handoff {
                Some(_) => trusted.user_set_handoff_path(),
                None => shared.is_some() && !notes.is_tracked(&shared_path),
            };
        let has_shared = shared.is_some() || notes.config.notes.handoff.is_some();
        let passed_over = (has_shared && !is_shared).then(|| shared_path.clone());
        let path = match is_shared {
            true => shared_path,
            false if notes.local_is_tracked() => {
                bail!(
                    "git tracks {LOCAL_HANDOFF}, which must be private\nrun `git rm --cached {LOCAL_HANDOFF}`"
                )
            }
            false => LOCAL_HANDOFF.to_owned(),
        };
        // The shared note keeps every line that others wrote. The private note and the copy for the
        // model get only the lines that the user has trusted.
        let shared = shared.filter(|_| is_shared);
        let old = if shared.is_some() {
            trusted.shared(NoteKind::Handoff)?
        } else {
            trusted.handoff()?
        };
        let for_model = self.page(old.as_ref())?.text;
        let page = self.page(shared.or(old).as_ref())?;
        // No note is written until every edit is known.
        let others = match share {
            true => notebook::after_handoff(notes, &self.draft.summary, &path)?,
            false => Vec::new(),
        };
        others.iter().try_for_each(|(path, _)| notes.check_editable(path))?;
        notes.replace(&path, &page.text, app.now)?;
        others.iter().try_for_each(|(path, text)| notes.replace(path, text, app.now))?;
        // Saving the record may fail in a sandbox. Hooks then learn of the handoff from the note
        // itself.
        if let Some(record) = session.record(app).filter(|_| session.log.parent.is_none()) {
            record.keep_handoff(&for_model, true).ok();
        }
        let others = others.into_iter().map(|(path, _)| path).collect();
        Ok(Saved { path, for_model, kept: page.kept, others, passed_over })
    }

    pub fn is_source_of(&self, note: &Note) -> bool {
        Stamp::find(&note.text)
            .is_ok_and(|stamp| stamp.is_some_and(|stamp| self.draft.made(&stamp)))
    }

    /// The note, keeping what others wrote in `old`.
    pub fn page(&self, old: Option<&Note>) -> Result<Refreshed> {
        let text = self.superseded.struck(old.map_or("", |note| &note.text));
        handoff::refresh(&self.draft, &text, self.head.as_deref()).map_err(|NewerFormat(version)| {
            let path = old.map_or("", |note| &note.path);
            anyhow!(
                "{path} is in handoff format {version}, which needs a newer derot; it is unchanged"
            )
        })
    }
}

/// `shown` names the log, if its path does not.
pub fn surroundings(
    app: &App,
    log: Option<&Log>,
    shown: Option<&str>,
    ledger: &Ledger,
    notes: &Notes<'_>,
) -> Surroundings {
    let git = Git(&notes.project.root);
    let repo = git.repo();
    // Another project's repository says nothing about this session's work.
    let at_home = app.site_of(&ledger.about.project).is_some();
    let hashes = ledger.commits.iter().rev().filter_map(|made| made.commit.hash.clone());
    let hashes = hashes.take(if at_home && repo.is_some() { COMMITS_TO_CONFIRM } else { 0 });
    let path = log.map_or("(no log)".into(), |log| log.path.to_string_lossy());
    let shown = shown.unwrap_or(&path);
    Surroundings {
        log: match std::path::absolute(shown) {
            Ok(path) if path.is_file() => app.short_path(&path.to_string_lossy()),
            _ => shown.to_owned(),
        },
        subagents: log.map(|log| subagents(app, log)).unwrap_or_default(),
        head: repo.as_ref().and_then(|repo| repo.head.clone()),
        repo: repo.filter(|_| at_home),
        lost_commits: hashes.filter(|hash| git.has_lost(hash)).collect(),
        notes: [NoteKind::Handoff, NoteKind::State, NoteKind::Progress]
            .map(|kind| notes.shared_path(kind))
            .into(),
    }
}

/// The ledgers of the session's subagents, and of theirs.
fn subagents(app: &App, parent: &Log) -> Vec<Ledger> {
    let mut seen = HashSet::from([parent.id.clone()]);
    let mut waiting = parent.agent.subagents(parent);
    let mut ledgers = Vec::new();
    while let Some(log) = waiting.pop() {
        if seen.insert(log.id.clone()) {
            waiting.extend(log.agent.subagents(&log));
            match Session::read(app, log) {
                Ok(subagent) => ledgers.push(subagent.analysis.ledger),
                Err(error) => terminal::warn(&format!("a subagent's edits are left out: {error}")),
            }
        }
    }
    ledgers
}
