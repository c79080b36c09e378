//! Gemini CLI with a piped prompt. Tools that would need a question are not offered at all.

use serde_json::Value;

use super::Gemini;
use crate::Launch;
use crate::launcher::{self, AgentOutput, Launcher, string};

const UNTRUSTED_FOLDER: i32 = 55;

impl Launcher for Gemini {
    fn interactive(&self, prompt: &str) -> Launch {
        Launch { program: "gemini", args: vec!["-i".to_owned(), prompt.to_owned()] }
    }

    fn headless(&self, extra: &[String]) -> Launch {
        launcher::launch("gemini", &["--output-format", "stream-json"], extra, &[])
    }

    fn permissive_args(&self) -> &'static str {
        "--approval-mode yolo"
    }

    fn parse_output(&self, record: &Value, reported: &mut AgentOutput) -> bool {
        let error = string(&record["error"]["message"]);
        match string(&record["type"]) {
            "init" => reported.session = record["session_id"].as_str().map(Into::into),
            // The other types are too common to tell whose they are.
            _ if reported.session.is_none() => {}
            "message" if record["role"] == "assistant" => {
                reported.reply += string(&record["content"])
            }
            "tool_use" => reported.reply.clear(),
            "tool_result" => {
                if matches!(
                    string(&record["error"]["type"]),
                    "tool_not_registered" | "policy_violation"
                ) {
                    let id = string(&record["tool_id"]);
                    reported.deny(id.split("__").next().unwrap_or(id), error);
                }
            }
            "error" => reported.looped |= string(&record["message"]).contains("Loop detected"),
            "result" if record["status"] == "error" => reported.error = Some(error.to_owned()),
            _ => {}
        }
        reported.session.is_some()
    }

    fn refusal(&self, code: i32, _: &str) -> Option<&'static str> {
        (code == UNTRUSTED_FOLDER)
            .then_some("all work in this folder, which it has not been told to trust")
    }
}
