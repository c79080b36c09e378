//! A handoff in three lines, for the state and progress notes. Like the handoff, it invents no next
//! step.

use derot_session::ledger::files::State;
use derot_text::paths::{self, Nature};
use derot_text::text::{self, count};
use derot_text::{page, time};

use super::{Sources, done, quote};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    /// As in `claude 7f3a9c2e`.
    pub session: String,
    pub when: String,
    pub status: String,
    pub done: String,
    pub next: String,
}

impl Summary {
    pub(super) fn new(sources: &Sources<'_>) -> Self {
        let ledger = sources.ledger;
        let edited = done::edited(sources).into_iter().filter(|(path, file)| {
            file.state != State::Restored
                && !paths::is_absolute(path)
                && paths::nature(path) != Nature::Scratch
        });
        let edited: Vec<String> = edited.map(|(path, _)| path).collect();
        let commits = ledger.commits.iter().rev().filter(|made| !made.reset);
        let commits: Vec<_> = commits.map(|made| done::commit(&made.commit, sources)).collect();
        let failing: Vec<String> =
            ledger.checks.failing().rev().map(|record| record.name(80)).collect();
        let some = |lead: &str, names: &[String], shown| {
            (!names.is_empty()).then(|| format!("{lead} {}", page::some(names, shown)))
        };
        let sentence = |parts: &[Option<String>], otherwise: &str| {
            let parts: Vec<&str> = parts.iter().flatten().map(String::as_str).collect();
            let line = if parts.is_empty() { otherwise.to_owned() } else { parts.join("; ") };
            text::one_line(&line).replace("<!--", "<! --")
        };

        let checks = match (failing.is_empty(), ledger.files.unproven.len()) {
            (false, _) => some("still failing:", &failing, 2),
            _ if ledger.checks.all.is_empty() => Some("the log shows no check".to_owned()),
            _ if let Some(found) = ledger.checks.weakenings.found.last() => {
                Some(format!("not fixed: {}", found.describe()))
            }
            (_, 0) => Some("no check is left failing".to_owned()),
            (_, n) => Some(format!("{} changed since the last passing check", count(n, "file"))),
        };
        let work =
            format!("{} edited, {}", count(edited.len(), "file"), count(commits.len(), "commit"));
        let todos: Vec<String> = ledger.open_todos().iter().map(|todo| quote(&todo.text)).collect();
        let next = [some("still failing:", &failing, 2), some("the agent's to-do:", &todos, 3)];
        Self {
            session: format!("{} {}", sources.agent, text::short_id(sources.session)),
            when: ledger.about.updated.and_then(time::date_time).unwrap_or("undated".to_owned()),
            status: sentence(&[Some(work), checks], "") + ".",
            done: sentence(
                &[some("edited", &edited, 6), some("committed", &commits, 3)],
                "no edit or commit",
            ),
            next: sentence(&next, "no failing check or open to-do"),
        }
    }
}
