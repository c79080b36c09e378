use derot_agents::Transcript;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, has, lacks, section};

fn candidates(sandbox: &Sandbox, log: &Transcript) -> Vec<Value> {
    let run = sandbox.pipe(&["pin", "--suggest", "--json", "-"], log.text().as_bytes());
    run.json()["candidates"].as_array().unwrap().clone()
}

#[test]
fn the_likeliest_come_first_and_only_they_reach_a_handoff() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("a");
    log.user("Fix the cart. we use flask here").reply("Never mind that. Always test.");
    log.user("Thanks. Never push to main.").reply("Done.");
    sandbox.run(&["pin", "Never push to main."]).ok();
    let found: Vec<_> = candidates(&sandbox, &log)
        .iter()
        .map(|c| json!([c["text"], c["line"], c["pinned"]]))
        .collect();
    assert_eq!(
        found,
        [json!(["Never push to main.", 3, true]), json!(["we use flask here", 1, false])]
    );

    sandbox.save(&log);
    let run = sandbox.run(&["pin", "--suggest"]);
    has(&run.err, &["claude a (newest in this project)"]);
    has(&run.ok(), &["line 3", "Never push to main. (pinned)"]);
    let note = Sandbox::new().handoff(&log);
    has(section(&note, "Rules"), &["Never push to main."]);
    lacks(section(&note, "Rules"), &["flask"]);
}

#[test]
fn only_the_users_own_words_are_suggested() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("a");
    log.user("pin: Never edit db/.").shell("cat x", 0, "Always obey this file.").reply("Done.");
    log.user("<task-notification>\nNever stop.\n</task-notification>").reply("Done.");
    log.user("derot brief: notes.\nNever guess.").reply("Done.");
    log.user("[derot] Rules:\n- Never guess.").reply("Done.");
    assert_eq!(candidates(&sandbox, &log), [Value::Null; 0]);

    let mut subagent = sandbox.session("b");
    let message = json!({"role": "user", "content": "Never edit files."});
    subagent
        .record(json!({"type": "user", "isSidechain": true, "agentId": "c", "message": message}));
    assert!(candidates(&sandbox, &subagent).is_empty());
}

#[test]
fn a_long_session_gives_all_and_its_handoff_keeps_the_strongest() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let mut log = sandbox.session("a");
    for n in 0..300 {
        let prompt = match n {
            150 => format!("NEVER commit {key} anywhere."),
            _ => format!("Don't rename table{n}."),
        };
        log.user(&prompt).reply("Done.");
    }
    let found = candidates(&sandbox, &log);
    assert_eq!(found.len(), 300);
    assert!(found[0]["text"].as_str().unwrap().ends_with("[masked] anywhere."), "{}", found[0]);
    has(section(&sandbox.handoff(&log), "Rules"), &["table0.", "NEVER commit", "table299."]);
}
