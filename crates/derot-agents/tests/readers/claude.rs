//! The Claude Code reader, where its logs mislead.

use derot_session::event::{Action, Answer, Kind, Origin, Status};
use serde_json::{Value, json};

use crate::laws::{actions, results};
use crate::support::{events_of, prompts};

fn user(uuid: &str, parent: &str, content: Value) -> Value {
    json!({"type": "user", "uuid": uuid, "parentUuid": parent, "message": {"content": content}})
}

fn assistant(uuid: &str, parent: &str, id: &str, block: Value, output: u64) -> Value {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 995, "output_tokens": output});
    let message = json!({"id": id, "content": [block], "usage": usage});
    json!({"type": "assistant", "uuid": uuid, "parentUuid": parent, "message": message})
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

#[test]
fn the_lines_of_one_message_are_one_response() {
    let events = events_of(&[
        assistant("a", "", "m1", text("One."), 2),
        assistant("b", "a", "m1", text("Two."), 640),
    ]);
    let count = |is: fn(&Kind) -> bool| events.iter().filter(|event| is(&event.kind)).count();
    assert_eq!((count(|k| *k == Kind::Response), count(|k| matches!(k, Kind::Reply(_)))), (1, 2));
    let usage = events.iter().rev().find_map(|event| match event.kind {
        Kind::Usage(usage) => Some((usage.prompt, usage.output)),
        _ => None,
    });
    assert_eq!(usage, Some((1_000, 640)));
}

#[test]
fn a_rewind_is_seen_past_the_notices_between_turns() {
    let notice =
        json!({"type": "system", "subtype": "turn_duration", "uuid": "c", "parentUuid": "b"});
    let events = events_of(&[
        user("a", "", json!("first")),
        assistant("b", "a", "m1", text("Done."), 1),
        notice,
        user("d", "c", json!("second")),
        assistant("e", "d", "m2", text("Done."), 1),
        user("f", "b", json!("instead")),
    ]);
    let (own, rewound): (Vec<_>, Vec<_>) =
        events.into_iter().partition(|e| e.origin == Origin::Own);
    assert_eq!((prompts(&own), prompts(&rewound)), (vec!["first", "instead"], vec!["second"]));
}

#[test]
fn a_reworded_prompt_is_withdrawn() {
    let events = events_of(&[
        user("a", "", json!("first")),
        assistant("b", "a", "m1", text("Done."), 1),
        user("c", "b", json!("secnod")),
        user("d", "b", json!("second")),
    ]);
    let last: Vec<_> = events.iter().rev().take(2).map(|event| event.kind.clone()).collect();
    assert_eq!(last, [Kind::Prompt("second".into()), Kind::Withdrawn { line: 3 }]);
}

#[test]
fn a_log_without_links_has_no_rewinds() {
    let events = events_of(&[user("a", "", json!("one")), user("b", "", json!("two"))]);
    assert!(events.iter().all(|event| event.origin == Origin::Own));
}

#[test]
fn a_queued_message_is_given_once_however_it_is_delivered() {
    let queue = |operation: &str, content: &str| json!({"type": "queue-operation", "operation": operation, "content": content});
    let attached = json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "in mid-turn"}});
    let events = events_of(&[
        queue("enqueue", "taken back"),
        queue("popAll", "taken back"),
        queue("enqueue", "after the turn"),
        queue("dequeue", ""),
        user("a", "", json!("after the turn")),
        queue("enqueue", "in mid-turn"),
        queue("enqueue", "<task-notification><task-id>b1</task-id></task-notification>"),
        queue("remove", ""),
        attached,
    ]);
    assert_eq!(prompts(&events), ["after the turn", "in mid-turn"]);
    let last = events.iter().rfind(|event| matches!(event.kind, Kind::Prompt(_))).unwrap();
    assert_eq!(last.place.line, Some(6), "the line that holds its text");
}

#[test]
fn a_subagent_nested_in_progress_records_is_marked_as_one() {
    let input = json!({"file_path": "/shop/tax.py", "content": "vat = 2"});
    let call = json!({"type": "tool_use", "id": "t1", "name": "Write", "input": input});
    let data = json!({"type": "agent_progress", "message": assistant("x", "", "m9", call, 1)});
    let events =
        events_of(&[user("a", "", json!("go")), json!({"type": "progress", "data": data})]);
    let nested: Vec<_> = events.iter().filter(|event| event.origin == Origin::Subagent).collect();
    assert!(
        matches!(nested[..], [event] if matches!(&event.kind, Kind::Call(c) if matches!(c.action, Action::Edit(_))))
    );
}

#[test]
fn the_kind_of_an_error_is_read_from_its_text() {
    for (content, status, exit) in [
        ("Exit code 3\nboom", Status::Failed, Some(3)),
        ("<tool_use_error>String not found</tool_use_error>", Status::Failed, None),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", Status::Interrupted, None),
        ("PreToolUse:Bash hook error: no", Status::Denied, None),
        ("The user doesn't want to proceed with this tool use.", Status::Rejected, None),
    ] {
        let block = json!({"type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": content});
        let events = events_of(&[user("a", "", json!([block]))]);
        let Kind::Result(result) = &events[0].kind else { panic!("{events:?}") };
        assert_eq!((result.status, result.exit), (status, exit), "{content}");
    }
}

#[test]
fn answers_are_read_in_every_form_and_a_task_keeps_its_description() {
    let exchange = |tool: &str, input: Value, output: &str| {
        let call = json!({"type": "tool_use", "id": "t1", "name": tool, "input": input});
        let result = json!([{"type": "tool_result", "tool_use_id": "t1", "content": output}]);
        events_of(&[assistant("a", "", "m1", call, 1), user("b", "a", result)])
    };
    for (tool, output) in [
        ("AskUserQuestion", "The user answered: \"Which store?\"=\"SQLite\". Read the answers."),
        ("mcp__desk__AskUserQuestion", "User responses:\n1. SQLite"),
        ("mcp__desk__AskUserQuestion", "SQLite"),
    ] {
        let events = exchange(tool, json!({"questions": [{"question": "Which store?"}]}), output);
        let answer = Answer { question: "Which store?".into(), answer: "SQLite".into() };
        assert_eq!(actions(&events), [Action::Ask]);
        assert_eq!(results(&events)[0].answers, [answer]);
    }
    let events = exchange("TaskCreate", json!({"subject": "Round", "description": "Half up"}), "");
    let task = Action::AddTodo { text: "Round".into(), description: Some("Half up".into()) };
    assert_eq!(actions(&events), [task]);
}
