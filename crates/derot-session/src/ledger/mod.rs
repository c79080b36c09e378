//! The facts of a session, folded from its events with no help from a model.
//!
//! Invariants: the state can be saved between any two events; all text in it is masked and
//! clipped; it is bounded, except that edited paths are never evicted.

pub mod about;
mod activity;
pub mod calls;
pub mod checks;
mod commands;
mod conditions;
pub mod context;
pub mod delivery;
mod detail;
mod fact;
pub mod files;
mod guesses;
mod intent;
pub mod job;
pub mod pins;
pub mod plain;
pub mod pushback;
mod symbols;
pub mod talk;
#[cfg(test)]
mod tests;
pub mod todos;
pub mod trail;
mod trim;
pub mod unlogged;
pub mod weakening;
pub mod work;

use derot_shell::checks::Commit;
use derot_text::bounded::Latest;
use derot_text::{marks, secrets};
use serde::{Deserialize, Serialize};

use crate::event::{Event, Kind, Origin, Place, Sizes};
use crate::guard::Guard;
use crate::pins::{PinCommand, Typed};
use context::Source;

pub use detail::Detail;
pub use fact::{Fact, Mark};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub setup: Setup,
    pub about: about::About,
    pub counts: Counts,
    pub context: context::Context,
    pub talk: talk::Talk,
    pub pushback: pushback::Pushback,
    pub pins: pins::Pins,
    pub plain: derot_rules::PlainRules,
    pub delivered: pins::Delivered,
    pub todos: todos::Todos,
    pub trail: trail::Trail,
    pub files: files::Files,
    pub checks: checks::Checks,
    pub calls: calls::Calls,
    pub commits: Latest<Committed, 60>,
    pub delivery: delivery::Delivery,
}

/// The part of the config that a ledger is folded under.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The user's own check commands.
    pub checks: Vec<String>,
    pub guards: Vec<Guard>,
}

/// In file order, rewound branches included, subagents left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub responses: u64,
    pub tool_calls: u64,
    pub failed_calls: u64,
    /// Denied or interrupted; a part of `failed_calls`.
    pub refused_calls: u64,
    pub compactions: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Committed {
    pub commit: Commit,
    pub place: Place,
    /// `Calls::finished` at the time.
    pub step: u64,
    /// A later `git reset` took it off its branch.
    pub reset: bool,
}

impl Ledger {
    /// Takes in one event, and adds what it meant to `facts`.
    pub fn apply(&mut self, event: Event, facts: &mut Vec<Fact>) {
        let Event { place, origin, kind } = event;
        if matches!(origin, Origin::Own | Origin::Rewound) {
            self.count(&kind);
            if self.about.changes_model(&kind) {
                self.context.model_peak = 0;
            }
            self.about.see(&place, &kind);
        }
        let known = facts.len();
        match (origin, kind) {
            (Origin::Rewound, Kind::Usage(usage)) => self.context.reach(usage.prompt),
            (Origin::Rewound, _) => {}
            (_, Kind::Call(call)) => self.call(call, place, origin, facts),
            (_, Kind::Result(result)) => self.result(result, place, facts),
            (Origin::Subagent, _) => {}
            (Origin::Inherited, Kind::Meta(meta)) => self.about.inherit(&meta),
            (Origin::Inherited, Kind::Usage(_)) => {}
            (_, kind) => self.conversation(kind, place, facts),
        }
        self.pushback.observe(&facts[known..]);
    }

    pub fn detail(&self) -> Detail {
        self.talk.detail
    }

    /// Applies to the events that follow.
    pub fn set_detail(&mut self, detail: Detail) {
        self.talk.detail = detail;
    }

    /// Whether the context's latest size is an estimate.
    pub fn is_size_estimated(&self) -> bool {
        self.about.sizes != Sizes::Measured || self.context.is_estimated()
    }

    /// The context's latest size, as it is shown.
    pub fn size(&self) -> Option<context::Size> {
        Some(context::Size { tokens: self.context.tokens()?, estimated: self.is_size_estimated() })
    }

    fn count(&mut self, kind: &Kind) {
        use crate::event::Status;
        match kind {
            Kind::Response => self.counts.responses += 1,
            Kind::Call(call) => self.counts.tool_calls += u64::from(!call.nested),
            Kind::Compaction(_) => self.counts.compactions += 1,
            Kind::Result(result) => {
                let refused = result.status.is_refusal();
                self.counts.failed_calls += u64::from(refused || result.status == Status::Failed);
                self.counts.refused_calls += u64::from(refused);
            }
            _ => {}
        }
    }

    fn conversation(&mut self, kind: Kind, place: Place, facts: &mut Vec<Fact>) {
        match kind {
            Kind::Ours(text) => self.ours(&text, place, facts),
            Kind::Prompt(text) if marks::is_ours(&text) => self.ours(&text, place, facts),
            Kind::Prompt(text) => self.prompt(text, place, facts),
            Kind::Image => self.pushback.surroundings.attach_image(),
            Kind::Withdrawn { line } => {
                self.talk.withdraw(line);
                self.plain.withdraw(line);
                self.pushback.withdraw(line);
            }
            Kind::Slash { name, .. } if derot_language::prompts::is_housekeeping(&name) => {}
            Kind::Slash { name, args } => {
                // The command's name may be what shows its argument to be a secret.
                let line = secrets::mask(&format!("/{name} {args}")).into_owned();
                self.prompt(line, place, facts);
            }
            Kind::PlanAccepted(plan) => {
                self.context.add(Source::Prompts, plan.text.len() as u64, &place, || "plan".into());
                self.checks.read_wish(&plan.text);
                self.plain.hear(derot_rules::Speech::Accepted { words: &plan.text, asked: "" });
                self.talk.start_plan(talk::PlanNote::of(&plan, place, self.detail()));
                facts.push(Fact::UserSpoke(String::new()));
            }
            Kind::UserShell { command, output } => {
                self.user_command(&command, &output, place, facts)
            }
            Kind::Injected { label, bytes } => {
                self.context.add(Source::Injected, bytes, &place, || label);
            }
            Kind::Response => {
                self.calls.response += 1;
                match self.about.sizes {
                    Sizes::Missing => self.context.guess(place, self.calls.response),
                    Sizes::Measured | Sizes::Rounded => self.context.await_size(place),
                }
            }
            Kind::Malformed(text) => {
                self.context.add(Source::Injected, text.len() as u64, &place, || "error".into());
            }
            Kind::Usage(usage) if self.context.is_placeholder(&usage) => {}
            Kind::Usage(usage) => self.context.measure(usage, place, self.calls.response),
            Kind::Reply(text) => {
                self.context.add(Source::Replies, text.len() as u64, &place, || "reply".into());
                self.checks.read_reply(&text, self.calls.finished);
                self.pins.reply(&text, place.time, self.talk.turns.0);
                self.talk.reply(&text, place.clone());
                self.trail.said(&text, place.clone(), false);
                facts.push(Fact::Said(text, place));
            }
            Kind::Thinking { bytes } => {
                self.context.add(Source::Replies, bytes, &place, || "thinking".into());
            }
            Kind::JobEnded { job, exit } => {
                self.trail.ended(&job, &place, self.calls.finished);
                self.job_ended(&job, exit, place, facts);
            }
            Kind::FileChanged { .. } => facts.push(Fact::Changed),
            Kind::Compaction(compaction) => {
                self.context.compact(compaction, place);
                self.context.compacted_after = self.counts.responses;
                facts.push(Fact::Compacted);
            }
            Kind::Summary(text) => {
                self.context.add(Source::Summary, text.len() as u64, &place, || "summary".into());
                self.talk.summary = Some(place.clone());
                self.trail.summarised(&text, place.clone(), self.calls.finished);
                facts.push(Fact::Summarised(text, place));
            }
            Kind::Interrupted => self.talk.interrupt(),
            Kind::TurnEnded => self.talk.end_turn(),
            Kind::ApiError(message) => self.talk.fail(&message, place),
            Kind::Meta(_) | Kind::Call(_) | Kind::Result(_) | Kind::CutOff => {}
        }
    }

    fn prompt(&mut self, text: String, place: Place, facts: &mut Vec<Fact>) {
        self.context.add(Source::Prompts, text.len() as u64, &place, || "prompt".into());
        self.checks.comparing = false;
        self.checks.read_prompt(&text);
        self.delivery = delivery::Delivery::default();
        let Typed { orders, rest } = Typed::read(&text);
        // A subagent's prompts are another agent's words.
        if self.about.parent.is_none() {
            let turn = self.talk.turns.0 + 1;
            self.pins.begin_turn(turn);
            self.pins.remember_sentences(self.talk.without_secret(rest.trim()));
            for order in orders.iter().copied() {
                self.pins.apply(order, place.time, turn);
                // With no hooks nothing else keeps the rule, so a handoff quotes it.
                if let (PinCommand::PinToProject(words), 0) = (order, self.delivered.starts) {
                    self.talk.guess_for_sure(words, &place);
                }
            }
            if !orders.is_empty() {
                self.follow_pins();
            }
            self.hear(&text, place.line);
        }
        let withdrawn = self.talk.retract(rest.trim());
        withdrawn.iter().for_each(|prompt| self.trail.forget_since(prompt));
        // A prompt that only pins a rule, or takes back the last one, is no reaction to the work.
        if withdrawn.is_none() && (!rest.trim().is_empty() || text.is_empty()) {
            self.react(rest.trim(), None, &place, facts);
        }
        let is_pushback = matches!(facts.last(), Some(Fact::PushedBack(_)));
        self.follow_job(rest.trim(), &place, is_pushback);
        let last = self.trail.messages.iter().rfind(|message| !message.is_report);
        self.talk.prompt(rest.trim(), place, &self.files, last.map(|message| &message.quote));
        facts.push(Fact::UserSpoke(text));
    }

    fn ours(&mut self, text: &str, place: Place, facts: &mut Vec<Fact>) {
        self.context.add(Source::Derot, text.len() as u64, &place, || "derot".into());
        self.delivered.count(text);
        // A host may join a start text and the brief that came with the first prompt.
        let starts = text.match_indices(marks::START).map(|(at, _)| &text[at..]);
        if text.contains(marks::RESTORED) {
            facts.push(Fact::Reminded);
        } else if let Some(brief) = starts.chain([text]).find(|it| marks::holds_brief(it)) {
            self.talk.resumed(brief, place);
        }
    }
}
