//! Acts as Codex logs them, with the shell tool that the real log was using.

use serde_json::{Value, json};

use super::act::{Act, Call, Shell};
use super::edit::{Edit, Way};
use super::writer::Writer;

pub fn write(writer: &mut Writer, acts: &[Act]) {
    for act in acts {
        match act {
            Act::Say(words) => say(writer, words, "commentary"),
            Act::Reply(words) => {
                say(writer, words, "final_answer");
                count_tokens(writer);
                let turn = &writer.now.carried["turn_id"];
                let end =
                    json!({"type": "task_complete", "turn_id": turn, "last_agent_message": words});
                event(writer, end);
            }
            Act::User(words) => {
                let turn = writer.uuid();
                event(writer, json!({"type": "task_started", "turn_id": turn}));
                writer.now.carried["turn_id"] = turn.into();
                let content = json!([{"type": "input_text", "text": words}]);
                item(writer, json!({"type": "message", "role": "user", "content": content}));
                event(writer, json!({"type": "user_message", "message": words, "images": []}));
            }
            Act::Calls(calls) => {
                let mut tools: Vec<_> = calls.iter().map(|call| tool(writer, call)).collect();
                while !tools.is_empty() {
                    tools = use_tools(writer, tools);
                }
            }
            Act::Compact(summary) => {
                let message = summary.as_deref().unwrap_or_default();
                writer.push(json!({"type": "compacted", "payload": {"message": message}}));
                event(writer, json!({"type": "context_compacted"}));
            }
            Act::Silence => {
                count_tokens(writer);
                event(
                    writer,
                    json!({"type": "task_complete", "turn_id": writer.now.carried["turn_id"]}),
                );
            }
            Act::Minutes(minutes) => writer.wait(*minutes),
            Act::Grow(tokens) => writer.now.tokens = *tokens,
            Act::Elsewhere(tokens) => _ = spend(writer, "input_tokens", *tokens),
        }
    }
}

struct Tool {
    call: Value,
    output: String,
    /// The next response's call, which collects the end of a slow command.
    then: Option<Box<Tool>>,
}

/// One response. Returns the calls that must follow it.
fn use_tools(writer: &mut Writer, mut tools: Vec<Tool>) -> Vec<Tool> {
    for tool in &mut tools {
        tool.call["call_id"] = writer.id("call_").into();
        item(writer, tool.call.clone());
    }
    for Tool { call, output, .. } in &tools {
        let kind = format!("{}_output", call["type"].as_str().unwrap_or_default());
        item(writer, json!({"type": kind, "call_id": call["call_id"], "output": output}));
    }
    count_tokens(writer);
    tools.into_iter().filter_map(|tool| tool.then.map(|then| *then)).collect()
}

fn tool(writer: &mut Writer, call: &Call) -> Tool {
    let sed = |path: &str| format!("sed -n '1,220p' {path}");
    match call {
        Call::Shell(run) => shell(writer, run),
        Call::Read { path, content } => shell(writer, &Shell::ok(sed(path), content)),
        Call::Misread(path) => {
            let output = format!("sed: can't read {path}: No such file or directory\n");
            shell(writer, &Shell { command: sed(path), exit: 2, output })
        }
        Call::Edit(edit) => {
            let path =
                if writer.rng.bool() { writer.absolute(&edit.path) } else { edit.path.clone() };
            let letter = if edit.way == Way::Rewrite { 'A' } else { 'M' };
            let done = format!("Success. Updated the following files:\n{letter} {path}\n");
            let patch = patch(edit, &path);
            if edit.way == Way::Batch {
                return shell(
                    writer,
                    &Shell::ok(format!("apply_patch <<'EOF'\n{patch}EOF"), &done),
                );
            }
            let metadata = json!({"exit_code": 0, "duration_seconds": 0.0});
            apply_patch(
                &patch,
                match writer.rng.bool() {
                    true => json!({"output": done, "metadata": metadata}).to_string(),
                    false => format!("Exit code: 0\nWall time: 0 seconds\nOutput:\n{done}"),
                },
            )
        }
        Call::Misedit(edit) => {
            let (path, old) = (writer.absolute(&edit.path), edit.strings().0);
            let error = format!("Failed to find expected lines in {path}:\n{old}");
            apply_patch(&patch(edit, &path), format!("apply_patch verification failed: {error}"))
        }
        Call::Refused(command) | Call::Denied(command) => {
            let output = match call {
                Call::Refused(_) => "exec command rejected by user",
                _ => "Command blocked by PreToolUse hook: Releases are not for agents.",
            };
            let call = shell(writer, &Shell::ok(command.clone(), "")).call;
            Tool { call, output: output.to_owned(), then: None }
        }
        Call::Malformed => {
            let error =
                "failed to parse function arguments: missing field `cmd` at line 1 column 31";
            function("exec_command", &json!({"run": writer.id("")}), error.to_owned())
        }
        Call::Wait => poll(4_107, chunk(writer, "running with session ID 4107", "")),
    }
}

fn shell(writer: &mut Writer, run: &Shell) -> Tool {
    let (Shell { command, exit, output }, cwd) = (run, writer.now.cwd.clone());
    if writer.now.carried["shell"] == "shell_command" {
        let seconds = f64::from(writer.rng.u8(1..)) / 10.0;
        let arguments = json!({"command": command, "workdir": cwd, "timeout_ms": 120_000});
        let output = format!("Exit code: {exit}\nWall time: {seconds} seconds\nOutput:\n{output}");
        return function("shell_command", &arguments, output);
    }
    let wait = writer.rng.choice([1_000, 1_000, 10_000]);
    let arguments = json!({"cmd": command, "workdir": cwd, "yield_time_ms": wait});
    let end = chunk(writer, &format!("exited with code {exit}"), output);
    // Only a command with much to say is slow enough to outlast its call.
    if output.lines().count() < 8 || writer.rng.u8(..4) > 0 {
        return function("exec_command", &arguments, end);
    }
    let session = writer.rng.u32(5_000..99_000);
    let start = chunk(writer, &format!("running with session ID {session}"), "");
    Tool { then: Some(poll(session, end).into()), ..function("exec_command", &arguments, start) }
}

fn poll(session: u32, output: String) -> Tool {
    let arguments = json!({"session_id": session, "chars": "", "yield_time_ms": 30_000});
    function("write_stdin", &arguments, output)
}

fn chunk(writer: &mut Writer, state: &str, output: &str) -> String {
    format!(
        "Chunk ID: {:06x}\nWall time: {:.4} seconds\nProcess {state}\n\
         Original token count: {}\nOutput:\n{output}",
        writer.rng.u32(..1 << 24),
        writer.rng.f64(),
        output.len() / 4
    )
}

fn function(name: &str, arguments: &Value, output: String) -> Tool {
    let call = json!({"type": "function_call", "name": name, "arguments": arguments.to_string()});
    Tool { call, output, then: None }
}

fn apply_patch(patch: &str, output: String) -> Tool {
    let call = json!({
        "type": "custom_tool_call", "status": "completed", "name": "apply_patch", "input": patch,
    });
    Tool { call, output, then: None }
}

fn patch(edit: &Edit, path: &str) -> String {
    let body = match edit.way {
        Way::Rewrite => {
            format!("Add File: {path}\n+{}", edit.after.trim_end().replace('\n', "\n+"))
        }
        _ => format!("Update File: {path}\n@@\n{}", edit.hunk().lines().join("\n")),
    };
    format!("*** Begin Patch\n*** {body}\n*** End Patch\n")
}

fn say(writer: &mut Writer, words: &str, phase: &str) {
    event(writer, json!({"type": "agent_message", "message": words, "phase": phase}));
    let content = json!([{"type": "output_text", "text": words}]);
    item(
        writer,
        json!({"type": "message", "role": "assistant", "content": content, "phase": phase}),
    );
}

fn count_tokens(writer: &mut Writer) {
    let (input, output) = (writer.request(), writer.rng.u64(20..300));
    let usage = [
        ("input_tokens", input),
        ("cached_input_tokens", writer.rng.u64(..input)),
        ("output_tokens", output),
        ("reasoning_output_tokens", 0),
        ("total_tokens", input + output),
    ];
    for (key, tokens) in usage {
        spend(writer, key, tokens)["last_token_usage"][key] = tokens.into();
    }
    let info = writer.now.carried["info"].clone();
    event(writer, json!({"type": "token_count", "info": info}));
}

/// Adds to the session's running total, and returns the record that holds it.
fn spend<'a>(writer: &'a mut Writer, key: &str, tokens: u64) -> &'a mut Value {
    let info = &mut writer.now.carried["info"];
    let total = &mut info["total_token_usage"][key];
    *total = (total.as_u64().unwrap_or(0) + tokens).into();
    info
}

fn item(writer: &mut Writer, payload: Value) {
    writer.push(json!({"type": "response_item", "payload": payload}));
}

fn event(writer: &mut Writer, payload: Value) {
    writer.push(json!({"type": "event_msg", "payload": payload}));
}
