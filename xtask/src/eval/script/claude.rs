//! Acts as Claude Code logs them: a record for each block, each the child of the one before.

use serde_json::{Value, json};

use super::act::{Act, Call};
use super::edit::{Edit, Way};
use super::writer::Writer;

const REFUSAL: &str = "The user doesn't want to proceed with this tool use. The tool use was \
    rejected (eg. if it was a file edit, the new_string was NOT written to the file). STOP what you \
    are doing and wait for the user to tell you how to proceed.";
const CONTINUED: &str =
    "This session is being continued from a previous conversation that ran out of context.";

pub fn write(writer: &mut Writer, acts: &[Act]) {
    let text = |words: &str| json!({"type": "text", "text": words});
    let mut blocks = Vec::new();
    for act in acts {
        match act {
            Act::Say(words) => blocks.push(text(words)),
            Act::Reply(words) => {
                blocks.push(text(words));
                respond(writer, &mut blocks, "end_turn");
                link(writer, json!({"type": "system", "subtype": "turn_duration"}));
            }
            Act::User(words) => {
                link(
                    writer,
                    json!({"type": "user", "message": {"role": "user", "content": words}}),
                );
            }
            Act::Calls(calls) => use_tools(writer, &mut blocks, calls),
            Act::Compact(summary) => {
                let (before, last) = (writer.now.tokens, writer.now.carried["uuid"].take());
                let boundary = json!({
                    "type": "system", "subtype": "compact_boundary", "logicalParentUuid": last,
                    "compactMetadata": {"trigger": "auto", "preTokens": before},
                });
                link(writer, boundary);
                let words = format!("{CONTINUED}\n\n{}", summary.as_deref().unwrap_or_default());
                let message = json!({"role": "user", "content": words});
                link(writer, json!({"type": "user", "isCompactSummary": true, "message": message}));
            }
            Act::Silence => {
                blocks.push(text(""));
                respond(writer, &mut blocks, "end_turn");
                link(writer, json!({"type": "system", "subtype": "turn_duration"}));
            }
            Act::Minutes(minutes) => writer.wait(*minutes),
            Act::Grow(tokens) => writer.now.tokens = *tokens,
            Act::Elsewhere(tokens) => {
                let mut message = message(writer, *tokens, "end_turn");
                message["content"] = json!([text("The totals are computed in one place.")]);
                let last = writer.now.carried["uuid"].take();
                link(writer, json!({"type": "assistant", "isSidechain": true, "message": message}));
                writer.now.carried["uuid"] = last;
            }
        }
    }
}

struct Tool {
    name: &'static str,
    input: Value,
    /// What the model is shown and the details kept beside it, or the error.
    result: Result<(String, Value), String>,
}

fn use_tools(writer: &mut Writer, blocks: &mut Vec<Value>, calls: &[Call]) {
    let mut results = Vec::new();
    for call in calls {
        let (id, Tool { name, input, result }) = (writer.id("toolu_"), tool(writer, call));
        blocks.push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        results.push((id, result));
    }
    respond(writer, blocks, "tool_use");
    for (id, result) in results {
        let mut block = json!({"type": "tool_result", "tool_use_id": id});
        let (content, details) = result.unwrap_or_else(|error| {
            block["is_error"] = true.into();
            (error.clone(), format!("Error: {error}").into())
        });
        block["content"] = content.into();
        let message = json!({"role": "user", "content": [block]});
        link(writer, json!({"type": "user", "message": message, "toolUseResult": details}));
    }
}

fn tool(writer: &mut Writer, call: &Call) -> Tool {
    let (name, input, result) = match call {
        Call::Shell(shell) => {
            // The model words this anew for each call.
            let description = writer.rng.choice(["Run it", "Check the result", "Look again"]);
            let output = shell.output.trim_end();
            let details = json!({"stdout": output, "stderr": "", "interrupted": false});
            let result = match shell.exit {
                0 => Ok((output.to_owned(), details)),
                exit => Err(format!("Exit code {exit}\n{output}").trim_end().to_owned()),
            };
            ("Bash", json!({"command": shell.command, "description": description}), result)
        }
        Call::Read { path, content } => {
            let path = writer.absolute(path);
            let numbered = (1..).zip(content.lines()).map(|(n, line)| format!("{n:6}→{line}\n"));
            let details = json!({"type": "text", "file": {"filePath": path, "content": content}});
            ("Read", json!({"file_path": path}), Ok((numbered.collect(), details)))
        }
        Call::Misread(path) => {
            let input = json!({"file_path": writer.absolute(path)});
            ("Read", input, Err("<tool_use_error>File does not exist.</tool_use_error>".to_owned()))
        }
        Call::Edit(edit) => return editing_tool(edit, &writer.absolute(&edit.path)),
        Call::Misedit(edit) => {
            let error = format!(
                "<tool_use_error>String to replace not found in file.\nString: {}</tool_use_error>",
                edit.strings().0
            );
            return Tool { result: Err(error), ..editing_tool(edit, &writer.absolute(&edit.path)) };
        }
        Call::Refused(command) => ("Bash", json!({"command": command}), Err(REFUSAL.to_owned())),
        Call::Denied(command) => {
            let error = "PreToolUse:Bash hook error: Releases are not for agents.".to_owned();
            ("Bash", json!({"command": command}), Err(error))
        }
        Call::Malformed => {
            let errors = [
                "InputValidationError: Bash failed due to the following issue:\nThe required parameter `command` is missing",
                "InputValidationError: [{\"code\": \"invalid_type\", \"expected\": \"string\"}]",
                "Error: No such tool available: bash_run",
            ];
            let error =
                format!("<tool_use_error>{}</tool_use_error>", errors[writer.rng.usize(..3)]);
            ("Bash", json!({"cmd": writer.id("")}), Err(error))
        }
        Call::Wait => {
            let status = "<retrieval_status>timeout</retrieval_status>\n\n<status>running</status>";
            let input = json!({"task_id": "b41c7e2", "block": true, "timeout": 30_000});
            ("TaskOutput", input, Ok((status.to_owned(), json!({"retrieval_status": "timeout"}))))
        }
    };
    Tool { name, input, result }
}

fn editing_tool(edit: &Edit, path: &str) -> Tool {
    let ((old, new), hunk) = (edit.strings(), edit.hunk());
    let replacement = json!({"old_string": old, "new_string": new, "replace_all": false});
    let (name, mut input, mut details) = match edit.way {
        Way::Rewrite => {
            let details = json!({"type": "update", "content": edit.after});
            ("Write", json!({"content": edit.after}), details)
        }
        Way::Batch => {
            ("MultiEdit", json!({"edits": [replacement]}), json!({"edits": [replacement]}))
        }
        _ => ("Edit", replacement, json!({"oldString": old, "newString": new})),
    };
    input["file_path"] = path.into();
    details["filePath"] = path.into();
    details["originalFile"] = edit.before.clone().into();
    details["structuredPatch"] = json!([{
        "oldStart": hunk.line, "oldLines": hunk.removed.len() + 1,
        "newStart": hunk.line, "newLines": hunk.added.len() + 1, "lines": hunk.lines(),
    }]);
    let shown = format!("The file {path} has been updated successfully.");
    Tool { name, input, result: Ok((shown, details)) }
}

fn respond(writer: &mut Writer, blocks: &mut Vec<Value>, stop_reason: &str) {
    let tokens = writer.request();
    let (mut message, request) = (message(writer, tokens, stop_reason), writer.id("req_"));
    for block in blocks.drain(..) {
        message["content"] = json!([block]);
        link(writer, json!({"type": "assistant", "requestId": request, "message": message}));
    }
}

fn message(writer: &mut Writer, tokens: u64, stop_reason: &str) -> Value {
    let fresh = writer.rng.u64(..=tokens / 2);
    json!({
        "id": writer.id("msg_"), "type": "message", "role": "assistant",
        "model": writer.now.carried["model"],
        // Many versions leave it null in every record.
        "stop_reason": Some(stop_reason).filter(|_| writer.now.line.is_multiple_of(2)),
        "usage": {
            "input_tokens": 1, "cache_creation_input_tokens": fresh,
            "cache_read_input_tokens": tokens - fresh - 1, "output_tokens": writer.rng.u64(20..300),
        },
    })
}

fn link(writer: &mut Writer, mut record: Value) {
    record["uuid"] = writer.uuid().into();
    let carried = &mut writer.now.carried;
    record["parentUuid"] = std::mem::replace(&mut carried["uuid"], record["uuid"].clone());
    record["isSidechain"] = (record["isSidechain"] == true).into();
    for key in ["sessionId", "version", "gitBranch"] {
        record[key] = carried[key].clone();
    }
    record["cwd"] = writer.now.cwd.clone().into();
    writer.push(record);
}
