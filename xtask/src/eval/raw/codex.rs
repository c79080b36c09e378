//! Codex's records, as it writes them when it calls tools directly.

use std::collections::HashMap;

use serde_json::Value;

use super::{Fact, Found, Pause, Run, number_after, resolve, text};

const PATCHED: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn read(records: impl Iterator<Item = (usize, Value)>) -> Found {
    let (mut facts, mut pauses, mut now) = (Vec::new(), Vec::<Pause>::new(), Pause::default());
    let mut open: HashMap<String, (usize, Value)> = HashMap::new();
    let mut running: HashMap<i64, Run> = HashMap::new();
    let mut inherits_before = None;
    for (line, record) in records {
        let payload = &record["payload"];
        let setting = record["type"] == "session_meta" || record["type"] == "turn_context";
        now.advance(
            line,
            &record,
            if setting { &payload["cwd"] } else { &Value::Null },
            &mut facts,
        );
        // A subagent's log opens with its parent's turns. Ids begin with their time of birth.
        if payload["forked_from_id"].is_string() && payload["source"]["subagent"].is_object() {
            inherits_before = Some(text(&payload["id"]));
        } else if inherits_before.as_ref().is_some_and(|id| text(&payload["turn_id"]) < *id) {
            continue;
        } else {
            inherits_before = None;
        }
        if record["type"] == "compacted" {
            facts.push((line, Fact::Compaction));
            let summary = Some(text(&payload["message"])).filter(|summary| !summary.is_empty());
            facts.extend(summary.map(|summary| (line, Fact::Summary(summary))));
        } else if let Some(tokens) = payload["info"]["last_token_usage"]["input_tokens"].as_u64() {
            now.tokens = tokens;
            now.carried["info"] = payload["info"].clone();
            // A count that follows the results belongs to their response.
            if let Some(pause) = pauses.last_mut().filter(|pause| pause.line + 1 == line) {
                *pause = now.clone();
            }
        } else if record["type"] == "turn_context" {
            now.carried["turn_id"] = payload["turn_id"].clone();
        } else if record["type"] != "response_item" {
            continue;
        } else if payload["name"].is_string() {
            if payload["name"] == "exec_command" || payload["name"] == "shell_command" {
                now.carried["shell"] = payload["name"].clone();
            }
            open.insert(text(&payload["call_id"]), (line, payload.clone()));
        } else if let Some((called_at, call)) = open.remove(&text(&payload["call_id"])) {
            let output = text(&payload["output"]);
            let edited = patched(&call, &output).map(|path| Fact::Edited(resolve(&now.cwd, path)));
            let ran = run(&call, called_at, &output, &now.cwd, &mut running).map(Fact::Ran);
            facts.extend(edited.chain(ran).map(|fact| (line, fact)));
            if open.is_empty() {
                pauses.push(now.clone());
            }
        }
    }
    (facts, pauses)
}

fn patched<'a>(call: &'a Value, output: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let applied = call["name"] == "apply_patch" && output.contains("Success. Updated");
    let patch = call["input"].as_str().filter(|_| applied).unwrap_or_default();
    patch.lines().filter_map(|line| PATCHED.iter().find_map(|lead| line.strip_prefix(lead)))
}

/// The command that this output ends. One that is still going waits in `running`.
fn run(
    call: &Value,
    called_at: usize,
    output: &str,
    cwd: &str,
    running: &mut HashMap<i64, Run>,
) -> Option<Run> {
    let arguments: Value = serde_json::from_str(call["arguments"].as_str()?).ok()?;
    let mut run = match arguments["cmd"].as_str().or(arguments["command"].as_str()) {
        Some(command) => Run {
            command: command.to_owned(),
            folder: resolve(cwd, &text(&arguments["workdir"])),
            called_at,
            exit: 0,
            output: String::new(),
        },
        None => running.remove(&arguments["session_id"].as_i64()?)?,
    };
    let (header, body) = output.split_once("Output:\n")?;
    run.output += body;
    if let Some(id) = number_after(header, "session ID ") {
        running.insert(id, run);
        return None;
    }
    run.exit = number_after(header, "with code ").or(number_after(header, "Exit code: "))?;
    Some(run)
}
