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
    /// Loads the config for ordinary commands, which treat any fault as an error. The user runs
    /// them on purpose, so in an unreviewed project only settings that loosen a guard are held
    /// back.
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

    /// Loads all settings that are valid and trusted, and returns the errors beside them. An
    /// untrusted guard still denies calls, but its text never reaches a model.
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
        // Build the config again from the settings that count. Errors come from the first pass,
        // which has the right line numbers.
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
