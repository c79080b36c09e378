//! Turns a chat's records into events, each fact once.
//!
//! A message is written again whenever it grows. When the client rebuilds its history, as after a
//! compaction, it also writes what it keeps again under new ids: that is a replay.

use std::collections::VecDeque;
use std::path::Path;

use derot_session::event::{Action, Call, Change, Compaction, Kind, Meta, Status, Usage};
use derot_text::{hash, text, time};
use serde::{Deserialize, Serialize};

use super::header::Header;
use super::wire::{self, Record, Tokens};
use super::{action, output, store, user};
use crate::jsonl::{Format, Out, Understood, remember};
use crate::prefix::{self, Fields};

const MAX_MESSAGES: usize = 128;
/// How many prompts back a rewind can reach.
const MAX_SAID: usize = 512;
const PLAN_CHARS: usize = 8_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Chat {
    /// From the log's place in the store, until they have been emitted.
    project: Option<String>,
    parent: Option<String>,
    /// Kept until a path is found that has this hash, which is then the project.
    project_hash: Option<String>,
    subagent: bool,
    messages: VecDeque<Seen>,
    said: VecDeque<Said>,
    replaying: bool,
    responded: bool,
    /// There has been no response since the last compaction.
    compacted: bool,
    /// Results have gone to the model, which has yet to answer.
    requesting: bool,
    /// The latest plan file's content, masked.
    plan: Option<String>,
}

/// How much of a recent message has been emitted.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    id: u64,
    line: u64,
    replied: bool,
    usage: Option<Usage>,
    /// For each call, whether it has had its result.
    calls: Vec<bool>,
}

/// A prompt, a command or a summary, by fingerprints.
#[derive(Serialize, Deserialize)]
struct Said {
    id: u64,
    text: u64,
    line: u64,
}

impl Format for Chat {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Ok(record) = serde_json::from_str::<Record>(text) else { return Understood::Invalid };
        if let Some(set) = &record.set {
            self.set(set, out);
        } else if !record.patch.json().is_empty() {
            // It masks or removes what the log has told already.
            self.replaying = false;
        } else if !record.rewind_to.json().is_empty() {
            self.rewind(hash::of(record.rewind_to.word()), out);
        } else if !record.kind.json().is_empty() {
            return self.message(&record, out);
        } else if !record.session_id.json().is_empty() {
            self.header(&Fields::of(text), out);
        } else {
            return Understood::UnknownType;
        }
        Understood::Yes
    }
}

impl Chat {
    pub fn new(project: Option<String>, parent: Option<String>) -> Self {
        Self { project, parent, ..Self::default() }
    }

    pub fn header(&mut self, record: &Fields<'_>, out: &mut Out<'_>) {
        let header = Header::parse(record);
        out.time = record.get::<String>("startTime").and_then(|start| time::parse(&start));
        self.subagent = header.subagent;
        let project = self.project.take().or(header.directory);
        self.project_hash = header.project_hash.filter(|_| project.is_none());
        let title = record.get("summary").filter(|_| !self.subagent).map(Meta::Title);
        out.facts([header.id.map(Meta::Id), self.parent.take().map(Meta::Parent)]);
        out.facts([project.map(Meta::Cwd), title]);
    }

    fn set(&mut self, set: &Record<'_>, out: &mut Out<'_>) {
        // A subagent's summary is its result.
        if let Some(summary) = set.summary.get() {
            match self.subagent {
                true => out.emit_all([Kind::Reply(summary), Kind::TurnEnded]),
                false => out.emit(Kind::Meta(Meta::Title(summary))),
            }
        }
        // The id is set again on resuming.
        self.requesting &= set.session_id.json().is_empty();
        if set.messages.json().is_empty() {
            return;
        }
        // The client has written the whole history again. Once the session is under way, only a
        // summary in it can be new.
        let under_way = self.responded;
        for text in prefix::items(set.messages.json()) {
            if (!under_way || text.contains("state_snapshot"))
                && let Ok(message) = serde_json::from_str::<Record>(text)
                && (!under_way || message.kind.word() == "user")
            {
                self.replaying = true;
                self.message(&message, out);
            }
        }
        self.replaying = false;
    }

    fn rewind(&mut self, id: u64, out: &mut Out<'_>) {
        // The client drops the whole turn when a request is aborted, but its work stands.
        if std::mem::take(&mut self.requesting) {
            return;
        }
        let said = self.said.iter().find(|said| said.id == id).map(|said| said.line);
        let seen = || self.messages.iter().find(|seen| seen.id == id).map(|seen| seen.line);
        if let Some(first) = said.or_else(seen) {
            self.said.retain(|said| said.line < first);
            self.messages.retain(|seen| seen.line < first);
            out.rewind(first);
        }
    }

    fn message(&mut self, message: &Record<'_>, out: &mut Out<'_>) -> Understood {
        out.time = time::parse(message.timestamp.word());
        out.facts([self.project.take().map(Meta::Cwd)]);
        let id = match message.id.word() {
            "" => hash::chain(out.line(), message.content.json()),
            id => hash::of(id),
        };
        let earlier = self.messages.iter().rposition(|seen| seen.id == id);
        let earlier = earlier.and_then(|at| self.messages.remove(at));
        let new = earlier.is_none();
        let mut seen = earlier.unwrap_or(Seen { id, line: out.line(), ..Seen::default() });
        match message.kind.word() {
            "gemini" => self.response(message, &mut seen, new, out),
            "user" | "info" | "warning" | "error" if !new => {}
            "user" => self.user(message, id, out),
            "info" | "warning" | "error" => self.notice(&message.content.text(), out),
            _ => return Understood::UnknownType,
        }
        remember(&mut self.messages, seen, MAX_MESSAGES);
        Understood::Yes
    }

    fn user(&mut self, message: &Record<'_>, id: u64, out: &mut Out<'_>) {
        let kinds = user::read(message);
        let text = match kinds.first() {
            Some(Kind::Prompt(text) | Kind::Summary(text)) => hash::of(text),
            Some(Kind::Slash { name, args }) => hash::chain(hash::of(name), args),
            Some(Kind::UserShell { command, .. }) => hash::of(command),
            Some(Kind::Injected { label, .. }) if label == user::SESSION_CONTEXT => {
                self.replaying |= self.responded;
                if let Some(project) = user::workspace(message).filter(|_| !self.responded) {
                    self.project_hash = None;
                    out.emit(Kind::Meta(Meta::Cwd(project)));
                }
                return self.unless_replayed(kinds, out);
            }
            _ => return self.unless_replayed(kinds, out),
        };
        if self.replaying
            && let Some(original) = self.said.iter_mut().rfind(|said| said.text == text)
        {
            original.id = id;
            return;
        }
        remember(&mut self.said, Said { id, text, line: out.line() }, MAX_SAID);
        if matches!(kinds.first(), Some(Kind::Summary(_))) {
            self.replaying = true;
            self.compaction(out);
        } else {
            self.requesting = false;
        }
        out.emit_all(kinds);
    }

    fn unless_replayed(&self, kinds: Vec<Kind>, out: &mut Out<'_>) {
        if !(self.replaying && self.responded) {
            out.emit_all(kinds);
        }
    }

    fn response(&mut self, message: &Record<'_>, seen: &mut Seen, new: bool, out: &mut Out<'_>) {
        let calls = message.tool_calls.as_deref().unwrap_or_default();
        let tokens = message.tokens.get::<Tokens>();
        let model = message.model.get::<String>();
        // The client wrote it in the model's name.
        let listed = message.content.json().starts_with('[');
        if listed && model.is_none() && tokens.is_none() && calls.is_empty() {
            self.replaying = true;
            return;
        }
        if new {
            (self.responded, self.replaying, self.compacted) = (true, false, false);
            self.requesting = false;
            out.emit(Kind::Response);
            out.facts([model.map(Meta::Model)]);
            if message.thoughts.json().contains('{') {
                out.emit(Kind::Thinking { bytes: message.thoughts.json().len() as u64 });
            }
        }
        let usage = tokens.filter(|tokens| tokens.input > 0).map(|tokens| Usage {
            prompt: tokens.input,
            output: tokens.output.saturating_add(tokens.thoughts),
        });
        if let Some(usage) = usage.filter(|usage| seen.usage != Some(*usage)) {
            seen.usage = Some(usage);
            out.emit(Kind::Usage(usage));
        }
        let reply = (!seen.replied).then(|| wire::text(wire::parts(message.content)));
        if let Some(reply) = reply.filter(|reply| !reply.trim().is_empty()) {
            seen.replied = true;
            out.emit(Kind::Reply(reply));
            // Nothing marks a turn's end. A journal may yet add calls, which then carry it on.
            if calls.is_empty() {
                out.emit(Kind::TurnEnded);
            }
        }
        let id = |index: usize| match calls[index].id.word() {
            "" => format!("{:x}.{index}", seen.id),
            id => id.to_owned(),
        };
        for (index, logged) in calls.iter().enumerate() {
            if index >= seen.calls.len() {
                seen.calls.push(false);
                self.call(action::call(id(index), logged), out);
            }
            if !seen.calls[index]
                && let Some(result) = output::result(&id(index), logged)
            {
                seen.calls[index] = true;
                self.requesting = !matches!(result.status, Status::Rejected | Status::Interrupted);
                out.time = time::parse(logged.timestamp.word()).or(out.time);
                out.emit(Kind::Result(result));
            }
        }
    }

    fn call(&mut self, mut call: Call, out: &mut Out<'_>) {
        match &mut call.action {
            Action::Read { path } => self.find_project(path, out),
            Action::Edit(edits) => {
                for edit in edits {
                    self.find_project(&edit.path, out);
                    if let Change::Write(content) = &edit.change
                        && edit.path.rsplit(['/', '\\']).nth(1) == Some("plans")
                    {
                        self.plan = Some(text::keep(content, PLAN_CHARS));
                    }
                }
            }
            Action::ProposePlan(plan) if plan.text.is_empty() => {
                plan.text = self.plan.clone().unwrap_or_default();
            }
            _ => {}
        }
        out.emit(Kind::Call(call));
    }

    /// Older logs name their project only by its hash.
    fn find_project(&mut self, path: &str, out: &mut Out<'_>) {
        let Some(hash) = &self.project_hash else { return };
        let mut folders = Path::new(path).ancestors().take(32).filter_map(Path::to_str);
        if let Some(project) = folders.find(|folder| store::project_hash(folder) == *hash) {
            self.project_hash = None;
            out.emit(Kind::Meta(Meta::Cwd(project.to_owned())));
        }
    }

    fn notice(&mut self, text: &str, out: &mut Out<'_>) {
        if text.starts_with("Request cancelled") {
            out.emit(Kind::Interrupted);
        } else if text.starts_with("[API Error") {
            self.requesting = false;
            out.emit(Kind::ApiError(text.to_owned()));
        } else if text.starts_with("Context compressed from") {
            self.compaction(out);
        }
    }

    /// A compaction may be told twice: by its summary, and by a notice.
    fn compaction(&mut self, out: &mut Out<'_>) {
        if !std::mem::replace(&mut self.compacted, true) {
            out.emit(Kind::Compaction(Compaction::default()));
        }
    }
}
