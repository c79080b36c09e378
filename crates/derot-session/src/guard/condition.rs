//! "Before X, Y must have passed since the last edit."

use derot_shell::checks::Check;
use derot_shell::shell::effects::Effects;
use derot_shell::shell::workspace::Workspace;
use derot_shell::shell::{self, How, Role, Step};
use derot_text::paths::{self, Nature};
use serde::{Deserialize, Serialize};

use super::Guard;
use super::pattern::Pattern;

/// A call runs X, and its own line does not show that Y has passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub(crate) guard: Guard,
    pub(crate) command: String,
    /// The line edits before X, so no earlier run can count.
    pub(crate) edits_first: bool,
}

impl Condition {
    pub(super) fn of(guard: &Guard, effects: &Effects, workspace: &Workspace) -> Option<Self> {
        let require = guard.require.as_deref()?;
        let guarded = Pattern::find_all(&guard.before, &effects.invocations, workspace);
        let (command, steps) = (guarded.first()?.words.join(" "), &effects.script.steps);
        let edits = |step: &Step| {
            let mut writes = step.role.writes().iter().filter(|write| write.how != How::Capture);
            writes.any(|write| is_work(&workspace.name(&write.path), write.how == How::Delete))
        };
        let wanted = Wanted::new(require);
        // For each X that no Y on the line covers, whether an edit comes before it.
        let open = guarded.iter().filter_map(|run| {
            let last_edit = steps[..run.step.min(steps.len())].iter().rposition(edits);
            let proves = |&before: &usize| {
                let step = &steps[before];
                matches!(&step.role, Role::Check(check) if wanted.is_met_by(check, &step.text))
                    && last_edit.is_none_or(|edit| edit < before)
            };
            let is_proven =
                steps.get(run.step).is_some_and(|it| it.wiring.after.iter().any(proves));
            (!is_proven).then_some(last_edit.is_some())
        });
        Some(Self { guard: guard.clone(), command, edits_first: open.max()? })
    }
}

pub(crate) struct Wanted<'a> {
    name: &'a str,
    /// What it is to the known runners, so that other spellings and wider runs count.
    known: Option<Check>,
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(require: &'a str) -> Self {
        Self { name: require.trim(), known: shell::first_check(require) }
    }

    pub(crate) fn is_met_by(&self, check: &Check, command: &str) -> bool {
        check.runner == self.name && check.selection.is_empty()
            || self.beside(command).is_some_and(|(wanted, ran)| ran.covers(wanted))
    }

    /// Whether this check is a part of the wanted one, such as one file's tests.
    pub(crate) fn includes(&self, check: &Check, command: &str) -> bool {
        check.runner == self.name
            || self.beside(command).is_some_and(|(wanted, ran)| wanted.covers(&ran))
    }

    /// The wanted check and the one that `command` runs, if they have the same known runner.
    fn beside(&self, command: &str) -> Option<(&Check, Check)> {
        Some((self.known.as_ref()?, shell::first_check(command)?))
            .filter(|(wanted, ran)| wanted.runner == ran.runner)
    }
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
