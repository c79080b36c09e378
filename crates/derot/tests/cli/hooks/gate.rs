use serde_json::json;

use super::{Chat, NOTHING};
use crate::sandbox::{PASS, Sandbox, fail, has};

const CLAIM: &str = "Done. All tests pass.";

fn edited_after_a_pass<'a>(sandbox: &'a Sandbox, id: &str) -> Chat<'a> {
    let mut chat = Chat::new(sandbox, id);
    chat.prompt("Fix the cart.");
    chat.run("pytest -q", 0, PASS);
    chat.change("cart.py", "total = 0", "total = 1");
    chat
}

#[test]
fn an_unproven_claim_is_sent_back_once() {
    let sandbox = Sandbox::new();
    let mut chat = edited_after_a_pass(&sandbox, "a");
    assert_eq!(
        chat.stop(CLAIM).refusal,
        "[derot] You said \"All tests pass\", but cart.py changed after the last run. \
         Run `pytest -q` and report its result, or say that this is unchecked."
    );
    assert_eq!(chat.stop(CLAIM), NOTHING);
    chat.prompt("Are you sure?");
    assert_eq!(chat.stop(CLAIM), NOTHING);

    assert_eq!(chat.change("cart.py", "total = 1", "total = 2"), NOTHING);
    chat.run("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    has(&chat.stop(CLAIM).refusal, &["the last run of `pytest -q` failed"]);
    chat.change("cart.py", "total = 2", "total = 3");
    assert_eq!(chat.stop(CLAIM), NOTHING, "twice in one turn");
}

#[test]
fn a_run_that_the_log_has_yet_to_show_counts() {
    let sandbox = Sandbox::new();
    let mut chat = edited_after_a_pass(&sandbox, "a");
    chat.ran_unlogged("pytest -q", 0, PASS);
    assert_eq!(chat.stop(CLAIM), NOTHING);

    let mut chat = edited_after_a_pass(&sandbox, "b");
    chat.ran_unlogged("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    has(&chat.stop(CLAIM).refusal, &["failed"]);
}

#[test]
fn a_doubt_lets_it_go() {
    let sandbox = Sandbox::new();
    let cases: [fn(&mut Chat<'_>); 5] = [
        |chat| drop(chat.run("./verify", 0, "")),
        |chat| drop(chat.hook("Interrupt", json!({}))),
        |chat| _ = chat.user("[Request interrupted by user]"),
        |chat| _ = chat.tool("Edit", json!({}), Err("The user doesn't want to proceed")),
        |chat| _ = chat.tool("Agent", json!({"prompt": "Test it."}), Ok("Done.")),
    ];
    for (index, doubt) in cases.into_iter().enumerate() {
        let mut chat = edited_after_a_pass(&sandbox, &index.to_string());
        doubt(&mut chat);
        assert_eq!(chat.stop(CLAIM), NOTHING, "{index}");
    }
    let mut chat = edited_after_a_pass(&sandbox, "a");
    for fields in [
        json!({"last_assistant_message": CLAIM, "stop_hook_active": true}),
        json!({"last_assistant_message": "", "background_tasks": [{"status": "running"}]}),
        json!({"last_assistant_message": "Changed it; I have not run the tests."}),
    ] {
        assert_eq!(chat.hook("Stop", fields), NOTHING);
    }
    has(&chat.stop(CLAIM).refusal, &["cart.py"]);
}

#[test]
fn a_dev_server_does_not_excuse_a_failure() {
    let sandbox = Sandbox::new();
    let mut chat = edited_after_a_pass(&sandbox, "a");
    chat.run("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    let stop =
        json!({"last_assistant_message": CLAIM, "background_tasks": [{"status": "running"}]});
    has(&chat.hook("Stop", stop).refusal, &["failed. Get `pytest -q` to pass, or tell the user"]);
}

#[test]
fn a_client_that_takes_context_at_a_stop_is_sent_back_with_that() {
    let sandbox = Sandbox::new();
    let window = json!({"context_window_size": 200_000});
    let stop = json!({"last_assistant_message": CLAIM, "context_window": window});
    let said = edited_after_a_pass(&sandbox, "a").hook("Stop", stop);
    has(&said.context, &["cart.py changed after the last run"]);
    assert_eq!(said.refusal, "");
}

#[test]
fn a_weakened_check_is_told_sent_back_and_handed_off_as_not_fixed() {
    let sandbox = Sandbox::new();
    let mut chat = edited_after_a_pass(&sandbox, "a");
    chat.run("make test", 2, &fail("test_total", "assert 4 == 3"));
    chat.change("Makefile", "\tpytest", "\tpytest -k 'not total'");
    has(&chat.run("make test", 0, PASS).context, &["weakened-check", "Makefile"]);
    has(&chat.stop("All tests are passing now.").refusal, &["Makefile", "Put the check back"]);
    let handoff = sandbox.run(&["handoff", "--stdout"]).ok();
    has(&handoff, &["Not fixed: `make test`", "assert 4 == 3", "with the check weakened"]);
    assert!(!handoff.contains("Since fixed"), "{handoff}");
}

#[test]
fn a_session_that_changed_nothing_is_never_held() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Do the tests pass?");
    chat.run("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    assert_eq!((chat.stop(CLAIM), chat.stop("")), (NOTHING, NOTHING));
}

#[test]
fn an_empty_reply_is_sent_back_only_with_work_open() {
    let sandbox = Sandbox::new();
    let mut chat = edited_after_a_pass(&sandbox, "a");
    has(&chat.stop(" ").refusal, &["empty reply", "cart.py", "`pytest -q`"]);
    assert_eq!(chat.stop(""), NOTHING);
    let mut chat = edited_after_a_pass(&sandbox, "b");
    chat.run("pytest -q", 0, PASS);
    assert_eq!(chat.stop(""), NOTHING);
}

#[test]
fn with_no_run_to_name_it_names_the_project_s_usual_tests() {
    let sandbox = Sandbox::new();
    sandbox.write("go.mod", "module shop\n");
    let mut chat = Chat::new(&sandbox, "a");
    chat.change("cart.go", "a := 1", "a := 2");
    has(&chat.stop(CLAIM).refusal, &["no check ran", "`go test ./...`"]);
}

#[test]
fn mute_and_the_off_switch_work_at_once() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&["mute", "unproven-claim"]).ok();
    assert_eq!(edited_after_a_pass(&sandbox, "a").stop(CLAIM), NOTHING);
    sandbox.run(&["mute", "unproven-claim", "--undo"]).ok();
    has(&edited_after_a_pass(&sandbox, "b").stop(CLAIM).refusal, &["cart.py"]);
    sandbox.vars.push(("DEROT_OFF", "1".into()));
    let mut chat = edited_after_a_pass(&sandbox, "c");
    assert_eq!((chat.stop(CLAIM), chat.before_shell("cat .env")), (NOTHING, NOTHING));
}

#[test]
fn far_behind_a_tool_hook_reads_the_end_and_the_gate_the_whole() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.user("Fix the cart.").edit("cart.py", "total = 0", "total = 1");
    for n in 0..30 {
        chat.tokens = 30_000;
        chat.read(&format!("big{n}.txt"), &"x".repeat(100_000));
    }
    chat.tokens = 160_000;
    chat.say("Nearly there.");
    has(&chat.run("ls", 0, "").user, &["160k"]);
    has(&chat.stop(CLAIM).refusal, &["no check ran after the edits to cart.py"]);
}
