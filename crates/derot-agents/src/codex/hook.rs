//! Codex's hooks. They see the calls inside a script, under Claude Code's names for the tools.

use derot_live::hook::{Answer, Capabilities, Channels, Hook, Tool, Trigger};
use derot_session::event::{Action, Status, ToolResult};
use derot_text::env::Env;
use serde_json::{Value, json};

use super::{Codex, action, output, store, tools, user};
use crate::Host;
use crate::patch;
use crate::payload::{self, MAX_CONTEXT, Payload, Refusal};
use crate::raw::Raw;
use crate::{Agent, Log, gemini};

impl Host for Codex {
    fn parse(&self, _: &Env, payload: &[u8]) -> Result<Option<Hook>, String> {
        let text = payload::text(payload);
        let payload = Payload::parse(&text)?;
        let name = payload.event(gemini::hook::OWN_EVENTS)?;
        let trigger = match name.as_str() {
            "SessionStart" => payload.start(),
            "UserPromptSubmit" => payload.prompt(user::typed),
            "PreToolUse" => Trigger::BeforeTool(tool(&payload)?),
            "PostToolUse" => {
                let tool = tool(&payload)?;
                let result = result(&tool, &payload);
                Trigger::AfterTool(tool, result)
            }
            "PreCompact" => Trigger::BeforeCompaction,
            "SubagentStart" => Trigger::SubagentStart,
            "Stop" => payload.stop(match payload.raw("last_assistant_message") {
                "null" => Some(String::new()),
                _ => payload.get("last_assistant_message"),
            }),
            "Interrupt" => Trigger::Interrupt,
            "SessionEnd" => payload.end(),
            _ => return Ok(None),
        };
        let mut hook = payload.hook(name, trigger)?;
        if let Trigger::AfterTool(_, result) = &hook.trigger {
            hook.shown.is_cut = result.output.contains(" truncated…");
        }
        Ok(Some(hook))
    }

    fn log(&self, env: &Env, hook: &Hook) -> Option<Log> {
        // No path means that the session keeps no log.
        payload::log_at(hook, &Codex, hook.transcript.as_ref()?).or_else(|| {
            let stores = payload::may_search(hook).then(|| self.stores(env))?;
            payload::log_at(hook, &Codex, &store::of_thread(&stores, &hook.session)?)
        })
    }

    fn channels(&self, hook: &Hook) -> Channels {
        let (context, user) = match hook.trigger {
            Trigger::Start(_)
            | Trigger::Prompt(_)
            | Trigger::BeforeTool(_)
            | Trigger::AfterTool(..)
            | Trigger::SubagentStart => (MAX_CONTEXT, true),
            Trigger::BeforeCompaction | Trigger::Stop(_) => (0, true),
            _ => (0, false),
        };
        // Asked to stop after a tool, Codex replaces the tool's output and carries on.
        Channels { context, user, pause: false }
    }

    fn answer(&self, hook: &Hook, answer: &Answer) -> String {
        let answer = payload::carried(hook, self.channels(hook), answer);
        payload::answer(&hook.name, answer, Refusal::usual(hook), Vec::new())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { keeps_prompts: true, announces_clear: false, ..Capabilities::default() }
    }

    fn is_calling(&self, env: &Env) -> bool {
        env.get("CODEX_THREAD_ID").or(env.get("CODEX_SANDBOX")).is_some()
    }
}

fn tool(payload: &Payload<'_>) -> Result<Tool, String> {
    let (name, text) = payload.call()?;
    let mut input: Value = serde_json::from_str(&text).unwrap_or_default();
    let id = payload.call_id();
    // The log gives the folder of each operation in a script, and of a direct call only if it has one.
    let nested = tools::is_nested(&id);
    let cwd = payload.text("cwd").filter(|_| nested);
    let logged_as = match name.as_str() {
        "Bash" => {
            if let (Some(cwd), Some(input)) = (&cwd, input.as_object_mut()) {
                input.entry("workdir").or_insert(json!(cwd));
            }
            "exec_command"
        }
        "apply_patch" => {
            input = input.get_mut("command").map(Value::take).unwrap_or(input);
            "apply_patch"
        }
        other => other.strip_prefix("collaboration").unwrap_or(other),
    };
    let call = match input.as_str() {
        Some(text) if nested && logged_as == "apply_patch" => {
            action::nested_edit(id, patch::parse(text, cwd.as_deref()))
        }
        _ if nested => action::nested(id, logged_as, &input),
        _ => action::call(id, logged_as, &input, text.len()),
    };
    Ok(payload::tool(call, &text))
}

fn result(tool: &Tool, payload: &Payload<'_>) -> ToolResult {
    let response: Raw = serde_json::from_str(payload.raw("tool_response")).unwrap_or_default();
    let output = response.text();
    let mut result = match tool.call.action {
        // Only the log has the exit code.
        Action::Shell { .. } => ToolResult { output, ..ToolResult::default() },
        _ => output::of_call(output, matches!(tool.call.action, Action::Edit(_))),
    };
    if payload.within("tool_response").is("isError") {
        result.status = Status::Failed;
    }
    ToolResult { id: tool.call.id.clone(), ..result }
}
