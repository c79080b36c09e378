//! What hooks learn of a session's window reaches every command. Each host's own rules are tested
//! with its reader.

use serde_json::{Value, json};

use crate::hooks::Chat;
use crate::sandbox::{Sandbox, fixture, has, lacks, put};

/// A model that has a window of 200k or of 1M, depending on how it was chosen.
fn at_161k(sandbox: &Sandbox) -> Chat<'_> {
    let mut chat = Chat::new(sandbox, "aaaa1111");
    chat.log.user("Fix the total.").tokens = 161_000;
    chat.log.reply("Which total?");
    sandbox.save(&chat.log);
    chat
}

fn told(model: &str, window: u64) -> Value {
    json!({"model": model, "context_window": {"context_window_size": window}})
}

fn window(sandbox: &Sandbox, args: &[&str]) -> Value {
    let context = &sandbox.run(&[&["check", "--json"], args].concat()).json()["context"];
    json!([context["window"], context["usable_window"], context["window_source"]])
}

#[test]
fn a_window_told_to_a_hook_or_the_status_line_reaches_every_command() {
    for command in [&["hook", "claude"][..], &["statusline"]] {
        let sandbox = Sandbox::new();
        let mut chat = at_161k(&sandbox);
        has(&sandbox.run(&["check"]).ok(), &["161k of 200k", "Hand off now"]);
        has(&sandbox.run(&["sessions"]).ok(), &["161k/200k"]);
        let payload = chat.payload("Stop", told("claude-opus-4-6[1m]", 1_000_000));
        sandbox.pipe(command, &payload).ok();
        // This hook's payload has no window.
        assert_eq!(chat.prompt("The cart's.").user, "");

        assert_eq!(window(&sandbox, &[]), json!([1_000_000, 1_000_000, "host"]));
        let check = sandbox.run(&["check"]).ok();
        has(&check, &["161k of 1M"]);
        lacks(&check, &["Hand off now", "assumed"]);
        has(&sandbox.run(&["sessions"]).ok(), &["161k/1M"]);
        has(&sandbox.run(&["report"]).ok(), &["<dd>1M</dd>", "Watch."]);
        has(&sandbox.run(&["export", "--format", "ndjson"]).ok(), &["\"window\":1000000"]);
        has(&sandbox.run(&["export"]).ok(), &["} 0.161"]);
    }
}

#[test]
fn the_variables_that_the_host_ran_with_reach_a_command_that_lacks_them() {
    let sandbox = Sandbox::new();
    let chat = at_161k(&sandbox);
    let mut hook = sandbox.derot(&["hook", "claude"]);
    let mut hook = hook.env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "500k").spawn().unwrap();
    let payload = chat.payload("Stop", told("claude-opus-4-6[1m]", 1_000_000));
    std::io::Write::write_all(&mut hook.stdin.take().unwrap(), &payload).unwrap();
    hook.wait().unwrap();
    assert_eq!(window(&sandbox, &[]), json!([1_000_000, 467_000, "host"]));
    sandbox.write(".derot/config.toml", "[thresholds]\nwindow = '300k'");
    assert_eq!(window(&sandbox, &[]), json!([300_000, 267_000, "config"]));
}

#[test]
fn what_was_learnt_is_about_one_model_in_one_session() {
    let sandbox = Sandbox::new();
    let mut chat = at_161k(&sandbox);
    chat.hook("Stop", told("claude-opus-4-6[1m]", 1_000_000));
    let mut fields = told("claude-haiku-4-5", 200_000);
    (fields["agent_id"], fields["agent_type"]) = (json!("a1"), json!("Explore"));
    chat.hook("SubagentStart", fields);
    assert_eq!(window(&sandbox, &["aaaa1111"])[0], 1_000_000);

    sandbox.save(sandbox.session("bbbb2222").user("Hello.").reply("Hello."));
    assert_eq!(window(&sandbox, &["bbbb2222"]), json!([200_000, 167_000, "model-table"]));

    chat.log.model = "claude-sonnet-4-6".to_owned();
    sandbox.save(chat.log.user("Go on.").reply("Yes."));
    assert_eq!(window(&sandbox, &["aaaa1111"]), json!([200_000, 167_000, "model-table"]));
}

#[test]
fn a_hook_that_ran_before_the_model_was_known_hides_nothing() {
    let sandbox = Sandbox::new();
    Chat::new(&sandbox, "aaaa1111").start("startup");
    at_161k(&sandbox);
    assert_eq!(window(&sandbox, &[]), json!([200_000, 167_000, "model-table"]));
}

#[test]
fn a_damaged_record_of_the_window_is_passed_over_and_written_again() {
    let sandbox = Sandbox::new();
    let mut chat = at_161k(&sandbox);
    put(&sandbox.home.join(".local/state/derot/sessions/claude-aaaa1111/window.json"), "{\"ver");
    assert_eq!(window(&sandbox, &[])[0], 200_000);
    chat.hook("Stop", told("claude-opus-4-6[1m]", 1_000_000));
    assert_eq!(window(&sandbox, &[])[0], 1_000_000);
}

#[test]
fn a_long_window_in_the_log_ends_when_a_request_no_longer_asks_for_it() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    for (requested, size) in [("claude-opus-4-6[1m]", 1_000_000), ("claude-opus-4-6", 200_000)] {
        let message =
            json!({"model": log.model, "content": "Yes.", "usage": {"input_tokens": 50_000}});
        log.record(json!({"type": "assistant", "requestedModel": requested, "message": message}));
        assert_eq!(sandbox.check(&log)["context"]["window"], size);
    }
}

#[test]
fn a_projects_own_threshold_is_found_from_the_folder_in_the_log() {
    let sandbox = Sandbox::with_git();
    let project = sandbox.project.to_str().unwrap();
    let trust = format!("[projects.{project:?}]\ntrust_level = 'trusted'");
    put(&sandbox.home.join(".codex/config.toml"), trust);
    sandbox.write(".codex/config.toml", "model_auto_compact_token_limit = 100_000");
    let log = std::fs::read_to_string(fixture("codex/basic.jsonl")).unwrap();
    sandbox.write("log.jsonl", log.replace("/home/dev/shop", project));
    assert_eq!(window(&sandbox, &["log.jsonl"]), json!([258_400, 100_000, "log"]));
}

#[test]
fn opencode_is_judged_by_the_limits_of_the_provider_in_its_log() {
    let sandbox = Sandbox::new();
    for (provider, model, expected) in [
        ("openai", "gpt-5.4", json!([922_000, 902_000, "model-table"])),
        ("anthropic", "claude-opus-4-6", json!([1_000_000, 968_000, "model-table"])),
        ("github-copilot", "claude-opus-4.6", json!([168_000, 148_000, "model-table"])),
    ] {
        let info =
            json!({"id": "ses_1", "projectID": "p", "directory": "/shop", "version": "1.19.5"});
        let reply = json!({"role": "assistant", "providerID": provider, "modelID": model, "tokens": {"input": 9_000}});
        let log = json!({"info": info, "messages": [{"info": reply, "parts": []}]});
        sandbox.write("export.json", log.to_string());
        assert_eq!(window(&sandbox, &["export.json"]), expected);
    }
}
