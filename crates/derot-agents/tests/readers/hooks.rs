//! What each host's hooks hear and answer, on recorded payloads.

use std::fs;
use std::path::Path;

use derot_agents::{Host, hosts};
use derot_live::hook::{Answer, Hook, Start, Trigger};
use derot_session::event::{Action, Kind, Status};
use derot_text::env::Env;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{fixture, log, read};

fn recorded(name: &str) -> Vec<String> {
    let text = fs::read_to_string(fixture(&format!("hooks/{name}.ndjson"))).unwrap();
    text.lines().map(str::to_owned).collect()
}

fn host(name: &str) -> &'static dyn Host {
    hosts().find(|host| host.name() == name).unwrap()
}

fn heard(agent: &str) -> Vec<Hook> {
    let hear = |line: &String| host(agent).parse(&Env::default(), line.as_bytes());
    recorded(agent).iter().filter_map(|line| hear(line).unwrap()).collect()
}

fn hear_in(env: &Env, agent: &str, event: &str, mut fields: Value) -> Hook {
    fields["hook_event_name"] = event.into();
    fields["session_id"] = "s1".into();
    host(agent).parse(env, fields.to_string().as_bytes()).unwrap().unwrap()
}

fn hear(agent: &str, event: &str, fields: Value) -> Hook {
    hear_in(&Env::default(), agent, event, fields)
}

#[test]
fn calls_and_results_are_as_the_log_gives_them() {
    let pairs = [
        ("claude", "claude/basic/00000000-0000-4000-8000-000000000001.jsonl", 5),
        ("codex", "codex/compact-local.jsonl", 3),
        ("gemini", "gemini/compact.jsonl", 3),
    ];
    for (agent, name, at_least) in pairs {
        let log = log(&fixture(name));
        let kinds: Vec<_> = read(&log).0.into_iter().map(|event| event.kind).collect();
        let mut compared = 0;
        for hook in heard(agent).into_iter().filter(|hook| hook.session == log.id) {
            let Trigger::AfterTool(tool, result) = hook.trigger else { continue };
            let logged = kinds.iter().find_map(|kind| match kind {
                Kind::Call(call) if call.action == tool.call.action => Some(call),
                _ => None,
            });
            // Some recordings share a session id.
            let Some(logged) = logged.filter(|call| call.action != Action::Other) else { continue };
            assert_eq!(
                (&logged.tool, logged.fingerprint),
                (&tool.call.tool, tool.call.fingerprint)
            );
            assert!(tool.call.id == logged.id || agent == "gemini");
            let end = kinds.iter().find_map(|kind| match kind {
                Kind::Result(end) if end.id == logged.id => Some(end),
                _ => None,
            });
            let end = end.unwrap();
            match agent {
                "codex" => assert_eq!(result.exit, None),
                _ => assert_eq!((result.status, result.exit), (end.status, end.exit), "{logged:?}"),
            }
            if matches!(logged.action, Action::Shell { .. }) {
                assert_eq!(result.output, end.output);
            }
            compared += 1;
        }
        assert!(compared >= at_least, "{agent}: {compared}");
    }
}

#[test]
fn codex_names_patches_scripts_and_subagents_in_its_own_way() {
    let hooks = heard("codex");
    let calls = || {
        hooks.iter().filter_map(|hook| match &hook.trigger {
            Trigger::BeforeTool(tool) => Some((hook, &tool.call)),
            _ => None,
        })
    };
    assert!(calls().any(|(_, c)| matches!(&c.action, Action::Edit(e) if e[0].path == "cart.py")));
    assert!(calls().any(|(_, call)| matches!(call.action, Action::Delegate { .. })));
    let (_, inner) = calls().find(|(hook, _)| hook.subagent.is_some()).unwrap();
    let (events, _) = read(&log(&fixture("codex/subagent-child.jsonl")));
    assert!(events.iter().any(|event| event.kind == Kind::Call(inner.clone())), "{inner:?}");
}

#[test]
fn only_a_persons_words_are_a_prompt() {
    let brief = "derot brief: notes on earlier work";
    let cases = [
        ("claude", "<task-notification>\npin: x\n</task-notification>", None),
        ("claude", "<ide_selection>pin: x</ide_selection>\nFix it.", Some("Fix it.")),
        ("codex", "<subagent_notification>pin: x</subagent_notification>", None),
        ("codex", "# Open tabs\npin: x\n## My request for Codex:\nFix it.", Some("Fix it.")),
        ("gemini", "<hook_context>[derot] pin: x</hook_context>\n\nFix it.", Some("Fix it.")),
        ("gemini", "Please continue.", None),
        ("opencode", "\"Fix it.\"", Some("Fix it.")),
    ];
    let common = hosts().flat_map(|agent| {
        [(agent.name(), "[derot] Run the tests.", None), (agent.name(), brief, Some(brief))]
    });
    for (agent, prompt, expected) in cases.into_iter().chain(common) {
        let event = if agent == "gemini" { "BeforeAgent" } else { "UserPromptSubmit" };
        let Trigger::Prompt(typed) = hear(agent, event, json!({"prompt": prompt})).trigger else {
            panic!("{agent}: {prompt}")
        };
        assert_eq!(typed.as_deref(), expected, "{agent}");
    }
}

#[test]
fn a_stop_tells_only_what_is_known() {
    let stop = |agent, event, fields| match hear(agent, event, fields).trigger {
        Trigger::Stop(stop) => (stop.reply, stop.continued, stop.waiting),
        other => panic!("{other:?}"),
    };
    let gemini = |text| stop("gemini", "AfterAgent", json!({"prompt_response": text})).0;
    assert_eq!(gemini("Done."), Some("Done.".into()));
    assert_eq!(gemini("Tests pass.\nNow one fails."), None);
    assert_eq!(gemini("[no response text]"), Some(String::new()));
    let busy = json!({"stop_hook_active": true, "background_tasks": [{"status": "running"}]});
    assert_eq!(stop("claude", "Stop", busy), (None, true, true));
    assert_eq!(stop("codex", "Stop", json!({"last_assistant_message": null})).0.unwrap(), "");
}

#[test]
fn compactions_are_heard_only_when_real() {
    let has = |agent, is: fn(&Trigger) -> bool| heard(agent).iter().any(|hook| is(&hook.trigger));
    for agent in ["claude", "codex"] {
        assert!(has(agent, |t| matches!(t, Trigger::BeforeCompaction)));
        assert!(has(agent, |t| matches!(t, Trigger::Start(Start::Compacted))));
    }
    assert!(!has("gemini", |t| matches!(t, Trigger::BeforeCompaction)));
}

#[test]
fn a_bare_or_damaged_call_still_reaches_the_guards() {
    let tools = [
        ("claude", "PreToolUse", "Bash"),
        ("codex", "PreToolUse", "Bash"),
        ("gemini", "BeforeTool", "run_shell_command"),
        ("opencode", "PreToolUse", "bash"),
    ];
    for (agent, event, tool) in tools {
        let call = format!(
            r#""hook_event_name":"{event}","tool_name":"{tool}","tool_input":{{"command":"cat .env"}}}}"#
        );
        let damage =
            b"\xef\xbb\xbf {\"cwd\":7,\"transcript_path\":null,\"model\":[],\"a\":\"\\ud800\xff\",";
        for start in [b"{".as_slice(), damage] {
            let payload = [start, call.as_bytes(), b"\r\n"].concat();
            let hook = host(agent).parse(&Env::default(), &payload).unwrap().unwrap();
            let Trigger::BeforeTool(tool) = hook.trigger else { panic!("{agent}") };
            assert_eq!(tool.call.action, Action::Shell { command: "cat .env".into(), cwd: None });
            assert_eq!((hook.session.as_str(), hook.cwd.as_path()), ("", Path::new("")));
        }
    }
}

#[test]
fn an_unknown_tool_gives_its_strings() {
    let call = json!({"tool_name": "mcp__fs__read", "tool_input": {"a": {"paths": [".env"]}}});
    let Trigger::BeforeTool(tool) = hear("claude", "PreToolUse", call).trigger else { panic!() };
    assert_eq!(tool.arguments, [("paths".to_owned(), ".env".to_owned())]);
}

#[test]
fn foreign_payloads_are_named() {
    let error =
        |agent, text: &str| host(agent).parse(&Env::default(), text.as_bytes()).unwrap_err();
    assert!(error("claude", r#"{"hook_event_name":"preToolUse"}"#).contains("another host"));
    assert!(error("codex", r#"{"hook_event_name":"BeforeTool"}"#).contains("another host"));
    assert!(error("gemini", r#"{"hook_event_name":"PreToolUse"}"#).contains("another host"));
    assert!(error("opencode", r#"{"hook_event_name":"Stop","derot_plugin":2}"#).contains("newer"));
    assert!(error("claude", r#"{"hook_event_name":"Stop"}"#).contains("session_id"));
    assert!(error("claude", "[1]").contains("JSON object"));
}

#[test]
fn a_log_is_the_actors_own_and_is_searched_for_only_between_tools() {
    let home = tempfile::tempdir().unwrap();
    let env = Env::from_iter([("HOME", home.path())]);
    let own = home.path().join(".claude/projects/-shop/s1.jsonl");
    let child = home.path().join(".claude/projects/-shop/s1/subagents/agent-a1.jsonl");
    let rollout = home.path().join(".codex/sessions/1/2/3/rollout-2026-01-01T00-00-00-s1.jsonl");
    for path in [&own, &child, &rollout] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "{}\n").unwrap();
    }
    let found = |agent, event, path: &Path, child: &str| {
        let fields = json!({"transcript_path": path, "agent_id": child, "tool_name": "Bash"});
        host(agent).log(&env, &hear_in(&env, agent, event, fields)).map(|log| log.path)
    };
    let gone = home.path().join("gone.jsonl");
    assert_eq!(found("claude", "PreToolUse", &own, "a1"), Some(child));
    assert_eq!(found("claude", "PreToolUse", &own, "a2"), None);
    assert_eq!(found("claude", "PreToolUse", &gone, ""), None);
    assert_eq!(found("claude", "Stop", home.path(), ""), Some(own));
    assert_eq!(found("codex", "Stop", &gone, ""), Some(rollout));
}

#[test]
fn answers_hold_only_what_the_hook_can_carry() {
    let text = |text: &str| Some(text.to_owned());
    let all = Answer {
        context: text("c"),
        user: text("u"),
        refusal: text("r"),
        pause: text("p"),
        ..Answer::default()
    };
    let printed = |agent, event| {
        let hook = hear(agent, event, json!({"tool_name": "x"}));
        assert_eq!(host(agent).answer(&hook, &Answer::default()), "");
        host(agent).answer(&hook, &all)
    };
    let said = |agent, event| serde_json::from_str::<Value>(&printed(agent, event)).unwrap();
    for agent in ["claude", "codex"] {
        let denial = json!({"hookEventName": "PreToolUse", "additionalContext": "c",
            "permissionDecision": "deny", "permissionDecisionReason": "r"});
        let denial = json!({"systemMessage": "u", "hookSpecificOutput": denial});
        assert_eq!(said(agent, "PreToolUse"), denial);
        let block = json!({"systemMessage": "u", "decision": "block", "reason": "r"});
        assert_eq!(said(agent, "Stop"), block);
        assert_eq!(printed(agent, "SessionEnd"), "");
    }
    assert_eq!(printed("claude", "PreCompact"), "c");
    assert_eq!(said("claude", "PostToolUse")["continue"], false);
    assert_eq!(said("codex", "PostToolUse")["continue"], Value::Null);
    let deny = json!({"systemMessage": "u", "decision": "deny", "reason": "r"});
    assert_eq!(said("gemini", "BeforeTool"), deny);
    assert_eq!(said("opencode", "PostToolUse"), json!({"context": "c", "user": "u", "pause": "p"}));
}

#[test]
fn opencode_gives_a_commands_exit_code() {
    let fields = json!({"tool_name": "bash", "tool_use_id": "c1", "tool_input": {"command": "make"},
        "tool_response": {"output": "boom", "metadata": {"exit": 2}}});
    let Trigger::AfterTool(_, result) = hear("opencode", "PostToolUse", fields).trigger else {
        panic!()
    };
    assert_eq!((result.id.as_str(), result.status, result.exit), ("c1", Status::Failed, Some(2)));
}

#[test]
fn the_status_line_counts_cached_tokens_and_knows_no_size_at_first() {
    let sizes = recorded("claude-status").into_iter().map(|line| {
        let hook = host("claude").parse_status(line.as_bytes()).unwrap();
        assert_eq!(
            (hook.model.unwrap().as_str(), hook.limits.context),
            ("claude-opus-5-6", Some(1_000_000))
        );
        let Trigger::Status(tokens) = hook.trigger else { panic!() };
        tokens
    });
    assert_eq!(sizes.collect::<Vec<_>>(), [None, Some(43_000)]);
}

proptest! {
    #[test]
    fn a_field_of_any_type_costs_at_most_an_error(agent in 0..3usize, line: usize, field: usize, value in 0..6usize) {
        let lines = recorded(hosts().nth(agent).unwrap().name());
        let mut payload: serde_json::Map<_, _> = serde_json::from_str(&lines[line % lines.len()]).unwrap();
        let key = payload.keys().nth(field % payload.len()).unwrap().clone();
        payload[&key] = [json!(null), json!(-1), json!(""), json!("{é"), json!([[]]), json!({"a": 1})][value].clone();
        let needed = ["hook_event_name", "session_id", "tool_name"].contains(&key.as_str());
        let heard = hosts().nth(agent).unwrap().parse(&Env::default(), Value::from(payload).to_string().as_bytes());
        prop_assert!(needed || heard.is_ok(), "{key}: {heard:?}");
    }
}
