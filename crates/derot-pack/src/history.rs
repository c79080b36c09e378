//! What the latest commits touched, and what they were for. Without git there is none.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use derot_store::git::Git;
use derot_text::text;

const COMMITS: &str = "--max-count=600";
/// A wider commit is a reformatting or an import, and says nothing of how files belong together.
const WIDEST: usize = 30;
const LATELY: &str = "HEAD~30";
const MOST_PATHS: usize = 100;

pub struct Commit {
    pub subject: String,
    pub paths: Vec<String>,
}

/// Newest first.
pub fn commits(root: &Path) -> Vec<Commit> {
    let args = ["log", "--no-show-signature", "--no-merges", "--no-renames", "--relative"];
    let args = [&args[..], &["--name-only", "-z", "--format=%x01%s", COMMITS, "--"]].concat();
    let log = Git(root).ask(&args).unwrap_or_default();
    let commit = |record: &str| {
        let (subject, paths) = record.split_once('\0')?;
        let paths = paths.trim_start_matches('\n').split_terminator('\0').map(str::to_owned);
        Some(Commit { subject: subject.to_owned(), paths: paths.collect() })
    };
    let log = text::decode(&log);
    log.split('\x01')
        .filter_map(commit)
        .filter(|it| (1..=WIDEST).contains(&it.paths.len()))
        .collect()
}

/// The lines of these files, from 0, that the last few commits wrote.
pub fn fresh_lines(root: &Path, paths: &[&str]) -> HashMap<String, Vec<Range<usize>>> {
    let args =
        ["--literal-pathspecs", "diff-tree", "-r", "-U0", "--relative", LATELY, "HEAD", "--"];
    let args = [&args, &paths[..paths.len().min(MOST_PATHS)]].concat();
    let patch = Git(root).ask(&args).unwrap_or_default();
    let (mut lines, mut path) = (HashMap::<_, Vec<_>>::new(), "");
    let hunk = |line: &str| {
        let new = line.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
        let (start, length) = new.split_once(',').unwrap_or((new, "1"));
        let start = start.parse::<usize>().ok()?.saturating_sub(1);
        Some(start..start + length.parse::<usize>().ok()?.max(1))
    };
    for line in text::decode(&patch).lines() {
        if let Some(name) = line.strip_prefix("+++ ") {
            path = name.strip_prefix("b/").unwrap_or(name).trim_end_matches('\t');
        } else if let Some(range) = hunk(line) {
            lines.entry(path.to_owned()).or_default().push(range);
        }
    }
    lines
}
