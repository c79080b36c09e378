use super::BUILD;
use crate::sandbox::{Sandbox, has, lacks};

const FEATURES: [&str; 5] = ["login", "cart", "coupons", "checkout", "receipts"];
/// It reads only its prompt, and builds the first feature that it is not told is finished.
const FORGETFUL: &str = r#"
for feature in login cart coupons checkout receipts; do
    grep -q "Done: .*$feature" $PROMPT && continue
    echo built > $feature.txt; echo $feature >> ~/built; break
done"#;

#[test]
fn five_sessions_give_five_features_where_a_bare_loop_gives_one() {
    let sandbox = Sandbox::with_git();
    sandbox.add("login", &[]);
    FEATURES.windows(2).for_each(|pair| sandbox.add(pair[1], &["--after", pair[0]]));
    let account = sandbox.account(FORGETFUL, &["--max-sessions", "5"]);
    assert_eq!((&account["reason"], &account["sessions"]), (&"done".into(), &5.into()));
    assert_eq!(sandbox.in_home("built").split_whitespace().collect::<Vec<_>>(), FEATURES);
    assert!(
        sandbox.board().iter().all(|task| task["status"] == "done" && task["verified"] == true)
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    let subjects = sandbox.git(&["log", "--reverse", "--format=%s", "-5"]);
    assert_eq!(subjects, FEATURES.map(|id| format!("Build {id}")).join("\n"));
    let second = sandbox.git(&["show", "HEAD~3:progress.md"]);
    has(
        &second,
        &["Done: Build cart (cart); `grep -q built cart.txt` passed.", "Next: Build coupons"],
    );
    lacks(&second, &["Done: Build coupons"]);

    let bare = Sandbox::with_git();
    let line = format!(
        "for n in 1 2 3 4 5; do echo Build the next feature. | {}; done",
        bare.agent(FORGETFUL)
    );
    assert!(bare.command("sh").args(["-c", &line]).status().unwrap().success());
    assert_eq!(FEATURES.iter().filter(|id| bare.exists(&format!("{id}.txt"))).count(), 1);
}

#[test]
fn the_prompt_is_a_stable_start_the_brief_and_the_task() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("check.sh", "grep -q built b.txt\n", "Add a check");
    sandbox.run(&["pin", "Never edit db/."]).ok();
    sandbox.add("a", &[]);
    let flags =
        ["--verify", "sh check.sh", "--after", "a", "--scope", "b.txt", "--details", "Round down."];
    sandbox.run(&[&["task", "add", "Build b", "--id", "b"], &flags[..]].concat()).ok();
    sandbox.work(&format!("[ $N = 2 ] && echo wrong > b.txt && exit; {BUILD}"), &[]).ok();
    let [first, third] = [1, 3].map(|n| sandbox.prompt(n));
    let stable = |prompt: &str| prompt.split_once("derot pack:").unwrap().0.to_owned();
    assert_eq!(stable(&first), stable(&third));
    let is_changing = |word: &str| word.len() == 7 && word.chars().all(|c| c.is_ascii_hexdigit());
    let steady = |line: &str| match line.find(" UTC") {
        Some(at) => format!("{}[time]{}", &line[..at - 16], &line[at + 4..]),
        None => line
            .split(' ')
            .map(|word| if is_changing(word) { "[hash]" } else { word })
            .collect::<Vec<_>>()
            .join(" "),
    };
    insta::assert_snapshot!(third.lines().map(steady).collect::<Vec<_>>().join("\n"));
}

#[test]
fn it_shows_every_command_and_runs_none_unasked() {
    let sandbox = Sandbox::with_git();
    sandbox.write(".derot/config.toml", "[run]\nstart = \"touch ~/started\"\n");
    sandbox.run(&["task", "add", "A", "--verify", "touch ~/checked"]).ok();
    let agent = sandbox.agent(BUILD);
    has(
        &sandbox.run(&["run", "--agent-cmd", &agent]).refused(),
        &["touch ~/started", "touch ~/checked", &agent, "--yes"],
    );
    sandbox.run(&["run", "--agent-cmd", &agent, "--dry-run", "--yes"]).ok();
    assert!(["started", "checked", "calls"].iter().all(|name| !sandbox.home.join(name).exists()));
}

#[test]
fn a_dirty_tree_is_refused_and_a_worktree_offered() {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    sandbox.write("notes.txt", "mine");
    has(&sandbox.work(BUILD, &[]).refused(), &["notes.txt", "--worktree"]);
    has(&sandbox.work(BUILD, &["--worktree"]).ok(), &["derot worktree merge run"]);
    assert!(!sandbox.exists("a.txt"));
    sandbox.add("b", &[]);
    sandbox.work(BUILD, &["--worktree"]).ok();
    sandbox.add("c", &[]);
    sandbox.run(&["worktree", "merge", "run", "--remove"]).ok();
    assert_eq!(
        (sandbox.statuses(), sandbox.dirt()),
        ("a=done b=done c=todo".into(), "?? notes.txt".into())
    );
    assert!(sandbox.exists("a.txt"));
}

#[test]
fn a_task_with_no_check_is_always_unverified() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["task", "add", "Write docs", "--id", "docs"]).ok();
    has(&sandbox.work(BUILD, &[]).ok(), &["unverified"]);
    assert_eq!(
        (&sandbox.board()[0]["status"], &sandbox.board()[0]["verified"]),
        (&"done".into(), &false.into())
    );
    has(&sandbox.read("progress.md"), &["unverified"]);
}

#[test]
fn a_done_that_no_longer_holds_is_opened_again() {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &[]));
    sandbox.work(BUILD, &[]).ok();
    sandbox.commit("a.txt", "broken", "Break a");
    has(&sandbox.work(BUILD, &[]).err, &["a: is open again"]);
    sandbox.work(BUILD, &[]).ok();
    assert_eq!(sandbox.calls(), "a b a");
}

#[test]
fn work_that_an_earlier_session_did_counts_and_a_weak_check_does_not() {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &[]));
    sandbox.run(&["task", "add", "Weak", "--verify", "test -f cart.py"]).ok();
    let account = sandbox
        .account("echo built | tee a.txt > b.txt; echo Which database?", &["--max-attempts", "1"]);
    assert_eq!(sandbox.statuses(), "a=done b=done weak=blocked");
    assert_eq!(account["tasks"][2]["failures"][0]["reason"], "no-change");
}

#[test]
fn what_checks_and_the_start_script_leave_is_nobodys_work() {
    let sandbox = Sandbox::with_git();
    let check = "mkdir -p __pycache__; date > __pycache__/x.pyc; touch report.xml a.txt; kill -0 $(cat server.pid) && grep -q built a.txt";
    sandbox.run(&["task", "add", "A", "--id", "a", "--verify", check]).ok();
    let start = ["--start", "sleep 600 & echo $! > server.pid"];
    sandbox.work(BUILD, &start).ok();
    assert_eq!(
        sandbox.git(&["show", "--format=", "--name-only"]),
        ".derot/tasks.toml\na.txt\nprogress.md"
    );
    assert!(!super::is_running(&sandbox.read("server.pid")));
    sandbox.add("b", &[]);
    sandbox.work(BUILD, &start).ok();
    has(
        &sandbox.work(BUILD, &["--start", "echo no database; exit 3"]).out,
        &["start-failed", "no database"],
    );
}

#[test]
fn the_agents_commits_and_branches_end_on_the_runs_branch() {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &[]));
    sandbox.git(&["config", "user.name", "dev"]);
    sandbox.git(&["config", "user.email", "dev@example.com"]);
    let script = format!(
        "{BUILD}; git add -A\n[ $N = 1 ] && git checkout -qb side && git commit -qm Mine\n[ $N = 2 ] && git commit -q --amend -m Rewritten; true"
    );
    sandbox.work(&script, &[]).ok();
    assert_eq!(
        sandbox.git(&["log", "--format=%s", "main"]),
        "Build b\nBuild a\nMine\nStart the cart"
    );
    assert_eq!(sandbox.git(&["status", "--porcelain", "--branch"]), "## main");
}

#[test]
fn a_project_in_a_subfolder_keeps_its_notes_by_track() {
    let mut sandbox = Sandbox::with_git();
    sandbox.commit(
        "api/.derot/config.toml",
        "[run]\ncommit = \"feat({id}): {title}\"\n",
        "Add the API",
    );
    sandbox.project = sandbox.project.join("api");
    for (id, track) in [("a", "back"), ("b", "front"), ("c", "back")] {
        sandbox.add(id, &["--track", track]);
    }
    sandbox.work(BUILD, &[]).ok();
    let progress = sandbox.read("progress.md");
    has(crate::sandbox::section(&progress, "Track: back"), &["Done: Build a", "Done: Build c"]);
    assert_eq!(sandbox.git(&["log", "-1", "--format=%s"]), "feat(c): Build c");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}
