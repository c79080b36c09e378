//! `derot pack` beside code2prompt on a large repository, and alone on ten copies of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::measure::{Cost, race};
use super::row;
use crate::derot::Derot;

const CODE2PROMPT: &str = "4.3.0";
const FEWEST_FILES: usize = 4_000;
/// Common words, which many files have.
const TASK: &str = "close the connection when reading a response header times out";

#[derive(clap::Args)]
#[group(id = "pack")]
pub struct Options {
    /// For `pack`: a git checkout of 4,000 files or more
    #[arg(long, value_name = "FOLDER")]
    pub repo: Option<PathBuf>,
    /// code2prompt's binary [default: install it with cargo]
    #[arg(long, value_name = "PATH")]
    code2prompt: Option<PathBuf>,
}

pub fn run(derot: &Derot, options: &Options, runs: u8) -> Result<Vec<bool>> {
    let repo = options.repo.as_ref().context("`pack` needs --repo")?;
    let repo = repo.canonicalize().with_context(|| repo.display().to_string())?;
    let git = |dir: &Path, args: &[&str]| -> Result<String> {
        let output = derot.isolated("git").args(args).current_dir(dir).output()?;
        ensure!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    };
    let files = git(&repo, &["ls-files"])?.lines().count();
    ensure!(files >= FEWEST_FILES, "{} has only {files} files", repo.display());
    let pack = |dir: &Path, args: &[&str]| {
        let mut command = derot.command();
        command.args(["pack", "--json"]).args(args).current_dir(dir);
        command
    };
    let mut peer = derot.isolated(match &options.code2prompt {
        Some(path) => path.canonicalize().with_context(|| path.display().to_string())?,
        None => install(derot.scratch())?,
    });
    peer.arg(&repo).args(["--quiet", "--output-file", "-"]);
    let [peer, small, large, map] = race(
        runs,
        [peer, pack(&repo, &[TASK]), pack(&repo, &[TASK, "--budget", "32k"]), pack(&repo, &[])],
    )?;
    let seconds = |cost: Cost| format!("{:.2} s, {:.0} MiB", cost.seconds, cost.mib);
    let input = format!("{files} files");
    let beside = |name: &str, ours: Cost| {
        let costs = [seconds(ours), format!("code2prompt {}", seconds(peer))];
        row(&input, name, costs, ours.seconds / peer.seconds, 0.5)
    };
    let mut met = vec![
        beside("`pack TASK`", small),
        beside("`pack TASK --budget 32k`", large),
        beside("`pack`", map),
    ];

    // Neither has any history, which would be the same cost in both.
    let copies = |count: usize| -> Result<PathBuf> {
        let dir = derot.scratch().join(format!("copies-{count}"));
        fs::create_dir(&dir)?;
        git(&dir, &["init", "-q"])?;
        for copy in 0..count {
            git(
                &repo,
                &["checkout-index", "--all", &format!("--prefix={}/{copy}/", dir.display())],
            )?;
        }
        git(&dir, &["add", "--force", "."])?;
        Ok(dir)
    };
    let [one, ten] = race(runs.min(3), [pack(&copies(1)?, &[TASK]), pack(&copies(10)?, &[TASK])])?;
    let costs = [seconds(ten), format!("one copy {}", seconds(one))];
    met.push(row(
        &format!("{} files", files * 10),
        "`pack TASK`",
        costs,
        ten.seconds / one.seconds,
        12.0,
    ));
    Ok(met)
}

fn install(folder: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.args([
        "install",
        "--quiet",
        "--locked",
        "code2prompt",
        "--version",
        CODE2PROMPT,
        "--root",
    ]);
    ensure!(cargo.arg(folder).status()?.success(), "cargo could not install code2prompt");
    Ok(folder.join("bin/code2prompt"))
}
