//! No answer may rest on an effect that failed.

use super::*;

#[test]
fn what_cannot_be_remembered_is_not_said_unless_it_happens_once() {
    let mut chat = Chat::new();
    chat.prompt("pin: Use pnpm.\nFix the cart.");
    chat.edit("cart.py", 0, 1);
    chat.fails = |effect| matches!(effect, Effect::Remember(_));
    silent(&chat.stop("All tests pass."), "session", "cannot be saved");
    has(&chat.compact().answer.context, "Use pnpm.");
}

#[test]
fn a_busy_session_skips_only_hooks_on_tool_calls() {
    let mut chat = Chat::new();
    chat.is_busy = true;
    silent(&chat.edit("cart.py", 0, 1), "session", "another hook");
    has(&chat.fire(Trigger::Start(Start::New)).answer.context, "Session start");
}

#[test]
fn a_pin_that_cannot_be_stored_is_reported() {
    let mut chat = Chat::new();
    chat.fails = |effect| matches!(effect, Effect::StorePin(_));
    has(&chat.prompt("pin: Use pnpm.").user, "check your pins: the disk is full");
}

#[test]
fn a_pause_claims_a_handoff_only_if_one_was_saved() {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart.");
    (chat.session.settings.pause_at, chat.tokens) = (Some(0.5), 120_000);
    has(&chat.clone().edit("cart.py", 0, 1).answer.pause, "A handoff is saved");
    chat.fails = |effect| matches!(effect, Effect::SaveHandoff { .. });
    has(&chat.edit("cart.py", 0, 1).answer.pause, "Run `derot handoff`");
}

#[test]
fn a_restoration_points_to_a_file_only_if_that_was_written() {
    let mut chat = Chat::new();
    for number in 0..4 {
        chat.prompt(&format!("pin: Rule {number} {}", "is long ".repeat(400)));
    }
    has(&chat.clone().compact().answer.context, ".derot/local/kept-");
    chat.fails = |effect| matches!(effect, Effect::WriteLocal { .. });
    has(&chat.compact().answer.context, "`derot handoff s1 --json`");
}

#[test]
fn output_is_shrunk_only_if_all_of_it_was_saved() {
    let passes = (0..2_000).map(|n| format!("tests/test_a.py::test_{n} PASSED\n"));
    let output = String::from_iter(passes) + &failure("test_total");
    let mut chat = Chat::new();
    assert_eq!(chat.clone().call(shell("pytest -v"), 1, &output).answer.output, None);
    chat.hooks.shrink = true;
    let shrunk = chat.clone().call(shell("pytest -v"), 1, &output);
    has(&shrunk.answer.output, "assert 4 == 3");
    has(&shrunk.answer.output, &format!("derot show {}", hash::id(hash::of(&output))));
    assert!(shrunk.effects.contains(&Effect::SaveOutputs(vec![output.clone()])));
    chat.fails = |effect| matches!(effect, Effect::SaveOutputs(_));
    silent(&chat.call(shell("pytest -v"), 1, &output), "shrink", "could not be saved");
}
