//! What a rule is about: paths, commands, checks and branches.

use derot_shell::checks::CheckKind;
use derot_shell::shell;
use derot_text::paths::{self, Nature};
use derot_text::words::among;

use crate::ban::Needed;
use crate::installers;
use crate::tokens::{Cursor, Kind, Token};

const PROGRAMS: &str = "git gh npm npx pnpm yarn bun bunx node deno pip pip3 python python3 uv poetry \
    conda pytest cargo go make just mise docker kubectl helm terraform rm sudo chmod kill pkill \
    killall curl wget psql mysql prisma rails rake jest vitest tsc gradle mvn dotnet aws gcloud brew \
    black ruff eslint prettier mypy gofmt rubocop";
const SUBCOMMANDS: &str = "push commit add reset install publish clean stash rebase merge checkout \
    restore destroy apply run test build lint check clippy fmt vet typecheck dev start";
const EXTENSIONS: &str = "json toml yaml yml lock xml ini cfg conf env csv sum mod";
const FOLDERS: &str = "src lib app apps packages crates cmd internal pkg docs test tests db config \
    scripts public web server client api frontend backend vendor";
/// Words that name files without being a path, and those files.
const NAMED: [(&str, &str); 9] = [
    ("docs|documentation", "docs/**"),
    ("readme", "README*"),
    ("changelog", "CHANGELOG*"),
    ("makefile", "Makefile"),
    ("dockerfile", "Dockerfile"),
    ("migrations|migration files", "**/migrations/**"),
    ("node_modules", "node_modules"),
    ("ci config|ci configuration|ci workflows|github workflows", ".github/workflows/**"),
    ("lockfile|lockfiles|lock file|lock files", "{*.lock,package-lock.json,pnpm-lock.yaml}"),
];
const FOLDER: &str = "folder|directory|dir";

pub fn paths(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.list(path)
}

fn path(cursor: &mut Cursor) -> Option<String> {
    cursor.skip("the|any|anything|any of|my|our|file|files|code|in|under|inside|inside of|within");
    let is_generated = cursor.eat("generated|auto-generated");
    cursor.skip("the|file|files|code|in|under|inside|folder|directory");
    let named = |cursor: &mut Cursor| {
        NAMED.iter().find(|(words, _)| cursor.eat(words)).map(|(_, glob)| (*glob).to_owned())
    };
    let glob = (cursor.take(glob).or_else(|| named(cursor))).or_else(|| cursor.attempt(folder))?;
    cursor.skip("file|files|folder|directory|dir");
    // Only some of such a folder may be generated.
    let is_wider = is_generated
        && glob.ends_with("/**")
        && !has_part(&glob, "gen generated autogen codegen dist build out target");
    (!is_wider).then_some(glob)
}

/// "Billing folder".
fn folder(cursor: &mut Cursor) -> Option<String> {
    let vague =
        "this that other same current parent root whole entire home working project wrong a";
    let name = cursor.take(|token| {
        let is_name = token.text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        (is_name && !token.is(vague)).then_some(token.text)
    })?;
    cursor.need(FOLDER).map(|()| format!("**/{name}/**"))
}

pub fn has_part(glob: &str, parts: &str) -> bool {
    glob.split(['/', '_', '-', '.']).any(|part| among(part, parts))
}

pub fn glob(token: &Token) -> Option<String> {
    let written = Some(token.text).filter(|_| matches!(token.kind, Kind::Word | Kind::Code))?;
    let path = written.trim_matches('\'').trim_start_matches('@').trim_start_matches("./");
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-*~".contains(c));
    let is_file = paths::file_name(path).rsplit_once('.').is_some_and(|(_, extension)| {
        among(extension, EXTENSIONS)
            || matches!(paths::nature(&format!("a.{extension}")), Nature::Source | Nature::Docs)
    });
    // `user.name` is a field, and `and/or` a word.
    let is_path = path.ends_with('/')
        || path.starts_with(['.', '~'])
        || path.contains('*')
        || is_file
        || path.split_once('/').is_some_and(|(top, _)| {
            token.kind == Kind::Code || among(top, FOLDERS) || written.starts_with(['@', '.', '/'])
        });
    let below = if path.ends_with('/') { "**" } else { "" };
    (is_plain && is_path && path.contains(char::is_alphanumeric) && !path.contains(".."))
        .then(|| format!("{path}{below}"))
}

/// A command in backticks, or a known program with its subcommands and flags.
pub fn command(cursor: &mut Cursor) -> Option<String> {
    cursor.skip("the|a");
    let is_one = |text: &&str| is_command(text) && is_literal(text);
    let is_code = cursor.0.first()?.kind != Kind::Word;
    let mut command = cursor.take(|token| match token.kind {
        Kind::Word if token.is(PROGRAMS) => Some(token.word.clone()),
        _ => Some(token.text).filter(is_one).map(str::to_owned),
    })?;
    let is_part = |token: &Token| token.is(SUBCOMMANDS) || token.word.starts_with('-');
    while let Some(part) = cursor.take(|it| (!is_code && is_part(it)).then_some(it.text)) {
        command.extend([" ", part]);
    }
    cursor.eat("command|commands");
    Some(command)
}

pub fn check_kind(cursor: &mut Cursor) -> Option<CheckKind> {
    cursor.skip("the|all|any|our|a|full|whole");
    let kinds = [
        (CheckKind::Test, "tests|test suite|unit tests"),
        (CheckKind::Lint, "linter|linters|lint|linting|lint check|lint checks|clippy"),
        (CheckKind::Build, "build|builds|typecheck|type check|type checker|typechecker"),
    ];
    kinds.into_iter().find(|(_, words)| cursor.eat(words)).map(|(kind, _)| kind)
}

/// Checks that must all pass. A choice between them is not understood.
pub fn needed(cursor: &mut Cursor) -> Option<Vec<Needed>> {
    let start = *cursor;
    let one = |cursor: &mut Cursor| match cursor.attempt(check_kind) {
        Some(kind) => Some(vec![Needed::Kind(kind)]),
        None => {
            let line = command(cursor).filter(|line| !line.starts_with("git "))?;
            Some(line.split(" && ").map(|it| Needed::Command(it.to_owned())).collect())
        }
    };
    let all = cursor.list(one)?.concat();
    (!Cursor(&start.0[..start.0.len() - cursor.0.len()]).has("or")).then_some(all)
}

pub fn branches(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.skip("directly|straight");
    cursor.need("to|on|onto|into")?;
    cursor.list(|cursor| {
        cursor.eat("the");
        let name =
            cursor.take(|it| among(it.text, "main master develop trunk").then_some(it.text))?;
        cursor.eat("branch");
        Some(name.to_owned())
    })
}

pub fn installer(cursor: &mut Cursor) -> Option<String> {
    let name = |token: &Token| token.text.to_lowercase().trim_end_matches('3').to_owned();
    cursor.take(|token| Some(name(token)).filter(|name| installers::family(name).is_some()))
}

pub fn is_command(text: &str) -> bool {
    let program = text.split(' ').next().unwrap_or_default();
    among(program, PROGRAMS)
        || program.starts_with("./") && !program.ends_with('/')
        || program.ends_with(".sh")
        || text.contains(' ') && shell::first_check(text).is_some()
}

/// Whether a command can be run as it is, with nothing to fill in.
pub fn is_literal(command: &str) -> bool {
    !command.contains(['<', '{', '[', '$', '…']) && !command.contains(" ...")
}
