//! `derot mute`.

use anyhow::{Context, Result, ensure};
use derot_app::app::App;
use derot_app::terminal::{self, BOLD, Page};
use derot_session::signals;
use derot_store::config_file::ConfigFile;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// The signal's name [default: list those that are muted]
    signal: Option<String>,
    /// Let the signal speak again
    #[arg(long, requires = "signal")]
    undo: bool,
    /// Change the project's config, and not your own
    #[arg(long, requires = "signal")]
    project: bool,
    /// Print the muted signals as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Muted {
    signal: String,
    scope: &'static str,
    source: String,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if let Some(name) = &args.signal {
        change(app, args, name)?;
    }
    if args.json {
        terminal::json_field("muted", &muted(app)?)?;
    } else if args.signal.is_none() {
        let (muted, mut page) = (muted(app)?, Page::new(&app.env));
        for Muted { signal, source, .. } in &muted {
            let gone = if is_retired(signal) { "; derot no longer has this signal" } else { "" };
            page.entry(signal, BOLD, 20, &format!("muted in {}{gone}", app.short_path(source)));
        }
        if muted.is_empty() {
            terminal::note("no signal is muted; `derot explain` lists them");
        }
        terminal::print(&page.finish())?;
    }
    Ok(())
}

fn change(app: &App, args: &Args, name: &str) -> Result<()> {
    let notes = app.here.checked_notes()?;
    // A misspelt name in the config can be taken out too.
    let listed = args.undo && notes.config.muted.iter().any(|muted| muted == name);
    let signal = if listed { name.to_owned() } else { name.to_lowercase().replace('_', "-") };
    let names: Vec<_> = signals::ALL.iter().map(|signal| signal.name).collect();
    ensure!(
        listed || names.contains(&signal.as_str()) || is_retired(&signal),
        "no signal is named `{name}`; there are {}",
        names.join(", ")
    );
    let _lock = if args.project { Some(notes.lock()?) } else { ConfigFile::lock_user(&app.env) };
    let mut file = match args.project {
        true => ConfigFile::of_project(notes.project)?,
        false => ConfigFile::of_user(&app.env)?.context("HOME is not set\ntry --project")?,
    };
    if args.undo { file.unmute(&signal) } else { file.mute(&signal) }?;
    if args.project && !args.undo {
        let trust = derot_app::trust::before_writing(app, notes.project);
        trust.and_then(|trust| trust.accept_settings(&format!("mute = [\"{signal}\"]"))).ok();
    }
    let state = match (args.undo, file.save()?) {
        (false, true) => "is now muted",
        (false, false) => "was already muted",
        (true, true) => "is no longer muted",
        (true, false) => "was not muted",
    };
    let path = app.short_path(&file.path.to_string_lossy());
    terminal::note(&format!("{signal} {state} in {path}"));
    if args.undo && muted(app)?.iter().any(|muted| muted.signal == signal) {
        let (whose, flag) =
            if args.project { ("your", "") } else { ("the project's", " --project") };
        terminal::warn(&format!("{whose} config still mutes it: derot mute {signal} --undo{flag}"));
    }
    Ok(())
}

/// Scripts and configs from an earlier release may still name such a signal.
fn is_retired(signal: &str) -> bool {
    signals::RETIRED.contains(&signal)
}

fn muted(app: &App) -> Result<Vec<Muted>> {
    let users = ConfigFile::of_user(&app.env)?.map(|file| ("user", file));
    let mut muted = Vec::new();
    for (scope, file) in
        users.into_iter().chain([("project", ConfigFile::of_project(&app.here.project)?)])
    {
        let source = file.path.to_string_lossy().into_owned();
        let entry = |signal: &String| Muted {
            signal: terminal::safe(signal),
            scope,
            source: source.clone(),
        };
        muted.extend(file.muted()?.iter().map(entry));
    }
    Ok(muted)
}
