//! `codex exec`. A patch that its sandbox refuses is only "failed" in its output.

use serde_json::Value;

use super::Codex;
use crate::Launch;
use crate::launcher::{self, AgentOutput, Launcher, string};

impl Launcher for Codex {
    fn interactive(&self, prompt: &str) -> Launch {
        Launch { program: "codex", args: vec!["--".to_owned(), prompt.to_owned()] }
    }

    fn headless(&self, extra: &[String]) -> Launch {
        launcher::launch("codex", &["exec", "--json"], extra, &["-"])
    }

    fn permissive_args(&self) -> &'static str {
        "--sandbox workspace-write"
    }

    fn parse_output(&self, record: &Value, reported: &mut AgentOutput) -> bool {
        let item = &record["item"];
        match (string(&record["type"]), string(&item["type"])) {
            ("thread.started", _) => {
                reported.session = record["thread_id"].as_str().map(Into::into)
            }
            ("turn.failed", _) => {
                reported.error = Some(string(&record["error"]["message"]).to_owned())
            }
            ("item.completed", "agent_message") => {
                reported.reply = string(&item["text"]).to_owned()
            }
            ("item.completed", "command_execution") => {
                let is_refused = item["exit_code"] != 0
                    && string(&item["aggregated_output"]).contains("Read-only file system");
                if is_refused || item["status"] == "declined" {
                    reported.deny(string(&item["command"]), "");
                }
            }
            _ => return false,
        }
        true
    }

    fn refusal(&self, _: i32, errors: &str) -> Option<&'static str> {
        let signs = ["approval is not supported in exec mode", "patch rejected"];
        signs.iter().any(|sign| errors.contains(sign)).then_some("a call outside its sandbox")
    }
}
