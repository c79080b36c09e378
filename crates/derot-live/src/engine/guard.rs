//! Holds a call against the guards. The log is read only if a guard asks what has passed since the
//! last edit.

use derot_session::guard::Attempt;

use super::{Engine, Reason};
use crate::hook::Tool;
use crate::world::Need;

impl Engine<'_> {
    /// Says whether the call was denied.
    pub(super) fn deny(&mut self, tool: &Tool) -> bool {
        let (config, disk) = (self.config, self.world.disk());
        let ruling = self.with_attempt(tool, |it| config.policy.judge(it, &config.own, disk));
        if let Some(cause) = ruling.unread {
            self.why("guards", format!("the call was not checked in full: {cause}"));
        }
        // A `.derot/config.toml` in a subfolder makes that a project of its own. Until the user has
        // reviewed it, the outer guards hold too, or a pull could lift them by adding such a file.
        let mut denial = ruling.denial.or_else(|| {
            let (root, policy) = self.world.outer_guards()?;
            let judge =
                |it: &Attempt<'_>| policy.judge(&Attempt { root: &root, ..*it }, &config.own, disk);
            self.with_attempt(tool, judge).denial
        });
        if denial.is_none() && !ruling.conditions.is_empty() {
            let session = self.world.session(Need::Whole);
            match session.whole {
                true => {
                    denial =
                        ruling.conditions.iter().find_map(|it| it.unmet(&session.analysis.ledger))
                }
                false => {
                    self.why("guards", "`require` cannot be checked until the log is fully read")
                }
            }
        }
        let Some(denial) = denial else {
            self.why("guards", "none forbids this call");
            return false;
        };
        self.answer.refusal = Some(denial.text());
        self.reasons.push(Reason::Denied(denial));
        true
    }

    pub(super) fn with_attempt<T>(&self, tool: &Tool, work: impl FnOnce(&Attempt<'_>) -> T) -> T {
        work(&Attempt {
            call: &tool.call,
            arguments: &tool.arguments,
            cwd: &self.hook.cwd.to_string_lossy(),
            root: &self.config.root,
            home: self.config.home,
        })
    }
}
