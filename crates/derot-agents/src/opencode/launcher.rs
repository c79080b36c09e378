//! `opencode run`. It ends with exit code 0 at the first permission that it would have to ask for.

use serde_json::Value;

use super::OpenCode;
use crate::Launch;
use crate::launcher::{self, AgentOutput, Launcher, string};

impl Launcher for OpenCode {
    fn interactive(&self, prompt: &str) -> Launch {
        let args = if prompt.starts_with('-') {
            vec![format!("--prompt={prompt}")]
        } else {
            vec!["--prompt".to_owned(), prompt.to_owned()]
        };
        Launch { program: "opencode", args }
    }

    fn headless(&self, extra: &[String]) -> Launch {
        launcher::launch("opencode", &["run", "--format", "json"], extra, &[])
    }

    fn permissive_args(&self) -> &'static str {
        "--auto"
    }

    fn parse_output(&self, record: &Value, reported: &mut AgentOutput) -> bool {
        let Some(session) = record["sessionID"].as_str() else { return false };
        reported.session.get_or_insert_with(|| session.to_owned());
        let part = &record["part"];
        match string(&record["type"]) {
            "step_start" => reported.error = None,
            "text" => reported.reply = string(&part["text"]).to_owned(),
            "tool_use" => {
                reported.reply.clear();
                let why = string(&part["state"]["error"]);
                if why.contains("rejected permission") || why.contains("rule which prevents") {
                    reported.deny(&launcher::call(&part["tool"], &part["state"]["input"]), why);
                }
            }
            "error" => {
                let (error, data) = (&record["error"], &record["error"]["data"]);
                let message = data["message"].as_str().unwrap_or(string(&error["name"]));
                let status = data["statusCode"].as_u64().map(|code| format!(" (HTTP {code})"));
                reported.error = Some(format!("{message}{}", status.unwrap_or_default()));
            }
            _ => {}
        }
        true
    }
}
