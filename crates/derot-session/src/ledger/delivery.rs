//! How far the work of the current turn has got: whether it was committed, pushed and deployed.

use derot_language::claims::Deed;
use derot_shell::shell::{Role, Step};
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::Mark;
use super::files::Edit;

/// Each prompt starts it afresh, since the user may have done any of these in between.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    commit: Progress,
    push: Progress,
    deploy: Progress,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
enum Progress {
    /// The turn has made nothing that would need it.
    #[default]
    NotNeeded,
    Missing(Gap),
    /// Something ran that may have done it.
    Possible,
    /// A push was seen. The agent may speak of it, even after a further commit.
    Pushed,
}

/// What shows that a deed was not done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The edit or command that called for it, or the attempt that failed.
    pub what: String,
    pub mark: Mark,
    pub has_failed: bool,
}

const SHIPS: &str = "commit|push|submit|ship*|land|sync|release|publish|merge|pr create|mr create";
const DEPLOYS: &str = "deploy*|release|publish|heroku|dokku|prod|production|staging|ssh|scp|rsync";

impl Delivery {
    /// `None` unless the log shows that it was not done.
    pub fn gap(&self, deed: Deed) -> Option<&Gap> {
        if let Progress::Missing(gap) = self.of(deed) { Some(gap) } else { None }
    }

    pub fn has_gap(&self) -> bool {
        Deed::ALL.iter().any(|deed| self.gap(*deed).is_some())
    }

    /// Whether something ran in this turn that may have done it.
    pub fn is_done(&self, deed: Deed) -> bool {
        matches!(self.of(deed), Progress::Possible | Progress::Pushed)
    }

    fn of(&self, deed: Deed) -> &Progress {
        match deed {
            Deed::Commit => &self.commit,
            Deed::Push => &self.push,
            Deed::Deploy => &self.deploy,
        }
    }

    pub(super) fn edited(&mut self, edit: &Edit) {
        if edit.nature == Nature::Scratch || paths::is_elsewhere(&edit.path) {
            return;
        }
        for progress in [&mut self.commit, &mut self.push, &mut self.deploy] {
            if *progress == Progress::NotNeeded {
                *progress = missing(format!("edited {}", edit.path), &edit.mark, false);
            }
        }
    }

    /// A tool or a subagent may have done anything.
    pub(super) fn doubt(&mut self) {
        for progress in [&mut self.commit, &mut self.push, &mut self.deploy] {
            progress.doubt();
        }
    }

    pub(super) fn ran(&mut self, step: &Step, has_failed: bool, mark: &Mark) {
        let gap = |has_failed| missing(text::excerpt(&step.text, 100), mark, has_failed);
        let words = || Words::new(text::head(&step.text, 200));
        match step.role {
            // One that finds nothing left to commit does not take back an earlier one.
            Role::Commit { .. } if has_failed && !matches!(self.commit, Progress::Missing(_)) => {}
            Role::Commit { .. } if has_failed => self.commit = gap(true),
            Role::Commit { .. } if self.push == Progress::Pushed => {
                self.commit = Progress::Possible
            }
            Role::Commit { .. } => (self.commit, self.push) = (Progress::Possible, gap(false)),
            Role::Push if has_failed => self.push = gap(true),
            Role::Push => {
                self.push = Progress::Pushed;
                if words().has(DEPLOYS) {
                    self.deploy = Progress::Possible;
                } else if self.deploy != Progress::Possible {
                    self.deploy = gap(false);
                }
            }
            Role::Switch { .. } => self.commit.doubt(),
            Role::Setup if step.text.starts_with("git ") || step.text.starts_with("mkdir ") => {}
            Role::Unknown | Role::Setup | Role::Wait if self.has_gap() => {
                // Whatever else it is, it may deploy, or show that a deployment has ended.
                self.deploy.doubt();
                let is_opaque = step.text.len() > 200 || step.own_script().is_some();
                if step.role != Role::Wait && (is_opaque || words().has(SHIPS)) {
                    self.doubt();
                }
            }
            _ => {}
        }
    }
}

impl Progress {
    fn doubt(&mut self) {
        if matches!(self, Self::Missing(_)) {
            *self = Self::Possible;
        }
    }
}

fn missing(what: String, mark: &Mark, has_failed: bool) -> Progress {
    Progress::Missing(Gap { what, mark: mark.clone(), has_failed })
}
