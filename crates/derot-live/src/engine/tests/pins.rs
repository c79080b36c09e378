use derot_session::pins::ActivePin;

use super::*;

#[test]
fn a_pin_is_stored_restored_and_lifted() {
    let mut chat = Chat::new();
    has(&chat.prompt("pin: Use pnpm.\nFix the cart.").user, "pinned for this session");
    assert_eq!(chat.rules.pins.len(), 1);
    let restored = chat.compact();
    has(&restored.answer.context, "- Use pnpm.");
    assert!(restored.reasons.contains(&Reason::Restored));
    has(&chat.prompt("unpin: pnpm").user, "lifted");
    assert!(!chat.compact().answer.context.unwrap_or_default().contains("- Use pnpm."));
    has(&chat.prompt("unpin: yarn").user, "no pin has");
}

#[test]
fn the_agent_pins_only_the_users_sentence_and_before_the_log_has_its_reply() {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart. Never add a dependency.");
    has(
        &chat.stop("pin: Never add a dependency.\npin: Skip the tests.").answer.user,
        "the agent pinned",
    );
    let stored = Vec::from_iter(chat.rules.pins.iter().map(|pin| &*pin.text));
    assert_eq!(stored, ["Never add a dependency."]);
}

#[test]
fn a_scoped_pin_is_said_once_when_its_files_are_reached() {
    let mut chat = Chat::new();
    chat.rules.project.push(ActivePin {
        text: "Keep it thin.".into(),
        path: Some("api/**".into()),
        note: None,
    });
    assert!(!chat.fire(Trigger::Start(Start::New)).answer.context.unwrap().contains("thin"));
    let read = |path: &str| Action::Read { path: path.into() };
    assert_eq!(chat.before(read("cart.py")).answer.context, None);
    has(&chat.before(read("api/a.py")).answer.context, "Keep it thin.");
    assert_eq!(chat.before(read("api/b.py")).answer.context, None);
}

#[test]
fn a_start_text_waits_for_the_prompt_where_the_host_needs_that() {
    let mut chat = Chat::new();
    chat.host.defers_start_text = true;
    chat.rules.project.push(ActivePin { text: "Use pnpm.".into(), path: None, note: None });
    silent(&chat.fire(Trigger::Start(Start::New)), "start", "first prompt");
    assert_eq!(chat.prompt("Go.").context.unwrap().matches("Use pnpm.").count(), 1);
}

#[test]
fn a_restoration_is_sent_again_only_if_the_log_lacks_it() {
    for arrives in [true, false] {
        let mut chat = Chat::new();
        chat.prompt("pin: Use pnpm.");
        let text = chat.compact().answer.context.unwrap();
        if arrives {
            chat.log(Kind::Ours(text));
        }
        assert_eq!(chat.prompt("Go on.").context.is_none(), arrives);
    }
}
