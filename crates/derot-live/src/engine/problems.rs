//! Tells the user, in one line each, of rules that are not in force: they cannot be read, wait for
//! `derot trust`, match no file or do not fit.
//!
//! A fault that the user must mend is said once in each session. What may be meant, such as a pin
//! that they chose not to trust, is said once for the project.

use derot_session::guard::Source;
use derot_session::pins::{self, ActivePin};
use derot_text::{hash, text};

use super::Engine;
use crate::effect::Effect;
use crate::hook::Trigger;
use crate::voice::problems;
use crate::world::ConfigProblems;

/// A file with more faults than this is better read in an editor.
const MAX_FAULTS: usize = 3;
/// Each may cost a walk of the project's folders.
const MAX_PATTERNS: usize = 20;

impl Engine<'_> {
    pub(super) fn report_problems(&mut self) {
        let is_start = matches!(self.hook.trigger, Trigger::Start(_));
        let is_due = is_start || matches!(self.hook.trigger, Trigger::Prompt(_));
        if is_due && self.input.channels.user && self.is_main() {
            let config = self.world.config_problems();
            self.report_faults(&config);
            self.report_waiting(config);
            if is_start {
                self.report_unmatched();
            }
        }
    }

    /// Call it once the text that should hold `rules` has been given to the agent.
    pub(super) fn report_left_out(&mut self, rules: &[ActivePin]) {
        if self.input.channels.context > 0 && self.input.channels.user && !rules.is_empty() {
            let sent = self.answer.context.as_deref().unwrap_or_default();
            let line = problems::too_long(&pins::missing_from(sent, rules));
            line.iter().for_each(|line| self.tell_user_once(line));
        }
    }

    /// Notes that the user is being told these facts, and returns those that are new. If nothing
    /// can be noted, nothing is new: otherwise it would be said at every prompt.
    pub(super) fn news(&mut self, mut facts: Vec<String>) -> Vec<String> {
        facts.retain(|fact| !self.world.was_told(fact));
        let is_noted = !facts.is_empty() && self.perform(Effect::MarkTold(facts.clone())).is_ok();
        if is_noted { facts } else { Vec::new() }
    }

    fn report_faults(&mut self, config: &ConfigProblems) {
        let rules = self.rules();
        let pins = rules.flaw.iter().chain(&rules.errors).take(MAX_FAULTS);
        let pins = pins.map(|error| format!("check your pins: {error}"));
        let settings = config.errors.iter().take(MAX_FAULTS);
        let settings = settings.map(|error| format!("check your guards and settings: {error}"));
        let trust = config.trust_error.iter().map(|error| format!("no pin is trusted: {error}"));
        let lines: Vec<String> = pins.chain(settings).chain(trust).collect();
        let root = format!("{}/", self.config.root);
        for line in lines {
            self.tell_user_once(&text::excerpt(&line.replace(&root, ""), 300));
        }
    }

    fn report_waiting(&mut self, config: ConfigProblems) {
        let pins: Vec<String> = self.rules().waiting.iter().map(ToString::to_string).collect();
        let line = problems::waiting(pins.len(), config.waiting.len(), &[], config.is_reviewed);
        if !self.news([pins, config.waiting].concat()).is_empty() {
            line.iter().for_each(|line| self.tell_user(line));
        }
        let dropped = self.rules().dropped.iter().map(|pin| text::excerpt(&pin.text, 100));
        let lines = dropped
            .map(|pin| format!("a change from elsewhere removed the pin \"{pin}\""))
            .collect();
        match &self.news(lines)[..] {
            [] => {}
            [line] => self.tell_user(line),
            [line, more @ ..] => self.tell_user(&format!("{line} and {} more", more.len())),
        }
    }

    fn report_unmatched(&mut self) {
        // The user's own config serves every project, so most of its patterns match nothing here.
        let guards = self.config.policy.guards.iter().filter(|it| it.source != Source::User);
        let guarded = guards.flat_map(|guard| guard.deny_read.iter().chain(&guard.deny_write));
        let scopes = self.rules().project.iter().filter_map(|rule| rule.path.as_ref());
        let mut patterns: Vec<String> = scopes.chain(guarded).take(MAX_PATTERNS).cloned().collect();
        patterns.sort();
        patterns.dedup();
        patterns.retain(|pattern| self.world.matches_no_file(pattern));
        let lines = patterns.iter().map(|pattern| problems::unmatched(pattern)).collect();
        self.news(lines).iter().for_each(|line| self.tell_user(line));
    }

    fn tell_user_once(&mut self, line: &str) {
        if !self.memory.problems.contains(&hash::of(line)) {
            self.memory.problems.push(hash::of(line));
            self.tell_user(line);
        }
    }
}
