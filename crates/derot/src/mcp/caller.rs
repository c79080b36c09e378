//! Which session is calling. The server's environment cannot say: it is as old as the process, and
//! `/clear` starts a new session in the same one.

use std::time::Duration;

use anyhow::{Result, bail};
use derot_app::app::App;
use derot_app::session::history::{self, History};
use derot_app::session::select::{self, Selected};
use derot_store::cache::Cache;
use derot_store::state::State;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};

/// The user may take this long over a permission prompt, between the hook and the call.
const PROMPT: Millis = 10 * MINUTE;
/// A host writes its log a little after it acts.
const LAG: Duration = Duration::from_millis(200);
const TRIES: usize = 3;

pub struct Caller {
    pub selected: Selected,
    /// A hook named it. Otherwise it is the project's newest.
    pub has_hooks: bool,
}

/// Waits a little longer while the log is missing, or does not yet hold what is `awaited`.
pub fn find(app: &App, awaited: impl Fn(&Selected) -> bool) -> Result<Caller> {
    let mut tries = 1;
    loop {
        std::thread::sleep(LAG);
        let found = read(app);
        if tries == TRIES || found.as_ref().is_ok_and(|caller| awaited(&caller.selected)) {
            return found;
        }
        tries += 1;
    }
}

fn read(app: &App) -> Result<Caller> {
    let (project, cache) = (&app.here.project, Cache::open(&app.env));
    let logs = select::discover(app, Some(&project.root));
    let asking = State::open(&app.env).and_then(|state| state.asking(project, app.now - PROMPT));
    let Some((agent, id)) = asking else {
        let mut selected = select::newest_here(app, logs, cache.as_ref())?;
        selected.session.analysis.ledger.calls.forget_unfinished();
        return Ok(Caller { selected, has_hooks: false });
    };
    let Some(log) = logs.into_iter().find(|log| log.id == id && log.agent.name() == agent) else {
        bail!("{agent} has written no log of session {} in this project", text::short_id(&id));
    };
    Ok(Caller { selected: select::calling(app, log, cache.as_ref())?, has_hooks: true })
}

impl Caller {
    /// The same, but with an earlier session if this one is too fresh to have anything to hand off.
    pub fn for_handoff(self, app: &App) -> Result<Self> {
        let logs = select::discover(app, Some(&app.here.project.root));
        let asking = history::Caller::of(app, &self.selected.session.log);
        let selected = History::new(app, logs, Some(asking)).for_handoff(self.selected)?;
        Ok(Self { selected, ..self })
    }

    /// A warning for when derot may have picked the wrong session; otherwise empty.
    pub fn doubt(&self) -> &'static str {
        match self.selected.choice.as_ref().is_some_and(|it| !it.also_live.is_empty()) {
            true => "Another session is live in this project, so this may not be yours.\n",
            false => "",
        }
    }
}
