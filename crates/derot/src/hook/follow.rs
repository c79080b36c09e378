//! Follows a session's log from hook to hook, reading only what is new.
//!
//! There are two folds. The small one is shed after every call, and is all that a hook on a tool's
//! behalf loads; far behind, it skips to the log's end. The whole one is advanced by the other hooks,
//! and the small one is then made from it again.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use derot_agents::{Extent, Log, Tally};
use derot_live::hook::Trigger;
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Kind, Reach, Sink};
use derot_session::ledger::unlogged::Unlogged;
use derot_session::signals::Previews;
use derot_session::window::Limits;
use derot_store::cache::Cache;
use derot_store::slots::Slots;
use derot_text::env::Env;
use derot_text::{marks, paths};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Scene;
use crate::session::limits::{Learnt, Logged};
use crate::session::{Fold, Session};

/// What a hook on a tool's behalf reads at most.
const PER_TOOL: u64 = 2 << 20;
/// While it is behind, one such call in this many also catches up by that much.
const CATCH_UP_EVERY: u32 = 8;

pub struct Followed {
    pub session: Session,
    /// Every event of the session has gone into the ledger, so what it lacks did not happen.
    pub complete: bool,
    /// Nothing has been shed from it either.
    pub whole: bool,
}

/// Cursor and state are only ever saved together.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Saved {
    log: Vec<u8>,
    /// As JSON text: the reader owns its form.
    cursor: Option<String>,
    analysis: Analysis,
    unlogged: Unlogged,
    tally: Tally,
    extent: Extent,
    calls: u32,
    spent: Spent,
}

/// The hooks that followed a session's log, each timed from its start until it saved.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
    pub hooks: u64,
    pub micros: u64,
}

pub static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// `None` if no hook of this build has seen the session.
pub fn spent(env: &Env, agent: &str, session: &str) -> Option<Spent> {
    Some(Cache::open(env)?.slots(&key("small", agent, session, &None)).get::<Saved>()?.spent)
}

fn key(fold: &str, agent: &str, session: &str, subagent: &Option<String>) -> String {
    format!("{fold} {agent} {session} {subagent:?}")
}

struct Following<'a> {
    fold: Fold<'a>,
    unlogged: &'a mut Unlogged,
    reach: Reach,
}

/// What a hook needs of the log.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The latest events, at once.
    Latest,
    /// The same, from a payload that may be a subagent's, and so is no fact about this session.
    LogOnly,
    /// The whole ledger, if that takes about a second at most.
    Whole,
}

/// Only the holder of the session's lock may `save`.
pub fn follow(scene: &Scene<'_>, need: Need, save: bool) -> Followed {
    let (hook, cache) = (&scene.hook, Cache::open(&scene.app.env));
    let open = |fold: &str| {
        let key = key(fold, scene.agent.name(), &hook.session, &hook.subagent);
        let mut slots = cache.as_ref().map(|cache| cache.slots(&key));
        let saved = Saved::fitting(slots.as_mut().and_then(Slots::get), scene);
        (saved, slots.filter(|_| save))
    };
    let keep = |saved: &Saved, slots: Option<Slots>| {
        slots.into_iter().for_each(|mut slots| _ = scene.journal.kept(slots.put(saved)));
    };
    let (mut small, small_slots) = open("small");
    let Spent { hooks, micros } = small.spent;
    small.advance(scene, need == Need::Latest);

    let allowance = match hook.trigger {
        _ if need != Need::Whole => {
            let is_due =
                small.extent != Extent::Whole && small.calls.is_multiple_of(CATCH_UP_EVERY);
            is_due.then_some(PER_TOOL)
        }
        Trigger::BeforeCompaction | Trigger::Start(_) | Trigger::End { .. } => Some(256 << 20),
        _ => Some(64 << 20),
    };
    let whole = allowance.and_then(|bytes| {
        let (mut whole, slots) = open("whole");
        whole.read(scene, Reach::Next(bytes), &mut small.unlogged);
        whole.hear_user(scene);
        keep(&whole, slots);
        (whole.extent != Extent::Behind).then_some(whole)
    });
    if let Some(whole) = &whole {
        small.unlogged.rebase(&small.analysis.ledger, &whole.analysis.ledger);
        small = Saved { unlogged: small.unlogged, ..whole.clone() };
    }
    small.analysis.shed();
    small.spent = Spent { hooks: hooks + 1, micros: micros + STARTED.elapsed().as_micros() as u64 };
    keep(&small, small_slots);
    match whole {
        Some(whole) => Saved { unlogged: small.unlogged, ..whole }.overlaid(scene, true),
        None => small.overlaid(scene, false),
    }
}

impl Saved {
    /// What was saved, unless it is of another log or was folded under another config.
    fn fitting(saved: Option<Self>, scene: &Scene<'_>) -> Self {
        let log = scene.log.as_ref().map(|log| log.path.as_os_str().as_encoded_bytes());
        let setup = scene.config().setup();
        let mut saved = match saved {
            Some(saved)
                if saved.analysis.ledger.setup == setup
                    && (saved.log.is_empty() || log.is_none_or(|log| log == saved.log)) =>
            {
                saved
            }
            _ => Self { analysis: Analysis::new(setup), ..Self::default() },
        };
        if let Some(log) = log.filter(|_| saved.log.is_empty()) {
            saved.log = log.to_vec();
        }
        saved
    }

    /// Takes in the log's latest events and, with `by_payload`, the call that has just ended.
    fn advance(&mut self, scene: &Scene<'_>, by_payload: bool) {
        let mut unlogged = std::mem::take(&mut self.unlogged);
        let tell = |saved: &mut Self, unlogged: &mut Unlogged, has_id: bool| {
            if let Trigger::AfterTool(tool, result) = &scene.hook.trigger
                && by_payload
                && tool.call.id.is_empty() != has_id
            {
                saved.locate(scene);
                unlogged.tell(&saved.analysis.ledger, &tool.call, result.clone(), scene.app.now);
            }
        };
        tell(self, &mut unlogged, false);
        self.read(scene, Reach::Latest(PER_TOOL), &mut unlogged);
        tell(self, &mut unlogged, true);
        unlogged.settle(&self.analysis.ledger);
        self.hear_user(scene);
        (self.unlogged, self.calls) = (unlogged, self.calls.wrapping_add(1));
    }

    /// The agent may pin a sentence of this prompt before the log has it.
    fn hear_user(&mut self, scene: &Scene<'_>) {
        if let Trigger::Prompt(Some(words)) = &scene.hook.trigger
            && scene.hook.subagent.is_none()
            && !marks::is_ours(words)
        {
            self.analysis.ledger.pins.hear(words);
        }
    }

    fn read(&mut self, scene: &Scene<'_>, reach: Reach, unlogged: &mut Unlogged) {
        let Some(log) = &scene.log else { return };
        let cursor = self.cursor.take().and_then(|json| RawValue::from_string(json).ok());
        let mut analysis = std::mem::take(&mut self.analysis);
        analysis.signals.previews = Previews::None;
        let fold = Fold { app: &scene.app, analysis, line: &AtomicU64::new(0) };
        let mut sink = Following { fold, unlogged, reach };
        if cursor.is_none() && self.tally.records > 0 {
            sink.reset();
        }
        match scene.journal.kept(log.agent.read(log, cursor.as_ref(), &mut sink)) {
            Some(progress) => {
                self.cursor = progress.cursor.map(|cursor| Box::<str>::from(cursor).into());
                (self.tally, self.extent) = (progress.tally, progress.extent);
            }
            None => {
                sink.reset();
                self.extent = Extent::Partial;
            }
        }
        self.analysis = sink.fold.analysis;
    }

    /// Says where the session works, if the log has not.
    fn locate(&mut self, scene: &Scene<'_>) {
        let about = &mut self.analysis.ledger.about;
        if about.project.is_empty() {
            about.project = paths::resolve("", &scene.project().root.to_string_lossy());
            about.cwd = paths::resolve("", &scene.hook.cwd.to_string_lossy());
        }
    }

    /// With what payloads have told and the log has not.
    fn overlaid(mut self, scene: &Scene<'_>, unshed: bool) -> Followed {
        self.locate(scene);
        let (hook, mut analysis) = (&scene.hook, self.analysis);
        let understood = self.tally.skipped() <= self.tally.records / 2;
        let complete = self.extent == Extent::Whole && understood && self.unlogged.is_complete();
        analysis.assume(self.unlogged);
        let about = &mut analysis.ledger.about;
        // The log may have been copied from another session's.
        about.id = Some(hook.subagent.as_ref().unwrap_or(&hook.session).clone());
        let unwritten = || Log {
            agent: scene.agent,
            path: "(no log)".into(),
            id: hook.session.clone(),
            parent: None,
            modified: scene.app.now,
            stamp: 0,
            bytes: 0,
        };
        let log = scene.log.clone().unwrap_or_else(unwritten);
        let mut session = Session { log, analysis, tally: self.tally, limits: None };
        let logged = Logged::of(&session);
        let model = &mut session.analysis.ledger.about.model;
        *model = model.take().or(hook.model.clone());
        session.limits = Some(learn_limits(scene, &session, logged));
        Followed { session, complete, whole: complete && unshed }
    }
}

/// Works out the session's window, and saves it for the commands that have no payload to go by.
fn learn_limits(scene: &Scene<'_>, session: &Session, logged: Logged) -> Limits {
    let (hook, subagent) = (&scene.hook, scene.hook.subagent.as_deref());
    let state = scene.state().filter(|_| !hook.session.is_empty());
    let record = state.map(|state| state.record(scene.agent.name(), &hook.session));
    let before = Learnt::read(record.as_ref(), subagent);
    let is_frequent = matches!(
        hook.trigger,
        Trigger::BeforeTool(_) | Trigger::AfterTool(..) | Trigger::Status(_)
    );
    let settings = session.settings(&scene.app, scene.config());
    let learnt =
        logged.learn(&scene.app, scene.agent, &settings, hook, before.as_ref(), is_frequent);
    if let Some(record) = record.filter(|_| before.as_ref() != Some(&learnt)) {
        scene.journal.kept(record.keep_limits(subagent, &learnt));
    }
    learnt.limits
}

impl Sink for Following<'_> {
    fn event(&mut self, event: Event) {
        self.unlogged.see(&event, matches!(self.reach, Reach::Latest(_)));
        // Whichever folder the log names, the config is that of the hook's project.
        let setup =
            matches!(event.kind, Kind::Meta(_)).then(|| self.fold.analysis.ledger.setup.clone());
        self.fold.event(event);
        setup.into_iter().for_each(|setup| self.fold.analysis.ledger.setup = setup);
    }

    fn reset(&mut self) {
        self.fold.reset();
    }

    fn reach(&self) -> Reach {
        self.reach
    }
}
