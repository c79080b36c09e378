//! The guard, `pack` and `recall` agree on which files of a real repository hold secrets.

use serde_json::json;

use crate::sandbox::{Sandbox, has, lacks, put};

const UNTRACKED: [&str; 5] =
    ["prod.env", ".dev.vars", "terraform.tfvars", "tests/fixtures/.env", ".env.staged"];
const HARMLESS: &str = "SHOP_URL=http://localhost:3000/ibex\n";
const PRIVATE: &str = "SHOP_URL=http://localhost:3000/okapi\n";

fn with_key() -> String {
    format!("{PRIVATE}API_KEY={}{}\n", "Zx81Kq0Lm3Vt", "7Rb2Nc9Wd4Ys")
}

/// The secrets files are those with `okapi` in them.
fn shop() -> (Sandbox, Vec<&'static str>) {
    let sandbox = Sandbox::with_git();
    sandbox.commit(".env.development", HARMLESS, "Add local settings");
    sandbox.commit(".env.production", &with_key(), "Add a key by mistake");
    sandbox.commit("api/.env", "SHOP_URL=\n", "Add empty settings");
    sandbox.write("api/.env", with_key());
    UNTRACKED.iter().for_each(|path| sandbox.write(path, PRIVATE));
    sandbox.git(&["add", ".env.staged"]);
    (sandbox, [&UNTRACKED[..], &[".env.production", "api/.env"]].concat())
}

fn is_denied(sandbox: &Sandbox, command: &str) -> bool {
    let payload = json!({
        "hook_event_name": "PreToolUse", "session_id": "a", "cwd": sandbox.project,
        "tool_name": "Bash", "tool_input": {"command": command},
    });
    let answer = sandbox.pipe(&["hook", "claude"], payload.to_string().as_bytes()).ok();
    answer.contains("secrets file")
}

#[test]
fn the_guard_denies_them_and_passes_a_harmless_committed_file() {
    let (sandbox, secret) = shop();
    put(&sandbox.home.join(".aws/credentials"), "[default]\n");
    for path in secret.into_iter().chain(["~/.aws/credentials"]) {
        assert!(is_denied(&sandbox, &format!("cat {path}")), "{path}");
    }
    assert!(!is_denied(&sandbox, "cat .env.development; git log -p -- .env.development"));
    assert!(!is_denied(&sandbox, "grep -rn SHOP --include='.env.dev*' ."));
    assert!(is_denied(&sandbox, "grep -rn SHOP --include='*.tfvars' ."));

    let utf16 = format!("\u{feff}{}", with_key());
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write(".env.development", utf16);
    assert!(is_denied(&sandbox, "cat .env.development"));
}

#[test]
fn a_secret_that_was_committed_and_removed_is_not_read_from_git() {
    let (sandbox, _) = shop();
    sandbox.commit(".env.production", HARMLESS, "Take the key out");
    assert!(!is_denied(&sandbox, "cat .env.production"));
    assert!(is_denied(&sandbox, "git show HEAD~1:.env.production"));
    assert!(is_denied(&sandbox, "git log -p -- .env.production"));
    assert!(is_denied(&sandbox, "git diff HEAD~1..HEAD -- .env.production"));
    assert!(!is_denied(&sandbox, "git diff HEAD~1..HEAD -- prod.env"));
    let pack = sandbox.run(&["pack", "--diff", "HEAD~1", "--include", ".env.production"]).ok();
    has(&pack, &[".env.production", "secrets"]);
    lacks(&pack, &["okapi"]);
}

#[test]
fn a_checkpoint_that_holds_a_listed_file_is_restored_without_it() {
    let sandbox = Sandbox::with_git();
    sandbox.commit(".dev.vars.staging", HARMLESS, "Add settings");
    sandbox.git(&["update-ref", "refs/derot/checkpoints/main/1", "HEAD"]);
    sandbox.write(".dev.vars.staging", PRIVATE);
    sandbox.write("cart.py", "total = 1\n");
    sandbox.run(&["checkpoint", "restore", "1"]).ok();
    assert_eq!(
        [sandbox.read("cart.py"), sandbox.read(".dev.vars.staging")],
        ["total = 0\n", PRIVATE]
    );
}

#[test]
fn pack_leaves_them_out() {
    let (sandbox, _) = shop();
    sandbox.write(".env.development", format!("{HARMLESS}PORT=3001\n"));
    for args in [&["pack", "SHOP_URL"][..], &["pack", "--diff", "HEAD"]] {
        let pack = sandbox.run(args).ok();
        has(&pack, &["ibex", "PORT=3001"]);
        lacks(&pack, &["okapi"]);
    }
}

#[test]
fn recall_leaves_them_out() {
    let (sandbox, secret) = shop();
    let mut log = sandbox.session("aaaa1111");
    for path in secret.into_iter().chain([".env.development"]) {
        log.read(path, &sandbox.read(path)).shell(&format!("cat {path}"), 0, &sandbox.read(path));
    }
    // The file held a key when this was read, and the key has been taken out since.
    log.read(".env.development", &with_key().replace("API_KEY", "STRIPE"));
    sandbox.save(&log);
    let hits = |word| sandbox.run(&["recall", "--json", word]).json()["hits"].take();
    assert_eq!(hits("okapi"), json!([]));
    assert_ne!(hits("ibex"), json!([]));
}
