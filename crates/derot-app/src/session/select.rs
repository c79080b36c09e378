//! Finds the session that `SESSION` names, or that the user means when it is left out.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use derot_agents::{AGENTS, Error, Log};
use derot_session::signals::Previews;
use derot_store::cache::Cache;
use derot_store::git::Git;
use derot_store::state::State;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};
use tempfile::NamedTempFile;

use super::Session;
use crate::app::App;
use crate::terminal::{self, progress};

/// A log that was written to this lately belongs to a live session.
pub const LIVE: Millis = 10 * MINUTE;
/// How many of the newest sessions may be empty, as after `/clear`, before one of them is taken.
const EMPTY_SESSIONS: usize = 5;

pub struct Selected {
    pub session: Session,
    /// The log's path for people and JSON; `-` for standard input.
    pub shown: String,
    /// Set when derot did the choosing.
    pub choice: Option<Choice>,
    /// The temporary copy of a log that came from a stream, kept so that it can be read again.
    _copy: Option<NamedTempFile>,
}

#[derive(Default)]
pub struct Choice {
    pub why: &'static str,
    pub also_live: Vec<Log>,
    /// Newer sessions that did too little to be chosen.
    pub passed_over: Vec<Log>,
}

pub fn select(app: &App, name: Option<&Path>, cache: Option<&Cache>) -> Result<Selected> {
    let Some(name) = name else { return unnamed(app, cache) };
    if name == Path::new("-") {
        return from_stream(app, io::stdin().lock(), "-");
    }
    if name.is_dir() {
        return newest(app, under(name), "newest in that folder", cache)?
            .with_context(|| format!("{} is a folder with no session log in it", name.display()));
    }
    if name.exists() && !name.is_file() {
        let pipe =
            std::fs::File::open(name).with_context(|| format!("cannot read {}", name.display()))?;
        return from_stream(app, pipe, &name.to_string_lossy());
    }
    let text = name.to_string_lossy();
    let (logs, id) = match text.rsplit_once('#') {
        _ if name.exists() => return in_file(app, derot_agents::open(name)?, name, cache),
        Some((file, id)) if Path::new(file).is_file() => (derot_agents::open(Path::new(file))?, id),
        _ if text.contains(['/', '.']) => bail!("cannot read {text}: there is no such file"),
        _ => (discover(app, None), &*text),
    };
    named(app, by_id(logs, id)?, cache)
}

/// A stream is copied to a private file, since a rewound log is read twice.
pub fn from_stream(app: &App, mut stream: impl Read, shown: &str) -> Result<Selected> {
    let mut file = NamedTempFile::new().context("cannot make a temporary file")?;
    io::copy(&mut stream, &mut file).context("cannot read the input")?;
    let logs = derot_agents::open(file.path()).map_err(|error| match error {
        Error::NotALog { cause, .. } => anyhow!("the input is not a session log: {cause}"),
        Error::Unreadable { cause, .. } => anyhow!("cannot read the input: {cause}"),
    })?;
    let selected = in_file(app, logs, Path::new(shown), None)?;
    Ok(Selected { shown: shown.to_owned(), _copy: Some(file), ..selected })
}

pub fn discover(app: &App, project: Option<&Path>) -> Vec<Log> {
    without_cloned(AGENTS.iter().flat_map(|it| it.discover(&app.env, project)).collect(), project)
}

/// The sessions of a project that were written to after `time`.
pub fn discover_since(app: &App, project: &Path, time: Millis) -> Vec<Log> {
    let logs = AGENTS.iter().flat_map(|it| it.discover_since(&app.env, project, time));
    without_cloned(logs.collect(), Some(project))
}

fn without_cloned(mut logs: Vec<Log>, project: Option<&Path>) -> Vec<Log> {
    // Skip a log that git tracks: it came with the repository, so its prompts are someone else's.
    if let Some(root) = project
        && let Some(path) =
            logs.iter().map(|log| log.path.clone()).find(|it| it.parent() == Some(root))
        && Git(root).tracks(&path.to_string_lossy())
    {
        logs.retain(|log| log.path != path);
    }
    logs
}

/// The sessions of every file below a folder that is a log.
pub fn under(folder: &Path) -> Vec<Log> {
    let files: Vec<PathBuf> = derot_agents::files_under(folder);
    files.iter().filter_map(|path| derot_agents::open(path).ok()).flatten().collect()
}

/// The sessions in files and folders; an error if any cannot be read.
pub fn at(paths: &[PathBuf]) -> Result<Vec<Log>> {
    let logs =
        |path: &PathBuf| if path.is_dir() { Ok(under(path)) } else { derot_agents::open(path) };
    Ok(paths.iter().map(logs).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The message for when no session was found. It says where derot looked.
pub fn none_found(app: &App, what: &str) -> String {
    let stores =
        derot_agents::hosts().filter_map(|agent| agent.stores(&app.env).into_iter().next());
    let stores: Vec<_> = stores.map(|store| app.short_path(&store.to_string_lossy())).collect();
    match stores.is_empty() {
        true => format!("found no {what}: HOME is not set"),
        false => format!("found no {what} in {}", stores.join(", ")),
    }
}

fn unnamed(app: &App, cache: Option<&Cache>) -> Result<Selected> {
    let logs = discover(app, Some(&app.here.project.root));
    match calling_log(app, &logs) {
        Some(Ok(log)) => return calling(app, log, cache),
        Some(Err(caller)) => terminal::warn(&format!(
            "found no log of the calling {caller}; taking the project's newest"
        )),
        None => {}
    }
    newest_here(app, logs, cache)
}

/// The log of the session that the environment names, looked for in the project's `logs` first. The
/// error is the name of a session that has no log.
pub fn calling_log(app: &App, logs: &[Log]) -> Option<Result<Log, String>> {
    let callers = derot_agents::hosts().filter_map(|agent| {
        let id = agent.calling_session(&app.env)?;
        let own = |log: &Log| log.id == id && log.agent.name() == agent.name();
        let found = logs.iter().find(|log| own(log)).cloned();
        let found = found.or_else(|| agent.discover(&app.env, None).into_iter().find(own));
        Some(found.ok_or_else(|| format!("{} session {}", agent.name(), text::short_id(&id))))
    });
    // An agent started from another inherits its variables; the inner one has the newer log.
    callers.max_by_key(|caller| caller.as_ref().ok().map(|log| log.modified))
}

pub fn calling(app: &App, log: Log, cache: Option<&Cache>) -> Result<Selected> {
    let mut selected = named(app, log, cache)?;
    selected.session.analysis.ledger.calls.forget_unfinished();
    Ok(Selected {
        choice: Some(Choice { why: "the calling session", ..Choice::default() }),
        ..selected
    })
}

/// `logs` are the project's.
pub fn newest_here(app: &App, mut logs: Vec<Log>, cache: Option<&Cache>) -> Result<Selected> {
    let root = &app.here.project.root;
    logs.retain(|log| log.parent.is_none());
    newest(app, logs, "newest in this project", cache)?.with_context(|| {
        let what = format!("session of {}", app.short_path(&root.to_string_lossy()));
        format!("{}\ntry `derot sessions --all`, or `derot demo`", none_found(app, &what))
    })
}

fn in_file(app: &App, mut logs: Vec<Log>, path: &Path, cache: Option<&Cache>) -> Result<Selected> {
    match logs.len() {
        1 => named(app, logs.remove(0), cache),
        _ => newest(app, logs, "newest in that file", cache)?
            .with_context(|| format!("{} holds no session", path.display())),
    }
}

fn by_id(mut logs: Vec<Log>, id: &str) -> Result<Log> {
    let exact = logs.iter().any(|log| log.id == id);
    logs.retain(|log| if exact { log.id == id } else { log.id.starts_with(id) });
    logs.sort_by_key(|log| std::cmp::Reverse(log.modified));
    if logs.iter().any(|log| log.id != logs[0].id) {
        let ids: Vec<_> = logs.iter().take(4).map(|log| log.id.as_str()).collect();
        bail!("`{id}` starts {} sessions' ids: {}", logs.len(), ids.join(", "));
    }
    logs.into_iter().next().with_context(|| {
        format!(
            "`{id}` is neither a file nor the start of a session's id\nsee `derot sessions --all`"
        )
    })
}

fn newest(
    app: &App,
    mut logs: Vec<Log>,
    why: &'static str,
    cache: Option<&Cache>,
) -> Result<Option<Selected>> {
    logs.sort_by_key(|log| {
        (log.parent.is_some(), std::cmp::Reverse((log.modified, log.id.clone())))
    });
    let mut chosen = None;
    for log in logs.iter().take(EMPTY_SESSIONS) {
        let selected = named(app, log.clone(), cache)?;
        let (ledger, tally) = (&selected.session.analysis.ledger, &selected.session.tally);
        let begun = ledger.counts.responses + ledger.talk.requests.total() + tally.skipped() > 0;
        if begun || chosen.is_none() {
            chosen = Some(selected);
        }
        if begun {
            break;
        }
    }
    Ok(chosen.map(|selected| {
        logs.retain(|log| log.parent.is_none() && log.id != selected.session.log.id);
        let choice = Choice { why, also_live: live(app, logs), ..Choice::default() };
        Selected { choice: Some(choice), ..selected }
    }))
}

/// Those of `logs` whose sessions are still going.
pub fn live(app: &App, mut logs: Vec<Log>) -> Vec<Log> {
    let state = State::open(&app.env);
    let has_ended = |log: &Log| {
        state
            .as_ref()
            .is_some_and(|it| it.record(log.agent.name(), &log.id).has_ended(log.modified))
    };
    logs.retain(|log| app.now - log.modified < LIVE && !has_ended(log));
    logs
}

pub fn named(app: &App, log: Log, cache: Option<&Cache>) -> Result<Selected> {
    let shown = log.path.to_string_lossy().into_owned();
    let session = progress::show("reading the log: line {n}", |line| {
        Session::read_with(Previews::All, app, log, cache, Some(line))
    })?;
    Ok(Selected { session, shown, choice: None, _copy: None })
}

impl Selected {
    /// As in `claude 7f3a9c2e`, followed by the reason if derot chose the session.
    pub fn name(&self) -> String {
        let name =
            format!("{} {}", self.session.log.agent.name(), text::short_id(self.session.id()));
        self.choice.as_ref().map_or(name.clone(), |choice| format!("{name} ({})", choice.why))
    }

    /// If derot chose the session, tells the user which one it is, after the words in `lead`.
    pub fn announce(&self, lead: &str) {
        if self.choice.is_some() {
            terminal::note(&format!("{lead} {}", self.name()));
            self.mention_others();
        }
    }

    /// Tells the user of the sessions that derot might have chosen instead.
    pub fn mention_others(&self) {
        let Some(choice) = &self.choice else { return };
        let name = |log: &Log| format!("{} {}", log.agent.name(), text::short_id(&log.id));
        for (lead, logs) in
            [("newer, with little work", &choice.passed_over), ("also live", &choice.also_live)]
        {
            let names: Vec<String> = logs.iter().take(3).map(name).collect();
            if !names.is_empty() {
                let more = if logs.len() > 3 { ", …" } else { "" };
                terminal::note(&format!(
                    "{lead}: {}{more}; give an id to pick one",
                    names.join(", ")
                ));
            }
        }
    }
}
