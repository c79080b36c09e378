//! Package managers: which ones stand in for each other, and what a call of one does.

use derot_shell::shell::args::Call;
use derot_text::paths;
use derot_text::words::among;

const FAMILIES: [&str; 2] = ["npm pnpm yarn bun", "pip uv poetry pipenv conda"];
/// Flags whose value is no package.
const VALUED: &str = "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url \
    -f --find-links -t --target --prefix -C --dir --cwd --filter -F --workspace -p --package --python \
    --features --group --registry --tag --directory --project --manifest-path";

/// The package managers that do the same job as this one, itself included.
pub fn family(name: &str) -> Option<&'static str> {
    FAMILIES.into_iter().find(|family| among(name, family))
}

/// The patterns of a guard against installing with it.
pub fn installs(name: &str) -> Vec<String> {
    let verbs = match name {
        "npm" => "install i ci",
        "pip" | "pipenv" | "conda" => "install",
        _ => "install add",
    };
    verbs.split(' ').map(|verb| format!("{name} {verb}")).collect()
}

/// Whether the call has a package manager work on the project. Looking a package up does not count,
/// and neither does installing a tool for the whole machine, or another package manager.
pub fn is_used(call: &Call) -> bool {
    let verb = call.subcommand(VALUED);
    let works =
        among(verb.program, "install i ci add remove uninstall update upgrade sync run test")
            || call.program == "yarn" && call.args.is_empty();
    let fetches_another = verb.operands(VALUED).iter().any(|it| family(package(it)).is_some());
    // Bun is also a runtime, which runs files and tests whatever installed the packages.
    let is_runtime = call.program == "bun" && among(verb.program, "run test");
    works && !is_global(call) && !fetches_another && !is_runtime
}

/// The packages that a call adds to the project.
pub fn added<'a>(call: &Call<'a>) -> Vec<&'a str> {
    let mut verb = call.subcommand(VALUED);
    if call.program == "uv" && verb.program == "pip" {
        verb = verb.subcommand(VALUED);
    }
    let adding = match call.program {
        "npm" | "pnpm" | "bun" => "install i add",
        "yarn" | "cargo" | "poetry" | "pdm" | "bundle" | "deno" => "add",
        "uv" => "add install",
        "pip" | "pipenv" | "conda" => "install",
        "go" => "get",
        "composer" => "require",
        _ => "",
    };
    if !among(verb.program, adding) || is_global(call) || call.has("--dry-run -U --upgrade -u") {
        return Vec::new();
    }
    // Agents fetch these with pip to run a project's checks, which changes nothing in the project.
    let tools =
        if verb.program == "install" { "pytest ruff black mypy flake8 tox wheel" } else { "" };
    let is_package = |name: &&str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '@')
            && family(name).is_none()
            && !among(name, tools)
    };
    verb.operands(VALUED).into_iter().map(package).filter(is_package).collect()
}

/// The packages that an edit adds to a manifest. Only an entry with a version counts, since a hunk
/// seldom shows which table it is in.
pub fn added_to<'a>(path: &str, old: &str, new: &'a str) -> Vec<&'a str> {
    let file = paths::file_name(path);
    let is_list = file.starts_with("requirements") && file.ends_with(".txt");
    if !is_list && !among(file, "package.json Cargo.toml pyproject.toml go.mod composer.json") {
        return Vec::new();
    }
    let entry = |line: &'a str| {
        let line = line.trim().trim_start_matches("require ").trim_start_matches('"');
        let is_name = |c: char| c.is_alphanumeric() || "@/._-".contains(c);
        let (name, rest) = line.split_at(line.find(|c| !is_name(c)).unwrap_or(line.len()));
        let rest = rest.replace("version", "");
        let version = rest.trim_start_matches(|c| "\":={ ^~<>v".contains(c));
        let has_version =
            version.starts_with(|c: char| c.is_ascii_digit()) && rest.contains(['"', '.']);
        let is_setting = name.ends_with("version")
            || among(name, "edition resolver node npm pnpm yarn bun php python requires-python go");
        let is_entry = has_version && !is_setting || is_list && rest.is_empty();
        (is_entry && name.starts_with(|c: char| c.is_alphabetic() || c == '@')).then_some(name)
    };
    let was_there = |name: &&str| {
        old.split(|c: char| !c.is_alphanumeric() && !"@/._-".contains(c)).any(|it| it == *name)
    };
    new.lines().filter_map(entry).filter(|name| !was_there(name)).collect()
}

fn is_global(call: &Call) -> bool {
    call.has("-g --global --user --help --version")
}

/// `zod` for `zod@3`, and `httpx` for `httpx[http2]>=0.27`.
fn package(operand: &str) -> &str {
    let ends = |(at, c): &(usize, char)| *at > 0 && "@=<>~[".contains(*c);
    operand.char_indices().find(ends).map_or(operand, |(at, _)| &operand[..at])
}
