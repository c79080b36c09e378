//! Windows and compaction points. Claude Code's and Codex's values were measured with the real
//! clients against a scripted model; Gemini CLI's and OpenCode's follow their shipped code.

use std::path::PathBuf;

use derot_agents::limits::Query;
use derot_session::window::{Limits, ModelLimits};
use derot_text::env::Env;
use tempfile::TempDir;

/// A home folder with a repository, `shop`, and a session in it.
struct Machine {
    home: TempDir,
    agent: &'static str,
    query: Query,
}

impl Machine {
    fn new(agent: &'static str, model: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let folder = Some(home.path().join("shop"));
        let query = Query { model: Some(model.to_owned()), folder, ..Query::default() };
        let machine = Self { home, agent, query };
        machine.write("shop/.git/HEAD", "");
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), text).unwrap();
    }

    /// `variables` is `NAME=value NAME=value`.
    fn limits(&self, variables: &str) -> Limits {
        let variables = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        let env: Env = variables.chain([("HOME", self.home.path().to_str().unwrap())]).collect();
        derot_agents::named(self.agent).unwrap().limits(&env, &self.query)
    }

    /// The window and the compaction point in thousands, with 0 for none.
    fn thousands(&self, variables: &str) -> (u64, u64) {
        let limits = self.limits(variables);
        (limits.window.unwrap_or(0) / 1_000, limits.compacts_at.unwrap_or(0) / 1_000)
    }
}

#[test]
fn claude_code_by_model() {
    let long =
        "opus-5 opus-5-6 opus-4-7 opus-4-7[1m] opus-4-8 sonnet-5-5 fable-5-1 mythos-5 haiku-5-5";
    for (models, expected) in [
        (long, (1_000, 367)),
        ("opus-4-6 sonnet-4-6", (200, 167)),
        ("haiku-4-5 sonnet-4-5-20250929 opus-4-5 sonnet-4-20250514", (200, 0)),
        ("opus-4-6[1m] sonnet-4-6[1m] sonnet-4-5[1m]", (1_000, 0)),
    ] {
        for model in models.split(' ') {
            let machine = Machine::new("claude", &format!("claude-{model}"));
            assert_eq!(machine.thousands(""), expected, "{model}");
        }
    }
}

#[test]
fn claude_code_by_variable() {
    for (model, variables, expected) in [
        ("claude-opus-5", "WINDOW=150000", (1_000, 117)),
        ("claude-opus-5", "WINDOW=500k", (1_000, 467)),
        ("claude-opus-5", "WINDOW=0.5M", (1_000, 467)),
        ("claude-opus-5", "WINDOW=1m", (1_000, 967)),
        ("claude-opus-5", "WINDOW=1.5m", (1_000, 967)),
        ("claude-opus-5", "WINDOW=300,000", (1_000, 267)),
        ("claude-opus-5", "WINDOW=50000", (1_000, 67)),
        ("claude-opus-5", "WINDOW=200", (1_000, 67)),
        ("claude-opus-5", "WINDOW=0", (1_000, 367)),
        ("claude-opus-5", "WINDOW=abc", (1_000, 367)),
        ("claude-opus-5", "WINDOW=auto", (1_000, 967)),
        ("claude-opus-4-6", "WINDOW=500000", (200, 167)),
        ("claude-opus-4-6[1m]", "WINDOW=300k", (1_000, 267)),
        ("claude-sonnet-4-5", "WINDOW=150000", (200, 117)),
        ("claude-opus-5", "PERCENT=50", (1_000, 490)),
        ("claude-opus-5", "PERCENT=20", (1_000, 196)),
        ("claude-opus-5", "PERCENT=50%", (1_000, 490)),
        ("claude-opus-5", "PERCENT=99", (1_000, 967)),
        ("claude-opus-5", "PERCENT=150", (1_000, 967)),
        ("claude-opus-5", "PERCENT=0", (1_000, 967)),
        ("claude-opus-5", "PERCENT=50 WINDOW=300000", (1_000, 140)),
        ("claude-opus-4-6", "PERCENT=50", (200, 90)),
        ("claude-opus-4-6[1m]", "PERCENT=50", (1_000, 0)),
        ("claude-haiku-4-5", "PERCENT=50", (200, 0)),
        ("claude-opus-5", "DISABLE_AUTO_COMPACT=1", (1_000, 0)),
        ("claude-opus-5", "DISABLE_AUTO_COMPACT=false", (1_000, 967)),
        ("claude-opus-5", "CLAUDE_CODE_DISABLE_1M_CONTEXT=1", (200, 167)),
        ("claude-opus-5", "CLAUDE_CODE_DISABLE_1M_CONTEXT=0", (1_000, 367)),
        ("claude-opus-4-6[1m]", "CLAUDE_CODE_DISABLE_1M_CONTEXT=true", (200, 167)),
        ("glm-4.6", "CLAUDE_CODE_DISABLE_1M_CONTEXT=1", (200, 167)),
        ("glm-4.6", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=128000", (128, 95)),
        ("claude-opus-4-6", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=128000", (200, 167)),
        ("claude-opus-4-6", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=128000 DISABLE_COMPACT=1", (128, 0)),
        ("claude-opus-4-6", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=8000", (200, 179)),
    ] {
        let variables = variables
            .replace("WINDOW", "CLAUDE_CODE_AUTO_COMPACT_WINDOW")
            .replace("PERCENT", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE");
        assert_eq!(
            Machine::new("claude", model).thousands(&variables),
            expected,
            "{model} {variables}"
        );
    }
}

#[test]
fn claude_code_by_settings_file() {
    let mut machine = Machine::new("claude", "claude-opus-5");
    let variable = "CLAUDE_CODE_AUTO_COMPACT_WINDOW=150000";
    machine.write(".claude/settings.json", "\u{feff}{\r\n\"autoCompactWindow\": 300000}");
    assert_eq!((machine.thousands("").1, machine.thousands(variable).1), (267, 117));
    machine.write("shop/.claude/settings.json", r#"{"autoCompactWindow": 200000}"#);
    assert_eq!(machine.thousands("").1, 167);
    machine.query.folder = Some(machine.path("shop/api"));
    assert_eq!(machine.thousands("").1, 267);
    let local = |text| machine.write("shop/.claude/settings.local.json", text);
    local(r#"{"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "120000"}}"#);
    assert_eq!(machine.thousands(variable).1, 87);
    local(r#"{"autoCompactEnabled": false}"#);
    assert_eq!(machine.thousands("").1, 0);
    local("{ not JSON");
    assert_eq!(machine.thousands("").1, 267);
    machine.write(".claude.json", r#"{"projects": {}, "autoCompactEnabled": false}"#);
    assert_eq!(machine.thousands("").1, 0);
}

#[test]
fn codex_reads_the_config_of_a_project_that_it_trusts() {
    let mut machine = Machine::new("codex", "gpt-5.5");
    machine.query.stated.context = Some(258_400);
    assert_eq!(machine.limits("").compacts_at, Some(244_800));
    let limit = |size: &str| format!("model_auto_compact_token_limit = {size} # tokens\n");
    machine.write("shop/.codex/config.toml", &limit("100_000"));
    machine.write("shop/api/.codex/config.toml", &limit("150_000"));
    for (own, expected) in [("450_000", 244), ("50_000", 50)] {
        machine.write(".codex/config.toml", &limit(own));
        assert_eq!(machine.thousands("").1, expected);
    }
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", machine.path("shop"));
    machine.write(".codex/config.toml", &(limit("50_000") + &trust));
    assert_eq!(machine.thousands("").1, 100);
    machine.query.folder = Some(machine.path("shop/api"));
    assert_eq!(machine.thousands("").1, 150);

    machine.write(
        "tree/.git",
        &format!("gitdir: {}\n", machine.path("shop/.git/worktrees/t").display()),
    );
    let scope = "model_auto_compact_token_limit_scope = 'body_after_prefix'";
    machine.write("tree/.codex/config.toml", &(limit("70_000") + scope));
    machine.query.folder = Some(machine.path("tree"));
    let limits = machine.limits("");
    assert_eq!((limits.compacts_at, limits.compacts_after), (Some(244_800), Some(70_000)));
}

#[test]
fn gemini_reads_the_settings_of_a_project_that_it_does_not_distrust() {
    assert_eq!(Machine::new("gemini", "gemma-4-31b-it").thousands(""), (256, 128));
    let machine = Machine::new("gemini", "gemini-2.5-pro");
    assert_eq!(machine.limits("").compacts_at, Some(524_288));
    let share = |share| format!("// Mine.\n{{\"model\": {{\"compressionThreshold\": {share}}}}}");
    machine.write(".gemini/settings.json", &share(0.25));
    assert_eq!(machine.thousands("").1, 262);
    machine.write("shop/.gemini/settings.json", &share(0.1));
    assert_eq!(machine.thousands("").1, 104);
    let rules = format!("{{{:?}: \"DO_NOT_TRUST\"}}", machine.path("shop"));
    machine.write(".gemini/trustedFolders.json", &rules);
    assert_eq!(machine.thousands("").1, 262);
    assert_eq!(machine.thousands("GEMINI_CLI_TRUST_WORKSPACE=true").1, 104);
}

#[test]
fn opencode_by_provider_and_model() {
    for (provider, model, expected) in [
        ("anthropic", "claude-opus-4-6", (1_000, 968)),
        ("openrouter", "anthropic/claude-sonnet-4.6", (1_000, 968)),
        ("anthropic", "claude-opus-4-5", (200, 168)),
        ("github-copilot", "claude-sonnet-4.6", (168, 148)),
        ("openai", "gpt-5.4", (922, 902)),
        ("openai", "gpt-5.4-mini", (272, 252)),
        ("openai", "gpt-5.3-codex", (272, 252)),
        ("local", "house-model", (0, 0)),
    ] {
        let mut machine = Machine::new("opencode", model);
        machine.query.provider = Some(provider.to_owned());
        assert_eq!(machine.thousands(""), expected, "{provider} {model}");
    }
}

#[test]
fn opencode_by_catalogue_config_and_plugin() {
    let mut machine = Machine::new("opencode", "m");
    machine.query.provider = Some("p".to_owned());
    let provider = |limit| format!(r#"{{"p": {{"models": {{"m": {{"limit": {limit}}}}}}}}}"#);
    machine
        .write(".cache/opencode/models.json", &provider(r#"{"context": 100000, "output": 8000}"#));
    assert_eq!(machine.thousands(""), (100, 92));
    assert_eq!(machine.thousands("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX=4000"), (100, 96));
    assert_eq!(machine.thousands("OPENCODE_DISABLE_AUTOCOMPACT=true"), (100, 0));
    let config = format!(r#"{{"provider": {},}}"#, provider(r#"{"input": 80000}"#));
    machine.write(".config/opencode/opencode.jsonc", &config);
    assert_eq!(machine.thousands(""), (80, 72));
    machine.write("shop/opencode.json", r#"{"compaction": {"reserved": 30000}}"#);
    assert_eq!(machine.thousands(""), (80, 50));

    machine.query.stated.context = Some(100_000);
    assert_eq!(machine.thousands(""), (80, 50));
    machine.query.stated.context = Some(200_000);
    assert_eq!(machine.thousands(""), (200, 168));
    machine.query.stated =
        ModelLimits { context: Some(400_000), input: Some(272_000), output: Some(128_000) };
    assert_eq!(machine.thousands(""), (272, 242));
    machine.write("shop/.opencode/opencode.json", r#"{"compaction": {"auto": false}}"#);
    assert_eq!(machine.thousands(""), (272, 0));
}
