//! From a path to the sessions in it, whichever agent wrote them.

use std::path::{Path, PathBuf};

use crate::{AGENTS, Error, Log, files};

/// Most logs show what they are in the first look. The second gets past a huge first record.
const LOOKS: [u64; 2] = [16 << 10, 64 << 20];

/// The sessions in a file, told by its content and never by its name.
pub fn open(path: &Path) -> Result<Vec<Log>, Error> {
    let mut head = Vec::new();
    for limit in LOOKS {
        head = files::head(path, limit).map_err(|e| Error::unreadable(path, e))?;
        if let Some(logs) = AGENTS.iter().find_map(|agent| agent.recognise(path, &head)) {
            return logs;
        }
        // A byte order mark, which is three bytes, may have been dropped.
        let whole = head.len() + 3 < limit as usize;
        if whole || !head.contains(&b'{') {
            break;
        }
    }
    Err(Error::not_a_log(path, why_not(&head)))
}

/// The files below a folder that may be logs. Hidden folders are searched: that is where logs live.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let skipped = |path: &Path| path.ends_with(".git") || path.ends_with("node_modules");
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| !skipped(entry.path())).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn why_not(head: &[u8]) -> &'static str {
    match head.trim_ascii_start() {
        [] => "it is empty",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text; convert it to UTF-8",
        [0x1f, 0x8b, ..] => "it is gzip data; decompress it first",
        bytes if bytes.iter().take(1024).any(|b| *b == 0) => "it is binary data",
        [b'{' | b'[', ..] => "it looks like JSON, but holds no record of an agent that derot reads",
        _ => "it is text, not JSON",
    }
}
