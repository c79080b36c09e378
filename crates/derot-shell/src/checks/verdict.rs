//! One check's outcome and failures, from its state and its share of the output.

use super::cause::{self, Rank};
use super::output::{self, Found, Mark, Says};
use super::states::StepState;
use super::{Check, CheckKind, Failure, Outcome, Void, signature};
use crate::shell::check::runners::Family;
use crate::shell::wiring::{Filter, Stderr, View};

const MAX_FAILURES: usize = 20;

/// All that is known about one check.
pub(super) struct Evidence<'a> {
    pub check: &'a Check,
    pub view: &'a View,
    /// The part of the output that it could have printed.
    pub lines: &'a [&'a str],
    /// Where `lines` starts in the output.
    pub offset: usize,
    pub marks: Vec<&'a Mark>,
    /// No other step could have printed much of `lines`.
    pub alone: bool,
    /// Other checks may have printed some of `lines`, but nothing else did.
    pub among_checks: bool,
    /// Each of `lines` is a banner, or says that something passed.
    pub is_explained: bool,
    /// The host or the tool left part of the output out.
    pub has_gap: bool,
    /// The command line has ended.
    pub ended: bool,
}

impl Evidence<'_> {
    /// Whether the output shows a failure. `suspect` is set when an exit code allows one.
    pub fn shows_failure(&self, suspect: bool) -> bool {
        let last = |is: fn(&Mark) -> bool| self.marks.iter().rposition(|mark| is(mark));
        let passed =
            last(|mark| matches!(mark.says, Says::Passed { .. }) && mark.kind == CheckKind::Test);
        let closed = last(|mark| mark.says == Says::Passed { closes: true });
        let failed = self.marks.iter().enumerate().any(|(index, mark)| match &mark.says {
            Says::Failed { closes: false }
            | Says::TaskFailed(_)
            | Says::Incomplete
            | Says::Hook { failed: true } => true,
            // A test may run a test runner, or pass when retried.
            Says::Failed { closes: true } => suspect || closed < Some(index),
            Says::Found(found) if found.name.is_some() => suspect || closed < Some(index),
            Says::Found(_) => suspect || passed < Some(index),
            _ => false,
        });
        failed
            || self.alone && self.marks.is_empty() && self.died()
            || !self.unformatted().is_empty()
    }

    pub fn outcome(&self, state: StepState) -> Outcome {
        let has = |is: fn(&Says) -> bool| self.marks.iter().any(|mark| is(&mark.says));
        let ran_nothing = self.ran_nothing();
        let any_failed = has(|says| matches!(says, Says::Failed { .. } | Says::Found(_)));
        let last_summary = self
            .marks
            .iter()
            .rfind(|mark| matches!(mark.says, Says::Passed { .. } | Says::Failed { .. }));
        match state {
            StepState::Killed | StepState::Skipped => Outcome::Unknown,
            StepState::Failed if ran_nothing && !any_failed && self.cause().0 < Rank::Error => {
                Outcome::Unknown
            }
            StepState::Failed => Outcome::Failed,
            _ if !self.unformatted().is_empty() => Outcome::Failed,
            _ if ran_nothing
                || self.check.runner == "gofmt"
                    && self.lines.iter().any(|line| line.ends_with(".go")) =>
            {
                Outcome::Unknown
            }
            // A script or the host may have swallowed the exit code.
            StepState::Succeeded if self.alone && self.ends_failed() => Outcome::Failed,
            StepState::Succeeded
                if last_summary.is_some_and(|mark| mark.says == Says::Failed { closes: true }) =>
            {
                Outcome::Unknown
            }
            StepState::Succeeded => Outcome::Passed,
            _ if has(|says| matches!(says, Says::Failed { .. })) => Outcome::Unknown,
            _ if self.shows_pass() || self.is_silent() => Outcome::Passed,
            _ => Outcome::Unknown,
        }
    }

    /// Why a run with no known outcome is sure to prove nothing.
    pub fn void(&self, state: StepState) -> Option<Void> {
        let is_head = |filter: &Filter| matches!(filter, Filter::Head(_));
        let has = |is: fn(&Mark) -> bool| self.marks.iter().any(|mark| is(mark));
        // These runners sum up each package, so a filter may have hidden the ones that have tests.
        let shows_all = self.view.filters.is_empty()
            || !has(|mark| matches!(mark.family, Family::Rust | Family::Go));
        if self.check.kind != CheckKind::Test {
            None
        } else if state == StepState::Killed {
            let got_to_its_end = has(|mark| mark.says == Says::Passed { closes: true });
            (!got_to_its_end && !self.view.filters.iter().any(is_head)).then_some(Void::CutShort)
        } else {
            (self.ran_nothing() && shows_all && !self.has_gap).then_some(Void::NoTests)
        }
    }

    fn ran_nothing(&self) -> bool {
        let tested =
            |mark: &&Mark| mark.kind == CheckKind::Test && matches!(mark.says, Says::Passed { .. });
        // Some runners report a pass when they have skipped every test.
        let skipped_all = || {
            let skips = ["OK (skipped=", "--- SKIP", " pending"];
            self.lines.len() < 200
                && self.view.filters.is_empty()
                && self.lines.iter().any(|line| skips.iter().any(|it| line.contains(it)))
                && super::test_results(&self.lines.join("\n")).executed == Some(0)
        };
        self.check.kind == CheckKind::Test
            && match self.marks.iter().any(tested) {
                true => skipped_all(),
                false => self.marks.iter().any(|mark| mark.says == Says::NoTests),
            }
    }

    /// The failures of a failed run, and whether they are all of them.
    pub fn failures(&self) -> (Vec<Failure>, bool) {
        let unformatted = self.unformatted();
        let marked = self.marks.iter().filter_map(|mark| match &mark.says {
            Says::Found(found) => Some(found),
            _ => None,
        });
        let found: Vec<&Found> = marked.chain(&unformatted).collect();
        let has_tests = found.iter().any(|found| found.name.is_some());
        let mut failures: Vec<Failure> = Vec::new();
        let mut complete = self.is_whole();
        for (index, one) in found.iter().enumerate() {
            let better = |(i, other): (usize, &&Found)| {
                (!other.brief || (other.message.len(), index) > (one.message.len(), i))
                    && is_same_test(one, other)
            };
            // Tests quote diagnostics, and in one run only Go has both.
            let is_quoted = has_tests
                && one.name.is_none()
                && self.check.kind == CheckKind::Test
                && !one.location.as_ref().is_some_and(|place| place.contains(".go:"));
            if is_quoted || one.brief && found.iter().enumerate().any(better) {
                continue;
            } else if failures.len() == MAX_FAILURES {
                complete = false;
                break;
            }
            let failure = one.failure();
            if !failures.iter().any(|known| known.signature == failure.signature) {
                failures.push(failure);
            }
        }
        if failures.is_empty() {
            let summary = self.marks.iter().rfind(|mark| matches!(mark.says, Says::Failed { .. }));
            let line = match (self.cause(), summary) {
                ((rank, _), Some(mark)) if rank < Rank::Error => {
                    self.lines[mark.line - self.offset]
                }
                ((_, line), _) => line,
            };
            // An assertion with its values is a failure of its own, even in an unknown format.
            let asserts = ["AssertionError: ", "xpected"].iter().any(|word| line.contains(word));
            let assertion =
                self.lines.iter().find(|line| line.contains("xpected") && line.contains("but "));
            let line = assertion.filter(|_| !asserts).map_or(line, |line| line);
            return (
                vec![signature::failure(None, line, None, !asserts && assertion.is_none())],
                false,
            );
        }
        // Tests that did not compile, or that had no summary, did not all run.
        let summed_up = self.marks.iter().any(|mark| matches!(mark.says, Says::Failed { .. }));
        let all_ran = if has_tests { summed_up } else { self.check.kind != CheckKind::Test };
        let summary = self.marks.iter().rfind(|mark| mark.says == Says::Failed { closes: true });
        let counted =
            summary.map_or(0, |mark| output::failed_count(self.lines[mark.line - self.offset]));
        complete &= all_ran && counted <= failures.len() && self.check.kind != CheckKind::Mixed;
        (failures, complete)
    }

    /// The runner's last word on the matter is a failure.
    fn ends_failed(&self) -> bool {
        let last = self
            .marks
            .iter()
            .rfind(|mark| matches!(mark.says, Says::Passed { .. } | Says::Failed { .. }));
        let is_error = |mark: &&Mark| match &mark.says {
            Says::Found(found) if self.check.kind == CheckKind::Test => found.name.is_some(),
            Says::Found(_) => self.lines[mark.line - self.offset].contains("error"),
            _ => false,
        };
        match last {
            Some(mark) => matches!(mark.says, Says::Failed { .. }),
            None => self.marks.iter().any(is_error),
        }
    }

    fn cause(&self) -> (Rank, &str) {
        cause::best(self.lines)
    }

    /// The tool did not start, or an exception was the last that it printed.
    fn died(&self) -> bool {
        let (rank, line) = cause::best(&self.lines[self.lines.len().saturating_sub(12)..]);
        let is_last = self.lines.iter().rfind(|line| !line.is_empty()) == Some(&line);
        // Tools get past some refusals, such as one to write a cache.
        rank == Rank::Fatal
            && !cause::is_refusal(line)
            && (is_last && !self.is_cut()
                || self.lines.len() <= 12 && cause::is_environmental(line))
    }

    fn shows_pass(&self) -> bool {
        let wanted = |mark: &&&Mark| {
            matches!(mark.says, Says::Passed { .. })
                && (self.check.kind != CheckKind::Test
                    || matches!(mark.kind, CheckKind::Test | CheckKind::Mixed))
                || matches!(mark.says, Says::Hook { .. })
        };
        let Some(mark) = self.marks.iter().rfind(wanted) else { return false };
        let is_final = mark.says == Says::Passed { closes: true } && !self.is_task();
        let later = &self.lines[mark.line - self.offset + 1..];
        let is_calm = !self.alone || cause::best(later).0 < Rank::Error;
        is_calm && (is_final || self.ended && !self.is_cut() && self.would_show_errors())
    }

    /// Nothing was printed by a tool that prints only when it fails.
    fn is_silent(&self) -> bool {
        let is_quiet_tool = matches!(self.check.kind, CheckKind::Build | CheckKind::Lint)
            || self.check.runner == "go test" && !self.view.filters.is_empty();
        is_quiet_tool
            && self.ended
            && self.view.stderr != Stderr::Lost
            && !self.is_cut()
            && self.would_show_errors()
            && self.marks.is_empty()
            && self.is_explained
    }

    /// Whether a failure would have got past the filters.
    fn would_show_errors(&self) -> bool {
        let runner = self.check.runner.as_str();
        let sample = match Family::of(runner) {
            Family::Rust => "error",
            _ if runner == "go test" => "FAIL",
            _ if runner == "tsc" || runner.contains("tsc") || runner.contains("type") => {
                "a.ts(1,1): error TS"
            }
            _ if matches!(
                runner,
                "mypy" | "pyright" | "eslint" | "cc" | "javac" | "dotnet build"
            ) =>
            {
                "a: error"
            }
            Family::Jvm => "BUILD FAIL",
            _ => "",
        };
        self.view.diverted.is_none()
            && self.view.filters.iter().all(|filter| match filter {
                Filter::Head(count) | Filter::Tail(count) => *count > 0,
                Filter::Grep { patterns, invert: true, .. } => !patterns.iter().any(|pattern| {
                    pattern.len() < 2
                        || ["err", "fail", ".ts", ".go", ".py", "src"]
                            .iter()
                            .any(|word| pattern.to_lowercase().contains(word))
                }),
                Filter::Grep { patterns, ignore_case, .. } => patterns.iter().any(|pattern| {
                    let (sample, pattern) = if *ignore_case {
                        (sample.to_lowercase(), pattern.to_lowercase())
                    } else {
                        (sample.to_owned(), pattern.clone())
                    };
                    let shows_results = Family::of(runner) == Family::Rust
                        && pattern.trim_start_matches('^').starts_with("test result")
                        && !pattern.contains("ok")
                        && !self.marks.is_empty();
                    let matches = pattern
                        .strip_prefix('^')
                        .map_or(sample.contains(&pattern), |start| sample.starts_with(start));
                    shows_results || matches && pattern.len() >= 3 && !pattern.contains("a.ts")
                }),
                Filter::Other => false,
            })
    }

    /// `head` may have dropped the end.
    fn is_cut(&self) -> bool {
        self.view.filters.iter().enumerate().any(|(index, filter)| {
            matches!(filter, Filter::Head(count) if self.lines.len() >= *count || index + 1 < self.view.filters.len())
        })
    }

    fn is_whole(&self) -> bool {
        let kept_all = |filter: &Filter| matches!(filter, Filter::Head(count) | Filter::Tail(count) if self.lines.len() < *count);
        self.ended
            && self.view.diverted.is_none()
            && self.view.filters.iter().all(kept_all)
            && !self.marks.iter().any(|mark| mark.says == Says::Incomplete)
            && !self.has_gap
    }

    fn is_task(&self) -> bool {
        super::attribute::is_task(self.check)
    }

    /// `gofmt -l` lists files and still exits with 0.
    fn unformatted(&self) -> Vec<Found> {
        let lines =
            if self.check.runner == "gofmt" && self.among_checks { self.lines } else { &[] };
        let paths = lines.iter().filter_map(|line| match line.strip_prefix("diff ") {
            Some(rest) => rest.rsplit(' ').next(),
            None => Some(*line).filter(|line| line.ends_with(".go") && !line.contains(' ')),
        });
        let found = paths.map(|path| Found {
            message: "not formatted".to_owned(),
            location: Some(path.to_owned()),
            ..Found::default()
        });
        found.take(MAX_FAILURES + 1).collect()
    }
}

/// Lists often give a test's name without its suite.
fn is_same_test(brief: &Found, other: &Found) -> bool {
    let Some((short, long)) = brief.name.as_deref().zip(other.name.as_deref()) else {
        return false;
    };
    long.strip_suffix(short)
        .is_some_and(|suite| suite.is_empty() || suite.ends_with(['›', '>', ' ']))
}
