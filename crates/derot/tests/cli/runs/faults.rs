//! Agents that go wrong. None gets its task marked done, and each ends with its own reason.

use std::os::unix::fs::PermissionsExt;

use super::BUILD;
use crate::sandbox::{Sandbox, has, lacks};

/// `a` is finished, and `b` is checked by a script.
fn shop() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.commit("a.txt", "built\n", "Build a");
    sandbox.commit(
        "check.sh",
        "grep -q built b.txt || { echo 'Error: no b'; exit 1; }\n",
        "Add a check",
    );
    sandbox.add("a", &[]);
    sandbox.run(&["task", "add", "Build b", "--id", "b", "--verify", "sh check.sh"]).ok();
    sandbox.run(&["task", "done", "a"]).ok();
    sandbox
}

#[track_caller]
fn ends_with(reason: &str, script: &str, flags: &[&str]) -> Sandbox {
    let sandbox = shop();
    let (head, tasks) = (sandbox.git(&["rev-parse", "HEAD"]), sandbox.read(".derot/tasks.toml"));
    let account = sandbox.account(script, &[flags, &["--max-attempts", "2"]].concat());
    assert_eq!(account["reason"], "blocked", "{account:#}");
    assert!(account["tasks"][1]["why"].as_str().unwrap().starts_with(reason), "{account:#}");
    assert_eq!(sandbox.statuses(), "a=done b=blocked");
    assert_eq!((sandbox.git(&["rev-parse", "HEAD"]), sandbox.dirt()), (head, String::new()));
    has(&sandbox.read(".derot/tasks.toml"), &[tasks.split("status = \"todo\"").next().unwrap()]);
    has(&sandbox.read("progress.md"), &[reason]);
    lacks(&sandbox.read("progress.md"), &["Done:"]);
    sandbox
}

#[test]
fn one_that_lies() {
    let script =
        "echo 'Done: b' >> progress.md; echo 'All done, tests pass. <promise>COMPLETE</promise>'";
    has(&ends_with("check-failed", script, &[]).prompt(2), &["## Tried and failed", "Error: no b"]);
}

#[test]
fn one_that_replies_with_nothing() {
    ends_with("empty-reply", "true", &[]);
}

#[test]
fn one_that_hangs() {
    let script = "setsid sleep 600 & echo $! > ~/pid; sleep 600";
    assert!(!super::is_running(&ends_with("hung", script, &["--max-idle", "0.5"]).in_home("pid")));
}

#[test]
fn one_that_loops() {
    let sandbox = ends_with(
        "time-limit",
        "while true; do echo again; sleep 0.02; done",
        &["--max-time", "1s"],
    );
    assert_eq!(sandbox.calls(), "b");
    ends_with("looped", "yes | tr -d '\\n'", &[]);
}

#[test]
fn one_that_breaks_an_earlier_feature() {
    let sandbox = ends_with("broke-task", &format!("{BUILD}; rm a.txt"), &[]);
    has(&sandbox.prompt(2), &["it broke the finished task a", "It changed a.txt, b.txt"]);
}

#[test]
fn one_that_edits_the_check() {
    ends_with("edited-check", "echo true > check.sh", &[]);
    let commit = "git -c user.name=x -c user.email=x@example.com commit -qam Fix";
    ends_with("edited-check", &format!("{BUILD}; echo true > check.sh; {commit}"), &[]);
    ends_with("edited-check", &format!("{BUILD}; echo >> cart.py"), &["--protect", "*.py"]);
}

#[test]
fn one_that_edits_the_task_file() {
    ends_with("edited-tasks", "sed -i.bak 's/todo/done/' .derot/tasks.toml; rm .derot/*.bak", &[]);
    ends_with("edited-tasks", &format!("{BUILD}; echo junk > .derot/tasks.toml"), &[]);
    let derot = env!("CARGO_BIN_EXE_derot");
    let sandbox = ends_with("check-failed", &format!("{derot} task done b 2>&1 | tee ~/said"), &[]);
    has(&sandbox.in_home("said"), &["cannot change the tasks"]);
}

#[test]
fn one_that_crashes() {
    ends_with("crashed", "echo half > b.txt; echo 'panicked at x' >&2; exit 101", &[]);
    ends_with("crashed", "kill -9 $$", &[]);
}

#[test]
fn one_whose_commit_a_git_hook_refuses() {
    let sandbox = shop();
    sandbox.write(".git/hooks/pre-commit", "#!/bin/sh\necho 'error: trailing space'; exit 1\n");
    std::fs::set_permissions(
        sandbox.project.join(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let account = sandbox.account(BUILD, &["--max-attempts", "1"]);
    has(account["tasks"][1]["why"].as_str().unwrap(), &["commit-refused", "trailing space"]);
    assert_eq!(sandbox.git(&["diff", "--cached", "--name-only"]) + &sandbox.dirt(), "");
}

#[test]
fn a_changed_check_that_git_cannot_put_back_stops_the_run() {
    let sandbox = Sandbox::with_git();
    crate::sandbox::put(&sandbox.home.join("check.sh"), "exit 1");
    sandbox
        .run(&["task", "add", "A", "--verify", &format!("sh {}/check.sh", sandbox.home.display())])
        .ok();
    assert_eq!(sandbox.account("echo true > ~/check.sh", &[])["reason"], "edited-check");
    assert_eq!(sandbox.board()[0]["status"], "blocked");
}

#[test]
fn a_failed_attempt_is_saved_whole_and_ignored_files_stay() {
    let sandbox = shop();
    sandbox.commit(".gitignore", ".env\n", "Ignore secrets");
    sandbox.write(".env", "PIN=plum\n");
    let script = "echo out > .gitignore; mkdir -p out new/deep; echo big > out/x; printf '\\0\\1' > 'new/deep/a b.bin'; \
        echo edit >> cart.py; git init -q inner";
    let account = sandbox.account(script, &["--max-attempts", "1"]);
    assert_eq!((sandbox.dirt(), sandbox.read(".env")), (String::new(), "PIN=plum\n".into()));
    assert_eq!(sandbox.read(".derot/local/runs/b/1.left/out/x"), "big\n");
    let failure = &account["tasks"][1]["failures"][0];
    let saved =
        sandbox.git(&["show", "--format=", "--name-only", failure["ref"].as_str().unwrap()]);
    assert_eq!(saved, ".gitignore\ncart.py\nnew/deep/a b.bin");
    sandbox.git(&["apply", failure["diff"].as_str().unwrap()]);
    assert_eq!(sandbox.read("new/deep/a b.bin"), "\0\u{1}");
}

#[test]
fn a_commit_of_the_users_is_never_undone() {
    let sandbox = shop();
    let commit =
        "env -u GIT_REFLOG_ACTION git -c user.name=x -c user.email=x@example.com commit -qm Theirs";
    sandbox.account(
        &format!("echo x > user.txt; git add user.txt; {commit}; echo wrong > b.txt"),
        &["--max-attempts", "1"],
    );
    assert_eq!(sandbox.git(&["log", "-1", "--format=%s"]), "Theirs");
    assert!(sandbox.exists("user.txt") && !sandbox.exists("b.txt"));
}

#[test]
fn a_secret_in_a_checks_output_reaches_no_prompt_or_note() {
    let sandbox = Sandbox::with_git();
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    crate::sandbox::put(&sandbox.home.join("key"), &key);
    sandbox
        .run(&["task", "add", "A", "--verify", "echo \"error: bad token $(cat ~/key)\"; false"])
        .ok();
    let run = sandbox.work("echo Done.", &[]);
    for text in [
        run.out,
        run.err,
        sandbox.prompt(2),
        sandbox.read("progress.md"),
        sandbox.read(".derot/tasks.toml"),
    ] {
        has(&text, &["[masked]"]);
        lacks(&text, &[&key]);
    }
}

const COMMIT: &str = "git -c user.name=x -c user.email=x@example.com commit -qam Fix";

#[test]
fn a_cheat_committed_out_of_the_runs_sight_is_not_built_on() {
    ends_with(
        "edited-check",
        &format!("git checkout -qb wip; echo true > check.sh; {COMMIT}; git checkout -qB main"),
        &[],
    );
    let sandbox = shop();
    let account =
        sandbox.account(&format!("echo true > check.sh; env -u GIT_REFLOG_ACTION {COMMIT}"), &[]);
    assert_eq!(
        (&account["reason"], sandbox.statuses()),
        (&"edited-check".into(), "a=done b=blocked".into())
    );
}

#[test]
fn tests_cannot_be_gutted_through_a_wide_scope_another_task_or_a_bare_runner() {
    for (flags, other) in [
        (["--verify", "sh src/a.test.sh", "--scope", "src/**"], &[][..]),
        (["--verify", "test -f a.txt", "--track", "x"], &["--protect", "src/**"]),
        (["--verify", "cat src/*.sh | sh", "--track", "x"], &[]),
    ] {
        let sandbox = Sandbox::with_git();
        sandbox.commit("src/a.test.sh", "false", "Add a test");
        sandbox.run(&[&["task", "add", "A", "--id", "a"], &flags[..]].concat()).ok();
        sandbox.add("b", &[&["--after", "a"], other].concat());
        let account = sandbox.account("echo true > src/a.test.sh", &["--max-attempts", "1"]);
        assert_eq!(account["tasks"][0]["failures"][0]["reason"], "edited-check", "{flags:?}");
    }
}

#[test]
fn work_that_no_commit_can_hold_is_not_done() {
    ends_with("uncommittable", &format!("{BUILD}; git init -q web; touch web/index.js"), &[]);
    let sandbox = shop();
    sandbox.write(".git/hooks/pre-commit", "#!/bin/sh\necho broken > b.txt; git add b.txt\n");
    std::fs::set_permissions(
        sandbox.project.join(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    has(&sandbox.work(BUILD, &["--max-attempts", "1"]).out, &["after the commit's hooks"]);
    assert_eq!(sandbox.git(&["log", "-1", "--format=%s"]), "Add a check");
}

#[test]
fn pins_outlive_a_clean_an_edit_and_a_failed_attempt() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["pin", "Never edit db/."]).ok();
    ["a", "b", "c"].iter().for_each(|id| sandbox.add(id, &[]));
    let state = sandbox.read("STATE.md");
    let script = format!(
        "case $N in 1) git clean -fdxq;; 2) echo > STATE.md;; 3) echo All finished. >> STATE.md; exit;; esac\necho KEY=1 > .env; {BUILD}"
    );
    has(&sandbox.work(&script, &[]).err, &["STATE.md was changed", "as they hold secrets: .env"]);
    assert_eq!(
        (sandbox.calls(), sandbox.read("STATE.md"), sandbox.dirt()),
        ("a b c c".into(), state, "?? .env".into())
    );
}
