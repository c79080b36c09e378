//! What each kind of message and part means.

use derot_session::event::{
    Action, Answer, Change, FileEdit, Hunk, Kind, Plan, Status, Todo, TodoStatus, ToolResult, Usage,
};
use serde_json::{Value, json};

use super::{kinds, read_bytes};

fn story(messages: &[Value]) -> Vec<Kind> {
    let export = json!({"info": {"id": "ses_1"}, "messages": messages});
    let (events, tally) = read_bytes(export.to_string()).unwrap();
    assert_eq!(tally.skipped(), 0);
    kinds(events).into_iter().filter(|kind| !matches!(kind, Kind::Meta(_))).collect()
}

fn user(parts: Value) -> Value {
    json!({"info": {"role": "user"}, "parts": parts})
}

fn assistant(mut info: Value, parts: Value) -> Value {
    info["role"] = "assistant".into();
    json!({"info": info, "parts": parts})
}

fn calling(tool: &str, state: Value) -> Value {
    assistant(json!({}), json!([{"type": "tool", "tool": tool, "callID": "c", "state": state}]))
}

fn done(tool: &str, input: Value) -> Value {
    calling(tool, json!({"status": "completed", "input": input}))
}

fn last_action(messages: &[Value]) -> Action {
    let mut kinds = story(messages).into_iter().rev();
    kinds
        .find_map(|kind| if let Kind::Call(call) = kind { Some(call.action) } else { None })
        .unwrap()
}

fn result(tool: &str, state: Value) -> ToolResult {
    let mut kinds = story(&[calling(tool, state)]).into_iter();
    kinds
        .find_map(|kind| if let Kind::Result(result) = kind { Some(result) } else { None })
        .unwrap()
}

#[test]
fn tools_become_actions() {
    let edit = |change| Action::Edit(vec![FileEdit { path: "a".into(), change }]);
    let hunk = |old: &str, new: &str| Hunk { old: old.into(), new: new.into() };
    let swap = json!({"filePath": "a", "oldString": "x", "newString": "y"});
    let patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
    let todo = Todo { text: "test".into(), status: TodoStatus::Doing };
    let shell = Action::Shell { command: "ls".into(), cwd: Some("web".into()) };
    for (tool, input, action) in [
        ("bash", json!({"command": "ls", "workdir": "web"}), shell),
        ("read", json!({"filePath": "a"}), Action::Read { path: "a".into() }),
        ("grep", json!({"pattern": "x", "path": "a"}), Action::Search { query: "x".into() }),
        ("edit", swap.clone(), edit(Change::Replace(vec![hunk("x", "y")]))),
        (
            "edit",
            json!({"filePath": "a", "oldString": "", "newString": "y"}),
            edit(Change::Write("y".into())),
        ),
        (
            "multiedit",
            json!({"filePath": "a", "edits": [swap, swap]}),
            edit(Change::Replace(vec![hunk("x", "y"); 2])),
        ),
        ("write", json!({"filePath": "a", "content": "y"}), edit(Change::Write("y".into()))),
        ("apply_patch", json!({"patchText": patch}), edit(Change::Delete)),
        (
            "todowrite",
            json!({"todos": [{"content": "test", "status": "in_progress"}]}),
            Action::SetTodos(vec![todo]),
        ),
        ("task", json!({"description": "scan"}), Action::Delegate { task: "scan".into() }),
        ("skill", json!({"name": "review"}), Action::Bookkeeping),
        ("shop_deploy", json!({}), Action::Other),
        ("bash", json!({"command": 7}), Action::Other),
    ] {
        assert_eq!(last_action(&[done(tool, input)]), action, "{tool}");
    }
}

#[test]
fn a_plan_is_the_plan_file_as_last_edited() {
    let path = "/shop/.opencode/plans/1-cart.md";
    let action = last_action(&[
        done("write", json!({"filePath": path, "content": "# Fix the cart"})),
        done("edit", json!({"filePath": path, "oldString": "cart", "newString": "total"})),
        done("write", json!({"filePath": "/shop/README.md", "content": "# Shop"})),
        done("plan_exit", json!({})),
    ]);
    let plan = Plan { text: "# Fix the total".into(), path: Some(path.into()) };
    assert_eq!(action, Action::ProposePlan(plan));
}

#[test]
fn refusals_are_told_from_failures() {
    let rejected = "The user rejected permission to use this specific tool call";
    for (error, status, reason) in [
        (format!("Error: {rejected}."), Status::Rejected, None),
        (
            format!("{rejected} with the following feedback: use pnpm"),
            Status::Rejected,
            Some("use pnpm"),
        ),
        ("The user dismissed this question".into(), Status::Rejected, None),
        ("The user has specified a rule which prevents you".into(), Status::Denied, None),
        ("Tool execution aborted".into(), Status::Interrupted, None),
        (format!("Could not find: {rejected}"), Status::Failed, None),
    ] {
        let result = result("edit", json!({"status": "error", "error": error}));
        assert_eq!((result.status, result.reason.as_deref()), (status, reason), "{error}");
    }
}

#[test]
fn a_completed_command_may_have_failed() {
    let ended = |output: &str, exit: Value| {
        let state = json!({"status": "completed", "output": output, "metadata": {"exit": exit}});
        let result = result("bash", state);
        (result.status, result.exit, result.output)
    };
    let noted = |note: &str| format!("so far\n\n<shell_metadata>\n{note}\n</shell_metadata>");
    let saved = "...output truncated...\n\nFull output saved to: /tmp/x\n\nFAIL";
    assert_eq!(ended("(no output)", json!(0)), (Status::Ok, Some(0), String::new()));
    assert_eq!(ended(saved, json!(3)), (Status::Failed, Some(3), "FAIL".into()));
    let aborted = noted("User aborted the command");
    assert_eq!(ended(&aborted, Value::Null), (Status::Interrupted, None, "so far".into()));
    let late = noted("shell tool terminated command after exceeding timeout 5 ms.");
    assert_eq!(ended(&late, Value::Null).0, Status::Failed);
}

#[test]
fn answers_are_joined_to_their_questions() {
    let input = json!({"questions": [{"question": "Skipped?"}, {"question": "Which?"}]});
    let state =
        json!({"status": "completed", "input": input, "metadata": {"answers": [[], ["A", "B"]]}});
    let answer = Answer { question: "Which?".into(), answer: "A, B".into() };
    assert_eq!(result("question", state).answers, [answer]);
}

#[test]
fn a_background_task_runs_until_its_report() {
    let report = |state| {
        format!("<task id=\"ses_2\" state=\"{state}\">\n<task_result>\nok\n</task_result>\n</task>")
    };
    let started = result("task", json!({"status": "completed", "output": report("running")}));
    assert_eq!((started.status, started.handle.as_deref()), (Status::Running, Some("ses_2")));
    assert_eq!(started.output, "ok");
    let told =
        story(&[user(json!([{"type": "text", "synthetic": true, "text": report("completed")}]))]);
    assert_eq!(told[1], Kind::JobEnded { job: "ses_2".into(), exit: None });
}

#[test]
fn only_typed_words_are_prompts() {
    let injected = |label: &str, bytes| Kind::Injected { label: label.into(), bytes };
    let told = story(&[
        user(json!([
            {"type": "text", "text": r#""say \"hi\" now""#},
            {"type": "text", "text": "file", "synthetic": true},
            {"type": "text", "text": "banner", "ignored": true},
        ])),
        user(json!([{"type": "text", "text": r#""a" or "b""#}])),
        user(json!([{"type": "file", "mime": "image/png"}])),
        user(json!([{"type": "subtask", "command": "review", "prompt": "Review it"}])),
        user(
            json!([{"type": "text", "text": "The following tool was executed by the user", "synthetic": true}]),
        ),
        calling("bash", json!({"status": "completed", "input": {"command": "ls"}, "output": "a"})),
    ]);
    let wanted = [
        injected("synthetic text", 4),
        injected("notice", 0),
        Kind::Prompt(r#"say "hi" now"#.into()),
        Kind::Prompt(r#""a" or "b""#.into()),
        Kind::Prompt(String::new()),
        Kind::Slash { name: "review".into(), args: String::new() },
        injected("synthetic text", 43),
        Kind::UserShell { command: "ls".into(), output: "a".into() },
    ];
    assert_eq!(told, wanted);
}

#[test]
fn errors_end_a_response_and_undo_a_compaction() {
    let overloaded = json!({"name": "APIError", "data": {"message": "Overloaded"}});
    let told = story(&[
        assistant(json!({"error": {"name": "MessageAbortedError"}}), json!([])),
        user(json!([{"type": "compaction", "auto": true}])),
        assistant(
            json!({"summary": true, "error": overloaded}),
            json!([{"type": "text", "text": "Half"}]),
        ),
    ]);
    assert_eq!(told, [Kind::Interrupted, Kind::ApiError("Overloaded".into())]);
}

#[test]
fn reasoning_is_counted_once() {
    let tokens = |total: Value| json!({"total": total, "input": 10, "output": 7, "reasoning": 5, "cache": {"read": 90}});
    for (total, output) in [(json!(107), 7), (json!(112), 12), (Value::Null, 12)] {
        let told = story(&[assistant(json!({"tokens": tokens(total)}), json!([]))]);
        assert_eq!(told, [Kind::Response, Kind::Usage(Usage { prompt: 100, output })]);
    }
}
