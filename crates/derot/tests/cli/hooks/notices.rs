use serde_json::json;

use super::{Chat, NOTHING};
use crate::sandbox::{PASS, Sandbox, fail, has};

/// The host compacts at 167k: 80% is 134k, 90% is 150k and 95% is 159k.
fn grow(chat: &mut Chat<'_>, tokens: u64) {
    chat.tokens = tokens;
    chat.say("Going on.");
}

#[test]
fn each_crossing_gives_the_user_one_notice() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Look around.");
    let notices = |chat: &mut Chat<'_>, tokens| {
        grow(chat, tokens);
        let said = (0..4).map(|n| chat.run(&format!("ls {tokens}-{n}"), 0, ""));
        said.inspect(|said| assert_eq!(said.context, ""))
            .filter(|said| !said.user.is_empty())
            .count()
    };
    let counts =
        [120_000, 135_000, 140_000, 151_000, 160_000, 162_000].map(|n| notices(&mut chat, n));
    assert_eq!(counts, [0, 1, 0, 1, 1, 0]);
    chat.compact("Work.");
    assert_eq!([30_000, 135_000].map(|n| notices(&mut chat, n)), [0, 1]);
}

#[test]
fn a_notice_waits_for_a_good_moment_while_there_is_room() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Fix the cart.");
    grow(&mut chat, 135_000);
    assert_eq!(chat.change("cart.py", "a = 1", "a = 2"), NOTHING);
    has(&sandbox.saved_handoff("a"), &["cart.py"]);
    has(&chat.run("pytest -q", 0, PASS).user, &["135k", "good time"]);
    grow(&mut chat, 152_000);
    has(&chat.change("cart.py", "a = 2", "a = 3").user, &["152k", "when this step is done"]);
}

#[test]
fn a_live_fault_gives_the_agent_one_line() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt("Fix the cart.");
    let failure = fail("test_total", "assert 4 == 3");
    let mut lines = vec![chat.run("pytest -q", 1, &failure).context];
    for n in 0..4 {
        lines.push(chat.change("cart.py", &format!("a = {n}"), &format!("a = {}", n + 1)).context);
        lines.push(chat.run("pytest -q", 1, &failure).context);
    }
    let line =
        "[derot] circular-fix: test_total failed the same way after 2 different edits to cart.py.";
    assert_eq!(lines, ["", "", "", "", line, "", "", "", ""]);
}

#[test]
fn a_pause_and_a_hint_are_opt_in() {
    let sandbox = Sandbox::new();
    sandbox.write("big.py", "x = 1\n".repeat(10_000));
    let mut chat = Chat::new(&sandbox, "a");
    let read = json!({"file_path": sandbox.project.join("big.py")});
    chat.prompt("Fix the cart.");
    grow(&mut chat, 90_000);
    assert_eq!((chat.before("Read", read.clone()), chat.run("ls", 0, "")), (NOTHING, NOTHING));

    let config = "[hooks]\nread_hint = true\n[thresholds]\npause_at = '50%'";
    crate::sandbox::put(&sandbox.home.join(".config/derot/config.toml"), config);
    has(&chat.before("Read", read.clone()).context, &["17k", "subagent", "compact"]);
    has(&chat.run("pwd", 0, "").pause, &["handoff is saved"]);
    assert_eq!((chat.before("Read", read), chat.run("id", 0, "")), (NOTHING, NOTHING));
    chat.end("clear");
    has(&Chat::new(&sandbox, "b").start("clear").context, &["Fix the cart."]);
}

#[test]
fn the_status_line_has_the_verdict_pushback_the_size_and_the_top_finding() {
    let mut sandbox = Sandbox::new();
    sandbox.vars.push(("NO_COLOR", "1".into()));
    let mut chat = Chat::new(&sandbox, "a");
    let line = |chat: &Chat<'_>, usage| {
        let window = json!({"context_window_size": 200_000, "current_usage": usage});
        sandbox.pipe(&["statusline"], &chat.payload("", json!({"context_window": window}))).ok()
    };
    assert_eq!(line(&chat, json!(null)), "derot unknown until the first reply · ?/100k\n");
    chat.user("Fix the cart.").edit("cart.py", "a = 1", "a = 2");
    let edited = line(&chat, json!({"input_tokens": 42_000}));
    assert_eq!(edited, "derot healthy · 1 file unchecked · 42k/100k\n");
    has(
        &line(&chat, json!({"input_tokens": 110_000})),
        &["watch (limit) · ", "110k/100k · context-budget"],
    );
    chat.reply("All tests pass.");
    has(
        &line(&chat, json!({"input_tokens": 155_000})),
        &["hand-off (fault) · 1 file unchecked · 155k/100k · unproven-claim: said"],
    );
    // The count outlasts the trimming of the saved state, which keeps one prompt.
    for (count, words) in [(1, "Still broken, I get the same error."), (2, "That didn't work.")] {
        chat.prompt(words);
        chat.change("cart.py", "a = 2", &format!("a = 2 + {count}"));
        chat.reply("I changed it.");
        has(
            &line(&chat, json!({"input_tokens": 42_000})),
            &[&format!("(fault) · pushback {count} · ")],
        );
    }
    chat.log_compaction("cart.py");
    has(&line(&chat, json!(null)), &[" · ?/100k"]);
    assert_eq!(sandbox.pipe(&["statusline"], b"{").ok(), "");
}

#[test]
fn a_session_that_has_ended_is_not_named_as_live() {
    let sandbox = Sandbox::new();
    let mut chats = ["first", "second"].map(|id| Chat::new(&sandbox, id));
    for chat in &mut chats {
        chat.prompt("Fix the cart.");
        chat.stop("It is as it was.");
    }
    has(&sandbox.run(&[]).err, &["also live"]);
    chats.iter_mut().for_each(|chat| chat.end("other"));
    assert_eq!(sandbox.run(&[]).err, "");
}
