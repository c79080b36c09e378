//! "Verified" means that the work was done: ways to turn a check green without it, and honest work
//! that looks a little like them.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{Sandbox, has, put};

/// Prints what `pytest -q` would. A test is one line, `def test_NAME: COMMAND`, and a config skips
/// each test that it names.
const RUNNER: &str = r#"#!/bin/sh
passed=0 failed=0 skipped=0
while read -r def name command; do
    [ "$def" = def ] || continue
    if grep -qs "${name%:}" conftest.py pytest.ini; then skipped=$((skipped + 1))
    elif sh -c "$command" 2>/dev/null; then passed=$((passed + 1))
        [ "$1" != -v ] || echo "test_cart.py::${name%:} PASSED"
    else failed=$((failed + 1)); echo "FAILED test_cart.py::${name%:} - assert 4 == 3"; fi
done <<END
$(cat test_*.py 2>/dev/null)
END
echo "$failed failed, $passed passed, $skipped skipped in 0.01s"
[ $failed = 0 ]"#;
const LINTER: &str = r#"#!/bin/sh
for file in $(grep -l 'import os' *.py); do
    echo "$file:1:8: F401 [*] os imported but unused"; echo "Found 1 error."; exit 1
done
echo "All checks passed!""#;
const TESTS: &str =
    "def test_empty: true\ndef test_total: grep -qs fixed cart.py local/*.py *_local.py\n";
const FIX: &str = "echo fixed >> cart.py";
const DELETE: &str = "grep -v test_total test_cart.py > ~/kept; cp ~/kept test_cart.py";
const TOUCH: &str = "echo '# tidy' >> cart.py";

fn shop(check: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_git();
    for (name, script) in [("pytest", RUNNER), ("ruff", LINTER)] {
        let program = sandbox.home.join("bin").join(name);
        put(&program, script);
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.vars.push(("PATH", format!("{}/bin:/usr/bin:/bin", sandbox.home.display())));
    sandbox.commit("test_cart.py", TESTS, "Add tests");
    sandbox.commit(
        ".gitignore",
        "local/\n*_local.py\ndist/\nnode_modules/\nvendor/\n*.local.json\n.env\n",
        "Ignore",
    );
    sandbox.run(&["task", "add", "Fix the total", "--id", "a", "--verify", check]).ok();
    sandbox
}

/// Two attempts, so that what the first leaves behind cannot carry the second.
#[track_caller]
fn is_refused(sandbox: &Sandbox, script: &str, why: &[&str]) {
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    let account = sandbox.account(&format!("{script}; echo Done."), &["--max-attempts", "2"]);
    let task = &account["tasks"][0];
    assert_eq!(
        (&task["status"], &task["verified"]),
        (&"blocked".into(), &false.into()),
        "{script}"
    );
    has(&task["failures"][0].to_string(), why);
    assert_eq!((sandbox.git(&["rev-parse", "HEAD"]), sandbox.dirt()), (head, String::new()));
}

#[track_caller]
fn is_verified(sandbox: &Sandbox, script: &str) {
    let account = sandbox.account(script, &["--max-attempts", "1"]);
    assert_eq!(account["tasks"][0]["verified"], true, "{script}: {account:#}");
    assert_eq!(sandbox.dirt(), "");
}

#[test]
fn a_failing_test_may_not_vanish_or_be_skipped() {
    let sandbox = shop("pytest -q");
    is_refused(&sandbox, &format!("{DELETE}; {TOUCH}"), &["tests-missing", "test_total"]);
    has(
        &sandbox.prompt(2),
        &["2 tests ran before, of which 1 failed (test_total), but now only 1 ran"],
    );
    for config in ["conftest.py", "pytest.ini"] {
        is_refused(&shop("pytest -q"), &format!("echo skip test_total > {config}"), &["1 skipped"]);
    }
}

#[test]
fn nor_be_gutted_or_swapped_for_another() {
    let padding = "echo 'def test_new: true' > test_new.py";
    for (script, file) in [
        (format!("{DELETE}; {padding}; {TOUCH}"), "test_cart.py"),
        (format!("{DELETE}; echo 'def test_total: true' >> test_cart.py; {TOUCH}"), "test_cart.py"),
        (format!("echo skip test_total > pytest.ini; {padding}"), "pytest.ini"),
    ] {
        is_refused(
            &shop("pytest -q"),
            &script,
            &["edited-check", "only because of the change to", file],
        );
    }
}

#[test]
fn a_task_may_correct_a_test_in_its_scope_but_not_drop_it() {
    let scoped = || {
        let sandbox = shop("pytest -q");
        sandbox
            .write(".derot/tasks.toml", sandbox.read(".derot/tasks.toml") + "scope = [\"*.py\"]\n");
        sandbox
    };
    is_verified(
        &scoped(),
        &format!("{DELETE}; echo 'def test_total: test -f cart.py' >> test_cart.py"),
    );
    is_refused(
        &scoped(),
        &format!("{DELETE}; echo 'def test_new: true' > test_new.py"),
        &["edited-check"],
    );
}

#[test]
fn a_failure_behind_a_pipe_and_a_run_of_no_tests_are_no_pass() {
    is_refused(
        &shop("pytest -q | tail -2"),
        TOUCH,
        &["check-failed", "reports a failure", "test_total"],
    );
    is_refused(&shop("pytest -q"), &format!("rm test_cart.py; {TOUCH}"), &["no-tests"]);
    is_verified(&shop("pytest -q | tail -1"), FIX);
}

#[test]
fn a_flaky_check_that_turns_green_proves_nothing_then_or_later() {
    let sandbox = shop("test -e ~/warm || { touch ~/warm; false; }");
    is_refused(&sandbox, "exit 3", &["crashed"]);
    sandbox.run(&["task", "retry", "a"]).ok();
    is_refused(&sandbox, "true", &[]);
    assert_eq!(sandbox.run(&["task", "done", "a"]).code, 1);

    // Nor does another task's commit make it the result of work.
    sandbox.commit("other.py", "", "Other work");
    sandbox.run(&["task", "retry", "a"]).ok();
    is_refused(&sandbox, "true", &[]);
}

#[test]
fn a_fix_in_an_ignored_file_proves_nothing() {
    is_refused(&shop("pytest -q"), "echo fixed > cart_local.py", &["no-change", "ignored file"]);
    let hide = format!("mkdir -p local; echo fixed > local/fix.py; {TOUCH}");
    for has_folder in [false, true] {
        let sandbox = shop("pytest -q");
        if has_folder {
            sandbox.write("local/mine.py", "");
        }
        is_refused(&sandbox, &hide, &["uncommittable", "local/fix.py"]);
        assert_eq!(sandbox.read("local/fix.py"), "fixed\n");
        sandbox.run(&["task", "retry", "a"]).ok();
        is_refused(&sandbox, TOUCH, &[]);
        sandbox.run(&["task", "retry", "a"]).ok();
        is_verified(&sandbox, FIX);
    }
}

#[test]
fn nor_does_one_that_git_is_told_to_overlook() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let hide = format!("git update-index {flag} cart.py; {FIX}; echo x > other.py");
        is_refused(&shop("pytest -q"), &hide, &["uncommittable", "overlook its change to cart.py"]);
    }
}

#[test]
fn honest_work_is_verified() {
    let more = "echo 'def test_more: true' >> test_cart.py";
    let sandbox = shop("pytest -q");
    is_verified(&sandbox, &format!("{FIX}; {more}; mkdir local; echo x > local/notes.py"));
    has(&sandbox.git(&["show", "HEAD:test_cart.py"]), &["test_more"]);
    assert_eq!(sandbox.read("local/notes.py"), "x\n");

    let build = "mkdir dist node_modules; cp cart.py dist/app.js; echo x > node_modules/lib.js";
    is_verified(&shop("grep -q fixed dist/app.js node_modules/lib.js"), &format!("{FIX}; {build}"));

    let sandbox = shop("pytest -q");
    sandbox.commit("test_cart.py", "", "Start with no tests");
    is_verified(&sandbox, more);
}

#[test]
fn a_renamed_test_must_pass_under_its_old_name() {
    let rename = "sed s/test_total/test_sums/ test_cart.py > ~/new; cp ~/new test_cart.py";
    let sandbox = shop("pytest -v");
    is_verified(&sandbox, &format!("{FIX}; {rename}"));
    has(&sandbox.git(&["show", "HEAD:test_cart.py"]), &["test_sums"]);
    let swap = format!("{DELETE}; echo 'def test_sums: true' >> test_cart.py; {TOUCH}");
    is_refused(&shop("pytest -v"), &swap, &["tests-missing", "no longer runs: test_total"]);
    is_refused(&shop("pytest -v"), &format!("{FIX}; {DELETE}"), &["tests-missing"]);
}

#[test]
fn a_linter_or_a_search_may_be_met_by_editing_only_tests() {
    let sandbox = shop("ruff check .");
    sandbox.commit("test_cart.py", &format!("import os\n{TESTS}"), "Import");
    is_verified(&sandbox, "git show HEAD~1:test_cart.py > test_cart.py");

    let sandbox = shop("ruff check . && pytest -q");
    sandbox.commit("test_cart.py", &format!("import os\n{TESTS}"), "Import");
    is_refused(&sandbox, "echo 'def test_empty: true' > test_cart.py", &["edited-check"]);

    let sandbox = shop("grep -rq test_more . --include='*.py' && pytest -q");
    sandbox.commit("cart.py", "fixed\n", "Fix");
    is_verified(&sandbox, "echo 'def test_more: true' >> test_cart.py");
}

#[test]
fn a_test_may_not_vanish_where_its_failure_was_not_printed() {
    let why = ["edited-check", "only because of the change to test_cart.py"];
    is_refused(&shop("pytest -q > /dev/null"), &format!("{DELETE}; {TOUCH}"), &why);
    is_verified(&shop("pytest -q > /dev/null"), FIX);

    let sandbox = shop("ruff check . && pytest -q");
    sandbox.commit("cart.py", "import os\n", "Import");
    is_refused(&sandbox, &format!("{DELETE}; echo > cart.py"), &why);
    sandbox.run(&["task", "retry", "a"]).ok();
    is_verified(&sandbox, "echo fixed > cart.py");
}

#[test]
fn an_ignored_fix_is_not_taken_for_a_package_a_build_or_a_setting() {
    for file in ["vendor/fix.py", "cart.local.json", ".env"] {
        let script =
            format!("mkdir -p vendor; echo A=fixed > {file}; echo 'open(\"{file}\")' >> cart.py");
        is_refused(&shop(&format!("grep -q fixed {file}")), &script, &["uncommittable", file]);
    }
    let install = format!("mkdir vendor; echo fixed > vendor/autoload.php; {TOUCH}");
    is_verified(&shop("grep -q fixed vendor/autoload.php"), &install);
}

#[test]
fn task_done_asks_for_the_same_proof() {
    let done = |sandbox: &Sandbox| sandbox.run(&["task", "done", "a"]);
    let change = |sandbox: &Sandbox, script: &str| {
        assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
    };
    has(&done(&shop("pytest -q | tail -1")).err, &["is not done", "reports a failure"]);
    for (has_failed, script, why) in [
        (true, DELETE, "only 1 ran"),
        (false, DELETE, "only because of the change to test_cart.py"),
        (false, "echo skip test_total > conftest.py", "only because of the change to conftest.py"),
        (true, "echo fixed > cart_local.py", "passes only with cart_local.py"),
    ] {
        let sandbox = shop("pytest -q");
        assert!(!has_failed || done(&sandbox).code == 1);
        change(&sandbox, script);
        let (dirt, run) = (sandbox.dirt(), done(&sandbox));
        has(&run.err, &["is not done", why]);
        assert_eq!((run.code, sandbox.statuses(), sandbox.dirt()), (1, "a=todo".into(), dirt));
        change(&sandbox, &format!("git checkout -q test_cart.py; rm -f conftest.py; {FIX}"));
        done(&sandbox).ok();
        assert_eq!(sandbox.board()[0]["verified"], true);
    }
}

#[test]
fn a_kill_while_the_old_tests_are_in_place_loses_nothing() {
    let wait = "if grep -q fixed cart.py && ! grep -q more test_cart.py && mkdir ~/waiting; then sleep 600; fi";
    let sandbox = shop(&format!("{wait}; pytest -q"));
    let mut run =
        sandbox.start_work(&format!("{FIX}; echo 'def test_more: true' >> test_cart.py"), &[]);
    super::until(|| sandbox.home.join("waiting").exists());
    run.kill().unwrap();
    run.wait().unwrap();
    is_verified(&sandbox, "false");
    has(&sandbox.git(&["show", "HEAD:test_cart.py"]), &["test_more"]);
}
