//! Lines that give one test's name and outcome.
//!
//! A runner lists passes and failures in the same form, so a name that is read from a failing run
//! can be looked up in a passing one.

use crate::checks::output::untimed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Passed,
    Failed,
    Skipped,
}

pub(super) struct Listed<'a> {
    /// With its file, suite and parameters, where the runner prints them.
    pub id: &'a str,
    short: &'a str,
    pub state: State,
}

impl Listed<'_> {
    /// Without its file, line and parameters, which honest work may change.
    pub fn name(&self) -> String {
        derot_text::text::head(self.short.trim(), 200).to_owned()
    }
}

pub(super) fn read(line: &str) -> Option<Listed<'_>> {
    let readers = [go, dotted, tap, ticked, pytest];
    // A file that did not load is listed as one failure, and later under the names of its tests.
    let is_unloaded = |it: &Listed| it.state == State::Failed && super::is_file_name(it.short);
    readers.iter().find_map(|read| read(line)).filter(|it| !is_unloaded(it))
}

fn state(word: &str) -> Option<State> {
    Some(match word.split([' ', ',', ':']).next()? {
        "ok" | "PASS" | "PASSED" | "XPASS" => State::Passed,
        "FAIL" | "FAILED" | "ERROR" => State::Failed,
        "SKIP" | "SKIPPED" | "XFAIL" | "skipped" | "ignored" | "expected" => State::Skipped,
        _ => return None,
    })
}

/// `--- PASS: TestTotal (0.00s)`
fn go(line: &str) -> Option<Listed<'_>> {
    let (word, name) = line.strip_prefix("--- ")?.split_once(": ")?;
    Some(Listed { id: untimed(name), short: untimed(name), state: state(word)? })
}

/// cargo's `test cart::adds ... ok`, and unittest's `test_adds (test_cart.Totals) ... ok`.
fn dotted(line: &str) -> Option<Listed<'_>> {
    let (id, word) = line.split_once(" ... ")?;
    let short = match id.strip_prefix("test ") {
        Some(name) => name.split(" (line ").next()?.trim_end_matches(" - should panic"),
        None => id.split_once(" (").filter(|(name, _)| name.starts_with("test"))?.0,
    };
    // unittest lists a module that did not load as a test, and a subtest only when it fails.
    let is_test = !id.contains("_FailedTest") && !id.contains(") (") && !id.contains(") [");
    Some(Listed { id, short, state: state(word).filter(|_| is_test)? })
}

/// `not ok 1 - adds` or `ok 2 - adds # SKIP`
fn tap(line: &str) -> Option<Listed<'_>> {
    let (number, id) =
        line.strip_prefix("not ").unwrap_or(line).strip_prefix("ok ")?.split_once(" - ")?;
    number.parse::<usize>().ok()?;
    let state = if line.starts_with("ok") { State::Passed } else { State::Failed };
    let (id, state) = without_directive(id).map_or((id, state), |id| (id, State::Skipped));
    Some(Listed { id, short: id, state })
}

/// `✓ adds (3 ms)`, as jest, vitest, mocha, bun and node print it with small differences.
fn ticked(line: &str) -> Option<Listed<'_>> {
    let (mark, rest) = line.split_once(' ')?;
    let state = match mark {
        "✓" | "✔" | "√" | "(pass)" => State::Passed,
        "✕" | "✖" | "×" | "✗" | "(fail)" => State::Failed,
        "○" | "↓" | "﹣" | "(skip)" => State::Skipped,
        _ => return None,
    };
    let (rest, state) = without_directive(rest).map_or((rest, state), |it| (it, State::Skipped));
    let rest = rest.strip_prefix("skipped ").filter(|_| mark == "○").unwrap_or(rest);
    let is_time = |word: &str| word.strip_suffix("ms").is_some_and(|it| it.parse::<f64>().is_ok());
    let id = rest.rsplit_once(' ').filter(|(_, word)| is_time(word)).map_or(rest, |(id, _)| id);
    // vitest ticks whole files as well, and build tools use the same signs for their own news.
    let is_file = id.ends_with(" test)") || id.ends_with(" tests)") || id.ends_with(" skipped)");
    let is_news = id == "failing tests:" || id.contains(" problem") && id.contains(" error");
    let id = untimed(id);
    (!is_file && !is_news).then_some(Listed { id, short: id.rsplit(" > ").next()?, state })
}

fn without_directive(name: &str) -> Option<&str> {
    name.split_once(" # SKIP").or_else(|| name.split_once(" # TODO")).map(|(name, _)| name)
}

/// `tests/a.py::test_total PASSED [ 50%]`, or `FAILED tests/a.py::test_total - assert 4 == 3`.
fn pytest(line: &str) -> Option<Listed<'_>> {
    line.contains(".py::").then_some(())?;
    let (id, state) = match state(line) {
        Some(state) => (line.split_once(' ')?.1.split(" - ").next()?, state),
        None => {
            let mut gaps = line.match_indices(' ').map(|(at, _)| at);
            gaps.find_map(|at| Some((&line[..at], state(&line[at + 1..])?)))?
        }
    };
    let short = id.split_once(".py::")?.1.split(['[', ' ']).next()?;
    Some(Listed { id, short, state })
}
