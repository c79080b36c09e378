//! What a session is told at its start. Only a `/clear` that leaves no doubt gets another
//! session's task.

use derot_live::hook::Start;
use derot_live::voice;
use derot_store::endings::Ending;
use derot_store::notes::{Kind, Note};
use derot_text::{marks, text};
use derot_views::handoff::Stamp;

use super::live::Live;
use super::memory::What;
use crate::session::brief;
use crate::view;

impl Live<'_> {
    pub fn start(&mut self, how: Start) {
        if !self.is_main() {
            return self.brief_subagent();
        }
        self.take_in_pins();
        let has_history = matches!(how, Start::Resumed | Start::Forked);
        if has_history && (self.memory.started.is_some() || self.ledger().delivered.starts > 0) {
            self.keep_up(false);
            return self.update_rules();
        }
        if let Some(text) = (how == Start::Cleared).then(|| self.brief()).flatten() {
            self.owe(What::Brief(text.clone()));
            self.tell_agent(text);
            let rules = self.standing();
            return self.report_left_out(&rules);
        }
        if self.greet(if has_history { None } else { self.hint() }) {
            self.owe(What::Start);
        }
    }

    /// Whether there were rules in it.
    pub fn greet(&mut self, handoff: Option<voice::Hint>) -> bool {
        self.reopen_playbook();
        let rules = self.standing();
        self.mark_told(&rules);
        let notes = self.scene.notes();
        let exists = |kind| notes.project.root.join(notes.shared_path(kind)).exists();
        let start = voice::Start {
            ask_to_pin: notes.config.hooks.agent_pins,
            handoff,
            withheld: !self.scene.trust.has_record()
                && [Kind::State, Kind::Handoff, Kind::Progress].into_iter().any(exists),
            rules: &rules,
        };
        self.tell_agent(self.fitted(|room| start.text(room)));
        self.report_left_out(&rules);
        !rules.is_empty()
    }

    fn brief(&mut self) -> Option<String> {
        let (scene, state) = (self.scene, self.scene.state()?);
        let cleared = state.take_cleared(scene.project(), scene.agent.name(), scene.app.now);
        self.memory.cleared = cleared.as_ref().map(|ending| ending.session.clone());
        let Ending { agent, session, .. } = cleared.filter(|ending| ending.handed_off)?;
        let saved = scene.journal.kept(state.record(&agent, &session).handoff())??;
        let notes = scene.trusted_notes();
        let shared = |kind| scene.journal.kept(notes.shared(kind))?;
        // The project's note is the one that the agent can open, if it is still of that session.
        let own = notes.handoff().ok().flatten();
        let path = match own.filter(|note| is_of(note, &agent, &session)) {
            Some(note) => note.path,
            None => view::short_path(&scene.app, &saved.path),
        };
        let sources = brief::Notes {
            state: shared(Kind::State),
            progress: shared(Kind::Progress),
            handoff: Some(Note { path, ..saved }),
        };
        self.inherit(&agent, &session);
        let rules = self.standing();
        self.mark_told(&rules);
        let ask_to_pin = scene.config().hooks.agent_pins;
        let start = voice::Start { ask_to_pin, ..voice::Start::default() }.text(self.room());
        let start = start.unwrap_or_else(|| marks::START.to_owned());
        let brief =
            |room: usize| sources.brief(scene.project(), room.saturating_sub(start.len() + 1));
        let text = self.fitted(|room| Some(format!("{start}\n{}", brief(room))))?;
        self.tell_user(&format!("carrying on from the handoff of {}", text::short_id(&session)));
        Some(text)
    }
}

pub fn is_of(note: &Note, agent: &str, session: &str) -> bool {
    Stamp::find(&note.text).is_ok_and(|stamp| stamp.is_some_and(|it| it.is_of(agent, session)))
}
