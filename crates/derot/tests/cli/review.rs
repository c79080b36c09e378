use crate::sandbox::{PASS, Sandbox, fixture, has, lacks};

fn worked() -> Sandbox {
    let sandbox = Sandbox::with_git();
    let mut log = sandbox.session("aaaa1111");
    log.user("Add a fee to the cart.\npin: Never edit db/.").edit(
        "cart.py",
        "total = 0",
        "total = fee",
    );
    sandbox.save(log.shell("pytest -q", 0, PASS).reply("I did it beautifully."));
    sandbox.write("cart.py", "total = fee\n");
    sandbox.write("fee.py", "def test_fee(): pass\n");
    sandbox.write(".env", "PIN=plum\n");
    sandbox
}

#[test]
fn a_fresh_agent_gets_the_request_rules_diff_and_evidence_only() {
    let sandbox = worked();
    let run = sandbox.run(&[
        "review",
        "--agent-cmd",
        &sandbox.agent("echo 'GAP: fee is never set'; echo 'VERDICT: gaps'"),
    ]);
    assert_eq!((run.code, &*run.out), (1, "- fee is never set\nThe review found 1 gap.\n"));
    has(
        &sandbox.prompt(1),
        &[
            "Add a fee to the cart.",
            "Never edit db/.",
            "+total = fee",
            "+def test_fee",
            "`pytest -q` passed",
        ],
    );
    lacks(&sandbox.prompt(1), &["beautifully", "plum"]);
    assert_eq!(sandbox.run(&["review"]).ok(), sandbox.prompt(1));
    assert_eq!(
        sandbox.run(&["review", "--json", "--agent-cmd", "echo 'VERDICT: pass'"]).json()["verdict"],
        "pass"
    );
    assert_eq!(sandbox.run(&["review", "--agent-cmd", "echo Fine."]).code, 1);
    has(&sandbox.run(&["review", "--agent-cmd", "exit 3"]).refused(), &["exited with 3"]);
}

#[test]
fn missing_evidence_is_a_gap_whatever_the_reviewer_says() {
    let sandbox = worked();
    sandbox
        .write("plan.md", "## Evidence\n- `fee.py::test_fee`\n- `docs/fee.png`\n- `cargo test`\n");
    let run = sandbox.run(&["review", "--plan", "plan.md", "--agent-cmd", "echo 'VERDICT: pass'"]);
    has(&run.out, &["there is no docs/fee.png", "`cargo test` did not run", "2 gaps"]);
    assert_eq!(run.code, 1);
}

#[test]
fn a_session_from_elsewhere_is_reviewed_from_its_log() {
    let prompt = Sandbox::new().run(&["review", &fixture("codex/basic.jsonl")]).out;
    has(&prompt, &["diff --git a/cart.py b/cart.py", "-    return sum(xs) + 1"]);
}
