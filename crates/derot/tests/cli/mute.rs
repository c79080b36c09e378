use crate::sandbox::{Sandbox, has, lacks, put};

#[test]
fn a_muted_signal_is_silent_and_check_says_so() {
    let sandbox = Sandbox::new();
    let config = sandbox.home.join(".config/derot/config.toml");
    put(&config, "# mine\nversion = 1\n\n[hooks] # quiet\nstop_gate = false\n");
    let log = sandbox.run(&["demo", "--log"]).ok();
    let check = |args: &[&str]| sandbox.pipe(args, log.as_bytes()).ok();
    has(&check(&["check", "-", "--json"]), &["fix-loop"]);

    for _ in 0..2 {
        sandbox.run(&["mute", "Fix_Loop"]).ok();
    }
    assert_eq!(
        std::fs::read_to_string(&config).unwrap(),
        "# mine\nversion = 1\nmute = [\"fix-loop\"]\n\n[hooks] # quiet\nstop_gate = false\n"
    );
    lacks(&check(&["check", "-", "--json"]), &["fix-loop"]);
    has(&check(&["check", "-"]), &["Muted: fix-loop"]);
    has(&sandbox.run(&["mute"]).ok(), &["fix-loop", "~/.config/derot/config.toml"]);

    sandbox.run(&["mute", "fix-loop", "--undo"]).ok();
    lacks(&check(&["check", "-"]), &["Muted"]);
}

#[test]
fn the_project_has_its_own_list() {
    let sandbox = Sandbox::new();
    sandbox.run(&["mute", "regression", "--project"]).ok();
    assert_eq!(sandbox.read(".derot/config.toml"), "version = 1\nmute = [\"regression\"]\n");
    assert_eq!(sandbox.run(&["mute", "--json"]).json()["muted"][0]["scope"], "project");
    has(&sandbox.run(&["mute", "regression", "--undo"]).err, &["still mutes", "--project"]);
}

#[test]
fn an_unknown_signal_lists_the_known() {
    has(&Sandbox::new().run(&["mute", "loops"]).refused(), &["`loops`", "circular-fix"]);
}

#[test]
fn a_signal_that_is_gone_can_still_be_listed_and_unmuted() {
    let sandbox = Sandbox::new();
    let config = sandbox.home.join(".config/derot/config.toml");
    put(&config, "version = 1\nmute = [\"stale-read\", \"regression\"]\n");
    let log = sandbox.run(&["demo", "--log"]).ok();
    has(&sandbox.pipe(&["check", "-"], log.as_bytes()).ok(), &["Muted: regression, stale-read"]);
    has(&sandbox.run(&["mute"]).ok(), &["stale-read", "no longer"]);
    has(&sandbox.run(&["explain", "stale-read"]).refused(), &["any more"]);

    sandbox.run(&["mute", "stale-read", "--undo"]).ok();
    lacks(&sandbox.run(&["mute"]).ok(), &["stale-read"]);
}
