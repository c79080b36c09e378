//! Which of a project's pins, settings and notes the user has seen or written.
//!
//! Trust is given to content, in one repository, and is shared by its worktrees. It has three levels:
//!
//! - With no record, nothing of the project's counts but what tightens a guard.
//! - A command that writes a note, a pin or a setting begins a record. What was there before waits.
//! - `derot trust` and `derot init` show all that is there, and the user's yes accepts it.
//!
//! From the second level on, git is asked about each new pin or setting, once. One that was written
//! in the checkout is accepted, and one that came from elsewhere waits. A setting that loosens a
//! default guard always waits. So a hook runs git only when a file has something new in it.

mod config;
mod content;
mod history;
mod identity;
mod notes;
mod record;
mod removal;
mod settings;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use derot_notes::constraints::ProjectPin;
use derot_text::env::Env;

use self::history::History;
use self::identity::{Identity, main_worktree};
use self::record::{Digest, InForce, TrustRecord};
use crate::config::Config;
use crate::git::Git;
use crate::project::Project;
use crate::state::{self, State};
use crate::write::Keep;
use crate::{Error, lock};

pub use self::content::{Content, Difference};
pub use self::notes::{Asker, Pins, TrustedNotes};

#[derive(Clone)]
pub struct Trust {
    env: Env,
    project: Project,
    /// The checkout that the record is kept for: the main one, if `project` is a linked worktree.
    main: Project,
    /// `None` without a home folder.
    path: Option<PathBuf>,
    record: RefCell<Option<TrustRecord>>,
    /// Why the record could not be read. The project then counts as having none.
    pub error: Option<String>,
}

impl Trust {
    pub fn of(env: &Env, project: &Project) -> Self {
        let main = main_worktree(project).unwrap_or_else(|| project.clone());
        let path = State::open(env).map(|state| state.of_project("trusted", &main));
        let (stored, error) = match path.as_deref().map_or(Ok(None), state::read::<TrustRecord>) {
            Ok(stored) => (stored, None),
            Err(error) => (None, Some(error.to_string())),
        };
        let (env, project) = (env.clone(), project.clone());
        let trust = Self { env, project, main, path, record: RefCell::new(stored.clone()), error };
        match stored.map(|record| record.repository) {
            Some(Some(identity)) => trust.confirm(&identity),
            Some(None) => trust.migrate(),
            None => {}
        }
        trust
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The config as hooks read it.
    pub fn config(&self) -> Config {
        Config::for_hooks(&self.env, self).0
    }

    pub fn has_record(&self) -> bool {
        self.record.borrow().is_some()
    }

    /// Whether the user has said yes to the project as a whole, at some time.
    pub fn is_reviewed(&self) -> bool {
        self.record.borrow().as_ref().is_some_and(|record| record.reviewed)
    }

    /// The path patterns of the pins that were in force when the pins were last read.
    pub fn last_scopes(&self) -> Vec<String> {
        let record = self.record.borrow();
        let checkouts = record.iter().flat_map(|record| record.checkouts.values());
        checkouts.flat_map(|it| &it.pins).filter_map(|(_, pin)| pin.path.clone()).collect()
    }

    /// Call it before writing to the project's notes or config, so that what is written counts and
    /// what was there does not. It changes nothing once there is a record.
    pub fn begin(&self) -> Result<(), Error> {
        match self.has_record() {
            true => Ok(()),
            false => self.create(Content::read(&self.env, &self.project).unseen()),
        }
    }

    /// Like `begin`, but what git shows to have been written in this checkout counts too.
    pub fn begin_with_own_commits(&self) -> Result<(), Error> {
        if self.has_record() { Ok(()) } else { self.create(TrustRecord::default()) }
    }

    pub fn accept_pin(&self, pin: &ProjectPin) -> Result<(), Error> {
        self.update(|record| record.accept([Digest::of_pin(pin)]))
    }

    /// Accepts every setting in `toml`, which holds only what the user has just asked for.
    pub fn accept_settings(&self, toml: &str) -> Result<(), Error> {
        self.update(|record| record.accept(settings::digests(toml)))
    }

    /// Records that the user accepted `content`. It was read before they were asked, so a later
    /// change is not covered.
    pub fn accept(&self, content: &Content) -> Result<(), Error> {
        self.begin_with_own_commits()?;
        State::open(&self.env).iter().for_each(|state| state.forget_told(&self.project));
        self.update(|record| {
            record.reviewed = true;
            record.waiting.clear();
            record.accept(content.digests());
            record.checkouts.insert(self.checkout(), content.in_force());
        })
    }

    /// Whether there was a record.
    pub fn revoke(&self) -> Result<bool, Error> {
        let Some(path) = &self.path else { return Ok(false) };
        match fs::remove_file(path) {
            Err(e) if e.kind() != ErrorKind::NotFound => Err(Error::io("remove", path)(e)),
            _ => Ok(self.record.take().is_some()),
        }
    }

    /// Drops the record if it is of another repository that was at this path.
    fn confirm(&self, known: &Identity) {
        if known.is_at(&self.main) {
            return;
        }
        let (is_same, identity) = known.compare(&self.main);
        if identity != *known {
            self.update(|record| record.repository = Some(identity.clone())).ok();
        }
        if !is_same {
            self.record.take();
        }
    }

    /// The first release recorded only that a folder was trusted. What it holds now is accepted.
    fn migrate(&self) {
        let others = Git(&self.main.root).checkouts().into_iter().map(|root| Project { root });
        let checkouts = others.chain([self.project.clone()]);
        let contents: Vec<_> =
            checkouts.map(|it| (key(&it), Content::read(&self.env, &it))).collect();
        let identity = Identity::of(&self.main);
        let upgrade = |record: &mut TrustRecord| {
            if record.repository.is_none() {
                (record.repository, record.reviewed) = (Some(identity.clone()), true);
                for (checkout, content) in &contents {
                    record.accept(content.digests());
                    record.checkouts.insert(checkout.clone(), content.in_force());
                }
            }
        };
        // In a sandbox the record cannot be saved, and then holds only for this process.
        self.update(upgrade).ok();
    }

    /// Returns those of `items` that wait for trust. They come from `file`, and `read` finds the
    /// items in one version of it.
    fn waiting_among(
        &self,
        items: impl IntoIterator<Item = Digest>,
        file: &str,
        read: &dyn Fn(&str) -> BTreeSet<Digest>,
    ) -> BTreeSet<Digest> {
        let (mut waiting, unknown): (BTreeSet<_>, BTreeSet<_>) = match &*self.record.borrow() {
            None => return items.into_iter().collect(),
            Some(record) => (items.into_iter().filter(|item| !record.accepted.contains(item)))
                .partition(|item| record.waiting.contains(item)),
        };
        if unknown.is_empty() {
            return waiting;
        }
        // If git cannot answer, they wait for now and it is asked again next time.
        let Some(history) = History::of(&self.project, file, read) else {
            return &waiting | &unknown;
        };
        let (own, foreign): (Vec<_>, Vec<_>) =
            unknown.into_iter().partition(|item| history.was_written_here(item));
        let remember = |record: &mut TrustRecord| {
            record.accepted.extend(own.iter().cloned());
            record.waiting.extend(foreign.iter().cloned());
        };
        self.update(remember).ok();
        waiting.extend(foreign);
        waiting
    }

    fn checkout(&self) -> String {
        key(&self.project)
    }

    /// What was in force in this checkout when it was last looked at. A new worktree starts with
    /// what the main checkout keeps in force, since its files lack that too.
    fn last_in_force(&self) -> InForce {
        let record = self.record.borrow();
        let of = |project| record.as_ref()?.checkouts.get(&key(project)).cloned();
        of(&self.project).unwrap_or_else(|| {
            let mut main = of(&self.main).unwrap_or_default();
            main.pins.retain(|(digest, _)| main.kept.contains(digest));
            main.settings.retain(|digest, _| main.kept.contains(digest));
            InForce { dropped: Vec::new(), ..main }
        })
    }

    fn create(&self, mut record: TrustRecord) -> Result<(), Error> {
        let (path, _lock) = self.lock()?;
        // Another command may have begun it meanwhile.
        let is_ours =
            |it: &TrustRecord| it.repository.as_ref().is_some_and(|it| it.is_at(&self.main));
        match state::read::<TrustRecord>(path)?.filter(is_ours) {
            Some(stored) => record = stored,
            None => {
                record.project = self.main.root.to_string_lossy().into_owned();
                record.repository = Some(Identity::of(&self.main));
                state::save(path, &record, Keep::Private)?;
            }
        }
        self.record.replace(Some(record));
        Ok(())
    }

    /// Changes the record in memory and, read afresh so that no other process's change is lost, on disk.
    fn update(&self, change: impl Fn(&mut TrustRecord)) -> Result<(), Error> {
        match &mut *self.record.borrow_mut() {
            Some(record) => change(record),
            None => return Ok(()),
        }
        let (path, _lock) = self.lock()?;
        let Some(mut stored) = state::read::<TrustRecord>(path)? else { return Ok(()) };
        change(&mut stored);
        stored.checkouts.retain(|root, _| fs::exists(root).unwrap_or(true));
        state::save(path, &stored, Keep::Private)
    }

    fn lock(&self) -> Result<(&PathBuf, fs::File), Error> {
        let refused = |cause: &str| Error::Refused(format!("trust cannot be saved: {cause}"));
        let path = self.path.as_ref().ok_or_else(|| refused("HOME is not set"))?;
        let lock = lock::take(&path.with_file_name("lock"), Duration::from_secs(2))?;
        Ok((path, lock.ok_or_else(|| refused("another derot is still saving it"))?))
    }
}

/// A checkout's name in the record.
fn key(checkout: &Project) -> String {
    let root = &checkout.root;
    root.canonicalize().as_ref().unwrap_or(root).to_string_lossy().into_owned()
}
