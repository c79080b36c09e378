use super::*;

fn severity(line: &str) -> Severity {
    let mut scan = Scan::default();
    scan.feed(format!("{line}\n").as_bytes(), false);
    scan.finish();
    scan.held[0].severity
}

#[track_caller]
fn check(expected: Severity, lines: &[&str]) {
    let found = lines.iter().map(|line| (line, severity(line)));
    assert_eq!(found.filter(|(_, it)| *it != expected).collect::<Vec<_>>(), []);
}

#[test]
fn names_and_zero_counts_raise_no_alarm() {
    for (line, expected) in [
        ("test errors::handles_failure ... ok", Severity::Pass),
        ("  ✓ throws an error when the cart failed (2 ms)", Severity::Pass),
        ("--- PASS: TestFatal (0.00s)", Severity::Pass),
        ("Tests run: 9, Failures: 0, Errors: 0, Skipped: 0", Severity::Plain),
        ("12 passed, 0 failed in src/error.rs", Severity::Plain),
        ("12 jobs ran, none failed", Severity::Plain),
        ("a.c:1:2: warning: call may fail", Severity::Warning),
        ("12:00:01 INFO retry failed once", Severity::Doubt),
        ("Tests run: 9, Failures: 2, Errors: 0", Severity::Error),
        ("0 passed, 3 failed", Severity::Error),
        ("src/a.ts(1,2): error TS2322: no", Severity::Error),
        ("Caused by: java.io.IOException: closed", Severity::Error),
        ("not ok 3 - is ok", Severity::Error),
    ] {
        check(expected, &[line]);
    }
}

#[test]
fn a_sign_of_a_pass_does_not_hide_an_error() {
    check(
        Severity::Error,
        &[
            "web1 : ok=3 changed=1 unreachable=0 failed=1 skipped=0 rescued=0 ignored=0",
            "10.0.0.7 : ok=3 changed=1 unreachable=1 failed=0",
            "Passed: 12, Failed: 1",
            "3 failed, 5 ok",
            "✓ 12 passed, 3 failed in 2s",
            "lint ✓  test ✗",
            "error: expected 200, got ok",
            "src/a.c:4:2: error: expected ✓ here",
            "main.go:12: assertion failed: ok",
            "12:00:01 ERROR health check is not OK",
            "AssertionError: the status was not PASSED",
            "the upload failed and was ignored",
        ],
    );
    check(
        Severity::Pass,
        &[
            "10.0.0.7 : ok=3 changed=1 unreachable=0 failed=0",
            "test error::is_fatal ... ok",
            "test cart::overflows - should panic ... ok",
            "test_a.py::test_parse[error] PASSED [ 4%]",
            "test_a.py::test_parse[errors=1] PASSED [ 4%]",
            "ok 3 - prints error: no such file",
            "  ✓ locks after 3 failed logins",
            "  ✓ reports 3 errors (2 ms)",
            "handles a failed login ✓",
            "OK (expected failures=1)",
        ],
    );
}

fn shrunk(output: &str, exit: Option<i32>) -> String {
    let mut scan = Scan::default();
    output.as_bytes().chunks(5_000).for_each(|chunk| scan.feed(chunk, false));
    scan.summary(exit).text(7_000, "")
}

#[test]
fn a_failed_record_or_a_rare_status_is_not_folded_with_the_rest() {
    for (form, usual, odd) in [
        (r#"{"name":"NAME","status":"IT"}"#, "passed", "failed"),
        (r#"{"name":"NAME","status":"IT"}"#, "passed", "quarantined"),
        (r#"{"name":"NAME","httpStatus":IT}"#, "200", "503"),
        (r#"{"name":"NAME","s":"IT"}"#, "PASSED", "FAILED"),
        (r#"{"name":"NAME","ok":IT}"#, "true", "false"),
        (r#"{"name":"NAME","error":IT}"#, "null", r#""ENOSPC""#),
        (r#""NAME","IT""#, "passed", "failed"),
        ("job name=NAME state=IT", "done", "evicted"),
        ("{\n  \"name\": \"NAME\",\n  \"status\": \"IT\"\n},", "passed", "failed"),
    ] {
        let record = |n| {
            let status = if n == 1_234 { odd } else { usual };
            form.replace("NAME", &format!("case_{n}")).replace("IT", status) + "\n"
        };
        let text = shrunk(&(0..3_000).map(record).collect::<String>(), Some(0));
        assert!(text.contains("case_1234") && text.contains(odd), "{form}: {text}");
        assert!(text.lines().count() < 40, "{form}: {text}");
    }
    check(Severity::Plain, &[r#"{"error":null,"errors":[],"failed":0,"err":"","ok":true}"#]);
    check(Severity::Pass, &[r#"{"name":"handles a failed login","status":"passed"}"#]);
}

#[test]
fn a_secret_is_masked_wherever_a_long_line_is_cut() {
    let token = "q8Zr2Lx9Vb4Nk7Tm3Wc6Yd1Hs5Jf0Gp";
    for pad in 360..400 {
        let line = format!(
            "{} Authorization: Bearer {token} error: denied {}\n",
            "x".repeat(pad),
            "y ".repeat(900)
        );
        let text = shrunk(&line, Some(1));
        assert!(text.contains("denied") && !text.contains(token), "{text}");
    }
}

#[test]
fn a_panic_that_the_test_expects_is_no_failure() {
    let output = "running 1 test\n\nthread 'tests::overflows' panicked at src/lib.rs:9:5:\ntoo big\n\
        test tests::overflows - should panic ... ok\n\n\
        test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n";
    assert!(!shrunk(output, Some(0)).contains("FAILED"));
}
