//! `derot recall` over 500 MB of one project's history, beside ripgrep over the same logs.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::measure::race;
use super::{MB, history, mib, row};
use crate::derot::Derot;

const QUERIES: [&str; 3] = ["No such file or directory", "git status", "the"];

pub fn run(derot: &Derot, logs: &[PathBuf], runs: u8) -> Result<Vec<bool>> {
    derot.isolated("rg").arg("--version").output().context("this part needs ripgrep")?;
    let (spread, folder) = (derot.scratch().join("spread"), derot.claude_folder());
    let (files, bytes) = history::many(logs, &spread, 500 * MB, usize::MAX)?;
    fs::create_dir_all(&folder)?;
    for project in fs::read_dir(spread.join("projects"))? {
        for log in history::logs(&project?.path())? {
            fs::rename(&log, folder.join(log.file_name().context("a log with no name")?))?;
        }
    }
    let input = format!("{} MB in {files} logs", bytes / MB);
    let recall = |query: &str| {
        let mut command = derot.command();
        command.args(["recall", query]);
        command
    };
    let started = std::time::Instant::now();
    ensure!(!recall(QUERIES[0]).output()?.stdout.is_empty(), "recall finds nothing");
    println!(
        "| {input} | the first `recall`, which indexes | {:.1} s | | | none |",
        started.elapsed().as_secs_f64()
    );
    let mut met = Vec::new();
    for query in QUERIES {
        let mut peer = derot.isolated("rg");
        peer.args(["--count", "--fixed-strings", query]).arg(&folder);
        let [peer, ours] = race(runs, [peer, recall(query)])?;
        let times =
            [format!("{:.3} s, {}", ours.seconds, mib(ours)), format!("rg {:.3} s", peer.seconds)];
        met.push(row(
            &input,
            &format!("`recall \"{query}\"`"),
            times,
            ours.seconds / peer.seconds,
            1.0,
        ));
    }
    fs::remove_dir_all(folder)?;
    Ok(met)
}
