//! Which part of a project a check runs, and when one check includes another.
//!
//! A selection holds paths and names as they are, and narrowing flags as `--flag=value`.

use derot_text::words::among;

use super::runners::Family;
use super::{Check, CheckKind};
use crate::shell::args::Call;

/// Flags whose value picks tests or packages, with the name that each is kept under.
const NARROWING: [(&str, &str); 6] = [
    (
        "--name",
        "-k -run --run -t --testNamePattern --test-name-pattern --grep -g --example -e --tests \
         -Dtest -R --name --filter-expr -E --gtest_filter",
    ),
    ("--package", "-p --package --filter -F --workspace -w -pl --projects --project --scope"),
    (
        "--target",
        "--test --bin --bench --target -m --tag --shard --spec -c --config --config-file \
         --settings --suite -s --start-directory",
    ),
    (
        "--skip",
        "--skip -skip --exclude --ignore --deselect --grep-invert --testPathIgnorePatterns \
         --exclude-tag --disable",
    ),
    ("--rule", "--select --only --enable-only --rule"),
    ("", "--testPathPattern --testPathPatterns --runTestsByPath --files"),
];
const NARROWING_SWITCHES: &str = "--lib --doc --bins --lf --last-failed --onlyChanged \
    --only-changed --changed --staged --findRelatedTests -short --ignored --no-default-features \
    --new --new-from-rev";
/// Flags whose value changes nothing about what is checked.
const VALUED: &str = "-n -j -o -r -W -A -D -C -I -L -f --jobs --timeout -timeout -count -parallel \
    --parallel --reporter --format --output-format --color --tb --maxfail --maxWorkers --workers \
    --test-threads --manifest-path --profile --message-format --max-warnings --cov-report \
    --durations --verbosity --log-level --prefix --cwd --dir --directory --file --console \
    --logger --configuration --testTimeout --retries -coverprofile --target-dir --outDir \
    --max-diagnostics --concurrency --pool --junitxml --rootdir --build --test-dir --seed --bail";

impl Check {
    pub(crate) fn new(kind: CheckKind, runner: &str, call: &Call) -> Self {
        let mut check =
            Self { kind, runner: runner.to_owned(), selection: Vec::new(), features: Vec::new() };
        let mut args = call.args.iter().copied().peekable();
        while let Some(arg) = args.next() {
            let (flag, attached) =
                arg.split_once('=').map_or((arg, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.or_else(|| args.next_if(|next| !next.starts_with('-')));
            if !arg.starts_with('-') {
                check.selection.push(arg.to_owned());
            } else if among(flag, "--features -tags --tags")
                || flag == "-F" && runner.starts_with("cargo")
            {
                check
                    .features
                    .extend(value().unwrap_or_default().split([',', ' ']).map(str::to_owned));
            } else if flag == "--all-features" {
                check.features.push("*".to_owned());
            } else if is_switch(runner, flag) {
            } else if among(flag, NARROWING_SWITCHES) {
                check.selection.push(flag.to_owned());
            } else if among(flag, VALUED) || is_valued(runner, flag) {
                value();
            } else if let Some((key, _)) = NARROWING.iter().find(|(_, flags)| among(flag, flags)) {
                let separator = if key.is_empty() { "" } else { "=" };
                check.selection.extend(value().map(|value| format!("{key}{separator}{value}")));
            }
        }
        check.tidy();
        check
    }

    /// Whether a pass of `self` shows that `other`, run in the same folder, would pass.
    ///
    /// A project's whole `test`, `lint` or `typecheck` task is taken to include the tools of its kind.
    pub fn covers(&self, other: &Check) -> bool {
        let has_feature =
            |feature| self.features.contains(feature) || self.features.iter().any(|own| own == "*");
        if !other.features.iter().all(has_feature) {
            return false;
        }
        let includes = match other.runner.as_str() {
            runner if runner == self.runner => {
                self.kind == other.kind || self.kind != CheckKind::Build
            }
            "cargo check" | "cargo build" => {
                among(self.runner.trim_start_matches("cargo "), "test build clippy")
                    && self.runner.starts_with("cargo ")
            }
            "go build" => matches!(self.runner.as_str(), "go test" | "go vet"),
            "dotnet build" => self.runner == "dotnet test",
            _ => return self.selection.is_empty() && self.is_whole_task_for(other),
        };
        includes && self.selection.iter().all(|item| self.admits(split(item).0, other))
    }

    fn is_whole_task_for(&self, other: &Check) -> bool {
        let Some((runner, task)) = self.runner.split_once(' ') else { return false };
        let family = Family::of(&other.runner);
        let fits = among(runner, "make just mise task") && family != Family::Any
            || among(runner, "npm turbo nx") && family == Family::Js;
        let tool = other.runner.as_str();
        fits && !tool.starts_with("npm ")
            && match other.kind {
                CheckKind::Test => {
                    among(task, "test tests test:all test-all test:ci")
                        && !among(tool, "playwright cypress")
                }
                CheckKind::Lint => {
                    task == "lint"
                        && among(tool, "eslint biome oxlint ruff flake8 golangci-lint rubocop")
                }
                CheckKind::Build => {
                    self.kind == CheckKind::Build
                        && (task.contains("type") || task.contains("tsc"))
                        && among(tool, "tsc mypy pyright")
                }
                CheckKind::Mixed => false,
            }
    }

    /// Whether `other` is at least as narrow as `self` under one flag.
    fn admits(&self, key: &str, other: &Check) -> bool {
        let (own, theirs) = (self.values(key), other.values(key));
        if key == "--skip" {
            return own.iter().all(|value| theirs.contains(value));
        }
        let within = |wide: &&str, narrow: &str| match wide.strip_suffix("/...") {
            _ if *wide == narrow => true,
            Some(folder) => narrow == folder || is_below(folder, narrow),
            None if key == "--name" => !wide.contains(' ') && narrow.contains(wide),
            None if !key.is_empty() || Family::of(&self.runner) == Family::Go => false,
            None => {
                is_below(wide, narrow)
                    || among(self.runner.split(' ').next().unwrap_or_default(), "cargo jest vitest")
                        && narrow.contains(wide)
            }
        };
        !theirs.is_empty()
            && theirs.iter().all(|narrow| own.iter().any(|wide| within(wide, narrow)))
    }

    /// A name filter such as `^(A|B)$` gives each of its alternatives.
    fn values(&self, key: &str) -> Vec<&str> {
        let values = self.selection.iter().map(|item| split(item)).filter(|(own, _)| *own == key);
        let parts = values.flat_map(|(_, value)| {
            let inner =
                value.strip_prefix("^(").and_then(|rest| rest.strip_suffix(")$")).unwrap_or(value);
            let is_list = key == "--name" && !inner.contains('(');
            inner.split(move |c| is_list && c == '|')
        });
        parts.collect()
    }

    fn tidy(&mut self) {
        let is_go = self.runner.starts_with("go ");
        let is_path = |item: &String| !item.starts_with('-');
        for item in self.selection.iter_mut().filter(|item| is_path(item)) {
            let path = item.trim_start_matches("./").trim_end_matches('/');
            *item = if path.is_empty() { ".".to_owned() } else { path.to_owned() };
        }
        if is_go && !self.selection.iter().any(is_path) {
            self.selection.push(".".to_owned());
        }
        // To Go, `.` is one package.
        if self
            .selection
            .iter()
            .any(|item| item == "..." || item == "//..." || item == "." && !is_go)
        {
            self.selection.retain(|item| !is_path(item));
        }
        self.selection
            .retain(|item| !among(item, "--package=tsconfig.json --package=. --package=*"));
        for list in [&mut self.selection, &mut self.features] {
            list.sort_unstable();
            list.dedup();
        }
    }
}

/// Flags that take a value for some runners, but not for this one.
fn is_switch(runner: &str, flag: &str) -> bool {
    match flag {
        "--workspace" | "-w" => !runner.starts_with("npm"),
        "-s" => runner != "unittest",
        "--test" => runner == "node --test",
        "--run" => !runner.starts_with("go"),
        "-c" | "-g" | "-E" => {
            among(runner, "cc prettier") || runner.starts_with("go") || runner.ends_with("-c")
        }
        "-n" | "-f" => runner == "sh -n" || runner == "unittest" || runner == "jest",
        "--bail" => runner != "vitest",
        "--build" => runner == "tsc",
        _ => false,
    }
}

/// Flags that narrow for some runners, but for this one only take a value.
fn is_valued(runner: &str, flag: &str) -> bool {
    match flag {
        "-p" => runner == "pytest" || runner.starts_with("go"),
        "-v" => runner == "runtests.py" || runner == "django test",
        "-t" => runner == "docker build",
        "-b" => runner == "sphinx-build",
        "-c" => runner.starts_with("dotnet"),
        "-x" => runner.starts_with("gradle"),
        "--settings" => runner == "runtests.py",
        _ => false,
    }
}

fn split(item: &str) -> (&str, &str) {
    if item.starts_with('-') { item.split_once('=').unwrap_or((item, "")) } else { ("", item) }
}

/// A file in a folder, a test in a file, or a class in a module.
fn is_below(wide: &str, narrow: &str) -> bool {
    narrow.strip_prefix(wide).is_some_and(|rest| rest.starts_with(['/', ':', '.', '[']))
}
