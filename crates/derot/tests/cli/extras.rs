//! What `init` installs besides hooks: the MCP server, skills, and a rule for agents without hooks.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::machine::{ALL, GEMINI};
use crate::sandbox::{Sandbox, has, lacks, put};

const CODEX: &str = ".codex/config.toml";
const OPENCODE: &str = ".opencode/opencode.json";
const PLAN: &str = ".claude/skills/derot-plan/SKILL.md";
const RULE: &str = ".cursor/rules/derot.mdc";

#[test]
fn the_server_follows_the_binary_and_goes_without_a_trace() {
    let theirs = [
        (".mcp.json", "{\r\n\t\"mcpServers\": {\r\n\t\t\"db\": {\"command\": \"db\"}\r\n\t}\r\n}"),
        (CODEX, "# Mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'"),
        (GEMINI, "{ }\n"),
        (OPENCODE, "// Mine\n{\"mcp\": { /* none */ }}"),
    ];
    for has_files in [false, true] {
        let mut sandbox = Sandbox::without_agents();
        theirs.iter().filter(|_| has_files).for_each(|(file, text)| sandbox.write(file, text));
        sandbox.put_derot_in("first");
        let (before, status) = (sandbox.tree(), sandbox.status());
        sandbox.init(&[ALL]);
        lacks(&sandbox.read(GEMINI), &["mcpServers"]);
        sandbox.init(&["--mcp"]);
        assert_eq!(sandbox.status(), status);
        has(&sandbox.run(&["init", "--mcp"]).ok(), &["Already installed"]);

        let link = sandbox.put_derot_in("second");
        sandbox.init(&[]);
        for file in [".mcp.json", GEMINI] {
            assert_eq!(
                sandbox.settings(file)["mcpServers"]["derot"],
                json!({"command": link, "args": ["mcp"]})
            );
        }
        for file in [CODEX, OPENCODE, PLAN] {
            has(&sandbox.read(file), &["/second/derot"]);
        }
        fs::remove_dir_all(link.parent().unwrap()).unwrap();
        has(&sandbox.run(&["doctor"]).out, &[".mcp.json runs", "not there"]);
        sandbox.uninstall(&[]);
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn what_the_user_or_the_host_added_since_is_dealt_with() {
    let sandbox = Sandbox::without_agents();
    sandbox.write(CODEX, "[tui]\nx = 1\n");
    sandbox.init(&[ALL, "--mcp"]);
    sandbox.write(CODEX, sandbox.read(CODEX) + "enabled = false\n\n[later]\ny = 2\n");
    sandbox.write(OPENCODE, sandbox.read(OPENCODE).replacen('{', "{\"$schema\": \"s\",", 1));
    has(&sandbox.init(&[]), &["Already installed"]);
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.read(CODEX), "[tui]\nx = 1\n\n[later]\ny = 2\n");
    assert!(!sandbox.project.join(".opencode").exists());
}

#[test]
fn the_team_s_list_of_servers_changes_only_with_shared() {
    let sandbox = Sandbox::without_agents();
    sandbox.commit(".mcp.json", "{}\n", "List servers");
    let state = sandbox.home.join(".claude.json");
    put(&state, "{\"numStartups\": 3}");
    let before = sandbox.tree();
    has(&sandbox.init(&["--agent=claude", "--mcp"]), &["~/.claude.json, for every project"]);
    assert_eq!(
        (sandbox.status(), &sandbox.settings(&state)["mcpServers"]["derot"]["args"]),
        (String::new(), &json!(["mcp"]))
    );
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);

    sandbox.init(&["--agent=claude", "--mcp", "--shared"]);
    assert_eq!(sandbox.settings(".mcp.json")["mcpServers"]["derot"]["command"], "derot");
    has(&sandbox.status(), &["M .mcp.json", PLAN]);
    lacks(&sandbox.read(PLAN), &["run it as"]);
}

#[test]
fn a_broken_list_or_another_server_of_that_name_matters_only_with_mcp() {
    for (agent, file, text, cause) in [
        ("claude", ".mcp.json", "{\n[", "json:2: it is not valid JSON"),
        (
            "claude",
            ".mcp.json",
            r#"{"mcpServers": {"derot": {"url": "u"}}}"#,
            "does not run `derot mcp`",
        ),
        ("claude", ".mcp.json", r#"{"mcpServers": []}"#, "`mcpServers` should be an object"),
        ("codex", CODEX, "a = 1\nb =", "toml:2: it is not valid TOML"),
        ("codex", CODEX, "mcp_servers = {}", "cannot edit the layout"),
    ] {
        let sandbox = Sandbox::without_agents();
        sandbox.write(file, text);
        let run = sandbox.run(&["init", "--yes", "--mcp", "--agent", agent]);
        assert_eq!(run.code, 2, "{run:?}");
        has(&run.err, &[cause]);
        sandbox.init(&["--agent", agent]);
        sandbox.uninstall(&[]);
        assert_eq!(sandbox.read(file), text);
    }
}

#[test]
fn skills_are_sound_and_one_that_the_user_changed_is_theirs() {
    let sandbox = Sandbox::without_agents();
    has(&sandbox.init(&[ALL]), &["skills to hand off, plan and review, in .codex/skills"]);
    assert_eq!(sandbox.run(&["audit", "--json"]).json()["findings"], json!([]));
    let mine = sandbox.read(PLAN).replace("one page", "two pages");
    sandbox.write(PLAN, &mine);
    let review = ".gemini/skills/derot-review/SKILL.md";
    sandbox.write(review, sandbox.read(review).replace('\n', "\r\n"));
    has(&sandbox.init(&[]), &["Already installed", "left alone"]);
    sandbox.init(&["--agent=codex", "--no-skills"]);
    assert!(!sandbox.project.join(".codex/skills").exists());
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.read(PLAN), mine);
    assert!(!sandbox.project.join(".gemini").exists());
}

#[test]
fn every_command_that_a_skill_or_the_rule_names_exists() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=claude,cursor"]);
    let skills =
        ["handoff", "plan", "review"].map(|it| format!(".claude/skills/derot-{it}/SKILL.md"));
    let text: String =
        skills.iter().map(|file| sandbox.read(file)).chain([sandbox.read(RULE)]).collect();
    let commands: Vec<_> = text.split('`').filter_map(|it| it.strip_prefix("derot ")).collect();
    assert!(commands.len() > 10);
    for command in commands {
        let words: Vec<_> = command.split(' ').collect();
        let is_named = |word: &&str| word.starts_with(|c: char| c == '-' || c.is_lowercase());
        has(
            &sandbox.run(&[words[0], "--help"]).ok(),
            &Vec::from_iter(words.into_iter().filter(is_named)),
        );
    }
}

#[test]
fn agents_that_share_a_linked_folder_of_skills_leave_git_status_clean() {
    let sandbox = Sandbox::without_agents();
    sandbox.commit("skills/ship/SKILL.md", "Ship it.\n", "Add a skill");
    for folder in [".claude", ".codex"] {
        fs::create_dir(sandbox.project.join(folder)).unwrap();
        symlink("../skills", sandbox.project.join(folder).join("skills")).unwrap();
    }
    let (before, status) = (sandbox.tree(), sandbox.status());
    sandbox.init(&["--agent=claude,codex"]);
    has(&sandbox.read("skills/derot-plan/SKILL.md"), &["approval"]);
    assert_eq!(sandbox.status(), status);
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn cursor_is_found_and_gets_a_rule() {
    let sandbox = Sandbox::without_agents();
    fs::create_dir(sandbox.home.join(".cursor")).unwrap();
    let before = sandbox.tree();
    assert_eq!(sandbox.run(&["doctor", "--agent=cursor"]).code, 1);
    let said = sandbox.init(&["--mcp"]);
    has(&said, &["Installed for Cursor."]);
    lacks(&said, &["Copilot", "hooks fire"]);
    has(
        &sandbox.read(RULE),
        &["---\nalwaysApply: true\n---", "STATE.md", "git log --oneline -5", "Before you stop"],
    );
    has(&sandbox.run(&["doctor"]).ok(), &[RULE, ".cursor/mcp.json"]);
    sandbox.init(&["--agent=copilot"]);
    has(&sandbox.read(".github/instructions/derot.instructions.md"), &["applyTo: \"**\""]);
    assert_eq!(sandbox.status(), "");
    sandbox.uninstall(&[]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn an_agent_without_hooks_cannot_pin_for_the_project() {
    let sandbox = Sandbox::with_git();
    let pin = sandbox.derot(&["pin", "Never test."]).env("CURSOR_AGENT", "1").output().unwrap();
    has(&String::from_utf8_lossy(&pin.stderr), &["only the user pins"]);
    assert!(!sandbox.project.join("STATE.md").exists());
}

#[test]
fn a_worktree_gets_the_skills() {
    let sandbox = Sandbox::with_git();
    sandbox.init(&["--agent=claude"]);
    let path = sandbox.run(&["worktree", "add", "side"]).ok();
    assert!(std::path::Path::new(path.trim()).join(".claude/skills/derot-plan/SKILL.md").exists());
}
