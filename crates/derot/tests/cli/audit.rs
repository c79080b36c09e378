use serde_json::{Value, json};

use crate::sandbox::{PASS, Sandbox, has, lacks, put};

fn audit(sandbox: &Sandbox) -> Value {
    sandbox.run(&["audit", "--json"]).json()
}

fn rows(list: &Value, keys: &[&str]) -> Vec<String> {
    let row = |it: &Value| keys.iter().map(|key| it[key].to_string()).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(|it| row(it).replace('"', "")).collect()
}

fn agent<'a>(json: &'a Value, name: &str) -> &'a Value {
    json["agents"].as_array().unwrap().iter().find(|it| it["agent"] == name).unwrap()
}

#[test]
fn each_agent_loads_its_own_files() {
    let sandbox = Sandbox::with_git();
    let files = [
        ("CLAUDE.md", "See @docs/a.md, not `@docs/b.md`, and ask @sam.\n"),
        ("docs/a.md", "@../CLAUDE.md and more words"),
        ("docs/b.md", "b"),
        ("AGENTS.md", "1234567"),
        ("web/AGENTS.md", "web"),
        (".gemini/settings.json", r#"{"context": {"fileName": ["AGENTS.md"]}}"#),
        (
            ".claude/skills/ship/SKILL.md",
            "---\nname: ship\ndescription: Ships it.\n---\nA long body.",
        ),
        (".cursor/rules/a.mdc", "---\r\nalwaysApply: true\r\n---\r\n1234567"),
        (".cursor/rules/b.mdc", "---\nglobs: *.ts\nalwaysApply: false\n---\nb"),
        (".cursor/rules/c.mdc", "---\ndescription: Tax: it\nglobs:\n---\nc"),
        (".cursor/rules/d.mdc", "---\nalwaysApply: false\n---\nd"),
    ];
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    put(&sandbox.home.join(".codex/AGENTS.md"), "1234567");
    let json = audit(&sandbox);
    let loads = |name| rows(&agent(&json, name)["files"], &["path", "mode", "estimated_tokens"]);
    assert_eq!(
        loads("claude"),
        ["CLAUDE.md always 14", "docs/a.md always 8", ".claude/skills/ship/SKILL.md on-request 4"]
    );
    assert_eq!(
        loads("codex"),
        ["~/.codex/AGENTS.md always 2", "AGENTS.md always 2", "web/AGENTS.md on-match 0"]
    );
    assert_eq!(loads("gemini"), ["AGENTS.md always 2", "web/AGENTS.md on-match 0"]);
    let modes = ["a.mdc always 2", "b.mdc on-match 0", "c.mdc on-request 2", "d.mdc manual 0"];
    assert_eq!(loads("cursor")[2..6], modes.map(|it| format!(".cursor/rules/{it}")));
    assert_eq!(agent(&json, "claude")["estimated_tokens"], 26);
    assert_eq!(json["findings"], json!([]));
    assert!(!sandbox.project.join(".derot").exists());
}

#[test]
fn servers_are_named_and_nothing_else_is_shown_or_started() {
    let sandbox = Sandbox::new();
    let server = json!({"command": "touch", "args": ["ran"], "env": {"A": "hunter-two"}});
    sandbox.write(".mcp.json", json!({"mcpServers": {"db": server}}).to_string());
    sandbox.write(".cursor/mcp.json", "{\n\"a\": hunter-two");
    let codex = "[mcp_servers.web]\nurl = 'hunter-two'\n[mcp_servers.off]\nenabled = false\n";
    put(&sandbox.home.join(".codex/config.toml"), codex);
    put(&sandbox.home.join("private.md"), "Never edit `hunter-two/`.\n");
    sandbox.write("CLAUDE.md", "@~/private.md\n");
    let json = audit(&sandbox);
    assert_eq!(rows(&agent(&json, "claude")["mcp_servers"], &["name", "path"]), ["db .mcp.json"]);
    assert_eq!(rows(&agent(&json, "codex")["mcp_servers"], &["name"]), ["web"]);
    assert_eq!(
        rows(&json["findings"], &["rule", "path", "line"]),
        ["unreadable .cursor/mcp.json 2"]
    );
    lacks(&(json.to_string() + &sandbox.run(&["audit"]).ok()), &["hunter"]);
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn faults_are_flagged_and_lines_are_sorted() {
    let sandbox = Sandbox::with_git();
    sandbox.write("web/app.ts", "");
    let rules = "# Shop\n- Prices are kept in whole cents everywhere.\n- The tax is in `web/tax.ts`.\n\
        - In `web/`, use the design tokens.\n- Never edit `db/`.\n- @docs/gone.md\n\n\
        ## Releasing\n1. Bump the version\n2. Tag it\n3. Push the tag\n";
    sandbox.write("CLAUDE.md", rules);
    sandbox.write(
        "GEMINI.md",
        format!("* prices are kept in whole cents everywhere\n{}", "\n".repeat(300)),
    );
    sandbox.write(".cursor/rules/a.mdc", "---\nalwaysApply: true\nOpen\n");
    sandbox.write(".agents/skills/a/SKILL.md", "---\nname: a\ndescription: [b\n---\n");
    let json = audit(&sandbox);
    let expected = [
        "dead-path CLAUDE.md 3",
        "should-be-scoped CLAUDE.md 4",
        "should-be-guard CLAUDE.md 5",
        "dead-path CLAUDE.md 6",
        "should-be-skill CLAUDE.md 9",
        "too-long GEMINI.md 1",
        "duplicate GEMINI.md 1",
        "front-matter .agents/skills/a/SKILL.md 3",
        "front-matter .cursor/rules/a.mdc 1",
    ];
    assert_eq!(rows(&json["findings"], &["rule", "path", "line"]), expected);
    let sorts =
        ["fact", "fact", "scoped", "guard", "fact", "workflow", "workflow", "workflow", "fact"];
    assert_eq!(rows(&json["lines"], &["sort"]), sorts);
}

#[test]
fn numbered_headings_are_one_workflow() {
    let sandbox = Sandbox::new();
    sandbox.write("web/app.ts", "");
    sandbox.write(
        "AGENTS.md",
        "## Adding a page\n### 1. Route\na\n### 2. View (`web/`)\nb\n### 3. Test\nc\n## Tax\nd\n",
    );
    let json = audit(&sandbox);
    assert_eq!(rows(&json["findings"], &["rule", "line"]), ["should-be-skill 1"]);
    assert_eq!(rows(&json["lines"], &["sort"]), ["workflow", "workflow", "workflow", "fact"]);
}

#[test]
fn a_session_that_keeps_the_rules_breaks_no_draft() {
    let sandbox = Sandbox::with_git();
    let rules = "## Before every commit\nCI fails without these:\n```\ncargo fmt\nmise run lint\n./check.sh\n```\n\
        ## Git\n- Never push to main.\n- Never commit `.env`.\n- Use uv, not pip.\n";
    sandbox.write("CLAUDE.md", rules);
    let mut log = sandbox.session("s1");
    log.user("Go").edit("cart.py", "0", "1");
    let calls = [
        "cargo fmt && mise run lint",
        "./check.sh",
        "git add . .env.example",
        "git commit -m 'push to main'",
        "git push origin main-fix",
        "uv pip install x",
    ];
    for call in calls {
        log.shell(call, 0, "");
    }
    sandbox.save(&log);
    let guards = audit(&sandbox)["guards"].clone();
    assert_eq!(rows(&guards, &["broken"]), ["{latest:null,sessions:0,times:0}"; 4]);
}

#[test]
fn drafts_are_held_against_past_sessions_and_applied_on_request() {
    let mut sandbox = Sandbox::with_git();
    sandbox.write(
        "AGENTS.md",
        "- Never edit `db/`.\n\n## Before every push\n```sh\npytest  # all\n```\n",
    );
    let mut log = sandbox.session("s1");
    log.user("Go").edit("db/a.sql", "1", "2").shell("git push", 0, "").shell(
        "cat db/a.sql",
        0,
        "2",
    );
    log.shell("pytest", 0, PASS).shell("git push", 0, "").edit("db/a.sql", "2", "3");
    sandbox.save(&log);
    sandbox.save(sandbox.session("s2").user("Go").edit("cart.py", "0", "1"));
    let guards = audit(&sandbox)["guards"].clone();
    assert_eq!(
        rows(&guards, &["deny_write", "before", "require"]),
        ["[db/**] [] []", "[] [git push] [pytest]"]
    );
    assert_eq!([&guards[0]["broken"]["times"], &guards[1]["broken"]["times"]], [2, 1]);
    has(&sandbox.run(&["audit"]).ok(), &["broken 2 times, in 1 of 2 past sessions"]);

    has(&sandbox.run(&["audit", "--apply"]).refused(), &["no terminal"]);
    assert!(!sandbox.project.join(".derot").exists());
    has(&sandbox.run(&["audit", "--apply", "--yes"]).err, &["added 2 guards"]);
    has(&sandbox.run(&["check", "s1"]).ok(), &["broken-rule", "Never edit `db/`."]);
    assert_eq!(audit(&sandbox)["guards"], json!([]));
    sandbox.vars.push(("CLAUDE_CODE_SESSION_ID", "s1".to_owned()));
    sandbox.vars.push(("CLAUDECODE", "1".to_owned()));
    has(&sandbox.run(&["audit", "--apply", "--yes"]).refused(), &["only the user"]);
}

#[test]
fn a_rule_under_a_condition_gets_no_draft() {
    let sandbox = Sandbox::with_git();
    let rules = "# Rules\n\n## When reviewing\n\n### Files\n\n- Never edit `api/`\n\n\
        ## General\n\n- Never edit `vendor/`\n\nDuring a release:\n\n- Never run `git rebase`\n";
    sandbox.write("AGENTS.md", rules);
    let json = audit(&sandbox);
    assert_eq!(rows(&json["guards"], &["deny_write"]), ["[vendor/**]"]);
    assert_eq!(
        rows(&json["findings"], &["rule"]).iter().filter(|it| it.contains("guard")).count(),
        3
    );
}

#[test]
fn a_pattern_or_an_output_is_no_dead_path_and_a_deleted_file_is() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("web/app.ts", "", "Add the app");
    sandbox.commit("web/fee.ts", "", "Add the fee");
    sandbox.git(&["rm", "-q", "web/fee.ts"]);
    let rules = "# Shop\n- Tests end in `_spec.ts`, and the stack is Vue/Nuxt.js\n\
        - Styles: `web/WidgetName.ts`\n- Helpers are camelCase (`roundTotal.ts`)\n\
        - Ages read `just now`\n- The pattern for prices is in `fee.ts`\n- Tax is in `web/tax.ts`\n\
        ## Recordings\nEach has `front.hevc`, `back.hevc` and `small.ts`.\n\
        ## Tools\nCharts are by @acme/chart.js\n```sh\npytest tests/test_thing.py\n```\n";
    sandbox.write("CLAUDE.md", rules);
    let found = rows(&audit(&sandbox)["findings"], &["rule", "line"]);
    assert_eq!(found, ["dead-path 6", "dead-path 7"]);
}

#[test]
fn the_map_and_the_daily_routine_stay_and_a_rule_is_noted_once() {
    let sandbox = Sandbox::with_git();
    ["web/app.ts", "api/app.py"].iter().for_each(|path| sandbox.write(path, ""));
    let rules = "## `web/`\nThe storefront.\n## `api/`\nHandlers must not block.\n\
        ## Development workflow\n1. Write a test\n2. Implement it\n3. Run the suite\n\
        ## Never\n- Edit `db/`\n- Commit sloppy code\n- Push to main (enforced by a hook)\n\
        ## Workflow habits\n### 1. Think\n### 2. Ask\n### 3. Tidy\n\
        ## Do not copy any of the helpers from `web/`\nYou must import them. Work in `.claude/worktrees/`.\n";
    sandbox.write("CLAUDE.md", rules);
    sandbox.write("GEMINI.md", "Never edit `db/`\n");
    sandbox.write(".claude/skills/css/AGENTS.md", "A reference.\n".repeat(400));
    let json = audit(&sandbox);
    let expected = ["should-be-scoped CLAUDE.md 3", "should-be-guard CLAUDE.md 10"];
    assert_eq!(rows(&json["findings"], &["rule", "path", "line"]), expected);
    assert_eq!(rows(&json["guards"], &["reason"]), ["Never edit `db/`"]);
}

#[test]
fn shared_fields_and_steps_are_no_duplicates() {
    let sandbox = Sandbox::new();
    let fields = "about:\n  owner: shop team\n  weight: very high\n";
    let step = "1. Run the whole suite and read what it prints\n";
    sandbox.write("CLAUDE.md", format!("{fields}\n## Tax\n{step}\n## Fees\n{step}"));
    sandbox.write("GEMINI.md", fields);
    assert_eq!(audit(&sandbox)["findings"], json!([]));
}

#[test]
fn a_labelled_step_requires_its_own_command() {
    let sandbox = Sandbox::new();
    let rules =
        "Quick: `npm run test:unit`\n## Before committing\n- Run tests: `npm run test:all`\n";
    sandbox.write("CLAUDE.md", rules);
    assert_eq!(rows(&audit(&sandbox)["guards"], &["require"]), ["[npm run test:all]"]);
}
