//! Pins as they come and go in a live session, and when the model hears of them.

use derot_live::hook::Tool;
use derot_live::playbook::Playbook;
use derot_live::voice::{self, Occasion};
use derot_session::carried;
use derot_session::event::Action;
use derot_session::pins::{self, By, Order, Pin, Rule, Typed};
use derot_shell::shell;
use derot_store::inbox;
use derot_text::time::MINUTE;
use derot_text::{hash, marks, text};

use super::live::Live;

impl Live<'_> {
    pub fn hear_user(&mut self, words: &str) {
        if marks::is_brief(words) {
            if let Some((agent, session)) = carried::source(words) {
                self.inherit(agent, session);
            }
            // The brief has said them all.
            let rules = self.standing();
            return self.mark_told(&rules);
        }
        for (index, order) in Typed::read(words).orders.into_iter().enumerate() {
            // A millisecond apart, so that they keep their order.
            let time = Some(self.scene.app.now + index as i64);
            match order {
                Order::Pin(words) => match Pin::new(words, By::User, time) {
                    Some(pin) => self.pin(&pin),
                    None => self.tell_user(&format!(
                        "not pinned, as it is over {} characters: \"{}\"",
                        pins::MAX_CHARS,
                        text::excerpt(words, 40)
                    )),
                },
                Order::Unpin(words) => self.unpin(words, time),
            }
        }
    }

    /// Takes over the pins of the session that this one carries on.
    pub fn inherit(&mut self, agent: &str, session: &str) {
        let source = self.scene.state().map(|state| state.record(agent, session).pins().0);
        let (rules, record, _) = self.rules_and_rest();
        for pin in source.iter().flatten().filter(|pin| !pin.lifted) {
            rules.set(pin, record);
        }
    }

    /// Inherits the pins of a brief that the agent has fetched to carry the work on.
    pub fn take_over_pins(&mut self, tool: &Tool, output: &str) {
        if let Action::Shell { command, .. } = &tool.call.action
            && let Some((agent, session)) = carried::source(output)
            && self.is_main()
            && self.ledger().talk.is_carrying_on()
            && carried::is_printed_by(&shell::understand(command, &[]), output)
        {
            self.inherit(agent, session);
            // The brief has said them all.
            let rules = self.standing();
            self.mark_told(&rules);
        }
    }

    /// Stores the pins that the log shows and no hook saw: the agent's, and those typed while it
    /// was at work or before hooks were installed.
    pub fn take_in_pins(&mut self) {
        let add = |seed, pin: &Pin| hash::chain(seed ^ u64::from(pin.lifted), &pin.text);
        let logged = self.ledger().pins.all.iter().fold(0, add);
        if !self.is_main() || std::mem::replace(&mut self.memory.logged_pins, logged) == logged {
            return;
        }
        let by_agent = self.scene.config().hooks.agent_pins;
        let (rules, record, followed) = self.rules_and_rest();
        for pin in rules.take_in(&followed.session.analysis.ledger, by_agent, record) {
            self.announce(&pin);
        }
    }

    /// Carries out what the agent asked for with `derot pin`.
    pub fn read_inbox(&mut self) {
        let (scene, now) = (self.scene, self.scene.app.now);
        for letter in inbox::letters(scene.project()) {
            let Some(request) = &letter.request else { continue };
            self.widen();
            let is_ours = request.session.as_ref().map(|id| *id == scene.hook.session);
            let pin = self.ledger().pins.vouched(&request.pin, Some(now));
            match pin.filter(|_| scene.config().hooks.agent_pins) {
                Some(pin) if is_ours != Some(false) => self.pin(&pin),
                _ if is_ours == Some(true) => self.tell_agent(voice::not_pinned(&request.pin)),
                // It may be another session's, whose next hook will take it.
                _ if now - request.time < 10 * MINUTE => continue,
                _ => {}
            }
            letter.discard();
        }
    }

    /// Tells the model of rules that were pinned or lifted outside its chat.
    pub fn update_rules(&mut self) {
        if self.rules().errors.is_empty() {
            let in_force = self.rules().in_force();
            for start in self.memory.reminders.lifted(&in_force) {
                self.tell_agent(voice::lifted(&start));
            }
        }
        let mut new = self.standing();
        new.retain(|rule| !self.memory.reminders.knows(rule));
        self.mark_told(&new);
        self.tell_rules(Occasion::Added, &new);
    }

    pub fn restate_rules(&mut self) {
        let ledger = &self.followed.session.analysis.ledger;
        // The refactor playbook restates them by its own count.
        if self.scene.playbook() != Some(Playbook::Refactor) && self.memory.reminders.is_due(ledger)
        {
            self.memory.reminders.restart(Some(ledger));
            let rules = self.standing();
            self.tell_rules(Occasion::Again, &rules);
        }
    }

    pub fn brief_subagent(&mut self) {
        let rules = self.standing();
        self.mark_told(&rules);
        self.tell_rules(Occasion::Subagent, &rules);
    }

    /// The rules in force, but for those about files that have not been touched.
    pub fn standing(&mut self) -> Vec<Rule> {
        let mut rules = self.rules().in_force();
        rules.retain(|rule| rule.path.is_none() || self.memory.reminders.knows(rule));
        rules
    }

    pub fn mark_told(&mut self, rules: &[Rule]) {
        if !rules.is_empty() {
            self.memory.reminders.tell(rules, Some(&self.followed.session.analysis.ledger));
        }
    }

    fn pin(&mut self, pin: &Pin) {
        let (rules, record, _) = self.rules_and_rest();
        if rules.set(pin, record) {
            self.announce(pin);
        }
    }

    fn unpin(&mut self, words: &str, time: Option<i64>) {
        let in_force = self.rules().in_force();
        let texts: Vec<&str> = in_force.iter().map(|rule| rule.text.as_str()).collect();
        let quoted = text::excerpt(words, 60);
        let named = match pins::named(words, &texts) {
            Ok(named) => named,
            // The log has already shown this very line.
            Err(0)
                if self
                    .rules()
                    .pins
                    .iter()
                    .any(|pin| pin.lifted && pins::named(words, &[&pin.text]).is_ok()) =>
            {
                return;
            }
            Err(0) => {
                return self.tell_user(&format!("no pin has \"{quoted}\"; see `derot pin --list`"));
            }
            Err(n) => {
                return self.tell_user(&format!("{n} pins have \"{quoted}\", so none was lifted"));
            }
        };
        for rule in in_force.iter().filter(|rule| named.contains(&rule.text.as_str())) {
            self.pin(&Pin { text: rule.text.clone(), by: By::User, time, lifted: true });
            if let Some(note) = &rule.note {
                self.tell_user(&format!(
                    "it stays in {note}, with any guard, until `derot pin --remove`"
                ));
            }
        }
    }

    /// The model has seen it in the chat, so only the user is told.
    fn announce(&mut self, pin: &Pin) {
        let words = text::excerpt(&pin.text, 200);
        self.tell_user(&match (pin.lifted, pin.by) {
            (true, _) => format!("lifted for this session: \"{words}\""),
            (_, By::User) => format!("pinned for this session: \"{words}\""),
            (_, By::Agent) => {
                format!("the agent pinned your words \"{words}\" (`unpin:` lifts it)")
            }
        });
        let rule = Rule { text: pin.text.clone(), path: None, note: None };
        match pin.lifted {
            true => self.memory.reminders.forget(&rule),
            false => self.mark_told(&[rule]),
        }
    }
}
