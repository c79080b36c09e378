//! derot's entry under `mcp_servers` in Codex's `config.toml`. It is added as text at the end, so
//! that cutting that text gives the file back as it was.

use toml::{Table, Value};

use crate::install::server::{ARGUMENT, NAME, name_is_taken, parse_toml};
use crate::install::{Broken, Edit, Format, Survey, Undo, Want, command};

const SERVERS: &str = "mcp_servers";
/// Codex gives a server few variables, and these say where the logs and derot's own files are.
const PASSED_ON: &str =
    r#"["CODEX_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]"#;

pub struct Toml;

impl Format for Toml {
    fn survey(&self, text: Option<&str>, this: &str) -> Result<Survey, Broken> {
        let program = program(text.unwrap_or_default(), this)?;
        Ok(Survey { programs: Vec::from_iter(program), ..Survey::default() })
    }

    fn edit(&self, text: Option<&str>, want: &Want<'_>, _: &mut Undo) -> Result<Edit, Broken> {
        let old = text.unwrap_or_default();
        let text = match (program(old, want.this)?, want.hooks) {
            (None, Some(new)) => Some(format!("{old}{}", block(old, new))),
            (Some(was), Some(new)) if was != new => repointed(old, new),
            (Some(was), None) => without(old, &was),
            _ => Some(old.to_owned()),
        };
        let is_right =
            |text: &String| program(text, want.this).is_ok_and(|it| it.as_deref() == want.hooks);
        let cause = format!("derot cannot edit the layout of `{SERVERS}`");
        let text = text.filter(is_right).ok_or(Broken { line: 1, cause })?;
        Ok(Edit { bare: text.trim().is_empty(), text })
    }

    fn is_foreign(&self, text: &str) -> bool {
        !text.contains(NAME) || parse_toml(text).is_ok() && program(text, "").is_err()
    }
}

fn program(text: &str, this: &str) -> Result<Option<String>, Broken> {
    let table = parse_toml(text)?;
    let Some(entry) = table.get(SERVERS).and_then(|it| it.get(NAME)) else { return Ok(None) };
    let mut arguments = entry.get("args").and_then(Value::as_array).into_iter().flatten();
    let serves = arguments.any(|argument| argument.as_str() == Some(ARGUMENT));
    match entry.get("command").and_then(Value::as_str) {
        Some(program) if serves && command::is_derot(program, this) => Ok(Some(program.to_owned())),
        _ => Err(name_is_taken(text.lines().position(|it| it.contains(NAME)).unwrap_or(0) + 1)),
    }
}

/// What goes after `text`. It ends with a line end only if `text` does.
fn block(text: &str, program: &str) -> String {
    let (before, after) = match text {
        "" => ("", "\n"),
        _ if text.ends_with('\n') => ("\n", "\n"),
        _ => ("\n\n", ""),
    };
    let program = Value::from(program);
    let lines = format!(
        "{before}[{SERVERS}.{NAME}]\ncommand = {program}\nargs = [\"{ARGUMENT}\"]\n\
         env_vars = {PASSED_ON}{after}"
    );
    if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines }
}

fn repointed(text: &str, program: &str) -> Option<String> {
    let document = toml_edit::Document::parse(text).ok()?;
    let span = document.get(SERVERS)?.get(NAME)?.get("command")?.span()?;
    Some(format!("{}{}{}", &text[..span.start], Value::from(program), &text[span.end..]))
}

fn without(text: &str, program: &str) -> Option<String> {
    let rest = |text: &str| {
        let mut table = parse_toml(text).ok()?;
        let servers = table.remove(SERVERS).and_then(|it| it.as_table().cloned());
        Some((table, Table::from_iter(servers.into_iter().flatten().filter(|it| it.0 != NAME))))
    };
    let cut = |at: usize| {
        let (before, after) = text.split_at(at);
        Some(format!("{before}{}", after.strip_prefix(&block(before, program))?))
    };
    let heading = text.find(&format!("[{SERVERS}.{NAME}]")).unwrap_or(0);
    let starts =
        (heading.saturating_sub(4)..=heading).rev().filter(|at| text.is_char_boundary(*at));
    // A key that the user added below ours would move to the table above.
    let is_clean = |cut: &String| rest(cut) == rest(text) && self::program(cut, "") == Ok(None);
    starts.filter_map(cut).find(is_clean).or_else(|| {
        let mut document: toml_edit::DocumentMut = text.parse().ok()?;
        document.get_mut(SERVERS)?.as_table_like_mut()?.remove(NAME);
        let new = document.to_string();
        Some(if text.contains("\r\n") {
            new.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            new
        })
    })
}
