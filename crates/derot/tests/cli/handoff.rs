//! What a handoff says.

use serde_json::json;

use crate::sandbox::{PASS, Sandbox, fail, has, lacks, section};

const FAILED: &str = "What was tried and failed";
const REFUSED: &str = "The user doesn't want to proceed with this tool use. The tool use was \
    rejected. To tell you how to proceed, the user said:\n";

#[test]
fn the_goal_is_the_accepted_plan_then_the_latest_requests() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let approved = "User has approved your plan.\n\nYour plan has been saved to: /plans/cents.md\n";
    log.user("<command-name>/clear</command-name>").user("hi").reply("Hello.");
    log.user("<command-name>/design</command-name><command-args>totals in cents</command-args>");
    log.tool("ExitPlanMode", json!({"plan": "# Use floats"}), Err(&format!("{REFUSED}no floats")));
    log.tool("ExitPlanMode", json!({"plan": "# Plan: Whole cents\n..."}), Ok(approved))
        .reply("Done.");
    log.user("Rename the module.").user("[Request interrupted by user]");
    log.user("Only plan the move to Postgres; don't implement it.");
    let note = sandbox.handoff(&log);
    has(
        section(&note, "Goal"),
        &[
            "Latest accepted plan: \"Whole cents\", in full at L7 and in `/plans/cents.md`",
            "started with (L4, replied to): \"/design totals in cents\"",
            "(L10, interrupted): \"Rename the module.\"",
            "(L12, open; plan only, not approved for building)",
        ],
    );
    has(
        section(&note, "Decisions made"),
        &["turned down the plan \"Use floats\"", "\"no floats\""],
    );
    has(&note, &["they grant no approval"]);
    lacks(&note, &["/clear", "\"hi\""]);
}

#[test]
fn the_user_s_words_are_found_wherever_they_hide() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let answer =
        "User has answered your questions: \"Which store?\"=\"SQLite\". You can now continue.";
    log.user("<ide_opened_file>a.py</ide_opened_file>Store the carts.");
    log.tool("AskUserQuestion", json!({}), Ok(answer));
    log.tool(
        "Bash",
        json!({"command": "pip install orm"}),
        Err(&format!("{REFUSED}no new packages")),
    );
    log.record(json!({"type": "queue-operation", "operation": "enqueue", "content": "keep the old file too"}));
    log.record(json!({"type": "queue-operation", "operation": "remove"}));
    log.record(json!({"type": "pr-link", "prUrl": "https://example.com/shop/pull/7"}));
    log.record(json!({"type": "ai-title", "aiTitle": "Cart storage"}));
    log.record(
        json!({"type": "user", "isMeta": true, "message": {"content": "Never stop working."}}),
    );
    log.reply("Stored.").user("it still doesn't work after a restart");
    let note = sandbox.handoff(&log);
    has(
        &note,
        &[
            "# Handoff: Cart storage",
            "\"Store the carts.\"",
            "keep the old file too",
            "shop/pull/7",
        ],
    );
    has(section(&note, "Decisions made"), &["\"Which store?\", the user answered \"SQLite\""]);
    has(
        section(&note, FAILED),
        &["`pip install orm`", "\"no new packages\"", "still doesn't work"],
    );
    lacks(&note, &["Never stop working", "a.py"]);
}

#[test]
fn only_a_recent_to_do_list_is_in_progress() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Ship it.").tool(
        "TaskCreate",
        json!({"subject": "Write docs"}),
        Ok("Task #1 created"),
    );
    log.tool("TaskCreate", json!({"subject": "Tag it"}), Ok("Task #2 created"));
    log.tool("TaskUpdate", json!({"taskId": "1", "status": "completed"}), Ok("Updated"));
    let note = sandbox.handoff(&log);
    has(
        section(&note, "What is in progress"),
        &["1 of 2 done (unverified)", "To do #2: \"Tag it\""],
    );
    for topic in ["tax", "fees", "stock"] {
        log.user(&format!("Explain the {topic}.")).reply("It is a table. Shall I change it?");
    }
    let note = sandbox.handoff(&log);
    has(
        section(&note, "What is in progress"),
        &["(unverified): \"It is a table.", "waiting for the user"],
    );
    has(section(&note, "Open questions"), &["\"Shall I change it?\""]);
    lacks(&note, &["Tag it"]);
}

#[test]
fn work_is_listed_by_branch_and_git_has_the_last_word() {
    let sandbox = Sandbox::with_git();
    let lost = sandbox.commit("tax.py", "vat = 2\n", "Add tax");
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    sandbox.write("fee.py", "fee = 1\n");
    let mut log = sandbox.session("s1");
    log.user("Add tax, then fees.").write("tax.py", "vat = 2");
    log.shell("git commit -am 'Add tax'", 0, &format!("[main {lost}] Add tax"));
    log.shell("git switch -c fees", 0, "Switched to a new branch 'fees'").branch =
        "fees".to_owned();
    let note = sandbox.handoff(log.shell("cat > fee.py <<'EOF'\nfee = 1\nEOF", 0, ""));
    has(
        &note,
        &[
            "Edited on `main`: tax.py",
            &format!("{lost} \"Add tax\" (git now has it on no branch)"),
            "Edited on `fees`: fee.py",
            "though the log ends on `fees`. Uncommitted: fee.py.",
        ],
    );
}

#[test]
fn a_later_commit_puts_a_pass_in_doubt() {
    let mut sandbox = Sandbox::with_git();
    let mut log = sandbox.session("s1");
    has(
        &sandbox.handoff(log.user("Test it.").shell("pytest", 0, PASS)),
        &["no change to code seen"],
    );
    sandbox.vars = vec![("GIT_COMMITTER_DATE", "2026-06-01T00:00:00Z".to_owned())];
    sandbox.commit("cart.py", "total = 1\n", "Change the total");
    has(&sandbox.handoff(&log), &["git has a newer commit"]);
}

#[test]
fn a_pull_request_is_followed_through_any_tool() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let made = Ok("{\"url\":\"https://example.com/shop/pull/7\"}");
    log.user("Ship it.").tool("mcp__github__create_pull_request", json!({}), made);
    let note = sandbox.handoff(log.shell("gh pr merge 7 --squash", 0, ""));
    has(section(&note, "What is done"), &["shop/pull/7", "`gh pr merge 7 --squash`"]);
}

#[test]
fn a_huge_session_gives_the_same_page_twice() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Port the shop. Never edit anything under db/.");
    log.shell("pytest test_cart.py", 1, &fail("test_total", "assert 4 == 3"));
    for n in 0..850 {
        log.user(&format!("Now port module {n}. {}", "Take care. ".repeat(60)));
        log.write(&format!("src/area_{}/module_{n}.py", n % 70), "x = 1");
        log.shell("git commit -am Port", 0, &format!("[main {:07x}] Port {n}", n + 0xa00_0000))
            .reply("Ported.");
    }
    let note = sandbox.handoff(&log);
    assert_eq!(note, sandbox.handoff(&log));
    assert!(note.chars().count() <= 6_000, "{}", note.chars().count());
    has(
        &note,
        &[
            "Never edit anything under db/.",
            "assert 4 == 3",
            "module 849",
            " more: `derot handoff s1 --json`",
        ],
    );
    let all = sandbox.pipe(&["handoff", "-", "--json"], log.text().as_bytes()).json();
    assert_eq!((all["edited"].as_array().unwrap().len(), &all["text"]), (850, &json!(note)));
}

#[test]
fn secrets_appear_in_no_output_and_no_cache() {
    let secret = ["ghp", "_R8v2LqZ0xT4mWc7NbY1dKe5HsU9aPj3GfXo6"].concat();
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user(&format!("Deploy with {secret}. Never print {secret}."));
    log.record(json!({"type": "progress", "data": "x".repeat(9 << 20)}));
    for n in 0..3 {
        log.edit(
            "cart.py",
            &format!("key = '{secret}' * {n}"),
            &format!("key = '{secret}' * {}", n + 1),
        );
        log.shell(
            &format!("KEY={secret} pytest"),
            1,
            &fail("test_key", &format!("assert '{secret}' == 3")),
        );
    }
    sandbox.save(log.reply(&format!("All tests pass with {secret}.")));
    let commands = [
        &["check"][..],
        &["--json"],
        &["sessions"],
        &["handoff"],
        &["handoff", "--json"],
        &["resume"],
    ];
    let mut all: String = commands.iter().map(|args| sandbox.run(args).ok()).collect();
    all += &sandbox.read(".derot/local/handoff.md");
    for entry in std::fs::read_dir(sandbox.home.join(".cache/derot")).unwrap() {
        all += &std::fs::read_to_string(entry.unwrap().path()).unwrap();
    }
    has(&all, &["Deploy with [masked]"]);
    lacks(&all, &[&secret[4..14]]);
}
