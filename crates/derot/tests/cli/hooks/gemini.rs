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
fn the_text_for_a_cleared_session_waits_for_its_first_prompt() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", RULE]).ok();
    assert_eq!(hook(&sandbox, "SessionStart", json!({"source": "clear"})), NOTHING);
    let said = hook(&sandbox, "BeforeAgent", json!({"prompt": "Go on."}));
    assert_eq!(said.context.matches(RULE).count(), 1, "{said:?}");
}
