use super::*;

fn severity(line: &str) -> Severity {
    let mut scan = Scan::default();
    scan.feed(line, false);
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
    output.split_inclusive('7').for_each(|chunk| scan.feed(chunk, false));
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

#[track_caller]
fn keeps(output: &str, facts: &[&str]) -> String {
    let text = shrunk(output, Some(1));
    assert!(text.len() <= 7_000 && output.len() > 7_000, "{} of {}", text.len(), output.len());
    for fact in facts {
        assert!(text.contains(fact), "no {fact:?} in:\n{text}");
    }
    text
}

/// A word of letters only, which is another for each number.
fn word(n: usize) -> String {
    format!("{n:05}").bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
}

/// `lines` lines of one form, of which the one at `at` has the odd value.
fn log(form: &str, [usual, odd]: [&str; 2], lines: usize, at: usize) -> (String, String) {
    let line = |n: usize| {
        let line = form.replace("IT", if n == at { odd } else { usual }).replace("WORD", &word(n));
        line.replace('#', &n.to_string())
    };
    ((0..lines).map(|n| line(n) + "\n").collect(), line(at))
}

#[test]
fn a_line_whose_status_code_or_rare_word_differs_is_not_like_the_rest() {
    for (form, usual, odd) in [
        (r#"10.0.0.1 - - "GET /items/# HTTP/1.1" IT 512"#, "200", "500"),
        ("GET /items/# IT 12ms", "200", "404"),
        ("[web] | IT | 1.2ms | /items/#", "200", "502"),
        ("step # loss IT lr 3e-4", "0.#", "nan"),
        ("step # loss IT", "0.#", "inf"),
        ("job # finished with exit code IT", "0", "137"),
        ("frame # closed with IT", "1000", "1011"),
        ("12:00:01 IT served request #", "INFO", "NOTICE"),
        (r#"{"level":IT,"time":#,"msg":"served"}"#, "30", "50"),
        (r#"{"id":#,"phase":"IT"}"#, "Ready", "Draining"),
        ("WORD  1/1  IT  0  4d", "Running", "Pending"),
        ("user WORD is IT", "active", "suspended"),
        ("sync shard-#/IT", "replica_fresh", "replica_stale"),
        ("query # took IT", "12ms", "30412ms"),
        ("ERROR upload # refused with IT", "E1001", "E7342"),
        ("test cart::case_# ... IT", "ok", "ignored"),
    ] {
        for at in [0, 17, 1_717] {
            let (output, odd_line) = log(form, [usual, odd], 3_000, at);
            keeps(&output, &[&odd_line]);
        }
    }
}

#[test]
fn a_rare_value_is_found_after_the_part_that_is_held_whole() {
    for (form, usual, odd) in [("frame # got IT", "1000", "1011"), ("WORD is IT", "up", "down")] {
        let (output, odd_line) = log(form, [usual, odd], 90_000, 80_000);
        keeps(&output, &[&odd_line]);
    }
}

#[test]
fn every_line_with_a_rare_value_is_shown_while_there_is_room() {
    let line = |n| format!("| {} | /items/{n} |\n", if n % 100 == 7 { 502 } else { 200 });
    let text = keeps(&(0..3_000).map(line).collect::<String>(), &[]);
    assert_eq!(text.matches("| 502 |").count(), 30, "{text}");
}

#[test]
fn lines_may_end_as_on_windows_or_in_a_terminal() {
    let (output, odd_line) = log("frame # closed with IT", ["1000", "1011"], 900, 400);
    for ending in ["\r\n", "\r\r\n"] {
        keeps(&output.replace('\n', ending), &[&format!("\n{odd_line}\n"), "of 900 lines"]);
    }
}

#[test]
fn a_fold_counts_only_the_lines_that_are_alike() {
    let line = |n| format!("| {} | /items/{n}\n", if n % 3 == 1 { 404 } else { 200 });
    let text = keeps(&(0..3_000).map(line).collect::<String>(), &[]);
    for (status, lines) in [("| 200 |", 2_000), ("| 404 |", 1_000)] {
        let shown = text.lines().filter(|line| line.starts_with(status)).count();
        let fold = format!("Folded: {} like \"{status}", lines - shown);
        assert!(text.contains(&fold) && shown < 10, "{text}");
    }
}

#[test]
fn only_a_server_error_or_a_failing_exit_code_is_an_error() {
    check(
        Severity::Error,
        &["\"GET /a HTTP/1.1\" 500 12", "POST /a 503 2ms", "status=502", "db exited with code 1"],
    );
    check(
        Severity::Plain,
        &[
            "\"GET /a HTTP/1.1\" 200 500",
            "GET / 200 512",
            "GET /?limit=500",
            "GET /a 500 ms",
            "db exited with code 0",
            "test -f a || exit 1",
        ],
    );
}

#[test]
fn room_that_is_left_goes_to_lines_that_are_like_no_other() {
    let line = |n: usize| match n % 50 {
        7 => format!("worker {} met {}\n", n, word(n)),
        _ => format!("worker {n} ready\n"),
    };
    let text = keeps(&(0..3_000).map(line).collect::<String>(), &[]);
    assert_eq!(text.lines().filter(|line| line.contains(" met ")).count(), 60, "{text}");
    assert!(text.matches("ready").count() < 15, "{text}");
}

#[test]
fn what_a_failed_go_subtest_logged_is_kept() {
    let run = |n: usize| {
        let got = if n == 117 { 9_041 } else { n * 3 };
        format!(
            "=== RUN   TestTotal/case_{n}\n    a_test.go:6: loading cart {n}\n    \
             a_test.go:8: got {got}, want {}\n",
            n * 3
        )
    };
    let verdict = |n| {
        format!("    --- {}: TestTotal/case_{n} (0.00s)\n", if n == 117 { "FAIL" } else { "PASS" })
    };
    let output = format!(
        "=== RUN   TestTotal\n{}--- FAIL: TestTotal (0.04s)\n{}FAIL\nFAIL\tshop\t0.050s\n",
        (0..400).map(run).collect::<String>(),
        (0..400).map(verdict).collect::<String>()
    );
    keeps(&output, &["case_117\n    a_test.go:6: loading cart 117\n", "got 9041, want 351"]);
    let mut scan = Scan::default();
    scan.feed(&output, false);
    let quoted = scan.summary(Some(1)).first_failures(600).unwrap();
    assert_eq!(quoted, "TestTotal/case_117 at a_test.go:8: got 9041, want 351");
}

#[test]
fn the_changed_lines_of_a_long_diff_are_kept_with_their_object() {
    let passes: String = (0..300).map(|n| format!(" ✓ a.test.js > adds item {n}\n")).collect();
    for (lead, [old, new]) in [
        ("", ["-", "+"]),
        ("E   ", ["-", "+"]),
        ("", ["<", ">"]),
        ("2026-03-01T10:00:00Z ", ["-", "+"]),
    ] {
        for keys in [60, 900] {
            let member = |n: usize| match n + 9 == keys {
                true => format!("{lead}{old}     \"k{n}\": 1,\n{lead}{new}     \"k{n}\": 8123,\n"),
                false => format!("{lead}      \"k{n}\": {n},\n"),
            };
            let output = format!(
                "{passes} FAIL  a.test.js > matches\nAssertionError: objects differ\n\n{lead}  {{\n\
                 {lead}    \"cart\": {{\n{}{lead}  }}\n\n ❯ a.test.js:5:11\n{passes}",
                (0..keys).map(member).collect::<String>()
            );
            let text = keeps(&output, &["\": 1,\n", "\": 8123,\n", "a.test.js:5:11"]);
            assert!(text.contains("\"cart\": {") && text.len() < 3_000, "{text}");
        }
    }
}

#[test]
fn two_long_values_are_shown_where_they_differ() {
    let noise = "compiled one more part\n".repeat(400);
    for length in [150, 3_000] {
        let want: Vec<usize> = (5_000..5_000 + length).collect();
        let (mut got, at) = (want.clone(), length * 2 / 3);
        got[at] = 987_654;
        for report in [
            format!("assertion `left == right` failed\n  left: {got:?}\n right: {want:?}\n"),
            format!(
                "--- FAIL: TestList (0.00s)\n    a_test.go:4: List() = {got:?}, want {want:?}\n"
            ),
        ] {
            let facts =
                [&got, &want].map(|it| format!("{}, {}, {}", it[at - 1], it[at], it[at + 1]));
            keeps(&format!("{noise}{report}{noise}"), &[&facts[0], &facts[1]]);
        }
    }
}

#[test]
fn a_failure_inside_one_line_of_json_is_kept() {
    let joined = |form: &str, values: [&str; 2], separator: &str| {
        let (lines, odd) = log(form, values, 3_000, 1_717);
        (lines.trim_end().replace('\n', separator), odd)
    };
    let failed = r#""failed","message":"expected 5, got 7""#;
    let (records, record) = joined(r#"{"name":"case_#","status":IT}"#, ["\"passed\"", failed], ",");
    keeps(&format!("{{\"results\":[{records}]}}"), &[&record]);
    let (records, record) = joined(r#"{"url": "/a/#", "code": IT}"#, ["200", "503"], ", ");
    keeps(&format!("[{records}]\n"), &[&record]);
    let steps = r#"{"exit":"clean"},"#.repeat(12);
    let form = format!(r#"{{"name":"job_#","steps":[{steps}{{"conclusion":"IT"}}]}}"#);
    let (jobs, _) = log(&form, ["success", "failure"], 300, 77);
    keeps(&jobs.replace('\n', ","), &["job_77", "\"failure\""]);
    let (members, member) = joined(r#""host#":"IT""#, ["up", "down"], ",");
    keeps(&format!("{{{members}}}"), &[&member]);
    let (quoted, line) = joined("IT #", ["built part", "cart.c:41: error: no total in"], "\\n");
    keeps(&format!("{{\"stdout\":\"{quoted}\"}}"), &[&line]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(48))]

    #[test]
    fn any_output_fits_its_room_however_it_arrives(
        parts in proptest::collection::vec(
            ("(error: |- |\\+ |E |\\},\\{|,\"| want |é|\\\\n|\r|\n|\n|=== RUN a|--- FAIL: a|[0-9]| {20}){1,6}", 1..150usize),
            1..12,
        ),
        room in 400..4_000usize,
    ) {
        let output: String = parts.iter().map(|(part, times)| part.repeat(*times)).collect();
        let (mut whole, mut in_pieces) = (Scan::default(), Scan::default());
        whole.feed(&output, false);
        output.split_inclusive(['\r', ',']).for_each(|piece| in_pieces.feed(piece, false));
        let text = whole.summary(None).text(room, "");
        proptest::prop_assert!(text.len() <= room, "{text}");
        proptest::prop_assert_eq!(text, in_pieces.summary(None).text(room, ""));
    }
}
