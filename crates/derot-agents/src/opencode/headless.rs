//! `opencode run`. It ends with exit code 0 at the first permission that it would have to ask for.

use serde_json::Value;

use super::OpenCode;
use crate::Launch;
use crate::headless::{self, Headless, Told, string};

impl Headless for OpenCode {
    fn headless(&self, extra: &[String]) -> Launch {
        headless::launch("opencode", &["run", "--format", "json"], extra, &[])
    }

    fn permitting(&self) -> &'static str {
        "--auto"
    }

    fn hear_output(&self, record: &Value, told: &mut Told) -> bool {
        let Some(session) = record["sessionID"].as_str() else { return false };
        told.session.get_or_insert_with(|| session.to_owned());
        let part = &record["part"];
        match string(&record["type"]) {
            "step_start" => told.error = None,
            "text" => told.reply = string(&part["text"]).to_owned(),
            "tool_use" => {
                told.reply.clear();
                let why = string(&part["state"]["error"]);
                if why.contains("rejected permission") || why.contains("rule which prevents") {
                    told.deny(&headless::call(&part["tool"], &part["state"]["input"]), why);
                }
            }
            "error" => {
                let (error, data) = (&record["error"], &record["error"]["data"]);
                let message = data["message"].as_str().unwrap_or(string(&error["name"]));
                let status = data["statusCode"].as_u64().map(|code| format!(" (HTTP {code})"));
                told.error = Some(format!("{message}{}", status.unwrap_or_default()));
            }
            _ => {}
        }
        true
    }
}
