//! Gemini CLI's hooks. Calls have no id, and a subagent's calls look like its parent's.

use derot_live::hook::{Answer, Capabilities, Channels, Hook, Tool, Trigger};
use derot_session::event::{Status, ToolResult};
use derot_text::env::Env;

use super::wire::{self, ToolCall};
use super::{Gemini, action, output, user};
use crate::Host;
use crate::payload::{self, MAX_CONTEXT, Payload, Refusal};
use crate::raw::Raw;
use crate::{Agent, Log};

/// Events that no other host has.
pub const OWN_EVENTS: &[&str] =
    &["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress"];
const FOREIGN_EVENTS: &[&str] =
    &["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "PreCompact"];

/// Each angle bracket arrives as four characters.
const ROOM_TO_ESCAPE: usize = 1_000;
const NO_REPLY: &str = "[no response text]";

impl Host for Gemini {
    fn parse(&self, env: &Env, payload: &[u8]) -> Result<Option<Hook>, String> {
        let text = payload::text(payload);
        let payload = Payload::parse(&text)?;
        let name = payload.event(FOREIGN_EVENTS)?;
        let trigger = match name.as_str() {
            "SessionStart" => payload.start(),
            "BeforeAgent" => payload.prompt(user::of_prompt),
            "BeforeTool" => Trigger::BeforeTool(tool(&payload)?),
            "AfterTool" => Trigger::AfterTool(tool(&payload)?, result(&payload)),
            "AfterAgent" => payload.stop(payload.get("prompt_response").and_then(last_reply)),
            "SessionEnd" => payload.end(),
            // PreCompress fires before every request, whether or not a compaction follows.
            _ => return Ok(None),
        };
        let mut hook = payload.hook(name, trigger)?;
        hook.project = env.path("GEMINI_PROJECT_DIR");
        Ok(Some(hook))
    }

    fn log(&self, env: &Env, hook: &Hook) -> Option<Log> {
        let named = hook.transcript.as_ref().and_then(|path| payload::log_at(hook, &Gemini, path));
        named.or_else(|| {
            let project = hook.project.as_ref().unwrap_or(&hook.cwd);
            let logs = payload::may_search(hook).then(|| self.discover(env, Some(project)))?;
            logs.into_iter().find(|log| log.id == hook.session)
        })
    }

    fn channels(&self, hook: &Hook) -> Channels {
        let room = MAX_CONTEXT - ROOM_TO_ESCAPE;
        let (context, user, pause) = match hook.trigger {
            Trigger::AfterTool(..) => (room, true, true),
            Trigger::Start(_) | Trigger::Prompt(_) => (room, true, false),
            Trigger::BeforeTool(_) | Trigger::Stop(_) => (0, true, false),
            _ => (0, false, false),
        };
        Channels { context, user, pause }
    }

    fn answer(&self, hook: &Hook, answer: &Answer) -> String {
        let answer = payload::carried(hook, self.channels(hook), answer);
        payload::answer(&hook.name, answer, Refusal::Decision("deny"), Vec::new())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            announces_compaction: false,
            announces_clear: true,
            keeps_prompts: false,
            names_subagents: false,
            // The client discards such text after `/clear`. Headless, it puts the text in front of
            // the prompt, and on resume drops every message that starts with a hook's text.
            defers_start_text: true,
        }
    }

    fn is_calling(&self, env: &Env) -> bool {
        env.get("GEMINI_CLI").is_some()
    }
}

fn tool(payload: &Payload<'_>) -> Result<Tool, String> {
    let (_, input) = payload.call()?;
    Ok(payload::tool(action::call(String::new(), &as_logged(payload, &input)), &input))
}

fn result(payload: &Payload<'_>) -> ToolResult {
    let response = payload.within("tool_response");
    let failed = !matches!(response.raw("error"), "" | "null");
    let text = response.within("error").text("message");
    let text = text.unwrap_or_else(|| wire::text(wire::parts(raw(response.raw("llmContent")))));
    let call = as_logged(payload, payload.raw("tool_input"));
    let status = if failed { Status::Failed } else { Status::Ok };
    output::of_text("", &call, &text, status)
}

fn as_logged<'a>(payload: &Payload<'a>, input: &'a str) -> ToolCall<'a> {
    ToolCall {
        name: raw(payload.raw("tool_name")),
        args: raw(input),
        result_display: raw(payload.within("tool_response").raw("returnDisplay")),
        ..ToolCall::default()
    }
}

fn raw(json: &str) -> Raw<'_> {
    serde_json::from_str(json).unwrap_or_default()
}

/// The client joins all of a turn's replies with line breaks, so only one line is one reply.
fn last_reply(joined: String) -> Option<String> {
    match joined.trim() {
        NO_REPLY => Some(String::new()),
        text => (!text.contains('\n')).then(|| text.to_owned()),
    }
}
