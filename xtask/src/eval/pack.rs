//! How many of the lines that a commit changed are in a pack of its parent, with its subject as the
//! task; beside BM25 over whole source files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use super::table;
use crate::derot::Derot;

/// Each with the least ratio to the baseline.
const BUDGETS: [(usize, f64); 2] = [(8_000, 1.3), (32_000, 1.0)];

#[derive(clap::Args)]
#[group(id = "pack")]
pub struct Options {
    /// For `pack`: a folder with a clone of each repository, under its name
    #[arg(long, value_name = "FOLDER", requires = "commits")]
    pub repos: Option<PathBuf>,
    /// For `pack`: a table of repo, commit, subject and the source files that it changed
    #[arg(long, value_name = "TSV", requires = "repos")]
    commits: Option<PathBuf>,
    /// For `pack`: let derot see no commits, as in a shallow clone
    #[arg(long, requires = "repos")]
    no_history: bool,
}

#[derive(Deserialize)]
struct Pack {
    text: String,
    slices: Vec<Slice>,
}

#[derive(Deserialize)]
struct Slice {
    path: String,
    start: usize,
    end: usize,
}

/// Shares of one commit's changed lines, and of its files for the baseline.
#[derive(Clone, Copy, Default)]
struct Score {
    ours: f64,
    baseline: f64,
    baseline_files: f64,
    over_budget: bool,
}

struct Tree<'a> {
    derot: &'a Derot,
    root: PathBuf,
}

pub fn run(derot: &Derot, options: &Options) -> Result<bool> {
    let (Some(repos), Some(commits)) = (&options.repos, &options.commits) else {
        bail!("`pack` needs --repos and --commits");
    };
    let rows = fs::read_to_string(commits).with_context(|| commits.display().to_string())?;
    let mut baseline = Baseline::new()?;
    let mut scores = BTreeMap::<&str, Vec<[Score; 2]>>::new();
    for row in rows.lines().skip(1).filter(|row| !row.is_empty()) {
        let [repo, commit, subject, files] = row.split('\t').collect::<Vec<_>>()[..] else {
            bail!("not 4 columns: {row}");
        };
        let tree = Tree::open(derot, repos, repo.rsplit('/').next().unwrap_or(repo))?;
        let changed = tree.go_before(commit, files, options.no_history)?;
        let lines: usize = changed.values().map(BTreeSet::len).sum();
        if lines == 0 {
            eprintln!("{commit} changes no line that was there before it, and is left out");
            continue;
        }
        let ranked = baseline.rank(&tree, subject, files)?;
        let share = |is_shown: &dyn Fn(&str, usize) -> bool| {
            let shown = |(path, lines): (&&str, &BTreeSet<usize>)| {
                lines.iter().filter(|line| is_shown(path, **line)).count()
            };
            changed.iter().map(shown).sum::<usize>() as f64 / lines as f64
        };
        let mut row = [Score::default(); 2];
        for (score, (budget, _)) in row.iter_mut().zip(BUDGETS) {
            let (pack, whole) = (tree.pack(subject, budget)?, fill(&ranked, budget));
            *score = Score {
                ours: share(&|path, line| {
                    pack.slices
                        .iter()
                        .any(|it| it.path == path && (it.start..=it.end).contains(&line))
                }),
                baseline: share(&|path, _| whole.contains(&path)),
                baseline_files: changed.keys().filter(|path| whole.contains(path)).count() as f64
                    / changed.len() as f64,
                over_budget: [
                    tiktoken_rs::o200k_base_singleton(),
                    tiktoken_rs::cl100k_base_singleton(),
                ]
                .iter()
                .any(|tokenizer| tokenizer.count_ordinary(&pack.text) > budget),
            };
        }
        scores.entry(repo).or_default().push(row);
    }
    ensure!(!scores.is_empty(), "{} has no commits to score", commits.display());
    Ok(report(&scores))
}

fn report(scores: &BTreeMap<&str, Vec<[Score; 2]>>) -> bool {
    let all: Vec<_> = scores.values().flatten().copied().collect();
    let (mut rows, mut met) = (Vec::new(), true);
    for (index, (budget, target)) in BUDGETS.into_iter().enumerate() {
        for (name, scores) in
            scores.iter().map(|(name, it)| (Some(*name), it)).chain([(None, &all)])
        {
            let mean = |of: fn(&Score) -> f64| {
                scores.iter().map(|it| of(&it[index])).sum::<f64>() / scores.len() as f64
            };
            let (ours, baseline) = (mean(|it| it.ours), mean(|it| it.baseline));
            let over = scores.iter().filter(|it| it[index].over_budget).count();
            let is_missed = name.is_none() && (ours < baseline * target || over > 0);
            met &= !is_missed;
            let verdict = if is_missed { ": **missed**" } else { "" };
            rows.push(vec![
                budget.to_string(),
                format!("{} ({})", name.unwrap_or("all"), scores.len()),
                format!("{ours:.3}"),
                format!("{baseline:.3} ({:.2} of files)", mean(|it| it.baseline_files)),
                format!("{:.2}", ours / baseline),
                over.to_string(),
                name.map_or(format!("at least {target}{verdict}"), |_| String::new()),
            ]);
        }
    }
    let columns =
        ["Budget", "Commits", "derot", "Whole-file BM25", "Ratio", "Over budget", "Target"];
    table::print("Mean share of a commit's changed lines in the pack", &columns, &rows);
    met
}

impl<'a> Tree<'a> {
    /// A clone of the clone, which is left as it is.
    fn open(derot: &'a Derot, repos: &Path, name: &str) -> Result<Self> {
        let tree = Self { derot, root: derot.scratch().join("repos").join(name) };
        if !tree.root.exists() {
            let source = repos.join(name);
            let source = source.canonicalize().with_context(|| source.display().to_string())?;
            fs::create_dir_all(&tree.root)?;
            tree.git(&[
                "clone",
                "-q",
                "--shared",
                "--no-checkout",
                &source.to_string_lossy(),
                ".",
            ])?;
        }
        Ok(tree)
    }

    /// Checks out the parent, and returns its lines that the commit replaces, removes or adds after.
    fn go_before<'f>(
        &self,
        commit: &str,
        files: &'f str,
        no_history: bool,
    ) -> Result<BTreeMap<&'f str, BTreeSet<usize>>> {
        let shallow = self.root.join(".git/shallow");
        if no_history {
            fs::remove_file(&shallow).ok();
        }
        let parent = self.git(&["rev-parse", &format!("{commit}^")])?;
        self.git(&["checkout", "-q", "-f", "--detach", parent.trim()])?;
        let mut changed = BTreeMap::<_, BTreeSet<_>>::new();
        for file in files.split(',').filter(|file| self.root.join(file).exists()) {
            let patch = self.git(&["diff", "-U0", "HEAD", commit, "--", file])?;
            for old in patch.lines().filter_map(|line| line.strip_prefix("@@ -")?.split(' ').next())
            {
                let (start, length) = old.split_once(',').unwrap_or((old, "1"));
                let start = start.parse::<usize>()?.max(1);
                changed
                    .entry(file)
                    .or_default()
                    .extend(start..start + length.parse::<usize>()?.max(1));
            }
        }
        if no_history {
            fs::write(shallow, parent)?;
        }
        Ok(changed)
    }

    fn pack(&self, task: &str, budget: usize) -> Result<Pack> {
        let mut command = self.derot.command();
        command.args(["pack", "--json", "--budget", &budget.to_string(), "--", task]);
        let output = command.current_dir(&self.root).output()?;
        ensure!(output.status.success(), "{task}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        let output = self.derot.isolated("git").args(args).current_dir(&self.root).output()?;
        ensure!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// It is given every advantage: it splits identifiers, reads paths, sees only files in the commit's
/// own language that are no tests, docs or examples, and pays nothing for headings.
struct Baseline {
    word: Regex,
    aside: Regex,
    /// By content, since most files outlast many commits.
    known: HashMap<String, Document>,
}

struct Document {
    counts: HashMap<String, f64>,
    words: f64,
    tokens: usize,
}

impl Baseline {
    fn new() -> Result<Self> {
        Ok(Self {
            word: Regex::new("[A-Z]?[a-z]+|[A-Z]+|[0-9]+")?,
            aside: Regex::new(
                r"(^|/)(tests?|testing|runtime.tests|docs?|examples?|bench\w*)/|[._](test|spec)\.",
            )?,
            known: HashMap::new(),
        })
    }

    /// Paths with their tokens, best first.
    fn rank(&mut self, tree: &Tree<'_>, task: &str, files: &str) -> Result<Vec<(String, usize)>> {
        let words = |text: &str| {
            self.word.find_iter(text).map(|it| it.as_str().to_lowercase()).collect::<Vec<_>>()
        };
        let extensions: Vec<_> = files.split(',').map(|file| Path::new(file).extension()).collect();
        let listed = tree.git(&["ls-files", "-z", "--stage"])?;
        let mut sources = Vec::new();
        for (record, path) in listed.split('\0').filter_map(|it| Some((it, it.split_once('\t')?.1)))
        {
            if !extensions.contains(&Path::new(path).extension()) || self.aside.is_match(path) {
                continue;
            } else if !self.known.contains_key(record) {
                let text = String::from_utf8_lossy(&fs::read(tree.root.join(path))?).into_owned();
                let (all, mut counts) = (words(&format!("{path} {text}")), HashMap::new());
                let tokens = tiktoken_rs::o200k_base_singleton().count_ordinary(&text);
                let length = all.len() as f64;
                all.into_iter().for_each(|word| *counts.entry(word).or_default() += 1.0);
                self.known.insert(record.to_owned(), Document { counts, words: length, tokens });
            }
            sources.push((record, path));
        }
        let documents: Vec<_> = sources.iter().map(|(record, _)| &self.known[*record]).collect();
        let (all, mut scores) = (documents.len() as f64, vec![0.0; documents.len()]);
        let mean = documents.iter().map(|it| it.words).sum::<f64>() / all;
        for word in BTreeSet::from_iter(words(task)) {
            let having = documents.iter().filter(|it| it.counts.contains_key(&word)).count() as f64;
            let rarity = ((all - having + 0.5) / (having + 0.5)).ln_1p();
            for (document, score) in documents.iter().zip(&mut scores) {
                let count = document.counts.get(&word).unwrap_or(&0.0);
                *score += rarity * count / (count + 1.2 * (0.25 + 0.75 * document.words / mean));
            }
        }
        let mut order: Vec<_> = (0..documents.len()).collect();
        order.sort_by(|a, b| f64::total_cmp(&scores[*b], &scores[*a]));
        Ok(order
            .into_iter()
            .map(|index| (sources[index].1.to_owned(), documents[index].tokens))
            .collect())
    }
}

/// A file that does not fit is passed over for the next.
fn fill(ranked: &[(String, usize)], mut room: usize) -> Vec<&str> {
    let fitting = ranked
        .iter()
        .filter(|(_, tokens)| room.checked_sub(*tokens).map(|left| room = left).is_some());
    fitting.map(|(path, _)| path.as_str()).collect()
}
