//! What `init` shows of recent sessions.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::sandbox::{PASS, Sandbox, fail, has, lacks, put};

fn shown(sandbox: &Sandbox) -> String {
    sandbox.run(&["init", "--agent=codex", "--dry-run"]).ok()
}

fn troubled(sandbox: &Sandbox) {
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    let mut log = sandbox.session("aaaa1111");
    log.user("Fix the cart.").read(".env", "PORT=1");
    for total in 0..3 {
        log.edit("cart.py", &format!("total = {total}"), &format!("total = {}", total + 1));
        log.shell("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    }
    log.tokens = 160_000;
    log.shell(&format!("git push https://{key}@example.com/shop"), 0, "");
    log.reply("All tests pass.").user("Go on.").read("tax.py", "rate = 1");
    log.record(json!({"type": "system", "subtype": "compact_boundary"}));
    let summary = json!({"content": "We looked at taxes, and pytest fails."});
    log.record(json!({"type": "user", "isCompactSummary": true, "message": summary}));
    sandbox.save(&log);
}

#[test]
fn it_shows_what_hooks_would_have_done_before_the_diff() {
    let sandbox = Sandbox::without_agents();
    let guard = "[[guard]]\nreason = 'Test first'\nbefore = ['git push']\nrequire = 'pytest'\n";
    sandbox.write(".derot/config.toml", guard);
    troubled(&sandbox);
    let before = sandbox.tree();
    let out = shown(&sandbox);
    lacks(&out, &["ghp_"]);
    insta::assert_snapshot!(out.split("\n\n").next().unwrap());
    assert_eq!(sandbox.tree(), before);

    has(&sandbox.init(&["--agent=codex"]), &["would have"]);
    lacks(&sandbox.init(&["--agent=codex"]), &["would have"]);
}

#[test]
fn what_the_user_turned_off_is_not_shown() {
    let sandbox = Sandbox::without_agents();
    let config = "mute = ['circular-fix', 'context-budget']\n\
        [hooks]\nstop_gate = false\n[default_guards]\nsecrets = false\n";
    sandbox.write(".derot/config.toml", config);
    troubled(&sandbox);
    let out = shown(&sandbox);
    has(&out, &["1 compaction"]);
    lacks(&out, &["- denied", "- sent", "- told", "- given"]);
}

#[test]
fn only_the_newest_sessions_count_and_quiet_ones_take_one_line() {
    let sandbox = Sandbox::without_agents();
    lacks(&shown(&sandbox), &["would have"]);

    let old = File::open(sandbox.save(sandbox.session("old").read(".env", "PORT=1"))).unwrap();
    old.set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
    has(&shown(&sandbox), &["last session, derot would have:", "reading .env"]);
    for id in ["a", "b", "c", "d", "e"] {
        let mut log = sandbox.session(id);
        log.user("Fix the cart.").edit("cart.py", "0", "1").shell("pytest", 0, PASS);
        log.reply("All tests pass.").user("And the tax.").edit("tax.py", "0", "1");
        log.say("All tests pass.").user("[Request interrupted by user]");
        sandbox.save(&log);
    }
    sandbox.save(sandbox.session("cleared").user("Hello"));
    let line = "In this project's last 5 sessions, derot would have had nothing to say.\n\n";
    assert!(shown(&sandbox).starts_with(line), "{}", shown(&sandbox));
}

#[test]
fn a_broken_log_or_config_does_not_stop_init() {
    let sandbox = Sandbox::without_agents();
    troubled(&sandbox);
    let mut log = sandbox.session("broken");
    let path = sandbox.save(log.user("Hello").reply("Hello."));
    put(&path, [log.text().as_bytes(), &b"\xff{\n".repeat(20)].concat());
    put(&path.with_file_name("noise.jsonl"), b"\x28\xb5\x2f\xfd\0\0");
    sandbox.write(".derot/config.toml", "[[guard");
    has(&sandbox.init(&["--agent=codex"]), &["last session,", "reading .env", "Installed for"]);
}

#[test]
fn a_call_that_broke_a_plain_rule_is_shown_with_the_rule() {
    let sandbox = Sandbox::without_agents();
    let mut log = sandbox.session("a");
    log.user("Add a fee, but don't commit.").edit("cart.py", "0", "1");
    sandbox.save(log.shell("git commit -am Fee", 0, "").reply("Added."));
    has(&shown(&sandbox), &["stopped 1 call that broke a rule", "git commit", "but don't commit."]);
    sandbox.write(".derot/config.toml", "mute = ['broken-rule']\n");
    lacks(&shown(&sandbox), &["stopped 1 call"]);
}
