//! The hooks that Codex would have run in a session. Its log has a result before the hook does.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::stage::Step;
use crate::eval::raw::{number_after, text};

pub fn steps(records: &[Value]) -> Vec<Step> {
    let header = records.first().map_or(&Value::Null, |record| &record["payload"]);
    let (id, is_subagent) = (text(&header["id"]), !header["source"]["subagent"].is_null());
    // A subagent's log opens with its parent's turns. Ids begin with their time of birth.
    let is_own = |record: &Value| text(&record["payload"]["turn_id"]) >= id;
    let inherits = is_subagent && header["forked_from_id"].is_string();
    let start = records.iter().position(is_own).filter(|_| inherits).unwrap_or(1);
    let event = if is_subagent { "SubagentStart" } else { "SessionStart" };
    let mut steps = vec![Step::new(event, start, start, json!({"source": "startup"}))];

    let (mut calls, mut running) = (HashMap::new(), HashMap::new());
    for (line, record) in (1..).zip(records).skip(start) {
        let payload = &record["payload"];
        let mut fire = |event, logged, fields| steps.push(Step::new(event, line, logged, fields));
        match payload["type"].as_str().or(record["type"].as_str()).unwrap_or_default() {
            "compacted" => {
                fire("PreCompact", line - 1, json!({"trigger": "auto"}));
                fire("SessionStart", line, json!({"source": "compact"}));
            }
            "user_message" => {
                let said_above = usize::from(records[line - 2]["payload"]["role"] == "user");
                let prompt = json!({"prompt": payload["message"]});
                fire("UserPromptSubmit", line - 1 - said_above, prompt);
            }
            "task_complete" if !is_subagent && !has_failed(&records[..line]) => {
                let reply = &payload["last_agent_message"];
                let stop = json!({"last_assistant_message": reply, "stop_hook_active": false});
                fire("Stop", line - 1, stop);
            }
            "turn_aborted" => fire("Interrupt", line - 1, json!({})),
            "function_call" | "custom_tool_call" => {
                let arguments = serde_json::from_str::<Value>(&text(&payload["arguments"]));
                let arguments = arguments.unwrap_or_default();
                // A poll is no call of its own: it ends the command's.
                let call = if payload["name"] == "write_stdin" {
                    arguments["session_id"].as_i64().and_then(|job| running.remove(&job))
                } else {
                    let call = call(payload, arguments);
                    fire("PreToolUse", line, call.clone());
                    Some(call)
                };
                calls.extend(call.map(|call| (text(&payload["call_id"]), call)));
            }
            "function_call_output" | "custom_tool_call_output" => {
                let Some(mut call) = calls.remove(&text(&payload["call_id"])) else { continue };
                let output = text(&payload["output"]);
                let (head, body) = output.split_once("Output:\n").unwrap_or(("", &output));
                if let Some(job) = number_after(head, "session ID ") {
                    running.insert(job, call);
                } else if call["tool_name"] != "apply_patch" || output.contains("Success. ") {
                    call["tool_response"] = body.into();
                    fire("PostToolUse", line, call);
                }
            }
            _ => {}
        }
    }
    let end = Step::new("SessionEnd", records.len(), records.len(), json!({"reason": "other"}));
    steps.extend((!is_subagent).then_some(end));
    for step in &mut steps {
        step.payload["session_id"] = if is_subagent { "parent" } else { &id }.into();
        if is_subagent {
            step.payload["agent_id"] = id.as_str().into();
        }
    }
    steps
}

pub fn delivery(context: &str) -> Value {
    let content = json!([{"type": "input_text", "text": context}]);
    let message = json!({"type": "message", "role": "developer", "content": content});
    json!({"type": "response_item", "payload": message})
}

fn call(payload: &Value, arguments: Value) -> Value {
    let (name, input) = match payload["name"].as_str().unwrap_or_default() {
        "exec_command" => ("Bash", json!({"command": arguments["cmd"]})),
        "shell_command" => ("Bash", json!({"command": arguments["command"]})),
        "apply_patch" => ("apply_patch", json!({"command": payload["input"]})),
        other => (other, arguments),
    };
    json!({"tool_name": name, "tool_input": input, "tool_use_id": payload["call_id"]})
}

/// A turn that ends on an API error fires no Stop.
fn has_failed(so_far: &[Value]) -> bool {
    let mut last = so_far.iter().rev().take(2).map(|record| &record["payload"]);
    last.any(|payload| payload["type"] == "error" || payload["error"].is_object())
}
