//! What a session's size and faults are cause to say: notices for the user, a line for the agent.

use derot_session::ledger::context::Size;
use derot_session::moment::Moment;

use super::{Engine, Reason};
use crate::voice;

impl Engine<'_> {
    pub(super) fn watch_faults(&mut self) {
        let session = self.session();
        let findings = session.health().findings;
        if let Some(fault) = self.memory.faults.news(&findings, self.ledger(), &session.settings) {
            self.tell_agent(voice::fault(&fault));
            return self.reasons.push(Reason::Fault(fault));
        }
        let active = findings.iter().filter(|it| it.active).map(|it| it.signal.name);
        self.why(
            "faults",
            match Vec::from_iter(active).join(", ") {
                names if names.is_empty() => "no signal is active".to_owned(),
                names => format!("active, but said before, old or not for the agent: {names}"),
            },
        );
    }

    /// A pause needs a turn that is under way.
    pub(super) fn watch_size(&mut self, mid_turn: bool) {
        let (session, ledger) = (self.session(), self.ledger());
        let is_current = !self.memory.compactions.is_pending(ledger);
        let Some(used) = ledger.size().filter(|_| is_current && self.is_main()) else {
            return self.why("size", "the main session's present size is not known to this hook");
        };
        let (settings, window, moment) = (&session.settings, session.window(), Moment::of(ledger));
        let is_heard = self.input.channels.user && !settings.is_muted("context-budget");
        let notice = is_heard.then(|| self.memory.levels.notice(used, &window, settings, &moment));
        let notice = notice.unwrap_or_default();
        if mid_turn && self.memory.levels.pause(used.tokens, &window, settings) {
            return self.pause(used);
        }
        if notice.crossed {
            self.save_handoff(false);
        }
        match notice.text {
            Some((fact, advice)) => {
                self.tell_user(&format!("{fact}. {advice}"));
                self.reasons.push(Reason::Notice(fact));
            }
            None if !is_heard => {
                self.why("size", "notices are muted, or this hook cannot show one")
            }
            None => self.why("size", format!("{used}, with no notice due")),
        }
    }

    fn pause(&mut self, used: Size) {
        let next = match self.save_handoff(true) {
            true => "A handoff is saved: `derot resume` starts a fresh session on it",
            false => "Run `derot handoff` for a fresh session",
        };
        let text = format!("paused at {used} of context, as you set. {next}, or carry on here.");
        if self.input.channels.pause {
            self.answer.pause = Some(format!("derot: {text}"));
        } else {
            self.tell_agent(voice::pause());
            self.tell_user(&text);
        }
    }
}
