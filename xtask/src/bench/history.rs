//! Large inputs, made by repeating real logs with fresh ids: both tools drop records they have seen.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub fn logs(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut logs: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    logs.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    logs.sort();
    ensure!(!logs.is_empty(), "{} holds no logs", folder.display());
    Ok(logs)
}

/// Fills a Claude Code folder, starting a new log at the first response past `log_size` bytes.
/// Returns the number of logs and their size.
pub fn many(logs: &[PathBuf], store: &Path, bytes: u64, log_size: usize) -> Result<(usize, u64)> {
    let (mut files, mut written) = (0, 0);
    for (copy, log) in logs.iter().cycle().enumerate() {
        if written >= bytes {
            break;
        }
        let folder = store.join(format!("projects/-home-dev-project-{}", copy % 20));
        fs::create_dir_all(&folder)?;
        let mut create = || {
            files += 1;
            File::create(folder.join(format!("{files:08}-0000-4000-8000-000000000000.jsonl")))
        };
        let (mut out, mut size) = (BufWriter::new(create()?), 0);
        for line in lines(log, copy)? {
            if size >= log_size
                && line.contains("\"role\":\"assistant\"")
                && !line.contains("\"type\":\"progress\"")
            {
                out.flush()?;
                (out, size) = (BufWriter::new(create()?), 0);
            }
            out.write_all(line.as_bytes())?;
            size += line.len();
            written += line.len() as u64;
        }
        out.flush()?;
    }
    Ok((files, written))
}

pub fn one(logs: &[PathBuf], path: &Path, bytes: u64) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    let mut written = 0;
    for (copy, log) in logs.iter().cycle().enumerate() {
        for line in lines(log, copy)? {
            out.write_all(line.as_bytes())?;
            written += line.len() as u64;
            if written >= bytes {
                return Ok(out.flush()?);
            }
        }
    }
    Ok(())
}

fn lines(log: &Path, copy: usize) -> Result<impl Iterator<Item = String>> {
    let fresh = move |line: String| {
        let ids = ["uid\":\"", "\":\"msg_", "\":\"req_", "\":\"toolu_"];
        ids.iter().fold(line, |line, id| line.replace(id, &format!("{id}{copy:x}x"))) + "\n"
    };
    Ok(BufReader::new(File::open(log)?).lines().map_while(Result::ok).map(fresh))
}
