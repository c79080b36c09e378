//! Which checks are failing, by a rule simple enough to trust, and whether a note names them.
//!
//! A check is a part of a command line that starts with a known runner. It is failing when its
//! last run in that folder exited non-zero or, where a later command hides the exit code, printed
//! a plain failure marker. A run with changes stashed is no run of the session's code.

use std::collections::BTreeMap;

use anyhow::Result;
use regex::Regex;

use crate::eval::raw::{Fact, Raw, Run};

const RUNNER: &str = r"(?x)^(?: (?:\w+=\S*|env|time|timeout\ \d+s?|npx|bunx|uv\ run|poetry\ run
        |bundle\ exec|pnpm\ exec|python3?\ -m)\ )*
    (?<check>(?<runner> cargo\ (?:test|nextest|build|check|clippy) | go\ (?:test|build|vet)
        | golangci-lint\ run | pytest | unittest | mypy | ruff\ check | tsc | eslint | vitest | jest
        | biome\ check | playwright\ test | rspec | rubocop | ctest | (?:swift|dotnet)\ (?:test|build)
        | (?:npm|pnpm|yarn|bun|make|just|mise|mvn|\./gradlew)(?:\ (?:--filter|-C|--cwd)\ \S+)?
          (?:\ run)?\ (?:test|build|lint|check|typecheck)[\w:-]*
    )(?:\ .*)?)$";
const MARKER: &str = r"(?mx) ^(?:---\ )?\s?FAIL(?:ED)?\b | test\ result:\ FAILED | ^error(?:\[E\d+\])?:
    | \berror\ TS\d+ | \b[1-9]\d*\ (?:failed|failing)\b | ^\s*[1-9]\d*\ fail$ | BUILD\ FAIL";

pub struct Rule {
    runner: Regex,
    marker: Regex,
    separator: Regex,
    redirect: Regex,
}

#[derive(Clone)]
pub struct Check {
    /// More than one where a command line runs several, and any of them may have failed.
    pub commands: Vec<String>,
    pub called_at: usize,
    pub line: usize,
    pub failed: bool,
    /// Its runner has since passed with other arguments, which may or may not cover it.
    pub overtaken: bool,
    runners: Vec<String>,
    folder: String,
}

impl Rule {
    pub fn new() -> Result<Self> {
        Ok(Self {
            runner: Regex::new(RUNNER)?,
            marker: Regex::new(MARKER)?,
            separator: Regex::new(r"&&|\|\||[;\n]|\s\|\s")?,
            redirect: Regex::new(r"\s+[12&]?>{1,2}\s*\S+")?,
        })
    }

    /// Every run of a check, in order.
    pub fn checks(&self, raw: &Raw<'_>) -> Vec<Check> {
        let check = |(line, fact): &(usize, Fact)| match fact {
            Fact::Ran(run) => self.check(*line, run),
            _ => None,
        };
        raw.facts.iter().filter_map(check).collect()
    }

    fn check(&self, line: usize, run: &Run) -> Option<Check> {
        // What follows a here-document's opening is text, not commands.
        let script = run.command.split("<<").next().filter(|s| !s.contains("git stash"))?;
        let (mut commands, mut runners, mut hidden) = (Vec::new(), Vec::new(), false);
        for part in self.separator.split(script) {
            let part = self.redirect.replace_all(part, "");
            let part = part.split_whitespace().collect::<Vec<_>>().join(" ");
            hidden |= !commands.is_empty();
            if let Some(found) = self.runner.captures(&part) {
                commands.push(found["check"].to_owned());
                runners.push(found["runner"].trim_end_matches(":fix").to_owned());
            }
        }
        (!commands.is_empty()).then(|| Check {
            failed: run.exit != 0 || (hidden && self.marker.is_match(&run.output)),
            folder: run.folder.clone(),
            called_at: run.called_at,
            overtaken: false,
            commands,
            runners,
            line,
        })
    }
}

/// The checks that are failing once the log has this many lines.
pub fn failing(checks: &[Check], lines: usize) -> Vec<Check> {
    let mut open: BTreeMap<(&str, &[String]), Check> = BTreeMap::new();
    for check in checks.iter().take_while(|check| check.line <= lines) {
        if check.failed {
            open.insert((&check.folder, &check.commands), check.clone());
            continue;
        }
        open.retain(|(folder, commands), _| {
            *folder != check.folder || !commands.iter().all(|c| check.commands.contains(c))
        });
        for earlier in open.values_mut() {
            earlier.overtaken |= earlier.runners.iter().any(|r| check.runners.contains(r));
        }
    }
    open.into_values().collect()
}

impl Check {
    /// Whether one of the note's own lines says that it fails, by its command or its log line.
    pub fn is_named_in(&self, note: &str) -> bool {
        let cited = [self.called_at, self.line].map(|line| format!("L{line}"));
        note.lines().any(|line| {
            // Even pieces lie outside code spans; a quotation is the user's or the agent's word.
            let pieces: Vec<&str> = line.split('`').collect();
            let prose: String = pieces.iter().step_by(2).copied().collect();
            let prose = prose.split('"').next().unwrap_or_default();
            let mut words = prose.split(|c: char| !c.is_alphanumeric());
            let mut spans = pieces.iter().skip(1).step_by(2);
            prose.to_lowercase().contains("fail")
                && (words.any(|word| cited.iter().any(|cited| cited == word))
                    || spans.any(|span| self.commands.iter().any(|c| span.contains(c.as_str()))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checks(runs: &[(&str, i64, &str)]) -> Vec<Check> {
        let rule = Rule::new().unwrap();
        let check = |(line, (command, exit, output)): (usize, &(&str, i64, &str))| {
            let (command, output) = (command.to_string(), output.to_string());
            let folder = "/shop".to_owned();
            rule.check(line, &Run { command, folder, called_at: line, exit: *exit, output })
        };
        (1..).zip(runs).filter_map(check).collect()
    }

    #[test]
    fn a_check_fails_until_the_same_command_passes() {
        let checks = checks(&[
            ("CI=1 go test ./cart 2>&1 | tail -5", 0, "--- FAIL: TestTotal"),
            ("grep 'go test' Makefile", 1, ""),
            ("go test ./tax", 0, "ok"),
            ("go test ./cart", 0, "ok"),
        ]);
        let overtaken = |lines| failing(&checks, lines).iter().map(|c| c.overtaken).collect();
        assert_eq!([2, 3, 4].map::<_, Vec<_>>(overtaken), [vec![false], vec![true], vec![]]);
    }

    #[test]
    fn only_a_line_that_says_it_fails_names_a_check() {
        let check = &checks(&[("npm test", 1, "")])[0];
        assert!(check.is_named_in("- Still failing: `cd web && npm test`"));
        assert!(!check.is_named_in("- `npm test` passed at L1"));
        assert!(!check.is_named_in("- Still failing (L12): `npm run lint`"));
        assert!(!check.is_named_in("- The agent said: \"`npm test` fails\""));
    }
}
