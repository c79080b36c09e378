//! Catches afterwards what a guard could not foresee. A script or a build can write anywhere, so
//! the files under `deny_write` are compared before and after each command that may change things.

use derot_session::event::Action;
use derot_shell::shell::{self, Role, Step};
use derot_text::paths::{self, Nature};
use derot_text::{page, text};

use super::Engine;
use crate::effect::Effect;
use crate::hook::Tool;
use crate::voice;
use crate::world::Files;

impl<'a> Engine<'a> {
    pub(super) fn snapshot_protected(&mut self, tool: &Tool) {
        let Some((command, name, patterns)) = self.watched(tool) else { return };
        let steps = shell::understand(command, &[]).steps;
        if steps.iter().all(|step| matches!(step.role, Role::Look | Role::Wait)) {
            return;
        } else if steps.iter().any(brings_other_code) {
            return self
                .why("guards", "git may change protected files here, so they are not compared");
        }
        let json = serde_json::to_string(&self.world.files(&patterns)).unwrap_or_default();
        self.effects.push(Effect::KeepSnapshot { name, json });
    }

    pub(super) fn compare_protected(&mut self, tool: &Tool) {
        let Some((command, name, patterns)) = self.watched(tool) else { return };
        let Some(json) = self.world.snapshot(&name) else { return };
        self.effects.push(Effect::RemoveSnapshot(name));
        let Ok(before) = serde_json::from_str(&json) else { return };
        let paths = changed(&before, &self.world.files(&patterns));
        let (policy, root, home) = (self.config.policy, &self.config.root, self.config.home);
        let Some(denial) = paths.iter().find_map(|path| policy.write_denial(path, root, home))
        else {
            return self.why("guards", "the command changed no protected file");
        };
        let names = Vec::from_iter(paths.iter().map(|path| text::code(&text::excerpt(path, 120))));
        let names = page::some(&names, 3);
        // A build may rewrite a protected folder every time, and the user needs to hear that once.
        if self.news(vec![format!("{} {command} {names}", self.hook.session)]).is_empty() {
            return self
                .why("guards", format!("{names} changed, as was said of this command before"));
        }
        self.tell_agent(voice::protected_changed(&names, &denial.rule));
        let command = text::code(&text::excerpt(command, 80));
        self.tell_user(&format!("{names} changed while {command} ran, though a guard protects it"));
    }

    /// For a command in a project with `deny_write`: it, its snapshot's name, and the patterns.
    fn watched<'t>(&self, tool: &'t Tool) -> Option<(&'t str, String, Vec<&'a str>)> {
        let Action::Shell { command, .. } = &tool.call.action else { return None };
        let patterns = self.config.policy.guards.iter().flat_map(|guard| &guard.deny_write);
        let patterns: Vec<&str> = patterns.map(String::as_str).collect();
        (!patterns.is_empty())
            .then(|| (&**command, self.snapshot_name("protected", command), patterns))
    }
}

/// A pull or another branch changes protected files with every right. `git checkout -b NAME` changes none.
fn brings_other_code(step: &Step) -> bool {
    let only_branches = matches!(step.text.rsplit(' ').nth(1), Some("-b" | "-c"));
    matches!(step.role, Role::Switch { .. } | Role::Stash | Role::Unstash) && !only_branches
}

/// Files that were added, removed or given other content. Caches such as `__pycache__` do not count.
fn changed(before: &Files, after: &Files) -> Vec<String> {
    let new = after.by_path.keys().filter(|path| !before.by_path.contains_key(*path));
    let differs = |path: &&String| match (before.by_path.get(*path), after.by_path.get(*path)) {
        (Some(old), Some(new)) => {
            old.written != new.written && (old.content.is_none() || old.content != new.content)
        }
        _ => !before.is_partial && !after.is_partial,
    };
    let paths = before.by_path.keys().chain(new).filter(differs);
    paths.filter(|path| paths::nature(path) != Nature::Scratch).cloned().collect()
}
