//! What a release stored opens whole. `fixtures/formats/RELEASE/make` had that release write it.

use std::fs;
use std::path::{Path, PathBuf};

use derot_text::hash;
use serde_json::json;

use crate::hooks::Chat;
use crate::runs::BUILD;
use crate::sandbox::{Sandbox, fixture, has, lacks};

const MADE_IN: &str = "/home/dev";
const SESSION: &str = "7f3a9c2e-0000-4000-8000-000000000001";

/// Unpacks the release's home and project. Its files hold their paths, and some are named by a hash
/// of one, so both are changed to the sandbox's.
fn stored() -> Sandbox {
    let sandbox = Sandbox::new();
    let root = sandbox.home.parent().unwrap();
    let archive = fixture("formats/5cd2f86/stored.tar.gz");
    assert!(sandbox.command("tar").args(["-xf", &archive, "-C", ".."]).status().unwrap().success());
    let (paths, here) = (all_below(root), root.to_str().unwrap());
    let mut names = Vec::new();
    for path in paths.iter().map(|path| path.to_str().unwrap()) {
        let (old, new) = (hash::of(path.replace(here, MADE_IN)), hash::of(path));
        names.push((format!("{old:016x}"), format!("{new:016x}")));
        names.push((format!("{:08x}", old as u32), format!("{:08x}", new as u32)));
    }
    let log_folder =
        |root: &str| format!("{root}/shop").replace(|c: char| !c.is_alphanumeric(), "-");
    names.push((log_folder(MADE_IN), log_folder(here)));
    for path in &paths {
        if let Some(text) = fs::read_to_string(path).ok().filter(|text| text.contains(MADE_IN)) {
            let modified = path.metadata().unwrap().modified().unwrap();
            // The binary's own path stays, since a skill's stamp covers it.
            let moved = |text: String, to| {
                text.replace(&format!("{MADE_IN}/{to}"), &format!("{here}/{to}"))
            };
            crate::sandbox::put(path, ["home", "shop"].into_iter().fold(text, moved));
            fs::File::open(path).unwrap().set_modified(modified).unwrap();
        }
        let name = path.file_name().unwrap().to_str().unwrap();
        if let Some((old, new)) = names.iter().find(|(old, _)| name.starts_with(old)) {
            fs::rename(path, path.with_file_name(name.replace(old, new))).unwrap();
        }
    }
    sandbox
}

/// Each folder comes after what is in it.
fn all_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| all_below(&path).into_iter().chain([path])).collect()
}

#[test]
fn its_config_pins_and_trust_hold_as_they_are_when_first_seen() {
    let sandbox = stored();
    let mut chat = Chat::new(&sandbox, "new");
    let start = chat.start("startup");
    has(&start.context, &["Never reset the database"]);
    assert_eq!(start.user, "");
    has(&chat.before_shell("./reset-db.sh").refusal, &["Never reset the database"]);
    assert_eq!(chat.before_shell("cat .env").refusal, "");
    assert_eq!(sandbox.run(&["trust"]).ok(), "Nothing waits.\n");
    has(&sandbox.run(&["mute"]).ok(), &["repeated-call"]);

    let later = stored();
    let mut chat = Chat::new(&later, "new");
    chat.start("startup");
    later.write(".derot/config.toml", later.read(".derot/config.toml") + "derot = false\n");
    has(&chat.prompt("Go on.").user, &["derot trust"]);
    assert_ne!(chat.before_shell("derot trust").refusal, "");
}

#[test]
fn its_session_s_pins_and_handoff_open() {
    let sandbox = stored();
    has(&sandbox.run(&["pin", "--list"]).ok(), &["Keep the cart small."]);
    let parts = ["Add discount codes", "Which currency?", "Keep the cart small."];
    has(&sandbox.run(&["resume"]).ok(), &[&parts[..], &["Prices are integers"]].concat());
    has(&sandbox.run(&["handoff"]).err, &["kept 1 line"]);
    has(&sandbox.read(".derot/local/handoff.md"), &parts);

    // The session remembers having been told its rules.
    let resumed = Chat::new(&sandbox, SESSION).start("resume");
    lacks(&resumed.context, &["Session start"]);
    assert!(!sandbox.home.join(".local/state/derot/faults.jsonl").exists());
}

#[test]
fn its_saved_output_opens() {
    let shown = stored().run(&["show", "117f41f78cfb"]).ok();
    assert_eq!((shown.lines().count(), shown.lines().last()), (3001, Some("error: no linker")));
}

#[test]
fn its_tasks_and_run_records_open_and_the_run_goes_on() {
    let sandbox = stored();
    assert_eq!(sandbox.statuses(), "codes=done taxes=blocked rates=todo");
    let board = sandbox.board();
    assert_eq!(
        json!([board[0]["verified"], board[1]["failures"][0]["reason"]]),
        json!([true, "check-failed"])
    );
    sandbox.run(&["task", "retry", "taxes"]).ok();
    sandbox.work(BUILD, &[]).ok();
    assert_eq!(sandbox.statuses(), "codes=done taxes=done rates=done");
}

#[test]
fn its_hooks_and_skills_are_known_as_derot_s_own() {
    let sandbox = stored();
    sandbox.run(&["uninstall", "--yes"]).ok();
    assert!(!sandbox.project.join(".claude").exists());
}
