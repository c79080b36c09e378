use serde_json::{Value, json};

use crate::sandbox::{Sandbox, fail, has};
use crate::shrink::{id_in, noise};

/// Edits that fail a test, and reads of two files again and again.
fn request(turns: usize) -> String {
    let mut messages =
        vec![json!({"role": "user", "content": "Fix the cart's total.\npin: Never edit db/."})];
    for n in 0..turns {
        let (name, input, output) = match n % 3 {
            0 => ("read_file", json!({"path": format!("part{}.py", n % 2)}), noise(n..n + 60)),
            1 => (
                "edit",
                json!({"path": "cart.py", "old_str": format!("t = {}", n / 3), "new_str": format!("t = {}", n / 3 + 1)}),
                "ok".into(),
            ),
            _ => (
                "bash",
                json!({"command": "pytest -q", "n": n}),
                format!("Exit code 1\n{}{}", noise(n..n + 60), fail("test_total", "assert 4 == 3")),
            ),
        };
        messages.push(json!({"role": "assistant", "content": [{"type": "tool_use", "id": format!("t{n}"), "name": name, "input": input}]}));
        messages.push(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": format!("t{n}"), "content": output}]}));
    }
    format!(
        r#"{{"tools": [{{"z": 1, "a": 12345678901234567890123}}], "system": "Be brief.", "messages": {}}}"#,
        Value::from(messages)
    )
}

#[test]
fn results_are_masked_first_and_come_back_with_show() {
    let (sandbox, input) = (Sandbox::with_git(), request(30));
    let run =
        sandbox.pipe(&["compact", "--budget", "9k", "--report", "report.json"], input.as_bytes());
    has(&run.err, &["tokens before", "paid back after"]);
    has(
        &run.out,
        &[
            r#"{"z": 1, "a": 12345678901234567890123}"#,
            "as a later call supersedes it",
            "failing with: test_total",
        ],
    );
    assert_eq!(sandbox.run(&["show", id_in(&run.out)]).ok(), noise(0..60));
    let report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    assert!(report["tokens_after"].as_u64().unwrap() <= 9_000);
    assert_eq!(sandbox.pipe(&["compact", "--budget", "9k"], run.out.as_bytes()).ok(), run.out);
    assert_eq!(run.json()["messages"].as_array().unwrap().len(), 61);
    assert_eq!(sandbox.pipe(&["compact", "--budget", "1M"], input.as_bytes()).ok(), input + "\n");
}

#[test]
fn then_the_oldest_turns_become_a_digest_and_the_pins_come_last() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["pin", "Use tabs."]).ok();
    let list =
        sandbox.pipe(&["compact", "--budget", "4000"], request(60).as_bytes()).json()["messages"]
            .take();
    let (list, digest) = (list.as_array().unwrap(), list[2]["content"].as_str().unwrap());
    has(&sandbox.run(&["show", id_in(digest)]).ok(), &[&noise(0..60), "t = 1"]);
    insta::assert_snapshot!(format!(
        "{digest}\n\n{}",
        list.last().unwrap()["content"][1]["text"].as_str().unwrap()
    ));
}

#[test]
fn bad_input_and_a_budget_that_cannot_be_met_are_told() {
    let sandbox = Sandbox::new();
    for (input, cause) in [
        ("[", "not JSON"),
        ("{}", "expected a list"),
        ("[1]", "message 0: it has no `role`"),
        (r#"[{"role": "tool", "tool_call_id": "x"}]"#, "`x` answers no call"),
    ] {
        has(&sandbox.pipe(&["compact"], input.as_bytes()).refused(), &[cause]);
    }
    assert_eq!(sandbox.pipe(&["compact"], b"[]").ok(), "[]\n");
    let run = sandbox.pipe(&["compact", "--budget", "100"], request(9).as_bytes());
    has(&run.err, &["what must stay is over the budget"]);
    assert!(run.code == 1 && run.out.contains("Fix the cart"));
}

#[test]
fn a_message_that_loses_its_thinking_keeps_its_call_as_written() {
    let sandbox = Sandbox::new();
    let call = r#"{"type": "tool_use", "id": "z", "name": "pay", "input": {"z": 1, "a": 12345678901234567890123}}"#;
    let thinking = r#"{"type": "thinking", "thinking": "Pay now.", "signature": "c2ln"}"#;
    let open = request(30);
    let open = format!(
        r#"{}, {{"role": "assistant", "content": [{thinking}, {call}]}}"#,
        open.strip_suffix("]}").unwrap()
    );
    let run = sandbox.pipe(&["compact", "--budget", "9k"], format!("{open}]}}").as_bytes());
    has(&run.err, &["have no results yet"]);
    assert!(run.code == 1 && run.out.contains(thinking));

    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "z"}]});
    let utf16 = format!("\u{feff}{open}, {result}]}}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let list = sandbox.pipe(&["compact", "--budget", "9k"], &utf16).ok();
    assert!(list.contains(call) && !list.contains("signature"), "{list}");
    let saved = id_in(list.split("Earlier thinking").nth(1).unwrap());
    has(&sandbox.run(&["show", saved]).ok(), &["Pay now."]);
}
