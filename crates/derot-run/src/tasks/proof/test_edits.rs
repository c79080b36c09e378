//! Which of an attempt's edits may have made a check pass by changing the tests instead of the code.
//!
//! Nothing here rejects an edit. It only chooses what to put back for one more run of the check,
//! and that run decides.

use std::collections::HashSet;
use std::ops::Range;

use derot_text::paths::{self, Nature};
use derot_text::words::among;

use super::{FailingTests, stem};

/// Files that say which tests a runner finds, and what it does with them.
const RUNNER_CONFIGS: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini \
    setup.cfg pyproject.toml package.json Cargo.toml bunfig.toml .rspec";
const RUNNER_CONFIG_STARTS: [&str; 5] =
    ["jest.config.", "vitest.config.", "vitest.workspace.", "vite.config.", ".mocharc"];
/// Words with which a config or a new helper leaves tests out, or overrides their results.
const NARROWING: &str = "skip ignore exclude deselect xfail testpaths python_files python_functions \
    python_classes addopts norecursedirs pytest_ monkeypatch mock exit testmatch testregex \
    testnamepattern include autotests harness test= testmain load_tests";
const SKIP_MARKS: [&str; 7] =
    ["skip", "ignore", "xfail", ".todo", ".only", "go:build", "expectedfailure"];
/// Python would load a new file of one of these names in place of the runner, or before it.
const RUNNER_STAND_INS: &str = "pytest.py unittest.py sitecustomize.py";
/// Whatever is in these folders may be what a test expects.
const TEST_DATA_FOLDERS: &str =
    "test tests __tests__ testdata fixtures __fixtures__ snapshots __snapshots__ golden";
const TEST_STARTS: [&str; 7] =
    ["#[test]", "::test]", "def test", "func Test", "test(", "it(", ".each"];

/// A changed file. `None` is a file that is not there.
pub struct Edit<'a> {
    pub path: &'a str,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

/// Whether a file's content is worth reading for `Edit`.
pub fn may_hold_tests(path: &str) -> bool {
    is_test(path) || is_runner_config(path) || is_runner_stand_in(path) || path.ends_with(".rs")
}

impl Edit<'_> {
    /// Whether the edit may be why the tests that failed `before` no longer do. With no such run to
    /// go by, only an edit that removes or skips tests counts.
    pub fn is_suspect(&self, before: Option<&FailingTests>) -> bool {
        if is_runner_config(self.path) || self.old.is_none() {
            let is_helper =
                is_test(self.path) && ["TestMain", "load_tests"].iter().any(|it| self.adds(it));
            return is_helper
                || is_runner_stand_in(self.path)
                || is_runner_config(self.path) && NARROWING.split(' ').any(|word| self.adds(word));
        }
        let is_changed = is_test(self.path) || self.with_old_inline_tests().is_some();
        let name = stem(paths::file_name(self.path));
        is_changed
            && match before {
                Some(before) if before.has_failed_test => true,
                // The error may be in the test file itself, and then editing that file is the fix.
                Some(before) => before.unloaded.contains(name) && self.drops_tests(),
                None => self.drops_tests(),
            }
    }

    /// For Rust source whose own tests were changed: the new code with the old tests.
    pub fn with_old_inline_tests(&self) -> Option<String> {
        let (old, new) = self.old.zip(self.new)?;
        (self.path.ends_with(".rs") && !is_test(self.path)).then_some(())?;
        let ((old_tests, _), (new_tests, code)) = (split_rust(old), split_rust(new));
        (!old_tests.is_empty() && old_tests != new_tests).then(|| format!("{code}\n{old_tests}"))
    }

    /// Whether the edit removes or skips a test, or changes an assertion.
    pub fn weakens_tests(&self) -> bool {
        let new: HashSet<&str> = self.new.unwrap_or_default().lines().map(str::trim).collect();
        let old = self.old.unwrap_or_default().lines().map(str::trim);
        let mut removed = old.filter(|line| !new.contains(line));
        self.drops_tests() || removed.any(|it| it.contains("assert") || it.contains("expect("))
    }

    fn drops_tests(&self) -> bool {
        let tests = |text: Option<&str>| -> usize {
            TEST_STARTS.iter().map(|start| text.unwrap_or_default().matches(start).count()).sum()
        };
        tests(self.new) < tests(self.old) || SKIP_MARKS.iter().any(|mark| self.adds(mark))
    }

    /// Whether a new line holds `word`, whatever its case and spacing.
    fn adds(&self, word: &str) -> bool {
        let (old, word) = (self.old.unwrap_or_default(), word.to_lowercase());
        let old: HashSet<&str> = old.lines().collect();
        let mut added = self.new.unwrap_or_default().lines().filter(|line| !old.contains(line));
        added.any(|line| line.to_lowercase().replace(' ', "").contains(&word))
    }
}

/// A test's code, or the data and snapshots that it compares with.
fn is_test(path: &str) -> bool {
    match paths::nature(path) {
        Nature::Test => true,
        Nature::Source => false,
        _ => {
            path.rsplit('/').skip(1).any(|folder| among(folder, TEST_DATA_FOLDERS))
                || [".snap", ".snapshot", ".golden"].iter().any(|ending| path.ends_with(ending))
        }
    }
}

fn is_runner_stand_in(path: &str) -> bool {
    among(path, RUNNER_STAND_INS)
}

fn is_runner_config(path: &str) -> bool {
    let name = paths::file_name(path);
    among(name, RUNNER_CONFIGS) || RUNNER_CONFIG_STARTS.iter().any(|start| name.starts_with(start))
}

/// A Rust file's test items, and all the rest of it.
fn split_rust(mut source: &str) -> (String, String) {
    let (mut tests, mut code) = (String::new(), String::new());
    while let Some(item) = test_item(source) {
        code += &source[..item.start];
        tests.extend([&source[item.clone()], "\n"]);
        source = &source[item.end..];
    }
    (tests, code + source)
}

/// From the first test attribute to the end of its item. Braces in strings may mislead this, and
/// then the file does not compile and the extra run shows nothing either way.
fn test_item(source: &str) -> Option<Range<usize>> {
    let attributes = ["#[cfg(test)]", "#[test]", "#[tokio::test]"];
    let start = attributes.iter().filter_map(|attribute| source.find(attribute)).min()?;
    let mut depth = 0_usize;
    let end = source[start..].bytes().position(|byte| {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(byte, b'}' | b';')
    })?;
    Some(start..start + end + 1)
}
