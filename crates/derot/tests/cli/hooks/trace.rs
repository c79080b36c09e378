//! `DEROT_LOG`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::Chat;
use crate::sandbox::{Sandbox, has, lacks};

#[test]
fn the_log_says_why_each_hook_spoke_or_stayed_silent_and_holds_no_secret() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.home.join("derot.log");
    sandbox.vars.push(("DEROT_LOG", file.display().to_string()));
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    let mut chat = Chat::new(&sandbox, "aaaa1111");
    chat.prompt(&format!("Use {key} to fix the cart."));
    chat.before_shell(&format!("cat .env; echo {key}"));
    chat.before_shell("ls");
    chat.stop("All tests pass.");
    chat.hook("Notification", json!({}));
    sandbox.pipe(&["hook", "claude"], b"{").ok();

    let log = std::fs::read_to_string(&file).unwrap();
    has(
        &log,
        &[
            "UserPromptSubmit in aaaa1111",
            "saw      Bash: cat .env",
            "why      guards: denied reading .env",
            "refusal  [derot] Denied",
            "why      guards: none forbids this call\n  answer   none",
            "why      stop gate: the session has edited nothing",
            "no use for the event \"Notification\"",
            "not trusted, with 0 guards besides the defaults",
            "  error ",
        ],
    );
    lacks(&log, &["a1B2c3"]);
    assert_eq!(log.lines().filter(|line| line.ends_with("Z claude")).count(), 6);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_log_that_cannot_be_written_changes_no_answer() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.home.join("absent/derot.log");
    sandbox.vars.push(("DEROT_LOG", file.display().to_string()));
    has(&Chat::new(&sandbox, "a").before_shell("cat .env").refusal, &["Denied"]);
    has(
        &std::fs::read_to_string(sandbox.home.join(".local/state/derot/faults.jsonl")).unwrap(),
        &["derot.log"],
    );
}
