//! `derot report`. How it looks is tested in a browser, by `report.test.mjs`.

use serde_json::json;

use crate::sandbox::{Sandbox, fail, has, lacks};

#[test]
fn a_sessions_page_has_its_findings_what_a_compaction_lost_and_what_derot_cost() {
    let sandbox = Sandbox::new();
    let mut chat = crate::hooks::Chat::new(&sandbox, "aaaa1111");
    chat.start("startup");
    chat.prompt("Fix the total.");
    chat.read("prices.py", &"rate = 1\n".repeat(3_000));
    chat.change("cart.py", "rate = 1", "rate = 2");
    chat.change("tax.py", "rate = 1", "rate = 2");
    chat.compact("We changed tax.py.");
    chat.run("pytest", 1, &fail("test_total", "assert 4 == 3"));
    chat.stop("All tests pass.");
    sandbox.save(&chat.log);
    let run = sandbox.run(&["report", "-o", "out/page.html"]);
    has(&run.err, &["wrote out/page.html on claude aaaa1111"]);
    has(
        &sandbox.read("out/page.html"),
        &[
            "unproven-claim",
            "href=\"#finding-",
            "C1: from 2",
            "does not name 1 file edited: <code>cart.py</code>",
            "Read <code>prices.py</code>",
            "derot put ",
            "that read the log took",
        ],
    );
}

#[test]
fn text_from_a_log_stays_text_and_secrets_are_masked() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    let hostile = format!("<img src=x onerror=alert(1)>\u{1b}]0;x\u{7}\u{202e} {key}");
    let mut log = sandbox.session("s1");
    (log.model, log.branch) = (hostile.clone(), hostile.clone());
    log.user(&hostile);
    for n in 0..3 {
        log.shell(&format!("cat '{hostile}' {n}"), 1, &format!("cat: {hostile}: No such file"));
    }
    sandbox.save(&log);
    for args in [&["report"][..], &["report", "--all"]] {
        let page = sandbox.run(args).ok();
        has(&page, &["&lt;img src=x"]);
        lacks(&page, &["<img", "\u{1b}", "\u{7}", "\u{202e}", &key[..12]]);
    }
}

#[test]
fn a_history_says_where_faults_rise_or_that_it_cannot_tell() {
    let sandbox = Sandbox::new();
    for session in 0..8 {
        let mut log = sandbox.session(&format!("s{session}"));
        log.user("Fix the total.");
        (0..40).for_each(|n| _ = log.read(&format!("{n}.py"), "pass"));
        log.tokens = 120_000;
        for n in 0..16 {
            let result = if n % 4 == 3 { Ok("pass") } else { Err("File does not exist.") };
            log.tool("Read", json!({"file_path": format!("/{n}.py")}), result);
        }
        sandbox.save(&log);
        if session == 2 {
            has(&sandbox.run(&["report", "--all"]).ok(), &["The data cannot tell"]);
        }
    }
    let page = sandbox.run(&["report", "--all"]).ok();
    has(
        &page,
        &["faults are more frequent at 100k to 150k than at under 50k", "shop", "claude-opus-4-6"],
    );
    lacks(&page, &["Fix the total"]);
}

/// The text of a page, with a space for each tag.
fn text_of(page: &str) -> String {
    let parts = page.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_history_leads_with_the_worst_sessions_and_ends_with_what_shows_nothing() {
    let sandbox = Sandbox::new();
    let mut calm = sandbox.session("calm1111");
    sandbox.save(calm.user("Explain the cart.").reply("It adds up prices."));
    let mut rough = sandbox.session("rough222");
    rough.user("Fix the total.").edit("cart.py", "0", "1").reply("Fixed.");
    rough.user("Now round the tax.").edit("tax.py", "0", "1").reply("Rounded.");
    rough.record(json!({"type": "system", "subtype": "compact_boundary"}));
    rough.model = "other-model".to_owned();
    for n in 1..3 {
        rough.edit("cart.py", &n.to_string(), &(n + 1).to_string()).reply("Fixed.");
        rough.user("It is still broken, the total is still wrong.");
    }
    sandbox.save(&rough);
    let text = text_of(&sandbox.run(&["report", "--all"]).ok());
    let in_order = [
        "1 of 2 sessions had pushback or a fault",
        "In 3 follow-up prompts you reported 2 failures. It was compacted once.",
        "derot report rough222",
        "shop 1 3 2 67",
        "other-model 1 2 2 100",
        "claude-opus-4-6 1 1 0 0",
        "By week 67",
        "before the first 1 1 0 0",
        "after it 1 2 2 100",
        "None of the",
        "The data cannot tell",
    ];
    in_order.iter().fold(text.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part} in {rest}")).1
    });
    lacks(&text, &["calm1111"]);
}

#[test]
fn a_history_opens_with_each_proposal_until_it_is_accepted() {
    let sandbox = Sandbox::new();
    for id in ["s1", "s2"] {
        let mut log = sandbox.session(id);
        log.user("Add a fee").user("Never mock the database in tests.").reply("Done.");
        sandbox.save(&log);
    }
    let text = text_of(&sandbox.run(&["report", "--all"]).ok());
    let (lead, _) = text.split_once("The sessions that went worst").unwrap();
    has(lead, &["1 Never mock the database in tests. rule · shop", "claude s1, line 2"]);
    let id = lead.split_once("derot learn --accept ").unwrap().1.trim();
    sandbox.run(&["learn", "--accept", id]).ok();
    has(&sandbox.run(&["report", "--all"]).ok(), &["Nothing to propose"]);
}

#[test]
fn only_the_part_of_each_request_past_the_budget_is_counted() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Go.");
    for (id, size) in [("a", 60_000), ("b", 110_000), ("c", 130_000)] {
        let message = json!({
            "id": id, "role": "assistant", "model": "claude-opus-4-6",
            "content": [{"type": "text", "text": "On it."}],
            "usage": {"input_tokens": size, "output_tokens": 5},
        });
        log.record(json!({"type": "assistant", "message": message}));
    }
    sandbox.save(&log);
    has(
        &text_of(&sandbox.run(&["report", "--all"]).ok()),
        &["40k of the 300k tokens that were sent, or 13%", "in 67% of all requests"],
    );
}

#[test]
fn a_log_is_never_written_over() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let path = sandbox.save(log.user("Hello.").reply("Hello."));
    for command in ["report", "export"] {
        has(
            &sandbox.run(&[command, "-o", path.to_str().unwrap()]).refused(),
            &["is a session's log"],
        );
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), log.text());
}

#[test]
fn a_page_stays_small_however_many_compactions_and_edited_files_there_are() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Rename it everywhere.");
    for n in 0..900 {
        log.tokens = if n == 700 { 150_000 } else { 20_000 };
        log.edit(&format!("m{n}.py"), "old", "new");
        log.record(json!({"type": "system", "subtype": "compact_boundary"}));
        let summary = json!({"role": "user", "content": "We began with m0.py."});
        log.record(json!({"type": "user", "isCompactSummary": true, "message": summary}));
    }
    sandbox.save(&log);
    let page = sandbox.run(&["report"]).ok();
    has(&page, &["latest 500 of 900", "C900: ", "not name 899 files edited", "and 891 more"]);
    has(&page, &["over 900 requests, peaking at 150k"]);
    lacks(&page, &["C400: "]);
    // The chart's top is a tenth above its highest line, and its areas must reach the peak.
    let (_, area) = page.split_once("<path d=\"M0 1000").unwrap();
    let steps = area.split("V1000Z").next().unwrap().split('V').filter_map(|it| it.split_once('h'));
    let (heights, widths): (Vec<u32>, Vec<u32>) =
        steps.map(|(y, width)| (y.parse::<u32>().unwrap(), width.parse::<u32>().unwrap())).unzip();
    assert_eq!((widths.len(), widths.iter().sum::<u32>()), (450, 900));
    assert!(heights[350] < 200 && heights[349] > 800, "{heights:?}");
    let rows = sandbox.run(&["export", "--format", "ndjson"]).ok();
    has(rows.lines().last().unwrap(), &["\"request\":900,", "\"compactions\":899,"]);
}
