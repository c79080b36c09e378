//! What a session's size and faults are cause to say: notices for the user, a line for the agent.

use derot_live::voice;
use derot_session::ledger::context::Size;

use super::live::Live;

impl Live<'_> {
    pub fn watch_faults(&mut self) {
        let (scene, session) = (self.scene, &self.followed.session);
        let mut findings = session.health(&scene.app, scene.config()).findings;
        // It rests on no check having run.
        findings
            .retain(|finding| self.followed.complete || finding.signal.name != "unproven-claim");
        let settings = session.settings(&scene.app, scene.config());
        let fault = self.memory.faults.news(&findings, &session.analysis.ledger, &settings);
        self.tell_agent(fault.as_ref().map(voice::fault));
    }

    /// A pause needs a turn that is under way.
    pub fn watch_size(&mut self, mid_turn: bool) {
        let (scene, session) = (self.scene, &self.followed.session);
        let Some(used) = self.ledger().size() else { return };
        // The size is from before a compaction that the log has yet to show.
        if !self.is_main() || self.memory.compactions.is_pending(self.ledger()) {
            return;
        }
        let (settings, window) = (
            session.settings(&scene.app, scene.config()),
            session.window(&scene.app, scene.config()),
        );
        let moment = derot_session::moment::Moment::of(self.ledger());
        let heard = self.channels.user && !settings.is_muted("context-budget");
        let notice = heard.then(|| self.memory.levels.notice(used, &window, &settings, &moment));
        let notice = notice.unwrap_or_default();
        if mid_turn && self.memory.levels.pause(used.tokens, &window, &settings) {
            return self.pause(used);
        }
        if notice.crossed {
            self.save_handoff(false);
        }
        notice.text.iter().for_each(|text| self.tell_user(text));
    }

    fn pause(&mut self, used: Size) {
        let next = match self.save_handoff(true) {
            Some(()) => "A handoff is saved: `derot resume` starts a fresh session on it",
            None => "Run `derot handoff` for a fresh session",
        };
        let text = format!("paused at {used} of context, as you set. {next}, or carry on here.");
        if self.channels.pause {
            self.answer.pause = Some(format!("derot: {text}"));
        } else {
            self.tell_agent(voice::pause());
            self.tell_user(&text);
        }
    }
}
