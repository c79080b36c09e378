use super::{Chat, NOTHING};
use crate::sandbox::{Sandbox, has, lacks};

fn worked<'a>(sandbox: &'a Sandbox, id: &str) -> Chat<'a> {
    let mut chat = Chat::new(sandbox, id);
    chat.start("startup");
    chat.prompt(&format!("Build feature-{id}.\npin: Keep rule-{id}."));
    chat.change(&format!("{id}.py"), "a = 1", "a = 2");
    chat
}

#[test]
fn a_clear_after_a_handoff_gets_the_brief_and_the_pins_once() {
    let sandbox = Sandbox::with_git();
    let mut old = worked(&sandbox, "old");
    sandbox.run(&["handoff", "old"]).ok();
    let note = sandbox.read(".derot/local/handoff.md");
    sandbox.write(".derot/local/handoff.md", note + "## Open questions\n- MINE\n");
    old.change("late.py", "a = 1", "a = 2");
    old.end("clear");

    let mut new = Chat::new(&sandbox, "new");
    has(&new.start("clear").context, &["feature-old", "rule-old", "late.py", "MINE"]);
    assert_eq!(new.prompt("Go on."), NOTHING);
    new.reply("Will do.");
    has(&new.compact("Work.").context, &["\n- Keep rule-old.", "feature-old"]);
    lacks(&Chat::new(&sandbox, "third").start("clear").context, &["-old"]);
}

#[test]
fn any_other_start_gets_one_line_at_most() {
    let sandbox = Sandbox::with_git();
    let start = |id, source| Chat::new(&sandbox, id).start(source).context;
    lacks(&start("first", "startup"), &["handoff"]);
    worked(&sandbox, "a").end("clear");
    let text = start("not-on-purpose", "clear");
    assert_eq!(text.lines().filter(|line| line.contains("handoff")).count(), 1);
    lacks(&text, &["feature-a", "rule-a"]);

    let (mut b, mut c) = (worked(&sandbox, "b"), worked(&sandbox, "c"));
    sandbox.run(&["handoff", "b"]).ok();
    c.end("clear");
    lacks(&start("after-c", "clear"), &["feature-"]);
    b.end("clear");
    c.end("clear");
    lacks(&(start("doubt", "clear") + &start("doubt-too", "clear")), &["feature-"]);
    b.end("other");
    lacks(&start("restart", "startup"), &["feature-"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_handoff_that_the_session_went_on_from_is_no_reason_to_brief() {
    let sandbox = Sandbox::new();
    let mut old = worked(&sandbox, "old");
    sandbox.run(&["handoff"]).ok();
    old.time = 4_000_000_000_000;
    ["Add tax.", "Add shipping.", "Add refunds."].iter().for_each(|words| drop(old.prompt(words)));
    old.end("clear");
    lacks(&Chat::new(&sandbox, "new").start("clear").context, &["feature-old"]);
}

#[test]
fn a_start_that_the_host_discarded_is_given_once_more() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Use tabs."]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    chat.delivers = false;
    chat.start("startup");
    chat.user("Fix the cart.").reply("Looking.");
    has(&chat.prompt("Go on.").context, &["Use tabs."]);
    assert_eq!(chat.prompt("Go on."), NOTHING);
}

#[test]
fn an_ended_session_is_resumed_even_without_its_log() {
    let sandbox = Sandbox::with_git();
    let mut chat = worked(&sandbox, "a");
    chat.end("other");
    std::fs::remove_file(sandbox.save(&chat)).unwrap();
    let brief = sandbox.run(&["resume"]).ok();
    has(&brief, &["feature-a", "Pinned: Keep rule-a.", "a.py"]);

    let mut next = Chat::new(&sandbox, "next");
    assert_eq!(next.prompt(&brief.replace("rule-a.", "FORGED.")), NOTHING);
    let restored = next.compact("Work.").context;
    has(&restored, &["\n- Keep rule-a."]);
    lacks(&restored, &["\n- Keep FORGED."]);
}

#[test]
fn a_session_that_took_the_work_over_and_crashed_is_the_one_resumed() {
    let sandbox = Sandbox::with_git();
    worked(&sandbox, "first");
    sandbox.run(&["handoff"]).ok();
    let mut aside = Chat::new(&sandbox, "aside");
    aside.prompt("What time is it?");
    aside.end("other");
    has(&sandbox.run(&["resume"]).ok(), &["feature-first"]);
    sandbox.save(&worked(&sandbox, "second"));
    has(&sandbox.run(&["resume"]).ok(), &["feature-second", "second.py"]);
}

#[test]
fn sessions_of_nothing_but_our_own_text_save_no_handoff() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Use tabs."]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    chat.start("startup");
    chat.end("other");
    assert_eq!(sandbox.saved_handoff("a"), "");
}
