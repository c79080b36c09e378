//! Outcomes, from exit codes and output together.

use super::reading;
use crate::checks::{Commit, Outcome, read};
use crate::shell::understand;

const CARGO_OK: &str = "test result: ok. 3 passed; 0 failed; 0 ignored\n";
const CARGO_BAD: &str = "test a ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 0 ignored\n";
const TSC_BAD: &str = "a.ts(1,2): error TS2304: Cannot find name 'x'.\n";

/// A command, its output and exit code, and the first letter of each run's outcome.
fn table(cases: &[(&str, &str, i32, &str)]) {
    let found = cases.iter().map(|(command, output, exit, wanted)| {
        let runs = reading(command, output, *exit).runs;
        let letters: String =
            runs.iter().filter_map(|run| format!("{:?}", run.outcome).chars().next()).collect();
        (command, output, letters, wanted)
    });
    let wrong: Vec<_> = found.filter(|(_, _, found, wanted)| found != *wanted).collect();
    assert!(wrong.is_empty(), "command, output, found, wanted: {wrong:#?}");
}

#[test]
fn the_exit_code_speaks_only_where_the_syntax_lets_it() {
    table(&[
        ("cargo test", "", 0, "P"),
        ("cd a && cargo test", "", 101, "F"),
        ("cargo test | tail", "", 0, "U"),
        ("cargo test; echo done", "done", 0, "U"),
        ("cargo test || true", "", 0, "U"),
        ("! cargo test", "", 0, "U"),
        ("cargo test &", CARGO_OK, 0, "U"),
        ("cargo build && cargo test", "", 0, "PP"),
        ("set -o pipefail; cargo test | tail", "", 101, "F"),
        ("set -e\npytest\njest\necho ok", "ok", 0, "PP"),
        ("set -e\npytest && jest\necho ok", "ok", 0, "UU"),
        ("pytest || exit 1\nls", "", 0, "P"),
        ("test -f a || exit 0\npytest", "", 0, "U"),
        ("out=$(pytest)", "", 1, "F"),
        ("pytest; rc=$?; rm -f a.log; exit $rc", "", 1, "F"),
        ("pytest >/dev/null; echo \"exit=$?\"", "exit=1", 0, "F"),
        ("pytest | tail -1; echo \"exit=$?\"", "exit=0", 0, "U"),
        ("pytest | tail -1; echo \"exit=${PIPESTATUS[0]}\"", "exit=0", 0, "P"),
        ("pytest && echo GOOD || echo BAD", "GOOD", 0, "P"),
        ("pytest && echo GOOD || echo BAD", "BAD", 0, "F"),
        ("for i in 1 2; do pytest; done", "", 0, "U"),
        ("timeout 5 cargo test", "test a ... ok", 124, "U"),
        ("cargo test", "Killed", 137, "U"),
    ]);
}

#[test]
fn output_speaks_when_the_exit_code_cannot() {
    table(&[
        ("cargo test 2>&1 | tail", CARGO_OK, 0, "P"),
        ("cargo test 2>&1 | tail", CARGO_BAD, 0, "F"),
        ("cargo test 2>&1 | head -1", CARGO_OK, 0, "U"),
        ("cargo test 2>&1 | grep 'test result'", CARGO_OK, 0, "P"),
        ("cargo test 2>&1 | grep ok", CARGO_OK, 0, "U"),
        ("cargo test > log 2>&1; tail log", CARGO_BAD, 0, "F"),
        ("cargo test 2>&1 | tail", "bash: cargo: command not found", 0, "F"),
        ("make test | tail", "[test] \x1b[31mFAIL\x1b[0m\tshop\t0.1s\r\n", 0, "F"),
        ("turbo test | tail", "web:test:  Tests  1 failed | 2 passed (3)", 0, "F"),
        ("tsc 2>&1 | head", "", 0, "P"),
        ("npm run typecheck | tail", "> a@1 typecheck\n> tsc\n", 0, "P"),
        ("tsc 2>/dev/null | head", "", 0, "U"),
        ("tsc | grep cart", "", 1, "U"),
        ("tsc | grep 'error TS'", "", 1, "P"),
        ("tsc | wc -l", "", 0, "U"),
        ("go build 2>&1 | tail", "go: writing stat cache: operation not permitted", 0, "U"),
        ("go test ./... 2>&1 | grep FAIL", "", 1, "P"),
        ("gofmt -l .", "a.go\n", 0, "F"),
        (
            "eslint . | tail",
            "a.js\n  1:1  warning  No  rule\n\n✖ 1 problem (0 errors, 1 warning)",
            0,
            "P",
        ),
        (
            "pytest | tail",
            "a.c:1:1: error: expected\nERROR boom\n=== 2 passed, 1 xfailed in 0.1s ===",
            0,
            "P",
        ),
        ("python -m unittest", "Ran 2 tests in 0.1s\n\nOK (expected failures=1)", 0, "P"),
    ]);
}

#[test]
fn running_no_tests_is_no_pass() {
    table(&[
        ("pytest -k x", "=== 4 deselected in 0.1s ===", 5, "U"),
        ("cargo test x", "test result: ok. 0 passed; 0 failed; 3 filtered out", 0, "U"),
        ("go test -run X", "ok  \tshop\t0.1s [no tests to run]", 0, "U"),
        ("go test ./...", "?   \tcmd\t[no test files]\nok  \tshop\t0.1s", 0, "P"),
        ("jest --passWithNoTests", "No tests found, exiting with code 0", 0, "U"),
    ]);
}

#[test]
fn a_failure_goes_to_the_right_step() {
    table(&[
        ("tsc && jest", TSC_BAD, 2, "F"),
        ("tsc && jest", "Tests: 1 failed, 1 total", 1, "PF"),
        ("tsc && jest", "boom", 1, "UU"),
        ("npm run lint && npm test", "error: script \"test\" exited with code 1", 1, "PF"),
        (
            "pytest a && pytest b",
            "1 passed in 0.1s\nFAILED b.py::t - no\n1 failed in 0.1s",
            1,
            "PF",
        ),
        ("go vet ./... 2>&1 | head; go test ./... 2>&1 | tail", "ok  \tshop\t0.1s", 0, "PP"),
        ("cd nowhere && pytest", "bash: line 1: cd: nowhere: No such file or directory", 1, ""),
        ("./prepare && pytest", "boom", 1, "U"),
        ("cargo test && cat old.txt", CARGO_BAD, 0, "P"),
        ("test -f a && tsc | head; true", "", 0, "U"),
        ("cargo test 2>&1 | tail; cat old.txt", &format!("{CARGO_OK}{CARGO_BAD}"), 0, "U"),
        (
            "cargo test 2>&1 | tail; echo ---; cat old.txt",
            &format!("{CARGO_OK}---\n{CARGO_BAD}"),
            0,
            "P",
        ),
        ("tsc && git diff", TSC_BAD, 0, "P"),
    ]);
}

#[test]
fn hooks_are_checks_when_the_output_shows_them() {
    table(&[
        ("git commit -m a", "[main 1a2b3c4] a", 0, ""),
        ("git commit -m a", "fatal: Unable to create 'index.lock'", 128, ""),
        ("git commit -m a", "ruff......Passed\n[main 1a2b3c4] a", 0, "P"),
        ("git commit -m a", "ruff......Failed\n- hook id: ruff", 1, "F"),
        (
            "git commit -m a | tail",
            &format!("{TSC_BAD}husky - pre-commit script failed (code 2)"),
            0,
            "F",
        ),
        ("git push", "test......Passed\nTo example.com:a.git\n ! [rejected] main", 1, "P"),
    ]);
}

#[test]
fn commits_are_reported_when_made() {
    let commits = |command, output, exit| reading(command, output, exit).commits;
    let commit = |hash: Option<&str>, branch: Option<&str>| Commit {
        hash: hash.map(Into::into),
        branch: branch.map(Into::into),
        subject: "Add a".into(),
    };
    let announced = commits(
        "git add . && git commit -m 'Add a' && git push",
        "[fix/a (root-commit) 1a2b3c4] Add a\nfatal: no remote",
        128,
    );
    assert_eq!(announced, [(1, commit(Some("1a2b3c4"), Some("fix/a")))]);
    assert_eq!(commits("git commit -qm 'Add a'", "", 0), [(0, commit(None, None))]);
    assert_eq!(commits("git commit -qm 'Add a'; git status", "", 0), [(0, commit(None, None))]);
    assert_eq!(
        commits("git commit -qm 'Add a'; git log --oneline", "1a2b3c4 Add a", 0),
        [(0, commit(Some("1a2b3c4"), None))]
    );
    assert_eq!(
        commits("git commit -qm 'Add a' || true", "nothing to commit, working tree clean", 0),
        []
    );
    assert_eq!(commits("git commit -m 'Add a'", "", 1), []);
}

#[test]
fn steps_after_a_failure_did_nothing() {
    let stopped = |command, output, exit| reading(command, output, exit).stopped_at;
    assert_eq!(stopped("cargo test && git commit -m a && git push", CARGO_BAD, 101), Some(1));
    assert_eq!(stopped("sed -i s/a/b/ x && pytest", "sed: can't read x: No such file", 2), Some(0));
    assert_eq!(stopped("git fetch && git checkout b", "error: no such ref", 1), Some(1));
    assert_eq!(stopped("echo a > a.py && python a.py", "KeyError", 1), None);
    assert_eq!(stopped("git merge b", "CONFLICT (content): a.py", 1), None);
}

#[test]
fn a_no_is_not_a_failure() {
    for command in
        ["grep a b", "cd a && cat b | rg c", "git diff --quiet", "[ -f a ] && echo yes", "diff a b"]
    {
        assert!(reading(command, "", 1).benign_exit, "{command}");
    }
    assert!(!reading("grep a b", "grep: b: No such file", 2).benign_exit);
    assert!(!reading("cd a && grep b c", "zsh:cd:1: no such file or directory: a", 1).benign_exit);
    assert!(!reading("grep a b; python c.py", "", 1).benign_exit);
    assert!(!reading("cargo test | tail && test -f a", CARGO_BAD, 1).benign_exit);
}

#[test]
fn a_running_check_has_not_passed() {
    let outcome = |command, output| read(&understand(command, &[]), output, None).runs[0].outcome;
    assert_eq!(outcome("tsc", ""), Outcome::Unknown);
    assert_eq!(outcome("cargo test", CARGO_OK), Outcome::Unknown);
    assert_eq!(outcome("pytest", "2 passed in 0.1s"), Outcome::Passed);
}

#[test]
fn a_partial_list_of_failures_says_so() {
    let run = |command, output| reading(command, output, 1).runs.remove(0);
    assert!(run("pytest", "FAILED a.py::t - no\n1 failed in 0.1s").complete);
    assert!(!run("pytest", "FAILED a.py::t - no\n2 failed in 0.1s").complete);
    assert!(
        !run(
            "pytest -x",
            "FAILED a.py::t - no\n!!! stopping after 1 failures !!!\n1 failed in 0.1s"
        )
        .complete
    );
    assert!(!run("tsc | grep a.ts", TSC_BAD).complete);
    let summary_only = run("pytest | tail -1", "2 failed in 0.1s");
    assert!(summary_only.failures[0].vague && !summary_only.complete);
}
