//! Decides what one hook answers. Each file beside this one handles one concern.
//!
//! Invariants: guards are judged first, and without the session's memory; a hook on a tool call
//! asks for a bounded amount of the log; the same input and world give the same decision.

mod carry;
mod changes;
mod end;
mod fix_loop;
mod guard;
mod learned;
mod notices;
mod pin_requests;
mod pins;
mod plain;
mod playbook;
mod problems;
mod protected;
mod restore;
mod start;
mod stop;
#[cfg(test)]
mod tests;
mod tools;
mod trim;

use std::cell::OnceCell;
use std::mem::discriminant;
use std::time::Duration;

use derot_session::guard::Denial;
use derot_session::ledger::Ledger;
use derot_text::time::Millis;

use crate::config::Config;
use crate::effect::{Effect, Outcome};
use crate::hook::{Answer, Capabilities, Channels, Hook, Start, Trigger};
use crate::memory::{Fault, Memory, Unconfirmed};
use crate::rules::Rules;
use crate::world::{Followed, Need, World};

pub struct Input<'a> {
    pub hook: &'a Hook,
    /// The host's name, which the engine only passes on.
    pub agent: &'a str,
    pub host: Capabilities,
    pub channels: Channels,
    pub config: &'a Config<'a>,
    pub now: Millis,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    pub answer: Answer,
    /// In the order in which to carry them out.
    pub effects: Vec<Effect>,
    pub reasons: Vec<Reason>,
}

/// Why a hook spoke or stayed silent.
#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    Denied(Denial),
    /// With what the agent said or left undone.
    SentBack(String),
    Fault(Fault),
    /// With how full the context is.
    Notice(String),
    Restored,
    /// A part of the engine, and what it found.
    Other(&'static str, String),
}

/// Decides as if every effect will succeed, apart from those whose `outcomes` are known.
pub fn decide(input: &Input<'_>, world: &dyn World, outcomes: &[(Effect, Outcome)]) -> Decision {
    let ahead = OnceCell::new();
    let is_frequent = input.hook.trigger.is_frequent();
    let mut engine = Engine {
        input,
        hook: input.hook,
        config: input.config,
        world,
        outcomes,
        ahead: &ahead,
        need: if is_frequent { Need::Latest } else { Need::Whole },
        memory: Memory::default(),
        rules: None,
        answer: Answer::default(),
        effects: Vec::new(),
        reasons: Vec::new(),
    };
    engine.run();
    Decision { answer: engine.answer, effects: engine.effects, reasons: engine.reasons }
}

/// Decides, and has `perform` carry out each effect once. When one does not go as assumed, the
/// decision is made again with that outcome, so that no answer claims what did not happen.
pub fn drive(
    input: &Input<'_>,
    world: &dyn World,
    mut perform: impl FnMut(&Effect) -> Outcome,
) -> Decision {
    let mut outcomes: Vec<(Effect, Outcome)> = Vec::new();
    'again: loop {
        let decision = decide(input, world, &outcomes);
        for effect in decision.effects.iter().filter(|effect| !effect.is_removal()) {
            if outcome_of(effect, &outcomes).is_none() {
                let outcome = perform(effect);
                let is_as_assumed = outcome == Ok(None);
                outcomes.push((effect.clone(), outcome));
                if !is_as_assumed {
                    continue 'again;
                }
            }
        }
        decision.effects.iter().filter(|it| it.is_removal()).for_each(|it| drop(perform(it)));
        return decision;
    }
}

/// After one failure, other effects of that kind are taken to fail too. That bounds how often a hook
/// is decided, even if what it reads keeps changing.
fn outcome_of<'a>(effect: &Effect, outcomes: &'a [(Effect, Outcome)]) -> Option<&'a Outcome> {
    let failed_alike = |(done, outcome): &&(Effect, Outcome)| {
        outcome.is_err() && discriminant(done) == discriminant(effect)
    };
    let known = outcomes.iter().find(|(done, _)| done == effect);
    Some(&known.or_else(|| outcomes.iter().find(failed_alike))?.1)
}

struct Engine<'a> {
    input: &'a Input<'a>,
    hook: &'a Hook,
    config: &'a Config<'a>,
    world: &'a dyn World,
    outcomes: &'a [(Effect, Outcome)],
    /// The session with the prompt or the reply that the log may not have yet, once it is taken in.
    ahead: &'a OnceCell<Followed>,
    need: Need,
    memory: Memory,
    /// Read when first needed.
    rules: Option<Rules>,
    answer: Answer,
    effects: Vec<Effect>,
    reasons: Vec<Reason>,
}

impl<'a> Engine<'a> {
    fn run(&mut self) {
        match &self.hook.trigger {
            Trigger::BeforeTool(tool) if self.deny(tool) => return,
            Trigger::Request(messages) => return self.prune(messages),
            Trigger::BeforeTool(tool) if !self.needs_session(tool) => {}
            _ if self.hook.session.is_empty() => self.why("session", "the payload names none"),
            _ => self.use_session(),
        }
        // None of these needs the memory, so they hold even when it is locked or cannot be saved.
        match &self.hook.trigger {
            Trigger::BeforeTool(tool) if self.answer.refusal.is_none() => {
                self.snapshot_protected(tool)
            }
            Trigger::AfterTool(tool, result) => {
                self.compare_protected(tool);
                self.shrink(tool, result);
            }
            Trigger::Prompt(_) => self.answer.wants_requests = self.config.hooks.prune,
            _ => {}
        }
    }

    fn use_session(&mut self) {
        let is_frequent = self.hook.trigger.is_frequent();
        let patience = Duration::from_millis(match self.playbook() {
            // A playbook counts payloads, and no later call makes up for one that was skipped.
            Some(_) => 2_000,
            None if is_frequent => 40,
            None => 250,
        });
        let (known, is_busy) = self.world.memory(patience);
        if is_busy && is_frequent {
            return self.why("session", "another hook is at work, and the next call will catch up");
        }
        if is_frequent && known.delegating.is_some() {
            self.need = Need::LogOnly;
        }
        self.memory = known.clone();
        // Every hook follows the log, so that none of them is left with much of it to read.
        if !self.session().complete {
            self.why("session", "the log is not fully read, so nothing is concluded from absence");
        }
        self.react();
        self.play();
        self.report_problems();
        self.memory.started.get_or_insert(self.input.now);

        let is_saved = self.memory == known
            || self.perform(Effect::Remember(Box::new(self.memory.clone()))).is_ok();
        let happens_once = matches!(
            self.hook.trigger,
            Trigger::Start(_) | Trigger::SubagentStart | Trigger::BeforeCompaction
        );
        if !is_saved && !happens_once {
            self.answer = Answer::default();
            self.why("session", "its memory cannot be saved, so a message would repeat: silent");
        }
    }

    fn react(&mut self) {
        match &self.hook.trigger {
            Trigger::Start(Start::Compacted) => self.compacted(),
            Trigger::Start(how) if self.input.host.defers_start_text => {
                // A session that is resumed before its first prompt still has text waiting.
                self.answer.context = self.memory.held.take();
                self.start(*how);
                self.learn_at_start(*how);
                self.memory.held = self.answer.context.take();
                self.why("start", "this host gets the start text with the first prompt");
            }
            Trigger::Start(how) => {
                self.start(*how);
                self.learn_at_start(*how);
            }
            Trigger::SubagentStart => self.brief_subagent(),
            Trigger::Prompt(words) => self.prompt(words.as_deref()),
            Trigger::BeforeTool(tool) => self.before_tool(tool),
            Trigger::AfterTool(tool, result) => {
                self.after_tool(tool, &result.output);
                self.recognise_error(tool, result);
            }
            Trigger::BeforeCompaction => self.before_compaction(),
            Trigger::Stop(stop) => self.stop(stop),
            Trigger::Interrupt => self.memory.gate.interrupt(),
            Trigger::TurnFailed => _ = self.save_handoff(false),
            Trigger::End { cleared } => self.end(*cleared),
            Trigger::Status(_) | Trigger::Request(_) => {}
        }
    }

    fn prompt(&mut self, words: Option<&str>) {
        let held = self.memory.held.take();
        if self.memory.carry.from.is_none() && words.is_some() {
            self.memory.carry.rules.clear();
        }
        let has_brief = self.carry_on(words, held.is_some());
        // Text that is only being sent now cannot be overdue, so it is not looked for in the log yet.
        let just_sent = self.memory.unconfirmed.take_if(|_| has_brief || held.is_some());
        self.tell_agent(held.filter(|_| !has_brief));
        self.follow_plan();
        self.take_in_pins();
        if let Some(words) = words.filter(|_| self.is_main()) {
            self.memory.gate.prompt();
            self.memory.delegating = None;
            self.read_prompt(words);
        }
        self.store_plain_rules(words);
        self.catch_up(true);
        if let Some(sent) = just_sent {
            self.memory.unconfirmed = Some(Unconfirmed { prompted: true, ..sent });
        }
        self.answer_pin_lines();
        self.update_rules();
        if let Some(words) = words.filter(|_| self.is_main()) {
            self.watch_fix_loop(words);
        }
        self.watch_size(false);
    }

    fn session(&self) -> &'a Followed {
        self.ahead.get().unwrap_or_else(|| self.world.session(self.need))
    }

    fn ledger(&self) -> &'a Ledger {
        &self.session().analysis.ledger
    }

    fn rules(&mut self) -> &mut Rules {
        self.rules.get_or_insert_with(|| self.world.rules())
    }

    /// Whether a person is at the other end, and not another agent.
    fn is_main(&self) -> bool {
        self.hook.subagent.is_none()
    }

    /// Asks for an effect, and returns how it went or is assumed to go.
    fn perform(&mut self, effect: Effect) -> Outcome {
        let known = outcome_of(&effect, self.outcomes).cloned();
        self.effects.push(effect);
        known.unwrap_or(Ok(None))
    }

    fn why(&mut self, part: &'static str, finding: impl Into<String>) {
        self.reasons.push(Reason::Other(part, finding.into()));
    }

    /// How many more bytes would reach the model.
    fn room(&self) -> usize {
        let used = self.answer.context.as_ref().map_or(0, |text| text.len() + 1);
        self.input.channels.context.saturating_sub(used)
    }

    fn tell_agent(&mut self, text: impl Into<Option<String>>) {
        match text.into() {
            Some(text) if text.len() <= self.room() => append(&mut self.answer.context, text),
            Some(text) => self.why("answer", format!("no room for {} more bytes", text.len())),
            None => {}
        }
    }

    /// What `write` makes of the most characters that fit: some take several bytes.
    fn fitted(&self, write: impl Fn(usize) -> Option<String>) -> Option<String> {
        let sizes = std::iter::successors(Some(self.room()), |chars| Some(chars * 4 / 5));
        sizes.take(10).map_while(write).find(|text| text.len() <= self.room())
    }

    fn tell_user(&mut self, text: &str) {
        append(&mut self.answer.user, format!("derot: {text}"));
    }
}

fn append(lines: &mut Option<String>, line: String) {
    match lines {
        Some(lines) => lines.extend(["\n", &line]),
        None => *lines = Some(line),
    }
}
