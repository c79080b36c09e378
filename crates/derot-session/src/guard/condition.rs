//! "Before X, Y must have passed since the last edit."

use derot_shell::checks::Check;
use derot_shell::shell::{self, How, Role, Step};
use derot_text::paths::{self, Nature};
use serde::{Deserialize, Serialize};

use super::deeds::Deeds;
use super::pattern::Pattern;
use super::scene::Scene;
use super::{Guard, line};

/// A call runs X, and its own line does not show that Y has passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub(crate) guard: Guard,
    pub(crate) command: String,
    /// The line edits before X, so no earlier run can count.
    pub(crate) edits_first: bool,
}

impl Condition {
    pub(super) fn of(guard: &Guard, deeds: &Deeds, scene: &Scene) -> Option<Self> {
        let require = guard.require.as_deref()?;
        let command = Pattern::find(&guard.before, &deeds.runs, scene)?.words.join(" ");
        let steps = shell::understand(deeds.line, &[require.to_owned()]).steps;
        let dir = |step: &Step| scene.locate(&deeds.dir, step.dir.as_deref().unwrap_or("."));
        let is_guarded = |at: &usize| {
            let runs = line::deeds(&steps[*at].text, dir(&steps[*at]), scene).runs;
            Pattern::find(&guard.before, &runs, scene).is_some()
        };
        let edits = |step: &Step| {
            let Role::Edit(writes) = &step.role else { return false };
            writes.iter().filter(|write| write.how != How::Capture).any(|write| {
                let name = scene.name(&scene.locate(&dir(step), &write.path));
                is_work(&name, write.how == How::Delete)
            })
        };
        let wanted = Wanted::new(require);
        let guarded: Vec<_> = (0..steps.len()).filter(is_guarded).collect();
        // For each X that no Y on the line covers, whether an edit comes before it.
        let open = guarded.iter().filter_map(|&at| {
            let last_edit = steps[..at].iter().rposition(edits);
            let proves = |&before: &usize| {
                let step = &steps[before];
                matches!(&step.role, Role::Check(check) if wanted.is_met_by(check, &step.text))
                    && last_edit.is_none_or(|edit| edit < before)
            };
            (!steps[at].wiring.after.iter().any(proves)).then_some(last_edit.is_some())
        });
        let edits_first = if guarded.is_empty() { false } else { open.max()? };
        Some(Self { guard: guard.clone(), command, edits_first })
    }
}

pub(crate) struct Wanted<'a> {
    name: &'a str,
    /// What it is to the known runners, so that other spellings and wider runs count.
    known: Option<Check>,
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(require: &'a str) -> Self {
        Self { name: require.trim(), known: known(require) }
    }

    pub(crate) fn is_met_by(&self, check: &Check, command: &str) -> bool {
        let covers = |wanted: &Check| {
            known(command).is_some_and(|ran| ran.runner == wanted.runner && ran.covers(wanted))
        };
        check.runner == self.name && check.selection.is_empty()
            || self.known.as_ref().is_some_and(covers)
    }
}

fn known(command: &str) -> Option<Check> {
    shell::understand(command, &[]).steps.into_iter().find_map(|step| match step.role {
        Role::Check(check) => Some(check),
        _ => None,
    })
}

/// Whether a change to this file could change what a check finds.
pub(crate) fn is_work(path: &str, is_deleted: bool) -> bool {
    !paths::is_absolute(path)
        && match paths::nature(path) {
            Nature::Source | Nature::Test => true,
            Nature::Data => !is_deleted,
            Nature::Docs | Nature::Scratch => false,
        }
}
