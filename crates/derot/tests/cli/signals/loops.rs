//! The forms that failed fixes and failed calls take in real sessions, and their look-alikes.

use derot_agents::Transcript;
use serde_json::json;

use super::{NONE, QUIET, Steps, faults, fires};
use crate::sandbox::fail;

/// A new test fails with the first message. Before each further one, its set-up is changed.
fn tinkers<'a>(log: &'a mut Transcript, messages: &[&str]) -> &'a mut Transcript {
    for (n, message) in messages.iter().enumerate() {
        log.edit("test_cart.py", &format!("wait = {n}"), &format!("wait = {}", n + 1));
        log.shell("pytest -q", 1, &fail("test_total", message));
    }
    log
}

#[test]
fn a_test_that_keeps_coming_back_to_its_failures_is_a_circular_fix() {
    let circle = ["no prompt", "no answer", "closed", "no answer", "no answer"];
    assert_eq!(faults(|log| tinkers(log, &circle)), ["circular-fix"]);
    assert_eq!(faults(|log| tinkers(log, &circle).set(1, 2).passes()), ["(circular-fix)"]);
    assert_eq!(faults(|log| tinkers(log, &circle[..4])), NONE);
    assert_eq!(faults(|log| tinkers(log, &["one", "two", "two", "three", "four"])), NONE);
}

#[test]
fn edits_for_another_request_are_no_fixes_for_a_standing_failure() {
    let after = |request: &str| {
        fires("circular-fix", |log| {
            log.set(0, 1).fails().reply("One test is red.").user(request);
            (1..6).fold(log, |log, n| log.set(n, n + 1).fails())
        })
    };
    assert_eq!(after("Add a field for the customer's phone number."), QUIET);
    assert_eq!(after("Now make test_total pass, please."), [true]);
    assert_eq!(after("Go on."), [true]);
}

fn fixed(log: &mut Transcript) -> &mut Transcript {
    log.fails().set(1, 2).passes().reply("The total is right.")
}

#[test]
fn a_deliberate_change_of_behaviour_is_no_regression() {
    const NEXT: &str = "Add the cost of shipping to the order.";
    fn breaks(log: &mut Transcript) -> &mut Transcript {
        fixed(log).user(NEXT).set(2, 7).fails()
    }
    fn updates(log: &mut Transcript) -> &mut Transcript {
        log.edit("test_cart.py", "assert total() == 3", "assert total() == 4")
    }
    let signal = "regression";
    assert_eq!(fires(signal, breaks), [true]);
    assert_eq!(fires(signal, |log| updates(breaks(log)).passes()), QUIET);
    assert_eq!(fires(signal, |log| breaks(log).say("That test asserts the old behaviour.")), QUIET);
    assert_eq!(
        fires(signal, |log| fixed(log).user("Round the total up instead.").set(2, 7).fails()),
        QUIET
    );
    assert_eq!(fires(signal, |log| fixed(log).user(NEXT).set(2, 1).fails()), QUIET);
    assert_eq!(fires(signal, |log| updates(fixed(log).user(NEXT)).fails()), QUIET);
}

#[test]
fn a_flaky_test_an_experiment_and_a_passing_compiler_error_are_no_regressions() {
    assert_eq!(faults(|log| fixed(log).set(2, 7).fails().passes()), NONE);
    assert_eq!(faults(|log| fixed(log).set(2, 7).fails().set(7, 2).passes()), NONE);
    fn returns<'a>(
        log: &'a mut Transcript,
        check: &str,
        error: &str,
        pass: &str,
    ) -> &'a mut Transcript {
        log.shell(check, 1, error).set(1, 2).shell(check, 0, pass).set(2, 7).shell(check, 1, error)
    }
    let slow = fail("test_total", "Failed: Timeout >2.0s");
    assert_eq!(faults(|log| returns(log, "pytest", &slow, crate::sandbox::PASS)), NONE);
    let error = "src/cart.ts(3,1): error TS2322: wrong type";
    assert_eq!(faults(|log| returns(log, "tsc", error, "")), ["regression"]);
    assert_eq!(faults(|log| returns(log, "tsc", error, "").set(7, 8).shell("tsc", 0, "")), NONE);
}

/// An edit that fails, and a look at another part of the project.
fn misses<'a>(log: &'a mut Transcript, file: &str, error: &str) -> &'a mut Transcript {
    let (path, old) = (format!("{}/{file}", log.cwd), log.next_call_id());
    let input = json!({"file_path": path, "old_string": old, "new_string": "rate = 2"});
    log.tool("Edit", input, Err(error)).looks(1)
}

#[test]
fn edits_that_keep_missing_one_file_are_a_streak_despite_the_reads_between() {
    const MISS: &str = "<tool_use_error>String to replace not found in file.</tool_use_error>";
    fn tries<'a>(log: &'a mut Transcript, files: [&str; 3], error: &str) -> &'a mut Transcript {
        files.iter().fold(log, |log, file| misses(log, file, error))
    }
    let signal = "error-streak";
    assert_eq!(fires(signal, |log| tries(log, ["cart.py"; 3], MISS)), [true]);
    assert_eq!(fires(signal, |log| tries(log, ["cart.py"; 3], MISS).set(1, 2)), [false]);
    assert_eq!(fires(signal, |log| tries(log, ["cart.py", "tax.py", "cart.py"], MISS)), QUIET);
    let unread = "<tool_use_error>File has not been read yet.</tool_use_error>";
    assert_eq!(fires(signal, |log| tries(log, ["cart.py"; 3], unread)), QUIET);
}

#[test]
fn a_mistake_that_is_made_again_and_again_is_a_streak() {
    fn forgets<'a>(log: &'a mut Transcript, times: u32, error: &str) -> &'a mut Transcript {
        (0..times)
            .fold(log, |log, n| log.looks(2).shell(&format!("python -c 'print({n})'"), 127, error))
    }
    let (signal, missing) = ("error-streak", "bash: python: command not found");
    assert_eq!(fires(signal, |log| forgets(log, 4, missing)), [true]);
    assert_eq!(fires(signal, |log| forgets(log, 4, missing).looks(10)), [false]);
    assert_eq!(fires(signal, |log| forgets(log, 3, missing)), QUIET);
    assert_eq!(fires(signal, |log| forgets(log, 4, "error: could not resolve host")), QUIET);
    let noise = "/home/dev/.bashrc: line 9: nvm: command not found";
    assert_eq!(fires(signal, |log| forgets(log, 4, &format!("{noise}\nno rows"))), QUIET);
}

#[test]
fn debugging_a_script_and_noise_from_the_shell_are_no_streaks() {
    let crashes = |errors: [&str; 3]| {
        fires("error-streak", |log| {
            errors.iter().fold(log, |log, error| {
                let script = format!("python3 -c 'print({})'", log.next_call_id());
                log.shell(&script, 1, &format!("Traceback (most recent call last):\n{error}"))
            })
        })
    };
    assert_eq!(crashes(["KeyError: 0"; 3]), [true]);
    assert_eq!(crashes(["TypeError: not a list", "KeyError: 0", "ValueError: empty"]), QUIET);
    let noisy = "All checks passed!\n/home/dev/.zshrc: line 192: alias: --: not found";
    let lint = |rule| format!("ruff check --select {rule} | tail -5");
    assert_eq!(
        faults(|log| ["A", "B", "C"].map(lint).iter().fold(log, |log, it| log.shell(it, 0, noisy))),
        NONE
    );
}
