//! The `derot` command. Data goes to stdout, messages to stderr.

mod app;
mod cli;
mod commands;
mod consent;
mod export;
mod hook;
mod html;
mod http;
mod mcp;
mod notebook;
mod packs;
mod probe;
mod progress;
mod rate;
mod recall;
mod run;
mod saved;
mod session;
mod setup;
mod tasks;
mod trim;
mod trust;
mod view;
mod watch;

use std::process::ExitCode;

use derot_store::process::keeper;

fn main() -> ExitCode {
    // Before clap, which is slow to set up and exits 2 on a bad argument: most hosts block on that.
    if hook::intercept(std::env::args_os().skip(1)) {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == keeper::ARGUMENT) {
        keeper::keep(&std::env::args_os().skip(2).collect::<Vec<_>>());
        return ExitCode::SUCCESS;
    }
    let cli = cli::Cli::read();
    let result =
        app::App::capture(cli.profile).and_then(|app| commands::run(&app, cli.into_command()));
    result.unwrap_or_else(|error| {
        view::error(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
