//! `cargo xtask eval`: derot's output on real logs, against truths that owe nothing to its code.

mod compact;
mod corpus;
mod counts;
mod handoff;
mod hooks;
mod learn;
mod masking;
mod notes;
mod outcomes;
mod pack;
mod plain;
mod proof;
mod questions;
mod raw;
mod recall;
mod report;
mod rules;
mod script;
mod search;
mod signals;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::derot::Derot;
use raw::Raw;
use report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with expected.tsv, and logs under claude/, codex/, gemini/ and opencode/
    #[arg(required_unless_present_any = ["repos", "url", "source", "more_logs"])]
    corpus: Option<PathBuf>,
    /// Run only these parts
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// The binary to measure [default: build the release binary]
    #[arg(long, value_name = "PATH")]
    derot: Option<PathBuf>,
    /// For `notes`: a folder of the notes' repositories, each checked out under its commit's name in sources.tsv
    #[arg(long, value_name = "DIR")]
    checkouts: Option<PathBuf>,
    /// For `guards`, `signals`, `gate`, `plain-rules` and `carry`: a folder of further logs of Claude Code and Codex
    #[arg(long, value_name = "DIR")]
    more_logs: Option<PathBuf>,
    /// For `carry`: verdicts on the sessions in --more-logs, with the columns of xtask/continuations.tsv
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,
    /// For `questions` and `search`: a folder with all-MiniLM-L6-v2, to measure search by meaning
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    #[command(flatten)]
    recall: recall::Options,
    #[command(flatten)]
    pack: pack::Options,
    #[command(flatten)]
    proof: proof::Options,
    #[command(flatten)]
    learn: learn::Options,
    #[command(flatten)]
    masking: masking::Options,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Every log reads, with the counts of expected.tsv
    Counts,
    /// What handoffs name, where logs are cut at compactions and failures
    Handoff,
    /// How many of the names that the calls after a compaction need a handoff holds
    Names,
    /// Firings on real sessions, and how many were right and worth reading
    Signals,
    /// Verdicts on runs whose outcome is known, and whether findings predict it
    Outcomes,
    /// A test: faults and their look-alikes, planted in real sessions
    Recall,
    /// Whether `derot recall` finds sampled errors and commands
    Search,
    /// Whether `derot recall` finds the messages that questions are about
    Questions,
    /// The standing rules that `pin --suggest` finds in prompts.jsonl
    Rules,
    /// What hooks say and block, when the logs are replayed through them
    Hooks,
    /// Which labelled replies the stop gate sends back
    Gate,
    /// How often hooks speak or stop in the labelled sessions, with pushback and without
    Speaking,
    /// Which first prompts of real sessions get an earlier session's brief
    Carry,
    /// The top proposals of `learn` for each labelled repository, and how many are worth accepting
    Learn,
    /// The lines on known errors that hooks give when those histories are replayed
    KnownErrors,
    /// Which real tool calls the default guards deny, and how many rightly
    Guards,
    /// The calls that plain rules would have stopped in the labelled sessions, and the rules translated
    PlainRules,
    /// How far `compact` shrinks real sessions, and what that costs
    Compact,
    /// What `lint` and `audit` say of real notes and rules files, and what `note` changes in them
    Notes,
    /// How much of a commit a pack holds, beside BM25 over whole files
    Pack,
    /// Whether a real model recalls its rules, with and without derot's texts
    Proof,
    /// How many lines of real source are masked although they hold no credential
    Masking,
}

/// Whether every target was met.
pub fn run(args: &Args) -> Result<bool> {
    let corpus = || args.corpus.as_deref().context("this part needs a corpus");
    let labelled = || args.more_logs.as_deref().context("this part needs --more-logs");
    let logs = args.corpus.as_deref().map(|it| corpus::logs(it, &corpus::AGENTS));
    let logs = logs.transpose()?.unwrap_or_default();
    let derot = Derot::new(args.derot.as_deref())?;
    let reports = || logs.iter().map(|log| Report::of(&derot, &log.path)).collect::<Vec<_>>();
    let raw =
        || logs.iter().filter_map(|log| Raw::read(log).transpose()).collect::<Result<Vec<_>>>();
    let all = <Part as clap::ValueEnum>::value_variants();
    let mut missed = Vec::new();
    for part in if args.only.is_empty() { all } else { &args.only } {
        let met = match part {
            Part::Pack if args.only.is_empty() && args.pack.repos.is_none() => continue,
            Part::Pack => pack::run(&derot, &args.pack)?,
            Part::Proof if args.only.is_empty() && args.proof.url.is_none() => continue,
            Part::Proof => proof::run(&derot, &args.proof, args.recall.seed)?,
            Part::Masking if args.only.is_empty() && args.masking.source.is_empty() => continue,
            Part::Masking => masking::run(&args.masking)?,
            Part::Gate | Part::Speaking | Part::Carry
                if args.only.is_empty() && args.more_logs.is_none() =>
            {
                continue;
            }
            Part::Learn | Part::KnownErrors if args.only.is_empty() && args.more_logs.is_none() => {
                continue;
            }
            Part::Learn => learn::proposals::run(&derot, labelled()?, &args.learn)?,
            Part::KnownErrors => learn::errors::run(&derot, labelled()?, &args.learn)?,
            Part::Carry => hooks::carry::run(&derot, labelled()?, args.verdicts.as_deref())?,
            Part::Gate => hooks::gate::run(&derot, labelled()?)?,
            Part::Speaking => {
                hooks::speaking::run(&derot, labelled()?, args.recall.keep.as_deref())?
            }
            _ if args.only.is_empty() && args.corpus.is_none() => continue,
            _ if let Err(error) = corpus() => return Err(error),
            Part::Counts => counts::run(&logs, &reports())?,
            Part::Handoff => handoff::run(&derot, &raw()?)?,
            Part::Names => handoff::names::run(&derot, &logs, args.more_logs.as_deref())?,
            Part::Signals => signals::run(&derot, corpus()?, args.more_logs.as_deref())?,
            Part::Outcomes => outcomes::run(&derot, corpus()?)?,
            Part::Recall => recall::run(&derot, &raw()?, &args.recall)?,
            Part::Search => search::run(&derot, &raw()?, args.recall.seed, args.model.as_deref())?,
            Part::Questions => questions::run(&derot, &raw()?, args.model.as_deref())?,
            Part::Hooks => hooks::run(&derot, &raw()?, args.recall.keep.as_deref())?,
            Part::PlainRules if args.only.is_empty() && args.more_logs.is_none() => continue,
            Part::PlainRules => {
                let folder = args.more_logs.as_deref().context("this part needs --more-logs")?;
                plain::run(&derot, corpus()?, folder)?
            }
            Part::Guards => hooks::guards::run(&derot, &logs, args.more_logs.as_deref())?,
            Part::Compact => compact::run(&derot, &logs)?,
            Part::Notes => notes::run(&derot, corpus()?, args.checkouts.as_deref())?,
            Part::Rules => rules::run(&derot, corpus()?)?,
        };
        missed.extend((!met).then(|| format!("{part:?}").to_lowercase()));
    }
    if !missed.is_empty() {
        eprintln!("targets missed in: {}", missed.join(", "));
    }
    Ok(missed.is_empty())
}

/// One of this crate's data files, read when it is needed so that a change takes no build.
fn data(name: &str) -> Result<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    fs::read_to_string(&path).with_context(|| path.display().to_string())
}

/// The rows of a tab-separated data file, without its heading.
fn rows<const COLUMNS: usize>(name: &str) -> Result<Vec<[String; COLUMNS]>> {
    let row = |line: &str| {
        let cells: Vec<_> = line.split('\t').map(str::to_owned).collect();
        cells.try_into().map_err(|_| anyhow!("{name}: not {COLUMNS} columns: {line}"))
    };
    data(name)?.lines().skip(1).filter(|line| !line.is_empty()).map(row).collect()
}
