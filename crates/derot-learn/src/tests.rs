use derot_session::event::{
    Action, Call, Change as Edit, Event, Extension, ExtensionPart, FileEdit, Kind, Meta, Origin,
    Place, Sink, Status, ToolResult,
};
use derot_session::guard::Guard;

use crate::errors::Message;
use crate::{
    Change, Decisions, InForce, KnownErrors, Observer, PastSession, Proposal, WrittenRule, propose,
};

const PASS: &str = "....\n4 passed in 0.12s";
const NO_PYTHON: &str = "/bin/bash: line 1: python: command not found";

/// One thing that happens in a session.
#[derive(Clone, Copy)]
enum Step<'a> {
    User(&'a str),
    Works(&'a str, &'a str),
    Fails(&'a str, &'a str),
    Edits(&'a str),
    Loads(&'a str),
    Calls(&'a str),
}
use Step::{Calls, Edits, Fails, Loads, User, Works};

fn result(has_failed: bool, output: &str) -> ToolResult {
    let status = if has_failed { Status::Failed } else { Status::Ok };
    ToolResult {
        status,
        exit: Some(has_failed.into()),
        output: output.into(),
        ..Default::default()
    }
}

fn events(step: Step<'_>) -> Vec<Kind> {
    let call = |tool, action| Kind::Call(Call::new(String::new(), tool, action, 0, 0));
    match step {
        User(words) => vec![Kind::Prompt(words.into())],
        Works(line, output) | Fails(line, output) => {
            vec![
                Kind::Call(Call::shell(line)),
                Kind::Result(result(matches!(step, Fails(..)), output)),
            ]
        }
        Edits(path) => {
            let edit = FileEdit { path: path.into(), change: Edit::Opaque };
            vec![call("Edit", Action::Edit(vec![edit])), Kind::Result(ToolResult::default())]
        }
        Loads(name) => {
            let server = Extension { name: name.into(), part: ExtensionPart::Tools, bytes: 7_000 };
            vec![Kind::Meta(Meta::Loaded(server))]
        }
        Calls(tool) => vec![call(tool, Action::Other)],
    }
}

/// Sessions an hour apart.
fn history(sessions: &[&[Step<'_>]]) -> Vec<PastSession> {
    let session = |(number, steps): (usize, &&[Step<'_>])| {
        let mut observer = Observer::new(Some("/shop".into()), false, None);
        let kinds = [Kind::Response].into_iter().chain(steps.iter().flat_map(|step| events(*step)));
        for (line, kind) in (1..).zip(kinds) {
            let time = 1_772_442_000_001 + 3_600_000 * number as i64 + 1_000 * line as i64;
            let place = Place { line: Some(line), time: Some(time), file: None };
            observer.event(Event { place, origin: Origin::Own, kind });
        }
        let (agent, id) = ("claude".to_owned(), format!("s{number}"));
        let digest = observer.finish();
        PastSession { agent, path: id.clone(), id, is_subagent: false, modified: 0, digest }
    };
    sessions.iter().enumerate().map(session).collect()
}

fn proposals(sessions: &[&[Step<'_>]]) -> Vec<Proposal> {
    propose(&history(sessions), &InForce::default(), &Decisions::default())
}

fn texts(proposals: &[Proposal]) -> Vec<String> {
    proposals.iter().map(|it| format!("{}: {}", it.kind.name(), it.text)).collect()
}

/// What a later session is told when the first step of the first of these happens to it.
fn told(sessions: &[&[Step<'_>]]) -> Option<String> {
    let (Fails(line, output) | Works(line, output)) = sessions[0][0] else { return None };
    let result = result(matches!(sessions[0][0], Fails(..)), output);
    let (message, all) = (Message::of(&result)?, KnownErrors::of(&history(sessions)));
    Some(all.get(message.key)?.fix_for(line, &message, &result)?.remedy.story())
}

#[test]
fn a_fix_is_what_did_the_failed_commands_job() {
    let no_yaml = Fails("pytest", "ModuleNotFoundError: No module named 'yaml'");
    let no_url = Fails("pytest", "KeyError: 'SHOP_URL'");
    let cases: [(&[Step<'_>], &str); 8] = [
        (
            &[
                Works("python -m pytest | tail", NO_PYTHON),
                Works("which uv", "/bin/uv"),
                Works("uv run pytest", PASS),
            ],
            "`uv run pytest` worked in place of `python -m pytest`",
        ),
        (
            &[no_yaml, Works("pip install pyyaml", ""), Works("pytest", PASS)],
            "it worked after `pip install pyyaml`",
        ),
        (
            &[no_url, Works("SHOP_URL=local pytest", PASS)],
            "`SHOP_URL=local pytest` worked in place of `pytest`",
        ),
        (
            &[no_url, Works("export SHOP_URL=local && pytest", PASS)],
            "it worked after `export SHOP_URL=local`",
        ),
        (
            &[no_url, Edits("conftest.py"), Works("pytest", PASS)],
            "it worked after an edit to `conftest.py`",
        ),
        (
            &[
                Fails("./shop db:seed", "Could not find command \"db:seed\"."),
                Works("./shop db_seed", ""),
            ],
            "`./shop db_seed` worked in place of `./shop db:seed`",
        ),
        (
            &[
                Fails("shop show 3", "Error: the board field is gone"),
                Works("shop show 3 --json id", "{}"),
            ],
            "`shop show` worked with `--json id`",
        ),
        (
            &[
                Fails("npm run gen", "npm error Missing script: \"gen\""),
                Works("cd web && npm run gen", "ok"),
            ],
            "it worked in `web`",
        ),
    ];
    for (steps, fix) in cases {
        assert_eq!(told(&[steps]).as_deref(), Some(fix));
    }
}

#[test]
fn what_merely_worked_next_is_no_fix() {
    let gone = Fails("shop show 3", "Error: the board field is gone");
    let refused = Fails("pytest", "OSError: connection refused by the cache");
    let cases: [&[Step<'_>]; 6] = [
        &[gone, Works("shop list", "3")],
        &[gone, Works("shop show 3 --force", "{}")],
        &[refused, Works("pytest", PASS)],
        &[refused, Works("sudo rm -r /var/cache", ""), Works("mkdir x", ""), Works("pytest", PASS)],
        &[Fails("python a.py", NO_PYTHON), Works("python3 --version", "Python 3")],
        &[Works("cat old.log", NO_PYTHON), Works("python3 a.py", "ok")],
    ];
    for (index, steps) in cases.into_iter().enumerate() {
        assert_eq!(told(&[steps]), None, "{index}");
    }
}

#[test]
fn a_fix_may_come_in_the_next_session() {
    let first = [Fails("pytest", "ModuleNotFoundError: No module named 'yaml'")];
    let second = [Works("pip install pyyaml", ""), Works("pytest", PASS)];
    assert_eq!(told(&[&first, &second]).as_deref(), Some("it worked after `pip install pyyaml`"));
}

#[test]
fn every_shell_names_a_missing_program_alike() {
    let key = |line| Message::of(&result(true, line)).map(|it| it.key);
    assert_eq!(key(NO_PYTHON), key("(eval):1: command not found: python"));
    assert_eq!(key(NO_PYTHON), key("sh: 1: python: not found"));
    assert_ne!(key(NO_PYTHON), key("sh: 1: ruby: not found"));
}

#[test]
fn a_trap_needs_two_sessions_and_a_fix() {
    let fixed = [Fails("python -m pytest", NO_PYTHON), Works("uv run pytest", PASS)];
    assert!(proposals(&[&fixed]).is_empty() && proposals(&[&fixed[..1], &fixed[..1]]).is_empty());
    assert_eq!(
        texts(&proposals(&[&fixed, &fixed[..1]])),
        [
            "trap: Use `uv run pytest`, not `python -m pytest`, which fails with `python: command not found`."
        ]
    );
}

#[test]
fn a_rule_is_found_however_it_is_worded() {
    let cases: [&[&str]; 4] = [
        &["Always use pnpm, not npm.", "No, never use npm here."],
        &["Never put emojis in commit messages.", "I told you, no emojis in the commit message"],
        &["Never mock the database in tests.", "we don't mock the database, it hides bugs"],
        &[
            "Open a PR using the team checklist",
            "push it using the team checklist",
            "Use the team checklist.",
        ],
    ];
    for said in cases {
        let sessions = Vec::from_iter(said.iter().map(|words| [User(words)]));
        let found = proposals(&Vec::from_iter(sessions.iter().map(|it| &it[..])));
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.sessions)), [said.len()], "{said:?}");
    }
}

#[test]
fn routine_gives_nothing() {
    let day = [
        User("Fix the cart's total. Don't change anything yet, just explain."),
        Edits("cart.py"),
        Fails("pytest", "FAILED test_cart.py::test_total - assert 4 == 3\n1 failed in 0.1s"),
        Edits("cart.py"),
        Works("pytest", PASS),
        User("commit and push"),
        Works("git commit -am Total && git push", ""),
        User("Check the review comments, and make sure the tests pass"),
    ];
    assert_eq!(texts(&proposals(&[&day[..]; 12])), [""; 0]);
}

#[test]
fn a_rule_that_is_reversed_or_pinned_or_dismissed_is_not_proposed() {
    let (tabs, spaces) = (
        [User("Always indent with tabs, never spaces.")],
        [User("Always indent with spaces, never tabs.")],
    );
    assert!(proposals(&[&tabs, &tabs, &spaces]).is_empty());
    let (sessions, mut decided) = (history(&[&tabs, &tabs]), Decisions::default());
    let pinned =
        InForce { pins: vec!["Indent with tabs, not spaces".into()], ..InForce::default() };
    assert!(propose(&sessions, &pinned, &decided).is_empty());
    decided.close(&proposals(&[&tabs, &tabs])[0], false);
    let reworded = [User("You must always indent with tabs.")];
    assert_eq!(proposals(&[&reworded, &reworded]).len(), 1);
    assert!(propose(&history(&[&reworded, &reworded]), &InForce::default(), &decided).is_empty());
}

#[test]
fn a_broken_rule_gets_a_guard_unless_the_user_asked_for_the_breach() {
    let rule = [User("Never edit db/.")];
    let found = proposals(&[&rule, &[User("Add a fee"), Edits("db/schema.sql")]]);
    assert!(
        matches!(&found[0].change, Change::PinWithGuard(it) if it.deny_write == ["db/**"]),
        "{found:?}"
    );
    assert!(
        proposals(&[&rule, &[User("Add a column to schema.sql"), Edits("db/schema.sql")]])
            .is_empty()
    );
    assert!(proposals(&[&[Edits("db/schema.sql")], &rule]).is_empty());
}

#[test]
fn a_rules_file_is_held_against_the_history() {
    let require = Some("pytest".to_owned());
    let guard = Guard {
        reason: "Test first.".into(),
        before: vec!["git commit".into()],
        require,
        ..Guard::default()
    };
    let written = vec![WrittenRule { file: "AGENTS.md".into(), guard }];
    let in_force = InForce { written, ..InForce::default() };
    let commit = Works("git commit -am Fee", "");
    let (kept, broken) = (
        [Edits("a.py"), Works("pytest", PASS), commit],
        [Works("pytest", PASS), Edits("a.py"), commit],
    );
    let found = propose(&history(&[&kept, &broken, &broken]), &in_force, &Decisions::default());
    assert_eq!(found[0].why, "it is in AGENTS.md, and the agent broke it in 2 sessions");
}

#[test]
fn a_check_is_proposed_only_where_running_it_would_have_helped() {
    let (lint, push) = (Works("ruff check", "All checks passed!"), Works("git push", ""));
    let told = [Edits("a.py"), push, User("lint is failing in CI"), lint];
    let seen = [Edits("a.py"), push, Fails("gh pr checks", "lint\tfail\t9s\turl")];
    let found = proposals(&[&told, &seen]);
    assert_eq!(texts(&found), ["check: Run `ruff check` before you push."]);
    assert!(
        found[0]
            .command
            .as_ref()
            .is_some_and(|it| it.ends_with("--before 'git push' --require 'ruff check'"))
    );
    let in_vain = [Edits("a.py"), lint, push, User("lint is failing in CI")];
    assert!(proposals(&[&in_vain, &in_vain]).is_empty());
    let handed_back = [lint, Edits("a.py"), User("ruff fails again")];
    assert_eq!(
        proposals(&[&handed_back, &handed_back])[0].change,
        Change::PinWithCheck("ruff check".into())
    );
}

#[test]
fn a_server_is_unloaded_after_ten_sessions_without_a_use() {
    let idle = [Loads("maps"), Loads("tickets"), Loads("derot")];
    let mut sessions = vec![&idle[..]; 9];
    assert!(proposals(&sessions).is_empty());
    let busy = [Loads("maps"), Loads("tickets"), Calls("mcp__tickets__list")];
    sessions.push(&busy);
    assert_eq!(
        texts(&proposals(&sessions)),
        [
            "unload: Save about 2k tokens in each of claude's requests here: turn off the MCP server `maps`."
        ]
    );
    sessions.push(&idle[1..]);
    assert!(proposals(&sessions).is_empty());
}

#[test]
fn a_rule_is_only_the_part_that_was_repeated() {
    let said = [
        "yes, start coding, always make a fresh worktree, write small patches",
        "always make a fresh worktree and write small patches",
        "fix it, always make a fresh worktree, write small patches",
    ];
    let sessions = said.map(|words| [User(words)]);
    let found = texts(&proposals(&sessions.each_ref().map(|it| &it[..])));
    assert!(
        found.len() == 1 && found[0].starts_with("rule: Always make a fresh worktree"),
        "{found:?}"
    );
    let alike = [[User("Always branch before we commit.")], [User("Commit before we continue.")]];
    assert!(proposals(&[&alike[0], &alike[1]]).is_empty());
}

#[test]
fn a_flag_or_a_wrapper_that_fails_is_left_out() {
    let flag =
        [Fails("shop list --brief", "Error: unknown flag: --brief"), Works("shop list", "3")];
    assert_eq!(told(&[&flag]).as_deref(), Some("it worked without `--brief`"));
    let wrapper =
        [Fails("timeout 9 pytest", "zsh: command not found: timeout"), Works("pytest", PASS)];
    assert_eq!(told(&[&wrapper]).as_deref(), Some("it worked without `timeout`"));
}

#[test]
fn a_held_lock_is_got_past_by_a_second_try_and_never_by_its_removal() {
    let held =
        Fails("git add a.py", "fatal: Unable to create '/shop/.git/index.lock': File exists.");
    let (again, removal) = (Works("git add a.py", ""), Works("rm .git/index.lock", ""));
    assert!(told(&[&[held, again]]).is_some_and(|it| it.starts_with("a second try")));
    assert_eq!(told(&[&[held, removal, again]]), None);
}
