//! Recognises test, build, lint and format tools by name. Task runners are in `tasks`.

use derot_text::words::among;

use super::CheckKind::{self, Build, Lint, Mixed, Test};
use super::{Check, tasks};
use crate::shell::Role;
use crate::shell::args::{Call, skip_flags};

/// `None` when the program is no runner, or this use of it is none.
pub fn role(call: &Call) -> Option<Role> {
    let role = tool(call).or_else(|| tasks::role(call))?;
    // A watcher never ends with a verdict.
    let watches = call.args.iter().any(|arg| among(arg, "--watch --watchAll --ui --looponfail"))
        || call.program == "tsc" && call.has("-w");
    Some(if watches { Role::Unknown } else { role })
}

/// The language whose tools print a runner's output. `Any` for task runners and scripts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Rust,
    Js,
    Python,
    Go,
    Jvm,
    DotNet,
    Ruby,
    C,
    Any,
}

impl Family {
    pub fn of(runner: &str) -> Self {
        match runner.split(' ').next().unwrap_or(runner) {
            "cargo" | "rustc" | "rustfmt" => Self::Rust,
            "npm" | "jest" | "vitest" | "mocha" | "ava" | "node" | "bun" | "deno"
            | "playwright" | "cypress" | "tsc" | "eslint" | "biome" | "oxlint" | "prettier"
            | "next" | "vite" => Self::Js,
            "pytest" | "unittest" | "django" | "mypy" | "pyright" | "ruff" | "flake8"
            | "pylint" | "black" | "py_compile" => Self::Python,
            "go" | "golangci-lint" | "staticcheck" | "gofmt" => Self::Go,
            "mvn" | "gradle" | "javac" | "kotlinc" | "sbt" => Self::Jvm,
            "dotnet" | "msbuild" => Self::DotNet,
            "rspec" | "rails" | "minitest" | "rubocop" => Self::Ruby,
            "cc" | "cmake" | "ninja" | "ctest" | "meson" | "clang-tidy" => Self::C,
            _ => Self::Any,
        }
    }
}

/// Tools that are a check whatever their arguments.
const TESTS: &str = "pytest unittest nose2 doctest jest mocha ava tap jasmine karma vscode-test \
    rspec cucumber ctest phpunit pest bats busted prove behave";
const BUILDS: &str = "mypy pyright basedpyright py_compile compileall cython sphinx-build \
    svelte-check webpack rollup tsup rustc javac kotlinc scalac msbuild ninja swiftc ghc";
const LINTS: &str = "eslint oxlint stylelint markdownlint markdownlint-cli2 knip xo standard \
    flake8 pylint pyflakes pycodestyle pydocstyle bandit staticcheck govulncheck revive rubocop \
    standardrb brakeman ktlint detekt checkstyle clang-tidy cppcheck swiftlint phpstan psalm \
    phpcs shellcheck hadolint actionlint yamllint luacheck tflint codespell typos vale";

pub(super) fn tool(call: &Call) -> Option<Role> {
    let program = call.program;
    let check = |kind, runner: &str, call: &Call| Some(Role::Check(Check::new(kind, runner, call)));
    let sub = call.subcommand("-C");
    let verb = sub.program;
    let by_verb = |kind| check(kind, &format!("{program} {verb}"), &sub);
    // Formatters either write unless asked to check, or print unless asked to write.
    let format = |runner: &str, call: &Call, checks: bool| {
        if checks { check(Lint, runner, call) } else { Some(Role::Format) }
    };
    let asks = call.has(
        "--check --check-only --diff --dry-run --verify-no-changes \
 --check-formatted --list-different -check --lint",
    );
    match (program, verb) {
        ("cargo" | "cross", _) => cargo(call),
        ("go", "test") => by_verb(if call.has("-c") { Build } else { Test }),
        ("go", "build") => by_verb(Build),
        ("go", "vet") => by_verb(Lint),
        ("go" | "golangci-lint", "fmt") => format("gofmt", &sub, asks),
        ("gotestsum", _) => check(Test, "go test", call),
        ("golangci-lint", "run") => check(Lint, program, &sub),
        ("gofmt" | "goimports" | "gofumpt" | "shfmt", _) if call.has("-w") => Some(Role::Format),
        ("gofmt" | "goimports" | "gofumpt", _) if call.has("-l -d") => check(Lint, "gofmt", call),
        ("shfmt", _) if call.has("-d") => check(Lint, program, call),

        ("tsc" | "vue-tsc" | "tsgo", _) if !call.has("--init -v") => check(Build, "tsc", call),
        ("vitest", "list") => Some(Role::Look),
        ("vitest", "watch" | "dev" | "bench" | "init") => None,
        ("vitest", _) => check(Test, program, if verb == "run" { &sub } else { call }),
        ("playwright", "test") | ("cypress", "run") => check(Test, program, &sub),
        ("node" | "tsx", _) if call.has("--test") => check(Test, "node --test", call),
        ("node", _) if call.split("").1.has("--check -c") => check(Build, "node --check", call),
        ("biome" | "ultracite", "check" | "lint" | "ci" | "fix") => check(Lint, "biome", &sub),
        ("biome", "format") => format(program, &sub, !call.has("--write --fix")),
        ("prettier" | "oxfmt", _) if call.has("--write -w") => Some(Role::Format),
        ("prettier" | "oxfmt", _) if asks || call.has("-c -l") => check(Lint, program, call),
        ("next" | "vite" | "astro" | "nuxt" | "ng" | "nest" | "tsdown", "build") => by_verb(Build),
        ("next" | "ng" | "deno" | "buf" | "helm", "lint") => by_verb(Lint),
        ("deno" | "astro" | "ty" | "pyrefly" | "flow", "check") => by_verb(Build),
        ("ng" | "deno" | "react-scripts", "test") => by_verb(Test),

        ("py.test", _) => check(Test, "pytest", call),
        ("pytest", _) if call.has("--co --fixtures --markers") => Some(Role::Look),
        ("unittest", "discover") => check(Test, program, &sub),
        ("manage.py" | "django-admin" | "django", "test") => check(Test, "django test", &sub),
        ("manage.py" | "django-admin" | "django", "check") => check(Lint, "django check", &sub),
        ("sphinx" | "sphinx.cmd.build", _) => check(Build, "sphinx-build", call),
        ("setup.py" | "hatch", "test") => by_verb(Test),
        ("ruff", "format") => format("ruff format", &sub, asks),
        ("ruff", "rule" | "config" | "clean" | "linter") => Some(Role::Look),
        ("ruff", _) => check(Lint, program, if verb == "check" { &sub } else { call }),
        ("black" | "isort" | "rustfmt" | "stylua" | "swiftformat" | "csharpier" | "pint", _) => {
            format(program, call, asks)
        }
        ("autopep8" | "yapf" | "clang-format" | "google-java-format", _)
            if asks || call.has("-i --in-place") =>
        {
            format(program, call, asks)
        }

        (
            "dotnet" | "swift" | "zig" | "mix" | "dart" | "flutter" | "stack" | "cabal" | "meson"
            | "lein" | "dune" | "gleam" | "forge" | "artisan",
            "test",
        ) => by_verb(Test),
        (
            "dotnet" | "swift" | "zig" | "mix" | "flutter" | "stack" | "cabal" | "meson" | "dune"
            | "gleam" | "forge" | "mkdocs" | "nix",
            "build" | "compile",
        ) => by_verb(if sub.has("test") { Test } else { Build }),
        ("dart" | "flutter", "analyze")
        | ("mix", "credo" | "dialyzer")
        | ("terraform" | "tofu", "validate") => by_verb(Lint),
        (
            "dotnet" | "mix" | "dart" | "deno" | "zig" | "terraform" | "tofu" | "taplo" | "dprint"
            | "gleam",
            "format" | "fmt",
        ) => format(&format!("{program} {verb}"), &sub, asks),
        ("xcodebuild", _) if call.has("test") => {
            check(Test, "xcodebuild test", &Call { args: &[], ..*call })
        }
        ("xcodebuild", _) if !call.has("-showBuildSettings -showdestinations") => {
            check(Build, program, &Call { args: &[], ..*call })
        }
        ("rails", "test") => by_verb(Test),
        ("ruby", _) if call.args.iter().any(|arg| arg.ends_with("_test.rb")) => {
            check(Test, "minitest", call)
        }
        ("ruby", _) if call.has("-c") => check(Build, "ruby -c", call),
        ("php", _) if call.has("-l") => check(Build, "php -l", call),
        ("sh" | "bash" | "zsh", _) if call.split("").1.has("-n") => check(Build, "sh -n", call),
        ("gcc" | "g++" | "cc" | "c++" | "clang" | "clang++", _) if !call.has("-E -v") => {
            check(Build, "cc", call)
        }
        ("cmake", _) if call.has("--build") => check(Build, "cmake --build", call),
        ("cmake", _) => Some(Role::Setup),
        ("docker" | "podman", "build") => check(Build, "docker build", &sub),
        ("pre-commit" | "prek" | "lefthook", "run") => check(Mixed, program, &sub),
        ("lint-staged", _) => check(Mixed, program, call),
        _ => {
            let lists: [(&str, CheckKind); 3] = [(TESTS, Test), (BUILDS, Build), (LINTS, Lint)];
            check(lists.iter().find(|(list, _)| among(program, list))?.1, program, call)
        }
    }
}

fn cargo(call: &Call) -> Option<Role> {
    let args = call.args.get(usize::from(call.args.first()?.starts_with('+'))..)?;
    let mut sub = Call { args, ..*call }.subcommand("--color --config -C -Z --manifest-path");
    let (kind, runner) = match (sub.program, skip_flags(sub.args, "").first().copied()) {
        ("nextest", Some("list")) => return Some(Role::Look),
        ("nextest", Some("run" | "r")) | ("insta" | "miri", Some("test")) => {
            sub = sub.subcommand("");
            (Test, "cargo test")
        }
        ("test" | "t" | "bench", _) if sub.has("--no-run") => (Build, "cargo build"),
        ("test" | "t" | "llvm-cov" | "tarpaulin", _) => (Test, "cargo test"),
        ("build" | "b", _) => (Build, "cargo build"),
        ("check" | "c", _) => (Build, "cargo check"),
        ("doc", _) => (Build, "cargo doc"),
        ("clippy", _) => (Lint, "cargo clippy"),
        ("deny", _) => (Lint, "cargo deny"),
        ("audit", _) => (Lint, "cargo audit"),
        ("fmt", _) if sub.has("--check") => (Lint, "cargo fmt"),
        ("fmt", _) => return Some(Role::Format),
        ("fix", _) => return Some(Role::Edit(Vec::new())),
        ("xtask" | "make", Some(task)) => {
            return tasks::named("cargo-task", task, &sub.subcommand(""));
        }
        _ => return None,
    };
    Some(Role::Check(Check::new(kind, runner, &sub)))
}
