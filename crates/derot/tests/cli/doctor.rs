use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use derot_store::project::Project;
use derot_store::state::State;
use derot_text::time::{MINUTE, Millis};
use serde_json::{Value, json};

use crate::machine::{CODEX, GEMINI, LOCAL};
use crate::sandbox::{Sandbox, has, lacks, put};

fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as Millis
}

fn state(sandbox: &Sandbox) -> State {
    State::open(&[("HOME", &sandbox.home)].into_iter().collect()).unwrap()
}

fn installed(agent: &str) -> Sandbox {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent", agent]);
    sandbox
}

fn report(sandbox: &Sandbox, agent: &str) -> Value {
    let run = sandbox.run(&["doctor", "--json", "--agent", agent]);
    let document: Value = serde_json::from_str(&run.out).unwrap();
    assert_eq!((&document["schema"], &document["ok"]), (&json!(1), &json!(run.code == 0)));
    document["agents"][0].clone()
}

/// What it prints when something is wrong, on one line.
#[track_caller]
fn complaint(sandbox: &Sandbox) -> String {
    let run = sandbox.run(&["doctor"]);
    assert_eq!(run.code, 1, "{run:?}");
    run.out.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn no_install_is_wrong_but_an_agent_left_out_is_not() {
    let sandbox = Sandbox::without_agents();
    has(&complaint(&sandbox), &["found none"]);
    for folder in [".claude", ".codex"] {
        fs::create_dir(sandbox.home.join(folder)).unwrap();
    }
    has(
        &complaint(&sandbox),
        &["fix: derot init --agent claude", "derot trust", "2 things to fix"],
    );
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 3, "it makes nothing");
    sandbox.init(&["--agent=claude"]);
    state(&sandbox).note_fired("claude", &Project { root: sandbox.project.clone() }, "a");
    let root = sandbox.project.to_str().unwrap();
    insta::assert_snapshot!(sandbox.run(&["doctor"]).ok().replace(root, "PROJECT"));
}

#[test]
fn a_prompt_that_ran_no_hook_is_told_from_no_session() {
    let sandbox = installed("claude");
    let mut old = sandbox.session("old");
    sandbox.save(old.user("Fix the cart.").reply("Done."));
    let mut nested = sandbox.session("nested");
    sandbox.write("vendor/.git", "");
    (nested.cwd, nested.time) = (format!("{}/vendor", nested.cwd), now());
    sandbox.save(nested.user("Fix the other cart.").reply("Done."));
    assert_eq!(report(&sandbox, "claude")["firing"], Value::Null);

    let mut new = sandbox.session("new");
    new.time = now();
    sandbox.save(new.user("Fix the cart.").reply("Done."));
    has(
        &complaint(&sandbox),
        &["ran no hook; none has run since the install", "restart Claude Code"],
    );
    state(&sandbox).note_fired("claude", &Project { root: sandbox.project.clone() }, "a");
    assert_eq!(report(&sandbox, "claude")["firing"], true);
}

#[test]
fn a_lost_binary_and_a_lost_event_are_mended_by_the_fix() {
    let mut sandbox = Sandbox::without_agents();
    let link = sandbox.put_derot_in("old");
    sandbox.init(&["--agent=claude"]);
    fs::remove_file(link).unwrap();
    has(
        &complaint(&sandbox),
        &["runs ~/old/derot, which is gone", "fix: derot init --agent claude"],
    );
    sandbox.init(&["--agent=claude"]);
    let mut settings = sandbox.settings(LOCAL);
    settings["hooks"].as_object_mut().unwrap().remove("PreCompact");
    sandbox.write(LOCAL, settings.to_string());
    has(&complaint(&sandbox), &["lacks PreCompact"]);
    sandbox.init(&["--agent=claude"]);
    sandbox.run(&["doctor"]).ok();
}

#[test]
fn claude_s_switch_follows_its_layers_and_its_files_must_be_plain_json() {
    let sandbox = installed("claude");
    put(&sandbox.home.join(".claude/settings.json"), r#"{"disableAllHooks": true}"#);
    has(&complaint(&sandbox), &["`disableAllHooks` is true in ~/.claude/settings.json"]);
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": false}"#);
    sandbox.run(&["doctor"]).ok();
    sandbox.write(LOCAL, format!("// mine\n{}", sandbox.read(LOCAL)));
    has(&complaint(&sandbox), &["line 1 has a comment"]);
}

/// The hashes are those that Codex 0.177.3 lists for a shared install.
#[test]
fn codex_needs_the_project_trusted_and_each_hook_approved_as_it_is() {
    let mut sandbox = Sandbox::without_agents();
    sandbox.put_derot_in("tools");
    sandbox.init(&["--agent=codex", "--shared"]);
    has(&complaint(&sandbox), &["does not trust this project", "until you approve", "/hooks"]);
    assert_eq!(report(&sandbox, "codex")["approved"], false);

    let root = sandbox.project.display();
    let mut config = format!("[projects.\"{root}\"]\ntrust_level = \"trusted\"\n");
    for (event, hash) in [
        ("pre_tool_use", "e30a9e2beaad18e87a3b6efeeed5048d16df245d67d7de8c3f6f227bda1cfe22"),
        ("post_tool_use", "add7fa20fd92fbda67b3e3590ee26ff9cb326eebff89e2286548525fa5e079cc"),
        ("pre_compact", "769b4bf37d89c4cfbbcdee275821bed52fedd076fc6869eebaaa1cb78f7cf363"),
        ("session_start", "7c9b95ae4b401b0b6830faf7f67c1ee80ec94c8de01704b3b53d5e176a9de422"),
        ("session_end", "052ae508d8817169649720a88202302cfa5a11eb0751e06fba02803a7baa3860"),
        ("user_prompt_submit", "8ddebcf8e0d38d15136bc888eb4c8458490579460720cfd188201804dd3c9a14"),
        ("subagent_start", "ee76aa115a1478bfeb9a48491ff10e3b8f16506aa52fbfcced21c846d5fe79fe"),
        ("stop", "94325e2b73b3bd2c9b59d9589f184521656f4a915372bbd35631eeea39f34014"),
        ("interrupt", "7a66a14071fa9bdd0fac4437af147c2ef4a6aad2348c0b8b6602d5f4bb90ff3f"),
    ] {
        config += &format!("[hooks.state.\"{root}/{CODEX}:{event}:0:0\"]\n");
        config += &format!("trusted_hash = \"sha256:{hash}\"\n");
    }
    let path = sandbox.home.join(".codex/config.toml");
    put(&path, &config);
    assert_eq!(report(&sandbox, "codex")["approved"], true);
    put(&path, format!("{config}enabled = false\n[features]\nhooks = false\n"));
    has(&complaint(&sandbox), &["1 of derot's 9 hooks turned off", "under [features]"]);
    put(&path, &config);
    sandbox.write(CODEX, sandbox.read(CODEX).replace(": 3}", ": 2}"));
    has(&complaint(&sandbox), &["2 of derot's 9 hooks", "they have changed"]);
    sandbox.write(CODEX, format!("\u{feff}{}", sandbox.read(CODEX)));
    has(
        &complaint(&sandbox),
        &["Codex cannot read .codex/hooks.json: line 1 has a byte order mark"],
    );
    assert_eq!(fs::read_to_string(path).unwrap(), config);
}

#[test]
fn gemini_needs_the_folder_trusted_and_the_hooks_enabled() {
    let sandbox = installed("gemini");
    has(&complaint(&sandbox), &["does not trust this folder"]);
    let rules = sandbox.home.join(".gemini/trustedFolders.json");
    let (home, root) = (sandbox.home.to_str().unwrap(), sandbox.project.to_str().unwrap());
    put(&rules, json!({home: "TRUST_PARENT"}).to_string());
    sandbox.run(&["doctor"]).ok();
    put(&rules, json!({"/": "TRUST_FOLDER", root: "DO_NOT_TRUST"}).to_string());
    assert_eq!(report(&sandbox, "gemini")["approved"], false);
    let settings = json!({
        "security": {"folderTrust": {"enabled": false}},
        "hooksConfig": {"enabled": false, "disabled": ["derot"]},
    });
    put(&sandbox.home.join(GEMINI), settings.to_string());
    let text = complaint(&sandbox);
    has(&text, &["`hooksConfig.enabled` is false", "/hooks enable derot"]);
    lacks(&text, &["does not trust"]);
}

#[test]
fn derot_s_own_troubles_are_named() {
    let mut sandbox = installed("claude");
    sandbox.write(".derot/config.toml", "mute = ['regression']\n");
    has(&sandbox.run(&["doctor"]).ok(), &["muted", "regression"]);
    sandbox.write(".derot/config.toml", "\nprofile = 3\n");
    put(&sandbox.home.join(".cache"), "");
    sandbox.vars.push(("DEROT_OFF", "1".to_owned()));
    has(
        &complaint(&sandbox),
        &[".derot/config.toml:2", "cannot write in ~/.cache", "unset DEROT_OFF"],
    );
}

#[test]
fn faults_are_folded_and_count_until_a_hook_runs_again() {
    let sandbox = installed("claude");
    let state = state(&sandbox);
    state.note_fault("claude", "last month's", now() - 30 * 24 * 60 * MINUTE);
    for minutes in [30, 20, 10] {
        state.note_fault("claude", "the payload is not JSON", now() - minutes * MINUTE);
    }
    let text = complaint(&sandbox);
    has(&text, &["! claude the payload is not JSON 3 times, last 10 min ago", "1 thing to fix"]);
    lacks(&text, &["last month"]);
    state.note_fired("claude", &Project { root: sandbox.project.clone() }, "a");
    has(&sandbox.run(&["doctor"]).ok(), &["the payload is not JSON"]);
}
