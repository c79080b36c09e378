//! `cargo xtask bench`: derot beside ccusage on a large history, alone on one huge log, its hooks
//! beside `/bin/true`, and its packs beside code2prompt.

mod history;
mod hooks;
mod learn;
mod measure;
mod pack;
mod recall;
mod report;
mod shrink;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::derot::Derot;
use measure::{Cost, race};

const CCUSAGE: &str = "ccusage@20.0.24";
const MB: u64 = 1_000_000;
/// The mean size of a log in a real history, where most sessions are short.
const SHORT_LOG: usize = 110_000;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the corpus's `claude` folder
    #[arg(required_unless_present = "repo")]
    corpus: Option<PathBuf>,
    /// Run only this part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Measure this binary [default: build one]
    #[arg(long)]
    derot: Option<PathBuf>,
    /// ccusage's native binary [default: install it with npm]
    #[arg(long)]
    ccusage: Option<PathBuf>,
    /// How many times to run each command; the median counts
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    #[command(flatten)]
    pack: pack::Options,
    #[command(flatten)]
    recall: recall::Options,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// `sessions` and `check` on large inputs
    Logs,
    /// The memory of `report` on a log of 500 MB, beside that of `check`
    Report,
    /// `recall` beside ripgrep
    Recall,
    /// `learn` beside `sessions --no-cache`, and what it adds to a session's start
    Learn,
    /// Hooks and the status line
    Hooks,
    /// `pack` on a large repository
    Pack,
    /// `shrink` on 1 GB
    Shrink,
}

struct Bench<'a> {
    derot: &'a Derot,
    ccusage: PathBuf,
    logs: &'a [PathBuf],
    runs: u8,
}

/// Whether every target was met.
pub fn run(args: &Args) -> Result<bool> {
    let derot = Derot::new(args.derot.as_deref())?;
    println!("| Input | Measure | derot | Beside | Ratio | Target |\n|---|---|--:|--:|--:|---|");
    let mut met = Vec::new();
    if args.only.map_or(args.pack.repo.is_some(), |part| part == Part::Pack) {
        met.extend(pack::run(&derot, &args.pack, args.runs)?);
        if args.only.is_some() || args.corpus.is_none() {
            return Ok(met.into_iter().all(|met| met));
        }
    }
    let logs =
        history::logs(&args.corpus.as_ref().context("this part needs a corpus")?.join("claude"))?;
    let wants = |part| args.only.is_none_or(|only| only == part);
    if wants(Part::Logs) {
        let ccusage = match &args.ccusage {
            Some(path) => path.canonicalize().with_context(|| path.display().to_string())?,
            None => install_ccusage(derot.scratch())?,
        };
        let bench = Bench { derot: &derot, ccusage, logs: &logs, runs: args.runs };
        met.extend(
            [bench.history(usize::MAX)?, bench.history(SHORT_LOG)?, bench.one_log()?].concat(),
        );
    }
    if wants(Part::Report) {
        met.extend(report::run(&derot, &logs)?);
    }
    if wants(Part::Recall) {
        met.extend(recall::run(&derot, &logs, &args.recall, args.runs)?);
    }
    if wants(Part::Learn) {
        met.extend(learn::run(&derot, &logs, args.runs)?);
    }
    if wants(Part::Shrink) {
        met.extend(shrink::run(&derot)?);
    }
    // Last, since its guards would slow the scans.
    if wants(Part::Hooks) {
        met.extend(hooks::run(&derot, &logs)?);
    }
    Ok(met.into_iter().all(|met| met))
}

impl Bench<'_> {
    fn history(&self, log_size: usize) -> Result<Vec<bool>> {
        let store = self.derot.home().join(".claude");
        let (files, bytes) = history::many(self.logs, &store, 500 * MB, log_size)?;
        let sessions = |flags: &[&str]| {
            let mut command = self.derot.command();
            command.args(["sessions", "--all", "--json"]).args(flags);
            command
        };
        let mut peer = self.derot.isolated(&self.ccusage);
        peer.args(["claude", "session", "--offline", "--json"]).env("CLAUDE_CONFIG_DIR", &store);
        let all = sessions(&["--no-cache", "--preview"]);
        let [peer, cold, all, cached] =
            race(self.runs, [peer, sessions(&["--no-cache"]), all, sessions(&[])])?;
        let differing = self.differing(sessions(&["--no-cache"]), files)?;
        std::fs::remove_dir_all(store)?;

        let input = format!("{} MB in {files} logs", bytes / MB);
        let seconds = |cost: Cost| format!("{:.3} s", cost.seconds);
        let time = |name, ours: Cost, target| {
            row(
                &input,
                name,
                [seconds(ours), format!("ccusage {}", seconds(peer))],
                ours.seconds / peer.seconds,
                target,
            )
        };
        let memory = [mib(cold), format!("ccusage {}", mib(peer))];
        let met = vec![
            time("`sessions --no-cache`", cold, 1.5),
            time("the same with `--preview`", all, 1.5),
            row(&input, "its memory", memory, cold.mib / peer.mib, 1.0),
            time("`sessions`, cached", cached, 0.2),
            differing == 0,
        ];
        println!("| {input} | findings unlike `check`'s | {differing} | | | 0 |");
        Ok(met)
    }

    fn one_log(&self) -> Result<Vec<bool>> {
        let check = |megabytes: u64| -> Result<Command> {
            let path = self.derot.scratch().join(format!("{megabytes}.jsonl"));
            history::one(self.logs, &path, megabytes * MB)?;
            let mut command = self.derot.command();
            command.args(["check", "--no-cache", "--json"]).arg(path);
            Ok(command)
        };
        let [small, large] = race(self.runs.min(3), [check(100)?, check(1_000)?])?;
        let times =
            [format!("{:.2} s", large.seconds), format!("10 × {:.2} s for 100 MB", small.seconds)];
        Ok(vec![
            row("one 1 GB log", "memory", [mib(large), "100 MiB".into()], large.mib / 100.0, 1.0),
            row("one 1 GB log", "`check`", times, large.seconds / small.seconds / 10.0, 1.2),
        ])
    }

    /// Compares the list with `check`, on each session with a fault and a spread of the rest.
    fn differing(&self, mut sessions: Command, files: usize) -> Result<usize> {
        let listed: Value = serde_json::from_slice(&sessions.output()?.stdout)?;
        let listed = listed["sessions"].as_array().context("no list of sessions")?;
        ensure!(listed.len() == files, "derot listed {} of {files} sessions", listed.len());
        let mut differing = 0;
        for (index, session) in listed.iter().enumerate() {
            let findings = session["findings"].as_array().context("no findings")?;
            if index % (files / 50 + 1) == 0 || findings.iter().any(|f| f["kind"] == "fault") {
                let path = Path::new(session["path"].as_str().context("no path")?);
                let mut checked: Value =
                    serde_json::from_str(&self.derot.stdout(&["check", "--json"], path)?)?;
                for finding in checked["findings"].as_array_mut().into_iter().flatten() {
                    finding.as_object_mut().and_then(|fields| fields.remove("evidence"));
                }
                differing += usize::from(checked["findings"] != session["findings"]);
            }
        }
        Ok(differing)
    }
}

fn row(input: &str, name: &str, [ours, theirs]: [String; 2], ratio: f64, target: f64) -> bool {
    let verdict = if ratio < target { "" } else { ": **missed**" };
    println!("| {input} | {name} | {ours} | {theirs} | {ratio:.2} | under {target}{verdict} |");
    ratio < target
}

fn mib(cost: Cost) -> String {
    format!("{:.0} MiB", cost.mib)
}

fn install_ccusage(folder: &Path) -> Result<PathBuf> {
    let mut npm = Command::new("npm");
    npm.args(["install", "--silent", "--ignore-scripts", "--prefix"]).arg(folder).arg(CCUSAGE);
    ensure!(npm.status().context("cannot run npm")?.success(), "npm could not install {CCUSAGE}");
    let packages = std::fs::read_dir(folder.join("node_modules/@ccusage"))?.flatten();
    let mut binaries = packages.map(|package| package.path().join("bin/ccusage"));
    let binary =
        binaries.find(|path| path.is_file()).context("ccusage has no binary for this platform")?;
    // Its own launcher sets the mode, and the launcher's start-up is not to be measured.
    ensure!(Command::new("chmod").arg("+x").arg(&binary).status()?.success(), "chmod failed");
    Ok(binary)
}
