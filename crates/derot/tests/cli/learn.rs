use std::fs;
use std::path::PathBuf;

use derot_agents::Transcript;
use serde_json::{Value, json};

use crate::hooks::Chat;
use crate::sandbox::{PASS, Sandbox, has, lacks};

const NO_PYTHON: &str = "/bin/bash: line 1: python: command not found";
const RULE: &str = "Never mock the database in tests.";

/// Saves so many sessions, an hour apart.
fn past(sandbox: &Sandbox, ids: &[&str], write: impl Fn(&mut Transcript)) -> Vec<PathBuf> {
    let one = |(hour, id): (i64, &&str)| {
        let mut log = sandbox.session(id);
        log.time += hour * 3_600_000;
        write(log.user("Add a fee"));
        sandbox.save(log.reply("Done."))
    };
    (0..).zip(ids).map(one).collect()
}

fn stumble(log: &mut Transcript) {
    log.shell("python -m pytest", 127, NO_PYTHON).shell("uv run pytest", 0, PASS);
}

fn proposals(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run(&["learn", "--json"]).json()["proposals"].as_array().unwrap().clone()
}

fn first_id(sandbox: &Sandbox) -> String {
    proposals(sandbox)[0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn an_accepted_rule_is_a_trusted_pin() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["s1", "s2"], |log| _ = log.user(RULE));
    let (found, id) = (&proposals(&sandbox)[0], first_id(&sandbox));
    assert_eq!((&found["kind"], &found["text"]), (&json!("rule"), &json!(RULE)));
    assert_eq!(
        (&found["evidence"][0]["session"], &found["evidence"][0]["line"]),
        (&json!("s2"), &json!(2))
    );
    has(&sandbox.run(&["learn"]).ok(), &[&id, "you said it in 2 sessions", "claude s1, line 2"]);
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 0);

    has(
        &sandbox.run(&["learn", "--accept", &id, "--dismiss", "nope"]).refused(),
        &["no proposal nope"],
    );
    sandbox.run(&["learn", "--accept", &id, "--text", "Tests use a real Postgres."]).ok();
    has(&Chat::new(&sandbox, "s3").start("startup").context, &["Tests use a real Postgres."]);
    assert!(proposals(&sandbox).is_empty());
}

#[test]
fn a_dismissal_outlasts_the_cache_and_new_evidence() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["s1", "s2"], stumble);
    let id = first_id(&sandbox);
    past(&sandbox, &["s3"], stumble);
    assert_eq!(first_id(&sandbox), id);
    sandbox.run(&["learn", "--dismiss", &id]).ok();
    fs::remove_dir_all(sandbox.home.join(".cache")).unwrap();
    past(&sandbox, &["s4"], stumble);
    assert!(proposals(&sandbox).is_empty());
}

#[test]
fn an_accepted_check_holds_a_push_back_and_a_rules_file_gives_a_guard() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "# Rules\n\n- Never edit `db/`.\n");
    past(&sandbox, &["s1", "s2"], |log| {
        log.edit("db/a.py", "a", "b").shell("git push", 0, "").reply("Pushed.");
        log.user("lint failed in CI").shell("ruff check", 0, "All checks passed!");
    });
    let found = proposals(&sandbox);
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["kind"])), ["check", "guard"]);
    for proposal in &found {
        sandbox.run(&["learn", "--accept", proposal["id"].as_str().unwrap()]).ok();
    }
    let mut chat = Chat::new(&sandbox, "s3");
    chat.change("cart.py", "a", "b");
    has(&chat.before_shell("git push").refusal, &["Run `ruff check` before you push."]);
    has(&chat.before_shell("rm db/a.py").refusal, &["Never edit `db/`."]);
}

#[test]
fn a_check_that_fails_after_a_hand_back_joins_the_configs_checks() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["s1", "s2"], |log| {
        log.edit("a.py", "a", "b").reply("Done.").user("the tests fail").shell("pytest", 0, PASS);
    });
    sandbox.run(&["learn", "--accept", &first_id(&sandbox)]).ok();
    has(&sandbox.read(".derot/config.toml"), &["checks = [\"pytest\"]"]);
    lacks(&Chat::new(&sandbox, "s3").start("startup").user, &["trust"]);
}

#[test]
fn an_agent_decides_nothing() {
    let mut sandbox = Sandbox::new();
    past(&sandbox, &["s1", "s2"], stumble);
    let id = first_id(&sandbox);
    has(
        &Chat::new(&sandbox, "s3").before_shell(&format!("derot learn --dismiss {id}")).refusal,
        &["Denied"],
    );
    sandbox.vars.push(("CLAUDECODE", "1".into()));
    has(&sandbox.run(&["learn", "--accept", &id]).refused(), &["only the user"]);
}

#[test]
fn a_known_error_gets_one_line_though_learn_was_never_run() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["s1"], stumble);
    let mut chat = Chat::new(&sandbox, "s2");
    chat.start("startup");
    assert_eq!(chat.run("ruby a.rb", 127, "sh: 1: ruby: not found").context, "");
    assert_eq!(chat.run("cat old.log", 0, NO_PYTHON).context, "");
    assert_eq!(
        chat.run("python -m pytest -q | tail", 0, NO_PYTHON).context,
        "[derot] Known error: in an earlier session here (claude s1, 2026-03-02), `uv run pytest` \
         worked in place of `python -m pytest`."
    );
    lacks(&chat.run("python -m pytest", 127, NO_PYTHON).context, &["Known error"]);

    sandbox.run(&["recall", "--forget", "s1"]).ok();
    assert_eq!(Chat::new(&sandbox, "s3").run("python -m pytest", 127, NO_PYTHON).context, "");
}

#[test]
fn an_accepted_trap_outlives_the_logs() {
    let sandbox = Sandbox::new();
    let logs = past(&sandbox, &["s1", "s2"], stumble);
    let id = first_id(&sandbox);
    sandbox.run(&["learn", "--accept", &id]).ok();
    logs.iter().for_each(|log| fs::remove_file(log).unwrap());
    fs::remove_dir_all(sandbox.home.join(".cache")).unwrap();
    let mut chat = Chat::new(&sandbox, "s3");
    has(&chat.start("startup").context, &["Known traps here:\n- Use `uv run pytest`"]);
    has(
        &chat.run("python -m pytest", 127, NO_PYTHON).context,
        &["Known error: Use `uv run pytest`"],
    );
    sandbox.run(&["learn", "--dismiss", &id]).ok();
    lacks(&Chat::new(&sandbox, "s4").start("startup").context, &["traps"]);
}

#[test]
fn a_start_mentions_new_proposals_at_most_once_a_week() {
    let sandbox = Sandbox::new();
    let start = |id| Chat::new(&sandbox, id).start("startup");
    past(&sandbox, &["s1", "s2"], |log| _ = log.user(RULE));
    let said = start("n1");
    has(&said.user, &[RULE, "derot learn"]);
    lacks(&said.context, &[RULE]);
    past(&sandbox, &["s3", "s4"], stumble);
    assert_eq!(start("n2").user, "");

    let project = fs::read_dir(sandbox.home.join(".local/state/derot/projects")).unwrap().next();
    let path = project.unwrap().unwrap().path().join("mentioned.json");
    let age = || {
        let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        record["time"] = json!(record["time"].as_i64().unwrap() - 8 * 86_400_000);
        fs::write(&path, record.to_string()).unwrap();
    };
    age();
    has(&start("n3").user, &["suggest a change", "uv run pytest"]);
    age();
    assert_eq!(start("n4").user, "");
}

#[test]
fn init_shows_the_best_proposals_and_the_next_start_does_not() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["s1", "s2"], |log| _ = log.user(RULE));
    has(&sandbox.run(&["init", "--agent", "claude", "--yes"]).ok(), &[RULE, "derot learn"]);
    lacks(&Chat::new(&sandbox, "s3").start("startup").user, &[RULE]);
}

#[test]
fn unused_skills_and_servers_are_read_from_the_logs() {
    let sandbox = Sandbox::new();
    past(&sandbox, &["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"], |log| {
        let skills = "- slides: Make slides.\n- deploy: Ship it.\n- init: Start a rules file.";
        let tools = ["Read", "mcp__maps__route", "mcp__derot__recall"];
        log.record(json!({"type": "attachment", "attachment": {"type": "skill_listing", "content": skills}}));
        log.record(json!({"type": "attachment", "attachment": {"type": "deferred_tools_delta", "addedNames": tools}}));
        log.tool("Skill", json!({"skill": "deploy"}), Ok("Launching"));
    });
    let text = proposals(&sandbox)[0]["text"].as_str().unwrap().to_owned();
    has(&text, &["the skill `slides`", "the MCP server `maps`", "tokens"]);
    lacks(&text, &["deploy", "init", "derot"]);
}

#[test]
fn no_secret_is_shown_or_stored() {
    let sandbox = Sandbox::new();
    let secret = ["Zq8", "vT3mLx91RbWk27Hd"].concat();
    past(&sandbox, &["s1", "s2"], |log| {
        log.user(&format!("Always run the tests with DB_PASSWORD={secret} set."));
        log.shell("pytest", 1, "KeyError: 'DB_PASSWORD'");
        log.shell(&format!("DB_PASSWORD={secret} pytest"), 0, PASS);
    });
    let mut all = sandbox.run(&["learn", "--json"]).ok();
    has(&all, &["DB_PASSWORD=[masked]"]);
    for entry in fs::read_dir(sandbox.home.join(".cache/derot")).unwrap() {
        all += &fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
    }
    lacks(&all, &[&secret]);
}
