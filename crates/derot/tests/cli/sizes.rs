//! Sizes and times in logs that report them badly.

use derot_agents::Transcript;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, has, lacks};

/// About 7,700 tokens, so that thirteen of them are 100k.
fn file() -> String {
    "rate = 1\n".repeat(3_000)
}

fn respond(log: &mut Transcript, block: Value, usage: &Value) {
    let message = json!({
        "id": log.next_call_id(), "role": "assistant", "model": log.model,
        "content": [block], "usage": usage,
    });
    log.record(json!({"type": "assistant", "message": message}));
}

fn say(log: &mut Transcript, usage: &Value) {
    respond(log, json!({"type": "text", "text": "Done."}), usage);
}

fn read(log: &mut Transcript, usage: &Value) {
    let id = log.next_call_id();
    let input = json!({"file_path": format!("/{id}.py")});
    respond(log, json!({"type": "tool_use", "id": id, "name": "Read", "input": input}), usage);
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": file()});
    log.record(json!({"type": "user", "message": {"role": "user", "content": [result]}}));
}

/// A true 38k, and then thirteen replies with this usage while 100k of files are read.
fn behind_a_gateway(sandbox: &Sandbox, usage: &Value) -> Transcript {
    let mut log = sandbox.session("s1");
    log.user("Read the code.");
    read(&mut log, &json!({"input_tokens": 38_000}));
    (0..12).for_each(|_| read(&mut log, usage));
    say(&mut log, usage);
    log
}

#[track_caller]
fn assert_estimated_at_138k(report: &Value) {
    let context = &report["context"];
    assert!((135_000..141_000).contains(&context["tokens"].as_u64().unwrap()), "{context}");
    assert_eq!(context["peak"], context["tokens"]);
    assert_eq!(json!([context["estimated"], context["peak_estimated"]]), json!([true, true]));
    assert_eq!(report["counts"]["responses"], 14);
}

#[test]
fn a_size_that_is_no_longer_reported_is_an_estimate_in_every_view() {
    let sandbox = Sandbox::new();
    let zero = json!({"input_tokens": 0, "output_tokens": 20});
    for usage in [&zero, &json!({"input_tokens": 1}), &json!({}), &Value::Null] {
        assert_estimated_at_138k(&sandbox.check(&behind_a_gateway(&sandbox, usage)));
    }
    let path = sandbox.save(&behind_a_gateway(&sandbox, &zero));
    has(&sandbox.run(&["check"]).ok(), &["~138k of 200k", "sizes are estimates"]);
    for command in ["sessions", "report"] {
        has(&sandbox.run(&[command]).ok(), &["~138k"]);
    }
    let status = json!({"session_id": "s1", "transcript_path": path, "cwd": sandbox.project});
    has(&sandbox.pipe(&["statusline"], status.to_string().as_bytes()).ok(), &["~138k/"]);
    let rows = sandbox.run(&["export", "--format", "ndjson"]).ok();
    let estimated: Vec<bool> = rows.lines().map(|it| it.contains("\"estimated\":true")).collect();
    assert_eq!(estimated, [&[false][..], &[true; 13]].concat());
}

#[test]
fn the_next_report_replaces_the_estimate_and_is_no_spike() {
    let sandbox = Sandbox::new();
    let mut log = behind_a_gateway(&sandbox, &json!({"input_tokens": 0}));
    say(&mut log, &json!({"input_tokens": 120_000}));
    let report = sandbox.check(&log);
    let context = &report["context"];
    assert_eq!(
        json!([context["tokens"], context["estimated"], context["peak"]]),
        json!([120_000, false, 120_000])
    );
    lacks(&report["findings"].to_string(), &["token-spike"]);
}

#[test]
fn a_compaction_leaves_the_peak_an_estimate() {
    let sandbox = Sandbox::new();
    let mut log = behind_a_gateway(&sandbox, &json!({"input_tokens": 0}));
    log.record(json!({"type": "system", "subtype": "compact_boundary"}));
    say(&mut log, &json!({"input_tokens": 40_000}));
    sandbox.save(&log);
    has(&sandbox.run(&["check"]).ok(), &["context   40k of 200k", "1 compaction, peak ~138k"]);
    has(&sandbox.run(&["report"]).ok(), &["C1: from ~138k to 40k"]);
}

#[test]
fn one_reply_without_a_size_changes_it_only_if_much_was_read() {
    let sandbox = Sandbox::new();
    for (first, estimated) in [(say as fn(&mut Transcript, &Value), false), (read, true)] {
        let mut log = sandbox.session("s1");
        first(log.user("Hello."), &json!({"input_tokens": 38_000}));
        say(log.user("Go on."), &json!({"input_tokens": 0}));
        let context = sandbox.check(&log)["context"].take();
        assert_eq!(context["estimated"], estimated);
        assert_eq!(context["tokens"] == 38_000, !estimated);
    }
}

#[test]
fn codex_is_estimated_whether_its_reports_are_empty_or_repeated() {
    let sandbox = Sandbox::new();
    let tokens = |input: u64, output: u64| json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output});
    for empty in [Some(tokens(0, 0)), Some(tokens(0, 50)), None] {
        let mut records = vec![
            ("session_meta", json!({"id": "c1", "cwd": "/shop", "cli_version": "0.177.3"})),
            ("event_msg", json!({"type": "task_started", "model_context_window": 258_400})),
        ];
        for n in 0..14 {
            let usage = if n == 0 { Some(tokens(38_000, 50)) } else { empty.clone() };
            let id = format!("call_{n}");
            let call = json!({"type": "function_call", "name": "exec_command", "call_id": id,
                "arguments": json!({"cmd": format!("cat {n}.py")}).to_string()});
            records.push(("response_item", call));
            records.extend(usage.iter().map(|it| ("token_usage_record", json!({"usage": it}))));
            let output = if n < 13 { file() } else { String::new() };
            let output = json!({"type": "function_call_output", "call_id": id, "output": output});
            records.push(("response_item", output));
            let total = tokens(38_000, 50);
            let info = json!({"last_token_usage": usage.unwrap_or(total.clone()),
                "total_token_usage": total, "model_context_window": 258_400});
            records.push(("event_msg", json!({"type": "token_count", "info": info})));
        }
        records.push(("event_msg", json!({"type": "task_complete"})));
        let line = |(kind, payload): &(&str, Value)| {
            json!({"timestamp": "2026-03-02T09:00:00Z", "type": kind, "payload": payload})
                .to_string()
                + "\n"
        };
        let log: String = records.iter().map(line).collect();
        assert_estimated_at_138k(&sandbox.pipe(&["check", "-", "--json"], log.as_bytes()).json());
    }
}

#[test]
fn gemini_opencode_and_message_lists_are_estimated_too() {
    let (sandbox, time) = (Sandbox::new(), "2026-03-02T09:00:00Z");
    let mut gemini = vec![json!({"sessionId": "g1", "projectHash": "0", "startTime": time})];
    let (mut opencode, mut list) = (Vec::new(), Vec::new());
    for n in 0..14 {
        let (input, words) = if n == 0 { (38_000, "Hello.".to_owned()) } else { (0, file()) };
        gemini.extend([
            json!({"id": format!("u{n}"), "type": "user", "content": [{"text": words}]}),
            json!({"id": format!("g{n}"), "type": "gemini", "content": "Yes.",
                "model": "gemini-2.5-pro", "tokens": {"input": input, "output": 2}}),
        ]);
        opencode.extend([
            json!({"info": {"role": "user"}, "parts": [{"type": "text", "text": words}]}),
            json!({"info": {"role": "assistant", "finish": "stop", "tokens": {"input": input}},
                "parts": [{"type": "text", "text": "Yes."}]}),
        ]);
        list.extend([
            json!({"role": "user", "content": words}),
            json!({"role": "assistant", "content": "Yes.", "usage": {"prompt_tokens": input}}),
        ]);
    }
    let info = json!({"id": "ses_1", "projectID": "p", "directory": "/shop", "version": "1.19.5"});
    for log in [
        gemini.iter().map(|record| format!("{record}\n")).collect(),
        format!(r#"{{"info": {info}, "messages": {}}}"#, json!(opencode)),
        json!(list).to_string(),
    ] {
        assert_estimated_at_138k(&sandbox.pipe(&["check", "-", "--json"], log.as_bytes()).json());
    }
}

#[test]
fn the_context_is_the_last_main_iteration_and_not_their_sum() {
    let sandbox = Sandbox::new();
    let step = |kind: &str, cached: u64| json!({"type": kind, "input_tokens": 1_000, "cache_read_input_tokens": cached - 1_000});
    let (first, advice) = (step("message", 150_000), step("advisor_message", 90_000));
    for (iterations, tokens) in [
        (json!([first, advice, step("message", 151_000)]), 151_000),
        (json!([first, advice]), 150_000),
        (json!([step("compaction", 180_000), step("message", 23_000)]), 23_000),
        (json!([first, step("fallback_message", 152_000)]), 152_000),
        (json!([]), 301_000),
        (Value::Null, 301_000),
    ] {
        let usage = json!({"input_tokens": 2_000, "cache_read_input_tokens": 299_000, "iterations": iterations});
        let mut log = sandbox.session("s1");
        say(log.user("Hello."), &usage);
        let list = json!([{"role": "assistant", "content": "Yes.", "usage": usage}]).to_string();
        for text in [log.text(), &list] {
            let context =
                &sandbox.pipe(&["check", "-", "--json"], text.as_bytes()).json()["context"];
            assert_eq!(json!([context["tokens"], context["peak"]]), json!([tokens, tokens]));
        }
    }
}

#[test]
fn first_records_with_later_times_do_not_hide_fourteen_hours_of_work() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let start = log.time;
    (log.time, log.pace) = (start + 20 * 3_600_000, 60_000);
    log.user("Go on.").reply("Yes.");
    log.time = start;
    (0..421).for_each(|n| _ = log.read(&format!("{n}.py"), "pass"));
    let report = sandbox.check(&log);
    assert_eq!(report["active_seconds"], (1 + 841) * 60);
    assert_eq!(report["started"], json!(derot_text::time::rfc3339(start + 60_000)));
}
