//! Turns a session's messages and their parts into events, whichever storage they came from.
//!
//! Invariant: a bad row is skipped, and the rest is still read, even the parts of an unreadable
//! message.

use std::borrow::Cow;
use std::mem;

use derot_session::event::{Compaction, Event, Kind, Meta, Origin, Place, Sink, Status, Usage};
use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools::{self, Draft};
use super::wire::{Message, Part, Revert, Session};
use crate::jsonl::Understood;
use crate::{Tally, json};

/// Announces that the next message holds a command which the user ran with `!`.
const USER_SHELL: &str = "The following tool was executed by the user";

/// A message or a part, as stored.
#[derive(Default)]
pub struct Row<'a> {
    /// Set where the storage keeps the id outside the JSON.
    pub id: Option<&'a str>,
    /// Empty for a row that could not be loaded.
    pub json: Cow<'a, str>,
    pub line: Option<u64>,
    pub file: Option<String>,
}

/// What one message leaves for the next. A cursor holds it, so any text in it is masked.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub tally: Tally,
    /// The latest response is still being written.
    pub unsettled: bool,
    model: u64,
    provider: u64,
    cwd: u64,
    /// Of the compaction that was asked for and has no summary yet.
    auto: Option<bool>,
    user_shell: bool,
    rewound: bool,
    plan: Draft,
}

pub struct Reader<'a> {
    pub state: State,
    sink: &'a mut dyn Sink,
    revert: Option<Revert>,
    place: Place,
}

/// What the parts of one message have added up to.
#[derive(Default)]
struct Seen {
    /// The user's words or the summary, which are each one event however many parts they span.
    text: Option<(Place, String)>,
    response: bool,
    usage: bool,
    call: bool,
    /// The user refused a call and said no more, which ends the turn.
    refusal: bool,
    user_shell: bool,
}

impl<'a> Reader<'a> {
    pub fn start(session: &Session, line: Option<u64>, sink: &'a mut dyn Sink) -> Self {
        let mut reader = Self::resume(session, State::default(), sink);
        reader.place = Place { line, time: session.time.start, file: None };
        reader.count(Understood::Yes);
        reader.emit(Kind::Meta(Meta::Id(session.id.clone())));
        if let Some(parent) = &session.parent {
            reader.emit(Kind::Meta(Meta::Parent(parent.clone())));
        }
        reader.folder(&session.directory);
        let untitled = ["New session - ", "Child session - "];
        if !session.title.is_empty() && !untitled.iter().any(|t| session.title.starts_with(t)) {
            reader.emit(Kind::Meta(Meta::Title(session.title.clone())));
        }
        reader
    }

    pub fn resume(session: &Session, state: State, sink: &'a mut dyn Sink) -> Self {
        Self { state, sink, revert: session.revert.clone(), place: Place::default() }
    }

    pub fn message<'r>(&mut self, row: Row<'_>, parts: impl Iterator<Item = Row<'r>>) {
        let message: Message = serde_json::from_str(&row.json).unwrap_or_default();
        self.place = Place { line: row.line, time: message.time.start, file: row.file };
        self.count(match message.role.as_str() {
            "user" | "assistant" => Understood::Yes,
            "" => Understood::Invalid,
            _ => Understood::UnknownType,
        });
        let id = row.id.unwrap_or(&message.id);
        let undone = |revert: &Revert| revert.message == id;
        self.state.rewound |= self.revert.as_ref().is_some_and(|r| undone(r) && r.part.is_none());
        let last_kept = self.revert.as_ref().is_some_and(undone);
        self.setting(&message);

        let mut seen =
            Seen { user_shell: mem::take(&mut self.state.user_shell), ..Seen::default() };
        for row in parts {
            let part: Part = serde_json::from_str(&row.json).unwrap_or_default();
            let undone = self.revert.as_ref().and_then(|revert| revert.part.as_deref());
            if undone == Some(row.id.unwrap_or(&part.id)) {
                self.prompt(&message, &mut seen);
                self.state.rewound = true;
            }
            let time = part.time.start.or(part.state.time.start).or(self.place.time);
            self.place = Place { line: row.line, time, file: row.file };
            let understood = self.part(&message, part, &mut seen);
            self.count(understood);
        }
        self.prompt(&message, &mut seen);
        if message.role == "assistant" {
            self.at(message.time.end);
            self.end_response(message, seen);
        }
        self.state.rewound |= last_kept;
    }

    /// Counts something that is no row at all.
    pub fn skip(&mut self, line: Option<u64>) {
        self.state.tally.count(Understood::Invalid, line);
    }

    fn setting(&mut self, message: &Message) {
        if let Some(cwd) = &message.path.cwd {
            self.folder(cwd);
        }
        // Another model may write the summary.
        if let Some(model) = message.model.as_ref().filter(|_| !message.summary)
            && is_new(&mut self.state.model, model)
        {
            self.emit(Kind::Meta(Meta::Model(model.clone())));
        }
        if let Some(provider) = message.provider.as_ref().filter(|_| !message.summary)
            && is_new(&mut self.state.provider, provider)
        {
            self.emit(Kind::Meta(Meta::Provider(provider.clone())));
        }
    }

    fn folder(&mut self, cwd: &str) {
        if is_new(&mut self.state.cwd, cwd) {
            self.emit(Kind::Meta(Meta::Cwd(cwd.to_owned())));
        }
    }

    fn part(&mut self, message: &Message, part: Part, seen: &mut Seen) -> Understood {
        let user = message.role == "user";
        match part.kind.as_str() {
            "text" if part.synthetic || part.ignored => self.injected(&part),
            "text" if user || message.summary => self.gather(&part.text, seen),
            "file" if user => self.gather("", seen),
            "step-start" | "step-finish" | "reasoning" if message.summary => {}
            // Without a role, only a step shows that the words are the agent's.
            "text" if message.role != "assistant" && !seen.response => {}
            "text" => {
                self.respond(seen);
                if !part.text.trim().is_empty() {
                    self.emit(Kind::Reply(part.text));
                }
            }
            "reasoning" => {
                self.respond(seen);
                self.emit(Kind::Thinking { bytes: part.text.len() as u64 });
            }
            // Early versions put all the requests of a turn in one message.
            "step-start" => {
                seen.response = false;
                seen.call = false;
                self.respond(seen);
            }
            "step-finish" => self.usage(part.tokens.usage(), seen),
            "tool" => return self.tool(part, seen),
            "compaction" => self.state.auto = part.auto,
            "subtask" => {
                if let Some(name) = part.command {
                    self.emit(Kind::Slash { name, args: String::new() });
                }
            }
            "agent" | "file" | "patch" | "retry" | "snapshot" => {}
            "" => return Understood::Invalid,
            _ => return Understood::UnknownType,
        }
        Understood::Yes
    }

    fn injected(&mut self, part: &Part) {
        self.state.user_shell |= part.text == USER_SHELL;
        self.emit(match part.ignored {
            true => Kind::injected("notice", ""),
            false => Kind::injected("synthetic text", &part.text),
        });
        if let Some(task) = tools::Task::parse(&part.text).filter(|task| task.state != "running") {
            self.emit(Kind::JobEnded { job: task.id.to_owned(), exit: None });
        }
    }

    fn gather(&self, text: &str, seen: &mut Seen) {
        let (_, all) = seen.text.get_or_insert_with(|| (self.place.clone(), String::new()));
        if !all.is_empty() && !text.is_empty() {
            all.push('\n');
        }
        all.push_str(text);
    }

    fn prompt(&mut self, message: &Message, seen: &mut Seen) {
        if let Some((place, text)) = seen.text.take_if(|_| message.role == "user") {
            self.place = place;
            self.emit(Kind::Prompt(unquoted(text.trim())));
        }
    }

    fn tool(&mut self, part: Part, seen: &mut Seen) -> Understood {
        match part.state.status.as_str() {
            _ if part.tool.is_empty() => return Understood::Invalid,
            // The model is still writing the arguments.
            "pending" => return Understood::Yes,
            "running" | "completed" | "error" => {}
            "" => return Understood::Invalid,
            _ => return Understood::UnknownType,
        }
        let ended = part.state.time.end;
        if seen.user_shell && !seen.response {
            let command = json::string(&part.state.input, "command").unwrap_or_default();
            let output = tools::result(part).map(|result| result.output).unwrap_or_default();
            self.emit(Kind::UserShell { command, output });
            return Understood::Yes;
        }
        self.respond(seen);
        seen.call = true;
        let call = tools::call(&part, &self.state.plan);
        let result = tools::result(part);
        if result.as_ref().is_some_and(|result| result.status == Status::Ok) {
            self.state.plan.follow(&call.action);
        }
        self.emit(Kind::Call(call));
        if let Some(result) = result {
            seen.refusal |= result.status == Status::Rejected && result.reason.is_none();
            self.at(ended);
            self.emit(Kind::Result(result));
        }
        Understood::Yes
    }

    fn end_response(&mut self, message: Message, mut seen: Seen) {
        let ended = message.time.end.is_some();
        self.state.unsettled = !ended && message.error.is_none();
        if !message.summary && !seen.usage {
            self.usage(message.tokens.usage(), &mut seen);
        }
        if let Some(error) = &message.error {
            self.emit(failure(error));
        } else if message.summary {
            // The history is dropped only once its summary is whole.
            if ended || message.finish.is_some() {
                self.compaction(seen);
            }
        } else if seen.refusal {
            self.emit(Kind::Interrupted);
        } else if seen.response && !seen.call {
            // Some providers say "stop" after a call as well, and OpenCode carries on.
            match message.finish.as_deref() {
                Some("tool-calls" | "unknown") => {}
                Some("length") => {
                    [Kind::CutOff, Kind::TurnEnded].into_iter().for_each(|it| self.emit(it))
                }
                None if !ended || !seen.usage => {}
                _ => self.emit(Kind::TurnEnded),
            }
        }
    }

    fn compaction(&mut self, seen: Seen) {
        let auto = self.state.auto.take();
        self.emit(Kind::Compaction(Compaction { auto, ..Compaction::default() }));
        if let Some((place, text)) = seen.text {
            self.place = Place { time: self.place.time, ..place };
            self.emit(Kind::Summary(text));
        }
    }

    fn respond(&mut self, seen: &mut Seen) {
        if !mem::replace(&mut seen.response, true) {
            self.emit(Kind::Response);
        }
    }

    fn usage(&mut self, usage: Option<Usage>, seen: &mut Seen) {
        let Some(usage) = usage else { return };
        self.respond(seen);
        seen.usage = true;
        self.emit(Kind::Usage(usage));
    }

    fn at(&mut self, time: Option<Millis>) {
        self.place.time = time.or(self.place.time);
    }

    fn count(&mut self, understood: Understood) {
        let line = self.place.line.filter(|_| self.place.file.is_none());
        self.state.tally.count(understood, line);
    }

    fn emit(&mut self, kind: Kind) {
        let origin = if self.state.rewound { Origin::Rewound } else { Origin::Own };
        self.sink.event(Event { place: self.place.clone(), origin, kind });
    }
}

fn is_new(last: &mut u64, value: &str) -> bool {
    let now = hash::of(value);
    !value.is_empty() && mem::replace(last, now) != now
}

fn failure(error: &Value) -> Kind {
    match error["name"].as_str() {
        Some("MessageAbortedError") => Kind::Interrupted,
        name => {
            let text = error["data"]["message"].as_str().or(name).or(error.as_str());
            Kind::ApiError(text.unwrap_or("unknown error").to_owned())
        }
    }
}

/// `opencode run` puts quotes around an argument with a space, and escapes those inside.
pub fn unquoted(text: &str) -> String {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains(' ') && !inner.replace("\\\"", "").contains('"') => {
            inner.replace("\\\"", "\"")
        }
        _ => text.to_owned(),
    }
}
