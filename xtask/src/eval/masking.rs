//! How many lines of real source are masked although they hold no credential.
//!
//! `credentials.tsv` has the hash of each masked line that was read and found to hold one, real or made
//! up for a test. Any other masked line counts as wrong.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use derot_text::{hash, secrets, text};

use super::table;

const FEWEST_LINES: usize = 400_000;
const LINES_PER_WRONG: usize = 10_000;
const EXTENSIONS: &str = "c cfg cjs conf cs go h html ini java js json jsx kt md mjs php properties \
    py rb rs rst sh sql tf toml ts tsx txt xml yaml yml";

#[derive(clap::Args)]
#[group(id = "masking")]
pub struct Options {
    /// For `masking`: folders of source code, config and docs
    #[arg(long, value_name = "FOLDER", num_args = 1..)]
    pub source: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<bool> {
    let labelled = super::rows::<1>("credentials.tsv")?;
    let credentials: HashSet<_> = labelled.iter().flatten().collect();
    let (mut rows, mut wrong, mut all_lines) = (Vec::new(), Vec::new(), 0);
    for folder in &options.source {
        let (mut lines, mut masked, wrong_before) = (0, 0, wrong.len());
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            let is_source = |end: &str| path.extension().is_some_and(|own| own == end);
            if !path.is_file() || !EXTENSIONS.split(' ').any(is_source) {
                continue;
            }
            let bytes = fs::read(&path)?;
            let source = text::decode(&bytes);
            let shown = secrets::mask_by_line(&source);
            for (number, (line, shown)) in (1..).zip(source.lines().zip(shown.lines())) {
                lines += 1;
                masked += usize::from(line != shown);
                let id = || hash::id(hash::of(line.trim()));
                if line != shown && !credentials.contains(&id()) {
                    let from = line.bytes().zip(shown.bytes()).take_while(|(a, b)| a == b).count();
                    let near =
                        text::head(&line[line.floor_char_boundary(from.saturating_sub(60))..], 140);
                    wrong.push(format!("{} {}:{number}: {}", id(), path.display(), near.trim()));
                }
            }
        }
        let counts = [lines, masked, wrong.len() - wrong_before].map(|count| count.to_string());
        rows.push([&[folder.display().to_string()][..], &counts].concat());
        all_lines += lines;
    }
    ensure!(
        all_lines >= FEWEST_LINES,
        "--source holds {all_lines} lines, and {FEWEST_LINES} are needed"
    );
    table::print("Masking", &["Folder", "Lines", "Masked", "Wrongly"], &rows);
    table::list("Masked, and not labelled as a credential", &wrong);
    println!(
        "{} of {all_lines} lines wrongly masked; the target is 1 in {LINES_PER_WRONG}\n",
        wrong.len()
    );
    Ok(wrong.len() * LINES_PER_WRONG <= all_lines)
}
