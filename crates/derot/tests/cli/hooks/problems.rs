//! No rule is lost in silence.

use std::fs;

use super::Chat;
use crate::sandbox::{Sandbox, has};

const CONFIG: &str = ".derot/config.toml";
const NOTE: &str = "# Caf\u{e9}\n\n## Constraints\n- Use pnpm\n";
const GUARD: &str = "# Caf\u{e9}\n[[guard]]\nreason = 'No deploys'\ndeny_command = 'deploy'\n";

fn trusted(note: impl AsRef<[u8]>, config: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["trust"]).ok();
    sandbox.write("STATE.md", note);
    sandbox.write(CONFIG, config);
    sandbox
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

/// The user's lines at a start, once it is known that the pin and the guard both hold.
#[track_caller]
fn start_with_rules_in_force(sandbox: &Sandbox) -> String {
    let mut chat = Chat::new(sandbox, "a");
    let start = chat.start("startup");
    has(&start.context, &["Use pnpm"]);
    has(&chat.before_shell("deploy").refusal, &["No deploys"]);
    assert_eq!(chat.prompt("Go on.").user, "");
    start.user
}

#[test]
fn utf_16_is_read_and_written_back_as_it_was() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let sandbox = trusted(utf16(NOTE, unit), utf16(GUARD, unit));
        assert_eq!(start_with_rules_in_force(&sandbox), "");
        sandbox.run(&["pin", "Be brief", "--deny-command", "yes"]).ok();
        let bytes = |path| fs::read(sandbox.project.join(path)).unwrap();
        assert_eq!(bytes("STATE.md"), utf16(&format!("{NOTE}- Be brief\n"), unit));
        sandbox.run(&["pin", "--remove", "Be brief"]).ok();
        assert_eq!(bytes(CONFIG), utf16(GUARD, unit));
    }
}

#[test]
fn one_byte_of_cp1252_costs_no_rule_and_is_never_overwritten() {
    let cp1252 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let sandbox = trusted(cp1252(NOTE), cp1252(GUARD));
    has(&start_with_rules_in_force(&sandbox), &["STATE.md:1: it is not UTF-8", "config.toml:1"]);
    has(&sandbox.run(&["pin", "--list"]).ok(), &["Use pnpm"]);
    sandbox.write(CONFIG, GUARD);
    for command in [&["pin", "Be brief", "--deny-command", "yes"][..], &["note", "decision", "Go"]]
    {
        has(&sandbox.run(command).refused(), &["STATE.md:1: it is not UTF-8"]);
    }
    assert_eq!(fs::read(sandbox.project.join("STATE.md")).unwrap(), cp1252(NOTE));
    assert_eq!(sandbox.read(CONFIG), GUARD);
}

#[test]
fn rules_outlast_a_file_that_can_no_longer_be_read() {
    let sandbox = trusted(NOTE, GUARD);
    Chat::new(&sandbox, "earlier").start("startup");
    sandbox.write("STATE.md", &utf16(NOTE, u16::to_le_bytes)[2..]);
    sandbox.write(CONFIG, GUARD.replace("'deploy'", "'deploy"));
    has(&start_with_rules_in_force(&sandbox), &["STATE.md:1: it is not UTF-8", "config.toml:4"]);
}

#[test]
fn a_slip_in_the_config_or_the_note_works_or_is_named() {
    let sandbox = trusted(NOTE, GUARD.replace("[[guard]]", "[[guards]]"));
    assert_eq!(start_with_rules_in_force(&sandbox), "");
    sandbox.run(&["pin", "--remove", "No deploys"]).ok();
    assert_eq!(Chat::new(&sandbox, "b").before_shell("deploy").refusal, "");

    for (note, config, cause) in [
        (NOTE, GUARD.replace("[[guard]]", "[[gaurd]]"), "unknown key `gaurd`"),
        (NOTE, GUARD.replace("deny_command", "deny_commands"), "a guard needs `deny_read`"),
        ("```sh\nmake\n\n## Rules\n- Use pnpm\n", String::new(), "STATE.md:4: these rules are"),
    ] {
        has(&Chat::new(&trusted(note, config), "a").start("startup").user, &[cause]);
    }
}

#[test]
fn pin_in_capitals_is_a_pin() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    has(&chat.prompt("PIN: Never edit db/.").user, &["pinned", "Never edit db/."]);
    has(&chat.compact("Work.").context, &["Never edit db/."]);
}

#[test]
fn a_pattern_that_matches_no_file_is_named_once() {
    let guard =
        "[[guard]]\nreason = 'R'\ndeny_write = ['migratons/**', 'db/**', '*.py', '~/.ssh']\n";
    let sandbox = trusted("## Rules\n- Use tokens (when touching `wbe/**`)\n", guard);
    sandbox.write("db/001.sql", "");
    let told = Chat::new(&sandbox, "a").start("startup").user;
    has(&told, &["`migratons/**` matches no file", "`wbe/**` matches no file"]);
    assert_eq!(
        (told.lines().count(), Chat::new(&sandbox, "b").start("startup").user.len()),
        (2, 0)
    );

    has(&sandbox.run(&["pin", "Keep it", "--deny-read", "db/*.sqll"]).err, &["matches no file"]);
    assert!(!sandbox.run(&["pin", "And it", "--deny-read", "db/*.sql"]).err.contains("matches"));
    assert_eq!(Chat::new(&sandbox, "c").start("startup").user, "");
}

#[test]
fn pins_past_the_size_limit_are_named() {
    let pins: String = (0..12).map(|n| format!("- Rule {n}: {}\n", "word ".repeat(200))).collect();
    let sandbox = trusted(format!("## Rules\n{pins}"), "");
    let mut chat = Chat::new(&sandbox, "a");
    let start = chat.start("startup");
    let left_out = 12 - start.context.matches("- Rule ").count();
    has(&start.user, &[&format!("{left_out} pins did not fit the size limit")]);
    has(&sandbox.run(&["resume"]).err, &["did not fit"]);
    has(&sandbox.run(&["pin", &"long ".repeat(300)]).err, &["did not fit"]);

    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "a");
    chat.prompt(&pins.replace("- Rule", "pin: Rule"));
    has(&chat.compact("Work.").user, &["did not fit"]);
}

/// A write that fails stands for a kill at that moment.
#[cfg(unix)]
#[test]
fn a_pin_is_never_stored_before_its_guard() {
    let sandbox = Sandbox::new();
    let (pin, limit) = ("derot pin 'No deploys' --deny-command deploy", "ulimit -f 4");
    sandbox.write(CONFIG, "# filler\n".repeat(2_000));
    let script = format!("{limit}; {}", pin.replace("derot", env!("CARGO_BIN_EXE_derot")));
    assert!(!sandbox.command("sh").args(["-c", &script]).output().unwrap().status.success());
    assert!(!sandbox.project.join("STATE.md").exists());
    sandbox.run(&["pin", "No deploys", "--deny-command", "deploy"]).ok();
    has(&Chat::new(&sandbox, "a").before_shell("deploy").refusal, &["No deploys"]);
}
