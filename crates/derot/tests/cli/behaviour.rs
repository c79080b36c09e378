//! Views lead with pushback and faults, and say what a verdict rests on. `watch`, the status line and
//! MCP are tested for this beside their other tests.

use derot_agents::Transcript;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::sandbox::{Sandbox, fixture, has, lacks, put};

const CORRECTION: &str = "No, I didn't ask you to touch the tax. Put it back.";
const FAILURE: &str = "Still broken, I get the same wrong total.";

/// A correction on line 5, and a failed fix on line 9.
fn troubled(sandbox: &Sandbox, id: &str) -> Transcript {
    let mut log = sandbox.session(id);
    log.user("Fix the total.").edit("tax.py", "rate = 1", "rate = 2").reply("I changed the tax.");
    log.user(CORRECTION).edit("cart.py", "a = 1", "a = 2").reply("The total is fixed.");
    log.user(FAILURE).reply("I will look.");
    log
}

fn calm(sandbox: &Sandbox, id: &str, tokens: u64) -> Transcript {
    let mut log = sandbox.session(id);
    log.user("Describe the cart.").tokens = tokens;
    log.reply("It is small.");
    log
}

/// One session with a fault, one that is only large, and a healthy one.
fn three() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save(&troubled(&sandbox, "bad"));
    sandbox.save(&calm(&sandbox, "large", 160_000));
    sandbox.save(&calm(&sandbox, "fine", 20_000));
    sandbox
}

#[track_caller]
fn in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("no {part:?} in its place in:\n{text}"),
    });
}

#[test]
fn json_has_each_prompt_that_pushes_back_and_what_the_verdict_rests_on() {
    let sandbox = three();
    let report = |id| sandbox.run(&["check", id, "--json"]).json();
    let (bad, path) = (report("bad"), report("bad")["path"].clone());
    let expected = json!([
        {"line": 5, "kind": "correction", "text": CORRECTION, "path": path},
        {"line": 9, "kind": "failure", "text": FAILURE, "path": path},
    ]);
    assert_eq!(bad["pushback"], expected);
    let counts = ["prompts", "pushback_failures", "pushback_corrections"];
    assert_eq!(counts.map(|name| &bad["counts"][name]), [3, 1, 1]);
    let rests_on = ["bad", "large", "fine"].map(|id| report(id)["rests_on"].clone());
    assert_eq!(json!(rests_on), json!(["fault", "limit", null]));
    lacks(&sandbox.run(&["sessions", "--json"]).ok(), &[CORRECTION, FAILURE]);
}

#[test]
fn check_gives_behaviour_then_size_then_the_verdict_and_quotes_each_prompt_once() {
    let sandbox = three();
    let page = sandbox.run(&["check", "bad"]).ok();
    let quoted = format!("log line 5, correction: \"{CORRECTION}\"");
    in_order(&page, &["fix-loop", FAILURE, "2 of 3 prompts", &quoted, "\ncontext", "on a fault"]);
    assert_eq!(page.matches(FAILURE).count(), 1);
    in_order(
        &sandbox.run(&["check", "large"]).ok(),
        &["none found", "none seen in 1 prompt", "160k", "only on a limit (context-budget)"],
    );
    lacks(&sandbox.run(&["check", "fine"]).ok(), &["rests"]);

    sandbox.run(&["mute", "fix-loop"]).ok();
    has(&sandbox.run(&["check", "bad"]).ok(), &["log line 9, failure", "Healthy"]);
}

#[test]
fn a_long_fix_loop_shows_its_first_and_latest_rounds_and_the_error_at_the_end_of_each() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Fix the total.");
    for round in 0..8 {
        log.edit("cart.py", &format!("a = {round}"), &format!("a = {}", round + 1)).reply("Fixed.");
        let output = "  at the next frame of the stack\n".repeat(20);
        log.user(&format!("Still broken, same error:\n{output}Error: round{round} is off"));
    }
    sandbox.save(&log);
    let page = sandbox.run(&["check"]).ok();
    in_order(&page, &["round0", "4 more (see --all)", "round5", "round7", "8 of 9 prompts"]);
    lacks(&page, &["round4"]);
    has(&sandbox.run(&["check", "--all"]).ok(), &["round4"]);
}

#[test]
fn wide_characters_fit_a_narrow_terminal() {
    let mut sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("合計の計算を直してください。割引コードを二つ使うと一円ずれてしまいます。");
    log.edit("cart.py", "a = 1", "a = 2").reply("修正しました。");
    sandbox.save(log.user("まだ直っていません。同じエラーが出ます。もう一度確認してください。"));
    for columns in [20, 33, 50, 80] {
        sandbox.vars = vec![("COLUMNS", columns.to_string())];
        let [check, sessions] = ["check", "sessions"].map(|name| sandbox.run(&[name]).ok());
        has(&check.replace(['\n', ' '], ""), &["まだ直っていません。同じエラーが出ます。"]);
        has(&sessions, &["s1", "watch"]);
        let widest = check.lines().chain(sessions.lines()).map(str::width).max();
        assert!(widest <= Some(columns), "{check}{sessions}");
    }
}

#[test]
fn sessions_are_filtered_and_the_total_says_what_is_left_out() {
    let sandbox = three();
    let codex =
        sandbox.home.join(".codex/sessions/2026/12/25/rollout-2026-12-25T05-00-00-a.jsonl.zst");
    put(&codex, std::fs::read(fixture("codex/basic.jsonl.zst")).unwrap());
    let run = |flags: &str| {
        sandbox.run(&Vec::from_iter("sessions --all".split(' ').chain(flags.split_whitespace())))
    };
    for (flags, expected) in [
        ("--agent claude --faults", "bad"),
        ("--pushback", "bad"),
        ("--verdict hand-off", "large"),
        ("--agent claude --verdict watch,healthy", "bad fine"),
        ("--agent claude --since 2026-03-02", "bad fine large"),
        ("--agent claude --since 36500d", "bad fine large"),
        ("--agent claude --since 2026-03-03", ""),
        ("--agent claude --since 1s", ""),
        ("--faults --verdict healthy", ""),
    ] {
        let listed = run(&format!("--json {flags}")).json();
        let sessions = listed["sessions"].as_array().unwrap();
        let mut ids: Vec<_> = sessions.iter().map(|it| it["session"].as_str().unwrap()).collect();
        ids.sort();
        assert_eq!(ids.join(" "), expected, "{flags}");
        assert_eq!([&listed["total"], &listed["left_out"]], [4, 4 - ids.len()], "{flags}");
    }
    has(
        &run("--agent claude").ok(),
        &[
            "watch (fault)     2 of 3",
            "hand-off (limit)  -",
            "3 of 4 sessions: 1 with pushback, 1 with an active fault, 1 only past a limit. Left out: 1 by the filters.",
        ],
    );
    let none = run("--agent gemini");
    assert_eq!((none.code, &*none.out), (0, ""));
    has(&none.err, &["found 4 sessions, and the filters leave none"]);
    has(&run("--since 7").refused(), &["--since", "7d"]);
    has(&run("--agent clod").refused(), &["clod", "claude"]);
}

#[test]
fn the_table_has_a_limit_and_json_has_none_unless_asked() {
    let sandbox = Sandbox::new();
    for n in 10..35 {
        let mut log = sandbox.session(&format!("id{n}"));
        log.pace = n * 1_000;
        sandbox.save(log.user("Describe the cart.").reply("It is small."));
    }
    let table = sandbox.run(&["sessions"]);
    has(&table.out, &["id34", "id15", "25 sessions. Left out: 5 older."]);
    lacks(&table.out, &["id14"]);
    has(&table.err, &["--limit 0"]);
    has(&sandbox.run(&["sessions", "--limit", "0"]).ok(), &["id10", "25 sessions.\n"]);
    let listed = |flags: &[&str]| sandbox.run(&[&["sessions", "--json"], flags].concat()).json();
    assert_eq!(listed(&[])["sessions"].as_array().unwrap().len(), 25);
    let two = listed(&["-n", "2"]);
    assert_eq!(json!([two["sessions"][1]["session"], two["left_out"]]), json!(["id33", 23]));
}

#[test]
fn a_sessions_page_quotes_pushback_and_a_history_only_counts_it() {
    let sandbox = three();
    in_order(
        &sandbox.run(&["report", "bad"]).ok(),
        &[
            "rests on a fault (fix-loop)",
            "Active faults",
            "id=\"pushback-1\"",
            "touch the tax",
            "<h2>Context",
            "href=\"#pushback-2\"",
        ],
    );
    has(&sandbox.run(&["report", "large"]).ok(), &["only on a limit", "None seen."]);
    let history = sandbox.run(&["report", "--all"]).ok();
    in_order(
        &history,
        &[
            // Opening prompts are not counted.
            "<dt>Pushback</dt><dd>2 of 2</dd>",
            "Watch, with a fault</td><td>1</td><td>1<",
            "Hand off, only for a limit</td><td>1</td><td>0<",
            "Pushback against context size",
        ],
    );
    lacks(&history, &["touch the tax", FAILURE]);
}

#[test]
fn exports_count_pushback_and_quote_none_of_it() {
    let sandbox = three();
    let [metrics, otlp, rows] =
        ["prometheus", "otlp", "ndjson"].map(|it| sandbox.run(&["export", "--format", it]).ok());
    let labels = r#"agent="claude",project="shop",model="claude-opus-4-6""#;
    for line in [
        format!(r#"derot_unhealthy_sessions{{{labels},verdict="watch",rests_on="fault"}} 1"#),
        format!(r#"derot_unhealthy_sessions{{{labels},verdict="hand-off",rests_on="limit"}} 1"#),
        format!(r#"derot_live_pushback{{{labels},kind="failure"}} 1"#),
        format!(r#"derot_logged_pushback{{{labels},kind="correction"}} 1"#),
        format!("derot_logged_prompts{{{labels}}} 5"),
    ] {
        has(&metrics, &[&line]);
    }
    has(&otlp, &["derot_live_pushback", "rests_on"]);
    lacks(&[&*metrics, &otlp, &rows].concat(), &["touch the tax", "Still broken"]);

    let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let fields = ["line", "prompts", "pushback_corrections", "pushback_failures", "rests_on"];
    let answered = rows.filter(|row| row["prompts"] != 0);
    let answered: Vec<_> = answered.map(|row| fields.map(|name| row[name].clone())).collect();
    assert_eq!(json!(answered), json!([[4, 1, 1, 0, "fault"], [8, 1, 0, 1, "fault"]]));
}
