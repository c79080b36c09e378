//! What `plugin.js` sends and is told. OpenCode has no hooks that run a command.
//!
//! A payload has Claude Code's field names and a `derot_plugin` version. An answer has the fields
//! of `Answer`.

use std::path::PathBuf;

use derot_live::hook::{Answer, Capabilities, Channels, Hook, Tool, Trigger};
use derot_session::event::{Action, ToolResult};
use derot_text::env::Env;
use derot_text::hash;
use serde_json::json;

use super::tools::{self, Draft};
use super::wire::{Part, ToolState};
use super::{OpenCode, databases, messages, sqlite};
use crate::Host;
use crate::payload::{self, MAX_CONTEXT, Payload};
use crate::{Log, gemini};

const VERSION: u64 = 1;

impl Host for OpenCode {
    fn parse(&self, _: &Env, payload: &[u8]) -> Result<Option<Hook>, String> {
        let text = payload::text(payload);
        let payload = Payload::parse(&text)?;
        let name = payload.event(gemini::hook::OWN_EVENTS)?;
        let trigger = match name.as_str() {
            // Guards hold for a plugin of any version.
            "PreToolUse" => Trigger::BeforeTool(tool(&payload)?.0),
            _ if payload.get("derot_plugin").is_some_and(|version: u64| version > VERSION) => {
                return Err("the plugin is newer than this derot".to_owned());
            }
            "SessionStart" => payload.start(),
            "UserPromptSubmit" => payload.prompt(|text| Some(messages::unquoted(text.trim()))),
            "PostToolUse" => {
                let (tool, part) = tool(&payload)?;
                Trigger::AfterTool(tool, result(part, &payload))
            }
            "Request" => Trigger::Request(payload.raw("messages").to_owned()),
            "PreCompact" => Trigger::BeforeCompaction,
            "SubagentStart" => Trigger::SubagentStart,
            "Stop" => payload.stop(payload.get("last_assistant_message")),
            "Interrupt" => Trigger::Interrupt,
            "StopFailure" => Trigger::TurnFailed,
            "SessionEnd" => payload.end(),
            _ => return Ok(None),
        };
        let mut hook = payload.hook(name, trigger)?;
        hook.project = payload.path("cwd");
        // An older plugin does not send `replaceable`, and cannot replace output.
        let response = payload.within("tool_response");
        hook.shown.is_replaceable =
            response.is("replaceable") || matches!(hook.trigger, Trigger::Request(_));
        if matches!(&hook.trigger, Trigger::AfterTool(tool, _) if matches!(tool.call.action, Action::Shell { .. }))
        {
            hook.shown.whole = response.within("metadata").path("outputPath");
            hook.shown.is_cut = hook.shown.whole.is_some();
        }
        Ok(Some(hook))
    }

    /// The database that was written last, unopened. Its stamp changes with any session in it.
    fn log(&self, env: &Env, hook: &Hook) -> Option<Log> {
        let with_journal = |path: PathBuf| {
            let mut log = payload::log_at(hook, &OpenCode, &path)?;
            if let Some(journal) = payload::log_at(hook, &OpenCode, &sqlite::beside(&path, "-wal"))
            {
                log.stamp = hash::chain(log.stamp, journal.stamp.to_le_bytes());
                log.modified = log.modified.max(journal.modified);
            }
            Some(Log { bytes: 0, ..log })
        };
        databases(env).into_iter().filter_map(with_journal).max_by_key(|log| log.modified)
    }

    fn channels(&self, hook: &Hook) -> Channels {
        let (context, user, pause) = match hook.trigger {
            Trigger::AfterTool(..) => (MAX_CONTEXT, true, true),
            Trigger::Start(_)
            | Trigger::Prompt(_)
            | Trigger::BeforeTool(_)
            | Trigger::BeforeCompaction
            | Trigger::SubagentStart => (MAX_CONTEXT, true, false),
            Trigger::Stop(_) | Trigger::Interrupt | Trigger::TurnFailed => (0, true, false),
            _ => (0, false, false),
        };
        Channels { context, user, pause }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { announces_clear: false, ..Capabilities::default() }
    }

    fn answer(&self, hook: &Hook, answer: &Answer) -> String {
        let Answer { context, user, refusal, pause, output, wants_requests } =
            payload::carried(hook, self.channels(hook), answer);
        let parts = [
            ("context", context),
            ("user", user),
            ("refusal", refusal),
            ("pause", pause),
            ("output", output),
            ("requests", wants_requests.then(|| "on".to_owned())),
        ];
        let said = parts.into_iter().filter_map(|(key, text)| Some((key, json!(text?))));
        payload::printed(said.collect())
    }

    fn is_calling(&self, env: &Env) -> bool {
        env.get("OPENCODE").is_some()
    }
}

fn tool(payload: &Payload<'_>) -> Result<(Tool, Part), String> {
    let (tool, text) = payload.call()?;
    let input = serde_json::from_str(&text).unwrap_or_default();
    let state = ToolState { input, ..ToolState::default() };
    let part = Part { tool, call: payload.call_id(), state, ..Part::default() };
    Ok((payload::tool(tools::call(&part, &Draft::default()), &text), part))
}

fn result(mut part: Part, payload: &Payload<'_>) -> ToolResult {
    let response = payload.within("tool_response");
    part.state.status = "completed".to_owned();
    part.state.output = response.text("output").unwrap_or_default();
    part.state.metadata = response.get("metadata").unwrap_or_default();
    tools::result(part).unwrap_or_default()
}
