//! Turns a rollout's records into events, by their type.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use derot_session::event::{Compaction, Kind, Meta, Origin, ToolResult};
use derot_text::text::between;
use derot_text::time;
use derot_text::words::among;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action;
use super::fork::{self, Copied};
use super::header::{self, Header};
use super::tools::Tools;
use super::usage::Meter;
use super::user::{self, User};
use super::wire::{self, Line, Payload};
use crate::jsonl::{Format, Out, Understood, remember};
use crate::prefix::Fields;
use crate::raw::Raw;

/// How many turns back a rollback can reach.
const MAX_TURNS: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub struct Rollout {
    /// Where to look for a fork's parent.
    path: Option<PathBuf>,
    /// The ordinal at which to stop, when reading for a fork.
    end: Option<u64>,
    id: Option<String>,
    subagent: bool,
    copied: Copied,
    /// The first line of each prompt's turn.
    turns: VecDeque<u64>,
    /// Where the current turn began, until it has a prompt.
    started: Option<u64>,
    /// Between a turn's start and its end, in a log that marks them.
    in_turn: bool,
    /// The current turn's error has been reported.
    failed: bool,
    meter: Meter,
    user: User,
    tools: Tools,
}

impl Rollout {
    pub fn at(path: &Path) -> Self {
        Self { path: Some(path.to_owned()), ..Self::default() }
    }

    pub fn until(end: u64) -> Self {
        Self { end: Some(end), ..Self::default() }
    }
}

impl Format for Rollout {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Ok(line) = serde_json::from_str::<Line>(text) else { return misshapen(text) };
        let ordinal = line.ordinal.get::<u64>();
        if ordinal.zip(self.end).is_some_and(|(ordinal, end)| ordinal >= end) {
            return Understood::Yes;
        }
        out.time = time::parse(line.timestamp.word());
        let Some(payload) = &line.payload else { return self.bare(text, out) };
        self.tools.itemised = ordinal.is_some();
        let kind = line.kind.word();
        let starts = kind == "turn_context" || payload.kind.word().ends_with("_started");
        let turn = if starts { payload.turn_id.word() } else { "" };
        if self.copied.holds(ordinal, out.time, turn) {
            if self.subagent {
                // The running total goes on from the parent's, and is repeated.
                self.meter.pass_over(payload.info);
                return Understood::Yes;
            }
            out.origin = Origin::Inherited;
        }
        match kind {
            "response_item" => return self.response_item(payload, line.metadata, out),
            "event_msg" => return self.event(payload, out),
            "token_usage_record" => self.meter.record(payload.usage, out),
            "turn_context" => {
                out.facts([payload.cwd.get().map(Meta::Cwd), payload.model.get().map(Meta::Model)])
            }
            "session_meta" => self.header(Header::parse(&Fields::of(text)), out),
            "compacted" => self.compacted(&payload.message.text(), out),
            "inter_agent_communication" => self.agent_message(payload, out),
            other => return known(wire::QUIET_RECORDS, other),
        }
        Understood::Yes
    }
}

impl Rollout {
    /// A record from before there were envelopes.
    fn bare(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Ok(item) = serde_json::from_str::<Payload>(text) else { return Understood::Invalid };
        if !item.kind.word().is_empty() {
            return self.response_item(&item, Raw::default(), out);
        }
        let record = Fields::of(text);
        if header::is_bare_header(&record) {
            self.header(Header::parse(&record), out);
        } else if !header::is_bare_state(&record) {
            return Understood::UnknownType;
        }
        Understood::Yes
    }

    fn header(&mut self, header: Header, out: &mut Out<'_>) {
        if self.id.is_some() && self.id != header.id {
            if self.turns.is_empty() {
                self.copied.begin(out.time);
            }
            return;
        }
        out.facts([header.id.clone().map(Meta::Id), header.parent.clone().map(Meta::Parent)]);
        out.facts([header.cwd.clone().map(Meta::Cwd)]);
        if self.id.is_none() {
            self.id = Some(header.id.clone().unwrap_or_default());
            self.subagent = header.subagent;
            self.user.reviewing = header.reviewer;
            self.copied = Copied::new(&header);
            if header.base.is_some() {
                self.meter.continues();
            }
            if let Some(path) = self.path.take().filter(|_| !header.subagent) {
                fork::inherit(&path, &header, out);
            }
        }
        out.facts([header.branch.map(Meta::Branch)]);
    }

    fn response_item(
        &mut self,
        item: &Payload<'_>,
        metadata: Raw<'_>,
        out: &mut Out<'_>,
    ) -> Understood {
        let mut read = Some(());
        match item.kind.word() {
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.meter.output(out);
                read = self.tools.call(item, out);
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.meter.input();
                read = self.tools.result(item, out);
            }
            "reasoning" => {
                self.meter.output(out);
                let size = |raw: Raw<'_>| raw.json().len().saturating_sub(2) as u64;
                // Encrypted text is in Base64.
                let hidden = size(item.encrypted_content) / 4 * 3;
                let bytes = hidden.max(size(item.summary) + size(item.content));
                out.emit(Kind::Thinking { bytes });
            }
            "message" => self.message(item, metadata, out),
            "agent_message" => self.agent_message(item, out),
            "web_search_call" => self.web_search(item, out),
            "tool_search_call" => self.meter.output(out),
            "tool_search_output" => self.meter.input(),
            other => return known(wire::QUIET_RESPONSE_ITEMS, other),
        }
        read.map_or(Understood::Invalid, |()| Understood::Yes)
    }

    fn message(&mut self, item: &Payload<'_>, metadata: Raw<'_>, out: &mut Out<'_>) {
        match item.role.word() {
            "assistant" => {
                self.meter.output(out);
                let text = item.content.text();
                let is_summary = Fields::of(metadata.json()).get("compaction_output") == Some(true);
                if is_summary || text.trim().is_empty() {
                    return;
                }
                if let Some(plan) = between(&text, "<proposed_plan>", "</proposed_plan>") {
                    self.user.propose(plan, out.line());
                }
                out.emit(Kind::Reply(text));
            }
            "user" => {
                self.meter.input();
                if self.user.message(item.content.texts(), out) {
                    self.prompted(self.user.line);
                }
            }
            _ => item.content.texts().iter().for_each(|text| user::developer(text, out)),
        }
    }

    /// A message from another agent. A subagent's tasks come this way.
    fn agent_message(&mut self, item: &Payload<'_>, out: &mut Out<'_>) {
        self.meter.input();
        let mut text = item.content.text();
        for part in item.content.get::<Vec<Payload>>().unwrap_or_default() {
            text.extend(part.encrypted_content.get().filter(|t: &String| !action::is_encrypted(t)));
        }
        let task = text.strip_prefix("Message Type: NEW_TASK").filter(|_| self.subagent);
        match task.and_then(|task| task.split_once("Payload:\n")).map(|(_, task)| task.trim()) {
            Some(task) if !task.is_empty() => {
                out.emit(Kind::Prompt(task.to_owned()));
                self.prompted(out.line());
            }
            _ => out.emit(Kind::injected("agent message", &text)),
        }
    }

    /// The provider runs it within a response, so it is no tool call of its own.
    fn web_search(&mut self, item: &Payload<'_>, out: &mut Out<'_>) {
        self.meter.output(out);
        let id = format!("web_search.{}", out.line());
        let input: Value = item.action.get().unwrap_or_default();
        out.finished(action::nested(id, "web_search", &input), ToolResult::default());
    }

    fn event(&mut self, event: &Payload<'_>, out: &mut Out<'_>) -> Understood {
        match event.kind.word() {
            "token_count" => self.meter.count(event.info, out),
            "item_completed" => match &event.item {
                Some(item) => return self.item(item, out),
                None => return Understood::Invalid,
            },
            "exec_command_end" => self.tools.command_ended(event, out),
            "patch_apply_end" => self.tools.patch_ended(event, out),
            "mcp_tool_call_end" => self.tools.mcp_ended(event, out),
            "user_message" => self.prompt_event(event.message, out),
            "task_started" | "turn_started" => {
                (self.started, self.in_turn, self.failed) = (Some(out.line()), true, false);
                self.meter.window(event.model_context_window.get(), out);
            }
            "task_complete" | "turn_complete" => {
                if let Some(error) = event.error.get::<Payload>().filter(|_| !self.failed) {
                    out.emit(Kind::ApiError(error.message.text()));
                }
                self.meter.end_response(out);
                self.end_turn(out);
                out.emit(Kind::TurnEnded);
            }
            "turn_aborted" => {
                self.meter.abort();
                self.end_turn(out);
                let by_user = matches!(event.reason.word(), "interrupted" | "");
                out.emit(if by_user { Kind::Interrupted } else { Kind::TurnEnded });
            }
            "error" if event.codex_error_info.word() == "thread_rollback_failed" => {}
            "error" => {
                self.failed = true;
                out.emit(Kind::ApiError(event.message.text()));
            }
            "thread_rolled_back" => self.roll_back(event.num_turns.get().unwrap_or(0), out),
            "thread_name_updated" => out.facts([event.thread_name.get().map(Meta::Title)]),
            "entered_review_mode" => self.review(event, out),
            "exited_review_mode" => self.user.reviewing = false,
            other => return known(wire::QUIET_EVENTS, other),
        }
        Understood::Yes
    }

    fn item(&mut self, item: &Payload<'_>, out: &mut Out<'_>) -> Understood {
        match item.kind.word() {
            "CommandExecution" => self.tools.command_ended(item, out),
            "FileChange" => self.tools.patch_ended(item, out),
            "McpToolCall" => self.tools.mcp_ended(item, out),
            "UserMessage" => self.prompt_event(item.content, out),
            "Plan" => self.user.propose(&item.text.text(), out.line()),
            "EnteredReviewMode" => self.review(item, out),
            "ExitedReviewMode" => self.user.reviewing = false,
            other => return known(wire::QUIET_ITEMS, other),
        }
        Understood::Yes
    }

    fn prompt_event(&mut self, text: Raw<'_>, out: &mut Out<'_>) {
        self.meter.input();
        if self.user.event(&text.text(), out) {
            self.prompted(self.user.line);
        }
    }

    fn prompted(&mut self, line: u64) {
        remember(&mut self.turns, self.started.take().unwrap_or(line), MAX_TURNS);
    }

    fn end_turn(&mut self, out: &mut Out<'_>) {
        (self.started, self.in_turn) = (None, false);
        self.tools.end_turn(out);
    }

    fn review(&mut self, request: &Payload<'_>, out: &mut Out<'_>) {
        self.user.reviewing = true;
        out.emit(Kind::Slash { name: "review".to_owned(), args: request.user_facing_hint.text() });
    }

    fn roll_back(&mut self, turns: usize, out: &mut Out<'_>) {
        let kept = self.turns.len().saturating_sub(turns);
        if let Some(first) = self.turns.drain(kept..).next() {
            self.user.rewind(first);
            out.rewind(first);
        }
    }

    fn compacted(&mut self, message: &str, out: &mut Out<'_>) {
        // A manual compaction cannot happen in the middle of a turn. Before the turn's prompt, it
        // may be manual or automatic.
        let mid_turn = self.in_turn && self.started.is_none();
        out.emit(Kind::Compaction(Compaction {
            keeps_prompts: true,
            auto: mid_turn.then_some(true),
            tokens_before: None,
        }));
        let summary = match message.split_once('\n') {
            Some((preface, summary)) if preface.starts_with("Another language model") => summary,
            _ => message,
        };
        if !summary.trim().is_empty() {
            out.emit(Kind::Summary(summary.trim().to_owned()));
        }
    }
}

fn known(quiet: &str, kind: &str) -> Understood {
    if among(kind, quiet) { Understood::Yes } else { Understood::UnknownType }
}

/// A record whose payload is no object: damaged, or of a type that came after this reader.
fn misshapen(text: &str) -> Understood {
    let kind = serde_json::from_str::<Payload>(text).map(|record| record.kind.word());
    match kind {
        Ok("session_meta" | "response_item" | "event_msg" | "turn_context" | "compacted")
        | Err(_) => Understood::Invalid,
        Ok(other) => known(wire::QUIET_RECORDS, other),
    }
}
