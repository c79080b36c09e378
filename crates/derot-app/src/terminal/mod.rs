//! All output to the terminal. Colour is dropped when the stream is no terminal or `NO_COLOR` is set.

mod page;
pub mod progress;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use derot_session::health::Verdict;
use derot_store::write::{self, Keep};
pub use derot_text::text::safe;
use serde::Serialize;

pub use page::{Page, columns, wrapping};

/// The version of every JSON document. Fields may be added without raising it.
pub const SCHEMA: u32 = 1;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();

pub fn print(text: &str) -> Result<()> {
    finish(anstream::stdout().lock().write_all(text.as_bytes()))
}

/// Byte for byte, where `print` would drop escape sequences.
pub fn data(text: &str) -> Result<()> {
    finish(io::stdout().lock().write_all(text.as_bytes()))
}

/// To a file, or to standard output for `None` and `-`.
pub fn save(to: Option<&Path>, text: &str, keep: Keep) -> Result<()> {
    save_with(to, &|out| out.write_all(text.as_bytes()), keep)
}

/// The same, for content that is too large to hold in memory.
pub fn save_with(to: Option<&Path>, content: write::Content<'_>, keep: Keep) -> Result<()> {
    match to.filter(|path| *path != Path::new("-")) {
        // A device or a pipe must not be replaced by a file.
        Some(path) if path.exists() && !path.is_file() => {
            let file = std::fs::File::options().append(true).open(path);
            let written = file.and_then(|mut file| content(&mut file));
            written.with_context(|| format!("cannot write {}", path.display()))
        }
        Some(path) if derot_agents::open(path).is_ok() => {
            anyhow::bail!("{} is a session's log, and derot never writes to one", path.display())
        }
        Some(path) => Ok(write::replace_with(&std::path::absolute(path)?, content, keep)?),
        None => finish(content(&mut io::stdout().lock())),
    }
}

/// Prints text on standard error, such as the details before a question.
pub fn tell(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

pub fn json(document: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer(&mut out, document).map_err(io::Error::from);
    finish(written.and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()))
}

/// Prints the fields of `document` after a `schema` field.
pub fn json_document(document: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema: u32,
        #[serde(flatten)]
        document: T,
    }
    json(&Versioned { schema: SCHEMA, document })
}

/// Prints a document that has one field besides `schema`.
pub fn json_field(name: &str, value: &impl Serialize) -> Result<()> {
    json_document(&BTreeMap::from([(name, value)]))
}

pub fn note(text: &str) {
    event("derot", DIM, text);
}

pub fn warn(text: &str) {
    event("warning", YELLOW, text);
}

/// Lines after the first are hints.
pub fn error(text: &str) {
    let (cause, hints) = text.split_once('\n').unwrap_or((text, ""));
    event("error", RED, cause);
    hints.lines().for_each(|hint| event("hint", BOLD, hint));
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Unknown => BOLD,
        Verdict::Healthy => GREEN,
        Verdict::Watch => YELLOW,
        Verdict::HandOff => RED,
    }
}

/// Prints a line on standard error, after a label.
pub fn event(label: &str, style: Style, text: &str) {
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", safe(text)).ok();
}

/// A closed pipe, as after `| head`, is not an error.
fn finish(written: io::Result<()>) -> Result<()> {
    match written {
        Err(e) if e.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the output"),
    }
}
