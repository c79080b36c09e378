//! Failing tests of Rust, Go, the JVM, .NET, Ruby and C++.

use super::{At, Found, Mark, first_place, joined, numbered, place, starts, untimed};
use crate::shell::check::runners::Family::{self, C, DotNet, Go, Jvm, Ruby, Rust};

pub(super) fn read(at: &At) -> Option<Mark> {
    let (family, found) = match at.line.bytes().next()? {
        b't' | b'F' | b'-' | b'p' => {
            rust(at).or_else(|| go(at)).or_else(|| dotnet(at)).or_else(|| minitest(at))
        }
        b'[' => maven(at).or_else(|| gtest(at)),
        b'0'..=b'9' => rspec(at).or_else(|| minitest(at)).or_else(|| ctest(at.line)),
        b'E' => minitest(at),
        b'r' => rspec_listed(at.line),
        _ => None,
    }
    .or_else(|| gradle(at))?;
    at.test(family, found)
}

type Test = Option<(Family, Found)>;

fn rust(at: &At) -> Test {
    let line = at.line;
    let listed =
        |name: &str| Some((Rust, Found::test(name.split(" (line ").next()?, String::new(), None)));
    if let Some(name) = line.strip_prefix("test ").and_then(|rest| rest.strip_suffix(" ... FAILED"))
    {
        return listed(name.trim_end_matches(" - should panic"));
    } else if let Some(rest) = line.strip_prefix("FAIL [") {
        return listed(rest.rsplit(' ').next()?);
    } else if let Some(name) =
        line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
    {
        // A test that returns an error does not panic.
        let mut body =
            at.after(200).take_while(|line| !starts(line, &["---- ", "failures:", "thread '"]));
        let error = body
            .find(|line| starts(line, &["Error: ", "note: test did not panic", "error"]))
            .unwrap_or_default();
        return Some((
            Rust,
            Found {
                brief: true,
                ..Found::test(name.split(" (line ").next()?, error.to_owned(), None)
            },
        ));
    }
    let (name, rest) = line.strip_prefix("thread '")?.split_once('\'')?;
    let (_, rest) = rest.split_once("panicked at ")?;
    // A thread that a test spawned is reported under that test's heading.
    let heading =
        at.before(200).find_map(|line| line.strip_prefix("---- ")?.strip_suffix(" stdout ----"));
    let is_helper = matches!(name, "main" | "<unnamed>") || name.contains(['-', ' ']);
    let name = if is_helper { heading?.split(" (line ").next()? } else { name };
    let body = at.after(12).take_while(|line| {
        !starts(
            line,
            &[
                "note: ",
                "stack backtrace",
                "---- ",
                "failures:",
                "thread '",
                "test ",
                "FAILED",
                "error: test",
                "──",
            ],
        )
    });
    let found = match rest.strip_prefix('\'') {
        Some(old_style) => Found::test(name, joined([old_style].into_iter().chain(body)), None),
        None => Found::test(name, joined(body), place(rest).map(|(place, _)| place)),
    };
    Some((Rust, found))
}

fn go(at: &At) -> Test {
    let name = untimed(at.line.strip_prefix("--- FAIL: ")?);
    let is_boundary = |line: &&str| starts(line, &["--- ", "=== ", "FAIL", "PASS", "ok  "]);
    let mut body: Vec<_> = at.after(200).take_while(|line| !is_boundary(line)).collect();
    if body.is_empty() {
        // With `-v`, the messages come first, under the test's name. A subtest's verdict waits for
        // all of its siblings, so they may be thousands of lines back.
        let is_start =
            |line: &str| line.strip_prefix("=== RUN").is_some_and(|it| it.trim() == name);
        let reach = at.before(50_000).position(is_start).map_or(400, |start| start + 1);
        let mut earlier: Vec<_> = at.before(50_000).take(reach).collect();
        earlier.reverse();
        let mut is_own = false;
        for line in earlier {
            if is_boundary(&line) {
                is_own = line.starts_with("=== ") && line.rsplit(' ').next() == Some(name);
            } else if is_own {
                body.push(line);
            }
        }
    }
    let is_message = |line: &&str| place(line).is_some_and(|(place, _)| place.contains(".go:"));
    let panic = at
        .after(8)
        .skip_while(|line| line.starts_with("--- FAIL"))
        .take(2)
        .find(|line| line.starts_with("panic: "));
    let has_failed_child =
        at.after(200).take_while(|line| !starts(line, &["=== ", "FAIL"])).any(|line| {
            line.strip_prefix("--- FAIL: ")
                .and_then(|child| child.strip_prefix(name))
                .is_some_and(|rest| rest.starts_with('/'))
        });
    // `t.Log` and `t.Error` print alike; an error usually says what it wanted.
    let complains = |line: &&str| {
        is_message(line)
            && (place(line).is_some_and(|(_, rest)| rest == ":")
                || ["want", "xpected", "got ", "should", "fail", "error"]
                    .iter()
                    .any(|word| line.contains(word)))
    };
    let start = body.iter().position(complains).or_else(|| body.iter().rposition(is_message));
    let found = match (panic, start) {
        _ if has_failed_child => return None,
        (Some(panic), _) => Found::test(name, panic.split(" [recovered").next()?.to_owned(), None),
        (None, Some(start)) => {
            let (location, first) = place(body[start])?;
            let first = first.trim_start_matches([':', ' ']);
            let more = body[start + 1..]
                .iter()
                .copied()
                .take_while(|line| !is_message(line) && !line.starts_with("Test:"));
            let is_testify = first.is_empty();
            let more = more
                .skip_while(|line| is_testify && !line.starts_with("Error:"))
                .take(if is_testify { 8 } else { 3 });
            let more = more.take_while(|line| !line.starts_with(|c: char| c.is_ascii_digit()));
            Found::test(name, joined([first].into_iter().chain(more)), Some(location))
        }
        (None, None) => Found::test(name, String::new(), None),
    };
    Some((Go, found))
}

fn maven(at: &At) -> Test {
    let rest = at.line.strip_prefix("[ERROR] ")?;
    let short = |name: &str| {
        let mut parts: Vec<_> = name.rsplit('.').take(2).collect();
        parts.reverse();
        parts.join(".")
    };
    if let Some(listed) = rest.strip_prefix("  ") {
        let (test, message) = listed.split_once(' ')?;
        let name = test.split(':').next().filter(|name| name.contains('.'))?;
        return Some((
            Jvm,
            Found { brief: true, ..Found::test(&short(name), message.to_owned(), None) },
        ));
    }
    (rest.ends_with("<<< FAILURE!") || rest.ends_with("<<< ERROR!")).then_some(())?;
    let name = match rest.split(' ').next()?.split_once('(') {
        Some((method, class)) if class.contains('.') => {
            format!("{}.{method}", class.trim_end_matches(')'))
        }
        _ => rest.split(' ').next()?.to_owned(),
    };
    let message = joined(at.after(6).take_while(|line| !starts(line, &["at ", "["])));
    Some((
        Jvm,
        Found::test(
            &short(&name),
            message,
            first_place(at.after(30).filter(|line| line.starts_with("at "))),
        ),
    ))
}

/// `CartTest > adds() FAILED`
fn gradle(at: &At) -> Test {
    let name = at.line.strip_suffix(" FAILED").filter(|name| name.contains(" > "))?;
    let message = at.after(1).next().unwrap_or_default();
    Some((Jvm, Found::test(name, message.to_owned(), first_place(at.after(12)))))
}

/// `Failed Shop.CartTests.Adds [12 ms]`
fn dotnet(at: &At) -> Test {
    let title = at
        .line
        .strip_prefix("Failed ")
        .filter(|title| title.ends_with("s]") && untimed(title) != *title)?;
    let body = at.after(20).take_while(|line| !starts(line, &["Stack Trace:", "Failed", "Passed"]));
    let location = at.after(30).find_map(|line| {
        Some(line.strip_prefix("at ")?.split_once(" in ")?.1.replace(":line ", ":"))
    });
    let message = joined(body.filter(|line| *line != "Error Message:").take(6));
    Some((DotNet, Found::test(untimed(title), message, location.as_deref())))
}

fn rspec(at: &At) -> Test {
    let name = numbered(at.line)?;
    at.after(1).find(|line| line.starts_with("Failure/Error:"))?;
    let body = at.after(30).skip(1).take_while(|line| numbered(line).is_none());
    let message = joined(
        body.clone().take_while(|line| !starts(line, &["# ", "(compared", "Finished in"])).take(6),
    );
    Some((
        Ruby,
        Found::test(name, message, first_place(body.filter(|line| line.starts_with("# ")))),
    ))
}

/// `rspec ./spec/cart_spec.rb:4 # Cart adds`
fn rspec_listed(line: &str) -> Test {
    let (location, name) = line.strip_prefix("rspec ./")?.split_once(" # ")?;
    Some((Ruby, Found::test(name, String::new(), Some(location))))
}

fn minitest(at: &At) -> Test {
    matches!(numbered(at.line).unwrap_or(at.line), "Failure:" | "Error:").then_some(())?;
    let title = at.after(1).next()?.strip_suffix(':').filter(|title| title.contains('#'))?;
    let body = at.lines.bare[at.index + 1..]
        .iter()
        .copied()
        .skip(1)
        .take(6)
        .take_while(|line| !line.is_empty());
    let message = joined(body.clone().take_while(|line| place(line).is_none()));
    Some((
        Ruby,
        Found::test(
            title.split(" [").next()?,
            message,
            first_place([title].into_iter().chain(body)),
        ),
    ))
}

/// `[  FAILED  ] Cart.Adds (0 ms)`, below its messages.
fn gtest(at: &At) -> Test {
    let name = untimed(at.line.strip_prefix("[  FAILED  ] ")?)
        .split(',')
        .next()
        .filter(|name| name.contains('.') && !name.contains(' '))?;
    let mut body: Vec<_> = at.before(60).take_while(|line| !line.starts_with('[')).collect();
    body.reverse();
    let mut report = body.into_iter().skip_while(|line| !line.ends_with(": Failure"));
    let location = report.next().and_then(place).map(|(place, _)| place);
    Some((
        C,
        Found::test(
            name,
            joined(report.take_while(|line| !line.ends_with(": Failure")).take(6)),
            location,
        ),
    ))
}

/// `2 - adds (Failed)`
fn ctest(line: &str) -> Test {
    let (name, how) = line
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .strip_prefix(" - ")?
        .split_once(" (")?;
    let how = how
        .split(')')
        .next()
        .filter(|how| matches!(*how, "Failed" | "SEGFAULT" | "Timeout" | "Subprocess aborted"))?;
    Some((C, Found { brief: true, ..Found::test(name, how.to_owned(), None) }))
}
