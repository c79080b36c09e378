//! What hooks would have said and blocked in a project's recent sessions. Each event that would have
//! fired a hook is put to the engine. The disk has changed since, so guards go by names alone.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use derot_agents::{Extent, Log, MAX_CONTEXT};
use derot_live::config::HookConfig;
use derot_live::effect::Effect;
use derot_live::hook::{Capabilities, Channels, Hook, Start, Stop, Tool, Trigger};
use derot_live::memory::Memory;
use derot_live::world::{Followed, Need, World};
use derot_live::{Input, Reason};
use derot_rules::PlainRule;
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Kind, Meta, Origin, Place, Reach, Sink};
use derot_session::settings::Settings;
use derot_store::config::Config;
use derot_text::text;

use super::limits::Logged;
use super::select;
use crate::app::App;
use crate::terminal::{self, progress};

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

/// Something that a hook would have done.
pub struct Act {
    pub reason: Reason,
    pub line: Option<u64>,
    /// For a restoration: what the compaction's summary is known to have lost.
    pub lost: Option<String>,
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
    let warn = |error: derot_agents::Error| terminal::warn(&error.to_string());
    results.into_iter().filter_map(|result| result.map_err(warn).ok()).collect()
}

struct Replay<'a> {
    app: &'a App,
    config: &'a Config,
    engine_config: derot_live::config::Config<'a>,
    log: Log,
    line: &'a AtomicU64,
    session: Followed,
    memory: Memory,
    plain_rules: Vec<PlainRule>,
    /// The calls that have no result yet, by id.
    calls: HashMap<String, Tool>,
    /// Where the agent last spoke, until it does anything else.
    reply: Option<Place>,
    turn_ended: bool,
    acts: Vec<Act>,
}

impl<'a> Replay<'a> {
    fn new(app: &'a App, config: &'a Config, log: Log, line: &'a AtomicU64) -> Self {
        let mut engine_config = app.engine_config(config, false);
        let HookConfig { stop_gate, plain_rules, .. } = config.hooks;
        let plain_rules =
            plain_rules && !config.settings(None, app.profile).is_muted("broken-rule");
        engine_config.hooks = HookConfig { stop_gate, plain_rules, ..Default::default() };
        let analysis = Analysis::new(config.setup());
        let session = Followed { analysis, complete: true, whole: true, ..Followed::default() };
        let (memory, plain_rules, calls, reply, turn_ended, acts) = Default::default();
        let mut replay = Self {
            app,
            config,
            engine_config,
            log,
            line,
            session,
            memory,
            plain_rules,
            calls,
            reply,
            turn_ended,
            acts,
        };
        replay.find_limits();
        replay
    }

    /// `None` for a session that never began, or that was too little understood to judge.
    fn run(mut self) -> Result<Option<Replayed>, derot_agents::Error> {
        let log = self.log.clone();
        let progress = log.agent.read(&log, None, &mut self)?;
        let is_cut = progress.extent != Extent::Whole;
        if !is_cut {
            self.stop();
        }
        let ledger = &self.session.analysis.ledger;
        let understood = progress.tally.skipped() <= progress.tally.records / 2;
        let id = text::short_id(ledger.about.id.as_ref().unwrap_or(&log.id));
        let replayed =
            Replayed { name: format!("{} {id}", log.agent.name()), is_cut, acts: self.acts };
        Ok((ledger.counts.responses > 0 && understood).then_some(replayed))
    }

    fn find_limits(&mut self) {
        let about = &self.session.analysis.ledger.about;
        let mut settings = self.config.settings(about.model.as_deref(), self.app.profile);
        // The call that broke the rule would have been denied instead.
        settings.muted.push("broken-rule".to_owned());
        self.session.limits =
            Logged::of(Some(&self.log), about).limits(self.app, self.log.agent, &settings);
        self.session.settings = settings;
    }

    fn fire(&mut self, trigger: Trigger, place: &Place) {
        let about = &self.session.analysis.ledger.about;
        let cwd = if about.cwd.is_empty() { &self.engine_config.root } else { &about.cwd };
        let input = Input {
            hook: &Hook::new(self.log.id.clone(), cwd.into(), trigger),
            agent: self.log.agent.name(),
            host: Capabilities::default(),
            channels: Channels { context: MAX_CONTEXT, user: true, pause: true },
            config: &self.engine_config,
            now: about.updated.unwrap_or_default(),
        };
        let decision = derot_live::decide(&input, self, &[]);
        for effect in decision.effects {
            match effect {
                Effect::Remember(memory) => self.memory = *memory,
                Effect::StorePlainRules(rules) => self.plain_rules = rules,
                _ => {}
            }
        }
        let done = decision.reasons.into_iter().filter(|it| !matches!(it, Reason::Other(..)));
        self.acts.extend(done.map(|reason| Act { reason, line: place.line, lost: None }));
    }

    fn stop(&mut self) {
        self.turn_ended = false;
        if let Some(place) = self.reply.take() {
            self.fire(Trigger::Stop(Stop::default()), &place);
        }
    }

    fn note_loss(&mut self, summary: &Place) {
        let lost = self.session.health().findings.into_iter().find(|finding| {
            finding.signal.name == "lost-in-compaction"
                && finding.evidence.last().is_some_and(|last| last.mark.place == *summary)
        });
        if let Some(act) = self.acts.iter_mut().rfind(|act| act.reason == Reason::Restored) {
            act.lost = lost.map(|finding| finding.message).or(act.lost.take());
        }
    }
}

impl World for Replay<'_> {
    fn memory(&self, _: Duration) -> (Memory, bool) {
        (self.memory.clone(), false)
    }

    fn session(&self, _: Need) -> &Followed {
        &self.session
    }

    fn settings(&self) -> Settings {
        // Only the findings of broken rules are muted here, and not the stops.
        let mut settings = self.session.settings.clone();
        settings.muted.retain(|name| name != "broken-rule");
        settings
    }

    fn plain_rules(&self) -> &[PlainRule] {
        &self.plain_rules
    }
}

impl Sink for Replay<'_> {
    fn event(&mut self, event: Event) {
        let (place, is_own) = (event.place.clone(), event.origin == Origin::Own);
        self.line.store(place.line.unwrap_or(0), Ordering::Relaxed);
        // Some logs mark no end of a turn, and some mark one that a call then carries on.
        match &event.kind {
            _ if !is_own => {}
            Kind::Call(_) | Kind::Interrupted | Kind::ApiError(_) => self.reply = None,
            Kind::Prompt(_) | Kind::Slash { .. } => self.stop(),
            Kind::TurnEnded => self.turn_ended = true,
            Kind::Meta(_) | Kind::Usage(_) => {}
            _ if self.turn_ended => self.stop(),
            _ => {}
        }
        // Only the hook before a call fires before the log has the event.
        let mut after = None;
        match &event.kind {
            _ if !is_own => {}
            Kind::Call(call) => {
                let tool = Tool { call: call.clone(), arguments: Vec::new() };
                self.calls.insert(call.id.clone(), tool.clone());
                self.fire(Trigger::BeforeTool(tool), &place);
            }
            Kind::Result(result) => {
                after = self
                    .calls
                    .remove(&result.id)
                    .map(|tool| Trigger::AfterTool(tool, result.clone()))
            }
            Kind::Prompt(words) => after = Some(Trigger::Prompt(Some(words.clone()))),
            Kind::Slash { name, args } => {
                after = Some(Trigger::Prompt(Some(format!("/{name} {args}").trim_end().to_owned())))
            }
            Kind::Compaction(_) => after = Some(Trigger::Start(Start::Compacted)),
            Kind::Reply(_) => self.reply = Some(place.clone()),
            _ => {}
        }
        let is_summary = is_own && matches!(event.kind, Kind::Summary(_));
        let sets_limits = matches!(event.kind, Kind::Meta(Meta::Model(_) | Meta::Window(_)));
        super::fold(self.app, &mut self.session.analysis, event);
        match after {
            Some(trigger) => self.fire(trigger, &place),
            None if is_summary => self.note_loss(&place),
            None if sets_limits => self.find_limits(),
            None => {}
        }
    }

    fn reset(&mut self) {
        *self = Self::new(self.app, self.config, self.log.clone(), self.line);
    }

    fn reach(&self) -> Reach {
        Reach::Next(BYTES_EACH)
    }
}
