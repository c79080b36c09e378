//! The question that each agent answers about a session: how large is its window, and at what size
//! does the host compact it? Also the reading of the settings files that the answers depend on.

use std::path::{Path, PathBuf};

use derot_session::window::ModelLimits;
use derot_session::window::{Limits, Source};
use derot_text::env::Env;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::install::jsonc::Document;
use crate::{files, models};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Query {
    pub model: Option<String>,
    pub provider: Option<String>,
    /// The folder in which the session was started.
    pub folder: Option<PathBuf>,
    /// What derot's config, a hook or the log says of the model. It wins over any table.
    pub stated: ModelLimits,
}

impl Query {
    /// The stated window or else the model's usual one, with no compaction.
    pub(crate) fn usual(&self) -> Limits {
        let window = self.stated.context.or_else(|| models::window(self.model.as_deref()?));
        Limits { window, source: Source::ModelTable, ..Limits::default() }
    }

    /// From the root of the repository down to the session's folder. Outside a repository there is
    /// only the session's folder.
    pub(crate) fn folders(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self.folder.iter().flat_map(|it| it.ancestors()).collect();
        let is_root = |dir: &&Path| dir.join(".git/HEAD").exists() || dir.join(".git").is_file();
        folders.truncate(folders.iter().position(is_root).unwrap_or(0) + 1);
        folders.reverse();
        folders
    }
}

/// A host's settings files in JSON, with or without comments. A later one overrides an earlier one.
pub(crate) struct Layers(Vec<Document>);

impl Layers {
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        Self(texts.into_iter().filter_map(|text| Document::parse(text).ok()).collect())
    }

    pub fn read(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::new(paths.into_iter().filter_map(|path| files::read(&path)))
    }

    /// A value of another type counts as absent.
    pub fn get<T: DeserializeOwned>(&self, keys: &[&str]) -> Option<T> {
        self.0.iter().rev().find_map(|document| {
            serde_json::from_str(&document.text[document.at(keys)?.value.clone()]).ok()
        })
    }
}

pub(crate) fn is_on(env: &Env, variable: &str) -> bool {
    env.get(variable).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}
