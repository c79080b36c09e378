use std::fs;

use serde_json::json;

use crate::machine::{ALL, CODEX, GEMINI, LOCAL};
use crate::sandbox::{Sandbox, has};

#[test]
fn an_otherwise_unchanged_file_gets_its_bytes_back() {
    for original in [
        "",
        "{}",
        "{\n}\n",
        "{\"hooks\": { }}",
        "{\"hooks\":{\"SessionStart\":[]},\"a\":1}",
        "\u{feff}// mine\r\n{\r\n\t\"a\": [1,], // why\r\n}",
    ] {
        let sandbox = Sandbox::without_agents();
        [LOCAL, CODEX, GEMINI].iter().for_each(|file| sandbox.write(file, original));
        let before = sandbox.tree();
        sandbox.init(&[ALL]);
        has(&sandbox.read(LOCAL), &["hook claude"]);
        sandbox.uninstall(&[]);
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn git_s_list_of_exclusions_is_put_back_too() {
    for original in [None, Some(""), Some("*.log")] {
        let sandbox = Sandbox::without_agents();
        fs::remove_dir_all(sandbox.project.join(".git/info")).ok();
        original.inspect(|text| sandbox.write(".git/info/exclude", text));
        let before = sandbox.tree();
        sandbox.init(&[ALL]);
        assert_eq!(sandbox.status(), "");
        sandbox.uninstall(&["--agent=codex"]);
        assert_eq!(sandbox.status(), "");
        sandbox.uninstall(&[]);
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn it_needs_no_state_and_leaves_notes_and_config() {
    let sandbox = Sandbox::without_agents();
    sandbox.write(GEMINI, "{\n  \"ui\": {} // mine\n}\n");
    sandbox.write("STATE.md", "## Constraints\n\n- Keep the API.\n");
    sandbox.write(".derot/config.toml", "profile = 'standard'\n");
    let before = sandbox.tree();
    sandbox.init(&[ALL]);
    fs::remove_dir_all(sandbox.home.join(".local")).unwrap();
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);
    has(&sandbox.run(&["uninstall"]).err, &["nothing to remove"]);
}

#[test]
fn later_edits_are_kept() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=codex"]);
    let (mut settings, mine) =
        (sandbox.settings(CODEX), json!({"type": "command", "command": "x"}));
    settings["description"] = json!("Ours");
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    sandbox.write(CODEX, serde_json::to_string_pretty(&settings).unwrap());
    has(&sandbox.uninstall(&[]), &["Codex will ask about them again"]);
    let kept = json!({"description": "Ours", "hooks": {"Stop": [{"hooks": [mine]}]}});
    assert_eq!(sandbox.settings(CODEX), kept);
}

#[test]
fn it_asks_first_and_goes_on_past_a_broken_file() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&[ALL]);
    let installed = sandbox.tree();
    assert_eq!(sandbox.run(&["uninstall"]).code, 2);
    has(&sandbox.run(&["uninstall", "--dry-run"]).ok(), &[".codex/hooks.json (removed)"]);
    has(&sandbox.uninstall(&["--user"]), &["--project removes them"]);
    assert_eq!(sandbox.tree(), installed);

    let broken = sandbox.read(LOCAL) + "}";
    sandbox.write(LOCAL, &broken);
    let run = sandbox.run(&["uninstall", "--yes"]);
    assert_eq!(run.code, 1);
    has(&run.err, &["settings.local.json:16: it is not valid JSON"]);
    assert_eq!((sandbox.read(LOCAL), sandbox.status()), (broken, String::new()));
    assert!(!sandbox.project.join(".codex").exists());
}
