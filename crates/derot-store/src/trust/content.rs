//! All that trust covers in a checkout, as its files stand.

use derot_notes::constraints::{self, ProjectPin};
use derot_text::env::Env;
use derot_text::text;

use super::record::{Digest, InForce, TrustRecord, masked};
use super::{Asker, Trust, TrustedNotes, settings};
use crate::config::Config;
use crate::config::PROJECT_CONFIG;
use crate::config::setting::{Effect, Setting};
use crate::notes::{Note, NoteKind, Notes};
use crate::project::{self, Project};

/// A file that cannot be read adds nothing.
#[derive(Clone)]
pub struct Content {
    /// The config as it is written.
    pub config: Option<String>,
    pub settings: Vec<Setting>,
    /// The project's pins.
    pub pins: Vec<ProjectPin>,
    /// The items under a rules heading in its other notes, which a brief gives as rules too.
    pub other_rules: Vec<ProjectPin>,
    pub notes: Vec<Note>,
    state_path: String,
    private_handoff: Option<Note>,
}

/// What would change if the user accepted some `Content`. The texts are masked.
pub struct Difference {
    pub new_pins: Vec<ProjectPin>,
    pub removed_pins: Vec<ProjectPin>,
    pub new_settings: Vec<String>,
    pub removed_settings: Vec<String>,
}

impl Trust {
    pub fn difference(&self, content: &Content) -> Difference {
        let config = self.config();
        let files = Notes { project: &self.project, config: &config };
        let in_force = TrustedNotes::new(self.clone(), files, Asker::Agent).pins().in_force;
        let mut new_pins = Vec::new();
        for note in &content.notes {
            let rules = constraints::read(&text::plain(&note.text));
            let all = rules.iter().map(Digest::of_pin);
            let waiting = self.waiting_among(all, &note.path, &super::notes::digests);
            for pin in rules.iter().filter(|pin| waiting.contains(&Digest::of_pin(pin))).map(masked)
            {
                new_pins.extend((!new_pins.contains(&pin)).then_some(pin));
            }
        }
        let remaining: Vec<ProjectPin> = content.pins.iter().map(masked).collect();
        let removed_pins = in_force.into_iter().filter(|pin| !remaining.contains(pin)).collect();
        let (new_settings, removed_settings) = (config.waiting, config.kept);
        Difference { new_pins, removed_pins, new_settings, removed_settings }
    }
}

impl Content {
    pub fn read(env: &Env, project: &Project) -> Self {
        let config = Config::as_written(env, project);
        let notes = Notes { project, config: &config };
        let [state, progress, handoff] = [NoteKind::State, NoteKind::Progress, NoteKind::Handoff]
            .map(|kind| notes.shared(kind).ok()?);
        let rules = |note: &Note| constraints::read(&text::plain(&note.text));
        let path = project.inside(PROJECT_CONFIG).ok();
        let config = path.and_then(|path| project::read_lossy(&path).ok()?).map(|(text, _)| text);
        Self {
            settings: Setting::all_in(config.as_deref().unwrap_or_default()),
            config,
            pins: state.iter().flat_map(rules).collect(),
            other_rules: progress.iter().chain(&handoff).flat_map(rules).collect(),
            notes: [state, progress, handoff].into_iter().flatten().collect(),
            state_path: notes.shared_path(NoteKind::State),
            private_handoff: notes.local_handoff().ok().flatten(),
        }
    }

    /// Of its pins and settings.
    pub(super) fn digests(&self) -> impl Iterator<Item = Digest> {
        let settings = self.settings.iter().map(|setting| Digest::of_setting(&setting.line));
        self.pins.iter().chain(&self.other_rules).map(Digest::of_pin).chain(settings)
    }

    pub(super) fn in_force(&self) -> InForce {
        InForce {
            pins: self.pins.iter().map(|pin| (Digest::of_pin(pin), masked(pin))).collect(),
            settings: settings::in_force(self.settings.iter()),
            note: self.state_path.clone(),
            ..InForce::default()
        }
    }

    /// A record in which all of this content waits for trust. There are two exceptions: the notes'
    /// paths are accepted, since a command is about to write there, and harmless settings are
    /// judged later by their git history.
    pub(super) fn unseen(&self) -> TrustRecord {
        let mut record =
            TrustRecord { waiting: self.digests().collect(), ..TrustRecord::default() };
        for note in &self.notes {
            record.waiting.extend(text::plain(&note.text).lines().map(Digest::of_text));
        }
        record.waiting.extend(self.private_handoff.iter().map(|note| Digest::of_text(&note.text)));
        for setting in self.settings.iter().filter(|setting| setting.effect == Effect::Tunes) {
            record.waiting.remove(&Digest::of_setting(&setting.line));
        }
        let paths = self.settings.iter().filter(|setting| setting.effect == Effect::MovesNotes);
        record.accept(paths.map(|setting| Digest::of_setting(&setting.line)));
        record
    }
}
