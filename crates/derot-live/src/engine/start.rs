//! What a session is told at its start. It gets another session's task only after a handoff and a
//! `/clear` that leaves no doubt which session that was. Otherwise its prompts decide, in `carry`.

use derot_text::{marks, text};

use super::Engine;
use crate::hook::Start;
use crate::memory::Sent;
use crate::voice;

impl Engine<'_> {
    pub(super) fn start(&mut self, how: Start) {
        if !self.is_main() {
            return self.brief_subagent();
        }
        self.take_in_pins();
        let has_history = matches!(how, Start::Resumed | Start::Forked);
        if has_history && (self.memory.started.is_some() || self.ledger().delivered.starts > 0) {
            self.why("start", "the session has had its start text");
            self.catch_up(false);
            return self.update_rules();
        }
        if how == Start::Cleared && self.follow_handoff().is_some() {
            return;
        }
        // The context may have been cleared for a plan. Some versions then fire no prompt's hook,
        // and the very first call must already be held against the rules.
        if let Some(cleared) = self.memory.cleared.clone().filter(|_| how == Start::Cleared) {
            self.carry_plain_rules(self.input.agent, &cleared);
        }
        let hint = (!has_history).then(|| self.world.earlier_work(self.memory.cleared.as_deref()));
        if self.greet(hint.flatten()) {
            self.await_delivery(Sent::Start);
        }
    }

    /// Says whether there were rules in it.
    pub(super) fn greet(&mut self, handoff: Option<voice::Hint>) -> bool {
        self.reopen_playbook();
        let rules = self.tell_standing();
        let start = voice::Start {
            ask_to_pin: self.config.hooks.agent_pins,
            handoff,
            withheld: !self.config.is_trusted && self.world.has_notes(),
            rules: &rules,
        };
        self.tell_agent(self.fitted(|room| start.text(room)));
        self.report_left_out(&rules);
        !rules.is_empty()
    }

    /// Gives the brief of the session that was cleared, if the user handed that one off.
    fn follow_handoff(&mut self) -> Option<()> {
        let cleared = self.world.cleared();
        self.memory.cleared = cleared.as_ref().map(|ending| ending.session.clone());
        let Some(ending) = cleared.filter(|ending| ending.handed_off) else {
            self.why("start", "no single session was handed off and then cleared");
            return None;
        };
        let start = voice::Start { ask_to_pin: self.config.hooks.agent_pins, ..Default::default() };
        let start = start.text(self.room()).unwrap_or_else(|| marks::START.to_owned());
        let brief = |room: usize| self.world.brief(&ending, room.saturating_sub(start.len() + 1));
        let text = self.fitted(|room| Some(format!("{start}\n{}", brief(room)?)))?;
        let rules = self.inherit(Some((ending.agent.clone(), ending.session.clone())));
        self.tell_user(&format!(
            "carrying on from the handoff of {}",
            text::short_id(&ending.session)
        ));
        self.await_delivery(Sent::Brief(text.clone()));
        self.tell_agent(text);
        self.report_left_out(&rules);
        Some(())
    }
}
