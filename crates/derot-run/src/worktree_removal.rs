//! Removes a worktree, but only if nothing would be lost. This cannot be forced.

use std::fs;
use std::path::PathBuf;

use derot_store::Error;
use derot_store::checkout::{Checkout, is_among};
use derot_store::notes::LOCAL;
use derot_store::process::table;
use derot_text::page;
use derot_text::text::count;

use crate::records::Runs;
use derot_store::checkout::worktrees::Worktree;

/// Why the worktree must stay; empty if nothing would be lost with it.
pub fn reasons_to_keep(checkout: &Checkout, tree: &Worktree) -> Result<Vec<String>, Error> {
    if tree.is_main {
        return Ok(vec!["it is the main checkout".to_owned()]);
    }
    let mut reasons = Vec::from_iter(tree.is_locked.then(|| "it is locked".to_owned()));
    let unmerged = checkout.unmerged(tree)?;
    reasons.extend(
        (unmerged > 0)
            .then(|| format!("it has {} that no other branch has", count(unmerged, "commit"))),
    );
    if !tree.path.exists() {
        return Ok(reasons);
    }
    let there = checkout.beside(&tree.path)?;
    let users = table::working_in(&tree.path);
    reasons.extend(match users.first() {
        _ if Runs::of(&there).is_at_work() => Some("a run is using it".to_owned()),
        _ if has_task_in(checkout, tree)? => {
            Some("a task is under way in it; `derot run` carries that on".to_owned())
        }
        _ if std::env::current_dir().is_ok_and(|here| here.starts_with(&tree.path)) => {
            Some("you are in it".to_owned())
        }
        user => user.map(|(pid, name)| format!("it is in use by {name} (process {pid})")),
    });
    reasons.extend(there.unfinished().map(|verb| format!("a {verb} is under way in it")));
    let inner =
        checkout.worktrees()?.into_iter().find(|it| it != tree && it.path.starts_with(&tree.path));
    reasons.extend(inner.map(|inner| format!("the worktree {} is inside it", inner.name)));

    let artifacts = Runs::of(&there).artifacts()?.paths.into_keys().collect();
    let is_spare = |path: &String| {
        there.own.contains(path) && has_same(checkout, &there, path) || is_among(path, &artifacts)
    };
    let dirty: Vec<_> = there.dirty()?.into_iter().filter(|path| !is_spare(path)).collect();
    reasons.extend(
        (!dirty.is_empty()).then(|| format!("it has uncommitted work: {}", page::some(&dirty, 4))),
    );
    let copies = there.made()?.copies.into_keys().filter(|path| !there.own.contains(path));
    let changed: Vec<_> = copies
        .filter(|path| there.root.join(path).exists() && !has_same(checkout, &there, path))
        .collect();
    reasons.extend(
        (!changed.is_empty())
            .then(|| format!("its copy of {} has changed", page::some(&changed, 4))),
    );
    Ok(reasons)
}

/// Removes the worktree. Ignored files other than caches are moved to a folder, which is returned.
pub fn remove(checkout: &Checkout, tree: &Worktree) -> Result<Option<PathBuf>, Error> {
    let reasons = reasons_to_keep(checkout, tree)?;
    if !reasons.is_empty() {
        return Err(Error::Refused(format!("{} stays: {}", tree.name, reasons.join("; "))));
    }
    let (mut branch, mut rescue) = (None, None);
    if tree.path.exists() {
        let there = checkout.beside(&tree.path)?;
        branch = there.made()?.branch.filter(|made| Some(made) == tree.branch.as_ref());
        there.reset_own_files(|_, _| Ok(false))?;
        // What is untracked by now was left by checks.
        let (ignored, artifacts) = (there.ignored()?, there.untracked()?);
        for path in ignored.iter().chain(&artifacts) {
            let is_ours = ["lock", ".gitignore"]
                .iter()
                .any(|name| path.ends_with(&format!("{LOCAL}/{name}")));
            let is_spare = is_ours
                || there.cache_around(path).is_some()
                || there.files_in(path)?.iter().all(|file| has_same(checkout, &there, file));
            if is_spare
                && (ignored.contains(path) || fs::remove_file(there.root.join(path)).is_ok())
            {
                continue;
            }
            let to = match rescue.take() {
                Some(to) => to,
                None => rescue_folder(checkout, &tree.name)?,
            };
            there.move_out(path, rescue.insert(to))?;
        }
    }
    // Without --force, git looks for uncommitted work once more.
    checkout.git(&["worktree", "remove", "--", &tree.path.to_string_lossy()])?;
    if let Some(branch) = branch {
        checkout.git(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tree.head]).ok();
    }
    tree.path
        .parent()
        .filter(|dir| dir.extension().is_some_and(|end| end == "worktrees"))
        .map(fs::remove_dir);
    Ok(rescue)
}

fn has_task_in(checkout: &Checkout, tree: &Worktree) -> Result<bool, Error> {
    for home in checkout.worktrees()?.iter().filter_map(|it| checkout.beside(&it.path).ok()) {
        let works = Runs::of(&home).all_work()?;
        if works.values().any(|work| work.worktree.as_ref() == Some(&tree.name)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a worktree's file is as it was copied in, or as it is here.
fn has_same(checkout: &Checkout, there: &Checkout, path: &str) -> bool {
    let (ours, theirs) = (checkout.root.join(path), there.root.join(path));
    let is_same =
        |content: Vec<u8>| there.was_copied(path, &content) || fs::read(ours).ok() == Some(content);
    theirs.is_symlink() || theirs.is_file() && fs::read(&theirs).is_ok_and(is_same)
}

fn rescue_folder(checkout: &Checkout, name: &str) -> Result<PathBuf, Error> {
    let (project, config) = (checkout.project(), derot_store::config::Config::default());
    drop(derot_store::notes::Notes { project: &project, config: &config }.lock()?);
    let folder = project.inside(&format!("{LOCAL}/rescued"))?;
    let mut names = (1u32..).map(|number| folder.join(format!("{name}-{number}")));
    Ok(names.find(|path| !path.exists()).unwrap_or(folder.clone()))
}
