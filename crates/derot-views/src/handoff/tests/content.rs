//! What each section of a handoff says.

use derot_session::event::{
    Action, Answer, Change, FileEdit, Kind, Meta, Status, Todo, TodoStatus, ToolResult,
};

use super::*;
use crate::handoff::MAX_CHARS;
use crate::lint::against::left_out;

const FAILED: &str = "What was tried and failed";

#[test]
fn the_goal_is_the_accepted_plan_then_the_latest_requests() {
    let mut log = Log::default();
    log.user("Keep totals in cents.").plan("# Use floats", Some("no floats"));
    log.plan("# Plan: Whole cents\n...", None).reply("Done.");
    log.user("Rename the module.").event(Kind::Interrupted);
    let note = handoff(log.user("Only plan the move to Postgres; don't implement it."));
    has(
        section(&note, "Goal"),
        &[
            "Latest accepted plan: \"Whole cents\", in full at L4.",
            "started with (L1, replied to): \"Keep totals in cents.\"",
            "Request (L7, interrupted): \"Rename the module.\"",
            "Latest request (L9, open; plan only, not approved for building)",
        ],
    );
    assert_eq!(carried(&brief(&note)).goal.unwrap(), "the plan \"Whole cents\"");
}

#[test]
fn decisions_are_the_user_s_answers_and_verdicts_on_plans() {
    let mut log = Log::default();
    let answers = vec![Answer { question: "Which store?".into(), answer: "SQLite".into() }];
    log.user("Store the carts.").call(Action::Ask, ToolResult { answers, ..ToolResult::default() });
    log.plan("# Use floats", Some("no floats"))
        .plan("# Cents", Some("shorter"))
        .plan("# Cents", None);
    has(
        section(&handoff(&log), "Decisions made"),
        &[
            "\"Which store?\", the user answered \"SQLite\"",
            "turned down the plan \"Use floats\" (L5), and said \"no floats\"",
            "turned down a draft of the plan (L7)",
        ],
    );
}

#[test]
fn open_failures_are_shown_and_fixed_ones_left_out() {
    let mut log = Log::default();
    log.user("Fix both.").shell("pytest", 1, &fail("test_tax", "assert 1 == 2"));
    log.edit("tax.py", "vat = 1", "vat = 2").shell("pytest", 0, PASS);
    log.edit("cart.py", "n = sum(xs)", "n = fsum(xs)");
    log.edit("cart.py", "n = fsum(xs)", "n = sum(xs)");
    let error = "app.py:3: error: Name \"fee\" is not defined  [name-defined]";
    let note =
        handoff(log.shell("cd api && mypy .", 1, error).edit("api/app.py", "x = 1", "x = 2"));
    has(
        section(&note, FAILED),
        &["`mypy .` in `api`", "\"fee\" is not defined", "`n = sum(xs)` → `n = fsum(xs)`"],
    );
    has(section(&note, "How to verify"), &["`pytest` passed at L7; code has changed since."]);
    lacks(&note, &["test_tax"]);
}

#[test]
fn discarded_work_is_not_done() {
    let mut log = Log::default();
    log.user("Try it.").edit("tax.py", "a", "b").shell("git checkout -- tax.py", 0, "");
    log.shell("git commit -m Oops", 0, "[main 1a2b3c4] Oops");
    let note = handoff(log.shell("git reset --hard HEAD~1", 0, ""));
    lacks(&note, &["What is done"]);
    has(section(&note, FAILED), &["restored through git: tax.py", "`git reset`: 1a2b3c4"]);
}

#[test]
fn a_subagent_s_work_is_the_session_s_but_its_prompt_is_not_the_user_s() {
    let (mut log, mut subagent) = (Log::default(), Log::default());
    log.user("Fix the total.").shell("pytest", 0, PASS);
    subagent.meta(Meta::Parent("s1".into())).user("Add the tax. Never round it.");
    subagent.reply("Looking.").edit("tax.py", "a", "b");
    subagent.shell("git commit -am Tax", 0, "[main 1a2b3c4] Tax");
    let subagents = &[subagent.ledger().clone()];
    let draft = Draft::new(&Sources { subagents, ..Sources::bare(log.ledger()) });
    let note = refresh(&draft, "", None).unwrap().text;
    has(section(&note, "What is done"), &["tax.py", "1a2b3c4 \"Tax\""]);
    has(section(&note, "How to verify"), &["code has changed since"]);
    lacks(&note, &["Never round"]);
    lacks(&handoff(&subagent), &["## Rules"]);
}

#[test]
fn an_open_to_do_and_an_open_question_are_kept() {
    let todos = [("Write docs", TodoStatus::Done), ("Tag it", TodoStatus::Open)];
    let todos = todos.map(|(text, status)| Todo { text: text.into(), status }).to_vec();
    let mut log = Log::default();
    log.user("Ship it.").call(Action::SetTodos(todos), ToolResult::default());
    let note = handoff(log.reply("It is fixed. Shall I push it? Or keep it local?"));
    has(section(&note, "What is in progress"), &["1 of 2 done (unverified)", "To do: \"Tag it\""]);
    has(section(&note, "Open questions"), &["\"Shall I push it? Or keep it local?\""]);
}

#[test]
fn a_secret_is_also_known_by_where_it_stands() {
    let mut log = Log::default();
    log.user("Connect.").edit(".env", "DB=a", "DB=plum7tree").edit(".env", "DB=plum7tree", "DB=a");
    let note = handoff(log.reply("What is the password?").user("fig9leaf"));
    has(&note, &[".env", "\"[masked]\""]);
    lacks(&note, &["plum7tree", "fig9leaf"]);
}

#[test]
fn a_refused_edit_is_no_failure_once_the_file_is_written() {
    let mut log = Log::default();
    let edit = FileEdit { path: "plan.md".into(), change: Change::Write("Plan".into()) };
    let output = "it needs a title".to_owned();
    let denied = ToolResult { status: Status::Denied, output, ..ToolResult::default() };
    log.user("Write the plan.").call(Action::Edit(vec![edit]), denied);
    has(&handoff(log.edit("other.md", "", "# Other")), &["it needs a title"]);
    lacks(&handoff(log.edit("plan.md", "", "# Plan")), &["it needs a title"]);
}

#[test]
fn the_page_with_its_stamp_never_outgrows_its_cap_and_says_when_it_is_full() {
    let mut log = busy();
    for n in 0..80 {
        log.user(&format!("Port module {n}.\npin: Rule {n} {}", "holds ".repeat(n % 23)));
        assert!(handoff(&log).chars().count() <= MAX_CHARS, "{n}");
    }
    let note = handoff(&log);
    has(&note, &[" more: `derot handoff s1 --json`"]);
    let findings = left_out(&note, log.ledger(), &["Use pnpm.".to_owned()], &[]);
    assert_eq!(findings[0].severity, crate::lint::Severity::Warning);
}
