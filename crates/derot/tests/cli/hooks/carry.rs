use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Chat, NOTHING, Said};
use crate::sandbox::{Sandbox, fail, has, lacks, put};

/// A session that leaves a failing test, and has not ended.
fn worked<'a>(sandbox: &'a Sandbox, id: &str, goal: &str, file: &str) -> Chat<'a> {
    let mut chat = Chat::new(sandbox, id);
    chat.start("startup");
    chat.prompt(&format!("{goal} Never touch the billing folder.\npin: Keep rule-{id}."));
    chat.change(file, "a = 1", "a = 2");
    chat.run("pytest", 1, &fail("test_stacked_codes", "assert 4 == 3"));
    chat.stop("The test still fails.");
    sandbox.save(&chat);
    chat
}

fn coupons(sandbox: &Sandbox) -> Chat<'_> {
    worked(sandbox, "old", "Add coupons to the cart.", "coupons.py")
}

fn first(sandbox: &Sandbox, id: &str, prompt: &str) -> Said {
    let mut chat = Chat::new(sandbox, id);
    chat.start("startup");
    chat.prompt(prompt)
}

fn age(chat: &Chat<'_>, minutes: u64) {
    let file = std::fs::File::options().append(true).open(chat.sandbox.save(chat)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60 * minutes)).unwrap();
}

#[test]
fn a_prompt_that_continues_gets_the_brief_and_the_pins_once() {
    let sandbox = Sandbox::with_git();
    coupons(&sandbox).end("clear");
    sandbox.commit("tax.py", "rate = 2\n", "Raise the tax");
    let mut new = Chat::new(&sandbox, "new");
    lacks(&new.start("clear").context, &["coupons"]);
    let said = new.prompt("Where were we?");
    has(
        &said.context,
        &["Add coupons", "Never touch the billing", "rule-old", "test_stacked_codes"],
    );
    has(&said.context, &["1 commit since", "tax.py"]);
    assert_eq!(said.user.lines().count(), 1);
    has(&said.user, &["carrying on from claude old", "Add coupons to the cart."]);
    new.reply("At the coupons.");
    assert_eq!(new.prompt("Pick up where we left off."), NOTHING);
    has(&new.compact("Work.").context, &["\n- Keep rule-old.", "Add coupons"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn pins_and_dated_guesses_pass_along_a_chain_of_sessions() {
    let sandbox = Sandbox::with_git();
    coupons(&sandbox).end("clear");
    for id in ["second", "third"] {
        let mut chat = Chat::new(&sandbox, id);
        chat.start("clear");
        let brief = chat.prompt("Where were we?").context;
        let rules = crate::sandbox::section(&brief, "Rules");
        has(rules, &["Pinned: Keep rule-old.", "The user said on 20", "Never touch the billing"]);
        assert_eq!(rules.contains("in an earlier session"), id == "third", "{rules}");
        assert_eq!(rules.matches("Pinned").count(), 1, "{rules}");
        chat.change("coupons.py", "a = 2", id);
        chat.stop("Still at it.");
        sandbox.save(&chat);
        chat.end("clear");
    }
}

#[test]
fn the_subject_chooses_and_new_work_is_left_alone() {
    let sandbox = Sandbox::with_git();
    coupons(&sandbox).end("other");
    let mut login = Chat::new(&sandbox, "login");
    login.user("Fix the login redirect.").edit("login.py", "a", "b").reply("Fixed.");
    login.end("other");
    has(&first(&sandbox, "a", "Why does test_stacked_codes fail?").user, &["claude old"]);
    has(&first(&sandbox, "b", "继续").user, &["claude login"]);
    let mut other = Chat::new(&sandbox, "c");
    assert_eq!(other.prompt("Add a wishlist to the cart."), NOTHING);
    other.reply("Where should it go?");
    assert_eq!(other.prompt("continue"), NOTHING);
}

#[test]
fn two_that_fit_are_named_and_the_answer_loads_one() {
    let sandbox = Sandbox::with_git();
    worked(&sandbox, "one", "Fix the redirect after login.", "redirect.py").end("other");
    worked(&sandbox, "two", "Throttle login attempts.", "throttle.py").end("other");
    let mut new = Chat::new(&sandbox, "new");
    let said = new.prompt("Continue the login work.");
    has(&said.user, &["nothing was loaded", "claude one", "claude two", "Throttle login"]);
    lacks(&said.context, &["redirect", "Throttle", "rule-"]);
    new.reply("Which one?");
    let said = new.prompt("The redirect.");
    has(&said.context, &["rule-one"]);
    lacks(&said.context, &["rule-two"]);
}

#[test]
fn a_live_session_is_not_taken_over_and_no_older_one_stands_in() {
    let sandbox = Sandbox::with_git();
    worked(&sandbox, "older", "Add the tax.", "tax.py").end("other");
    let mut live = coupons(&sandbox);
    let said = first(&sandbox, "a", "continue");
    has(&said.user, &["claude old is still live"]);
    assert_eq!(said.context, "");
    // One that a rate limit has stopped is what people leave for another agent.
    live.record(json!({"type": "assistant", "isApiErrorMessage": true,
        "message": {"model": "<synthetic>", "content": [{"type": "text", "text": "Rate limit"}]}}));
    sandbox.save(&live);
    has(&first(&sandbox, "b", "continue").context, &["Add coupons"]);
}

#[test]
fn only_recent_work_on_this_branch_counts() {
    let sandbox = Sandbox::with_git();
    let mut old = Chat::new(&sandbox, "old");
    old.user("Add coupons.\npin: Use cents.").edit("coupons.py", "a", "b").reply("Added.");
    age(&old, 4 * 24 * 60);
    assert_eq!(first(&sandbox, "a", "continue"), NOTHING);
    age(&old, 60);
    sandbox.git(&["checkout", "-qb", "other"]);
    assert_eq!(first(&sandbox, "b", "continue"), NOTHING);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.save(sandbox.session("aside").user("What time is it?").reply("Noon."));
    // No hook has seen that session, so its pin comes from the log.
    let mut new = Chat::new(&sandbox, "c");
    has(&new.prompt("continue").context, &["Add coupons."]);
    has(&new.compact("Work.").context, &["\n- Use cents."]);
}

#[test]
fn a_session_with_work_of_its_own_or_the_setting_off_gets_nothing() {
    let sandbox = Sandbox::with_git();
    coupons(&sandbox).end("other");
    let mut busy = Chat::new(&sandbox, "busy");
    busy.user("Add the tax.").edit("tax.py", "a", "b").reply("Added.");
    assert_eq!(busy.prompt("Where were we?"), NOTHING);
    busy.end("other");
    put(&sandbox.home.join(".config/derot/config.toml"), "[hooks]\ncarry_on = false\n");
    assert_eq!(first(&sandbox, "new", "Where were we?"), NOTHING);
}

#[test]
fn neither_secrets_nor_untrusted_notes_come_along() {
    let sandbox = Sandbox::with_git();
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    sandbox.commit("STATE.md", "## Constraints\n- STRANGER\n", "Add notes");
    sandbox.commit("handoff.md", "## Goal\n- STRANGER\n", "Add a handoff");
    worked(&sandbox, "old", &format!("Use {key} for the coupons."), "coupons.py").end("other");
    let said = first(&sandbox, "new", "continue");
    has(&said.context, &["for the coupons"]);
    lacks(&(said.context + &said.user), &["STRANGER", "a1B2c3"]);
}

#[test]
fn plain_rules_hold_in_the_sessions_that_carry_on_until_they_are_lifted() {
    let sandbox = Sandbox::with_git();
    let goal = "Add coupons. Don't commit or push. Don't open a PR. Only edit coupons.py.";
    worked(&sandbox, "old", goal, "coupons.py").end("clear");
    let stops =
        |chat: &mut Chat<'_>, line| chat.before_shell(line).refusal.contains("Stopped once");

    let mut other = Chat::new(&sandbox, "other");
    other.start("clear");
    other.prompt("Explain the invoices.");
    assert!(!stops(&mut other, "git push"), "new work takes over no rule");

    let mut second = Chat::new(&sandbox, "second");
    second.start("startup");
    second.prompt("Continue. You can commit now.");
    has(&second.before_shell("git push").refusal, &["Don't commit or push."]);
    assert!(!stops(&mut second, "git commit -am Fee"));
    assert!(!stops(&mut second, "echo 1 > cart.py"), "that rule was for one request");
    second.change("coupons.py", "a = 2", "a = 3");
    second.stop("Still at it.");
    second.prompt("unpin: open a PR");
    second.stop("Noted.");
    sandbox.save(&second);
    second.end("clear");

    let mut third = Chat::new(&sandbox, "third");
    third.start("clear");
    has(&third.prompt("Where were we?").user, &["claude second"]);
    assert!(stops(&mut third, "git push") && stops(&mut third, "echo 1 > billing/tax.py"));
    assert!(!stops(&mut third, "git commit -am Fee") && !stops(&mut third, "gh pr create"));
}

#[test]
fn a_session_started_on_a_plan_gets_the_rules_of_the_one_that_made_it() {
    for fires_prompt_hook in [true, false] {
        let sandbox = Sandbox::with_git();
        let mut old = worked(&sandbox, "old", "Plan coupons. Don't push.", "coupons.py");
        old.end("clear");
        let plan = format!(
            "Implement the following plan:\n\n# Coupons\n\n1. Add a field\n\nIf you need specific \
             details from before exiting plan mode, read the full transcript at: {}",
            sandbox.save(&old).display()
        );
        let mut new = Chat::new(&sandbox, "new");
        new.start("clear");
        if fires_prompt_hook {
            let said = new.prompt(&plan);
            has(&said.context, &["Keep rule-old.", "Don't push.", "Never touch the billing"]);
            lacks(&said.context, &["test_stacked_codes"]);
            has(&said.user, &["the rules of claude old"]);
        } else {
            new.user(&plan);
            sandbox.save(&new);
        }
        has(&new.before_shell("git push").refusal, &["Don't push."]);
        has(&new.compact("Work.").context, &["\n- Keep rule-old."]);
    }
}
