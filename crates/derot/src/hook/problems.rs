//! Tells the user, in one line each, of rules that are not in force: they cannot be read, wait for
//! `derot trust`, match no file or do not fit.
//!
//! A fault that the user must mend is said once in each session. What may be meant, such as a pin
//! that they chose not to trust, is said once for the project.

use derot_live::hook::Trigger;
use derot_session::guard::Source;
use derot_session::pins::{self, Rule};
use derot_store::unmatched::matches_nothing;
use derot_text::{hash, text};

use super::live::Live;
use crate::trust;

/// A file with more faults than this is better read in an editor.
const MAX_FAULTS: usize = 3;
/// Each may cost a walk of the project's folders.
const MAX_PATTERNS: usize = 20;

impl Live<'_> {
    pub fn report_problems(&mut self) {
        let trigger = &self.scene.hook.trigger;
        let is_start = matches!(trigger, Trigger::Start(_));
        if self.channels.user
            && self.is_main()
            && (is_start || matches!(trigger, Trigger::Prompt(_)))
        {
            self.report_faults();
            self.report_waiting();
            if is_start {
                self.report_unmatched();
            }
        }
    }

    /// Call it once the text that should hold `rules` has been given to the agent.
    pub fn report_left_out(&mut self, rules: &[Rule]) {
        if self.channels.context > 0 && self.channels.user && !rules.is_empty() {
            let sent = self.answer.context.as_deref().unwrap_or_default();
            let line = trust::too_long(&pins::missing_from(sent, rules));
            line.iter().for_each(|line| self.tell_user_once(line));
        }
    }

    fn report_faults(&mut self) {
        let scene = self.scene;
        let rules = self.rules();
        let pins = rules.flaw.iter().chain(&rules.errors);
        let pins = pins.map(|error| format!("check your pins: {error}"));
        let config = scene.config_errors.iter().chain(&scene.config().warnings).take(MAX_FAULTS);
        let config = config.map(|error| format!("check your guards and settings: {error}"));
        let trust = scene.trust.error.iter().map(|error| format!("no pin is trusted: {error}"));
        let lines: Vec<String> = pins.take(MAX_FAULTS).chain(config).chain(trust).collect();
        let root = format!("{}/", scene.project().root.display());
        for line in lines {
            self.tell_user_once(&text::excerpt(&line.replace(&root, ""), 300));
        }
    }

    fn report_waiting(&mut self) {
        let scene = self.scene;
        let (Some(state), config) = (scene.state(), scene.config()) else { return };
        let pins: Vec<String> = self.rules().waiting.iter().map(ToString::to_string).collect();
        let settings = [config.waiting.clone(), config.kept.clone()].concat();
        let line = trust::waiting(pins.len(), settings.len(), &[], scene.trust.is_reviewed());
        if !state.news(scene.project(), &[pins, settings].concat()).is_empty() {
            line.iter().for_each(|line| self.tell_user(line));
        }
        let dropped = self.rules().dropped.iter().map(|pin| text::excerpt(&pin.text, 100));
        let say = |pin| format!("a change from elsewhere removed the pin \"{pin}\"");
        let lines: Vec<String> = dropped.map(say).collect();
        let news = state.news(scene.project(), &lines);
        let more =
            if news.len() > 1 { format!(" and {} more", news.len() - 1) } else { String::new() };
        news.first().iter().for_each(|line| self.tell_user(&format!("{line}{more}")));
    }

    fn report_unmatched(&mut self) {
        let scene = self.scene;
        let Some(state) = scene.state() else { return };
        // The user's own config serves every project, so most of its patterns match nothing here.
        let guards = scene.config().policy.guards.iter().filter(|it| it.source != Source::User);
        let guarded = guards.flat_map(|guard| guard.deny_read.iter().chain(&guard.deny_write));
        let scopes = self.rules().project.iter().filter_map(|rule| rule.path.as_ref());
        let mut patterns: Vec<String> = scopes.chain(guarded).take(MAX_PATTERNS).cloned().collect();
        patterns.sort();
        patterns.dedup();
        patterns.retain(|pattern| matches_nothing(scene.project(), pattern));
        let lines: Vec<String> = patterns.iter().map(|pattern| trust::unmatched(pattern)).collect();
        state.news(scene.project(), &lines).into_iter().for_each(|line| self.tell_user(line));
    }

    fn tell_user_once(&mut self, line: &str) {
        if !self.memory.problems.contains(&hash::of(line)) {
            self.memory.problems.push(hash::of(line));
            self.tell_user(line);
        }
    }
}
