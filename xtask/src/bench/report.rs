//! The peak memory of the commands that go through a log request by request. The floor is `check`,
//! which folds the same log and keeps nothing of each request.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::measure::{Cost, once};
use super::{MB, history, row};
use crate::derot::Derot;

const SIZE: u64 = 500 * MB;
const FILES: u64 = 10_000;
const TARGET_MB: f64 = 150.0;

pub fn run(derot: &Derot, logs: &[PathBuf]) -> Result<Vec<bool>> {
    let path = derot.scratch().join("long.jsonl");
    history::one(logs, &path, SIZE)?;
    let mut met = measure(derot, "500 MB of real logs as one", &path)?;
    let (requests, compactions) = write_migration(&path)?;
    let input = format!("500 MB: {requests} edits to {FILES} files, {compactions} compactions");
    met.extend(measure(derot, &input, &path)?);
    std::fs::remove_file(path)?;
    Ok(met)
}

/// Peak memory hardly differs from run to run, so each command runs once.
fn measure(derot: &Derot, input: &str, log: &Path) -> Result<Vec<bool>> {
    let run = |args: &str| once(derot.command().args(args.split(' ')).arg(log));
    let megabytes = |cost: Cost| cost.mib * f64::from(1 << 20) / MB as f64;
    let floor = megabytes(run("check --no-cache")?);
    let mut met = Vec::new();
    for args in ["report", "report --all", "export --format ndjson"] {
        let peak = megabytes(run(args)?);
        let cells = [format!("{peak:.0} MB"), format!("`check` {floor:.0} MB")];
        let name = format!("`{args}`: memory, as a share of {TARGET_MB} MB");
        met.push(row(input, &name, cells, peak / TARGET_MB, 1.0));
    }
    Ok(met)
}

/// A session that edits its files in turn and is compacted after every 60 edits, by a summary
/// that names none of them. Returns the numbers of edits and compactions.
fn write_migration(path: &Path) -> Result<(u64, u64)> {
    let mut out = BufWriter::new(File::create(path)?);
    let (output, summary) = ("ok ".repeat(1_000), "The work goes on. ".repeat(300));
    let (mut written, mut records, mut edits) = (0, 0, 0);
    while written < SIZE {
        edits += 1;
        let (id, file) = (format!("toolu_{edits}"), edits % FILES);
        let input = json!({
            "file_path": format!("/shop/src/package{}/module{file}.py", file % 97),
            "old_string": format!("rate = {edits}"), "new_string": format!("rate = {edits}.5"),
        });
        let message = json!({
            "id": format!("msg_{edits}"), "model": "claude-opus-4-6",
            "content": [{"type": "tool_use", "id": id, "name": "Edit", "input": input}],
            "usage": {"input_tokens": 20_000 + edits % 60 * 1_000},
        });
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        let mut step: Vec<Value> = vec![
            json!({"type": "assistant", "message": message}),
            json!({"type": "user", "message": {"content": [result]}}),
        ];
        if edits % 60 == 0 {
            step.push(json!({"type": "system", "subtype": "compact_boundary"}));
            step.push(
                json!({"type": "user", "isCompactSummary": true, "message": {"content": summary}}),
            );
        }
        for mut record in step {
            record["parentUuid"] = json!(format!("u{records}"));
            records += 1;
            record["uuid"] = json!(format!("u{records}"));
            (record["sessionId"], record["cwd"]) = (json!("s1"), json!("/shop"));
            let line = format!("{record}\n");
            out.write_all(line.as_bytes())?;
            written += line.len() as u64;
        }
    }
    out.flush()?;
    Ok((edits, edits / 60))
}
