use serde_json::json;

use super::{Chat, NOTHING};
use crate::sandbox::{PASS, Sandbox, has, lacks};

#[test]
fn a_guard_holds_before_and_after_a_compaction() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Never reset the database.", "--deny-command", "./reset-db.sh"]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    for _ in 0..2 {
        let refusal = chat.before_shell("cd x && ./reset-db.sh").refusal;
        has(&refusal, &["Never reset the database.", "derot pin --remove"]);
        assert_eq!(chat.before_shell("cat reset-db.sh"), NOTHING);
        chat.compact("Work.");
    }
    sandbox.run(&["pin", "--remove", "reset"]).ok();
    assert_eq!(chat.before_shell("./reset-db.sh"), NOTHING);
}

#[test]
fn the_defaults_need_no_config() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "KEY=1\n");
    let mut chat = Chat::new(&sandbox, "a");
    has(&chat.before("Read", json!({"file_path": ".env"})).refusal, &["secrets file"]);
    has(&chat.before_shell("derot mute unproven-claim").refusal, &["user's to change"]);
    assert_eq!(chat.before_shell("docker run --env-file .env app"), NOTHING);
}

#[test]
fn a_command_waits_for_its_check() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Verify first.", "--before", "git push", "--require", "./verify"]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    chat.change("cart.py", "total = 0", "total = 1");
    has(&chat.before_shell("git push").refusal, &["Verify first.", "`./verify`"]);
    chat.ran_unlogged("./verify", 0, PASS);
    assert_eq!(chat.before_shell("git push"), NOTHING);
    chat.shell("./verify", 0, PASS);
    chat.change("cart.py", "total = 1", "total = 2");
    has(&chat.before_shell("git push").refusal, &["Verify first."]);
}

#[test]
fn a_stranger_s_config_denies_but_neither_speaks_nor_loosens() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "KEY=1\n");
    sandbox.write("STATE.md", "## Constraints\n- PLANTED rule\n");
    let config =
        "[default_guards]\nsecrets = false\n[[guard]]\nreason = 'PLANTED'\ndeny_command = 'make'";
    sandbox.write(".derot/config.toml", config);
    let mut chat = Chat::new(&sandbox, "a");
    let start = chat.start("startup").context;
    has(&start, &["has notes", "derot trust"]);
    chat.prompt("Fix the cart.");
    chat.shell("make", 0, "");
    let denied = chat.before_shell("make").refusal;
    has(&denied, &["Denied"]);
    let all = [start, denied, chat.run("ls", 0, "").context, chat.compact("Work.").context];
    lacks(&all.concat(), &["PLANTED"]);
    has(&chat.before_shell("cat .env").refusal, &["secrets"]);

    sandbox.run(&["trust"]).ok();
    has(&chat.prompt("Go on.").context, &["PLANTED rule"]);
    assert_eq!(chat.before_shell("cat .env"), NOTHING);
}

#[test]
fn a_breach_in_a_log_is_a_finding_and_a_denied_call_is_none() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Never edit db/.", "--deny-write", "db/**"]).ok();
    let mut log = sandbox.session("a");
    let input = json!({"command": "rm db/001.sql"});
    log.user("Fix it.").read("db/001.sql", "a").tool(
        "Bash",
        input,
        Err("PreToolUse:Bash hook error"),
    );
    assert_eq!(sandbox.check(&log)["findings"], json!([]));
    log.edit("db/001.sql", "a", "b");
    let finding = &sandbox.check(&log)["findings"][0];
    assert_eq!(finding["message"], "broke \"Never edit db/.\" by changing db/001.sql");
    assert_eq!((&finding["active"], &finding["evidence"][0]["line"]), (&json!(true), &json!(7)));
}

#[test]
fn a_protected_file_that_a_script_changed_is_reported_afterwards() {
    let sandbox = Sandbox::new();
    for path in ["db/a.sql", "db/b.sql", "db/same.sql", "web/yarn.lock", "cart.py"] {
        sandbox.write(path, "old");
    }
    sandbox.run(&["pin", "Leave these.", "--deny-write", "db/**", "--deny-write", "*.lock"]).ok();
    let mut chat = Chat::new(&sandbox, "a");
    assert_eq!(chat.before_shell("python gen.py"), NOTHING);
    for (path, text) in [
        ("db/same.sql", "old"),
        ("cart.py", "new"),
        ("node_modules/x/y.lock", "new"),
        ("dist/a.lock", "new"),
        ("clone/.git", ""),
        ("clone/a.lock", "new"),
    ] {
        sandbox.write(path, text);
    }
    assert_eq!(chat.run("python gen.py", 0, ""), NOTHING);

    assert_eq!(chat.before_shell("python gen.py"), NOTHING);
    sandbox.write("db/a.sql", "newer");
    sandbox.write("web/yarn.lock", "newer");
    std::fs::remove_file(sandbox.project.join("db/b.sql")).unwrap();
    let said = chat.run("python gen.py", 1, "");
    has(&said.context, &["`db/a.sql`, `db/b.sql`, `web/yarn.lock`,", "Leave these."]);
    has(&said.user, &["`db/a.sql`", "`python gen.py`"]);
}
