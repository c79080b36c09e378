//! The `derot` command: its subcommands, the driver of its hooks, the MCP server and the HTML pages.
//! Data goes to stdout, messages to stderr.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod cli;
mod commands;
mod consent;
mod export;
mod hook;
mod html;
mod http;
mod learn;
mod mcp;
mod probe;
mod rate;
mod recall;
mod saved;
mod setup;
mod trim;
mod view;
mod watch;
mod when;

use std::process::ExitCode;

use clap::CommandFactory;
use derot_app::app::App;
use derot_app::terminal;
use derot_store::process::keeper;

pub fn main() -> ExitCode {
    // Before clap, which is slow to set up and exits 2 on a bad argument: most hosts block on that.
    if hook::intercept(std::env::args_os().skip(1)) {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == keeper::ARGUMENT) {
        keeper::keep(&std::env::args_os().skip(2).collect::<Vec<_>>());
        return ExitCode::SUCCESS;
    }
    let cli = cli::Cli::read();
    let result = App::capture(cli.profile)
        .and_then(|app| commands::run(&app, cli.into_command(), cli::Cli::command));
    result.unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
