//! What the user has made of `derot learn`'s proposals, and which of them they have been shown. It is
//! kept outside the project, so no repository can put a trap before a model.

use std::path::PathBuf;
use std::time::Duration;

use derot_learn::Decisions;
use derot_live::memory::Mentioned;

use crate::project::Project;
use crate::state::{self, State};
use crate::write::Keep;
use crate::{Error, lock};

impl State {
    pub fn decisions(&self, project: &Project) -> Result<Decisions, Error> {
        Ok(state::read(&self.learned(project, "learned.json"))?.unwrap_or_default())
    }

    pub fn decide(
        &self,
        project: &Project,
        change: impl FnOnce(&mut Decisions),
    ) -> Result<(), Error> {
        let path = self.learned(project, "learned.json");
        let _lock = lock::take(&self.learned(project, "learned.lock"), Duration::from_secs(5))?
            .ok_or_else(|| Error::content(&path, "another derot is changing it".to_owned()))?;
        let mut decisions = self.decisions(project)?;
        change(&mut decisions);
        state::save(&path, &decisions, Keep::Private)
    }

    pub fn mentioned(&self, project: &Project) -> Mentioned {
        state::read(&self.learned(project, "mentioned.json")).ok().flatten().unwrap_or_default()
    }

    pub fn mark_mentioned(&self, project: &Project, now: Mentioned) -> Result<(), Error> {
        let mut ids = self.mentioned(project).ids;
        ids.extend(now.ids);
        let mentioned = Mentioned { time: now.time, ids };
        state::save(&self.learned(project, "mentioned.json"), &mentioned, Keep::Cache)
    }

    fn learned(&self, project: &Project, name: &str) -> PathBuf {
        self.of_project("projects", project).join(name)
    }
}
