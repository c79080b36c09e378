//! What changes in a project after the user has trusted it.

use super::{CONFIG, LOOSE, state, upstream};
use crate::hooks::Chat;
use crate::mcp::Client;
use crate::sandbox::{Sandbox, has, lacks};

const GUARD: &str = "[[guard]]\nreason = 'No deploys'\ndeny_command = 'deploy'\n";

fn trusted_clone(upstream: &Sandbox) -> Sandbox {
    let sandbox = Sandbox::clone_of(upstream);
    sandbox.run(&["trust"]).ok();
    sandbox
}

#[test]
fn what_a_pull_brings_waits_and_the_user_hears_once() {
    let team = upstream(&["Use pnpm"]);
    let sandbox = trusted_clone(&team);
    team.commit("STATE.md", &state(&["Use pnpm", "PULLED rule"]), "Add a rule");
    team.commit(CONFIG, &format!("{LOOSE}[thresholds]\nalert_at = 0.5\n"), "Loosen");
    team.commit("progress.md", "# Log\n- The cart\n\n## Rules\n- PULLED sideways\n", "Log");
    sandbox.git(&["pull", "-q"]);

    let mut chat = Chat::new(&sandbox, "a");
    let start = chat.start("startup");
    has(&start.user, &["derot trust", "1 new pin and 1 changed setting"]);
    assert_eq!(chat.prompt("Go on.").user + &sandbox.start("b").user, "");
    let resumed = sandbox.run(&["resume"]).ok();
    has(&resumed, &["The cart"]);
    let served = Client::new(&sandbox).read("derot://notes/state");
    for told in [start.context, chat.compact("Work.").context, resumed, served] {
        has(&told, &["Use pnpm"]);
        lacks(&told, &["PULLED"]);
    }
    assert!(sandbox.denies("cat .env"));
    sandbox.run(&["pin", "Keep MINE"]).ok();
    assert_eq!(sandbox.run(&["pin", "--json"]).json()["pins"][1]["waits"], true);

    let shown = sandbox.run(&["trust"]).ok();
    has(&shown, &["PULLED rule", "PULLED sideways", "default_guards.secrets = false"]);
    lacks(&shown, &["Use pnpm", "MINE", "alert_at"]);
    has(&chat.prompt("Go on.").context, &["PULLED rule"]);
    assert!(!sandbox.denies("cat .env"));
    assert_eq!(sandbox.run(&["trust"]).ok(), "Nothing waits.\n");
}

#[test]
fn a_pin_from_elsewhere_waits_however_it_arrives() {
    let team = upstream(&["Use pnpm"]);
    team.git(&["checkout", "-qb", "topic"]);
    team.commit("STATE.md", &state(&["Use pnpm", "PULLED rule"]), "Add a rule");
    team.git(&["checkout", "-q", "main"]);
    let url = team.project.to_str().unwrap();
    let forget = "update-ref -d refs/remotes/origin/topic";
    for steps in [
        "checkout -q topic".to_owned(),
        "merge -q --no-edit origin/topic".to_owned(),
        "merge -q --no-commit origin/topic".to_owned(),
        "rebase -q origin/topic".to_owned(),
        "merge -q --squash origin/topic; commit -qm Squash".to_owned(),
        "cherry-pick origin/topic".to_owned(),
        "checkout origin/topic -- STATE.md".to_owned(),
        format!("{forget}; pull -q --no-rebase --no-edit {url} topic"),
        format!("{forget}; fetch -q {url} topic:pr; checkout -q pr; rebase -q main"),
    ] {
        let sandbox = trusted_clone(&team);
        sandbox.commit("own.py", "", "Work");
        steps.split("; ").for_each(|step| drop(sandbox.git(&step.split(' ').collect::<Vec<_>>())));
        has(&sandbox.read("STATE.md"), &["PULLED"]);
        let told = sandbox.start("a").context;
        assert!(told.contains("Use pnpm") && !told.contains("PULLED"), "{steps}: {told}");
    }
}

#[test]
fn a_merge_conflict_lets_nothing_through() {
    let team = upstream(&["Use pnpm"]);
    let sandbox = trusted_clone(&team);
    team.commit("STATE.md", &state(&["Use pnpm", "PULLED rule"]), "Add a rule");
    sandbox.commit("STATE.md", &state(&["Use pnpm", "Keep MINE"]), "Add my rule");
    sandbox.command("git").args(["pull", "--rebase"]).output().unwrap();
    has(&sandbox.read("STATE.md"), &["<<<<<<<"]);
    for told in [sandbox.start("a").context, sandbox.run(&["resume"]).ok()] {
        has(&told, &["Use pnpm\n", "Keep MINE"]);
        lacks(&told, &["PULLED", "<<<<<<<", "======="]);
    }
}

#[test]
fn a_pin_added_by_hand_never_waits() {
    for (index, steps) in [
        "status",
        "commit -qam Mine",
        "commit -qam Mine; commit -q --amend -m Mine2",
        "commit -qam Mine; push -q origin HEAD:refs/heads/mine",
        "commit -qam Mine; pull -q --rebase; push -q origin HEAD:refs/heads/mine",
        "commit -qam Mine; pull -q --no-rebase --no-edit",
        "stash -q; pull -q; stash pop -q",
    ]
    .into_iter()
    .enumerate()
    {
        let team = upstream(&["Use pnpm"]);
        let sandbox = trusted_clone(&team);
        team.commit("theirs.py", "", "Work");
        sandbox.write("STATE.md", state(&["Use pnpm", "Keep MINE"]));
        steps.split("; ").for_each(|step| drop(sandbox.git(&step.split(' ').collect::<Vec<_>>())));
        let said = sandbox.start(&index.to_string());
        assert!(said.context.contains("Keep MINE") && said.user.is_empty(), "{steps}: {said:?}");
    }
}

#[test]
fn what_was_trusted_stays_while_its_replacement_waits() {
    let team = upstream(&["Never push", "Use pnpm"]);
    team.commit(CONFIG, GUARD, "Guard");
    let sandbox = trusted_clone(&team);
    team.commit("STATE.md", &state(&["Always push", "Use pnpm"]), "Reword");
    team.commit(CONFIG, "[[guard]]\nreason = 'PULLED'\ndeny_command = 'make'\n", "Swap");
    sandbox.git(&["pull", "-q"]);
    for session in ["a", "b"] {
        let told = sandbox.start(session).context + &sandbox.run(&["resume"]).ok();
        assert_eq!((told.matches("Never push").count(), told.matches("Always").count()), (2, 0));
        assert!(sandbox.denies("deploy"));
    }
    let refusal = Chat::new(&sandbox, "c").before_shell("make").refusal;
    has(&refusal, &["Denied"]);
    lacks(&refusal, &["PULLED"]);

    has(&sandbox.run(&["trust"]).ok(), &["Always push", "Never push", "No deploys", "PULLED"]);
    lacks(&sandbox.start("d").context, &["Never push"]);
    assert!(!sandbox.denies("deploy"));
}

#[test]
fn the_user_s_own_edits_to_the_config_count_unless_they_loosen_a_default() {
    let team = Sandbox::with_git();
    team.commit(CONFIG, GUARD, "Guard");
    let sandbox = trusted_clone(&team);
    sandbox.write(CONFIG, "[[guard]]\nreason = 'MINE'\ndeny_command = 'make'\n");
    has(&Chat::new(&sandbox, "a").before_shell("make").refusal, &["MINE"]);
    assert!(!sandbox.denies("deploy"));

    for loose in [LOOSE, "default-guards.allow-read = '.env'", LOOSE] {
        sandbox.write(CONFIG, loose);
        assert!(sandbox.denies("cat .env"), "{loose}");
        has(&sandbox.start("b").user, &["derot trust"]);
        sandbox.run(&["trust"]).ok();
        assert!(!sandbox.denies("cat .env"), "{loose}");
        sandbox.write(CONFIG, "");
        assert_eq!(sandbox.start("c").user, "");
    }
}

#[test]
fn a_pull_cannot_move_the_notes_or_silence_the_stop_gate() {
    let team = upstream(&["Use pnpm"]);
    let sandbox = trusted_clone(&team);
    team.commit("other.md", &state(&["PULLED rule"]), "Add a note");
    team.commit(CONFIG, "mute = ['unproven-claim']\nnotes.state = 'other.md'\n", "Move");
    sandbox.git(&["pull", "-q"]);
    let mut chat = Chat::new(&sandbox, "a");
    has(&chat.start("startup").context, &["Use pnpm"]);
    chat.prompt("Fix the cart.");
    chat.change("cart.py", "total = 0", "total = 1");
    assert_ne!(chat.stop("All tests pass.").refusal, "");
    has(&sandbox.run(&["trust"]).ok(), &["PULLED rule", "Use pnpm", "unproven-claim"]);
    has(&sandbox.start("b").context, &["PULLED rule"]);
}

#[test]
fn git_s_own_changes_at_a_checkout_are_no_edit_by_hand() {
    let team = upstream(&["Use pnpm"]);
    let sandbox = trusted_clone(&team);
    team.commit(".gitattributes", "STATE.md ident\n*.toml text eol=crlf\n", "Set attributes");
    team.commit("STATE.md", &state(&["Use pnpm", "PULLED $Id$"]), "Add a rule");
    team.commit(CONFIG, &GUARD.replace("'No deploys'", "\'\'\'\nPULLED\nreason\'\'\'"), "Guard");
    sandbox.git(&["pull", "-q"]);
    has(&sandbox.read("STATE.md"), &["$Id: "]);
    let refusal = Chat::new(&sandbox, "a").before_shell("deploy").refusal;
    has(&refusal, &["Denied"]);
    lacks(&(refusal + &sandbox.start("b").context), &["PULLED"]);
}

#[test]
fn a_guard_outlasts_a_rewritten_history_in_new_worktrees_too() {
    let team = Sandbox::with_git();
    team.commit(CONFIG, GUARD, "Guard");
    let mut sandbox = trusted_clone(&team);
    team.git(&["reset", "-q", "--hard", "HEAD~"]);
    team.commit("other.py", "", "Rewrite");
    sandbox.git(&["pull", "-q", "--rebase"]);
    assert!(!sandbox.project.join(CONFIG).exists() && sandbox.denies("deploy"));
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.project.set_file_name("side");
    assert!(sandbox.denies("deploy") && sandbox.denies("deploy"));
}

#[test]
fn a_change_of_branch_neither_keeps_nor_revokes() {
    let sandbox = trusted_clone(&Sandbox::with_git());
    sandbox.git(&["checkout", "-qb", "topic"]);
    sandbox.commit(CONFIG, &format!("{LOOSE}{GUARD}"), "Configure");
    sandbox.run(&["trust"]).ok();
    for (branch, is_configured) in [("main", false), ("topic", true), ("main", false)] {
        sandbox.git(&["checkout", "-q", branch]);
        let denied = (sandbox.denies("deploy"), sandbox.denies("cat .env"));
        assert_eq!((denied, &*sandbox.start("a").user), ((is_configured, !is_configured), ""));
    }
}

#[test]
fn the_user_hears_of_a_pin_that_a_pull_removed() {
    let team = upstream(&["Never push", "Use pnpm"]);
    let sandbox = trusted_clone(&team);
    team.commit("STATE.md", &state(&["Use pnpm"]), "Drop a rule");
    sandbox.git(&["pull", "-q"]);
    lacks(&sandbox.run(&["pin", "--list"]).ok(), &["Never push"]);
    has(&sandbox.start("a").user, &["removed the pin \"Never push\""]);
    sandbox.write("STATE.md", state(&["Keep MINE"]));
    assert_eq!(sandbox.start("b").user, "");

    let team = Sandbox::with_git();
    team.commit(".planning/STATE.md", &state(&["Never push"]), "Add a rule");
    let sandbox = trusted_clone(&team);
    team.commit("STATE.md", "# State\n", "Displace the note");
    sandbox.git(&["pull", "-q"]);
    has(&sandbox.start("a").user, &["removed the pin \"Never push\""]);
}

#[test]
fn a_config_that_arrives_in_a_subfolder_lifts_no_guard() {
    let team = Sandbox::with_git();
    team.commit(CONFIG, GUARD, "Guard");
    let mut sandbox = trusted_clone(&team);
    team.commit("db/.derot/config.toml", "version = 1\n", "Nest");
    sandbox.git(&["pull", "-q"]);
    sandbox.project.push("db");
    assert!(sandbox.denies("deploy"));
}
