//! What earlier sessions have taught: the fix for an error that comes back, the traps that the user
//! has accepted, and now and then a word to the user of new proposals.

use derot_learn::errors::Message;
use derot_session::event::{Action, ToolResult};
use derot_text::marks::SIGNATURE;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};

use super::Engine;
use crate::effect::Effect;
use crate::hook::{Start, Tool};
use crate::memory::Mentioned;

const WEEK: Millis = 7 * 24 * 60 * MINUTE;
/// The latest so many are told at a start. The others speak when their error comes.
const MAX_TRAPS: usize = 5;
const MAX_TRAP_CHARS: usize = 300;

impl Engine<'_> {
    pub(super) fn learn_at_start(&mut self, how: Start) {
        if !self.is_main() || !matches!(how, Start::New | Start::Cleared) {
            return;
        }
        let traps = self.world.traps();
        if !traps.is_empty() {
            let latest = traps.iter().rev().take(MAX_TRAPS);
            let lines = latest.map(|it| format!("\n- {}", text::excerpt(&it.text, MAX_TRAP_CHARS)));
            self.tell_agent(format!("{SIGNATURE} Known traps here:{}", lines.collect::<String>()));
        }
        if self.config.hooks.known_errors {
            self.world.read_history();
        }
        if self.config.hooks.mention_proposals && self.input.channels.user {
            self.mention_proposals();
        }
    }

    pub(super) fn recognise_error(&mut self, tool: &Tool, result: &ToolResult) {
        let Action::Shell { command, .. } = &tool.call.action else { return };
        let is_on = self.config.hooks.known_errors && self.room() > 0;
        let Some(message) = is_on.then(|| Message::of(result)).flatten() else { return };
        if self.memory.known_errors.contains(&message.key) {
            return self.why("known-error", "the session has been told of this one");
        }
        let trap = self.world.traps().iter().find(|it| it.known.key == message.key);
        let line = match trap {
            Some(trap) => trap.known.fix_for(command, &message, result).map(|_| {
                format!("{SIGNATURE} Known error: {}", text::excerpt(&trap.text, MAX_TRAP_CHARS))
            }),
            None => self.world.known_error(message.key).and_then(|mut known| {
                known.fixes.retain(|fix| fix.session != self.hook.session);
                Some(known.fix_for(command, &message, result)?.line())
            }),
        };
        match line {
            Some(line) => {
                self.memory.known_errors.push(message.key);
                self.tell_agent(line);
            }
            None => self.why("known-error", "no earlier session got past this one"),
        }
    }

    fn mention_proposals(&mut self) {
        let mentioned = self.world.mentioned();
        if mentioned.time.is_some_and(|time| self.input.now - time < WEEK) {
            return self.why("learn", "the user was shown proposals less than a week ago");
        }
        let new = Vec::from_iter(
            self.world.proposals().iter().filter(|it| !mentioned.ids.contains(&it.id)),
        );
        let Some(best) = new.first() else { return };
        let ids = new.iter().map(|it| it.id.clone()).collect();
        // If this cannot be saved, stay silent: otherwise it would be said at every start.
        if self
            .perform(Effect::MarkMentioned(Mentioned { time: Some(self.input.now), ids }))
            .is_ok()
        {
            self.tell_user(&format!(
                "past sessions suggest {}: \"{}\" ({}). See `derot learn`",
                if new.len() == 1 {
                    "a change".to_owned()
                } else {
                    format!("{} changes, such as", new.len())
                },
                text::shorten(&best.text, 120),
                best.why
            ));
        }
    }
}
