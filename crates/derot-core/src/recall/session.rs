//! A session's passages, as a fold that can be saved and resumed.

use serde::{Deserialize, Serialize};

use super::fixes::{Fix, Fixes};
use super::{Passage, clean};
use crate::bounded::Latest;
use crate::event::{Action, Call, Change, Event, Kind, Origin, Place, Status, ToolResult};
use crate::ledger::calls::Ending;
use crate::ledger::{Fact, Ledger, Setup};
use crate::{paths, voice};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cutter {
    pub ledger: Ledger,
    waiting: Latest<Waiting, 200>,
    fixes: Fixes,
}

#[derive(Debug, Default)]
pub struct Cut {
    pub passages: Vec<Passage>,
    pub fixes: Vec<Fix>,
}

/// A call with no result yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Waiting {
    id: String,
    title: String,
    role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Command,
    Read,
    /// Its text is in the call, so the result matters only if it failed.
    Written,
    Other,
}

impl Cutter {
    pub fn new(setup: Setup) -> Self {
        Self { ledger: Ledger { setup, ..Ledger::default() }, ..Self::default() }
    }

    pub fn take(&mut self, event: Event, cut: &mut Cut) {
        let from = cut.passages.len();
        // A fork's inherited history is found in the session that it came from.
        if event.origin != Origin::Inherited {
            self.cut(&event, &mut cut.passages);
        }
        let mut facts = Vec::new();
        self.ledger.apply(event, &mut facts);
        let has_failed = |fact: &Fact| match fact {
            Fact::Finished(call) => matches!(call.ending, Ending::Failed(_)),
            Fact::Checked(run) => !run.failures.is_empty(),
            _ => false,
        };
        if facts.iter().any(has_failed) {
            cut.passages[from..].iter_mut().for_each(|it| it.failed = it.call.is_some());
        }
        self.fixes.observe(&facts, &mut cut.fixes);
    }

    fn cut(&mut self, event: &Event, out: &mut Vec<Passage>) {
        let mut add = |kind, title: &str, text: &str| {
            let passage = Passage::new(kind, event.place.clone(), title, text);
            out.extend((!passage.text.is_empty() || !passage.title.is_empty()).then_some(passage));
        };
        match &event.kind {
            Kind::Prompt(words) if !voice::is_ours(words) => add("prompt", "", words),
            Kind::Slash { name, args } if !args.is_empty() => {
                add("prompt", &format!("/{name}"), args)
            }
            Kind::UserShell { command, output } if !runs_derot(command) => {
                add("command", command, output)
            }
            Kind::Reply(words) => add("reply", "", words),
            Kind::Summary(words) => add("summary", "", words),
            Kind::PlanAccepted(plan) => add("plan", "", &plan.text),
            Kind::ApiError(cause) => add("tool", "API error", cause),
            Kind::Call(call) => self.call(call, add),
            Kind::Result(result) => {
                result.reason.iter().for_each(|words| add("prompt", "", words));
                result.answers.iter().for_each(|it| add("prompt", &it.question, &it.answer));
                out.extend(self.result(result, &event.place));
            }
            _ => {}
        }
    }

    fn call(&mut self, call: &Call, mut add: impl FnMut(&'static str, &str, &str)) {
        let project = &self.ledger.about.project;
        let short =
            |path: &str| path.strip_prefix(&format!("{project}/")).unwrap_or(path).to_owned();
        let (role, title) = match &call.action {
            // What derot printed is found where it came from.
            Action::Shell { command, .. } if runs_derot(command) => return,
            Action::Read { path } if path.contains(".derot/local") => return,
            _ if call.is_ours() => return,
            Action::Shell { command, .. } => (Role::Command, command.clone()),
            Action::Read { path } => (Role::Read, short(path)),
            Action::Search { query } => (Role::Other, format!("{} {query}", call.tool)),
            Action::Delegate { task } => (Role::Other, task.clone()),
            Action::Edit(edits) => {
                for edit in edits {
                    let new = match &edit.change {
                        Change::Replace(hunks) => {
                            hunks.iter().map(|hunk| &*hunk.new).collect::<Vec<_>>().join("\n…\n")
                        }
                        Change::Write(content) => content.clone(),
                        Change::Delete | Change::Opaque => String::new(),
                    };
                    add("edit", &short(&edit.path), &new);
                }
                let name = edits.first().map_or("", |edit| paths::file_name(&edit.path));
                (Role::Written, format!("{} {name}", call.tool))
            }
            Action::ProposePlan(plan) => return add("plan", "", &plan.text),
            Action::Wait { .. } | Action::Other => (Role::Other, call.tool.clone()),
            _ => (Role::Written, call.tool.clone()),
        };
        self.waiting.push(Waiting { id: call.id.clone(), title: clean(&title), role });
    }

    fn result(&mut self, result: &ToolResult, place: &Place) -> Option<Passage> {
        let Waiting { id, title, role } = self.waiting.take(|call| call.id == result.id)?;
        let failed = result.status == Status::Failed;
        let kind = match role {
            Role::Written if !failed => return None,
            // A script that called one of our tools, or a resource that was read.
            Role::Other if result.output.contains(voice::SIGNATURE) => return None,
            Role::Command => "command",
            Role::Read => "read",
            Role::Written | Role::Other => "tool",
        };
        Some(Passage {
            title,
            call: Some(id),
            failed,
            ..Passage::new(kind, place.clone(), "", &result.output)
        })
    }
}

/// Whether derot is the program of one of the line's commands.
fn runs_derot(line: &str) -> bool {
    let program = |command: &str| {
        let word = command.split_whitespace().find(|word| !word.contains('='));
        word.is_some_and(|word| paths::file_name(word.trim_matches(['\'', '"'])) == "derot")
    };
    line.contains("derot") && line.split(['|', ';', '&', '(', '\n']).any(program)
}
