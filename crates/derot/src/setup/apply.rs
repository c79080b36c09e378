//! Shows plans, asks, and carries them out. One agent's failure does not stop the others.

use std::process::ExitCode;

use anyhow::{Result, bail};
use derot_agents::install::Format;
use derot_app::terminal;
use derot_store::git::Git;
use derot_store::installs::{self, InstallRecord};
use derot_store::write::{self, Keep};

use super::Setup;
use super::plan::{Change, Plan};

pub struct Work<'a> {
    setup: &'a Setup<'a>,
    pub plans: Vec<Plan>,
    /// Whether updating git's `info/exclude` failed. That file belongs to no agent's plan.
    failed_besides: bool,
}

impl<'a> Work<'a> {
    pub fn new(setup: &'a Setup<'a>, plans: Vec<Plan>) -> Self {
        Self { setup, plans, failed_besides: false }
    }

    /// Prints the diff and what cannot be done. Returns whether there is anything to write.
    pub fn show(&self) -> Result<bool> {
        let exclude = self.exclusions().ok().flatten();
        let changes: Vec<_> = self.plans.iter().flat_map(|p| &p.changes).chain(&exclude).collect();
        terminal::print(&crate::setup::show::render(self.setup, &self.plans, &changes))?;
        for error in self.plans.iter().flat_map(|plan| &plan.errors) {
            terminal::error(&self.setup.shorten(error));
        }
        Ok(!changes.is_empty())
    }

    pub fn carry_out(&mut self) {
        let setup = self.setup;
        for plan in &mut self.plans {
            if let Err(error) = plan.changes.iter().try_for_each(|change| make(setup, change)) {
                terminal::error(&setup.shorten(&error.to_string()));
                plan.errors.push(error.to_string());
                (plan.hide, plan.unhide) = (Vec::new(), Vec::new());
            }
        }
        let excluded = self.exclusions().and_then(|c| c.map_or(Ok(()), |c| make(setup, &c)));
        if let Err(error) = excluded {
            terminal::error(&setup.shorten(&error.to_string()));
            self.failed_besides = true;
        }
    }

    pub fn done(&self) -> impl Iterator<Item = &Plan> {
        self.plans.iter().filter(|plan| plan.errors.is_empty())
    }

    /// 1 if only some of it could be done, 2 if none.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self.done().count() {
            done if done == self.plans.len() && !self.failed_besides => 0,
            0 => 2,
            _ => 1,
        })
    }

    fn exclusions(&self) -> Result<Option<Change>> {
        let (setup, git) = (self.setup, self.setup.git());
        let Some(exclude) = &setup.exclude else { return Ok(None) };
        let real = installs::resolve(&exclude.path);
        let old = installs::read(&real)?;
        let mut text = old.clone().unwrap_or_default();
        for plan in &self.plans {
            for file in plan.hide.iter().filter(|file| git.would_list(file)) {
                text = exclude.with(&text, file);
            }
            for (file, format) in &plan.unhide {
                let without = exclude.without(&text, file);
                if without != text && !is_needed_elsewhere(setup, *format, file) {
                    text = without;
                }
            }
        }
        if text == old.as_deref().unwrap_or_default() {
            return Ok(None);
        }
        let record = match old {
            Some(_) => setup.state.install_record(&real),
            None => Some(InstallRecord::before_writing(&real, setup.app.now)),
        };
        let made = record.as_ref().map_or(0, |record| record.made);
        let new = Some(text).filter(|text| !text.is_empty() || made == 0);
        let (record, folders) = (record.filter(|_| new.is_some()), made.saturating_sub(1));
        Ok(Some(Change { path: real.clone(), real, old, new, record, folders, is_brief: false }))
    }
}

/// Worktrees share one list of exclusions, and another may have its own install.
fn is_needed_elsewhere(setup: &Setup<'_>, format: &dyn Format, file: &str) -> bool {
    let here = installs::resolve(&setup.project.root);
    let mut others =
        setup.git().checkouts().into_iter().filter(|root| installs::resolve(root) != here);
    others.any(|root| {
        let text = installs::read(&root.join(file)).ok().flatten();
        let survey = format.survey(text.as_deref(), &setup.this);
        survey.is_ok_and(|survey| !survey.programs.is_empty()) && !Git(&root).tracks(file)
    })
}

fn make(setup: &Setup<'_>, change: &Change) -> Result<()> {
    // A running agent also writes its settings, and the user may have taken a while to answer.
    let now = installs::read(&change.real)?;
    if now == change.new {
        // Two agents share the file through a link.
        return Ok(());
    } else if now != change.old {
        bail!(
            "{} has changed since it was read, and is untouched\nrun this again",
            change.path.display()
        );
    }
    match &change.new {
        Some(text) => write::replace(&change.real, text.as_bytes(), Keep::Shared)?,
        None => installs::remove(&change.real, change.folders)?,
    }
    match &change.record {
        Some(record) => {
            if let Err(error) = setup.state.record_install(&change.real, record) {
                terminal::warn(&setup.shorten(&error.to_string()));
            }
        }
        None => setup.state.forget_install(&change.real),
    }
    Ok(())
}
