//! `derot probe`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use derot_app::app::App;
use derot_app::terminal::{self, progress};
use derot_store::config::Tokens;
use derot_store::config_file::ConfigFile;
use derot_store::probes::Answers;
use derot_store::state::State;
use derot_store::write::Keep;
use derot_text::text::{count, tokens};

use crate::consent::Consent;
use crate::html;
use crate::probe::api::{self, Client};
use crate::probe::scores::Scores;
use crate::probe::tasks::{Task, Trial};
use crate::probe::{Outcome, Probe};

const LENGTHS: std::ops::RangeInclusive<u64> = 250..=10_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: api::Options,
    /// The prompts' sizes in tokens; the shortest sets the score to keep
    #[arg(long, value_name = "N,N", value_delimiter = ',', default_value = "1k,2k,4k,8k,16k,32k", value_parser = length)]
    lengths: Vec<u64>,
    /// Ask only these [default: all]
    #[arg(long, value_name = "TASK,TASK", value_delimiter = ',')]
    tasks: Vec<Task>,
    /// How many questions of each task at each length; five cover the depths
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    trials: u16,
    /// Another seed gives other questions
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many requests to have open at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Forget this model's earlier answers, and ask again
    #[arg(long)]
    afresh: bool,
    /// Make the effective length this model's working budget, in your own config
    #[arg(long)]
    save: bool,
    /// Also write a page of HTML, with curves and a heat map
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let client = Client::new(&args.server, &app.env)?;
    ensure!(args.output.as_ref().is_none_or(|it| it.as_os_str() != "-"), "--output takes a file");
    if args.save {
        // Check that the config can be edited before any tokens are spent.
        with_budget(app, &args.server.model, *LENGTHS.start())?;
    }
    let trials = args.trials();
    let answers =
        State::open(&app.env).map(|it| Answers::of(&it, &client.address, &args.server.model));
    let known = answers.as_ref().filter(|_| !args.afresh).map(Answers::read).unwrap_or_default();
    let mut outcome = Outcome::default();
    outcome.answers.extend(trials.iter().filter_map(|it| Some((*it, *known.get(&it.id())?))));
    let open: Vec<_> =
        trials.iter().filter(|it| !outcome.answers.contains_key(it)).copied().collect();
    if !outcome.answers.is_empty() {
        let (had, all) = (outcome.answers.len(), trials.len());
        terminal::note(&format!(
            "{had} of {all} answers are from an earlier run; --afresh asks again"
        ));
    }
    if !open.is_empty() || args.consent.dry_run {
        terminal::note(&plan(&client, &open));
        if !args.consent.is_given("Send them?")? {
            if args.json {
                terminal::json_document(&Scores::new(&client, &trials, &outcome))?;
            }
            return Ok(ExitCode::from(u8::from(!args.consent.dry_run)));
        }
        let recorder = answers.map(|answers| answers.record(args.afresh)).transpose()?;
        let probe = Probe::new(&client, recorder.as_ref(), &open, outcome);
        outcome = progress::show(&format!("asked {{n}} of {}", open.len()), |done| {
            probe.run(args.jobs, done)
        });
    }
    finish(app, args, Scores::new(&client, &trials, &outcome))
}

fn finish(app: &App, args: &Args, mut scores: Scores) -> Result<ExitCode> {
    let is_silent = scores.lengths.iter().all(|it| it.score.answered == 0);
    let saved = args.save.then(|| save(app, &args.server.model, &scores)).transpose();
    scores.saved = matches!(saved, Ok(Some(Ok(_))));
    if args.json {
        terminal::json_document(&scores)?;
    } else if !is_silent {
        terminal::print(&crate::probe::show::render(app, &scores))?;
    }
    let mut errors = scores.lengths.iter().filter_map(|it| Some((it.length, it.error.as_ref()?)));
    if is_silent {
        let cause = errors.next().map_or("", |(_, cause)| cause);
        bail!("{} answered no request, so there is no effective length: {cause}", scores.url);
    }
    errors.for_each(|(length, cause)| terminal::warn(&format!("at {}: {cause}", tokens(length))));
    if let Some(cut) = scores.cut_short() {
        let (sent, counted) = (tokens(cut.length), tokens(cut.server_tokens.unwrap_or(0)));
        terminal::warn(&format!(
            "of {sent} tokens the server counted {counted}, so it may be cutting prompts short"
        ));
    }
    if !scores.complete {
        terminal::note(
            "requests with no answer are left out of the scores; run this again to send them",
        );
    }
    if let Some(path) = &args.output {
        terminal::save(Some(path), &html::probe::page(&scores), Keep::Shared)?;
        terminal::note(&format!("wrote {}", path.display()));
    }
    match saved? {
        Some(Ok(done)) => terminal::note(&done),
        Some(Err(why)) => terminal::warn(&format!("nothing was saved: {why}")),
        None => {}
    }
    Ok(ExitCode::from(u8::from(!scores.complete || args.save && !scores.saved)))
}

impl Args {
    fn trials(&self) -> Vec<Trial> {
        let mut lengths = self.lengths.clone();
        lengths.sort_unstable();
        lengths.dedup();
        let mut trials = Vec::new();
        for length in lengths {
            for number in 0..usize::from(self.trials) {
                let tasks = Task::value_variants()
                    .iter()
                    .filter(|it| self.tasks.is_empty() || self.tasks.contains(it));
                trials.extend(tasks.map(|&task| Trial { task, number, length, seed: self.seed }));
            }
        }
        trials
    }
}

fn length(text: &str) -> Result<u64, String> {
    let length =
        text.trim().parse::<Tokens>().ok().map(|it| it.0).filter(|it| LENGTHS.contains(it));
    let (least, most) = (LENGTHS.start(), tokens(*LENGTHS.end()));
    length.ok_or(format!("expected a number of tokens from {least} to {most}, such as 8000 or 8k"))
}

fn plan(client: &Client<'_>, open: &[Trial]) -> String {
    let key = client.key_variable().map_or("no key".to_owned(), |it| format!("the key in {it}"));
    format!(
        "this sends about {} tokens in {} to {} at {}, with {key}; each reply may take up to {} more",
        tokens(open.iter().map(|trial| trial.length).sum()),
        count(open.len(), "request"),
        client.options.model,
        client.address,
        client.options.max_reply,
    )
}

fn with_budget(app: &App, model: &str, length: u64) -> Result<ConfigFile> {
    let file = ConfigFile::of_user(&app.env)?;
    let mut file = file.context("HOME is not set, so --save has no config to write")?;
    let path = file.path.display().to_string();
    let cannot = |_| {
        anyhow!(
            "--save cannot edit `models` as {path} has it\nwrite each model there as a table, [models.\"NAME\"]"
        )
    };
    file.set(&["models", model], "working_budget", length as i64).map_err(cannot)?;
    Ok(file)
}

/// What was done, or why nothing was.
fn save(app: &App, model: &str, scores: &Scores) -> Result<Result<String, String>> {
    let Some(length) = scores.effective_tokens else {
        return Ok(Err("there is no effective length".to_owned()));
    };
    let settings = app.here.config()?.settings(Some(model), app.profile);
    let budget = settings.working_budget(settings.window.or(derot_agents::models::window(model)));
    // A lower bound is no reason to reduce a larger budget.
    if scores.at_least && length < budget {
        return Ok(Err(format!(
            "that is only a lower bound, and the budget is {} already; try longer --lengths",
            tokens(budget)
        )));
    }
    let _lock = ConfigFile::lock_user(&app.env);
    let file = with_budget(app, model, length)?;
    file.save()?;
    let now = App::capture(app.profile)?.here.config()?.settings(Some(model), app.profile);
    if let Some(other) = now.working_budget.filter(|it| *it != length) {
        terminal::warn(&format!("this project's own config overrides it, with {}", tokens(other)));
    }
    let path = app.short_path(&file.path.to_string_lossy());
    Ok(Ok(format!("the working budget of {model} is now {}, in {path}", tokens(length))))
}
