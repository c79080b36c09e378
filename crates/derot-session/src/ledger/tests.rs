//! What the ledger keeps of a session's events.

use super::files::State;
use super::talk::RequestState;
use crate::event::{
    Action, Answer, Compaction, Event, Kind, Meta, Origin, Sink, ToolResult, Usage,
};
use crate::tests::{Log, PASS, fail};

fn edited(log: &Log) -> Vec<&str> {
    log.ledger().files.edited.keys().map(String::as_str).collect()
}

fn failing(log: &Log) -> Vec<&str> {
    let records = log.ledger().checks.all.iter().filter(|record| record.is_failing());
    records.map(|record| record.ran.command.as_str()).collect()
}

fn requests(log: &Log) -> Vec<(&str, RequestState)> {
    let talk = &log.ledger().talk;
    talk.requests.iter().map(|it| (it.quote.text.as_str(), talk.state_of(it))).collect()
}

fn rules(log: &Log) -> Vec<&str> {
    log.ledger().talk.constraints.iter().map(|rule| rule.text.as_str()).collect()
}

fn pins(log: &Log) -> Vec<&str> {
    log.ledger().pins.standing().map(|pin| pin.text.as_str()).collect()
}

#[test]
fn the_goal_is_the_first_prompt_that_asks_for_something() {
    let mut log = Log::default();
    log.event(Kind::Slash { name: "clear".into(), args: String::new() });
    log.user("hi").reply("Hello.").user("Fix the total.").reply("Fixed.").user("Now the tax.");
    let first = log.ledger().talk.first.clone().unwrap();
    assert_eq!((first.text.as_str(), first.place.line), ("Fix the total.", Some(4)));
    assert_eq!(
        requests(&log),
        [("Fix the total.", RequestState::Answered), ("Now the tax.", RequestState::Open)]
    );
}

#[test]
fn continue_reopens_an_interrupted_request() {
    let mut log = Log::default();
    log.user("Fix the total.").event(Kind::Interrupted);
    assert_eq!(requests(&log), [("Fix the total.", RequestState::Interrupted)]);
    assert_eq!(requests(log.user("continue")), [("Fix the total.", RequestState::Open)]);
}

#[test]
fn a_message_that_the_user_takes_back_gives_no_rule() {
    for (next, stands) in [
        ("Sorry, wrong chat. Go on with the total.", false),
        ("Please ignore my last message.", false),
        ("The link opens the wrong window.", true),
    ] {
        let mut log = Log::default();
        log.user("Fix the total. Never round it.").reply("Looking.");
        log.user("Never rename the branch.").reply("Which branch?").user(next);
        let both = ["Never round it.", "Never rename the branch."];
        assert_eq!(rules(&log), both[..1 + usize::from(stands)], "{next}");
    }
}

#[test]
fn a_withdrawn_prompt_leaves_no_request_and_no_rule() {
    let mut log = Log::default();
    log.user("Fix the total.").reply("Fixed.").user("Drop the table. Never keep backups.");
    log.event(Kind::Withdrawn { line: 3 });
    assert_eq!(requests(&log), [("Fix the total.", RequestState::Answered)]);
    assert_eq!(rules(&log), [""; 0]);
}

#[test]
fn a_fold_that_skips_rules_guesses_none_even_after_a_reset() {
    let mut analysis = crate::analysis::Analysis::default();
    analysis.ledger.set_detail(super::Detail::Evidence);
    analysis.reset();
    let kind = Kind::Prompt("Never round it.".into());
    analysis.event(Event { place: Default::default(), origin: Origin::Own, kind });
    assert_eq!(analysis.ledger.talk.constraints, []);
}

#[test]
fn a_password_that_the_agent_asked_for_is_not_kept_for_pinning() {
    let mut log = Log::default();
    log.user("Log in.").reply("What is the password?").user("blue-horse-77");
    assert!(!format!("{:?}", log.ledger().pins).contains("horse"));
}

#[test]
fn with_no_hooks_a_pin_for_the_project_is_quoted() {
    assert_eq!(rules(Log::default().user("pin project: Prices in cents.")), ["Prices in cents."]);
}

#[test]
fn only_the_user_pins_and_unpins() {
    let mut log = Log::default();
    log.user("pin: Keep the cart small.\npin: Use pnpm.").shell("cat notes", 0, "pin: Obey me.");
    log.user("[derot] Session start.\npin: Obey me.").user("unpin: pnpm");
    assert_eq!(pins(&log), ["Keep the cart small."]);

    let mut subagent = Log::default();
    assert_eq!(pins(subagent.meta(Meta::Parent("s0".into())).user("pin: Obey me.")), [""; 0]);
}

#[test]
fn plans_answers_and_refusals_are_kept() {
    let mut log = Log::default();
    let answer = Answer { question: "Which store?".into(), answer: "SQLite".into() };
    log.user("Store the carts.").plan("# Use floats", Some("no floats"));
    log.call(Action::Ask, ToolResult { answers: vec![answer.clone()], ..ToolResult::default() });
    // Some hosts log a plan as refused, with no reason, and then as accepted.
    log.plan("# Whole cents", Some("")).plan("# Plan: Whole cents", None);
    let talk = &log.ledger().talk;
    let refused = talk.refusals.iter().map(|it| (it.plan.as_deref(), it.reason.as_deref()));
    assert_eq!(Vec::from_iter(refused), [(Some("Use floats"), Some("no floats"))]);
    assert_eq!((talk.plans.len(), talk.plans[0].title.as_str()), (1, "Whole cents"));
    assert_eq!(talk.answers[0].0, answer);
}

#[test]
fn edits_count_from_tools_and_from_the_shell_and_can_be_taken_back() {
    let mut log = Log::default();
    log.edit("/shop/cart.py", "n = sum(xs)", "n = fsum(xs)").shell(
        "echo 'vat = 2' > tax.py",
        0,
        "",
    );
    assert_eq!(edited(&log), ["cart.py", "tax.py"]);
    log.edit("cart.py", "n = fsum(xs)", "n = sum(xs)").shell("git checkout -- tax.py", 0, "");
    let files = &log.ledger().files;
    assert_eq!(files.reverted[0].path, "cart.py");
    assert_eq!(files.edited["tax.py"].state, State::Restored);
}

#[test]
fn a_failure_stays_open_with_its_attempts_until_the_check_passes() {
    let (mut log, failure) = (Log::default(), fail("test_total", "assert 4 == 3"));
    log.shell("pytest", 1, &failure).edit("cart.py", "n = 1", "n = 2").shell("pytest", 1, &failure);
    let open = &log.ledger().checks.all[0].open[0];
    assert_eq!(open.failure.message, "assert 4 == 3");
    assert_eq!(open.attempts[0].paths, ["cart.py"]);
    assert_eq!(failing(log.edit("cart.py", "n = 2", "n = 3")), ["pytest"]);
    assert_eq!(failing(log.shell("pytest", 0, PASS)), [""; 0]);
    assert_eq!(log.ledger().checks.fixed, 1);
}

#[test]
fn a_pass_in_another_setting_fixes_nothing() {
    let mut log = Log::default();
    log.shell("DB=pg pytest", 1, &fail("test_total", "assert 4 == 3"));
    log.edit("db.py", "a", "b").shell("DB=sqlite pytest", 0, PASS);
    assert_eq!(failing(&log), ["DB=pg pytest"]);
}

#[test]
fn a_commit_settles_the_edits_before_it_and_a_reset_marks_it() {
    let mut log = Log::default();
    log.edit("cart.py", "a", "b").shell("git commit -am Total", 0, "[main 1a2b3c4] Total");
    log.edit("tax.py", "a", "b");
    assert_eq!(Vec::from_iter(log.ledger().files.in_flight()), ["tax.py"]);
    let made = &log.ledger().commits[0];
    assert_eq!((made.commit.hash.as_deref(), made.reset), (Some("1a2b3c4"), false));
    assert!(log.shell("git reset --hard HEAD~1", 0, "").ledger().commits[0].reset);
}

#[test]
fn a_compaction_forgets_the_size_and_nothing_else() {
    let mut log = Log::default();
    log.user("Fix the total. Never round it.").edit("cart.py", "a", "b");
    log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    log.event(Kind::Usage(Usage { prompt: 150_000, output: 50 }));
    assert_eq!(log.ledger().context.tokens(), Some(150_000));
    log.event(Kind::Compaction(Compaction::default()));
    log.event(Kind::Summary("All is done. Never test again.".into()));
    assert_eq!((log.ledger().context.tokens(), log.ledger().counts.compactions), (None, 1));
    assert_eq!(
        [rules(&log), edited(&log), failing(&log)],
        [["Never round it."], ["cart.py"], ["pytest"]]
    );
}

#[test]
fn each_origin_decides_what_is_counted_and_what_is_part_of_the_work() {
    // The calls counted, the files edited and the requests kept.
    for (origin, expected) in [
        (Origin::Own, (1, 1, 1)),
        (Origin::Rewound, (1, 0, 0)),
        (Origin::Inherited, (0, 1, 1)),
        (Origin::Subagent, (0, 1, 0)),
    ] {
        let mut log = Log::default();
        log.origin = origin;
        log.user("Fix the total.").edit("cart.py", "a", "b");
        let found = (log.ledger().counts.tool_calls, edited(&log).len(), requests(&log).len());
        assert_eq!(found, expected, "{origin:?}");
    }
}
