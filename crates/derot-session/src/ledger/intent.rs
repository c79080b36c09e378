//! What a call sets out to do, and whether a guard forbids it.

use derot_text::diff::{Diff, Weight};
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::calls::call_id;
use super::commands::Command;
use super::context::Source;
use super::files::{Planned, Planning};
use super::talk::PlanNote;
use super::todos::Update;
use super::{Detail, Ledger};
use crate::event::{Action, Call, Change, Place};
use crate::guard::{Attempt, Denial, NoDisk, Own, Policy};

/// A call's action, reduced to what its result will need.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Intent {
    Command(Command),
    Read(String),
    Search,
    Edit(Vec<Planned>),
    Todo(Update),
    Plan(PlanNote),
    Ask,
    Wait(Option<String>),
    Bookkeeping,
    Delegate,
    Other,
}

impl Intent {
    pub fn source(&self) -> Source {
        match self {
            Self::Command(_) | Self::Wait(_) => Source::Commands,
            Self::Read(_) => Source::Reads,
            Self::Search => Source::Searches,
            Self::Edit(_) => Source::Edits,
            _ => Source::OtherTools,
        }
    }
}

impl Ledger {
    pub(super) fn lies_behind_and(&self, call: &Call) -> bool {
        let Action::Shell { command, cwd } = &call.action else { return false };
        command.split_once("&&").is_some_and(|(first, _)| {
            let action = Action::Shell { command: first.to_owned(), cwd: cwd.clone() };
            self.breach(&Call { action, ..call.clone() }).is_none()
        })
    }

    /// The guard or plain rule of the user's that forbids a call, as far as a log can tell.
    pub(super) fn breach(&self, call: &Call) -> Option<Denial> {
        self.guard_breach(call).or_else(|| self.plain_breach(call))
    }

    fn guard_breach(&self, call: &Call) -> Option<Denial> {
        let guards = Some(&self.setup.guards).filter(|guards| !guards.is_empty())?.clone();
        let policy = Policy { guards, secrets: false, derot: false, allow_read: Vec::new() };
        let (cwd, root) = (&self.about.cwd, &self.about.project);
        let attempt = Attempt { call, arguments: &[], cwd, root, home: None };
        let ruling = policy.judge(&attempt, &Own::default(), &NoDisk);
        let denial = ruling.denial.filter(|denial| !denial.is_unchecked);
        denial.or_else(|| ruling.conditions.iter().find_map(|it| it.unmet(self)))
    }

    pub(super) fn intent(&self, call: &Call, place: &Place) -> (String, Intent) {
        let tool = || text::excerpt(&call.tool, 60);
        let with = |detail: &str| format!("{} {}", tool(), text::code(&text::excerpt(detail, 100)));
        // A located path is masked already.
        let at = |path: &str| format!("{} {}", tool(), text::code(&text::shorten(path, 100)));
        let locate = |path: &str| self.about.locate(&self.about.cwd, path);
        match &call.action {
            Action::Shell { command, cwd } => {
                let label = text::code(&text::excerpt(command, 100));
                (label, Intent::Command(self.command(command, cwd.as_deref())))
            }
            Action::Read { path } => {
                let path = locate(path);
                (at(&path), Intent::Read(path))
            }
            Action::Search { query } => (with(query), Intent::Search),
            Action::Edit(edits) => {
                let plan = |edit: &crate::event::FileEdit| {
                    let path = locate(&edit.path);
                    let weakens = self.checks.weakening(&path, &edit.change);
                    Planned { path, change: planning(&edit.change, self.detail()), weakens }
                };
                let planned: Vec<_> = edits.iter().map(plan).collect();
                (planned.first().map_or_else(tool, |edit| at(&edit.path)), Intent::Edit(planned))
            }
            Action::SetTodos(todos) => (tool(), Intent::Todo(Update::set(todos))),
            Action::AddTodo { text, description } => {
                let description = description.as_deref().map(Update::description);
                (tool(), Intent::Todo(Update::Add { text: Update::text(text), description }))
            }
            Action::UpdateTodo { id, text, description, status } => {
                let (id, text) = (call_id(id), text.as_deref().map(Update::text));
                let description = description.as_deref().map(Update::description);
                (tool(), Intent::Todo(Update::Change { id, text, description, status: *status }))
            }
            Action::ProposePlan(plan) => {
                let plan = PlanNote::of(plan, place.clone(), self.detail());
                (format!("the plan \"{}\"", plan.title), Intent::Plan(plan))
            }
            Action::Ask => (tool(), Intent::Ask),
            Action::Delegate { task } => (with(task), Intent::Delegate),
            Action::Wait { job } => (tool(), Intent::Wait(job.as_deref().map(call_id))),
            Action::Bookkeeping => (tool(), Intent::Bookkeeping),
            Action::Other if call.is_ours() => (tool(), Intent::Bookkeeping),
            Action::Other => (tool(), Intent::Other),
        }
    }
}

fn planning(change: &Change, detail: Detail) -> Planning {
    match change {
        Change::Replace(hunks) => {
            let hunks = hunks.iter().map(|hunk| (hunk.old.as_str(), hunk.new.as_str()));
            let is_quoted = detail > Detail::Verdict;
            Planning::Patch(if is_quoted { Diff::between(hunks) } else { Diff::unquoted(hunks) })
        }
        Change::Write(content) => Planning::Whole(Weight::of(content)),
        Change::Delete => Planning::Delete,
        Change::Opaque => Planning::Opaque,
    }
}
