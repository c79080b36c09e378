use std::fs;
use std::path::{Path, PathBuf};

use crate::runs::until;
use crate::sandbox::{Sandbox, has, put};

fn shop() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::with_git();
    sandbox.commit(".gitignore", ".env*\nsecrets/\nnode_modules/\n*.db\n", "Ignore things");
    for path in [".env", "secrets/dev.key", "secrets/prod.key", "node_modules/x/.env"] {
        sandbox.write(path, "A=1\n");
    }
    ["user.name", "user.email"].iter().for_each(|key| drop(sandbox.git(&["config", key, "dev"])));
    let path = sandbox
        .run(&["worktree", "add", "fix", "--copy", ".env", "--copy", "secrets/dev.key"])
        .ok();
    (sandbox, path.trim().into())
}

fn commit(sandbox: &Sandbox, tree: &Path, file: &str, text: &str) {
    put(&tree.join(file), text);
    sandbox.git(&["-C", tree.to_str().unwrap(), "add", file]);
    sandbox.git(&["-C", tree.to_str().unwrap(), "commit", "-qm", "Work"]);
}

#[test]
fn a_worktree_is_made_merged_and_removed() {
    let (sandbox, tree) = shop();
    assert_eq!(tree, sandbox.project.with_file_name("shop.worktrees/fix"));
    let copied = [".env", "secrets/dev.key", "secrets/prod.key", "node_modules"]
        .map(|path| tree.join(path).exists());
    assert_eq!(copied, [true, true, false, false]);
    let listed = &sandbox.run(&["worktree", "list", "--json"]).json()["worktrees"][0];
    assert_eq!((&listed["name"], &listed["path"]), (&"fix".into(), &tree.to_str().into()));
    has(&sandbox.run(&["worktree", "add", "fix"]).refused(), &["there already"]);
    has(&sandbox.run(&["worktree", "add", "../up"]).refused(), &["cannot name"]);

    commit(&sandbox, &tree, "new.py", "x");
    put(&tree.join("node_modules/y/index.js"), "");
    put(&tree.join("orders.db"), "rows");
    has(
        &sandbox.run(&["worktree", "merge", "fix", "--remove"]).err,
        &["merged 1 commit", "removed fix"],
    );
    assert!(sandbox.exists("new.py") && !tree.exists());
    assert_eq!(sandbox.read(".derot/local/rescued/fix-1/orders.db"), "rows");
    assert_eq!(
        fs::read_dir(sandbox.project.join(".derot/local/rescued/fix-1")).unwrap().count(),
        1
    );
    assert_eq!(sandbox.git(&["branch"]) + &sandbox.git(&["status", "--porcelain"]), "* main");
}

#[test]
fn nothing_that_holds_work_or_is_in_use_is_removed() {
    type Case = fn(&Sandbox, &Path);
    let git = |sandbox: &Sandbox, tree: &Path, args: &[&str]| {
        drop(sandbox.git(&[&["-C", tree.to_str().unwrap()], args].concat()))
    };
    let cases: [(&str, Case, &[&str]); 8] = [
        ("uncommitted work: cart.py", |_, tree| put(&tree.join("cart.py"), "x"), &[]),
        (
            "uncommitted work: cart.py",
            |_, tree| put(&tree.join("cart.py"), "x"),
            &["update-index", "--assume-unchanged", "cart.py"],
        ),
        (
            "uncommitted work: new/x",
            |_, tree| put(&tree.join("new/x"), "x"),
            &["config", "status.showUntrackedFiles", "no"],
        ),
        ("uncommitted work: progress.md", |_, tree| put(&tree.join("progress.md"), "x"), &[]),
        (
            "1 commit",
            |sandbox, tree| commit(sandbox, tree, "x", "x"),
            &["update-ref", "refs/remotes/origin/fix", "HEAD"],
        ),
        (
            "1 commit",
            |sandbox, tree| {
                sandbox.git(&["-C", tree.to_str().unwrap(), "checkout", "-q", "--detach"]);
                commit(sandbox, tree, "x", "x")
            },
            &[],
        ),
        ("its copy of .env has changed", |_, tree| put(&tree.join(".env"), "A=2\n"), &[]),
        ("locked", |_, _| {}, &["worktree", "lock", "."]),
    ];
    for (why, change, then) in cases {
        let (sandbox, tree) = shop();
        change(&sandbox, &tree);
        if !then.is_empty() {
            git(&sandbox, &tree, then);
        }
        let run = sandbox.run(&["worktree", "remove", "fix"]);
        has(&run.err, &[why]);
        assert!(run.code == 1 && tree.join("secrets/dev.key").exists());
    }

    let (mut sandbox, tree) = shop();
    has(&sandbox.run(&["worktree", "remove", "main"]).err, &["main checkout"]);
    if cfg!(target_os = "linux") {
        let mut user = sandbox.command("sleep").arg("600").current_dir(&tree).spawn().unwrap();
        let said = sandbox.run(&["worktree", "remove", "fix"]).err;
        user.kill().and_then(|()| user.wait()).unwrap();
        has(&said, &["in use by sleep"]);
    }
    sandbox.project = tree;
    has(&sandbox.run(&["worktree", "remove", "fix"]).err, &["you are in it"]);
}

#[test]
fn a_conflict_or_uncommitted_work_merges_nothing() {
    let (sandbox, tree) = shop();
    commit(&sandbox, &tree, "cart.py", "theirs\n");
    sandbox.write("cart.py", "ours\n");
    assert_eq!(sandbox.run(&["worktree", "merge", "fix"]).code, 1);
    let head = sandbox.commit("cart.py", &sandbox.read("cart.py"), "Ours");
    sandbox.write(".gitignore", sandbox.read(".gitignore") + "# mine\n");
    let run = sandbox.run(&["worktree", "merge", "fix", "--remove"]);
    has(&run.err, &["conflicts with this checkout in cart.py"]);
    assert_eq!((run.code, sandbox.git(&["rev-parse", "--short", "HEAD"])), (1, head));
    assert_eq!((sandbox.read("cart.py"), sandbox.dirt()), ("ours\n".into(), "M .gitignore".into()));
    put(&tree.join("late.py"), "");
    has(&sandbox.run(&["worktree", "merge", "fix"]).err, &["uncommitted work: late.py"]);
}

#[test]
fn open_starts_the_agent_in_a_tmux_window_there() {
    let (mut sandbox, tree) = shop();
    if sandbox.command("tmux").arg("-V").output().is_err() {
        return eprintln!("skipped: tmux is not installed");
    }
    sandbox.vars.push(("TMUX_TMPDIR", sandbox.home.display().to_string()));
    let run = sandbox.run(&[
        "worktree",
        "open",
        "fix",
        "--agent-cmd",
        "tmux display -p '#W' > ~/name; pwd > ~/dir",
    ]);
    has(&run.err, &["tmux attach -t derot-shop"]);
    until(|| sandbox.in_home("dir").ends_with('\n'));
    assert_eq!(
        (sandbox.in_home("name"), sandbox.in_home("dir").trim()),
        ("fix\n".into(), tree.to_str().unwrap())
    );
}
