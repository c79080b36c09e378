//! A session's passages, as a fold that can be saved and resumed.

use derot_session::event::{Action, Call, Change, Event, Kind, Origin, Place, Status, ToolResult};
use derot_session::guard::Attempt;
use derot_session::ledger::calls::Ending;
use derot_session::ledger::{Fact, Ledger, Setup};
use derot_shell::shell::{self, Script};
use derot_text::bounded::Latest;
use derot_text::{marks, paths, secret_files};
use serde::{Deserialize, Serialize};

use super::fixes::{Fix, Fixes, Work};
use super::withheld::{self, Files, IsHarmless, Share};
use super::{Passage, clean};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Splitter {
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
    share: Share,
    work: Work,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Command,
    Read,
    /// Its text is in the call, so the result matters only if it failed.
    Written,
    Other,
}

impl Splitter {
    pub fn new(setup: Setup) -> Self {
        Self { ledger: Ledger { setup, ..Ledger::default() }, ..Self::default() }
    }

    pub fn take(&mut self, event: Event, cut: &mut Cut, is_harmless: IsHarmless<'_>) {
        let from = cut.passages.len();
        let is_ended =
            |call: &&Waiting| matches!(&event.kind, Kind::Result(it) if it.id == call.id);
        let ended = self.waiting.iter().find(is_ended);
        let work = ended.map(|it| it.work.clone()).unwrap_or_default();
        let alias =
            ended.filter(|it| matches!(it.share, Share::Name(_))).map(|it| it.title.clone());
        // Skip a fork's inherited history: it is indexed under the session that it came from.
        if event.origin != Origin::Inherited {
            self.cut(&event, &mut cut.passages, is_harmless);
        }
        let mut facts = Vec::new();
        self.ledger.apply(event.with_words_masked(), &mut facts);
        let has_failed = |fact: &Fact| match fact {
            Fact::Finished(call) => matches!(call.ending, Ending::Failed(_)),
            Fact::Checked(run) => !run.failures.is_empty(),
            _ => false,
        };
        if facts.iter().any(has_failed) {
            cut.passages[from..].iter_mut().for_each(|it| it.failed = it.call.is_some());
        }
        // A fix quotes the calls that led to it, and this one may spell out a secret.
        for fact in &mut facts {
            if let (Fact::Finished(call), Some(alias)) = (fact, &alias) {
                call.label.clone_from(alias);
            }
        }
        self.fixes.observe(&facts, &work, &mut cut.fixes);
    }

    fn cut(&mut self, event: &Event, out: &mut Vec<Passage>, is_harmless: IsHarmless<'_>) {
        let mut add = |kind, title: &str, text: &str| {
            let passage = Passage::new(kind, event.place.clone(), title, text);
            out.extend((!passage.text.is_empty() || !passage.title.is_empty()).then_some(passage));
        };
        match &event.kind {
            // Skip the prompts of `derot run`: derot wrote all of their text.
            Kind::Prompt(words) if words.trim_start().starts_with(marks::SIGNATURE) => {}
            Kind::Prompt(words) => add("prompt", "", words),
            Kind::Slash { name, args } if !args.is_empty() => {
                add("prompt", &format!("/{name}"), args)
            }
            Kind::UserShell { command, output } => {
                let call = Call::shell(command);
                let share = self.share(&call, &shell::understand(command, &[]), is_harmless);
                if !matches!(share, Share::Name(_) | Share::Nothing) {
                    let shown = Some(&**output).filter(|it| share.allows(it)).unwrap_or_default();
                    add("command", command, &withheld::lines(shown, self.files(is_harmless)));
                }
            }
            Kind::Reply(words) => add("reply", "", words),
            Kind::Summary(words) => add("summary", "", words),
            Kind::PlanAccepted(plan) => add("plan", "", &plan.text),
            Kind::ApiError(cause) => add("tool", "API error", cause),
            Kind::Call(call) => self.call(call, add, is_harmless),
            Kind::Result(result) => {
                result.reason.iter().for_each(|words| add("prompt", "", words));
                result.answers.iter().for_each(|it| add("prompt", &it.question, &it.answer));
                out.extend(self.result(result, &event.place, is_harmless));
            }
            _ => {}
        }
    }

    fn call(
        &mut self,
        call: &Call,
        mut add: impl FnMut(&'static str, &str, &str),
        is_harmless: IsHarmless<'_>,
    ) {
        let files = self.files(is_harmless);
        let project = &self.ledger.about.project;
        let short =
            |path: &str| path.strip_prefix(&format!("{project}/")).unwrap_or(path).to_owned();
        let (mut share, mut work) = (Share::All, Work::default());
        let (role, title) = match &call.action {
            // Skip derot's own tools: what they print is already indexed at its source.
            _ if call.is_ours() => return,
            Action::Shell { command, .. } => {
                let script = shell::understand(command, &self.ledger.setup.checks);
                share = self.share(call, &script, is_harmless);
                work = Work::of(&script);
                match &share {
                    Share::Nothing => return,
                    Share::Name(path) => (Role::Other, format!("a command that wrote {path}")),
                    _ => (Role::Command, command.clone()),
                }
            }
            Action::Read { path } if files.withholds(path, "") => return,
            Action::Read { path } => {
                if secret_files::is_listed(path) {
                    share = Share::AllIfPlain;
                }
                (Role::Read, short(path))
            }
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
                    let is_withheld = files.withholds(&edit.path, &new);
                    if is_withheld {
                        share = Share::Request;
                    }
                    add("edit", &short(&edit.path), if is_withheld { "" } else { &new });
                }
                let name = edits.first().map_or("", |edit| paths::file_name(&edit.path));
                (Role::Written, format!("{} {name}", call.tool))
            }
            Action::ProposePlan(plan) => return add("plan", "", &plan.text),
            Action::Wait { .. } | Action::Other => (Role::Other, call.tool.clone()),
            _ => (Role::Written, call.tool.clone()),
        };
        self.waiting.push(Waiting { id: call.id.clone(), title: clean(&title), role, share, work });
    }

    fn files<'a>(&'a self, is_harmless: IsHarmless<'a>) -> Files<'a> {
        Files { folder: &self.ledger.about.cwd, is_harmless }
    }

    fn share(&self, call: &Call, script: &Script, is_harmless: IsHarmless<'_>) -> Share {
        let (cwd, root) = (&self.ledger.about.cwd, &self.ledger.about.project);
        withheld::of_line(
            &Attempt { call, arguments: &[], cwd, root, home: None },
            script,
            is_harmless,
        )
    }

    fn result(
        &mut self,
        result: &ToolResult,
        place: &Place,
        is_harmless: IsHarmless<'_>,
    ) -> Option<Passage> {
        let Waiting { id, title, role, share, .. } =
            self.waiting.take(|call| call.id == result.id)?;
        let failed = result.status == Status::Failed;
        let kind = match role {
            Role::Written if !failed => return None,
            // A script that called one of our tools, or a resource that was read.
            Role::Other if is_answer(&result.output) => return None,
            Role::Command => "command",
            Role::Read => "read",
            Role::Written | Role::Other => "tool",
        };
        let output = match role {
            _ if !share.allows(&result.output) => String::new(),
            Role::Read => result.output.clone(),
            _ => withheld::lines(&result.output, self.files(is_harmless)),
        };
        Some(Passage {
            title,
            call: Some(id),
            failed,
            ..Passage::new(kind, place.clone(), "", &output)
        })
    }
}

/// Our server's answers start with the signature, which a script may print within JSON.
fn is_answer(output: &str) -> bool {
    let is_shrunk = output.contains(&format!("{} {}", marks::SIGNATURE, marks::SHOWN));
    output.trim_start().starts_with(marks::SIGNATURE) && !is_shrunk
        || output.contains(&format!("\"{}", marks::SIGNATURE))
        || output.contains(&format!("{} {}", marks::SIGNATURE, marks::QUOTED))
}
