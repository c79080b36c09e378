use serde_json::json;

use super::{Chat, NOTHING};
use crate::sandbox::Sandbox;

#[test]
fn a_plain_rule_outlives_a_compaction_and_holds_for_a_subagent() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s1");
    assert_eq!(chat.prompt("Add a fee, but don't commit."), NOTHING);
    chat.stop("I added it.");
    chat.compact("The user wants a fee.");
    chat.prompt("Round it too");

    let input = json!({"command": "git commit -am Fee"});
    let subagents = json!({"tool_name": "Bash", "tool_input": input, "agent_id": "a1"});
    assert!(chat.hook("PreToolUse", subagents).refusal.contains("but don't commit."));
    assert!(chat.before_shell("git commit -am Fee").refusal.contains("but don't commit."));
    let second = chat.before_shell("git commit -am Fee");
    assert!(second.refusal.is_empty() && second.user.contains("goes ahead"), "{second:?}");
}

#[test]
fn a_plain_rule_holds_and_is_lifted_in_a_session_with_no_log() {
    let sandbox = Sandbox::new();
    let hook = |mut fields: serde_json::Value| {
        fields["session_id"] = json!("s1");
        fields["cwd"] = json!(sandbox.session("s1").cwd);
        sandbox.pipe(&["hook", "claude"], fields.to_string().as_bytes()).ok()
    };
    let stops = |command: &str| {
        let input = json!({"command": command});
        hook(json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input}))
            .contains("Stopped once")
    };
    for prompt in ["Don't commit or push.", "Add a fee", "Go ahead and commit"] {
        hook(json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}));
    }
    assert!(!stops("git commit -am Fee") && stops("git push"));
}

#[test]
fn a_pin_is_offered_its_guard_and_stops_a_call_without_it() {
    let sandbox = Sandbox::new();
    let pinned = sandbox.run(&["pin", "Leave docs/ alone."]);
    let offer = "derot pin 'Leave docs/ alone.' --deny-write 'docs/**'";
    assert!(pinned.err.contains(offer), "{}", pinned.err);
    let mut chat = Chat::new(&sandbox, "s1");
    chat.prompt("Add a fee");
    assert!(chat.before_shell("rm docs/a.md").refusal.contains("Stopped once"));
}
