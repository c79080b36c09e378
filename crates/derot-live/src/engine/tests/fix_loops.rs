//! What hooks say when the user reports that a fix did not work.

use super::*;

fn fixed_once() -> Chat {
    let mut chat = Chat::new();
    chat.prompt("The cart total is wrong with a coupon.");
    chat.edit("cart.py", 0, 1);
    chat.stop("Fixed the rounding.");
    chat
}

#[test]
fn the_agent_hears_of_every_failed_fix_and_the_user_once_after_the_second() {
    let mut chat = fixed_once();
    let first = chat.prompt("it's still wrong");
    assert_eq!(first.user, None);
    chat.edit("coupon.py", 1, 2);
    chat.call(shell("pytest"), 0, PASS);
    chat.stop("The coupon was cached.");
    let second = chat.fire(Trigger::Prompt(Some("no change, still the same total".into())));
    insta::assert_snapshot!(second.answer.context.unwrap());
    has(&second.answer.user, "`derot handoff`");
    let lists_both = |it: &Effect| {
        matches!(it, Effect::SaveHandoff { text, .. }
            if text.contains("Fix 1 did not work") && text.contains("Fix 2 did not work"))
    };
    assert!(second.effects.iter().any(lists_both), "{:?}", second.effects);

    chat.log(Kind::Prompt("no change, still the same total".into()));
    chat.edit("tax.py", 2, 3);
    let third = chat.prompt("still broken");
    has(&third.context, "Fix 3");
    assert_eq!(third.user, None);
}

#[test]
fn a_prompt_that_the_log_has_already_counts_once() {
    let mut chat = fixed_once();
    chat.log(Kind::Prompt("it's still wrong".into()));
    let context = chat.fire(Trigger::Prompt(Some("it's still wrong".into()))).answer.context;
    has(&context, "Fix 1");
    assert!(!context.unwrap().contains("Fix 2"));
}

#[test]
fn other_prompts_and_a_muted_signal_get_nothing() {
    let typed = |words: &str| Trigger::Prompt(Some(words.into()));
    silent(&fixed_once().fire(typed("Now add gift cards.")), "fix loop", "no pushback");
    let mut chat = fixed_once();
    chat.session.settings.muted.push("fix-loop".into());
    silent(&chat.fire(typed("it's still wrong")), "fix loop", "muted");
}

#[test]
fn an_untried_fix_is_sent_back_once_unless_the_reply_says_so() {
    let mut chat = fixed_once();
    chat.prompt("it's still wrong");
    chat.edit("coupon.py", 1, 2);
    assert_eq!(chat.clone().stop("I changed the cache, but have not run it.").answer.refusal, None);
    let asking = "I added logging. Reload and paste the console output.";
    assert_eq!(chat.clone().stop(asking).answer.refusal, None);
    let mut tried = chat.clone();
    tried.call(shell("python repro.py"), 0, "total 9");
    assert_eq!(tried.stop("The cache was stale.").answer.refusal, None);
    has(&chat.stop("The cache was stale. That is fixed.").answer.refusal, "could show");
    assert_eq!(chat.stop("That is fixed.").answer.refusal, None);
}

#[test]
fn a_correction_is_restored_word_for_word_with_what_it_answered() {
    const CORRECTION: &str = "no, I meant the shipping fee, not the coupon";
    let mut chat = fixed_once();
    chat.prompt(CORRECTION);
    let restored = chat.compact().answer.context;
    has(&restored, &format!("\"{CORRECTION}\" The agent had said \"Fixed the rounding.\""));
}
