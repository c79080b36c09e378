//! `claude --print`. Its exit code and `subtype` say "success" after denials and API errors alike.

use serde_json::Value;

use super::Claude;
use crate::Launch;
use crate::json::list;
use crate::launcher::{self, AgentOutput, Launcher, string};

impl Launcher for Claude {
    fn interactive(&self, prompt: &str) -> Launch {
        Launch { program: "claude", args: vec![prompt.to_owned()] }
    }

    fn headless(&self, extra: &[String]) -> Launch {
        let print = &["--print", "--output-format", "stream-json", "--verbose"];
        launcher::launch("claude", print, extra, &[])
    }

    fn permissive_args(&self) -> &'static str {
        "--permission-mode acceptEdits --allowedTools Bash"
    }

    fn parse_output(&self, record: &Value, reported: &mut AgentOutput) -> bool {
        let is_ours = record["uuid"].is_string() || record["subtype"].is_string();
        let Some(session) = record["session_id"].as_str().filter(|_| is_ours) else { return false };
        reported.session.get_or_insert_with(|| session.to_owned());
        match string(&record["type"]) {
            "user" => {
                for block in list(&record["message"]["content"]) {
                    if block["is_error"] == true
                        && block["content"].to_string().contains(derot_text::marks::SIGNATURE)
                    {
                        reported.guarded.push(string(&block["tool_use_id"]).to_owned());
                    }
                }
            }
            "result" => {
                let result = string(&record["result"]);
                let failed = record["is_error"] == true && record["subtype"] == "success";
                let status =
                    record["api_error_status"].as_u64().map(|code| format!(" (HTTP {code})"));
                reported.error = failed.then(|| format!("{result}{}", status.unwrap_or_default()));
                reported.reply = if failed { String::new() } else { result.to_owned() };
                for denial in list(&record["permission_denials"]) {
                    let id = string(&denial["tool_use_id"]);
                    if reported.guarded.iter().all(|guarded| guarded != id) {
                        reported
                            .deny(&launcher::call(&denial["tool_name"], &denial["tool_input"]), "");
                    }
                }
            }
            _ => {}
        }
        true
    }
}
