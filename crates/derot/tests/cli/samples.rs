//! Logs recorded from the real clients give the values that their scripts set.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, fixture, has, lacks, put, section};

/// Context (prompt and output), calls, failed calls, compactions.
type Values = (Option<u64>, u64, u64, u64);

const CLAUDE: &[(&str, u64, Values)] = &[
    ("basic", 8, (Some(28_030), 8, 3, 0)),
    ("hook-injection", 8, (Some(28_050), 6, 2, 0)),
    ("hook-failures", 11, (Some(31_050), 9, 2, 0)),
    ("compact-manual", 4, (Some(23_050), 2, 0, 1)),
    ("compact-auto", 6, (Some(31_050), 5, 0, 1)),
    ("interactive", 5, (Some(21_050), 3, 2, 1)),
    ("interleaved", 2, (Some(31_050), 2, 0, 0)),
    ("subagent", 3, (Some(23_050), 1, 0, 0)),
    ("subagent/00000000-0000-4000-8000-000000000008/subagents", 3, (Some(9_550), 1, 0, 0)),
    ("resumed", 4, (Some(151_050), 2, 0, 0)),
    ("forked", 5, (Some(152_050), 2, 0, 0)),
    ("pruned", 5, (Some(23_050), 3, 0, 0)),
    ("api-error", 1, (Some(45_050), 1, 0, 0)),
    ("api-retry", 1, (Some(21_050), 0, 0, 0)),
    ("sigint", 1, (Some(22_050), 1, 1, 0)),
    ("sigterm-resumed", 2, (Some(24_050), 1, 1, 0)),
    ("empty-reply", 0, (None, 0, 0, 0)),
];

const OTHERS: &[(&str, Values)] = &[
    ("codex/basic.jsonl", (Some(25_300), 5, 2, 0)),
    ("codex/basic.jsonl.zst", (Some(25_300), 5, 2, 0)),
    ("codex/resumed.jsonl", (Some(26_010), 5, 2, 0)),
    ("codex/fork.jsonl", (Some(27_010), 0, 0, 0)),
    ("codex/code-mode.jsonl", (Some(13_200), 3, 2, 0)),
    ("codex/compact-local.jsonl", (Some(9_540), 3, 1, 1)),
    ("codex/compact-encrypted.jsonl", (Some(9_540), 3, 1, 1)),
    ("codex/subagent-parent.jsonl", (Some(12_050), 2, 0, 0)),
    ("codex/subagent-child.jsonl", (Some(6_050), 1, 0, 0)),
    ("codex/hooked.jsonl", (Some(1_050), 15, 4, 0)),
    ("codex/long-command.jsonl", (Some(1_050), 3, 1, 0)),
    ("codex/interrupted.jsonl", (Some(1_050), 1, 1, 0)),
    ("codex/overflow.jsonl", (Some(258_400), 0, 0, 0)),
    ("codex/old-0.97.jsonl", (Some(12_200), 2, 1, 1)),
    ("codex/old-0.22.jsonl", (None, 2, 1, 0)),
    ("gemini/basic.jsonl", (Some(25_300), 5, 2, 0)),
    ("gemini/resumed.jsonl", (Some(26_010), 5, 2, 0)),
    ("gemini/compact.jsonl", (Some(9_540), 3, 1, 1)),
    ("gemini/subagent-parent.jsonl", (Some(12_050), 1, 0, 0)),
    ("gemini/subagent-child.jsonl", (Some(6_050), 2, 0, 0)),
    ("gemini/hooked.jsonl", (Some(1_050), 11, 6, 0)),
    ("gemini/old-0.22.json", (Some(12_200), 2, 2, 0)),
    ("opencode/basic-export.json", (Some(25_300), 5, 2, 0)),
    ("opencode/old-1.1", (Some(12_200), 2, 1, 0)),
];

fn values(report: &Value) -> Values {
    assert_eq!((&report["schema"], &report["counts"]["skipped_lines"]), (&json!(1), &json!(0)));
    let context = |key: &str| report["context"][key].as_u64();
    let count = |key: &str| report["counts"][key].as_u64().unwrap();
    let size =
        context("tokens").zip(context("last_output")).map(|(prompt, output)| prompt + output);
    (size, count("tool_calls"), count("failed_calls"), count("compactions"))
}

#[test]
fn claude_code() {
    let sandbox = Sandbox::new();
    for (name, responses, expected) in CLAUDE {
        let report = sandbox.run(&["check", "--json", &fixture(&format!("claude/{name}"))]).json();
        assert_eq!(values(&report), *expected, "{name}");
        assert_eq!(report["counts"]["responses"], *responses, "{name}");
    }
}

#[test]
fn the_other_agents() {
    let sandbox = Sandbox::new();
    for (name, expected) in OTHERS {
        let report = sandbox.run(&["check", "--json", &fixture(name)]).json();
        assert_eq!(values(&report), *expected, "{name}");
        assert!(name.starts_with(report["agent"].as_str().unwrap()), "{name}");
    }
}

#[test]
fn opencode_databases() {
    let basic = [(Some(26_010), 5, 2, 0), (Some(27_010), 5, 2, 0)];
    let subagent = [(Some(6_050), 1, 0, 0), (Some(12_050), 1, 0, 0)];
    for (name, expected) in
        [("basic", &basic[..]), ("compact", &[(Some(9_540), 3, 1, 1)]), ("subagent", &subagent)]
    {
        let sandbox = Sandbox::new();
        let path = sandbox.home.join(".local/share/opencode/opencode.db");
        put(&path, "");
        let dump = std::fs::read_to_string(fixture(&format!("opencode/{name}.sql"))).unwrap();
        let database = rusqlite::Connection::open(&path).unwrap();
        database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {dump}")).unwrap();

        let listed = sandbox.run(&["sessions", "--all", "--json"]).json();
        let ids =
            listed["sessions"].as_array().unwrap().iter().map(|s| s["session"].as_str().unwrap());
        let mut found: Vec<_> =
            ids.map(|id| values(&sandbox.run(&["check", id, "--json"]).json())).collect();
        found.sort();
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn refusals_are_a_part_of_the_failures() {
    let sandbox = Sandbox::new();
    for (name, refused) in [("basic", 0), ("hook-failures", 2), ("interactive", 2), ("sigint", 1)] {
        let report = sandbox.run(&["check", "--json", &fixture(&format!("claude/{name}"))]).json();
        assert_eq!(report["counts"]["refused_calls"], refused, "{name}");
    }
}

#[test]
fn no_handoff_takes_machine_text_for_the_user() {
    let sandbox = Sandbox::new();
    let claude = CLAUDE.iter().map(|(name, ..)| format!("claude/{name}"));
    // Gemini logs a stop hook's feedback exactly as it logs a prompt.
    let others = OTHERS
        .iter()
        .filter(|(name, _)| !["gemini/hooked.jsonl", "gemini/compact.jsonl"].contains(name));
    for name in claude.chain(others.map(|(name, _)| name.to_string())) {
        let note = sandbox.run(&["handoff", "--stdout", &fixture(&name)]).ok();
        has(section(&note, "Goal"), &["The session started with"]);
        let machine =
            ["<task-notification", "<environment_context", "<session_context", "MK_S", "<vendor"];
        lacks(section(&note, "Goal"), &machine);
    }
}
