//! Turns Claude Code's records into events.

use std::collections::VecDeque;

use derot_core::event::{Compaction, Kind, Meta, Origin, Usage};
use derot_core::{hash, text, time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::history::{Branches, Node, Replays, Seen};
use super::queue::Queue;
use super::wire::{Attachment, CompactMetadata, Message, Nested, Record, part};
use super::{calls, results, user};
use crate::jsonl::{Format, Out, Understood};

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

const LONG_WINDOW: u64 = 1_000_000;
const RECENT_IDS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    /// Whether this is a subagent's own log; the first message decides.
    subagent: Option<bool>,
    /// Fingerprints of what was last said, by `Slot`.
    said: [u64; 6],
    responses: VecDeque<u64>,
    writes: VecDeque<u64>,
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
        let Ok(record) = serde_json::from_str::<Record<'_>>(text) else {
            return Understood::Invalid;
        };
        match &*record.r#type {
            "user" | "assistant" if record.message.is_none() => return Understood::Invalid,
            "user" | "assistant" | "system" | "attachment" => self.conversation(record, out),
            "progress" => self.progress(&record, out),
            "queue-operation" => {
                out.time = time::parse(&record.timestamp);
                let kinds = self.queue.operation(&record.operation, &record.content.text());
                kinds.into_iter().for_each(|kind| out.emit(kind));
            }
            "ai-title" | "custom-title" => self.say(Slot::Title, &record.ai_title, out),
            "pr-link" => out.emit(Kind::Meta(Meta::PullRequest(record.pr_url.to_string()))),
            kind if BOOKKEEPING.contains(&kind) => {}
            _ => return Understood::UnknownType,
        }
        Understood::Yes
    }
}

impl Reader {
    fn conversation(&mut self, mut record: Record<'_>, out: &mut Out<'_>) {
        out.time = time::parse(&record.timestamp);
        if !record.uuid.is_empty() {
            match self.replays.see(identity(&record), out.time.unwrap_or_default()) {
                Seen::New => {}
                Seen::Before => return,
                Seen::CannotTell => return out.reread(),
            }
        }
        let sidechain = record.is_sidechain == Some(true);
        let subagent = *self.subagent.get_or_insert(sidechain);
        if sidechain && !subagent {
            return self.nested(record, out);
        }
        if subagent && !record.agent_id.is_empty() {
            self.say(Slot::Id, &record.agent_id, out);
            self.say(Slot::Parent, &record.session_id, out);
        } else {
            self.say(Slot::Id, &record.session_id, out);
        }
        self.say(Slot::Cwd, &record.cwd, out);
        self.say(Slot::Branch, &record.git_branch, out);

        let node = match (record.message.take(), &*record.r#type) {
            (Some(message), "assistant") => self.assistant(&record, message, out),
            (Some(message), "user") => self.user(&record, message, out),
            (_, "attachment") => self.attachment(&record, out),
            _ => self.system(&record, out),
        };
        if !record.uuid.is_empty()
            && let Some(first) =
                self.branches.add(node, &record.uuid, &record.parent_uuid, out.line())
        {
            out.rewind(first);
        }
    }

    fn assistant(&mut self, record: &Record<'_>, message: Message<'_>, out: &mut Out<'_>) -> Node {
        if &*message.model == "<synthetic>" {
            if record.is_api_error_message == Some(true) {
                out.emit(Kind::ApiError(message.content.text()));
            }
            return Node::Response;
        }
        self.queue.responded();
        self.say(Slot::Model, &message.model, out);
        if record.requested_model.ends_with("[1m]") {
            out.emit(Kind::Meta(Meta::Window(LONG_WINDOW)));
        }
        let id = hash::of(&*message.id);
        if message.id.is_empty() || !self.responses.contains(&id) {
            remember(&mut self.responses, id);
            out.emit(Kind::Response);
        }
        if let Some(usage) = &message.usage {
            let parts = [
                usage.input_tokens,
                usage.cache_creation_input_tokens,
                usage.cache_read_input_tokens,
            ];
            let prompt = parts.into_iter().flatten().fold(0, u64::saturating_add);
            if prompt > 0 {
                out.emit(Kind::Usage(Usage { prompt, output: usage.output_tokens.unwrap_or(0) }));
            }
        }
        let mut replied = false;
        for block in message.content.0 {
            match &*block.r#type {
                "text" if !block.text.trim().is_empty() => {
                    replied = true;
                    out.emit(Kind::Reply(block.text.0.into_owned()));
                }
                "thinking" => out.emit(Kind::Thinking { bytes: size(block.thinking) }),
                "tool_use" => {
                    if &*block.name == "Write" {
                        remember(&mut self.writes, hash::of(&*block.id));
                    }
                    replied = false;
                    out.emit(Kind::Call(calls::call(&block)));
                }
                _ => {}
            }
        }
        if replied && &*message.stop_reason == "end_turn" {
            out.emit(Kind::TurnEnded);
        }
        Node::Response
    }

    fn user(&mut self, record: &Record<'_>, message: Message<'_>, out: &mut Out<'_>) -> Node {
        let text = message.content.text();
        let mut human = record.is_meta != Some(true)
            && &*record.prompt_source != "system"
            && from_a_person(record.origin);
        for block in message.content.0.into_iter().filter(|b| &*b.r#type == "tool_result") {
            human = false;
            let was_write = self.writes.contains(&hash::of(&*block.tool_use_id));
            let (details, denial) = (record.tool_use_result, &record.tool_denial_kind);
            out.emit(Kind::Result(results::result(block, details, denial, was_write)));
        }
        if text.is_empty() && !human {
            return Node::Other;
        }
        if text.starts_with("<bash-input>") {
            self.user_command = user::tag(&text, "bash-input").map(|c| text::keep(c, 1_000));
            return Node::Prompt;
        }
        if let Some(command) = self.user_command.take_if(|_| text.starts_with("<bash-std")) {
            let parts = ["bash-stdout", "bash-stderr"].map(|name| user::tag(&text, name));
            let output = parts.map(Option::unwrap_or_default).join("\n");
            out.emit(Kind::UserShell { command, output });
            return Node::Other;
        }
        let kind = match record.is_compact_summary {
            Some(true) => Kind::Summary(text.clone()),
            _ => user::classify(&text, human),
        };
        self.words(kind, &text, out)
    }

    fn words(&mut self, kind: Kind, text: &str, out: &mut Out<'_>) -> Node {
        let node = match &kind {
            Kind::Prompt(typed) if !self.queue.is_new(typed) => return Node::Prompt,
            Kind::Prompt(_) | Kind::Slash { .. } | Kind::PlanAccepted(_) => Node::Prompt,
            Kind::Injected { .. } => {
                user::job_ended(text).into_iter().for_each(|ended| out.emit(ended));
                Node::Other
            }
            _ => Node::Other,
        };
        out.emit(kind);
        node
    }

    fn attachment(&mut self, record: &Record<'_>, out: &mut Out<'_>) -> Node {
        let attachment: Attachment<'_> = part(record.attachment);
        match &*attachment.r#type {
            "queued_command" => {
                let text = attachment.prompt.text();
                let human = attachment.is_meta != Some(true)
                    && matches!(&*attachment.command_mode, "" | "prompt")
                    && from_a_person(attachment.origin);
                self.words(user::classify(&text, human), &text, out);
                return Node::Other;
            }
            "edited_text_file" => {
                out.emit(Kind::FileChanged { path: attachment.filename.to_string() });
            }
            kind if UNSENT.contains(&kind) => return Node::Other,
            _ => {}
        }
        let bytes = size(record.rendered.or(record.attachment));
        out.emit(Kind::Injected { label: attachment.r#type.replace('_', " "), bytes });
        Node::Other
    }

    fn system(&mut self, record: &Record<'_>, out: &mut Out<'_>) -> Node {
        match &*record.subtype {
            "compact_boundary" => {
                let meta: CompactMetadata = part(record.compact_metadata);
                let auto = meta.trigger.map(|trigger| trigger == "auto");
                out.emit(Kind::Compaction(Compaction { auto, tokens_before: meta.pre_tokens }));
            }
            "turn_duration" => out.emit(Kind::TurnEnded),
            "local_command" => {
                if let slash @ Kind::Slash { .. } = user::classify(&record.content.text(), true) {
                    out.emit(slash);
                }
            }
            _ => {}
        }
        Node::Other
    }

    fn progress(&mut self, record: &Record<'_>, out: &mut Out<'_>) {
        if self.subagent.is_some() && !record.uuid.is_empty() {
            self.branches.add(Node::Other, &record.uuid, &record.parent_uuid, out.line());
        }
        // Most are ticks of hooks and commands, and not worth a second parse.
        let nests = |data: &&RawValue| data.get().contains("\"agent_progress\"");
        if let Some(data) = record.data.filter(nests) {
            out.time = time::parse(&record.timestamp);
            self.nested(part::<Nested<'_>>(Some(data)).message, out);
        }
    }

    fn nested(&mut self, record: Record<'_>, out: &mut Out<'_>) {
        out.origin = Origin::Subagent;
        for block in record.message.into_iter().flat_map(|message| message.content.0) {
            match &*block.r#type {
                "tool_use" => out.emit(Kind::Call(calls::call(&block))),
                "tool_result" => out.emit(Kind::Result(results::result(block, None, "", false))),
                _ => {}
            }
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

/// The id alone will not do: published logs replace some ids with one placeholder.
fn identity(record: &Record<'_>) -> u64 {
    let key = hash::chain(hash::of(&*record.uuid), &*record.timestamp);
    let Some(message) = &record.message else { return hash::chain(key, &*record.subtype) };
    message.content.0.iter().fold(hash::chain(key, &*message.id), |key, block| {
        [&block.id, &block.tool_use_id, &block.text].iter().fold(key, |k, s| hash::chain(k, &***s))
    })
}

fn from_a_person(origin: Option<&RawValue>) -> bool {
    part::<Value>(origin).get("kind").is_none_or(|kind| kind == "human")
}

fn size(raw: Option<&RawValue>) -> u64 {
    raw.map_or(0, |raw| raw.get().len() as u64)
}

fn remember(ids: &mut VecDeque<u64>, id: u64) {
    ids.push_back(id);
    ids.drain(..ids.len().saturating_sub(RECENT_IDS));
}
