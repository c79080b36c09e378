//! OpenCode, and OpenAI's chat completions API.

use std::env::consts::ARCH;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Client, OUTPUT_TOKENS, platform, switched_on};
use crate::hosts::mock::{Act, Body, Kind, Reply, SUBTASK};
use crate::hosts::stage::Stage;

pub struct OpenCode;

impl Client for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn programs(&self) -> Vec<(&'static str, String)> {
        let platform = platform();
        // Without a ripgrep it would try to download one. Codex ships with one.
        let rg = format!("@openai/codex-{platform}/vendor/{ARCH}-unknown-linux-musl/codex-path/rg");
        vec![("opencode", format!("opencode-{platform}/bin/opencode")), ("rg", rg)]
    }

    fn env(&self, mock: &str) -> Vec<(&'static str, String)> {
        let mut env = switched_on(&[
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_MODELS_FETCH",
        ]);
        // It installs a package at every start, and gives up soonest on a 404.
        env.push(("npm_config_registry", format!("{mock}/")));
        env
    }

    fn configure(&self, stage: &Stage) -> Result<()> {
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{}/v1", stage.mock.url), "apiKey": "dummy"},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 32_000}}},
        });
        let config = json!({"model": "mock/scripted", "share": "disabled",
            "enabled_providers": ["mock"], "provider": {"mock": provider}});
        stage.write(".config/opencode/opencode.json", config.to_string())
    }

    fn headless(&self) -> &'static [&'static str] {
        &["run"]
    }

    fn unattended(&self) -> &'static [&'static str] {
        &["--auto"]
    }

    fn restrict(&self, stage: &Stage) -> Result<()> {
        stage.write(".config/opencode/opencode.jsonc", r#"{"permission": {"edit": "ask"}}"#)
    }

    fn ready(&self) -> &'static str {
        "scripted"
    }

    fn busy(&self) -> &'static str {
        "esc interrupt"
    }

    fn compact_by_hand(&self) -> (&'static str, &'static str) {
        ("/compact", "Earlier work was condensed")
    }

    fn cannot(&self, scenario: &str) -> Option<&'static str> {
        match scenario {
            "clear" => Some("a new session does not say which one was cleared"),
            _ => None,
        }
    }

    fn full(&self) -> u64 {
        170_000
    }

    fn kind(&self, path: &str, body: &Value) -> Option<Kind> {
        path.ends_with("/chat/completions").then(|| match () {
            () if body["tools"].is_array() => Kind::Main,
            () if body["messages"][0].to_string().contains("title generator") => Kind::Aside,
            () => Kind::Summary,
        })
    }

    fn call(&self, act: &Act) -> Option<(&'static str, Value)> {
        Some(match act {
            Act::Shell(command) => ("bash", json!({"command": command})),
            Act::Read(path) => ("read", json!({"filePath": path})),
            Act::Edit { path, old, new } => {
                ("edit", json!({"filePath": path, "oldString": old, "newString": new}))
            }
            Act::Delegate => (
                "task",
                json!({"description": "Survey", "prompt": SUBTASK, "subagent_type": "general"}),
            ),
            Act::Skill(name) => ("skill", json!({"name": name})),
            Act::AwaitSubagent | Act::Report | Act::Derot(..) => return None,
        })
    }

    fn call_derot(&self, tool: &str, arguments: &Value) -> (String, Value) {
        (format!("derot_{tool}"), arguments.clone())
    }

    fn respond(&self, _: &str, _: &Value, reply: &Reply<'_>) -> Body {
        let chunk = |choice| json!({"id": format!("chat_{}", reply.id), "choices": [choice]});
        let mut delta = json!({"role": "assistant", "content": reply.text});
        if let Some((name, input)) = &reply.call {
            delta["tool_calls"] = json!([{"index": 0, "id": format!("call_{}", reply.id),
                "type": "function", "function": {"name": name, "arguments": input.to_string()}}]);
        }
        let reason = if reply.call.is_some() { "tool_calls" } else { "stop" };
        let mut end = chunk(json!({"index": 0, "delta": {}, "finish_reason": reason}));
        end["usage"] = json!({"prompt_tokens": reply.prompt_tokens,
            "completion_tokens": OUTPUT_TOKENS, "total_tokens": reply.prompt_tokens + OUTPUT_TOKENS});
        Body::Events(vec![chunk(json!({"index": 0, "delta": delta})), end])
    }
}
