use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::machine::{ALL, CODEX, DEROT, GEMINI, LOCAL, PLUGIN, command};
use crate::sandbox::{Sandbox, has, lacks, put};

const THEIRS: &str =
    r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "lint"}]}]}}"#;
const LINE: &str = r#"{"statusLine": {"type": "command", "command": "mine"}}"#;

#[test]
fn agents_are_found_by_their_program_or_their_folder() {
    let sandbox = Sandbox::without_agents();
    has(&sandbox.run(&["init", "--yes"]).refused(), &["found no agent", "--agent"]);
    fs::create_dir(sandbox.home.join(".gemini")).unwrap();
    symlink("/bin/sh", sandbox.home.join("bin/codex")).unwrap();
    has(&sandbox.init(&[]), &["Installed for Codex, Gemini CLI.", "/hooks"]);
    let exists = [LOCAL, CODEX, GEMINI, PLUGIN].map(|file| sandbox.project.join(file).exists());
    assert_eq!(exists, [false, true, true, false]);
    assert!(!sandbox.home.join(".codex").exists(), "approving is for the user to do");
}

#[test]
fn git_status_stays_as_it_was_and_twice_equals_once() {
    let sandbox = Sandbox::without_agents();
    sandbox.write(GEMINI, "{}");
    let before = sandbox.status();
    has(&sandbox.init(&[ALL]), &[".gemini/settings.json shows in `git status`"]);
    assert_eq!(sandbox.status(), before);
    let once = sandbox.tree();
    has(&sandbox.run(&["init"]).ok(), &["Already installed"]);
    assert_eq!(sandbox.tree(), once);
    for (file, events, timeout) in [(LOCAL, 10, 10), (CODEX, 9, 3), (GEMINI, 6, 10_000)] {
        let hooks = &sandbox.settings(file)["hooks"];
        assert_eq!(hooks.as_object().unwrap().len(), events);
        assert_eq!(hooks["SessionEnd"][0]["hooks"][0]["timeout"], timeout);
        lacks(&sandbox.read(file), &["matcher"]);
    }
}

#[test]
fn nothing_is_written_without_consent_and_the_diff_hides_secrets() {
    let sandbox = Sandbox::without_agents();
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    sandbox.write(LOCAL, format!("{{\n  \"env\": {{\"GH\": \"{key}\"}}\n}}\n"));
    let before = sandbox.tree();
    let unasked = sandbox.pipe(&["init", ALL], b"y\n");
    assert_eq!(unasked.code, 2);
    has(&unasked.err, &["nothing was changed", "--yes"]);
    let diff = sandbox.run(&["init", ALL, "--dry-run", "--yes"]).ok();
    has(&diff, &["+   \"hooks\": {", "\"GH\": \"[masked]\"", ".git/info/exclude"]);
    lacks(&diff, &[&key]);
    assert_eq!(sandbox.tree(), before);
    assert!(!sandbox.home.join(".local").exists());

    sandbox.init(&[ALL]);
    for record in fs::read_dir(sandbox.home.join(".local/state/derot/installs")).unwrap() {
        lacks(&fs::read_to_string(record.unwrap().path()).unwrap(), &[&key]);
    }
}

#[test]
fn the_command_runs_from_an_awkward_path_and_is_silent_once_the_binary_is_gone() {
    let mut sandbox = Sandbox::without_agents();
    let link = sandbox.put_derot_in("it's \"my\" $HOME é");
    sandbox.init(&["--agent", "gemini"]);
    let run = || {
        let mut shell = Command::new("/bin/sh");
        let line = command(&sandbox.settings(GEMINI), "BeforeTool").to_owned();
        let output =
            shell.env_clear().current_dir(&sandbox.project).args(["-c", &line]).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    fs::remove_file(&link).unwrap();
    assert_eq!(run(), (Some(0), String::new()));
    symlink("/bin/echo", &link).unwrap();
    assert_eq!(run(), (Some(0), "hook gemini\n".to_owned()));
}

#[test]
fn a_moved_binary_is_followed_and_other_hooks_keep_their_places() {
    let mut sandbox = Sandbox::without_agents();
    sandbox.write(CODEX, THEIRS);
    sandbox.put_derot_in("first");
    sandbox.init(&[ALL]);
    assert_eq!(sandbox.settings(CODEX)["hooks"]["Stop"][0]["hooks"][0]["command"], "lint");
    let read = |sandbox: &Sandbox| [LOCAL, CODEX, GEMINI, PLUGIN].map(|file| sandbox.read(file));
    let before = read(&sandbox);
    before.iter().for_each(|text| has(text, &["/first/derot"]));
    sandbox.put_derot_in("second");
    sandbox.init(&[]);
    assert_eq!(read(&sandbox), before.map(|text| text.replace("/first/", "/second/")));
}

#[test]
fn a_broken_file_is_named_and_untouched_while_the_others_are_done() {
    let cases: [(&[u8], &str); 8] = [
        (b"{\n\"a\": \"x\ny\"}", "json:2: it is not valid JSON (a raw tab or line break"),
        (b"{\n\xc2\xa0\"a\": 1}", "json:2: it is not valid JSON (an unusual space"),
        (b"{\n\"a\": 1\n\"b\": 2}", "json:2: it is not valid JSON"),
        (b"{\n\"hooks\": []}", "json:2: `hooks` should be an object"),
        (b"{\"hooks\": {\n\n\"Stop\": {}}}", "json:3: `hooks.Stop` should be a list"),
        (b"[]", "json:1: its content should be an object"),
        (b"{\n\"a\": \"caf\xe9\"}", "json:2: it is not UTF-8"),
        (b"{}", "json: it is read-only"),
    ];
    for (content, cause) in cases {
        let sandbox = Sandbox::without_agents();
        let path = sandbox.project.join(LOCAL);
        put(&path, content);
        if content == b"{}" {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
        }
        let run = sandbox.run(&["init", "--yes", "--agent", "claude", "--agent", "codex"]);
        assert_eq!(run.code, 1, "{run:?}");
        has(&run.err, &[&format!(".claude/settings.local.{cause}")]);
        has(&run.out, &["Installed for Codex."]);
        assert_eq!(fs::read(path).unwrap(), content);
    }
}

#[test]
fn someone_else_s_plugin_of_that_name_is_kept() {
    let sandbox = Sandbox::without_agents();
    sandbox.write(PLUGIN, "export default {}\n");
    has(&sandbox.run(&["init", "--yes", "--agent=opencode"]).refused(), &["not derot's plugin"]);
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.read(PLUGIN), "export default {}\n");
    assert!(!sandbox.home.join(".local").exists(), "a failed init trusts nothing");
}

#[test]
fn the_status_line_is_taken_only_when_free_and_only_once() {
    for other in ["../home/.claude/settings.json", ".claude/settings.json"] {
        let sandbox = Sandbox::without_agents();
        sandbox.write(other, LINE);
        has(&sandbox.init(&["--agent=claude"]), &["your status line stays"]);
        lacks(&sandbox.read(LOCAL), &["statusLine"]);
    }
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=claude"]);
    let mut settings = sandbox.settings(LOCAL);
    let line = settings.as_object_mut().unwrap().remove("statusLine").unwrap();
    has(line["command"].as_str().unwrap(), &["derot", " statusline"]);
    sandbox.write(LOCAL, settings.to_string());
    fs::remove_dir_all(sandbox.home.join(".local")).unwrap();
    sandbox.init(&[]);
    assert_eq!(sandbox.settings(LOCAL), settings);
}

#[test]
fn a_file_that_git_tracks_is_left_for_the_user_s_own() {
    let sandbox = Sandbox::without_agents();
    sandbox.commit(GEMINI, "{}\n", "Set up Gemini");
    let before = sandbox.tree();
    has(&sandbox.init(&["--agent=gemini"]), &["~/.gemini/settings.json", "left alone"]);
    assert_eq!(sandbox.status(), "");
    has(command(&sandbox.settings(sandbox.home.join(GEMINI)), "AfterAgent"), &["hook gemini"]);
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn user_files_are_where_the_variables_say_and_replace_the_project_s() {
    let mut sandbox = Sandbox::without_agents();
    for name in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"] {
        sandbox.vars.push((name, format!("{}/{name}", sandbox.home.display())));
    }
    let before = sandbox.tree();
    sandbox.init(&[ALL]);
    sandbox.init(&["--user"]);
    for (file, part) in [
        ("CLAUDE_CONFIG_DIR/settings.json", "statusline"),
        ("CODEX_HOME/hooks.json", "hook codex"),
        ("GEMINI_CLI_HOME/.gemini/settings.json", "hook gemini"),
        ("XDG_CONFIG_HOME/opencode/plugins/derot.js", "derot-plugin"),
    ] {
        has(&fs::read_to_string(sandbox.home.join(file)).unwrap(), &[part]);
    }
    has(&sandbox.init(&[]), &["Already installed", "in every project"]);
    sandbox.uninstall(&["--user"]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn shared_files_have_no_personal_path_and_show_in_git() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&[ALL]);
    has(&sandbox.init(&["--shared", "--no-skills"]), &["not on the PATH"]);
    let files = [".claude/settings.json", CODEX, GEMINI, PLUGIN];
    assert_eq!(sandbox.status(), files.map(|file| format!("?? {file}")).join("\n"));
    let shared = sandbox.settings(files[0]);
    assert_eq!(command(&shared, "Stop"), "derot hook claude 2>/dev/null || true");
    assert!(shared["statusLine"].is_null(), "it would hide each teammate's own");
    lacks(&sandbox.read(LOCAL), &["hooks"]);

    // A teammate's clone: nothing to add but a status line, and nothing of the team's to remove.
    let clone = Sandbox::without_agents();
    for file in files {
        clone.commit(file, &sandbox.read(file), "Use derot");
        lacks(&clone.read(file), &[DEROT]);
    }
    clone.init(&[]);
    assert_eq!(
        clone.settings(LOCAL).as_object().unwrap().keys().collect::<Vec<_>>(),
        ["statusLine"]
    );
    has(&clone.uninstall(&[]), &["--shared removes them"]);
    assert_eq!(clone.status(), "");
    clone.uninstall(&["--shared"]);
    assert_eq!(clone.read(CODEX), "{}\n");
}

#[test]
fn the_user_s_links_and_modes_are_kept_and_a_repository_s_link_is_not_followed() {
    let sandbox = Sandbox::without_agents();
    let (target, link) = (sandbox.home.join("dotfiles/claude.json"), sandbox.project.join(LOCAL));
    put(&target, "{}");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&target, &link).unwrap();
    fs::create_dir(sandbox.home.join(".codex")).unwrap();
    symlink("../dotfiles/not-yet.json", sandbox.home.join(CODEX)).unwrap();
    let before = sandbox.tree();
    sandbox.init(&["--agent=claude"]);
    sandbox.init(&["--agent=codex", "--user"]);
    assert!(link.is_symlink() && sandbox.home.join(CODEX).is_symlink());
    has(command(&sandbox.settings(&target), "Stop"), &["hook claude"]);
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);

    symlink(target.parent().unwrap(), sandbox.project.join(".gemini")).unwrap();
    sandbox.git(&["add", ".gemini"]);
    has(&sandbox.run(&["init", "--yes", "--agent=gemini"]).refused(), &["leads outside"]);
    assert!(!target.with_file_name("settings.json").exists());
}

#[test]
fn worktrees_stay_clean_whichever_is_uninstalled() {
    let mut sandbox = Sandbox::without_agents();
    let (main, linked) = (sandbox.project.clone(), sandbox.home.join("linked"));
    sandbox.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    let before = sandbox.tree();
    sandbox.init(&["--agent=claude"]);
    sandbox.project = linked;
    has(&sandbox.init(&[ALL]), &["~/.codex/hooks.json", "does not read a worktree's"]);
    assert_eq!(sandbox.status(), "");
    sandbox.uninstall(&[]);
    sandbox.project = main;
    assert_eq!(sandbox.status(), "");
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn it_works_without_git_and_in_the_home_folder() {
    let mut sandbox = Sandbox::without_agents();
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    for folder in [sandbox.project.clone(), sandbox.home.clone()] {
        sandbox.project = folder;
        let before = sandbox.tree();
        lacks(&sandbox.init(&[ALL]), &["twice", "git"]);
        has(&sandbox.read(CODEX), &["hook codex"]);
        sandbox.uninstall(&[]);
        assert_eq!(sandbox.tree(), before);
    }
}
