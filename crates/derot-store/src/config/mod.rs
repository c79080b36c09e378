//! The user's config, with the project's laid over it.
//!
//! Each file is checked alone, so that an error can name its line. The valid keys are then merged as
//! TOML and read once, and a key that no file sets has the value from its table's `Default`.

mod guards;
mod load;
mod playbook;
mod run;
mod salvage;
mod schema;
pub mod setting;
#[cfg(test)]
mod tests;
mod thresholds;
mod units;
pub mod workflow;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use derot_live::config::HookConfig;
use derot_session::guard::{Policy, Source};
use derot_session::ledger::Setup;
use derot_session::settings::{Profile, Settings};
use derot_text::env::Env;
use derot_text::words::among;
use schemars::JsonSchema;
use serde::Deserialize;

use self::salvage::Reader;
use self::thresholds::Thresholds;
use crate::Error;
use crate::config::workflow::Workflows;

pub use self::guards::{GuardTable, Strings};
pub use self::run::{RunSettings, WorktreeSettings};
pub use self::schema::schema;
pub use self::units::{Budget, Size, Span, Tokens};

pub const PROJECT_CONFIG: &str = ".derot/config.toml";
const VERSION: u32 = 1;
/// Lists to which a later file adds. Any other value replaces an earlier one.
const ADDITIVE: &str = ".checks .mute .run.protect .worktree.copy";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    /// Commands to treat as checks, besides the known runners.
    pub checks: Vec<String>,
    /// Signals that give no finding.
    pub muted: Vec<String>,
    pub hooks: HookConfig,
    pub notes: NotePaths,
    pub playbook: derot_live::playbook::Settings,
    pub policy: Policy,
    pub run: RunSettings,
    pub saved: SavedOutput,
    pub workflows: Workflows,
    pub worktree: WorktreeSettings,
    /// Warnings about bytes that are not UTF-8, and about unknown keys, which may be meant for a
    /// newer derot.
    pub warnings: Vec<String>,
    /// The project's settings that wait for `derot trust`, each as a masked line of TOML.
    pub waiting: Vec<String>,
    /// Settings that someone else's change removed. They stay in force until `derot trust`.
    pub kept: Vec<String>,
    /// The valid keys of all files so far. The public fields are read from it.
    merged: toml::Table,
    /// The user's, then the project's. Thresholds are not merged, since the model decides which apply.
    files: Vec<File>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct NotePaths {
    /// Default: `handoff.md`.
    pub handoff: Option<String>,
    /// Default: `STATE.md`.
    pub state: Option<String>,
    /// Default: `progress.md`.
    pub progress: Option<String>,
}

/// How much output is saved, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SavedOutput {
    /// The oldest output is purged until the rest fits. Default: 2 GB.
    pub max_size: Size,
    /// Older output is purged. Default: 14 days.
    pub max_age: Span,
}

impl Default for SavedOutput {
    fn default() -> Self {
        Self { max_size: Size(2_000_000_000), max_age: Span::minutes(14 * 24 * 60) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
struct File {
    /// The column of thresholds to use. Default: `standard`.
    #[schemars(with = "schema::ProfileName")]
    profile: Option<Profile>,
    /// Commands to treat as checks, besides the known runners. Each matches the first words of a command.
    checks: Vec<String>,
    /// Signals that give no finding. `derot mute` edits this list.
    mute: Vec<String>,
    /// What hooks do besides restoring and guarding.
    hooks: HookConfig,
    /// Other places for the notes, inside the project.
    notes: NotePaths,
    /// The playbook that is on, and its settings.
    playbook: playbook::Table,
    /// Defaults for the flags of `derot run`.
    run: RunSettings,
    /// How much output is saved for `derot show`, and for how long.
    saved: SavedOutput,
    /// Your own workflows, each a list of phases.
    workflows: BTreeMap<String, Vec<String>>,
    /// The prompts of your own phases, or more words for the built-in ones.
    phases: BTreeMap<String, String>,
    /// What `derot worktree add` and `derot run --jobs` set up.
    worktree: WorktreeSettings,
    /// Three defaults are those of the conservative, standard and aggressive profiles.
    thresholds: Thresholds,
    /// Any keys of `[thresholds]`, for models whose name holds this text. The longest match wins.
    models: BTreeMap<String, Thresholds>,
}

impl Config {
    pub fn setup(&self) -> Setup {
        let required = self.policy.required().map(str::to_owned);
        let checks = self.checks.iter().cloned().chain(required).collect();
        Setup { checks, guards: self.policy.guards.clone() }
    }

    pub fn user_path(env: &Env) -> Option<PathBuf> {
        env.xdg("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("derot/config.toml"))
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

    /// The first fault in a file's text.
    pub(crate) fn check(path: &Path, text: &str) -> Result<(), Error> {
        Self::default().add(path, text, Source::Project).into_iter().next().map_or(Ok(()), Err)
    }

    pub(crate) fn add(&mut self, path: &Path, text: &str, source: Source) -> Vec<Error> {
        let mut reader = Reader::new(path, text);
        let mut is_newer = false;
        for (offset, mut table) in reader.tables() {
            reader.offset = offset;
            let version = table.get_mut().remove("version");
            let version = version.and_then(|value| reader.value::<u32>(value, "version"));
            if let Some(version) = version.filter(|version| *version > VERSION) {
                reader
                    .errors
                    .push(Error::content(path, format!("version {version} needs a newer derot")));
                is_newer = true;
            }
            guards::take(table.get_mut(), source, &mut reader, &mut self.policy);
            // Read as a `File`, the table loses its bad keys. What is left is merged.
            if !is_newer
                && !table.get_ref().is_empty()
                && let Some(file) = reader.table(&mut table)
            {
                self.files.push(file);
                merge(&mut self.merged, reader.table(&mut table).unwrap_or_default(), "");
            }
        }
        // Many configs have only guards, and a hook reads them on every call.
        if !self.merged.is_empty() {
            self.resolve();
        }
        self.warnings.append(&mut reader.warnings);
        reader.errors
    }

    fn resolve(&mut self) {
        let all: File = self.merged.clone().try_into().unwrap_or_default();
        self.checks = all.checks.into_iter().filter(|check| !check.trim().is_empty()).collect();
        (self.muted, self.hooks, self.notes) = (all.mute, all.hooks, all.notes);
        (self.run, self.saved, self.worktree) = (all.run, all.saved, all.worktree);
        self.playbook = all.playbook.into();
        self.workflows = Workflows { lists: all.workflows, prompts: all.phases };
    }
}

/// `path` is the dotted name of the two tables.
fn merge(below: &mut toml::Table, above: toml::Table, path: &str) {
    use toml::Value::{Array, Table};
    for (key, value) in above {
        let path = format!("{path}.{key}");
        match (below.get_mut(&key), value) {
            (Some(Table(below)), Table(above)) => merge(below, above, &path),
            (Some(Array(below)), Array(above)) if among(&path, ADDITIVE) => below.extend(above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}
