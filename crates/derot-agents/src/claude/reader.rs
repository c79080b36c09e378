//! Turns Claude Code's records into events.

use std::collections::VecDeque;

use derot_session::event::{Compaction, Kind, Meta, Origin};
use derot_text::{hash, marks, text, time};
use serde::{Deserialize, Serialize};

use super::history::{Branches, Node, Replays, Seen};
use super::limits::LONG_WINDOW;
use super::queue::Queue;
use super::wire::{self, Json, Message, Record, member, part};
use super::{calls, results, user};
use crate::jsonl::{Format, Out, Understood, remember};

/// Record types that say nothing about the work.
const BOOKKEEPING: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "cost-state",
    "declined-call",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "speculation-accept",
    "summary",
    "tag",
    "task-summary",
    "tools-used",
    "worktree-state",
];

/// Attachments that are logged but never sent to the model.
const UNSENT: &[&str] = &[
    "command_permissions",
    "hook_cancelled",
    "hook_non_blocking_error",
    "hook_success",
    "hook_system_message",
    "prompt_snapshot",
];

const RECENT_IDS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    /// Whether this is a subagent's own log; the first message decides.
    subagent: Option<bool>,
    /// Fingerprints of what was last said, by `Slot`.
    said: [u64; 6],
    /// Whether the latest request asked for the long window.
    is_long: bool,
    responses: VecDeque<u64>,
    writes: VecDeque<u64>,
    /// The latest call of an MCP tool that asks the user, and its questions.
    asked: Option<(u64, Vec<String>)>,
    /// A command that the person ran; its output is in the next record.
    user_command: Option<String>,
    replays: Replays,
    branches: Branches,
    queue: Queue,
}

#[derive(Clone, Copy)]
enum Slot {
    Id,
    Parent,
    Cwd,
    Branch,
    Model,
    Title,
}

impl Format for Reader {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Some(record) = Record::parse(text) else {
            return Understood::Invalid;
        };
        match &*record.r#type {
            "user" | "assistant" => match Message::parse(record.message) {
                None => return Understood::Invalid,
                message => self.conversation(&record, message, out),
            },
            "system" | "attachment" => self.conversation(&record, None, out),
            "progress" => self.progress(&record, out),
            "queue-operation" => {
                out.time = time::parse(&record.timestamp);
                self.queue.operation(&record.operation, &wire::text(record.content), out);
            }
            "ai-title" | "custom-title" => self.say(Slot::Title, &record.title, out),
            "pr-link" => out.emit(Kind::Meta(Meta::PullRequest(record.pr_url.to_string()))),
            kind if BOOKKEEPING.contains(&kind) => {}
            _ => return Understood::UnknownType,
        }
        Understood::Yes
    }

    fn trim(&mut self) {
        self.branches.trim();
    }
}

impl Reader {
    fn conversation(
        &mut self,
        record: &Record<'_>,
        message: Option<Message<'_>>,
        out: &mut Out<'_>,
    ) {
        out.time = time::parse(&record.timestamp);
        if !record.uuid.is_empty() {
            match self.replays.see(identity(record, message.as_ref()), out.time.unwrap_or_default())
            {
                Seen::New => {}
                Seen::Before => return,
                Seen::CannotTell if out.may_reread() => return out.reread(),
                // The parent of a repeated record is another repeat, so a child of the latest
                // record is new.
                Seen::CannotTell if self.branches.is_last(&record.parent_uuid) => {}
                Seen::CannotTell => out.reread(),
            }
        }
        let sidechain = record.is_sidechain;
        let subagent = *self.subagent.get_or_insert(sidechain);
        if sidechain && !subagent {
            return nested(message, out);
        }
        if subagent && !record.agent_id.is_empty() {
            self.say(Slot::Id, &record.agent_id, out);
            self.say(Slot::Parent, &record.session_id, out);
        } else {
            self.say(Slot::Id, &record.session_id, out);
        }
        self.say(Slot::Cwd, &record.cwd, out);
        self.say(Slot::Branch, &record.git_branch, out);

        let typed =
            message.as_ref().filter(|_| &*record.r#type == "user").map(|m| words(record, m));
        let node = match &typed {
            Some(Some(Kind::Prompt(_) | Kind::Slash { .. } | Kind::PlanAccepted(_))) => {
                Node::Prompt
            }
            None if message.is_some() => Node::Response,
            _ => Node::Other,
        };
        if !record.uuid.is_empty()
            && let Some(line) =
                self.branches.add(node, &record.uuid, &record.parent_uuid, out.line())
        {
            // Most rewinds only reword a prompt, which is not worth reading the log again for.
            match self.branches.was_answered(line) {
                true => out.rewind(line),
                false => out.emit(Kind::Withdrawn { line }),
            }
        }
        match (message, typed) {
            (Some(message), Some(typed)) => self.user(record, message, typed, out),
            (Some(message), None) => self.assistant(record, message, out),
            _ if &*record.r#type == "attachment" => self.attachment(record, out),
            _ => system(record, out),
        }
    }

    fn assistant(&mut self, record: &Record<'_>, message: Message<'_>, out: &mut Out<'_>) {
        if &*message.model == "<synthetic>" {
            if record.is_api_error_message {
                out.emit(Kind::ApiError(message.content.text()));
            }
            return;
        }
        self.queue.responded();
        self.say(Slot::Model, &message.model, out);
        let is_long = record.requested_model.ends_with("[1m]");
        if !record.requested_model.is_empty() && is_long != self.is_long {
            self.is_long = is_long;
            out.emit(Kind::Meta(Meta::Window(if is_long { LONG_WINDOW } else { 0 })));
        }
        let id = hash::of(&*message.id);
        if message.id.is_empty() || !self.responses.contains(&id) {
            remember(&mut self.responses, id, RECENT_IDS);
            out.emit(Kind::Response);
        }
        out.emit_all(message.usage.and_then(|usage| usage.sizes()).map(Kind::Usage));
        let is_blank =
            message.content.0.iter().all(|it| &*it.r#type == "text" && it.text.trim().is_empty());
        let mut replied = is_blank;
        for block in message.content.0 {
            match &*block.r#type {
                "text" if !block.text.trim().is_empty() => {
                    replied = true;
                    out.emit(Kind::Reply(block.text.into_owned()));
                }
                "thinking" => out.emit(Kind::Thinking { bytes: block.thinking.len() as u64 }),
                "tool_use" => {
                    if &*block.name == "Write" {
                        remember(&mut self.writes, hash::of(&*block.id), RECENT_IDS);
                    }
                    if let Some(questions) = calls::mcp_questions(&block) {
                        self.asked = Some((hash::of(&*block.id), questions));
                    }
                    if out.wants_extensions() {
                        out.emit_all(super::extensions::used(&block));
                    }
                    replied = false;
                    out.emit(Kind::Call(calls::call(&block)));
                }
                _ => {}
            }
        }
        if replied && &*message.stop_reason == "end_turn" {
            out.emit(Kind::TurnEnded);
        } else if &*message.stop_reason == "max_tokens" {
            out.emit(Kind::CutOff);
        }
    }

    fn user(
        &mut self,
        record: &Record<'_>,
        message: Message<'_>,
        typed: Option<Kind>,
        out: &mut Out<'_>,
    ) {
        let text = message.content.text();
        if matches!(typed, Some(Kind::PlanAccepted(_))) {
            out.emit_all(user::planned_in(&text).map(|id| Kind::Meta(Meta::PlannedIn(id))));
        }
        if typed.is_some() && message.content.0.iter().any(|block| &*block.r#type == "image") {
            out.emit(Kind::Image);
        }
        for block in message.content.0.into_iter().filter(|b| &*b.r#type == "tool_result") {
            let was_write = self.writes.contains(&hash::of(&*block.tool_use_id));
            let (details, denial) = (record.tool_use_result, &record.tool_denial_kind);
            let asked = self.asked.take_if(|(id, _)| *id == hash::of(&*block.tool_use_id));
            let mut result = results::result(block, details, denial, was_write);
            asked.into_iter().for_each(|(_, questions)| results::answer(&mut result, questions));
            out.emit(Kind::Result(result));
        }
        if text.starts_with("<bash-input>") {
            self.user_command = user::tag(&text, "bash-input").map(|c| text::keep(c, 1_000));
        } else if let Some(command) = self.user_command.take_if(|_| text.starts_with("<bash-std")) {
            let parts = ["bash-stdout", "bash-stderr"].map(|name| user::tag(&text, name));
            let output = parts.map(Option::unwrap_or_default).join("\n");
            out.emit(Kind::UserShell { command, output });
        } else if let Some(kind) = typed {
            self.deliver(kind, &text, out);
        }
    }

    fn deliver(&mut self, kind: Kind, text: &str, out: &mut Out<'_>) {
        match &kind {
            Kind::Prompt(typed) if !self.queue.is_new(typed) => return,
            Kind::Injected { .. } => out.emit_all(user::job_ended(text)),
            _ => {}
        }
        out.emit(kind);
    }

    fn attachment(&mut self, record: &Record<'_>, out: &mut Out<'_>) {
        let field = |name| member(record.attachment, name);
        let kind: String = part(field("type"));
        match kind.as_str() {
            "queued_command" => {
                let text = wire::text(field("prompt"));
                let human = field("isMeta") != "true"
                    && matches!(field("commandMode"), "" | "\"prompt\"")
                    && from_a_person(field("origin"));
                self.deliver(user::classify(&text, human), &text, out);
                return;
            }
            "edited_text_file" => {
                out.emit(Kind::FileChanged { path: part(field("filename")) });
            }
            "hook_additional_context" if record.attachment.contains(marks::SIGNATURE) => {
                let texts: Vec<String> = part(field("content"));
                return texts.iter().for_each(|text| out.emit(Kind::injected("hook", text)));
            }
            kind if UNSENT.contains(&kind) => return,
            kind if out.wants_extensions() => {
                out.emit_all(super::extensions::loaded(kind, record.attachment));
            }
            _ => {}
        }
        let bytes = if record.rendered.is_empty() { record.attachment } else { record.rendered }
            .len() as u64;
        out.emit(Kind::Injected { label: kind.replace('_', " "), bytes });
    }

    fn progress(&mut self, record: &Record<'_>, out: &mut Out<'_>) {
        if self.subagent.is_some() && !record.uuid.is_empty() {
            self.branches.add(Node::Other, &record.uuid, &record.parent_uuid, out.line());
        }
        // Most are ticks of hooks and commands, and not worth a second look.
        if record.data.contains("\"agent_progress\"")
            && let message @ Some(_) =
                Message::parse(member(member(record.data, "message"), "message"))
        {
            out.time = time::parse(&record.timestamp);
            nested(message, out);
        }
    }

    /// Nearly every record repeats these, so only a change becomes an event.
    fn say(&mut self, slot: Slot, value: &str, out: &mut Out<'_>) {
        let fingerprint = hash::of(value);
        if value.is_empty()
            || std::mem::replace(&mut self.said[slot as usize], fingerprint) == fingerprint
        {
            return;
        }
        let meta = match slot {
            Slot::Id => Meta::Id,
            Slot::Parent => Meta::Parent,
            Slot::Cwd => Meta::Cwd,
            Slot::Branch => Meta::Branch,
            Slot::Model => Meta::Model,
            Slot::Title => Meta::Title,
        };
        out.emit(Kind::Meta(meta(value.to_owned())));
    }
}

/// What the text of a `user` record is, if it has any.
fn words(record: &Record<'_>, message: &Message<'_>) -> Option<Kind> {
    let text = message.content.text();
    let human = !record.is_meta
        && &*record.prompt_source != "system"
        && from_a_person(record.origin)
        && message.content.0.iter().all(|block| &*block.r#type != "tool_result");
    match record.is_compact_summary {
        true => Some(Kind::Summary(text)),
        false => (human || !text.is_empty()).then(|| user::classify(&text, human)),
    }
}

fn system(record: &Record<'_>, out: &mut Out<'_>) {
    match &*record.subtype {
        "compact_boundary" => {
            let field = |name| member(record.compact_metadata, name);
            let auto = part::<Option<String>>(field("trigger")).map(|trigger| trigger == "auto");
            let tokens_before = part(field("preTokens"));
            out.emit(Kind::Compaction(Compaction { auto, tokens_before, keeps_prompts: false }));
        }
        "turn_duration" => out.emit(Kind::TurnEnded),
        "local_command" => {
            if let slash @ Kind::Slash { .. } = user::classify(&wire::text(record.content), true) {
                out.emit(slash);
            }
        }
        _ => {}
    }
}

/// The id alone will not do: published logs replace some ids with one placeholder.
fn identity(record: &Record<'_>, message: Option<&Message<'_>>) -> u64 {
    let key = hash::chain(hash::of(&*record.uuid), &*record.timestamp);
    let Some(message) = message else { return hash::chain(key, &*record.subtype) };
    message.content.0.iter().fold(hash::chain(key, &*message.id), |key, block| {
        [&block.id, &block.tool_use_id, &block.text].iter().fold(key, |k, s| hash::chain(k, &***s))
    })
}

fn from_a_person(origin: Json<'_>) -> bool {
    matches!(member(origin, "kind"), "" | "\"human\"")
}

fn nested(message: Option<Message<'_>>, out: &mut Out<'_>) {
    out.origin = Origin::Subagent;
    for block in message.into_iter().flat_map(|message| message.content.0) {
        match &*block.r#type {
            "tool_use" => out.emit(Kind::Call(calls::call(&block))),
            "tool_result" => out.emit(Kind::Result(results::result(block, "", "", false))),
            _ => {}
        }
    }
}
