//! Rules that the user stated in plain words: the first call that would break one is stopped, and a
//! second try passes.
//!
//! The ledger knows the rules. Those in force are copied to a small file whenever they change, so
//! that the hook before a call loads the session only if the call is one that a rule is about.

use derot_rules::{Ban, PlainRule, Source, is_new_request};
use derot_session::guard::Denial;
use derot_session::guard::plain::Conduct;
use derot_text::{marks, secrets, text};

use super::{Engine, Reason};
use crate::effect::Effect;
use crate::hook::{Tool, Trigger};
use crate::memory::Verdict;
use crate::world::{Content, Need};

impl Engine<'_> {
    /// Stores the rules in force, with those of a `prompt` that the log may not have yet.
    pub(super) fn store_plain_rules(&mut self, prompt: Option<&str>) {
        let heard = self.ledger().plain.heard;
        let is_news = prompt.is_some() || heard != self.memory.heard && self.session().complete;
        if self.is_main() && is_news {
            self.memory.heard = heard;
            self.store_rules_after(prompt);
        }
    }

    /// Takes over the rules of a session that this one carries on, or may turn out to.
    pub(super) fn carry_plain_rules(&mut self, agent: &str, session: &str) {
        self.memory.carry.rules = self.world.plain_rules_of(agent, session);
        // A prompt's hook stores the rules once it has heard the prompt.
        let is_heard_next = matches!(self.hook.trigger, Trigger::Prompt(Some(_)));
        if !is_heard_next && !self.memory.carry.rules.is_empty() {
            self.store_rules_after(None);
        }
    }

    fn store_rules_after(&mut self, prompt: Option<&str>) {
        let (mut plain, pins) = (self.ledger().plain.clone(), self.rules().in_force());
        self.ledger().set_pins(&mut plain, &pins);
        plain.set_carried(&self.memory.carry.rules);
        if let Some(words) = prompt.filter(|words| !marks::is_ours(words)).map(secrets::mask) {
            self.ledger().hear_into(&mut plain, &words, None);
            if is_new_request(&words) {
                let restated = plain.in_force().filter(|rule| words.contains(&rule.sentence));
                self.memory.stops.rearm(&restated.map(PlainRule::key).collect::<Vec<_>>());
            }
        }
        self.memory.carry.rules = plain.carried();
        let rules = plain.in_force().filter(|rule| rule.source != Source::Stop);
        let rules: Vec<PlainRule> = rules.cloned().collect();
        if rules != self.world.plain_rules() {
            self.why("plain rules", format!("{} in force", rules.len()));
            self.perform(Effect::StorePlainRules(rules)).ok();
        }
    }

    /// The stored rules that a call is about. Only the session can tell whether it breaks them.
    pub(super) fn rules_at_stake(&self, tool: &Tool) -> Vec<PlainRule> {
        let rules = if self.config.hooks.plain_rules { self.world.plain_rules() } else { &[] };
        if rules.is_empty() || self.world.settings().is_muted("broken-rule") {
            return Vec::new();
        }
        self.with_attempt(tool, |attempt| {
            let conduct = Conduct::of(attempt);
            rules.iter().filter(|rule| conduct.clash(rule).is_some()).cloned().collect()
        })
    }

    /// Says whether the call was stopped.
    pub(super) fn keep_to_rules(&mut self, tool: &Tool) -> bool {
        let (mut first, mut second) = (Vec::new(), Vec::new());
        for stored in self.rules_at_stake(tool) {
            if matches!(stored.ban, Ban::Before(..)) {
                self.need = Need::Whole;
            }
            let rule = self.as_it_stands(stored);
            let Some((denial, path, rule)) = rule.and_then(|rule| self.breach(rule, tool)) else {
                self.why("plain rules", "the session shows that this call is allowed");
                continue;
            };
            match self.memory.stops.judge(&rule, path.as_deref(), self.ledger().counts.responses) {
                Verdict::FirstTry => first.push((denial, path, rule)),
                Verdict::SecondTry => second.push((denial, path, rule)),
                Verdict::BrokenBefore => {
                    self.why("plain rules", "the user was told of this breach")
                }
            }
        }
        // One stop names every rule, so that the next try passes.
        let is_stopped = !first.is_empty();
        let mut texts: Vec<String> = Vec::new();
        for (denial, path, rule) in if is_stopped { first } else { second } {
            let responses = self.ledger().counts.responses;
            self.memory.stops.record(&rule, path.as_deref(), responses, !is_stopped);
            let is_said = texts.iter().any(|text| text.contains(&denial.rule));
            match is_stopped {
                _ if is_said => {}
                true => {
                    texts.push(denial.text());
                    self.reasons.push(Reason::Denied(denial));
                }
                false => texts.push(format!(
                    "you said \"{}\", and the agent was stopped once, but goes ahead: {}",
                    denial.rule,
                    text::shorten(&denial.what, 100)
                )),
            }
        }
        match is_stopped {
            true => self.answer.refusal = Some(texts.join("\n")),
            false => texts.iter().for_each(|text| self.tell_user(text)),
        }
        is_stopped
    }

    /// The rule with what the log has shown since it was stored, unless that has lifted it.
    fn as_it_stands(&mut self, stored: PlainRule) -> Option<PlainRule> {
        let (session, key) = (self.session(), stored.key());
        let plain = &session.analysis.ledger.plain;
        let is_it = |rule: &&PlainRule| rule.key() == key && rule.source == stored.source;
        let is_known = match stored.source {
            Source::Pin(pin) => {
                self.rules().in_force().iter().find(|it| it.key() == pin)?;
                plain.all.iter().any(|rule| is_it(&rule))
            }
            Source::Carried if self.is_main() => {
                self.memory.carry.from.as_ref()?;
                plain.all.iter().any(|rule| is_it(&rule))
            }
            _ => session.complete,
        };
        match is_known && self.is_main() {
            true => plain.in_force().find(is_it).cloned(),
            false => Some(stored),
        }
    }

    fn breach(&self, rule: PlainRule, tool: &Tool) -> Option<(Denial, Option<String>, PlainRule)> {
        if matches!(rule.ban, Ban::Before(..)) && !self.session().whole {
            return None;
        }
        let lines = |path: &str| match self.world.content(path) {
            Content::Missing => Some(0),
            Content::Text(text) => Some(text.lines().count() as u32),
            Content::Withheld(..) => Some(u32::MAX),
        };
        let (denial, path) = self.with_attempt(tool, |attempt| {
            let conduct = Conduct::of(attempt);
            Some((self.ledger().broken(&rule, &conduct, &lines)?, conduct.clash(&rule)?.path))
        })?;
        Some((denial, path, rule))
    }
}
