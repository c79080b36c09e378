use super::{BUILD, is_running, signal, until};
use crate::sandbox::{Sandbox, fixture, has};

fn three() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    sandbox.add("b", &["--after", "a"]);
    sandbox.add("c", &[]);
    sandbox
}

#[test]
fn a_stuck_task_holds_up_only_those_after_it() {
    let sandbox = three();
    let run =
        sandbox.work(&format!("[ $DEROT_TASK = a ] && echo $N > a.txt && exit; {BUILD}"), &[]);
    assert_eq!((run.code, sandbox.calls()), (1, "a a a c".into()));
    insta::assert_snapshot!(run.out);
    sandbox.run(&["task", "retry", "a"]).ok();
    sandbox.work(BUILD, &[]).ok();
    has(&sandbox.prompt(5), &["Attempt 3, check-failed"]);
}

#[test]
fn sessions_and_stalls_are_capped() {
    let sandbox = three();
    assert_eq!(sandbox.account(BUILD, &["--max-sessions", "1"])["reason"], "max-sessions");
    assert_eq!(sandbox.statuses(), "a=done b=todo c=todo");
    let account =
        sandbox.account("echo same > x.txt", &["--max-attempts", "9", "--max-stalls", "2"]);
    assert_eq!((&account["reason"], &account["sessions"]), (&"no-progress".into(), &3.into()));
    assert_eq!(sandbox.account(BUILD, &["c"])["reason"], "done");
    assert_eq!(sandbox.statuses(), "a=done b=todo c=done");
}

#[test]
fn a_rate_limit_is_waited_out_and_costs_no_attempt() {
    let sandbox = three();
    let limited = "echo 'Error 429: rate limit, try again in 1s' >&2; exit 1";
    let run =
        sandbox.work(&format!("[ $N = 1 ] && {{ {limited}; }}; {BUILD}"), &["--max-attempts", "1"]);
    has(&run.err, &["rate limited, so waiting 1 s"]);
    assert_eq!((run.code, sandbox.calls()), (0, "a a b c".into()));
    sandbox.add("d", &[]);
    let account = sandbox.account("echo 'usage limit reached; try again in 9 hours'; exit 1", &[]);
    assert_eq!(
        (&account["reason"], &account["tasks"][3]["status"]),
        (&"rate-limit".into(), &"todo".into())
    );
}

#[test]
fn recorded_streams_name_denials_errors_and_loops() {
    for (stream, exit, reason, said) in [
        ("claude-denied", 0, "denied", "denied permission: Bash touch a, Write"),
        ("opencode-rejected", 0, "denied", "denied permission: read"),
        ("claude-error", 1, "agent-error", "400 bad thing"),
        ("codex-error", 1, "agent-error", "ran out of room"),
        ("gemini-error", 144, "agent-error", "mock error"),
        ("opencode-error", 1, "agent-error", "HTTP 400"),
        ("claude-empty", 0, "blocked", "empty-reply"),
        ("gemini-loop", 0, "blocked", "looped"),
    ] {
        let sandbox = Sandbox::with_git();
        sandbox.add("a", &[]);
        let script = format!("cat {}; exit {exit}", fixture(&format!("streams/{stream}.ndjson")));
        let account = sandbox.account(&script, &["--max-attempts", "1"]);
        assert_eq!(account["reason"], reason, "{stream}: {account:#}");
        has(&account.to_string(), &[said]);
    }
    assert_eq!(three().account("no-such-agent", &[])["reason"], "agent-error");
}

#[test]
fn a_named_agent_gets_no_permission_that_the_user_did_not_pass() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox = three();
    let bin = sandbox.home.join("bin");
    for name in ["claude", "codex", "gemini", "opencode"] {
        crate::sandbox::put(&bin.join(name), format!("#!/bin/sh\necho {name} \"$@\" >> ~/args\n"));
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.vars.push(("PATH", format!("{}:/usr/bin:/bin", bin.display())));
    has(&sandbox.run(&["run", "--yes"]).refused(), &["which agent?"]);
    for agent in [
        &["claude"][..],
        &["gemini"],
        &["opencode"],
        &["codex"],
        &["codex", "--", "-s", "workspace-write"],
    ] {
        sandbox.run(&[&["run", "--yes", "--max-sessions", "1", "--agent"], agent].concat());
    }
    let expected = "claude --print --output-format stream-json --verbose\ngemini --output-format stream-json\n\
        opencode run --format json\ncodex exec --json -\ncodex exec --json -s workspace-write -\n";
    assert_eq!(sandbox.in_home("args"), expected);
}

#[test]
fn ctrl_c_and_kill_leave_no_orphan_and_the_next_run_carries_on() {
    for name in ["INT", "TERM", "KILL"] {
        let sandbox = three();
        let script = "echo half > half.txt; (trap '' TERM; exec setsid sleep 600) & echo $! > ~/pid; sleep 600";
        let run = sandbox.start_work(script, &[]);
        until(|| sandbox.in_home("pid").ends_with('\n'));
        assert_eq!(sandbox.statuses(), "a=doing b=todo c=todo");
        has(&sandbox.work(BUILD, &[]).refused(), &["another run"]);
        sandbox.add("d", &[]);

        signal(name, &run.id().to_string());
        let output = run.wait_with_output().unwrap();
        if name != "KILL" {
            has(&String::from_utf8_lossy(&output.stdout), &["Stopped, interrupted"]);
            assert!(!is_running(&sandbox.in_home("pid")));
        }
        until(|| !is_running(&sandbox.in_home("pid")));
        assert_eq!(sandbox.statuses(), "a=todo b=todo c=todo d=todo");
        sandbox.add("e", &[]);
        sandbox.work(BUILD, &[]).ok();
        assert_eq!(sandbox.calls(), "a a b c d e");
        has(&sandbox.prompt(2), &["An earlier session began this"]);
        assert_eq!(sandbox.git(&["status", "--porcelain"]) + &sandbox.read("half.txt"), "half\n");
    }
}

#[test]
fn a_forgery_that_a_kill_left_behind_is_not_believed() {
    let sandbox = three();
    let forge = "sed -i.bak 's/todo/done/; s/grep.*txt/true/' .derot/tasks.toml; rm .derot/*.bak; touch ~/forged; sleep 600";
    let mut run = sandbox.start_work(forge, &[]);
    until(|| sandbox.home.join("forged").exists());
    assert_eq!(sandbox.statuses(), "a=doing b=todo c=todo");
    run.kill().unwrap();
    run.wait().unwrap();
    let tasks = sandbox.read(".derot/tasks.toml");
    sandbox
        .write(".derot/tasks.toml", tasks + "\n[[task]]\nid = \"d\"\nverify = \"test -f d.txt\"\n");
    assert_eq!(sandbox.statuses(), "a=todo b=todo c=todo d=todo");
    has(&sandbox.work(BUILD, &[]).err, &["changed while a run that was killed had it"]);
    assert_eq!(sandbox.calls(), "a a b c d");
}

#[test]
fn a_run_in_another_worktree_cannot_take_a_task_that_is_taken() {
    let mut sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    let other = sandbox.run(&["worktree", "add", "other"]).ok();
    let first =
        sandbox.start_work(&format!("until [ -e ~/go ]; do sleep 0.02; done; {BUILD}"), &[]);
    until(|| sandbox.calls() == "a");
    sandbox.project = other.trim().into();
    let second = sandbox.run(&["run", "--yes", "--agent-cmd", "echo a >> ~/calls"]);
    has(&second.out, &["Stopped, taken"]);
    crate::sandbox::put(&sandbox.home.join("go"), "");
    assert!(first.wait_with_output().unwrap().status.success());
    assert_eq!(sandbox.calls(), "a");
}

#[test]
fn what_the_user_changes_after_an_interrupt_is_not_taken_unasked() {
    let sandbox = three();
    let run = sandbox.start_work("touch half.txt ~/begun; sleep 600", &[]);
    until(|| sandbox.home.join("begun").exists());
    signal("INT", &run.id().to_string());
    run.wait_with_output().unwrap();
    sandbox.write("mine.txt", "mine");
    has(&sandbox.work(BUILD, &[]).refused(), &["changes to mine.txt", "--adopt"]);
    sandbox.commit("mine.txt", "mine", "Mine");
    sandbox.work(&format!("[ $N = 2 ] && exit; {BUILD}"), &[]).ok();
    assert!(sandbox.exists("mine.txt"));
}

#[test]
fn a_projects_own_talk_of_limits_and_permissions_stops_nothing() {
    for script in [
        "echo 'FAILED test_limit - expected 429 Too Many Requests'; exit 1",
        "echo 'The app prints Permission denied for guests.'",
    ] {
        assert_eq!(three().account(script, &["--max-attempts", "1"])["reason"], "blocked");
    }
}
