//! Claude Code's records.

use std::collections::HashMap;

use serde_json::Value;

use super::{Fact, Found, Pause, Run, number_after, resolve, text};

const CARRIED: [&str; 4] = ["uuid", "sessionId", "version", "gitBranch"];
const PROMPT: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

pub fn read(records: impl Iterator<Item = (usize, Value)>) -> Found {
    let (mut facts, mut pauses, mut now) = (Vec::new(), Vec::new(), Pause::default());
    let mut open: HashMap<String, (usize, Value)> = HashMap::new();
    for (line, record) in records.filter(|(_, record)| record["isSidechain"] != true) {
        now.advance(line, &record, &record["cwd"], &mut facts);
        let message = &record["message"];
        if record["subtype"] == "compact_boundary" {
            facts.push((line, Fact::Compaction));
        } else if record["isCompactSummary"] == true {
            facts.push((line, Fact::Summary(text(&message["content"]))));
        }
        let tokens: u64 = PROMPT.iter().filter_map(|part| message["usage"][part].as_u64()).sum();
        if tokens > 0 {
            now.tokens = tokens;
            now.carried["model"] = message["model"].clone();
        }
        let mut answered = false;
        for block in message["content"].as_array().into_iter().flatten() {
            if block["type"] == "tool_use" {
                open.insert(text(&block["id"]), (line, block.clone()));
            } else if let Some((called_at, call)) = open.remove(&text(&block["tool_use_id"])) {
                facts.extend(fact(&call, called_at, block, &now.cwd).map(|fact| (line, fact)));
                answered = true;
            }
        }
        if answered && open.is_empty() {
            CARRIED.iter().for_each(|key| now.carried[key] = record[key].clone());
            pauses.push(now.clone());
        }
    }
    (facts, pauses)
}

fn fact(call: &Value, called_at: usize, result: &Value, cwd: &str) -> Option<Fact> {
    let (input, failed) = (&call["input"], result["is_error"] == true);
    match call["name"].as_str()? {
        "Edit" | "Write" | "MultiEdit" if !failed => {
            Some(Fact::Edited(resolve(cwd, input["file_path"].as_str()?)))
        }
        "Bash" if input["run_in_background"] != true => {
            let output = text(&result["content"]);
            // An error with no exit code is a refusal: nothing ran.
            let exit = if failed { number_after(&output, "Exit code ")? } else { 0 };
            let (command, folder) = (text(&input["command"]), cwd.to_owned());
            Some(Fact::Ran(Run { command, folder, called_at, exit, output }))
        }
        _ => None,
    }
}
