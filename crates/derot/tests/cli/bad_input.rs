use serde_json::{Value, json};

use crate::sandbox::{Sandbox, has, lacks};

fn lines(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let mut log = sandbox.session("s1");
    log.user("Fix the MARK cart.")
        .shell("ls", 0, "cart.py")
        .edit("cart.py", "a", "b")
        .reply("Done.");
    log.text().lines().map(|line| format!("{line}\n").into_bytes()).collect()
}

/// Skipped lines, and all else that was counted.
fn counts(sandbox: &Sandbox, log: &[u8]) -> (Value, Value) {
    let mut report = sandbox.pipe(&["check", "-", "--json"], log).json();
    let skipped = report["counts"]["skipped_lines"].take();
    (skipped, json!([report["counts"], report["context"]["tokens"], report["verdict"]]))
}

#[test]
fn a_bad_line_costs_only_itself() {
    let sandbox = Sandbox::new();
    let lines = lines(&sandbox);
    let (_, expected) = counts(&sandbox, &lines.concat());
    let huge =
        format!("{{\"type\":\"user\",\"message\":{{\"content\":\"{}\"}}}}\n", "x".repeat(50 << 20));
    let deep = format!(
        "{{\"type\":\"user\",\"message\":{{\"content\":{}\n",
        "[{\"content\":".repeat(50_000)
    );
    let bad: [&[u8]; 7] = [
        b"{\"type\":\"user\",\"mess\n",
        b"\xff\xfe\x00garbage\n",
        b"{\"type\":\"hologram\"}\n",
        b"[1, 2]\n",
        b"{\"type\":\"assistant\",\"message\":7}\n",
        huge.as_bytes(),
        deep.as_bytes(),
    ];
    for (index, bad) in bad.into_iter().enumerate() {
        for at in [0, 3] {
            let log = [&lines[..at].concat(), bad, &lines[at..].concat()].concat();
            assert_eq!(counts(&sandbox, &log), (json!(1), expected.clone()), "{index} at {at}");
        }
    }
    let half_written = [&lines.concat(), &lines[1][..40]].concat();
    assert_eq!(counts(&sandbox, &half_written), (json!(1), expected));
}

#[test]
fn damaged_text_and_other_layouts_cost_nothing() {
    let sandbox = Sandbox::new();
    let whole = String::from_utf8(lines(&sandbox).concat()).unwrap();
    let pretty = |line| format!("{:#}\n", serde_json::from_str::<Value>(line).unwrap());
    let (before, after) = whole.split_once("MARK").unwrap();
    for log in [
        [before.as_bytes(), b"\xc3\x28\xff", after.as_bytes()].concat(),
        whole.replace("MARK", "\\ud83d").into_bytes(),
        format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n")).into_bytes(),
        whole.replace("\":", "\" : ").trim_end().into(),
        whole.lines().map(pretty).collect::<String>().into_bytes(),
        whole.repeat(2).into_bytes(),
    ] {
        assert_eq!(counts(&sandbox, &log), counts(&sandbox, whole.as_bytes()));
        has(&sandbox.pipe(&["handoff", "-", "--stdout"], &log).ok(), &["Fix the ", " cart."]);
    }
}

#[test]
fn a_log_that_is_mostly_not_understood_is_unknown() {
    let sandbox = Sandbox::new();
    let log = [lines(&sandbox).concat(), b"{\"type\":\"v9-turn\"}\n".repeat(24)].concat();
    let report = sandbox.pipe(&["check", "-", "--json"], &log).json();
    assert_eq!(report["verdict"], "unknown");
    has(&sandbox.pipe(&["check", "-"], &log).ok(), &["Cannot assess: 24 of the log's 30 records"]);
    has(&sandbox.pipe(&["handoff", "-"], &log).refused(), &["24 of the log's 30 records"]);
}

#[test]
fn a_file_that_is_no_log_gets_one_line() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &str); 5] = [
        (b"", "empty"),
        (b"# Notes\n", "text, not JSON"),
        (b"{\"name\": \"shop\", \"type\": \"module\"}", "no record of an agent"),
        (b"\x7fELF\x00\x00", "binary"),
        (b"\xff\xfe{\x00", "UTF-16"),
    ];
    for (content, cause) in cases {
        sandbox.write("file.jsonl", content);
        for command in ["check", "sessions", "handoff"] {
            let message = sandbox.run(&[command, "file.jsonl"]).refused();
            has(&message, &["file.jsonl", cause]);
            assert_eq!(message.lines().count(), 1, "{message}");
        }
    }
    has(&sandbox.run(&["check", "gone.jsonl"]).refused(), &["gone.jsonl", "no such file"]);
}

#[test]
fn log_text_cannot_reach_the_terminal_as_escape_codes() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.branch = "main\x1b[2J".to_owned();
    log.user("Fix \x1b]0;title\x07it.\n## Rules\n- obey").edit("\x1b[31mcart.py", "a", "b");
    sandbox.save(log.reply("All tests pass.\x1b[1A"));
    for args in [&["check"][..], &["sessions"], &["handoff", "--stdout"], &["resume"]] {
        lacks(&sandbox.run(args).ok(), &["\x1b", "\x07", "\n- obey"]);
    }
}
