//! Claude Code's hooks and status line.

use std::path::Path;

use derot_live::hook::{Answer, Channels, Hook, Shown, Tool, Trigger};
use derot_session::event::{Action, Kind, Status, ToolResult};
use derot_text::env::Env;
use serde_json::{Value, json};

use super::usage::Usage;
use super::wire::{self, Block};
use super::{Claude, calls, paths, results, user};
use crate::Host;
use crate::payload::{self, MAX_CONTEXT, Payload, Refusal};
use crate::{Log, files, gemini};

impl Host for Claude {
    fn parse(&self, env: &Env, payload: &[u8]) -> Result<Option<Hook>, String> {
        let text = payload::text(payload);
        let payload = Payload::parse(&text)?;
        let name = payload.event(gemini::hook::OWN_EVENTS)?;
        let trigger = match name.as_str() {
            "SessionStart" => payload.start(),
            "UserPromptSubmit" => payload.prompt(|text| typed(text, &payload)),
            "PreToolUse" => Trigger::BeforeTool(tool(&payload)?),
            "PostToolUse" => {
                let tool = tool(&payload)?;
                let result = success(&tool, &payload);
                Trigger::AfterTool(tool, result)
            }
            "PostToolUseFailure" => Trigger::AfterTool(tool(&payload)?, failure(&payload)),
            "PreCompact" => Trigger::BeforeCompaction,
            "SubagentStart" => Trigger::SubagentStart,
            "Stop" => payload.stop(payload.get("last_assistant_message")),
            "Interrupt" => Trigger::Interrupt,
            "StopFailure" => Trigger::TurnFailed,
            "SessionEnd" => payload.end(),
            _ => return Ok(None),
        };
        let mut hook = payload.hook(name, trigger)?;
        hook.project = env.path("CLAUDE_PROJECT_DIR");
        if matches!(hook.trigger, Trigger::Prompt(None)) {
            hook.planned_in = payload.text("prompt").and_then(|text| user::planned_in(&text));
        }
        hook.shown = shown(&hook, &payload);
        Ok(Some(hook))
    }

    fn log(&self, env: &Env, hook: &Hook) -> Option<Log> {
        named_log(hook).or_else(|| searched_log(env, hook))
    }

    fn channels(&self, hook: &Hook) -> Channels {
        let (context, user, pause) = match hook.trigger {
            Trigger::AfterTool(..) => (MAX_CONTEXT, true, true),
            Trigger::Start(_)
            | Trigger::Prompt(_)
            | Trigger::BeforeTool(_)
            | Trigger::SubagentStart => (MAX_CONTEXT, true, false),
            // All that is printed goes to the summariser.
            Trigger::BeforeCompaction => (MAX_CONTEXT, false, false),
            // Context at a stop would force another turn.
            Trigger::Stop(_) => (0, true, false),
            _ => (0, false, false),
        };
        Channels { context, user, pause }
    }

    fn answer(&self, hook: &Hook, answer: &Answer) -> String {
        let mut answer = payload::carried(hook, self.channels(hook), answer);
        let mut own = Vec::new();
        match (&hook.trigger, &answer.output) {
            (Trigger::BeforeCompaction, _) => return answer.context.unwrap_or_default(),
            // Context sends the agent back too, and the client does not show it as a hook's problem.
            // Older clients would drop it. They are known by a payload with no window in it.
            (Trigger::Stop(_), _) if hook.limits.context.is_some() => {
                answer.context = answer.refusal.take();
            }
            (Trigger::AfterTool(tool, _), Some(text)) => {
                own.push(("updatedToolOutput", shaped(tool, text)))
            }
            _ => {}
        }
        payload::answer(&hook.name, answer, Refusal::usual(hook), own)
    }

    fn is_calling(&self, env: &Env) -> bool {
        let has = |name| env.get(name).is_some();
        // The editor extensions may set CLAUDECODE in a person's terminal, beside their port.
        has("CLAUDE_CODE_SESSION_ID")
            || has("CLAUDE_CODE_CHILD_SESSION")
            || (has("CLAUDECODE") && !has("CLAUDE_CODE_SSE_PORT"))
    }

    fn parse_status(&self, payload: &[u8]) -> Option<Hook> {
        let text = payload::text(payload);
        let payload = Payload::parse(&text).ok()?;
        let usage: Usage = wire::part(payload.within("context_window").raw("current_usage"));
        let trigger = Trigger::Status(usage.sizes().map(|sizes| sizes.prompt));
        let mut hook = payload.hook("statusLine".to_owned(), trigger).ok()?;
        let workspace = payload.within("workspace");
        hook.cwd = payload.path("cwd").or(workspace.path("current_dir")).unwrap_or_default();
        hook.project = workspace.path("project_dir");
        Some(hook)
    }
}

/// A replacement for a tool's output must have the tool's whole shape, or the client keeps the
/// original.
fn shaped(tool: &Tool, text: &str) -> Value {
    match tool.call.action {
        Action::Shell { .. } => {
            json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false})
        }
        _ => json!([{"type": "text", "text": text}]),
    }
}

fn typed(prompt: &str, payload: &Payload<'_>) -> Option<String> {
    let human = matches!(payload.text("source").as_deref(), None | Some("user" | "sdk"));
    match user::classify(prompt, human) {
        Kind::Prompt(typed) => Some(typed),
        Kind::Slash { name, args } => Some(format!("/{name} {args}").trim_end().to_owned()),
        _ => None,
    }
}

fn tool(payload: &Payload<'_>) -> Result<Tool, String> {
    let (name, input) = payload.call()?;
    let block = Block {
        id: payload.call_id().into(),
        name: name.into(),
        input: &input,
        ..Block::default()
    };
    Ok(payload::tool(calls::call(&block), &input))
}

/// The payload has the tool's own data, where the log has the text that was made of it.
fn success(tool: &Tool, payload: &Payload<'_>) -> ToolResult {
    let (details, response) = (payload.raw("tool_response"), payload.within("tool_response"));
    let output = match tool.call.action {
        _ if !details.starts_with('{') => wire::text(details),
        Action::Shell { .. } => {
            let streams = ["stdout", "stderr"].into_iter().filter_map(|key| response.text(key));
            streams.collect::<Vec<_>>().join("\n")
        }
        Action::Read { .. } => response.within("file").text("content").unwrap_or_default(),
        _ => wire::text(response.raw("content")),
    };
    let mut result = ToolResult { id: tool.call.id.clone(), output, ..ToolResult::default() };
    let subagent = || response.text("agentId").filter(|_| response.is("isAsync"));
    if let Some(job) = response.text("backgroundTaskId").or_else(subagent) {
        (result.status, result.handle) = (Status::Running, Some(job));
    } else if response.is("interrupted") {
        result.status = Status::Interrupted;
    } else if tool.call.tool == "Write" {
        result.replaced = response.get("originalFile");
    } else {
        results::succeeded(&mut result, details);
    }
    result
}

/// A failure's output cannot be replaced, and has lost its real end if it was long.
fn shown(hook: &Hook, payload: &Payload<'_>) -> Shown {
    let Trigger::AfterTool(tool, result) = &hook.trigger else { return Shown::default() };
    match tool.call.action {
        _ if hook.name != "PostToolUse" => {
            Shown { is_cut: result.output.contains(" truncated] ..."), ..Shown::default() }
        }
        Action::Shell { .. } => {
            let response = payload.within("tool_response");
            let whole = response.path("persistedOutputPath");
            Shown { is_replaceable: !response.is("isImage"), is_cut: whole.is_some(), whole }
        }
        Action::Other if tool.call.tool.starts_with("mcp__") => {
            let blocks: Option<Vec<Value>> = payload.get("tool_response");
            let is_text = blocks.map(|blocks| blocks.iter().all(|block| block["type"] == "text"));
            Shown {
                is_replaceable: is_text.unwrap_or(payload.raw("tool_response").starts_with('"')),
                ..Shown::default()
            }
        }
        _ => Shown::default(),
    }
}

fn failure(payload: &Payload<'_>) -> ToolResult {
    let output = payload.text("error").unwrap_or_default();
    let mut result = ToolResult { id: payload.call_id(), output, ..ToolResult::default() };
    results::failed(&mut result, "");
    if payload.is("is_interrupt") {
        result.status = Status::Interrupted;
    }
    result
}

/// A subagent's hooks name its parent's log.
fn named_log(hook: &Hook) -> Option<Log> {
    let mut path = hook.transcript.clone()?;
    if let Some(id) = &hook.subagent {
        path = path.with_extension("").join(format!("subagents/agent-{id}.jsonl"));
    }
    payload::log_at(hook, &Claude, &path)
}

/// After a resume from another folder, the first payload names a file that does not exist.
fn searched_log(env: &Env, hook: &Hook) -> Option<Log> {
    let name = format!("{}.jsonl", hook.session);
    let name = Path::new(&name).file_name().filter(|_| payload::may_search(hook))?;
    let folders = paths::stores(env).into_iter().flat_map(|store| files::entries(&store));
    folders
        .filter_map(|dir| payload::log_at(hook, &Claude, &dir.join(name)))
        .max_by_key(|log| log.modified)
}
