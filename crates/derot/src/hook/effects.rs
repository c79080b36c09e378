//! Carries out what the engine decides.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use derot_app::pin_files::Files;
use derot_live::effect::{Effect, local_path};
use derot_live::playbook::changes::FOLDER;
use derot_store::cache::Cache;
use derot_store::checkout::Checkpoints;
use derot_store::config::GuardTable;
use derot_store::outputs::Outputs;
use derot_store::write::{self, Keep};
use derot_store::{inbox, project};

use super::machine::Machine;

impl Machine<'_> {
    /// The number is the one that `Effect` describes.
    pub fn perform(&self, effect: &Effect) -> Result<Option<u64>> {
        let state = || self.state().context("there is no state folder, as HOME is not set");
        let record = || self.record.as_ref().context("the session has nowhere to keep its state");
        let (project, notes) = (self.project(), self.notes());
        match effect {
            Effect::Remember(memory) => {
                let record = record()?;
                ensure!(self.holds_lock(), "the session's lock could not be taken in time");
                record.remember(self.hook.subagent.as_deref(), memory)?;
            }
            Effect::StorePin(pin) => record()?.keep_pin(pin)?,
            Effect::PinToProject(pin) => {
                Files::lock(&self.app)?.add(&self.app, pin, &GuardTable::default())?.trusted?;
            }
            Effect::StorePlainRules(rules) => record()?.keep_plain_rules(rules)?,
            Effect::MarkTold(facts) => state()?.mark_told(project, facts)?,
            Effect::MarkMentioned(now) => state()?.mark_mentioned(project, now.clone())?,
            Effect::SaveHandoff { text, on_purpose, ending } => {
                record()?.keep_handoff(text, *on_purpose)?;
                state()?.note_saved(project, ending)?;
            }
            Effect::EndSession { cleared } => {
                Cache::open(&self.app.env).iter().for_each(Cache::prune_slots);
                if let Some(ending) = cleared {
                    state()?.note_cleared(project, ending)?;
                }
                record()?.note_end()?;
            }
            Effect::WriteLocal { name, text } => drop(notes.keep_local(name, text)?),
            Effect::KeepSnapshot { name, json } => {
                write::replace(&record()?.snapshot(name), json.as_bytes(), Keep::Cache)?
            }
            Effect::Checkpoint(message) => {
                let (saved, is_new) = Checkpoints::open(&notes)?.save(message)?;
                return Ok(is_new.then_some(saved.number.into()));
            }
            Effect::KeepChangeLogs(count) => {
                let all = project.inside(&local_path(FOLDER)).ok().filter(|it| !it.is_symlink());
                let entries =
                    all.and_then(|all| fs::read_dir(all).ok()).into_iter().flatten().flatten();
                let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
                folders.retain(|folder| folder.join("changes.md").is_file());
                folders.sort_by_cached_key(|folder| std::cmp::Reverse(project::modified(folder)));
                folders.iter().skip(*count).try_for_each(fs::remove_dir_all)?;
            }
            Effect::SaveOutputs(texts) => {
                return Ok(Outputs::new(notes, &self.app.env).save_all(texts, self.app.now)?);
            }
            Effect::RemoveLocal(name) => _ = fs::remove_file(project.inside(&local_path(name))?),
            Effect::RemoveSnapshot(name) => _ = fs::remove_file(record()?.snapshot(name)),
            Effect::RemovePinRequest(name) => inbox::remove(project, name),
        }
        Ok(None)
    }
}
