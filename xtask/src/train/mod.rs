//! `cargo xtask train`: fits the models that ship in `crates/derot-model/weights/`, and scores each
//! with one owner's sessions left out at a time.
//!
//! Unlike the evaluations, this links derot's crates: a model must be fitted to the very features
//! that the binary computes.

pub mod data;
mod fit;
mod prompts;
mod pushback;
mod replies;
mod rules;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use data::Labelled;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with sessions.tsv, its logs as N.jsonl, and the tables of labels
    labelled: PathBuf,
    /// The corpus's folder, whose prompts.jsonl the model of rules needs
    #[arg(long, value_name = "FOLDER")]
    corpus: Option<PathBuf>,
    /// Fit only these models
    #[arg(long, value_name = "MODEL", value_delimiter = ',')]
    only: Vec<Model>,
    /// For `prompts`: save each prompt's scores, on the models that left its owner out
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Model {
    /// Failures, corrections and failed fixes in what the user types
    Prompts,
    /// Admissions in what the agent replies
    Replies,
    /// Standing rules in what the user types
    Rules,
}

/// Whether every target was met.
pub fn run(args: &Args) -> Result<bool> {
    let (all, labelled) = (<Model as clap::ValueEnum>::value_variants(), Labelled(&args.labelled));
    let mut is_met = true;
    for model in if args.only.is_empty() { all } else { &args.only } {
        is_met &= match model {
            Model::Prompts => prompts::run(&labelled, args.scores.as_deref())?,
            Model::Replies => replies::run(&labelled)?,
            Model::Rules => {
                let corpus = args.corpus.as_ref().context("the model of rules needs --corpus")?;
                rules::run(&labelled, corpus)?
            }
        };
    }
    Ok(is_met)
}

/// Writes a model's weights, and says whether they differ from those that were there.
fn save(name: &str, bytes: &[u8]) -> Result<()> {
    let file = format!("crates/derot-model/weights/{name}.bin");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(&file);
    if fs::read(&path).is_ok_and(|old| old == bytes) {
        println!("{file}: unchanged");
    } else {
        fs::write(&path, bytes)?;
        println!("{file}: written, {} bytes", bytes.len());
    }
    Ok(())
}
