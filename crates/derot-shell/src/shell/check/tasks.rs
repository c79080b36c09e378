//! Task runners, package scripts and the project's own scripts, judged by the target's name.

use derot_text::words::among;

use super::CheckKind::{self, Build, Lint, Mixed, Test};
use super::{Check, runners};
use crate::shell::Role;
use crate::shell::args::Call;
use crate::shell::wrappers::PACKAGE_FLAGS;

pub(super) fn role(call: &Call) -> Option<Role> {
    let sub = call.subcommand("-C --cd -f --justfile -d --dir -t --taskfile -E --env");
    let no_args = Call { args: &[], ..*call };
    match (call.program, sub.program) {
        ("npm" | "pnpm" | "yarn" | "bun", _) => package_script(call),
        ("make" | "gmake", _) if call.has("-n --dry-run") => Some(Role::Look),
        ("make" | "gmake", _) => targets("make", call, "-C --directory -f --file", Some(Build)),
        ("gradle" | "gradlew", _) => targets("gradle", call, "--tests -x -p --console", None),
        ("mvn" | "mvnw", _) => targets("mvn", call, "-pl --projects -f -P -T -s", None),
        ("rake", _) => targets("rake", call, "-f", Some(Mixed)),
        ("sbt" | "ant" | "mage", _) => targets(call.program, call, "", None),
        ("turbo", _) => targets(
            "turbo",
            if sub.program == "run" { &sub } else { call },
            "--filter -F --concurrency",
            None,
        ),
        ("mise", "run" | "r")
        | ("deno", "task")
        | ("composer" | "lerna" | "moon", "run" | "run-script") => {
            let task = sub.subcommand("-C --cd -j");
            named(call.program, task.program, &task)
        }
        ("nx", "run-many" | "affected") => {
            named("nx", call.value("-t --target --targets")?, &no_args)
        }
        ("nx", "run") => named("nx", sub.args.first()?, &no_args),
        ("mise" | "composer", "install" | "update" | "ci") => None,
        (
            "just" | "task" | "mise" | "nx" | "composer" | "poe" | "invoke" | "bazel" | "bazelisk"
            | "buck2",
            task,
        ) => named(call.program, task, &sub),
        ("tox" | "nox", _) => {
            let (kind, runner) = match call.value("-e -s --session") {
                Some(name) if name.starts_with("py") || name.starts_with("test") => {
                    (Test, format!("{} {name}", call.program))
                }
                Some(name) => return named(call.program, name, &after_dashes(call)),
                None => (Mixed, call.program.to_owned()),
            };
            Some(Role::Check(Check::new(kind, &runner, &after_dashes(call))))
        }
        ("node", _) if call.has("--run") => named("npm", sub.program, &sub),
        ("python" | "pypy" | "py" | "sh" | "bash" | "zsh" | "node" | "tsx" | "php" | "ruby", _) => {
            let script = Call::new(crate::shell::args::skip_flags(call.args, "-W -X"))?;
            runners::tool(&script).or_else(|| own_script(&script))
        }
        _ if call.path.contains('/') => own_script(call),
        _ => None,
    }
}

/// The role of `runner`'s task called `name`.
pub(super) fn named(runner: &str, name: &str, call: &Call) -> Option<Role> {
    let kind = match purpose(name)? {
        Purpose::Check(kind) => kind,
        Purpose::Format if call.has("--check") => Lint,
        Purpose::Format => return Some(Role::Format),
        Purpose::Setup => return Some(Role::Setup),
    };
    // `lint:fix` passes when `lint` would.
    let name =
        [":fix", "-fix", "_fix"].iter().find_map(|fix| name.strip_suffix(fix)).unwrap_or(name);
    Some(Role::Check(Check::new(kind, &format!("{runner} {name}"), call)))
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Check(CheckKind),
    Format,
    Setup,
}

fn purpose(name: &str) -> Option<Purpose> {
    let words = words(name);
    let has = |list: &str| words.iter().any(|word| among(word, list));
    let starts = |list: &str| words.first().is_some_and(|word| among(word, list));
    let kind = if name.contains(['/', '$']) || name.len() > 60 {
        return None;
    } else if starts("install setup clean bootstrap deps") {
        return Some(Purpose::Setup);
    } else if has(
        "watch dev serve server start stop up down clean setup install gen generate update deploy \
         publish ui report open seed migrate list",
    ) && !has("check")
        && !(starts("test lint build") && has("ui server") && words.len() == 2 && name != "test:ui")
    {
        return None;
    } else if has("typecheck typechecks tsc mypy pyright")
        || has("type types") && (has("check test lint") || words.len() == 1)
    {
        Build
    } else if has("lint eslint clippy vet ruff biome rubocop checkstyle detekt ktlint shellcheck") {
        if has("test tests build") { Mixed } else { Lint }
    } else if has("fmt format prettier spotless") {
        if !has("check verify") {
            return Some(Purpose::Format);
        }
        Lint
    } else if starts("build compile assemble") {
        Build
    } else if has(
        "test tests spec specs e2e unit unittest integration pytest jest vitest coverage runtests",
    ) {
        Test
    } else if has("build compile") {
        Build
    } else if has("check checks ci verify validate precommit preflight qa") {
        Mixed
    } else {
        return None;
    };
    Some(Purpose::Check(kind))
}

/// The lower-case words of `check-types`, `test:e2e` or `spotlessCheck`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars().take(64) {
        if c.is_ascii_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// npm, pnpm, yarn and bun run the same scripts, so all are called `npm`.
fn package_script(call: &Call) -> Option<Role> {
    // To pnpm, `-w` is the workspace's root; to npm, it names a package.
    let (valued, scopes) = match call.program {
        "npm" => ("-w --workspace --prefix --loglevel", "-w --workspace"),
        _ => (PACKAGE_FLAGS, "--filter -F"),
    };
    let mut task = call.subcommand(valued);
    let mut packages: Vec<_> = call.split(valued).1.values(scopes).collect();
    if task.program == "workspace" {
        task = task.subcommand("");
        packages.push(task.program);
        task = task.subcommand(valued);
    }
    let explicit = among(task.program, "run run-script");
    if explicit {
        packages.extend(task.split(valued).1.values(scopes));
        task = task.subcommand(valued);
    }
    let mut role = match task.program {
        "test" if call.program == "bun" && !explicit && packages.is_empty() => {
            Role::Check(Check::new(Test, "bun test", &task))
        }
        "t" => named("npm", "test", &task)?,
        "ci" | "install" | "audit" if !explicit => return None,
        "turbo" | "nx" => role(&task)?,
        name => runners::tool(&task).or_else(|| named("npm", name, &task))?,
    };
    if let Role::Check(check) = &mut role {
        check.selection.extend(packages.iter().map(|package| format!("--package={package}")));
    }
    Some(role)
}

/// Runners that take several targets at once. `default` is what none means.
fn targets(runner: &str, call: &Call, valued: &str, default: Option<CheckKind>) -> Option<Role> {
    let own = Call { args: call.args.split(|arg| *arg == "--").next()?, ..*call };
    let (settings, mut names): (Vec<_>, Vec<_>) =
        own.operands(valued).into_iter().partition(|word| word.contains('='));
    let is_value = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit() || c == '$');
    names.retain(|name| !is_value(name));
    let skips_tests =
        call.has("-DskipTests -Dmaven.test.skip") || call.values("-x").any(|task| task == "test");
    let purposes: Vec<_> = names
        .iter()
        .map(|name| match (runner, *name) {
            ("mvn", "package" | "install" | "verify") | ("gradle", "build") => {
                Some(Purpose::Check(if skips_tests { Build } else { Mixed }))
            }
            ("make", "all" | "html") => Some(Purpose::Check(Build)),
            _ => purpose(name),
        })
        .collect();
    let mut kinds = purposes.iter().filter_map(|purpose| match purpose {
        Some(Purpose::Check(kind)) => Some(*kind),
        _ => None,
    });
    let kind = match kinds.next() {
        Some(first) if kinds.all(|kind| kind == first) => first,
        Some(_) => Mixed,
        None if names.is_empty() => default?,
        None if purposes.contains(&None) => return None,
        None if purposes.contains(&Some(Purpose::Format)) => return Some(Role::Format),
        None => return Some(Role::Setup),
    };
    let checked = names
        .iter()
        .zip(&purposes)
        .filter(|(_, purpose)| matches!(purpose, Some(Purpose::Check(_))));
    let name = checked.fold(runner.to_owned(), |name, (target, _)| name + " " + target);
    let mut rest = call.args.to_vec();
    rest.retain(|arg| !names.contains(arg) && !settings.contains(arg) && !is_value(arg));
    let mut check = Check::new(kind, &name, &Call { args: &rest, ..*call });
    check.selection.extend(
        settings
            .iter()
            .filter(|setting| !setting.starts_with("V=") && !setting.starts_with("VERBOSE="))
            .map(|setting| format!("--{setting}")),
    );
    Some(Role::Check(check))
}

/// `./scripts/test.sh`. The whole name must say "check": `test_repro.py` is anyone's guess.
fn own_script(call: &Call) -> Option<Role> {
    let (stem, extension) = call.program.split_once('.').unwrap_or((call.program, ""));
    let known = "run all ci unit integration e2e smoke test tests runtests check checks lint \
        build verify typecheck fmt format";
    let is_scratch = !among(extension, "sh bash ps1")
        && !stem.contains("run")
        && !call.path.trim_start_matches("./").contains('/');
    if call.path.starts_with("/tmp/")
        || call.path.starts_with("/usr/")
        || is_scratch
        || !words(stem).iter().all(|word| among(word, known))
    {
        return None;
    }
    match named("", stem, call)? {
        Role::Check(check) => Some(Role::Check(Check::new(check.kind, call.program, call))),
        role => Some(role),
    }
}

fn after_dashes<'a>(call: &Call<'a>) -> Call<'a> {
    let args = call.args.splitn(2, |arg| *arg == "--").nth(1).unwrap_or_default();
    Call { args, ..*call }
}
