use derot_agents::Transcript;

use super::{BUILD, until};
use crate::sandbox::{PASS, Sandbox, fail, has, put};

/// A session at `tokens`, in the middle of debugging.
fn debugging(sandbox: &Sandbox, tokens: u64) -> Transcript {
    let mut log = sandbox.session("aaaa1111");
    log.user("[derot] Work.").shell("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    log.tokens = tokens;
    log.edit("cart.py", "total = 0", "total = ceil(x)");
    log.shell("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    log
}

/// An agent whose first session logs this and goes on until it is ended or told to.
fn logging(sandbox: &Sandbox, log: &Transcript) -> String {
    let path = sandbox.save(log);
    std::fs::rename(&path, sandbox.home.join("log")).unwrap();
    let wait = "trap 'touch ~/ended; exit' TERM; until [ -e ~/go ]; do sleep 0.02; done";
    format!(
        "if [ $N = 1 ]; then echo half > half.txt; cp ~/log {}; {wait}; fi; {BUILD}",
        path.display()
    )
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["pin", "Never edit db/."]).ok();
    sandbox.add("a", &[]);
    sandbox
}

#[test]
fn at_95_percent_it_waits_no_longer_and_hands_on_the_rule_and_the_failed_fix() {
    let sandbox = shop();
    let run =
        sandbox.work(&logging(&sandbox, &debugging(&sandbox, 160_000)), &["--max-attempts", "1"]);
    has(&run.err, &["going on in a fresh session, as the context is at 160k of 167k"]);
    has(
        &sandbox.prompt(2),
        &["Never edit db/.", "assert 4 == 3", "ceil(x)", "Task Build a (a)", "half.txt"],
    );
    assert!(run.code == 0 && sandbox.home.join("ended").exists() && sandbox.exists("half.txt"));
}

#[test]
fn below_that_it_waits_for_a_good_moment_and_the_board_shows_its_health() {
    let sandbox = shop();
    let mut log = debugging(&sandbox, 140_000);
    let run = sandbox.start_work(&logging(&sandbox, &log), &[]);
    until(|| sandbox.board()[0]["health"]["verdict"] == "watch");
    has(
        &sandbox.run(&["task", "list"]).ok(),
        &["doing", "claude aaaa1111, implement, 140k/100k, watch"],
    );
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(sandbox.calls(), "a");
    sandbox.save(log.edit("cart.py", "ceil(x)", "round(x)").shell("pytest -q", 0, PASS));
    assert!(run.wait_with_output().unwrap().status.success());
    assert_eq!(sandbox.calls(), "a a");
}

#[test]
fn it_can_be_turned_off() {
    let sandbox = shop();
    let run =
        sandbox.start_work(&logging(&sandbox, &debugging(&sandbox, 160_000)), &["--no-rotate"]);
    until(|| sandbox.board()[0]["health"]["verdict"] == "hand-off");
    put(&sandbox.home.join("go"), "");
    assert!(run.wait_with_output().unwrap().status.success());
    assert_eq!(sandbox.calls(), "a");
}

#[test]
fn tool_calls_and_tokens_are_capped() {
    for (flag, cap, reason) in
        [("--max-tool-calls", "2", "tool-call-limit"), ("--max-tokens", "100k", "token-limit")]
    {
        let sandbox = shop();
        let account =
            sandbox.account(&logging(&sandbox, &debugging(&sandbox, 50_000)), &[flag, cap]);
        assert_eq!(account["tasks"][0]["failures"][0]["reason"], reason);
        assert_eq!((sandbox.statuses(), sandbox.calls()), ("a=blocked".into(), "a".into()));
    }
}
