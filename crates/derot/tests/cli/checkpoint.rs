use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, has, lacks};

const TOKEN: &str = concat!("ghp_", "Zx81kQw7Lm3Vb9Nc2Rt5Yp4Hs6Dj0Fa8Ge1U");

fn numbers(sandbox: &Sandbox) -> Vec<u64> {
    let listed = sandbox.run(&["checkpoint", "list", "--json"]).json();
    assert_eq!(listed["schema"], 1);
    listed["checkpoints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["number"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_restore_can_be_undone_and_leaves_git_secrets_and_notes_alone() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("tracked.pem", "old key\n", "Add a key");
    sandbox.write("cart.py", "total = 1\n");
    sandbox.git(&["add", "cart.py"]);
    for (path, text) in [("new.py", "a = 1\n"), (".env", "A=first\n"), ("tracked.pem", "new key\n")]
    {
        sandbox.write(path, text);
    }
    let state = || {
        let refs = sandbox.git(&["for-each-ref", "refs/heads", "refs/stash"]);
        (refs, sandbox.git(&["reflog"]), fs::read(sandbox.project.join(".git/index")).unwrap())
    };
    let before = state();
    let saved = sandbox.run(&["checkpoint", "save", "Good", "--json"]).json();
    let name = saved["checkpoint"]["ref"].as_str().unwrap();
    assert_eq!(name, "refs/derot/checkpoints/main/1");
    assert_eq!(sandbox.git(&["ls-tree", "-r", "--name-only", name]), "cart.py\nnew.py");
    let key = sandbox.git(&["hash-object", "tracked.pem"]);
    lacks(&sandbox.git(&["cat-file", "--batch-all-objects", "--batch-check"]), &[&key]);
    assert_eq!(sandbox.run(&["checkpoint", "save", "--json"]).json()["new"], false);

    fs::remove_file(sandbox.project.join("new.py")).unwrap();
    let (cart, kept) = (format!("token = '{TOKEN}'\n"), [".env", "tracked.pem", "STATE.md"]);
    sandbox.write("cart.py", &cart);
    sandbox.write("later.py", "b = 2\n");
    kept.iter().for_each(|path| sandbox.write(path, "second\n"));
    let diff = sandbox.run(&["checkpoint", "diff"]).ok();
    has(&diff, &["-total = 1", "+b = 2", "-a = 1"]);
    lacks(&diff, &[TOKEN, "second"]);

    has(
        &sandbox.run(&["checkpoint", "restore", "1"]).err,
        &["3 files", "derot checkpoint restore 2"],
    );
    assert_eq!([sandbox.read("cart.py"), sandbox.read("new.py")], ["total = 1\n", "a = 1\n"]);
    assert!(!sandbox.project.join("later.py").exists());
    assert_eq!(kept.map(|path| sandbox.read(path)), ["second\n"; 3]);
    let between = sandbox.run(&["checkpoint", "diff", "1", "2", "--json"]).json();
    assert_eq!(between["files"], json!(["cart.py", "later.py", "new.py"]));

    assert_eq!(sandbox.run(&["checkpoint", "restore", "2", "--json"]).json()["undo"], 3);
    assert_eq!([sandbox.read("cart.py"), sandbox.read("later.py")], [&cart, "b = 2\n"]);
    assert!(state() == before);
    has(&sandbox.run(&["checkpoint"]).ok(), &["Good", "Before restoring checkpoint 1"]);
}

#[test]
fn a_file_that_no_checkpoint_holds_is_never_overwritten() {
    let sandbox = Sandbox::with_git();
    sandbox.write("data", "old\n");
    sandbox.run(&["checkpoint", "save"]).ok();
    sandbox.write(".gitignore", "data\n");
    sandbox.write("data", "precious\n");
    has(&sandbox.run(&["checkpoint", "restore", "1"]).refused(), &["data is in the way"]);
    assert_eq!(sandbox.read("data"), "precious\n");
    fs::remove_file(sandbox.project.join("data")).unwrap();
    sandbox.write("data/.env", "A=1\n");
    has(&sandbox.run(&["checkpoint", "restore", "1"]).refused(), &["data/.env is in the way"]);
    assert_eq!(sandbox.read("data/.env"), "A=1\n");
}

#[test]
fn undoing_a_restore_keeps_the_files_that_were_ignored_before_it() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["checkpoint", "save"]).ok();
    sandbox.write(".gitignore", "data/\n");
    sandbox.write("app/.gitignore", "*.db\n");
    let ignored = ["data/rows.csv", "app/dev.db"];
    ignored.iter().for_each(|path| sandbox.write(path, "precious\n"));
    sandbox.run(&["checkpoint", "restore", "1"]).ok();
    sandbox.write("later.py", "b = 2\n");
    let undone = sandbox.run(&["checkpoint", "restore", "2", "--json"]).json();
    assert_eq!(undone["files"], json!([".gitignore", "app/.gitignore", "later.py"]));
    assert_eq!(ignored.map(|path| sandbox.read(path)), ["precious\n"; 2]);
}

#[test]
fn only_the_latest_are_kept_and_no_commit_is_needed() {
    let sandbox = Sandbox::new();
    has(&sandbox.run(&["checkpoint", "save"]).refused(), &["not in a git repository"]);
    sandbox.git(&["init", "-q"]);
    has(&sandbox.run(&["checkpoint", "diff"]).refused(), &["no checkpoints"]);
    sandbox.write(".derot/config.toml", "[playbook]\nkeep_checkpoints = 2\n");
    for n in 1..=3 {
        sandbox.write("a.py", n.to_string());
        sandbox.run(&["checkpoint", "save"]).ok();
    }
    assert_eq!(numbers(&sandbox), [2, 3]);
    has(
        &sandbox.run(&["checkpoint", "restore", "1"]).refused(),
        &["no checkpoint 1", "oldest is 2"],
    );
    sandbox.write("a.py", "4");
    sandbox.run(&["checkpoint", "restore", "2"]).ok();
    assert_eq!((sandbox.read("a.py"), numbers(&sandbox)), ("2".to_owned(), vec![3, 4]));
}

#[test]
fn each_worktree_has_its_own() {
    let mut sandbox = Sandbox::with_git();
    sandbox.run(&["checkpoint", "save"]).ok();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.project.set_file_name("side");
    assert!(numbers(&sandbox).is_empty());
    sandbox.run(&["checkpoint", "save"]).ok();
    assert_eq!(numbers(&sandbox), [1]);
}

#[cfg(unix)]
#[test]
fn the_repositorys_hooks_are_not_run() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_git();
    for name in ["reference-transaction", "post-index-change"] {
        let path = format!(".git/hooks/{name}");
        sandbox.write(&path, "#!/bin/sh\ntouch .git/hooked\n");
        fs::set_permissions(sandbox.project.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox.run(&["checkpoint", "save"]).ok();
    assert!(!sandbox.project.join(".git/hooked").exists());
    sandbox.git(&["branch", "side"]);
    assert!(sandbox.project.join(".git/hooked").exists());
}

#[test]
fn every_kind_of_secrets_file_is_left_out_and_an_example_is_kept() {
    let sandbox = Sandbox::with_git();
    for path in ["secrets.yaml", "infra/prod.tfvars", "Server.PEM", ".pypirc", ".env.example"] {
        sandbox.write(path, "a = 1\n");
    }
    let saved = sandbox.run(&["checkpoint", "save", "--json"]).json();
    let name = saved["checkpoint"]["ref"].as_str().unwrap();
    assert_eq!(sandbox.git(&["ls-tree", "-r", "--name-only", name]), ".env.example\ncart.py");
}
