//! The shell command that a host runs. Codex's approvals cover its exact text, so it must not change.

/// How a file that a team shares names the binary.
pub const ON_PATH: &str = "derot";

/// Hides errors: a missing binary exits 127 with a message, which blocks every tool in Gemini CLI.
const HARMLESS: &str = " 2>/dev/null || true";

pub(crate) fn write(program: &str, arguments: &str) -> String {
    format!("{} {arguments}{HARMLESS}", quote(program))
}

/// The binary, if this command runs derot with these arguments and does nothing else.
pub(crate) fn program(command: &str, arguments: &str, this: &str) -> Option<String> {
    let command = command.trim();
    let call = command.strip_suffix(HARMLESS).unwrap_or(command);
    let program = unquote(call.strip_suffix(arguments)?.strip_suffix(' ')?)?;
    is_derot(&program, this).then_some(program)
}

pub(crate) fn is_derot(program: &str, this: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    program == this || name == ON_PATH || name == "derot.exe" || is_versioned(name)
}

/// As a download is named: `derot-1.2.0`, `derot-v1-linux`.
fn is_versioned(name: &str) -> bool {
    let rest = name.strip_prefix("derot-").map(|rest| rest.trim_start_matches('v'));
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/._-+@".contains(c)
}

pub(crate) fn quote(word: &str) -> String {
    if word.chars().all(is_plain) {
        return word.to_owned();
    }
    // Gemini CLI expands `$NAME` in its settings, whatever the quotes.
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}

/// `None` unless it is one word, which the shell takes literally.
pub(crate) fn unquote(mut rest: &str) -> Option<String> {
    let mut word = String::new();
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\'' | '"' => {
                let (quoted, after) = rest.split_once(c)?;
                if c == '"' && quoted.contains(['$', '`', '\\']) {
                    return None;
                }
                word += quoted;
                rest = after;
            }
            '\\' => {
                rest = rest.strip_prefix('\'')?;
                word.push('\'');
            }
            _ if is_plain(c) => word.push(c),
            _ => return None,
        }
    }
    Some(word)
}
