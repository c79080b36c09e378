//! What a check's output proves. Exit code 0 is not enough: the output must show no failure, a test
//! runner must have run something, and the tests that failed before the work must now pass.

mod test_edits;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use derot_shell::checks::{self, CheckKind, Outcome, TestResults};
use derot_shell::shell::wiring::Filter;
use derot_shell::shell::{self, Role, Script, Step};
use derot_text::words::among;
use derot_text::{page, paths, text};
use serde::{Deserialize, Serialize};

pub use self::test_edits::{Edit, may_hold_tests};

/// The line that stands in an output for a part that was too long to read.
pub const GAP: &str = "\n[derot left out the middle of this output]\n";
/// Bounds what a baseline stores.
const MAX_KEPT: usize = 500;
/// These programs exit 0 whatever the command that feeds them did.
const PASSIVE_FILTERS: &str = "tail head tee cat sed cut sort uniq tr";
/// These runners end every run with a summary.
const SUMMING_RUNNERS: [&str; 7] =
    ["pytest", "unittest", "cargo test", "go test", "jest", "vitest", "node --test"];

/// One finished run of a check.
pub struct CheckOutput<'a> {
    command: &'a str,
    output: &'a str,
    script: Script,
    results: TestResults,
}

/// Why a check that exited 0 has not passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Challenge {
    ReportsFailure,
    NoTests,
    /// A pipe or `|| true` hid the runner's exit code, and its output does not tell either.
    HiddenResult,
}

/// What a failing check said about its tests, kept to be compared with a later pass.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailingTests {
    /// `None` if the runner gave no count, or only a part of its output was seen.
    executed: Option<usize>,
    failed: usize,
    /// For each name under which a test failed, how many tests of that name ran.
    names: BTreeMap<String, usize>,
    /// `names` accounts for every failure.
    names_all: bool,
    /// A hash of each failure's name, or of its message where it has no name.
    signatures: BTreeSet<u64>,
    /// The files that the output mentions, if tests could not be loaded or compiled.
    unloaded: BTreeSet<String>,
    /// A test ran, and failed.
    has_failed_test: bool,
    /// The output names a failing test. After `tail` it may not.
    names_test: bool,
    /// The runner found no test to run.
    pub found_none: bool,
}

impl<'a> CheckOutput<'a> {
    pub fn new(command: &'a str, output: &'a str) -> Self {
        let script = shell::understand(command, &[]);
        // A check such as `grep` or `cat` may print a log of some other run.
        let runs_something = |step: &Step| matches!(step.role, Role::Check(_) | Role::Unknown);
        let is_read = script.steps.iter().any(runs_something) && !expects_failure(command, &script);
        let results = if is_read { checks::test_results(output) } else { TestResults::default() };
        Self { command, output, script, results }
    }

    /// For a check that exited 0.
    pub fn challenge(&self) -> Option<Challenge> {
        if expects_failure(self.command, &self.script) {
            return None;
        }
        let (results, steps) = (&self.results, &self.script.steps);
        let is_proven = |index: usize| self.script.exit.proves.contains(&index);
        // If we have the runner's own exit code, only its last summary can contradict it.
        let is_direct = steps.iter().enumerate().all(|(index, step)| match &step.role {
            Role::Check(check) => is_proven(index) && !checks::is_task(check),
            role => *role != Role::Unknown,
        });
        let runs = checks::read(&self.script, self.output, Some(0)).runs;
        let hidden = || runs.iter().filter(|run| !is_proven(run.step));
        let is_piped = self.ends_in_passive_filter();
        let has_failed = if is_direct { results.ends_failed } else { results.has_failure }
            || hidden().any(|run| {
                run.outcome == Outcome::Failed && (is_piped || run.check.kind == CheckKind::Test)
            })
            || is_piped && !results.has_pass && self.output.lines().any(says_failed);
        // This is all that `tail -1` leaves of unittest's summary.
        let says_ok = self.output.lines().next_back() == Some("OK");
        let is_unseen = !says_ok
            && (is_piped || self.command.contains("|| true"))
            && hidden().any(|run| SUMMING_RUNNERS.contains(&&*run.check.runner));
        if has_failed {
            Some(Challenge::ReportsFailure)
        } else if results.has_summary {
            (!results.has_pass && !self.is_partial()).then_some(Challenge::NoTests)
        } else {
            is_unseen.then_some(Challenge::HiddenResult)
        }
    }

    /// For a check that failed.
    pub fn failing_tests(&self) -> FailingTests {
        let results = &self.results;
        let failures = checks::survey(&text::plain(self.output)).failures;
        let is_load_error = |name: &str| {
            checks::is_file_name(name)
                || name.contains("_FailedTest")
                || name == "Test suite failed to run"
        };
        let named = || failures.iter().filter_map(|failure| failure.name.as_deref());
        let did_not_compile = ["error: could not compile", "[build failed]", "[setup failed]"]
            .iter()
            .any(|sign| self.output.contains(sign))
            && checks::read(&self.script, self.output, Some(1))
                .runs
                .iter()
                .any(|run| run.check.kind == CheckKind::Test && run.outcome == Outcome::Failed);
        let is_unloaded = did_not_compile || named().any(is_load_error);
        let names_test = named().any(|name| !is_load_error(name));
        let files = self.output.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        // unittest names a module without its extension.
        let files =
            files.filter(|word| is_unloaded && (word.contains('.') || word.starts_with("test")));
        let failing = results.named.iter().filter(|(_, it)| it.failed > 0 && results.has_failure);
        let failing = failing.take(MAX_KEPT);
        FailingTests {
            executed: results.executed.filter(|_| !self.is_partial()),
            failed: results.failed,
            names: failing
                .clone()
                .map(|(name, it)| (name.clone(), it.passed + it.failed))
                .collect(),
            names_all: failing.map(|(_, it)| it.failed).sum::<usize>() >= results.failed.max(1),
            signatures: failures.iter().take(MAX_KEPT).map(signature).collect(),
            unloaded: files
                .map(stem)
                .filter(|it| !it.is_empty())
                .take(MAX_KEPT)
                .map(str::to_owned)
                .collect(),
            has_failed_test: results.has_failure && (names_test || !is_unloaded),
            names_test,
            found_none: results.has_summary && !results.has_pass && !results.has_failure,
        }
    }

    /// For a check that passed: why the tests that failed `before` are not seen to pass now.
    pub fn missing_tests(&self, before: &FailingTests) -> Option<String> {
        let results = &self.results;
        let now = |name: &str| results.named.get(name).copied().unwrap_or_default();
        let unseen = before.names.iter().filter(|(name, count)| now(name).passed < **count);
        let unseen: Vec<String> = unseen.map(|(name, _)| name.clone()).collect();
        let mut skipped = unseen.clone();
        skipped.retain(|name| now(name).skipped > 0 && now(name).passed == 0);
        let is_whole = !self.is_partial();
        if !skipped.is_empty() {
            return Some(format!("what failed before is now skipped: {}", page::some(&skipped, 4)));
        } else if !unseen.is_empty() && results.lists_passes && is_whole && !self.is_filtered() {
            return Some(format!("what failed before no longer runs: {}", page::some(&unseen, 4)));
        } else if unseen.is_empty() && before.names_all || !is_whole {
            return None;
        }
        let executed = before.executed.filter(|_| before.failed > 0)?;
        let names = match unseen.is_empty() {
            true => String::new(),
            false => format!(" ({})", page::some(&unseen, 4)),
        };
        let then = format!(
            "{} ran before, of which {} failed{names}",
            text::count(executed, "test"),
            before.failed.min(executed)
        );
        match results.executed {
            Some(now) if now >= executed => None,
            Some(now) if results.skipped > 0 => Some(format!(
                "{then}, but now only {now} ran, with {} skipped or deselected",
                results.skipped
            )),
            Some(now) => Some(format!("{then}, but now only {now} ran")),
            None if results.has_pass => None,
            None => (self.always_sums_up() || self.shows_runner_start())
                .then(|| format!("{then}, but now none is reported")),
        }
    }

    /// For a pass in which a test that failed `before` is not listed: whether it may just have a
    /// new name, since none of those tests is skipped and as many tests ran as before.
    pub fn may_have_renamed(&self, before: &FailingTests) -> bool {
        let is_skipped = |name| self.results.named.get(name).is_some_and(|it| it.skipped > 0);
        before.executed.is_some()
            && self.results.executed >= before.executed
            && !before.names.keys().any(is_skipped)
    }

    /// Whether each test that failed `before` is listed as passing, whatever the others did.
    pub fn lists_as_passed(&self, before: &FailingTests) -> bool {
        let has_passed = |(name, count): (&String, &usize)| {
            self.results.named.get(name).is_some_and(|it| it.passed >= *count)
        };
        before.names_all && before.names.iter().all(has_passed)
    }

    /// Whether the check failed in a step that is no test run, such as a linter or `grep`.
    /// A script or an unknown runner may have run tests without a word about them.
    pub fn failed_outside_tests(command: &str, before: &FailingTests) -> bool {
        let shows_its_tests = |step: &Step| match &step.role {
            Role::Check(check) if matches!(check.kind, CheckKind::Lint | CheckKind::Build) => true,
            Role::Check(check) => {
                SUMMING_RUNNERS.contains(&&*check.runner)
                    && step.wiring.view.diverted.is_none()
                    && step.wiring.view.filters.is_empty()
            }
            role => *role == Role::Look,
        };
        let steps = shell::understand(command, &[]).steps;
        !before.blames_tests() && !steps.is_empty() && steps.iter().all(shows_its_tests)
    }

    pub fn runs_tests(command: &str) -> bool {
        let steps = shell::understand(command, &[]).steps;
        steps.iter().any(|step| matches!(&step.role, Role::Check(it) if it.kind == CheckKind::Test))
    }

    /// Whether the command sends a test runner's output to a file, so that only its exit code tells.
    pub fn hides_tests(command: &str) -> bool {
        shell::understand(command, &[]).steps.iter().any(|step| {
            matches!(&step.role, Role::Check(check) if check.kind == CheckKind::Test)
                && step.wiring.view.diverted.is_some()
        })
    }

    /// For a failing run with the tests put back as they were: whether it fails as it did `before`.
    pub fn fails_as(&self, before: &FailingTests) -> bool {
        let now = self.failing_tests();
        // Where the failing tests are not known by name, as when they did not load, any counts.
        now.has_failed_test && !(before.names_test && now.names_test)
            || !now.signatures.is_disjoint(&before.signatures)
    }

    /// Whether the tests that ran were counted, so that `missing_tests` would notice one less.
    pub fn has_counts(&self) -> bool {
        self.results.executed.is_some() && !self.is_partial()
    }

    /// Whether the summaries that were seen may be only some of those that were printed.
    fn is_partial(&self) -> bool {
        self.output.contains(GAP) || self.results.is_per_package && self.is_filtered()
    }

    /// Whether a filter may have dropped some lines.
    fn is_filtered(&self) -> bool {
        let lines = self.output.lines().count();
        let mut filters = self.script.steps.iter().flat_map(|step| &step.wiring.view.filters);
        filters.any(|filter| !matches!(filter, Filter::Head(n) | Filter::Tail(n) if lines < *n))
    }

    fn ends_in_passive_filter(&self) -> bool {
        self.script.steps.last().is_some_and(|step| {
            let program = step.text.split(' ').next().unwrap_or_default();
            step.wiring.filter && among(paths::file_name(program), PASSIVE_FILTERS)
        })
    }

    /// Whether the output shows a runner starting: pytest's banner, or its command as `make` echoes it.
    fn shows_runner_start(&self) -> bool {
        self.output.lines().take(20).any(|line| {
            line.contains("= test session starts =")
                || CheckOutput::new(text::head(line, 400), "").always_sums_up()
        })
    }

    fn always_sums_up(&self) -> bool {
        // `pytest > log || cat log` prints only when it fails.
        !self.command.contains("||")
            && self.script.steps.iter().any(|step| {
                let Role::Check(check) = &step.role else { return false };
                (SUMMING_RUNNERS.contains(&&*check.runner) || check.runner == "npm test")
                    && step.wiring.view.diverted.is_none()
                    && step
                        .wiring
                        .view
                        .filters
                        .iter()
                        .all(|filter| matches!(filter, Filter::Tail(_)))
            })
    }
}

impl FailingTests {
    /// Whether the output held an error of any tool, such as a linter.
    pub fn reports_errors(&self) -> bool {
        !self.signatures.is_empty()
    }

    /// Whether the check failed because of its tests, and not for some other reason.
    pub fn blames_tests(&self) -> bool {
        self.has_failed_test || !self.unloaded.is_empty()
    }
}

impl std::fmt::Display for Challenge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::ReportsFailure => "exits 0, but its output reports a failure",
            Self::NoTests => "exits 0, but ran no tests",
            Self::HiddenResult => "hides the runner's exit code, and its output shows no pass",
        })
    }
}

/// A task such as "write a test that reproduces the bug" has a check that wants the tests to fail.
fn expects_failure(command: &str, script: &Script) -> bool {
    let is_negated = |step: &Step| {
        matches!(step.role, Role::Check(_))
            && step.wiring.view.filters.is_empty()
            && command.contains(&format!("! {}", step.text))
    };
    let wants_failure = |pattern: &String| pattern.to_lowercase().contains("fail");
    let greps_for_failure = !command.contains("! ")
        && script.steps.iter().filter_map(|step| step.wiring.view.filters.last()).any(|filter| {
            matches!(filter, Filter::Grep { patterns, invert: false, .. } if patterns.iter().all(wants_failure))
        });
    script.steps.iter().any(is_negated)
        || greps_for_failure
        || ["$? -ne 0", "$? != 0", "$? -eq 1", "$? = 1"].iter().any(|it| command.contains(it))
}

/// `FAILED` or `FAIL` as a word, unless a zero beside it counts them.
fn says_failed(line: &str) -> bool {
    let line = text::plain(line);
    let words: Vec<&str> = line
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .collect();
    words.iter().any(|word| matches!(*word, "FAILED" | "FAIL")) && {
        let is_zero =
            |pair: &[&str]| matches!(pair, ["0", "FAILED" | "FAIL"] | ["FAILED" | "FAIL", "0"]);
        !words.windows(2).any(is_zero)
    }
}

/// A test that fails in a new way is still the same failing test.
fn signature(failure: &checks::Failure) -> u64 {
    failure.name.as_ref().map_or(failure.signature, derot_text::hash::of)
}

/// A file's name up to its first dot.
fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
