//! `derot shrink`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use derot_app::app::App;
use derot_app::terminal;
use derot_store::config::Tokens;
use derot_store::notes::Notes;
use derot_store::outputs::Outputs;
use derot_store::process;
use derot_views::shrink;
use serde::Serialize;

use crate::trim::{self, Trim};

#[derive(clap::Args)]
pub struct Args {
    /// Output of up to this many tokens passes unchanged [default: max_tool_output]
    #[arg(long, value_name = "TOKENS")]
    limit: Option<Tokens>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A command to run, whose exit code becomes derot's [default: read standard input]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    text: &'a str,
    id: Option<&'a str>,
    exit: Option<i32>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    // A fault in the config must not keep the command from running.
    if let Err(error) = app.here.config() {
        terminal::warn(&error.to_string());
    }
    let config = app.here.config_or_default();
    let limit = args
        .limit
        .map_or_else(|| config.settings(None, app.profile).max_tool_output(), |limit| limit.0);
    let room = shrink::bytes_in(limit);
    let outputs = Outputs::new(Notes { project: &app.here.project, config }, &app.env);
    let is_show = matches!(&args.command[..], [program, verb, ..] if Path::new(program).ends_with("derot") && verb == "show");
    let (mut trim, mut passes) = (Trim::new(&outputs, room), is_show && !args.json);
    let mut take = |bytes: &[u8], is_stderr: bool| {
        if passes {
            pass(bytes, is_stderr);
        } else if let Err(error) = trim.take(bytes, is_stderr) {
            terminal::warn(&format!("nothing is left out, since it could not be saved: {error}"));
            trim.held.drain(..).for_each(|(bytes, is_stderr)| pass(&bytes, is_stderr));
            passes = true;
        }
    };
    let exit = match &args.command[..] {
        [] => read_input(&mut take).map(|()| None)?,
        [program, ..] => match process::piped(&args.command, &mut take) {
            Ok(code) => Some(code),
            Err(error) => {
                let is_line = args.command.len() == 1 && program.to_string_lossy().contains(' ');
                let hint = if is_line {
                    "\nfor a shell line, use: derot shrink -- sh -c 'LINE'"
                } else {
                    ""
                };
                terminal::error(&format!(
                    "cannot start `{}`: {error}{hint}",
                    program.to_string_lossy()
                ));
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        },
    };

    let shrunk = trim.finish(exit)?;
    let text = shrunk.as_ref().map(|(summary, saved)| {
        summary.text(
            room,
            &derot_live::voice::way_back(&trim::program(&app.env), &saved.id, saved.cut_at),
        )
    });
    match text {
        _ if passes => {}
        text if args.json => {
            let text = text.unwrap_or_else(|| trim.held_text());
            let id = shrunk.as_ref().map(|(_, saved)| &*saved.id);
            terminal::json_document(&Document { text: &text, id, exit })?;
        }
        Some(text) => terminal::print(&text)?,
        None => trim.held.iter().for_each(|(bytes, is_stderr)| pass(bytes, *is_stderr)),
    }
    Ok(ExitCode::from(exit.unwrap_or(0) as u8))
}

fn read_input(take: &mut impl FnMut(&[u8], bool)) -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "there is nothing to shrink\npipe output in, or run: derot shrink -- CMD"
    );
    let (mut input, mut buffer) = (io::stdin().lock(), vec![0; 64 << 10]);
    loop {
        match input.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(size) => take(&buffer[..size], false),
            Err(e) if e.kind() == ErrorKind::Interrupted => {}
            Err(e) => return Err(e).context("cannot read the input"),
        }
    }
}

/// Copies output byte for byte. A closed pipe is not an error.
fn pass(bytes: &[u8], is_stderr: bool) {
    let mut stream: Box<dyn Write> =
        if is_stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    stream.write_all(bytes).and_then(|()| stream.flush()).ok();
}
