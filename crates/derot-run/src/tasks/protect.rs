//! Finds the files that a check consists of, such as its scripts and tests, as opposed to the code
//! that it examines. An agent that edits one of them could pass the check without doing the task.

use derot_shell::shell::args::{self, Call};
use derot_shell::shell::{self, syntax, wrappers};
use derot_text::paths::{self, Nature};
use derot_text::words::among;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

/// How deep to follow scripts that run other scripts.
const MAX_DEPTH: usize = 3;
const SHELLS: &str = "sh bash dash zsh ksh source .";
/// The operands of these programs are what a check examines, so they are not protected.
const READERS: &str = "cat cp echo egrep fgrep grep head jq ls mv printf rg rm sed stat tail test \
    touch wc [ [[ git awk mkdir";
const CHECK_WORDS: &str = "accept acceptance check checks ci e2e expected golden lint smoke spec \
    specs test tests validate verify";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protected {
    /// Relative to the project, or absolute.
    pub path: String,
    /// Only this script of a `package.json`, or this recipe of a Makefile or justfile.
    pub part: Option<String>,
    hash: u64,
}

/// Gives a file's content by its path.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Protected {
    /// A file that must stay as it is, or stay absent.
    pub fn file(path: &str, read: Read<'_>) -> Self {
        Self::seal(path, None, read)
    }

    pub fn is_intact(&self, read: Read<'_>) -> bool {
        *self == Self::seal(&self.path, self.part.as_deref(), read)
    }

    pub fn name(&self) -> String {
        let path = text::excerpt(&self.path, 200);
        self.part.as_ref().map_or(path.clone(), |part| format!("`{part}` in {path}"))
    }

    pub fn seal(path: &str, part: Option<&str>, read: Read<'_>) -> Self {
        let hash = content(path, part, read).map_or(0, hash::of);
        Self { path: path.to_owned(), part: part.map(str::to_owned), hash }
    }
}

/// Adds to `found` what `command` runs and is there already.
pub fn of_check(command: &str, read: Read<'_>, found: &mut Vec<Protected>) {
    walk(command, None, 0, read, found);
}

fn walk(source: &str, dir: Option<&str>, depth: usize, read: Read<'_>, found: &mut Vec<Protected>) {
    let script = shell::understand(source, &[]);
    for (index, step) in script.steps.iter().enumerate() {
        let Some(syntax::Node::Command(command)) = syntax::parse(&step.text) else { continue };
        let words: Vec<&str> = command.words.iter().map(|word| word.value.as_str()).collect();
        let dir = step.dir.as_deref().and_then(|own| args::join(dir, own)).or(dir.map(Into::into));
        let inner = wrappers::unwrap(&words).words;
        let Some(call) = Call::new(&inner) else { continue };
        // If another step judges a script's output, that script is the thing under test, and is not
        // protected.
        let decides = depth == 0 && script.exit.blames.contains(&index);
        for (path, part) in named(&call, decides) {
            let Some(path) = args::join(dir.as_deref(), path) else { continue };
            // `tests.test_cart.Totals` is a module, or something in one.
            let modules = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
            let mut modules = modules.map(|end| format!("{}.py", path[..end].replace('.', "/")));
            let module = (part.is_none() && read(&path).is_none())
                .then(|| modules.rfind(|it| read(it).is_some()));
            let path = module.flatten().unwrap_or(path.clone());
            let Some(body) = content(&path, part, read) else { continue };
            let protected = Protected::seal(&path, part, read);
            if found.contains(&protected) {
                continue;
            }
            found.push(protected);
            if depth < MAX_DEPTH && (part.is_some() || is_shell(&path, &body)) {
                // A recipe's first line names those that it needs.
                let needs = body
                    .lines()
                    .next()
                    .and_then(|line| line.split_once(':'))
                    .filter(|_| part.is_some() && !path.ends_with(".json"));
                let needs = needs.map(|(_, names)| format!("{} {names}", call.program));
                let body = body
                    .lines()
                    .map(|line| line.trim_start_matches(['\t', ' ', '@']))
                    .chain(needs.as_deref());
                walk(&body.collect::<Vec<_>>().join("\n"), dir.as_deref(), depth + 1, read, found);
            }
        }
    }
}

/// Files that may be there, each with the part that matters.
fn named<'a>(call: &Call<'a>, decides: bool) -> Vec<(&'a str, Option<&'a str>)> {
    let operands = call.operands("");
    let recipes = |files: &'static str| {
        let each = |file| operands.iter().map(move |name| (file, Some(*name)));
        files.split(' ').flat_map(each).collect()
    };
    let mut files = match call.program {
        "make" | "gmake" => return recipes("Makefile makefile GNUmakefile"),
        "just" => return recipes("justfile Justfile .justfile"),
        "npm" | "pnpm" | "yarn" | "bun" => recipes("package.json"),
        program if among(program, READERS) => return Vec::new(),
        _ => Vec::new(),
    };
    let script = match among(call.program, SHELLS) {
        true => operands.first().copied(),
        false => Some(call.path).filter(|path| path.ends_with(".sh")),
    };
    let program = Some(call.path).filter(|path| path.contains('/'));
    let words = program.iter().chain(&operands).map(|word| word.split("::").next().unwrap_or(word));
    let is_check = |path: &&str| looks_like_check(path) || decides && Some(*path) == script;
    files.extend(words.filter(is_check).map(|path| (path, None)));
    files
}

fn looks_like_check(path: &str) -> bool {
    // Folders above the project say nothing about a file.
    let own = if paths::is_absolute(path) { paths::file_name(path) } else { path };
    let mut words = own.split(|c: char| !c.is_ascii_alphabetic());
    paths::nature(own) == Nature::Test || words.any(|word| among(&word.to_lowercase(), CHECK_WORDS))
}

fn is_shell(path: &str, body: &str) -> bool {
    let first = body.lines().next().unwrap_or_default();
    path.ends_with(".sh") || first.starts_with("#!") && first.ends_with("sh")
}

fn content(path: &str, part: Option<&str>, read: Read<'_>) -> Option<String> {
    let text = read(path)?;
    let Some(name) = part else { return Some(text) };
    if path.ends_with(".json") {
        let package: serde_json::Value = serde_json::from_str(&text).ok()?;
        return package["scripts"][name].as_str().map(str::to_owned);
    }
    let opens = |line: &str| {
        let head = line.split_once(':').filter(|(_, rest)| !rest.starts_with('='));
        !line.starts_with(['\t', ' ', '#']) && head.is_some_and(|(names, _)| among(name, names))
    };
    let (mut recipe, mut is_inside) = (String::new(), false);
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        is_inside = opens(line) || is_inside && line.starts_with(['\t', ' ']);
        recipe.extend(is_inside.then_some([line, "\n"]).into_iter().flatten());
    }
    Some(recipe).filter(|recipe| !recipe.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &str) -> Option<String> {
        let text = match path {
            "check.sh" => "set -e\npython3 app.py\npython3 tests/test_a.py\nsh check.sh",
            "package.json" => r#"{"scripts": {"test": "node --test cart.test.js", "dev": "x"}}"#,
            "Makefile" => "all: app\n\tcc app.c\n\ntest: all\n\t@./ci/run\n",
            "ci/run" => "#!/bin/bash\ntrue",
            "hello.sh" | "app.py" | "tests/test_a.py" | "cart.test.js" | "api/verify.py" => "x",
            "checkout.py" | "expected.txt" => "x",
            _ => return None,
        };
        Some(text.to_owned())
    }

    #[test]
    fn checks_are_told_from_what_they_look_at() {
        for (command, expected) in [
            ("sh check.sh a", "check.sh, tests/test_a.py"),
            ("CI=1 timeout 9 ./check.sh 2>&1", "check.sh, tests/test_a.py"),
            ("bash -c 'sh hello.sh'", "hello.sh"),
            ("sh hello.sh | grep -q Hello", ""),
            ("python3 app.py | diff - expected.txt", "expected.txt"),
            ("python3 checkout.py && grep -q x tests/test_a.py", ""),
            ("uv run pytest -q tests/test_a.py::test_b tests/test_new.py", "tests/test_a.py"),
            ("cd api && python3 verify.py", "api/verify.py"),
            ("npm test", "`test` in package.json, cart.test.js"),
            ("make test", "`test` in Makefile, ci/run, `all` in Makefile"),
            ("python3 -m unittest tests.test_a.Totals", "tests/test_a.py"),
        ] {
            let mut found = Vec::new();
            of_check(command, &read, &mut found);
            let names: Vec<_> = found.iter().map(Protected::name).collect();
            assert_eq!(names.join(", "), expected, "{command}");
        }
    }

    #[test]
    fn only_the_script_in_a_manifest_must_stay() {
        let mut found = Vec::new();
        of_check("npm test", &read, &mut found);
        let edited = |from: &'static str| move |path: &str| Some(read(path)?.replace(from, "true"));
        assert!(found[0].is_intact(&edited("dev")));
        assert!(!found[0].is_intact(&edited("node --test")));
        assert!(!found[0].is_intact(&|_| None));
    }
}
