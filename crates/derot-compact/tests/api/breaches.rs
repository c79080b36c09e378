//! The validator refuses a breach of each rule. Each breach is made from a generated conversation,
//! which also shows that the generator makes the shape that the rule is about.

use serde_json::{Value, json};

use crate::generate::{Conversation, Step};
use crate::validate::{Api, Rule, check};

type Edit = fn(&mut Vec<Value>);

fn calls() -> Step {
    Step::Calls(vec![(1, 5)], false)
}

fn user() -> Value {
    json!({"role": "user", "content": "Go on."})
}

fn content(item: &mut Value) -> &mut Vec<Value> {
    item["content"].as_array_mut().unwrap()
}

#[track_caller]
fn assert_refused(api: Api, steps: &[Step], rule: Rule, edit: Edit) {
    let mut request = Conversation::of(api, steps).request;
    if rule == Rule::ManualThinking {
        request["thinking"]["type"] = "enabled".into();
    }
    assert_eq!(check(api, &request), Ok(()));
    let key = if api == Api::Responses { "input" } else { "messages" };
    edit(request[key].as_array_mut().unwrap());
    assert_eq!(check(api, &request), Err(rule));
}

#[test]
fn anthropic_messages() {
    let refused = |steps: &[Step], rule, edit| assert_refused(Api::Anthropic, steps, rule, edit);
    let three = [calls(), calls(), calls()];
    refused(&three, Rule::CallHasResult, |list| list[2] = user());
    refused(&three, Rule::ResultHasCall, |list| drop(list.remove(3)));
    refused(&three, Rule::ResultsFirst, |list| list.insert(2, user()));
    refused(&three, Rule::NotEmpty, |list| content(&mut list[1]).clear());
    refused(&three, Rule::PartType, |list| list[0]["content"] = json!([{"type": "input_text"}]));
    refused(&three, Rule::CompactionFirst, |list| {
        content(&mut list[1]).insert(0, json!({"type": "compaction", "signature": "a"}));
    });
    refused(&[Step::Media(0)], Rule::ResultType, |list| {
        list[2]["content"][0]["content"] = "".into()
    });
    refused(&[Step::Media(2)], Rule::CitedDocument, |list| drop(list.drain(1..3)));
}

#[test]
fn anthropic_thinking() {
    let three = [calls(), calls(), calls()];
    let refused = |rule, edit| assert_refused(Api::Anthropic, &three, rule, edit);
    refused(Rule::ThinkingPrefix, |list| list[2]["content"][0]["content"] = "masked".into());
    refused(Rule::ThinkingPrefix, |list| drop(list.drain(1..3)));
    refused(Rule::ThinkingRun, |list| drop(content(&mut list[3]).remove(0)));
    refused(Rule::ManualThinking, |list| drop(content(&mut list[5]).remove(0)));

    // The oldest and the newest blocks may be left out.
    let mut request = Conversation::of(Api::Anthropic, &three).request;
    for message in [1, 5] {
        content(&mut request["messages"][message]).remove(0);
        assert_eq!(check(Api::Anthropic, &request), Ok(()));
    }
}

#[test]
fn anthropic_system_messages_and_server_tools() {
    let refused = |steps: &[Step], rule, edit| assert_refused(Api::Anthropic, steps, rule, edit);
    for system in [[Step::System(0)], [Step::System(1)], [Step::System(2)]] {
        refused(&system, Rule::SystemPrecedesAssistant, |list| list.push(user()));
    }
    refused(&[Step::System(1)], Rule::SystemFollowsUser, |list| list.swap(2, 3));
    refused(&[Step::System(1)], Rule::SystemFollowsUser, |list| drop(list.drain(..3)));
    for paused in [Step::Program(1), Step::ServerTool] {
        refused(std::slice::from_ref(&paused), Rule::OnlyResultsWhilePaused, |list| {
            content(&mut list[2]).push(json!({"type": "text", "text": "A note."}));
        });
        refused(&[paused, calls()], Rule::ServerCallKept, |list| drop(list.drain(1..3)));
    }
    refused(&[Step::Program(2)], Rule::ServerCallKept, |list| drop(list.drain(1..3)));
    refused(&[Step::Program(1)], Rule::ResultType, |list| {
        list[2]["content"][0]["content"] = json!([{"type": "image"}]);
    });
    for by_server in [true, false] {
        let steps = [Step::ToolSearch(by_server), calls()];
        refused(&steps, Rule::ToolLoaded, |list| drop(list.drain(1..3)));
    }
}

#[test]
fn chat_completions() {
    let refused = |rule, edit| assert_refused(Api::Chat, &[calls(), calls()], rule, edit);
    refused(Rule::CallHasResult, |list| list.insert(3, user()));
    refused(Rule::ResultHasCall, |list| drop(list.remove(2)));
    refused(Rule::ResultType, |list| list[3]["content"] = json!([{"type": "image_url"}]));
    refused(Rule::PartType, |list| list[1]["content"] = json!([{"type": "input_text"}]));
}

#[test]
fn responses() {
    let refused = |steps: &[Step], rule, edit| assert_refused(Api::Responses, steps, rule, edit);
    refused(&[calls()], Rule::CallHasResult, |list| drop(list.pop()));
    refused(&[calls()], Rule::ResultHasCall, |list| drop(list.drain(1..3)));
    refused(&[calls()], Rule::ReasoningKept, |list| drop(list.remove(1)));
    refused(&[calls()], Rule::ReasoningKept, |list| list.insert(2, user()));
    refused(&[calls()], Rule::PartType, |list| list[0]["content"] = json!([{"type": "text"}]));
    refused(&[calls()], Rule::TriggerLast, |list| {
        list.insert(1, json!({"type": "compaction_trigger"}))
    });
    for typed in [Step::Media(0), Step::Media(1), Step::ToolSearch(false)] {
        refused(&[typed], Rule::ResultType, |list| list[3]["output"] = "masked".into());
    }
    refused(&[Step::Program(1)], Rule::ProgramKept, |list| drop(list.remove(2)));
    refused(&[Step::Program(1), calls()], Rule::ProgramKept, |list| drop(list.drain(1..5)));
    refused(&[Step::System(0)], Rule::ApprovalKept, |list| drop(list.drain(1..3)));
    refused(&[Step::System(0)], Rule::ApprovalKept, |list| drop(list.remove(3)));
    for by_server in [true, false] {
        let steps = [Step::ToolSearch(by_server), calls()];
        refused(&steps, Rule::ToolLoaded, |list| drop(list.drain(2..4)));
    }
}
