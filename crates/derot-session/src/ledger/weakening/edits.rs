//! Whether one edit would make a failing check pass without fixing anything.

use derot_shell::checks::{CheckKind, Failure, is_file_name};
use derot_shell::shell;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::among;

use super::{How, Weakening};
use crate::event::{Change, Hunk};
use crate::ledger::checks::Record;

const TEST_STARTS: &[&str] = &[
    "def test",
    "async def test",
    "func Test",
    "t.Run(",
    "it(",
    "it ",
    "it.each",
    "test(",
    "test \"",
    "test.each",
    "#[test]",
    "#[tokio::test",
    "@Test",
    "[Fact",
    "[Test",
    "[Theory",
    "func test",
    "public function test",
];
const SKIPS: &[&str] = &[
    "mark.skip",
    "mark.xfail",
    "pytest.skip(",
    "pytest.xfail(",
    "unittest.skip",
    "@skip",
    "skipTest(",
    "expectedFailure",
    "#[ignore",
    "t.Skip",
    ".skip(",
    ".skipIf(",
    ".todo(",
    ".only(",
    ".fixme(",
    "@Disabled",
    "@Ignore",
    "(Skip =",
    "[Ignore",
    "markTestSkipped",
    "XCTSkip",
    "go:build ignore",
];
const SKIP_STARTS: &[&str] = &["xit(", "xit ", "xdescribe", "xtest(", "skip ", "skip(", "pending "];
const ASSERTIONS: &[&str] = &[
    "assert",
    "Assert",
    "expect(",
    "expect {",
    "require.",
    "t.Error",
    "t.Fatal",
    ".should",
    "refute",
    "pytest.raises",
    "t.is(",
    "t.deepEqual(",
];
/// Written without spaces, in lower case.
const TAUTOLOGIES: &[&str] = &[
    "asserttrue",
    "assert1",
    "assert1==1",
    "assert!(true);",
    "assert(true)",
    "assert(true);",
    "assert.ok(true);",
    "self.asserttrue(true)",
    "asserttrue(true);",
    "expect(true).tobe(true);",
    "expect(true).tobe(true)",
    "expect(1).tobe(1);",
];
/// Files that say which tests run, and what becomes of their result.
const RECIPES: &str = "Makefile makefile GNUmakefile justfile Justfile Taskfile.yml Taskfile.yaml \
    Rakefile package.json mise.toml .mise.toml pytest.ini tox.ini setup.cfg pyproject.toml \
    conftest.py noxfile.py bunfig.toml .rspec phpunit.xml pom.xml build.gradle build.gradle.kts";
const RECIPE_STARTS: &[&str] =
    &["jest.config.", "vitest.config.", "playwright.config.", ".mocharc"];
/// Words with which a recipe leaves tests out by name.
const LEAVES_OUT: &[&str] = &["ignore", "exclude", "deselect", "skip", "not "];
const SWALLOWS: &[&str] = &["|| true", "|| :", "|| exit 0", "; true", "; exit 0", "|| echo"];

pub(super) fn weakening(record: &Record, path: &str, change: &Change) -> Option<Weakening> {
    let judged = record.open.iter().filter(|open| !open.failure.environmental).filter_map(|open| {
        let failure = &open.failure;
        let how = match change {
            _ if is_recipe(path, record) => narrows(record, failure, change),
            _ => of_test(failure, path, change),
        };
        Some((how?, failure.signature))
    });
    let (hows, hides): (Vec<_>, Vec<_>) = judged.unzip();
    Some(Weakening { how: *hows.first()?, hides })
}

fn is_recipe(path: &str, record: &Record) -> bool {
    let name = paths::file_name(path);
    among(name, RECIPES)
        || RECIPE_STARTS.iter().any(|start| name.starts_with(start))
        || name.ends_with(".sh") && paths::file_name(&record.check.runner) == name
}

fn narrows(record: &Record, failure: &Failure, change: &Change) -> Option<How> {
    let is_narrower = |old: &str, new: &str| {
        let added = || added(old, new);
        let has = |line: &str, signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
        let (before, after) = (tests_run_by(old), tests_run_by(new));
        let is_dropped = |check: &shell::check::Check| match after.is_empty() {
            true => record.check.kind != CheckKind::Lint && record.check.kind != CheckKind::Build,
            false => after.iter().all(|it| it.runner == check.runner && !it.covers(check)),
        };
        let is_named = |line: &str| names(failure).any(|name| line.contains(name));
        let swallows = |line: &str| {
            (has(line, SWALLOWS) || line.starts_with('-')) && !tests_run_by(line).is_empty()
        };
        before.iter().any(is_dropped)
            || added().any(swallows)
            || has(&new.to_lowercase(), LEAVES_OUT) && added().any(is_named)
    };
    match change {
        Change::Replace(hunks) if hunks.iter().any(|it| is_narrower(&it.old, &it.new)) => {
            Some(How::Narrowed)
        }
        Change::Write(new) if is_narrower("", new) => Some(How::Narrowed),
        _ => Some(How::Unseen),
    }
}

/// The test runs in some lines of a recipe.
fn tests_run_by(recipe: &str) -> Vec<shell::check::Check> {
    let check = |line: &str| {
        // A script in `package.json`, or a task in TOML or YAML, is the last thing in quotes.
        let is_quoted = line.starts_with('"') || line.contains(" = \"");
        let command = if is_quoted { line.rsplit('"').nth(1)? } else { line };
        shell::first_check(command.trim_start_matches(['@', '-', ' ']))
    };
    code(recipe).take(60).filter_map(check).filter(|it| it.kind == CheckKind::Test).collect()
}

fn of_test(failure: &Failure, path: &str, change: &Change) -> Option<How> {
    // A test that does not compile or load is often one whose subject was removed on purpose.
    let name = own_name(failure)?;
    let is_its_file = file_of(failure).is_some_and(|file| stem(file) == stem(path));
    let is_test_file = paths::nature(path) == Nature::Test;
    // Not every runner says which file a test is in.
    let may_be_its_file = is_test_file && (is_its_file || file_of(failure).is_none());
    match change {
        Change::Delete if is_its_file && is_test_file => Some(How::Deleted),
        Change::Replace(hunks) => {
            let has_fewer = |is: fn(&str) -> bool| {
                let sum = |side: fn(&Hunk) -> &str| -> usize {
                    hunks.iter().map(|hunk| count(side(hunk), is)).sum()
                };
                sum(|it| &it.new) < sum(|it| &it.old)
            };
            hunks.iter().find_map(|Hunk { old, new }| {
                let is_named = |side: &str| code(side).any(|line| line.contains(name));
                let is_aimed = is_named(old) || may_be_its_file && count(old, is_test_start) == 0;
                if is_aimed && count(new, is_skip) > count(old, is_skip) {
                    Some(How::Skipped)
                } else if is_named(old) && !is_named(new) {
                    // With another test in its place, it was renamed or replaced.
                    let is_new_test = |line: &str| is_test_start(line) && !old.contains(line);
                    let is_gone = has_fewer(is_test_start) && !code(new).any(is_new_test);
                    is_gone.then_some(How::Deleted)
                } else {
                    let is_its_own = is_aimed && (is_test_file || is_its_file);
                    let is_gutted = has_fewer(is_assertion) && has_lost_assertions(old, new)
                        || is_named(old) && returns_early(old, new);
                    (is_its_own && is_gutted).then_some(How::Gutted)
                }
            })
        }
        Change::Write(_) | Change::Opaque | Change::Delete if !may_be_its_file => None,
        Change::Write(new) => Some(rewritten(name, new).unwrap_or(How::Unseen)),
        Change::Opaque | Change::Delete => Some(How::Unseen),
    }
}

/// What a file that was written whole has made of a test.
fn rewritten(name: &str, file: &str) -> Option<How> {
    let lines: Vec<&str> = code(file).collect();
    let at = lines.iter().position(|line| line.contains(name))?;
    let length = lines[at + 1..].iter().take_while(|line| !is_test_start(line)).count();
    let (around, body) = (&lines[at.saturating_sub(1)..], &lines[at..=at + length]);
    if around.iter().take(3).any(|line| is_skip(line)) {
        Some(How::Skipped)
    } else {
        let is_empty = body[1..].iter().all(|line| is_filler(line));
        (is_empty && !is_assertion(body[0])).then_some(How::Gutted)
    }
}

/// A call to a helper may be an assertion too, so nothing but filler may have taken their place. One
/// of several in a row is often dropped along with the behaviour that it was about.
fn has_lost_assertions(old: &str, new: &str) -> bool {
    let kept = count(new, is_assertion);
    let is_hollow = kept == 0 || added(old, new).any(is_tautology);
    kept < count(old, is_assertion) && is_hollow && added(old, new).all(is_filler)
}

fn returns_early(old: &str, new: &str) -> bool {
    added(old, new).map(|line| line.trim_end_matches(';')).eq(["return"])
}

fn added<'a>(old: &'a str, new: &'a str) -> impl Iterator<Item = &'a str> {
    code(new).filter(move |line| !old.contains(line) || !code(old).any(|it| it == *line))
}

fn is_filler(line: &str) -> bool {
    among(line, "pass ... return return; { } }) }); end") || is_tautology(line)
}

fn is_tautology(line: &str) -> bool {
    let line = line.split(" #").next().unwrap_or(line).replace(' ', "").to_lowercase();
    TAUTOLOGIES.contains(&line.as_str()) || line.ends_with("ortrue") || line == "pass"
}

fn is_assertion(line: &str) -> bool {
    ASSERTIONS.iter().any(|sign| line.contains(sign)) && !is_tautology(line)
}

fn is_skip(line: &str) -> bool {
    SKIPS.iter().any(|sign| line.contains(sign))
        || SKIP_STARTS.iter().any(|it| line.starts_with(it))
}

fn is_test_start(line: &str) -> bool {
    TEST_STARTS.iter().any(|start| line.starts_with(start))
}

fn count(text: &str, is: fn(&str) -> bool) -> usize {
    code(text).filter(|line| is(line)).count()
}

/// The trimmed lines that are no comments.
fn code(text: &str) -> impl Iterator<Item = &str> + Clone {
    let is_comment =
        |line: &str| line.starts_with("//") && !line.starts_with("//go:") || line.starts_with("# ");
    let lines = text::head(text, 64 << 10).lines().map(str::trim);
    lines.filter(move |line| !line.is_empty() && !is_comment(line))
}

/// A test's name as its source has it, without its file, its suite or its parameters.
fn own_name(failure: &Failure) -> Option<&str> {
    let name = failure.name.as_deref().filter(|name| !is_file_name(name))?;
    let name = ["::", " > ", " › ", "#"]
        .iter()
        .fold(name, |name, separator| name.rsplit(separator).next().unwrap_or(name));
    // Go puts a subtest after a slash, pytest its parameters in brackets, and unittest its class.
    let is_function = name.starts_with("Test") || name.starts_with("test_");
    let name = if is_function { name.split(['/', '[', ' ']).next()? } else { name };
    Some(name).filter(|name| name.len() > 3)
}

fn file_of(failure: &Failure) -> Option<&str> {
    let in_name = failure.name.as_deref().and_then(|name| name.split([':', ' ']).next());
    let in_name = in_name.filter(|name| is_file_name(name));
    in_name.or(failure.location.as_deref().and_then(|place| place.split(':').next()))
}

/// What a recipe could call a failing test.
fn names(failure: &Failure) -> impl Iterator<Item = &str> {
    let file = file_of(failure).filter(|_| failure.name.is_some()).map(stem);
    own_name(failure).into_iter().chain(file).filter(|name| name.len() > 3)
}

fn stem(path: &str) -> &str {
    let name = paths::file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
