//! Saves a session's private handoff: at its end, and whenever an end may be near.

use derot_session::ledger::work::{Activity, Work};
use derot_store::cache::Cache;
use derot_store::endings::Ending;
use derot_store::notes::Note;
use derot_store::trust::{Asker, TrustedNotes};
use derot_text::time::Millis;

use super::live::Live;
use super::start::is_of;
use crate::session::draft::Handoff;

/// A user who asks for more than this after a handoff has gone on with the session instead.
const AFTERTHOUGHTS: usize = 2;

impl Live<'_> {
    pub fn end(&mut self, cleared: bool) {
        let scene = self.scene;
        self.save_handoff(false);
        if let Some(state) = scene.state().filter(|_| cleared && self.is_main()) {
            scene.journal.kept(state.note_cleared(scene.project(), &self.ending()));
        }
        if let Some(record) = self.record.as_ref().filter(|_| self.is_main()) {
            scene.journal.kept(record.note_end());
        }
        Cache::open(&scene.app.env).iter().for_each(Cache::prune_slots);
    }

    /// `None` if nothing was saved.
    pub fn save_handoff(&mut self, on_purpose: bool) -> Option<()> {
        self.widen();
        let (scene, ledger) = (self.scene, self.ledger());
        let begun = ledger.talk.requests.total() + ledger.files.edits > 0;
        (begun && self.is_main() && self.followed.whole).then_some(())?;
        self.take_in_pins();
        let note = self.own_note();
        let (rules, record, followed) = self.rules_and_rest();
        let (record, session) = (record?, &followed.session);
        // Either may hold the user's own edits.
        let old = note.or_else(|| record.handoff().ok()?);
        let log = session.log.path.to_string_lossy();
        let handoff = Handoff::with_rules(&scene.app, session, &log, &scene.notes(), rules);
        let page = scene.journal.kept(handoff.and_then(|handoff| handoff.page(old.as_ref())))?;
        scene.journal.kept(record.keep_handoff(&page.text, on_purpose))?;
        scene.journal.kept(scene.state()?.note_saved(scene.project(), &self.ending()))
    }

    fn ending(&self) -> Ending {
        let (scene, ledger) = (self.scene, self.ledger());
        let noted = self.own_note().and_then(|note| note.modified);
        let handed_off = self.record.as_ref().and_then(|record| record.handed_off()).max(noted);
        let asked_since = |time: Millis| {
            ledger.talk.requests.iter().filter(|it| it.quote.place.time > Some(time)).count()
        };
        Ending {
            agent: scene.agent.name().to_owned(),
            session: scene.hook.session.clone(),
            time: scene.app.now,
            started: self.memory.started.unwrap_or(scene.app.now),
            worked: Activity::of(ledger).work() == Work::Worked,
            handed_off: handed_off.is_some_and(|time| asked_since(time) <= AFTERTHOUGHTS),
        }
    }

    /// The project's handoff, if it is of this session. A stranger cannot know the session's id.
    fn own_note(&self) -> Option<Note> {
        let is_own = |note: &Note| is_of(note, self.scene.agent.name(), &self.scene.hook.session);
        // Most notes are another session's, and that is cheaper to find out than what is trusted.
        self.scene.notes().handoff().ok()?.filter(is_own)?;
        let notes = TrustedNotes::new(self.scene.trust.clone(), self.scene.notes(), Asker::User);
        notes.handoff().ok()?.filter(is_own)
    }
}
