//! What `derot watch` shows, and what its keys do.

pub mod draw;
pub mod fleet;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use derot_app::app::{self, App};
use derot_app::session::draft::Handoff;
use derot_app::session::select;
use derot_app::terminal;
use derot_run::task_list::TaskList;
use derot_run::task_list::board::{self, Card};
use derot_text::time::{MINUTE, Millis};
use derot_text::{paths, text};

use fleet::{Fleet, Live};

const TASKS_EVERY: Duration = Duration::from_secs(3);

pub struct Screen<'a> {
    app: &'a App,
    fleet: Fleet,
    /// The key of the session that is shown in full.
    chosen: Option<String>,
    pub scroll: u16,
    /// Where only one fits, the tasks are shown in the findings' place.
    shows_tasks: bool,
    /// The chosen session's project, with its task list if it has tasks.
    tasks: Option<(String, Option<TaskList<'a>>)>,
    cards: Result<Vec<Card>, String>,
    cards_read: Instant,
    /// What the last key did, and whether it worked.
    notice: Option<(String, bool)>,
    now: Millis,
}

impl<'a> Screen<'a> {
    pub fn new(app: &'a App, fleet: Fleet) -> Self {
        let (cards, cards_read) = (Ok(Vec::new()), Instant::now());
        Self {
            app,
            fleet,
            chosen: None,
            scroll: 0,
            shows_tasks: false,
            tasks: None,
            cards,
            cards_read,
            notice: None,
            now: 0,
        }
    }

    /// Whether anything on the screen may have changed.
    pub fn refresh(&mut self) -> bool {
        let then = std::mem::replace(&mut self.now, app::now());
        let has_changed = self.fleet.refresh(self.app, self.now);
        self.chosen = self.session().map(|live| live.key.clone());
        self.read_tasks() | has_changed | (then / MINUTE != self.now / MINUTE)
    }

    pub fn choose(&mut self, step: isize) {
        let at = self.position().saturating_add_signed(step);
        if let Some(live) = self.fleet.sessions.get(at) {
            (self.chosen, self.scroll, self.notice) = (Some(live.key.clone()), 0, None);
        }
    }

    pub fn turn(&mut self) {
        (self.shows_tasks, self.scroll) = (!self.shows_tasks, 0);
    }

    pub fn hand_off(&mut self) {
        self.notice = self.session().map(|live| match write_handoff(self.app, live) {
            Ok(notice) => (notice, true),
            Err(error) => (terminal::safe(&text::one_line(&format!("{error:#}"))), false),
        });
    }

    fn position(&self) -> usize {
        self.fleet
            .sessions
            .iter()
            .position(|live| Some(&live.key) == self.chosen.as_ref())
            .unwrap_or(0)
    }

    fn session(&self) -> Option<&Live> {
        self.fleet.sessions.get(self.position())
    }

    fn read_tasks(&mut self) -> bool {
        let folder =
            self.session().and_then(|live| live.report.project.clone()).unwrap_or_default();
        let is_same = self.tasks.as_ref().is_some_and(|(known, _)| *known == folder);
        if is_same && self.cards_read.elapsed() < TASKS_EVERY {
            return false;
        }
        // Opening a task list runs git, so it is kept.
        let kept = self.tasks.take().and_then(|(_, tasks)| tasks).filter(|_| is_same);
        let tasks = kept.or_else(|| {
            let site = self.app.site_of(&folder)?;
            // The board runs no command, and so needs none of that project's settings.
            let config = self.app.here.config().ok()?;
            site.project
                .root
                .join(".derot/tasks.toml")
                .is_file()
                .then(|| TaskList::new(&site.project, config))
        });
        let cards = |tasks: &TaskList<'_>| board::cards(tasks, &tasks.load()?.graph);
        let new = tasks
            .as_ref()
            .map_or(Ok(Vec::new()), cards)
            .map_err(|error| terminal::safe(&error.to_string()));
        let has_changed =
            serde_json::to_string(&new).ok() != serde_json::to_string(&self.cards).ok();
        (self.tasks, self.cards, self.cards_read) = (Some((folder, tasks)), new, Instant::now());
        has_changed
    }
}

fn write_handoff(app: &App, live: &Live) -> Result<String> {
    // Capture the clock and the config again, as this process may have been running for hours.
    let app = &App::capture(app.profile)?;
    let selected = select::named(app, live.session.log.clone(), None)?;
    let site = app.site_of(selected.session.project());
    let site =
        site.context("its folder is gone; `derot handoff ID` writes the note where you run it")?;
    let notes = site.notes()?;
    let saved =
        Handoff::new(app, &selected, &notes)?.save(app, &selected.session, &notes, false)?;
    let project = site.project.root.to_string_lossy();
    Ok(terminal::safe(&format!(
        "wrote {} in {}; then: derot resume",
        saved.path,
        paths::file_name(&project)
    )))
}
