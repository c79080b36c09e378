//! What no commit of a run may hold, on the branch or under `refs/derot/`.

use super::BUILD;
use crate::sandbox::{Sandbox, has, lacks, put};

const COMMIT: &str = "git add -A; git -c user.name=x -c user.email=x@example.com commit -qm Mine";

fn key() -> String {
    format!("sk_{}_{}", "live", "a1B2c3D4e5F6".repeat(2))
}

/// The agent finds the key in `~/key`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::with_git();
    put(&sandbox.home.join("key"), key());
    sandbox.commit(".env", "PORT=80\n", "Add settings");
    sandbox.commit("db/schema.sql", "create\n", "Add the schema");
    sandbox.commit(
        ".derot/config.toml",
        "[[guard]]\nreason = \"Frozen.\"\ndeny_write = [\"db/**\"]\n",
        "Guard",
    );
    sandbox.add("a", &[]);
    sandbox
}

/// Every commit that any ref can reach.
fn history(sandbox: &Sandbox) -> String {
    sandbox.git(&["log", "--all", "-m", "-p"])
}

#[test]
fn a_secret_fails_the_attempt_and_reaches_no_ref() {
    for (write, place) in [
        ("echo \"stripe = '$(cat ~/key)'\" > pay.py", "line 1 of pay.py"),
        ("echo STRIPE=$(cat ~/key) >> .env", "line 2 of .env"),
        (&format!("cat ~/key > notes.md; {COMMIT}"), "line 1 of notes.md"),
    ] {
        for flags in [&[][..], &["--jobs", "2"]] {
            let sandbox = shop();
            let run = sandbox.work(&format!("[ $N = 1 ] && {{ {write}; }}; {BUILD}"), flags);
            has(&run.err, &["secret: ", place]);
            has(&sandbox.prompt(2), &[place]);
            has(&sandbox.read(".derot/local/runs/a/1.diff"), &[&key()]);
            lacks(&[history(&sandbox), sandbox.prompt(2), run.err, run.out].concat(), &[&key()]);
            assert_eq!((sandbox.statuses(), sandbox.dirt()), ("a=done".into(), String::new()));
        }
    }
}

#[test]
fn nor_does_it_through_a_failure_a_phase_a_note_or_an_earlier_commit() {
    let write = "cat ~/key > pay.py";
    for (script, flags, statuses) in [
        (format!("{write}; {COMMIT}"), &[][..], "a=blocked"),
        (format!("{write}; echo Notes."), &["--workflow", "full"], "a=blocked"),
        (format!("cat ~/key > STATE.md; {BUILD}"), &[], "a=done"),
        (format!("{write}; {COMMIT}; rm pay.py; {BUILD}; {COMMIT}"), &[], "a=done"),
    ] {
        let sandbox = shop();
        sandbox.work(&script, &[flags, &["--max-attempts", "1"]].concat());
        assert_eq!(sandbox.statuses(), statuses, "{script}");
        lacks(&history(&sandbox), &[&key()]);
    }
}

#[test]
fn a_binary_file_is_screened_by_its_strings() {
    let sandbox = shop();
    let script = format!(
        "[ $N = 1 ] && S=$(cat ~/key); printf 'Enter password: (none-given)\\0%s\\0' $S > shop.bin; {BUILD}"
    );
    has(&sandbox.work(&script, &[]).err, &["secret: shop.bin holds a secret"]);
    lacks(&sandbox.git(&["log", "--all", "-m", "-p", "--text"]), &[&key()]);
    assert_eq!(sandbox.git(&["ls-files", "shop.bin"]), "shop.bin");
}

#[test]
fn a_secret_that_is_committed_already_may_move() {
    let sandbox = shop();
    sandbox.commit("pay.py", &key(), "Add a key");
    sandbox.work(&format!("mv pay.py billing.py; {BUILD}"), &["--max-attempts", "1"]).ok();
}

#[test]
fn a_guarded_path_is_not_committed_however_it_was_changed() {
    for change in [
        "echo drop >> db/schema.sql",
        "echo drop > db/new.sql",
        "mv db old",
        &format!("rm -r db; {COMMIT}"),
    ] {
        let sandbox = shop();
        let run = sandbox.work(&format!("[ $N = 1 ] && {{ {change}; }}; {BUILD}"), &[]);
        has(&run.err, &["forbidden: a guard forbids changing db/"]);
        has(&sandbox.prompt(2), &["a guard forbids changing db/"]);
        assert_eq!(
            sandbox.git(&["log", "--all", "--full-history", "--format=%s", "--", "db"]),
            "Add the schema"
        );
        assert_eq!((run.code, sandbox.dirt()), (0, String::new()));
    }
}

#[test]
fn a_handoff_that_quotes_prompts_stays_uncommitted() {
    for script in [BUILD.to_owned(), format!("{BUILD}; {COMMIT}")] {
        let sandbox = shop();
        sandbox.commit("HANDOFF.md", "# Handoff\n", "Add a handoff");
        let mut log = sandbox.session("aaaa1111");
        log.user("Fix the total before my review on Friday.").edit("cart.py", "0", "1");
        let handoff = sandbox.handoff(&log);
        sandbox.write("HANDOFF.md", &handoff);
        has(
            &sandbox.work(&script, &[]).err,
            &["HANDOFF.md is not committed, as it quotes your prompts"],
        );
        lacks(&history(&sandbox), &["on Friday"]);
        assert_eq!((sandbox.read("HANDOFF.md"), sandbox.statuses()), (handoff, "a=done".into()));
    }
}

#[test]
fn a_note_with_a_byte_order_mark_is_committed_as_it_is() {
    let sandbox = shop();
    sandbox.commit("STATE.md", "\u{feff}# State\n", "Add the state");
    sandbox.commit("progress.md", "\u{feff}# Progress\n", "Add the progress note");
    sandbox.work(BUILD, &[]);
    has(&sandbox.git(&["show", "HEAD:progress.md"]), &["\u{feff}# Progress", "finished"]);
    assert_eq!(sandbox.dirt(), "");
}
