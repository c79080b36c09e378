//! Runs the real clients against a scripted model, and checks what derot made them send it.
//!
//! Each run of a scenario is a process of its own, in a jail, with a scratch home and project.

mod carry;
mod clients;
mod extras;
mod fix_loop;
mod jail;
mod mock;
mod newcomer;
mod npm;
mod playbooks;
mod runs;
mod scenarios;
mod stage;
mod starts;
mod terminal;
mod trims;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use clients::{CLIENTS, Client};
use scenarios::{SCENARIOS, Scenario};
use stage::Stage;

#[derive(clap::Args)]
pub struct Args {
    /// A folder in which npm has installed the clients [default: install them under target/]
    #[arg(long, value_name = "DIR")]
    clients: Option<PathBuf>,
    /// The binary to try [default: build it in debug mode]
    #[arg(long, value_name = "PATH")]
    derot: Option<PathBuf>,
    /// Only these agents
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(CLIENTS.iter().map(|c| c.name())))]
    agent: Vec<String>,
    /// Only these scenarios
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(SCENARIOS.iter().map(|s| s.name)))]
    only: Vec<String>,
    /// How many clients to run at once
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Keep the scratch folders of runs that passed, too
    #[arg(long)]
    keep: bool,
    /// This process is in the jail, and has this scratch folder
    #[arg(long, hide = true, requires_all = ["clients", "derot"])]
    inside: Option<PathBuf>,
}

type Run = (&'static dyn Client, &'static Scenario);

pub fn run(args: &Args) -> Result<bool> {
    let wanted = |names: &[String], name: &str| names.is_empty() || names.iter().any(|n| n == name);
    let mut runs: Vec<Run> = Vec::new();
    for scenario in SCENARIOS.iter().filter(|scenario| wanted(&args.only, scenario.name)) {
        let clients = CLIENTS.iter().filter(|client| wanted(&args.agent, client.name()));
        let clients = clients.filter(|it| scenario.is_for(it.name()));
        runs.extend(clients.map(|client| (*client, scenario)));
    }
    if args.inside.is_none() {
        jail::check()?;
    }
    let clients = npm::clients(args.clients.as_deref())?;
    let derot = match &args.derot {
        Some(path) => path.canonicalize().with_context(|| path.display().to_string())?,
        None => crate::derot::build("dev")?,
    };
    if let Some(scratch) = &args.inside {
        jail::ensure_inside()?;
        let (client, scenario) = *runs.first().context("no scenario")?;
        (scenario.run)(&Stage::new(client, scratch, &clients, &derot)?)?;
        return Ok(true);
    }

    let started = Instant::now();
    let (queue, outcomes) = (Mutex::new(runs.iter()), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..args.jobs {
            scope.spawn(|| {
                while let Some(run) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                    let outcome = report(*run, || jailed(*run, &clients, &derot, args.keep));
                    outcomes.lock().iter_mut().for_each(|outcomes| outcomes.push(outcome));
                }
            });
        }
    });
    let outcomes = outcomes.into_inner()?;
    let [passed, failed, skipped] = [Some(true), Some(false), None]
        .map(|kind| outcomes.iter().filter(|outcome| **outcome == kind).count());
    let seconds = started.elapsed().as_secs();
    println!("{passed} passed, {failed} failed, {skipped} skipped, in {seconds} s");
    Ok(failed == 0)
}

/// Whether it passed; `None` for what the host cannot do.
fn report((client, scenario): Run, run: impl FnOnce() -> Result<()>) -> Option<bool> {
    let name = format!("{:<9}{:<17}", client.name(), scenario.name);
    if let Some(why) = client.cannot(scenario.name) {
        println!("{name}skipped: {why}");
        return None;
    }
    let started = Instant::now();
    let outcome = run();
    match &outcome {
        Ok(()) => println!("{name}ok  {} s", started.elapsed().as_secs()),
        Err(error) => {
            println!("{name}FAILED\n    {}", format!("{error:#}").replace('\n', "\n    "))
        }
    }
    Some(outcome.is_ok())
}

fn jailed((client, scenario): Run, clients: &Path, derot: &Path, keep: bool) -> Result<()> {
    let prefix = format!("hosts-{}-{}-", client.name(), scenario.name);
    let scratch = tempfile::Builder::new().prefix(&prefix).tempdir()?.keep().canonicalize()?;
    let paths = [("--clients", clients), ("--derot", derot), ("--inside", &scratch)];
    let output = jail::command(&env::current_exe()?)
        .args(["hosts", "--agent", client.name(), "--only", scenario.name])
        .args(paths.iter().flat_map(|(flag, path)| [OsStr::new(flag), path.as_os_str()]))
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}\nsee {}", said.trim(), scratch.display());
    if !keep {
        fs::remove_dir_all(&scratch)?;
    }
    Ok(())
}
