//! Which session this is, where it works and for how long it has.

use std::path::Path;

use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{paths, text};
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use crate::event::{Kind, Meta, Place, Sizes};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub id: Option<String>,
    pub parent: Option<String>,
    /// The session that made the plan which this one was started on.
    pub planned_in: Option<String>,
    /// The folder that the session started in; empty if unknown.
    pub project: String,
    /// The folder that the host was started in, which may be below the project's root.
    pub first_cwd: String,
    pub cwd: String,
    pub branch: Option<String>,
    /// In the order last visited.
    pub branches: Latest<String, 12>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub window: Option<u64>,
    pub sizes: Sizes,
    pub title: Option<String>,
    pub pull_requests: Latest<String, 8>,
    /// The latest call that merged one.
    pub merged: Option<(String, Place)>,
    pub started: Option<Millis>,
    pub updated: Option<Millis>,
    pub active: Activity,
    pub last_line: Option<u64>,
}

impl About {
    /// Says where the session works, unless the log has already done so.
    pub fn start_in(&mut self, project: &Path, cwd: &Path) {
        if self.project.is_empty() {
            [self.project, self.cwd] =
                [project, cwd].map(|it| paths::resolve("", &it.to_string_lossy()));
        }
    }

    /// The name of a file in the ledger: relative if it is inside the project.
    pub fn locate(&self, folder: &str, path: &str) -> String {
        let full = paths::resolve(folder, text::head(path, 1_024));
        text::excerpt(paths::below(&self.project, &full).unwrap_or(&full), 400)
    }

    /// The ledger's name for a folder that is outside the session's checkout, and so may be on
    /// another branch.
    pub(super) fn other_worktree(&self, folder: &str) -> Option<String> {
        Some(self.locate(folder, ".")).filter(|folder| paths::is_elsewhere(folder))
    }

    pub(super) fn see(&mut self, place: &Place, kind: &Kind) {
        self.last_line = self.last_line.max(place.line);
        if let Some(time) = place.time {
            self.active.add(time);
            self.started = Some(self.started.map_or(time, |started| started.min(time)));
            self.updated = self.updated.max(place.time);
        }
        if let Kind::Meta(meta) = kind {
            self.learn(meta);
        }
    }

    pub(super) fn changes_model(&self, kind: &Kind) -> bool {
        match kind {
            Kind::Meta(Meta::Model(model)) => self.model.as_ref().is_some_and(|old| old != model),
            Kind::Meta(Meta::Window(window)) => self.window.is_some_and(|old| old != *window),
            _ => false,
        }
    }

    pub(super) fn inherit(&mut self, meta: &Meta) {
        if matches!(meta, Meta::Title(_) | Meta::PullRequest(_)) {
            self.learn(meta);
        }
    }

    pub(super) fn switch(&mut self, branch: &str) {
        let branch = text::excerpt(branch, 120);
        if !branch.is_empty() && branch != "HEAD" {
            self.branches.retain(|known| *known != branch);
            self.branches.push(branch.clone());
            self.branch = Some(branch);
        }
    }

    /// Takes the first link to a pull request from the output of making one.
    pub(super) fn link_in(&mut self, output: &str) {
        let numbered = |word: &&str| {
            let number = word.rsplit_once("/pull/").or(word.rsplit_once("/merge_requests/"));
            word.starts_with("https://") && number.is_some_and(|(_, n)| n.parse::<u64>().is_ok())
        };
        if let Some(url) = output.split(['"', ' ', '\n', '\r', '\\']).find(numbered) {
            self.link(url);
        }
    }

    fn link(&mut self, url: &str) {
        self.pull_requests.add_missing(Some(text::excerpt(url, 200)).filter(|url| !url.is_empty()));
    }

    fn learn(&mut self, meta: &Meta) {
        let short = |value: &str| Some(text::excerpt(value, 120)).filter(|v| !v.is_empty());
        match meta {
            Meta::Id(id) => self.id = short(id),
            Meta::Parent(id) => self.parent = short(id),
            Meta::PlannedIn(id) => self.planned_in = short(id),
            Meta::Cwd(folder) => {
                self.cwd = paths::resolve("", &text::plain(text::head(folder, 1_024)));
                for first in [&mut self.project, &mut self.first_cwd] {
                    if first.is_empty() {
                        first.clone_from(&self.cwd);
                    }
                }
            }
            Meta::Branch(branch) => self.switch(branch),
            Meta::Model(model) => self.model = short(model),
            Meta::Provider(provider) => self.provider = short(provider),
            Meta::Window(window) => self.window = Some(*window).filter(|window| *window > 0),
            Meta::Title(title) => self.title = short(title),
            Meta::PullRequest(url) => self.link(url),
            Meta::Sizes(sizes) => self.sizes = *sizes,
            Meta::Loaded(_) | Meta::UsedSkill(_) => {}
        }
    }
}
