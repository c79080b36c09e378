//! Gemini CLI, and Google's `generateContent` API.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Client, NO_PRUNING, OUTPUT_TOKENS};
use crate::hosts::mock::{Act, Body, Kind, Reply, SUBTASK, SUMMARY};
use crate::hosts::stage::Stage;

pub struct Gemini;

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn programs(&self) -> Vec<(&'static str, String)> {
        vec![("gemini", ".bin/gemini".to_owned())]
    }

    fn env(&self, mock: &str) -> Vec<(&'static str, String)> {
        vec![("GEMINI_API_KEY", "dummy".to_owned()), ("GOOGLE_GEMINI_BASE_URL", mock.to_owned())]
    }

    fn configure(&self, stage: &Stage) -> Result<()> {
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        });
        stage.write(".gemini/settings.json", settings.to_string())?;
        let trusted = json!({stage.project().display().to_string(): "TRUST_FOLDER"});
        stage.write(".gemini/trustedFolders.json", trusted.to_string())
    }

    fn headless(&self) -> &'static [&'static str] {
        &[]
    }

    fn unattended(&self) -> &'static [&'static str] {
        &["--approval-mode", "yolo"]
    }

    fn ready(&self) -> &'static str {
        "Type your message"
    }

    fn busy(&self) -> &'static str {
        "esc to cancel"
    }

    fn compact_by_hand(&self) -> (&'static str, &'static str) {
        ("/compress", "compressed from")
    }

    fn cannot(&self, scenario: &str) -> Option<&'static str> {
        match scenario {
            "prune" => Some(NO_PRUNING),
            "overflow" => Some("it ends the turn instead of compacting"),
            _ => None,
        }
    }

    fn replaces_output(&self) -> bool {
        false
    }

    fn announces_subagents(&self) -> bool {
        false
    }

    fn refuses_env_files(&self) -> bool {
        true
    }

    fn full(&self) -> u64 {
        600_000
    }

    fn kind(&self, path: &str, body: &Value) -> Option<Kind> {
        if path.contains(":streamGenerateContent") {
            return Some(Kind::Main);
        }
        let summarises = body["systemInstruction"].to_string().contains("state_snapshot");
        let kind = if summarises { Kind::Summary } else { Kind::Aside };
        path.contains(":generateContent").then_some(kind)
    }

    fn summary(&self) -> String {
        format!("<state_snapshot>{SUMMARY}</state_snapshot>")
    }

    fn aside(&self) -> &'static str {
        r#"{"reasoning": "It is done.", "next_speaker": "user"}"#
    }

    fn call(&self, act: &Act) -> Option<(&'static str, Value)> {
        Some(match act {
            Act::Shell(command) => ("run_shell_command", json!({"command": command})),
            Act::Read(path) => ("read_file", json!({"file_path": path})),
            Act::Edit { path, old, new } => (
                "replace",
                json!({"file_path": path, "instruction": "Edit", "old_string": old, "new_string": new}),
            ),
            Act::Delegate => {
                ("invoke_agent", json!({"agent_name": "generalist", "prompt": SUBTASK}))
            }
            Act::Report => ("complete_task", json!({"result": {"response": "One module."}})),
            Act::Skill(name) => ("activate_skill", json!({"name": name})),
            Act::AwaitSubagent | Act::Derot(..) => return None,
        })
    }

    fn call_derot(&self, tool: &str, arguments: &Value) -> (String, Value) {
        (format!("mcp_derot_{tool}"), arguments.clone())
    }

    fn respond(&self, path: &str, _: &Value, reply: &Reply<'_>) -> Body {
        let text = (!reply.text.is_empty()).then(|| json!({"text": reply.text}));
        let call = reply
            .call
            .iter()
            .map(|(name, args)| json!({"functionCall": {"name": name, "args": args}}));
        let content =
            json!({"role": "model", "parts": Value::from_iter(text.into_iter().chain(call))});
        let response = json!({
            "responseId": format!("response_{}", reply.id),
            "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": reply.prompt_tokens,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": reply.prompt_tokens + OUTPUT_TOKENS,
            },
        });
        if path.contains(":stream") { Body::Events(vec![response]) } else { Body::Json(response) }
    }
}
