//! Errors of compilers, type checkers and linters. Warnings are passed over.

use super::{At, Found, Mark, Says, place, starts, without};
use crate::checks::CheckKind::{self, Build, Lint};
use crate::shell::check::runners::Family;

pub(super) fn read(at: &At) -> Option<Mark> {
    let (kind, location, message) = located(at)
        .or_else(|| bracketed(at.line))
        .or_else(|| above_arrow(at))
        .or_else(|| eslint(at))
        .or_else(|| unlocated(at))?;
    let path = location.as_deref().and_then(|location| location.rsplit_once('.'));
    let family = match path.and_then(|(_, rest)| rest.split(':').next()).unwrap_or_default() {
        "rs" => Family::Rust,
        "ts" | "tsx" | "js" | "jsx" | "mjs" | "cjs" | "mts" | "vue" | "svelte" => Family::Js,
        "py" | "pyi" => Family::Python,
        "go" => Family::Go,
        "java" | "kt" | "scala" => Family::Jvm,
        "cs" | "fs" | "csproj" => Family::DotNet,
        "rb" => Family::Ruby,
        _ => Family::Any,
    };
    at.says(family, kind, Says::Found(Found { name: None, message, location, brief: false }))
}

type Diagnostic = Option<(CheckKind, Option<String>, String)>;

/// `path:line:column: message`
fn located(at: &At) -> Diagnostic {
    let kotlin = at.line.strip_prefix("e: ").map(|rest| rest.trim_start_matches("file://"));
    let text = kotlin.unwrap_or(without(at.line, "vet: "));
    let (location, rest) = place(text)?;
    let has_column = location.len() + rest.len() < text.len();
    let message = rest.trim_start_matches([':', ' ', '-']);
    let (kind, message) = match without(message, "fatal ")
        .strip_prefix("error")
        .filter(|rest| rest.starts_with([':', ' ']))
    {
        Some(error) => (Build, error.trim_start_matches([':', ' '])),
        None if kotlin.is_some() || message.starts_with("undefined reference") => (Build, message),
        None if rest.ends_with('━') => return biome(at, location, message),
        // A test's own log lines have no column.
        None if location.contains(".go:")
            && has_column
            && message != "too many errors"
            && !message.is_empty() =>
        {
            let linter = message.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
            (
                if linter.is_some_and(|(_, name)| name.bytes().all(|b| b.is_ascii_alphanumeric())) {
                    Lint
                } else {
                    Build
                },
                message,
            )
        }
        None if has_column && is_code(message)
            || starts(message, &["C: ", "W: ", "E: ", "F: "])
                && !message.contains("[Corrected]") =>
        {
            (Lint, message)
        }
        None => return None,
    };
    Some((kind, Some(location.to_owned()), message.to_owned()))
}

/// `path(line,column): error message`, and Maven's `[ERROR] path:[line,column] message`.
fn bracketed(line: &str) -> Diagnostic {
    let (path, numbers, message) = match line.strip_prefix("[ERROR] ") {
        Some(rest) => {
            let (path, rest) = rest.split_once(":[")?;
            let (numbers, message) = rest.split_once("] ")?;
            (path, numbers, message)
        }
        None => {
            let first = &line[..line.bytes().position(|b| b == b' ')?];
            let (path, numbers) = first.strip_suffix("):")?.rsplit_once('(')?;
            let message = line[first.len()..].strip_prefix(" error ")?;
            // MSBuild ends each line with the project.
            let project = message.rfind(" [").filter(|_| message.ends_with("proj]"));
            (path, numbers, &message[..project.unwrap_or(message.len())])
        }
    };
    let number: usize = numbers.split(',').next()?.parse().ok()?;
    Some((Build, Some(format!("{path}:{number}")), message.to_owned()))
}

/// rustc and ruff put the place on the next line.
fn above_arrow(at: &At) -> Diagnostic {
    let is_error = starts(at.line, &["error[", "error: "]);
    if !is_error && !is_code(at.line) {
        return None;
    }
    let location = at
        .after(2)
        .find_map(|line| place(line.strip_prefix("--> ")?))
        .map(|(place, _)| place.to_owned());
    (location.is_some() || at.line.starts_with("error[E")).then_some(())?;
    // "mismatched types" has its values under the source line.
    let mut excerpt =
        at.after(10).take_while(|line| !starts(line, &["error", "warning", "note", "help"]));
    let label = excerpt
        .find_map(|line| line.strip_prefix('|')?.rsplit_once("^ "))
        .filter(|(_, label)| label.starts_with("expected"));
    let message = at.line.trim_start_matches("error: ");
    Some((
        if is_error { Build } else { Lint },
        location,
        label.map_or(message.to_owned(), |(_, label)| format!("{message}: {label}")),
    ))
}

/// `12:3  error  message  rule`, below the file's name.
fn eslint(at: &At) -> Diagnostic {
    let (number, rest) =
        at.line.starts_with(|c: char| c.is_ascii_digit()).then(|| at.line.split_once(':'))??;
    let rest =
        rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("  ")?.trim_start();
    let message = rest.strip_prefix("error  ").or_else(|| rest.strip_prefix("Error: "))?;
    let file = at
        .before(300)
        .find(|line| !line.starts_with(|c: char| c.is_ascii_digit()))
        .filter(|line| line.contains('.') && !line.contains(": "));
    Some((Lint, file.map(|file| format!("{file}:{number}")), message.to_owned()))
}

/// `path:1:2 lint/style/useConst ━━━`, then the message behind a sign of its severity.
fn biome(at: &At, location: &str, title: &str) -> Diagnostic {
    let message = at.after(3).next()?.strip_prefix(['×', '✖'])?;
    Some((Lint, Some(location.to_owned()), format!("{}:{message}", title.split(' ').next()?)))
}

fn unlocated(at: &At) -> Diagnostic {
    let line = at.line;
    let unformatted = |path: &str| Some((Lint, Some(path.to_owned()), "not formatted".to_owned()));
    match line.bytes().next()? {
        _ if line.ends_with('━') => {
            unformatted(line.split_once(" format ━")?.0.rsplit(' ').next()?)
        }
        b'D' => unformatted(line.strip_prefix("Diff in ")?.split([':', ' ']).next()?),
        b'W' | b'w' => unformatted(
            line.strip_prefix("Would reformat: ")
                .or_else(|| line.strip_prefix("would reformat "))?,
        ),
        b'[' => unformatted(
            line.strip_prefix("[warn] ")
                .filter(|path| !path.contains(' ') && path.contains('.'))?,
        ),
        b'e' if line.starts_with("error TS") => {
            Some((Build, None, line["error ".len()..].to_owned()))
        }
        _ if line.ends_with('\'') && line.contains('`') => {
            Some((Build, None, line[line.find("undefined reference to ")?..].to_owned()))
        }
        _ => None,
    }
}

/// Starts with a rule's code, such as `E501` or `C0114:`.
fn is_code(text: &str) -> bool {
    let letters = text.bytes().take_while(u8::is_ascii_uppercase).count();
    let digits = text[letters..].bytes().take_while(u8::is_ascii_digit).count();
    (1..=5).contains(&letters)
        && (3..=4).contains(&digits)
        && text[letters + digits..].starts_with([' ', ':'])
}
