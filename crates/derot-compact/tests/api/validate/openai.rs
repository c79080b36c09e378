//! OpenAI's Chat Completions and Responses APIs.

use serde_json::Value;

use super::{Rule, is_deferred, list, require, take, text};

pub fn check_chat(request: &Value) -> Result<(), Rule> {
    let mut open = Vec::new();
    for message in list(&request["messages"]) {
        check_parts(message, "text refusal image_url input_audio file")?;
        if message["role"] == "tool" {
            require(take(&mut open, &message["tool_call_id"]), Rule::ResultHasCall)?;
            let is_text = message["content"].is_string() || message["content"].is_array();
            require(is_text && check_parts(message, "text").is_ok(), Rule::ResultType)?;
        } else {
            require(open.is_empty(), Rule::CallHasResult)?;
            open.extend(list(&message["tool_calls"]).iter().map(|call| &call["id"]));
        }
    }
    require(open.is_empty(), Rule::CallHasResult)
}

pub fn check_responses(request: &Value) -> Result<(), Rule> {
    let items = list(&request["input"]);
    for (at, item) in items.iter().enumerate() {
        check_parts(item, "input_text input_image input_file output_text refusal")?;
        require(item["type"] != "compaction_trigger" || at + 1 == items.len(), Rule::TriggerLast)?;
    }
    check_calls(request)?;
    check_approvals(items)?;
    check_reasoning(items)
}

fn check_parts(item: &Value, types: &str) -> Result<(), Rule> {
    let is_known = |part: &Value| types.split(' ').any(|known| part["type"] == known);
    require(list(&item["content"]).iter().all(is_known), Rule::PartType)
}

fn check_calls(request: &Value) -> Result<(), Rule> {
    let (mut open, mut open_async) = (Vec::new(), Vec::new());
    let (mut programs, mut loaded) = (Vec::new(), Vec::new());
    for item in list(&request["input"]) {
        let (kind, id) = (text(&item["type"]), &item["call_id"]);
        let is_running = item["caller"].get("caller_id").is_none_or(|it| programs.contains(&it));
        require(is_running, Rule::ProgramKept)?;
        loaded.extend(list(&item["tools"]).iter().map(|tool| &tool["name"]));
        match kind {
            "program" => programs.push(id),
            "program_output" => require(take(&mut programs, id), Rule::ProgramKept)?,
            _ if id.is_null() => {}
            _ if kind.ends_with("_call") => {
                let name = &item["name"];
                require(!is_deferred(request, name) || loaded.contains(&name), Rule::ToolLoaded)?;
                if item["async"] == true { &mut open_async } else { &mut open }.push(id);
            }
            _ => {
                let has_call = take(&mut open, id) || take(&mut open_async, id);
                let is_stored = request["previous_response_id"].is_string();
                require(has_call || is_stored, Rule::ResultHasCall)?;
                let output = &item["output"];
                let fits = match kind {
                    "tool_search_output" => item["tools"].is_array() && output.is_null(),
                    "computer_call_output" => output["type"] == "computer_screenshot",
                    "shell_call_output" => output[0]["outcome"].is_object(),
                    _ => output.is_string() || output.is_array(),
                };
                require(fits, Rule::ResultType)?;
            }
        }
    }
    require(open.is_empty(), Rule::CallHasResult)
}

fn check_approvals(items: &[Value]) -> Result<(), Rule> {
    let (mut asked, mut approved) = (Vec::new(), Vec::new());
    for item in items {
        let request = &item["approval_request_id"];
        match text(&item["type"]) {
            "mcp_approval_request" => asked.push(&item["id"]),
            "mcp_approval_response" => {
                require(take(&mut asked, request), Rule::ApprovalKept)?;
                approved.push(request);
            }
            "mcp_call" if request.is_string() => {
                require(take(&mut approved, request), Rule::ApprovalKept)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The API knows from its own records which items came together. Here the ids say so: `fc@rs_1`
/// came with the reasoning item `rs_1`.
fn check_reasoning(items: &[Value]) -> Result<(), Rule> {
    fn reasoning_of(item: &Value) -> Option<&str> {
        text(&item["id"]).split_once('@').map(|(_, reasoning)| reasoning)
    }
    let mut latest = None;
    for (at, item) in items.iter().enumerate() {
        if item["type"] == "reasoning" {
            latest = item["id"].as_str();
            require(items.get(at + 1).and_then(reasoning_of) == latest, Rule::ReasoningKept)?;
        }
        require(reasoning_of(item).is_none_or(|it| Some(it) == latest), Rule::ReasoningKept)?;
    }
    Ok(())
}
