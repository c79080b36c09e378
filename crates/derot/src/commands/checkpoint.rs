//! `derot checkpoint`.

use anyhow::{Context, Result, anyhow};
use derot_app::app::App;
use derot_app::terminal::{self, BOLD, Page, SCHEMA};
use derot_store::checkout::{Change, Checkpoint, Checkpoints};
use derot_text::text;
use derot_text::text::count;
use derot_text::{secrets, time};
use serde::Serialize;
use serde_json::json;

const NONE: &str = "this checkout has no checkpoints";
const HOW: &str = "`derot checkpoint save` makes one, and so does the multi-file playbook";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    // A global flag would also set the bare command's of the same id.
    #[arg(id = "as_json", long = "json", global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List this checkout's checkpoints, oldest first [default]
    List,
    /// Make a checkpoint of the files as they are
    Save {
        /// What to list it as
        message: Option<String>,
    },
    /// Show what has changed since a checkpoint, with secrets masked
    Diff {
        /// Its number [default: the latest]
        from: Option<u32>,
        /// A second checkpoint [default: the files as they are]
        to: Option<u32>,
    },
    /// Put the files back as they were, after a checkpoint of how they are
    Restore {
        /// The checkpoint's number
        number: u32,
    },
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Entry<'a> {
    number: u32,
    r#ref: &'a str,
    commit: &'a str,
    time: Option<String>,
    message: &'a str,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let notes = app.here.checked_notes()?;
    let all = Checkpoints::open(&notes)?;
    match args.action.as_ref().unwrap_or(&Action::List) {
        Action::List => list(app, &all.list()?, args.json),
        Action::Save { message } => save(&all, message.as_deref(), args.json),
        Action::Diff { from, to } => diff(&all, *from, *to, args.json),
        Action::Restore { number } => restore(&all, *number, args.json),
    }
}

fn list(app: &App, all: &[Checkpoint], json: bool) -> Result<()> {
    if json {
        let entries: Vec<Entry<'_>> = all.iter().map(entry).collect();
        return terminal::json(&json!({"schema": SCHEMA, "checkpoints": entries}));
    }
    let mut page = Page::new(&app.env);
    for Checkpoint { number, time, message, .. } in all {
        let when = time::date_time(*time).unwrap_or_default();
        page.entry(&number.to_string(), BOLD, 6, &format!("{when}  {message}"));
    }
    if all.is_empty() {
        terminal::note(&format!("{NONE}; {HOW}"));
    }
    terminal::print(&page.finish())
}

fn save(all: &Checkpoints, message: Option<&str>, json: bool) -> Result<()> {
    let (saved, is_new) =
        all.save(message.filter(|it| !it.trim().is_empty()).unwrap_or("Saved by hand"))?;
    if json {
        return terminal::json(
            &json!({"schema": SCHEMA, "checkpoint": entry(&saved), "new": is_new}),
        );
    }
    let what = if is_new { "saved" } else { "nothing has changed since" };
    terminal::note(&format!("{what} checkpoint {}", saved.number));
    Ok(())
}

fn diff(all: &Checkpoints, from: Option<u32>, to: Option<u32>, json: bool) -> Result<()> {
    let from = find(all, from)?;
    let tree = if to.is_some() { find(all, to)?.tree } else { all.tree()? };
    let patch = all.checkout.patch(&from.tree, &tree, false)?;
    let patch = secrets::mask_patch(&text::decode(&patch), |id| all.checkout.text_of(id));
    if json {
        let files = paths(&all.checkout.changes(&from.tree, &tree)?);
        let from = from.number;
        return terminal::json(
            &json!({"schema": SCHEMA, "from": from, "to": to, "files": files, "patch": patch}),
        );
    }
    if patch.is_empty() {
        terminal::note(&format!("no file differs from checkpoint {}", from.number));
    }
    terminal::print(&patch)
}

fn restore(all: &Checkpoints, number: u32, json: bool) -> Result<()> {
    let (undo, changes) = all.restore(&find(all, Some(number))?)?;
    let (undo, files) = (undo.number, paths(&changes));
    if json {
        return terminal::json(
            &json!({"schema": SCHEMA, "restored": number, "undo": undo, "files": files}),
        );
    }
    if files.is_empty() {
        terminal::note(&format!("no file differs from checkpoint {number}"));
        return Ok(());
    }
    let (total, files) = (count(files.len(), "file"), derot_text::page::some(&files, 8));
    terminal::note(&format!("restored checkpoint {number}, which changed {total}: {files}"));
    terminal::note(&format!("to undo this: derot checkpoint restore {undo}"));
    Ok(())
}

/// With no number, the latest.
fn find(all: &Checkpoints, number: Option<u32>) -> Result<Checkpoint> {
    let all = all.list()?;
    let (first, last) = all.first().zip(all.last()).with_context(|| format!("{NONE}\n{HOW}"))?;
    let number = number.unwrap_or(last.number);
    all.iter().find(|it| it.number == number).cloned().ok_or_else(|| {
        anyhow!(
            "there is no checkpoint {number}\nthe oldest is {}, and the latest {}",
            first.number,
            last.number
        )
    })
}

fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| terminal::safe(&change.path)).collect()
}

fn entry(it: &Checkpoint) -> Entry<'_> {
    let time = time::rfc3339(it.time);
    Entry { number: it.number, r#ref: &it.name, commit: &it.commit, time, message: &it.message }
}
