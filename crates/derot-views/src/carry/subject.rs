//! What an earlier session was about, small enough to be cached.

use std::collections::{BTreeMap, BTreeSet};

use derot_session::ledger::Ledger;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::among;
use serde::{Deserialize, Serialize};

use super::terms::{phrases, terms, with_repeats};

/// Of a long session, only the latest files and commits count.
const FILES: usize = 40;
const COMMITS: usize = 12;
/// How much is read of each of the agent's last messages.
const MESSAGE_BYTES: usize = 3_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// A few words by which the user would know the session.
    pub title: String,
    /// What it was first asked for.
    pub(super) opening: String,
    pub(super) terms: BTreeMap<String, Source>,
    pub(super) phrases: BTreeSet<u32>,
    /// It changed files of the project.
    pub(super) has_changes: bool,
    /// It left a failing check, open to-dos or a request without an answer.
    pub(super) is_unfinished: bool,
}

/// Where a session has a term, from the least telling place to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Source {
    /// In the agent's last messages, its to-dos, its edits or its failures.
    Mentioned,
    /// In the user's requests. People repeat their own turns of phrase, so this alone says little.
    Asked,
    /// Both the user and the agent used it.
    Discussed,
    /// In the name of a file, a commit, a plan or the branch.
    Made,
    AskedAndMade,
    /// It is the number of the session's issue or pull request, or the name of a failing test or of
    /// a plan or report that the session wrote.
    Own,
}

impl Subject {
    pub fn of(ledger: &Ledger) -> Self {
        let (talk, about) = (&ledger.talk, &ledger.about);
        let carried = talk.carried.as_ref().and_then(|(carried, _)| carried.goal.as_deref());
        let first = talk.first.as_ref().map(|quote| quote.text.as_str());
        let plans = || talk.plans.iter().map(|plan| plan.title.as_str());
        let opening = first.or(plans().next()).unwrap_or_default();
        let title = carried.or(about.title.as_deref()).unwrap_or(opening).trim_matches('"');
        let failures = || ledger.checks.failing().flat_map(|check| check.open.iter());
        let mut subject = Self {
            title: text::excerpt(title, 60),
            opening: opening.to_owned(),
            terms: BTreeMap::new(),
            phrases: BTreeSet::new(),
            has_changes: ledger.files.edited.keys().any(|path| is_work(path)),
            is_unfinished: failures().next().is_some()
                || !ledger.open_todos().is_empty()
                || !talk.is_waiting(),
        };

        let messages = ledger.trail.earlier.iter().chain(ledger.trail.messages.iter());
        let messages = messages.filter(|message| !message.is_report);
        subject
            .add(Source::Mentioned, messages.map(|it| text::head(&it.quote.text, MESSAGE_BYTES)));
        subject.add(Source::Mentioned, failures().map(|open| &*open.failure.message));
        subject.add(Source::Mentioned, ledger.todos.all().map(|todo| &*todo.text));
        subject.add(Source::Mentioned, ledger.files.recent.iter().map(|it| &*it.diff.summary));
        let requests =
            talk.requests.iter().map(|it| it.longer.as_deref().unwrap_or(&it.quote.text));
        subject.add(Source::Asked, requests.chain(first).chain(carried));

        let mut edited = Vec::from_iter(&ledger.files.edited);
        edited.retain(|(path, _)| is_work(path));
        edited.sort_by_key(|(_, edit)| std::cmp::Reverse(edit.place.line));
        subject.add(Source::Made, edited.iter().take(FILES).map(|it| paths::file_name(it.0)));
        let commits = ledger.commits.iter().rev().take(COMMITS);
        subject.add(Source::Made, commits.map(|made| &*made.commit.subject));
        let branch = about.branch.as_deref().filter(|branch| super::is_topic(branch));
        subject.add(Source::Made, plans().chain(about.title.as_deref()).chain(branch));
        let tests = || failures().filter_map(|open| open.failure.name.as_deref());
        subject.add(Source::Made, tests());

        let links = about.pull_requests.iter().map(String::as_str).chain([opening]);
        let numbers = links.flat_map(terms).filter(|term| term.key.starts_with('#'));
        let names = tests().filter_map(|name| name.rsplit("::").next()).flat_map(terms);
        let written = edited.iter().take(FILES).filter(|(path, it)| it.is_new() && is_paper(path));
        let papers = talk.plans.iter().filter_map(|plan| plan.path.as_ref());
        let papers = papers.chain(written.map(|it| it.0)).map(|path| paths::file_name(path));
        let names = names.chain(papers.flat_map(terms));
        for term in numbers.chain(names.filter(|term| term.is_name())) {
            subject.terms.insert(term.key, Source::Own);
        }
        subject
    }

    pub(super) fn add<'a>(&mut self, source: Source, texts: impl Iterator<Item = &'a str>) {
        for terms in texts.map(with_repeats) {
            // People also repeat whole phrases of their own, whatever the work.
            self.phrases.extend(phrases(&terms).filter(|_| source != Source::Asked));
            for term in terms {
                let known = self.terms.entry(term.key).or_insert(source);
                *known = match (*known, source) {
                    (Source::Mentioned, Source::Asked) => Source::Discussed,
                    (Source::Asked | Source::Discussed, Source::Made) => Source::AskedAndMade,
                    (known, source) => known.max(source),
                };
            }
        }
    }
}

fn is_work(path: &str) -> bool {
    paths::nature(path) != Nature::Scratch && !paths::is_absolute(path)
}

/// Whether a file is a plan, a review or the like, which is written for the next step of one job.
fn is_paper(path: &str) -> bool {
    let kinds = "plan plans spec specs design research memo review reviews report notes todo todos \
        handoff proposal roadmap checklist list tasks";
    paths::nature(path) == Nature::Docs
        && path.to_lowercase().split(['/', '-', '_', '.']).any(|part| among(part, kinds))
}

impl Source {
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Mentioned => 0.2,
            Self::Asked => 0.45,
            Self::Discussed => 0.55,
            Self::Made => 0.8,
            Self::AskedAndMade | Self::Own => 1.0,
        }
    }
}
