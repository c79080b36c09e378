//! Which session is calling. The server's environment cannot say: it is as old as the process, and
//! `/clear` starts a new session in the same one.

use std::time::Duration;

use anyhow::{Result, bail};
use derot_core::text;
use derot_core::time::{MINUTE, Millis};
use derot_store::cache::Cache;
use derot_store::state::State;

use crate::app::App;
use crate::session::select::{self, Choice, Selected};

/// The user may take this long over a permission prompt, between the hook and the call.
const PROMPT: Millis = 10 * MINUTE;
/// A host writes its log a little after it acts.
const LAG: Duration = Duration::from_millis(250);
const TRIES: usize = 4;

pub struct Caller {
    pub selected: Selected,
    /// A hook named it. Otherwise it is the project's newest.
    pub has_hooks: bool,
}

/// Reads it again for a moment while its log is missing, or does not yet hold what is `awaited`.
pub fn find(app: &App, awaited: impl Fn(&Selected) -> bool) -> Result<Caller> {
    let mut found = read(app);
    for _ in 1..TRIES {
        if found.as_ref().is_ok_and(|caller| awaited(&caller.selected)) {
            break;
        }
        std::thread::sleep(LAG);
        found = read(app);
    }
    found
}

fn read(app: &App) -> Result<Caller> {
    let (project, cache) = (&app.here.project, Cache::open(&app.env));
    let logs = select::discover(app, Some(&project.root));
    let asking = State::open(&app.env).and_then(|state| state.asking(project, app.now - PROMPT));
    let Some((agent, id)) = asking else {
        let selected = select::newest_here(app, logs, cache.as_ref())?;
        return Ok(Caller { selected, has_hooks: false });
    };
    let Some(log) = logs.into_iter().find(|log| log.id == id && log.agent.name() == agent) else {
        bail!("{agent} has written no log of session {} in this project", text::short_id(&id));
    };
    let choice = Some(Choice { why: "the calling session", ..Choice::default() });
    let mut selected = select::named(app, log, cache.as_ref())?;
    selected.choice = choice;
    Ok(Caller { selected, has_hooks: true })
}

impl Caller {
    /// A line for when the choice may be wrong.
    pub fn doubt(&self) -> &'static str {
        match self.selected.choice.as_ref().is_some_and(|it| !it.also_live.is_empty()) {
            true => "Another session is live in this project, so this may not be yours.\n",
            false => "",
        }
    }
}
