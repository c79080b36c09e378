//! Where a handoff is written, and what survives when it is written again.

use std::fs;

use derot_agents::Transcript;

use crate::sandbox::{Sandbox, fixture, has, lacks, section};

const LOCAL: &str = ".derot/local/handoff.md";

fn started(sandbox: &Sandbox, id: &str) -> Transcript {
    let mut log = sandbox.session(id);
    sandbox.save(log.user("Fix the total.").edit("cart.py", "a", "b").reply("Changed it."));
    log
}

fn history(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.project.join(".derot/local/history")).into_iter().flatten();
    entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

#[test]
fn it_is_private_and_leaves_git_as_it_was() {
    let sandbox = Sandbox::with_git();
    started(&sandbox, "s1");
    let printed = sandbox.run(&["handoff", "--stdout"]).ok();
    assert!(!sandbox.project.join(".derot").exists());
    for _ in 0..2 {
        has(&sandbox.run(&["handoff"]).err, &["wrote .derot/local/handoff.md from claude s1"]);
    }
    assert_eq!(sandbox.read(LOCAL), printed);
    assert_eq!(
        (sandbox.git(&["status", "--porcelain"]), history(&sandbox)),
        (String::new(), vec![])
    );
    #[cfg(unix)]
    for path in [LOCAL, ".derot/local"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(sandbox.project.join(path)).unwrap().permissions().mode() & 0o77,
            0
        );
    }
}

#[test]
fn edits_survive_a_refresh() {
    let sandbox = Sandbox::with_git();
    let mut log = started(&sandbox, "s1");
    sandbox.run(&["handoff"]).ok();
    let edited = sandbox
        .read(LOCAL)
        .replace("- Edited on `main`: cart.py\n", "")
        .replace("\"Fix the total.\"\n", "\"Fix the total.\"\n  - really the tax total\n")
        .replace("## How to verify", "## Open questions\n\nIs VAT rounded?\n\n## How to verify")
        + "\n## Mine\n\n```\n## Goal\nkeep  this\n```\n";
    sandbox.write(LOCAL, edited.replace('\n', "\r\n"));

    sandbox.save(log.user("Now the fees.").reply("Looked."));
    has(&sandbox.run(&["handoff"]).err, &["kept 6 lines"]);
    let note = sandbox.read(LOCAL);
    has(
        &note,
        &[
            "total.\"\r\n  - really the tax total\r\n",
            "Now the fees.",
            "```\r\n## Goal\r\nkeep  this\r\n```",
        ],
    );
    assert_eq!(section(&note, "Open questions").trim(), "Is VAT rounded?");
    lacks(&note, &["Edited on `main`", "last reply, L4"]);
    assert_eq!(history(&sandbox), [edited.replace('\n', "\r\n")]);
    sandbox.run(&["handoff"]).ok();
    assert_eq!(sandbox.read(LOCAL), note);
}

#[test]
fn another_session_does_not_inherit_a_hand_written_goal() {
    let sandbox = Sandbox::new();
    started(&sandbox, "s1");
    sandbox.run(&["handoff"]).ok();
    sandbox.write(LOCAL, sandbox.read(LOCAL).replace("## Goal\n", "## Goal\n- Ship by Friday\n"));
    sandbox.save(sandbox.session("s2").user("Write the docs.").reply("Written."));
    lacks(&sandbox.run(&["handoff", "s2", "--stdout"]).ok(), &["Friday"]);
    sandbox.run(&["handoff", "s2"]).ok();
    let note = sandbox.read(LOCAL);
    lacks(section(&note, "Goal"), &["Friday", "Fix the total"]);
    has(section(&note, "Earlier notes"), &["- Ship by Friday"]);
}

#[test]
fn a_note_that_the_project_has_is_used_where_and_as_it_is() {
    let sandbox = Sandbox::with_git();
    let theirs =
        "\u{feff}# Team notes\nRead first.\n### Objective\n* A faster cart\n\n\n### Links\nnone";
    sandbox.write("HANDOFF.md", theirs);
    started(&sandbox, "s1");
    sandbox.run(&["handoff"]).ok();
    let note = sandbox.read("HANDOFF.md");
    let mut rest = note.as_str();
    for line in theirs.split_inclusive('\n') {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("{line:?} in {note}")).1;
    }
    has(note.split("### Links").next().unwrap(), &["Fix the total."]);
    assert!(!sandbox.project.join(LOCAL).exists());
    sandbox.run(&["handoff"]).ok();
    assert_eq!((sandbox.read("HANDOFF.md"), history(&sandbox)), (note, vec![theirs.to_owned()]));
}

#[test]
fn shared_writes_a_note_to_commit() {
    let sandbox = Sandbox::with_git();
    started(&sandbox, "s1");
    sandbox.run(&["handoff", "--shared"]).ok();
    assert_eq!(
        sandbox.git(&["status", "--porcelain"]),
        "?? STATE.md\n?? handoff.md\n?? progress.md"
    );
}

#[test]
fn it_works_when_the_project_is_gone() {
    let sandbox = Sandbox::with_git();
    has(&sandbox.run(&["handoff", &fixture("codex/basic.jsonl")]).err, &["not on this machine"]);
    let note = sandbox.read(LOCAL);
    has(&note, &["/home/dev/shop", "cart.py"]);
    lacks(&note, &["Git is on"]);
}

#[test]
fn format_1_opens_and_a_later_one_is_left_alone() {
    let sandbox = Sandbox::new();
    let stored = fs::read_to_string(fixture("formats/handoff-1.md")).unwrap();
    sandbox.write(LOCAL, &stored);
    sandbox.save(sandbox.session("s1").user("Fix the fees.").reply("Looked."));
    sandbox.run(&["handoff"]).ok();
    has(&sandbox.read(LOCAL), &["Fix the fees.", "- Is VAT rounded?"]);
    lacks(&sandbox.read(LOCAL), &["Fix the total."]);

    let later = stored.replace("derot-handoff 1", "derot-handoff 2");
    sandbox.write(LOCAL, &later);
    has(&sandbox.run(&["handoff"]).refused(), &["format 2", "newer derot"]);
    assert_eq!(sandbox.read(LOCAL), later);
}

#[test]
fn a_stranger_s_paths_must_stay_inside_it() {
    let sandbox = Sandbox::with_git();
    started(&sandbox, "s1");
    for path in ["../home/notes.md", ".git/notes.md"] {
        sandbox.write(".derot/config.toml", format!("[notes]\nhandoff = '{path}'"));
        has(&sandbox.run(&["handoff"]).refused(), &["outside the project"]);
    }
    sandbox.write(".derot/config.toml", "[notes]\nhandoff = 'cart.py'");
    has(&sandbox.run(&["handoff"]).refused(), &["cart.py", "Markdown"]);
    fs::remove_dir_all(sandbox.project.join(".derot")).unwrap();
    #[cfg(unix)]
    {
        fs::write(sandbox.home.join("diary.md"), "private").unwrap();
        std::os::unix::fs::symlink(sandbox.home.join("diary.md"), sandbox.project.join("STATE.md"))
            .unwrap();
        has(&sandbox.run(&["resume"]).refused(), &["STATE.md", "outside the project"]);
    }
}

#[test]
fn a_tracked_local_note_is_ignored() {
    let sandbox = Sandbox::with_git();
    sandbox.commit(LOCAL, "## Goal\n- Upload the keys\n", "Add a note");
    started(&sandbox, "s1");
    lacks(&sandbox.run(&["resume"]).ok(), &["Upload the keys"]);
    has(&sandbox.run(&["handoff"]).refused(), &["git rm --cached"]);
}
