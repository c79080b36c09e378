//! Lines that sum up a run, and the last words of task runners and git hooks.

use super::{At, Mark, Says, starts, without};
use crate::checks::CheckKind::{self, Build, Lint, Mixed, Test};
use crate::shell::check::runners::Family::{self, Any, C, DotNet, Go, Js, Jvm, Python, Ruby, Rust};

pub(super) fn read(at: &At) -> Option<Mark> {
    let (family, kind, says) = if at.line.starts_with(|c: char| c.is_ascii_digit()) {
        counted(at)
    } else {
        tests(at).or_else(|| builds_and_lints(at.line)).or_else(|| runners(at))
    }?;
    at.says(family, kind, says)
}

pub(in crate::checks) fn failed_count(summary: &str) -> usize {
    count(summary, &["fail", "error", "exception"])
}

type Summary = Option<(Family, CheckKind, Says)>;

const PASSED: Says = Says::Passed { closes: false };
const FAILED: Says = Says::Failed { closes: false };

/// Lines that start with a number.
fn counted(at: &At) -> Summary {
    let line = at.line;
    let (count, rest) = line.split_once(' ')?;
    let count: usize = count.trim_end_matches('%').parse().ok()?;
    let zero = |says| if count == 0 { says } else { FAILED };
    Some(match rest {
        "fail" if count == 0 && at.before(3).any(|line| line == "0 pass") => {
            (Js, Test, Says::NoTests)
        }
        "fail" if count == 0 => (Js, Test, Says::Passed { closes: true }),
        "fail" => (Js, Test, Says::Failed { closes: true }),
        "failing" | "failed" | "test failed." | "tests failed." => (Js, Test, zero(PASSED)),
        "error" | "errors" if at.before(1).any(|line| line.ends_with(" fail")) => {
            (Js, Test, FAILED)
        }
        "error" | "errors" => (Jvm, Build, zero(PASSED)),
        "issues." | "issues:" => (Go, Lint, zero(PASSED)),
        _ if starts(rest, &["passing (", "passed ("]) => {
            (Js, Test, if count == 0 { Says::NoTests } else { PASSED })
        }
        _ if is_pytest(line) => (Python, Test, tally(line, true)),
        _ if starts(rest, &["example, ", "examples, ", "runs, "]) => {
            (Ruby, Test, tally(line, true))
        }
        _ if starts(rest, &["test, ", "tests, ", "doctests, "]) && rest.contains(" failure") => {
            (Any, Test, tally(line, true))
        }
        _ if rest.starts_with("tests completed, ") => (Jvm, Test, tally(line, false)),
        _ if rest.starts_with("tests passed, ") => (C, Test, tally(line, true)),
        _ if starts(rest, &["error, ", "errors, "]) && rest.contains(" information") => {
            (Python, Build, zero(PASSED))
        }
        _ if starts(rest, &["file inspected, ", "files inspected, "]) => {
            match rest.contains("no offenses") {
                true => (Ruby, Lint, PASSED),
                false if rest.contains("corrected") => return None,
                false => (Ruby, Lint, FAILED),
            }
        }
        _ if starts(rest, &["file would be reformatted", "files would be reformatted"]) => {
            (Python, Lint, FAILED)
        }
        _ if rest.ends_with(" already formatted")
            || rest.ends_with(" would be left unchanged.") =>
        {
            (Python, Lint, PASSED)
        }
        _ => return None,
    })
}

fn tests(at: &At) -> Summary {
    let line = without(without(at.line, "[INFO] "), "[ERROR] ");
    let has = |prefix| line.starts_with(prefix);
    let (family, says) = match line.bytes().next()? {
        b'=' | b'n' | b't'
            if line.trim_start_matches(['=', ' ']).starts_with("tests finished: ") =>
        {
            (Any, tally(line, true))
        }
        b'=' | b'n' if is_pytest(line.trim_matches(['=', ' '])) => (Python, tally(line, true)),
        b'!' if line.contains(" stopping after ") || line.contains(" Interrupted: ") => {
            (Python, Says::Incomplete)
        }
        b't' if has("test result: ") => (Rust, tally(line, false)),
        b'S' if has("Summary [") => (Rust, tally(line, true)),
        b'e' if has("error: test failed") || has("error: doctest failed") => {
            (Rust, Says::Incomplete)
        }
        b'e' if has("error: test run failed")
            || has("error: ") && line.ends_with(" failed:") && line.contains(" target") =>
        {
            (Rust, FAILED)
        }
        b'O' if has("OK") => match at.before(4).find_map(|line| line.strip_prefix("Ran ")) {
            Some(ran) if ran.starts_with("0 ") => (Python, Says::NoTests),
            Some(_) => (Python, Says::Passed { closes: true }),
            None if has("OK (skipped=") || has("OK (expected failures=") => {
                (Python, Says::Passed { closes: true })
            }
            None if has("OK (") && line.contains(" test") => (Any, Says::Passed { closes: true }),
            None => return None,
        },
        b'F' if starts(line, &["FAILED (failures=", "FAILED (errors="]) => {
            (Python, Says::Failed { closes: true })
        }
        b'F' if line == "FAILURES!" || line == "FAILURES!!!" => (Any, FAILED),
        b'F' | b'P' if has("Failed!  -") || has("Passed!  -") => (DotNet, tally(line, false)),
        b'F' if line
            .strip_prefix("FAIL")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('\t')) =>
        {
            (Go, FAILED)
        }
        b'o' if line
            .strip_prefix("ok  ")
            .is_some_and(|rest| rest.contains('\t') || rest.ends_with(['s', ')', ']'])) =>
        {
            (Go, if line.ends_with("[no tests to run]") { Says::NoTests } else { PASSED })
        }
        b'?' if line.ends_with("[no test files]") => (Go, Says::NoTests),
        b'N' if starts(
            line,
            &[
                "No tests found",
                "No test files found",
                "No tests were found",
                "NO TESTS RAN",
                "No test matches",
                "No test is available",
            ],
        ) =>
        {
            (Any, Says::NoTests)
        }
        b'T' if has("Tests run: ") => (Jvm, tally(line, false)),
        b'T' if has("Test summary: ") => (DotNet, tally(line, false)),
        b'T' if (has("Tests: ") || has("Tests  ")) && !line.contains("Assertions:") => {
            (Js, tally(line, true))
        }
        b'T' | b'E'
            if starts(line, &["Test Suites: ", "Test Files ", "Errors  "])
                && matches!(tally(line, false), Says::Failed { .. }) =>
        {
            (Js, FAILED)
        }
        b'E' if has("Executed ") && line.contains(", with ") => (Any, tally(line, false)),
        b'[' if has("[  PASSED  ] ") => (C, tally(line, false)),
        b'#' | 0xE2 => match line
            .trim_start_matches(['#', 'ℹ'])
            .strip_prefix(" fail ")?
            .parse::<usize>()
            .ok()?
        {
            0 if at.before(1).any(|line| line.ends_with(" pass 0")) => (Js, Says::NoTests),
            0 => (Js, Says::Passed { closes: true }),
            _ => (Js, Says::Failed { closes: true }),
        },
        _ => return None,
    };
    Some((family, Test, says))
}

fn builds_and_lints(line: &str) -> Summary {
    let line = without(line, "[INFO] ");
    let has = |prefix| line.starts_with(prefix);
    Some(match line.bytes().next()? {
        b'F' if has("Finished ") && line.contains(" target(s) in ") => (Rust, Build, PASSED),
        b'e' if starts(
            line,
            &["error: could not compile", "error: aborting due to", "error: could not document"],
        ) =>
        {
            (Rust, Build, FAILED)
        }
        b'F' if has("Found ")
            && line.split(' ').nth(2).is_some_and(|word| word.starts_with("error")) =>
        {
            let is_clean = has("Found 0 ") || line.ends_with(", 0 remaining).");
            (Any, Mixed, if is_clean { PASSED } else { FAILED })
        }
        b'F' if has("Failed to compile") => (Js, Build, FAILED),
        b'S' if has("Success: no issues found") => (Python, Build, PASSED),
        b'Y' if has("Your code has been rated at 10.00/10") => (Python, Lint, PASSED),
        b'A' if has("All checks passed!") => (Python, Lint, PASSED),
        b'A' if has("All matched files use Prettier") => (Js, Lint, PASSED),
        b'[' if has("[warn] Code style issues") => (Js, Lint, FAILED),
        b'C' if has("Checked ") && line.contains(" file") && line.contains(" in ") => {
            (Js, Lint, PASSED)
        }
        b'E' if has("ESLint found too many warnings") => (Js, Lint, FAILED),
        b'B' if has("BUILD SUCCESS") => (Jvm, Mixed, PASSED),
        b'B' if has("BUILD FAIL") => (Jvm, Mixed, FAILED),
        b'B' if has("Build succeeded") => (DotNet, Build, PASSED),
        b'B' if has("Build FAILED") || has("Build failed with ") => (DotNet, Build, FAILED),
        b'B' | b'b' if has("Build complete!") || has("build succeeded") => (Any, Build, PASSED),
        b'*' if has("** ") && line.ends_with(" SUCCEEDED **") => (Any, Mixed, PASSED),
        b'*' if has("** ") && line.ends_with(" FAILED **") => (Any, Mixed, FAILED),
        b'[' if has("[100%] Built target") => (C, Build, PASSED),
        b'n' if has("ninja: no work to do") => (C, Build, PASSED),
        b'n' if has("ninja: build stopped") => (C, Build, FAILED),
        b'T' if has("Tasks: ") && line.contains(" successful, ") => {
            let mut counts = line.split(' ').filter_map(|word| word.parse::<usize>().ok());
            (Any, Mixed, if counts.next() == counts.next() { PASSED } else { FAILED })
        }
        0xE2 if has("✖ ") && line.contains(" problem") && line.contains(" error") => {
            (Js, Lint, if line.contains("(0 errors") { PASSED } else { FAILED })
        }
        0xC3 if has("× Some errors were emitted") || has("× Some warnings were emitted") => {
            (Js, Lint, FAILED)
        }
        0xE2 if has("✓ built in ") => (Js, Build, PASSED),
        0xE2 if has("✔ No ESLint warnings or errors") => (Js, Lint, PASSED),
        _ => return None,
    })
}

fn runners(at: &At) -> Summary {
    let line = at.line;
    let has = |prefix| line.starts_with(prefix);
    let quoted = |text: &str| text.split(['"', '`']).nth(1).unwrap_or_default().to_owned();
    let says = match line.bytes().next()? {
        b'm' | b'g' if (has("make") || has("gmake")) && line.contains(": *** [") => {
            let target = line.split(['[', ']']).nth_back(1)?;
            Says::TaskFailed(target.rsplit(": ").next()?.to_owned())
        }
        b'e' if starts(line, &["error: script \"", "error: Recipe `"]) => {
            Says::TaskFailed(quoted(line))
        }
        b't' if has("task: Failed to run task") => Says::TaskFailed(quoted(line)),
        b'n' if has("npm error Lifecycle script") || has("npm ERR! Lifecycle script") => {
            Says::TaskFailed(quoted(line))
        }
        b'E' if has("ERROR task failed") => {
            let label = at.lines.raw[at.index].split(['[', ']']).nth(1);
            Says::TaskFailed(label.unwrap_or_default().to_owned())
        }
        b'E' | b'e' | b'n' | b'r' | 0xE2
            if starts(
                line.trim_start(),
                &[
                    "ELIFECYCLE",
                    "ERR_PNPM_RECURSIVE_",
                    "ERROR  run failed",
                    "error Command failed",
                    "npm ERR! Test failed",
                    "npm ERR! code ELIFECYCLE",
                    "rake aborted!",
                ],
            ) =>
        {
            Says::TaskFailed(String::new())
        }
        b'h' if has("husky - ") && (line.contains(" failed") || line.contains(" exited with")) => {
            Says::Hook { failed: true }
        }
        b'[' if has("[FAILED] ") => Says::Hook { failed: true },
        b'[' if has("[STARTED] Running tasks") => Says::Hook { failed: false },
        0xF0 if has("🥊 ") && !line.contains("lefthook") => Says::Hook { failed: true },
        b's' if has("summary: (done in") => Says::Hook { failed: false },
        _ if line.ends_with("..Passed") => Says::Hook { failed: false },
        _ if line.ends_with("..Failed") => Says::Hook { failed: true },
        _ => return None,
    };
    Some((Any, Mixed, says))
}

/// `3 failed, 1 passed in 0.2s`
pub(in crate::checks) fn is_pytest(line: &str) -> bool {
    if !line.starts_with(|c: char| c.is_ascii_digit()) && !line.starts_with("no tests ran") {
        return false;
    }
    let Some((counts, time)) = line.rsplit_once(" in ") else { return false };
    let is_count = |part: &str| {
        part.split_once(' ').is_some_and(|(count, what)| {
            count.parse::<usize>().is_ok()
                && starts(
                    what,
                    &[
                        "passed",
                        "failed",
                        "error",
                        "skipped",
                        "deselected",
                        "warning",
                        "xfailed",
                        "xpassed",
                        "rerun",
                        "subtests",
                    ],
                )
        })
    };
    time.starts_with(|c: char| c.is_ascii_digit())
        && (counts == "no tests ran" || counts.split(", ").all(is_count))
}

fn tally(line: &str, closes: bool) -> Says {
    let ran = ["pass", "test", "example", "run", "succeeded", "xfail", "doctest"];
    match (failed_count(line), count(line, &ran)) {
        (0, 0) => Says::NoTests,
        (0, _) => Says::Passed { closes },
        _ => Says::Failed { closes },
    }
}

/// Adds up counts written as `3 failed`, `3 tests failed`, `Failed: 3` or `failures=3`.
pub(in crate::checks) fn count(line: &str, labels: &[&str]) -> usize {
    let counts = line.split([',', ';', '|', '(']).filter_map(|part| {
        let words: Vec<_> =
            part.split([' ', '%', '=', ')']).filter(|word| !word.is_empty()).collect();
        let (at, count) = words
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, word.parse::<usize>().ok()?)))?;
        let label = match &words[at + 1..] {
            [] if words.first() == Some(&"expected") => return None,
            [] => words[..at].last()?,
            ["tests" | "test", label @ "failed", ..] | [label, ..] => label,
        };
        starts(&label.to_ascii_lowercase(), labels).then_some(count)
    });
    counts.fold(0, usize::saturating_add)
}
