//! `derot uninstall`.

use std::process::ExitCode;

use anyhow::Result;
use derot_app::app::App;
use derot_app::terminal;

use crate::consent::Consent;
use crate::setup::apply::Work;
use crate::setup::plan::{self, Scope};
use crate::setup::{Agents, Setup};

#[derive(clap::Args)]
#[command(
    after_help = "With no --project, --user or --shared, hooks go from all of these, except \
    those that came with the repository."
)]
pub struct Args {
    #[command(flatten)]
    agents: Agents,
    /// Only your own hooks for this project
    #[arg(long, group = "scope")]
    project: bool,
    /// Only your hooks for every project
    #[arg(long, group = "scope")]
    user: bool,
    /// Only the hooks in the files that the team commits
    #[arg(long, group = "scope")]
    shared: bool,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let setup = Setup::new(app)?;
    let flags =
        [(args.project, Scope::Project), (args.user, Scope::User), (args.shared, Scope::Shared)];
    let scope = flags.into_iter().find_map(|(given, scope)| given.then_some(scope));
    let agents = setup.layers(&args.agents);
    let plans = agents.iter().map(|layers| plan::uninstall(&setup, layers, scope));
    let ruled = setup.ruled(&args.agents);
    let plans = plans.chain(ruled.iter().map(|ruled| ruled.uninstall(&setup, scope))).collect();
    let mut work = Work::new(&setup, plans);
    let is_whole = |work: &Work<'_>| work.exit_code() == ExitCode::SUCCESS;
    if !work.show()? {
        if is_whole(&work) {
            terminal::note("there is nothing to remove");
        }
    } else if args.consent.is_given("Go ahead?")? {
        work.carry_out();
        if is_whole(&work) {
            terminal::print("Removed. Your notes, pins and config are where they were.\n")?;
        }
    } else if !args.consent.dry_run {
        return Ok(ExitCode::FAILURE);
    }
    Ok(work.exit_code())
}
