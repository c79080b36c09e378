//! Claude Code, and Anthropic's Messages API.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Client, NO_PRUNING, OUTPUT_TOKENS, platform, switched_on};
use crate::hosts::mock::{Act, Body, Kind, Reply, SUBTASK, SUMMARY};
use crate::hosts::stage::Stage;

const KEY: &str = "dummy";

pub struct Claude;

impl Client for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn programs(&self) -> Vec<(&'static str, String)> {
        vec![("claude", format!("@anthropic-ai/claude-code-{}/claude", platform()))]
    }

    fn env(&self, mock: &str) -> Vec<(&'static str, String)> {
        let mut env =
            switched_on(&["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"]);
        env.extend([("ANTHROPIC_BASE_URL", mock.to_owned()), ("ANTHROPIC_API_KEY", KEY.into())]);
        env
    }

    fn configure(&self, stage: &Stage) -> Result<()> {
        let project = stage.project().display().to_string();
        let state = json!({
            "hasCompletedOnboarding": true,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "projects": {project: {"hasTrustDialogAccepted": true}},
        });
        stage.write(".claude.json", state.to_string())?;
        stage.write(".claude/settings.json", "{}")
    }

    fn headless(&self) -> &'static [&'static str] {
        &["--print"]
    }

    fn unattended(&self) -> &'static [&'static str] {
        &["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Agent,Skill,mcp__derot"]
    }

    fn ready(&self) -> &'static str {
        "❯"
    }

    fn busy(&self) -> &'static str {
        "esc to interrupt"
    }

    fn compact_by_hand(&self) -> (&'static str, &'static str) {
        ("/compact", "Compacted")
    }

    fn cannot(&self, scenario: &str) -> Option<&'static str> {
        (scenario == "prune").then_some(NO_PRUNING)
    }

    fn full(&self) -> u64 {
        400_000
    }

    fn kind(&self, path: &str, body: &Value) -> Option<Kind> {
        let messages = body["messages"].as_array().filter(|_| !path.contains("count_tokens"))?;
        let asked = messages.iter().rfind(|message| message["role"] == "user")?.to_string();
        let has_tools = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        Some(match () {
            () if asked.contains("a <summary> block") => Kind::Summary,
            () if !has_tools || asked.contains("SUGGESTION MODE") => Kind::Aside,
            () => Kind::Main,
        })
    }

    fn summary(&self) -> String {
        format!("<summary>{SUMMARY}</summary>")
    }

    fn aside(&self) -> &'static str {
        r#"{"title": "Shop"}"#
    }

    fn call(&self, act: &Act) -> Option<(&'static str, Value)> {
        Some(match act {
            Act::Shell(command) => ("Bash", json!({"command": command})),
            Act::Read(path) => ("Read", json!({"file_path": path})),
            Act::Edit { path, old, new } => {
                ("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
            }
            Act::Delegate => {
                let kind = "general-purpose";
                (
                    "Agent",
                    json!({"description": "Survey", "prompt": SUBTASK, "subagent_type": kind}),
                )
            }
            Act::Skill(name) => ("Skill", json!({"skill": name})),
            Act::AwaitSubagent | Act::Report | Act::Derot(..) => return None,
        })
    }

    fn call_derot(&self, tool: &str, arguments: &Value) -> (String, Value) {
        (format!("mcp__derot__{tool}"), arguments.clone())
    }

    fn respond(&self, _: &str, request: &Value, reply: &Reply<'_>) -> Body {
        // Each block whole, as it opens in a stream, and the delta that fills it.
        let mut blocks = Vec::new();
        if !reply.text.is_empty() {
            let block = |text| json!({"type": "text", "text": text});
            let delta = json!({"type": "text_delta", "text": reply.text});
            blocks.push((block(reply.text), block(""), delta));
        }
        if let Some((name, input)) = &reply.call {
            let id = format!("toolu_{}", reply.id);
            let block = |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
            blocks.push((block(input.clone()), block(json!({})), delta));
        }
        let stop = if reply.call.is_some() { "tool_use" } else { "end_turn" };
        let usage = json!({"input_tokens": reply.prompt_tokens, "output_tokens": OUTPUT_TOKENS});
        let mut message = json!({"id": format!("msg_{}", reply.id), "type": "message",
            "role": "assistant", "model": request["model"], "content": [], "usage": usage});
        if request["stream"] != true {
            message["content"] = blocks.into_iter().map(|(whole, ..)| whole).collect();
            message["stop_reason"] = stop.into();
            return Body::Json(message);
        }
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (_, opening, delta)) in blocks.into_iter().enumerate() {
            events.extend([
                json!({"type": "content_block_start", "index": index, "content_block": opening}),
                json!({"type": "content_block_delta", "index": index, "delta": delta}),
                json!({"type": "content_block_stop", "index": index}),
            ]);
        }
        events.extend([
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]);
        Body::Events(events)
    }
}
