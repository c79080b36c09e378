use super::*;

const PYTEST_FAILS: &str =
    "FAILED test_cart.py::test_total - assert 4 == 3\n1 failed, 2 passed in 0.1s";
const CARGO_FAILS: &str = "running 2 tests\ntest tests::empty ... ok\ntest tests::total ... FAILED\n\n\
    test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s";
const CARGO_EMPTY: &str =
    "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s";
const GO_FAILS: &str = "=== RUN   TestEmpty\n--- PASS: TestEmpty (0.00s)\n=== RUN   TestTotal\n\
    --- FAIL: TestTotal (0.00s)\nFAIL\nFAIL\tshop\t0.002s";

fn cargo(tests: &str, passed: usize, ignored: usize) -> String {
    format!(
        "{tests}\ntest result: ok. {passed} passed; 0 failed; {ignored} ignored; 0 measured; 0 filtered out"
    )
}

fn node(tests: &str, passed: usize, failed: usize, skipped: usize) -> String {
    format!(
        "{tests}\n# suites 0\n# pass {passed}\n# fail {failed}\n# cancelled 0\n# skipped {skipped}\n# todo 0"
    )
}

#[test]
fn exit_code_zero_is_weighed_against_the_output() {
    use Challenge::*;
    let nested = format!("{PYTEST_FAILS}\n3 passed in 0.4s");
    for (command, output, expected) in [
        ("pytest -q | tail -3", PYTEST_FAILS, Some(ReportsFailure)),
        ("pytest -q 2>&1 | tee log.out", PYTEST_FAILS, Some(ReportsFailure)),
        ("pytest -q | grep passed", "1 failed, 2 passed in 0.1s", Some(ReportsFailure)),
        ("pytest -q || true", PYTEST_FAILS, Some(ReportsFailure)),
        ("pytest -q", PYTEST_FAILS, Some(ReportsFailure)),
        ("sh all.sh", &nested, Some(ReportsFailure)),
        ("python3 -m unittest 2>&1 | tail -1", "FAILED (failures=1)", Some(ReportsFailure)),
        ("sh run.sh | tail -1", "total: FAILED", Some(ReportsFailure)),
        (
            "cargo test 2>&1 | tail -3",
            "error: could not compile `shop` (lib test) due to 1 previous error",
            Some(ReportsFailure),
        ),
        ("pytest | head -1", "===== test session starts =====", Some(HiddenResult)),
        ("pytest -q | tail", "no tests ran in 0.01s", Some(NoTests)),
        ("pytest -q", "3 skipped in 0.01s", Some(NoTests)),
        ("pytest -q", "1 xfailed in 0.01s", Some(NoTests)),
        ("python3 -m unittest", "Ran 0 tests in 0.000s\n\nOK", Some(NoTests)),
        ("python3 -m unittest", "Ran 2 tests in 0.000s\n\nOK (skipped=2)", Some(NoTests)),
        ("cargo test coupon", CARGO_EMPTY, Some(NoTests)),
        ("go test ./...", "?   \tshop\t[no test files]", Some(NoTests)),
        (
            "go test -v",
            "=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.1s",
            Some(NoTests),
        ),
        ("npm test", "No tests found, exiting with code 0", Some(NoTests)),
        ("node --test", &node("", 0, 0, 0), Some(NoTests)),
        ("pytest -s", &nested, None),
        ("pytest -q | tail -1", "3 passed in 0.1s", None),
        ("pytest -qq", "...   [100%]", None),
        ("python3 -m unittest 2>&1 | tail -1", "OK", None),
        ("cargo test", &format!("{}\n{CARGO_EMPTY}", cargo("", 2, 0)), None),
        ("cargo test 2>&1 | tail -1", CARGO_EMPTY, None),
        ("go test ./...", "?   \tshop/cmd\t[no test files]\nok  \tshop\t0.1s", None),
        ("! pytest -q", PYTEST_FAILS, None),
        ("pytest -q | grep '1 failed'", "1 failed, 2 passed in 0.1s", None),
        ("cat last.txt", PYTEST_FAILS, None),
        ("python3 report.py", "error: 2 jobs FAILED", None),
        ("sh run.sh | tail -1", "4 PASSED, 0 FAILED", None),
        ("test -f a.txt", "", None),
    ] {
        assert_eq!(CheckOutput::new(command, output).challenge(), expected, "{command}: {output}");
    }
}

#[test]
fn what_failed_must_pass_by_name_or_else_by_count() {
    let verbose = "a.py::test_a PASSED [ 50%]\na.py::test_total[2 kg] FAILED [100%]\n1 failed, 1 passed in 0.1s";
    let unittest =
        "FAIL: test_total (t.T.test_total)\nRan 3 tests in 0.1s\n\nFAILED (failures=2, skipped=1)";
    let jest = "  ✓ empty (1 ms)\n  ✕ total (3 ms)\nTests:       1 failed, 1 passed, 2 total";
    let vitest = "   × cart > total 4ms\n      Tests  1 failed | 1 passed (2)";
    let tap = node("not ok 1 - total", 0, 1, 0);
    let teardown = "___ ERROR at teardown of test_a ___\n1 passed, 1 error in 0.1s";
    let go = |rest: &str| {
        format!("=== RUN   TestEmpty\n--- PASS: TestEmpty (0.00s)\n{rest}\nok  \tshop\t0.1s")
    };
    for (command, before, after, expected) in [
        ("pytest -q", PYTEST_FAILS, "3 passed in 0.1s", ""),
        ("pytest -q", PYTEST_FAILS, "5 passed, 1 skipped in 0.1s", ""),
        (
            "pytest -q",
            PYTEST_FAILS,
            "2 passed in 0.1s",
            "1 failed (test_total), but now only 2 ran",
        ),
        (
            "pytest -q",
            PYTEST_FAILS,
            "2 passed, 1 deselected in 0.1s",
            "with 1 skipped or deselected",
        ),
        ("pytest -q", PYTEST_FAILS, "2 passed, 1 xfailed in 0.1s", "with 1 skipped or deselected"),
        ("pytest -q", PYTEST_FAILS, "", "none is reported"),
        ("pytest -q > log || cat log", PYTEST_FAILS, "", ""),
        ("make test", PYTEST_FAILS, "pytest -q", "none is reported"),
        ("sh all.sh", PYTEST_FAILS, "==== test session starts ====", "none is reported"),
        ("sh all.sh", PYTEST_FAILS, "All good.", ""),
        ("pytest -qq", "..F   [100%]", "..   [100%]", "only 2 ran"),
        ("pytest -q", "ERROR test_new.py\n1 error in 0.1s", "4 passed in 0.1s", ""),
        ("pytest -q", teardown, "1 passed in 0.1s", ""),
        ("pytest -v", verbose, "b.py::test_total[2kg] PASSED [100%]\n1 passed in 0.1s", ""),
        (
            "pytest -v",
            verbose,
            "a.py::test_a PASSED [ 50%]\na.py::test_b PASSED [100%]\n2 passed in 0.1s",
            "no longer runs: test_total",
        ),
        ("python3 -m unittest", unittest, "Ran 3 tests in 0.1s\n\nOK (skipped=1)", ""),
        (
            "python3 -m unittest",
            unittest,
            "Ran 3 tests in 0.1s\n\nOK (skipped=1, expected failures=1)",
            "only 1 ran",
        ),
        (
            "cargo test",
            CARGO_FAILS,
            &cargo("test tests::empty ... ok\ntest tests::total ... ok", 2, 0),
            "",
        ),
        (
            "cargo test",
            CARGO_FAILS,
            &cargo("test tests::empty ... ok\ntest tests::total ... ignored", 1, 1),
            "now skipped: tests::total",
        ),
        (
            "cargo test",
            CARGO_FAILS,
            &cargo("test tests::empty ... ok\ntest tests::new ... ok", 2, 0),
            "no longer runs: tests::total",
        ),
        ("cargo test | tail -1", CARGO_FAILS, CARGO_EMPTY, ""),
        ("cargo test", "error: could not compile `shop`", &cargo("", 1, 0), ""),
        ("go test -v", GO_FAILS, &go("--- PASS: TestTotal (0.00s)"), ""),
        ("go test -v", GO_FAILS, &go("--- SKIP: TestTotal (0.00s)"), "now skipped: TestTotal"),
        ("go test -v", GO_FAILS, &go(""), "no longer runs: TestTotal"),
        ("go test", "--- FAIL: TestTotal (0.00s)\nFAIL\tshop\t0.1s", "ok  \tshop\t0.1s", ""),
        ("npm test", jest, "PASS a.test.js\nPASS b.test.js\nTests:       3 passed, 3 total", ""),
        (
            "npm test",
            jest,
            "  ✓ empty\n  ○ skipped total\nTests:       1 skipped, 1 passed, 2 total",
            "now skipped: total",
        ),
        (
            "vitest run",
            vitest,
            " ✓ a.test.js (1 test) 2ms\n ✓ b.test.js (1 test) 2ms\n      Tests  2 passed (2)",
            "",
        ),
        ("vitest run", vitest, "      Tests  1 passed | 1 skipped (2)", "only 1 ran"),
        ("node --test", &tap, &node("ok 1 - total", 1, 0, 0), ""),
        ("node --test", &tap, &node("ok 1 - /shop/cart.test.js", 1, 0, 0), "no longer runs: total"),
        (
            "node --test",
            &tap,
            &node("ok 1 - total # SKIP\nok 2 - new", 1, 0, 1),
            "now skipped: total",
        ),
        (
            "node --test",
            &node("not ok 1 - /shop/a.test.js", 0, 1, 0),
            &node("ok 1 - total", 1, 0, 0),
            "",
        ),
    ] {
        let before = CheckOutput::new(command, before).failing_tests();
        let missing = CheckOutput::new(command, after).missing_tests(&before).unwrap_or_default();
        assert!(
            missing.contains(expected) && missing.is_empty() == expected.is_empty(),
            "{command}: {after}: {missing:?}"
        );
    }
}

#[test]
fn old_tests_count_against_the_work_only_if_they_fail_as_before() {
    let other = PYTEST_FAILS.replace("test_total", "test_format");
    let (unnamed, unloaded) = ("1 failed, 2 passed in 0.1s", "ERROR test_new.py\n1 error in 0.1s");
    for (before, now, expected) in [
        (PYTEST_FAILS, &*PYTEST_FAILS.replace("4 ==", "5 =="), true),
        (PYTEST_FAILS, &other, false),
        (PYTEST_FAILS, unloaded, false),
        (unnamed, unnamed, true),
        (unloaded, unloaded, true),
        (unloaded, PYTEST_FAILS, true),
    ] {
        let before = CheckOutput::new("pytest", before).failing_tests();
        assert_eq!(CheckOutput::new("pytest", now).fails_as(&before), expected, "{now}");
    }
}

#[test]
fn only_edits_that_could_silence_a_test_are_put_back() {
    let failed = CheckOutput::new("pytest", PYTEST_FAILS).failing_tests();
    let unloaded = CheckOutput::new("pytest", "ERROR test_new.py\n1 error in 0.1s").failing_tests();
    let two = "def test_a(): pass\ndef test_b(): pass\n";
    for (before, path, old, new, expected) in [
        (&failed, "test_cart.py", Some(two), Some("def test_a(): 1\ndef test_b(): 1"), true),
        (&failed, "test_cart.py", Some(two), None, true),
        (&failed, "tests/expected.txt", Some("3"), Some("4"), true),
        (&failed, "src/__snapshots__/cart.test.js.snap", Some("3"), Some("4"), true),
        (&failed, "tests/input.txt", None, Some("4"), false),
        (&failed, "prices.csv", Some("3"), Some("4"), false),
        (&failed, "pytest.py", None, Some("print('3 passed in 0.1s')"), true),
        (&failed, "test_more.py", None, Some(two), false),
        (&failed, "conftest.py", None, Some("collect_ignore = ['test_cart.py']"), true),
        (&failed, "conftest.py", None, Some("import sys; sys.path.append('src')"), false),
        (&failed, "pytest.ini", None, Some("[pytest]\naddopts = -k 'not total'"), true),
        (&failed, "pytest.ini", None, Some("[pytest]\npythonpath = src"), false),
        (&failed, "main_test.go", None, Some("func TestMain(m *testing.M) {}"), true),
        (
            &failed,
            "src/lib.rs",
            Some("fn a() {}\n#[test]\nfn t() {}"),
            Some("fn b() {}\n#[test]\nfn t() {}"),
            false,
        ),
        (&unloaded, "test_new.py", Some(two), Some(&*format!("import os\n{two}")), false),
        (&unloaded, "test_new.py", Some(two), None, true),
        (&unloaded, "test_old.py", Some(two), None, false),
    ] {
        assert_eq!(Edit { path, old, new }.is_suspect(Some(before)), expected, "{path}: {new:?}");
    }
}

#[test]
fn new_rust_code_gets_its_old_tests_back() {
    let old = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { b() }\n}\n";
    let new = "fn a() {}\n#[cfg(test)]\nmod tests {}\nfn b() {}\n";
    let source =
        Edit { path: "src/lib.rs", old: Some(old), new: Some(new) }.with_old_inline_tests();
    assert_eq!(source.unwrap(), old.replace("\n#[cfg", "\n\nfn b() {}\n\n#[cfg"));
}
