//! The user's config, with the project's laid over it.

use std::collections::BTreeMap;
use std::path::Path;

use derot_core::env::Env;
use derot_core::settings::{Profile, Settings};
use derot_core::time::Millis;
use serde::Deserialize;

use crate::Error;
use crate::project::{self, Project};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    /// Commands to treat as checks, besides the known runners.
    pub checks: Vec<String>,
    /// Signals that give no finding.
    pub muted: Vec<String>,
    pub hooks: Hooks,
    pub notes: NotePaths,
    /// About keys that this version does not know. They are no error: a newer derot may.
    pub warnings: Vec<String>,
    /// The user's, then the project's.
    files: Vec<File>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct NotePaths {
    pub handoff: Option<String>,
    pub state: Option<String>,
    pub progress: Option<String>,
}

/// What hooks do besides restoring and guarding. `None` leaves it at its default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Hooks {
    pub stop_gate: Option<bool>,
    pub agent_pins: Option<bool>,
    pub read_hint: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct File {
    version: Option<u32>,
    profile: Option<Profile>,
    checks: Vec<String>,
    mute: Vec<String>,
    hooks: Hooks,
    notes: NotePaths,
    thresholds: Thresholds,
    /// By a part of the model's name.
    models: BTreeMap<String, Thresholds>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
struct Thresholds {
    window: Option<Tokens>,
    usable_window: Option<Tokens>,
    working_budget: Option<Tokens>,
    compact_at: Option<Share>,
    alert_at: Option<Share>,
    pause_at: Option<Share>,
    cooldown: Option<Span>,
    max_consecutive_errors: Option<Streak>,
}

impl Config {
    pub fn load(env: &Env, project: Option<&Project>) -> Result<Self, Error> {
        let users = env.xdg("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("derot/config.toml"));
        let projects = project.map(|project| project.inside(".derot/config.toml")).transpose()?;
        let mut config = Self::default();
        for path in users.into_iter().chain(projects) {
            if let Some(text) = project::read_text(&path)? {
                config.add(&path, text.trim_start_matches('\u{feff}'))?;
            }
        }
        Ok(config)
    }

    /// `profile` is the one given on the command line.
    pub fn settings(&self, model: Option<&str>, profile: Option<Profile>) -> Settings {
        let chosen = profile.or(self.files.iter().rev().find_map(|file| file.profile));
        let (profile, muted) = (chosen.unwrap_or_default(), self.muted.clone());
        let mut settings = Settings { profile, muted, ..Settings::default() };
        for file in &self.files {
            let fits = |name: &&String| model.is_some_and(|model| model.contains(name.as_str()));
            let mut names: Vec<&String> = file.models.keys().filter(fits).collect();
            names.sort_by_key(|name| name.len());
            file.thresholds.apply(&mut settings);
            names.into_iter().for_each(|name| file.models[name].apply(&mut settings));
        }
        settings
    }

    fn add(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let invalid = |e: toml::de::Error| Error::Content {
            path: path.to_owned(),
            line: e.span().and_then(|at| text.get(..at.start)).map(|t| t.matches('\n').count() + 1),
            cause: e.message().trim().replace('\n', "; "),
        };
        let parsed = toml::de::Deserializer::parse(text).map_err(invalid)?;
        let unknown = |key: serde_ignored::Path<'_>| {
            self.warnings.push(format!("{}: unknown key `{key}`", path.display()));
        };
        let file: File = serde_ignored::deserialize(parsed, unknown).map_err(invalid)?;
        if let Some(version) = file.version.filter(|version| *version > VERSION) {
            return Err(Error::content(path, format!("version {version} needs a newer derot")));
        }
        self.checks.extend(file.checks.iter().filter(|check| !check.trim().is_empty()).cloned());
        self.muted.extend(file.mute.iter().cloned());
        self.hooks = Hooks {
            stop_gate: file.hooks.stop_gate.or(self.hooks.stop_gate),
            agent_pins: file.hooks.agent_pins.or(self.hooks.agent_pins),
            read_hint: file.hooks.read_hint.or(self.hooks.read_hint),
        };
        self.notes = NotePaths {
            handoff: file.notes.handoff.clone().or(self.notes.handoff.take()),
            state: file.notes.state.clone().or(self.notes.state.take()),
            progress: file.notes.progress.clone().or(self.notes.progress.take()),
        };
        self.files.push(file);
        Ok(())
    }
}

impl Thresholds {
    fn apply(&self, to: &mut Settings) {
        to.window = self.window.map(|n| n.0).or(to.window);
        to.usable_window = self.usable_window.map(|n| n.0).or(to.usable_window);
        to.working_budget = self.working_budget.map(|n| n.0).or(to.working_budget);
        to.compact_at = self.compact_at.map(|n| n.0).or(to.compact_at);
        to.alert_at = self.alert_at.map(|n| n.0).or(to.alert_at);
        to.pause_at = self.pause_at.map(|n| n.0).or(to.pause_at);
        to.cooldown = self.cooldown.map(|n| n.0).or(to.cooldown);
        to.max_consecutive_errors =
            self.max_consecutive_errors.map(|n| n.0).or(to.max_consecutive_errors);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Tokens(u64);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Share(f64);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Streak(u32);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Span(Millis);

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let units = [("s", 1e3), ("min", 6e4), ("m", 6e4), ("h", 3.6e6)];
        let span = number(&value, &units).filter(|n| *n == 0.0 || (*n > 0.0 && value.is_str()));
        span.map(|n| Self(n as Millis)).ok_or("expected a time, such as \"90s\" or \"5 min\"")
    }
}

impl TryFrom<toml::Value> for Tokens {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let tokens = number(&value, &[("k", 1e3), ("K", 1e3), ("M", 1e6)]).filter(|n| *n >= 100.0);
        tokens
            .map(|n| Self(n as u64))
            .ok_or("expected a number of tokens, such as 120000 or \"120k\"")
    }
}

impl TryFrom<toml::Value> for Share {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let share = number(&value, &[("%", 0.01)]).filter(|n| *n > 0.0 && *n <= 1.0);
        share.map(Self).ok_or("expected a share, such as 0.8 or \"80%\"")
    }
}

impl TryFrom<toml::Value> for Streak {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let count = value.as_integer().and_then(|n| u32::try_from(n).ok()).filter(|n| *n >= 2);
        count.map(Self).ok_or("expected a whole number, 2 or more")
    }
}

fn number(value: &toml::Value, units: &[(&str, f64)]) -> Option<f64> {
    let Some(text) = value.as_str() else {
        return value.as_float().or(value.as_integer().map(|n| n as f64));
    };
    let scaled = |(unit, scale): &(&str, f64)| {
        Some(text.trim().strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    units.iter().find_map(scaled)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(files: &[&str]) -> Result<Config, Error> {
        let mut config = Config::default();
        files.iter().try_for_each(|text| config.add(Path::new("config.toml"), text))?;
        Ok(config)
    }

    #[test]
    fn the_project_and_the_narrower_model_win() {
        let user = "profile = 'aggressive'\n[thresholds]\nalert_at = '70%'\nworking_budget = 9000";
        let project =
            "[models.opus]\nworking_budget = '80k'\n[models.opus-4]\nworking_budget = '60k'";
        let config = config(&[user, project]).unwrap();
        let opus = config.settings(Some("claude-opus-4-6"), None);
        assert_eq!((opus.profile, opus.working_budget), (Profile::Aggressive, Some(60_000)));
        assert!((opus.alert_at() - 0.7).abs() < 1e-9);
        let other = config.settings(None, Some(Profile::Standard));
        assert_eq!((other.profile, other.working_budget), (Profile::Standard, Some(9_000)));
    }

    #[test]
    fn a_bad_value_names_its_line() {
        let error = config(&["[thresholds]\n\ncompact_at = 80"]).unwrap_err().to_string();
        assert_eq!(error, "config.toml:3: expected a share, such as 0.8 or \"80%\"");
        assert!(config(&["version = 2"]).unwrap_err().to_string().contains("newer derot"));
    }

    #[test]
    fn an_unknown_key_is_a_warning() {
        let warnings = config(&["[thresholds]\nbudget = 1"]).unwrap().warnings;
        assert_eq!(warnings, ["config.toml: unknown key `thresholds.budget`"]);
    }
}
