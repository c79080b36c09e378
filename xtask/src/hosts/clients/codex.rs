//! Codex, and OpenAI's Responses API. Its default model calls tools from scripts.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Client, NO_PRUNING, OUTPUT_TOKENS, last};
use crate::hosts::mock::{Act, Body, Kind, Reply, SUBTASK};
use crate::hosts::stage::Stage;

const CONFIG: &str = ".codex/config.toml";

pub struct Codex;

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn programs(&self) -> Vec<(&'static str, String)> {
        vec![("codex", "@openai/codex/bin/codex.js".to_owned())]
    }

    fn env(&self, _: &str) -> Vec<(&'static str, String)> {
        vec![("MOCK_KEY", "dummy".to_owned())]
    }

    fn configure(&self, stage: &Stage) -> Result<()> {
        let (url, project) = (&stage.mock.url, stage.project());
        let config = format!(
            r#"model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects.{project:?}]
trust_level = "trusted"
"#
        );
        stage.write(CONFIG, config)
    }

    /// Asks Codex for the hooks that it found, and records approval as its `/hooks` screen does.
    fn approve_hooks(&self, stage: &Stage) -> Result<()> {
        let mut command = stage.command("codex");
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.stderr(Stdio::null()).spawn()?;
        let mut input = server.stdin.take().context("no pipe")?;
        let mut lines = BufReader::new(server.stdout.take().context("no pipe")?).lines();
        let mut ask = |method: &str, params: Value| {
            writeln!(input, "{}", json!({"id": method, "method": method, "params": params}))?;
            let mut answers = lines.by_ref().flatten().flat_map(|line| line.parse::<Value>());
            answers.find(|answer| answer["id"] == method).context("Codex gave no answer")
        };
        ask("initialize", json!({"clientInfo": {"name": "xtask", "version": "0"}}))?;
        let list = ask("hooks/list", json!({"cwds": [stage.project()]}))?;
        drop(input);
        server.wait()?;

        let hooks = list["result"]["data"][0]["hooks"].as_array().cloned().unwrap_or_default();
        ensure!(!hooks.is_empty(), "Codex found no hooks: {list}");
        let mut config = fs::read_to_string(stage.home().join(CONFIG))?;
        for hook in hooks {
            ensure!(hook["trustStatus"] != "trusted", "derot approved its own hook: {hook}");
            let (key, hash) = (&hook["key"], &hook["currentHash"]);
            config += &format!("\n[hooks.state.{key}]\ntrusted_hash = {hash}\n");
        }
        stage.write(CONFIG, config)
    }

    fn headless(&self) -> &'static [&'static str] {
        &["exec", "-"]
    }

    fn unattended(&self) -> &'static [&'static str] {
        &["--sandbox", "workspace-write"]
    }

    fn restrict(&self, stage: &Stage) -> Result<()> {
        let config = fs::read_to_string(stage.home().join(CONFIG))?;
        stage.write(CONFIG, format!("sandbox_mode = \"read-only\"\n{config}"))
    }

    fn ready(&self) -> &'static str {
        "· ~/shop"
    }

    fn busy(&self) -> &'static str {
        "esc to interrupt"
    }

    fn replaces_output(&self) -> bool {
        false
    }

    fn keeps_prompts(&self) -> bool {
        true
    }

    fn compact_by_hand(&self) -> (&'static str, &'static str) {
        ("/compact", "Context compacted")
    }

    fn cannot(&self, scenario: &str) -> Option<&'static str> {
        match scenario {
            "prune" => Some(NO_PRUNING),
            "overflow" => Some("it ends the turn instead of compacting"),
            "clear" => Some("a new session does not say which one was cleared"),
            _ => None,
        }
    }

    fn full(&self) -> u64 {
        250_000
    }

    fn kind(&self, path: &str, body: &Value) -> Option<Kind> {
        path.ends_with("/responses").then(|| match () {
            () if last(&body["input"]).contains("CONTEXT CHECKPOINT COMPACTION") => Kind::Summary,
            () if body["text"]["format"].is_object() => Kind::Aside,
            () => Kind::Main,
        })
    }

    fn aside(&self) -> &'static str {
        r#"{"title": "Shop"}"#
    }

    fn call(&self, act: &Act) -> Option<(&'static str, Value)> {
        let script = |tool, input| ("exec", json!(format!("text(await tools.{tool}({input}))")));
        Some(match act {
            Act::Shell(command) => script("exec_command", json!({"cmd": command})),
            // It has no tool for reading.
            Act::Read(path) => {
                let (dir, name) = path.rsplit_once('/')?;
                script(
                    "exec_command",
                    json!({"cmd": format!("sed -n 1,99p {name}"), "workdir": dir}),
                )
            }
            Act::Edit { path, old, new } => {
                let change = format!("*** Update File: {path}\n@@\n-{old}\n+{new}");
                script("apply_patch", json!(format!("*** Begin Patch\n{change}\n*** End Patch")))
            }
            Act::Delegate => (
                "spawn_agent",
                json!({"task_name": "survey", "message": SUBTASK, "fork_turns": "none"}),
            ),
            Act::AwaitSubagent => ("wait_agent", json!({"timeout_ms": 120_000})),
            Act::Skill(name) => {
                script("exec_command", json!({"cmd": format!("cat .codex/skills/{name}/SKILL.md")}))
            }
            Act::Report | Act::Derot(..) => return None,
        })
    }

    fn call_derot(&self, tool: &str, arguments: &Value) -> (String, Value) {
        ("exec".to_owned(), json!(format!("text(await tools.mcp__derot__{tool}({arguments}))")))
    }

    fn respond(&self, _: &str, _: &Value, reply: &Reply<'_>) -> Body {
        let id = |prefix: &str| format!("{prefix}_{}", reply.id);
        let message = (!reply.text.is_empty()).then(|| {
            json!({"type": "message", "role": "assistant", "id": id("msg"),
                "content": [{"type": "output_text", "text": reply.text}]})
        });
        let call = reply.call.as_ref().map(|(name, input)| match input {
            Value::String(source) => json!({"type": "custom_tool_call", "call_id": id("call"),
                "name": name, "input": source}),
            _ => json!({"type": "function_call", "call_id": id("call"), "name": name,
                "namespace": "collaboration", "arguments": input.to_string()}),
        });
        let usage = json!({"input_tokens": reply.prompt_tokens, "output_tokens": OUTPUT_TOKENS,
            "total_tokens": reply.prompt_tokens + OUTPUT_TOKENS});
        let mut events = vec![json!({"type": "response.created", "response": {"id": id("resp")}})];
        let items = message.into_iter().chain(call);
        events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
        let response = json!({"id": id("resp"), "usage": usage});
        events.push(json!({"type": "response.completed", "response": response}));
        Body::Events(events)
    }
}
