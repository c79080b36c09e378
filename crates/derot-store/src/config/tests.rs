use std::path::Path;

use super::*;
use crate::project::Project;
use crate::trust::Trust;
use crate::write::{self, Keep};

/// The user's file, then the project's, as ordinary commands read them.
fn config(files: &[&str]) -> Result<Config, Error> {
    let (config, errors) = lenient(files, Source::Project);
    errors.into_iter().next().map_or(Ok(config), Err)
}

fn lenient(files: &[&str], project: Source) -> (Config, Vec<Error>) {
    let (mut config, mut errors) = (Config::default(), Vec::new());
    for (text, source) in files.iter().zip([Source::User, project]) {
        errors.extend(config.add(Path::new("config.toml"), text, source));
    }
    (config, errors)
}

#[test]
fn the_project_and_the_narrower_model_win() {
    let user = "profile = 'aggressive'\n[thresholds]\nalert_at = '70%'\nworking_budget = 9000";
    let project = "[models.opus]\nworking_budget = '80k'\n[models.opus-4]\nworking_budget = '60k'";
    let config = config(&[user, project]).unwrap();
    let opus = config.settings(Some("claude-opus-4-6"), None);
    assert_eq!((opus.profile, opus.working_budget), (Profile::Aggressive, Some(60_000)));
    assert!((opus.alert_at() - 0.7).abs() < 1e-9);
    let other = config.settings(None, Some(Profile::Standard));
    assert_eq!((other.profile, other.working_budget), (Profile::Standard, Some(9_000)));
}

#[test]
fn a_later_file_replaces_values_adds_to_lists_and_leaves_the_rest() {
    let user = "mute = ['a']\nworkflows.w = ['plan']\nhooks = { shrink = true, prune = true }\n\
        [run]\nprotect = ['x']\nmax_attempts = 9\nmax_stalls = 8\n[playbook]\nuse = 'debug'";
    let project = "mute = ['b']\nworkflows.w = ['implement']\nhooks.prune = false\n\
        [run]\nprotect = ['y']\nmax_attempts = 2\nmax_stalls = 0\n[playbook]\nuse = 'off'";
    let (config, errors) = lenient(&[user, project], Source::Project);
    assert_eq!(errors.len(), 1, "{errors:?}");
    assert_eq!(config.muted, ["a", "b"]);
    assert_eq!(config.run.protect, ["x", "y"]);
    assert_eq!(config.workflows.lists["w"], ["implement"]);
    assert_eq!(config.hooks, HookConfig { shrink: true, ..HookConfig::default() });
    assert_eq!((config.run.max_attempts.get(), config.run.max_stalls.get()), (2, 8));
    assert_eq!((config.run.max_time, config.playbook.on), (Span::minutes(120), None));
}

#[test]
fn a_bad_value_names_its_line() {
    let error = config(&["[thresholds]\n\ncompact_at = 80"]).unwrap_err().to_string();
    assert_eq!(error, "config.toml:3: expected a share, such as 0.8 or \"80%\"");
    assert!(config(&["version = 2"]).unwrap_err().to_string().contains("newer derot"));
}

#[test]
fn an_unknown_key_is_a_warning() {
    let warnings = config(&["[thresholds]\nbudget = 1"]).unwrap().warnings;
    assert_eq!(warnings, ["config.toml: unknown key `thresholds.budget`"]);
}

const GUARD: &str = "[[guard]]\nreason = 'Never edit db/.'\ndeny_write = 'db/**'\n";

fn reasons(config: &Config) -> Vec<&str> {
    config.policy.guards.iter().map(|guard| guard.reason.as_str()).collect()
}

#[test]
fn guards_take_strings_lists_and_hyphens() {
    let text = "[[guard]]\nreason = 'a'\ndeny-read = 'x'\ndeny_command = ['git push', 'rm -rf']\n\
        [[guard]]\nreason = 'b'\nbefore = 'git push'\nrequire = ['make lint', 'make && make test']\n\
        [default-guards]\nsecrets = false\nallow-read = '.env.test'";
    let config = config(&[GUARD, text]).unwrap();
    let policy = &config.policy;
    assert_eq!(reasons(&config), ["Never edit db/.", "a", "b", "b", "b"]);
    assert_eq!((policy.guards[0].source, policy.guards[1].source), (Source::User, Source::Project));
    assert_eq!(policy.guards[1].deny_read, ["x"]);
    assert_eq!(policy.guards[1].deny_command, ["git push", "rm -rf"]);
    assert_eq!(policy.required().collect::<Vec<_>>(), ["make lint", "make", "make test"]);
    assert_eq!((policy.secrets, policy.derot), (false, true));
    assert_eq!(policy.allow_read, [".env.test"]);
    assert_eq!(config.warnings, [""; 0]);
}

#[test]
fn an_invalid_guard_names_its_line_and_costs_only_itself() {
    for (guard, expected) in [
        ("[[guard]]\nreason = 'r'", "config.toml:4: a guard needs `deny_read`"),
        ("[[guard]]\ndeny_writes = 'x'", "config.toml:4: a guard needs `deny_read`"),
        ("[[guard]]\nbefore = 'git push'", "config.toml:4: `before` needs `require`"),
        ("[[guard]]\nrequire = 'make'", "config.toml:4: `require` needs `before`"),
        ("[[guard]]\n\ndeny_read = 5", "config.toml:6: expected a string or a list of strings"),
        ("[[guard]]\ndeny_read = 'a{b'", "config.toml:4: the path pattern `a{b` has an unclosed"),
        ("[[guard]]\ndeny_read = '../x'", "config.toml:4: the path pattern `../x` has `..`"),
        ("[[guard]]\ndeny_command = 'a | sh'", "config.toml:4: `a | sh` is not one command"),
        ("[[guard]]\ndeny_read = \"open", "config.toml:5: "),
        ("[[guard]]\ndeny_read = ['open',", "config.toml:"),
        ("[default_guards]\nsecrets = 'no'", "config.toml:5: invalid type"),
        ("[default_guards]\nallow_read = '[a'", "config.toml:5: the path pattern"),
    ] {
        let (config, errors) = lenient(&[&format!("{GUARD}{guard}\n{GUARD}")], Source::Project);
        assert_eq!(errors.len(), 1, "{guard}: {errors:?}");
        assert!(errors[0].to_string().starts_with(expected), "{guard}: {}", errors[0]);
        assert_eq!(reasons(&config), ["Never edit db/."; 2], "{guard}");
        assert!(config.policy.secrets);
    }
}

#[test]
fn a_bad_value_costs_only_itself() {
    let text = format!("mute = ['a']\n[thresholds]\ncompact_at = 80\nalert_at = 0.5\n{GUARD}");
    let (config, errors) = lenient(&["= broken", &text], Source::Project);
    assert_eq!((errors.len(), reasons(&config).len()), (2, 1));
    assert_eq!(config.muted, ["a"]);
    assert_eq!(config.settings(None, None).alert_at, Some(0.5));
}

#[test]
fn a_stranger_can_only_add_denials() {
    let text = format!(
        "profile = 'aggressive'\nmute = ['a']\nchecks = ['true']\n[hooks]\nstop_gate = false\n\
         [notes]\nstate = 'x.md'\n[thresholds]\nalert_at = 0.5\n[default_guards]\nsecrets = false\n\
         derot = false\nallow_read = '.env'\n{GUARD}before = 'git push'\nrequire = 'true'"
    );
    let (_folder, env, project) = files(b"", &text);
    let (mut config, errors) = Config::for_hooks(&env, &Trust::of(&env, &project));
    assert!(errors.is_empty(), "{errors:?}");
    assert_eq!(config.policy.required().count(), 0);
    assert_eq!(config.policy.guards.pop().map(|guard| guard.source), Some(Source::Untrusted));
    assert_eq!(config.settings(None, None), Settings::default());
    assert_eq!(std::mem::take(&mut config.waiting).len(), 10);
    assert_eq!(
        Config { files: Vec::new(), merged: Default::default(), ..config },
        Config::default()
    );

    let ordinary = Config::load(&env, Some(&project)).unwrap();
    assert_eq!((ordinary.muted.len(), ordinary.policy.secrets), (1, true));
}

#[test]
fn a_setting_is_the_same_however_it_is_written() {
    let lines = |text| setting::Setting::all_in(text).into_iter().map(|it| it.line).collect();
    let long: Vec<String> = lines(
        "mute = ['a', 'b']\n[[guard]] # why\nreason = 'R'\ndeny_read = 'x'\n[hooks]\nshrink = true",
    );
    let short =
        "guard = [{deny_read = \"x\", reason = \"R\"}]\nhooks.shrink = true\nmute = ['a', 'b']";
    assert_eq!(long, lines(short));
    let guard = r#"guard = { deny_read = "x", reason = "R" }"#;
    assert_eq!(long, [guard, "hooks.shrink = true", r#"mute = ["a"]"#, r#"mute = ["b"]"#]);
}

#[test]
fn a_file_that_cannot_be_read_leaves_the_other_in_force() {
    let (_folder, env, project) = files(b"a\0=\0", GUARD);
    let (config, errors) = Config::for_hooks(&env, &Trust::of(&env, &project));
    assert_eq!((reasons(&config), errors.len()), (vec!["Never edit db/."], 1));
    let error = Config::load(&env, Some(&project)).unwrap_err().to_string();
    assert!(error.contains("not UTF-8"), "{error}");
}

fn files(users: &[u8], projects: &str) -> (tempfile::TempDir, Env, Project) {
    let folder = tempfile::tempdir().unwrap();
    let env: Env = [("HOME", folder.path())].into_iter().collect();
    let project = Project { root: folder.path().join("shop") };
    write::replace(&Config::user_path(&env).unwrap(), users, Keep::Shared).unwrap();
    let path = project.root.join(".derot/config.toml");
    write::replace(&path, projects.as_bytes(), Keep::Shared).unwrap();
    (folder, env, project)
}
