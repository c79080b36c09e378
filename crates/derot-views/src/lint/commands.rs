//! `missing-command`: a script, target or program that a command needs, and that is not there.
//! Commands are only read.

use std::collections::BTreeSet;

use derot_notes::Topic;
use derot_text::words::{Words, among};
use derot_text::{paths, text};

use super::files::{UNREAL, UNREAL_HEADINGS};
use super::mentions::{Form, Mention};
use super::{Finding, World};

const RUN_A_FILE: &str = "python python3 node bash sh zsh ruby pytest tsx ts-node bun deno source";
/// Programs that are never reported: if one is missing, that is this machine's fault and not the
/// note's.
const WELL_KNOWN: &str = "cd export source set unset echo alias eval exec for while if do done then \
    fi git gh npm npx pnpm yarn bun bunx deno node python python3 pip pip3 uv uvx poetry pytest tox \
    nox ruff mypy black cargo rustup go make just task mise cmake ctest mvn gradle dotnet swift \
    xcodebuild ruby bundle rake rspec rails php composer mix docker kubectl helm terraform curl jq \
    rg psql sqlite3 mysql tsc jest vitest eslint playwright flutter dart zig open brew sudo aws \
    gcloud az derot bazel nix java";

pub fn missing(mentions: &[Mention], world: &dyn World) -> Vec<Finding> {
    let manifests = Manifests::read(world);
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for mention in mentions.iter().filter(|it| matches!(it.form, Form::Code | Form::Shell)) {
        let is_planned =
            mention.follows("add create new write", 6) && mention.topic != Some(Topic::Done);
        let is_elsewhere = Words::new(&mention.after).starts("there|from there|in that");
        if is_planned
            || is_elsewhere
            || mention.is_near(UNREAL)
            || mention.is_under(UNREAL_HEADINGS)
        {
            continue;
        }
        let span = || mention.span.clone();
        for words in commands(&mention.text) {
            if is_english_phrase(&words, mention, &manifests) {
                continue;
            }
            let finding = match manifests.lacks(&words) {
                Some(message) => Finding::error("missing-command", span(), message),
                None if is_unknown_program(&words, mention, &manifests, world) => {
                    let message =
                        format!("there is no program {} on the PATH", text::code(words[0]));
                    Finding::warning("missing-command", span(), message)
                }
                None => continue,
            };
            findings.extend(seen.insert(finding.message.clone()).then_some(finding));
        }
    }
    findings
}

/// The files that a command line runs.
pub fn scripts(line: &str) -> impl Iterator<Item = &str> {
    commands(line).into_iter().filter_map(|words| match words.as_slice() {
        [program, ..] if program.starts_with("./") => Some(*program),
        ["uv" | "poetry", "run", program, file, ..]
        | [program, "run" | "test", file, ..]
        | [program, file, ..]
            if among(program, RUN_A_FILE) =>
        {
            Some(*file)
        }
        _ => None,
    })
}

/// The words of each command, up to a change of folder or anything quoted.
fn commands(line: &str) -> Vec<Vec<&str>> {
    let line = line.split(['"', '\'', '#']).next().unwrap_or_default();
    let parts = line.split(['&', ';', '|']).map(|part| {
        part.split_whitespace().skip_while(|word| word.contains('=')).collect::<Vec<_>>()
    });
    parts.filter(|words| !words.is_empty()).take_while(|words| words[0] != "cd").collect()
}

/// `just now` and `make sure` are commands only in a project that uses those programs.
fn is_english_phrase(words: &[&str], at: &Mention, known: &Manifests) -> bool {
    let is_unused = match words[0] {
        "just" => known.of("justfile .justfile").next().is_none(),
        "make" => known.of("makefile gnumakefile").next().is_none(),
        _ => false,
    };
    is_unused && at.form == Form::Code && at.topic != Some(Topic::Verify) && !at.follows("run", 2)
}

/// Unknown programs are reported only under "How to verify". Elsewhere a code span may not be a
/// command.
fn is_unknown_program(words: &[&str], at: &Mention, known: &Manifests, world: &dyn World) -> bool {
    let program = words[0];
    let is_name = program.starts_with(|c: char| c.is_ascii_lowercase())
        && program
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
    let is_alone = !at.before.contains(char::is_alphabetic) && !at.before.contains(['→', '=', '>']);
    let is_run = at.follows("run", 1) || words.len() > 1 && is_alone;
    at.topic == Some(Topic::Verify)
        && (is_run || at.form == Form::Shell)
        && at.text.starts_with(program)
        && is_name
        && !among(program, WELL_KNOWN)
        && !known.all.iter().any(|(_, text)| text.contains(program))
        && !world.files().iter().any(|file| file.split(['/', '.']).any(|part| part == program))
        && !world.has_program(program)
}

/// All of the project's manifests, since a note seldom says in which folder a command runs.
struct Manifests {
    /// Lower-case file names, with their text.
    all: Vec<(String, String)>,
}

impl Manifests {
    fn read(world: &dyn World) -> Self {
        let names =
            "package.json makefile gnumakefile justfile .justfile cargo.toml pyproject.toml";
        let read = |path: &String| {
            let name = paths::file_name(path).to_lowercase();
            among(&name, names).then(|| Some((name, world.read(path)?)))?
        };
        Self { all: world.files().iter().filter_map(read).collect() }
    }

    fn of(&self, names: &'static str) -> impl Iterator<Item = &str> {
        self.all.iter().filter(move |(name, _)| among(name, names)).map(|(_, text)| text.as_str())
    }

    fn lacks(&self, words: &[&str]) -> Option<String> {
        let (has, file, kind, name) = match *words {
            ["npm" | "pnpm" | "yarn" | "bun", "run", name, ..] | ["npm", name @ "test", ..] => {
                // Some runners fall back on a dependency's program.
                let has = |text: &str| {
                    text.contains(&format!("\"{name}\""))
                        || words[0] != "npm" && among(name, WELL_KNOWN)
                };
                (self.of("package.json").any(has), "package.json", "script", name)
            }
            ["make", name, ..] => {
                let is_open =
                    |line: &str| line.starts_with(['%', '$']) || line.contains("include ");
                (self.has_target("makefile gnumakefile", name, is_open), "Makefile", "target", name)
            }
            ["just", name, ..] => {
                let is_open = |line: &str| line.starts_with("import") || line.starts_with("mod ");
                (self.has_target("justfile .justfile", name, is_open), "justfile", "recipe", name)
            }
            ["cargo", "test" | "build" | "run" | "check", "-p" | "--package", name, ..] => {
                let has = self.of("cargo.toml").any(|text| text.contains(name));
                (has, "Cargo.toml", "package", name)
            }
            _ => return None,
        };
        let is_name = name.starts_with(char::is_alphabetic)
            && !name.ends_with(':')
            && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
        (is_name && !has).then(|| format!("no {file} has a {kind} {}", text::code(name)))
    }

    /// `is_open` tells a line that may bring in targets of any name.
    fn has_target(&self, files: &'static str, name: &str, is_open: fn(&str) -> bool) -> bool {
        self.of(files).flat_map(str::lines).any(|line| {
            let head = line.split_once(':').filter(|_| !line.starts_with(['\t', ' ', '#']));
            let mut targets = head.unwrap_or_default().0.split_whitespace();
            is_open(line) || targets.any(|target| target.trim_start_matches('@') == name)
        })
    }
}
