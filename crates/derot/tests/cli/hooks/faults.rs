//! A hook fails open, and tells `doctor` why.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Chat, NOTHING, Said};
use crate::sandbox::{Sandbox, has, put};

fn doctor(sandbox: &Sandbox) -> String {
    sandbox.run(&["doctor", "--json"]).out
}

fn files(folder: &Path) -> Vec<PathBuf> {
    derot_agents::files_under(folder)
}

#[test]
fn no_input_or_argument_blocks_anything() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(100_000);
    let inputs: [&[u8]; 8] = [
        b"",
        b"{\"hook_event_name\": \"PreToolUse\", \"tool_na",
        b"\xff\xfe\x00",
        b"[1]",
        b"{\"hook_event_name\": \"Stop\", \"session_id\": \"../../x\", \"transcript_path\": \"/\"}",
        b"{\"hook_event_name\": \"Novel\", \"session_id\": 7}",
        b"{\"conversation_id\": \"c\", \"hook_event_name\": \"beforeShellExecution\"}",
        deep.as_bytes(),
    ];
    for agent in ["claude", "codex", "gemini", "opencode"] {
        for input in inputs {
            let run = sandbox.pipe(&["hook", agent], input);
            assert_eq!((run.code, run.out.as_str(), run.err.as_str()), (0, "", ""), "{agent}");
        }
    }
    for args in [&["hook"][..], &["hook", "cursor"], &["statusline", "--wide"]] {
        assert_eq!(sandbox.pipe(args, b"{").ok(), "");
    }
    has(&doctor(&sandbox), &["--wide", "no known agent"]);
    assert!(files(&sandbox.home).iter().all(|path| path.to_string_lossy().contains("/derot/")));
}

#[test]
fn a_guard_holds_with_an_unknown_argument_and_an_open_pipe() {
    let sandbox = Sandbox::new();
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "cat .env"}});
    let payload = Chat::new(&sandbox, "a").payload("PreToolUse", call);
    for (sent, denied) in [(&payload[..], true), (&payload[..20], false)] {
        let mut child = sandbox.derot(&["hook", "claude", "--novel"]).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(sent).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = Said::read(&String::from_utf8(output.stdout).unwrap());
        assert_eq!((output.status.code(), !said.refusal.is_empty()), (Some(0), denied));
    }
    has(&doctor(&sandbox), &["--novel", "did not end in time"]);
}

#[test]
fn a_bad_config_leaves_the_valid_guards_standing() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "No make.", "--deny-command", "make"]).ok();
    let config = sandbox.read(".derot/config.toml");
    sandbox
        .write(".derot/config.toml", format!("profile = 7\n{config}\n[[guard]]\nreason = 'Half.'"));
    put(&sandbox.home.join(".config/derot/config.toml"), "= broken");
    let mut chat = Chat::new(&sandbox, "a");
    has(&chat.before_shell("make").refusal, &["No make."]);
    assert_eq!(chat.before_shell("ls"), NOTHING);
    has(&chat.start("startup").context, &["No make."]);
    has(&doctor(&sandbox), &["config.toml:1"]);
}

#[test]
fn a_corrupt_store_is_rebuilt_from_the_log() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Fix the cart.\npin: Use tabs.");
    chat.change("cart.py", "a = 1", "a = 2");
    for folder in [".local/state/derot/sessions", ".cache"] {
        files(&sandbox.home.join(folder)).iter().for_each(|path| put(path, b"\xff{garbage"));
    }
    assert_eq!(chat.run("ls", 0, "").refusal, "");
    has(&chat.compact("Work.").context, &["- Use tabs.", "cart.py"]);
    has(&doctor(&sandbox), &["not UTF-8"]);
}

#[test]
fn with_nowhere_to_remember_it_restores_and_never_blocks() {
    let sandbox = Sandbox::new();
    // A file in the way stops root too, as a mode would not.
    [".local", ".cache"].iter().for_each(|name| put(&sandbox.home.join(name), ""));
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Fix the cart.\npin: Use tabs.");
    chat.change("cart.py", "a = 1", "a = 2");
    assert_eq!(chat.stop("All tests pass."), NOTHING);
    has(&chat.compact("Work.").context, &["- Use tabs."]);
    has(&chat.before_shell("cat .env").refusal, &["secrets"]);
}

#[test]
fn a_held_lock_loses_no_pin_and_stops_no_guard() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.start("startup");
    let lock = File::open(sandbox.home.join(".local/state/derot/sessions/claude-a/lock")).unwrap();
    lock.lock().unwrap();
    chat.hook("UserPromptSubmit", json!({"prompt": "pin: Use tabs."}));
    assert_eq!(chat.change("cart.py", "a = 1", "a = 2"), NOTHING);
    has(&chat.before_shell("cat .env").refusal, &["secrets"]);
    has(&chat.compact("Work.").context, &["- Use tabs."]);
    has(&doctor(&sandbox), &["lock"]);
}

#[test]
fn a_half_written_line_is_picked_up_later_and_the_log_is_never_changed() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.user("Fix the cart.").edit("cart.py", "a = 1", "a = 2");
    let payload = chat.payload("UserPromptSubmit", json!({"prompt": "Go on."}));
    let (path, half) = (sandbox.save(&chat), &chat.text()[..chat.text().len() - 30]);
    put(&path, half);
    assert_eq!(sandbox.pipe(&["hook", "claude"], &payload).ok(), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), half);
    has(&chat.stop("All tests pass.").refusal, &["cart.py"]);
}

#[test]
fn no_secret_is_stored_or_said() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let mut chat = Chat::new(&sandbox, "a");
    let said = chat.prompt(&format!("Deploy with {key}.\npin: Use the token {key} only here."));
    chat.ran_unlogged(&format!("deploy {key}"), 1, &format!("error: bad {key}"));
    let restored = chat.compact("Work.").context;
    has(&restored, &["[masked] only here."]);
    chat.end("other");
    let stored = [".local", ".cache"].iter().flat_map(|folder| files(&sandbox.home.join(folder)));
    let stored = stored.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    assert!(stored.chain([said.user, restored]).all(|text| !text.contains(&key)));
}
