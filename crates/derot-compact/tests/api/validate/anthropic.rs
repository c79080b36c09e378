//! Anthropic's Messages API.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Rule, is_deferred, list, require, take, text};

pub fn check(request: &Value) -> Result<(), Rule> {
    let messages = list(&request["messages"]);
    check_content(messages)?;
    check_system_messages(messages)?;
    check_calls(messages)?;
    check_server_tools(request)?;
    check_thinking(request)
}

/// Plays the API's part: signs each thinking block that has no signature yet. A signature is a hash
/// of all before the block but thinking, then that of the thinking block before it.
pub fn sign(request: &mut Value) {
    let mut previous = String::new();
    for (message, block, prefix) in prefixes(request) {
        let block = &mut request["messages"][message]["content"][block];
        let key = signature_key(block);
        if block[key].is_null() {
            block[key] = format!("{prefix}:{previous}").into();
        }
        previous = text(&block[key]).split(':').next().unwrap().to_owned();
    }
}

fn check_content(messages: &[Value]) -> Result<(), Rule> {
    let mut documents = 0;
    for (index, message) in messages.iter().enumerate() {
        let is_empty = message["content"] == "" || message["content"] == Value::Array(Vec::new());
        require(!is_empty || message["output_config"].is_object(), Rule::NotEmpty)?;
        for (at, block) in blocks(message).iter().enumerate() {
            require(block["type"] != "text" || block["text"] != "", Rule::NotEmpty)?;
            require(block["type"] != "input_text", Rule::PartType)?;
            let is_signed = block["type"] == "compaction" && block["signature"].is_string();
            require(!is_signed || (index, at) == (0, 0), Rule::CompactionFirst)?;
            let inner = blocks(block).iter().chain([block]);
            documents += inner.filter(|it| it["type"] == "document").count() as u64;
            let mut cited = list(&block["citations"]).iter().map(|it| &it["document_index"]);
            require(cited.all(|it| it.as_u64() < Some(documents)), Rule::CitedDocument)?;
        }
    }
    Ok(())
}

/// Consecutive system messages are judged as one. One that only sets the effort may stand anywhere.
fn check_system_messages(messages: &[Value]) -> Result<(), Rule> {
    let runs: Vec<_> = messages.chunk_by(|a, b| a["role"] == b["role"]).collect();
    for (at, run) in runs.iter().enumerate().filter(|(_, run)| run[0]["role"] == "system") {
        if run.iter().all(|it| it["content"].as_array().is_some_and(Vec::is_empty)) {
            continue;
        }
        let before = at.checked_sub(1).and_then(|at| runs[at].last());
        let may_follow =
            |it: &Value| it["role"] == "user" || blocks(it).last().is_some_and(is_server_result);
        require(before.is_some_and(may_follow), Rule::SystemFollowsUser)?;
        let is_answered = runs.get(at + 1).is_none_or(|next| next[0]["role"] == "assistant");
        require(is_answered, Rule::SystemPrecedesAssistant)?;
    }
    Ok(())
}

/// The API merges consecutive messages of one role, so they are judged together.
fn check_calls(messages: &[Value]) -> Result<(), Rule> {
    let mut calls: Vec<&Value> = Vec::new();
    for run in messages.chunk_by(|a, b| a["role"] == b["role"]) {
        let mut has_text = false;
        for message in run {
            has_text |= message["content"].is_string();
            for block in blocks(message) {
                if block["type"] != "tool_result" {
                    has_text = true;
                    continue;
                }
                require(!has_text, Rule::ResultsFirst)?;
                let at = calls.iter().position(|call| call["id"] == block["tool_use_id"]);
                let call = calls.remove(at.ok_or(Rule::ResultHasCall)?);
                let types: Vec<_> = blocks(block).iter().map(|it| text(&it["type"])).collect();
                let fits = match text(&call["name"]) {
                    "list_tabs" => types == ["browser_state"],
                    _ => code_of(call).is_none() || types.iter().all(|it| *it == "text"),
                };
                require(fits, Rule::ResultType)?;
            }
        }
        require(calls.is_empty(), Rule::CallHasResult)?;
        calls.extend(run.iter().flat_map(blocks).filter(|it| it["type"] == "tool_use"));
    }
    require(calls.is_empty(), Rule::CallHasResult)
}

fn check_server_tools(request: &Value) -> Result<(), Rule> {
    let (mut waiting, mut loaded) = (Vec::new(), Vec::new());
    for message in list(&request["messages"]) {
        let speaks = message["content"].is_string()
            || blocks(message).iter().any(|block| block["type"] != "tool_result");
        let ends_turn = message["role"] == "user" && speaks;
        require(!ends_turn || waiting.is_empty(), Rule::OnlyResultsWhilePaused)?;
        for block in blocks(message) {
            if block["type"] == "server_tool_use" || block["type"] == "mcp_tool_use" {
                waiting.push(&block["id"]);
            } else if is_server_result(block) {
                require(take(&mut waiting, &block["tool_use_id"]), Rule::ServerCallKept)?;
            } else if block["type"] == "tool_use" {
                let is_running = code_of(block).is_none_or(|id| waiting.contains(&id));
                require(is_running, Rule::ServerCallKept)?;
                let name = &block["name"];
                require(!is_deferred(request, name) || loaded.contains(&name), Rule::ToolLoaded)?;
            }
            let found = list(&block["content"]["tool_references"]).iter().chain(blocks(block));
            loaded.extend(found.map(|reference| &reference["tool_name"]));
        }
    }
    Ok(())
}

fn check_thinking(request: &Value) -> Result<(), Rule> {
    let messages = list(&request["messages"]);
    // The models that have manual thinking do not check the prefix.
    if request["thinking"]["type"] == "enabled" {
        let latest = messages.iter().rfind(|it| it["role"] == "assistant").map_or(&[][..], blocks);
        let calls = latest.iter().any(|it| it["type"] == "tool_use" && code_of(it).is_none());
        return require(!calls || is_thinking(&latest[0]), Rule::ManualThinking);
    }
    let mut previous = None;
    for (message, block, prefix) in prefixes(request) {
        let block = &messages[message]["content"][block];
        let (own, before) = text(&block[signature_key(block)]).split_once(':').unwrap();
        require(own == prefix, Rule::ThinkingPrefix)?;
        require(previous.is_none_or(|it| it == before), Rule::ThinkingRun)?;
        previous = Some(own);
    }
    Ok(())
}

/// The place of each thinking block, with a hash of what comes before it.
fn prefixes(request: &Value) -> Vec<(usize, usize, String)> {
    let (mut hasher, mut found) = (DefaultHasher::new(), Vec::new());
    (&request["system"], &request["tools"]).hash(&mut hasher);
    for (index, message) in list(&request["messages"]).iter().enumerate() {
        (&message["role"], message["content"].as_str()).hash(&mut hasher);
        for (at, block) in blocks(message).iter().enumerate() {
            match is_thinking(block) {
                true => found.push((index, at, format!("{:x}", hasher.finish()))),
                false => block.hash(&mut hasher),
            }
        }
    }
    found
}

fn blocks(message: &Value) -> &[Value] {
    list(&message["content"])
}

fn is_thinking(block: &Value) -> bool {
    text(&block["type"]).ends_with("thinking")
}

fn signature_key(block: &Value) -> &'static str {
    if block["type"] == "thinking" { "signature" } else { "data" }
}

fn is_server_result(block: &Value) -> bool {
    text(&block["type"]).ends_with("_tool_result")
}

/// The id of the code execution that made a call.
fn code_of(call: &Value) -> Option<&Value> {
    call["caller"].get("tool_id")
}
