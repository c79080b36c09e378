//! What a hook leaves behind about itself, since nobody reads its standard error. Faults go to the
//! state folder, for `derot doctor`. With `DEROT_LOG=FILE`, the whole story goes to that file.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use derot_app::app;
use derot_live::effect::Effect;
use derot_live::hook::{Hook, Trigger};
use derot_live::{Decision, Reason};
use derot_session::event::Action;
use derot_store::state::State;
use derot_store::write;
use derot_text::env::Env;
use derot_text::{text, time};

pub struct Trace {
    pub state: Option<State>,
    name: &'static str,
    file: Option<PathBuf>,
    /// Written in one piece at the end, so that hooks that run at once do not mix their lines.
    lines: Mutex<String>,
}

impl Trace {
    pub fn new(env: &Env, name: &'static str) -> Self {
        Self { state: State::open(env), name, file: env.path("DEROT_LOG"), lines: Mutex::default() }
    }

    pub fn fault(&self, cause: impl ToString) {
        self.state
            .iter()
            .for_each(|state| state.note_fault(self.name, &cause.to_string(), app::now()));
        self.line("error", || cause.to_string());
    }

    /// The value, or `None` after recording the fault.
    pub fn ok<T>(&self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|cause| self.fault(cause)).ok()
    }

    pub fn line(&self, label: &str, words: impl FnOnce() -> String) {
        if self.file.is_some() {
            let line = format!("  {label:8} {}\n", text::excerpt(&words(), 600));
            self.lines.lock().unwrap_or_else(PoisonError::into_inner).push_str(&line);
        }
    }

    pub fn hook(&self, hook: &Hook) {
        self.line("event", || format!("{} in {}", hook.name, text::short_id(hook.acting())));
        match &hook.trigger {
            Trigger::BeforeTool(tool) | Trigger::AfterTool(tool, _) => {
                self.line("saw", || match &tool.call.action {
                    Action::Shell { command: what, .. } | Action::Read { path: what } => {
                        format!("{}: {what}", tool.call.tool)
                    }
                    Action::Edit(edits) => format!(
                        "{}: {}",
                        tool.call.tool,
                        Vec::from_iter(edits.iter().map(|it| &*it.path)).join(", ")
                    ),
                    _ => tool.call.tool.clone(),
                })
            }
            Trigger::Prompt(words) => words.iter().for_each(|it| self.line("saw", || it.clone())),
            Trigger::Stop(stop) => stop.reply.iter().for_each(|it| self.line("saw", || it.clone())),
            Trigger::Start(how) => self.line("saw", || format!("a {how:?} session").to_lowercase()),
            _ => {}
        }
    }

    pub fn decision(&self, Decision { answer, effects, reasons }: &Decision) {
        for reason in reasons {
            self.line("why", || match reason {
                Reason::Denied(denial) => {
                    format!("guards: denied {} ({})", denial.what, denial.rule)
                }
                Reason::SentBack(fact) => format!("stop gate: the agent {fact}"),
                Reason::Fault(fault) => format!("faults: {} has just become active", fault.signal),
                Reason::Notice(fact) => format!("size: {fact}"),
                Reason::Restored => {
                    "restore: a compaction took the pins and the state of the work".to_owned()
                }
                Reason::Other(part, finding) => format!("{part}: {finding}"),
            });
        }
        effects
            .iter()
            .filter_map(describe)
            .for_each(|effect| self.line("effect", || effect.to_owned()));
        let said = [
            ("agent", &answer.context),
            ("user", &answer.user),
            ("refusal", &answer.refusal),
            ("pause", &answer.pause),
            ("output", &answer.output),
        ];
        for (channel, words) in said {
            words.iter().for_each(|words| self.line(channel, || words.clone()));
        }
        if said.iter().all(|(_, words)| words.is_none()) {
            self.line("answer", || "none".to_owned());
        }
    }

    pub fn finish(&self) {
        let lines = std::mem::take(&mut *self.lines.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(file) = self.file.as_ref().filter(|_| !lines.is_empty()) {
            let when = time::rfc3339(app::now()).unwrap_or_default();
            self.ok(write::append(file, format!("{when} {}\n{lines}", self.name).as_bytes()));
        }
    }
}

/// `None` for mere bookkeeping.
fn describe(effect: &Effect) -> Option<&'static str> {
    Some(match effect {
        Effect::StorePin(_) => "store a pin",
        Effect::PinToProject(_) => "pin to the project",
        Effect::SaveHandoff { .. } => "save the private handoff",
        Effect::EndSession { .. } => "mark the session as ended",
        Effect::WriteLocal { .. } => "write a file in .derot/local/",
        Effect::KeepSnapshot { .. } => "note how the files stand before the call",
        Effect::Checkpoint(_) => "save a checkpoint",
        Effect::SaveOutputs(_) => "save output for `derot show`",
        _ => return None,
    })
}
