//! Follows a session's log from hook to hook, reading only what is new.
//!
//! There are two folds. The small one is trimmed after every call, and is all that a hook on a tool's
//! behalf loads; far behind, it skips to the log's end. The whole one is advanced by the other hooks,
//! and the small one is then made from it again.

use std::sync::LazyLock;
use std::time::Instant;

use derot_agents::{Extent, Log, Tally};
use derot_app::app::App;
use derot_app::session::limits::{Learnt, Logged};
use derot_app::session::{self, Fold, Session};
use derot_live::hook::Trigger;
use derot_live::world::{Followed, Need, World};
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Reach, Sink};
use derot_session::ledger::Detail;
use derot_session::ledger::unlogged::Unlogged;
use derot_session::settings::Settings;
use derot_session::signals::Previews;
use derot_session::window::Limits;
use derot_store::cache::Cache;
use derot_store::slots::Slots;
use derot_text::env::Env;
use derot_text::{marks, secrets};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::machine::Machine;

/// What a hook on a tool's behalf reads at most.
const PER_TOOL: u64 = 2 << 20;
/// While it is behind, one such call in this many also catches up by that much.
const CATCH_UP_EVERY: u32 = 8;

/// Cursor and state are only ever saved together.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Saved {
    log: Vec<u8>,
    /// As JSON text: the reader owns its form.
    cursor: Option<String>,
    /// Boxed, since each copy on the stack would cost a hook a page fault or two.
    analysis: Box<Analysis>,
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

/// Another session, read on from where its own hooks stopped. `None` if it cannot be read, or has
/// more left to read than `budget` allows.
pub fn earlier(machine: &Machine<'_>, log: &Log, budget: &mut u64) -> Option<Session> {
    let (app, setup) = (&machine.app, machine.config().setup());
    let key = key("whole", log.agent.name(), &log.id, &None);
    let saved = Cache::open(&app.env).and_then(|cache| cache.slots(&key).get::<Saved>());
    let saved = saved.filter(|saved| {
        saved.analysis.ledger.setup == setup && saved.log == log.path.as_os_str().as_encoded_bytes()
    });
    let resumed = saved.and_then(|it| Some((RawValue::from_string(it.cursor?).ok()?, it.analysis)));
    let reach = Reach::Next(*budget);
    let (cursor, mut fold) = match resumed {
        Some((cursor, analysis)) => (Some(cursor), Fold::resume(app, *analysis)),
        None => {
            *budget = budget.checked_sub(log.bytes)?;
            (None, Fold::new(app))
        }
    };
    (fold.analysis.signals.previews, fold.reach) = (Previews::None, reach);
    let progress = log.agent.read(log, cursor.as_ref(), &mut fold).ok()?;
    let session = Session { log: log.clone(), analysis: fold.analysis, tally: progress.tally };
    (progress.extent != Extent::Behind).then_some(session)
}

fn key(fold: &str, agent: &str, session: &str, subagent: &Option<String>) -> String {
    format!("{fold} {agent} {session} {subagent:?}")
}

struct Following<'a> {
    app: &'a App,
    analysis: &'a mut Analysis,
    unlogged: &'a mut Unlogged,
    reach: Reach,
}

/// What it has read is saved only if this hook holds the session's lock.
pub fn follow(machine: &Machine<'_>, need: Need) -> Box<Followed> {
    let (hook, cache) = (&machine.hook, Cache::open(&machine.app.env));
    let open = |fold: &str| {
        let key = key(fold, machine.agent.name(), &hook.session, &hook.subagent);
        let mut slots = cache.as_ref().map(|cache| cache.slots(&key));
        let mut saved = Saved::fitting(slots.as_mut().and_then(Slots::get), machine);
        // The log does not show the rules that came from an earlier session, but it can lift them.
        saved.analysis.ledger.plain.set_carried(machine.carried_rules());
        (saved, slots.filter(|_| machine.holds_lock()))
    };
    let keep = |saved: &Saved, slots: Option<Slots>| {
        slots.into_iter().for_each(|mut slots| _ = machine.trace.ok(slots.put(saved)));
    };
    let (mut small, small_slots) = open("small");
    let Spent { hooks, micros } = small.spent;
    small.advance(machine, need == Need::Latest);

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
        whole.read(machine, Reach::Next(bytes), &mut small.unlogged);
        whole.take_prompt(machine);
        keep(&whole, slots);
        (whole.extent != Extent::Behind).then_some(whole)
    });
    if let Some(whole) = &whole {
        small.unlogged.rebase(&small.analysis.ledger, &whole.analysis.ledger);
        small = Saved { unlogged: small.unlogged, ..whole.clone() };
    }
    if let Trigger::Prompt(Some(words)) = &hook.trigger {
        small.analysis.ledger.foresee(words, machine.app.now);
    }
    small.analysis.trim();
    small.spent = Spent { hooks: hooks + 1, micros: micros + STARTED.elapsed().as_micros() as u64 };
    keep(&small, small_slots);
    match whole {
        Some(whole) => Saved { unlogged: small.unlogged, ..whole }.overlaid(machine, true),
        None => small.overlaid(machine, false),
    }
}

impl Saved {
    /// What was saved, unless it is of another log or was folded under another config.
    fn fitting(saved: Option<Self>, machine: &Machine<'_>) -> Self {
        let log = machine.log().map(|log| log.path.as_os_str().as_encoded_bytes());
        let setup = machine.config().setup();
        let mut saved = match saved {
            Some(saved)
                if saved.analysis.ledger.setup == setup
                    && (saved.log.is_empty() || log.is_none_or(|log| log == saved.log)) =>
            {
                saved
            }
            _ => Self { analysis: Box::new(Analysis::new(setup)), ..Self::default() },
        };
        if let Some(log) = log.filter(|_| saved.log.is_empty()) {
            saved.log = log.to_vec();
        }
        saved
    }

    /// Takes in the log's latest events and, with `by_payload`, the call that has just ended.
    fn advance(&mut self, machine: &Machine<'_>, by_payload: bool) {
        let mut unlogged = std::mem::take(&mut self.unlogged);
        self.analysis.ledger.set_detail(Detail::Evidence);
        let tell = |saved: &mut Self, unlogged: &mut Unlogged, has_id: bool| {
            if let Trigger::AfterTool(tool, result) = &machine.hook.trigger
                && by_payload
                && tool.call.id.is_empty() != has_id
            {
                saved.analysis.ledger.about.start_in(&machine.project().root, &machine.hook.cwd);
                unlogged.tell(&saved.analysis.ledger, &tool.call, result.clone(), machine.app.now);
            }
        };
        tell(self, &mut unlogged, false);
        self.read(machine, Reach::Latest(PER_TOOL), &mut unlogged);
        tell(self, &mut unlogged, true);
        unlogged.settle(&self.analysis.ledger);
        (self.unlogged, self.calls) = (unlogged, self.calls.wrapping_add(1));
    }

    /// Before the log has this prompt, the agent may pin a sentence of it or break a rule in it.
    fn take_prompt(&mut self, machine: &Machine<'_>) {
        if let Trigger::Prompt(Some(words)) = &machine.hook.trigger
            && machine.hook.subagent.is_none()
            && !marks::is_ours(words)
        {
            let ledger = &mut self.analysis.ledger;
            ledger.remember_prompt(words);
            let mut plain = std::mem::take(&mut ledger.plain);
            ledger.set_pins(&mut plain, &machine.rules().in_force());
            ledger.hear_into(&mut plain, &secrets::mask(words), None);
            ledger.plain = plain;
        }
    }

    fn read(&mut self, machine: &Machine<'_>, reach: Reach, unlogged: &mut Unlogged) {
        let Some(log) = machine.log() else { return };
        let cursor = self.cursor.take().and_then(|json| RawValue::from_string(json).ok());
        self.analysis.signals.previews = Previews::None;
        let mut sink =
            Following { app: &machine.app, analysis: &mut self.analysis, unlogged, reach };
        if cursor.is_none() && self.tally.records > 0 {
            sink.reset();
        }
        match machine.trace.ok(log.agent.read(log, cursor.as_ref(), &mut sink)) {
            Some(progress) => {
                self.cursor = progress.cursor.map(|cursor| Box::<str>::from(cursor).into());
                (self.tally, self.extent) = (progress.tally, progress.extent);
            }
            None => {
                sink.reset();
                self.extent = Extent::Partial;
            }
        }
    }

    /// With what payloads have told and the log has not.
    fn overlaid(self, machine: &Machine<'_>, is_untrimmed: bool) -> Box<Followed> {
        let (mut analysis, skipped) = (self.analysis, (self.tally.skipped(), self.tally.records));
        analysis.ledger.about.start_in(&machine.project().root, &machine.hook.cwd);
        let understood = skipped.0 <= skipped.1 / 2;
        let complete = self.extent == Extent::Whole && understood && self.unlogged.is_complete();
        analysis.assume(self.unlogged);
        let about = &analysis.ledger.about;
        let model = about.model.as_ref().or(machine.hook.model.as_ref());
        let settings = machine.config().settings(model.map(String::as_str), None);
        let limits = learn_limits(machine, &settings, Logged::of(machine.log(), about));
        let whole = complete && is_untrimmed;
        Box::new(Followed { analysis: *analysis, settings, limits, skipped, complete, whole })
    }
}

/// Works out the session's window, and saves it for the commands that have no payload to go by.
fn learn_limits(machine: &Machine<'_>, settings: &Settings, logged: Logged) -> Limits {
    let (hook, record) = (&machine.hook, machine.record.as_ref());
    let before = Learnt::read(record, hook.subagent.as_deref());
    let learnt = logged.learn(&machine.app, machine.agent, settings, hook, before.as_ref());
    if let Some(record) = record.filter(|_| before.as_ref() != Some(&learnt)) {
        machine.trace.ok(record.keep_limits(hook.subagent.as_deref(), &learnt));
    }
    learnt.limits
}

impl Sink for Following<'_> {
    fn event(&mut self, event: Event) {
        self.unlogged.see(&event, matches!(self.reach, Reach::Latest(_)));
        // Whichever project the log names, the config stays that of the hook's project.
        session::fold(self.app, self.analysis, event);
    }

    fn reset(&mut self) {
        self.analysis.reset();
    }

    fn reach(&self) -> Reach {
        self.reach
    }
}
