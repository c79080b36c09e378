//! The multi-file playbook. A file is copied before a call that writes it and compared after, so a
//! diff is of what happened, whichever tool did it. A secrets file is never opened.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use derot_live::hook::Tool;
use derot_live::playbook::changes::{Changes, Delta, diff_name};
use derot_live::playbook::is_work;
use derot_live::voice::playbook as say;
use derot_session::event::{Action, Change};
use derot_session::guard;
use derot_store::checkout::Checkpoints;
use derot_store::notes::LOCAL;
use derot_store::project;
use derot_store::write::{self, Keep};
use derot_text::text::{self, count};
use derot_text::{hash, paths, secret_files, secrets, time};
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use super::Scene;
use super::guard::with_attempt;
use super::live::Live;

const FOLDER: &str = "changes";
/// These keep a hook well inside its host's time limit.
const MAX_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 50;
const DIFF_TIME: Duration = Duration::from_millis(100);

/// A file at one moment.
#[derive(PartialEq, Serialize, Deserialize)]
enum Content {
    Missing,
    Text(String),
    /// Why it is not read, and its size and time, which tell whether it has changed.
    Withheld(String, u64, Option<i64>),
}

pub fn log_path(folder: &str) -> String {
    format!("{LOCAL}/{folder}/changes.md")
}

/// The project's files that a call writes, as far as its arguments tell.
pub fn written(scene: &Scene<'_>, tool: &Tool) -> Vec<String> {
    let (_, written) = with_attempt(scene, tool, guard::shown_and_written);
    scene.without_notes(written.into_iter().filter(|it| is_work(it)).take(MAX_FILES).collect())
}

impl Live<'_> {
    pub fn before_change(&mut self, changes: &mut Changes, tool: &Tool) {
        let (scene, paths) = (self.scene, written(self.scene, tool));
        if !paths.is_empty() && changes.unsaved.is_none() {
            self.checkpoint(changes, "Before the first edit");
        }
        for path in paths {
            let now = Content::of(scene, &path);
            if let Some((copy, json)) = self.copy_of(&path).zip(serde_json::to_vec(&now).ok()) {
                scene.journal.kept(write::replace(&copy, &json, Keep::Cache));
            }
            let Some(old) = now.text().ok().filter(|_| self.room() > 0) else { continue };
            if let Some(new) = foreseen(scene, tool, &path, old) {
                self.tell_links(changes, &path, &delta(&diff(old, &new)));
            }
        }
    }

    pub fn after_change(&mut self, changes: &mut Changes, tool: &Tool) {
        let (scene, before) = (self.scene, changes.total);
        for path in written(scene, tool) {
            let Some(copy) = self.copy_of(&path) else { continue };
            let old = fs::read(&copy).ok().and_then(|json| serde_json::from_slice(&json).ok());
            fs::remove_file(&copy).ok();
            let unseen = || Content::Withheld("it was not seen before the edit".into(), 0, None);
            let (old, new) = (old.unwrap_or_else(unseen), Content::of(scene, &path));
            if old != new {
                self.record(changes, &path, &old, &new);
            }
        }
        let Some(folder) = changes.folder.as_ref().filter(|_| changes.total > before) else {
            return;
        };
        let log = secrets::mask(&changes.log()).into_owned();
        scene.journal.kept(scene.notes().keep_local(&format!("{folder}/changes.md"), log));
        let unsaved = changes.unsaved.insert(changes.unsaved.unwrap_or(0) + 1);
        if *unsaved >= scene.config().playbook.checkpoint_every {
            self.checkpoint(changes, &format!("After {}", count(changes.total, "change")));
        }
    }

    fn record(&mut self, changes: &mut Changes, path: &str, old: &Content, new: &Content) {
        let (scene, notes) = (self.scene, self.scene.notes());
        let folder = changes.folder.get_or_insert_with(|| new_folder(scene)).clone();
        let compared = compare(path, old, new);
        if let Ok((delta, patch)) = &compared {
            // What could not be said before the call, or could not be foreseen.
            self.tell_links(changes, path, delta);
            let name = format!("{folder}/{}", diff_name(changes.total + 1));
            scene.journal.kept(notes.keep_local(&name, patch));
        }
        let delta = compared.as_ref().map(|(delta, _)| delta).map_err(|reason| *reason);
        for number in changes.record(path, delta, scene.app.now, &notes.config.playbook) {
            let stale = notes.project.inside(&format!("{LOCAL}/{folder}/{}", diff_name(number)));
            stale.iter().for_each(|path| _ = fs::remove_file(path));
        }
    }

    fn tell_links(&mut self, changes: &mut Changes, path: &str, delta: &Delta) {
        let links = changes.news(path, changes.links(path, delta));
        if let Some(folder) = changes.folder.as_ref().filter(|_| !links.is_empty()) {
            self.tell_agent(say::links(path, &links, &log_path(folder)));
        }
    }

    fn checkpoint(&mut self, changes: &mut Changes, when: &str) {
        let (scene, session) = (self.scene, text::short_id(&self.scene.hook.session));
        changes.unsaved = Some(0);
        let message = format!("{when} of {} {session}", scene.agent.name());
        match Checkpoints::open(&scene.notes()).and_then(|all| all.save(&message)) {
            Ok((saved, true)) => self.tell_user(&format!("saved checkpoint {}", saved.number)),
            Ok(_) => {}
            Err(error) => {
                if !std::mem::replace(&mut changes.warned, true) {
                    let cause = text::excerpt(&error.to_string(), 200);
                    self.tell_user(&format!("no checkpoint could be made: {cause}"));
                }
                scene.journal.note(error);
            }
        }
    }

    /// Outside the project, since it is not masked.
    fn copy_of(&self, path: &str) -> Option<PathBuf> {
        let name = format!("before/{}-{:016x}.json", self.scene.tag(), hash::of(path));
        Some(self.record.as_ref()?.dir().join(name))
    }
}

impl Content {
    fn of(scene: &Scene<'_>, path: &str) -> Self {
        let full = scene.project().root.join(path);
        let Ok(meta) = fs::metadata(&full) else { return Self::Missing };
        let real = fs::canonicalize(&full).unwrap_or_default();
        let reason =
            if secret_files::is_listed(path) || secret_files::is_listed(&real.to_string_lossy()) {
                "it is a secrets file"
            } else if scene.project().inside(path).is_err() {
                "it leads out of the project"
            } else if meta.len() > MAX_BYTES {
                "it is over 1 MiB"
            } else if let Ok(Some(text)) = project::read_text(&full) {
                return Self::Text(text);
            } else {
                "it is not a text file"
            };
        Self::Withheld(reason.to_owned(), meta.len(), project::modified(&real))
    }

    fn text(&self) -> Result<&str, &str> {
        match self {
            Self::Missing => Ok(""),
            Self::Text(text) => Ok(text),
            Self::Withheld(reason, ..) => Err(reason),
        }
    }
}

/// The file's text after an edit tool's call, where the call shows it.
fn foreseen(scene: &Scene<'_>, tool: &Tool, path: &str, old: &str) -> Option<String> {
    let Action::Edit(edits) = &tool.call.action else { return None };
    let full = paths::resolve(&scene.project().root.to_string_lossy(), path);
    let cwd = scene.hook.cwd.to_string_lossy();
    match &edits.iter().find(|edit| paths::resolve(&cwd, &edit.path) == full)?.change {
        Change::Replace(hunks) => hunks.iter().try_fold(old.to_owned(), |text, hunk| {
            text.contains(&hunk.old).then(|| text.replacen(&hunk.old, &hunk.new, 1))
        }),
        Change::Write(text) => Some(text.clone()),
        Change::Delete => Some(String::new()),
        Change::Opaque => None,
    }
}

fn diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new)
}

fn delta(diff: &TextDiff<'_, '_, str>) -> Delta {
    // Masked together, as a key is known by its first line.
    let lines = |tag| {
        let changed = diff.iter_all_changes().filter(|change| change.tag() == tag);
        let text: String = changed.map(|change| change.value()).collect();
        secrets::mask(&text).lines().map(str::to_owned).collect()
    };
    Delta { removed: lines(ChangeTag::Delete), added: lines(ChangeTag::Insert) }
}

/// With a patch that `git apply` takes; or why there is none.
fn compare<'a>(path: &str, old: &'a Content, new: &'a Content) -> Result<(Delta, String), &'a str> {
    let side = |content: &Content, side: &str| match content {
        Content::Missing => "/dev/null".to_owned(),
        _ => format!("{side}/{path}"),
    };
    // Masked whole, as a hunk may lie in the middle of a key.
    let (to, from) = (secrets::mask(new.text()?), secrets::mask(old.text()?));
    let diff = diff(&from, &to);
    Ok((delta(&diff), diff.unified_diff().header(&side(old, "a"), &side(new, "b")).to_string()))
}

/// Names this session's folder, and removes the stalest of the others to make room for it.
fn new_folder(scene: &Scene<'_>) -> String {
    let all =
        scene.project().inside(&format!("{LOCAL}/{FOLDER}")).ok().filter(|it| !it.is_symlink());
    let entries = all.and_then(|all| fs::read_dir(all).ok()).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    folders.retain(|folder| folder.join("changes.md").is_file());
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(project::modified(folder)));
    for stale in folders.iter().skip(scene.config().playbook.keep_logs as usize - 1) {
        scene.journal.kept(fs::remove_dir_all(stale));
    }
    let when = time::rfc3339(scene.app.now).unwrap_or_default().replace(':', "");
    format!("{FOLDER}/{when}-{}", scene.tag())
}
