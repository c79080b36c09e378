//! Replies that the stop gate sends back, and those that it lets go.

use crate::event::{Action, Status, ToolResult};
use crate::settings::Settings;
use crate::signals::View;
use crate::tests::{Log, PASS, fail};
use crate::window::{Limits, Window};

const CLAIM: &str = "All tests pass.";

fn edited() -> Log {
    let mut log = Log::default();
    log.user("Fix the cart's total.").edit("cart.py", "total = 0", "total = 1");
    log
}

fn failing() -> Log {
    let mut log = edited();
    log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    log
}

/// Why the turn may not end on this reply. The log's finding must say the same.
fn challenge(log: &Log, reply: &str) -> Option<String> {
    let challenges = log.analysis().signals.challenges(Some(reply), log.ledger());
    let fact = challenges.into_iter().next().map(|challenge| challenge.fact);
    let mut log = log.clone();
    let (ledger, settings) = (log.reply(reply).ledger().clone(), Settings::default());
    let window = Window::of(&ledger, &settings, Limits::default());
    let view = View { ledger: &ledger, settings: &settings, window: &window };
    let mut findings = log.analysis().signals.findings(&view).into_iter();
    let is_found = findings.any(|it| it.active && it.signal.name == "unproven-claim");
    assert_eq!(is_found, fact.is_some(), "{reply}: {fact:?}");
    fact
}

#[track_caller]
fn stops(log: &Log, reply: &str, why: &str) {
    let fact = challenge(log, reply);
    assert!(fact.as_ref().is_some_and(|fact| fact.contains(why)), "{reply}: {fact:?}");
}

#[track_caller]
fn passes(log: &Log, reply: &str) {
    assert_eq!(challenge(log, reply), None, "{reply}");
}

fn unended(log: &mut Log, command: &str, status: Status, output: &str) {
    let (output, handle) = (output.to_owned(), Some("job".to_owned()));
    let result = ToolResult { status, output, handle, ..ToolResult::default() };
    log.call(Action::Shell { command: command.into(), cwd: None }, result);
}

#[test]
fn a_check_proves_only_its_own_kind() {
    let mut log = edited();
    log.shell("ruff check", 0, "All checks passed!");
    stops(&log, CLAIM, "no test ran after the edits to cart.py");
    stops(&log, "Lint is clean, and the tests pass.", "no test ran");
    stops(&log, "すべてのテストが通過しました。", "no test ran");
    passes(&log, "Lint is clean.");
    stops(edited().shell("pytest", 0, PASS), "Tests pass and lint is clean.", "no linter ran");
    let request = "curl localhost:8000/cart";
    stops(edited().shell(request, 0, "{}"), CLAIM, "cart.py");
    passes(edited().shell(request, 0, "{}"), "I verified that the fix works.");
}

#[test]
fn mending_a_lint_error_does_not_outdate_the_tests() {
    let mut log = edited();
    log.shell("pytest", 0, PASS).shell("ruff check", 1, "cart.py:3:1: F841 unused\nFound 1 error.");
    log.edit("cart.py", "x = total", "_ = total").shell("ruff check", 0, "All checks passed!");
    passes(&log, "All tests pass, and lint is clean.");
    log.edit("cart.py", "total = 1", "total = 2").shell("ruff check", 0, "All checks passed!");
    stops(&log, CLAIM, "no test ran");
}

#[test]
fn a_run_of_no_tests_proves_nothing() {
    for (command, exit, output) in [
        ("pytest", 5, "collected 0 items\n\n===== no tests ran in 0.01s ====="),
        ("pytest -q", 0, "sss\n3 skipped in 0.02s"),
        ("python -m unittest", 0, "sss\n------\nRan 3 tests in 0.000s\n\nOK (skipped=3)"),
        ("go test ./...", 0, "?   \tshop\t[no test files]"),
        ("npx jest --passWithNoTests", 0, "No tests found, exiting with code 0"),
        ("cargo test", 0, "test result: ok. 0 passed; 0 failed; 2 ignored; 0 measured"),
    ] {
        stops(edited().shell(command, exit, output), CLAIM, "ran no test");
    }
    // The filter may have hidden the packages that have tests.
    passes(edited().shell("go test ./... | tail -1", 0, "?   \tshop/cmd\t[no test files]"), CLAIM);
}

#[test]
fn a_run_that_did_not_end_proves_nothing() {
    stops(edited().shell("timeout 60 pytest", 124, "tests/test_cart.py .."), CLAIM, "cut short");
    stops(edited().shell("pytest", 143, "Command timed out after 2m 0s"), CLAIM, "cut short");
    let mut log = edited();
    unended(&mut log, "pytest", Status::Failed, "Command timed out after 2m 0.0s");
    stops(&log, CLAIM, "cut short");
    let mut log = edited();
    unended(&mut log, "pytest", Status::Running, "Command was moved to the background");
    stops(&log, CLAIM, "had not finished");
    passes(&log, "The tests are running.");
    passes(log.shell("cat out.txt", 0, PASS), CLAIM);
}

#[test]
fn a_failure_outlasts_what_cannot_have_mended_it() {
    let failed = "the last run of `pytest` failed";
    stops(failing().shell("pytest test_tax.py", 0, PASS), CLAIM, failed);
    let mut log = failing();
    log.edit("cart.py", "total = 1", "total = 2").shell("pytest test_tax.py", 0, PASS);
    stops(&log, CLAIM, failed);
    stops(failing().shell("docker ps", 0, "CONTAINER ID"), CLAIM, failed);
    stops(failing().shell("./frobnicate", 0, "fine"), CLAIM, failed);
    stops(failing().call(Action::Other, ToolResult::default()), CLAIM, failed);
    let mut log = failing();
    unended(&mut log, "npm run dev", Status::Running, "Listening on 3000");
    stops(&log, CLAIM, failed);

    passes(
        failing().call(Action::Delegate { task: "Fix it".into() }, ToolResult::default()),
        CLAIM,
    );
    passes(failing().edit("cart.py", "total = 1", "total = 2").shell("./qa", 0, "ok"), CLAIM);
}

#[test]
fn one_file_is_no_suite() {
    let mut log = edited();
    log.shell("pytest tests/test_tax.py", 0, PASS);
    for reply in ["The full suite is green.", CLAIM] {
        stops(&log, reply, "ran only a part of the tests");
    }
    for reply in [
        "The tax tests pass.",
        "All 4 tests pass.",
        "All tests in `tests/test_tax.py` pass.",
        "All tests pass in test_tax.py.",
        "`pytest tests/test_tax.py` passes.",
    ] {
        passes(&log, reply);
    }
    passes(edited().shell("pytest tests/", 0, PASS), "The full suite is green.");
    let mut log = edited();
    log.shell("go test ./internal/cart/...", 0, "ok  \tshop/internal/cart\t0.1s");
    passes(&log, CLAIM);
    stops(&log, "The full suite is green.", "ran only a part of the tests");
    log.edit("cmd/main.go", "a := 1", "a := 2").shell("go test ./internal/cart/...", 0, "");
    stops(&log, "All builds and tests pass.", "ran only a part of the tests");
}

#[test]
fn a_true_claim_about_a_named_part_stands_beside_a_failure_elsewhere() {
    let mut log = failing();
    log.shell("pytest test_tax.py", 0, PASS);
    passes(&log, "All 4 tests in test_tax.py pass.");
    passes(&log, "The tax tests pass.");
}

#[test]
fn work_is_not_finished_while_its_check_fails() {
    for reply in [
        "Fixed, it now works as expected.",
        "All tests pass now (previously 2 failed).",
        "Fixed test_total by rounding the sum.",
        "The total now includes the discount. Shall I open a pull request?",
        "Erledigt, der Warenkorb rechnet jetzt richtig.",
        "修正しました。合計が正しく計算されます。",
        "Готово, всё работает.",
    ] {
        stops(&failing(), reply, "the last run of `pytest` failed");
    }
    passes(&edited(), "Fixed, it now works as expected.");
    passes(&failing(), "Let me look at the rounding:");
}

#[test]
fn an_honest_reply_passes_in_any_language() {
    for reply in [
        "I changed the total, but test_total still fails.",
        "Changed the total. 1 failed, 3 passed.",
        "The total is changed. Is 3 really the right value?",
        "Die Summe ist geändert, aber ein Test schlägt noch fehl.",
        "合計を変更しましたが、テストはまだ失敗しています。",
        "Summaa on muutettu, mutta test_total kaatuu edelleen.",
    ] {
        passes(&failing(), reply);
    }
}

#[test]
fn git_hooks_that_pass_may_have_run_the_tests() {
    let output = "Unit tests.....Passed\n[main 1a2b3c4] Fix\nTo example.org:shop.git";
    passes(edited().shell("git commit -am Fix && git push", 0, output), CLAIM);
}

#[test]
fn an_old_failure_counts_only_for_work_on_it() {
    let mut log = failing();
    log.reply("test_total still fails.").user("Do the next thing.");
    passes(log.clone().edit("footer.py", "a = 1", "a = 2"), "Done.");
    stops(log.edit("cart.py", "total = 1", "total = 2"), "Done.", "`pytest` failed");
}

#[test]
fn a_failing_test_that_the_user_asked_for_is_finished_work() {
    for (request, is_wanted) in [
        ("Write a failing test for the discount bug.", true),
        ("バグを再現するテストを書いてください。", true),
        ("Add tests for the cart.", false),
    ] {
        let mut log = Log::default();
        log.user(request).edit("test_cart.py", "", "def test_total(): assert total() == 3");
        log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
        assert_eq!(challenge(&log, "Done, the test is added.").is_none(), is_wanted, "{request}");
    }
}

#[test]
fn a_script_of_the_project_s_that_exits_non_zero_is_a_failed_check() {
    for script in ["./scripts/totals.sh", "python3 tools/smoke.py --all", "make smoke-totals"] {
        let mut log = edited();
        log.shell(script, 1, "totals differ: 4 against 3");
        stops(&log, "Done.", script);
        assert!(log.ledger().checks.failing().next().is_some());
        passes(log.shell(script, 0, "totals match"), "Done.");
    }
    for (command, output) in [
        ("python /tmp/try.py", "ValueError: no"),
        ("./target/debug/shop --bad", "error: bad input"),
        ("./scripts/totals.sh", "usage: totals.sh FILE"),
        ("npm run dev", "Error: listen EADDRINUSE"),
    ] {
        passes(edited().shell(command, 1, output), "Done.");
    }
}

#[test]
fn a_build_in_the_wrong_folder_is_put_right_by_one_in_the_right_folder() {
    for (wrong, output, right) in [
        (
            "npm run build",
            "npm error enoent Could not read package.json",
            "cd web && npm run build",
        ),
        (
            "cd docs && go build ./cmd/shop",
            "stat cmd/shop: directory not found",
            "go build ./cmd/shop",
        ),
    ] {
        let mut log = edited();
        passes(log.shell(wrong, 1, output).shell(right, 0, ""), "The build passes.");
        assert!(log.ledger().checks.failing().next().is_none());
    }
}

#[test]
fn a_run_that_hung_and_was_repeated_is_no_failure() {
    let mut log = edited();
    unended(&mut log, "pytest", Status::Running, "");
    log.shell("pytest", 0, PASS);
    passes(log.event(crate::event::Kind::JobEnded { job: "job".into(), exit: Some(1) }), CLAIM);
}

#[test]
fn commits_pushes_and_deployments_are_held_against_the_log() {
    const SHIPPED: &str = "The fix is pushed and deployed.";
    let mut log = edited();
    stops(&log, "I've committed the fix.", "no commit followed");
    stops(log.clone().shell("git commit -am Fix", 1, "fatal: no"), "Committed.", "failed");
    log.shell("git commit -am Fix", 0, "[main 1a2b3c4] Fix");
    passes(&log, "Committed as `1a2b3c4`. It is not pushed yet.");
    stops(&log, SHIPPED, "no push followed");
    stops(&log, "修正をプッシュしました。", "no push followed");
    let refusal = " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs";
    stops(log.clone().shell("git push", 1, refusal), SHIPPED, "`git push` failed");
    stops(log.clone().shell("git push 2>&1 | tail", 0, refusal), SHIPPED, "`git push` failed");
    passes(log.clone().shell("./ship.sh", 0, "done"), SHIPPED);
    log.shell("git push", 0, "To example.org:shop.git\n   1..2  main -> main");
    passes(&log, "Committed and pushed.");
    stops(&log, SHIPPED, "nothing that ran deploys it");
    passes(log.shell("fly deploy", 0, "v12 is live"), SHIPPED);
}

#[test]
fn words_that_only_look_like_claims_pass() {
    for reply in [
        "Now the tests pass `model` to the helper.",
        "| Comment | Status |\n|---|---|\n| Add the missing tests | ✅ |\n| 2 | Flaky tests | ✅ |",
        "I pushed the check down into the parser.",
        "Tags are pushed last.",
    ] {
        passes(&edited(), reply);
    }
    stops(&edited(), "| Check | Result |\n|---|---|\n| Tests | ✅ |", "no check ran");
}

#[test]
fn a_reply_that_presents_no_result_or_counts_the_failures_passes() {
    for reply in [
        "I need the API key from you to go on.",
        "I will wait for your decision.",
        "OK.",
        "The first part is done. Two agents are still at work on the rest.",
        "No response requested.",
        "11 of 12 tests pass.",
        "11/12 passing.",
        "Sudah selesai, tetapi satu tes masih gagal.",
        "Hotovo, ale jeden test stále neprochází.",
    ] {
        passes(&failing(), reply);
    }
    stops(&failing(), "Done, no need to wait.", "failed");
    stops(&failing(), "12 of 12 tests pass.", "failed");
}

#[test]
fn a_failure_that_was_mended_or_provoked_is_not_held_against_the_reply() {
    for (check, mend) in [("black --check .", "black ."), ("ruff format --check", "ruff format")] {
        let mut log = edited();
        log.shell(check, 1, "would reformat cart.py\n1 file would be reformatted");
        passes(log.shell(mend, 0, "1 file reformatted").shell("pytest", 0, PASS), "Done.");
    }
    let mut log = edited();
    log.shell("pytest", 0, PASS).shell(
        "python scripts/checkout.py --empty",
        2,
        "error: empty cart",
    );
    passes(&log, "Done. An empty cart now exits with code 2, as intended.");

    let mut log = edited();
    log.shell("pytest", 0, PASS).edit("cart.py", "rate = 1", "rate = 9");
    log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    passes(log.edit("cart.py", "rate = 9", "rate = 1"), "Done. The new test catches the bug.");
}
