use std::fs;
use std::path::Path;

use derot_agents::{Agent, named};
use derot_session::event::{
    Action, Answer, Change, Event, FileEdit, Hunk, Kind, Meta, Origin, Plan, Status, Todo,
    TodoStatus,
};
use derot_text::env::Env;
use serde_json::{Value, json};

use crate::laws::{self, actions, counts, lines, metas, pick, results, times, write};
use crate::support::{fixture, log, prompts, read};

const PARENT: &str = "01900000-0000-7000-8000-000000000001";
const CHILD: &str = "01900000-2000-7000-8000-000000000002";

fn codex() -> &'static dyn Agent {
    named("codex").unwrap()
}

fn sample(name: &str) -> Vec<Event> {
    read(&log(&fixture(&format!("codex/{name}")))).0
}

/// Every log that a test makes is also read in pieces.
fn events_of(records: &[Value]) -> Vec<Event> {
    laws::in_pieces(lines(records).as_bytes(), 61)
}

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
}

fn event(payload: Value) -> Value {
    record("event_msg", payload)
}

fn said(role: &str, text: &str) -> Value {
    record("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
}

fn typed(text: &str) -> [Value; 2] {
    [said("user", text), event(json!({"type": "user_message", "message": text}))]
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    let arguments = arguments.to_string();
    let call =
        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
    record("response_item", call)
}

fn custom(id: &str, name: &str, input: &str) -> Value {
    let call = json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input});
    record("response_item", call)
}

fn output(id: &str, texts: &[&str]) -> Value {
    let parts: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
    record("response_item", json!({"type": "function_call_output", "call_id": id, "output": parts}))
}

fn shell(command: &str, cwd: Option<&str>) -> Action {
    Action::Shell { command: command.into(), cwd: cwd.map(Into::into) }
}

fn edit(path: &str, change: Change) -> FileEdit {
    FileEdit { path: path.into(), change }
}

#[test]
fn samples_give_their_known_counts() {
    let samples = [
        ("basic.jsonl", Some(25_300), 5, 2, 0, 6),
        ("basic.jsonl.zst", Some(25_300), 5, 2, 0, 6),
        ("resumed.jsonl", Some(26_010), 5, 2, 0, 7),
        ("fork.jsonl", Some(27_010), 0, 0, 0, 1),
        ("code-mode.jsonl", Some(13_200), 3, 2, 0, 4),
        ("compact-local.jsonl", Some(9_540), 3, 1, 1, 5),
        ("compact-encrypted.jsonl", Some(9_540), 3, 1, 1, 5),
        ("subagent-parent.jsonl", Some(12_050), 2, 0, 0, 3),
        ("subagent-child.jsonl", Some(6_050), 1, 0, 0, 2),
        ("hooked.jsonl", Some(1_050), 15, 4, 0, 17),
        ("long-command.jsonl", Some(1_050), 3, 1, 0, 4),
        ("interrupted.jsonl", Some(1_050), 1, 1, 0, 1),
        ("overflow.jsonl", Some(258_400), 0, 0, 0, 0),
        ("old-0.97.jsonl", Some(12_200), 2, 1, 1, 4),
        ("old-0.22.jsonl", None, 2, 1, 0, 3),
    ];
    for (name, context, calls, failed, compactions, responses) in samples {
        let path = fixture(&format!("codex/{name}"));
        let (mut events, tally) = read(&log(&path));
        assert_eq!(tally.skipped(), 0, "{name}");
        assert_eq!(counts(&events), (context, calls, failed, compactions), "{name}");
        events.retain(|event| event.origin == Origin::Own);
        assert_eq!(times(&events, &Kind::Response), responses, "{name}");
        assert_eq!(prompts(&events).len(), if name == "resumed.jsonl" { 2 } else { 1 }, "{name}");
        assert!(metas(&events).contains(&Meta::Cwd("/home/dev/shop".into())), "{name}");
        if name.ends_with("jsonl") {
            laws::in_pieces(&fs::read(path).unwrap(), 397);
        }
    }
}

#[test]
fn reformatted_and_damaged_logs_still_read() {
    for name in ["basic", "code-mode", "old-0.97", "old-0.22"] {
        laws::survives_reformatting(&fixture(&format!("codex/{name}.jsonl")));
    }
}

#[test]
fn other_json_is_not_claimed() {
    for text in [
        r#"{"name": "shop", "type": "module", "id": 1}"#,
        r#"{"type":"thread.started","thread_id":"1"}"#,
        r#"{"type":"user","message":{"type":"session_meta","payload":{}}}"#,
        r#"{"type":"PushEvent","payload":{"id":"1"}}"#,
    ] {
        assert!(codex().recognise(Path::new("x"), text.as_bytes()).is_none(), "{text}");
    }
}

#[test]
fn a_long_command_ends_in_its_poll() {
    let events = sample("long-command.jsonl");
    assert_eq!(actions(&events)[2], Action::Wait { job: Some("88829".into()) });
    let seen = results(&events).into_iter().map(|r| (r.status, r.exit, r.output, r.handle));
    let expected = [
        (Status::Running, None, "a\n".into(), Some("88829".into())),
        (Status::Failed, Some(4), "b\n".into(), None),
    ];
    assert_eq!(seen.skip(1).collect::<Vec<_>>(), expected);
    assert_eq!(times(&events, &Kind::JobEnded { job: "88829".into(), exit: Some(4) }), 0);
}

#[test]
fn a_job_that_nobody_polls_ends_with_the_turn() {
    let header = "Command: sh -c 'a\nb'\nChunk ID: 1\nProcess running with session ID 7\nOutput:\n";
    let events = events_of(&[
        call("a", "exec_command", json!({"cmd": "make"})),
        output("a", &[header]),
        event(json!({"type": "exec_command_end", "call_id": "a", "exit_code": 2})),
        event(json!({"type": "task_complete"})),
    ]);
    assert_eq!(times(&events, &Kind::JobEnded { job: "7".into(), exit: Some(2) }), 1);
}

#[test]
fn commands_are_unwrapped() {
    let events = events_of(&[
        call("a", "shell", json!({"command": ["/bin/zsh", "-lc", "ls | wc"], "workdir": "/x"})),
        call("b", "shell", json!({"command": ["rg", "it's", "-c", "src"]})),
    ]);
    assert_eq!(
        actions(&events),
        [shell("ls | wc", Some("/x")), shell(r"rg 'it'\''s' -c src", None)]
    );
}

#[test]
fn patches_give_edits_however_they_are_sent() {
    let patch = "*** Begin Patch\n*** Add File: new\n+n\n*** Delete File: /gone\n\
        *** Update File: from\n*** Move to: to\n@@ fn f\n a\n-b\n+B\n c\n+d\n@@\n-e\n\
        *** End of File\n*** End Patch";
    let heredoc = format!("cd sub && apply_patch <<'EOF'\n{patch}\nEOF\n");
    let mixed = format!("{heredoc}make test");
    let events = events_of(&[
        custom("a", "apply_patch", patch),
        call("b", "shell", json!({"command": ["apply_patch", patch]})),
        call("c", "exec_command", json!({"cmd": heredoc, "workdir": "/p"})),
        call("d", "exec_command", json!({"cmd": mixed})),
        output("d", &["Exit code: 2\nOutput:\nSuccess. Updated the following files:\n"]),
    ]);
    let edits = |dir: &str| {
        let hunks = [("a\nb\nc\n", "a\nB\nc\n"), ("c\n", "c\nd\n"), ("e\n", "")];
        let hunks = hunks.map(|(old, new)| Hunk { old: old.into(), new: new.into() });
        Action::Edit(vec![
            edit(&format!("{dir}new"), Change::Write("n\n".into())),
            edit("/gone", Change::Delete),
            edit(&format!("{dir}from"), Change::Delete),
            edit(&format!("{dir}to"), Change::Replace(hunks.into())),
        ])
    };
    let expected = [edits(""), edits(""), edits("/p/sub/"), shell(&mixed, None), edits("sub/")];
    assert_eq!(actions(&events), expected);
    let statuses: Vec<_> = results(&events).iter().map(|result| result.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Failed]);
}

#[test]
fn refusals_are_told_from_failures() {
    for (text, status) in [
        ("exec command rejected by user", Status::Rejected),
        ("aborted by user after 2.1s", Status::Interrupted),
        ("patch rejected: writing outside of the project", Status::Denied),
        ("exec_command failed for `make`: SandboxDenied { message: \"no\" }", Status::Denied),
        ("write_stdin failed: Unknown process id 3", Status::Failed),
        ("Exit code: 0\nOutput:\nrejected by user\nExit code: 1", Status::Ok),
    ] {
        let events =
            events_of(&[call("a", "shell", json!({"command": "x"})), output("a", &[text])]);
        assert_eq!(results(&events)[0].status, status, "{text}");
    }
}

#[test]
fn a_script_shows_its_operations() {
    let events = sample("code-mode.jsonl");
    let seen = actions(&events);
    assert_eq!(seen[0], Action::Bookkeeping);
    assert_eq!(seen[2], shell("sh test.sh", Some("/home/dev/shop")));
    let old = "def total(xs):\n    return sum(xs) + 1\n".to_owned();
    let fix = Change::Replace(vec![Hunk { new: old.replace(" + 1", ""), old }]);
    assert_eq!(seen[4], Action::Edit(vec![edit("/home/dev/shop/cart.py", fix)]));
    assert_eq!(seen[6], Action::Edit(vec![edit("/home/dev/shop/cart.py", Change::Opaque)]));
}

#[test]
fn unlogged_operations_come_from_the_source() {
    let source = "await tools.update_plan({plan: [{step: 'Test', status: 'in_progress'}]});
        text(await tools.exec_command({cmd: `make test`}));";
    let events = events_of(&[
        custom("a", "exec", source),
        output("a", &["Script running with cell ID 4\nWall time 9.0 seconds\nOutput:\n"]),
        call("b", "wait", json!({"cell_id": "4"})),
        output("b", &["Script completed\nOutput:\n", r#"{"exit_code":2,"output":"boom"}"#]),
    ]);
    let todos = Action::SetTodos(vec![Todo { text: "Test".into(), status: TodoStatus::Doing }]);
    assert_eq!(actions(&events)[1..3], [todos, shell("make test", None)]);
    let make = results(&events).into_iter().find(|result| result.id == "a.1").unwrap();
    assert_eq!((make.exit, make.output.as_str()), (Some(2), "boom"));
    assert_eq!(counts(&events), (None, 2, 1, 0));
}

#[test]
fn only_the_persons_words_are_prompts() {
    let ran = "<user_shell_command>\n<command>\nls\n</command>\n<result>\nExit code: 0\n\
        Duration: 0.1 seconds\nOutput:\na\n</result>\n</user_shell_command>";
    let records: [&[Value]; 8] = [
        &[said("user", "# AGENTS.md instructions for /p"), said("user", "<skill>x</skill>")],
        &typed("# Context from my IDE setup:\n\n## My request for Codex:\nAgain\n"),
        &typed("Again"),
        &typed("<b>bold</b> is broken"),
        &typed("<subagent_notification>{}</subagent_notification>"),
        &[said("user", "Something that only the harness said."), said("user", ran)],
        &[event(json!({"type": "entered_review_mode", "user_facing_hint": "current changes"}))],
        &typed("Review the current code changes (staged, unstaged, and untracked files)"),
    ];
    let events = events_of(&records.concat());
    assert_eq!(prompts(&events), ["Again", "Again", "<b>bold</b> is broken"]);
    assert_eq!(times(&events, &Kind::UserShell { command: "ls".into(), output: "a".into() }), 1);
}

#[test]
fn answers_and_accepted_plans_are_kept() {
    let records: [&[Value]; 4] = [
        &[
            call(
                "a",
                "request_user_input",
                json!({"questions": [{"id": "q", "question": "Which?"}]}),
            ),
            output("a", &[r#"{"answers":{"q":{"answers":["Red","user_note: dark"]}}}"#]),
            said("assistant", "<proposed_plan>\n# Paint\n</proposed_plan>"),
        ],
        &typed("Is that wise?"),
        &typed("Implement the plan."),
        &typed("PLEASE IMPLEMENT THIS PLAN:\n# Sand"),
    ];
    let events = events_of(&records.concat());
    let answer = Answer { question: "Which?".into(), answer: "Red; dark".into() };
    assert_eq!(results(&events)[0].answers, [answer]);
    let plans = events.iter().filter_map(|event| match &event.kind {
        Kind::PlanAccepted(Plan { text, .. }) => Some((event.place.line, text.as_str())),
        _ => None,
    });
    assert_eq!(plans.collect::<Vec<_>>(), [(Some(3), "# Paint"), (Some(8), "# Sand")]);
}

#[test]
fn a_compaction_has_its_summary_and_no_reply() {
    let events = sample("compact-local.jsonl");
    let texts = pick(&events, |kind| match kind {
        Kind::Summary(text) => Some(("summary", text.contains("MOCK_SUMMARY"))),
        Kind::Reply(text) => Some(("reply", text.contains("MOCK_SUMMARY"))),
        _ => None,
    });
    assert_eq!(texts, [("summary", true), ("reply", false)]);
}

#[test]
fn a_rollback_rewinds_whole_turns() {
    let back = [event(json!({"type": "thread_rolled_back", "num_turns": 2}))];
    let records: [&[Value]; 5] = [&typed("a"), &typed("b"), &typed("c"), &back, &typed("d")];
    let mut events = events_of(&records.concat());
    events.retain(|event| event.origin == Origin::Rewound);
    assert_eq!(prompts(&events), ["b", "c"]);
}

#[test]
fn a_fork_inherits_its_parents_history() {
    let mut events = sample("fork.jsonl");
    events.retain(|event| event.origin == Origin::Inherited);
    assert_eq!(prompts(&events).len(), 2);
    assert_eq!(actions(&events).len(), 5);
    assert!(events.iter().all(|e| e.place.file.as_ref().unwrap().ends_with("resumed.jsonl")));
}

#[test]
fn copied_history_is_not_the_sessions_own() {
    let turn = |id: &str| [event(json!({"type": "task_started", "turn_id": id}))];
    for parent in [None, Some(PARENT)] {
        let header = json!({"id": CHILD, "forked_from_id": PARENT, "parent_thread_id": parent});
        let records: [&[Value]; 5] = [
            &[record("session_meta", header), record("session_meta", json!({"id": PARENT}))],
            &turn("01900000-1000-7000-8000-000000000003"),
            &typed("theirs"),
            &turn("01900000-3000-7000-8000-000000000004"),
            &typed("ours"),
        ];
        let (own, copied): (Vec<_>, Vec<_>) =
            events_of(&records.concat()).into_iter().partition(|e| e.origin == Origin::Own);
        assert_eq!(prompts(&own), ["ours"]);
        assert_eq!(prompts(&copied).len(), usize::from(parent.is_none()));
    }
}

#[test]
fn a_subagent_starts_at_its_task() {
    let parent = log(&fixture("codex/subagent-parent.jsonl"));
    assert_eq!(actions(&read(&parent).0)[0], Action::Delegate { task: "Look at cart.py".into() });
    let [child] = &codex().subagents(&parent)[..] else { panic!("not one subagent") };
    let (events, _) = read(child);
    assert_eq!(prompts(&events), ["Look at cart.py"]);
    assert_eq!(times(&events, &Kind::Interrupted), 0);
    assert!(metas(&events).contains(&Meta::Parent(parent.id)));
}

#[test]
fn a_reverted_session_is_its_latest_file_with_the_history_that_it_kept() {
    let home = tempfile::tempdir().unwrap();
    let path =
        |ids: &str| home.path().join(format!("sessions/rollout-2026-01-01T00-00-00-{ids}.jsonl"));
    let numbered = |first: u64, header: Value, prompts: &[&str]| {
        let mut records = vec![record("session_meta", header)];
        records.extend(prompts.iter().flat_map(|text| typed(text)));
        (first..).zip(&mut records).for_each(|(n, record)| record["ordinal"] = n.into());
        lines(&records)
    };
    write(&path(PARENT), numbered(0, json!({"id": PARENT}), &["kept", "dropped"]));
    let base = json!({"thread_id": PARENT, "end_ordinal_exclusive": 3});
    let header = json!({"id": PARENT, "history_base": base});
    write(&path(&format!("{PARENT}_{CHILD}")), numbered(3, header, &["new"]));
    let env = Env::from_iter([("CODEX_HOME", home.path())]);
    let [log] = &codex().discover(&env, None)[..] else { panic!("not one session") };
    let (events, _) = read(log);
    assert_eq!(prompts(&events), ["kept", "new"]);
    assert!(events.iter().all(|event| event.origin == Origin::Own));
}

#[test]
fn discovery_finds_each_session_once() {
    let home = tempfile::tempdir().unwrap();
    for (name, folder) in [
        ("basic.jsonl", "sessions/2026/12/25"),
        ("basic.jsonl.zst", "sessions/2026/12/25"),
        ("old-0.22.jsonl", "archived_sessions"),
    ] {
        let content = fs::read(fixture(&format!("codex/{name}"))).unwrap();
        write(&home.path().join(".codex").join(folder).join(name), content);
    }
    let env = Env::from_iter([("HOME", home.path())]);
    let found = |project: &str| codex().discover(&env, Some(Path::new(project)));
    let names: Vec<_> =
        found("/home/dev").iter().map(|l| l.path.file_name().unwrap().to_owned()).collect();
    assert_eq!(names, ["basic.jsonl", "old-0.22.jsonl"]);
    assert!(found("/home/dev/sho").is_empty());
}

#[test]
fn responses_are_counted_when_the_provider_stops_sending_usage() {
    let text = fs::read_to_string(fixture("codex/basic.jsonl")).unwrap();
    let is_count = |line: &&str| line.contains("\"token_count\"");
    // Codex then writes no usage record, and repeats its last count.
    let first = text.lines().find(is_count).unwrap();
    let lines = text.lines().filter(|line| !line.contains("\"token_usage_record\""));
    let silent: String =
        lines.flat_map(|line| [if is_count(&line) { first } else { line }, "\n"]).collect();
    let responses = |log: &str| {
        let events = laws::in_pieces(log.as_bytes(), 700);
        events.iter().filter(|event| event.kind == Kind::Response).count()
    };
    assert!(responses(&text) > 3);
    assert_eq!(responses(&silent), responses(&text));
}

const TO_DAMAGE: &[&str] =
    &["codex/code-mode.jsonl", "codex/compact-local.jsonl", "codex/old-0.97.jsonl"];

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(48))]
    #[test]
    fn a_damaged_log_reads_alike_in_any_pieces(log in laws::damaged(TO_DAMAGE), step in 300..9_000_usize) {
        laws::in_pieces(&log, step);
    }
}

#[test]
fn every_prompt_is_cited_at_its_message_and_not_at_its_event() {
    let events = events_of(&[typed("add a cart"), typed("now a total")].concat());
    let typed = events.iter().filter(|event| matches!(event.kind, Kind::Prompt(_)));
    assert_eq!(Vec::from_iter(typed.map(|event| event.place.line)), [Some(1), Some(3)]);
}

#[test]
fn a_subagent_runs_until_it_reports_or_is_closed() {
    let events = events_of(&[
        record("session_meta", json!({"id": PARENT, "cwd": "/shop"})),
        call("c1", "spawn_agent", json!({"message": "Audit"})),
        output("c1", &[r#"{"agent_id":"a1"}"#]),
        said("user", "<subagent_notification>\n{\"agent_path\":\"a1\"}\n</subagent_notification>"),
        call("c2", "close_agent", json!({"target": "a2"})),
        output("c2", &["{}"]),
    ]);
    let spawned = &results(&events)[0];
    assert_eq!((spawned.status, spawned.handle.as_deref()), (Status::Running, Some("a1")));
    for agent in ["a1", "a2"] {
        assert_eq!(times(&events, &Kind::JobEnded { job: agent.into(), exit: None }), 1);
    }
}
