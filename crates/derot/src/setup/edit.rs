//! Adds one file's edit to a plan. Two edits of one file become one change.

use derot_agents::Installer;
use derot_agents::install::Want;
use derot_agents::install::command::ON_PATH;
use derot_store::installs::{self, InstallRecord};

use super::Setup;
use super::layers::Layer;
use super::plan::{Change, Plan};

impl Plan {
    pub fn new(name: &'static str, title: &'static str) -> Self {
        Self { name, title, ..Self::default() }
    }

    pub fn of(agent: &'static dyn Installer) -> Self {
        Self { agent: Some(agent), ..Self::new(agent.name(), agent.title()) }
    }

    pub fn edit(
        &mut self,
        setup: &Setup<'_>,
        layer: &Layer,
        hooks: Option<&str>,
        status_line: Option<&str>,
    ) {
        let want = Want { this: &setup.this, hooks, status_line };
        if let Err(error) = self.try_edit(setup, layer, &want) {
            let error =
                format!("{error}\nthe file is untouched; put that right, and run this again");
            self.errors.extend(Some(error).filter(|error| !self.errors.contains(error)));
        }
    }

    pub fn try_edit(
        &mut self,
        setup: &Setup<'_>,
        layer: &Layer,
        want: &Want<'_>,
    ) -> Result<(), String> {
        let survey = layer.survey.as_ref()?;
        let stays = want.hooks.or(want.status_line).is_some();
        let earlier = self.changes.iter().position(|change| change.real == layer.real);
        let text = earlier.map_or(&layer.text, |at| &self.changes[at].new);
        // Ignore the install record if derot's entries are gone: the file has changed since it was
        // made.
        let stored = setup.state.install_record(&layer.real).filter(|_| self.is_in(setup, layer));
        let is_known = stored.is_some();
        let known = earlier.and_then(|at| self.changes[at].record.clone()).or(stored);
        let mut record = known.unwrap_or_else(|| InstallRecord::before_writing(&layer.real, 0));
        record.time = setup.app.now;
        let edit = layer.format.edit(text.as_deref(), want, &mut record.undo);
        let edit = edit.map_err(|e| layer.broken(e))?;

        let is_ours =
            if is_known { record.made > 0 } else { !layer.tracked && !layer.path.is_symlink() };
        let goes = !stays && layer.has_ours() && edit.bare && is_ours;
        let new = Some(edit.text).filter(|_| !goes && (stays || text.is_some()));
        let is_change = new != *text;
        if is_change && installs::is_read_only(&layer.real) {
            return Err(format!("{}: it is read-only", layer.path.display()));
        }
        match in_git(setup, layer) {
            Some(file) if !stays || want.hooks == Some(ON_PATH) => {
                self.unhide.push((file, layer.format));
            }
            // A file that was there before shows in `git status` as it did.
            Some(file) if record.made > 0 => self.hide.push(file),
            _ => {}
        }
        if want.hooks.is_none()
            && survey.followed
            && self.agent.is_some_and(|it| it.approves_hooks())
        {
            let title = self.title;
            self.notes.push(format!(
                "hooks that came after derot's move up, so {title} will ask about them again"
            ));
        }
        if is_change {
            let relative = layer.relative.as_ref().filter(|_| layer.path == layer.real);
            let depth = relative.map_or(0, |file| file.matches('/').count());
            let earlier = earlier.and_then(|at| self.changes.remove(at).record);
            self.changes.push(Change {
                path: layer.path.clone(),
                real: layer.real.clone(),
                old: layer.text.clone(),
                new,
                folders: if is_known { record.made.saturating_sub(1) } else { depth },
                record: stays.then_some(record).or(earlier),
                is_brief: false,
            });
        }
        Ok(())
    }

    /// Whether the file has any entry of derot's: Gemini CLI keeps hooks and servers in one.
    fn is_in(&self, setup: &Setup<'_>, layer: &Layer) -> bool {
        let hooks =
            |agent: &dyn Installer| agent.format().survey(layer.text.as_deref(), &setup.this);
        layer.has_ours()
            || self.agent.is_some_and(|it| hooks(it).is_ok_and(|it| !it.programs.is_empty()))
    }
}

/// The name under which git sees a project's file, which a linked folder changes.
fn in_git(setup: &Setup<'_>, layer: &Layer) -> Option<String> {
    let (named, root) = (layer.relative.clone()?, installs::resolve(&setup.project.root));
    let real = layer.real.strip_prefix(root).ok().filter(|_| !layer.path.is_symlink());
    Some(real.map_or(named, |real| real.to_string_lossy().into_owned()))
}
