//! What a fresh session needs in order to carry on, and the lines that would mislead it.

use derot_session::event::{Action, Kind, Status, ToolResult};

use super::*;
use crate::handoff::{MAX_CHARS, essentials};

const PROGRESS: &str = "What is in progress";

fn filler(sentences: usize) -> String {
    (0..sentences).map(|n| format!("Part {n} of the cart works as it did before. ")).collect()
}

fn running(handle: &str) -> ToolResult {
    let handle = Some(handle.to_owned());
    ToolResult { status: Status::Running, handle, is_detached: true, ..ToolResult::default() }
}

fn committed(log: &mut Log) -> &mut Log {
    log.shell("git commit -am Done", 0, "[main 1a2b3c4] Done").reply("Committed.")
}

#[test]
fn a_long_reply_keeps_its_next_step_and_outlasts_a_prompt() {
    let reply = format!("{}Next, `round_up` must move to tax.py. {}", filler(45), filler(45));
    let mut log = Log::default();
    let next = "Next, `round_up` must move to tax.py.";
    has(&handoff(log.user("Fix the total.").reply(&reply)), &[next, "[…]", "(unverified)"]);
    has(&handoff(log.user("Is it fast?")), &[next, "before the user's last prompt"]);
}

#[test]
fn messages_and_calls_are_told_in_order() {
    let mut log = Log::default();
    log.user("Fix the total.").event(Kind::Reply("The cause is a float. I will use cents.".into()));
    log.shell("cd api && sed -n '40,90p' tax.py", 0, "").edit("cart.py", "", "def in_cents(x):");
    log.event(Kind::Reply("Now the callers.".into())).shell("./deploy", 2, "error: no such host");
    let note = handoff(&log);
    let parts = [
        "cause is a float",
        "read api/tax.py; edited cart.py",
        "Now the callers.",
        "run `./deploy` (failed",
    ];
    let places = parts.map(|part| section(&note, PROGRESS).find(part).expect(&note));
    assert!(places.is_sorted(), "{note}");
    has(&note, &["touched `in_cents` in cart.py"]);
}

#[test]
fn ok_comes_with_the_list_that_it_agreed_to() {
    let list = "Two faults:\n- the tax is rounded twice\n- the fee is a float\n\n";
    for ending in ["Shall I fix these?", "I suggest fixing both."] {
        let mut log = Log::default();
        log.user("Review the cart.").reply(&format!("{list}{ending}")).user("OK");
        for n in 0..20 {
            log.event(Kind::Reply(filler(9))).edit("cart.py", "", &format!("x = {n}"));
        }
        has(
            section(&handoff(&log), "Goal"),
            &["\"OK\"", "rounded twice", "fee is a float", ending],
        );
    }
}

#[test]
fn an_older_yes_is_a_decision() {
    let mut log = Log::default();
    log.user("Store the carts.").reply("Shall I use SQLite?").user("yes");
    for n in 0..4 {
        log.reply("Done.").user(&format!("Port module {n}."));
    }
    has(section(&handoff(&log), "Decisions made"), &["answered \"yes\"", "Shall I use SQLite?"]);
}

#[test]
fn a_task_keeps_its_number_and_description() {
    let task =
        Action::AddTodo { text: "Round".into(), description: Some("Half up, in tax.py".into()) };
    let mut log = Log::default();
    log.user("Fix it.")
        .call(task, ToolResult { handle: Some("7".into()), ..ToolResult::default() });
    has(&handoff(&log), &["To do #7: \"Round\", described as \"Half up, in tax.py\""]);
}

#[test]
fn a_plan_keeps_its_steps_in_any_form_and_answers_its_request() {
    for steps in [
        "### Step 1: Store cents\nIn `cart.py`.\n### Step 2: Tax\nIn `tax.py`.\n### Step 3: Show\nIn `ui.py`.",
        "1. Store cents in cart.py\n2. Tax\n   - in tax.py\n3. Show it in ui.py",
        "- Store cents in cart.py\n- Tax in tax.py\n- Show it in ui.py",
    ] {
        let plan =
            format!("# Cents\n## Context\n1. Floats drift\n2. Sums differ\n## Steps\n{steps}");
        let mut log = Log::default();
        log.user("Keep totals exact.").plan(&plan, None);
        let note = handoff(log.edit("cart.py", "a", "b").edit("tax.py", "a", "b"));
        let lines: Vec<&str> = note.lines().filter(|line| line.contains("Plan step")).collect();
        assert_eq!(lines.len(), 3, "{note}");
        has(lines[0], &["cart.py edited at", "Store cents"]);
        has(lines[1], &["tax.py edited at", "Tax"]);
        has(lines[2], &["Plan step: ", "ui.py"]);
        has(&note, &["(L1, followed by the accepted plan)"]);
    }
}

#[test]
fn the_goal_is_the_present_job() {
    let mut log = Log::default();
    committed(log.user("Fix the total.").plan("# Cents", None).edit("cart.py", "a", "b"));
    log.user("commit and push it").reply("Pushed.");
    assert_eq!(carried(&brief(&handoff(&log))).goal.unwrap(), "the plan \"Cents\"");

    let job = "Add an export of all orders as CSV.";
    log.user(job).reply("Added.");
    for steer in
        ["use semicolons", "and add a header row to it as well", "quote it", "sort it", "shorter"]
    {
        let note = handoff(log.user(steer).reply("Done."));
        assert_eq!(carried(&brief(&note)).goal.unwrap(), format!("\"{job}\""));
        has(&note, &["The session started with (L1", "earlier plan: \"Cents\""]);
    }
}

#[test]
fn a_withdrawn_message_is_neither_a_request_nor_a_rule() {
    for retraction in [
        "wrong chat",
        "Sorry, wrong window, ignore that",
        "oops - that was meant for another session",
    ] {
        let mut log = Log::default();
        log.user("Fix the total.").reply("Fixed.");
        log.user("Never use tabs in the parser.").reply("I see no parser here.");
        let note = handoff(log.user(retraction));
        has(&note, &["Fix the total."]);
        lacks(&note, &["parser", retraction]);
    }
}

#[test]
fn work_in_the_background_is_named_until_it_ends() {
    let serve = Action::Shell { command: "npm run dev".into(), cwd: None };
    let mut log = Log::default();
    log.user("Audit it.").event(Kind::Reply("Let me launch an auditor.".into()));
    log.call(serve, running("b1"))
        .call(Action::Delegate { task: "Audit tax".into() }, running("a1"));
    for n in 0..30 {
        log.shell(&format!("cat {n}.py"), 0, "");
    }
    has(
        &handoff(&log),
        &["command `b1` (L4), `npm run dev`", "subagent `a1` (L6), Tool `Audit tax`"],
    );

    let output = "Successfully stopped task: b1".to_owned();
    log.call(Action::Bookkeeping, ToolResult { output, ..ToolResult::default() });
    let note = handoff(log.event(Kind::JobEnded { job: "a1".into(), exit: None }));
    has(&note, &["A subagent has ended (L69): Tool `Audit tax`"]);
    lacks(&note, &["still be running"]);
}

#[test]
fn a_subagent_that_has_returned_is_told_with_its_report() {
    let mut log = Log::default();
    log.user("Audit it.").event(Kind::Reply("Let me launch an auditor.".into()));
    let output = format!("{}The fault is in `add_vat`.", filler(10));
    log.call(
        Action::Delegate { task: "Audit".into() },
        ToolResult { output, ..ToolResult::default() },
    );
    has(
        &handoff(&log),
        &["got the result of a subagent", "reported, L4 (unverified)", "`add_vat`"],
    );
}

#[test]
fn a_summary_s_pending_work_is_given_while_it_is_news() {
    let summary = "1. Primary Request:\n   Fix totals.\n7. Pending Tasks:\n   - Port the fees\n\
        8. Current Work:\n   Reading.\n9. Optional Next Step:\n   Open fees.py\n";
    let mut log = Log::default();
    let note = handoff(log.user("Fix the total.").event(Kind::Summary(summary.into())));
    has(&note, &["host's summary at L2 (unverified): \"- Port the fees Open fees.py\""]);
    log.reply("Done.").user("Now the tax.").reply("Done.").user("Now the docs.");
    lacks(&handoff(&log), &["Port the fees"]);
}

#[test]
fn a_passing_line_or_a_mistyped_flag_is_no_failure_of_the_code() {
    let cut = "test_cart.py::test_sum PASSED [ 10%]\ntest_cart.py::test_error_text PASSED [ 20%]";
    let note = handoff(Log::default().user("Test it.").shell("pytest -v", 1, cut));
    has(&note, &["Still failing"]);
    lacks(&note, &["PASSED"]);

    let mut log = Log::default();
    log.user("Test it.").shell(
        "pytest --lastfailed",
        4,
        "pytest: error: unrecognized arguments: --lastfailed",
    );
    has(&handoff(&log), &["Failed to start (L3): `pytest --lastfailed`"]);
    lacks(&handoff(&log), &["Still failing"]);
    let note = handoff(log.shell("pytest test_cart.py", 1, &fail("test_tax", "assert 4 == 3")));
    lacks(&note, &["Failed to start"]);
}

#[test]
fn an_edit_that_fixed_another_test_was_not_in_vain() {
    let tax = fail("test_tax", "assert 4 == 3");
    let both = format!(
        "FAILED test_cart.py::test_fee - assert 1 == 2\n{}",
        tax.replace("1 failed", "2 failed")
    );
    let mut log = Log::default();
    log.user("Fix both.").shell("pytest", 1, &both).edit("fee.py", "fee = 1", "fee = 2");
    log.shell("pytest", 1, &tax).edit("tax.py", "vat = 1", "vat = 2");
    let note = handoff(log.shell("pytest", 1, &tax));
    has(&note, &["Tried in vain, latest first: `vat = 1` → `vat = 2` in tax.py."]);
}

#[test]
fn a_removal_that_the_user_asked_for_is_no_failed_attempt() {
    for (said, is_failure) in
        [("Take the discount out again.", false), ("it still doesn't work", true)]
    {
        let mut log = Log::default();
        log.user("Add a discount.")
            .edit("cart.py", "n = sum(xs)", "n = sum(xs) - off")
            .reply("Added.");
        let note = handoff(log.user(said).edit("cart.py", "n = sum(xs) - off", "n = sum(xs)"));
        assert_eq!(note.contains("Tried in cart.py"), is_failure, "{note}");
    }
}

#[test]
fn a_dropped_stash_and_a_clean_tree_leave_no_warning() {
    let mut log = Log::default();
    log.user("Try it.").edit("cart.py", "a", "b").shell("git stash", 0, "Saved");
    has(&handoff(&log), &["stashed", "no commit of these edits"]);
    log.shell("git stash drop", 0, "Dropped refs/stash@{0}");
    log.shell("git status", 0, "nothing to commit, working tree clean");
    lacks(&handoff(&log), &["stashed", "no commit of these edits"]);
}

#[test]
fn temporary_files_and_empty_sections_are_left_out() {
    let mut log = Log::default();
    log.user("Fix it.");
    for path in
        ["/tmp/probe.py", r"C:\Users\sam\AppData\Local\Temp\probe.py", "debug_cart.py", "cart.py"]
    {
        log.edit(path, "a", "b");
    }
    let note = handoff(&log);
    has(section(&note, "What is done"), &["cart.py", "debug_cart.py"]);
    lacks(section(&note, "What is done"), &["probe.py"]);
    lacks(&note, &["None recorded", "## Rules", "## Open questions"]);

    let note = refreshed("s1", log.user("pin: Use pnpm."), &note);
    assert!(note.find("## Rules").unwrap() < note.find("## What is done").unwrap(), "{note}");
}

#[test]
fn a_talkative_session_still_names_every_edited_file() {
    let mut log = Log::default();
    log.user(&filler(60));
    for n in 0..120 {
        log.event(Kind::Reply(filler(40))).edit(
            &format!("src/part{}/module_{n}.py", n % 6),
            "a",
            "b",
        );
    }
    let note = handoff(&log);
    assert!(note.chars().count() <= MAX_CHARS);
    (0..120).for_each(|n| has(section(&note, "What is done"), &[&format!("module_{n}.py")]));
    has(&note, &["The agent's last reply"]);
}

#[test]
fn a_restoration_has_the_plan_the_last_steps_and_what_is_running() {
    let mut log = Log::default();
    log.user("Fix it.").plan("# Cents\n1. Change cart.py\n2. Change tax.py", None);
    log.call(Action::Delegate { task: "Audit".into() }, running("a1"));
    log.edit("cart.py", "a", "b").event(Kind::Reply("The fee is next.".into()));
    let parts = essentials(&Sources::bare(log.ledger()), true);
    let text: String = parts.into_iter().flat_map(|(_, items)| items).map(|it| it.text).collect();
    has(&text, &["2. Change tax.py", "subagent `a1`", "The fee is next."]);
}

#[test]
fn a_brief_of_a_long_note_keeps_what_is_left_before_what_is_finished() {
    let items = |what: &str| {
        (0..150).map(|n| format!("- {what} number {n}, in a few more words\n")).collect::<String>()
    };
    let note = format!(
        "# Handoff\n## Current focus\nThe export\n## Status\n{}## Completed\n{}## Archive\n### Goal\n\
         The import\n### Next steps\n{}## What's left\n- Quote the commas\n",
        items("Standing"),
        items("Finished"),
        items("Archived"),
    );
    let brief = brief(&note);
    has(&brief, &["Quote the commas"]);
    lacks(&brief, &["Finished number 0", "Archived number 0"]);
    assert_eq!(carried(&brief).goal.unwrap(), "The export");
}

#[test]
fn a_state_note_s_focus_is_the_goal_and_a_progress_note_keeps_its_patterns() {
    let state = Some(brief::Note {
        path: "STATE.md",
        text: "## Project\n**Value:** speed\n**Current focus:** Phase 3\n",
    });
    let text = "## Codebase Patterns\n- Use cents\n## US-1\n- Old work\n## US-2\n- New work\n";
    let progress = Some(brief::Note { path: "progress.txt", text });
    let brief =
        brief::write(&brief::Sources { state, progress, ..Default::default() }, brief::MAX_CHARS);
    has(section(&brief, "Goal"), &["> Phase 3"]);
    has(&brief, &["Use cents", "New work"]);
    lacks(&brief, &["Old work"]);
}
