//! Whether what a plan promised as evidence exists. Nothing that a plan names is ever run.

use derot_session::ledger::Ledger;
use derot_session::ledger::calls::{Class, Ending};
use derot_shell::checks::{Check, Outcome};
use derot_shell::shell;
use derot_text::text;
use serde::{Deserialize, Serialize};

/// A command that was seen to run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    pub outcome: Outcome,
    /// Code changed afterwards.
    pub stale: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Found,
    Unknown,
    Missing,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub promise: String,
    pub state: State,
    pub note: String,
}

pub struct Facts<'a> {
    pub ran: &'a [CommandRun],
    /// Whether `ran` comes from a log, so that a command which it lacks did not run.
    pub has_log: bool,
    pub exists: &'a dyn Fn(&str) -> bool,
    /// Whether any of the project's files holds this text.
    pub mentions: &'a dyn Fn(&str) -> bool,
}

impl CommandRun {
    /// The checks, then other commands among the latest.
    pub fn all_in(ledger: &Ledger) -> Vec<Self> {
        let checks = ledger.checks.all.iter().map(|record| Self {
            command: record.ran.command.clone(),
            outcome: record.outcome,
            stale: record.ran.changes < ledger.files.changes,
        });
        let others = ledger.calls.commands.iter().filter(|call| call.class == Class::Other);
        let others = others.map(|call| Self {
            command: call.label.trim_matches(['`', ' ']).to_owned(),
            outcome: if call.ending == Ending::Fine { Outcome::Passed } else { Outcome::Failed },
            stale: false,
        });
        checks.chain(others).collect()
    }

    pub fn line(&self) -> String {
        let outcome = match self.outcome {
            Outcome::Passed => "passed",
            Outcome::Failed => "failed",
            Outcome::Unknown => "ran, with no clear result",
        };
        let stale = if self.stale { ", but code changed after it" } else { "" };
        format!("{} {outcome}{stale}", text::code(&text::excerpt(&self.command, 200)))
    }
}

impl Facts<'_> {
    /// A promise is as good as the weakest thing that it names in backticks.
    pub fn piece(&self, promise: &str) -> Evidence {
        let names = promise.split('`').skip(1).step_by(2).map(str::trim);
        let judged = names.filter(|name| !name.is_empty()).map(|name| self.judge(name));
        let (state, note) = judged
            .max_by_key(|(state, _)| *state as u8)
            .unwrap_or((State::Unknown, "it names no file, test or command".to_owned()));
        Evidence { promise: text::excerpt(promise, 300), state, note: text::excerpt(&note, 300) }
    }

    fn judge(&self, name: &str) -> (State, String) {
        let (code, check) = (text::code(name), check_in(name));
        let covers = |ran: &&CommandRun| {
            text::one_line(&ran.command).contains(&text::one_line(name))
                && (check.is_some() || name.contains(' '))
                || check_in(&ran.command).zip(check.as_ref()).is_some_and(|(a, b)| a.covers(b))
        };
        let is_good = |ran: &&CommandRun| ran.outcome == Outcome::Passed && !ran.stale;
        if let Some(ran) = self.ran.iter().filter(covers).max_by_key(is_good) {
            // Only a check must pass: a plan may promise to show an error.
            let is_enough = is_good(&ran) || check.is_none();
            return (if is_enough { State::Found } else { State::Missing }, ran.line());
        }
        let (path, test) = name.split_once("::").unwrap_or((name, ""));
        let test = test.rsplit("::").next().unwrap_or(test).trim_end_matches("()");
        let path = path.split(':').next().unwrap_or(path);
        let is_word = |word: &str| word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let extension = path.rsplit_once('.').map_or("", |(_, end)| end);
        let is_path = !name.contains([' ', '*', '(']) && extension.starts_with(char::is_alphabetic);
        match () {
            () if check.is_some() && self.has_log => {
                (State::Missing, format!("{code} did not run"))
            }
            () if check.is_some() => (State::Unknown, format!("no log shows whether {code} ran")),
            () if !test.is_empty() && !(self.mentions)(test) => {
                (State::Missing, format!("no file has `{test}`"))
            }
            () if (self.exists)(path) => (State::Found, format!("{path} exists")),
            () if !test.is_empty() || !(is_path && name.contains('/')) && (self.mentions)(name) => {
                (State::Found, format!("{code} is in the project"))
            }
            () if is_path && !name.starts_with(['/', '~']) && !name.contains("://") => {
                (State::Missing, format!("there is no {path}"))
            }
            () if is_word(name) && name.contains(char::is_alphabetic) => {
                (State::Missing, format!("no file has {code}"))
            }
            () => (State::Unknown, format!("derot cannot confirm {code}")),
        }
    }
}

impl Evidence {
    pub fn line(&self) -> String {
        let state = match self.state {
            State::Found => "Found",
            State::Unknown => "Not confirmed",
            State::Missing => "Missing",
        };
        format!("{state}: {} ({})", self.promise, self.note)
    }
}

fn check_in(command: &str) -> Option<Check> {
    // The path of a test script, with no arguments, names a file and not a command.
    let is_command = command.contains(' ') || !command.contains(['/', '.', '_']);
    shell::first_check(command).filter(|_| is_command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_tests_and_commands_are_looked_for() {
        let ran = |command: &str, stale| CommandRun {
            command: command.into(),
            outcome: Outcome::Passed,
            stale,
        };
        let facts = Facts {
            ran: &[ran("pytest -q", false), ran("ruff check", true)],
            has_log: true,
            exists: &|path| path == "tests/test_a.py",
            mentions: &|text| text == "test_total",
        };
        for (promise, state) in [
            ("`tests/test_a.py::test_total` passes under `pytest tests/test_a.py`", State::Found),
            ("`tests/test_a.py::test_empty`", State::Missing),
            ("`test_total` and `test_empty`", State::Missing),
            ("a picture in `docs/cart.png`", State::Missing),
            ("`ruff check` is clean", State::Missing),
            ("`cargo test`", State::Missing),
            ("`GET /cart` gives `200`", State::Unknown),
            ("it feels fast", State::Unknown),
        ] {
            assert_eq!(facts.piece(promise).state, state, "{:?}", facts.piece(promise));
        }
        assert_eq!(Facts { has_log: false, ..facts }.piece("`cargo test`").state, State::Unknown);
    }
}
