//! `derot recall` over 500 MB of one project's history and over ten times that, beside ripgrep over the
//! same logs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::measure::{Cost, once, race};
use super::{MB, history, mib, row};
use crate::derot::Derot;

const QUERIES: [&str; 5] = [
    "No such file or directory",
    "git status",
    "the",
    "session token refresh test",
    "why did we change the way that errors are shown to the user",
];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// For `recall`: a folder with all-MiniLM-L6-v2, to time search by meaning too
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// For `recall`: the sizes of the history
    #[arg(long, value_name = "MB", value_delimiter = ',', default_values_t = [500, 5_000])]
    history: Vec<u64>,
}

pub fn run(derot: &Derot, logs: &[PathBuf], options: &Options, runs: u8) -> Result<Vec<bool>> {
    derot.isolated("rg").arg("--version").output().context("this part needs ripgrep")?;
    let folder = derot.claude_folder();
    let (mut met, mut files, mut bytes) = (Vec::new(), 0, 0);
    for size in &options.history {
        let more = (size * MB).saturating_sub(bytes);
        let (added, written) = grow(derot, logs, more, files)?;
        (files, bytes) = (files + added, bytes + written);
        let input = format!("{} MB in {files} logs", bytes / MB);
        let alone = |name: &str, cost: Cost| {
            println!("| {input} | {name} | {} | | | none |", shown(cost));
        };
        let first = once(&mut recall(derot, &[QUERIES[0]]))?;
        alone(&format!("the `recall` that indexes {} MB", written / MB), first);
        met.extend(queries(derot, &input, "", 0.5, runs)?);
        if let Some(model) = &options.model {
            let mut turn_on = recall(derot, &["--meaning", "on", "--from"]);
            alone("`--meaning on`", once(turn_on.arg(model.canonicalize()?))?);
            met.extend(queries(derot, &input, ", with the model", 1.0, runs)?);
            once(&mut recall(derot, &["--meaning", "off"]))?;
        }
    }
    fs::remove_dir_all(folder)?;
    Ok(met)
}

/// Adds logs after the `known` ones. Returns their number and their size.
fn grow(derot: &Derot, logs: &[PathBuf], bytes: u64, known: usize) -> Result<(usize, u64)> {
    let (spread, folder) = (derot.scratch().join("spread"), derot.claude_folder());
    ensure!(bytes > 0, "each size of the history must be larger than the last");
    let made = history::many(logs, &spread, bytes, usize::MAX)?;
    fs::create_dir_all(&folder)?;
    let mut number = known;
    for project in fs::read_dir(spread.join("projects"))? {
        for log in history::logs(&project?.path())? {
            number += 1;
            fs::rename(
                &log,
                folder.join(format!("{number:08}-0000-4000-8000-000000000000.jsonl")),
            )?;
        }
    }
    fs::remove_dir_all(spread)?;
    Ok(made)
}

fn queries(derot: &Derot, input: &str, with: &str, target: f64, runs: u8) -> Result<Vec<bool>> {
    let time = |query: &str| {
        let output = recall(derot, &[query]).output()?;
        ensure!(!output.stdout.is_empty(), "recall finds nothing for {query}");
        let [peer, ours] =
            race(runs, [ripgrep(derot, query, &derot.claude_folder()), recall(derot, &[query])])?;
        let times = [shown(ours), format!("rg {}", shown(peer))];
        let name = format!("`recall \"{query}\"`{with}");
        Ok(row(input, &name, times, ours.seconds / peer.seconds, target))
    };
    QUERIES.into_iter().map(time).collect()
}

fn ripgrep(derot: &Derot, query: &str, folder: &Path) -> Command {
    let mut peer = derot.isolated("rg");
    // It exits 1 without a match, so a file that has the query is searched too.
    let own = derot.scratch().join("query");
    fs::write(&own, query).ok();
    peer.args(["--count", "--fixed-strings", query]).arg(folder).arg(own);
    peer
}

fn recall(derot: &Derot, args: &[&str]) -> Command {
    let mut command = derot.command();
    command.arg("recall").args(args).stderr(std::process::Stdio::null());
    command
}

fn shown(cost: Cost) -> String {
    format!("{:.3} s, {:.3} s of CPU, {}", cost.seconds, cost.cpu_seconds, mib(cost))
}
