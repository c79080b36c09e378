//! The hooks that Claude Code would have run in a session, with its log as far behind as it gets.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::stage::Step;
use crate::eval::raw::text;

/// Results of calls that never ran, for which no hook fires.
const NOT_RUN: [&str; 4] =
    ["<tool_use_error>", "The user doesn't want", "Permission ", "[Request interrupted"];
/// Text in the user's role that passes through no hook.
const NO_PROMPT: [&str; 3] = ["[Request interrupted", "<local-command-", "<bash-"];

pub fn steps(records: &[Value]) -> Vec<Step> {
    let talk: Vec<(usize, &Value)> = (1..)
        .zip(records)
        .filter(|(_, record)| record["isSidechain"] != true)
        .filter(|(_, record)| record["message"].is_object() || is_boundary(record))
        .collect();
    let mut steps = vec![Step::new("SessionStart", 0, 0, json!({"source": "startup"}))];
    let (mut calls, mut response) = (HashMap::new(), Response::default());
    for (index, &(line, record)) in talk.iter().enumerate() {
        let (message, next) = (&record["message"], talk.get(index + 1));
        let blocks = || message["content"].as_array().into_iter().flatten();
        let (first, words) = (steps.len(), text(&message["content"]));
        if is_boundary(record) {
            let summary = next.filter(|(_, next)| next["isCompactSummary"] == true);
            let after = summary.map_or(line, |(line, _)| *line);
            let trigger = json!({"trigger": record["compactMetadata"]["trigger"]});
            steps.push(Step::new("PreCompact", line, line - 1, trigger));
            steps.push(Step::new("SessionStart", after, line - 1, json!({"source": "compact"})));
        } else if record["type"] == "assistant" && message["model"] != "<synthetic>" {
            response.see(line, &message["id"], words);
            for block in blocks().filter(|block| block["type"] == "tool_use") {
                let call = json!({
                    "tool_name": block["name"], "tool_input": block["input"],
                    "tool_use_id": block["id"],
                });
                steps.push(Step::new("PreToolUse", line, response.logged(line), call.clone()));
                calls.insert(text(&block["id"]), call);
                response.calls = true;
            }
            // A result may be logged before its call.
            let goes_on = message["stop_reason"] == "tool_use"
                || next.is_some_and(|(_, next)| {
                    next["type"] == "assistant"
                        || text(&next["message"]["content"]).starts_with(NO_PROMPT[0])
                });
            if !response.calls && !goes_on {
                let stop =
                    json!({"last_assistant_message": response.words, "stop_hook_active": false});
                steps.push(Step::new("Stop", line, response.logged(line), stop));
            }
        } else if blocks().any(|block| block["type"] == "tool_result") {
            for block in blocks() {
                let Some(call) = calls.remove(&text(&block["tool_use_id"])) else { continue };
                let after = result(call, block, &record["toolUseResult"]);
                let logged = response.logged(line - 1);
                steps.extend(after.map(|(event, call)| Step::new(event, line, logged, call)));
            }
        } else if record["type"] == "user"
            && record["isMeta"] != true
            && record["isCompactSummary"] != true
            && !NO_PROMPT.iter().any(|start| words.starts_with(start))
        {
            steps.push(Step::new("UserPromptSubmit", line, line - 1, json!({"prompt": words})));
        }
        steps[first..].iter_mut().for_each(|step| step.payload["cwd"] = record["cwd"].clone());
    }
    steps.push(Step::new("SessionEnd", records.len(), records.len(), json!({"reason": "other"})));
    let session = records.iter().map(|record| &record["sessionId"]).find(|id| id.is_string());
    steps.iter_mut().for_each(|step| step.payload["session_id"] = json!(session));
    steps
}

pub fn delivery(context: &str) -> Value {
    let attachment = json!({"type": "hook_additional_context", "content": [context]});
    json!({"type": "attachment", "attachment": attachment})
}

#[derive(Default)]
struct Response {
    id: Value,
    first_line: usize,
    /// The client often writes a response only after its hooks. Here, every other one.
    late: bool,
    calls: bool,
    words: String,
}

impl Response {
    fn see(&mut self, line: usize, id: &Value, words: String) {
        if *id != self.id {
            *self = Self { id: id.clone(), first_line: line, late: !self.late, ..Self::default() };
        }
        self.words += &words;
    }

    fn logged(&self, at_most: usize) -> usize {
        if self.late { self.first_line - 1 } else { at_most }
    }
}

fn result(mut call: Value, block: &Value, details: &Value) -> Option<(&'static str, Value)> {
    let output = text(&block["content"]);
    if block["is_error"] != true {
        call["tool_response"] = if details.is_null() { output.into() } else { details.clone() };
        return Some(("PostToolUse", call));
    }
    let ran = !NOT_RUN.iter().any(|start| output.starts_with(start));
    call["error"] = output.into();
    ran.then_some(("PostToolUseFailure", call))
}

fn is_boundary(record: &Value) -> bool {
    record["subtype"] == "compact_boundary"
}
