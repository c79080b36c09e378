//! Checks a note against its project, whoever wrote it.
//!
//! Invariants: nothing in a note is ever run; the project is seen only through `World`; when in
//! doubt, there is no finding; an error is something false or unsafe, and the rest are warnings.

pub mod against;
pub(crate) mod commands;
mod commits;
mod done;
pub mod files;
mod language;
pub mod mentions;
mod research;
mod secrets;
mod shape;
#[cfg(test)]
mod tests;
mod vague;

use std::ops::Range;

use derot_notes::outline::Outline;
use derot_notes::superseded::Superseded;
use derot_notes::{Topic, lines};
use derot_session::ledger::Ledger;
use derot_text::time::Millis;
use derot_text::words::{Words, among};
use derot_text::{marks, paths};
use serde::Serialize;

use crate::handoff::Stamp;
use mentions::Mention;

/// A file with one of these in its path is a page of a manual, or tells how to write a note.
const NOT_NOTES: &str = "docs api|pages|reference|i18n|template*|prompt|prompts|commands|skills";
/// The words that the name of a state note may have.
const BESIDE_STATE: &str = "state md txt agent work working dev task repo active latest local";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// `None` when it is about the whole file.
    pub span: Option<Range<usize>>,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// Advice, which only `audit` gives.
    Note,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DocumentKind {
    Handoff,
    State,
    Progress,
    /// Its statements are checked, but no particular sections are expected.
    Other,
}

/// A project as it is now. Paths are relative to its root.
pub trait World {
    /// Every file that is not ignored.
    fn files(&self) -> &[String];
    /// A file or folder, ignored or not.
    fn exists(&self, path: &str) -> bool;
    fn is_ignored(&self, path: &str) -> bool;
    /// A text file inside the project.
    fn read(&self, path: &str) -> Option<String>;
    fn modified(&self, path: &str) -> Option<Millis>;
    fn has_program(&self, name: &str) -> bool;
    /// `None` outside a repository.
    fn uncommitted(&self) -> Option<&[String]>;
    fn commit(&self, hash: &str) -> Commit;
    /// The last commit that changed or removed a file.
    fn last_commit_of(&self, path: &str) -> Option<String>;
    /// Whether git once had a file or folder whose path ends in this one.
    fn once_had(&self, path: &str) -> bool;
    /// The files that differ between a commit and HEAD.
    fn changed_since(&self, commit: &str) -> Vec<String>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    Held,
    /// Git has it, but no branch or tag does, and HEAD has none of its changes.
    Lost,
    Missing,
    /// There is no repository, or only a part of its history.
    Unknown,
}

/// A file's text with its secrets and control characters overwritten, byte for byte.
#[derive(Debug, Clone)]
pub struct Document {
    pub path: String,
    pub text: String,
    /// Those that are worth a finding.
    secrets: Vec<Range<usize>>,
}

pub struct Options<'a> {
    /// `None` to tell it from the file's name and headings.
    pub kind: Option<DocumentKind>,
    /// Each finding needs a citation, and each quotation must be in its source.
    pub research: bool,
    /// The session that the note speaks of.
    pub ledger: Option<&'a Ledger>,
    pub superseded: &'a Superseded,
}

/// What every rule reads.
struct Note<'a> {
    path: &'a str,
    kind: DocumentKind,
    outline: Outline<'a>,
    mentions: Vec<Mention>,
    /// Lines that derot copied from a log or a run. They describe the past, so they may differ from
    /// the project today.
    recorded: Vec<Range<usize>>,
}

impl Document {
    pub fn new(path: &str, text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text = text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
        let (starred, mut secrets) = derot_text::secrets::overwrite(&text);
        secrets.retain(|span| secrets::is_likely_real(&text, span));
        Self { path: path.to_owned(), text: starred, secrets }
    }

    /// From 1.
    pub fn line_of(&self, offset: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset.min(self.text.len())]).count() + 1
    }

    pub fn secrets(&self) -> impl Iterator<Item = Finding> {
        self.secrets.iter().map(|span| {
            Finding::error("secret", span.clone(), "this looks like a secret".to_owned())
                .help("take it out, and replace the secret if the file was ever shared")
        })
    }
}

impl Finding {
    pub fn new(
        rule: &'static str,
        severity: Severity,
        span: impl Into<Option<Range<usize>>>,
        message: String,
    ) -> Self {
        Self { rule, severity, span: span.into(), message, help: None }
    }

    pub fn error(rule: &'static str, span: impl Into<Option<Range<usize>>>, text: String) -> Self {
        Self::new(rule, Severity::Error, span, text)
    }

    pub fn warning(rule: &'static str, at: impl Into<Option<Range<usize>>>, text: String) -> Self {
        Self::new(rule, Severity::Warning, at, text)
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// In the order of the text, with those about the whole file last.
pub fn check(document: &Document, options: &Options<'_>, world: &dyn World) -> Vec<Finding> {
    let outline = Outline::new(&document.text);
    let kind = options.kind.unwrap_or_else(|| kind_of(&document.path, &outline));
    let recorded = recorded(&outline);
    let mut note = Note { path: &document.path, kind, mentions: Vec::new(), outline, recorded };
    note.mentions = mentions::find(&note.outline);
    note.mentions.retain(|mention| !is_within(&note.recorded, mention.span.start));

    let mut findings: Vec<Finding> = document.secrets().collect();
    match files::missing(note.path, &note.mentions, world, kind == DocumentKind::Progress) {
        files::Missing::Some(files) => {
            findings.extend(files);
            findings.extend(commits::missing(&note, world));
            findings.extend(commands::missing(&note.mentions, world));
            findings.extend(done::against_git(&note, world));
        }
        files::Missing::Most(finding) => findings.push(finding),
    }
    findings.extend(options.ledger.iter().flat_map(|ledger| done::against_ledger(&note, ledger)));
    findings.extend(shape::stale(&note, world));
    findings.extend(shape::check(&note, options.superseded));
    findings.extend(vague::entries(&note));
    if options.research {
        findings.extend(research::check(&note, world));
    }
    sort(&mut findings);
    findings
}

pub fn sort(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|found| found.span.as_ref().map_or(usize::MAX, |span| span.start));
    findings.dedup_by(|a, b| {
        a.span.is_some()
            && a.span == b.span
            && a.severity >= b.severity
            && a.severity != Severity::Note
    });
}

impl Note<'_> {
    /// Whether the text at this offset describes the present. In a progress note, only the latest
    /// entry does.
    fn is_current(&self, at: usize) -> bool {
        let entries = self.outline.sections.iter().filter(|s| s.level == self.outline.level());
        let latest = entries.clone().next_back().filter(|_| entries.count() > 1);
        !is_within(&self.recorded, at)
            && (self.kind != DocumentKind::Progress
                || latest.is_none_or(|entry| entry.span.start <= at))
    }
}

fn kind_of(path: &str, outline: &Outline<'_>) -> DocumentKind {
    if Words::new(path).has(NOT_NOTES) && !paths::is_absolute(path) {
        return DocumentKind::Other;
    }
    // "Project state" names a state note, and "Fixing the empty state" does not.
    let part = |name: &str| {
        let words = Words::new(&name.replace('_', " "));
        let is_plain = |word: &&str| among(word, BESIDE_STATE) || word.parse::<u64>().is_ok();
        match () {
            () if words.has("handoff*|hand off|handover|continue here") => {
                Some(DocumentKind::Handoff)
            }
            () if words.has("project state|session state|current state")
                || words.has("state") && words.list().iter().all(is_plain) =>
            {
                Some(DocumentKind::State)
            }
            () if words.has("progress")
                && !words.has("bar|bars|indicator*|dialog|notification*") =>
            {
                Some(DocumentKind::Progress)
            }
            () => None,
        }
    };
    let named = |name: &str| name.split([':', '—']).find_map(part);
    let title = || named(&outline.sections[outline.title?].title);
    let has = |topic| outline.sections.iter().any(|section| section.topic == Some(topic));
    let by_sections = has(Topic::Done) && (has(Topic::NextSteps) || has(Topic::InProgress));
    let fallback = if by_sections { DocumentKind::Handoff } else { DocumentKind::Other };
    named(paths::file_name(path)).or_else(title).unwrap_or(fallback)
}

fn recorded(outline: &Outline<'_>) -> Vec<Range<usize>> {
    let stamp = Stamp::find(outline.text).ok().flatten();
    let lines = outline.text.lines().filter(|line| {
        stamp.as_ref().is_some_and(|stamp| stamp.wrote(line))
            || line.ends_with(marks::FROM_LOG)
            || line.contains(marks::STATUS)
    });
    let is_run = |title: &str| title.get(16..22) == Some(" UTC: ") && title.contains(", ");
    let runs = outline.sections.iter().filter(|section| is_run(&section.title));
    let lines = lines.map(|line| lines::span(outline.text, line));
    lines.chain(runs.map(|section| section.span.clone())).collect()
}

fn is_within(spans: &[Range<usize>], at: usize) -> bool {
    spans.iter().any(|span| span.contains(&at))
}
