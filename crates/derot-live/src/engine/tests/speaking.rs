//! When the stop gate, faults and notices speak, and the reason that they give when they do not.

use super::*;

fn failing() -> Chat {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart.");
    chat.edit("cart.py", 0, 1);
    chat.call(shell("pytest"), 1, &failure("test_total"));
    chat
}

#[test]
fn a_false_claim_is_sent_back_once() {
    let mut chat = failing();
    has(&chat.stop("All tests pass.").answer.refusal, "`pytest`");
    silent(&chat.stop("All tests pass."), "stop gate", "already sent back");
}

#[test]
fn the_gate_says_why_it_lets_the_agent_stop() {
    silent(&failing().stop("One test still fails."), "stop gate", "no claim");
    silent(&Chat::new().stop("All tests pass."), "stop gate", "edited nothing");
    let cases: [(&str, Mutation); 4] = [
        ("turned off", |chat| chat.hooks.stop_gate = false),
        ("not fully read", |chat| chat.session.whole = false),
        ("muted", |chat| chat.session.settings.muted.push("unproven-claim".into())),
        ("interrupted", |chat| drop(chat.fire(Trigger::Interrupt))),
    ];
    for (why, change) in cases {
        let mut chat = failing();
        change(&mut chat);
        silent(&chat.stop("All tests pass."), "stop gate", why);
    }
}

#[test]
fn a_circling_agent_is_told_once() {
    let mut chat = failing();
    let mut told = Vec::new();
    for round in 1..7 {
        chat.edit("cart.py", round, round + 1);
        told.extend(chat.call(shell("pytest"), 1, &failure("test_total")).answer.context);
    }
    assert!(matches!(&told[..], [line] if line.contains("circular-fix")), "{told:?}");
    silent(&chat.call(shell("ls"), 0, ""), "faults", "circular-fix");
}

#[test]
fn a_full_context_is_told_once_and_saves_a_handoff() {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart.");
    silent(&chat.edit("cart.py", 0, 1), "size", "no notice due");
    chat.tokens = 191_000;
    let full = chat.edit("cart.py", 1, 2);
    has(&full.answer.user, "95% of the 200k window");
    let is_handoff =
        |it: &Effect| matches!(it, Effect::SaveHandoff { text, .. } if text.contains("cart.py"));
    assert!(full.effects.iter().any(is_handoff));
    assert_eq!(chat.edit("cart.py", 2, 3).answer.user, None);
}
