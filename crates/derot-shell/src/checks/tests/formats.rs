//! What is made out of each tool's failing output.

use super::reading;
use crate::checks::{Failure, Outcome};

/// Each sample is `$$ command`, a `=> name | message | location` line for each failure, then output.
pub(super) const SAMPLES: &str = include_str!("formats.txt");

/// The failures of `command`, run so that its exit code says nothing.
fn failures(command: &str, output: &str) -> Vec<Failure> {
    let run = reading(&format!("{command} 2>&1 | tail -999"), output, 0).runs.remove(0);
    assert_eq!(run.outcome, Outcome::Failed, "{command}");
    run.failures
}

#[test]
fn failures_are_extracted() {
    let mut wrong = Vec::new();
    for sample in SAMPLES.split("$$ ").skip(1) {
        let (command, rest) = sample.split_once('\n').unwrap();
        let (wanted, output): (Vec<_>, Vec<_>) =
            rest.lines().partition(|line| line.starts_with("=> "));
        let shown = failures(command, &output.join("\n")).into_iter().map(|failure| {
            let [name, place] =
                [failure.name, failure.location].map(|text| text.unwrap_or("-".into()));
            format!("=> {name} | {} | {place}", failure.message)
        });
        let found: Vec<_> = shown.collect();
        if found != wanted {
            wrong.push((command, found, wanted));
        }
    }
    assert!(wrong.is_empty(), "command, found, wanted: {wrong:#?}");
}

#[test]
fn recorded_runs_give_their_three_failures() {
    let recorded = [
        (
            "cargo test",
            include_str!("../../../../../fixtures/outputs/cargo-test.txt"),
            "left: 4217 right: 4218",
            "src/lib.rs:687",
        ),
        (
            "pytest -v",
            include_str!("../../../../../fixtures/outputs/pytest-v.txt"),
            "assert 4217 == 4218",
            "test_shop.py:516",
        ),
        (
            "vitest run",
            include_str!("../../../../../fixtures/outputs/vitest.txt"),
            "expected 4217 to be 4218",
            "shop.test.js:514",
        ),
    ];
    for (command, output, assertion, location) in recorded {
        let all = failures(command, output);
        assert_eq!(all.len(), 3, "{all:#?}");
        let one = all.iter().find(|failure| failure.message.contains(assertion)).unwrap();
        assert!(one.name.as_ref().unwrap().ends_with("parser_handles_empty_input_170"));
        assert_eq!(one.location.as_deref(), Some(location));

        let has_same = |output: &str| {
            failures(command, output).iter().any(|failure| failure.signature == one.signature)
        };
        assert!(has_same(&output.replace(location, &format!("{location}0"))), "{command}: moved");
        assert!(!has_same(&output.replace("4217", "4219")), "{command}: another value");
    }
}

#[test]
fn a_summary_line_has_the_signature_of_the_full_report() {
    let output = include_str!("../../../../../fixtures/outputs/pytest-v.txt");
    let summary = &output[output.find("short test summary").unwrap()..];
    assert_eq!(failures("pytest", summary)[0].signature, failures("pytest", output)[0].signature);
}
