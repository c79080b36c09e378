use crate::sandbox::{PASS, Sandbox, fail, has, lacks, section};

fn handed_off() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.commit(
        "STATE.md",
        "# State\n## Constraints\n- Keep prices in cents\n## Next Steps\n- Ship\n",
        "Add state",
    );
    sandbox.run(&["trust"]).ok();
    let mut log = sandbox.session("s1");
    log.user("Fix the total.").edit("cart.py", "a", "b");
    sandbox.save(log.shell("pytest", 1, &fail("test_total", "assert 4 == 3")));
    sandbox.run(&["handoff"]).ok();
    sandbox
}

#[test]
fn the_brief_has_the_notes_then_git_then_what_matters_most() {
    let sandbox = handed_off();
    sandbox.commit(
        "progress.md",
        "## Day 1\nDone: tables\n## Day 2\nDone: forms\n",
        "Note progress",
    );
    sandbox.write("tax.py", "vat = 2");
    let mut brief = sandbox.run(&["resume"]).ok();
    for hash in sandbox.git(&["log", "--format=%h"]).lines() {
        brief = brief.replace(hash, "HASH");
    }
    let log = brief.split("Log: `").nth(1).unwrap().split('`').next().unwrap();
    insta::assert_snapshot!(brief.replace(log, "LOG"));
}

#[test]
fn it_stays_under_its_cap_with_the_rules_whole() {
    let sandbox = handed_off();
    let decisions: String =
        (0..400).map(|n| format!("- Decision {n}: {}\n", "because ".repeat(9))).collect();
    sandbox.write("STATE.md", format!("## Decisions\n{decisions}## Rules\n- No new crates\n"));
    let brief = sandbox.run(&["resume"]).ok();
    assert!(brief.chars().count() < 8_000, "{}", brief.chars().count());
    has(&brief, &[" more in `STATE.md`)"]);
    has(section(&brief, "Rules"), &["No new crates"]);
    has(section(&brief, "Latest error"), &["assert 4 == 3"]);
    assert!(
        brief
            .lines()
            .filter(|line| line.contains("Decision "))
            .all(|line| line.trim().ends_with("because"))
    );
}

#[test]
fn work_done_after_the_handoff_is_taken_in() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    sandbox.save(log.user("Fix the total.").shell(
        "pytest",
        1,
        &fail("test_total", "assert 4 == 3"),
    ));
    sandbox.run(&["handoff"]).ok();
    let saved = std::fs::File::open(sandbox.project.join(".derot/local/handoff.md")).unwrap();
    saved.set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.save(log.edit("cart.py", "a", "b").shell("pytest", 0, PASS).user("Now the tax."));
    let brief = sandbox.run(&["resume"]).ok();
    has(section(&brief, "Goal"), &["Now the tax."]);
    lacks(&brief, &["assert 4 == 3"]);
}

#[test]
fn with_no_note_it_drafts_one_and_writes_nothing() {
    let sandbox = Sandbox::new();
    has(&sandbox.run(&["resume"]).refused(), &["nothing to resume"]);
    sandbox.save(sandbox.session("s1").user("Fix the total.").reply("Looked."));
    has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Fix the total."]);
    assert!(!sandbox.project.join(".derot").exists());
}

#[test]
fn a_brief_is_not_the_user_but_its_goal_and_rules_carry_on() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.session("s1");
    sandbox.save(first.user("Fix the total.").reply("Fixed.").user("Now the tax. Never round it."));
    for (from, to) in [("s1", "s2"), ("s2", "s3")] {
        let brief = sandbox.run(&["resume", from]).ok();
        sandbox.save(sandbox.session(to).user(&brief).reply("Restated."));
    }
    let note = sandbox.run(&["handoff", "s3", "--stdout"]).ok();
    has(
        section(&note, "Goal"),
        &["last handoff (L1): \"Fix the total.\"", "this session (L1): \"Now the tax."],
    );
    has(section(&note, "Rules"), &["2026-03-02, in an earlier session: \"Never round it.\""]);
    lacks(&note, &["The session started with", "derot brief"]);
}

#[cfg(unix)]
#[test]
fn any_agent_can_be_started_on_it() {
    use std::os::unix::fs::PermissionsExt;

    let mut sandbox = handed_off();
    let bin = sandbox.home.join("bin");
    sandbox.vars = vec![("PATH", bin.to_str().unwrap().to_owned())];
    has(&sandbox.run(&["resume", "--with", "codex"]).refused(), &["`codex`", "not on the PATH"]);
    let brief = sandbox.run(&["resume"]).ok();
    for agent in ["claude", "codex", "gemini", "opencode"] {
        crate::sandbox::put(&bin.join(agent), "#!/bin/sh\nprintf '%s' \"$*\"\nexit 7\n");
        std::fs::set_permissions(bin.join(agent), std::fs::Permissions::from_mode(0o755)).unwrap();
        let run = sandbox.run(&["resume", "--with", agent]);
        assert_eq!(run.code, 7, "{run:?}");
        assert!(run.out.ends_with(&brief), "{agent}: {}", run.out);
    }
}

#[test]
fn a_ralph_loop_s_progress_note_is_in_the_brief() {
    let sandbox = Sandbox::new();
    sandbox.write("progress.txt", "## US-1\n- Old work\n\n## US-2\n- Quote the commas\n");
    let brief = sandbox.run(&["resume"]).ok();
    has(&brief, &["From `progress.txt`", "Quote the commas"]);
    lacks(&brief, &["Old work"]);
}
