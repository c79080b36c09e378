mod formats;
mod outcomes;

use proptest::prelude::*;

use super::*;
use crate::shell::{Role, understand};

fn reading(command: &str, output: &str, exit: i32) -> Reading {
    read(&understand(command, &[]), output, Some(exit))
}

fn check(command: &str) -> Check {
    match understand(command, &[]).steps.remove(0).role {
        Role::Check(check) => check,
        role => panic!("{command} is {role:?}"),
    }
}

#[test]
fn a_wider_run_covers_a_narrower_one() {
    let pairs = [
        ("go test ./...", "go test -run X ./pkg"),
        ("go test ./pkg/...", "go test ./pkg/a"),
        ("go test -run '^(A|B)$' ./a", "go test -run B ./a"),
        ("go test -tags=slow ./...", "go test -race ./..."),
        ("go test ./...", "go build ./..."),
        ("uv run pytest -q tests/", "pytest tests/test_a.py::test_b -x"),
        ("pytest", "pytest --ignore tests/slow"),
        ("cargo test --workspace", "cargo nextest run -p shop total"),
        ("cargo test -p a -p b", "cargo test -p a --lib"),
        ("cargo test --all-features", "cargo test --features fuse"),
        ("cargo clippy", "cargo check"),
        ("pnpm test", "npm run test -- --grep cart"),
        ("make test", "pytest tests/test_a.py"),
        ("npm run typecheck", "npx tsc --noEmit"),
    ];
    for (wide, narrow) in pairs {
        assert!(check(wide).covers(&check(narrow)), "{wide} should cover {narrow}");
        assert!(!check(narrow).covers(&check(wide)), "{narrow} should not cover {wide}");
    }
    let apart = [
        ("go test", "go test ./pkg"),
        ("pytest tests/a", "pytest tests/ab"),
        ("npm test", "pytest"),
        ("npm test", "playwright test"),
        ("npm test", "npm run test:e2e"),
    ];
    for (a, b) in apart {
        assert!(!check(a).covers(&check(b)), "{a} should not cover {b}");
    }
}

#[test]
fn a_signature_keeps_values_and_drops_the_rest() {
    let signature = |message: &str| {
        reading("pytest", &format!("FAILED a.py::test_a - {message}"), 1).runs[0].failures[0]
            .signature
    };
    let same = [
        ("<Cart at 0x7f3a9c0d1e20> is empty", "<Cart at 0x7f11aa0b2f90> is empty"),
        ("no file '/tmp/pytest-3/a'", "no file '/tmp/pytest-41/a'"),
        (
            "gave up after 1.2s at 2026-01-02T10:11:12Z",
            "gave up after 3.4s at 2026-01-02T10:15:31Z",
        ),
        ("bad call (src/a.py:10:2), line 10", "bad call (src/a.py:14:8), line 14"),
        ("500 from http://127.0.0.1:5001/a", "500 from http://127.0.0.1:6123/a"),
        (
            "no user 0b9f6c1e-3c52-4d1a-9a57-5d2f1c7e8a90",
            "no user 7e2d4a10-91bb-4c0f-8e33-a1b2c3d4e5f6",
        ),
    ];
    for (a, b) in same {
        assert_eq!(signature(a), signature(b), "{a}");
    }
    let different = [
        ("assert 4 == 3", "assert 5 == 3"),
        ("assert 1.25 < 1", "assert 1.25 > 1"),
        ("0x1f != 0x20", "0x1e != 0x20"),
        ("got 5s", "got 6s"),
        ("{'a':1}", "{'a':2}"),
    ];
    for (a, b) in different {
        assert_ne!(signature(a), signature(b), "{a}");
    }
}

#[test]
fn a_cause_is_the_most_telling_line() {
    let cases = [
        (
            "Traceback (most recent call last):\n  File \"a.py\", line 1\n    f()\nKeyError: 'a'\nbye",
            "KeyError: 'a'",
            false,
            false,
        ),
        ("zsh:1: command not found: rg", "zsh:1: command not found: rg", true, false),
        (
            "/usr/bin/python: No module named pytest",
            "/usr/bin/python: No module named pytest",
            true,
            false,
        ),
        (
            "hint: errors\nfatal: not a git repository\nhint: try",
            "fatal: not a git repository",
            false,
            false,
        ),
        (
            "String to replace not found in file.",
            "String to replace not found in file.",
            false,
            false,
        ),
        ("one\ntwo\n", "two", false, true),
        ("", "no output", false, true),
    ];
    for (output, message, environmental, vague) in cases {
        let found = cause(output);
        assert_eq!(
            (found.message.as_str(), found.environmental, found.vague),
            (message, environmental, vague)
        );
    }
}

/// Lines of the sample outputs, whole or cut short, in any order.
fn outputs() -> impl Strategy<Value = String> {
    let lines: Vec<_> = formats::SAMPLES.lines().collect();
    let run = (0..lines.len(), 1..8_usize, 0..120_usize, "[é:( \x1b\r]?").prop_map(
        move |(start, count, cut, extra)| {
            let taken = lines[start..]
                .iter()
                .take(count)
                .map(|line| format!("{}{extra}\n", derot_text::text::head(line, cut)));
            taken.collect::<String>()
        },
    );
    prop::collection::vec(prop_oneof![9 => run, 1 => any::<String>()], 0..8)
        .prop_map(|runs| runs.concat())
}

proptest! {
    #[test]
    fn any_output_gives_a_sound_reading(
        before in crate::shell::tests::command_lines(),
        output in outputs(),
        exit in prop::option::of(prop_oneof![0..3, any::<i32>()]),
    ) {
        for command in [format!("{before}\nmake ci"), "echo a; make ci 2>&1 | tail && git commit; echo $?".to_owned()] {
            let script = understand(&command, &[]);
            for run in read(&script, &output, exit).runs {
                prop_assert!(run.step < script.steps.len());
                prop_assert_eq!(run.outcome == Outcome::Failed, !run.failures.is_empty());
                prop_assert!(run.failures.len() <= 20);
            }
        }
        let message = cause(&output).message;
        prop_assert!(message.chars().count() <= 200 && !message.contains(['\n', '\x1b']));
    }
}
