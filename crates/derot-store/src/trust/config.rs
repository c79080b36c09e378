//! Loads the config without those of the project's settings that wait for the user's trust.

use std::collections::BTreeMap;
use std::path::Path;

use derot_session::guard::Source;
use derot_text::env::Env;

use super::Trust;
use crate::Error;
use crate::config::setting::{Effect, Setting};
use crate::config::{Config, PROJECT_CONFIG};
use crate::project::Project;

impl Config {
    /// For ordinary commands, to which any fault is an error. The user runs them on purpose, so in a
    /// project that they have not reviewed only a setting that loosens a guard waits.
    pub fn load(env: &Env, project: Option<&Project>) -> Result<Self, Error> {
        let (config, errors) = match project.map(|project| Trust::of(env, project)) {
            None => Self::of_user(env),
            Some(trust) => Self::trusted(env, &trust, |setting| match setting.effect {
                Effect::MovesNotes | Effect::Quiets => trust.is_reviewed(),
                effect => effect == Effect::Loosens,
            }),
        };
        errors.into_iter().next().map_or(Ok(config), Err)
    }

    /// All that is valid and trusted, and what is not valid. A guard that waits still denies, but
    /// its words reach no model.
    pub fn for_hooks(env: &Env, trust: &Trust) -> (Self, Vec<Error>) {
        Self::trusted(env, trust, |_| true)
    }

    /// `is_held` says whether this caller must do without a setting that waits for trust.
    fn trusted(env: &Env, trust: &Trust, is_held: impl Fn(&Setting) -> bool) -> (Self, Vec<Error>) {
        let (users, mut errors) = Self::of_user(env);
        let mut whole = users.clone();
        let (text, mut faults) = whole.add_project(trust.project());
        let settings = trust.sort_settings(&text, !faults.is_empty());
        errors.append(&mut faults);
        let masked = |all: &[Setting]| all.iter().map(Setting::masked).collect();
        (whole.waiting, whole.kept) = (masked(&settings.waiting), masked(&settings.kept));
        let (held, tolerated): (Vec<_>, Vec<_>) = settings.waiting.into_iter().partition(is_held);
        if held.is_empty() && settings.kept.is_empty() {
            return (whole, errors);
        }
        // The faults were found in the file as written, where their line numbers mean something.
        let mut config = users;
        config.add_settings(settings.kept.iter().chain(&settings.allowed).chain(&tolerated));
        for guard in held.iter().filter(|setting| setting.effect == Effect::Guards) {
            config.add(Path::new(PROJECT_CONFIG), &guard.line, Source::Untrusted);
        }
        (config.warnings, config.waiting, config.kept) =
            (whole.warnings, whole.waiting, whole.kept);
        (config, errors)
    }

    fn add_settings<'a>(&mut self, settings: impl Iterator<Item = &'a Setting>) {
        // Thresholds rank against each other within a file, so these are added as one.
        let mut tuning = BTreeMap::new();
        for setting in settings {
            match setting.effect {
                Effect::Tunes => drop(tuning.insert(setting.key(), format!("{}\n", setting.line))),
                _ => drop(self.add(Path::new(PROJECT_CONFIG), &setting.line, Source::Project)),
            }
        }
        let tuning: String = tuning.into_values().collect();
        self.add(Path::new(PROJECT_CONFIG), &tuning, Source::Project);
    }
}
