//! A line asserts only what the log proves. Each test is one kind of line that would mislead.

use derot_session::event::{Action, Kind, Status, Todo, TodoStatus, ToolResult};

use super::*;

const FAILED: &str = "What was tried and failed";
const PROGRESS: &str = "What is in progress";
const PLAN: &str = "# Cents\n1. Change cart.py\n2. Check tax.py";

fn commit(log: &mut Log) -> &mut Log {
    log.shell("git commit -am Done", 0, "[main 1a2b3c4] Done").reply("Committed.")
}

fn todos(log: &mut Log) -> &mut Log {
    let todos = [("Round it", TodoStatus::Doing), ("Tag it", TodoStatus::Open)];
    let todos = todos.map(|(text, status)| Todo { text: text.into(), status }).to_vec();
    log.call(Action::SetTodos(todos), ToolResult::default())
}

fn requests(log: &mut Log, count: usize) -> &mut Log {
    (0..count).fold(log, |log, n| log.reply("Done.").user(&format!("Port module {n}.")))
}

#[test]
fn a_reply_is_not_taken_for_the_end_of_the_work() {
    let mut log = Log::default();
    let note = handoff(log.user("Fix the total.").event(Kind::Reply("It lacks an import.".into())));
    has(&note, &["(L1, last reply at L2)", "does not say whether the turn was over"]);
    lacks(&note, &["replied to", "waiting for the user"]);

    has(&handoff(log.event(Kind::TurnEnded)), &["(L1, replied to)", "waiting for the user"]);
    let note = handoff(log.user("continue").edit("cart.py", "a", "b"));
    has(&note, &["(L1; the agent went on after a first reply)"]);
}

#[test]
fn an_agent_that_waits_for_a_subagent_does_not_wait_for_the_user() {
    let running =
        ToolResult { status: Status::Running, handle: Some("a1".into()), ..ToolResult::default() };
    let mut log = Log::default();
    log.user("Audit it.").call(Action::Delegate { task: "Audit".into() }, running);
    lacks(&handoff(log.reply("It is under way.")), &["waiting for the user"]);
    log.event(Kind::JobEnded { job: "a1".into(), exit: None });
    has(&handoff(log.reply("It found nothing.")), &["waiting for the user"]);
}

#[test]
fn only_the_latest_request_can_hold_a_plan_back() {
    let mut log = Log::default();
    log.user("Only plan the move; don't implement it.").reply("Move the tables first.");
    has(&handoff(&log), &["not approved"]);
    lacks(&handoff(log.user("Good, build it that way.")), &["not approved"]);
}

#[test]
fn a_sentence_is_a_rule_only_as_far_as_its_words_say() {
    let rules = |said: &str| {
        let note = handoff(requests(Log::default().user(said), 2));
        if note.contains("## Rules") { section(&note, "Rules").to_owned() } else { String::new() }
    };
    has(&rules("Never restart the tunnel."), &["(L1, 2 requests ago): \"Never restart"]);
    has(
        &rules("Do not restart the tunnel."),
        &["perhaps only for the work then in hand: \"Do not"],
    );
    for step in [
        "commit before you go on",
        "**Small**: Always use the cached price.",
        "Rules:\n- Naming Conventions",
    ] {
        assert_eq!(rules(step), "");
    }
}

#[test]
fn a_ban_that_the_user_has_since_lifted_is_left_out() {
    let mut log = Log::default();
    log.user("Fix the fee, but don't commit.").edit("fee.py", "a", "b").reply("Fixed.");
    has(section(&handoff(&log), "Rules"), &["don't commit"]);
    lacks(&handoff(commit(log.user("Now commit it."))), &["## Rules"]);
}

#[test]
fn a_number_is_joined_to_a_list_only_if_there_is_one_that_it_can_mean() {
    let tests = "Try these:\n1. Open the cart\n2. Pay\n3. Refund\n\n";
    for (rest, item) in [
        ("", Some("Pay")),
        ("**Вариант 1: Ждать**\n**Вариант 2: Чинить**", Some("Чинить")),
        ("Next I could:\n1. Cache it\n2. Stream it", None),
        ("| # | Fix |\n| 1 | Cache it |\n| 2 | Stream it |", None),
    ] {
        let note =
            handoff(Log::default().user("Test it.").reply(&[tests, rest].concat()).user("2"));
        match item {
            Some(item) => has(&note, &[&format!("Item 2 of the agent's list was \"{item}\"")]),
            None => {
                has(section(&note, "Goal"), &["the agent had said at L2", "Stream it"]);
                lacks(&note, &["Item 2"]);
            }
        }
    }
    let mut log = Log::default();
    log.user("Test it.").reply(tests).user("Add a fee.").reply("Added.");
    lacks(&handoff(log.user("do 2")), &["Item 2"]);
}

#[test]
fn a_choice_that_was_followed_by_a_failure_is_no_standing_decision() {
    for (next, stands) in [("Add a fee.", true), ("it still doesn't work", false)] {
        let mut log = Log::default();
        log.user("Speed it up.").reply("1. Cache it\n2. Stream it").user("do 2");
        log.edit("cart.py", "a", "b").reply("It streams.").user(next);
        assert_eq!(handoff(requests(&mut log, 3)).contains("Stream it"), stands, "{next}");
    }
}

#[test]
fn a_stopped_call_is_no_decision_once_the_agent_has_gone_on() {
    let stopped = ToolResult { status: Status::Rejected, ..ToolResult::default() };
    let mut log = Log::default();
    log.user("Look.").call(Action::Shell { command: "ls db".into(), cwd: None }, stopped);
    has(section(&handoff(&log), "Decisions made"), &["stopped the agent at `ls db`"]);
    log.user("continue").shell("ls a", 0, "").shell("ls b", 0, "").shell("ls c", 0, "");
    lacks(&handoff(&log), &["Decisions made"]);
}

#[test]
fn a_plan_s_steps_are_in_progress_only_until_the_agent_reports_or_lists_its_own() {
    let mut log = Log::default();
    log.user("Keep totals exact.").plan(PLAN, None).edit("cart.py", "a", "b");
    has(section(&handoff(&log), PROGRESS), &["does not say which are done", "Check tax.py"]);
    for later in [log.clone().reply("All done; the tax needed no change."), todos(&mut log)] {
        let note = handoff(later);
        lacks(&note, &["Plan step"]);
        has(section(&note, "Decisions made"), &["1. Change cart.py; 2. Check tax.py"]);
    }
}

#[test]
fn a_to_do_list_is_dated_and_gives_way_to_later_work() {
    let mut log = Log::default();
    has(&handoff(todos(log.user("Ship it."))), &["last updated at L3 had", "To do: \"Tag it\""]);
    let note = handoff(log.edit("cart.py", "a", "b"));
    has(&note, &["1 call ago", "Since then: 1 file edited.", "Was marked as to do: \"Tag it\""]);
    has(&handoff(commit(&mut log)), &["may have covered what was left: \"Round it\", \"Tag it\""]);
    lacks(&handoff(log.user("Now the docs.")), &["Tag it"]);
}

#[test]
fn a_summary_s_pending_work_gives_way_to_any_later_account() {
    let mut log = Log::default();
    log.user("Fix it.").event(Kind::Summary("Pending Tasks:\n- Port the fees\n".into()));
    has(&handoff(log.edit("fee.py", "a", "b")), &["Port the fees"]);
    lacks(&handoff(todos(&mut log.clone())), &["Port the fees"]);
    lacks(&handoff(log.clone().plan(PLAN, None)), &["Port the fees"]);
    lacks(&handoff(log.reply("Ported.")), &["Port the fees"]);
}

#[test]
fn a_fix_is_called_failed_only_in_the_user_s_own_words() {
    let after = |verdict: &str| {
        let mut log = Log::default();
        log.user("Add a cart.").edit("cart.py", "a", "b").reply("Added.");
        log.user("The cart crashes with an error on load.").edit("cart.py", "b", "c");
        handoff(log.reply("Fixed.").user(verdict))
    };
    has(&after("it still doesn't work"), &["Fix 1 did not work"]);
    let note = after("That works now, but I get an error when I pay: KeyError: 'fee'");
    lacks(&note, &["Fix 1", "reported (L5)"]);
    lacks(&after("it is up"), &[FAILED]);
}

#[test]
fn a_report_that_the_agent_has_worked_on_and_answered_is_no_failed_attempt() {
    let mut log = Log::default();
    log.user("Add a cart.").edit("cart.py", "a", "b").reply("Added.");
    log.user("The cart crashes with an error on load.");
    has(section(&handoff(&log), FAILED), &["The user reported"]);
    lacks(&handoff(log.edit("cart.py", "b", "c").reply("Fixed.")), &[FAILED]);
}

#[test]
fn an_old_failure_is_told_with_what_may_have_fixed_it() {
    let mut log = Log::default();
    log.user("Fix it.").shell("pytest", 1, &fail("test_tax", "assert 4 == 3"));
    has(&handoff(&log), &["Still failing", "no change to code seen since"]);
    let note = handoff(log.shell("pip install -U tax", 0, ""));
    has(&note, &["other commands have run since"]);
    let mut unclear = log.clone();
    unclear.edit("tax.py", "a", "b").shell("pytest | grep -c FAILED", 0, "0");
    lacks(&handoff(&unclear), &["Still failing"]);
    let note = handoff(commit(log.edit("tax.py", "a", "b")));
    has(&note, &["Failed at L3, before later work that may have fixed it: `pytest`"]);
    lacks(&note, &["Still failing"]);
}

#[test]
fn an_edit_that_was_undone_is_a_failed_try_only_if_something_failed() {
    for (exit, output, lead) in [
        (0, "", "Changed in cart.py"),
        (1, &*fail("test_tax", "assert 4 == 3"), "Tried in cart.py"),
    ] {
        let mut log = Log::default();
        log.user("Look into it.").edit("cart.py", "n = 1", "n = 2");
        log.shell(if exit == 0 { "./report" } else { "pytest" }, exit, output);
        has(&handoff(log.edit("cart.py", "n = 2", "n = 1")), &[lead]);
    }
}

#[test]
fn edits_before_a_push_or_a_rebase_are_not_called_uncommitted() {
    for command in ["git push", "git rebase --continue", "GIT_EDITOR=true git rebase --continue"] {
        let mut log = Log::default();
        has(&handoff(log.user("Fix it.").edit("cart.py", "a", "b")), &["no commit"]);
        lacks(&handoff(log.shell(command, 0, "")), &["no commit", "Edited since"]);
    }
}

#[test]
fn the_merge_that_is_named_is_the_latest() {
    let long = format!("gh pr create --title '{}' && gh pr merge 8", "Round it. ".repeat(20));
    let note =
        handoff(Log::default().user("Ship.").shell("gh pr merge 7", 0, "").shell(&long, 0, ""));
    has(section(&note, "What is done"), &["`gh pr merge 8`"]);
}

#[test]
fn a_job_is_not_said_to_be_running_after_a_kill() {
    let (handle, status) = (Some("b1".to_owned()), Status::Running);
    let running = ToolResult { status, handle, is_detached: true, ..ToolResult::default() };
    let mut log = Log::default();
    log.user("Serve it.").call(Action::Shell { command: "npm run dev".into(), cwd: None }, running);
    let note = handoff(log.shell("kill 4242", 0, ""));
    has(&note, &["perhaps ended by the kill at L5"]);
    lacks(&note, &["still be running"]);
}

#[test]
fn failed_fixes_are_left_out_once_a_later_fix_is_followed_by_other_work() {
    let mut log = Log::default();
    log.user("Fix the total.").edit("cart.py", "a", "b").reply("Fixed.");
    log.user("it still doesn't work").edit("cart.py", "b", "c").reply("Fixed again.");
    let note = handoff(log.user("Write up the shipping rules."));
    has(&note, &["Fix 1 did not work", "A later fix may have worked"]);
    (0..4).for_each(|n| _ = log.shell(&format!("ls rules{n}"), 0, ""));
    lacks(&handoff(&log), &[FAILED]);
}

#[test]
fn a_turn_with_no_edit_is_no_fix() {
    let mut log = Log::default();
    log.user("Run the release.").shell("./release", 0, "").reply("It has started.");
    let note = handoff(log.user("it still doesn't work"));
    has(section(&note, FAILED), &["it still doesn't work"]);
    lacks(&note, &["Fix 1"]);
}

#[test]
fn a_to_do_list_that_much_work_has_passed_by_names_no_task_as_started() {
    let mut log = Log::default();
    todos(log.user("Ship it."));
    (0..31).for_each(|n| _ = log.edit(&format!("part{n}.py"), "a", "b"));
    has(&handoff(&log), &["may have covered what was left"]);
    lacks(&handoff(&log), &["as started"]);
}

#[test]
fn an_item_that_only_leads_to_choices_is_no_pick() {
    let asked = "1. The store. Options:\n   - files\n   - SQLite\n2. The port. Is 80 fine?";
    lacks(&handoff(Log::default().user("Set it up.").reply(asked).user("do 1")), &["Item 1"]);
}

#[test]
fn a_plan_s_references_are_not_its_steps() {
    let plan =
        "# Cents\n## Code to reuse\n- `Money`\n- `Tax`\n## Work\n- Store cents\n- Show cents";
    let note = handoff(Log::default().user("Keep totals exact.").plan(plan, None));
    has(&note, &["Store cents"]);
    lacks(&note, &["Money"]);
}

#[test]
fn a_look_at_another_branch_ends_where_it_began() {
    let mut log = Log::default();
    log.user("Compare them.").shell("git checkout release && git checkout -", 0, "");
    has(&handoff(&log), &["The log ends on `main`"]);
}
