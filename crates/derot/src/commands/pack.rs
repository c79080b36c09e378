//! `derot pack`.

use std::path::PathBuf;

use anyhow::Result;
use derot_app::app::App;
use derot_app::session::select::select;
use derot_app::terminal::{self, progress};
use derot_pack::{Format, Pack, Request, Skip, Skipped, Slice};
use derot_run::packs;
use derot_store::config::Budget;
use derot_text::text::{self, count};
use serde::Serialize;

/// Further files that could not be read are only in the JSON.
const WARNINGS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done; identifiers and paths in it count most [default: a map of the project]
    task: Option<String>,
    /// The most tokens to print, such as 8000 or 8k
    #[arg(long, short, value_name = "TOKENS", default_value = "8k")]
    budget: Budget,
    /// Favour the files that a session changed, read or failed in [default: the calling agent's
    /// session, else this project's newest]
    #[arg(long, value_name = "SESSION", num_args = 0..=1)]
    session: Option<Option<PathBuf>>,
    /// Only the files that match, from the project's root; repeat it for more
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// None of the files that match; repeat it for more
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Add what changed since a commit, or in a range, and the code around it [default: HEAD]
    #[arg(long, value_name = "REV", num_args = 0..=1, default_missing_value = "HEAD")]
    diff: Option<String>,
    /// What to print; all of it is within the budget
    #[arg(long, value_enum, default_value_t = Style::Markdown)]
    format: Style,
    /// Print JSON, whose `text` is within the budget
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    #[value(alias = "md")]
    Markdown,
    Xml,
    Json,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    budget: usize,
    tokens: usize,
    text: &'a str,
    slices: &'a [Slice],
    skipped: &'a [Skipped],
    damaged: &'a [String],
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let mut request = Request {
        format: match args.format {
            Style::Markdown => Format::Markdown,
            Style::Xml => Format::Xml,
            Style::Json => Format::Json,
        },
        include: args.include.clone(),
        exclude: args.exclude.clone(),
        diff: args.diff.clone(),
        ..Request::new(args.task.as_deref().unwrap_or_default(), args.budget.0)
    };
    if let Some(name) = &args.session {
        let selected = select(app, name.as_deref(), None)?;
        selected.announce("packing for");
        packs::add_working_set(&mut request, &selected.session, &app.here.project);
    }
    let notes = app.here.checked_notes()?;
    let pack = progress::show("packing", |_| packs::make(request.clone(), &notes))?;
    remark(&pack, args);
    if args.json && request.format != Format::Json {
        let Pack { tokens, text, slices, skipped, damaged, .. } = &pack;
        let (budget, tokens) = (request.budget, *tokens);
        terminal::json_document(&Document { budget, tokens, text, slices, skipped, damaged })
    } else {
        terminal::print(&pack.printed(&request))
    }
}

fn remark(pack: &Pack, args: &Args) {
    let surprising =
        pack.skipped.iter().filter(|it| matches!(it.why, Skip::TooLarge | Skip::Unreadable));
    for Skipped { path, why } in surprising.take(WARNINGS) {
        terminal::note(&format!("skipped {}: {}", text::one_line(path), why.words()));
    }
    if !pack.damaged.is_empty() {
        let names: Vec<_> = pack.damaged.iter().map(|path| text::one_line(path)).collect();
        terminal::warn(&format!(
            "{}: not valid UTF-8, so some characters cannot be matched or shown",
            derot_text::page::some(&names, WARNINGS)
        ));
    }
    if let Some(revision) = args.diff.as_ref().filter(|_| pack.changes == 0) {
        terminal::note(&format!("nothing differs from {revision}"));
    }
    let has_task = args.task.as_ref().is_some_and(|task| !task.trim().is_empty());
    if pack.is_map && (has_task || args.session.is_some()) {
        let wanted = if has_task { "task" } else { "session" };
        terminal::warn(&format!("nothing matches the {wanted}, so this is a map of the project"));
    }
    let mut paths: Vec<_> = pack.slices.iter().map(|slice| &slice.path).collect();
    paths.dedup();
    let what = match (pack.is_map, pack.changes, paths.len()) {
        (true, ..) => "a map".to_owned(),
        (_, 0, files) => count(files, "file"),
        (.., 0) => "the changes".to_owned(),
        (.., files) => format!("the changes and {}", count(files, "file")),
    };
    if !args.json {
        terminal::note(&format!(
            "packed {what} in about {} of {} tokens",
            pack.tokens, args.budget.0
        ));
    }
}
