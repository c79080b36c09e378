//! The multi-file playbook. A file is copied before a call that writes it and compared after, so a
//! diff is of what happened, whichever tool did it. A secrets file is never opened.

use std::time::Duration;

use derot_session::event::{Action, Change};
use derot_session::guard::{self, Attempt};
use derot_text::text::{self, count};
use derot_text::{paths, secrets, time};
use similar::{ChangeTag, TextDiff};

use super::Engine;
use crate::effect::{Effect, local_path};
use crate::hook::Tool;
use crate::playbook::changes::{Changes, Delta, FOLDER, diff_name};
use crate::playbook::is_work;
use crate::voice::playbook as say;
use crate::world::Content;

/// These keep a hook well inside its host's time limit.
const MAX_FILES: usize = 50;
const DIFF_TIME: Duration = Duration::from_millis(100);

pub fn log_path(folder: &str) -> String {
    local_path(&format!("{folder}/changes.md"))
}

impl Engine<'_> {
    /// The project's files that a call writes, as far as its arguments tell.
    pub(super) fn written(&self, tool: &Tool) -> Vec<String> {
        let (_, written) = self.with_attempt(tool, guard::shown_and_written);
        self.without_notes(written.into_iter().filter(|it| is_work(it)).take(MAX_FILES).collect())
    }

    pub(super) fn before_change(&mut self, changes: &mut Changes, tool: &Tool) {
        let paths = self.written(tool);
        if !paths.is_empty() && changes.unsaved.is_none() {
            self.checkpoint(changes, "Before the first edit");
        }
        for path in paths {
            let now = self.world.content(&path);
            let json = serde_json::to_string(&now).unwrap_or_default();
            self.effects
                .push(Effect::KeepSnapshot { name: self.snapshot_name("copy", &path), json });
            let Some(old) = text_of(&now).ok().filter(|_| self.room() > 0) else { continue };
            if let Some(new) = self.with_attempt(tool, |it| foreseen(it, &path, old)) {
                self.tell_links(changes, &path, &delta(&diff(old, &new)));
            }
        }
    }

    pub(super) fn after_change(&mut self, changes: &mut Changes, tool: &Tool) {
        let before = changes.total;
        for path in self.written(tool) {
            let name = self.snapshot_name("copy", &path);
            let old = self.world.snapshot(&name).and_then(|json| serde_json::from_str(&json).ok());
            self.effects.push(Effect::RemoveSnapshot(name));
            let unseen = || Content::Withheld("it was not seen before the edit".into(), 0, None);
            let (old, new) = (old.unwrap_or_else(unseen), self.world.content(&path));
            if old != new {
                self.record(changes, &path, &old, &new);
            }
        }
        let Some(folder) = changes.folder.as_ref().filter(|_| changes.total > before) else {
            return;
        };
        let (name, text) =
            (format!("{folder}/changes.md"), secrets::mask(&changes.log()).into_owned());
        self.effects.push(Effect::WriteLocal { name, text });
        let unsaved = changes.unsaved.insert(changes.unsaved.unwrap_or(0) + 1);
        if *unsaved >= self.config.playbook.checkpoint_every {
            self.checkpoint(changes, &format!("After {}", count(changes.total, "change")));
        }
    }

    fn record(&mut self, changes: &mut Changes, path: &str, old: &Content, new: &Content) {
        let (settings, now) = (&self.config.playbook, self.input.now);
        let folder = changes
            .folder
            .get_or_insert_with(|| {
                self.effects.push(Effect::KeepChangeLogs(settings.keep_logs as usize - 1));
                let when = time::rfc3339(now).unwrap_or_default().replace(':', "");
                format!("{FOLDER}/{when}-{}", self.tag())
            })
            .clone();
        let name = |number| format!("{folder}/{}", diff_name(number));
        let compared = compare(path, old, new);
        if let Ok((delta, patch)) = &compared {
            // What could not be said before the call, or could not be foreseen.
            self.tell_links(changes, path, delta);
            self.effects
                .push(Effect::WriteLocal { name: name(changes.total + 1), text: patch.clone() });
        }
        let delta = compared.as_ref().map(|(delta, _)| delta).map_err(|reason| *reason);
        let stale = changes.record(path, delta, now, settings);
        self.effects.extend(stale.into_iter().map(name).map(Effect::RemoveLocal));
    }

    fn tell_links(&mut self, changes: &mut Changes, path: &str, delta: &Delta) {
        let links = changes.news(path, changes.links(path, delta));
        if let Some(folder) = changes.folder.as_ref().filter(|_| !links.is_empty()) {
            self.tell_agent(say::links(path, &links, &log_path(folder)));
        }
    }

    fn checkpoint(&mut self, changes: &mut Changes, when: &str) {
        changes.unsaved = Some(0);
        let (agent, session) = (self.input.agent, text::short_id(&self.hook.session));
        match self.perform(Effect::Checkpoint(format!("{when} of {agent} {session}"))) {
            Ok(Some(number)) => self.tell_user(&format!("saved checkpoint {number}")),
            Err(cause) if !std::mem::replace(&mut changes.warned, true) => {
                self.tell_user(&format!(
                    "no checkpoint could be made: {}",
                    text::excerpt(&cause, 200)
                ));
            }
            _ => {}
        }
    }
}

/// The error says why the file was not read.
fn text_of(content: &Content) -> Result<&str, &str> {
    match content {
        Content::Missing => Ok(""),
        Content::Text(text) => Ok(text),
        Content::Withheld(reason, ..) => Err(reason),
    }
}

/// The file's text after an edit tool's call, where the call shows it.
fn foreseen(attempt: &Attempt<'_>, path: &str, old: &str) -> Option<String> {
    let Action::Edit(edits) = &attempt.call.action else { return None };
    let full = paths::resolve(attempt.root, path);
    match &edits.iter().find(|edit| paths::resolve(attempt.cwd, &edit.path) == full)?.change {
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
    let (to, from) = (secrets::mask(text_of(new)?), secrets::mask(text_of(old)?));
    let diff = diff(&from, &to);
    Ok((delta(&diff), diff.unified_diff().header(&side(old, "a"), &side(new, "b")).to_string()))
}
