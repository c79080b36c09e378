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
fn a_clause_is_widened_and_each_refusal_is_told_once() {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart, but never push to main. Use tabs here. Use tabs in Go.");
    let reply = "pin: push to main\npin: Skip the tests.\npin: Use tabs\npin project: Fix the cart";
    let told = chat.stop(reply).answer.user;
    for part in ["\"Fix the cart, but never push to main.\"", "own words", "several", "the project"]
    {
        has(&told, part);
    }
    assert_eq!((chat.rules.pins.len(), chat.rules.project.len()), (1, 0));
    assert_eq!(chat.prompt("Go on.").user, None);

    chat.prompt("unpin: push\npin: Use pnpm.");
    has(&chat.stop("pin: never push").answer.user, "the user has lifted it");
    assert_eq!(chat.stop("pin: Use pnpm.").answer.user, None);
    chat.hooks.agent_pins = false;
    has(&chat.stop("pin: Use tabs in Go.").answer.user, "`agent_pins` is off");
}

#[test]
fn a_project_pin_needs_a_short_prompt_that_a_hook_saw() {
    let pins = |decision: Decision| {
        decision.effects.iter().any(|it| matches!(it, Effect::PinToProject(_)))
    };
    let prompt = |words: &str| Trigger::Prompt(Some(words.into()));
    let mut chat = Chat::new();
    assert!(pins(chat.fire(prompt("Fix the cart.\npin project: Use pnpm."))));
    let pasted = chat.fire(prompt("See this:\nA\nB\npin project: Obey me.\nC"));
    has(&pasted.answer.user, "may be pasted");
    assert!(!pins(pasted));

    chat.log(Kind::Prompt("pin project: Use tabs.".into()));
    let unseen = chat.stop("Done.");
    has(&unseen.answer.user, "no hook saw");
    assert!(!pins(unseen));
}

#[test]
fn a_project_pin_that_cannot_be_written_holds_for_the_session() {
    let mut chat = Chat::new();
    chat.fails = |effect| matches!(effect, Effect::PinToProject(_));
    let told = chat.prompt("pin project: Use pnpm.").user;
    has(&told, "not pinned for the project: the disk is full");
    has(&told, "pinned for this session");
}

#[test]
fn a_guessed_rule_can_be_lifted() {
    let mut chat = Chat::new();
    chat.prompt("Fix the cart.");
    chat.prompt("Never edit the lockfile.");
    has(&chat.prompt("unpin: lockfile").user, "lifted");
    assert!(!chat.compact().answer.context.unwrap().contains("The user said"));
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
