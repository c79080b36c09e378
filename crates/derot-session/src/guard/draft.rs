//! The guard that says what a sentence says, for `audit` and `pin` to offer.

use derot_rules::{Ban, Needed, Span, Step, Translation, installers};
use derot_shell::checks::CheckKind;
use derot_shell::shell;

use super::Guard;

impl Guard {
    /// A guard denies every time, so a rule that is for now or has an exception gets none. Several
    /// commands in `require` are joined by `&&`. "The tests" are looked for among the `known` commands.
    pub fn drafted(sentence: &str, known: &[String]) -> Option<Self> {
        let lasts = |it: &Translation| it.span >= Span::Session && !it.has_exception;
        let commands = |steps: &[Step]| -> Vec<String> {
            steps.iter().flat_map(|step| step.patterns()).map(|it| (*it).to_owned()).collect()
        };
        let mut guard = Self::default();
        for Translation { ban, .. } in derot_rules::translate(sentence).into_iter().filter(lasts) {
            match ban {
                Ban::Reading(globs) => guard.deny_read.extend(globs),
                Ban::Changing(globs) => guard.deny_write.extend(globs),
                Ban::Running(patterns) => guard.deny_command.extend(patterns),
                Ban::Taking(step) => guard.deny_command.extend(commands(&[step])),
                Ban::OnBranch(step @ (Step::Push | Step::ForcePush), branches) => {
                    let push = |branch| format!("{} * {branch}", step.patterns()[0]);
                    guard.deny_command.extend(branches.iter().map(push));
                }
                Ban::Installers(names) => {
                    guard.deny_command.extend(names.iter().flat_map(|it| installers::installs(it)));
                }
                Ban::Before(steps, checks) => {
                    let command = |check: Needed| match check {
                        Needed::Kind(kind) => whole_check(kind, known).cloned(),
                        Needed::Command(command) => Some(command),
                    };
                    let all: Vec<String> =
                        checks.into_iter().map(command).collect::<Option<_>>()?;
                    (guard.before, guard.require) = (commands(&steps), Some(all.join(" && ")));
                }
                // A guard's patterns cannot say the rest.
                _ => {}
            }
        }
        (guard != Self::default()).then_some(guard)
    }
}

/// The command for all of a project's checks of a kind.
fn whole_check(kind: CheckKind, known: &[String]) -> Option<&String> {
    known.iter().find(|command| {
        derot_rules::is_literal(command)
            && !command.contains(['#', '&', '|'])
            && shell::first_check(command)
                .is_some_and(|it| it.kind == kind && it.selection.is_empty())
    })
}
