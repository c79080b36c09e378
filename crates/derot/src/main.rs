//! The `derot` command. Data goes to stdout, messages to stderr.

mod app;
mod cli;
mod commands;
mod progress;
mod session;
mod setup;
mod view;

use std::process::ExitCode;

/// A scan makes millions of small allocations on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = cli::Cli::read();
    let result =
        app::App::capture(cli.profile).and_then(|app| commands::run(&app, cli.into_command()));
    result.unwrap_or_else(|error| {
        view::error(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
