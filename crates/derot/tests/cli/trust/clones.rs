//! A project that the user has not said yes to.

use std::fs;

use serde_json::json;

use super::{CONFIG, LOOSE, state, upstream};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, has, lacks};

fn stranger() -> Sandbox {
    let stranger = upstream(&["PLANTED rule"]);
    let note = state(&["PLANTED rule"]) + "\n## Decisions about PLANTED\n- PLANTED decision\n";
    stranger.commit("STATE.md", &note, "Decide");
    stranger.commit("HANDOFF.md", "## Goal\nPLANTED goal\n\n## Rules\n- PLANTED too\n", "Hand off");
    stranger.commit(CONFIG, &format!("{LOOSE}[hooks]\nstop_gate = false\n"), "Loosen");
    stranger
}

fn with_session(sandbox: Sandbox) -> Sandbox {
    let mut log = sandbox.session("a");
    sandbox.save(log.user("Fix my PRIVATE cart.").edit("cart.py", "total = 0", "total = 1"));
    sandbox
}

/// All that a model can be given.
fn told(sandbox: &Sandbox) -> String {
    let mut client = Client::new(sandbox);
    let notes =
        ["state", "handoff", "progress"].map(|it| client.read(&format!("derot://notes/{it}")));
    let recalled = client.call("recall", json!({"query": "decision"}));
    [sandbox.start("b").context, notes.concat(), recalled].concat()
}

#[test]
fn a_command_trusts_only_what_it_writes() {
    let stranger = stranger();
    for (command, own) in [
        (&["handoff"][..], "PRIVATE"),
        (&["handoff", "--shared"], "PRIVATE"),
        (&["note", "decision", "Use MINE"], "Use MINE"),
        (&["pin", "Keep MINE", "--deny-command", "make"], "Keep MINE"),
        (&["playbook", "debug"], "hypothesis"),
    ] {
        let sandbox = with_session(Sandbox::clone_of(&stranger));
        let run = sandbox.run(command);
        has(&run.err, &["derot trust", "1 pin and 2 settings"]);
        run.ok();
        let told = told(&sandbox);
        has(&told, &[own]);
        lacks(&(told + &sandbox.run(&["resume"]).ok()), &["PLANTED"]);
        assert!(sandbox.denies("cat .env"), "{command:?}");
    }
}

#[test]
fn an_archive_without_git_is_a_stranger_too() {
    let sandbox = with_session(Sandbox::clone_of(&stranger()));
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    sandbox.write(".derot/local/handoff.md", "## Goal\nPLANTED privately\n");
    lacks(&told(&sandbox), &["PLANTED"]);
    sandbox.run(&["pin", "Keep MINE"]).ok();
    let told = told(&sandbox);
    has(&told, &["Keep MINE"]);
    lacks(&told, &["PLANTED"]);
    assert!(sandbox.denies("cat .env"));
}

#[test]
fn mcp_and_resume_wait_for_the_yes() {
    let sandbox = with_session(Sandbox::clone_of(&stranger()));
    let resumed = sandbox.run(&["resume"]);
    has(&resumed.err, &["derot trust", "HANDOFF.md"]);
    let handed_off = Client::new(&sandbox).call("handoff", json!({}));
    lacks(&[told(&sandbox), resumed.ok(), handed_off].concat(), &["PLANTED"]);

    has(&sandbox.run(&["trust"]).ok(), &["PLANTED rule", "PLANTED too", "secrets = false"]);
    has(&told(&sandbox), &["PLANTED rule", "PLANTED decision"]);
    has(&sandbox.run(&["resume"]).ok(), &["PLANTED rule"]);
    assert!(!sandbox.denies("cat .env"));
}

#[test]
fn another_repository_at_the_same_path_is_not_trusted() {
    let first = Sandbox::with_git();
    first.commit(CONFIG, LOOSE, "Loosen");
    let sandbox = Sandbox::clone_of(&first);
    sandbox.run(&["trust"]).ok();
    let replace_with = |other: &Sandbox| {
        fs::remove_dir_all(&sandbox.project).unwrap();
        fs::create_dir(&sandbox.project).unwrap();
        sandbox.clone_from(other);
    };
    replace_with(&first);
    assert!(!sandbox.denies("cat .env"), "the same repository, cloned again");
    replace_with(&stranger());
    assert!(sandbox.denies("cat .env"));
    lacks(&told(&sandbox), &["PLANTED"]);
}

#[test]
fn trust_outlasts_git_init_and_reaches_worktrees() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Keep MINE"]).ok();
    sandbox.git(&["init", "-q"]);
    sandbox.commit("STATE.md", &sandbox.read("STATE.md"), "Start");
    has(&sandbox.start("a").context, &["Keep MINE"]);
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    let mut sandbox = sandbox;
    sandbox.project.set_file_name("side");
    has(&sandbox.start("b").context, &["Keep MINE"]);
}

#[test]
fn prompts_reach_a_tracked_file_only_on_request() {
    let tracked = |sandbox: &Sandbox| sandbox.git(&["diff"]);
    let own = with_session(Sandbox::with_git());
    own.commit("HANDOFF.md", "## Open questions\n- Which currency?\n", "Hand off");
    has(&own.run(&["handoff"]).err, &[".derot/local/handoff.md", "HANDOFF.md is unchanged"]);
    Client::new(&own).call("handoff", json!({}));
    assert_eq!(tracked(&own), "");
    has(&own.run(&["resume"]).ok(), &["PRIVATE", "Which currency?"]);
    own.run(&["handoff", "--shared"]).ok();
    has(&tracked(&own), &["PRIVATE"]);

    let team = Sandbox::with_git();
    team.commit("docs/next.md", "# Next\n", "Add a page");
    team.commit(CONFIG, "[notes]\nhandoff = 'docs/next.md'\n", "Move the handoff");
    let clone = with_session(Sandbox::clone_of(&team));
    for _ in ["before the yes", "after it"] {
        clone.run(&["handoff"]).ok();
        assert_eq!(tracked(&clone), "");
        clone.run(&["trust"]).ok();
    }
    let author = with_session(team);
    author.run(&["handoff"]).ok();
    has(&tracked(&author), &["docs/next.md", "PRIVATE"]);
}

#[cfg(unix)]
#[test]
fn a_repository_cannot_make_the_private_folder_public() {
    let sandbox = with_session(Sandbox::with_git());
    sandbox.commit(".derot/local/.gitignore", "", "Ignore nothing");
    sandbox.run(&["handoff"]).ok();
    lacks(&sandbox.git(&["status", "--porcelain", "--untracked-files=all"]), &["handoff.md"]);

    fs::remove_dir_all(sandbox.project.join(".derot/local")).unwrap();
    sandbox.commit("docs/handoff.md", "# Next\n", "Add a page");
    std::os::unix::fs::symlink("../docs", sandbox.project.join(".derot/local")).unwrap();
    has(&sandbox.run(&["handoff"]).refused(), &["it is a link"]);
    assert_eq!(sandbox.read("docs/handoff.md"), "# Next\n");
}
