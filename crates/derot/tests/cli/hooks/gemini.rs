//! What Gemini CLI needs that Claude Code does not.

use serde_json::{Value, json};

use super::{NOTHING, Said};
use crate::sandbox::Sandbox;

const RULE: &str = "Never touch the billing folder.";

fn hook(sandbox: &Sandbox, event: &str, mut fields: Value) -> Said {
    fields["hook_event_name"] = json!(event);
    fields["session_id"] = json!("g1");
    fields["transcript_path"] = json!("chat.jsonl");
    Said::read(&sandbox.pipe(&["hook", "gemini"], fields.to_string().as_bytes()).ok())
}

#[test]
fn a_compaction_is_foreseen_however_far_the_turn_went_past_the_threshold() {
    for (tokens, is_due) in [(500_000, false), (530_000, true), (900_000, true)] {
        let sandbox = Sandbox::new();
        let records = [
            json!({"sessionId": "g1", "projectHash": "0"}),
            json!({"id": "1", "type": "user", "content": format!("Add a fee.\npin: {RULE}")}),
            json!({"id": "2", "type": "gemini", "content": "Noted.", "model": "gemini-2.5-pro",
                "tokens": {"input": tokens, "output": 5}}),
        ];
        sandbox.write("chat.jsonl", records.map(|record| format!("{record}\n")).concat());
        let said = hook(&sandbox, "BeforeAgent", json!({"prompt": "Go on."}));
        assert_eq!(said.context.contains("Kept across compaction"), is_due, "{tokens}: {said:?}");
        assert!(!is_due || said.context.contains(RULE), "{said:?}");
    }
}

#[test]
fn the_start_text_waits_for_the_first_prompt_and_comes_once() {
    for sources in [&["startup"][..], &["clear"], &["resume"], &["startup", "resume"]] {
        let sandbox = Sandbox::new();
        sandbox.run(&["pin", RULE]).ok();
        sandbox.run(&["playbook", "debug"]).ok();
        if sources == ["resume"] {
            log_one_turn(&sandbox);
        }
        for source in sources {
            assert_eq!(hook(&sandbox, "SessionStart", json!({"source": source})), NOTHING);
        }
        let said = hook(&sandbox, "BeforeAgent", json!({"prompt": "Go on."}));
        for text in [RULE, "Session start.", "playbook"] {
            assert_eq!(said.context.matches(text).count(), 1, "{sources:?}: {said:?}");
        }
    }
}

#[test]
fn a_pin_added_between_two_runs_waits_for_the_resumed_prompt() {
    let sandbox = Sandbox::new();
    hook(&sandbox, "SessionStart", json!({"source": "startup"}));
    hook(&sandbox, "BeforeAgent", json!({"prompt": "Add a fee."}));
    log_one_turn(&sandbox);
    sandbox.run(&["pin", RULE]).ok();
    assert_eq!(hook(&sandbox, "SessionStart", json!({"source": "resume"})), NOTHING);
    let said = hook(&sandbox, "BeforeAgent", json!({"prompt": "Go on."}));
    assert_eq!(said.context.matches(RULE).count(), 1, "{said:?}");
}

fn log_one_turn(sandbox: &Sandbox) {
    let records = [
        json!({"sessionId": "g1", "projectHash": "0"}),
        json!({"id": "1", "type": "user", "content": "Add a fee."}),
        json!({"id": "2", "type": "gemini", "content": "Noted."}),
    ];
    sandbox.write("chat.jsonl", records.map(|record| format!("{record}\n")).concat());
}
