//! Before and after each tool call. Most calls need no answer, and must find that out fast.

use derot_session::event::Action;
use derot_session::guard::{self, Glob};
use derot_session::ledger::context::BYTES_PER_TOKEN;

use super::Engine;
use crate::hook::Tool;
use crate::memory::Delegating;
use crate::playbook::Playbook;
use crate::voice::{self, Occasion};

/// Hosts show no more of a file than about this many tokens in one read.
const MAX_READ: u64 = 25_000;

impl Engine<'_> {
    /// Whether a call that is about to run needs the session's memory and log at all.
    pub(super) fn needs_session(&self, tool: &Tool) -> bool {
        self.hides_subagent(tool)
            || !self.rules_at_stake(tool).is_empty()
            || self.playbook() == Some(Playbook::MultiFile) && !self.written(tool).is_empty()
            || self.room() > 0 && (self.read_size(tool).is_some() || !self.scopes(tool).is_empty())
    }

    pub(super) fn before_tool(&mut self, tool: &Tool) {
        self.follow_plan();
        if self.keep_to_rules(tool) {
            return;
        }
        if self.hides_subagent(tool) {
            self.memory.delegating = Some(Delegating::Untold);
        }
        if self.room() == 0 {
            return;
        }
        self.load_scoped_rules(tool);
        if let Some((size, used)) = self.read_size(tool).zip(self.ledger().size()) {
            let window = self.session().window();
            if self.is_main() && self.memory.levels.hint(used.tokens, size, &window) {
                self.tell_agent(voice::large_read(size, used, window.budget));
            }
        }
    }

    pub(super) fn after_tool(&mut self, tool: &Tool, output: &str) {
        match self.memory.delegating {
            Some(_) if self.hides_subagent(tool) => self.memory.delegating = None,
            Some(Delegating::Untold) => {
                self.memory.delegating = Some(Delegating::Told);
                return self.brief_subagent();
            }
            Some(Delegating::Told) => return self.why("session", "the call may be a subagent's"),
            None => {}
        }
        if self.room() == 0 {
            return self.why("answer", "this hook cannot reach the model");
        }
        if self.input.channels.user {
            self.answer_pin_lines();
            self.read_pin_requests();
        }
        self.follow_plan();
        self.take_over_pins(tool, output);
        self.store_plain_rules(None);
        self.catch_up(false);
        self.load_scoped_rules(tool);
        self.restate_rules();
        self.watch_faults();
        self.watch_size(true);
    }

    fn load_scoped_rules(&mut self, tool: &Tool) {
        let scopes = self.scopes(tool);
        if scopes.is_empty() {
            return;
        }
        let mut rules = self.rules().in_force();
        rules.retain(|rule| {
            rule.path.as_ref().is_some_and(|path| scopes.contains(path))
                && !self.memory.reminders.knows(rule)
        });
        self.tell_rules(Occasion::Touched, &rules);
    }

    fn hides_subagent(&self, tool: &Tool) -> bool {
        matches!(tool.call.action, Action::Delegate { .. }) && !self.input.host.names_subagents
    }

    /// The patterns that this call's files match, among those that a project's pin may have.
    fn scopes(&self, tool: &Tool) -> Vec<String> {
        let mut scopes = self.world.pin_scopes();
        if !scopes.is_empty() {
            let touched = self.with_attempt(tool, guard::touched);
            scopes.retain(|glob| touched.iter().any(|path| Glob::new(glob).matches(path)));
        }
        scopes
    }

    /// The tokens that a read would add, if the user asked for hints.
    fn read_size(&self, tool: &Tool) -> Option<u64> {
        let path = match &tool.call.action {
            _ if !self.config.hooks.read_hint => return None,
            Action::Read { path } => path,
            Action::Shell { command, .. } => command.trim().strip_prefix("cat ")?,
            _ => return None,
        };
        let bytes = self.world.size(&self.hook.cwd.join(path))?;
        Some(((bytes as f64 / BYTES_PER_TOKEN) as u64).min(MAX_READ))
    }
}
