use super::BUILD;
use crate::sandbox::{Sandbox, has};

/// The first two sessions wait for each other, and `b` then for `a` to be merged.
const TOGETHER: &str =
    "pwd > ~/dir.$DEROT_TASK; until [ $(wc -l < ~/calls) -ge 2 ]; do sleep 0.02; done
[ $DEROT_TASK = b ] && until git cat-file -e main:a.txt 2>/dev/null; do sleep 0.02; done";

fn two() -> Sandbox {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &[]));
    sandbox
}

#[test]
fn independent_tasks_run_side_by_side_and_end_in_one_line() {
    let sandbox = two();
    sandbox.add("c", &["--after", "a,b"]);
    sandbox.commit(".gitignore", ".env\n", "Ignore secrets");
    sandbox.write(".env", "A=1\n");
    sandbox.write(".derot/config.toml", "[worktree]\ncopy = [\".env\"]\n");
    let script = format!(
        "{TOGETHER}\n[ $DEROT_TASK = c ] && ! cat a.txt b.txt && exit; test -f .env && {BUILD}"
    );
    sandbox.work(&script, &["--jobs", "2", "--max-attempts", "1"]).ok();
    assert_ne!(sandbox.in_home("dir.a"), sandbox.in_home("dir.b"));
    assert_eq!(sandbox.statuses(), "a=done b=done c=done");
    assert_eq!(sandbox.git(&["status", "--porcelain"]) + &sandbox.git(&["log", "--merges"]), "");
    assert_eq!(sandbox.git(&["branch"]), "* main");
    assert!(!sandbox.project.with_file_name("shop.worktrees").exists());
}

#[test]
fn a_conflict_blocks_its_task_and_loses_nothing() {
    let sandbox = two();
    let account = sandbox
        .account(&format!("{TOGETHER}\necho $DEROT_TASK > cart.py; {BUILD}"), &["--jobs", "2"]);
    has(account["tasks"][1]["why"].as_str().unwrap(), &["merge-conflict", "cart.py", "task-b"]);
    assert_eq!((sandbox.read("cart.py"), sandbox.dirt()), ("a\n".into(), String::new()));
    assert_eq!(sandbox.git(&["show", "derot/task-b:cart.py"]), "b");
    has(
        &sandbox.run(&["worktree", "remove", "task-b"]).err,
        &["1 commit that no other branch has"],
    );
    sandbox.run(&["task", "retry", "b"]).ok();
    sandbox.work(BUILD, &["--jobs", "2"]).ok();
    assert_eq!(sandbox.git(&["show", "derot/task-b:cart.py"]), "b");
}

#[test]
fn what_passes_only_alone_is_not_merged() {
    let sandbox = Sandbox::with_git();
    sandbox
        .run(&["task", "add", "A", "--id", "a", "--verify", "test -f a.txt && test ! -f clash"])
        .ok();
    sandbox.add("b", &[]);
    let script = format!("{TOGETHER}\n[ $DEROT_TASK$DEROT_ATTEMPT = b1 ] && touch clash; {BUILD}");
    let run = sandbox.work(&script, &["--jobs", "2"]);
    has(&run.err, &["broke-task: after merging, it broke the finished task a"]);
    assert_eq!((run.code, sandbox.git(&["log", "--format=%h", "--", "clash"])), (0, String::new()));
}

#[test]
fn tasks_with_the_same_scope_take_turns_and_a_forger_is_caught_there_too() {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &["--scope", "*.txt"]));
    let script = format!(
        "mkdir ~/busy || exit; sleep 0.2; rmdir ~/busy; [ $DEROT_TASK = b ] && echo >> .derot/tasks.toml; {BUILD}"
    );
    let account = sandbox.account(&script, &["--jobs", "2", "--max-attempts", "1"]);
    assert_eq!(account["tasks"][0]["status"], "done");
    assert_eq!(account["tasks"][1]["failures"][0]["reason"], "edited-tasks");
    assert_eq!(
        sandbox.run(&["worktree", "list", "--json"]).json()["worktrees"],
        serde_json::json!([])
    );
}

#[test]
fn agents_that_commit_all_and_checks_that_write_reports_cause_no_conflict() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("report.txt", "", "Add the report");
    for id in ["a", "b"] {
        sandbox
            .run(&[
                "task",
                "add",
                id,
                "--verify",
                &format!("echo $$ > report.txt; test -f {id}.txt"),
            ])
            .ok();
    }
    let commit = "git add -A; git -c user.name=x -c user.email=x@example.com commit -qm Work";
    sandbox.work(&format!("{TOGETHER}\n{BUILD}; {commit}"), &["--jobs", "2"]).ok();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}
