//! What an earlier session was about, small enough to be cached.

use std::collections::BTreeMap;

use derot_session::ledger::Ledger;
use derot_text::paths::{self, Nature};
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::terms::terms;

/// Of a long session, only the latest files and commits count.
const FILES: usize = 40;
const COMMITS: usize = 12;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// A few words by which the user would know the session.
    pub title: String,
    /// What it was first asked for.
    pub(super) opening: String,
    pub(super) terms: BTreeMap<String, Source>,
    /// It left a failing check, open to-dos or a request without an answer.
    pub(super) is_unfinished: bool,
}

/// Where a session has a term, from the least telling place to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Source {
    /// In the agent's last reply, its to-dos or its edits.
    Mentioned,
    /// In the user's requests. People repeat their own turns of phrase, so this alone says little.
    Asked,
    /// In the name of a file, a commit, a plan or the branch.
    Made,
    AskedAndMade,
    /// It is the number of the session's issue or pull request, or the name of a failing test.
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
            is_unfinished: failures().next().is_some()
                || !ledger.open_todos().is_empty()
                || !talk.is_waiting(),
        };

        subject.add(Source::Mentioned, talk.reply.iter().map(|reply| &*reply.quote.text));
        subject.add(Source::Mentioned, ledger.todos.all().map(|todo| &*todo.text));
        subject.add(Source::Mentioned, ledger.files.recent.iter().map(|it| &*it.diff.summary));
        let requests = talk.requests.iter().map(|request| &*request.quote.text);
        subject.add(Source::Asked, requests.chain(first).chain(carried));

        let mut edited = Vec::from_iter(&ledger.files.edited);
        edited.retain(|(path, _)| {
            paths::nature(path) != Nature::Scratch && !paths::is_absolute(path)
        });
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
        for term in numbers.chain(names.filter(|term| term.key.starts_with('='))) {
            subject.terms.insert(term.key, Source::Own);
        }
        subject
    }

    pub(super) fn add<'a>(&mut self, source: Source, texts: impl Iterator<Item = &'a str>) {
        for term in texts.flat_map(terms) {
            let known = self.terms.entry(term.key).or_insert(source);
            *known = match (*known, source) {
                (Source::Asked, Source::Made) => Source::AskedAndMade,
                (known, source) => known.max(source),
            };
        }
    }
}

impl Source {
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Mentioned => 0.25,
            Self::Asked => 0.45,
            Self::Made => 0.8,
            Self::AskedAndMade | Self::Own => 1.0,
        }
    }
}
