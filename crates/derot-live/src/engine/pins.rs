//! Pins as they come and go in a live session, and when the model is told of them.

use derot_notes::constraints::ProjectPin;
use derot_session::carried;
use derot_session::event::Action;
use derot_session::ledger::pins::Asked;
use derot_session::pins::{self, ActivePin, By, NotPinned, PinCommand, SessionPin, Typed};
use derot_shell::shell;
use derot_text::time::Millis;
use derot_text::{hash, marks, text};
use derot_views::carry::Opening;

use super::Engine;
use crate::effect::Effect;
use crate::hook::Tool;
use crate::playbook::Playbook;
use crate::voice::{self, Occasion};

impl Engine<'_> {
    pub(super) fn read_prompt(&mut self, words: &str) {
        if marks::is_brief(words) {
            return drop(self.inherit(carried::source(words)));
        }
        let typed = Typed::read(words);
        for (index, order) in typed.orders.iter().enumerate() {
            // A millisecond apart, so that they keep their order.
            let time = Some(self.input.now + index as i64);
            match *order {
                PinCommand::Pin(words) => self.pin_typed(words, time),
                PinCommand::PinToProject(words) => {
                    self.mark_answered(Asked::for_project(words, 0).id);
                    match typed.may_hold_paste() {
                        true => self.refuse(words, NotPinned::MayBePasted),
                        false => self.pin_to_project(words, time),
                    }
                }
                PinCommand::Unpin(words) => self.unpin(words, time),
            }
        }
    }

    fn pin_typed(&mut self, words: &str, time: Option<Millis>) {
        match SessionPin::new(words, By::User, time) {
            Some(pin) => self.pin(&pin),
            None => self.refuse(words, NotPinned::TooLong),
        }
    }

    /// If the project cannot take the rule, it holds for this session at least.
    fn pin_to_project(&mut self, words: &str, time: Option<Millis>) {
        let note = self.rules().note.clone();
        let pin = match ProjectPin::checked(words, None) {
            Ok(pin) => pin,
            Err(why) => return self.tell_user(&format!("not pinned: {}", text::one_line(&why))),
        };
        if let Err(cause) = self.perform(Effect::PinToProject(pin.clone())) {
            self.tell_user(&format!("not pinned for the project: {}", text::one_line(&cause)));
            return self.pin_typed(words, time);
        }
        let quoted = text::excerpt(&pin.text, 200);
        self.tell_user(&format!("pinned for the project, in {note}: \"{quoted}\""));
        let rule = ActivePin { text: pin.text, path: None, note: Some(note) };
        if self.rules().lifted().contains(&rule.key()) {
            self.pin_typed(words, time);
        }
        self.mark_told(std::slice::from_ref(&rule));
        let rules = self.rules();
        rules.waiting.retain(|other| other.text != rule.text || other.path.is_some());
        if !rules.project.contains(&rule) {
            rules.project.push(rule);
        }
    }

    /// For a session that gets a brief: takes over the pins and plain rules of the agent's session
    /// that the brief is from. Returns the standing rules, which count as told, since a brief lists them.
    pub(super) fn inherit(&mut self, source: Option<(String, String)>) -> Vec<ActivePin> {
        self.memory.carry.from = source.as_ref().map(|(_, session)| session.clone());
        if let Some((agent, session)) = &source {
            self.carry_plain_rules(agent, session);
        }
        let pins = source.map(|(agent, session)| self.world.pins_of(&agent, &session));
        for pin in pins.iter().flatten().filter(|pin| !pin.lifted) {
            if pins::merge(&mut self.rules().pins, pin) {
                self.store(pin);
            }
        }
        self.tell_standing()
    }

    /// Inherits the pins of a brief that the agent has fetched to carry the work on.
    pub(super) fn take_over_pins(&mut self, tool: &Tool, output: &str) {
        if let Action::Shell { command, .. } = &tool.call.action
            && let Some(source) = carried::source(output)
            && self.is_main()
            && (self.ledger().talk.is_carrying_on()
                || self.memory.carry.opening == Opening::Choosing)
            && carried::is_printed_by(&shell::understand(command, &[]), output)
        {
            self.inherit(Some(source));
        }
    }

    /// Stores the pins that the log shows and no hook saw: the agent's, and those typed while it
    /// was at work or before hooks were installed.
    pub(super) fn take_in_pins(&mut self) {
        let (ledger, by_agent) = (self.ledger(), self.config.hooks.agent_pins);
        let add = |seed, pin: &SessionPin| hash::chain(seed ^ u64::from(pin.lifted), &pin.text);
        let logged = ledger.pins.all.iter().fold(0, add);
        if self.is_main() && std::mem::replace(&mut self.memory.logged_pins, logged) != logged {
            for pin in self.rules().take_in(ledger, by_agent) {
                self.store_and_announce(&pin);
            }
        }
    }

    /// Tells the model of rules that were pinned or lifted outside its chat.
    pub(super) fn update_rules(&mut self) {
        // A pin that could not be read has not been lifted.
        if self.rules().errors.is_empty() {
            let in_force = self.rules().in_force();
            for start in self.memory.reminders.lifted(&in_force) {
                self.tell_agent(voice::lifted(&start));
            }
        }
        let mut new = self.standing();
        new.retain(|rule| !self.memory.reminders.knows(rule));
        if new.is_empty() {
            self.why("pins", "the model has been told of all that are in force");
        }
        self.tell_rules(Occasion::Added, &new);
    }

    pub(super) fn restate_rules(&mut self) {
        // The refactor playbook restates them by its own count.
        if self.playbook() != Some(Playbook::Refactor)
            && self.memory.reminders.is_due(self.ledger())
        {
            self.memory.reminders.restart(self.ledger());
            let rules = self.standing();
            self.tell_rules(Occasion::Again, &rules);
        }
    }

    pub(super) fn brief_subagent(&mut self) {
        let rules = self.standing();
        self.tell_rules(Occasion::Subagent, &rules);
    }

    /// The rules in force, but for those about files that have not been touched.
    pub(super) fn standing(&mut self) -> Vec<ActivePin> {
        let mut rules = self.rules().in_force();
        rules.retain(|rule| rule.path.is_none() || self.memory.reminders.knows(rule));
        rules
    }

    /// The same, for a caller that puts them in a text of its own.
    pub(super) fn tell_standing(&mut self) -> Vec<ActivePin> {
        let rules = self.standing();
        self.mark_told(&rules);
        rules
    }

    pub(super) fn tell_rules(&mut self, occasion: Occasion, rules: &[ActivePin]) {
        self.mark_told(rules);
        self.tell_agent(self.fitted(|room| voice::rules(occasion, rules, room)));
        self.report_left_out(rules);
    }

    pub(super) fn mark_told(&mut self, rules: &[ActivePin]) {
        if !rules.is_empty() {
            self.memory.reminders.tell(rules, self.ledger());
        }
    }

    pub(super) fn pin(&mut self, pin: &SessionPin) {
        if pins::merge(&mut self.rules().pins, pin) {
            self.store_and_announce(pin);
        }
    }

    fn unpin(&mut self, words: &str, time: Option<Millis>) {
        let in_force = self.rules().in_force();
        let texts: Vec<&str> = in_force.iter().map(|rule| rule.text.as_str()).collect();
        let quoted = text::excerpt(words, 60);
        let is_meant =
            |pin: &SessionPin| pin.lifted && pins::lift(words, &[&pin.text], time).is_ok();
        match pins::lift(words, &texts, time) {
            Ok(lifted) => {
                for pin in lifted {
                    self.pin(&pin);
                    let rule = in_force.iter().find(|rule| rule.text == pin.text);
                    if let Some(note) = rule.and_then(|rule| rule.note.as_ref()) {
                        self.tell_user(&format!(
                            "it stays in {note}, with any guard, until `derot pin --remove`"
                        ));
                    }
                }
            }
            // The log has already shown this very line.
            Err(0) if self.rules().pins.iter().any(is_meant) => {}
            Err(0) if self.lift_guess(words, time) => {}
            Err(0) if self.world.plain_rules().iter().any(|rule| rule.is_named_by(words)) => {
                self.tell_user(&format!("lifted for this session: \"{quoted}\""))
            }
            Err(0) => self.tell_user(&format!("no pin has \"{quoted}\"; see `derot pin --list`")),
            Err(n) => self.tell_user(&format!("{n} pins have \"{quoted}\", so none was lifted")),
        }
    }

    /// A sentence that only reads like a rule would otherwise be quoted to session after session.
    fn lift_guess(&mut self, words: &str, time: Option<Millis>) -> bool {
        let guesses = Vec::from_iter(self.ledger().talk.constraints.iter().map(|it| &*it.text));
        pins::lift(words, &guesses, time).map(|all| all.iter().for_each(|it| self.pin(it))).is_ok()
    }

    fn store(&mut self, pin: &SessionPin) {
        let failure = self.perform(Effect::StorePin(pin.clone())).err();
        self.rules().errors.extend(failure);
    }

    /// The model has seen the pin in the chat, so only the user is told.
    fn store_and_announce(&mut self, pin: &SessionPin) {
        self.store(pin);
        let words = text::excerpt(&pin.text, 200);
        self.tell_user(&match (pin.lifted, pin.by) {
            (true, _) => format!("lifted for this session: \"{words}\""),
            (_, By::User) => format!("pinned for this session: \"{words}\""),
            (_, By::Agent) => {
                format!("the agent pinned your words \"{words}\" (`unpin:` lifts it)")
            }
        });
        let rule = ActivePin { text: pin.text.clone(), path: None, note: None };
        match pin.lifted {
            true => self.memory.reminders.forget(&rule),
            false => self.mark_told(&[rule]),
        }
    }
}
