//! Which tests a run of a check executed, and how they fared, read from its output alone.
//!
//! `counts` reads the runners' summaries, and `names` the lines that list one test each.

mod counts;
mod names;

use std::collections::{BTreeMap, BTreeSet};

use self::counts::Counts;
use self::names::State;
use super::CheckKind;
use super::output::{Lines, Says};
use crate::shell::check::runners::Family;

#[derive(Debug, Default)]
pub struct TestResults {
    /// How many tests passed or failed. `None` if the runner printed no count.
    pub executed: Option<usize>,
    pub failed: usize,
    /// Tests that were skipped, deselected, ignored or expected to fail.
    pub skipped: usize,
    /// The tests that are listed one by one. Tests of one name, and the cases of one test, share an
    /// entry.
    pub named: BTreeMap<String, Named>,
    /// Every test that passed is in `named`.
    pub lists_passes: bool,
    /// Some summary reports a failure.
    pub has_failure: bool,
    /// The last summary does. An earlier one may come from a runner that a test started.
    pub ends_failed: bool,
    /// Some summary shows that at least one test ran and passed.
    pub has_pass: bool,
    /// A runner summed up its run, even if only to say that it found no tests.
    pub has_summary: bool,
    /// The runner sums up each package separately, so the end of its output says little.
    pub is_per_package: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Named {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

pub fn test_results(output: &str) -> TestResults {
    let output = derot_text::text::plain(output);
    let lines = Lines::new(&output);
    let (mut results, mut seen_failing) = (TestResults::default(), BTreeSet::new());
    for test in lines.bare.iter().filter_map(|line| names::read(line)) {
        let named = results.named.entry(test.name()).or_default();
        match test.state {
            State::Passed => named.passed += 1,
            State::Skipped => named.skipped += 1,
            // Most runners list a failing test a second time, at the end.
            State::Failed => named.failed += usize::from(seen_failing.insert(test.id)),
        }
    }
    let listed = |count: fn(&Named) -> usize| results.named.values().map(count).sum::<usize>();
    let listed = Counts {
        executed: listed(|it| it.passed + it.failed),
        failed: listed(|it| it.failed),
        skipped: listed(|it| it.skipped),
    };
    // `go test -v` lists every test, and counts none.
    let is_verbose_go = lines.bare.iter().any(|line| line.starts_with("=== RUN "));
    let counts = counts::read(&lines.bare).or(is_verbose_go.then_some(listed));

    let mut has_uncounted_pass = false;
    for mark in lines.marks().iter().filter(|mark| mark.kind == CheckKind::Test) {
        match mark.says {
            Says::Passed { .. } => {
                results.ends_failed = false;
                has_uncounted_pass |=
                    counts.is_none() || mark.family == Family::Go && !is_verbose_go;
            }
            Says::Failed { .. } => (results.has_failure, results.ends_failed) = (true, true),
            Says::NoTests => {}
            _ => continue,
        }
        results.has_summary = true;
        results.is_per_package |= matches!(mark.family, Family::Rust | Family::Go);
    }
    results.has_pass = has_uncounted_pass;
    if let Some(counts) = counts {
        results.ends_failed |= !results.has_summary && counts.failed > 0;
        results.has_failure |= counts.failed > 0;
        results.has_pass |= counts.executed > counts.failed;
        results.has_summary = true;
        results.lists_passes = listed.executed >= counts.executed;
        (results.executed, results.failed, results.skipped) =
            (Some(counts.executed), counts.failed, counts.skipped);
    }
    results
}

/// Whether a runner gave a file's name in place of a test's, as it does when the file cannot load.
pub fn is_file_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    derot_text::words::among(extension, "py js jsx cjs mjs ts tsx cts mts")
}
