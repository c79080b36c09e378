//! Failing tests of jest, vitest, mocha, node:test, bun and playwright.

use super::{At, Found, Mark, first_place, joined, numbered, place, starts, untimed};
use crate::checks::cause::is_exception;
use crate::shell::check::runners::Family;

pub(super) fn read(at: &At) -> Option<Mark> {
    let found = match at.line.bytes().next()? {
        0xE2 | 0xC3 => marked(at),
        b'F' => vitest(at),
        b'(' => bun(at, at.line.strip_prefix("(fail) ")?),
        b'n' => tap(at),
        b'1'..=b'9' => mocha_or_playwright(at),
        _ => None,
    }?;
    at.test(Family::Js, found)
}

/// Lines that start with a bullet or a cross.
fn marked(at: &At) -> Option<Found> {
    let (mark, name) = at.line.split_once(' ')?;
    match mark {
        "●" if starts(
            name,
            &["Console", "Validation Warning", "Deprecation Warning", "Cannot log after"],
        ) =>
        {
            None
        }
        "●" => {
            let found = report(
                name,
                at.after(60)
                    .take_while(|line| !starts(line, &["● ", "FAIL ", "PASS ", "Test Suites:"])),
            );
            // Build tools use the bullet too.
            let has_frames =
                at.after(60).any(|line| line.starts_with("at ") || line.starts_with("> "));
            (has_frames || name.contains(" › ") || name == "Test suite failed to run")
                .then_some(found)
        }
        "✖" if untimed(name) != name && at.after(1).any(is_exception) => Some(report(
            untimed(name),
            at.after(60).take_while(|line| !starts(line, &["✖ ", "✔ ", "test at ", "ℹ "])),
        )),
        "✗" if untimed(name) != name => bun(at, name),
        "×" if name.contains(" > ") => {
            let name = name
                .rsplit_once(' ')
                .filter(|(_, time)| time.ends_with("ms"))
                .map_or(name, |(name, _)| name);
            let message = at.after(1).find_map(|line| line.strip_prefix("→ ")).unwrap_or_default();
            Some(Found { brief: true, ..Found::test(name, message.to_owned(), None) })
        }
        "✕" => Some(Found::test(untimed(name), String::new(), None)),
        _ => None,
    }
}

/// `FAIL  cart.test.ts > adds`. Tests that fail alike are listed together, above one report.
fn vitest(at: &At) -> Option<Found> {
    let name = at
        .line
        .strip_prefix("FAIL  ")
        .filter(|name| name.contains(" > ") || name.ends_with(" ]"))?;
    let body = at
        .after(120)
        .skip_while(|line| line.starts_with("FAIL "))
        .take_while(|line| !line.starts_with('⎯'));
    Some(report(name.split(" [ ").next()?, body))
}

/// Bun prints the report above the test's name.
fn bun(at: &At, name: &str) -> Option<Found> {
    let mut body: Vec<_> = at
        .before(120)
        .take_while(|line| !starts(line, &["(pass) ", "(fail) ", "(skip) ", "✓ ", "✗ "]))
        .collect();
    body.truncate(
        body.iter()
            .position(|line| line.starts_with("error: ") || is_exception(line))
            .map_or(0, |at| at + 1),
    );
    let mut found = report(untimed(name), body.into_iter().rev());
    if let Some(reason) = at.after(1).find_map(|line| line.strip_prefix("^ ")) {
        found = Found::test(untimed(name), reason.to_owned(), None);
    }
    Some(found)
}

/// `not ok 1 - adds`, with a YAML block.
fn tap(at: &At) -> Option<Found> {
    let name = at
        .line
        .strip_prefix("not ok ")?
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .trim_start_matches([' ', '-']);
    let block =
        at.after(60).take_while(|line| *line != "..." && !starts(line, &["ok ", "not ok "]));
    if name.contains("# TODO") || block.clone().any(|line| line.contains("subtestsFailed")) {
        return None;
    }
    let error = block
        .clone()
        .skip_while(|line| !line.starts_with("error: "))
        .take_while(|line| !starts(line, &["code: ", "stack: ", "name: "]));
    let message = joined(
        error.map(|line| line.trim_start_matches("error: ")).filter(|line| *line != "|-").take(8),
    );
    let location = block.clone().find_map(|line| place(line.strip_prefix("location: '")?));
    Some(Found::test(name, message, location.map(|(place, _)| place)))
}

fn mocha_or_playwright(at: &At) -> Option<Found> {
    let title = numbered(at.line)?;
    let body = at.after(60).take_while(|line| numbered(line).is_none());
    if title.contains(" › ") {
        let parts = title.trim_end_matches(['─', ' ']).split(" › ");
        // The file comes with a line number, which an edit would change.
        let name: Vec<_> = parts
            .map(|part| place(part).and_then(|_| part.split(':').next()).unwrap_or(part))
            .collect();
        return Some(report(&name.join(" › "), body));
    }
    // Mocha spreads the name over lines, and ends it with a colon.
    let mut name = vec![title];
    name.extend(
        body.clone().take(7).take_while(|line| !is_exception(line) && !starts(line, &["✔", "✓"])),
    );
    let is_report =
        name.last()?.ends_with(':') && body.clone().nth(name.len() - 1).is_some_and(is_exception);
    is_report.then(|| report(name.join(" ").trim_end_matches(':'), body.skip(name.len() - 1)))
}

/// The error with its values, up to the source excerpt or the stack.
fn report<'a>(name: &str, body: impl Iterator<Item = &'a str> + Clone) -> Found {
    let is_source = |line: &str| {
        let rest = line.trim_start_matches("> ").trim_start_matches(|c: char| c.is_ascii_digit());
        rest.trim_start().starts_with('|') || starts(line, &["at ", "❯ ", "Call log:"])
    };
    let is_legend = |line: &str| {
        starts(
            line,
            &["- Expected", "+ Received", "+ expected - actual", "+ actual - expected", "@@"],
        )
    };
    let mut lines = body.clone().take_while(|line| !is_source(line));
    let first = lines.next();
    let rest: Vec<_> = lines.filter(|line| !is_legend(line)).collect();
    let is_value = |line: &&str| starts(line, &["Expected", "Received", "+", "-"]);
    let has_values = rest.iter().any(is_value);
    let details = rest
        .iter()
        .copied()
        .filter(|line| !has_values || is_value(line))
        .take(if has_values { 12 } else { 2 });
    let message =
        joined(first.map(|line| line.trim_start_matches("error: ")).into_iter().chain(details));
    Found::test(name, message, first_place(body.filter(|line| starts(line, &["at ", "❯ "]))))
}
