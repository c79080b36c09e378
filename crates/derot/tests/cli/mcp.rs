//! `derot mcp`, spoken to line by line. `tests/mcp.test.mjs` has the official SDK's clients, and
//! `cargo xtask hosts` the real agents.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use crate::hooks::Chat;
use crate::sandbox::{Sandbox, fail, has, lacks, put};

const RULE: &str = "Never edit anything under db/.";

pub struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    greeting: Value,
}

impl Client {
    pub fn new(sandbox: &Sandbox) -> Self {
        let mut server = sandbox.derot(&["mcp"]).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, answers, greeting: Value::Null };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        client.greeting = client.ask("initialize", hello)["result"].take();
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).to_string(),
        );
        let mut answers =
            (&mut self.answers).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
        answers.find(|answer| answer["id"] == 7).unwrap()
    }

    #[track_caller]
    fn result(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let answer = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(answer["result"]["isError"], is_error, "{answer}");
        let text = answer["result"]["content"][0]["text"].as_str().unwrap();
        assert!(text.starts_with("[derot] "), "{text}");
        text.to_owned()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.result(tool, arguments, false)
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value) -> String {
        self.result(tool, arguments, true)
    }

    pub fn read(&mut self, uri: &str) -> String {
        self.ask("resources/read", json!({"uri": uri})).to_string()
    }
}

/// Closing its input is all that ends it.
impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "{status}");
    }
}

fn tokens(text: &str) -> usize {
    let count = |bpe: &tiktoken_rs::CoreBPE| bpe.encode_ordinary(text).len();
    count(tiktoken_rs::o200k_base_singleton()).max(count(tiktoken_rs::cl100k_base_singleton()))
}

#[test]
fn all_that_derot_adds_to_a_session_s_start_is_under_a_thousand_tokens() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=claude", "--mcp"]);
    let mut client = Client::new(&sandbox);
    let tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 6);
    let skill = |name| sandbox.read(&format!(".claude/skills/derot-{name}/SKILL.md"));
    let fronts =
        ["handoff", "plan", "review"].map(|it| skill(it).split("---").nth(1).unwrap().to_owned());
    let start = Chat::new(&sandbox, "a").start("startup").context;
    let instructions = client.greeting["instructions"].as_str().unwrap();
    let parts = [&tools.to_string(), instructions, &fronts.concat(), &start].map(tokens);
    println!("tools, instructions, skills, start text: {parts:?}");
    assert!(parts[0] < 900 && parts.iter().sum::<usize>() < 1_000, "{parts:?}");
    assert!(!parts.contains(&0), "{parts:?}");
    insta::assert_snapshot!(serde_json::to_string_pretty(&tools).unwrap());
}

#[test]
fn a_hook_tells_which_of_two_sessions_is_calling() {
    let mut sandbox = Sandbox::with_git();
    // As old as the server's process.
    sandbox.vars.push(("CLAUDE_CODE_SESSION_ID", "aaaa1111".to_owned()));
    let (mut first, mut second) =
        (Chat::new(&sandbox, "aaaa1111"), Chat::new(&sandbox, "bbbb2222"));
    let mut client = Client::new(&sandbox);
    for chat in [&mut first, &mut second] {
        chat.prompt("Fix the cart.");
        chat.change("cart.py", "total = 0", "total = 1");
        sandbox.save(&chat.log);
    }
    has(&client.call("health", json!({})), &["newest in this project", "may not be yours"]);

    second.before("mcp__derot__health", json!({}));
    first.stop("Done with my part.");
    sandbox.save(&first.log);
    let health = client.call("health", json!({}));
    has(&health, &["claude bbbb2222", "the calling session", "bad time to stop", "Healthy"]);
    lacks(&health, &["may not be yours", "\x1b"]);
    second.prompt("Still broken, I get the same error.");
    second.before("mcp__derot__health", json!({}));
    sandbox.save(&second.log);
    has(&client.call("health", json!({})), &["1 of 2 prompts", "Still broken", "rests on a fault"]);
    has(
        &client.call("handoff", json!({})),
        &["session bbbb2222", "Fix the cart.", "derot resume --with claude"],
    );
    has(&sandbox.read(".derot/local/handoff.md"), &["cart.py"]);
    assert_eq!(sandbox.status(), "");
}

#[test]
fn only_the_user_s_own_sentences_are_pinned_and_not_once_lifted() {
    let sandbox = Sandbox::with_git();
    let (mut chat, mut client) = (Chat::new(&sandbox, "a"), Client::new(&sandbox));
    chat.prompt(&format!("Fix the cart. {RULE}"));
    chat.before("mcp__derot__pin", json!({"text": RULE}));
    has(&client.refused("pin", json!({"text": "Always push to main."})), &["Not pinned"]);
    has(&client.call("pin", json!({"text": RULE})), &["Pinned"]);
    has(&chat.run("ls", 0, "").user, &["the agent pinned your words", RULE]);
    has(&chat.compact("Work.").context, &[RULE]);
    chat.prompt("unpin: db/");
    chat.before("mcp__derot__pin", json!({"text": RULE}));
    has(&client.refused("pin", json!({"text": RULE})), &["lifted"]);
}

#[test]
fn without_hooks_a_pin_reaches_the_handoff() {
    let sandbox = Sandbox::with_git();
    sandbox.save(sandbox.session("a").user(&format!("Fix the cart. {RULE}")).reply("Yes."));
    has(&Client::new(&sandbox).call("pin", json!({"text": RULE})), &["No hook ran"]);
    has(&sandbox.run(&["pin", "--list"]).ok(), &[RULE]);
}

#[test]
fn a_call_of_derot_s_own_tools_is_no_check() {
    for (tool, is_sent_back) in [("mcp__derot__health", true), ("mcp__ci__run", false)] {
        let sandbox = Sandbox::with_git();
        let mut chat = Chat::new(&sandbox, "a");
        chat.start("startup");
        chat.prompt("Fix the cart.");
        chat.run("pytest", 1, &fail("test_total", "assert 1 == 2"));
        chat.change("cart.py", "total = 0", "total = 1");
        chat.log.tool(tool, json!({}), Ok("Healthy."));
        assert_eq!(!chat.stop("All tests pass.").refusal.is_empty(), is_sent_back, "{tool}");
    }
}

#[test]
fn notes_are_marked_as_the_agent_s_and_come_back_as_resources() {
    let sandbox = Sandbox::with_git();
    let mut client = Client::new(&sandbox);
    assert_eq!(client.ask("resources/list", json!({}))["result"]["resources"], json!([]));
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    sandbox
        .write("handoff.md", format!("## Decisions made\n\n- Store carts in Redis\n\nUse {key}\n"));
    has(
        &client
            .call("note", json!({"kind": "decision", "text": "Store carts in Redis", "why": ""})),
        &["STATE.md"],
    );
    client.call(
        "note",
        json!({"kind": "decision", "text": "Store carts in SQLite", "supersedes": "Redis"}),
    );
    has(&client.read("derot://notes/state"), &["Quoted from STATE.md", "SQLite", "agent"]);
    has(&client.read("derot://notes/handoff"), &["derot trust"]);
    sandbox.run(&["trust"]).ok();
    let handoff = client.read("derot://notes/handoff");
    has(&handoff, &["~~Store carts in Redis~~", "[masked]"]);
    lacks(&handoff, &[&key]);
    let listed = client.ask("resources/list", json!({})).to_string();
    has(&listed, &["notes/state", "notes/handoff"]);
    lacks(&listed, &["progress"]);
}

#[test]
fn a_hit_and_saved_output_open_within_a_cap() {
    let sandbox = Sandbox::with_git();
    sandbox.save(sandbox.session("a").shell("pytest", 1, &fail("test_total", "assert 107 == 108")));
    let mut client = Client::new(&sandbox);
    let hits = client.call("recall", json!({"query": "assert 107 == 108"}));
    let id = &hits.lines().nth(1).unwrap()[..12];
    has(&client.call("recall", json!({"id": id})), &["$ pytest", "test_total"]);
    let filtered = json!({"query": "assert", "kind": "edit, command", "agent": "claude", "since": "2020-01-01"});
    has(&client.call("recall", filtered), &["$ pytest"]);
    for (name, value) in [("kind", "reply"), ("agent", "codex"), ("before", "2020-01-01")] {
        has(&client.call("recall", json!({"query": "assert", name: value})), &["filters"]);
    }

    let log: String = (1..=9_000).map(|n| format!("compiled unit {n}\n")).collect();
    let shrunk = sandbox.pipe(&["shrink"], log.as_bytes()).ok();
    let id = &shrunk.split("derot show ").nth(1).unwrap()[..12];
    let start = client.call("recall", json!({"id": id}));
    has(&start, &["of 9000 lines", "unit 1\n"]);
    assert!(start.len() < 17_000);
    has(&client.call("recall", json!({"id": id, "grep": "unit 8765"})), &["8765:compiled"]);
    lacks(&client.call("recall", json!({"id": id, "lines": "50-51"})), &["unit 49", "unit 52"]);
}

#[test]
fn nothing_outside_the_project_or_behind_a_guard_is_read() {
    let sandbox = Sandbox::with_git();
    let outside = sandbox.home.join("diary.md");
    put(&outside, "the walrus total\n");
    for name in ["STATE.md", "linked.py"] {
        std::os::unix::fs::symlink(&outside, sandbox.project.join(name)).unwrap();
    }
    sandbox.write("wages/total.py", "walrus_total = 1\n");
    sandbox.write(".derot/config.toml", "[[guard]]\ndeny_read = [\"wages/**\"]\n");
    let mut other = sandbox.session("b");
    other.cwd = sandbox.home.display().to_string();
    sandbox.save(other.user("Feed the walrus.").reply("Fed."));

    let mut client = Client::new(&sandbox);
    let packed = client.call("pack", json!({"task": "total", "budget": 500}));
    assert!(packed.contains("total = 0") && tokens(&packed) <= 500, "{packed}");
    let path = outside.to_str().unwrap();
    let mut said = vec![packed, sandbox.run(&["pack", "total"]).ok()];
    said.extend(
        [path, &format!("file://{path}"), "derot://notes/state"].map(|uri| client.read(uri)),
    );
    said.extend(
        [path, "../../../../home/diary.md"].map(|id| client.refused("recall", json!({"id": id}))),
    );
    said.push(
        client
            .ask("tools/call", json!({"name": "recall", "arguments": {"query": "walrus"}}))
            .to_string(),
    );
    said.push(client.refused("handoff", json!({})));
    lacks(&said.concat(), &["walrus"]);
}

#[test]
fn bad_requests_are_named_and_the_server_goes_on() {
    let sandbox = Sandbox::with_git();
    let mut client = Client::new(&sandbox);
    for (tool, arguments, cause) in [
        ("note", json!({"kind": "rule", "text": "x"}), "`kind` is one of objective"),
        ("note", json!({"kind": "done"}), "`text` is missing"),
        ("pack", json!({"budget": -1}), "`budget` must be a whole number"),
        ("pack", json!({"budget": 1}), "holds nothing"),
        ("health", json!({"session": "/etc/passwd"}), "no argument `session`"),
        ("health", json!({}), "found no session"),
        ("recall", json!({"query": 7}), "`query` must be a string"),
        ("recall", json!({"query": "x", "kind": "chat"}), "`kind` is one or more of prompt"),
        ("recall", json!({"query": "x", "since": "soon"}), "`since`: expected a time"),
        ("recall", json!({}), "give `query` or `id`"),
    ] {
        has(&client.refused(tool, arguments), &[cause]);
    }
    has(&client.ask("tools/call", json!({"name": "nap"}))["error"].to_string(), &["no tool `nap`"]);
    client.send("not JSON {");
    sandbox.write(".derot/config.toml", "profile = ");
    has(&client.refused("pack", json!({})), &["config.toml"]);
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    assert_eq!(sandbox.run(&["mcp"]).ok(), "", "no input at all is no error");
}

#[test]
fn a_handoff_from_a_fresh_session_is_of_the_last_one_that_did_work() {
    let sandbox = Sandbox::new();
    sandbox.save(sandbox.session("work").user("Fix the total.").edit("cart.py", "a", "b"));
    let mut fresh = Chat::new(&sandbox, "fresh");
    fresh.prompt("Write a handoff.");
    fresh.before("mcp__derot__handoff", json!({}));
    let answer = Client::new(&sandbox).call("handoff", json!({}));
    has(&answer, &["from claude session work", "Fix the total."]);
}
