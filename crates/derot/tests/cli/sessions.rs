//! Finding sessions, and the caches.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, fail, fixture, has, lacks, put};

fn age(path: &Path, minutes: u64) {
    let time = SystemTime::now() - Duration::from_secs(minutes * 60);
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

fn ids(listed: Value) -> Vec<String> {
    let sessions = listed["sessions"].as_array().unwrap().iter();
    let mut ids: Vec<_> = sessions.map(|s| s["session"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

#[test]
fn the_newest_session_is_taken_and_another_live_one_is_named() {
    let mut sandbox = Sandbox::new();
    for (id, minutes) in [("aaa1", 90), ("aaa2", 3), ("bbb1", 1)] {
        age(&sandbox.save(sandbox.session(id).user("Look.").reply("Seen.")), minutes);
    }
    sandbox.save(sandbox.session("ccc1").user("<command-name>/clear</command-name>"));
    let run = sandbox.run(&[]);
    has(&run.out, &["claude bbb1", "newest in this project"]);
    has(&run.err, &["also live", "claude aaa2"]);
    lacks(&run.err, &["aaa1"]);

    has(&sandbox.run(&["check", "bb"]).ok(), &["claude bbb1"]);
    has(&sandbox.run(&["check", "aaa"]).refused(), &["aaa1", "aaa2"]);
    has(&sandbox.run(&["check", "zzz"]).refused(), &["`zzz`"]);
    sandbox.vars = vec![("CLAUDE_CODE_SESSION_ID", "aaa1".to_owned())];
    has(&sandbox.run(&[]).ok(), &["claude aaa1", "the calling session"]);
}

#[test]
fn with_no_session_it_says_where_it_looked() {
    let sandbox = Sandbox::new();
    has(&sandbox.run(&[]).refused(), &["~/.claude/projects", "~/.codex/sessions", "derot demo"]);
    assert_eq!(
        sandbox.run(&["sessions", "--json"]).json(),
        json!({"schema": 1, "sessions": [], "total": 0, "left_out": 0})
    );
}

#[test]
fn a_project_has_its_subfolders_sessions_and_not_its_neighbours() {
    let sandbox = Sandbox::with_git();
    for (id, suffix) in [("root", ""), ("below", "/api"), ("beside", "-api")] {
        let mut log = sandbox.session(id);
        log.cwd += suffix;
        fs::create_dir_all(&log.cwd).unwrap();
        sandbox.save(log.user("Fix it.").edit("app.py", "a", "b"));
    }
    assert_eq!(ids(sandbox.run(&["sessions", "--json"]).json()), ["below", "root"]);
    assert_eq!(
        ids(sandbox.run(&["sessions", "--all", "--json"]).json()),
        ["below", "beside", "root"]
    );
    has(&sandbox.run(&["handoff", "below", "--stdout"]).ok(), &["api/app.py"]);
}

#[test]
fn each_agent_s_folder_can_be_moved() {
    let mut sandbox = Sandbox::new();
    for (variable, path, sample) in [
        (
            "CLAUDE_CONFIG_DIR",
            "projects/-shop/a.jsonl",
            "claude/resumed/00000000-0000-4000-8000-000000000001.jsonl",
        ),
        (
            "CODEX_HOME",
            "sessions/2026/12/25/rollout-2026-12-25T05-00-00-a.jsonl.zst",
            "codex/basic.jsonl.zst",
        ),
        ("GEMINI_CLI_HOME", ".gemini/tmp/shop/chats/session-a.jsonl", "gemini/basic.jsonl"),
    ] {
        let folder = sandbox.home.join(variable);
        put(&folder.join(path), fs::read(fixture(sample)).unwrap());
        sandbox.vars.push((variable, folder.to_str().unwrap().to_owned()));
    }
    has(&sandbox.run(&["sessions", "--all"]).ok(), &["claude", "codex", "gemini"]);
}

#[test]
fn sessions_agree_with_check_cached_or_not() {
    let sandbox = Sandbox::new();
    put(&sandbox.home.join("logs/demo.jsonl"), sandbox.run(&["demo", "--log"]).ok());
    let folder = sandbox.home.join("logs");
    let list = |flags: &[&str]| {
        sandbox.run(&[&["sessions", "--json", folder.to_str().unwrap()], flags].concat()).json()
    };
    let uncached = list(&["--no-cache"]);
    assert!(!sandbox.home.join(".cache").exists());
    assert_eq!([list(&[]), list(&[])], [uncached.clone(), uncached.clone()]);

    let mut checked = sandbox.run(&["check", "--json", folder.to_str().unwrap()]).json();
    for finding in checked["findings"].as_array_mut().unwrap() {
        finding.as_object_mut().unwrap().remove("evidence").unwrap();
    }
    for key in ["findings", "verdict", "rests_on", "counts", "moment"] {
        assert_eq!(uncached["sessions"][0][key], checked[key], "{key}");
    }
}

#[test]
fn the_cache_follows_the_log_the_settings_and_its_own_damage() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.tokens = 80_000;
    sandbox.save(log.user("Look.").reply("Seen."));
    let verdict = |flags: &[&str]| {
        sandbox.run(&[&["sessions", "--json"], flags].concat()).json()["sessions"][0]["verdict"]
            .clone()
    };
    assert_eq!([verdict(&[]), verdict(&["--profile", "conservative"])], ["healthy", "watch"]);
    log.tokens = 160_000;
    sandbox.save(log.reply("More."));
    assert_eq!(verdict(&[]), "hand-off");
    for entry in fs::read_dir(sandbox.home.join(".cache/derot")).unwrap() {
        let path = entry.unwrap().path();
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("hand-off", "healthy"))
            .unwrap();
    }
    assert_eq!(verdict(&[]), "hand-off");
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 0);
}

#[test]
fn a_large_log_is_resumed_from_its_cursor() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Fix it.").record(json!({"type": "progress", "data": "x".repeat(9 << 20)}));
    for n in 0..3 {
        log.edit("cart.py", &format!("x = {n}"), &format!("x = {}", n + 1));
        sandbox.save(log.shell("pytest", 1, &fail("test_total", "assert 4 == 3")));
        assert_eq!(sandbox.run(&["--json"]).json(), sandbox.run(&["--json", "--no-cache"]).json());
    }
    assert_eq!(sandbox.run(&["--json"]).json()["findings"].as_array().unwrap().len(), 2);
    assert_eq!(fs::read_dir(sandbox.home.join(".cache/derot")).unwrap().count(), 1);
}

#[test]
fn a_subagent_is_a_session_of_its_own_and_its_edits_reach_the_parent_s_handoff() {
    let sandbox = Sandbox::new();
    let task = json!({"description": "Fix the tax"});
    let parent =
        sandbox.save(sandbox.session("s1").user("Fix all.").tool("Agent", task, Ok("Done.")));
    let mut child = sandbox.session("s1");
    child.user("Fix the tax.").edit("tax.py", "a", "b");
    let text = child.text().replace("{\"cwd\"", "{\"isSidechain\":true,\"agentId\":\"a7\",\"cwd\"");
    put(&parent.with_extension("").join("subagents/agent-a7.jsonl"), text);

    assert_eq!(ids(sandbox.run(&["sessions", "--json"]).json()), ["a7", "s1"]);
    has(&sandbox.run(&["sessions", "-n", "1"]).ok(), &["↳ a7", "2 sessions, counting 1 subagent."]);
    lacks(&sandbox.run(&["check", "a7"]).ok(), &["pushback"]);
    let report = sandbox.run(&["--json"]).json();
    assert_eq!((&report["session"], &report["counts"]["tool_calls"]), (&json!("s1"), &json!(1)));
    let note = sandbox.run(&["handoff", "--stdout"]).ok();
    has(&note, &["tax.py"]);
    lacks(&note, &["Fix the tax."]);
}
