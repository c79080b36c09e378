//! Tells new ignored files that may hold the work from those that a build or an install left.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use derot_app::app;
use derot_store::checkout::{Change, Checkout, is_among};
use derot_store::notes::LOCAL;
use derot_text::paths::{self, Nature};
use derot_text::text;

use crate::records::IgnoredFiles;

/// An ignored folder may hold a whole data set.
const MAX_ENTRIES: usize = 50_000;
const INSTALL_FOLDERS: [&str; 4] = ["Pods", "site-packages", "bower_components", ".git"];
/// People fill `vendor` and `deps` by hand too. A package manager leaves one of these in or beside it.
const INSTALL_MARKS: [&str; 6] =
    ["autoload.php", "modules.txt", "bundle", "cache", "../mix.lock", "../Cargo.lock"];
const BUILD_FOLDERS: [&str; 8] =
    ["build", "_build", "dist", "out", "target", "bin", "obj", "coverage"];

pub fn now(checkout: &Checkout) -> Result<IgnoredFiles> {
    Ok(IgnoredFiles { paths: checkout.ignored()?, at: app::now() })
}

/// The ignored files that were made since `before` or are among `earlier`, without installed
/// packages and without what a build would make from `changes`.
pub fn new_work(
    checkout: &Checkout,
    (before, earlier): (&IgnoredFiles, &BTreeSet<String>),
    changes: &[Change],
) -> Result<BTreeSet<String>> {
    let (mut open, mut found) = (Vec::from_iter(checkout.ignored()?), BTreeSet::new());
    let since = UNIX_EPOCH + Duration::from_millis(before.at as u64);
    let mut room = MAX_ENTRIES;
    while let Some(path) = open.pop() {
        let full = checkout.root.join(&path);
        if path.contains(LOCAL) || checkout.own.contains(&path) || is_installed(checkout, &path) {
            continue;
        } else if path.ends_with('/') {
            for entry in fs::read_dir(&full).into_iter().flatten().flatten().take(room) {
                let slash = if entry.file_type().is_ok_and(|it| it.is_dir()) { "/" } else { "" };
                open.push(format!("{path}{}{slash}", entry.file_name().to_string_lossy()));
                room -= 1;
            }
        } else if earlier.contains(&path)
            || !is_among(&path, &before.paths)
            || !before.paths.contains(&path)
                && full.symlink_metadata().and_then(|it| it.created()).is_ok_and(|it| it > since)
        {
            found.extend(is_handwritten(&full).then_some(path));
        }
    }
    if !found.is_empty() && changes_code(changes) {
        let added = added_code(checkout, changes)?;
        found.retain(|path| !is_built(path, changes, &added));
    }
    Ok(found)
}

fn changes_code(changes: &[Change]) -> bool {
    changes.iter().any(|change| paths::nature(&change.path) == Nature::Source)
}

fn is_installed(checkout: &Checkout, path: &str) -> bool {
    let (name, full) = (paths::file_name(path), checkout.root.join(path));
    let is_managed = || {
        let mut entries = fs::read_dir(&full).into_iter().flatten().flatten();
        INSTALL_MARKS.iter().any(|mark| full.join(mark).exists())
            || entries.any(|entry| entry.path().extension().is_some_and(|it| it == "dist-info"))
    };
    checkout.cache_around(path).is_some()
        || path.ends_with('/')
            && (INSTALL_FOLDERS.contains(&name)
                || name.ends_with(".egg-info")
                || matches!(name, "vendor" | "deps") && is_managed()
                || full.join("pyvenv.cfg").exists())
}

/// Programs, databases, logs and sockets are made by tools, and a server may have them open.
fn is_handwritten(file: &Path) -> bool {
    let is_log = file.extension().is_some_and(|it| it == "log" || it == "pid");
    let mut start = Vec::new();
    !is_log
        && file.is_file()
        && File::open(file).and_then(|it| it.take(8_000).read_to_end(&mut start)).is_ok()
        && !text::decode(&start).contains('\0')
}

/// `dist/cart.js` after a change to `cart.ts`, or anything in a build folder that no new line of
/// code refers to.
fn is_built(path: &str, changes: &[Change], added: &str) -> bool {
    let is_source = |change: &Change| {
        let both = paths::file_name(path)
            .rsplit_once('.')
            .zip(paths::file_name(&change.path).rsplit_once('.'));
        both.is_some_and(|((stem, kind), (source, source_kind))| {
            !source.is_empty()
                && stem.starts_with(source)
                && kind != source_kind
                && paths::nature(&change.path) == Nature::Source
        })
    };
    let is_mentioned = |folder: &str| {
        added.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == folder)
    };
    let mut folders = path.rsplit('/').skip(1);
    // Data such as `cart.local.json` is named after the code that reads it, and is not made from it.
    let is_read = paths::nature(path) != Nature::Source && added.contains(paths::file_name(path));
    changes.iter().any(is_source) && !is_read
        || folders.any(|it| BUILD_FOLDERS.contains(&it) && !is_mentioned(it))
}

/// The added lines of code that load other files. Manifests are left out, since they have good
/// reason to name build folders.
fn added_code(checkout: &Checkout, changes: &[Change]) -> Result<String> {
    let is_code = |change: &&Change| {
        paths::nature(&change.path) == Nature::Source && !change.path.ends_with(".json")
    };
    let changes: Vec<&Change> = changes.iter().filter(is_code).collect();
    let texts = checkout.texts(changes.iter().copied())?;
    let content = |id| texts.get(id).unwrap_or_default();
    let loads = |line: &&str| {
        let words =
            ["import", "require", "include", "source ", "sys.path", "open(", "read", "#[path"];
        line.starts_with(". ") || words.iter().any(|word| line.contains(word))
    };
    let mut added = String::new();
    for change in changes {
        let (old, new) = (content(&change.old), content(&change.new));
        added.extend(
            new.lines().filter(loads).filter(|line| !old.contains(line)).flat_map(|it| [it, "\n"]),
        );
    }
    Ok(added)
}
