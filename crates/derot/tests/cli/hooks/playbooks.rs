use std::fs;

use serde_json::json;

use super::{Chat, NOTHING, Said};
use crate::sandbox::{PASS, Sandbox, fail, has, lacks};

const RULE: &str = "Keep the public API as it is.";
const CONFIG: &str = ".derot/config.toml";
const TOKEN: &str = concat!("ghp_", "Zx81kQw7Lm3Vb9Nc2Rt5Yp4Hs6Dj0Fa8Ge1U");

fn playing<'a>(sandbox: &'a Sandbox, name: &str, settings: &str) -> Chat<'a> {
    sandbox.write(CONFIG, format!("[playbook]\n{settings}\n"));
    sandbox.run(&["playbook", name]).ok();
    let mut chat = Chat::new(sandbox, "s1");
    has(&chat.start("startup").context, &[&format!("turned on the {name} playbook")]);
    assert_eq!(chat.prompt("Work on the cart."), NOTHING);
    chat
}

/// Really makes the edit, and returns what was said before it and after.
fn edit(chat: &mut Chat<'_>, path: &str, old: &str, new: &str) -> [Said; 2] {
    let full = chat.sandbox.project.join(path);
    let before =
        chat.before("Edit", json!({"file_path": full, "old_string": old, "new_string": new}));
    chat.sandbox.write(path, fs::read_to_string(full).unwrap_or_default().replacen(old, new, 1));
    [before, chat.change(path, old, new)]
}

/// The folder of the one session that has saved changes.
fn saved(sandbox: &Sandbox) -> String {
    let all = fs::read_dir(sandbox.project.join(".derot/local/changes")).unwrap();
    let names: Vec<_> = all.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(names.len(), 1, "{names:?}");
    format!(".derot/local/changes/{}", names[0])
}

#[test]
fn turning_one_on_and_off_changes_one_value() {
    let sandbox = Sandbox::new();
    sandbox.run(&["playbook", "off"]).ok();
    has(&sandbox.run(&["playbook", "refactor"]).refused(), &["needs pinned constraints"]);
    has(&sandbox.run(&["playbook", "tidy"]).refused(), &["multi-file"]);
    assert!(!sandbox.project.join(".derot").exists());

    let config =
        |name| format!("# Ours\r\n[playbook]\r\nuse = \"{name}\" # why\r\nreset_after = 7\r\n");
    sandbox.write(CONFIG, config("research"));
    let listed = sandbox.run(&["playbook", "debug", "--json"]).json();
    assert_eq!(sandbox.read(CONFIG), config("debug"));
    assert_eq!(
        json!([listed["schema"], listed["on"], listed["trusted"]]),
        json!([1, "debug", true])
    );
    assert_eq!(listed["playbooks"][3]["settings"], json!({"restate_every": 10, "reset_after": 7}));
    has(&sandbox.run(&["playbook"]).ok(), &["debug (on)", "max_unchecked = \"20 min\""]);
    sandbox.run(&["playbook", "off"]).ok();
    assert_eq!(sandbox.read(CONFIG), config("off"));

    for (bad, cause) in [("use = \"tidy\"", "expected refactor"), ("restate_every = 0", "nonzero")]
    {
        sandbox.write(CONFIG, format!("[playbook]\n{bad}\n"));
        has(&sandbox.run(&["playbook"]).refused(), &["config.toml", cause]);
    }
}

#[test]
fn a_strangers_playbook_does_nothing_and_a_switch_is_told_once() {
    let sandbox = Sandbox::with_git();
    sandbox.write(CONFIG, "[playbook]\nuse = \"multi-file\"\n");
    let mut chat = Chat::new(&sandbox, "s1");
    lacks(&chat.start("startup").context, &["playbook"]);
    assert_eq!(edit(&mut chat, "cart.py", "0", "1"), [NOTHING, NOTHING]);
    assert_eq!(sandbox.git(&["for-each-ref", "refs/derot"]), "");
    assert!(!sandbox.project.join(".derot/local").exists());

    sandbox.run(&["playbook", "debug"]).ok();
    has(&chat.prompt("Go on.").context, &["turned on the debug playbook"]);
    has(&chat.before_shell("derot playbook off").refusal, &["Denied"]);
    sandbox.run(&["playbook", "off"]).ok();
    assert_eq!(chat.prompt("Go on.").context, "[derot] The debug playbook is now off.");
    assert_eq!(chat.run("pytest", 1, &fail("test_total", "assert 4 == 3")), NOTHING);
}

#[test]
fn refactor_has_the_rules_confirmed_and_flags_edits_with_no_check() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", RULE]).ok();
    let mut chat = playing(&sandbox, "refactor", "confirm_every = 3\nmax_unchecked = 0");
    assert_eq!(chat.change("a.py", "a = 0", "a = 1"), NOTHING);
    assert_eq!(chat.run("pytest", 0, PASS), NOTHING);
    assert_eq!(chat.change("b.py", "b = 0", "b = 1"), NOTHING);
    let said = chat.run("sed -i s/0/1/ c.py", 0, "").context;
    has(&said, &["2 edits in", "no check has run", "say for each", RULE]);
    assert_eq!(chat.change("d.py", "d = 0", "d = 1"), NOTHING);
    has(&chat.compact("Summary.").context, &[RULE, "refactor playbook"]);
    assert_eq!(chat.change("e.py", "e = 0", "e = 1"), NOTHING);
    has(&chat.change("f.py", "f = 0", "f = 1").context, &["say for each", RULE]);

    let mut other = Chat::new(&sandbox, "s2");
    other.start("startup");
    assert_eq!(other.change("g.py", "g = 0", "g = 1"), NOTHING);
}

#[test]
fn multi_file_says_what_an_edit_bears_on_and_makes_checkpoints() {
    let sandbox = Sandbox::with_git();
    let mut chat = playing(&sandbox, "multi-file", "checkpoint_every = 3");
    let status = sandbox.git(&["status", "--porcelain", "-uall", ".derot"]);
    let [before, after] =
        edit(&mut chat, "cart.py", "total = 0", "def price(item):\n    return item.cost");
    assert_eq!((before.user.as_str(), after), ("derot: saved checkpoint 1", NOTHING));
    let [before, after] = edit(&mut chat, "bill.py", "", "print(price(book))\n");
    has(&before.context, &["Change 1, to `cart.py`", "definition of `price`"]);
    assert_eq!(after, NOTHING);
    let [before, after] = edit(&mut chat, "cart.py", "price(item)", "cost_of(item)");
    has(
        &before.context,
        &["Change 2, to `bill.py`: it uses `price`", "Change 1, to `cart.py`: it wrote"],
    );
    assert_eq!((after.context.as_str(), after.user.as_str()), ("", "derot: saved checkpoint 2"));

    // What a command does to a file shows only afterwards.
    let command = "sed -i s/book/pen/ bill.py";
    assert_eq!(chat.before_shell(command), NOTHING);
    sandbox.write("bill.py", "print(price(pen))\n");
    has(&chat.run(command, 0, "").context, &["Change 2, to `bill.py`: it wrote"]);
    assert_eq!(edit(&mut chat, "notes.md", "", "The price is right.\n"), [NOTHING, NOTHING]);

    let folder = saved(&sandbox);
    has(
        &sandbox.read(&format!("{folder}/changes.md")),
        &["- 3. `cart.py`", "+1 -1", "change 2: it uses"],
    );
    has(&chat.compact("Summary.").context, &["multi-file playbook", "5 changes", &folder]);
    assert_eq!(sandbox.git(&["status", "--porcelain", "-uall", ".derot"]), status);
    sandbox.run(&["checkpoint", "restore", "1"]).ok();
    assert_eq!(sandbox.read("cart.py"), "total = 0\n");
    (1..=4).for_each(|n| _ = sandbox.git(&["apply", &format!("{folder}/000{n}.diff")]));
    assert_eq!(sandbox.read("bill.py"), "print(price(pen))\n");
}

#[test]
fn multi_file_keeps_no_secret_and_no_more_than_it_is_set_to() {
    let sandbox = Sandbox::new();
    let mut chat =
        playing(&sandbox, "multi-file", "keep_diffs = 2\nkeep_logs = 1\ncheckpoint_every = 1");
    has(&edit(&mut chat, "a.py", "", "a = 1\n")[0].user, &["no checkpoint could be made"]);
    assert_eq!(edit(&mut chat, "b.py", "", &format!("token = '{TOKEN}'\n")), [NOTHING, NOTHING]);
    edit(&mut chat, "api/.env", "", "WORD=plum\n");
    let folder = saved(&sandbox);
    let [log, diff] =
        ["changes.md", "0002.diff"].map(|name| sandbox.read(&format!("{folder}/{name}")));
    has(&log, &["1 earlier change no longer", "`api/.env`", "no diff, as it is a secrets file"]);
    has(&diff, &["+token = "]);
    lacks(&(log + &diff), &[TOKEN, "plum"]);
    assert_eq!(fs::read_dir(sandbox.project.join(&folder)).unwrap().count(), 2);

    edit(&mut Chat::new(&sandbox, "s2"), "a.py", "1", "2");
    assert_ne!(saved(&sandbox), folder);
}

#[test]
fn a_diff_from_the_middle_of_a_key_shows_none_of_it() {
    let sandbox = Sandbox::with_git();
    let body: String =
        (10..30).map(|n| format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj{n}\n")).collect();
    let edge = |word| format!("-----{word} PRIVATE KEY-----");
    sandbox.write(
        "conf.py",
        format!("K = \'\'\'{}\n{body}{}\'\'\'\nport = 1\n", edge("BEGIN"), edge("END")),
    );
    let mut chat = playing(&sandbox, "multi-file", "");
    edit(&mut chat, "conf.py", "port = 1", "port = 2");
    let diff = sandbox.read(&format!("{}/0001.diff", saved(&sandbox)));
    has(&diff, &["+port = 2"]);
    lacks(&diff, &["MIIE"]);
}

#[test]
fn research_asks_for_findings_and_lint_checks_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.md", "Parcels travel by rail in winter.\n");
    sandbox.write("b.md", "Fees are flat.\n");
    let mut chat = playing(&sandbox, "research", "max_documents = 3");
    has(&chat.run("cat a.md", 0, "Parcels").context, &["finding from `a.md`", "--source a.md"]);
    assert_eq!(chat.run("head a.md gone.md", 0, "Parcels"), NOTHING);
    has(&chat.run("cat b.md", 0, "Fees").context, &["from `b.md`", "No finding yet cites `a.md`"]);
    sandbox
        .run(&["note", "finding", "It says \"parcels travel by air\"", "--source", "a.md:1"])
        .ok();
    assert_eq!(chat.run("cat STATE.md", 0, "Findings"), NOTHING);

    let mut fetch = |url| {
        chat.hook(
            "PostToolUse",
            json!({"tool_name": "WebFetch", "tool_input": {"url": url}, "tool_response": {}}),
        )
    };
    let said = fetch("https://a.test/fees");
    has(&said.context, &["--source https://a.test/fees", "No finding yet cites `b.md`."]);
    has(&said.user, &["3 documents", "new session"]);
    lacks(&said.context, &["new session"]);
    assert_eq!(fetch("https://a.test/more").user, "");
    has(&chat.compact("Summary.").context, &["research playbook", "4 documents read", "`b.md`"]);

    has(&sandbox.run(&["lint"]).out, &["misquoted"]);
    sandbox.run(&["playbook", "off"]).ok();
    lacks(&sandbox.run(&["lint"]).out, &["misquoted"]);
}

#[test]
fn debug_keeps_the_first_error_until_its_command_passes() {
    let sandbox = Sandbox::new();
    let mut chat = playing(&sandbox, "debug", "restate_every = 2\nreset_after = 3");
    let error = fail("test_total", "assert 4 == 3");
    let quoted = format!("> {}", error.replace('\n', "\n> "));
    has(
        &chat.run("pytest", 1, &format!("{error}\ntoken={TOKEN}")).context,
        &["kept as the original"],
    );
    sandbox.run(&["note", "hypothesis", "The fee is added twice."]).ok();
    assert_eq!(chat.run("derot note hypothesis 'The fee is added twice.'", 0, ""), NOTHING);
    assert_eq!(chat.change("cart.py", "fee = 1", "fee = 0"), NOTHING);
    let said = chat.run("pytest", 1, &fail("test_fee", "assert 0 == 1")).context;
    has(&said, &["2 steps", &quoted, "> The fee is added twice.", "still hold?"]);
    lacks(&said, &["test_fee", TOKEN]);
    let said = chat.run("ls", 0, "cart.py");
    assert!(said.context.is_empty() && said.user.contains("Consider a reset"), "{said:?}");
    has(
        &chat.compact("Summary.").context,
        &["debug playbook", &quoted, "> The fee is added twice."],
    );
    assert_eq!(chat.run("pwd", 0, "/").user, "");

    for command in ["pytest -q", "ls a", "ls b", "ls c"] {
        assert_eq!(chat.run(command, 0, PASS), NOTHING);
    }
}
