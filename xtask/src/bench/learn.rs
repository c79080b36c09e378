//! `derot learn` on one project's history, beside `sessions --no-cache` on the same logs, at a usual
//! size and at ten times that. Also what reading the history adds to a session's start.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::measure::{Cost, once, race};
use super::{MB, history, mib, row};
use crate::derot::Derot;

/// Hosts delete logs after a month, in which a busy project gathers about this much.
const USUAL: u64 = 100 * MB;

pub fn run(derot: &Derot, logs: &[PathBuf], runs: u8) -> Result<Vec<bool>> {
    let mut met = Vec::new();
    for size in [USUAL, 10 * USUAL] {
        let (spread, folder) = (derot.scratch().join("spread"), derot.claude_folder());
        let (files, bytes) = history::many(logs, &spread, size, usize::MAX)?;
        fs::create_dir_all(&folder)?;
        for project in fs::read_dir(spread.join("projects"))? {
            for log in history::logs(&project?.path())? {
                fs::rename(&log, folder.join(log.file_name().context("a log with no name")?))?;
            }
        }
        fs::remove_dir_all(spread)?;
        let command = |args: &[&str]| {
            let mut command = derot.command();
            command.args(args).arg("--json");
            command
        };
        let input = format!("{} MB in {files} logs", bytes / MB);
        let seconds = |cost: Cost| format!("{:.3} s", cost.seconds);
        let note = |name: &str, cost: Cost| {
            println!("| {input} | {name} | {}, {} | | | none |", seconds(cost), mib(cost));
        };
        note("a first start, with nothing cached", start(derot)?);

        let learnt: Value = serde_json::from_slice(&command(&["learn"]).output()?.stdout)?;
        ensure!(learnt["sessions_read"].as_u64() > Some(files as u64 / 2), "learn missed sessions");
        let commands = [&["sessions", "--no-cache"][..], &["learn", "--no-cache"], &["learn"]];
        let [peer, cold, cached] =
            race(runs.min(if size > USUAL { 3 } else { runs }), commands.map(command))?;
        let times = [seconds(cold), format!("`sessions --no-cache` {}", seconds(peer))];
        met.push(row(&input, "`learn --no-cache`", times, cold.seconds / peer.seconds, 2.0));
        println!(
            "| {input} | its memory | {} | {} | {:.2} | none |",
            mib(cold),
            mib(peer),
            cold.mib / peer.mib
        );
        note("`learn`, cached", cached);
        start(derot)?;
        note("a start after that", start(derot)?);
        fs::remove_dir_all(folder)?;
        fs::remove_dir_all(derot.home().join(".cache"))?;
    }
    Ok(met)
}

fn start(derot: &Derot) -> Result<Cost> {
    let path = derot.scratch().join("start.json");
    let id = format!("start-{}", fastrand::u32(..));
    let payload = json!({"hook_event_name": "SessionStart", "source": "startup", "session_id": id, "cwd": derot.project()});
    fs::write(&path, payload.to_string())?;
    once(derot.command().args(["hook", "claude"]).stdin(File::open(path)?))
}
