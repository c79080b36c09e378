//! Failing tests of pytest and unittest.

use super::{At, Found, Mark, joined, place, starts};
use crate::shell::check::runners::Family;

pub(super) fn read(at: &At) -> Option<Mark> {
    let found = match at.line.bytes().next()? {
        b'_' => section(at),
        b'F' | b'E' => unittest(at).or_else(|| listed(at.line)),
        _ if at.line.ends_with("%]") => {
            let (id, rest) = at.line.split_once(" FAILED ")?;
            (id.contains("::") && rest.trim_start().starts_with('['))
                .then(|| Found::test(&test_name(id), String::new(), None))
        }
        _ => None,
    }?;
    at.test(Family::Python, found)
}

/// `____ test_total ____` and the report below it.
fn section(at: &At) -> Option<Found> {
    let name = title(at.line)?;
    let body = at.after(2000).take_while(|line| {
        title(line).is_none() && !starts(line, &["====", "---- Captured", "--------"])
    });
    let is_error = |line: &&str| *line == "E" || line.starts_with("E ");
    // With chained exceptions, the last one is what the summary shows.
    let lines: Vec<_> = body.collect();
    let last = lines
        .iter()
        .rposition(|line| starts(line, &["During handling of", "The above exception"]))
        .unwrap_or(0);
    let mut errors = lines[last..]
        .iter()
        .copied()
        .filter(is_error)
        .map(|line| line[1..].trim_start())
        .filter(|line| !line.is_empty());
    let Some(first) = errors.next() else {
        let (message, location) = traceback(&lines)?;
        return Some(Found::test(name, message, location.as_deref()));
    };
    let has_no_values = first.ends_with(':')
        || first.starts_with("File \"")
        || matches!(
            first.trim_start_matches("AssertionError: "),
            "assert False" | "assert None" | "assert not True"
        );
    let message = joined([first].into_iter().chain(errors.take(if has_no_values { 8 } else { 0 })));
    let location = lines
        .iter()
        .filter_map(|line| place(line))
        .find(|(place, _)| !place.contains("site-packages") && !place.contains("/lib/python"));
    let name = ["ERROR collecting ", "ERROR at setup of ", "ERROR at teardown of "]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    Some(Found::test(name, message, location.map(|(place, _)| place)))
}

fn title(line: &str) -> Option<&str> {
    let inner = line.strip_prefix('_')?.trim_start_matches('_').strip_prefix(' ')?;
    let name = inner.strip_suffix('_')?.trim_end_matches('_').strip_suffix(' ')?;
    name.contains(char::is_alphanumeric).then_some(name)
}

/// `FAILED tests/a.py::test_total - assert 4 == 3`
fn listed(line: &str) -> Option<Found> {
    let rest = line.strip_prefix("FAILED ").or_else(|| line.strip_prefix("ERROR "))?;
    let (id, message) = rest.split_once(" - ").unwrap_or((rest, ""));
    let file = id.split("::").next().filter(|file| file.ends_with(".py") && !file.contains(' '))?;
    Some(Found { brief: true, ..Found::test(&test_name(id), message.to_owned(), Some(file)) })
}

/// As a section's title has it.
fn test_name(id: &str) -> String {
    let name = id.split_once("::").map_or(id, |(_, name)| name);
    let (path, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
    path.replace("::", ".") + parameters
}

/// `FAIL: test_total (tests.Cart)`
fn unittest(at: &At) -> Option<Found> {
    let name = at.line.strip_prefix("FAIL: ").or_else(|| at.line.strip_prefix("ERROR: "))?;
    let (method, rest) = name.split_once(" (")?;
    let is_ruled = at.before(1).any(|line| line.starts_with("======"));
    (!method.contains(' ') && rest.contains(')') && (is_ruled || method.starts_with("test")))
        .then_some(())?;
    let body: Vec<_> = at
        .after(600)
        .take_while(|line| !starts(line, &["======", "Ran ", "FAIL: ", "ERROR: "]))
        .collect();
    let (message, location) = traceback(&body).unwrap_or_default();
    Some(Found::test(name, message, location.as_deref()))
}

/// The exception that ends a traceback, and the innermost frame in the project.
fn traceback(lines: &[&str]) -> Option<(String, Option<String>)> {
    let last_frame = lines.iter().rposition(|line| line.starts_with("File \""))?;
    let exception =
        lines[last_frame..].iter().find(|line| crate::checks::cause::is_exception(line))?;
    let location = lines[..=last_frame].iter().rev().find_map(|line| {
        let (path, rest) = line.strip_prefix("File \"")?.split_once("\", line ")?;
        let number = rest.split(',').next()?;
        (!path.contains("/lib/python") && !path.starts_with('<'))
            .then(|| format!("{path}:{number}"))
    });
    Some(((*exception).to_owned(), location))
}
