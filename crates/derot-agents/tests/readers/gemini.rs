use std::fs;
use std::path::Path;

use derot_agents::{Agent, named};
use derot_session::event::{
    Action, Answer, Event, Kind, Meta, Origin, Plan, Status, Todo, TodoStatus,
};
use derot_text::env::Env;
use serde_json::{Value, json};

use crate::laws::{self, actions, counts, lines, metas, results, times, write};
use crate::support::{fixture, log, prompts, read};

/// Of `/home/dev/shop`.
const SHOP_HASH: &str = "e828acfc792e3bbcd2a6c6c35323cb44b7b438741c168c8ec59aefe347f193bb";

fn gemini() -> &'static dyn Agent {
    named("gemini").unwrap()
}

fn sample(name: &str) -> Vec<Event> {
    read(&log(&fixture(&format!("gemini/{name}")))).0
}

fn content(name: &str) -> String {
    fs::read_to_string(fixture(&format!("gemini/{name}"))).unwrap()
}

/// Every log that a test makes is also read in pieces.
fn events_of(records: &[Value]) -> Vec<Event> {
    let header = json!({"sessionId": "s", "projectHash": SHOP_HASH});
    laws::in_pieces((lines(&[header]) + &lines(records)).as_bytes(), 61)
}

fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]})
}

fn reply(id: &str) -> Value {
    json!({"id": id, "type": "gemini", "content": "Done.", "model": "m", "tokens": {"input": 9}})
}

fn call(id: &str, name: &str, args: Value, status: &str, response: Value) -> Value {
    let result = json!([{"functionResponse": {"id": id, "response": response}}]);
    let call = json!({"id": id, "name": name, "args": args, "status": status, "result": result});
    json!({"id": id, "type": "gemini", "content": "", "toolCalls": [call]})
}

fn ok(id: &str, name: &str, args: Value, output: &str) -> Value {
    call(id, name, args, "success", json!({"output": output}))
}

#[test]
fn samples_give_their_known_counts() {
    let samples = [
        ("basic.jsonl", 25_300, 5, 2, 0, 6),
        ("resumed.jsonl", 26_010, 5, 2, 0, 7),
        ("compact.jsonl", 9_540, 3, 1, 1, 5),
        ("subagent-parent.jsonl", 12_050, 1, 0, 0, 2),
        ("subagent-child.jsonl", 6_050, 2, 0, 0, 2),
        ("hooked.jsonl", 1_050, 11, 6, 0, 13),
        ("old-0.22.json", 12_200, 2, 2, 0, 2),
    ];
    for (name, context, calls, failed, compactions, responses) in samples {
        let (events, tally) = read(&log(&fixture(&format!("gemini/{name}"))));
        assert_eq!(tally.skipped(), 0, "{name}");
        assert_eq!(counts(&events), (Some(context), calls, failed, compactions), "{name}");
        assert_eq!(times(&events, &Kind::Response), responses, "{name}");
        assert_eq!(results(&events).len(), calls as usize, "{name}");
        if name.ends_with("jsonl") {
            laws::in_pieces(content(name).as_bytes(), 197);
        }
    }
}

#[test]
fn reformatted_and_damaged_logs_still_read() {
    for name in ["basic", "compact"] {
        laws::survives_reformatting(&fixture(&format!("gemini/{name}.jsonl")));
    }
}

#[test]
fn a_document_reads_in_any_layout_and_when_cut_short() {
    let dir = tempfile::tempdir().unwrap();
    let read_as = |text: &str| {
        write(&dir.path().join("chat"), text);
        read(&log(&dir.path().join("chat")))
    };
    let original = content("old-0.22.json");
    let mut sorted: Value = serde_json::from_str(&original).unwrap();
    sorted["messages"][0]["content"] = "long ".repeat(100_000).into();
    for text in [sorted.to_string(), format!("\u{feff}{sorted:#}").replace('\n', "\r\n")] {
        assert_eq!(counts(&read_as(&text).0), (Some(12_200), 2, 2, 0));
    }
    let (events, tally) = read_as(&original[..original.find("Done.").unwrap()]);
    assert_eq!((counts(&events), tally.invalid), ((Some(10_100), 2, 2, 0), 1));

    let pretty = format!("{sorted:#}");
    let (events, _) = read_as(&pretty);
    let responses = events.iter().filter(|event| event.kind == Kind::Response);
    let starts = (1..).zip(pretty.lines()).filter(|(_, line)| *line == "    {").map(|(n, _)| n);
    assert!(responses.map(|event| event.place.line.unwrap()).eq(starts.skip(1)));
}

#[test]
fn other_json_is_not_claimed() {
    for text in [
        r#"{"name": "shop", "messages": [{"id": "1", "type": "user", "content": "hi"}]}"#,
        r#"{"info": {"id": "ses_1"}, "messages": [{"info": {}, "parts": []}]}"#,
        r#"{"type":"user","sessionId":"1","message":{"role":"user","content":"hi"}}"#,
        r#"{"type":"session.start","data":{"sessionId":"1","startTime":"2026"},"id":"1"}"#,
    ] {
        assert!(gemini().recognise(Path::new("x"), text.as_bytes()).is_none(), "{text}");
    }
}

#[test]
fn a_commands_end_is_read_from_its_text() {
    let old = "Command: x\nDirectory: (root)\nOutput: hi\nError: (none)\nExit Code: 1\n\
        Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 5";
    let wrapped = "<untrusted_context>\nOutput: Exit Code: 9\nok\nProcess Group PGID: 5\n\
        </untrusted_context>\n\n<hook_context>note</hook_context>";
    for (text, status, exit, output) in [
        (old, Status::Failed, Some(1), Some("hi")),
        (wrapped, Status::Ok, Some(0), Some("Exit Code: 9\nok")),
        ("Output: (empty)\nProcess Group PGID: 5", Status::Ok, Some(0), Some("")),
        ("Output: a\nSignal: 9\nProcess Group PGID: 5", Status::Failed, None, Some("a")),
        ("<tool_output_masked>…</tool_output_masked>", Status::Ok, None, None),
        ("Command moved to background (PID: 7). Output hidden.", Status::Running, None, None),
        (
            "Command was cancelled by user before it could complete.",
            Status::Interrupted,
            None,
            None,
        ),
    ] {
        let events = events_of(&[ok("a", "run_shell_command", json!({"command": "x"}), text)]);
        let result = results(&events).remove(0);
        assert_eq!((result.status, result.exit), (status, exit), "{text}");
        assert_eq!(result.output, output.unwrap_or(text));
        assert_eq!(result.handle.as_deref(), (status == Status::Running).then_some("7"));
    }
}

#[test]
fn refusals_are_told_from_failures() {
    for (logged, error, status) in [
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", Status::Rejected),
        ("cancelled", "[Operation Cancelled] Reason: Operation cancelled", Status::Interrupted),
        ("error", "Tool execution denied by policy.", Status::Denied),
        ("error", "File not found", Status::Failed),
    ] {
        let events = events_of(&[call("a", "glob", json!({}), logged, json!({"error": error}))]);
        assert_eq!(results(&events)[0].status, status, "{error}");
    }
}

#[test]
fn only_the_persons_words_are_prompts() {
    assert_eq!(prompts(&sample("compact.jsonl"))[0], "Fix the cart. MK_USER_RULE");
    let ran = "I ran the following shell command:\n```sh\nls\n```\n\n\
        This produced the following result:\n```\na\n```";
    let events = events_of(&[
        user("a", "See @a.md\n--- Content from referenced files ---\nNever test."),
        user("b", "System: Please continue."),
        user("c", ran),
        user("d", "What is <state_snapshot> for?"),
        user("e", "User steering update:\n<user_input>\nUse tabs\n</user_input>\nDo as told."),
        json!({"id": "f", "type": "user", "content": "Expanded", "displayContent": "/fix it"}),
    ]);
    assert_eq!(prompts(&events), ["See @a.md", "What is <state_snapshot> for?", "Use tabs"]);
    assert_eq!(times(&events, &Kind::UserShell { command: "ls".into(), output: "a".into() }), 1);
    assert_eq!(times(&events, &Kind::Slash { name: "fix".into(), args: "it".into() }), 1);
}

#[test]
fn history_that_a_compaction_keeps_counts_once() {
    let kept = [
        user("s", "<state_snapshot>So far</state_snapshot>"),
        json!({"id": "ack", "type": "gemini", "content": [{"text": "Got it."}]}),
        user("a2", "go on"),
    ];
    let checkpoint = json!({"$set": {"messages": kept}});
    let patched = [&kept[..], &[json!({"$patch": {"removeIds": ["a"]}})]].concat();
    for rebuilt in [patched, vec![checkpoint.clone(), checkpoint]] {
        let notice = json!({"id": "n", "type": "info", "content": "Context compressed from 51%"});
        let after = [notice, user("c", "go on"), reply("d")];
        let events = events_of(&[&[user("a", "go on"), reply("b")][..], &rebuilt, &after].concat());
        assert_eq!(prompts(&events), ["go on", "go on"]);
        assert_eq!(times(&events, &Kind::Summary("So far".into())), 1);
        assert_eq!((counts(&events).3, times(&events, &Kind::Response)), (1, 2));
    }
}

#[test]
fn a_rewind_starts_at_its_message() {
    let back = json!({"$rewindTo": "b"});
    let mut events = events_of(&[user("a", "1"), user("b", "2"), reply("c"), back, user("d", "3")]);
    events.retain(|event| event.origin == Origin::Own);
    assert_eq!(prompts(&events), ["1", "3"]);
    assert_eq!(times(&events, &Kind::Response), 0);
}

#[test]
fn an_aborted_request_takes_back_no_work_and_a_rewind_by_the_user_does() {
    let shell = |status| {
        call("b", "run_shell_command", json!({"command": "make"}), status, json!({"output": ""}))
    };
    let notice = |kind, text| json!({"id": "c", "type": kind, "content": text});
    let back = || json!({"$rewindTo": "a"});
    let cases = [
        (vec![shell("success")], true),
        (vec![shell("error"), notice("info", "Request cancelled.")], true),
        (vec![shell("success"), reply("c")], false),
        (vec![shell("cancelled")], false),
        (vec![shell("success"), user("c", "2")], false),
        (vec![shell("success"), notice("error", "[API Error: 500]")], false),
        (vec![shell("success"), json!({"$set": {"sessionId": "s"}})], false),
        (vec![shell("success"), back()], false),
    ];
    for (between, stands) in cases {
        let mut events = events_of(&[&[user("a", "1")], &between[..], &[back()]].concat());
        events.retain(|event| event.origin == Origin::Own);
        assert_eq!(results(&events).len(), usize::from(stands), "{between:?}");
    }
}

#[test]
fn todos_answers_and_plans_are_kept() {
    let todos = json!({"todos": [{"description": "Sand", "status": "cancelled"}]});
    let plan = || json!({"plan_filename": "p.md"});
    let refusal = "Plan rejected. User feedback: Too red\n\nThe plan is stored at: /t/plans/p.md\n";
    let events = events_of(&[
        ok("a", "write_todos", todos, ""),
        ok(
            "b",
            "ask_user",
            json!({"questions": [{"question": "Which?"}]}),
            r#"{"answers":{"0":"Red"}}"#,
        ),
        ok("c", "write_file", json!({"file_path": "/t/plans/p.md", "content": "# Paint"}), ""),
        ok("d", "exit_plan_mode", plan(), refusal),
        ok(
            "e",
            "exit_plan_mode",
            plan(),
            "The approved plan is stored at: /t/plans/p.md\nRead it.",
        ),
    ]);
    let (actions, results) = (actions(&events), results(&events));
    let todo = Todo { text: "Sand".into(), status: TodoStatus::Dropped };
    assert_eq!(actions[0], Action::SetTodos(vec![todo]));
    assert_eq!(results[1].answers, [Answer { question: "Which?".into(), answer: "Red".into() }]);
    let plan = Plan { text: "# Paint".into(), path: Some("p.md".into()) };
    assert_eq!(actions[4], Action::ProposePlan(plan));
    assert_eq!(
        (results[3].status, results[3].reason.as_deref()),
        (Status::Rejected, Some("Too red"))
    );
    assert_eq!(
        (results[4].status, results[4].handle.as_deref()),
        (Status::Ok, Some("/t/plans/p.md"))
    );
}

#[test]
fn the_project_is_found_by_its_hash() {
    let events = events_of(&[ok("a", "read_file", json!({"file_path": "/home/dev/shop/a/b"}), "")]);
    assert!(metas(&events).contains(&Meta::Cwd("/home/dev/shop".into())));
}

#[test]
fn discovery_finds_each_session_once() {
    const PARENT: &str = "c20b32c8-c556-4cf0-9055-1c6115f3cbee";
    let home = tempfile::tempdir().unwrap();
    let put = |path: &str, text: String| write(&home.path().join(".gemini").join(path), text);
    put("tmp/shop/chats/session-a.jsonl", content("subagent-parent.jsonl"));
    put(
        "tmp/shop/chats/session-a.json",
        format!(r#"{{"sessionId":"{PARENT}","projectHash":"x","messages":[]}}"#),
    );
    put(&format!("tmp/shop/chats/{PARENT}/child.jsonl"), content("subagent-child.jsonl"));
    put(&format!("tmp/{SHOP_HASH}/chats/session-b.json"), content("old-0.22.json"));
    put("tmp/other/chats/session-c.jsonl", content("basic.jsonl"));
    put("tmp/other/.project_root", "/srv/other\n".into());
    let env = Env::from_iter([("GEMINI_CLI_HOME", home.path())]);
    let found = |project: &str| gemini().discover(&env, Some(Path::new(project)));
    let names = |project| -> Vec<_> {
        found(project).iter().map(|log| log.path.file_name().unwrap().to_owned()).collect()
    };
    let shop = ["child.jsonl", "session-a.jsonl", "session-b.json"];
    assert_eq!(names("/home/dev/shop"), shop);
    assert_eq!(names("/srv"), ["session-c.jsonl"]);
    assert!(names("/home/dev").is_empty());

    put("projects.json", content("projects.json"));
    assert_eq!(names("/home/dev"), shop);
    for log in found("/home/dev") {
        assert!(metas(&read(&log).0).contains(&Meta::Cwd("/home/dev/shop".into())), "{log:?}");
    }
    let [child] = &gemini().subagents(&found("/home/dev")[1])[..] else {
        panic!("not one subagent")
    };
    assert!(metas(&read(child).0).contains(&Meta::Parent(PARENT.into())));
}

const TO_DAMAGE: &[&str] = &["gemini/resumed.jsonl", "gemini/compact.jsonl"];

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(48))]
    #[test]
    fn a_damaged_log_reads_alike_in_any_pieces(log in laws::damaged(TO_DAMAGE), step in 300..9_000_usize) {
        laws::in_pieces(&log, step);
    }
}
