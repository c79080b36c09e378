//! `derot show`.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::ops::RangeInclusive;
use std::process::ExitCode;

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::terminal::{self, SCHEMA};
use derot_text::text::{self, count};

use crate::recall;
use crate::saved::{self, Selection};

#[derive(clap::Args)]
pub struct Args {
    /// As derot gave it, or its start
    id: String,
    /// Only these lines, such as 120-160
    #[arg(long, value_name = "A-B", value_parser = saved::range, allow_hyphen_values = true)]
    lines: Option<RangeInclusive<u64>>,
    /// Only lines with this text or regular expression, numbered; exit 1 if there is none
    #[arg(long, value_name = "PATTERN", value_parser = saved::pattern, allow_hyphen_values = true)]
    grep: Option<regex::bytes::Regex>,
    /// With --grep, also this many lines before and after
    #[arg(long, short = 'C', value_name = "N", default_value_t = 0, requires = "grep")]
    context: u16,
    /// Do not mask secrets
    #[arg(long)]
    raw: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let from = recall::content(app, &args.id)?;
    let (lines, grep, context) = (args.lines.clone(), args.grep.clone(), args.context.into());
    let selection =
        Selection { lines, grep, context, raw: args.raw, plain: io::stdout().is_terminal() };

    let (mut text, mut out) = (Vec::new(), BufWriter::new(io::stdout().lock()));
    let copied =
        if args.json { selection.copy(from, &mut text) } else { selection.copy(from, &mut out) };
    let (written, read) = match copied.and_then(|counts| out.flush().map(|()| counts)) {
        Err(e) if e.kind() == ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
        other => other.context("cannot copy the output")?,
    };
    if args.json {
        terminal::json(
            &serde_json::json!({"schema": SCHEMA, "id": args.id, "text": text::decode(&text)}),
        )?;
    } else if written == 0 && args.grep.is_some() {
        terminal::note("no line matches");
    } else if written == 0 {
        terminal::note(&format!("it has {}", count(read, "line")));
    }
    Ok(ExitCode::from(u8::from(written == 0)))
}
