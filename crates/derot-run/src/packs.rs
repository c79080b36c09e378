//! What a pack is asked for: a session's working set, or the work that a brief hands on.

use derot_app::session::Session;
use derot_app::terminal;
use derot_notes::Topic;
use derot_pack::{Error, Focus, Pack, Request};
use derot_session::stamp;
use derot_store::notes::Notes;
use derot_store::project::Project;
use derot_text::{paths, text};
use derot_views::brief;

use crate::tasks::Task;

/// The sections of a handoff that say what comes next.
const AHEAD: [Topic; 5] =
    [Topic::Goal, Topic::NextSteps, Topic::InProgress, Topic::Failed, Topic::Done];
const FAILURES: usize = 5;

/// The files that a session changed, read and failed in. With no task, its latest request is one.
pub fn add_working_set(request: &mut Request, session: &Session, project: &Project) {
    let ledger = &session.analysis.ledger;
    // Its paths go from the folder that it was started in.
    let root = project.root.to_string_lossy();
    let folder =
        if paths::below(&root, session.project()).is_some() { session.project() } else { &root };
    let from_root =
        |path: &str| paths::below(&root, &paths::resolve(folder, path)).unwrap_or(path).to_owned();
    let focus =
        |path: &String, weight: f32| Focus { path: from_root(path), weight, lines: Vec::new() };
    let files = &ledger.files;
    request.focus.extend(files.read.iter().map(|(path, _)| focus(path, 0.5)));
    request.focus.extend(files.edited.keys().map(|path| focus(path, 0.8)));
    request.focus.extend(files.recent.iter().rev().take(8).map(|edit| focus(&edit.path, 1.0)));
    if request.task.trim().is_empty() {
        let latest = ledger.talk.requests.last().map(|request| &request.quote);
        let asked = latest.into_iter().chain(&ledger.talk.opening).chain(&ledger.talk.first);
        request.hints.extend(asked.map(|quote| text::shorten(&quote.text, 400) + "\n"));
    }
    let open = ledger.checks.all.iter().rev().flat_map(|check| &check.open);
    for failure in open.take(FAILURES).map(|open| &open.failure) {
        let words = failure.location.iter().chain(&failure.name);
        request.hints.extend(words.map(|words| format!("{words}\n")));
    }
}

/// A pack is for a model, so it holds nothing that a guard keeps an agent from reading.
pub fn make(mut request: Request, notes: &Notes<'_>) -> Result<Pack, Error> {
    let guards = notes.config.policy.guards.iter();
    request.exclude.extend(guards.flat_map(|guard| guard.deny_read.iter().cloned()));
    derot_pack::pack(&notes.project.root, &request)
}

/// For a task of a run.
pub fn for_task(task: &Task, budget: usize) -> Request {
    let hints = [&task.details, &task.verify].map(|words| words.as_deref().unwrap_or_default());
    Request {
        hints: hints.join("\n"),
        scope: task.scope.clone(),
        ..Request::new(&task.title, budget)
    }
}

/// For the work that notes describe. Paths count as they would in a task.
pub fn for_notes<'a>(texts: impl Iterator<Item = &'a str>, budget: usize) -> Request {
    let notes: Vec<_> = texts.map(|text| (text, stamp::labels_of(text))).collect();
    let mut hints = Vec::new();
    for topic in AHEAD {
        for (text, labels) in &notes {
            // derot's own leads, such as "Latest request (L3, open): ", are no part of the work.
            hints.extend(derot_notes::items_on(text, topic).iter().map(|it| labels.split(it).1));
        }
    }
    Request { hints: hints.join("\n"), ..Request::new("", budget) }
}

/// A brief is of use without a pack, so a pack that fails is only a warning. The notes are left
/// out of it, as the brief has them.
pub fn add_to(brief: String, mut request: Request, project: &Project, notes: &Notes<'_>) -> String {
    if request.budget == 0 {
        return brief;
    }
    request.omit = notes.own_files();
    match make(request, &Notes { project, ..*notes }) {
        Ok(pack) => brief::with_pack(&brief, &pack.text),
        Err(Error::Empty(_)) => brief,
        Err(error) => {
            terminal::warn(&format!("no pack: {error}"));
            brief
        }
    }
}
