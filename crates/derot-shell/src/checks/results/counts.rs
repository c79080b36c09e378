//! The numbers in the runners' summaries, added up over a whole output.

use crate::checks::output::{count, is_pytest};

const SKIPPED: [&str; 7] =
    ["skip", "deselected", "xfailed", "ignored", "todo", "pending", "filtered"];

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Counts {
    pub executed: usize,
    pub failed: usize,
    pub skipped: usize,
}

pub(super) fn read(lines: &[&str]) -> Option<Counts> {
    let summaries = (0..lines.len()).filter_map(|index| summary(lines[index], &lines[index + 1..]));
    let Some(mut counts) = summaries.reduce(Counts::plus) else {
        return lines.iter().filter_map(|line| pytest_progress(line)).reduce(Counts::plus);
    };
    // These failures are counted on top of the test that they belong to.
    let is_extra = |line: &&&str| {
        line.starts_with("SUBFAIL")
            || line.starts_with('_') && line.contains(" ERROR at teardown of ")
            || line.ends_with(':') && line.starts_with("\"after ") && line.contains("\" hook")
    };
    counts.executed = counts.executed.saturating_sub(lines.iter().filter(is_extra).count());
    Some(counts)
}

impl Counts {
    fn new(passed: usize, failed: usize, skipped: usize) -> Self {
        Self { executed: passed.saturating_add(failed), failed, skipped }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            executed: self.executed.saturating_add(other.executed),
            failed: self.failed.saturating_add(other.failed),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}

fn summary(line: &str, later: &[&str]) -> Option<Counts> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let by_outcome = |line: &str| {
        let failed = count(line, &["fail", "error", "cancelled"]);
        Some(Counts::new(count(line, &["pass", "xpass"]), failed, count(line, &SKIPPED)))
    };
    let unframed = line.trim_matches(['=', ' ']);
    let (first, rest) = line.split_once(' ')?;
    let is_number = |word: &str| word.parse::<usize>().is_ok();
    if is_pytest(unframed) {
        by_outcome(unframed)
    } else if starts(&["test result: ", "Passed!  -", "Failed!  -"]) {
        // cargo test and dotnet test
        by_outcome(line)
    } else if starts(&["Tests: ", "Tests  "]) && !line.contains("Assertions:") {
        // jest and vitest
        let is_summary =
            line.ends_with(" total") || line.ends_with(')') || line.ends_with("no tests");
        by_outcome(line).filter(|_| is_summary)
    } else if line.starts_with("Summary [") {
        // cargo nextest
        by_outcome(line.split_once(" run: ")?.1)
    } else if matches!(first, "#" | "ℹ") {
        // node --test
        by_outcome(line).filter(|_| {
            rest.split_once(' ').is_some_and(|(label, number)| {
                matches!(label, "pass" | "fail" | "cancelled" | "skipped" | "todo")
                    && is_number(number)
            })
        })
    } else if first == "Ran" && (rest.contains(" test in ") || rest.contains(" tests in ")) {
        unittest(rest.split(' ').next()?.parse().ok()?, later)
    } else if !is_number(first) {
        None
    } else if matches!(rest, "pass" | "fail" | "skip" | "todo" | "failing" | "pending")
        || rest.starts_with("passing (")
    {
        // bun test and mocha
        by_outcome(line)
    } else if rest.contains(" failure")
        && ["example", "runs, "].iter().any(|it| rest.starts_with(it))
    {
        // RSpec and minitest
        let (total, skipped) = (first.parse::<usize>().ok()?, count(line, &SKIPPED));
        let failed = count(line, &["fail", "error"]);
        Some(Counts { executed: total.saturating_sub(skipped), failed, skipped })
    } else {
        None
    }
}

/// `Ran 4 tests in 0.1s` is followed by a line such as `FAILED (failures=1, skipped=1)`.
fn unittest(total: usize, later: &[&str]) -> Option<Counts> {
    let verdict = later.iter().find(|line| !line.is_empty()).copied().unwrap_or_default();
    let verdict = verdict.replace("expected failures=", "skipped=");
    let (failed, skipped) = (count(&verdict, &["fail", "error"]), count(&verdict, &SKIPPED));
    Some(Counts { executed: total.saturating_sub(skipped), failed, skipped })
}

/// `..F.s   [100%]`, which is all that `pytest -qq` says of the tests that pass.
fn pytest_progress(line: &str) -> Option<Counts> {
    let (marks, _percent) = line.strip_suffix("%]")?.rsplit_once('[')?;
    let marks = marks.split_whitespace().next_back()?;
    let number = |letters: &str| marks.chars().filter(|mark| letters.contains(*mark)).count();
    (number(".XFEsx") == marks.len()).then(|| Counts::new(number(".X"), number("FE"), number("sx")))
}
