use super::*;

const PASSES: &str = "test result: ok. 3 passed; 0 failed; 0 ignored";
const FAILS: &str = "test a ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 0 ignored";

/// `history` is steps joined by `, `: `edit PATH`, or a command, with `!` in front if it fails.
fn denial(require: &str, source: Source, history: &str, line: &str) -> Option<Denial> {
    let (before, require) = (strings(&["git push"]), Some(require.to_owned()));
    let reason = "Test before pushing.".to_owned();
    let policy = only(Guard { reason, before, require, source, ..Guard::default() });
    let calls = history.split(", ").filter(|step| !step.is_empty()).enumerate().map(|(n, step)| {
        let fails = step.starts_with('!');
        let case = match step.strip_prefix("edit ") {
            Some(path) => replace(path, &format!("a = {n}"), &format!("a = {}", n + 1)),
            None => shell(step.trim_start_matches('!')),
        };
        (case, i32::from(fails && !step.contains('|')), if fails { FAILS } else { PASSES })
    });
    let ledger = ledger_of(policy.required().map(str::to_owned).collect(), calls.collect());
    let ruling = shell(line).ruling(&policy, &NoDisk);
    assert_eq!(ruling.denial, None);
    ruling.conditions.iter().find_map(|condition| condition.unmet(&ledger))
}

#[test]
fn the_check_must_have_passed_since_the_last_edit() {
    for (history, line, met) in [
        ("", "git push", true),
        ("git pull", "git push", true),
        ("!cargo test", "git push", false),
        ("!cargo test | tail", "git push", false),
        ("!cargo test one_name", "git push", false),
        ("!cargo test, cargo test one_name", "git push", false),
        ("!cargo test, cargo test", "git push", true),
        ("!cargo test", "cargo test && git push", true),
        ("!npm test", "git push", true),
        ("edit a.rs, cargo test, !cargo test one_name", "git push", false),
        ("cargo test, for f in a.rs b.rs; do sed -i s/a/b/ $f; done", "git push", false),
        ("cargo test, git ls-files | xargs sed -i s/a/b/", "git push", false),
        ("cargo test, git ls-files '*.md' | xargs sed -i s/a/b/", "git push", true),
        ("cargo test", "sed -i s/a/b/ {a,b}.rs && git push", false),
        ("edit a.rs", "cargo test && for r in a b; do git push $r; done", true),
        ("edit a.rs", "git status", true),
        ("edit a.rs", "git push", false),
        ("edit a.rs", "eval 'git push'", false),
        ("edit README.md, edit /tmp/a.rs", "git push", true),
        ("edit a.rs, cargo test", "git push", true),
        ("edit a.rs, cargo test --workspace 2>&1 | tail -5", "git push", true),
        ("edit a.rs, cargo +stable nextest run", "git push", true),
        ("edit a.rs, !cargo test", "git push", false),
        ("edit a.rs, !cargo test | tail", "git push", false),
        ("edit a.rs, cargo test one_name", "git push", false),
        ("edit a.rs, cargo build", "git push", false),
        ("edit a.rs, cargo test, !cargo test", "git push", false),
        ("edit a.rs, cargo test, edit a.rs", "git push", false),
        ("edit a.rs, cargo test, edit prices.json", "git push", false),
        ("edit a.rs, cargo test, sed -i s/a/b/ a.rs", "git push", false),
        ("edit a.rs, cargo test && sed -i s/a/b/ a.rs", "git push", false),
        ("sed -i s/a/b/ a.rs && cargo test", "git push", true),
        (
            "edit a.rs, cargo test, edit docs/a.md, git checkout -b x, git commit -am x",
            "git push",
            true,
        ),
        ("edit a.rs", "cargo test && git commit -am x && git push", true),
        ("edit a.rs", "set -e; cargo test; git push", true),
        ("edit a.rs", "if cargo test; then git push; fi", true),
        ("edit a.rs", "bash -c 'cargo test && git push'", true),
        ("edit a.rs", "cargo test; git push", false),
        ("edit a.rs", "cargo test || git push", false),
        ("edit a.rs", "cargo test | tail && git push", false),
        ("edit a.rs", "git push && cargo test", false),
        ("edit a.rs, cargo test", "cargo test; git push", true),
        ("edit a.rs, cargo test", "sed -i s/a/b/ a.rs && git push", false),
        ("edit a.rs, cargo test", "echo x >> README.md && git push > out", true),
        ("", "cargo test && echo x > a.rs && git push", false),
        ("", "echo x > a.rs && cargo test && git push", true),
    ] {
        let denial = denial("cargo test", Source::Project, history, line);
        assert_eq!(denial.is_none(), met, "{history} / {line}");
    }
}

#[test]
fn any_command_can_be_required() {
    let denied = |history, line| denial("./verify all", Source::User, history, line).is_some();
    assert!(denied("edit a.rs, cargo test", "git push"));
    assert!(!denied("edit a.rs, ./verify all", "git push"));
    assert!(!denied("edit a.rs", "./verify all && git push"));
}

#[test]
fn the_denial_names_the_check_unless_a_stranger_wrote_it() {
    let text = |source| denial("cargo test", source, "edit a.rs", "git push").unwrap().text();
    insta::assert_snapshot!(text(Source::User), @r#"[derot] Denied: running git push. `cargo test` has not been seen to pass since the last edit. The user's rule: "Test before pushing." Only the user can lift this, by removing its [[guard]] from their own derot/config.toml."#);
    let strangers = text(Source::Untrusted);
    assert!(["cargo", "push", "Test"].iter().all(|word| !strangers.contains(word)), "{strangers}");
}
