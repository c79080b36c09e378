//! Reads the two config files, and leaves out what of the project's waits for the user's trust.

use std::collections::BTreeMap;
use std::path::Path;

use derot_session::guard::Source;
use derot_text::env::Env;

use super::Config;
use super::setting::{Effect, Setting};
use crate::Error;
use crate::config_file::PROJECT_CONFIG;
use crate::project::{self, Project};
use crate::trust::Trust;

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

    /// All that is valid, trusted or not.
    pub fn as_written(env: &Env, project: &Project) -> Self {
        let mut config = Self::of_user(env).0;
        config.add_project(project);
        config
    }

    pub(crate) fn of_user(env: &Env) -> (Self, Vec<Error>) {
        let mut config = Self::default();
        let added = Self::user_path(env).map(|path| config.add_file(&path, Source::User).1);
        (config, added.unwrap_or_default())
    }

    /// `heeds` says of a setting that waits whether this caller must do without it.
    fn trusted(env: &Env, trust: &Trust, heeds: impl Fn(&Setting) -> bool) -> (Self, Vec<Error>) {
        let (users, mut errors) = Self::of_user(env);
        let mut whole = users.clone();
        let (text, mut faults) = whole.add_project(trust.project());
        let settings = trust.sort_settings(&text, !faults.is_empty());
        errors.append(&mut faults);
        let masked = |all: &[Setting]| all.iter().map(Setting::masked).collect();
        (whole.waiting, whole.kept) = (masked(&settings.waiting), masked(&settings.kept));
        let (held, unheeded): (Vec<_>, Vec<_>) = settings.waiting.into_iter().partition(heeds);
        if held.is_empty() && settings.kept.is_empty() {
            return (whole, errors);
        }
        // The faults were found in the file as written, where their line numbers mean something.
        let mut config = users;
        config.add_settings(settings.kept.iter().chain(&settings.allowed).chain(&unheeded));
        for guard in held.iter().filter(|setting| setting.effect == Effect::Guards) {
            config.add(Path::new(PROJECT_CONFIG), &guard.line, Source::Untrusted);
        }
        let Self { warnings, waiting, kept, .. } = whole;
        (Self { warnings, waiting, kept, ..config }, errors)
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

    fn add_project(&mut self, project: &Project) -> (String, Vec<Error>) {
        // Most projects have none, and looking is cheaper than `inside`.
        if project.root.join(".derot").symlink_metadata().is_err() {
            return Default::default();
        }
        match project.inside(PROJECT_CONFIG) {
            Ok(path) => self.add_file(&path, Source::Project),
            Err(error) => (String::new(), vec![error]),
        }
    }

    /// Returns the file's text, and its faults.
    fn add_file(&mut self, path: &Path, source: Source) -> (String, Vec<Error>) {
        let read = match path.metadata() {
            Ok(found) if !found.is_file() => Err(Error::content(path, "it is not a file")),
            Err(e) if e.kind() == std::io::ErrorKind::NotFound => Ok(None),
            _ => project::read_lossy(path),
        };
        match read {
            Ok(Some((text, flaw))) => {
                self.warnings.extend(flaw.map(|flaw| flaw.to_string()));
                let errors = self.add(path, &text, source);
                (text, errors)
            }
            Ok(None) => Default::default(),
            Err(error) => (String::new(), vec![error]),
        }
    }
}
