use derot_agents::Transcript;
use serde_json::{Value, json};

use crate::sandbox::{PASS, Sandbox, fail, has, lacks, put};

/// A session whose latest request had about this many tokens.
fn at(sandbox: &Sandbox, tokens: u64) -> Transcript {
    let mut log = sandbox.session("s1");
    log.user("Look at the cart.").tokens = tokens;
    log.reply("It is small.");
    log
}

#[test]
fn the_demo() {
    insta::assert_snapshot!(Sandbox::new().run(&["demo"]).ok());
}

#[test]
fn the_readme_shows_the_demo_as_it_is() {
    let demo = Sandbox::new().run(&["demo"]).ok();
    has(include_str!("../../../../README.md"), &[demo.split("\n$ derot handoff").next().unwrap()]);
}

#[test]
fn the_json_is_a_contract() {
    let report = Sandbox::new().run(&["demo", "--json"]).json();
    insta::assert_snapshot!(serde_json::to_string_pretty(&report).unwrap());
}

#[test]
fn the_verdict_follows_the_profile() {
    let sandbox = Sandbox::new();
    for (tokens, expected) in [
        (70_000, ["watch", "healthy", "healthy"]),
        (100_000, ["watch", "watch", "healthy"]),
        (151_000, ["hand-off", "hand-off", "watch"]),
        (160_000, ["hand-off", "hand-off", "hand-off"]),
    ] {
        sandbox.save(&at(&sandbox, tokens));
        let verdict =
            |profile| sandbox.run(&["--json", "--profile", profile]).json()["verdict"].clone();
        assert_eq!(["conservative", "standard", "aggressive"].map(verdict), expected, "{tokens}");
    }
}

#[test]
fn fail_on_sets_the_exit_code() {
    let sandbox = Sandbox::new();
    let codes =
        || ["watch", "hand-off"].map(|limit| sandbox.run(&["check", "--fail-on", limit]).code);
    for (tokens, expected) in [(20_000, [0, 0]), (110_000, [1, 0]), (160_000, [1, 1])] {
        sandbox.save(&at(&sandbox, tokens));
        assert_eq!(codes(), expected, "{tokens}");
    }
    sandbox.save(sandbox.session("s1").user("Hello?"));
    assert_eq!(codes(), [2, 2]);
}

#[test]
fn a_request_past_the_window_contradicts_it_and_raises_no_full_alarm() {
    let sandbox = Sandbox::new();
    let report = sandbox.check(&at(&sandbox, 260_000));
    let context = &report["context"];
    assert_eq!((&context["tokens"], &context["window"]), (&json!(260_000), &Value::Null));
    assert_eq!(
        (&context["window_source"], &report["verdict"]),
        (&json!("contradicted"), &json!("watch"))
    );
}

#[test]
fn an_unknown_model_has_no_window_until_config_gives_one() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    (log.model, log.tokens) = ("house-model".to_owned(), 130_000);
    sandbox.save(log.reply("Hello."));
    has(&sandbox.run(&[]).ok(), &["context   130k  past", "window of house-model unknown"]);
    sandbox.write(".derot/config.toml", "[models.house]\nwindow = '500k'\nworking_budget = '200k'");
    has(&sandbox.run(&[]).ok(), &["130k of 500k", "window from config", "Healthy"]);
}

#[test]
fn the_size_is_unknown_after_a_compaction() {
    let sandbox = Sandbox::new();
    let mut log = at(&sandbox, 170_000);
    let report =
        sandbox.check(log.record(json!({"type": "system", "subtype": "compact_boundary"})));
    assert_eq!(
        (&report["context"]["tokens"], &report["context"]["peak"]),
        (&Value::Null, &json!(170_000))
    );
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn a_large_window_does_not_hide_rot() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    (log.model, log.tokens) = ("claude-opus-4-7".to_owned(), 210_000);
    for (old, new) in [("x = 1", "x = 2"), ("x = 2", "x = 1"), ("x = 1", "x = 2")] {
        log.edit("cart.py", old, new).shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    }
    let report = sandbox.check(&log);
    let undone =
        report["findings"].as_array().unwrap().iter().find(|f| f["signal"] == "undone-edit");
    let lines: Vec<_> =
        undone.unwrap()["evidence"].as_array().unwrap().iter().map(|e| &e["line"]).collect();
    assert_eq!(lines, [2, 6, 10]);
    assert_eq!(report["verdict"], "hand-off");
}

#[test]
fn the_moment_follows_the_work() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let moment = |log: &Transcript| {
        let moment = &sandbox.check(log)["moment"];
        format!("{} {}", moment["good"], moment["why"].as_str().unwrap())
    };
    log.user("Rename the rate.").shell("pytest", 0, PASS);
    assert_eq!(moment(&log), "true no source has changed since `pytest` passed");
    log.edit("cart.py", "rate", "fee").edit("tax.py", "rate", "fee").edit(
        "README.md",
        "rate",
        "fee",
    );
    assert_eq!(moment(&log), "false 2 files edited since the last passing check");
    log.shell("pytest", 1, &fail("test_fee", "NameError: rate"));
    assert_eq!(moment(&log), "false in the middle of debugging: `pytest` failed");
    let todos = json!({"todos": [{"content": "Code", "status": "completed"}, {"content": "Docs", "status": "in_progress"}]});
    log.edit("api.py", "rate", "fee").shell("pytest", 0, PASS).tool("TodoWrite", todos, Ok("ok"));
    assert_eq!(moment(&log), "false in the middle of a plan: 1 of 2 to-dos open");
    log.shell("git commit -am Rename", 0, "[main 1a2b3c4] Rename");
    assert_eq!(moment(&log), "true no source has changed since the last commit");
}

#[test]
fn config_names_a_check() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Fix it.").edit("cart.py", "a", "b").shell("frob all", 1, "error: totals differ");
    log.reply("All checks pass.");
    assert_eq!(sandbox.check(&log)["findings"], json!([]));
    put(&sandbox.home.join(".config/derot/config.toml"), "checks = ['frob']");
    assert_eq!(sandbox.check(&log)["findings"][0]["signal"], "unproven-claim");
}

#[test]
fn a_bad_config_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.save(&at(&sandbox, 20_000));
    sandbox.write(".derot/config.toml", "\u{feff}version = 1\r\nprofile = 'fast'\r\n");
    has(&sandbox.run(&[]).refused(), &["config.toml:2:", "`fast`", "conservative"]);
}

#[test]
fn output_fits_a_narrow_terminal_and_colour_is_a_choice() {
    let mut sandbox = Sandbox::new();
    sandbox.vars = vec![("COLUMNS", "40".to_owned())];
    sandbox.save(&at(&sandbox, 120_000));
    for args in [&["demo"][..], &["sessions"], &["explain"], &["explain", "regression"]] {
        let out = sandbox.run(args).ok();
        assert!(out.lines().all(|line| line.chars().count() <= 40), "{out}");
        lacks(&out, &["\x1b"]);
    }
    sandbox.vars = vec![("CLICOLOR_FORCE", "1".to_owned())];
    has(&sandbox.run(&[]).ok(), &["\x1b["]);
    sandbox.vars.push(("NO_COLOR", "1".to_owned()));
    lacks(&sandbox.run(&[]).ok(), &["\x1b"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().derot(&["demo", "--log"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn every_signal_is_explained_and_in_the_manual() {
    let sandbox = Sandbox::new();
    let signals = sandbox.run(&["explain", "--json"]).json();
    for signal in signals["signals"].as_array().unwrap() {
        let name = signal["signal"].as_str().unwrap();
        has(&sandbox.run(&["explain", name]).ok(), &[name, "fires when", "what to do"]);
        has(include_str!("../../../../docs/signals.md"), &[&format!("`{name}`")]);
    }
    has(&sandbox.run(&["explain", "loop"]).refused(), &["`loop`", "repeated-call"]);
}
