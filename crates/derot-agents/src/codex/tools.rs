//! Joins calls to their results, and reports the logged operations of code-mode scripts.

use std::collections::VecDeque;

use derot_session::event::{Action, Call, Kind, Status, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wire::Payload;
use super::{action, ask, code_mode, output};
use crate::jsonl::{Out, remember};
use crate::patch;
use crate::raw::{Raw, joined};

const MAX_OPEN: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Tools {
    /// The log has a record of each command that a script runs. Older ones have only the script.
    pub itemised: bool,
    open: VecDeque<Open>,
    jobs: VecDeque<Job>,
}

/// A call that waits for its result, or a script that waits to be polled.
#[derive(Default, Serialize, Deserialize)]
struct Open {
    id: String,
    awaits: Awaits,
    /// From an event, for when a hook replaces the output.
    exit: Option<i32>,
    /// The call, or an operation inside it, is known to have failed.
    failed: bool,
    /// Nested calls whose results are in this one's output.
    inner: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
enum Awaits {
    #[default]
    Text,
    Process,
    Poll(String),
    Script,
    /// The id of a new subagent.
    Agent,
    /// The subagent that is being closed.
    Close(String),
    /// Masked questions by id.
    Answers(Vec<(String, String)>),
}

#[derive(Serialize, Deserialize)]
struct Job {
    call: String,
    handle: String,
    exit: Option<i32>,
}

impl Tools {
    pub fn call(&mut self, item: &Payload<'_>, out: &mut Out<'_>) -> Option<()> {
        let id = item.call()?;
        let (tool, text) = match item.kind.word() {
            "local_shell_call" => ("local_shell".to_owned(), item.action.unwrapped()),
            "custom_tool_call" => (tool_name(item)?, item.input.unwrapped()),
            _ => (tool_name(item)?, item.arguments.unwrapped()),
        };
        let bytes = text.len();
        let parsed = text.starts_with('{').then(|| serde_json::from_str(&text).ok()).flatten();
        let input = parsed.unwrap_or_else(|| Value::String(text.into_owned()));
        let call = action::call(id.clone(), &tool, &input, bytes);
        let mut open = Open { id, ..Open::default() };
        let mut inner = Vec::new();
        match &call.action {
            Action::Shell { command, cwd } => {
                open.awaits = Awaits::Process;
                if let Some(patch) = patch::in_command(command, cwd.as_deref()) {
                    inner.push(action::nested_edit(format!("{}.patch", open.id), patch.edits));
                }
            }
            Action::Edit(_) => open.awaits = Awaits::Process,
            Action::Wait { job: Some(job) } => match self.take(job) {
                Some(script) => open = Open { id: open.id, ..script },
                None => open.awaits = Awaits::Poll(job.clone()),
            },
            Action::Ask => open.awaits = Awaits::Answers(ask::questions(&input)),
            _ if tool == "spawn_agent" => open.awaits = Awaits::Agent,
            _ if tool == "close_agent" => {
                let agent = input["target"].as_str().or(input["id"].as_str()).unwrap_or_default();
                open.awaits = Awaits::Close(derot_text::text::excerpt(agent, 200));
            }
            _ if tool == "exec" => {
                open.awaits = Awaits::Script;
                let source = input.as_str().unwrap_or_default();
                inner = code_mode::unlogged(&open.id, source, self.itemised);
            }
            _ => {}
        }
        out.emit(Kind::Call(call));
        for call in inner {
            if matches!(call.action, Action::SetTodos(_)) {
                out.finished(call, ToolResult::default());
            } else {
                open.inner.push(call.id.clone());
                out.emit(Kind::Call(call));
            }
        }
        remember(&mut self.open, open, MAX_OPEN);
        Some(())
    }

    pub fn result(&mut self, item: &Payload<'_>, out: &mut Out<'_>) -> Option<()> {
        let id = item.call()?;
        let texts = item.output.0.clone();
        let unseen = || Open { id: id.clone(), awaits: Awaits::Process, ..Open::default() };
        let open = self.take(&id).unwrap_or_else(unseen);
        let mut result = match &open.awaits {
            Awaits::Script => {
                let result = code_mode::result(&id, texts, &open.inner, open.failed, out);
                if let Some(cell) = result.handle.clone() {
                    remember(&mut self.open, Open { id: cell, ..open }, MAX_OPEN);
                }
                out.emit(Kind::Result(result));
                return Some(());
            }
            Awaits::Process | Awaits::Poll(_) => output::of_call(joined(texts), true),
            _ => output::of_call(joined(texts), false),
        };
        if result.status == Status::Ok {
            result.exit = result.exit.or(open.exit);
            if open.failed || result.exit.is_some_and(|exit| exit != 0) {
                result.status = Status::Failed;
            }
        }
        match (&open.awaits, &result.handle) {
            (Awaits::Process, Some(handle)) => {
                let job = Job { call: id.clone(), handle: handle.clone(), exit: open.exit };
                remember(&mut self.jobs, job, MAX_OPEN);
            }
            (Awaits::Poll(handle), None) if result.exit.is_some() => {
                self.jobs.retain(|job| job.handle != *handle);
            }
            (Awaits::Agent, _) => {
                let spawned: Value = serde_json::from_str(&result.output).unwrap_or_default();
                if let Some(agent) = spawned["agent_id"].as_str() {
                    (result.status, result.handle) = (Status::Running, Some(agent.to_owned()));
                }
            }
            (Awaits::Close(agent), _) => {
                out.emit(Kind::JobEnded { job: agent.clone(), exit: None })
            }
            (Awaits::Answers(questions), _) => {
                result.answers = ask::answers(questions, &result.output)
            }
            _ => {}
        }
        // The patch shared its line with other commands, so the exit code may not be the patch's.
        if result.output.contains("Success. Updated the following files") {
            for id in open.inner {
                out.emit(Kind::Result(ToolResult { id, ..ToolResult::default() }));
            }
        }
        out.emit(Kind::Result(ToolResult { id, ..result }));
        Some(())
    }

    /// A command ended. For a direct call, this comes besides the call's output.
    pub fn command_ended(&mut self, item: &Payload<'_>, out: &mut Out<'_>) {
        let (id, exit) = (item.call().unwrap_or_default(), item.exit_code.get());
        if let Some(open) = self.open.iter_mut().find(|open| open.id == id) {
            open.exit = exit;
        } else if let Some(job) = self.jobs.iter_mut().find(|job| job.call == id) {
            job.exit = exit;
        } else if is_nested(&id) && self.itemised {
            let cwd = item.cwd.get::<String>().map(|cwd| file_path(&cwd));
            let input = json!({"command": item.command.get::<Value>(), "workdir": cwd});
            let output = item.aggregated_output.text();
            let result = ToolResult { status: status(item), exit, output, ..ToolResult::default() };
            self.operation(action::nested(id, "exec_command", &input), result, out);
        }
    }

    pub fn patch_ended(&mut self, item: &Payload<'_>, out: &mut Out<'_>) {
        if let Some(id) = item.call().filter(|id| is_nested(id)) {
            let output = item.stdout.text() + &item.stderr.text();
            let result = ToolResult { status: status(item), output, ..ToolResult::default() };
            self.operation(action::nested_edit(id, patch::changes(item.changes)), result, out);
        }
    }

    pub fn mcp_ended(&mut self, item: &Payload<'_>, out: &mut Out<'_>) {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Outcome<'a> {
            #[serde(rename = "Ok")]
            ok: Raw<'a>,
            #[serde(rename = "Err")]
            error: Option<String>,
            #[serde(rename = "isError")]
            is_error: Option<bool>,
        }
        let id = item.call().unwrap_or_default();
        let outer: Outcome = item.result.get().unwrap_or_default();
        let reply = if outer.ok.json().is_empty() { item.result } else { outer.ok };
        let failed = outer.error.is_some()
            || status(item) != Status::Ok
            || reply.get::<Outcome>().is_some_and(|reply| reply.is_error == Some(true));
        if let Some(open) = self.open.iter_mut().find(|open| open.id == id) {
            open.failed = failed;
        } else if is_nested(&id) {
            let invocation = item.invocation.get::<Payload>();
            let asked = invocation.as_ref().unwrap_or(item);
            let tool = format!("mcp__{}__{}", asked.server.word(), asked.tool.word());
            let call = action::nested(id, &tool, &asked.arguments.get().unwrap_or_default());
            let status = if failed { Status::Failed } else { Status::Ok };
            let output = outer.error.unwrap_or_else(|| reply.text());
            self.operation(call, ToolResult { status, output, ..ToolResult::default() }, out);
        }
    }

    /// Reports the jobs that ended without being polled. Reporting them sooner would separate a job
    /// from its output.
    pub fn end_turn(&mut self, out: &mut Out<'_>) {
        self.jobs.retain(|job| {
            if job.exit.is_some() {
                out.emit(Kind::JobEnded { job: job.handle.clone(), exit: job.exit });
            }
            job.exit.is_none()
        });
    }

    fn take(&mut self, id: &str) -> Option<Open> {
        self.open.remove(self.open.iter().rposition(|open| open.id == id)?)
    }

    fn operation(&mut self, call: Call, result: ToolResult, out: &mut Out<'_>) {
        let mut scripts = self.open.iter_mut().filter(|open| matches!(open.awaits, Awaits::Script));
        if let Some(script) = scripts.next_back() {
            script.failed |= result.status != Status::Ok;
        }
        out.finished(call, result);
    }
}

fn tool_name(item: &Payload<'_>) -> Option<String> {
    let name: String = item.name.get()?;
    Some(match item.namespace.word() {
        "web" => format!("web.{name}"),
        mcp if mcp.starts_with("mcp__") => format!("{}__{name}", mcp.trim_end_matches('_')),
        _ => name,
    })
}

pub fn is_nested(id: &str) -> bool {
    id.starts_with("exec-")
}

fn status(item: &Payload<'_>) -> Status {
    let exit = item.exit_code.get::<i64>();
    match item.status.word() {
        "declined" => Status::Rejected,
        "failed" => Status::Failed,
        _ if item.success.get() == Some(false) || exit.is_some_and(|e| e != 0) => Status::Failed,
        _ => Status::Ok,
    }
}

/// Items give their folder as a `file:` URL.
fn file_path(url: &str) -> String {
    url.strip_prefix("file://").map_or_else(|| url.to_owned(), derot_text::paths::of_file_url)
}
