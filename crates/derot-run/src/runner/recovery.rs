//! Decides whose the uncommitted files are, when a run continues an attempt that another run left.
//!
//! A run that is stopped records the tree that it leaves. A run that is killed cannot, but it kept
//! a heartbeat, and only what changed before the last beat counts as the agent's. New files from
//! after it are *unattributed*: they stay where they are, and are neither committed nor undone.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use derot_app::{app, terminal};
use derot_store::notes::{LOCAL, Notes};
use derot_store::{project, write};
use derot_text::time::Millis;
use derot_text::{page, paths, text};

use super::workdir::Workdir;
use super::worker::Worker;
use crate::records::{Attempt, Closing, Unattributed, Work};

/// An agent may go on writing for this long after its run was killed.
const AGENT_EXIT: Millis = 5_000;

/// Puts the checkout in order after whatever ran last.
pub fn recover(home: &Workdir, notes: &Notes<'_>) -> Result<()> {
    for (id, mut work) in home.runs.all_work()? {
        let Some((workdir, attempt)) = workdir_of(home, &work).zip(work.attempt.as_mut()) else {
            continue;
        };
        // A merge commits nothing from the working tree, and a rebase may be half way.
        if !attempt.paused
            && !attempt.killed
            && !matches!(attempt.closing, Some(Closing::Merging { .. }))
        {
            record_kill(&workdir, attempt, home.runs.last_beat().unwrap_or(0))?;
            home.runs.set_work(&id, Some(&work))?;
        }
        bring_back(&workdir)?;
    }
    bring_back(home)?;
    home.note_artifacts(true)?;
    home.prune_artifacts()?;
    sweep_temporary(home, notes)
}

/// Refuses changes to tracked files that may be the user's, and books such new files as
/// unattributed. With `adopt`, they all count as the task's work.
pub fn attribute(home: &Workdir, adopt: bool) -> Result<()> {
    let mut floor = home.checkout.head()?;
    for (id, work) in home.runs.all_work()? {
        let Some((workdir, attempt)) = workdir_of(home, &work).zip(work.attempt.as_ref()) else {
            continue;
        };
        let Some(left) = attempt.left.as_ref().filter(|_| attempt.paused || attempt.killed) else {
            continue;
        };
        if work.is_in_place() {
            floor = home.checkout.floor(&attempt.base, attempt.branch.as_deref());
        }
        if adopt {
            workdir.runs.set_unattributed(&Default::default())?;
            continue;
        }
        workdir.sort_artifacts()?;
        let (checkout, now) = (&workdir.checkout, workdir.snapshot(attempt, &attempt.base)?);
        let (since, mut dirty) = (checkout.changes(left, &now)?, workdir.dirty()?);
        dirty.retain(|path| since.iter().any(|change| change.path == *path));
        let added = checkout.changes("HEAD", &now)?;
        let is_new =
            |path: &String| attempt.killed && added.iter().any(|it| it.is_new && it.path == *path);
        let (new, changed): (Vec<String>, Vec<String>) = dirty.into_iter().partition(is_new);
        let there = work.worktree.as_ref().map(|name| format!(" in the worktree {name}"));
        ensure!(
            changed.is_empty(),
            "the tree is dirty: since a run left {id} half way, there are changes to {}{}\n\
             commit them, or add --adopt to have them committed or undone with that task",
            page::some(&changed, 4),
            there.unwrap_or_default()
        );
        let (mut files, last_beat) = (workdir.runs.unattributed()?, home.runs.last_beat());
        for path in new {
            let time = project::changed(&checkout.root.join(&path));
            files.paths.insert(path, last_beat.is_none_or(|beat| time <= Some(beat + AGENT_EXIT)));
        }
        workdir.runs.set_unattributed(&files)?;
    }
    let mut files = home.runs.unattributed()?;
    files.paths.retain(|path, _| {
        home.checkout.root.join(path).symlink_metadata().is_ok()
            && home.checkout.text_at(&floor, path).is_none()
    });
    Ok(home.runs.set_unattributed(&files)?)
}

/// The unattributed files before a session: the tree with them in it, and when each last changed.
pub struct Watched {
    tree: String,
    files: Vec<(String, Option<Millis>)>,
}

impl Worker<'_> {
    pub fn watch_unattributed(&self) -> Result<Option<Watched>> {
        let (checkout, files) = (&self.workdir.checkout, self.workdir.runs.unattributed()?.paths);
        if files.is_empty() {
            return Ok(None);
        }
        let watched = Unattributed { paths: files.clone(), session_began: Some(app::now()) };
        self.workdir.runs.set_unattributed(&watched)?;
        let mut spared = self.workdir.spared(&self.attempt)?;
        spared.retain(|path| !files.contains_key(path));
        let tree = checkout.snapshot(&self.attempt.base, &spared)?;
        let held = checkout.changes(&self.attempt.base, &tree)?.into_iter();
        let held = held.filter(|it| it.new.is_some() && files.contains_key(&it.path));
        let files =
            held.map(|it| (it.path.clone(), project::changed(&checkout.root.join(it.path))));
        Ok(Some(Watched { tree, files: files.collect() }))
    }

    /// Restores an unattributed file that the session changed or removed. But if the file appeared
    /// at the moment of the kill and the agent has now written it again, it counts as the agent's.
    pub fn guard_unattributed(&self, watched: Watched) -> Result<()> {
        let (checkout, notes) = (&self.workdir.checkout, self.run.tasks.notes());
        let mut files = self.workdir.runs.unattributed()?;
        files.session_began = None;
        for (path, time) in watched.files {
            let full = checkout.root.join(&path);
            if project::changed(&full) == time {
                continue;
            }
            let old = checkout.text_at(&watched.tree, &path).unwrap_or_default();
            let bytes = fs::read(&full).ok();
            let new = bytes.as_deref().map(|bytes| text::decode(bytes));
            let is_same = new.as_deref() == Some(&old);
            let shares_line = |new: &str| {
                old.lines().any(|it| !it.trim().is_empty() && new.lines().any(|line| line == it))
            };
            if files.paths.get(&path) == Some(&true)
                && (is_same || new.is_some_and(|it| !shares_line(&it)))
            {
                notes.remember(&path, old.as_bytes(), app::now())?;
                files.paths.remove(&path);
            } else if !is_same {
                bytes.iter().try_for_each(|bytes| notes.remember(&path, bytes, app::now()))?;
                checkout.restore(&watched.tree, std::slice::from_ref(&path))?;
                let name = text::excerpt(&path, 200);
                self.warn(&format!("put back {name}, which the agent changed and may be yours"));
                files.paths.insert(path, false);
            }
        }
        Ok(self.workdir.runs.set_unattributed(&files)?)
    }
}

/// Restores the files that were set aside for a check when a run was killed.
pub fn bring_back(workdir: &Workdir) -> Result<()> {
    let paths = workdir.checkout.paths_set_aside()?;
    if !paths.is_empty() {
        let rescue = format!("{LOCAL}/rescued/{}", app::now());
        workdir.checkout.bring_back(Some(&workdir.project.inside(&rescue)?))?;
        terminal::note(&format!(
            "put back what was set aside for a check: {}; anything in its place is now in {rescue}",
            page::some(&paths, 4)
        ));
    }
    Ok(())
}

fn workdir_of(home: &Workdir, work: &Work) -> Option<Workdir> {
    let home = &home.checkout;
    let Some(name) = &work.worktree else { return Some(Workdir::new(home.clone())) };
    let tree = home.worktree(name).ok().filter(|tree| !tree.is_locked)?;
    home.beside(&tree.path).ok().map(Workdir::new)
}

/// Records the tree as it was at the last beat, as far as the files' times can tell.
fn record_kill(workdir: &Workdir, attempt: &mut Attempt, last_beat: Millis) -> Result<()> {
    let root = &workdir.checkout.root;
    // A removal changes only the time of the folder that held the file.
    let changed = |path: &str| root.join(path).ancestors().find_map(project::changed).unwrap_or(0);

    let mut files = workdir.runs.unattributed()?;
    let in_session = files.session_began.take().unwrap_or(last_beat)..last_beat;
    files.paths.retain(|path, is_doubtful| !(*is_doubtful && in_session.contains(&changed(path))));
    workdir.runs.set_unattributed(&files)?;
    workdir.sort_artifacts()?;
    let mut artifacts = workdir.runs.artifacts()?;
    artifacts.paths.retain(|path, time| time.is_none() || changed(path) < last_beat);
    workdir.runs.set_artifacts(&artifacts)?;

    let (dirty, aside) = (workdir.dirty()?, workdir.checkout.paths_set_aside()?);
    let removed = dirty.iter().filter(|path| root.join(path).symlink_metadata().is_err());
    let removed: BTreeSet<&str> = removed.map(|path| paths::file_name(path)).collect();
    // Files keep their times when their folder is moved, whether within the project or into it.
    let began = attempt.prepared.as_ref().map_or(0, |it| it.at - 1_000);
    let untracked: BTreeSet<String> = workdir.checkout.untracked()?.into_iter().collect();
    let is_moved_in = |path: &str| {
        untracked.contains(path)
            && changed(path) < began
            && !removed.contains(paths::file_name(path))
    };
    let is_unknown =
        |path: &&String| !aside.contains(path) && (changed(path) >= last_beat || is_moved_in(path));
    let mut unknown: BTreeSet<String> = dirty.iter().filter(is_unknown).cloned().collect();
    bring_back(workdir)?;
    unknown.extend(workdir.spared(attempt)?);
    (attempt.killed, attempt.left) =
        (true, Some(workdir.checkout.snapshot(&attempt.base, &unknown)?));
    Ok(())
}

/// Clears away the files that a killed derot was writing. They move, in case one is not derot's.
fn sweep_temporary(home: &Workdir, notes: &Notes<'_>) -> Result<()> {
    for path in home.checkout.untracked()?.iter().filter(|path| write::is_temporary(path)) {
        // A name such as `.derot-backup` is more likely a word that the user chose.
        if paths::file_name(path).contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit()) {
            let (rescue, _lock) = (format!("{LOCAL}/rescued"), notes.lock()?);
            home.checkout.move_out(path, &home.project.inside(&rescue)?)?;
            terminal::note(&format!(
                "moved {}, which a killed derot left, to {rescue}",
                terminal::safe(path)
            ));
        }
    }
    Ok(())
}
