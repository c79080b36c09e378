use serde_json::{Value, json};

use crate::sandbox::{Sandbox, fixture, has};
use crate::shrink::{id_in, noise};

fn shop() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.write(".derot/config.toml", "# mine\n[hooks] # here\nstop_gate = true\n");
    sandbox.run(&["init", "--agent", "claude", "--shrink", "--yes"]).ok();
    assert_eq!(
        sandbox.read(".derot/config.toml"),
        "# mine\n[hooks] # here\nshrink = true\nstop_gate = true\n"
    );
    sandbox
}

fn answer(sandbox: &Sandbox, agent: &str, mut payload: Value) -> Value {
    payload["session_id"] = "aaaa1111".into();
    payload["cwd"] = sandbox.project.to_str().into();
    let out = sandbox.pipe(&["hook", agent], payload.to_string().as_bytes()).ok();
    serde_json::from_str::<Value>(&out).unwrap_or_default()["hookSpecificOutput"].take()
}

fn after(sandbox: &Sandbox, tool: &str, command: &str, response: Value) -> Value {
    let call = json!({"hook_event_name": "PostToolUse", "tool_name": tool, "tool_use_id": "t1",
        "tool_input": {"command": command}, "tool_response": response});
    answer(sandbox, "claude", call)
}

fn failing() -> String {
    std::fs::read_to_string(fixture("outputs/pytest-v.txt")).unwrap()
}

#[test]
fn logs_and_mcp_results_are_replaced_and_still_read_as_failing() {
    let sandbox = shop();
    sandbox.write("whole.txt", failing());
    let response = json!({"stdout": &failing()[..9_000], "persistedOutputPath": sandbox.project.join("whole.txt")});
    let new = after(&sandbox, "Bash", "pytest -v | cat", response)["updatedToolOutput"].take();
    let text = new["stdout"].as_str().unwrap();
    assert_eq!(new, json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false}));
    assert_eq!(sandbox.run(&["show", id_in(text)]).ok(), failing());
    let mut log = sandbox.session("bbbb2222");
    has(
        &sandbox.handoff(log.user("Fix it.").shell("pytest -v | cat", 0, text)),
        &["Still failing", "4217"],
    );

    let new = after(&sandbox, "mcp__ci__job_log", "", json!([{"type": "text", "text": failing()}]));
    has(new["updatedToolOutput"][0]["text"].as_str().unwrap(), &["assert 4217 == 4218"]);
}

#[test]
fn content_that_was_the_point_is_never_touched() {
    let (sandbox, big) = (shop(), json!({"stdout": noise(0..400)}));
    for command in
        ["cat build.log", "git diff", "rg -n part", "pytest | grep part", "derot show 1a2b"]
    {
        assert_eq!(after(&sandbox, "Bash", command, big.clone()), Value::Null, "{command}");
    }
    assert_eq!(
        after(&sandbox, "mcp__fs__readFile", "", json!([{"type": "text", "text": failing()}])),
        Value::Null
    );
    let word =
        |n: usize| String::from_iter([n % 26, n / 26 % 26].map(|n| (b'a' + n as u8) as char));
    let line = |n: usize| [n, n * 7, n * 11].map(word).join(" ") + " is wrong in the cart\n";
    let prose = json!([{"type": "text", "text": (0..340).map(line).collect::<String>()}]);
    assert_eq!(after(&sandbox, "mcp__jira__get_issue", "", prose), Value::Null);
    assert_eq!(after(&sandbox, "Bash", "make", json!({"stdout": noise(0..100)})), Value::Null);
    assert_eq!(after(&Sandbox::with_git(), "Bash", "make", big.clone()), Value::Null);
    assert!(after(&sandbox, "Bash", "./build", big)["updatedToolOutput"].is_object());
}

#[test]
fn where_it_cannot_be_replaced_one_line_tells_what_is_buried() {
    let sandbox = shop();
    let call = |event: &str, key: &str, value: Value| json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": "pytest -v"}, key: value});
    let cut = format!("Exit code 1\n{0}\n... [20000 characters truncated] ...\n{0}", noise(0..90));
    let said = answer(&sandbox, "claude", call("PostToolUseFailure", "error", cut.into()));
    has(
        said["additionalContext"].as_str().unwrap(),
        &["The host cut", "derot shrink -- pytest -v`"],
    );
    let said = answer(&sandbox, "codex", call("PostToolUse", "tool_response", failing().into()));
    let line = said["additionalContext"].as_str().unwrap();
    has(line, &["assert 4217 == 4218", "derot show "]);
    assert!(!line.contains('\n') && said.as_object().unwrap().len() == 2);
    assert_eq!(
        answer(&sandbox, "codex", call("PostToolUse", "tool_response", noise(0..400).into())),
        Value::Null
    );
}
