//! Gives a new session the brief of the earlier one that its first prompts continue.

use derot_session::carried::Carried;
use derot_session::ledger::work::{Activity, Work};
use derot_text::marks;
use derot_text::time::{MINUTE, Millis};
use derot_views::carry::{Choice, Earlier, Opening, Wish};

use super::Engine;
use crate::memory::Sent;
use crate::voice::{self, Occasion, carry};

/// After this many prompts, or this long, "where were we?" asks about the session itself.
const FIRST_PROMPTS: u8 = 3;
const FIRST_MINUTES: Millis = 30 * MINUTE;

impl Engine<'_> {
    /// Says whether it gave a brief. That takes the place of a start text that `is_held`.
    pub(super) fn carry_on(&mut self, words: Option<&str>, is_held: bool) -> bool {
        let Some(opening) = self.chance_to_carry_on() else { return false };
        self.memory.carry.prompts += 1;
        self.memory.carry.since.get_or_insert(self.input.now);
        // What a machine wrote, such as a run's task, says all that the session should know.
        let Some(words) = words.filter(|words| !marks::is_brief(words)) else {
            self.memory.carry.prompts = FIRST_PROMPTS;
            return false;
        };
        let wish = Wish::of(words, opening);
        self.memory.carry.opening = wish.leaves();
        if !wish.may_continue() {
            self.why("carry on", "the prompt points to no earlier work");
            return false;
        }
        let recent = self.world.recent();
        match wish.choose(&recent) {
            Choice::NewWork => {
                let count = recent.sessions.len();
                self.why("carry on", format!("none fits, of {count} on this branch that did work"));
            }
            Choice::Several(fitting) => {
                self.memory.carry.opening = Opening::Choosing;
                self.tell_user(&carry::several_for_user(&fitting));
                self.tell_agent(carry::several(&fitting));
            }
            Choice::One(earlier) if earlier.is_live => self.tell_user(&carry::live(earlier)),
            Choice::One(earlier) => return self.take_over(earlier, is_held).is_some(),
        }
        false
    }

    /// A session that was started on a plan gets the rules of the one that made it. It gets no brief,
    /// since the user cleared the context so that only the plan is left.
    pub(super) fn follow_plan(&mut self) {
        let named = self.hook.planned_in.as_ref().or(self.ledger().about.planned_in.as_ref());
        let is_open =
            self.memory.carry.from.is_none() && self.is_main() && self.config.hooks.carry_on;
        let Some(id) = named.filter(|id| is_open && **id != self.hook.session) else { return };
        let earlier =
            Earlier { agent: self.input.agent.to_owned(), id: id.clone(), ..Earlier::default() };
        // A brief has the user's sentences that read like rules, without those that were lifted.
        let brief = self.world.brief_of(&earlier, self.room()).unwrap_or_default();
        let known = self.standing();
        let mut pins = self.inherit(Some((earlier.agent.clone(), earlier.id.clone())));
        pins.retain(|pin| !known.contains(pin));
        let mut said = Vec::from_iter(self.memory.carry.rules.iter().map(|it| it.sentence.clone()));
        said.dedup();
        for (guess, _) in Carried::from_brief(&brief).rules {
            said.extend((!said.iter().any(|it| it.contains(&guess))).then_some(guess));
        }
        said.retain(|sentence| pins.iter().all(|pin| pin.text != *sentence));
        if pins.is_empty() && said.is_empty() {
            return self
                .why("carry on", format!("{} made the plan, and had no rule", earlier.name()));
        }
        self.tell_user(&carry::rules_taken_over(&earlier));
        self.tell_rules(Occasion::Added, &pins);
        self.tell_agent(carry::said_while_planning(&said));
    }

    /// `None` unless the session is at its first prompts, and has no work of its own.
    fn chance_to_carry_on(&self) -> Option<Opening> {
        let (carry, ledger) = (&self.memory.carry, self.ledger());
        let is_early = carry.prompts < FIRST_PROMPTS
            && ledger.talk.turns.0 <= FIRST_PROMPTS.into()
            && (carry.opening == Opening::Fresh
                || carry.since.is_none_or(|since| self.input.now - since < FIRST_MINUTES));
        let has_brief = carry.from.is_some() || ledger.talk.carried.is_some();
        // An agent that was told to continue, and got nothing, looks around a good deal.
        let mut activity = Activity::of(ledger);
        activity.catching_up = true;
        let is_open = is_early && !has_brief && activity.work() < Work::Worked;
        // A session that was forked, or begun without hooks, has prompts that were not counted.
        let is_unseen = carry.prompts == 0 && ledger.counts.responses > 0;
        (is_open && self.is_main() && self.config.hooks.carry_on).then_some(if is_unseen {
            Opening::Begun
        } else {
            carry.opening
        })
    }

    fn take_over(&mut self, earlier: &Earlier, is_held: bool) -> Option<()> {
        let start = voice::Start {
            ask_to_pin: is_held && self.config.hooks.agent_pins,
            withheld: is_held && !self.config.is_trusted && self.world.has_notes(),
            ..Default::default()
        };
        let start = start.text(self.room()).unwrap_or_else(|| marks::START.to_owned());
        let lead = format!("{start} {}\n", carry::TAKEN_OVER);
        let brief = |room: usize| self.world.brief_of(earlier, room.saturating_sub(lead.len()));
        let Some(text) = self.fitted(|room| Some(format!("{lead}{}", brief(room)?))) else {
            self.why("carry on", format!("no brief could be made of {}", earlier.name()));
            return None;
        };
        let rules = self.inherit(Some((earlier.agent.clone(), earlier.id.clone())));
        self.tell_user(&carry::taken_over(earlier));
        self.await_delivery(Sent::Brief(text.clone()));
        self.tell_agent(text);
        self.report_left_out(&rules);
        Some(())
    }
}
