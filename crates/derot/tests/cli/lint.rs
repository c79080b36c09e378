use serde_json::Value;

use crate::sandbox::{PASS, Sandbox, fail, has, lacks};

const WHOLE: &str = "\n## What was tried and failed\nNothing.\n\n## How to verify\n`pytest`\n";

/// Each finding as `severity rule line`, once the exit code is seen to agree with them.
fn lint(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let run = sandbox.run(&[&["lint", "--json"], args].concat());
    let json: Value = serde_json::from_str(&run.out).expect(&run.err);
    let row =
        |it: &Value| format!("{} {} {}", it["severity"], it["rule"], it["line"]).replace('"', "");
    let rows: Vec<String> = json["findings"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(run.code, i32::from(rows.iter().any(|row| row.starts_with("error"))));
    rows
}

fn handoff(sandbox: &Sandbox, text: &str) -> Vec<String> {
    sandbox.write("handoff.md", format!("{text}{WHOLE}"));
    lint(sandbox, &["handoff.md"])
}

#[test]
fn what_does_not_exist_is_an_error_and_nothing_is_run() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("package.json", r#"{"scripts": {"test": "touch ran"}}"#, "Add scripts");
    let head = sandbox.commit("Makefile", "check:\n\ttouch ran\n", "Add make");
    let note = format!(
        "## Done\n- Added src/tax.py and `cart.py`\n- Fixed rounding in commit 9f8e7d6, after {head}\n\
         - `npm run e2e` and `npm test` work\n- So do `make check` and `make dist`\n"
    );
    let expected = [
        "error missing-file 2",
        "error missing-commit 3",
        "error missing-command 4",
        "error missing-command 5",
    ];
    assert_eq!(handoff(&sandbox, &note), expected);
    let shown = sandbox.run(&["lint"]);
    has(
        &shown.out,
        &["error[missing-file]: `src/tax.py` does not exist", "handoff.md:2:9", "^^^^^^^^^^"],
    );
    has(&shown.err, &["4 errors in handoff.md"]);
    assert!(!sandbox.project.join("ran").exists());

    let other = format!("\u{feff}{}", note.replace("## Done", "### DONE").replace("\n- ", "\n* "));
    assert_eq!(handoff(&sandbox, &other.replace('\n', "\r\n")), expected);
    sandbox.write("handoff.md", "## Tried\n## Verify\nRun `frobnicate --all`.\n");
    assert_eq!(lint(&sandbox, &[]), ["warning missing-command 3"]);
}

#[test]
fn plans_examples_and_other_hashes_pass() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("web/src/app.js", "", "Add the app");
    sandbox.commit(".gitignore", "cache/\n", "Ignore the cache");
    let note = "## Done\n- Removed `web/old.js`; `src/app.js:12` runs on Node.js, see example.com/a.js\n\
        - Session 7f3a9c2e wrote cache/tax.py and /etc/shop/x.py, and/or `src/*.py`\n\n\
        ## Next\n- Create `web/cart.js`\n- Add a `npm run e2e` script\n\n## Task 2: add tests\nIn `web/cart.test.js`.\n";
    assert_eq!(handoff(&sandbox, note), [""; 0]);
}

#[test]
fn git_contradicts_done() {
    let sandbox = Sandbox::with_git();
    let squashed = sandbox.commit("fee.py", "1", "Add the fee");
    sandbox.git(&["reset", "-q", "--hard", "HEAD^"]);
    let dropped = sandbox.commit("tax.py", "1", "Add the tax");
    sandbox.git(&["reset", "-q", "--hard", "HEAD^"]);
    sandbox.commit("fee.py", "1", "Squash the fee");
    sandbox.write("fee.py", "2");
    let note = format!(
        "## Done\n- Tax, commit {dropped}\n- Fee, commit {squashed}\n- Deleted `cart.py`.\n\
         - Committed `fee.py`\n- Everything is committed.\n"
    );
    assert_eq!(
        handoff(&sandbox, &note),
        [2, 4, 5, 6].map(|line| format!("error false-done {line}"))
    );
}

#[test]
fn the_ledger_contradicts_done_and_shows_what_is_left_out() {
    let sandbox = Sandbox::with_git();
    let mut log = sandbox.session("s1");
    log.user("Fix the total\npin: Never touch the price list.").edit("cart.py", "0", "1");
    log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    sandbox.save(&log);
    assert_eq!(handoff(&sandbox, "## Done\n- All tests pass.\n"), ["error false-done 2"]);
    let expected = [
        "error false-done 2",
        "error omitted-pin 1",
        "error omitted-failure 1",
        "warning omitted-file 1",
    ];
    assert_eq!(lint(&sandbox, &["--against", "s1"]), expected);

    handoff(&sandbox, "- Never touch the price list.\n- Edited cart.py; test_total still fails.\n");
    assert_eq!(lint(&sandbox, &["--against", "s1"]), [""; 0]);
    sandbox.save(log.edit("cart.py", "1", "2").shell("pytest", 0, PASS));
    assert_eq!(handoff(&sandbox, "## Done\n- All tests pass.\n"), [""; 0]);
}

#[test]
fn the_shape_of_a_note_gives_warnings() {
    let sandbox = Sandbox::with_git();
    let long = "The cart keeps its total in cents. ".repeat(200);
    sandbox.commit(
        "handoff.md",
        &format!("## Done\n- Made progress\n- Fixed the tax\n\n{long}"),
        "Hand off",
    );
    sandbox.commit("cart.py", "total = 1\n", "Change the cart");
    sandbox.write("STATE.md", "# State\n## Next steps\n1. Finish the app\n");
    let expected = [
        "warning vague 2",
        "warning stale 1",
        "warning missing-section 1",
        "warning missing-section 1",
        "warning too-long 1",
        "warning next-steps 2",
        "warning vague 3",
    ];
    assert_eq!(lint(&sandbox, &[]), expected);
}

#[test]
fn a_secret_is_an_error_and_is_not_printed() {
    let sandbox = Sandbox::new();
    let key = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
    assert_eq!(handoff(&sandbox, &format!("é\n\nUse \x1b[2J ghp_{key}\n")), ["error secret 3"]);
    lacks(&sandbox.run(&["lint"]).out, &[&key[4..], "\x1b"]);
    has(&sandbox.run(&["lint", "none.md"]).refused(), &["no such file"]);
    sandbox.write("bad.md", b"caf\xe9");
    has(&sandbox.run(&["lint", "bad.md"]).refused(), &["not UTF-8"]);
}

#[test]
fn what_derot_writes_has_no_errors() {
    let sandbox = Sandbox::with_git();
    let mut log = sandbox.session("s1");
    log.user("Make all tests pass, as in commit 9f8e7d6\npin: Keep src/gone.py as it is.");
    log.write("src/tax.py", "x = 1").shell(
        "npm run check",
        1,
        &fail("test_total", "assert 4 == 3"),
    );
    sandbox.save(log.reply("Done. All tests pass, and everything is committed."));
    let run =
        "## 2026-01-02 10:00 UTC: t1, finished\n\nDone: t1 Add src/fee.py; `make fee` passed.\n";
    sandbox.write("progress.md", run);
    sandbox.run(&["handoff", "--shared"]).ok();
    for kind in
        ["objective", "decision", "done", "next", "failed", "question", "hypothesis", "finding"]
    {
        sandbox.run(&["note", kind, "Round in cart.py", "--source", "cart.py:1"]).ok();
    }
    assert_eq!(lint(&sandbox, &["--against", "s1", "--research"]).len(), 1);
    has(&sandbox.run(&["lint"]).ok(), &["warning[next-steps]"]);
}

#[test]
fn research_needs_citations_and_true_quotations() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/tax.txt", "The rate is\nseven percent, and it is rounded down.");
    let note = "## Findings\n- It says \"the rate is seven percent … rounded down\" (docs/tax.txt:1)\n\
        - It says “the rate is eight percent” [1]\n- The tax is new\n\
        - \"Anything at all here\", https://example.com/tax\n- Old — source: docs/fee.txt\n\n\
        ## Sources\n1. docs/tax.txt\n";
    sandbox.write("report.md", note);
    let found = lint(&sandbox, &["report.md", "--research"]);
    assert_eq!(found, ["error misquoted 3", "error uncited 4", "error missing-source 6"]);
    assert!(lint(&sandbox, &["report.md"]).iter().all(|row| row.contains("missing-file")));
}

#[test]
fn stock_logins_placeholders_and_public_keys_are_masked_without_an_alarm() {
    let sandbox = Sandbox::new();
    let quiet = [
        "DATABASE_URL=postgres://shop:postgres@db:5432/shop",
        "Sign in as ann@example.com, password: tulip2024",
        "password = \"mypassword42\"",
        "SESSION_SECRET=not-for-production-test-value",
        "The token's address is `0x52a1b4c7d0e3f6a9b2c5d8e1f4a7b0c3d6e9f2a5`",
        "Paid to `7hKq2WmZx9RtB4nVc6YdP3sLf8GjA5uEe1NwT7oXbQiM` on Monday",
        "MAIL_SECRET=from_the_vault",
        "MAIL_API_KEY=sk-your-key-goes-right-here-1",
        "NEXT_PUBLIC_MAPS_API_KEY=aB3dE6gH9jK2mN5pQ8sT1vW4",
    ];
    for line in quiet {
        assert_eq!(handoff(&sandbox, &format!("{line}\n")), [""; 0], "{line}");
    }
    let loud = [
        "DATABASE_URL=postgres://shop:Tq7vLx92w@db.shop.net/shop",
        "On localhost, API_KEY=aB3dE6gH9jK2mN5pQ8sT1vW4",
    ];
    for line in loud {
        assert_eq!(handoff(&sandbox, &format!("{line}\n")), ["error secret 1"], "{line}");
    }
}

#[test]
fn a_note_in_another_shape_or_language_is_not_told_to_add_what_it_has() {
    let sandbox = Sandbox::with_git();
    let notes = [
        ("handoff.md", "We tried to round late, and it drifted. `npm test` is green.\n"),
        ("handoff.md", "# 引き継ぎ\n税の計算は完了しました。次は `web/fee.py` を作ります。\n"),
        ("STATE.md", "# Project State\n## Pending\n- Receipts\n## Session\nResume: plan 4\n"),
        ("STATE.md", "## Next\nSee the backlog. In the fork, run `npm run e2e` there.\n"),
        ("docs/api/state.md", "# State\nThe player's states.\n"),
        ("STATE.md", &format!("## Next\n{}- Tax\n- Fees\n- Tips\n", "- ~~Cart~~ done\n".repeat(5))),
        ("empty-state.md", "# The cart's empty state\nIt showed a total.\n"),
    ];
    sandbox.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    for (name, text) in notes {
        sandbox.write(name, text);
        assert_eq!(lint(&sandbox, &[name]), [""; 0], "{text}");
    }
    let squashed = "## Done\n- Commits 1a2b3c4, 2a2b3c4, 3a2b3c4 and 4a2b3c4\n";
    assert_eq!(handoff(&sandbox, squashed), ["error missing-commit 2"]);
}

#[test]
fn a_file_in_a_submodule_that_is_not_checked_out_passes() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("libs/own.py", "", "Add a library");
    let link = format!("160000,{},libs/tax", "1".repeat(40));
    sandbox.git(&["update-index", "--add", "--cacheinfo", &link]);
    std::fs::create_dir(sandbox.project.join("libs/tax")).unwrap();
    let note = "Rates: `libs/tax/rates.py`\n\nFees: `libs/fee/rates.py`\n";
    assert_eq!(handoff(&sandbox, note), ["error missing-file 3"]);
}
