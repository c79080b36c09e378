//! What a session of a run is told. It opens with the same words every time, for the prompt cache,
//! and ends with the task.

use derot_store::config::workflow::{Phase, PhaseKind};
use derot_text::text::safe;
use derot_text::{marks, page, text};

use super::{Failure, Graph, Status, Task, plan};

const OPENING: &str = "This is one session of an unattended run, so nobody will answer a \
    question: decide, and say what you decided. Work only on what is under \"Your task\", at the \
    end. When you stop, derot runs the task's check and those of the finished tasks, and commits \
    if all pass; your word counts for nothing there. Do not commit, and leave .derot/ and the \
    progress note alone.";
const LISTED_TASKS: usize = 40;
const LISTED_FAILURES: usize = 3;
const DETAILS_CHARS: usize = 8_000;

pub struct Assignment<'a> {
    pub task: &'a Task,
    pub graph: &'a Graph,
    pub phase: &'a Phase,
    /// The phase before this one, and what it wrote.
    pub passed_on: Option<(&'a str, &'a str)>,
    pub plan: Option<&'a str>,
    pub failures: &'a [Failure],
    /// The names of what the checks are made of.
    pub protected: &'a [String],
    /// Uncommitted files that may be the user's.
    pub users_files: &'a [String],
    /// The tree holds an earlier session's work on this task.
    pub carries_on: bool,
}

impl Assignment<'_> {
    /// The line that a compaction or a handoff carries on.
    pub fn goal(&self) -> String {
        let task = self.task;
        let aim = match (self.phase.kind, &task.verify) {
            (PhaseKind::Implement, Some(check)) => format!(" Its check is {}.", text::code(check)),
            (PhaseKind::Implement, None) => String::new(),
            _ => format!(" This session only writes the {} for it, as its reply.", self.phase.name),
        };
        let details = task.details.as_deref().unwrap_or_default();
        text::excerpt(&format!("Task {}.{aim} {details}", task.name()), 1_200)
    }

    pub fn prompt(&self, brief: &str) -> String {
        let mut parts =
            vec![format!("{} {OPENING}", marks::SIGNATURE), brief.trim_end().to_owned()];
        parts.extend(self.finished());
        let plan = self.plan.map(|plan| ("plan", plan));
        for (phase, words) in plan.into_iter().chain(self.passed_on.filter(|it| Some(*it) != plan))
        {
            parts.push(format!("## From the {phase} phase\n{}", quoted(words)));
        }
        parts.extend(self.tried());
        parts.push(format!("## Your task\n{}", self.orders().join("\n")));
        parts.join("\n\n") + "\n"
    }

    fn finished(&self) -> Option<String> {
        let finished: Vec<&Task> = self.graph.finished().collect();
        let skipped = finished.len().saturating_sub(LISTED_TASKS);
        let line = |task: &&Task| {
            format!("Done: {}{}", task.name(), if task.is_verified() { "" } else { ", unverified" })
        };
        let mut lines =
            Vec::from_iter((skipped > 0).then(|| format!("({skipped} more before these)")));
        lines.extend(finished[skipped..].iter().map(line));
        let blocked = self.graph.tasks().iter().filter(|task| task.status == Status::Blocked);
        lines.extend(blocked.take(10).map(|task| format!("Set aside: {}", task.name())));
        (!lines.is_empty())
            .then(|| format!("## Other tasks, to be left alone\n{}", lines.join("\n")))
    }

    fn tried(&self) -> Option<String> {
        let skipped = self.failures.len().saturating_sub(LISTED_FAILURES);
        let mut lines = Vec::new();
        for (number, failure) in (1..).zip(self.failures).skip(skipped) {
            lines.push(format!("Attempt {number}, {}", failure.line()));
            if number == self.failures.len() {
                lines.extend(failure.details.iter().map(|line| format!("  {line}")));
            }
            if let (Some(changed), Some(saved)) = (&failure.changed, &failure.saved) {
                lines.push(format!(
                    "  It changed {changed}, and was undone. Its diff: `git diff {saved}^ {saved}`"
                ));
            }
        }
        (!lines.is_empty()).then(|| format!("## Tried and failed\n{}", quoted(&lines.join("\n"))))
    }

    fn orders(&self) -> Vec<String> {
        let task = self.task;
        let mut lines = vec![request(task), String::new()];
        if !task.scope.is_empty() {
            lines.push(format!("Keep your changes to {}.", safe(&task.scope.join(", "))));
        }
        lines.push(match &task.verify {
            Some(check) => format!("This must pass: {}", text::code(&safe(check))),
            None => "It has no check, so test your work yourself.".to_owned(),
        });
        if !self.protected.is_empty() {
            let names = page::some(self.protected, 12);
            lines.push(format!("An attempt that changes these fails: {names}."));
        }
        if !self.users_files.is_empty() {
            let names = safe(&page::some(self.users_files, 12));
            lines.push(format!(
                "These may be the user's and will not be committed, so the check must pass without them: {names}."
            ));
        }
        if self.carries_on {
            lines
                .push("An earlier session began this, and its changes are in the tree.".to_owned());
        }
        let reply = format!(
            "Change no file. Your last reply is all that the next session gets, so keep it under {} \
             characters.",
            plan::MAX_CHARS * 3 / 4
        );
        let own = self.phase.prompt.as_deref().map(safe);
        match (self.phase.kind, own) {
            (PhaseKind::Notes, Some(own)) => {
                lines.extend([format!("In this session: {own}"), reply])
            }
            (PhaseKind::Notes, None) => lines.extend([RESEARCH.to_owned(), reply]),
            (PhaseKind::Plan, own) => lines.extend([PLAN.to_owned(), reply].into_iter().chain(own)),
            (_, own) => {
                let promise = "Follow the plan, and produce each piece of evidence that it lists.";
                lines.extend(self.plan.map(|_| promise.to_owned()).into_iter().chain(own));
            }
        }
        lines
    }
}

const RESEARCH: &str = "In this session, only research it: find the files and functions that it \
    touches, how they work now, the conventions to follow, and the risks. Give paths and lines.";
const PLAN: &str = "In this session, only plan it. Write Markdown with these headings: In scope, \
    Out of scope, Behaviour, Error cases, Open questions, Evidence. Under Evidence, list what will \
    show that it works, and name each file, test or command in backticks: derot will look for them.";

/// The user's own words for a task.
pub fn request(task: &Task) -> String {
    let details = task.details.as_deref().map(|words| text::keep(words, DETAILS_CHARS));
    let title = text::excerpt(&task.title, DETAILS_CHARS);
    format!("{}: {title}{}", task.id, details.map(|words| format!("\n{words}")).unwrap_or_default())
}

pub(super) fn quoted(words: &str) -> String {
    safe(words).trim().lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}
