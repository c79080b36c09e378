//! What hooks would have said and blocked in a project's recent sessions, by the decisions that
//! hooks use. The disk has changed since, so guards go by names alone.

use std::sync::atomic::AtomicU64;

use derot_agents::{Extent, Log, Tally};
use derot_live::live::{Faults, Gate, Levels};
use derot_session::analysis::Analysis;
use derot_session::event::{Call, Event, Kind, Origin, Place, Reach, Sink};
use derot_session::guard::{Attempt, NoDisk, Own};
use derot_session::ledger::Ledger;
use derot_session::moment::Moment;
use derot_store::config::Config;
use derot_store::state::State;
use derot_text::{paths, text};

use super::{Fold, Session, select};
use crate::app::App;
use crate::{progress, view};

const SESSIONS: usize = 5;
/// Some of the newest logs may be empty, as after `/clear`.
const LOGS: usize = 20;
/// Of a longer log only the start is read, since the gate must have seen all that came before.
const BYTES_EACH: u64 = 24 << 20;

pub struct Replayed {
    /// As in `claude 7f3a9c2e`.
    pub name: String,
    pub is_cut: bool,
    pub acts: Vec<Act>,
}

pub struct Act {
    pub deed: Deed,
    pub line: Option<u64>,
    /// Masked. Empty for a restoration whose summary is not known to have lost anything.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deed {
    Denied,
    SentBack,
    Fault,
    Restored,
    Notice,
}

/// Newest first. A log that cannot be read is left out, with a warning.
pub fn recent(app: &App) -> Vec<Replayed> {
    // The user is about to be asked to trust this config, so the replay shows what it would do.
    let config = &Config::as_written(&app.env, &app.here.project);
    let results = progress::show("reading recent sessions: line {n}", |line| {
        let mut logs = select::discover(app, Some(&app.here.project.root));
        logs.retain(|log| log.parent.is_none());
        logs.sort_by_key(|log| std::cmp::Reverse((log.modified, log.id.clone())));
        let read = |log| Replay::new(app, config, log, line).run().transpose();
        logs.into_iter().take(LOGS).filter_map(read).take(SESSIONS).collect::<Vec<_>>()
    });
    let warn = |error: derot_agents::Error| view::warn(&error.to_string());
    results.into_iter().filter_map(|result| result.map_err(warn).ok()).collect()
}

struct Replay<'a> {
    app: &'a App,
    config: &'a Config,
    own: Own,
    line: &'a AtomicU64,
    session: Session,
    so_far: SoFar,
}

#[derive(Default)]
struct SoFar {
    gate: Gate,
    faults: Faults,
    levels: Levels,
    /// Where the agent last spoke, until it does anything else.
    reply: Option<Place>,
    turn_ended: bool,
    acts: Vec<Act>,
}

impl<'a> Replay<'a> {
    fn new(app: &'a App, config: &'a Config, log: Log, line: &'a AtomicU64) -> Self {
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let own = Own {
            state_dir: State::open(&app.env).map(|state| text(state.dir())),
            user_config: Config::user_path(&app.env).as_deref().map(text),
            state_note: config.notes.state.clone(),
        };
        let analysis = Analysis::new(config.setup());
        let session = Session { log, analysis, tally: Tally::default(), limits: None };
        Self { app, config, own, line, session, so_far: SoFar::default() }
    }

    /// `None` for a session that never began, or that was too little understood to judge.
    fn run(mut self) -> Result<Option<Replayed>, derot_agents::Error> {
        let log = self.session.log.clone();
        let progress = log.agent.read(&log, None, &mut self)?;
        let is_cut = progress.extent != Extent::Whole;
        if !is_cut {
            self.stop();
        }
        let understood = progress.tally.skipped() <= progress.tally.records / 2;
        let name = format!("{} {}", log.agent.name(), text::short_id(self.session.id()));
        let begun = self.ledger().counts.responses > 0;
        Ok((begun && understood).then_some(Replayed { name, is_cut, acts: self.so_far.acts }))
    }

    fn ledger(&self) -> &Ledger {
        &self.session.analysis.ledger
    }

    fn note(&mut self, deed: Deed, place: &Place, text: Option<String>) {
        let act = |text: String| Act { deed, line: place.line, text: view::safe(&text) };
        self.so_far.acts.extend(text.map(act));
    }

    fn guard(&self, call: &Call) -> Option<String> {
        let root = paths::resolve("", &self.app.here.project.root.to_string_lossy());
        let cwd = Some(&self.ledger().about.cwd).filter(|cwd| !cwd.is_empty()).unwrap_or(&root);
        let home = self.app.env.get("HOME");
        let attempt = Attempt { call, arguments: &[], cwd, root: &root, home };
        let ruling = self.config.policy.judge(&attempt, &self.own, &NoDisk);
        let unmet = || ruling.conditions.iter().find_map(|it| it.unmet(self.ledger()));
        let denial = ruling.denial.or_else(unmet)?;
        let require = denial.require.map(|it| format!(" before {} had passed", text::code(&it)));
        Some(denial.what + &require.unwrap_or_default())
    }

    fn stop(&mut self) {
        self.so_far.turn_ended = false;
        let Some(place) = self.so_far.reply.take() else { return };
        let (analysis, so_far) = (&self.session.analysis, &mut self.so_far);
        let settings = self.session.settings(self.app, self.config);
        let is_on = self.config.hooks.stop_gate;
        match is_on.then(|| so_far.gate.judge(analysis, &settings, None, || None)).flatten() {
            Some(sent) => {
                so_far.faults.told("unproven-claim", &analysis.ledger);
                self.note(Deed::SentBack, &place, Some(sent.fact));
            }
            None => self.watch_size(&place),
        }
    }

    fn watch_faults(&mut self, place: &Place) {
        let mut findings = self.session.health(self.app, self.config).findings;
        // The call would have been denied instead.
        findings.retain(|finding| finding.signal.name != "broken-rule");
        let settings = self.session.settings(self.app, self.config);
        let fault = self.so_far.faults.news(&findings, &self.session.analysis.ledger, &settings);
        self.note(Deed::Fault, place, fault.map(|fault| fault.message));
    }

    fn watch_size(&mut self, place: &Place) {
        let settings = self.session.settings(self.app, self.config);
        let heard = !settings.is_muted("context-budget");
        let Some(used) = self.ledger().size().filter(|_| heard) else { return };
        let (window, moment) =
            (self.session.window(self.app, self.config), Moment::of(self.ledger()));
        let notice = self.so_far.levels.notice(used, &window, &settings, &moment);
        // The advice that follows was for its own time.
        let fact = |text: String| text.split(". ").next().unwrap_or_default().to_owned();
        self.note(Deed::Notice, place, notice.text.map(fact));
    }

    fn summarised(&mut self, place: &Place) {
        let findings = self.session.health(self.app, self.config).findings;
        let lost = findings.into_iter().find(|finding| {
            finding.signal.name == "lost-in-compaction"
                && finding.evidence.last().is_some_and(|last| last.mark.place == *place)
        });
        let restored = self.so_far.acts.iter_mut().rfind(|act| act.deed == Deed::Restored);
        if let Some((act, lost)) = restored.zip(lost) {
            act.text = view::safe(&lost.message);
        }
    }

    fn fold(&mut self, event: Event) {
        let analysis = std::mem::take(&mut self.session.analysis);
        let mut fold = Fold { app: self.app, analysis, line: self.line };
        fold.event(event);
        self.session.analysis = fold.analysis;
    }
}

impl Sink for Replay<'_> {
    fn event(&mut self, event: Event) {
        if event.origin != Origin::Own {
            return self.fold(event);
        }
        // Some logs mark no end of a turn, and some mark one that a call then carries on.
        match &event.kind {
            Kind::Call(_) | Kind::Interrupted | Kind::ApiError(_) => self.so_far.reply = None,
            Kind::Prompt(_) | Kind::Slash { .. } => self.stop(),
            Kind::Meta(_) | Kind::Usage(_) | Kind::TurnEnded => {}
            _ if self.so_far.turn_ended => self.stop(),
            _ => {}
        }
        let place = event.place.clone();
        let then: fn(&mut Self, &Place) = match &event.kind {
            Kind::Call(call) => {
                self.note(Deed::Denied, &place, self.guard(call));
                |_, _| {}
            }
            Kind::Result(_) => |replay, place| {
                replay.watch_faults(place);
                replay.watch_size(place);
            },
            Kind::Prompt(_) | Kind::Slash { .. } => |replay, place| {
                replay.so_far.gate.prompt();
                replay.watch_size(place);
            },
            Kind::Reply(_) => |replay, place| replay.so_far.reply = Some(place.clone()),
            Kind::TurnEnded => |replay, _| replay.so_far.turn_ended = true,
            Kind::Compaction(_) => |replay, place| {
                replay.so_far.levels.compacted();
                replay.note(Deed::Restored, place, Some(String::new()));
            },
            Kind::Summary(_) => Self::summarised,
            _ => |_, _| {},
        };
        self.fold(event);
        then(self, &place);
    }

    fn reset(&mut self) {
        (self.session.analysis, self.so_far) =
            (Analysis::new(self.config.setup()), SoFar::default());
    }

    fn reach(&self) -> Reach {
        Reach::Next(BYTES_EACH)
    }
}
