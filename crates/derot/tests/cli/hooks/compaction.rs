use serde_json::json;

use super::{Chat, NOTHING};
use crate::sandbox::{PASS, Sandbox, fail, has};

const RULE: &str = "Never edit anything under db/.";

fn at_work(sandbox: &Sandbox) -> Chat<'_> {
    let mut chat = Chat::new(sandbox, "a");
    chat.start("startup");
    chat.prompt(&format!("Add discount codes.\npin: {RULE}"));
    chat.change("codes.py", "a = 1", "a = 2");
    chat.run("git commit -am 'Add codes'", 0, "[main 1a2b3c4] Add codes\n 1 file changed");
    chat.stop("Committed.");
    chat.prompt("Now make the total round correctly.");
    chat.run("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    chat.change("cart.py", "total = 0", "total = 1");
    chat.run("pytest -q", 1, &fail("test_total", "assert 4 == 3"));
    chat.run("ls", 0, "cart.py");
    chat
}

#[test]
fn the_summariser_is_told_what_to_keep_and_the_rest_is_restored() {
    let sandbox = Sandbox::with_git();
    let mut chat = at_work(&sandbox);
    sandbox.write("cart.py", "total = 1\n");
    let asked = chat.hook("PreCompact", json!({"trigger": "manual"})).context;
    let head = sandbox.git(&["rev-parse", "--short", "HEAD"]);
    let restored = chat.compact("Work on a shop.").context.replace(&head, "HEAD");
    insta::assert_snapshot!(format!("{asked}\n\n{restored}"));
}

#[test]
fn each_compaction_is_restored_once() {
    let sandbox = Sandbox::new();
    let mut chat = at_work(&sandbox);
    for round in 0..5 {
        has(&chat.compact("Work.").context, &[RULE]);
        assert_eq!(chat.run("ls -a", 0, &round.to_string()), NOTHING);
        assert_eq!(chat.run("ls -l", 0, &round.to_string()), NOTHING);
        assert_eq!(chat.prompt("Go on."), NOTHING);
    }
}

#[test]
fn what_the_host_discarded_is_given_once_more() {
    let sandbox = Sandbox::new();
    let mut chat = at_work(&sandbox);
    chat.delivers = false;
    chat.compact("Work.");
    has(&chat.prompt("Go on.").context, &[RULE, "test_total"]);
    assert_eq!(chat.prompt("Go on."), NOTHING);

    chat.compact("Work.");
    chat.say("On it.");
    has(&chat.run("ls", 0, "").context, &[RULE]);
    assert_eq!(chat.run("pwd", 0, ""), NOTHING);
}

#[test]
fn a_compaction_that_no_hook_announced_is_found_in_the_log() {
    let sandbox = Sandbox::new();
    let mut chat = at_work(&sandbox);
    chat.log_compaction("Work.");
    has(&chat.run("pwd", 0, "").context, &[RULE]);
    assert_eq!(chat.run("id", 0, ""), NOTHING);
}

#[test]
fn too_much_is_cut_to_whole_rules_with_a_count_and_a_path() {
    let sandbox = Sandbox::with_git();
    let mut chat = at_work(&sandbox);
    let rule = |n| format!("Rule {n}: {}end.", "größe ".repeat(40));
    chat.prompt(&(0..120).map(|n| format!("pin: {}\n", rule(n))).collect::<String>());
    let restored = chat.compact("Work.").context;
    let kept: Vec<&str> = restored.lines().filter(|line| line.starts_with("- Rule")).collect();
    assert!(kept.len() > 15 && kept.iter().all(|line| line.ends_with("end.")), "{restored}");
    let path = restored.rsplit('`').nth(1).unwrap();
    has(&restored, &[RULE, "items left out"]);
    has(&sandbox.read(path), &[&rule(119), "test_total"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_pin_is_sent_even_if_a_rules_file_has_it() {
    for file in ["CLAUDE.md", "AGENTS.md"] {
        let sandbox = Sandbox::new();
        sandbox.write(file, "# Rules\n- Use tabs.\n- Use pnpm.\n");
        sandbox.run(&["pin", "Use tabs."]).ok();
        let mut chat = Chat::new(&sandbox, "a");
        has(&chat.start("startup").context, &["Use tabs."]);
        sandbox.run(&["pin", "Use pnpm."]).ok();
        has(&chat.prompt("Fix the cart.").context, &["Use pnpm."]);
        let for_summariser = chat.hook("PreCompact", serde_json::json!({"trigger": "auto"}));
        has(&for_summariser.context, &["Use tabs.", "Use pnpm."]);
        has(&chat.compact("Work.").context, &["Use tabs.", "Use pnpm."]);
    }
}

#[test]
fn a_summary_s_losses_are_a_finding_until_they_are_restored() {
    let sandbox = Sandbox::new();
    let lost = |chat: &Chat<'_>| {
        let findings = sandbox.check(chat)["findings"].as_array().unwrap().clone();
        findings.into_iter().find(|finding| finding["signal"] == "lost-in-compaction")
    };
    let mut chat = at_work(&sandbox);
    chat.log_compaction("Do not edit anything in db/. cart.py is half done; test_total fails.");
    assert_eq!(lost(&chat), None);
    chat.log_compaction("Do not edit anything in db/. cart.py now adds up the total.");
    has(lost(&chat).unwrap()["message"].as_str().unwrap(), &["pytest -q"]);
    chat.log_compaction("Work on a shop.");
    let finding = lost(&chat).unwrap();
    has(finding["message"].as_str().unwrap(), &[RULE, "cart.py", "pytest -q"]);
    assert_eq!(finding["active"], true);
    chat.prompt("Go on.");
    assert_eq!(lost(&chat).unwrap()["active"], false);
}

#[test]
fn twenty_healthy_turns_add_nothing() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["pin", RULE]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    assert!(chat.start("startup").context.len() < 400);
    for turn in 0..20 {
        assert_eq!(chat.prompt(&format!("Add step {turn}.")), NOTHING);
        assert_eq!(chat.before_shell("pytest -q"), NOTHING);
        assert_eq!(
            chat.change("cart.py", &format!("n = {turn}"), &format!("n = {}", turn + 1)),
            NOTHING
        );
        assert_eq!(chat.run("pytest -q", 0, PASS), NOTHING);
        assert_eq!(chat.stop("All tests pass."), NOTHING);
    }
    assert_eq!(chat.start("resume"), NOTHING);
}
