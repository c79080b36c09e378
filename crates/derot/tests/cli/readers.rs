//! The agents that derot reads, and has no hooks for.

use serde_json::json;

use crate::sandbox::{Sandbox, fixture, has, lacks, put, section};

fn written(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("written/{name}"))).unwrap()
}

#[test]
fn one_story_in_each_format_gives_the_same_counts_finding_and_handoff() {
    let sandbox = Sandbox::new();
    for (name, agent, estimated) in [
        ("copilot.jsonl", "copilot", true),
        ("cursor.jsonl", "cursor", true),
        ("openai.json", "messages", true),
        ("anthropic.json", "messages", true),
        ("mini-swe-agent.json", "mini-swe-agent", false),
    ] {
        let log = written(name);
        let it = sandbox.pipe(&["check", "-", "--json"], log.as_bytes()).json();
        let counts = ["responses", "tool_calls", "failed_calls", "skipped_lines"]
            .map(|key| &it["counts"][key]);
        assert_eq!(
            json!([it["agent"], it["context"]["estimated"], counts, it["findings"][0]["signal"]]),
            json!([agent, estimated, [3, 2, 1, 0], "unproven-claim"]),
            "{name}"
        );
        let evidence = it["findings"][0]["evidence"].as_array().unwrap().last().unwrap();
        has(
            log.lines().nth(evidence["line"].as_u64().unwrap() as usize - 1).unwrap(),
            &["All tests pass."],
        );
        assert_eq!(
            sandbox.pipe(&["check", "-"], log.as_bytes()).ok().contains("context   ~"),
            estimated,
            "{name}"
        );
        let note = sandbox.pipe(&["handoff", "-", "--stdout"], log.as_bytes()).ok();
        has(section(&note, "Goal"), &["Fix the total."]);
        has(&note, &["cart.py", "assert 4 == 3"]);
    }
}

#[test]
fn each_chat_of_aiders_is_a_session_and_its_notices_are_not_the_models_words() {
    let sandbox = Sandbox::with_git();
    sandbox.write(".aider.chat.history.md", written("aider.md"));
    assert_eq!(
        sandbox.run(&["sessions", "--json"]).json()["sessions"].as_array().unwrap().len(),
        2
    );
    let it = sandbox.run(&["check", "--json"]).json();
    let counts = ["responses", "tool_calls", "failed_calls"].map(|key| &it["counts"][key]);
    assert_eq!(
        json!([it["model"], it["context"]["tokens"], counts]),
        json!(["gpt-5", 2400, [2, 3, 1]])
    );
    let note = sandbox.run(&["handoff", "--stdout"]).ok();
    has(&note, &["cart.py", "Double the rate"]);
    lacks(&note, &["Try again."]);

    // A history that came with the repository is a stranger's.
    sandbox.commit(".aider.chat.history.md", &written("aider.md"), "Add a history");
    has(&sandbox.run(&["check"]).refused(), &["no session"]);
}

#[test]
fn copilots_and_cursors_sessions_are_found_by_their_project() {
    let sandbox = Sandbox::new();
    let project = sandbox.project.to_str().unwrap();
    let (store, log) = (sandbox.home.join(".copilot/session-state"), written("copilot.jsonl"));
    put(&store.join("a/events.jsonl"), log.replace("/home/dev/shop", project));
    put(&store.join("b/events.jsonl"), log.replace("c0ffee", "decade"));
    let slug = project.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path =
        format!(".cursor/projects/{}/agent-transcripts/c/c.jsonl", slug.trim_start_matches('-'));
    put(&sandbox.home.join(path), written("cursor.jsonl"));
    let listed = |args: &[&str]| sandbox.run(args).json()["sessions"].as_array().unwrap().len();
    assert_eq!((listed(&["sessions", "--json"]), listed(&["sessions", "--json", "--all"])), (2, 3));
}
