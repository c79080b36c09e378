//! The less common items of each API, and failures that carry no flag.

use derot_compact::{Options, compact};
use serde_json::{Value, json};

/// The user's goal, then twelve turns.
fn list(turn: impl Fn(usize, String) -> Vec<Value>) -> Vec<Value> {
    let turns = (0..12).flat_map(|n| turn(n, format!("line {n} of a long result\n").repeat(200)));
    [json!({"role": "user", "content": "Fix the cart."})].into_iter().chain(turns).collect()
}

fn chat(n: usize, tool: &str, arguments: Value, result: String) -> Vec<Value> {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    vec![
        json!({"role": "assistant", "tool_calls": [{"id": n.to_string(), "function": function}]}),
        json!({"role": "tool", "tool_call_id": n.to_string(), "content": result}),
    ]
}

fn within(budget: u64, list: Vec<Value>) -> Vec<Value> {
    let once = compact(&list.into(), &Options::within(budget)).unwrap();
    assert!(once.tokens_after <= budget && once.tokens_before > budget, "{once:?}");
    assert_eq!(compact(&once.messages, &Options::within(budget)).unwrap().messages, once.messages);
    once.messages.as_array().unwrap().clone()
}

#[test]
fn a_failure_with_no_flag_is_named_in_its_stub() {
    let log = "step done\n".repeat(400);
    for result in [
        format!("{log}error: disk full\n[Command finished with exit code 2]"),
        format!("Error: disk full\n{log}"),
        json!({"stdout": log, "stderr": "error: disk full", "exit_code": 2}).to_string(),
        json!({"output": format!("{log}error: disk full"), "metadata": {"exit_code": 2}})
            .to_string(),
    ] {
        let turn = |n, other| {
            let command = json!({"command": format!("./deploy {n}")});
            chat(n, "bash", command, if n == 0 { result.clone() } else { other })
        };
        let list = within(8_000, list(turn));
        let stub = |at: usize| list[at]["content"].as_str().unwrap();
        assert!(stub(2).contains("failing with") && stub(2).contains("disk full"), "{}", stub(2));
        assert!(stub(4).starts_with("[derot]") && !stub(4).contains("failing"), "{}", stub(4));
    }
}

#[test]
fn results_keep_the_type_that_the_api_wants() {
    let pair = |kind: &str, n: usize, output: Value| {
        vec![
            json!({"type": format!("{kind}_call"), "call_id": n.to_string(), "action": {"n": n}}),
            json!({"type": format!("{kind}_call_output"), "call_id": n.to_string(), "output": output}),
        ]
    };
    let outcome = json!({"type": "exit", "exit_code": 0});
    let shell =
        |n, text| pair("shell", n, json!([{"stdout": text, "stderr": "", "outcome": outcome}]));
    let output = &within(8_000, list(shell))[2]["output"][0];
    assert!(output["stdout"].as_str().unwrap().starts_with("[derot]"));
    assert_eq!(output["outcome"], outcome);

    let shot = |n, text: String| {
        pair("computer", n, json!({"type": "computer_screenshot", "image_url": text.repeat(50)}))
    };
    let kept = within(8_000, list(shot));
    let outputs: Vec<_> = kept.iter().filter_map(|item| item.get("output")).collect();
    assert!(!outputs.is_empty() && outputs.iter().all(|it| it["image_url"].is_string()));

    let legacy = |n: usize, text| {
        let call = json!({"name": "look", "arguments": format!("[{n}]")});
        vec![
            json!({"role": "assistant", "content": null, "function_call": call}),
            json!({"role": "function", "name": "look", "content": text}),
        ]
    };
    for pair in within(2_400, list(legacy)).windows(2) {
        assert_eq!(pair[0].get("function_call").is_some(), pair[1]["role"] == "function");
    }
}

#[test]
fn compactions_approvals_answers_and_a_prefill_stay() {
    let mut input = list(|n, text| match n {
        1 => chat(n, "ask_user", json!({}), format!("Use Postgres. {}", "Really. ".repeat(200))),
        _ => chat(n, "ask_database", json!({"sql": text}), text),
    });
    let stay = [
        json!({"type": "compaction", "encrypted_content": "x"}),
        json!({"type": "mcp_approval_request", "id": "a"}),
        json!({"type": "mcp_approval_response", "approval_request_id": "a", "approve": false}),
        json!({"role": "user", "content": "Go on."}),
    ];
    input.splice(1..1, stay.clone());
    let prefill = json!({"role": "assistant", "content": "{\"total\":"});
    input.push(prefill.clone());
    let list = within(6_000, input);
    assert_eq!((&list[1..5], list.last()), (&stay[..], Some(&prefill)));
    assert!(Value::from(list).to_string().contains("Use Postgres."));
}
